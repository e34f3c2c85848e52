"""Many positions as one value: what a search or an agent builds on. docs/search.md shows how."""

import hashlib
import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from dragon_env.engine import chance, rows
from dragon_env.engine.arguments import check_choice, whole_number
from dragon_env.engine.cards import N_ACTIONS, N_CARDS, N_DESTINATIONS
from dragon_env.engine.deals import check_deal, check_seed
from dragon_env.engine.game import Game, game_at, position_in
from dragon_env.engine.layouts import layout_deck
from dragon_env.engine.position import POSITION
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.shortcuts import NO_SHORTCUT
from dragon_env.engine.table import new_position, unpickled_positions
from dragon_env.engine.words import refusal
from dragon_env.engine.worlds import check_told_rules, observation_bytes, refuse_fault
from dragon_env.observe.kinds import copy_positions, observe

MAX_STATES = 1 << 24
_WHOLE = np.dtype((np.void, POSITION.itemsize))  # NumPy copies a structure field by field, but this at once


class Children(NamedTuple):
    """Where each move on offer leads. Those of one position are together, by ascending action."""

    states: "States"
    parents: np.ndarray
    actions: np.ndarray


class Outcomes(NamedTuple):
    """What a move may lead to, for all that the player knows. Those of one position are together."""

    states: "States"
    parents: np.ndarray
    cards: np.ndarray
    """A row of the cards that showed, in the order that they were turned, filled up with -1."""
    probabilities: np.ndarray


def _check_size(count: float, what: str) -> None:
    if count > MAX_STATES:
        raise ValueError(f"States hold at most {MAX_STATES:,} positions, not {count:,.0f}: {what}")


def _one_game(items: Any, kind: type) -> tuple[Rules, list[Any]]:
    """The rules that some games or some states share, and those as a list."""
    name = kind.__name__
    listed = list(items) if isinstance(items, Iterable) and not isinstance(items, kind) else []
    if not listed or not all(isinstance(item, kind) for item in listed):
        raise ValueError(f"give a list of one or more `{name}`, not {items!r:.60}")
    for item in listed:
        if item.rules != listed[0].rules:
            raise ValueError(f"States are of one game, not of {listed[0].rules.name} and {item.rules.name}")
    return listed[0].rules, listed


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    _check_size(sum(map(len, parts)), "join fewer")
    return np.concatenate([part.view(_WHOLE) for part in parts]).view(POSITION)


