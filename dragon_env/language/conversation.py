"""One game in words. Every way to play a model comes through here, so all give the same prompts."""

import numpy as np

from dragon_env.engine.game import Game, game_at
from dragon_env.envs.text import RESIGN, AnswerError, read_answer
from dragon_env.evaluation.play import Attempt, batch_of_one
from dragon_env.formats.transcripts import Ending, Exchange, Refusal, Transcript
from dragon_env.language.instructions import instructions
from dragon_env.language.refusals import why_refused
from dragon_env.language.terms import Terms
from dragon_env.observe.text import offers_in_words, table_in_words

Message = dict[str, str]

_ENDINGS: dict[Ending, str] = {
    "won": "You have won.",
    "stuck": "No move is left, so you have lost.",
    "resigned": "You have resigned.",
    "illegal_limit": "Too many of your answers were refused, so you have lost.",
    "answer_limit": "You have used up your answers, so you have lost.",
    "step_limit": "You have used up your moves, so you have lost.",
}


class Conversation:
    """It holds the unseen cards, so a model gets only its `prompt` or its `messages`."""

    def __init__(self, terms: Terms, start: Game) -> None:
        self.terms, self.instructions = terms, instructions(terms)
        self.batch = batch_of_one(terms.keywords, start)
        self.exchanges: list[Exchange] = []
        self.refused = 0
        self.ending: Ending | None = self._ending_by_cards() if self.batch.slots["over_at_start"][0] else None
        self.prompt = self._position()

    def _shown(self) -> Game:
        return game_at(self.terms.rules, self.batch.shown([0]))

    def _ending_by_cards(self) -> Ending:
        return "won" if self._shown().won else "stuck"

    def _position(self) -> str:
        rules, table = self.terms.rules, self._shown().table
        parts = [table_in_words(rules, table)]
        if self.ending:
            parts.append(f"The game is over. {_ENDINGS[self.ending]}")
        elif self.terms.offers:
            parts.append(offers_in_words(rules, table, np.flatnonzero(self.batch.masks()[0]).tolist()))
        return "\n\n".join(parts)

    def messages(self, history: int | None) -> list[Message]:
        """The instructions, the last `history` exchanges or all of them, and the prompt.

        There is no system message, as some chat templates have none.
        """
        first = 0 if history is None else max(len(self.exchanges) - history, 0)
        texts = [text for one in self.exchanges[first:] for text in (one.prompt, one.answer)] + [self.prompt]
        texts[0] = f"{self.instructions}\n\n{texts[0]}"
        return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]

    def _read(self, answer: str, mask: np.ndarray) -> tuple[int | None, Refusal | None, str]:
        """The action to play or the kind of refusal, and what to tell the model."""
        game = self._shown()
        try:
            action = read_answer(answer, game)
        except AnswerError as error:
            fault = "That move is illegal" if error.kind == "illegal" else "Your answer could not be read"
            return None, error.kind, f"{fault}: {error}."
        if action == RESIGN:
            return None, None, ""
        if mask[action]:
            return action, None, f"You played: {game.describe(action)}."
        kind, reason = why_refused(game, self.terms.keywords, action)
        fault = "is illegal" if kind == "illegal" else "is not on offer"
        return None, kind, f'The move "{game.describe(action)}" {fault}: {reason}.'

    def _step(self, action: int) -> Ending | None:
        step = self.batch.step([action])
        if step.terminated[0]:
            return self._ending_by_cards()
        if step.truncated[0]:
            return "step_limit"
        if self.refused >= self.terms.illegal_limit:
            return "illegal_limit"
        return "answer_limit" if len(self.exchanges) >= self.terms.answer_limit else None

    def hear(self, answer: str | None) -> None:
        """Take an answer to the prompt, and make the next prompt. An API may answer None."""
        if not isinstance(answer, str | None):
            raise ValueError(f"an answer must be the model's text, not {answer!r:.80}")
        answer = (answer or "").encode(errors="replace").decode()  # half a character cannot be stored
        mask = self.batch.masks()[0]
        action, refusal, remark = self._read(answer, mask)
        self.exchanges.append(Exchange(prompt=self.prompt, answer=answer, action=action, refusal=refusal))
        if refusal:
            self.refused += 1
            remark += f" Nothing moved. Refused answers: {self.refused} of {self.terms.illegal_limit}."
            action = int(mask.argmin())  # a refused answer takes a step, as in the environment
        self.ending = "resigned" if action is None else self._step(action)
        self.prompt = f"{remark}\n\n{self._position()}".lstrip()

    def transcript(self) -> Transcript:
        assert self.ending is not None
        return Transcript(exchanges=self.exchanges, ending=self.ending)

    def attempt(self) -> Attempt:
        return Attempt(
            won=self.ending == "won",
            actions=self.batch.line(0) if self.terms.keywords.shortcuts else self.transcript().actions(),
            illegal=self.refused,
            choices=len(self.exchanges),
            resigned=self.ending == "resigned",
            cut_off=self.ending == "step_limit",
        )
