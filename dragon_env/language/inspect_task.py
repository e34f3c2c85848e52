"""The task `dragon_env/solitaire` of Inspect AI, which finds this module through an entry point."""

from typing import Any, get_args

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import TEST_DEALS, VALIDATION_DEALS
from dragon_env.engine.game import Game
from dragon_env.engine.replay import with_autoplay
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
    from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, get_model
    from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.util import registry_info

_NAME = "dragon_env/solitaire"


def _chat(conversation: Conversation, history: int | None) -> list[Any]:
    kinds = {"user": ChatMessageUser, "assistant": ChatMessageAssistant}
    return [kinds[one["role"]](content=one["content"]) for one in conversation.messages(history)]


@metric
def solitaire_figures() -> Metric:
    """The win rate with its interval, and the calls and refusals of all games."""

    def figures(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return {"games": 0}
        wins, counts = (
            sum(one.score.as_float() == 1 for one in scores),
            [one.score.metadata for one in scores],
        )
        low, high = wilson_interval(wins, len(scores))
        sums = {name: sum(one[name] for one in counts if one) for name in ("calls", *get_args(Refusal))}
        return {
            "win_rate": wins / len(scores),
            "ci95_low": low,
            "ci95_high": high,
            "games": len(scores),
        } | sums

    return figures


@scorer(metrics=[solitaire_figures()])
def won() -> Scorer:
    """1 for a win. A game that one of Inspect's own limits has stopped is lost."""

    async def score(state: TaskState, target: Target) -> Score:
        ending = state.store.get("ending") or "stopped"
        return Score(value=int(ending == "won"), answer=ending, metadata=state.store.get("counts"))

    return score


def _player(terms: Terms, history: int | None) -> Solver:
    async def play(state: TaskState, generate: Generate) -> TaskState:
        if state.epoch > 1:
            raise ValueError("each deal gets one attempt, so leave --epochs out and play more deals")
        deal = state.metadata["deal"]
        conversation = Conversation(terms, Game(terms.rules, deal))
        try:
            while not conversation.ending:
                state.output = await get_model().generate(_chat(conversation, history))
                conversation.hear(state.output.completion)
        finally:
            refused = [one.refusal for one in conversation.exchanges]
            counts = {kind: refused.count(kind) for kind in get_args(Refusal)}
            state.store.set("counts", {"calls": len(refused)} | counts)
            state.store.set("ending", conversation.ending)
        state.messages = _chat(conversation, None)
        attempt = conversation.attempt()
        start = Game(terms.rules, deal)
        moves = with_autoplay(start, attempt.actions) if terms.keywords.autoplay else attempt.actions
        record = Record(game=terms.rules.name, deal=deal, moves=moves, won=attempt.won)
        state.store.set("record", record.model_dump(mode="json", exclude_none=True))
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
    return Task(dataset=samples, solver=_player(terms, history), scorer=won())


# Inspect puts the package's name in front by itself, but not after an editable install.
if registry_info(task(solitaire)).name != _NAME:
    task(name=_NAME)(solitaire)
