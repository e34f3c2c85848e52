"""`observation="cards"` says what docs/cards.md says, and nothing about an unseen card."""

import re
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest

from dragon_env import GAMES, Rules, States
from dragon_env.engine.chains import TURNS_A_CARD, what_follows, what_it_awaits
from dragon_env.jit import kernel
from dragon_env.observe.card_columns import cards_space
from dragon_env.states import positions_in
from dragon_env.toolkit import CARD_COLUMNS
from helpers import ROOT, YUKON, pick_each, position, registered

NONE, UNSEEN = 52, 53
OWN = [
    YUKON,
    Rules("in-suit-draw", "InSuitDraw-v0", (1, 2, 3, 4, 5, 6, 7), same_suit=True, draw=3),
    Rules(
        "short-draw", "ShortDraw-v0", (1, 2, 3, 3, 3, 3, 3), same_suit=False, kings_only=True, draw=2, ranks=7
    ),
]


@pytest.fixture(params=[*GAMES.values(), *OWN], ids=lambda rules: rules.name)
def states(request):
    """Positions from all through some random games."""
    with nullcontext() if request.param.shipped else registered(request.param):
        rng, now, met = np.random.default_rng(0), States.deal(request.param.name, range(20_000, 20_004)), []
        for turn in range(100):
            masks = now.masks("useful")
            now = now[masks.any(axis=1)]
            if not len(now):
                break
            met += [now] * (turn % 7 == 0)
            now = now.step(pick_each(rng, masks[masks.any(axis=1)]))
        yield States.concatenate(met)


def named(observations, row):
    """For each array, its columns by name."""
    return {
        key: dict(zip(names, observations[key][row].astype(int).T, strict=True))
        for key, names in CARD_COLUMNS.items()
    }


