"""Whether a model that has no record learned from observations as they come, as far as its state shows."""

from typing import Any

import numpy as np

from dragon_env.engine.position import COMPACT_SIZE, VIEW
from dragon_env.engine.rules import Rules
from dragon_env.observe import planes
from dragon_env.observe.decoding import as_cards
from dragon_env.observe.kinds import keywords_of

_COUNTS = np.zeros(1, VIEW)
_COUNTS[["height", "home", "stock_size", "waste_size"]] = 1
_CONSTANT_SUMS = {
    "compact": np.flatnonzero(_COUNTS.view(np.uint8)[:COMPACT_SIZE]),
    "planes": np.arange(planes.STOCK_START, planes.WASTE_START),
}
"""Columns that add up to the same in every observation of a game."""


def has_fractions(observations: Any) -> bool:
    arrays = observations.values() if isinstance(observations, dict) else [observations]
    return any((array % 1 != 0).any() for array in arrays)


def are_ours(observations: Any, space: Any, rules: Rules) -> bool:
    """Whether our environment could have given this batch."""
    if isinstance(observations, dict):
        return not has_fractions(observations) and all(
            ((space[key].low <= array) & (array <= space[key].high)).all()
            for key, array in observations.items()
        )
    try:
        as_cards(None if keywords_of(space).get("show_rules") else rules, observations)  # of any games
    except ValueError:
        return False
    return True


def was_normalised(model: Any) -> bool | None:
    """For a model whose last observation `set_env` or `load(env=)` has dropped. None if nothing shows it.

    A first layer's gradient is linear in its inputs, and so is Adam's mean of it. So it keeps the constant
    sums of our observations exactly, unless they were normalised.
    """
    if (raw := getattr(model, "_last_original_obs", None)) is None:  # VecNormalize would have set it
        return False
    state = getattr(getattr(model.policy, "optimizer", None), "state", {})
    columns = _CONSTANT_SUMS.get(keywords_of(model.observation_space).get("observation", ""))
    for layer in model.policy.modules() if columns is not None else ():
        if getattr(layer, "in_features", None) == raw.shape[1] and "exp_avg" in state.get(layer.bias, ()):
            weight, bias = (state[one]["exp_avg"].cpu().numpy() for one in (layer.weight, layer.bias))
            expected = bias * float(raw[0, columns].sum())
            if expected.any():
                return bool(abs(weight[:, columns].sum(1) - expected).max() > 0.01 * abs(expected).max())
    return True if hasattr(model, "gae_lambda") else None  # an off-policy model always has that attribute
