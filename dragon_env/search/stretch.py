"""The search of a stretch: best first, from a position to the best turns that it can reach.

The search values no position itself. Its caller runs `begin`, then `advance` until that returns 0, and then
`report`. After each `advance`, the caller gives a `log_odds` to each node that waits in `room.children`.
"""

import math
from typing import NamedTuple

import numpy as np

from dragon_env.engine.cards import (
    N_ACTIONS,
    N_DESTINATIONS,
    NO_CARD,
    STOCK_ACTION,
    TO_FOUNDATION,
    action_of,
)
from dragon_env.engine.chance import shown_card
from dragon_env.engine.moves import next_home, pile_tops
from dragon_env.engine.position import POSITION, UNSEEN, reserve_size, unseen_set
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    find_shortcuts,
    forced_shortcut,
    keep_only,
    shortcut_length,
    take_shortcut,
)
from dragon_env.jit import Struct, helper
from dragon_env.jit.intrinsics import lowest_bit
from dragon_env.search.lines import SHORTCUT
from dragon_env.search.turns import comes_late
from dragon_env.search.visited import add_key, clear_table, new_table, position_key

NOTHING = -1.0
LONGEST_LINE = 200
MOST_NODES = 2000
_PERSISTENCE = 25  # a search that has found no turn within this many budgets gives the game up
_TABLE_ROWS = 1 << 14

SAMPLE = np.dtype([("position", POSITION), ("dealing", np.bool_)], align=True)
"""What is valued: a position on the way, or one in which cards are about to show."""
_NODE = np.dtype(
    [
        ("sample", SAMPLE),
        ("log_odds", np.float64),
        ("score", np.float64),  # the same, less a little for each shortcut on the way
        ("offered", np.int64, N_DESTINATIONS),  # its shortcuts, once it is expanded
        ("parent", np.int32),
        ("choice", np.int32),  # the last node before it that was expanded
        ("chosen", np.int32),  # the shortcut taken there
        ("shortcut", np.int32),  # that led here
        ("depth", np.int32),
        ("turns", np.bool_),
    ],
    align=True,
)
_TALLY = np.dtype(
    [
        (name, np.int64)
        for name in ("nodes", "open", "found", "waiting", "valued", "moves", "cuts", "salt", "keys")
    ]
)
FOUND = np.dtype(
    [
        ("chance", np.float64),  # NOTHING past the last turn; 1 for a proved win, which has no turn
        ("lost", np.bool_),  # it is proved that there is no turn, or with no card unseen no win
        ("moves", np.int64),  # single moves that the whole search made
        ("position", POSITION),  # in which the turn is made
        ("shortcut", np.int64),  # that makes it
        ("before", SAMPLE),  # the moment before the cards show
        ("way", SAMPLE),  # one of the positions on the line
        ("length", np.int64),
        ("line", SHORTCUT, LONGEST_LINE),  # of shortcuts, the turn's included
    ],
    align=True,
)


class Limits(NamedTuple):
    """When a search ends, and how it weighs the length of a line."""

    nodes: int
    """It ends once it has a turn and has had this many positions valued."""
    margin: float
    """It also ends when no open node comes within this of its best turn, in log odds."""
    haste: float
    """The cost of a shortcut, in log odds."""


class Room(NamedTuple):
    """The memory of a search."""

    tally: np.ndarray
    nodes: np.ndarray
    open: np.ndarray
    found: np.ndarray
    children: np.ndarray
    table: np.ndarray


def new_room(*searches: int) -> Room:
    """For one search at a time. Given a number, each array has a row for each of that many."""
    shape = (*searches, 2 * MOST_NODES + N_ACTIONS)
    return Room(
        tally=np.zeros((*searches, 1), _TALLY),
        nodes=np.empty(shape, _NODE),
        open=np.empty(shape, np.int32),
        found=np.empty(shape, np.int32),
        children=np.empty(shape, np.int32),
        table=new_table(math.prod(searches) * _TABLE_ROWS).reshape(*searches, _TABLE_ROWS),
    )


def has_turn(found: np.ndarray) -> np.ndarray:
    """Which entries of `FOUND` end in a turn. A proved win has none."""
    return (found["chance"] != NOTHING) & (found["shortcut"] != NO_SHORTCUT)


def lines_of(found: np.ndarray) -> np.ndarray:
    """The line of each entry of `FOUND`, filled up with `NO_SHORTCUT`."""
    lengths = np.where(found["chance"] == NOTHING, 0, found["length"])
    depths = np.arange(lengths.max(initial=1))
    return np.where(depths < lengths[:, None], found["line"][:, : len(depths)], NO_SHORTCUT)


@helper
def _is_new(room: Room, position: Struct) -> bool:
    tally, key = room.tally[0], position_key(position)
    tally.keys += 1
    return add_key(room.table, (key[0] + np.uint64(2 * tally.salt), key[1]))


@helper
def _insert(nodes: np.ndarray, ranking: np.ndarray, count: int, node: int) -> None:
    """Keep the first `count` of a list in order, the best last. Of two equals, the earlier is the better."""
    while count and nodes[ranking[count - 1]].score >= nodes[node].score:
        ranking[count] = ranking[count - 1]
        count -= 1
    ranking[count] = node


@helper
def _turn_back(position: Struct, before: Struct, shortcut: int) -> None:
    """Hide the card that a shortcut has turned, which leaves its pile with a face-down top."""
    view, card = position.known, shown_card(before, shortcut, 0)
    pile = view.place[card]
    view.place[card], view.index[card] = UNSEEN, 0
    view.face_down[pile] += 1
    position.face_up[pile] = 0


