"""The per-card network, in plain torch: one small set of weights, shared by every card and every move."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragon_agents import inputs
from dragon_agents.inputs import Inputs, column
from dragon_agents.settings import is_suite
from dragon_env.toolkit import RULE_COLUMNS, find_rules

N_ACTIONS = 417
NO_MOVE = -1e4
"""The logit of an action outside the mask: its probability is exactly 0, and 0 times it is finite."""

_CARDS, _PILES, _TO_FOUNDATION = 52, 7, 7
_FOUNDATION, _UNSEEN, _ABSENT = 7, 10, 11  # places
# A link is a card's row, or 52 for nothing, or 53 for some unseen card.
_NO_CARD, _LINK_VALUES = 52, 54
# Only cards in play get a row of their own. These three rows, which come first, stand for all else.
_NOTHING, _AN_UNSEEN_CARD, _A_CARD_AT_HOME = range(3)
_SHARED_ROWS = 3
_MOVE_LINKS = 4
_MOVE_INPUTS = 26

Observations = dict[str, Tensor]


class Graph(NamedTuple):
    """A batch of positions, as far as it can be worked out with no weights. Owners are its positions."""

    cards: Tensor
    card_links: Tensor
    card_owners: Tensor
    tables: Tensor
    moves: Tensor
    move_links: Tensor
    move_owners: Tensor
    actions: Tensor


def _gather(shared: Tensor, cards: Tensor, links: Tensor) -> Tensor:
    """For each row of `links`, the rows that it names, side by side."""
    rows = torch.cat([shared, cards]).index_select(0, links.flatten())
    return rows.view(links.shape[0], links.shape[1] * cards.shape[1])


class CardNetwork(nn.Module):
    """Each card reads its neighbours for some rounds; each move then reads the cards that it touches.

    Without `derived`, it reads only the plain facts of `observation="cards"`. For "suite", and for
    each of its games, it is one and the same network, which reads the rules from the observation.
    """

    row_of_place: Tensor

    def __init__(self, game: str = "dragon", width: int = 32, rounds: int = 1, derived: bool = True) -> None:
        super().__init__()
        self.derived, self.reads_rules = derived, is_suite(game) or find_rules(game).in_suite
        self.same_suit = not self.reads_rules and find_rules(game).same_suit
        self.draws = self.reads_rules or find_rules(game).draw > 0
        rule_inputs = inputs.RULE_INPUTS * self.reads_rules
        self.card_inputs = Inputs(inputs.card_inputs, ("cards", "derived_cards"), derived)
        self.table_inputs = Inputs(inputs.table_inputs, ("table", "derived_table"), derived)
        self.source_inputs = Inputs(inputs.source_inputs, ("cards", "derived_cards"), derived)
        self.target_inputs = Inputs(inputs.target_inputs, ("piles",), derived)
        self.talon_inputs = Inputs(inputs.talon_inputs, ("derived_talon",), derived)
        row_of_place = torch.full((_ABSENT + 1,), _SHARED_ROWS)
        row_of_place[[_FOUNDATION, _UNSEEN, _ABSENT]] = torch.tensor(
            [_A_CARD_AT_HOME, _AN_UNSEEN_CARD, _NOTHING]
        )
        self.register_buffer("row_of_place", row_of_place, persistent=False)
        links = (5 if self.same_suit else 9) + 2 * (derived and (self.same_suit or self.reads_rules))
        head = 2 * width
        message = max(width // 4, 1)  # narrow, as reading the neighbours is most of the cost
        self.shared_rows = nn.Parameter(0.5 * torch.randn(_SHARED_ROWS, width))
        self.shared_messages = nn.Parameter(0.5 * torch.randn(rounds, _SHARED_ROWS, message))
        self.embed = nn.Linear(self.card_inputs.size, width)
        self.write = nn.ModuleList(nn.Linear(width, message, bias=False) for _ in range(rounds))
        self.read = nn.ModuleList(nn.Linear(links * message, width, bias=False) for _ in range(rounds))
        if self.reads_rules:
            self.embed_rules = nn.Linear(rule_inputs, width, bias=False)
        table_inputs = _PILES + self.table_inputs.size + rule_inputs
        self.table = nn.Sequential(nn.Linear(width + table_inputs, head), nn.ReLU())
        self.value = nn.Sequential(nn.Linear(head, head), nn.ReLU(), nn.Linear(head, 1))
        self.move_cards = nn.Linear(_MOVE_LINKS * width, head, bias=False)
        self.move_kind = nn.Linear(_MOVE_INPUTS, head)
        self.move_table = nn.Linear(head, head, bias=False)
        last = nn.Linear(width, 1, bias=False)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(head, width), nn.ReLU(), last)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.orthogonal_(module.weight, 0.1 if module is last or module is self.value[-1] else 1.0)

    def forward(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of all 417 actions and the value, for each position of a batch."""
        graph = self.graph(observations, masks)
        logits, values = self.score_moves(graph)
        return logits.new_full(masks.shape, NO_MOVE).index_put(
            (graph.move_owners, graph.actions), logits
        ), values

    def score_moves(self, graph: Graph) -> tuple[Tensor, Tensor]:
        """A logit for each move of a graph, and a value for each of its positions."""
        cards = self.card_inputs.through(self.embed, graph.cards)
        if self.reads_rules:
            rules = self.embed_rules(graph.tables[:, -inputs.RULE_INPUTS :])
            cards.add_(rules.index_select(0, graph.card_owners))
        cards.relu_()
        for shared, write, read in zip(self.shared_messages, self.write, self.read, strict=True):
            cards = read(_gather(shared, write(cards), graph.card_links)).add_(cards).relu_()
        total = cards.new_zeros(graph.tables.shape[0], cards.shape[1]).index_add(0, graph.card_owners, cards)
        tables = self.table(torch.cat([total / 16, graph.tables], 1))
        moves = self.move_cards(_gather(self.shared_rows, cards, graph.move_links))
        moves.add_(self.move_kind(graph.moves)).add_(
            self.move_table(tables).index_select(0, graph.move_owners)
        )
        return self.score(moves)[:, 0], self.value(tables)[:, 0]

    def graph(self, observations: Observations, masks: Tensor) -> Graph:
        """The cards in play and the moves in the masks. Nothing is spent on any others."""
        in_play, rows = self._rows(observations["cards"])
        owners = in_play.div(_CARDS, rounding_mode="trunc")
        links = self._card_links(observations, in_play, owners).add_(_LINK_VALUES * owners[:, None])
        links = rows.flatten().index_select(0, links.flatten()).view(links.shape)
        face_down = observations["piles"][:, :, column("piles", "face_down")] / 3
        rules = [inputs.rule_inputs(observations["rules"])] if self.reads_rules else []
        tables = torch.cat([face_down, self.table_inputs(observations), *rules], 1)
        movers, actions = masks.nonzero().unbind(1)
        moves, touched = self._moves(observations, rows, movers, actions)
        cards = self.card_inputs.columns(observations, in_play)
        return Graph(cards, links, owners, tables, moves, touched, movers, actions)

    def _rows(self, cards: Tensor) -> tuple[Tensor, Tensor]:
        """The cards in play, numbered through the batch; and for each position, the row of every link."""
        places = cards[:, :, column("cards", "place")].long()
        shared = self.row_of_place.index_select(0, places.flatten())
        in_play = shared == _SHARED_ROWS
        rows = torch.where(in_play, in_play.cumsum(0) + (_SHARED_ROWS - 1), shared).view(places.shape)
        rows = functional.pad(functional.pad(rows, (0, 1), value=_NOTHING), (0, 1), value=_AN_UNSEEN_CARD)
        return in_play.nonzero()[:, 0], rows

    def _card_links(self, observations: Observations, in_play: Tensor, owners: Tensor) -> Tensor:
        links = observations["links"].flatten(0, 1).index_select(0, in_play).long()
        other_colour = column("links", "higher_a")  # these links on do not matter when building in suit
        if self.reads_rules:
            same_suit = observations["rules"][:, RULE_COLUMNS.index("same_suit")].index_select(0, owners) > 0
            links[:, other_colour:].masked_fill_(same_suit[:, None], _NO_CARD)
        elif not self.same_suit:
            return links
        parts = [links if self.reads_rules else links[:, :other_colour]]
        if self.derived:
            parts.append(observations["derived_links"].flatten(0, 1).index_select(0, in_play).long())
        return torch.cat(parts, 1)

    def _moves(
        self, observations: Observations, rows: Tensor, movers: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each move's inputs, and the rows of the four cards that it touches."""
        card, to = actions // 8, actions % 8
        deals, goes_up = (card == _NO_CARD)[:, None], (to == _TO_FOUNDATION)[:, None]
        card_rows = _CARDS * movers + card.clamp(max=_CARDS - 1)
        pile_rows = _PILES * movers + to.clamp(max=_PILES - 1)
        facts = observations["cards"].flatten(0, 1).index_select(0, card_rows)
        source = self.source_inputs(observations, card_rows)
        target = self.target_inputs(observations, pile_rows) * ~goes_up
        bottom, covers, king, in_pile, in_talon, index = (
            facts[:, column("cards", name), None]
            for name in ("is_bottom", "covers", "is_king", "in_pile", "in_talon", "talon_index")
        )
        onto_empty = target[:, :1] * torch.cat([bottom, covers, king * in_pile], 1)
        talon = source.new_zeros(source.shape[0], self.talon_inputs.size // 2)
        if self.draws and self.derived:
            talon_rows = observations["derived_talon"].shape[1] * movers + index[:, 0].long()
            built, up = self.talon_inputs(observations, talon_rows).chunk(2, 1)
            talon = torch.where(goes_up, up, built) * in_talon
        kinds = torch.cat([goes_up.float(), source[:, :2], target, source[:, 2:], onto_empty, talon], 1)

        piles = observations["piles"].long()
        tops = piles[:, :, column("piles", "top")]
        links = observations["links"].flatten(0, 1).index_select(0, card_rows).long()
        under, pile_top = links[:, column("links", "under")], links[:, column("links", "pile_top")]
        touched = torch.stack([card, tops.flatten().index_select(0, pile_rows), under, pile_top], 1)
        # Dealing the reserve touches the tops that it lands on.
        landing = torch.where(piles[:, :, column("piles", "under_reserve")] > 0, tops, _NO_CARD)
        touched = torch.where(deals, landing[:, :_MOVE_LINKS].index_select(0, movers), touched)
        touched = rows.flatten()[touched + _LINK_VALUES * movers[:, None]]
        is_target = torch.arange(_MOVE_LINKS, device=actions.device) == 1
        touched = torch.where(goes_up & is_target, _A_CARD_AT_HOME, touched)
        return torch.cat([deals.float(), kinds * ~deals], 1), touched
