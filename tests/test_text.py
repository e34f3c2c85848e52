"""Positions and moves in words."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import States, parse_move
from dragon_env.envs.text import AnswerError, action_to_step
from helpers import pick, position
from plain import STOCK_ACTION, action
from wrappings import WRAPPINGS, wrapped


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
        ("9x onto 10d", "write one like"),
        ("9d onto qc", "Q♣ is not on top of a pile"),
        ("I resign", "resignation"),
        ("9d to pile 7", "there is no pile 7"),
        ("9d to pile", "say which pile"),
        (416, "must be a string"),
    ],
)
def test_words_that_name_no_move_are_refused(table, words, cause):
    with pytest.raises(ValueError, match=cause):
        parse_move(words, table)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_every_wrapping_gives_the_move(table, wrapping):
    for move in table.legal_moves():
        assert parse_move(wrapped(wrapping, table.describe(move)), table) == move


@pytest.mark.parametrize(
    "words",
    [
        "I'll put the nine of diamonds on the ten of diamonds.",
        "Move the 9♦ stack onto the 10♦",
        "I choose:\n\n**9d onto 10d**\n\nThis frees the waste.",
        "**draw**\nIt shows nothing.\n**9d onto 10d**\nIt frees the waste.\n\n9d onto 10d",
        "Move 9 ♦ from the waste onto the 10♦ in pile 1",
        "[9♦] onto 10♦",
        r"$\boxed{9\diamondsuit \to 10\diamondsuit}$",
        r'{"reason": "better than a draw", "move": "9\u2666 onto 10\u2666"}',
        "9d onto 10d\n9d to pile 1",
        "Move: draw\nNo, that wastes a card.\nFinal answer: 9d onto 10d",
        "- draw\n- 9d onto 10d\nAnswer: 9d onto 10d",
        "Move: 9d onto 10d\nReason: it beats a draw.",
    ],
)
def test_further_ways_to_write_a_move(table, words):
    assert parse_move(words, table) == action("9D", 1)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("9d onto 10d\ndraw", "ambiguous"),
        ("1. 9d onto 10d\n2. draw", "ambiguous"),
        ("9d onto 10d is tempting, but drawing is better.", "ambiguous"),
        ("**9d onto 10d** looks bad. Let me draw for now.", "ambiguous"),
        ("9d onto 10d or Jd", "ambiguous"),
        ("Qd and 9d to the foundation", "ambiguous"),
        ("9d onto 10d isn't allowed", "ambiguous"),
        ("There is no point in 9d onto 10d.", "ambiguous"),
        ("I will never resign", "unreadable"),
        ("Shifting the five uncovers a card. That is stronger than drawing.", "ambiguous"),
        ("I think the best choice is 9d onto 10d, because it helps.", "ambiguous"),
        ("What is the weakest? Drawing.", "ambiguous"),
        ("Shift the five, or else? Draw?", "ambiguous"),
        ("Playing [draw] would waste a card.", "ambiguous"),
        ("Options:\n- shift the five\n- draw", "ambiguous"),
        ("Some moves lose, e.g. draw.", "ambiguous"),
        ("Never play <b>draw</b>", "ambiguous"),
        ("draw\nNo, 9d onto 10d is better.", "ambiguous"),
        ("Options: 1. 9d onto 10d frees a card. 2. draw.", "ambiguous"),
        ("Options:\n* 9d onto 10d frees a card\n* draw", "ambiguous"),
        ("Best move:\n- draw\n- 9d onto 10d", "ambiguous"),
        ("Move: draw\nNo.\nFinal answer: shift the five", "ambiguous"),
        ("Answer: draw (or 9d onto 10d)", "ambiguous"),
        ("9d onto qc, then draw", "ambiguous"),
        (r"\boxed{draw} \boxed{9d onto 10d}", "ambiguous"),
        ("<answer>draw</answer>\nOtherwise:\n9d onto 10d", "ambiguous"),
        ("Answer: draw\nSecond best:\n9d onto 10d", "ambiguous"),
        ("Answer: draw\nAnswer: 9d onto 10d", "ambiguous"),
        ("<think>I could play\n9d onto 10d", "empty"),
        ("<think>draw</think>", "empty"),
        ("draw</think>", "empty"),
        ("<think>I name a <card> so:\ndraw", "empty"),
        ("<|channel>thought\nI could play\ndraw", "empty"),
        ("<|channel>thought\ndraw<channel|>", "empty"),
        ("<|channel|>analysis<|message|>Answer: draw", "empty"),
        ("analysisWe could play\ndraw", "empty"),
        ("<ponder>I could play\ndraw", "empty"),
        ("Perhaps draw. \\boxed{3}", "ambiguous"),
        ('You are to play the move on offer with "resign". If you reason first', "unreadable"),
        ("9d onto 1", "unreadable"),
        ("That is a big deal.", "unreadable"),
        ("9d to pile 7", "illegal"),
    ],
)
def test_the_reader_never_guesses(table, words, kind):
    with pytest.raises(AnswerError) as error:
        parse_move(words, table)
    assert error.value.kind == kind


@pytest.mark.parametrize(
    "piece",
    ["\\boxed{", "<think>", "</think>a", "<answer>", "[", " ", "\n", "draw\n", "move: ", '"move":', "9d to "],
)
def test_a_long_answer_is_read(table, piece):
    """In quadratic time, each of these would take minutes."""
    words = piece * (100_000 // len(piece)) + "</think>" * (piece == "<think>") + "\nAnswer: draw"
    assert parse_move(words, table) == STOCK_ACTION


@pytest.mark.parametrize(
    ("game", "reserve", "pile", "played"),
    [
        ("klondike3", "", 5, 2),
        ("dragon", "", 5, 2),
        ("dragon", "QC KC KD", 5, 4),
        ("dragon", "QC KC KD", 2, 2),
    ],
)
def test_either_of_two_empty_piles_that_are_alike_is_taken(game, reserve, pile, played):
    """A pile that the reserve will land on is like no other."""
    start = position(game, "QH", "KH", "", "QS | KS" if game == "klondike3" else "JS KS QS", stock=reserve)
    mask = States.of([start]).masks("useful")[0]
    assert action_to_step(f"K♠ to empty pile {pile}", start, mask, raises=True) == action("KS", played)
    mask[action("KS", played)] = False
    assert action_to_step(f"K♠ to empty pile {pile}", start, mask, raises=True) == action("KS", pile)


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


@pytest.mark.parametrize("observation", ["text", "compact"])
def test_an_environment_takes_words(observation):
    env, twin = (gym.make("KlondikeDraw3-v0", observation=observation) for _ in range(2))
    envs = gym.make_vec("KlondikeDraw3-v0", 2, observation=observation)
    for one in (env, twin, envs):
        one.reset(options={"deal": 20_000})
    expected = twin.step(STOCK_ACTION)[0]
    for seen in (env.step(r"\boxed{draw}")[0], *envs.step(["I will draw.", STOCK_ACTION])[0]):
        assert np.array_equal(seen, expected)
    if observation == "text":
        assert env.step("pardon?")[4]["illegal"]
        assert envs.step(["3", "draw"])[4]["illegal"].tolist() == [True, False]
    else:
        with pytest.raises(ValueError, match="is not a move"):
            env.step("pardon?")