@helper
def _taken_at_once(position: Struct) -> int:
    """The forced shortcut; or in suit before the reserve, any card up, which is nearly always right."""
    ups = pile_tops(position) & next_home(position)
    if ups and position.rules.same_suit and reserve_size(position):
        return action_of(lowest_bit(ups), TO_FOUNDATION)
    return forced_shortcut(position)


@helper
def _follow(room: Room, parent: int, shortcut: int) -> int:
    """Add the nodes of a shortcut and of the forced ones after it. Returns the last, or 0 without room."""
    tally = room.tally[0]
    while shortcut != NO_SHORTCUT:
        if tally.nodes == len(room.nodes) or room.nodes[parent].depth == LONGEST_LINE:
            tally.cuts += 1
            return 0
        node = room.nodes[tally.nodes]
        node.sample = room.nodes[parent].sample
        node.parent, node.shortcut, node.depth = parent, shortcut, room.nodes[parent].depth + 1
        position, parent = node.sample.position, tally.nodes
        tally.nodes += 1
        tally.moves += shortcut_length(position, shortcut)
        node.turns = shown_card(position, shortcut, 0) != NO_CARD
        node.sample.dealing = node.turns and shortcut == STOCK_ACTION
        if not node.sample.dealing:
            take_shortcut(position, shortcut)
        shortcut = NO_SHORTCUT if node.turns else _taken_at_once(position)
    return parent


@helper
def begin(room: Room, start: Struct) -> None:
    """A stock that is drawn from must have been seen. With no card unseen, there is no turn to find."""
    tally, root = room.tally[0], room.nodes[0]
    if tally.keys > len(room.table) // 4:
        clear_table(room.table)
        tally.keys = 0
    tally.salt += 1  # the keys of earlier searches stay in the table, and match nothing
    tally.nodes, tally.open = 1, unseen_set(start) != 0
    tally.found = tally.waiting = tally.valued = tally.moves = 0
    tally.cuts = not tally.open
    root.sample.position, root.sample.dealing, root.depth, root.turns = start, False, 0, False
    room.open[0] = root.choice = 0
    _is_new(room, start)


@helper
def _expand(room: Room, parent: int) -> int:
    """List a node's new children in `room.children`, and return their number."""
    node, tally, count = room.nodes[parent], room.tally[0], 0
    position, shortcuts, earlier = node.sample.position, node.offered, room.nodes[node.choice]
    forced = _taken_at_once(position) if parent == 0 else NO_SHORTCUT
    find_shortcuts(position, shortcuts)
    if forced != NO_SHORTCUT:
        keep_only(shortcuts, forced)
    for to in range(N_DESTINATIONS):
        cards = shortcuts[to]
        while cards:
            shortcut = action_of(lowest_bit(cards), to)
            cards &= cards - 1
            if parent and comes_late(
                earlier.sample.position, earlier.offered, node.chosen, position, shortcut
            ):
                continue
            in_use, at = tally.nodes, _follow(room, parent, shortcut)
            child = room.nodes[at]
            if at > 0 and (child.sample.dealing or _is_new(room, child.sample.position)):
                if child.turns and not child.sample.dealing:
                    before = room.nodes[child.parent].sample.position
                    _turn_back(child.sample.position, before, child.shortcut)
                room.children[count], child.choice, child.chosen = at, parent, shortcut
                count += 1
            else:
                tally.nodes = in_use
    return count


@helper
def advance(room: Room, limits: Limits) -> int:
    """Rank the nodes that have been valued, and find new ones. Returns their number: 0 at the end."""
    tally, nodes = room.tally[0], room.nodes
    for at in range(tally.waiting):
        node = nodes[room.children[at]]
        node.score = node.log_odds - limits.haste * node.depth
        ranking, count = (room.found, tally.found) if node.turns else (room.open, tally.open)
        _insert(nodes, ranking, count, room.children[at])
        tally.found += node.turns
        tally.open += not node.turns
    tally.valued += tally.waiting
    tally.waiting = 0
    budget = limits.nodes if tally.found else min(_PERSISTENCE * limits.nodes, MOST_NODES)
    while tally.open and not tally.waiting and tally.valued < budget:
        parent = room.open[tally.open - 1]
        if tally.found and nodes[parent].score + limits.margin < nodes[room.found[tally.found - 1]].score:
            break
        tally.open -= 1
        tally.waiting = _expand(room, parent)
    return tally.waiting


@helper
def _describe(room: Room, at: int, found: Struct) -> None:
    node = room.nodes[at]
    found.chance = 1 / (1 + math.exp(-node.log_odds))
    found.position, found.shortcut = room.nodes[node.parent].sample.position, node.shortcut
    found.before, found.length = node.sample, node.depth
    way = room.tally[0].salt % node.depth
    while at:
        node = room.nodes[at]
        found.line[node.depth - 1] = node.shortcut
        if node.depth - 1 == way:
            found.way = room.nodes[node.parent].sample
        at = node.parent


@helper
def report(room: Room, found: np.ndarray) -> None:
    """Fill a row of `FOUND`, the best turn first."""
    tally, turns = room.tally[0], room.tally[0].found
    for rank in range(len(found)):
        found[rank].chance, found[rank].moves = NOTHING, tally.moves
        found[rank].lost = not (turns or tally.open or tally.cuts)
        if rank < turns:
            _describe(room, room.found[turns - 1 - rank], found[rank])
