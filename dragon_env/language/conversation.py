"""One game in words. Every way to play a model comes through here, so all give the same prompts."""

import copy
from itertools import groupby
from typing import NamedTuple

import numpy as np

from dragon_env.engine.game import Game, game_at
from dragon_env.engine.replay import with_autoplay
from dragon_env.envs.text import RESIGN, AnswerError, as_offered, read_answer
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


class _Reading(NamedTuple):
    """What an answer is taken for. With neither an action nor a refusal, it resigns."""

    action: int | None
    refusal: Refusal | None
    remark: str
    """What the model is told of it."""


def as_text(answer: str | None) -> str:
    """An API may answer None, or with half a character, which cannot be stored."""
    if not isinstance(answer, str | None):
        raise ValueError(f"an answer must be the model's text, not {answer!r:.80}")
    return (answer or "").encode(errors="replace").decode()


def chat(instructions: str, texts: list[str]) -> list[Message]:
    """Prompts and answers by turns. There is no system message, as some chat templates have none."""
    texts = [f"{instructions}\n\n{texts[0]}", *texts[1:]]
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def _made_for_you(moves: list[str], when: str = "") -> list[str]:
    runs = ((move, len(list(same))) for move, same in groupby(moves))
    listed = ", ".join(move if count == 1 else f"{move} ({count} times)" for move, count in runs)
    return [f"Made for you{when}: {listed}."] if moves else []


class Conversation:
    """It holds the unseen cards, so a model gets only its `prompt` or its `messages`."""

    def __init__(self, terms: Terms, start: Game) -> None:
        self.terms, self.instructions = terms, instructions(terms)
        self.batch = batch_of_one(terms.keywords, start)
        self._start, self._told = start, start.copy()
        self.exchanges: list[Exchange] = []
        self.refused = 0
        self.ending: Ending | None = self._ending_by_cards() if self.batch.slots["over_at_start"][0] else None
        self._next_prompt(_Reading(None, None, ""))

    def __copy__(self) -> "Conversation":
        twin = object.__new__(type(self))
        own = {"batch": copy.deepcopy(self.batch), "_told": self._told.copy(), "exchanges": [*self.exchanges]}
        vars(twin).update(vars(self) | own)
        return twin

    def shown(self) -> Game:
        """The position as the player knows it."""
        return game_at(self.terms.rules, self.batch.shown([0]))

    def _ending_by_cards(self) -> Ending:
        return "won" if self.shown().won else "stuck"

    def _actions(self) -> list[int]:
        if self.terms.keywords.shortcuts:
            return self.batch.line(0)
        return [one.action for one in self.exchanges if one.action is not None]

    def moves(self) -> list[int]:
        """Every single move so far, whoever made it."""
        return (
            with_autoplay(self._start, self._actions()) if self.terms.keywords.autoplay else self._actions()
        )

    def _automatic(self, chosen: int | None) -> list[str]:
        """Lines that name the moves since the last prompt, but the chosen one."""
        moves, words = self.moves()[len(self._told.moves) - len(self._start.moves) :], []
        for move in moves:
            words.append(self._told.describe(move))
            self._told.play(move)
        if chosen not in moves:
            return _made_for_you(words)
        at = moves.index(chosen)
        return _made_for_you(words[:at], " before it") + _made_for_you(words[at + 1 :], " after it")

    def _position(self) -> str:
        rules, table = self.terms.rules, self.shown().table
        parts = [table_in_words(rules, table)]
        if self.ending:
            parts.append(f"The game is over. {_ENDINGS[self.ending]}")
        elif self.terms.offers:
            parts.append(offers_in_words(rules, table, np.flatnonzero(self.batch.masks()[0]).tolist()))
        return "\n\n".join(parts)

    def _next_prompt(self, reading: _Reading) -> None:
        remarks = [reading.remark, *self._automatic(reading.action)]
        if reading.refusal:
            remarks[0] += f" Nothing moved. Refused answers: {self.refused} of {self.terms.illegal_limit}."
        self.prompt = ("\n".join(remarks) + f"\n\n{self._position()}").lstrip()

    def texts(self, history: int | None) -> list[str]:
        """The prompt and the answer of the last `history` exchanges or of all, and then the prompt."""
        first = 0 if history is None else max(len(self.exchanges) - history, 0)
        return [text for one in self.exchanges[first:] for text in (one.prompt, one.answer)] + [self.prompt]

    def messages(self, history: int | None) -> list[Message]:
        """The instructions and those texts. None is blank, as some APIs reject such a message."""
        return chat(self.instructions, [one if one.strip() else "(no answer)" for one in self.texts(history)])

    def _reading(self, meaning: int | AnswerError) -> _Reading:
        """What comes of an action, or of the reader's refusal."""
        if isinstance(meaning, AnswerError):
            fault = "That move is illegal" if meaning.kind == "illegal" else "Your answer could not be read"
            return _Reading(None, meaning.kind, f"{fault}: {meaning}.")
        if meaning == RESIGN:
            return _Reading(None, None, "")
        game = self.shown()
        if self.batch.masks()[0, meaning]:
            return _Reading(meaning, None, f"You played: {game.describe(meaning)}.")
        kind, reason = why_refused(game, self.terms.keywords, meaning)
        fault = "is illegal" if kind == "illegal" else "is not on offer"
        return _Reading(None, kind, f'The move "{game.describe(meaning)}" {fault}: {reason}.')

    def _meaning(self, answer: str) -> int | AnswerError:
        game = self.shown()
        try:
            action = read_answer(answer, game)
        except AnswerError as error:
            return error
        return action if action == RESIGN else as_offered(action, game, self.batch.masks()[0])

    def _step(self, action: int) -> Ending | None:
        step = self.batch.step([action])
        if step.terminated[0]:
            return self._ending_by_cards()
        if step.truncated[0]:
            return "step_limit"
        if self.refused >= self.terms.illegal_limit:
            return "illegal_limit"
        return "answer_limit" if len(self.exchanges) >= self.terms.answer_limit else None

    def hear(self, answer: str | None, meaning: int | AnswerError | None = None) -> None:
        """Take an answer, and make the next prompt. The answer is read, unless its `meaning` is given."""
        answer = as_text(answer)
        reading = self._reading(self._meaning(answer) if meaning is None else meaning)
        action, refusal, _ = reading
        self.exchanges.append(Exchange(prompt=self.prompt, answer=answer, action=action, refusal=refusal))
        if refusal:
            self.refused += 1
            action = int(self.batch.masks()[0].argmin())  # it takes a step, as in the environment
        self.ending = "resigned" if action is None else self._step(action)
        self._next_prompt(reading)

    def transcript(self) -> Transcript:
        assert self.ending is not None
        return Transcript(exchanges=self.exchanges, ending=self.ending)

    def attempt(self) -> Attempt:
        return Attempt(
            won=self.ending == "won",
            actions=self._actions(),
            illegal=self.refused,
            choices=len(self.exchanges),
            resigned=self.ending == "resigned",
            cut_off=self.ending == "step_limit",
        )
