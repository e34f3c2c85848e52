"""One game as a conversation: what a model is told, and what it earns."""

import inspect
import re
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragon_env import Game, advise, parse_move
from dragon_env.envs.keywords import Keywords
from dragon_env.language import Episode
from dragon_env.language.conversation import Conversation
from dragon_env.language.refusals import why_refused
from dragon_env.language.terms import Terms
from dragon_env.observe.text import table_in_words
from helpers import YUKON, position, registered, shuffle_unseen
from plain import DECK, PlainGame
from random_rules import random_rules
from scripted import offers_in


def rules_as_told(prompt, rules):
    """How to play, from the words alone. Only the shape of the deal, which the table shows, is looked up."""
    ranks = re.search(r"the ranks are (.*?)\. ", prompt)[1].split()
    filling = re.search(r"An empty pile takes (any card|only a card of rank (\w+))\.", prompt)
    draw = re.search(r'"draw" turns the next (\d*)', prompt)
    reserve = re.search(r"face up on (?:pile 0|each of piles 0 to (\d))", prompt)
    assert f"with {4 * len(ranks)} cards" in prompt
    assert filling[2] in (None, ranks[-1])
    assert (int(reserve[1] or 0) + 1 if reserve else 0) == (0 if draw else rules.stock_size)
    return SimpleNamespace(
        same_suit=re.search(r"higher and of the (same suit|other colour)", prompt)[1] == "same suit",
        kings_only=bool(filling[2]),
        draw=int(draw[1] or 1) if draw else 0,
        ranks=len(ranks),
        face_down=rules.face_down,
    )


@given(random_rules(), st.integers(20_000, 30_000))
def test_a_player_who_follows_the_told_rules_agrees_with_the_engine(rules, deal):
    rng = np.random.default_rng(deal)
    with registered(rules) as name:
        episode, game = (
            Episode(name, keywords={"shortcuts": False, "mask": "legal", "repeats": "allow"}),
            Game(name, deal),
        )
        prompt = episode.reset(deal)
        told = PlainGame(rules_as_told(prompt, rules), game.layout)
        for _ in range(15):
            assert [parse_move(offer, prompt) for offer in offers_in(prompt)] == told.legal()
            if episode.done:
                assert episode.won == told.won
                break
            offer = str(rng.choice(offers_in(prompt)))
            told.play(parse_move(offer, prompt))
            prompt = episode.move(offer)


@given(random_rules(), st.integers(20_000, 30_000), st.booleans())
def test_every_offer_beyond_the_plain_rules_is_explained(rules, deal, autoplay):
    rng = np.random.default_rng(deal)
    with registered(rules) as name:
        talk = Conversation(Terms.parse(name, {"autoplay": autoplay}, True, 15, None), Game(name, deal))
        assert ("by themselves" in talk.instructions) == autoplay
        while not talk.ending:
            game, offers = talk.batch.states().game(0), offers_in(talk.prompt)
            for action in {parse_move(offer, game) for offer in offers} - set(game.legal_moves()):
                in_talon = action // 8 in game.table.stock + game.table.waste
                assert ("deeper in the stock" if in_talon else "a covered card") in talk.instructions
            talk.hear(str(rng.choice(offers)))
        assert talk.refused == 0


@pytest.mark.parametrize(
    ("answer", "kind", "reason"),
    [
        (None, "empty", "could not be read"),
        ("A fine day.", "unreadable", "could not be read"),
        ("9♣ onto 10♥ or 3♦ onto 4♠", "ambiguous", "only mentions"),
        ("4♠ onto 5♠", "illegal", "is illegal: piles build down by one rank, in alternating colours"),
        ("7♥ to empty pile 0", "illegal", "an empty pile takes only a king"),
        ("3♥ onto 4♣", "illegal", "4♣ is not on top of a pile"),
        ("K♠ to its foundation", "illegal", "K♠ has not been turned up"),
        ("6♣ onto 7♥", "illegal", "drawing never brings 6♣ to the top of the waste"),
        ("9♦ onto 10♥", "illegal", "alternating colours"),
        ("draw", "not_offered", "the draws are made for you"),
    ],
)
def test_a_refusal_says_why(answer, kind, reason):
    episode = Episode("klondike3")
    prompt = episode.reset(deal=10_000)
    remark, _, table = episode.move(answer).partition("\n\n")
    assert reason in remark
    assert (episode.refusals, prompt.endswith(table), episode.done) == ({kind: 1}, True, False)


def test_a_legal_move_that_is_not_on_offer_is_not_called_illegal():
    game = position("klondike3", "KS", "QC | TD", "", "KC JC | JD", waste="KD QD 9D")
    for keywords in (Keywords(shortcuts=True), Keywords(mask="useful")):
        kind, reason = why_refused(game, keywords, parse_move("K♠ to pile 5", game))
        assert (kind, "no win needs it" in reason) == ("not_offered", True)


@pytest.mark.parametrize(
    ("name", "options"),
    [("dragon", {}), ("klondike3", {}), ("klondike1", {"offers": False, "keywords": {"memory": False}})],
)
def test_no_reply_depends_on_an_unseen_card(name, options):
    terms = Terms.parse(name, options.get("keywords"), options.get("offers", True), None, 1000)
    game, rng = Game(name, 20_001), np.random.default_rng(0)
    talk = Conversation(terms, game)
    seen = {DECK[card] for card in talk.batch.states().game(0).table.seen}
    twin = Conversation(terms, Game(name, layout=shuffle_unseen(rng, game.layout, seen)))
    for action in np.flatnonzero(~talk.batch.masks()[0])[::3].tolist():
        for one in (talk, twin):
            one.hear(
                game.describe(action) if action % 8 == 7 else f"{DECK[action // 8 % 52]} to pile {action % 8}"
            )
        assert talk.messages(0) == twin.messages(0)
    assert talk.refused > 100