def fits(rules, card, on):
    red = [suit in (1, 2) for suit in (card // 13, on // 13)]
    return on % 13 == card % 13 + 1 and (card // 13 == on // 13 if rules.same_suit else red[0] != red[1])


def expected_rows(rules, table, seen):
    """For each seen card in a pile or the talon, some of its columns, worked out from plain lists."""

    def neighbours(cards, index):
        around = [cards[at] if 0 <= at < len(cards) else NONE for at in (index - 1, index + 1)]
        under, over = (card if card in seen or card == NONE else UNSEEN for card in around)
        return {"under": under, "over": over}

    rows, talon = {}, table.waste + table.stock
    for number, (pile, down) in enumerate(zip(table.piles, table.face_down, strict=True)):
        for index, card in enumerate(pile):
            breaks = sum(not fits(rules, upper, lower) for lower, upper in pairwise(pile[max(index, down) :]))
            rows[card] = neighbours(pile, index) | {
                **{"place": number, "in_pile": 1, "pile_index": index, "above": len(pile) - 1 - index},
                **{"pile_face_down": down, "face_down": index < down, "covered": down * (index == down)},
                **{"is_top": card == pile[-1], "is_bottom": index == 0, "covers": 0 < down == index},
                **{"pile_top": pile[-1], "under_reserve": not rules.draw and number < len(table.stock)},
                **{"breaks": breaks, "heads_a_run": breaks == 0},
                "in_order": index > down and fits(rules, card, pile[index - 1]),
            }
    for index, card in enumerate(talon):
        rows[card] = neighbours(talon, index) | {"in_talon": 1, "talon_index": index, "draw_phase": index % 3}
        rows[card]["waste_top"] = index == len(table.waste) - 1
    for card, row in rows.items():
        gap = card % 13 - table.foundations[card // 13]
        is_king = card % 13 == rules.ranks - 1
        row |= {"home_gap": gap, "goes_up": gap == 0, "goes_up_second": gap == 1, "is_king": is_king}
        row["higher"] = NONE if is_king else card + 1
        row["fits_a_card"] = any(
            fits(rules, card, pile[-1]) for pile in table.piles if pile and card not in pile
        )
        row["fits_an_empty_pile"] = [] in table.piles and (is_king or not rules.kings_only)
    return {card: row for card, row in rows.items() if card in seen}


@pytest.mark.parametrize("reveal", [False, True])
def test_the_rows_agree_with_the_table(states, reveal):
    observations, rules, space = states.observe("cards", reveal=reveal), states.rules, cards_space()
    for row in range(len(states)):
        assert space.contains({key: array[row] for key, array in observations.items()})
        table, arrays = states.game(row).table, named(observations, row)
        seen = set(rules.deck) if reveal else table.seen
        columns = arrays["cards"] | arrays["links"] | arrays["derived_cards"]
        expected = expected_rows(rules, table, seen)
        for card, wanted in expected.items():
            assert {name: columns[name][card] for name in wanted} == wanted
        assert set(np.flatnonzero(columns["in_pile"] + columns["in_talon"])) == set(expected)
        assert set(np.flatnonzero(columns["unseen"])) == set(rules.deck) - seen
        assert columns["home"].sum() == arrays["table"]["home"] == sum(table.foundations)
        assert arrays["piles"]["top"].tolist() == [pile[-1] if pile else NONE for pile in table.piles]
        assert not set(observations["links"][row].ravel()) - {*rules.deck, NONE, UNSEEN}


def test_no_unseen_card_changes_an_observation(states):
    worlds = States.sample(states.rules.name, states.observe("compact"), count=3, seed=1).observe("cards")
    for key, array in states.observe("cards").items():
        assert (worlds[key] == array.repeat(3, axis=0)).all(), key


def test_a_talon_row_tells_the_prospects_after_its_move(states):
    observations, checked = states.observe("cards"), 0
    for row in range(len(states)):
        arrays = named(observations, row)
        places = arrays["derived_cards"]
        for card in np.flatnonzero(places["reachable"]) if not arrays["table"]["has_talon_unseen"] else ():
            for prefix, can in (("up_", "goes_up"), ("built_", "fits_a_card")):
                if places[can][card]:
                    game = states.game(row)
                    while game.table.waste[-1:] != [card]:
                        game.play(416)
                    piles = [
                        to
                        for to, pile in enumerate(game.table.piles)
                        if pile and fits(game.rules, card, pile[-1])
                    ]
                    game.play(8 * card + (7 if prefix == "up_" else piles[0]))
                    after = named(States.of([game]).observe("cards"), 0)["derived_table"]
                    for name in ("going_up", "wanted", "helpers", "deepest_helped", "going_up_second"):
                        assert (
                            arrays["derived_talon"][prefix + name][arrays["cards"]["talon_index"][card]]
                            == after[name]
                        )
                    checked += 1
    assert (checked > 0) == (states.rules.draw > 0)


def test_a_chain_is_followed_both_ways():
    # The 4C goes on the 5C, which frees the 3D for the 2D, which turns a card.
    game = position(
        "dragon", "5C", "4D 3D 4C", "KC | 2D", "QC JC TC 9C 8C 7C 6C", "KD QD JD TD 9D 8D 7D 6D 5D AD"
    )
    arrays = named(States.of([game]).observe("cards"), 0)
    chains, four_of_clubs, two_of_diamonds = arrays["derived_cards"], 3, 14
    assert [chains[f"frees_{name}"][four_of_clubs] for name in ("a_card", "length", "depth")] == [1, 1, 1]
    assert [chains[f"awaits_{name}"][two_of_diamonds] for name in ("nothing", "length")] == [1, 1]
    assert arrays["derived_links"]["freed"][four_of_clubs] == two_of_diamonds
    assert arrays["derived_links"]["blocker"][two_of_diamonds] == four_of_clubs


@kernel
def follow_one_card(positions, grid, card):
    return what_follows(positions[0], card), what_it_awaits(positions[0], grid, card)


@pytest.mark.parametrize("name", ["dragon", "dragon-mini"])
def test_the_chains_of_all_cards_at_once_are_those_of_each_card(name):
    rng, states, endings = np.random.default_rng(0), States.deal(name, range(20_000, 20_060)), set()
    for _ in range(8):
        states = states.step(pick_each(rng, states.masks("useful")), illegal="ignore")
    first = CARD_COLUMNS["derived_cards"].index("frees_on")
    for row, chains in enumerate(states.observe("cards")["derived_cards"][:, :, first:]):
        table, expected = states.game(row).table, np.zeros_like(chains)
        grid = np.array([pile + [NONE] * (52 - len(pile)) for pile in table.piles], np.int8)
        for card in (
            card for pile, down in zip(table.piles, table.face_down, strict=True) for card in pile[down:]
        ):
            frees, awaits = follow_one_card(positions_in(states[row]), grid, card)
            (ending, length, ups, below, blocked), (start, *waiting) = frees, awaits
            depth, one_hot = below * (ending == TURNS_A_CARD), np.eye(5)
            expected[card] = [*one_hot[ending], length, ups, depth, blocked, *one_hot[start], *waiting]
            endings |= {("frees", ending), ("awaits", start)}
        assert (chains == expected).all()
    assert len(endings) >= 8


def test_the_page_names_every_column_in_order():
    page = (ROOT / "docs" / "cards.md").read_text(encoding="utf-8")
    for key, names in CARD_COLUMNS.items():
        section = page.split(f"### `{key}`\n")[1].split("\n#")[0]
        cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        assert tuple(re.findall(r"`(\w+)`", cells)) == names
