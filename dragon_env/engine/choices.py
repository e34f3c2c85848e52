"""The moves on offer to a player: the legal ones, less what the player's options drop."""

import numpy as np

from dragon_env.engine.cards import N_CARDS, N_DESTINATIONS, STOCK_ACTION
from dragon_env.engine.moves import STOCK_BIT, any_move, legal_moves, waste_top
from dragon_env.engine.position import is_won
from dragon_env.engine.pruning import drop_safe_take_backs, drop_useless_moves
from dragon_env.jit import Struct, helper
from dragon_env.jit.lanes import spread_bits


@helper
def offered_moves(position: Struct, useful: bool, autoplay: bool, moves: np.ndarray) -> None:
    """Fill `moves` with the mask. A won game has none. A fresh deal has at least action 416."""
    legal_moves(position, waste_top(position), moves)
    if is_won(position):
        for to in range(N_DESTINATIONS):
            moves[to] = 0
    elif useful:
        drop_useless_moves(position, moves)
    elif autoplay:
        drop_safe_take_backs(position, moves)
    if not position.started and not any_move(moves):
        moves[0] = STOCK_BIT


@helper
def write_mask(moves: np.ndarray, out: np.ndarray) -> None:
    spread_bits(moves, N_CARDS, out)
    out[STOCK_ACTION] = moves[0] & STOCK_BIT != 0
