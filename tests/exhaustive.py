"""Brute-force search, to judge pruning on small positions."""

import numba
import numpy as np

from dragon_env import GAMES, Game, solve
from dragon_env.engine.choices import offered_moves
from dragon_env.engine.game import position_in
from dragon_env.engine.moves import has_move, play
from dragon_env.engine.position import is_won
from dragon_env.engine.pruning import safe_move
from plain import DECK

WON, LOST, TOO_BIG = 1, 0, -1
EXTRA_CARDS = {"dragon": 8, "dragon-reserve7": 16, "chinese": 18}  # with fewer, hardly any position is lost


@numba.njit
def _key(position):
    key = np.uint64(position.known.waste_size + 32 * position.known.stock_size)
    for card in range(52):
        place, index = position.known.place[card], position.known.index[card]
        key = (key ^ key >> np.uint64(29) ^ np.uint64(64 * place + index)) * np.uint64(0x9E3779B97F4A7C15)
    for pile in range(7):
        key = key * np.uint64(7) + np.uint64(position.known.face_down[pile])
    return key


@numba.njit
def _search(stack, useful, autoplay, rush):
    seen, size, moves = {_key(stack[1])}, 2, np.zeros(8, np.int64)
    while size > 1:
        size -= 1
        stack[0] = stack[size]
        offered_moves(stack[0], useful, autoplay, moves)
        if rush and moves[7]:
            moves[:7] = 0
        for to in range(8):  # foundation moves are pushed last, so tried first
            for card in range(53 if moves[to] else 0):
                if has_move(moves, 8 * card + to):
                    if len(seen) + 2 >= len(stack):
                        return TOO_BIG
                    stack[size] = stack[0]
                    play(stack[size], 8 * card + to)
                    while autoplay and safe_move(stack[size]) >= 0:
                        play(stack[size], safe_move(stack[size]))
                    if is_won(stack[size]):
                        return WON
                    if _key(stack[size]) not in seen:
                        seen.add(_key(stack[size]))
                        size += 1
    return LOST


def search(game, useful=False, autoplay=False, rush=False, limit=10_000):
    """`rush` plays every card up at once, which is wrong: a test that cannot see that is too weak."""
    stack = np.empty(limit, position_in(game).dtype)
    stack[1] = position_in(game)[0]
    return _search(stack, useful, autoplay, rush)


def checked_verdict(game, nodes):
    """The solver's, once its win has replayed or unpruned search has confirmed its loss; else `TOO_BIG`."""
    solution = solve(game, nodes)
    if solution.winnable:
        played = game.copy()
        for move in solution.actions:
            played.play(move)
        assert played.won
        return WON
    verdict = TOO_BIG if solution.winnable is None else search(game)
    assert verdict != WON, f"\n{game}"
    return verdict


def _part_of_a_deck(name, rng, reveal):
    rules = GAMES[name]
    count = rng.integers(14, 29) + EXTRA_CARDS.get(name, 0)
    left = rng.multinomial(count, [0.25] * 4).clip(1, rules.ranks)
    cards = [DECK[13 * suit + rank] for suit in range(4) for rank in range(rules.ranks)[-left[suit] :]]
    cards = rng.permutation(cards).tolist()
    size = rules.stock_size * (rng.random() < 0.7 and rules.stock_size <= len(cards))
    if rules.draw:
        size = min(rng.integers(0, 10), rules.stock_size)
    if rules.ordered_runs:  # the piles then have room for one card face up
        size = max(size, len(cards) - 7 - sum(rules.face_down))
    stock, cards = cards[:size], cards[size:]
    piles = [[] for _ in range(7)]
    for count, card in enumerate(cards):
        room = [
            pile for pile in range(7) if not rules.ordered_runs or len(piles[pile]) <= rules.face_down[pile]
        ]
        piles[count if count < 7 and not rules.ordered_runs else max(rng.choice(room, 2))].append(card)
    down = [min(most, max(len(cards) - 1, 0)) for most, cards in zip(rules.face_down, piles, strict=True)]
    if not rules.ordered_runs:
        down = [int(max(rng.integers(0, most + 1, 2))) for most in down]
    home = (rules.ranks - left).tolist()
    return Game.from_position(name, piles, face_down=down, foundations=home, stock=stock, reveal=reveal)


def small_position(name, rng, reveal=True):
    """Part of a deck, or all of a small one, dealt at random, a few moves on."""
    if GAMES[name].deck_size <= 32:
        game = Game(name, rng.integers(1 << 32, 1 << 40), reveal=reveal)
    else:
        game = _part_of_a_deck(name, rng, reveal)
    for _ in range(rng.integers(0, 6)):
        if moves := game.legal_moves():
            game.play(rng.choice(moves))
    return game
