"""An evaluation callback that counts wins, on the same deals each time."""

import io
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from dragon_env.engine.cards import whole_number
from dragon_env.engine.deals import VALIDATION_DEALS
from dragon_env.evaluation.agents import prepare
from dragon_env.evaluation.evaluate import evaluate
from dragon_env.evaluation.models import Predictor
from dragon_env.evaluation.wrapped import Wrap
from dragon_env.extras import needs_extra
from dragon_env.files import write_atomically
from dragon_env.statistics import rate_in_words, wilson_interval

with needs_extra("train"):
    from stable_baselines3.common.callbacks import BaseCallback, EventCallback


class WinRateCallback(EventCallback):
    """Each `every` steps, over all environments, plays the first `deals` validation deals once each.

    The next three arguments are those of `EvalCallback`, but go by wins. `wrap` and `keywords` are those of
    `evaluate`. `history` holds each result, and `timesteps` when it was made.

    The games of `SolitaireSuite-v0` share the deals out, and an entry of `history` has a result for each.
    """

    def __init__(
        self,
        every: int = 10_000,
        deals: int = 500,
        *,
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
        self.best_model_save_path, self.wrap, self.keywords = best_model_save_path, wrap, keywords
        self.callback_on_new_best = callback_on_new_best
        if callback_on_new_best is not None:
            callback_on_new_best.parent = self
        self.history: list[Any] = []
        self.timesteps: list[int] = []
        self.best_win_rate = -float("inf")

    @property
    def best_mean_reward(self) -> float:
        """The name under which Stable-Baselines3's stopping callbacks read the best score."""
        return self.best_win_rate

    def _find_games(self) -> None:
        predictor = Predictor(self.model, self.wrap)
        self._is_suite = predictor.game is None
        self._games = predictor.suite if predictor.game is None else [predictor.game]
        if not self._games:
            raise ValueError("this model's environment does not tell its game: set model.game")
        if self.deals < len(self._games):
            raise ValueError(
                f"{self.deals} deals are too few for {len(self._games)} games: give one for each"
            )

    def _init_callback(self) -> None:
        self._find_games()
        prepare(self.model, self._games[0], self.keywords, self.wrap)  # so that a refusal costs no training
        if self.best_model_save_path is not None:
            Path(self.best_model_save_path).mkdir(parents=True, exist_ok=True)
        if self.callback_on_new_best is not None:
            self.callback_on_new_best.init_callback(self.model)
        self._periods = self.model.num_timesteps // self.every

    def _on_step(self) -> bool:
        earlier, self._periods = self._periods, self.num_timesteps // self.every
        return self._periods == earlier or self.evaluate()

    def evaluate(self) -> bool:
        """Play the deals now. False if one of the two callbacks ends the training."""
        deals, steps = VALIDATION_DEALS[: self.deals], self.model.num_timesteps
        play = partial(
            evaluate, self.model, keywords=self.keywords, wrap=self.wrap, workers=1, progress=False
        )
        results = [play(game, deals[at :: len(self._games)]) for at, game in enumerate(self._games)]
        self.history.append(results if self._is_suite else results[0])
        self.timesteps.append(steps)
        wins, cut_off = sum(result.wins for result in results), sum(result.cut_off or 0 for result in results)
        win_rate, (low, high) = wins / self.deals, wilson_interval(wins, self.deals)
        figures = {"win_rate": win_rate, "win_rate_low": low, "win_rate_high": high}
        for name, value in (figures | {"deals": self.deals, "cut_off": cut_off}).items():
            self.logger.record(f"eval/{name}", value)
        self.logger.dump(steps)
        if self.verbose:
            print(f"step {steps:>11,}: wins {rate_in_words(wins, self.deals)}")
        goes_on = True
        if win_rate > self.best_win_rate:
            self.best_win_rate = win_rate
            self._save_best()
            goes_on = self.callback_on_new_best is None or self.callback_on_new_best.on_step()
        return goes_on and self._on_event()

    def _save_best(self) -> None:
        if self.best_model_save_path is not None:
            self.model.save(content := io.BytesIO())
            write_atomically(Path(self.best_model_save_path) / "best_model.zip", content.getvalue())
