"""An evaluation callback that counts wins, on the same deals each time."""

import copy
import inspect
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dragon_env.engine.arguments import whole_number
from dragon_env.engine.deals import VALIDATION_DEALS
from dragon_env.engine.rules import find_rules
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.evaluate import evaluate
from dragon_env.evaluation.model_record import ATTRIBUTE, ModelRecord, policy_digest
from dragon_env.evaluation.models import Predictor, earlier_identity, load_zip
from dragon_env.evaluation.training_env import TrainingEnv
from dragon_env.evaluation.wrapped import Wrap
from dragon_env.extras import needs_extra
from dragon_env.formats.results import Result
from dragon_env.runs.labels import check_labels
from dragon_env.runs.weights import Point, WeightsHeader
from dragon_env.sb3.best_model import BestModel
from dragon_env.statistics import rate_in_words, wilson_interval
from dragon_env.version import __version__

with needs_extra("train"):
    from stable_baselines3.common.callbacks import BaseCallback, EventCallback
    from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

_NOT_OF_THE_METHOD = ("verbose", "device", "tensorboard_log", "stats_window_size")


def _hyperparameters(model: Any) -> dict[str, Any]:
    """Those of a model's arguments that it keeps as plain values."""
    names = inspect.signature(type(model)).parameters.keys() - _NOT_OF_THE_METHOD
    values = {name: getattr(model, name, None) for name in sorted(names)}
    plain = {name: one for name, one in values.items() if isinstance(one, bool | int | float | str)}
    return plain | {"learner": type(model).__name__, "policy": type(model.policy).__name__}


def _is_new(model: Any) -> bool:
    """Whether nothing shows that a model has learned, or has been given other weights."""
    optimizer_state = getattr(getattr(model.policy, "optimizer", None), "state", None)
    was_loaded = getattr(model.policy, "was_loaded", False)
    return not (model.num_timesteps or model._n_updates or optimizer_state or was_loaded)


def _terms(results: list[Result]) -> list[Any]:
    """What two scores must share to be compared."""
    return [[result.game, result.keywords | {"reward": None, "illegal": None}] for result in results]


