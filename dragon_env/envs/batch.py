"""The games behind every environment: it keeps them, starts them and steps them."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.cards import N_ACTIONS, N_DESTINATIONS
from dragon_env.engine.deals import check_seed
from dragon_env.engine.game import Game, game_at
from dragon_env.engine.rules import Rules, find_rules
from dragon_env.engine.table import unpickled_positions
from dragon_env.envs import slots
from dragon_env.envs.actions import check_actions, why_masked
from dragon_env.envs.games import game_table, parse_games
from dragon_env.envs.keywords import Keywords
from dragon_env.envs.outputs import Infos, Outputs, Step
from dragon_env.envs.shares import Shares
from dragon_env.envs.shortcut_slots import choose_rows
from dragon_env.envs.starts import (
    BATCH_OPTIONS,
    MOST_SKIPPED,
    TRAINING_DEALS,
    Starts,
    check_one_per_slot,
    none_winnable,
    parse_options,
    parse_pool,
    unpickled_pool,
)
from dragon_env.envs.text import action_to_step, has_words
from dragon_env.observe.kinds import (
    Observations,
    copy_positions,
)
from dragon_env.older import pickles
from dragon_env.registry import SUITE_ID
from dragon_env.states import States, states_at
from dragon_env.version import __version__

MAX_ENVS = 1 << 22
_NO_LIMIT = np.iinfo(np.int64).max
_NOT_COUNTED = np.empty(0, np.int64)
_NO_OUTPUTS = np.empty((0, 0), np.uint8), np.empty((0, 0), np.int8)


class Batch:
    """Many games in progress. Whatever it refuses leaves every game as it was.

    So does an interruption, or else it leaves a game as the whole call would: only kernels change a game.
    """

    _suite: tuple[Rules, ...] = ()
    """What each episode draws its game from, in `SolitaireSuite-v0`. `rules` are then those of the first."""
    winnable_within = 0
    """If set, a start that is drawn is skipped unless the solver wins it within so many nodes."""

    def __init__(
        self,
        game: str,
        keywords: Keywords,
        size: int = 1,
        step_limit: int | None = None,
        threads: int = 1,
        starts: Any = None,
        games: Any = None,
        keeps_lines: bool = True,
    ) -> None:
        self._suite = parse_games(game, games)
        self.rules = self._suite[0] if self._suite else find_rules(game)
        if self._suite:
            if keywords.show_rules is not None and not keywords.show_rules:
                raise ValueError(f"{SUITE_ID} always tells the rules, so it takes no show_rules=False")
            keywords = replace(keywords, show_rules=True)
        for rules in self.games:
            keywords.check_for(rules)
        self.keywords, longest = keywords, max(rules.step_limit for rules in self.games)
        self.size = whole_number(size, "the number of environments", 1, MAX_ENVS)
        self.observation_space = keywords.observation_space(self.rules)
        self._step_limit = _NO_LIMIT
        if step_limit is not None and step_limit != -1:  # -1 is how gym.make lifts the limit
            self._step_limit = whole_number(step_limit, "max_episode_steps", 1, _NO_LIMIT)
        if self._suite and step_limit is not None and self._step_limit > longest:
            raise ValueError(
                f"in {SUITE_ID}, max_episode_steps can only shorten a game's limit: give 1 to {longest}"
            )
        self._shares = Shares(self.size, threads)
        self._starts = parse_pool(self.games, starts, keywords.reveal)
        self.slots = np.zeros(self.size, slots.SLOT)
        self.slots["position"]["rules"] = self.rules.record()
        self.slots["settings"] = (
            keywords.mask == "useful",
            keywords.repeats == "mask",
            keywords.reward == "win",
            keywords.autoplay,
            keywords.reveal,
            not keywords.memory,
        )
        self.lines = np.zeros((self.size, longest if keywords.shortcuts and keeps_lines else 0), np.int16)
        # One choice may take a game to its limit, so under shortcuts the keys cannot grow between calls.
        width = 2 if keywords.repeats == "allow" else longest + 1 if keywords.shortcuts else 32
        self.keys = np.zeros((self.size, width), np.int64)
        self.keys_in_use = 1
        self.attributes: dict[str, dict[int, Any]] = {}
        self.dealt = False
        self._prepare()

    @property
    def games(self) -> tuple[Rules, ...]:
        return self._suite or (self.rules,)

    @property
    def env_id(self) -> str:
        return SUITE_ID if self._suite else self.rules.env_id

    def rules_of(self, row: int) -> Rules:
        """The game that a slot plays now."""
        return self._suite[self.slots["game"][row]] if self._suite else self.rules

    def _limit_of(self, rules: Rules) -> int:
        """The steps at which a game is cut off. Under shortcuts, `max_episode_steps` counts choices."""
        if self.keywords.shortcuts:
            return rules.step_limit
        return min(rules.step_limit, self._step_limit) if self._suite else self._step_limit

    def _prepare(self) -> None:
        """Make what follows from the rest, and is not pickled."""
        self.outputs = Outputs(self.games, self.keywords, tells_game=bool(self._suite))
        self._start_bytes = self._starts.as_bytes()
        table = game_table(self.games, [self._limit_of(rules) for rules in self.games])
        self.games_to_draw = table[: len(self._suite)]
        self.slots["step_limit"] = table["step_limit"][self.slots["game"]]

    def __getstate__(self) -> dict[str, Any]:
        self._shares.wait()
        return {
            key: value
            for key, value in self.__dict__.items()
            if key not in ("outputs", "_start_bytes", "games_to_draw")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(pickles.batch_state(state, Shares, TRAINING_DEALS))
        # Unpickled arrays may be read-only, as those from Ray's object store are.
        self.slots = pickles.slots(
            self.slots, slots.SLOT, unpickled_positions(self.rules, self.slots["position"])
        )
        self.keys, self.lines = self.keys.copy(), self.lines.copy()
        self._starts = unpickled_pool(self.rules, self._starts)
        self._prepare()

    def twin(self) -> "Batch":
        """A copy that shares all that no game changes, and so takes microseconds."""
        twin = object.__new__(Batch)
        arrays = {name: vars(self)[name].copy() for name in ("keys", "lines")}
        slots = self.slots.view(np.uint8).copy().view(self.slots.dtype)  # NumPy would go field by field
        vars(twin).update(vars(self), **arrays, slots=slots, attributes={})
        return twin

    def close(self) -> None:
        self._shares.close()

    def action_space(self) -> spaces.Discrete:
        """A new space. A policy is built from it, and a zip stores it, so it says where it came from."""
        space: Any = spaces.Discrete(N_ACTIONS)
        space.made_with = self.made_with()
        return space

    def made_with(self) -> dict[str, Any]:
        """Its games and keywords, as plain values."""
        shown = {"show_rules": True} if self.keywords.shows_rules(self.rules) else {}
        games = [rules.to_dict() for rules in self.games]
        note = {"games": games} if self._suite else {"game": self.rules.name, "rules": games[0]}
        return note | {"keywords": self.keywords.as_dict() | shown, "release": __version__}

    def set_starts(self, pool: Any) -> None:
        """Let later games start from `pool`, which is what the keyword `starts` takes."""
        starts = parse_pool(self.games, pool, self.keywords.reveal)
        self._shares.wait()
        self._starts, self._start_bytes = starts, starts.as_bytes()

    @property
    def pool(self) -> tuple[int, np.ndarray]:
        """What kernels draw a game's start from: the kind of the starts, and a row of bytes for each."""
        return self._starts.source, self._start_bytes

    def check_dealt(self) -> None:
        if not self.dealt:
            raise RuntimeError("call reset() first")
        if self._shares.at_work:
            self._shares.wait()

    def parse_options(self, options: Any, names: tuple[str, ...], size: int = 1) -> Starts | None:
        return parse_options(self.games, options, names, size, self.keywords.reveal)

    def reset(self, seeds: Any = None, options: Any = None, rows: np.ndarray | None = None) -> None:
        """Start new episodes in `rows`, or everywhere. Seeds and plural options have an entry per slot."""
        if rows is None:
            rows = np.arange(self.size)
        else:
            self.check_dealt()
        starts = self.parse_options(options, BATCH_OPTIONS, self.size)
        if seeds is not None:
            check_one_per_slot(seeds, "seeds", self.size)
        self.begin(rows, starts, {} if seeds is None else {row: seeds[row] for row in rows.tolist()})

    def begin(self, rows: np.ndarray, starts: Starts | None, seeds: Mapping[int, Any]) -> Starts:
        """Start `rows` from `starts`, or else from the pool. Returns those that `slot.start` counts in."""
        self._shares.wait()
        if seeds or not self.dealt:
            self._seed(seeds)
        used = self._deal(rows, starts)
        self.dealt = True
        if self.winnable_within and starts is None:
            self._skip_lost(rows)
        return used

    def _skip_lost(self, rows: np.ndarray) -> None:
        for _ in range(MOST_SKIPPED):
            won, games = np.zeros(len(rows), np.bool_), self.slots["game"][rows]
            for game in np.unique(games).tolist():
                positions = copy_positions(self.slots["position"], rows[games == game])
                won[games == game] = states_at(self.games[game], positions).solve(self.winnable_within)
            if not len(rows := rows[~won]):
                return
            self._deal(rows, None)
        raise none_winnable(self.winnable_within)

    def _deal(self, rows: np.ndarray, starts: Starts | None) -> Starts:
        used = self._starts if starts is None else starts
        if self.keywords.shortcuts:
            unused = *_NO_OUTPUTS, *self._blank_outcomes(), np.empty(self.size, np.int64)
            self._choose(rows, used, starts is None, np.empty(0, np.int64), *unused)
        else:
            start_bytes = self._start_bytes if starts is None else starts.as_bytes()
            slots.begin_episodes(
                self.slots, self.keys, rows, self._games_for(used), used.source, start_bytes, starts is None
            )
        return used

    def _games_for(self, starts: Starts) -> np.ndarray:
        return (
            self.games_to_draw if starts.game is None else self.games_to_draw[starts.game : starts.game + 1]
        )

    def _seed(self, seeds: Mapping[int, Any]) -> None:
        new_seeds = {} if self.dealt else {row: secrets.randbits(64) for row in range(self.size)}
        new_seeds |= {row: check_seed(seed) for row, seed in seeds.items() if seed is not None}
        self.slots["seed"][list(new_seeds)] = np.array(list(new_seeds.values()), np.uint64)
        self.slots["episode"][list(new_seeds)] = 0
        for row in self.attributes.get("np_random", {}).keys() & new_seeds:
            del self.attributes["np_random"][row]

    def _choose(self, rows: np.ndarray, starts: Starts, drawn: bool, actions: np.ndarray, *out: Any) -> None:
        beginning = (
            self.slots,
            self.keys,
            rows,
            self._games_for(starts),
            starts.source,
            self._start_bytes if drawn else starts.as_bytes(),
            drawn,
        )
        choose_rows(
            *beginning, self.lines, np.empty(N_DESTINATIONS, np.int64), actions, self._step_limit, *out
        )

    def _blank_outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """New rewards and flags."""
        return np.empty(self.size), np.empty((4, self.size), np.bool_)

    def observe(self, rows: np.ndarray | None = None) -> tuple[Observations, Infos]:
        """What `reset` returns, for `rows` or for every slot."""
        return self.outputs.first(self.slots, np.arange(self.size) if rows is None else rows)

    def masks(self, rows: slice = slice(None)) -> np.ndarray:
        """The masks, as booleans."""
        self.check_dealt()
        chosen = self.slots[rows]
        masks = np.empty((len(chosen), N_ACTIONS), np.int8)
        slots.write_masks(chosen, masks)
        return masks.view(np.bool_)

    def shown(self, rows: Any) -> np.ndarray:
        """A copy of the positions that knows only what the player is shown."""
        return self.outputs.shown(self.slots, rows)

    def shown_game(self, row: int) -> Game:
        """The same for one slot, to read moves in."""
        return game_at(self.rules_of(row), self.shown([row]))

    def states(self, row: int | None = None) -> States:
        """The position of one slot, or of all."""
        self.check_dealt()
        if row is None and len(self._suite) > 1:
            raise ValueError(
                f"States are of one game, but this batch plays {len(self._suite)}: "
                'call("states"), or env_method("states"), gives those of each environment'
            )
        rows = slice(None) if row is None else [row]
        return states_at(self.rules_of(row or 0), copy_positions(self.slots["position"], rows))

    def line(self, row: int) -> list[int]:
        """The single moves that a slot's shortcuts have made, but autoplay's. It needs `keeps_lines`."""
        steps = self.lines[row, : self.slots["steps"][row]]
        return steps[steps != slots.NO_ACTION].tolist()

    def refusal(self, row: int, action: int) -> str:
        """Why an action is not in a slot's mask."""
        game = self.shown_game(row)
        return why_masked(game, self.keywords, action, is_over=not self.slots["moves"][row].any())

    def read(self, row: int, words: str) -> Any:
        """The action that some words name in a slot. Only a `text` environment takes words that name none."""
        is_text = self.keywords.observation == "text"
        if words.isdecimal() and not is_text:
            return words  # a number that was not converted is refused as such
        game, raises = self.shown_game(row), self.keywords.illegal == "raise" or not is_text
        return action_to_step(words, game, self.masks(slice(row, row + 1))[0], raises)

    def _check_actions(self, actions: Any) -> np.ndarray:
        self.check_dealt()
        if has_words(actions) and len(actions) == self.size:
            actions = [
                0 if ended else self.read(row, one) if isinstance(one, str) else one
                for row, (one, ended) in enumerate(zip(actions, self.slots["ended"], strict=True))
            ]
        checked = check_actions(actions, self.slots)
        if self.keywords.illegal == "raise":
            allowed = self.masks()[np.arange(self.size), checked] | self.slots["ended"]
            for row in np.flatnonzero(~allowed)[:1]:
                raise ValueError(f"environment {row}: {self.refusal(row, int(checked[row]))}")
        return checked

    def make_room(self) -> None:
        """Call before a kernel makes a step. Its key is counted now, as an interruption may follow it."""
        if self.keys_in_use >= self.keys.shape[1]:
            self.keys = np.concatenate([self.keys, np.zeros_like(self.keys)], axis=1)
        self.keys_in_use += 1

    def step(self, actions: Any) -> Step:
        """Step every slot. One whose episode has ended ignores its action and starts the next."""
        actions = self._check_actions(actions)
        observations, views, infos = self.outputs.blank(self.size)
        rewards, flags = self._blank_outcomes()
        infos["is_success"], infos["illegal"] = flags[slots.WON], flags[slots.ILLEGAL]
        steps = _NOT_COUNTED
        if self.keywords.tells_steps:
            steps = infos["steps"] = np.empty(self.size, np.int64)
        if not self.keywords.shortcuts:
            self.make_room()
        masks = infos["action_mask"]

        def step_share(share: slice) -> int:
            if self.keywords.shortcuts:
                rows, keys_in_use = np.arange(share.start, share.stop), 1
                self._choose(rows, self._starts, True, actions, views, masks, rewards, flags, steps)
            else:
                inputs = (
                    self.slots,
                    self.keys,
                    actions,
                    self.games_to_draw,
                    self._starts.source,
                    self._start_bytes,
                )
                keys_in_use = slots.step_rows(
                    *inputs, views, masks, rewards, flags, steps, share.start, share.stop
                )
            if not self.outputs.is_plain:
                self.outputs.complete(self.slots, share, observations, infos, share)
            return keys_in_use

        starting = np.flatnonzero(self.slots["ended"]) if self.winnable_within else _NOT_COUNTED
        self.keys_in_use = max(self._shares.map(step_share))
        step = Step(observations, rewards, flags[slots.TERMINATED], flags[slots.TRUNCATED], infos)
        if len(starting):
            self._skip_lost(starting)
            self.outputs.overwrite(self.slots, starting, step)
        return step

    def restart(self, rows: np.ndarray, step: Step) -> None:
        """Start the next episode in `rows`, and write its observation and info over those of `step`."""
        self.begin(rows, None, {})
        self.outputs.overwrite(self.slots, rows, step)

    def keep(self, rows: np.ndarray) -> None:
        """Drop every slot but `rows`."""
        self.slots, self.size = self.slots[rows], len(rows)
        self.keys = _keep_rows(self.keys, rows, self.slots["remembered"].max())
        self.lines = _keep_rows(self.lines, rows, self.slots["steps"].max())
        self._shares = Shares(self.size, 1)


def _keep_rows(table: np.ndarray, rows: np.ndarray, columns_in_use: int) -> np.ndarray:
    table[: len(rows), :columns_in_use] = table[rows, :columns_in_use]
    return table[: len(rows)]
