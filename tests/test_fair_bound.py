import numpy as np

import fair_bound
from dragon_env import Game, solve


def test_the_bound_holds_every_real_win_and_excludes_some_deals():
    """A queue in the order that a winning line turns the cards must be won too."""
    stack, wins, lost = np.empty(10_000, fair_bound.POSITION), 0, 0
    for deal in range(20_000, 20_060):
        game, turned = Game("dragon", deal), []
        hidden = set(fair_bound.hidden_queue(game).tolist())
        for move in solve(game, 300).actions:
            game.play(move)
            turned += sorted(game.table.seen & hidden - set(turned))
        if game.won:
            wins += 1
            assert (
                fair_bound.judge(Game("dragon", deal), np.array(turned[::-1]), stack, 1 << 13)
                != fair_bound.LOST
            )
            start = Game("dragon", deal)
            lost += fair_bound.judge(start, fair_bound.hidden_queue(start), stack, 1 << 13) == fair_bound.LOST
    assert wins >= 15
    assert lost >= 3
