"""PPO whose update runs in a second thread, while a copy of the policy plays the next rollout.

The threads meet after each rollout, so the result does not depend on their timing.
"""

import copy
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import torch
from stable_baselines3.common.logger import Logger

from dragon_agents.rollouts import ChoicePPO


def _update(model: ChoicePPO) -> ChoicePPO:
    ChoicePPO.train(model)
    return model


class OverlappedPPO(ChoicePPO):
    _pending: "Future[ChoicePPO] | None" = None

    @property
    def policy(self) -> Any:
        """It waits for the update, or a callback that saves or evaluates would read half-written weights."""
        if self._pending is not None:
            wait([self._pending])
        return vars(self)["policy"]

    @policy.setter
    def policy(self, policy: Any) -> None:
        vars(self)["policy"] = policy  # under the name that Stable-Baselines3 leaves out of its pickle

    @property
    def actor(self) -> Any:
        return self._actor

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_actor", "_pending", "_thread"]

    def settle(self) -> None:
        if self._pending is not None:
            updated, self._pending = self._pending.result(), None
            self._n_updates = updated._n_updates
            for name, value in updated.logger.name_to_value.items():
                self.logger.record(name, value, updated.logger.name_to_excluded[name])
            self._actor.load_state_dict(self.policy.state_dict())

    def train(self) -> None:
        self.settle()
        # It shares the policy, but keeps this rollout, this learning rate and a log of its own.
        twin, rate = copy.copy(self), self.lr_schedule(self._current_progress_remaining)
        twin.lr_schedule = lambda _: rate
        twin.set_logger(Logger(None, []))
        self._pending = self._thread.submit(_update, twin)

    def learn(self, *args: Any, **keywords: Any) -> Any:
        self._actor, cores = copy.deepcopy(self.policy), torch.get_num_threads()
        torch.set_num_threads(max(cores // 2, 1))  # for each of the two threads
        try:
            with ThreadPoolExecutor(1) as self._thread:
                super().learn(*args, **keywords)
                self.settle()
        finally:
            torch.set_num_threads(cores)
        return self