class States:
    """Positions under one set of `rules`, indexed as in NumPy. No method changes them.

    They hold the unseen cards too, so a fair agent makes its own with `sample`. There may be up to
    16,777,216, at 304 bytes each. They can be pickled, and an integer index gives `States` of one.
    """

    rules: Rules
    _positions: np.ndarray

    def __init__(self) -> None:
        raise TypeError("make States with States.deal, States.of or States.sample")

    @classmethod
    def deal(cls, game: str | Rules, deals: Any, *, reveal: bool = False) -> "States":
        """The first position of each deal number or layout. With `reveal`, the player knows every card."""
        rules = find_rules(game)
        check_choice("reveal", reveal, (False, True))
        if not isinstance(deals, list | tuple | range | np.ndarray) or getattr(deals, "ndim", 1) != 1:
            raise ValueError(f"deals must be a list of deal numbers or layouts, not {deals!r:.40}")
        _check_size(len(deals[: MAX_STATES + 1]), "deal fewer")
        numbered, decks = np.ones(len(deals), np.bool_), np.empty((len(deals), N_CARDS), np.int8)
        if isinstance(deals, np.ndarray) and deals.dtype.kind in "iu":
            check_deal(deals.min(initial=0))
            numbers = deals.astype(np.uint64)
        else:
            numbers = np.zeros(len(deals), np.uint64)
            for row, deal in enumerate(deals):
                if isinstance(deal, Mapping):
                    numbered[row], decks[row] = False, layout_deck(rules, deal)
                else:
                    numbers[row] = check_deal(deal)
        positions = new_position(rules).view(_WHOLE).repeat(len(deals)).view(POSITION)
        rows.deal_rows(positions, numbered, numbers, decks, bool(reveal))
        return states_at(rules, positions)

    @classmethod
    def of(cls, games: Iterable[Game]) -> "States":
        """Where each of these games stands now."""
        rules, games = _one_game(games, Game)
        return states_at(rules, _joined([position_in(game) for game in games]))

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> "States":
        """The positions of several `States` of one game, in order."""
        rules, parts = _one_game(parts, States)
        return states_at(rules, _joined([part._positions for part in parts]))

    @classmethod
    def sample(cls, game: str | Rules, observations: Any, count: int = 1, seed: int = 0) -> "States":
        """`count` worlds for each `compact` observation, those of one together.

        Every arrangement of the unseen cards is equally likely. The same arguments give the same worlds.
        """
        rules, observations = find_rules(game), observation_bytes(observations)
        count, state = whole_number(count, "count", 1, MAX_STATES), np.uint64(check_seed(seed))
        _check_size(len(observations) * count, "sample fewer")
        check_told_rules(rules, observations)
        worlds = np.empty((len(observations), count), POSITION)
        refuse_fault(rules, *chance.sample_rows(new_position(rules), observations, state, worlds))
        return states_at(rules, worlds.reshape(-1))

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> "States":
        """As NumPy indexes one axis. An integer gives `States` of one position."""
        _check_size(getattr(index, "size", 0), "take fewer")
        chosen = np.ascontiguousarray(self._positions.view(_WHOLE)[index])
        if chosen.ndim != 1:
            raise IndexError(f"States have one axis, but this index gives shape {chosen.shape}")
        return states_at(self.rules, chosen.view(POSITION))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.rules = state["rules"]
        self._positions = unpickled_positions(self.rules, state["_positions"])

    def __repr__(self) -> str:
        return f"<States: {len(self):,} of {self.rules.name}>"

    def game(self, index: int) -> Game:
        """One position as a `Game`, with no past moves."""
        row = range(len(self))[operator.index(index)]
        return game_at(self.rules, copy_positions(self._positions, slice(row, row + 1)))

    def _status(self) -> tuple[np.ndarray, np.ndarray]:
        won, progress = np.empty(len(self), np.bool_), np.empty(len(self))
        rows.write_status(self._positions, won, progress)
        return won, progress

    @property
    def won(self) -> np.ndarray:
        """For each position, whether every card is on its foundation."""
        return self._status()[0]

    @property
    def progress(self) -> np.ndarray:
        """The measure behind the default reward: 0 at the deal, 1 at a win."""
        return self._status()[1]

    @property
    def keys(self) -> np.ndarray:
        """A `uint64` hash of what the player knows: equal for positions that a player cannot tell apart."""
        keys = np.empty(len(self), np.uint64)
        salt = int.from_bytes(hashlib.sha256(repr(self.rules.record()).encode()).digest()[:8], "big")
        rows.write_keys(self._positions, np.uint64(salt), keys)
        return keys

    def masks(self, mask: str = "legal", shortcuts: bool = False) -> np.ndarray:
        """The actions on offer, as booleans of shape (n, 417). Shortcuts are useful under either `mask`."""
        check_choice("mask", mask, ("legal", "useful"))
        check_choice("shortcuts", shortcuts, (False, True))
        masks, sets = np.empty((len(self), N_ACTIONS), np.int8), np.empty((2, N_DESTINATIONS), np.int64)
        if shortcuts:
            rows.write_shortcut_masks(self._positions, masks, sets)
        else:
            rows.write_move_masks(self._positions, mask == "useful", masks, sets[0])
        return masks.view(np.bool_)

    def observe(
        self,
        observation: str = "compact",
        reveal: bool = False,
        *,
        memory: bool = True,
        masks: Any = None,
        show_rules: bool | None = None,
    ) -> Any:
        """Any of the environment's observations. "text" lists the moves in `masks`, or the legal ones."""
        check_choice("reveal", reveal, (False, True))
        check_choice("memory", memory, (False, True))
        return observe(
            self.rules,
            self._positions,
            observation,
            reveal=reveal,
            memory=memory,
            masks=masks,
            show_rules=show_rules,
        )

    def _check_actions(self, actions: Any) -> np.ndarray:
        actions = np.asarray(actions)
        if actions.shape != (len(self),) or (actions.dtype.kind not in "iu" and len(self)):
            raise ValueError(
                f"actions must be integers of shape ({len(self)},), not {actions.dtype} of {actions.shape}"
            )
        checked = actions.astype(np.int64)  # a copy, so that nothing can change it after the check
        unsigned = checked.view(np.uint64)
        if unsigned.max(initial=0) >= N_ACTIONS:
            row = (unsigned >= N_ACTIONS).argmax()
            whole_number(actions[row], f"the action of position {row}", 0, N_ACTIONS - 1)
        return checked

    def _after(
        self, actions: np.ndarray, shortcuts: bool, play_on: bool, illegal: str = "raise"
    ) -> tuple["States", np.ndarray]:
        """The positions after the actions, and the steps that each took."""
        check_choice("shortcuts", shortcuts, (False, True))
        after, refused = np.empty(len(self), POSITION), np.empty(len(self), np.bool_)
        made, sets = np.empty(len(self), np.int64), np.empty((2, N_DESTINATIONS), np.int64)
        if shortcuts:
            rows.play_shortcuts(self._positions, actions, after, refused, made, sets, play_on)
        else:
            rows.play_moves(self._positions, actions, after, refused, made, sets[0])
        if illegal == "raise" and refused.any():
            row = int(refused.argmax())
            reason = "it is not in masks(shortcuts=True)" if shortcuts else None
            raise ValueError(
                f"position {row}: {refusal(self.rules, self.game(row).table, int(actions[row]), reason)}"
            )
        return states_at(self.rules, after), made if illegal == "raise" else made + refused

    @overload
    def step(self, actions: Any, shortcuts: bool = ..., *, illegal: str = ...) -> "States": ...

    @overload
    def step(
        self, actions: Any, shortcuts: bool = ..., *, illegal: str = ..., return_steps: Literal[True]
    ) -> tuple["States", np.ndarray]: ...

    def step(
        self, actions: Any, shortcuts: bool = False, *, illegal: str = "raise", return_steps: bool = False
    ) -> Any:
        """The position after each action. One with nothing on offer stays as it is.

        With `shortcuts`, play goes on to the next real choice, as in the environment.
        An illegal action is a `ValueError`; with `illegal="ignore"`, its position stays as it is.
        `return_steps` also gives each position's count of single moves, as `info["steps"]` does.
        """
        check_choice("illegal", illegal, ("raise", "ignore"))
        check_choice("return_steps", return_steps, (False, True))
        after, steps = self._after(self._check_actions(actions), shortcuts, True, illegal)
        return (after, steps) if return_steps else after

    def children(self, mask: str = "legal", shortcuts: bool = False) -> Children:
        """The `states`, `parents` and `actions` of a `step` by every action of `masks`.

        A card that such a step turns is the one that lies there.
        """
        parents, actions = np.divmod(np.flatnonzero(self.masks(mask, shortcuts)), N_ACTIONS)
        return Children(self[parents].step(actions, shortcuts), parents, actions)

    def outcomes(
        self, actions: Any, shortcuts: bool = False, *, most: int | None = None, seed: int = 0
    ) -> Outcomes:
        """A chance node: the position after each action, for every card or row of cards that it may show.

        It gives their `states`, `parents`, `cards` and `probabilities`. A row of `cards` has those
        shown, in order, filled up with -1.
        An action with more than `most` outcomes gets that many, drawn at random with replacement.
        Play stops right after a shortcut, as the moves that follow may show other cards.
        """
        actions, state = self._check_actions(actions), np.uint64(check_seed(seed))
        limit = math.inf if most is None else whole_number(most, "most", 1, MAX_STATES)
        after, _ = self._after(actions, shortcuts, False)
        shown = chance.unseen_counts(self._positions) - chance.unseen_counts(after._positions)
        showing, possible = np.where(shown, actions, NO_SHORTCUT), np.empty(len(self))
        chance.count_rows(self._positions, showing, possible)
        _check_size(np.minimum(possible, limit).sum(), "give most= to sample the outcomes")
        counts = np.minimum(possible, limit).astype(np.int64)
        parents = np.arange(len(self)).repeat(counts)
        numbers = np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
        numbers[(possible > limit)[parents]] = chance.AT_RANDOM
        worlds, cards = self[parents], np.full((len(parents), shown.max(initial=1)), chance.NOT_SHOWN)
        chance.arrange_rows(worlds._positions, showing[parents], numbers, state, cards)
        return Outcomes(
            worlds._after(actions[parents], shortcuts, False)[0], parents, cards, 1 / counts[parents]
        )

    def solve(self, nodes: int = 2000) -> np.ndarray:
        """Whether each position can be won with all its cards known: True, False, or None if undecided."""
        from dragon_env.search.solver import solve_positions

        return solve_positions(self.rules, self._positions, nodes)


# What the rest of the package needs of `States`. These are not members, so no user is handed an array that
# could change them.


def states_at(rules: Rules, positions: np.ndarray) -> States:
    """`States` that take over a contiguous array of `POSITION`, without a copy or a check."""
    states = States.__new__(States)
    states.rules, states._positions = rules, positions
    return states


def positions_in(states: States) -> np.ndarray:
    """The array itself, for kernels to read. Write to it only if no one else holds these states."""
    return states._positions
