import contextlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from dragon_env import GAMES, VALIDATION_DEALS, Game, Rules, evaluate, register
from dragon_env.judge import Judge
from dragon_env.search.turns import count_unseen, with_stock_seen
from dragon_env.states import States, states_at
from plain import DECK

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
YUKON = Rules("yukon", "Yukon-v0", (1, 6, 7, 8, 9, 10, 11), same_suit=False, kings_only=True)
RUSSIAN = Rules("russian", "Russian-v0", (1, 6, 7, 8, 9, 10, 11), same_suit=True, kings_only=True)


@contextlib.contextmanager
def registered(rules):
    """A game that later tests do not see."""
    register(rules)
    try:
        yield rules.name
    finally:
        del GAMES[rules.name], gym.registry[rules.env_id]


def pick(rng, mask):
    return int(rng.choice(np.flatnonzero(mask)))


def pick_each(rng, masks):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def position(game, *piles, stock="", waste="", reveal=False):
    """A position from its piles, such as "5H 2C | KS QS", face down before the bar. Other cards are home."""
    piles = [*piles, *[""] * (7 - len(piles))]
    named = " ".join([*piles, stock, waste]).split()
    deck = [DECK[card] for card in GAMES[game].deck]
    return Game.from_position(
        game,
        [pile.replace("|", "").split() for pile in piles],
        face_down=[len(pile.rpartition("|")[0].split()) for pile in piles],
        foundations=[sum(card[1] == suit and card not in named for card in deck) for suit in "CDHS"],
        stock=stock.split(),
        waste=waste.split(),
        reveal=reveal,
    )


def shuffle_unseen(rng, layout, seen):
    """The same layout with the cards outside `seen` shuffled among their places."""
    dealt = {card for cards in [*layout["piles"], layout["stock"]] for card in cards}
    unseen = [card for card in DECK if card in dealt - seen]
    swap = dict(zip(unseen, rng.permutation(unseen).tolist(), strict=True))
    return {
        "piles": [[swap.get(card, card) for card in pile] for pile in layout["piles"]],
        "stock": [swap.get(card, card) for card in layout["stock"]],
    }


def lost_by_the_heuristic(game, count):
    """The first validation deals that it loses."""
    records = evaluate("heuristic", game, VALIDATION_DEALS[: 4 * count], workers=1).records
    return [record.deal for record in records if not record.won][:count]


def run_python(*args, **options):
    done = subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def needs(present, reason):
    """Skip a test for something optional, but fail where DRAGON_TEST_ALL says that all is installed."""
    if not present:
        (pytest.fail if os.environ.get("DRAGON_TEST_ALL") else pytest.skip)(reason)


def needs_module(name):
    needs(importlib.util.find_spec(name), f"the {name} extra is not installed")


def late_in_klondike(deals, unseen):
    """Of so many deals of klondike3, those that a judge plays on until only so many cards are unseen."""
    states = with_stock_seen(States.deal("klondike3", range(20_000, 20_000 + deals)))
    while count_unseen(states)[0] > unseen:
        found = Judge.load("klondike3").search(states, 16)[:, 0]
        found = found[found["chance"] > 0]
        turns = states_at(states.rules, found["position"].copy())
        states = turns.outcomes(found["shortcut"], True, most=1).states
    return states
