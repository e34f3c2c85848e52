"""The search of a stretch: best first by the network, from a position to the best turns that it can reach."""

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
from dragon_env.engine.moves import next_home, pile_tops
from dragon_env.engine.position import POSITION, UNSEEN, reserve_size, unseen_set
from dragon_env.engine.shortcuts import (
    NO_SHORTCUT,
    find_shortcuts,
    forced_shortcut,
    keep_only,
    take_shortcut,
)
from dragon_env.jit import Struct, helper, kernel
from dragon_env.jit.intrinsics import lowest_bit
from dragon_env.judge.features import SKETCH, draw_sketch
from dragon_env.judge.network import log_odds, new_work_space
from dragon_env.search.turns import comes_late, shown_card
from dragon_env.search.visited import add_key, clear_table, new_table, position_key

NOTHING = -1.0
LONGEST_LINE = 200
MOST_NODES = 2000
_PERSISTENCE = 25  # a search that has found no turn within this many budgets gives the game up
_TABLE_ROWS = 1 << 14

SAMPLE = np.dtype([("position", POSITION), ("dealing", np.bool_)], align=True)
"""What the network is asked about: a position on the way, or one in which cards are about to show."""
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
_TALLY = np.dtype([(name, np.int64) for name in ("nodes", "open", "found", "judged", "salt", "keys")])
FOUND = np.dtype(
    [
        ("chance", np.float64),  # NOTHING past the last turn; 1 for a proved win, which has no turn
        ("position", POSITION),  # in which the turn is made
        ("shortcut", np.int64),  # that makes it
        ("before", SAMPLE),  # the moment before the cards show
        ("way", SAMPLE),  # one of the positions on the line
        ("length", np.int64),
        ("line", np.int16, LONGEST_LINE),  # of shortcuts, the turn's included
    ],
    align=True,
)


class Room(NamedTuple):
    """The memory of a search."""

    tally: np.ndarray
    nodes: np.ndarray
    open: np.ndarray
    found: np.ndarray
    children: np.ndarray
    table: np.ndarray
    sketch: np.ndarray
    work: np.ndarray


def new_room() -> Room:
    size = 2 * MOST_NODES + N_ACTIONS
    return Room(
        tally=np.zeros(1, _TALLY),
        nodes=np.empty(size, _NODE),
        open=np.empty(size, np.int32),
        found=np.empty(size, np.int32),
        children=np.empty(size, np.int32),
        table=new_table(_TABLE_ROWS),
        sketch=np.zeros(1, SKETCH),
        work=new_work_space(),
    )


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
    """Hide the card that a shortcut has turned. The network sees its pile with a face-down top."""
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
            return 0
        node = room.nodes[tally.nodes]
        node.sample = room.nodes[parent].sample
        node.parent, node.shortcut, node.depth = parent, shortcut, room.nodes[parent].depth + 1
        position, parent = node.sample.position, tally.nodes
        tally.nodes += 1
        node.turns = shown_card(position, shortcut, 0) != NO_CARD
        node.sample.dealing = node.turns and shortcut == STOCK_ACTION
        if not node.sample.dealing:
            take_shortcut(position, shortcut)
        shortcut = NO_SHORTCUT if node.turns else _taken_at_once(position)
    return parent


@helper
def _begin(room: Room, start: Struct) -> None:
    tally, root = room.tally[0], room.nodes[0]
    if tally.keys > len(room.table) // 4:
        clear_table(room.table)
        tally.keys = 0
    tally.salt += 1  # the keys of earlier searches stay in the table, and match nothing
    tally.nodes, tally.open, tally.found, tally.judged = 1, 1, 0, 0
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
            in_use, child = tally.nodes, _follow(room, parent, shortcut)
            sample = room.nodes[child].sample
            if child > 0 and (sample.dealing or _is_new(room, sample.position)):
                if room.nodes[child].turns and not sample.dealing:
                    _turn_back(
                        sample.position,
                        room.nodes[room.nodes[child].parent].sample.position,
                        room.nodes[child].shortcut,
                    )
                room.children[count], room.nodes[child].choice, room.nodes[child].chosen = (
                    child,
                    parent,
                    shortcut,
                )
                count += 1
            else:
                tally.nodes = in_use
    return count


@helper
def _report(room: Room, at: int, found: Struct) -> None:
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


@kernel
def search_each(
    room: Room,
    weights: np.ndarray,
    starts: np.ndarray,
    budget: int,
    margin: float,
    haste: float,
    found: np.ndarray,
) -> int:
    """Fill a row of `found` for each start with unseen cards, the best turn first. Returns the nodes judged.

    A stock that is drawn from must have been seen. A search ends once it has a turn and `budget` nodes, or
    when no open node comes within `margin` of its best turn. That and `haste`, the cost of a shortcut, are in
    log odds.
    """
    tally, nodes, judged = room.tally[0], room.nodes, 0
    for row in range(len(starts)):
        _begin(room, starts[row])
        tally.open = unseen_set(starts[row]) != 0
        while tally.open and tally.judged < (
            budget if tally.found else min(_PERSISTENCE * budget, MOST_NODES)
        ):
            tally.open -= 1
            parent = room.open[tally.open]
            if tally.found and nodes[parent].score + margin < nodes[room.found[tally.found - 1]].score:
                break
            for at in range(_expand(room, parent)):
                child = room.children[at]
                node = nodes[child]
                draw_sketch(node.sample.position, node.sample.dealing, room.sketch[0])
                node.log_odds = log_odds(room.sketch[0], weights, room.work)
                node.score = node.log_odds - haste * node.depth
                _insert(
                    nodes,
                    room.found if node.turns else room.open,
                    tally.found if node.turns else tally.open,
                    child,
                )
                tally.found += node.turns
                tally.open += not node.turns
                tally.judged += 1
        judged += tally.judged
        for rank in range(found.shape[1]):
            found[row, rank].chance = NOTHING
            if rank < tally.found:
                _report(room, room.found[tally.found - 1 - rank], found[row, rank])
    return judged
