"""The moves on offer to a player: the legal ones, less what the player's options drop."""

import numpy as np

from dragon_env.engine.jit import Record, compiled
from dragon_env.engine.moves import STOCK_BIT, any_move, legal_moves, waste_top
from dragon_env.engine.pruning import drop_safe_take_backs, drop_useless_moves


@compiled
def offered_moves(position: Record, useful: bool, autoplay: bool, moves: np.ndarray) -> None:
    """Fill `moves`. A fresh deal always has one: at worst the stock action, which then concedes."""
    legal_moves(position, waste_top(position), moves)
    if useful:
        drop_useless_moves(position, moves)
    elif autoplay:
        drop_safe_take_backs(position, moves)
    if not position.started and not any_move(moves):
        moves[0] = STOCK_BIT
