"""Positions and moves in words."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import States, parse_move
from helpers import pick, position
from plain import STOCK_ACTION, action


@pytest.fixture
def table():
    return position("klondike3", "KS", "QC | TD", "", "KC JC | JD", waste="KD QD 9D")


def test_a_position_in_words(table):
    assert States.of([table]).observe("text")[0].split("\n\n", 1)[1] == (
        "Foundations: 10♣, 8♦, K♥, Q♠\n"
        "Stock, next card first: empty\n"
        "Waste, top card last: K♦ Q♦ 9♦\n"
        "Pile 0: K♠\nPile 1: ## 10♦\nPile 2: empty\nPile 3: ## ## J♦\n"
        "Pile 4: empty\nPile 5: empty\nPile 6: empty\n\n"
        "Moves on offer:\n" + "\n".join(map(table.describe, table.legal_moves()))
    )


@pytest.mark.parametrize("shortcuts", [False, True])
def test_every_move_on_offer_parses_to_its_action(env_id, shortcuts):
    rng, env = np.random.default_rng(0), gym.make(env_id, observation="text", shortcuts=shortcuts)
    text, info = env.reset(seed=0)
    for _ in range(40):
        offers = text.partition("Moves on offer:\n")[2].splitlines()
        assert [parse_move(offer, text) for offer in offers] == np.flatnonzero(info["action_mask"]).tolist()
        if not offers:
            assert text.endswith("The game is over.")
            break
        text, *_, info = env.step(pick(rng, info["action_mask"]))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("9d onto 10d", action("9D", 1)),
        ("9♦\ufe0f on TD", action("9D", 1)),
        ("Move the 9D to the 10♦.", action("9D", 1)),
        ("9♦ to foundation", action("9D", 7)),
        ("I could draw.\r\n\r\n**Answer:** `9♦ to its foundation`\r\n", action("9D", 7)),
        ("ks to an empty pile", action("KS", 2)),
        ("K♠ -> pile 5", action("KS", 5)),
        (" Draw! ", STOCK_ACTION),
        ("```\ndeal the reserve\n```", STOCK_ACTION),
    ],
)
def test_moves_as_people_and_models_write_them(table, words, expected):
    for seen in (table, table.observation(), States.of([table]).observe("text")[0]):
        assert parse_move(words, seen) == expected


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "is not a move"),
        ("do not draw", "is not a move"),
        ("9d onto 10d or draw", "is not a move"),
        pytest.param("9d " * 10**6, "is not a move", id="long"),
        ("9x onto 10d", "'9x' is not a card"),
        ("9d onto qc", "qc is not on top of a pile"),
        ("9d to pile 7", "there is no pile 7"),
        ("9d to pile", "say which pile"),
        (416, "must be a string"),
    ],
)
def test_words_that_name_no_move_are_refused(table, words, cause):
    with pytest.raises(ValueError, match=cause):
        parse_move(words, table)


@pytest.mark.parametrize("seen", ["a table", np.zeros(1510, np.uint8), None])
def test_the_position_is_checked(seen):
    with pytest.raises(ValueError, match="the position must be"):
        parse_move("draw", seen)


@pytest.mark.parametrize("options", [{}, {"copy": False}, {"shared_memory": False}])
def test_async_vector_env_gives_the_texts(options):
    ours = gym.make_vec("KlondikeDraw3-v0", 2, observation="text")
    theirs = gym.make_vec("KlondikeDraw3-v0", 2, "async", options, observation="text")
    with contextlib.closing(theirs):
        assert tuple(theirs.reset(seed=0)[0]) == ours.reset(seed=0)[0]
        assert tuple(theirs.step([416, 416])[0]) == ours.step([416, 416])[0]
