"""Networks as policies for MaskablePPO: the per-card one, the stock one, and a user's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

import dragon_env
from dragon_agents.network import N_ACTIONS, NO_MOVE, CardNetwork
from dragon_agents.settings import SUITE, is_suite
from dragon_env.toolkit import CARD_COLUMNS, as_cards, find_rules

_ROW_SHAPES = (124,), (1510,)  # compact and planes
_ROW_SHAPES_WITH_RULES = (144,), (1980,)
_FIXED = {
    "activation_fn": nn.ReLU,
    "ortho_init": True,
    "share_features_extractor": True,
    "features_extractor_class": FlattenExtractor,
}
"""The stock policy's settings, as they are in the per-card network."""


def _padded(logits: Tensor, owners: Tensor, actions: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """What `_score` returns, from a logit for each move on offer, in the order of their positions."""
    counts = owners.bincount(minlength=len(values))
    cells = owners, torch.arange(len(logits), device=logits.device) - (counts.cumsum(0) - counts)[owners]
    shape = len(values), max([1, *counts.tolist()])
    return (
        logits.new_full(shape, NO_MOVE).index_put(cells, logits).log_softmax(1),
        actions.new_full(shape, N_ACTIONS).index_put_(cells, actions),
        values.view(-1, 1),
    )


class _NetworkPolicy(MaskableActorCriticPolicy):
    """A policy that is one `network`, which scores the moves and values the position."""

    was_loaded = False
    """Whether it has been given weights, whose training `WinRateCallback` cannot have counted."""

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        self.was_loaded = True
        return super().load_state_dict(*args, **kwargs)

    def _new_network(self) -> nn.Module:
        raise NotImplementedError

    def _score(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities and their actions, a padded row for each position; and a column of values."""
        raise NotImplementedError

    def _build(self, lr_schedule: Schedule) -> None:
        self.network: Any = self._new_network()
        self.optimizer = self.optimizer_class(
            self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs}
        )

    @property
    def device(self) -> torch.device:
        """The stock property walks through the modules, which is slow beside so small a network."""
        return self.optimizer.param_groups[0]["params"][0].device

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training:  # `predict` sets it at every call, module by module
            self.train(mode)

    def _tensor(self, values: Any) -> Tensor:
        # Through a copy, as torch warns of an array that cannot be written to.
        return (values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))).to(self.device)

    def _masks(self, masks: Any, positions: int) -> Tensor:
        masks = np.ones((positions, N_ACTIONS), np.bool_) if masks is None else masks
        return self._tensor(masks).bool().reshape(positions, N_ACTIONS)

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, ...]:  # type: ignore[override]
        log_probs, actions, values = self._score(obs, action_masks)
        if (log_probs.sum() + values.sum()).isnan():  # or the most likely move would be the first
            raise ValueError(f"the network's {'value' if values.isnan().any() else 'policy'} is NaN")
        if deterministic:
            columns = log_probs.argmax(1, keepdim=True)
        else:  # torch is six times slower for a single draw, and `exp` is slow at the padding
            columns = log_probs.softmax(1).multinomial(2, replacement=True)[:, :1]
        chosen = actions.gather(1, columns).flatten() % N_ACTIONS  # an empty mask gives action 0
        return chosen, values, log_probs.gather(1, columns).flatten()

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, offered, values = self._score(obs, action_masks)
        taken = offered == actions.view(-1, 1)
        chosen = torch.where(taken.any(1), (log_probs * taken).sum(1), NO_MOVE)
        return values, chosen, -(log_probs.softmax(1) * log_probs).sum(1)

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Tensor:
        return self(observation, deterministic, action_masks)[0]

    def log_probabilities(self, obs: Any, action_masks: Any) -> Tensor:
        """A column for every action."""
        log_probs, actions, _ = self._score(obs, action_masks)
        logits = log_probs.new_full((len(actions), N_ACTIONS + 1), NO_MOVE).scatter(1, actions, log_probs)
        return logits[:, :N_ACTIONS]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.log_probabilities(obs, action_masks))

    def predict_values(self, obs: Any) -> Tensor:
        return self._score(obs, None)[2]


def _is_readable(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict):
        return space.keys() >= CARD_COLUMNS.keys()
    return space.shape in (*_ROW_SHAPES, *_ROW_SHAPES_WITH_RULES)


def _tells_rules(space: spaces.Space[Any]) -> bool:
    return (
        "rules" in space.spaces if isinstance(space, spaces.Dict) else space.shape in _ROW_SHAPES_WITH_RULES
    )


def _rules_of(note: Mapping[str, Any], game: str | None) -> dragon_env.Rules | None:
    """Of a policy's one game, by its environment's note and by what it was told. None for the suite."""
    if noted := note.get("rules"):
        dragon_env.register(rules := dragon_env.Rules.from_dict(noted))
        if game is not None and not is_suite(game) and find_rules(game) != rules:
            raise ValueError(f"CardPolicy was given the game {game}, but its environment plays {rules.name}")
        game = game or rules.name
    if "games" in note and not (game is None or is_suite(game)):
        raise ValueError(f"CardPolicy was given the game {game}, but its environment plays many")
    # Older zips have no note, and those that name no game hold a network for Dragon.
    return None if "games" in note or is_suite(game) else find_rules(game or "dragon")


class CardPolicy(_NetworkPolicy):
    """`CardNetwork` as a MaskablePPO policy, for the observations `planes`, `compact` and `cards`.

    It finds its game from the note that our environments leave on their action space. From
    `SolitaireSuite-v0` it has none, and plays any game whose observation tells the rules.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        *args: Any,
        game: str | None = None,
        width: int = 32,
        rounds: int = 1,
        derived: bool = True,
        **kwargs: Any,
    ):
        for name in ("net_arch", "features_extractor_kwargs"):
            if kwargs.get(name) not in (
                None,
                {},
                {"pi": [64, 64], "vf": [64, 64]},
            ):  # a saved policy has that
                raise ValueError(f"{name} has no effect on CardPolicy: give width and rounds")
        if not _is_readable(observation_space):
            raise ValueError('CardPolicy reads observation="planes", "compact" or "cards", as they come')
        if action_space != spaces.Discrete(N_ACTIONS):
            raise ValueError(
                f"CardPolicy needs the environment's own {N_ACTIONS} actions, not {action_space}"
            )
        note = getattr(action_space, "made_with", {})
        # Earlier releases ignored these settings, and what they stored must still load.
        for name, value in _FIXED.items() if "release" in note else ():
            if kwargs.get(name, value) != value:
                raise ValueError(f"{name} has no effect on CardPolicy: give width and rounds")
        self.rules = _rules_of(note, game)
        self.game = self.rules and self.rules.name
        self._knows_its_game = bool(game or note.keys() & {"rules", "games"})
        self._built_for = self.game or SUITE
        self.width, self.rounds, self.derived = width, rounds, derived
        self.network_labels = ["features"] * derived
        super().__init__(observation_space, action_space, *args, **kwargs)
        if self.network.reads_rules and not _tells_rules(observation_space):
            raise ValueError("in the suite's games, CardPolicy reads the rules: leave show_rules=False out")

    def _new_network(self) -> nn.Module:
        return CardNetwork(self._built_for, self.width, self.rounds, self.derived)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"game": self._built_for, "width": self.width, "rounds": self.rounds, "derived": self.derived}
        return {
            name: one for name, one in super()._get_constructor_parameters().items() if name not in _FIXED
        } | ours

    def _cards(self, observations: Any) -> dict[str, Tensor]:
        if not (self._knows_its_game or self.was_loaded):
            raise ValueError(
                "CardPolicy cannot tell its game, as a wrapper has replaced the action space: "
                'give policy_kwargs={"game": ...}'
            )
        if not isinstance(observations, Mapping):
            if self.rules:  # a copy of this policy may be in a process that lacks them
                dragon_env.register(self.rules)
            rows = observations.cpu().numpy() if isinstance(observations, Tensor) else observations
            observations = {key: torch.from_numpy(array) for key, array in as_cards(self.game, rows).items()}
        keys = [*CARD_COLUMNS, *["rules"] * self.network.reads_rules]
        cards = {key: self._tensor(observations[key]) for key in keys}
        if cards["cards"].is_floating_point() and cards["cards"].frac().any():
            raise ValueError("CardPolicy reads observations as they come, but these have been scaled")
        return cards

    def _score(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        cards = self._cards(observations)
        graph = self.network.graph(cards, self._masks(masks, len(cards["cards"])))
        logits, values = self.network.score_moves(graph)
        return _padded(logits, graph.move_owners, graph.actions, values)

    def predict_values(self, obs: Any) -> Tensor:
        cards = self._cards(obs)
        return self._score(cards, np.zeros((len(cards["cards"]), N_ACTIONS), np.bool_))[2]


class FlatPolicy(_NetworkPolicy):
    """The stock `MlpPolicy`, weight for weight, without its slow softmax over actions outside the mask."""

    _build = MaskableActorCriticPolicy._build
    device = MaskableActorCriticPolicy.device

    def _score(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        for_moves, for_value = self.mlp_extractor(self.extract_features(self._tensor(observations)))
        owners, actions = self._masks(masks, len(observations)).nonzero().unbind(1)
        logits = self.action_net(for_moves)[owners, actions]
        return _padded(logits, owners, actions, self.value_net(for_value))


class ModulePolicy(_NetworkPolicy):
    """A user's `nn.Module`, from observations and masks to logits and values, as a MaskablePPO policy."""

    def __init__(self, *args: Any, module: type[nn.Module], module_keywords: dict[str, Any], **kwargs: Any):
        self.module, self.module_keywords = module, module_keywords
        super().__init__(*args, **kwargs)

    def _new_network(self) -> nn.Module:
        return self.module(self.observation_space, **self.module_keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"module": self.module, "module_keywords": self.module_keywords}
        return super()._get_constructor_parameters() | ours

    def _score(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        if isinstance(observations, Mapping):
            observations = {key: self._tensor(array).float() for key, array in observations.items()}
            count = len(next(iter(observations.values())))
        else:
            observations, count = self._tensor(observations).float(), len(observations)
        masks = self._masks(masks, count)
        outputs = self.network(observations, masks)
        shapes = [tuple(output.shape) for output in outputs] if isinstance(outputs, tuple | list) else []
        if shapes not in ([masks.shape, (count,)], [masks.shape, (count, 1)]):
            raise ValueError(f"{self.module.__name__} must return logits (n, {N_ACTIONS}) and values (n,)")
        logits, values = outputs
        actions = torch.arange(N_ACTIONS, device=self.device).expand(count, N_ACTIONS)
        # The largest logit in the mask becomes 0, so that none can sink below those outside it.
        highest = logits.detach().masked_fill(~masks, -torch.inf).amax(1, keepdim=True).nan_to_num(neginf=0)
        return (logits - highest).masked_fill(~masks, NO_MOVE).log_softmax(1), actions, values.view(count, 1)
