"""The task `dragon_env/solitaire` of Inspect AI, which finds this module through an entry point."""

from typing import Any, get_args

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.game import Game
from dragon_env.envs.text import AnswerError
from dragon_env.extras import needs_extra
from dragon_env.formats.records import Record
from dragon_env.formats.transcripts import Refusal
from dragon_env.language.conversation import Conversation
from dragon_env.language.terms import Terms
from dragon_env.registry import open_game
from dragon_env.statistics import wilson_interval

with needs_extra("inspect"):
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, ModelOutput, get_model
    from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.util import LimitExceededError, registry_info

_NAME = "dragon_env/solitaire"
_COUNTS = ("stopped", "calls", *get_args(Refusal))


def _chat(conversation: Conversation, history: int | None) -> list[Any]:
    kinds = {"user": ChatMessageUser, "assistant": ChatMessageAssistant}
    return [kinds[one["role"]](content=one["content"]) for one in conversation.messages(history)]


@metric
def solitaire_figures() -> Metric:
    """The win rate with its interval, and the sums of stopped games, calls and refusals."""

    def figures(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return {"games": 0}
        wins, counts = (
            sum(one.score.as_float() == 1 for one in scores),
            [one.score.metadata for one in scores],
        )
        low, high = wilson_interval(wins, len(scores))
        sums = {name: sum(one[name] for one in counts if one) for name in _COUNTS}
        return {
            "win_rate": wins / len(scores),
            "ci95_low": low,
            "ci95_high": high,
            "games": len(scores),
        } | sums

    return figures


@scorer(metrics=[solitaire_figures()])
def won() -> Scorer:
    """1 for a win. A game that a limit of Inspect's has stopped is lost, and one that failed has no score."""

    async def score(state: TaskState, target: Target) -> Score:
        if (ending := state.store.get("ending")) == "error":  # it is scored only under --score-on-error
            return Score.unscored(answer=ending)
        return Score(value=int(ending == "won"), answer=ending, metadata=state.store.get("counts"))

    return score


class _OneAttempt:
    """Refuses `--epochs`. Inspect tells their number to a task's `early_stopping` alone, before any call."""

    async def start_task(self, task: Any, samples: list[Sample], epochs: int) -> str:
        if epochs > 1:
            raise ValueError("each deal gets one attempt, so leave --epochs out and play more deals")
        return "one attempt"

    async def schedule_sample(self, id: str | int, epoch: int) -> None:
        """No deal is left out."""

    async def complete_sample(self, id: str | int, epoch: int, scores: Any) -> None:
        """Nothing depends on the scores."""

    async def complete_task(self) -> dict[str, Any]:
        return {}


def _hear(conversation: Conversation, output: ModelOutput) -> None:
    """Providers return some errors as if they were the model's text."""
    reason = output.stop_reason if output.choices else None
    if output.error or reason in ("model_length", "content_filter"):
        raise RuntimeError(f"the model gave no answer ({reason}): {output.error or output.completion:.500}")
    cut_off = AnswerError("it was cut off at the limit of tokens, so be briefer", "empty")
    conversation.hear(output.completion, cut_off if reason == "max_tokens" else None)


def _keep(state: TaskState, conversation: Conversation, ending: str) -> None:
    refused = [one.refusal for one in conversation.exchanges]
    counts = {"stopped": int(ending == "stopped"), "calls": len(refused)}
    game, deal = conversation.terms.rules.name, state.metadata["deal"]
    record = Record(game=game, deal=deal, moves=conversation.moves(), won=ending == "won")
    state.store.set("ending", ending)
    state.store.set("counts", counts | {kind: refused.count(kind) for kind in get_args(Refusal)})
    state.store.set("record", record.model_dump(mode="json", exclude_none=True))


def _player(terms: Terms, history: int | None) -> Solver:
    async def play(state: TaskState, generate: Generate) -> TaskState:
        conversation, unfinished = Conversation(terms, Game(terms.rules, state.metadata["deal"])), "stopped"
        try:
            state.messages = _chat(conversation, None)
            while not conversation.ending:
                state.output = await get_model().generate(_chat(conversation, history))
                _hear(conversation, state.output)
                state.messages.extend(_chat(conversation, 1)[1:])  # a limit of messages counts these
        except Exception as error:  # a limit of time is a cancellation, and so no `Exception`
            unfinished = "stopped" if isinstance(error, LimitExceededError) else "error"
            raise
        finally:
            _keep(state, conversation, conversation.ending or unfinished)
        return state

    return solver(name="play_solitaire")(lambda: play)()


def solitaire(
    game: str = "dragon",
    deals: int = 100,
    validation: bool = False,
    history: int | None = 0,
    offers: bool = True,
    answer_limit: int | None = None,
    illegal_limit: int | None = None,
    keywords: dict[str, Any] | None = None,
) -> Task:
    """Play the first `deals` test deals, or validation deals. The rest is as for `language.agent`."""
    terms = Terms.parse(open_game(game), keywords, offers, answer_limit, illegal_limit)
    split = VALIDATION_DEALS if validation else TEST_DEALS
    samples = [
        Sample(f"{terms.rules.name} deal {deal}", id=f"deal-{deal:05}", metadata={"deal": deal})
        for deal in split[: whole_number(deals, "deals", 1, len(split))]
    ]
    history = None if history is None else whole_number(history, "history", 0)
    return Task(dataset=samples, solver=_player(terms, history), scorer=won(), early_stopping=_OneAttempt())


# Inspect puts the package's name in front by itself, but not after an editable install.
if registry_info(task(solitaire)).name != _NAME:
    task(name=_NAME)(solitaire)
