"""What `WinRateCallback` notes on a model. Its zip stores that as plain JSON: see docs/formats.md."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError
from typing_extensions import Self

from dragon_env.engine.rules import GAMES, Rules
from dragon_env.files import first_fault
from dragon_env.runs.identity import Identity, rules_digests, tensors_digest
from dragon_env.runs.weights import NETWORK, Point

ATTRIBUTE = "dragon_training"
_VERSION = 1


def is_network(policy: Any) -> bool:
    return "torch" in sys.modules and isinstance(policy, sys.modules["torch"].nn.Module)


def policy_digest(policy: Any, filters: Sequence[dict[str, Any]]) -> str | None:
    """Of its present weights, as a weights file would give it, and of the statistics that scale its input."""
    if not is_network(policy):
        return None
    torch = sys.modules["torch"]
    content = {
        NETWORK + name: one.cpu().contiguous().view(-1).view(torch.uint8).numpy().tobytes()
        for name, one in policy.state_dict().items()
        if torch.is_tensor(one)
    }
    if statistics := [one for one in filters if "mean" in one]:
        content["statistics"] = json.dumps(statistics).encode()
    return tensors_digest(content)


class Surroundings(BaseModel):
    """A model's environment: its games, its keywords, and what stands between them and the model."""

    games: list[dict[str, Any]] = []
    """The rules of each."""
    many: bool = False
    """Whether it plays several games, so that the model is tied to none."""
    keywords: dict[str, Any] = {}
    wrappers: list[str] = []
    """The names of those that do more than watch, but for the filters."""
    own_masks: bool = False
    filters: list[dict[str, Any]] = []
    """What `VecNormalize` and `VecFrameStack` do to observations, from the innermost out."""
    shapes: Any = None
    """Of the observations that reach the filters."""

    @classmethod
    def noted(cls, notes: Sequence[dict[str, Any]]) -> Self:
        """From the `made_with` of environments, or of an action space. The first gives the keywords."""
        games: list[dict[str, Any]] = []
        for note in filter(None, notes):
            older = GAMES.get(note.get("game", ""))  # the first notes named their game only
            own = note.get("games") or [note.get("rules") or (older and older.to_dict())]
            games += [rules for rules in own if rules and rules not in games]
        keywords = dict(notes[0].get("keywords", {}))
        if any(note.get("keywords", {}).get("critic") for note in notes):
            keywords["critic"] = True
        return cls(games=games, many=len(games) > 1 or "games" in notes[0], keywords=keywords)

    @property
    def rules(self) -> list[Rules]:
        return list(map(Rules.from_dict, self.games))

    @property
    def task(self) -> tuple[Any, ...]:
        """What a win rate depends on, besides the model."""
        ignored = ("reward", "repeats", "illegal", "critic")
        return self.games, {name: value for name, value in self.keywords.items() if name not in ignored}

    @property
    def normalises(self) -> bool:
        return any("mean" in one for one in self.filters)

    def added_to(self, identity: Identity) -> Identity:
        """Who a model is once it has trained here too."""
        games = sorted({*(identity.trained_on or ()), *rules_digests(self.rules)})
        return identity.with_labels(*["critic"] * bool(self.keywords.get("critic"))).but(
            trained_on=games or None
        )


class ModelRecord(Surroundings):
    """Where a model last trained under the callback, and who it then was."""

    version: int = _VERSION
    identity: Identity = Identity()
    training: str = ""
    """A random name, which every checkpoint of one training shares."""
    moves: NonNegativeInt = 0
    """The single moves that the callback has counted. The identity has them only if they are all."""
    needs_wrap: bool = False
    """Whether it was seen to play other games without its wrappers."""
    score: Point | None = None
    """In a best model, the evaluation that made it so."""
    scored_in: Any = None
    """The games and keywords of that evaluation."""

    @classmethod
    def read(cls, values: Any) -> Self | None:
        if values is None:
            return None
        if isinstance(values, dict) and (version := values.get("version")) != _VERSION:
            raise ValueError(f"{ATTRIBUTE} is version {version!r:.20}, and this release reads {_VERSION}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise ValueError(f"this model's {ATTRIBUTE} is damaged: {first_fault(error.errors())}") from None

    def goes_on_from(self, other: "ModelRecord") -> bool:
        """Whether both are of one training and one task, so that their win rates make one curve."""
        return (self.training, self.task) == (other.training, other.task)

    def is_of(self, policy: Any) -> bool:
        """False once the weights have changed with no callback to see it."""
        return policy_digest(policy, self.filters) == self.identity.weights_digest

    def identity_of(self, policy: Any) -> Identity:
        """Its labels and games hold whatever came after, but not its counts and settings."""
        if self.is_of(policy):
            return self.identity
        return Identity(labels=self.identity.labels, trained_on=self.identity.trained_on)
