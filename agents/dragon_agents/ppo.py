"""The default learner: sb3-contrib's MaskablePPO as it comes, on the compiled batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv

from dragon_agents import agent, names, torch_storage
from dragon_agents.feature_policy import FeaturePolicy
from dragon_agents.learner_settings import PPOSettings
from dragon_agents.learners import Run
from dragon_agents.memory import keep_freed_memory
from dragon_agents.sb3_logs import run_logger
from dragon_agents.shaping import Shaping
from dragon_agents.storage import Stored
from dragon_env.learning import POLICY_LAYOUT
from dragon_env.sb3 import WinRateCallback, make_vec_env
from dragon_env.toolkit import WeightsHeader


def _check_device(device: str) -> None:
    if device != "auto":
        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ValueError(f"cannot use device {device!r}: {str(error).splitlines()[0]}") from None


def _with_optimizer(policy_keywords: dict[str, Any], settings: PPOSettings) -> dict[str, Any]:
    # With so small a network, the optimizer's many little operations would cost a twentieth of the run.
    keywords = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}} | policy_keywords
    if settings.optimizer == "adamw":
        keywords["optimizer_class"] = torch.optim.AdamW
        keywords["optimizer_kwargs"] = {"weight_decay": settings.weight_decay} | keywords["optimizer_kwargs"]
    return keywords


def _seeds(settings: PPOSettings, steps_done: int) -> list[int]:
    """For the deals, and for torch. A resumed run gets new ones."""
    return np.random.SeedSequence([settings.seed, steps_done]).generate_state(2, np.uint64).tolist()


def _batch(settings: PPOSettings, **changes: Any) -> VecEnv:
    games, starts = None if settings.only_game else settings.games, settings.training_deals()
    keywords = settings.keywords() | changes
    return make_vec_env(settings.env_id, settings.envs, games=games, starts=starts, **keywords)


def make_model(settings: PPOSettings, device: str = "auto", steps_done: int = 0) -> MaskablePPO:
    """An untrained model on a fresh batch."""
    keep_freed_memory()
    envs, (deal_seed, torch_seed) = _batch(settings), _seeds(settings, steps_done)
    policy_class, policy_keywords = agent.policy_recipe(settings)
    model = MaskablePPO(
        policy_class,
        envs,
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout_steps,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        ent_coef=settings.entropy_weight,
        vf_coef=settings.value_weight,
        stats_window_size=1000,
        max_grad_norm=settings.max_grad_norm,
        policy_kwargs=_with_optimizer(policy_keywords, settings),
        seed=torch_seed % 2**32,
        device=device,
    )
    envs.seed(deal_seed)
    model.num_timesteps = steps_done
    return model


class _RunCallback(WinRateCallback):
    """Evaluates when the run asks, which is between rollouts, and tells the run of each whole rollout.

    A rollout that would pass the budget is broken off, and not learned from.
    """

    model: MaskablePPO

    def __init__(self, run: Run) -> None:
        super().__init__(deals=run.settings.eval_deals, verbose=0)
        self.run = run

    def validation_wins(self) -> int:
        self.model.num_timesteps = self.run.steps  # without those of a rollout that was broken off
        self.evaluate()
        results = self.history.pop()  # the run keeps the figures, and the games would fill the memory
        return results.wins if self.run.settings.only_game else sum(one.wins for one in results)

    def _on_rollout_start(self) -> None:
        self.goes_on, self.steps, self.environment_steps = self.run.goes_on(), 0, 0

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        self.steps += len(infos)
        self.environment_steps += sum(info["steps"] for info in infos) if "steps" in infos[0] else len(infos)
        return self.goes_on and self.run.has_room(self.environment_steps)

    def _on_rollout_end(self) -> None:
        buffer = self.model.rollout_buffer
        for name, outputs in (("value", buffer.returns), ("policy", buffer.log_probs)):
            if not np.isfinite(outputs).all():
                raise self.run.diverged(f"the network's {name}")
        self.model.lr_schedule = FloatSchedule(self.run.count(self.steps, int(self.environment_steps)))


class PPOLearner:
    load = staticmethod(agent.stored_agent)
    open_log = staticmethod(run_logger)

    def __init__(
        self, settings: PPOSettings, device: str, steps_done: int, callbacks: Sequence[Any] = ()
    ) -> None:
        _check_device(device)
        if not isinstance(callbacks, Sequence) or not all(isinstance(one, BaseCallback) for one in callbacks):
            raise ValueError("callbacks must be a list of Stable-Baselines3's BaseCallback")
        self.settings, self.callbacks = settings, callbacks
        self.model = make_model(settings, device, steps_done)
        self.policy: Any = self.model.policy
        vars(self.model)["protocol_labels"] = settings.labels  # for a zip that a callback saves
        self.labels = getattr(self.policy, "network_labels", ())
        agent.label(self.policy, settings, settings.keywords())
        self.batches: list[Any] = [self.model.env]
        if settings.shaping is not None:
            self.batches.append(twin := _batch(settings, observation="compact"))
            twin.seed(_seeds(settings, steps_done)[0])
            self.callbacks = [Shaping(names.find(settings.shaping), twin), *callbacks]

    def broken_weights(self) -> str | None:
        return next((name for name, one in self.policy.named_parameters() if not one.isfinite().all()), None)

    def save(self, path: Path, header: WeightsHeader, with_optimizer: bool) -> None:
        if isinstance(self.policy, FeaturePolicy):
            header = header.model_copy(update={"layout": POLICY_LAYOUT})
        torch_storage.save(path, header, self.policy, self.policy.optimizer if with_optimizer else None)

    def restore(self, stored: Stored, with_optimizer: bool) -> None:
        self.policy.was_loaded = True  # so that a zip which a callback saves claims no count of moves
        torch_storage.restore(stored, self.policy, self.policy.optimizer if with_optimizer else None)

    def set_starts(self, pool: Any) -> None:
        for envs in self.batches:
            envs.env_method("set_starts", pool)

    def validation_wins(self) -> int:
        return self.watch.validation_wins()

    def learn(self, run: Run) -> None:
        model, self.watch = self.model, _RunCallback(run)
        model.set_logger(run.logger)
        most_steps = max(self.settings.length - model.num_timesteps, 0)
        model.learn(most_steps, [self.watch, *self.callbacks], reset_num_timesteps=False)
        run.logger.dump(run.steps)  # the last update's
