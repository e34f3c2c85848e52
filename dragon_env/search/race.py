"""A race of lines of shortcuts: each is tried in the same sampled worlds, and those that trail drop out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dragon_env.engine.deals import mix
from dragon_env.engine.rules import Rules
from dragon_env.jit import kernel
from dragon_env.search.depth_first import WON, Tactics, new_stack, try_each
from dragon_env.search.lines import follow
from dragon_env.search.meter import spend
from dragon_env.search.visited import new_table, rows_for
from dragon_env.states import States, positions_in

_FIRST_ROUND = 16


@dataclass(frozen=True)
class RaceBudget:
    """The budget of one decision, and how a world is searched."""

    worlds: int
    """The most that a line is tried in."""
    nodes: int
    """For each try."""
    regrets: int
    """Times that a try may take back a card that it has turned. With 0, it gains nothing by peeking."""
    trust: float
    """The head start in win rate that the favourite gets. It damps the noise of sampling."""
    tie: float
    """A line drops out once it is unlikely to beat the leader's win rate by this much."""
    patience: int = 0
    """Shortcuts in a row that a try may take without headway."""

    def scaled(self, effort: float) -> "RaceBudget":
        """With so many times the worlds, which tell closer lines apart; or in an only world, the nodes."""
        if self.worlds == 1:
            return replace(self, nodes=math.ceil(effort * self.nodes))
        return replace(self, worlds=math.ceil(effort * self.worlds), tie=self.tie / math.sqrt(effort))


@kernel
def _spread(seed: np.uint64) -> np.uint64:
    return mix(seed)


def race(
    rules: Rules,
    observation: np.ndarray,
    lines: np.ndarray,
    head_starts: np.ndarray,
    budget: RaceBudget,
    salt: int,
) -> int:
    """The row of the line whose win rate and head start sum highest. The number of worlds doubles each round.

    Short lines are filled up with `NO_SHORTCUT`. Only a line's last shortcut may show a card.
    """
    rows, tactics = np.arange(len(lines)), Tactics(budget.patience, budget.regrets, counts=True)
    stack, table = new_stack(rules.step_limit), new_table(rows_for(budget.nodes))
    won = np.empty((len(rows), 0), np.bool_)
    while len(rows) > 1:
        tried = won.shape[1]
        count = min(max(tried, _FIRST_ROUND), budget.worlds - tried)
        worlds = States.sample(rules, observation[None], count, int(_spread(np.uint64(salt + tried))))
        starts = positions_in(worlds[np.arange(len(rows) * count) % count])
        spend(follow(starts, lines[rows].repeat(count, axis=0)).counts.sum())
        tries = try_each(starts, stack, table, tactics, budget.nodes)
        spend(tries.moves.sum())
        won = np.hstack([won, tries.status.reshape(len(rows), count) == WON])
        alive = _survivors(won, head_starts[rows], budget)
        rows, won = rows[alive], won[alive]
    return int(rows[0])


def _survivors(won: np.ndarray, head_starts: np.ndarray, budget: RaceBudget) -> np.ndarray:
    """The lines that may yet be better than the leader, and the leader. Each is judged world by world."""
    worlds = won.shape[1]
    scores = won.sum(axis=1) + worlds * head_starts
    leader = scores.argmax()
    doubt = 2 * np.sqrt(np.count_nonzero(won != won[leader], axis=1) + 1)
    gain_at_most = scores - scores[leader] + doubt
    alive = (gain_at_most > budget.tie * worlds) & (worlds < budget.worlds)
    alive[leader] = True
    return alive