class WinRateCallback(EventCallback):
    """Each `every` steps, over all environments, plays the first `deals` validation deals once each.

    It counts the single moves of the training in `moves`, and ends the training at `budget` of them. The next
    three arguments are those of `EvalCallback`, but go by wins. `wrap` and `keywords` are those of
    `evaluate`. `history` holds each result, `timesteps` when it was made, and `best_win_rate` the highest.

    The rollout that reaches the budget is not learned from, and a last validation follows. Attributes such as
    `best_mean_reward` and `evaluations_results` are those of `EvalCallback`, with a win as a reward of 1, so
    `StopTrainingOnRewardThreshold(0.2)` stops at 20%. It logs `eval/win_rate`, its 95% interval as
    `eval/win_rate_low` and `eval/win_rate_high`, `eval/deals`, `eval/cut_off`, `eval/moves` and
    `time/total_timesteps`. With `verbose=0`, it prints nothing.

    The games of `SolitaireSuite-v0` share the deals out, and an entry of `history` has a result for each.
    """

    deterministic = True

    def __init__(
        self,
        every: int = 10_000,
        deals: int = 500,
        *,
        budget: int | None = None,
        best_model_save_path: str | Path | None = None,
        callback_on_new_best: BaseCallback | None = None,
        callback_after_eval: BaseCallback | None = None,
        wrap: Wrap | None = None,
        keywords: Mapping[str, Any] | None = None,
        verbose: int = 1,
    ) -> None:
        super().__init__(callback_after_eval, verbose)
        self.every = whole_number(every, "every", 1)
        self.deals = whole_number(deals, "the number of validation deals", 1, len(VALIDATION_DEALS))
        self.budget = None if budget is None else whole_number(budget, "budget", 1)
        self.best_model_save_path, self.wrap, self.keywords = best_model_save_path, wrap, keywords
        self.callback_on_new_best = callback_on_new_best
        if callback_on_new_best is not None:
            callback_on_new_best.parent = self
        self.history: list[Any] = []
        self.timesteps: list[int] = []
        self.moves = 0
        self.best_win_rate = self.last_mean_reward = -float("inf")
        self._record, self._points = ModelRecord(), list[Point]()
        self._counted: int | None = None

    # What callbacks that were written for `EvalCallback` read. To them, a win is a reward of 1.

    @property
    def best_mean_reward(self) -> float:
        return self.best_win_rate

    @property
    def n_eval_episodes(self) -> int:
        return self.deals

    @property
    def eval_freq(self) -> int:
        return max(self.every // self.model.n_envs, 1)

    @property
    def evaluations_timesteps(self) -> list[int]:
        return self.timesteps

    def _of_each_game(self, figure: Any) -> list[list[Any]]:
        entries = (entry if isinstance(entry, list) else [entry] for entry in self.history)
        return [[figure(record) for result in entry for record in result.records] for entry in entries]

    @property
    def evaluations_results(self) -> list[list[float]]:
        return self._of_each_game(lambda record: float(record.won))

    @property
    def evaluations_successes(self) -> list[list[bool]]:
        return self._of_each_game(lambda record: record.won)

    @property
    def evaluations_length(self) -> list[list[int]]:
        return self._of_each_game(lambda record: len(record.moves))

    def _find_games(self) -> None:
        predictor = Predictor(self.model, self.wrap)
        self._is_suite = predictor.game is None
        self._games: list[Any] = (
            [rules.name for rules in predictor.games] if self._is_suite else [predictor.game]
        )
        if not self._games:
            raise ValueError("this model's environment does not tell its game: set model.game")
        if self.deals < len(self._games):
            raise ValueError(
                f"{self.deals} deals are too few for {len(self._games)} games: give one for each"
            )

    def _init_callback(self) -> None:
        self._find_games()
        prepare(self.model, self._games[0], self.keywords, self.wrap)  # so that a refusal costs no training
        path, self._env = self.best_model_save_path, TrainingEnv(self.training_env)
        self._folder = None if path is None else BestModel(path)
        self._can_count = bool(self._env.ask("steps_made"))
        if self.budget and not (self._can_count and hasattr(self.model, "collect_rollouts")):
            cause = f"{type(self.model).__name__} cannot be stopped by a callback"
            raise ValueError(
                f"budget cannot be kept: {cause if self._can_count else 'this environment counts no moves'}"
            )
        self._begin_record()
        if self.callback_on_new_best is not None:
            self.callback_on_new_best.init_callback(self.model)
        self._periods = self.model.num_timesteps // self.every

    def _begin_record(self) -> None:
        """Go on from what the model carries, and from the folder if that is of the same training."""
        model, before, now = self.model, self._record, self._env.surroundings()
        carried = ModelRecord.read(getattr(model, ATTRIBUTE, None))
        identity = now.added_to(earlier_identity(model))
        for teller in (model, model.policy):
            identity = identity.with_labels(
                *check_labels(getattr(teller, "protocol_labels", ()), "protocol_labels")
            )
        if not carried and _is_new(model):
            identity = identity.but(training_moves=0)
        self._counts_all = self._can_count and identity.training_moves is not None
        settings = _hyperparameters(model) | {"seed": None if model.seed is None else int(model.seed)}
        settings |= {"game": "suite" if self._is_suite else self._games[0], "keywords": now.keywords}
        if not (self._is_suite or (rules := find_rules(self._games[0])).shipped):
            settings["rules"] = rules.to_dict()
        settings |= {} if self.budget is None else {"budget": self.budget}
        self._record = record = ModelRecord(
            **dict(now),
            identity=identity.but(trained=True, training_settings=settings, release=__version__),
            training=carried.training if carried else secrets.token_hex(8),
        )
        if self.wrap and not record.wrappers:
            record.wrappers = ["those of the callback's wrap"]
        record.needs_wrap = bool(carried and carried.needs_wrap and carried.wrappers == record.wrappers)
        if not record.goes_on_from(before):
            self._points, self.best_win_rate = [], -float("inf")
        self.moves, self._unused = carried.moves if carried else 0, 0
        if self._folder and (stored := self._folder.record()) and stored.training == record.training:
            self.moves = max(self.moves, stored.moves)  # its best model was chosen from those too
            self._points = self._folder.evaluations() if record.goes_on_from(stored) else self._points
        self._counted = None
        self._stamp()

    def _count(self) -> None:
        """Add the moves since the last call. The environments count them, so no wrapper can hide any."""
        if made := self._env.ask("steps_made") if self._can_count else [self.model.num_timesteps]:
            self.moves += 0 if self._counted is None else sum(made) - self._counted
            self._counted = sum(made)

    def _stamp(self) -> None:
        """Bring the model's record up to date, so that whatever saves the model stores it."""
        self._count()
        record = self._record
        record.filters, record.moves = self._env.filters(), self.moves - self._unused
        moves = record.moves if self._counts_all else None
        record.identity = record.identity.but(
            weights_digest=policy_digest(self.model.policy, record.filters),
            training_moves=moves,
            budget=None if moves is None else max(moves, self.budget or 0),
        )
        setattr(self.model, ATTRIBUTE, record.model_dump(mode="json"))

    def _on_rollout_start(self) -> None:
        if isinstance(self.model, OnPolicyAlgorithm):  # another's weights change every few steps
            self._stamp()

    def _on_step(self) -> bool:
        before = self.moves
        self._count()
        if self.budget and self.moves >= self.budget:
            # The model never learns from the step at which it is stopped.
            self._unused = self.moves - max(before, self.budget)
            if not self._points or self._points[-1].environment_steps != self.moves - self._unused:
                self.evaluate()
            return False
        earlier, self._periods = self._periods, self.num_timesteps // self.every
        return self._periods == earlier or self.evaluate()

    def _on_training_end(self) -> None:
        if self._counted is not None:  # RL Zoo calls this even after a refusal
            self._stamp()
            self._update_folder()

    def _play(self, agent: Any, wrap: Wrap | None) -> list[Result]:
        deals, count = VALIDATION_DEALS[: self.deals], len(self._games)
        how: dict[str, Any] = {"keywords": self.keywords, "wrap": wrap, "workers": 1, "progress": False}
        return [evaluate(agent, game, deals[at::count], **how) for at, game in enumerate(self._games)]

    def evaluate(self) -> bool:
        """Play the deals now. False if one of the two callbacks ends the training."""
        self._stamp()
        results, steps = self._play(self.model, self.wrap), self.model.num_timesteps
        self.history.append(results if self._is_suite else results[0])
        self.timesteps.append(steps)
        wins, cut_off = sum(result.wins for result in results), sum(result.cut_off or 0 for result in results)
        self._points.append(
            Point(steps=steps, environment_steps=self._record.moves, wins=wins, games=self.deals)
        )
        self.last_mean_reward = win_rate = wins / self.deals
        low, high = wilson_interval(wins, self.deals)
        figures = {"win_rate": win_rate, "win_rate_low": low, "win_rate_high": high}
        for name, value in (figures | {"deals": self.deals, "cut_off": cut_off, "moves": self.moves}).items():
            self.logger.record(f"eval/{name}", value)
        self.logger.record("time/total_timesteps", steps, exclude="tensorboard")
        self.logger.dump(steps)
        if self.verbose:
            print(f"step {steps:>11,}: wins {rate_in_words(wins, self.deals)}")
        is_best, self.best_win_rate = win_rate > self.best_win_rate, max(win_rate, self.best_win_rate)
        if is_best:
            self._try_without_wrappers(results)
            if self._folder:
                self._offer(self._folder, results)
        self._update_folder()
        goes_on = not is_best or self.callback_on_new_best is None or self.callback_on_new_best.on_step()
        return goes_on and self._on_event()

    def _try_without_wrappers(self, results: list[Result]) -> None:
        """A zip holds no wrappers, so it must be refused without them unless it plays the same games."""
        if not self._record.wrappers or self._record.needs_wrap:
            return
        bare = copy.copy(Predictor(self.model, self.wrap))
        bare.wrap = None
        try:
            again = [result.records for result in self._play(bare, None)]
        except ValueError:
            again = None
        self._record.needs_wrap = again != [result.records for result in results]
        self._stamp()

    def _offer(self, folder: BestModel, results: list[Result]) -> None:
        def replay(path: Path) -> int | None:
            try:
                again = self._play(load_zip(path), Predictor(self.model, self.wrap).wrap)
            except ValueError:  # it is of another game, say
                return None
            return sum(result.wins for result in again) if _terms(again) == _terms(results) else None

        scored = self._record.model_copy(update={"score": self._points[-1], "scored_in": _terms(results)})
        if not folder.offer(self.model, scored, replay) and self.verbose:
            print(f"{folder.zip} stays, as it wins at least as many of these deals")

    def _update_folder(self) -> None:
        if self._folder and self._points:
            record = self._record
            header = WeightsHeader(
                settings=record.identity.training_settings or {},
                steps=self.model.num_timesteps,
                environment_steps=record.moves,
                evaluations=self._points,
                identity=record.identity,
                starting_moves=0 if self._counts_all else None,
                unit=None if self._can_count else "steps",
            )
            self._folder.update(record, header, budget_spent=record.moves >= (self.budget or float("inf")))