@pytest.mark.parametrize(
    ("options", "answer", "calls", "ending"),
    [
        ({}, "pardon?", 10, "illegal_limit"),
        ({"illegal_limit": 10_000}, "pardon?", 500, "answer_limit"),
        ({"answer_limit": 7, "offers": False}, "draw", 7, "answer_limit"),
        ({}, "I resign.", 1, "resigned"),
    ],
)
def test_a_game_has_limits(options, answer, calls, ending):
    episode = Episode("klondike3", **options)
    assert ("Moves on offer:" in episode.reset(deal=10_000)) == options.get("offers", True)
    for _ in range(calls):
        assert not episode.done
        reply = episode.move(answer)
    assert (episode.ending, episode.won, episode.get_reward()) == (ending, False, 0)
    assert "The game is over" in reply
    assert episode.move("draw") == "The game is over, so nothing moved."


def test_it_has_the_shape_that_trl_wants():
    episode = Episode("klondike3")
    public = [name for name, _ in inspect.getmembers(episode, inspect.ismethod) if not name.startswith("_")]
    assert public == ["get_reward", "move", "reset"]
    prompt = episode.reset(prompt=[{"role": "user", "content": ""}], deal=987_654, topic="cards")
    assert "987" not in prompt + episode.move(3) + episode.move(offers_in(prompt)[0])
    assert episode.refusals == {"unreadable": 1}


def test_a_row_may_have_any_further_columns():
    episode = Episode("klondike3")
    assert episode.reset(seed=3, deal=None, id=7, self="a column") == episode.reset(seed=3)


def test_a_model_may_name_either_of_two_empty_piles():
    start = position("klondike3", "KC", "QH | KH", "", "QS | KS")
    talk = Conversation(Terms.parse("klondike3", {"shortcuts": False}, True, None, None), start)
    assert "K♠ to empty pile 6" not in offers_in(talk.prompt)
    talk.hear("K♠ to empty pile 6")
    assert talk.prompt.startswith("You played: K♠ to empty pile 2.")


def moves_told(prompt):
    """The moves that a prompt says were made, in their order."""
    lines = dict(re.findall(r"^(You played|Made for you.*): (.*)\.$", prompt, re.MULTILINE))
    order = ("Made for you", "Made for you before it", "You played", "Made for you after it")
    runs = (run for line in order if line in lines for run in lines[line].split(", "))
    counted = (re.fullmatch(r"(.*?)(?: \((\d+) times\))?", run).groups() for run in runs)
    return [move for move, count in counted for _ in range(int(count or 1))]


@pytest.mark.parametrize("keywords", [{}, {"autoplay": True}, {"autoplay": True, "shortcuts": False}])
@pytest.mark.parametrize("name", ["dragon", "klondike3"])
def test_every_move_that_is_made_is_told(name, keywords):
    for deal in range(20_000, 20_004):
        episode, game = Episode(name, keywords=keywords, answer_limit=40), Game(name, deal)
        prompt = episode.reset(deal)
        while True:
            for move in moves_told(prompt):
                game.play(parse_move(move, game))
            assert table_in_words(game.rules, game.table) in prompt
            if episode.done:
                break
            prompt = episode.move(offers_in(prompt)[0])


def test_a_reset_deals_training_deals():
    episode, env = Episode("dragon"), gym.make("DragonSolitaire-v0")
    env.reset(seed=5)
    assert episode.reset(seed=5) == episode.reset(deal=env.unwrapped.game().deal) != episode.reset(deal=5)
    assert episode.reset() != episode.reset()


def reward_of(choose, deal, reward, answers=500):
    episode = Episode("dragon-mini", reward=reward, answer_limit=answers)
    prompt = episode.reset(deal)
    while not episode.done:
        prompt = episode.move(choose(episode, offers_in(prompt)))
    assert reward == "judge" or episode.get_reward() == episode.won
    return episode.get_reward()


def test_the_judges_reward_is_highest_for_good_play_to_the_end():
    def advised(rank):
        def choose(episode, offers):
            advice = advise(episode._conversation.batch.states().game(0), shortcuts=True)
            return [one.text for one in advice if one.text in offers][rank]

        return choose

    def total(*args, **options):
        return sum(reward_of(*args[:1], deal, *args[1:], **options) for deal in range(20_000, 20_006))

    good, bad, brief = total(advised(0), "judge"), total(advised(-1), "judge"), total(advised(0), "judge", 3)
    assert total(lambda episode, offers: "resign", "judge") == 0
    assert 0 < brief < good <= 6
    assert 0 < bad < good
    assert total(lambda episode, offers: offers[0], "win") > 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Episode(offers=False, keywords={"shortcuts": True}), "cannot tell which legal moves"),
        (lambda: Episode(keywords={"observation": "planes"}), "observation='text'"),
        (lambda: Episode(reward="progress"), "reward must be"),
        (lambda: Episode(judge="runs/judge"), "judge only serves"),
        (lambda: Episode(reward="judge", keywords={"reveal": True}), "fair play only"),
        (lambda: Episode(answer_limit=0), "answer_limit must be at least 1"),
        (lambda: Episode().reset(deal=1, seed=1), "either a deal or a seed"),
    ],
)
def test_bad_settings_name_their_cause(call, cause):
    with registered(YUKON), pytest.raises(ValueError, match=cause):
        call()
