"""What the compiled learners keep of positions, as `Features` for a `FastNetwork`. Cards go by their rows."""

import numpy as np
import torch

from dragon_agents import FastNetwork
from dragon_env.judge import inputs
from dragon_env.learning import Features


def in_torch(weights):
    """In double precision. A judge's weights leave the policy's head as it starts."""
    network = FastNetwork(None).double()
    network.load_state_dict({name: torch.tensor(one) for name, one in weights.items()}, strict=False)
    return network


def _features(counts, patterns, links, table, *moves):
    in_play = np.arange(52) < counts[:, None]
    cards = (
        in_play,
        patterns * in_play[..., None],
        np.where(in_play[..., None], links, 52),
        0 * in_play,
        table,
    )
    return Features(*(torch.tensor(np.array(one, np.int64)) for one in (*cards, *moves)))


def features_of_steps(rollouts):
    steps = rollouts.steps.reshape(-1)
    sketches, columns = steps["sketch"], np.arange(steps["moves"].max())
    offered = columns < steps["moves"][:, None]
    moves = rollouts.moves[steps["first_move"][:, None] + columns * offered]
    bits = (moves["sets"][..., None] >> np.arange(52) & 1) << sketches["row"][:, None, None, :52].astype(int)
    cards = (sketches[field] for field in ("cards", "patterns", "links", "table"))
    return _features(*cards, np.where(offered, moves["action"], -1), moves["patterns"], bits.sum(-1))


def features_of_samples(samples):
    given = inputs(samples)
    counts = np.bincount(given.owners, minlength=len(samples))
    firsts = counts.cumsum() - counts
    rows = np.minimum(firsts[:, None] + np.arange(52), len(given.owners) - 1)
    links = np.where(given.links[rows] == len(given.owners), 52, given.links[rows] - firsts[:, None, None])
    return _features(counts, given.patterns[rows], links, given.tables, [], [], [])


@torch.no_grad()
def chances(weights, samples):
    network = in_torch(weights).float()
    parts = (features_of_samples(samples[first : first + 256]) for first in range(0, len(samples), 256))
    return torch.cat([network.value(network.trunk(part)[1]) for part in parts]).sigmoid().numpy()
