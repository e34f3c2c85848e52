"""Trying out a user's `VecEnvWrapper`, which cannot be put around the games of an evaluation."""

import copy
from typing import Any

import numpy as np

_STEPS = 100  # several whole games


class _Witness:
    """Stands under a wrapper, and notes what passes."""

    def __init__(self, envs: Any) -> None:
        self._envs = envs

    def __getattr__(self, name: str) -> Any:
        return getattr(self._envs, name)

    def reset(self) -> Any:
        self.observations = self._envs.reset()
        return copy.deepcopy(self.observations)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = np.array(actions)
        self._envs.step_async(actions)

    def step_wait(self) -> tuple[Any, ...]:
        self.observations, *rest = self._envs.step_wait()
        return copy.deepcopy(self.observations), *rest


def changes_only_rewards(wrapper: Any, innermost: Any) -> bool:
    """Whether a copy of it, on a copy of the environments, passes on every observation, mask and action."""
    rng = np.random.default_rng(0)
    try:
        witness, twin = _Witness(envs := copy.deepcopy(innermost)), object.__new__(type(wrapper))
        given = {id(innermost): envs, id(wrapper.venv): witness, id(wrapper.class_attributes): {}}
        vars(twin).update(copy.deepcopy(vars(wrapper), given))
        observations = twin.reset()
        for _ in range(_STEPS):
            masks = np.array(twin.env_method("action_masks"))
            np.testing.assert_equal(
                (observations, masks), (witness.observations, envs.env_method("action_masks"))
            )
            actions = (masks * rng.random(masks.shape)).argmax(axis=1)
            observations = twin.step(actions.copy())[0]
            np.testing.assert_equal(witness.actions, actions)
    except Exception:  # one that cannot be tried is not trusted either
        return False
    return True
