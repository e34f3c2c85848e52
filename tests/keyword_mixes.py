"""Every mix of game and keywords that the environments accept, for Hypothesis."""

from hypothesis import strategies as st

from dragon_env import GAMES, States
from dragon_env.envs.keywords import CHOICES
from plain import numbered_layout


def under_way(game, deals, moves):
    states = States.deal(game, deals)
    for _ in range(moves):
        states = states.step(states.masks("useful").argmax(axis=1), illegal="ignore")
    return states


@st.composite
def game_and_keywords(draw, text=True, starts=True, suite=False):
    rules = GAMES[draw(st.sampled_from(list(GAMES)))]
    choices = CHOICES | {"observation": [one for one in CHOICES["observation"] if text or one != "text"]}
    keywords = {name: draw(st.sampled_from(values)) for name, values in choices.items() if name != "illegal"}
    if not keywords["memory"]:
        keywords["reveal"] = False
        keywords["shortcuts"] &= not rules.draw
    if suite and keywords["show_rules"] is not False and draw(st.booleans()):
        games = [rules.name, "dragon-mini", "chinese"]
        pool = {"starts": [20_000, 2**64 - 1]} if starts and draw(st.booleans()) else {}
        return "SolitaireSuite-v0", keywords | pool | {"games": games}
    pools = {
        "numbers": lambda: [20_000, 2**64 - 1, 20_002],
        "layouts": lambda: [numbered_layout(rules.name, 20_003), 20_004],
        "states": lambda: under_way(rules.name, range(20_005, 20_011), 25),
    }
    if starts and (pool := draw(st.sampled_from([None, None, *pools]))):
        keywords["starts"] = pools[pool]()
    return rules.env_id, keywords
