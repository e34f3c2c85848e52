"""Exact fair play, against a brute force that prunes nothing and tries every arrangement."""

import json

import numpy as np
import pytest

from dragon_env import VALIDATION_DEALS, Game, Rules, States, evaluate, fair_optimum, verdicts
from dragon_env.cli import main
from dragon_env.evaluation.optima import optima
from dragon_env.judge.luck import luck_of_turns
from dragon_env.search.optimum import exact_chances
from helpers import registered, shuffle_unseen
from plain import DECK


def tiny(name, piles, down, same_suit=True, draw=0):
    rest = (0,) * (7 - len(piles))
    return Rules(name, f"{name}-v0", piles + rest, same_suit, True, draw, down + rest, ranks=3)


TINY = [
    tiny("deep", (6, 6), (1, 3)),
    tiny("reserve", (11,), (3,)),
    tiny("colours", (12,), (5,), same_suit=False),
    tiny("stock", (10,), (2,), draw=2),
]
UNKNOWN = -1


def plain_moves(rules, piles, home, stock, waste):
    """Where each legal move leads. A card that has yet to show is `UNKNOWN`."""
    sources = [
        (pile[at:], [*piles[:n], pile[:at], *piles[n + 1 :]], home, waste, n)
        for n, pile in enumerate(piles)
        for at in range(len(pile))
        if pile[at] != UNKNOWN
    ]
    sources += [(waste[-1:], piles, home, waste[:-1], None)] * bool(waste)
    for suit in (suit for suit in range(4) if home[suit]):
        sources.append(
            (
                (13 * suit + home[suit] - 1,),
                piles,
                (*home[:suit], home[suit] - 1, *home[suit + 1 :]),
                waste,
                None,
            )
        )
    for cards, left, counts, rest, source in sources:
        suit, rank = divmod(cards[0], 13)
        if len(cards) == 1 and rank == counts[suit]:
            yield left, (*counts[:suit], rank + 1, *counts[suit + 1 :]), stock, rest
        for to, pile in enumerate(piles):
            if pile:
                suits_fit = (
                    pile[-1] // 13 == suit
                    if rules.same_suit
                    else (pile[-1] // 13 in (1, 2)) != (suit in (1, 2))
                )
            if to != source and (
                suits_fit and pile[-1] % 13 == rank + 1 if pile else rank == rules.ranks - 1
            ):
                yield [*left[:to], pile + cards, *left[to + 1 :]], counts, stock, rest
    if rules.draw and (stock or waste):
        yield piles, home, *((stock[rules.draw :], waste + stock[: rules.draw]) if stock else (waste, ()))
    elif stock:
        yield [piles[0] + stock, *piles[1:]], home, (), ()


def plain_outcomes(rules, piles, home, stock, waste):
    """The equally likely positions once an open card has shown; none if no card is about to."""
    rows = [*piles, waste]
    unseen = [
        card
        for card in rules.deck
        if card % 13 >= home[card // 13] and all(card not in row for row in (*rows, stock))
    ]
    for n, row in enumerate(rows):
        if UNKNOWN in (row if n == 7 else row[-1:]):
            at = row.index(UNKNOWN) if n == 7 else len(row) - 1
            changed = ([*rows[:n], (*row[:at], card, *row[at + 1 :]), *rows[n + 1 :]] for card in unseen)
            return [(one[:7], home, stock, one[7]) for one in changed]
    return []


def brute_force(game):
    """Value iteration over all that a player can come to know. Only a reserve sets pile 0 apart."""
    rules, table = game.rules, game.table

    def key(piles, home, stock, waste):
        fixed = bool(stock and not rules.draw)
        return (*piles[:fixed], *sorted(piles[fixed:])), home, stock, waste

    def known(cards):
        return tuple(card if card in table.seen else UNKNOWN for card in cards)

    start = key(list(map(known, table.piles)), (0,) * 4, known(table.stock), ())
    graph, todo = {}, [start]
    while todo:
        if (state := todo.pop()) not in graph:
            outcomes = plain_outcomes(rules, *state)
            graph[state] = bool(outcomes), [key(*after) for after in outcomes or plain_moves(rules, *state)]
            todo += graph[state][1]
    values = {state: float(sum(state[1]) == rules.deck_size) for state in graph}
    changed = True
    while changed:
        changed = False
        for state, (by_chance, after) in reversed(graph.items()):
            following = [values[one] for one in after]
            value = sum(following) / len(after) if by_chance else max(following, default=0)
            if value > values[state]:
                values[state], changed = value, True
    return values[start]


@pytest.mark.parametrize("rules", TINY, ids=lambda rules: rules.name)
def test_the_optimum_equals_a_brute_force(rules):
    with registered(rules) as name:
        games = (Game(name, deal) for deal in range(20_000, 21_000))
        game = next(game for game in games if 0 < fair_optimum(game) < 1)
        assert fair_optimum(game) == pytest.approx(brute_force(game))


def test_the_optimum_reads_no_unseen_card():
    rng, game = np.random.default_rng(0), Game("dragon-mini", 20_000)
    other = shuffle_unseen(rng, game.layout, {DECK[card] for card in game.table.seen})
    assert fair_optimum(Game("dragon-mini", layout=other)) == fair_optimum(game)


@pytest.mark.parametrize(
    ("game", "cause"), [(Game("dragon", 0), "at most 12 unseen cards, not 24"), (7, "a Game")]
)
def test_too_much_is_refused(game, cause):
    with pytest.raises(ValueError, match=cause):
        fair_optimum(game)


def test_the_shipped_optima_lie_above_the_heuristic_and_agree_with_the_solver():
    values, heuristic = np.array(optima("dragon-mini")), evaluate("heuristic", "dragon-mini", 2000)
    assert values[:20] == pytest.approx(
        [fair_optimum(Game("dragon-mini", deal)) for deal in range(20)], abs=1e-6
    )
    assert heuristic.fair_optimum == pytest.approx(values[:2000].mean())
    assert heuristic.ci95[1] < heuristic.fair_optimum
    assert len(values) == 10_000
    assert values.mean() == pytest.approx(np.mean(verdicts("dragon-mini")), abs=0.01)
    assert all(
        winnable for value, winnable in zip(values, verdicts("dragon-mini"), strict=True) if value == 1
    )
    assert f"perfect fair play can expect {values[:2000].mean():.1%}" in str(heuristic)
    assert evaluate("heuristic", "dragon-mini", VALIDATION_DEALS[:5]).fair_optimum is None


def test_label_remakes_the_shipped_optima(tmp_path, capsys):
    out = tmp_path / "optima.json"
    assert main(["label", "--game", "dragon-mini", "--fair", "--deals", "5", "--out", str(out)]) == 0
    assert json.loads(out.read_bytes())["optima"] == list(optima("dragon-mini")[:5])
    assert main(["label", "--fair", "--deals", "1", "--out", str(tmp_path / "dragon.json")]) == 2
    assert "at most 12 unseen cards" in capsys.readouterr().err


def test_with_exact_values_perfect_play_shows_no_variance_but_the_deals():
    def exact(states):
        return exact_chances(states, 10**7)

    def perfect_line(game):
        """Any moves that keep the optimum, up to each next card."""
        while not game.won and (value := fair_optimum(game)) > 0:
            todo, met, seen = [game], set(), len(game.table.seen)
            while True:
                here = todo.pop(0)
                if here.won or len(here.table.seen) > seen:
                    break
                for move in here.useful_moves():
                    outcomes = States.of([here]).outcomes([move])
                    key = int(outcomes.states.keys[0])
                    if key not in met and exact(outcomes.states) @ outcomes.probabilities > value - 1e-9:
                        met.add(key)
                        todo.insert(0, here.copy())
                        todo[0].play(move)
            game = here
        return game

    starts = [
        game for deal in range(20_000, 20_030) if 0.1 < fair_optimum(game := Game("dragon-mini", deal)) < 0.95
    ]
    ends = list(map(perfect_line, starts))
    luck = luck_of_turns(exact, States.of(starts), [game.moves for game in ends]).luck
    assert {game.won for game in ends} == {True, False}
    assert [game.won for game in ends] - luck == pytest.approx(exact(States.of(starts)))
