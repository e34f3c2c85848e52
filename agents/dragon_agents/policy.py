"""The per-card policy: one small network, shared by every card and every move."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from dragon_agents import features, graph
from dragon_env.engine.cards import N_ACTIONS
from dragon_env.engine.observe import COMPACT_SIZE
from dragon_env.engine.rules import find_rules

_NO_MOVE = -1e4  # the logit of padding: its probability is exactly 0, and 0 times it is finite


def _gather(shared: Tensor, cards: Tensor, links: Tensor) -> Tensor:
    """For each row of `links`, the rows that it names, side by side."""
    rows = torch.cat([shared, cards]).index_select(0, links.flatten())
    return rows.view(len(links), links.shape[1] * cards.shape[1])


class CardNetwork(nn.Module):
    """Each card reads its neighbours for some rounds; each move then reads the cards that it touches."""

    def __init__(self, links: int, width: int, rounds: int) -> None:
        super().__init__()
        head = 2 * width
        message = max(width // 4, 1)  # narrow, as reading the neighbours is most of the cost
        self.shared_rows = nn.Parameter(0.5 * torch.randn(graph.SHARED_ROWS, width))
        self.shared_messages = nn.Parameter(0.5 * torch.randn(rounds, graph.SHARED_ROWS, message))
        self.embed = nn.Linear(features.CARD_FEATURES, width)
        self.write = nn.ModuleList(nn.Linear(width, message, bias=False) for _ in range(rounds))
        self.read = nn.ModuleList(nn.Linear(links * message, width, bias=False) for _ in range(rounds))
        self.table = nn.Sequential(nn.Linear(width + features.TABLE_FEATURES, head), nn.ReLU())
        self.value = nn.Sequential(nn.Linear(head, head), nn.ReLU(), nn.Linear(head, 1))
        self.move_cards = nn.Linear(graph.MOVE_LINKS * width, head, bias=False)
        self.move_kind = nn.Linear(features.MOVE_FEATURES, head)
        self.move_table = nn.Linear(head, head, bias=False)
        last = nn.Linear(width, 1, bias=False)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(head, width), nn.ReLU(), last)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.orthogonal_(module.weight, 0.1 if module is last or module is self.value[-1] else 1.0)

    def forward(self, batch: Any) -> tuple[Tensor, Tensor]:
        """A logit for each move and a value for each position of a `Graph` of tensors."""
        cards = self.embed(batch.cards).relu_()
        for shared, write, read in zip(self.shared_messages, self.write, self.read, strict=True):
            cards = (cards + read(_gather(shared, write(cards), batch.card_links))).relu_()
        total = cards.new_zeros(len(batch.tables), cards.shape[1]).index_add_(0, batch.card_owners, cards)
        tables = self.table(torch.cat([total / 16, batch.tables], dim=1))
        moves = self.move_cards(_gather(self.shared_rows, cards, batch.move_links)) + self.move_kind(
            batch.moves
        )
        moves = moves + self.move_table(tables).index_select(0, batch.move_owners)
        return self.score(moves).flatten(), self.value(tables)


def _as_numpy(values: Any) -> np.ndarray:
    return values.cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)


class CardPolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy for `observation="compact"`. It scores only the moves in the mask."""

    def __init__(self, *args: Any, game: str = "dragon", width: int = 32, rounds: int = 1, **kwargs: Any):
        self.rules, self.width, self.rounds = find_rules(game), width, rounds
        super().__init__(*args, **kwargs)
        if self.observation_space.shape != (COMPACT_SIZE,):
            raise ValueError('CardPolicy needs an environment made with observation="compact"')

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CardNetwork(graph.card_links(self.rules), self.width, self.rounds)
        self.optimizer = self.optimizer_class(
            self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs}
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"game": self.rules.name, "width": self.width, "rounds": self.rounds}
        return super()._get_constructor_parameters() | ours

    def _score(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities and their actions, a padded row for each position; and values."""
        observations = _as_numpy(observations)
        masks = np.ones((len(observations), N_ACTIONS)) if masks is None else _as_numpy(masks)
        arrays = graph.build_graph(self.rules, observations, masks)
        batch: Any = graph.Graph(*(torch.from_numpy(array).to(self.device) for array in arrays))  # type: ignore[arg-type]
        logits, values = self.network(batch)
        shape = len(observations), int(arrays.move_columns.max(initial=0)) + 1
        cells = batch.move_owners, batch.move_columns
        actions = batch.move_actions.new_full(shape, N_ACTIONS).index_put_(cells, batch.move_actions)
        return logits.new_full(shape, _NO_MOVE).index_put(cells, logits).log_softmax(1), actions, values

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, ...]:  # type: ignore[override]
        log_probs, actions, values = self._score(obs, action_masks)
        columns = log_probs.argmax(1, keepdim=True) if deterministic else log_probs.exp().multinomial(1)
        chosen = actions.gather(1, columns).flatten() % N_ACTIONS  # an empty mask gives action 0
        return chosen, values, log_probs.gather(1, columns).flatten()

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, offered, values = self._score(obs, action_masks)
        chosen = (log_probs * (offered == actions.view(-1, 1))).sum(1)
        return values, chosen, -(log_probs.exp() * log_probs).sum(1)

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Tensor:
        return self(observation, deterministic, action_masks)[0]

    def log_probabilities(self, obs: Any, action_masks: Any) -> Tensor:
        """A column for every action."""
        log_probs, actions, _ = self._score(obs, action_masks)
        logits = log_probs.new_full((len(actions), N_ACTIONS + 1), _NO_MOVE).scatter(1, actions, log_probs)
        return logits[:, :N_ACTIONS]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.log_probabilities(obs, action_masks))

    def predict_values(self, obs: Any) -> Tensor:
        return self._score(obs, np.zeros((len(obs), N_ACTIONS), np.bool_))[2]
