"""The learner `fast-ppo`: masked PPO with the games, the network and the optimizer all compiled."""

import time
from collections import Counter
from typing import Any

from dragon_agents.compiled_learner import CompiledLearner, stored_weights
from dragon_agents.learner_settings import FastPPOSettings
from dragon_agents.learners import Run
from dragon_agents.storage import Stored
from dragon_env import Rules
from dragon_env.learning import POLICY_SHAPES, FastPolicy, Loss, Rollouts, Weights

_STEPS_A_THREAD = 64  # of a minibatch; with fewer, waking a thread costs more than it saves
_MOST_LOGS = 500


class FastPPOLearner(CompiledLearner):
    settings: FastPPOSettings

    def __init__(self, settings: FastPPOSettings, device: str, steps_done: int) -> None:
        super().__init__(settings, device, steps_done, settings.batch_size // _STEPS_A_THREAD, settings.muon)
        self._deal(settings.training_deals())

    def _deal(self, starts: Any) -> None:
        settings = self.settings
        how: dict[str, Any] = {"seed": self.rng, "reward": settings.reward, "starts": starts}
        self.rollouts = Rollouts(self.network, self.games, settings.envs, settings.rollout_steps, **how)

    def set_starts(self, pool: Any) -> None:
        if hasattr(self, "run"):
            self.rollouts.set_starts(pool)
        else:  # the first games start from it too
            self._deal(pool)

    def player(self, game: Rules) -> FastPolicy:
        return policy_player(game, self.network.weights)

    def learn(self, run: Run) -> None:
        self.run, settings = run, self.settings
        how: dict[str, Any] = {"luck_out": settings.luck_out, "settled": settings.settled}
        sums: Counter[str] = Counter()  # since the last log, as a long run has too many rollouts to log each
        logged = run.remaining
        while run.goes_on():
            began = time.perf_counter()
            played = self.rollouts.play(settings.gamma, settings.gae_lambda, **how)
            if not self.may_learn_from(played.moves):
                break
            entropy_weight = settings.entropy_weight * (1 - settings.entropy_decay * (1 - run.remaining))
            loss = Loss(settings.clip_range, entropy_weight, settings.value_weight)
            rate = run.count(settings.envs * settings.rollout_steps, played.moves)
            for _ in range(settings.epochs):
                measures = self.rollouts.learn(rate, settings.batch_size, loss, settings.thinning)
            sums.update(played._asdict() | {"seconds": time.perf_counter() - began})
            if logged - run.remaining >= 1 / _MOST_LOGS:
                scalars = {f"train/{name}": one for name, one in (measures | {"learning_rate": rate}).items()}
                scalars["time/moves_a_second"] = sums["moves"] / sums["seconds"]
                if sums["games"]:
                    scalars["rollout/success_rate"] = sums["wins"] / sums["games"]
                run.logger.add(scalars)
                sums, logged = Counter(), run.remaining

    @staticmethod
    def load(stored: Stored) -> FastPolicy:
        return policy_player(stored.settings.only_game, stored_weights(stored, POLICY_SHAPES))


def policy_player(game: str | Rules | None, weights: Weights) -> FastPolicy:
    """It plays whole shortcuts, as in its training."""
    player = FastPolicy(game, weights)
    player.keywords |= {"shortcuts": True}
    return player
