"""The page's own rules and advice, held against the engine."""

import gymnasium as gym
import numpy as np

from dragon_env import Game, solve
from dragon_env.engine.deals import numbered_deck
from helpers import position, shuffle_unseen
from plain import numbered_layout, replay
from player import FOLLOW_HINTS, after, returns_to_a_position, takes_back


def test_the_shuffles_agree(visit):
    deals = [*range(100), 2**32, 2**53 + 1, 2**63, 2**64 - 1]
    deals += np.random.default_rng(0).integers(2**64, size=300, dtype=np.uint64).tolist()
    player = visit()
    decks = player.run("return given.map(deal => m.shuffle(BigInt(deal)).join())", list(map(str, deals)))
    assert decks == [",".join(map(str, numbered_deck(deal))) for deal in deals]
    env = gym.make("DragonSolitaire-v0")
    env.reset(seed=20261225)
    assert player.run("return String(m.dealOfSeed(20261225n))", None) == str(env.unwrapped.game().deal)


def test_every_mask_agrees_over_long_games(visit, game):
    rng, player = np.random.default_rng(0), visit()
    stuck = [deal for deal in range(1500) if Game(game, deal).legal_moves() == [416]][:1]
    for deal in [*stuck, *rng.integers(2**64, size=16, dtype=np.uint64).tolist()]:
        played = Game(game, deal)
        line = solve(played, 2000).actions[: rng.integers(200)]  # random play alone seldom gets far
        masks = [played.legal_moves()]
        while masks[-1] and len(masks) < 400:
            played.play(line.pop(0) if line else rng.choice(masks[-1]))
            masks.append(played.legal_moves())
        given = {"game": game, "deal": str(deal), "moves": played.moves}
        found = player.run("return m.positionsOf(given).map(at => m.legalMoves(at).join()).join('|')", given)
        assert found == "|".join(",".join(map(str, mask)) for mask in masks)


def test_hints_never_loop_never_peek_and_give_up_only_on_a_lost_hand(visit, game):
    player, rng, ended = visit(), np.random.default_rng(0), 0
    for deal in range(20_000, 20_008):
        layout = numbered_layout(game, deal)
        moves, verdict = player.run(FOLLOW_HINTS, {"game": game, "layout": layout, "most": 1000})
        played = after(moves, game, deal)
        assert not returns_to_a_position(played)
        assert not takes_back(played)
        if verdict == "none":
            ended += 1
            assert played.won or solve(played, 100_000).winnable is not True
        other = shuffle_unseen(rng, layout, replay(game, layout, moves[:4]).seen)
        assert player.run(FOLLOW_HINTS, {"game": game, "layout": other, "most": 5})[0] == moves[:5]
    assert ended >= 5


def test_no_advice_makes_hints_return_to_a_position(visit, game):
    player = visit()
    for deal in range(12):
        moves, _ = player.run(FOLLOW_HINTS, {"game": game, "deal": str(deal), "advised": 40, "most": 60})
        assert not returns_to_a_position(played := after(moves, game, deal))
        assert not takes_back(played)


def test_a_hand_finishes_itself_only_when_that_is_certain(visit):
    player = visit()

    def finish(game):
        table = game.table
        given = {
            "game": game.rules.name,
            "piles": table.piles,
            "down": table.face_down,
            "home": table.foundations,
        }
        given |= {"stock": table.stock, "waste": table.waste, "unseen": len(set(table.stock) - table.seen)}
        line = player.run("return m.certainFinish({...given, rules: m.GAMES[given.game]})", given)
        for move in line or []:
            game.play(move)
        assert game.won == (line is not None)
        return game.won

    assert finish(position("dragon", "KS QS", "KH"))
    assert not finish(position("dragon", "QS KS", "KH"))
    assert not finish(position("dragon", "KH", stock="KS KD KC"))
    assert not finish(position("dragon", "KH", "KS | QS"))
    assert finish(position("klondike1", stock="JS QS KS"))
    assert not finish(position("klondike3", waste="JS QS KS"))
    assert not finish(position("klondike3", stock="KS QS JS"))
    assert finish(position("klondike3", waste="KS QS JS"))
