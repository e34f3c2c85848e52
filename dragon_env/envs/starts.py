"""Where episodes start: deal numbers, layouts or positions, checked and laid out for the kernels."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dragon_env.engine.arguments import is_list
from dragon_env.engine.cards import N_PILES
from dragon_env.engine.deals import VALIDATION_DEALS, check_deal, numbered_deck
from dragon_env.engine.layouts import layout_deck
from dragon_env.engine.position import STOCK
from dragon_env.engine.rules import Rules
from dragon_env.engine.table import unpickled_positions
from dragon_env.envs.games import only_game
from dragon_env.envs.held_out import held_out_fault
from dragon_env.envs.keywords import start_option
from dragon_env.envs.slots import FROM_DEAL, FROM_DECK, FROM_POSITION
from dragon_env.states import States, positions_in

MAX_STARTS, MOST_SKIPPED = 1 << 22, 10_000
SINGLE_OPTIONS = ("deal", "layout", "states")
BATCH_OPTIONS = ("deal", "deals", "layout", "layouts", "states")


class Starts(NamedTuple):
    """Starts of one kind."""

    source: int
    values: np.ndarray
    """A deal number, a deck or a position for each."""
    checked: bool = False
    """A pool that has no held-out deal, or is meant to. Earlier releases pickled pools without that check."""
    game: int | None = None
    """For positions, the number of their game among the environment's."""

    def as_bytes(self) -> np.ndarray:
        """A row for each start, so that one kernel takes every kind."""
        return self.values.view(np.uint8).reshape(len(self.values), -1 if len(self.values) else 0)


TRAINING_DEALS = Starts(FROM_DEAL, np.empty(0, np.uint64), checked=True)
"""An empty pool, which stands for all the training deals."""


def none_winnable(nodes: int) -> ValueError:
    return ValueError(f"{nodes} nodes won none of {MOST_SKIPPED:,} deals: give the solver more")


def check_one_per_slot(values: Any, name: str, size: int) -> None:
    if not is_list(values):
        raise ValueError(f"{name} must be a list with one entry for each environment")
    if len(values) != size:
        raise ValueError(f"{name} has {len(values)} entries for {size} environments")


def _are_integers(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iu"


def _from_deals(deals: Any) -> Starts:
    if isinstance(deals, range):
        first, last = check_deal(deals[0]), check_deal(deals[-1])
        steps = np.arange(len(deals), dtype=np.uint64) * np.uint64(abs(deals.step) if first != last else 0)
        return Starts(FROM_DEAL, np.uint64(first) + steps if first <= last else np.uint64(first) - steps)
    if _are_integers(deals):
        check_deal(deals.min())
        return Starts(FROM_DEAL, deals.astype(np.uint64))
    return Starts(FROM_DEAL, np.array([check_deal(deal) for deal in deals], np.uint64))


def _knows_hidden_cards(rules: Rules, view: np.ndarray) -> np.ndarray:
    """For each view, whether it holds a card that only `reveal` shows."""
    places = view["place"]
    face_down = np.take_along_axis(view["face_down"], places.clip(max=N_PILES - 1), axis=1)
    in_reserve = (places == STOCK) & (not rules.draw)
    return ((places < N_PILES) & (view["index"] < face_down) | in_reserve).any(axis=1)


def _from_states(games: Sequence[Rules], states: Any, reveal: bool) -> Starts:
    if not isinstance(states, States):
        raise ValueError(f"states must be a dragon_env.States, not {type(states).__name__}")
    if (rules := states.rules) not in games:
        ours = games[0].name if len(games) == 1 else "any of this environment's games"
        raise ValueError(f"these are positions of {rules.name}, not of {ours}")
    if not reveal and (known := _knows_hidden_cards(rules, positions_in(states)["known"])).any():
        raise ValueError(f"position {known.argmax()} shows face-down cards, so it needs reveal=True")
    return Starts(FROM_POSITION, positions_in(states), game=games.index(rules))


def _from_pool(games: Sequence[Rules], pool: Any, reveal: bool) -> Starts:
    if not is_list(pool) and not isinstance(pool, States):
        raise ValueError(f"starts must be a list of deal numbers or layouts, or States, not {pool!r:.40}")
    if not 1 <= len(pool[: MAX_STARTS + 1]) <= MAX_STARTS:
        raise ValueError(f"starts must have from 1 to {MAX_STARTS:,} entries")
    if isinstance(pool, States):
        return _from_states([only_game(games, "a pool's positions")], pool, reveal)
    if isinstance(pool, range) or _are_integers(pool) or not any(isinstance(one, Mapping) for one in pool):
        return _from_deals(pool)
    rules = only_game(games, "layouts")
    decks = [layout_deck(rules, one) if isinstance(one, Mapping) else numbered_deck(one) for one in pool]
    return Starts(FROM_DECK, np.stack(decks))


def parse_pool(games: Sequence[Rules], pool: Any, reveal: bool) -> Starts:
    """The `starts` keyword. Test and validation deals must be given as `{"held_out": pool}`."""
    if pool is None:
        return TRAINING_DEALS
    is_meant = isinstance(pool, Mapping) and pool.keys() == {"held_out"}
    starts = _from_pool(games, pool["held_out"] if is_meant else pool, reveal)
    if not is_meant and (fault := held_out_fault(games[0], starts.source, starts.values)):
        raise ValueError(
            f"{fault}. Take deals from {VALIDATION_DEALS.stop:,} on; or, if you mean these, give "
            'starts={"held_out": ...}'
        )
    return starts._replace(checked=True)


def unpickled_pool(rules: Rules, stored: Starts) -> Starts:
    """A copy of a pool that any release pickled. It is never refused, as its environment must open."""
    source, values, checked, _ = stored
    values = unpickled_positions(rules, values) if source == FROM_POSITION else values.copy()
    if not checked and (fault := held_out_fault(rules, source, values)):
        warnings.warn(f"in this pickled environment, {fault}", stacklevel=2)
    return stored._replace(values=values, checked=True)


def parse_options(
    games: Sequence[Rules], options: Any, names: tuple[str, ...], size: int, reveal: bool
) -> Starts | None:
    """The starts that reset options name, if they do: one for all `size` slots, or one for each."""
    option = start_option(options, names)
    if option is None:
        return None
    name, values = option
    if name == "states":
        starts = _from_states(games, values, reveal)
        if len(values) not in (1, size):
            raise ValueError(f"states has {len(values)} positions for {size} environment{'s' * (size > 1)}")
        return starts
    if name.endswith("s"):
        check_one_per_slot(values, name, size)
    else:
        values = [values]
    if name.startswith("deal"):
        return _from_deals(values)
    rules = only_game(games, "layouts")
    return Starts(FROM_DECK, np.stack([layout_deck(rules, layout) for layout in values]))
