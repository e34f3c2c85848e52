"""The facts and the picture of each main game, and the table of them all."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from dragon_env import Rules, verdicts
from dragon_env.engine.rules import SHIPPED
from dragon_env.envs.keywords import CHOICES
from dragon_env.toolkit import rate_in_words

from .pages import DOCS, find, link, table, with_rest, with_table

_MOVES_SHOWN, _MARGIN = 6, 16


def _differences(rules: Rules) -> dict[str, str]:
    top_rank = "king" if rules.ranks == 13 else rules.ranks
    kind = (
        f"stock of {rules.stock_size}, draw {rules.draw}" if rules.draw else f"reserve of {rules.stock_size}"
    )
    return {
        "piles dealt": " ".join(map(str, rules.pile_sizes)),
        "build down in": "the same suit" if rules.same_suit else "alternating colours",
        "an empty pile takes": f"a {top_rank}" if rules.kings_only else "any card",
        "left-over cards": kind if rules.stock_size else "none",
    }


def _space(space: gym.Space) -> str:
    if isinstance(space, gym.spaces.Box):
        return f"`Box({space.low.min()}, {space.high.max()}, {space.shape}, {space.dtype})`"
    if isinstance(space, gym.spaces.Dict):
        return f"a `Dict` of {len(space)} arrays"
    return "`Text`" if isinstance(space, gym.spaces.Text) else f"`{space}`"


def _last_action(rules: Rules) -> str:
    if rules.draw:
        return f"draws {rules.draw} from the stock, or turns the waste over once the stock is empty"
    return (
        "deals the reserve"
        if rules.stock_size
        else "concedes, and is legal only in a deal with no first move"
    )


def _facts(page: Path, rules: Rules) -> str:
    env, known = gym.make(rules.env_id), verdicts(rules.name)
    spaces = {
        kind: gym.make(rules.env_id, observation=kind).observation_space for kind in CHOICES["observation"]
    }
    summary = {
        "name": f"`{rules.name}`",
        "action space": _space(env.action_space),
        "observation space": _space(env.observation_space),
        "cards": str(rules.deck_size),
        **_differences(rules),
        "dealt face down": " ".join(map(str, rules.face_down)),
        "winnable with all cards known": rate_in_words(known.count(True), len(known)),
    }
    face_down = sum(rules.face_down)
    return f"""\
<img src="{link(page, f"{rules.name}.png")}" width="420" alt="{rules.name} after {_MOVES_SHOWN} moves">

Make it with `gym.make("dragon_env:{rules.env_id}")`.

{table(["fact", "value"], summary.items())}
The games share their other [rules]({link(page, "rules.md")}) and their
[keywords]({link(page, "environment.md#keywords")}).

## Actions

Action `8 * card + pile` moves a [card]({link(page, "rules.md#cards-and-actions")}) to pile 0 to 6, and
`8 * card + 7` to its foundation. Action 416 {_last_action(rules)}.
`info["action_mask"]` shows the legal actions. Any other moves nothing, but counts as a step.

## Observations

An [observation]({link(page, "environment.md#observations")}) holds all that the player has seen, and
no unseen card. The first kind is the default.

{table(["`observation`", "space"], ((f'`"{kind}"`', _space(space)) for kind, space in spaces.items()))}
## Rewards

A move earns 1/{rules.deck_size + face_down} for putting a card on a foundation, and as much for turning
up one of the piles' {face_down} face-down cards. Taking a card back from a foundation costs as much.
So the rewards of a won game add up to 1. With `reward="win"`, the winning move earns 1, and all others 0.

## Start and end

`reset()` deals a training deal, and `reset(options={{"deal": n}})` the deal of that number.
An episode is *terminated* when it is won or no move is left.
It is *truncated* after {rules.step_limit:,} steps, and then counts as lost.
"""


def fresh_files() -> dict[Path, str]:
    overview, pages = find("rules.md"), {name: find(f"{name}.md") for name in SHIPPED}
    rows = [
        [f"[`{name}`]({link(overview, f'{name}.md')})", f"`{rules.env_id}`", *_differences(rules).values()]
        for name, rules in SHIPPED.items()
    ]
    head = ["name", "Gymnasium id", *_differences(SHIPPED["dragon"])]
    files = {page: with_rest(page, _facts(page, SHIPPED[name])) for name, page in pages.items()}
    return files | {overview: with_table(overview, "games", table(head, rows))}


def draw_pictures() -> None:
    for name, rules in SHIPPED.items():
        env = gym.make(rules.env_id, render_mode="rgb_array", mask="useful", repeats="mask")
        _, info = env.reset(seed=1)
        for _ in range(_MOVES_SHOWN):
            *_, info = env.step(info["action_mask"].argmax())
        frame = np.asarray(env.render())
        lowest_card = np.flatnonzero((frame != frame[-1]).any(axis=(1, 2)))[-1]
        picture = Image.fromarray(frame[: lowest_card + _MARGIN])
        picture.quantize(64).save(DOCS / "images" / f"{name}.png", optimize=True)
