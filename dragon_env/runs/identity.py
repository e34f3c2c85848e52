"""Who plays: the one value that weights, agents and results carry. docs/formats.md describes its fields."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt, field_validator
from typing_extensions import Self

from dragon_env.engine.rules import Rules
from dragon_env.runs.labels import Label, joined

_LEAST_SHARE = 0.9  # of a budget: a run that must not pass it ends a little short


def is_within(moves: int, budget: int) -> bool:
    """Whether so many moves count as that budget."""
    return _LEAST_SHARE * budget <= moves <= budget


def rules_digests(games: Iterable[Rules]) -> list[str]:
    """A hash of each game's rules, whatever the game is called and however its piles are ordered."""

    def digest(rules: Rules) -> str:
        piles = sorted(zip(rules.pile_sizes, rules.face_down, strict=True))
        content = [piles, rules.same_suit, rules.kings_only, rules.draw, rules.ranks]
        return hashlib.blake2b(json.dumps(content).encode(), digest_size=4).hexdigest()

    return sorted(set(map(digest, games)))


def tensors_digest(tensors: Mapping[str, bytes]) -> str:
    """A hash of a network, from the bytes of each tensor under the name that it has in a weights file."""
    digest = hashlib.blake2b(digest_size=8)
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name])
    return digest.hexdigest()


class Identity(BaseModel):
    """Who plays. An agent carries it as its attribute `identity`. What is None is not known."""

    weights_digest: str | None = None
    """A hash of the weights that play."""
    fingerprint: str | None = None
    """A name with which the user vouches that the agent is the same."""
    player: str | None = None
    """Which of our players it is. None if any code of a user's decides its moves."""
    player_settings: dict[str, Any] | None = None
    by_shortcuts: bool | None = None
    """Whether it chooses among shortcuts, even if it plays them as single moves."""
    labels: list[Label] = []
    trained: bool | None = None
    budget: NonNegativeInt | None = None
    """The single moves that its training was allowed, and never fewer than it made."""
    training_moves: NonNegativeInt | None = None
    """The single moves that its training made, up to the choice of these weights among its checkpoints."""
    training_settings: dict[str, Any] | None = Field(default=None, repr=False)
    """With the `seed` of its training."""
    per_seed: list[str] | None = Field(default=None, repr=False)
    """Those other training settings that may differ between the seeds of one method."""
    trained_on: list[str] | None = Field(default=None, repr=False)
    """The `rules_digests` of the games of its training."""
    starting_weights: str | None = None
    """The digest of the weights that its training started from. Its budget and moves then include theirs."""
    release: str | None = None
    """Of this package: in weights the one that trained them, and in a result the one that played."""

    @field_validator("labels")
    @classmethod
    def _in_order(cls, labels: list[Label]) -> list[Label]:
        return joined(labels)

    @property
    def fell_short(self) -> bool:
        """Whether its training stopped well before its budget was spent."""
        return not (
            self.budget is None or self.training_moves is None or is_within(self.training_moves, self.budget)
        )

    @property
    def spent(self) -> int | None:
        """The single moves that its training made, or else those that it was allowed."""
        return self.budget if self.training_moves is None else self.training_moves

    def but(self, **changes: Any) -> Self:
        """A copy with other values in some fields."""
        checked = Identity(**changes)
        return self.model_copy(update={name: getattr(checked, name) for name in changes})

    def allows(self, budget: int) -> bool:
        """Whether a budget that a user declares agrees with what is known."""
        if "budget" not in (self.training_settings or {}) and self.training_moves is not None:
            return budget >= self.training_moves  # a loop of the user's own, which alone knows its limit
        return self.budget in (None, budget)

    def with_labels(self, *labels: str) -> Self:
        """A copy that has these labels too."""
        return self.but(labels=[*self.labels, *labels])

    def played_by(self, player: str | None, *labels: str, **settings: Any) -> Self:
        """These weights in the hands of one of our players, or with None in those of a user's."""
        return self.with_labels(*labels).but(player=player, player_settings=settings or None)

    def started_from(self, start: "Identity") -> Self:
        """This training as a later stage of the one that made `start`."""

        def plus(own: int | None) -> int | None:
            return None if own is None or start.training_moves is None else own + start.training_moves

        games = self.trained_on and start.trained_on and sorted({*self.trained_on, *start.trained_on})
        # Search is a way to play the weights, and does not come with them.
        return self.with_labels("init", *(label for label in start.labels if label != "search")).but(
            starting_weights=start.weights_digest,
            budget=plus(self.budget),
            training_moves=plus(self.training_moves),
            trained_on=games,
        )
