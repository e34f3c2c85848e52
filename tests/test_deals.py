import gymnasium as gym
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import chi2, chisquare

from dragon_env import GAMES, Game
from dragon_env.engine.deals import numbered_deck
from plain import numbered_layout, splitmix64


def test_the_generator_is_splitmix64():
    assert next(splitmix64(0)) == 0xE220A8397B1DCDAF


@given(st.sampled_from(list(GAMES)), st.integers(0, 2**64 - 1))
@example("dragon", 2**64 - 1)
@example("dragon", 2**63)
@example("dragon", (-0x9E3779B97F4A7C15) % 2**64)  # its first number is 0, which is redrawn
def test_deal_numbers_follow_the_documented_shuffle(name, deal):
    assert Game(name, deal).layout == numbered_layout(name, deal)


def test_deal_numbers_are_pinned():
    assert Game("dragon", 0).layout["piles"][0] == ["KC", "TH", "9C", "TS", "3C", "JS", "KS"]
    assert Game("klondike3", 2**64 - 1).layout["stock"][:4] == ["6C", "TH", "TS", "6S"]


def test_seeds_are_pinned_to_their_deals():
    env = gym.make("DragonSolitaire-v0")
    deals = []
    for seed in (0, None, 1, 2**64 - 1, 2**70):
        env.reset(seed=seed)
        deals.append(env.unwrapped.game().deal)
    assert deals == [
        12035550249420947055,
        12935080325729570654,
        6791897765849424158,
        6755974106381971767,
        1517404467063541440,
    ]


def test_consecutive_deals_are_uniform_and_independent():
    decks = np.stack([numbered_deck(deal) for deal in range(100_000)]).astype(int)
    by_place = np.stack([np.bincount(decks[:, place], minlength=52) for place in range(52)])
    statistic = chisquare(by_place.ravel()).statistic * 51 / 52  # rows and columns have fixed sums
    assert 0.001 < chi2.sf(statistic, 51**2) < 0.999
    neighbours = np.bincount(52 * decks[:, 0] + decks[:, 1], minlength=52**2).reshape(52, 52)
    assert chisquare(neighbours[~np.eye(52, dtype=bool)]).pvalue > 0.001
    assert chisquare(np.bincount(52 * decks[::2, 51] + decks[1::2, 51])).pvalue > 0.001


def test_seeds_share_no_deals_and_draw_only_training_deals():
    env, deals = gym.make("DragonSolitaire-v0"), []
    for seed in range(30):
        for episode in range(30):
            env.reset(seed=None if episode else seed)
            deals.append(env.unwrapped.game().deal)
    assert len(set(deals)) == len(deals)
    assert min(deals) >= 2**32


def test_unseeded_environments_differ():
    first, second = (gym.make("DragonSolitaire-v0").reset()[0] for _ in range(2))
    assert (first != second).any()


@pytest.mark.parametrize(
    "spell",
    [
        str.lower,
        lambda card: f" {card.replace('T', '10')} ",
        lambda card: card[0] + dict(zip("CDHS", "♣♦♥♠", strict=True))[card[1]] + "\ufe0f",
    ],
)
def test_cards_may_be_spelt_as_people_do(spell):
    layout = numbered_layout("dragon", 3)
    typed = {
        "piles": [list(map(spell, pile)) for pile in layout["piles"]],
        "stock": list(map(spell, layout["stock"])),
    }
    assert Game("dragon", layout=typed).layout == layout
