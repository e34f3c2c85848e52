"""What the learners of a compiled network share: their threads, their files and their evaluations."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from loky import cpu_count

import dragon_env
from dragon_agents.learner_settings import CompiledSettings
from dragon_agents.logs import ScalarLog
from dragon_agents.storage import LAYOUTS, Stored
from dragon_env.judge import SHAPES
from dragon_env.learning import Network, Weights
from dragon_env.toolkit import NETWORK, OPTIMIZER, WeightsHeader, wilson_interval, write_weights

if TYPE_CHECKING:
    from dragon_agents.learners import Run


def _usual_threads() -> int:
    """One a core, unless the usual variable says otherwise, as it does for each of several seeds."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else cpu_count()


def _fill(arrays: dict[str, np.ndarray], values: dict[str, np.ndarray], stored: Stored) -> None:
    for name, array in arrays.items():
        if name not in values or values[name].shape != array.shape:
            raise ValueError(f"{stored.path} is damaged: it has no {name} of the shape {array.shape}")
        array[...] = values[name]


def stored_weights(stored: Stored, shapes: Any) -> Weights:
    """With the identity that their file states."""
    try:
        return Weights(shapes, stored.tensors(NETWORK), stored.header.identity)
    except ValueError as error:
        raise ValueError(f"{stored.path} is damaged: {error}") from None


class CompiledLearner:
    """A subclass has `learn`, `load` and `player`."""

    open_log = ScalarLog
    run: "Run"

    def __init__(
        self, settings: CompiledSettings, device: str, steps_done: int, most_threads: int, muon: bool = False
    ) -> None:
        if device not in ("auto", "cpu"):
            raise ValueError(
                f"{settings.learner} learns on the CPU, not on {device!r}: its code is compiled for that"
            )
        # A resumed run gets new deals.
        self.settings, self.rng = settings, np.random.default_rng([settings.seed, steps_done])
        self.games = settings.games
        threads = settings.threads or max(min(_usual_threads(), most_threads), 1)
        self.network = Network(
            policy=settings.learner == "fast-ppo", seed=self.rng, threads=threads, muon=muon
        )

    def player(self, game: dragon_env.Rules) -> Any:
        """The network as it stands, as an agent."""
        raise NotImplementedError

    def may_learn_from(self, moves: int) -> bool:
        """Whether the budget has room for the games just played."""
        if not self.run.has_room(moves) and not self.run.steps:
            raise ValueError(f"the first games made {moves:,} moves, which is over the budget: lower envs")
        return self.run.has_room(moves)

    def validation_wins(self) -> int:
        """Several games share the deals out."""
        deals, wins = dragon_env.VALIDATION_DEALS[: self.settings.eval_deals], 0
        for number, game in enumerate(self.games):
            share = deals[number :: len(self.games)]
            wins += dragon_env.evaluate(self.player(game), game, share, workers=1, progress=False).wins
        low, high = wilson_interval(wins, len(deals))
        self.run.logger.add(
            {"eval/win_rate": wins / len(deals), "eval/win_rate_low": low, "eval/win_rate_high": high}
        )
        return wins

    def broken_weights(self) -> str | None:
        return next((name for name, one in self.network.weights.items() if not np.isfinite(one).all()), None)

    def _optimizer_state(self) -> dict[str, np.ndarray]:
        """Under the names that torch's Adam gives it."""
        network, state = self.network, {}
        for number, name in enumerate(network.weights):
            state[f"{number}.exp_avg"], state[f"{number}.exp_avg_sq"] = (
                network.means[name],
                network.squares[name],
            )
        return state | {"0.step": np.array(network.updates, np.float64)}

    def save(self, path: Path, header: WeightsHeader, with_optimizer: bool) -> None:
        tensors = {NETWORK + name: one for name, one in self.network.weights.items()}
        if with_optimizer and self.network.updates:
            tensors |= {OPTIMIZER + name: one for name, one in self._optimizer_state().items()}
        write_weights(path, header.model_copy(update={"layout": LAYOUTS[self.settings.learner]}), tensors)

    def restore(self, stored: Stored, with_optimizer: bool) -> None:
        """The two learners' networks have one trunk and one value, so each can start from the other's."""
        if stored.settings.learner not in LAYOUTS:
            raise ValueError(
                f"the stored weights do not fit the network of {self.settings.learner}: "
                f"they are those of the learner {stored.settings.learner}"
            )
        shared = self.network.weights if stored.settings.learner == self.settings.learner else SHAPES
        _fill({name: self.network.weights[name] for name in shared}, stored.tensors(NETWORK), stored)
        if with_optimizer and (values := stored.tensors(OPTIMIZER)):
            _fill(state := self._optimizer_state(), values, stored)
            self.network.updates = int(state["0.step"])
