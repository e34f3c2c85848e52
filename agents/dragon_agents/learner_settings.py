"""Each learner's own settings, defaults, unit and labels. Reading them needs no torch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from dragon_agents.settings import MAX_ROLLOUT, Code, Count, Json, Settings, Whole, about

POLICIES = ("card", "mlp", "fast")
FIRST_TRAINING_DEAL = 1 << 32
_HOOKS = ("curriculum", "shaping")
_FAST_EVALUATIONS = 10  # in a long run, which would else spend most of its time on them


@dataclass(frozen=True, init=False)
class CompiledSettings(Settings):
    """What the learners of a compiled network share."""

    threads: Annotated[Whole | None, about("threads to train on; by default one for each core", 1, 256)] = (
        None
    )

    of_the_machine = ("threads",)

    @property
    def labels(self) -> list[str]:
        return [*super().labels, "features"]


@dataclass(frozen=True, init=False)
class _Rollouts(Settings):
    """What the two kinds of PPO share."""

    reward: Annotated[
        Literal["progress", "win"] | None,
        about("what the environment pays for; by default wins, where they are common"),
    ] = None
    shortcuts: Annotated[
        bool | None, about("the environment makes the forced moves, and asks only for choices")
    ] = None
    starts: Annotated[Count | None, about("train on only this many fixed deals", 1, 1_000_000)] = None
    curriculum: Annotated[
        Code, about("your function from the moves so far to a pool of starts, as module:function")
    ] = None
    rollout_steps: Annotated[Whole, about("steps of each game between updates", 2, MAX_ROLLOUT)] = 16
    epochs: Annotated[Whole, about("passes over each rollout", 1)] = 1
    gamma: Annotated[float, about("the discount of later rewards", 0, 1)] = 0.998
    gae_lambda: Annotated[float, about("the lambda of advantage estimation", 0, 1)] = 0.9
    clip_range: Annotated[
        float, about("how far an update may move the ratio of new to old probabilities from 1", 0, 100)
    ] = 0.2
    entropy_weight: Annotated[float, about("weight of the entropy bonus", 0, 100)] = 0.01
    value_weight: Annotated[float, about("weight of the value loss", 0, 100)] = 2.0

    def _idle(self) -> Iterator[tuple[str, str]]:
        yield from super()._idle()
        if self.curriculum is not None:
            yield "starts", "beside a curriculum"

    def _check(self) -> None:
        super()._check()
        for name, hook in self.hooks.items():
            if not isinstance(hook, str) or ":" not in hook:
                raise ValueError(f"{name} must be a function or 'module:function', not {hook!r:.60}")
        if (steps := self.envs * self.rollout_steps) > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps must be at most {MAX_ROLLOUT}")
        if self.budget is not None and self.budget < steps:
            raise ValueError("budget must hold at least one rollout, of envs times rollout_steps")
        if steps % self.batch_size:
            raise ValueError("batch_size must divide envs times rollout_steps")

    @property
    def hooks(self) -> dict[str, str]:
        return {name: hook for name in _HOOKS if (hook := getattr(self, name, None)) is not None}

    @property
    def labels(self) -> list[str]:
        return list(self.hooks)

    @property
    def unit(self) -> str:
        return "choices" if self.shortcuts else "the agent's own actions"

    def training_deals(self) -> range | None:
        """The fixed deals of `starts`. They are the same for every seed."""
        return None if self.starts is None else range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + self.starts)


@dataclass(frozen=True, init=False)
class PPOSettings(_Rollouts):
    """Those of MaskablePPO."""

    policy: Annotated[Code, about("card, mlp, fast, or your own as module:Class")] = "card"
    width: Annotated[Whole, about("numbers that describe a card; half an MLP's layer", 1, 1024)] = 32
    rounds: Annotated[Whole, about("times that each card reads its neighbours", 0, 16)] = 1
    derived: Annotated[bool, about("the per-card policy also reads the derived features")] = True
    observation: Annotated[
        Literal["planes", "compact", "cards"], about("the observation that a policy of your own reads")
    ] = "planes"
    policy_keywords: Annotated[Json | None, about("keywords for the class of your own policy, as JSON")] = (
        None
    )
    shaping: Annotated[
        Code, about("your function from a step of the batch to its rewards, as module:function")
    ] = None
    autoplay: Annotated[bool, about("the environment plays safe cards up")] = True
    reveal: Annotated[bool, about("show every card")] = False
    memory: Annotated[bool, about("the observation remembers the stock")] = True
    optimizer: Annotated[Literal["adam", "adamw"], about("the optimizer")] = "adam"
    weight_decay: Annotated[float, about("the weight decay of the optimizer adamw", 0, 100)] = 0.0
    max_grad_norm: Annotated[
        float, about("a gradient with a larger norm is scaled down to this one", 1e-6, 1e9)
    ] = 0.5

    implementation = "dragon_agents.ppo:PPOLearner"
    of_the_network = (
        *("policy", "policy_keywords", "observation", "width", "rounds", "derived"),
        *("shortcuts", "autoplay", "reveal", "memory"),
    )
    takes_callbacks = shares_generators = True

    def _defaults(self) -> dict[str, Any]:
        # Shortcuts play safe cards up, and reach into a stock that must be remembered.
        shortcuts = self.autoplay and self.memory if self.shortcuts is None else self.shortcuts
        # Progress pays for wandering through lost games, but it is needed where wins may be too rare.
        wins_are_common = shortcuts and self.policy in ("card", "fast") and self.rules is None
        return {"shortcuts": shortcuts, "reward": "win" if wins_are_common else "progress"}

    def _idle(self) -> Iterator[tuple[str, str]]:
        yield from super()._idle()
        if self.optimizer != "adamw":
            yield "weight_decay", "but with the optimizer adamw"
        if self.policy in POLICIES:
            yield from ((name, "but on a policy of your own") for name in ("observation", "policy_keywords"))
        else:
            yield "width", "on a policy of your own, which takes policy_keywords"
        if self.policy != "card":
            yield from ((name, "but on the per-card policy") for name in ("rounds", "derived"))
        if self.shortcuts:
            yield "autoplay", "with shortcuts, which play safe cards up themselves"
        if not any(rules.draw for rules in self.games):
            yield "memory", f"in {self.game}, which has no stock to draw from"

    def _check(self) -> None:
        if not isinstance(policy := self.policy, str) or not (policy in POLICIES or ":" in policy):
            raise ValueError(
                f"policy must be 'card', 'mlp', 'fast', a class or 'module:Class', not {policy!r:.60}"
            )
        super()._check()

    @property
    def env_id(self) -> str:
        return self.games[0].env_id if self.only_game else "SolitaireSuite-v0"

    def keywords(self) -> dict[str, Any]:
        """The environment keywords that the policy trains under."""
        keywords = {
            "mask": "useful",
            "repeats": "mask",
            "observation": {"card": "cards", "fast": "compact"}.get(self.policy, self.observation),
            "reward": self.reward,
            "autoplay": self.autoplay and not self.shortcuts,
            "reveal": self.reveal,
            "illegal": "ignore",
        }
        keywords |= {} if self.only_game else {"show_rules": True}  # so that its agent gets them in any game
        keywords |= {"shortcuts": True} if self.shortcuts else {}
        return keywords | ({} if self.memory else {"memory": False})


@dataclass(frozen=True, init=False)
class FastPPOSettings(CompiledSettings, _Rollouts):
    """Those of the compiled PPO."""

    thinning: Annotated[float, about("how readily fast-ppo skips steps of small advantage", 0, 100)] = 2.0
    entropy_decay: Annotated[float, about("the share of the entropy bonus that goes by the end", 0, 1)] = 0.9
    muon: Annotated[bool, about("the square matrices learn by Muon, and not by Adam")] = True
    luck_out: Annotated[bool, about("take the luck of the shown cards out of the advantages")] = True
    settled: Annotated[
        float, about("stop most games when the doubt of a win falls to this share of its highest", 0, 1)
    ] = 0.4

    implementation = "dragon_agents.fast_ppo:FastPPOLearner"

    def _defaults(self) -> dict[str, Any]:
        defaults = {"rollout_steps": 32, "batch_size": 1024, "learning_rate": 0.01, "warmup": 0.02}
        defaults |= {"gae_lambda": 0.8, "entropy_weight": 0.12, "value_weight": 8.0}
        if all(rules.same_suit and not rules.draw for rules in self.games):
            # Cards show every few moves, and their luck swamps the advantages, so it leans on the value.
            defaults |= {"gae_lambda": 0.6}
        return defaults | {
            "shortcuts": True,
            "reward": "win" if self.rules is None else "progress",
            "eval_every": max(self.length // _FAST_EVALUATIONS, Settings.eval_every),
        }

    def _check(self) -> None:
        if not self.shortcuts:
            raise ValueError("fast-ppo always plays with shortcuts")
        super()._check()


@dataclass(frozen=True, init=False)
class JudgeSettings(CompiledSettings):
    """Those of the judge's expert iteration."""

    nodes: Annotated[Whole, about("positions that a search in self-play may value", 1, 2000)] = 32
    trace: Annotated[
        float, about("the lambda of the value targets, from one turn of a card to the next", 0, 1)
    ] = 0.5
    outcomes: Annotated[
        Whole,
        about("the most outcomes of a turn that are valued, to take its luck out of the targets", 1, 100),
    ] = 24

    implementation = "dragon_agents.judge_learner:JudgeLearner"
    keeps_last = True  # only the end of a run calibrates it

    @property
    def labels(self) -> list[str]:
        return [*super().labels, "search"]

    @property
    def unit(self) -> str:
        return "turns"
