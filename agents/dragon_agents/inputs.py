"""What the per-card network makes of the columns of `observation="cards"`.

Stored weights depend on the order and the scale of each list here.
"""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from dragon_env.toolkit import CARD_COLUMNS, RULE_COLUMNS

Formula = Callable[..., list[Any]]
RULE_INPUTS = 8


def card_inputs(card: Any, derived: Any) -> list[Any]:
    return [
        *(card.rank / 6 - 1, card.is_king, card.home_gap / 6),
        *(derived.goes_up, derived.goes_up_second, derived.fits_a_card, derived.fits_an_empty_pile),
        *(derived.lead / 2, derived.twin_in_pile, derived.twin_unseen),
        *(card.is_top, card.above / 8, derived.heads_a_run, derived.breaks / 4, derived.in_order),
        *(card.is_bottom, card.covers, card.covered / 3, card.pile_face_down / 3),
        *((card.pile_index - card.pile_face_down) / 8, card.under_reserve, card.face_down),
        *(derived.higher_above, derived.higher_buried),
        *(card.in_talon + card.talon_index / 12, derived.reachable, card.waste_top),
        derived.draw_phase - card.in_talon,
        *(derived.frees_on, derived.frees_a_pile, derived.frees_a_card),
        *(derived.frees_itself, derived.frees_a_place),
        *(derived.frees_length / 3, derived.frees_ups / 2, derived.frees_depth / 3, derived.frees_blocked),
        *(derived.awaits_on, derived.awaits_a_pile, derived.awaits_a_card),
        *(derived.awaits_nothing, derived.awaits_itself, derived.awaits_length / 3, derived.awaits_blocked),
    ]


def _prospects(columns: Any, prefix: str = "") -> list[Any]:
    scales = {"going_up": 2, "wanted": 3, "helpers": 2, "deepest_helped": 3, "going_up_second": 2}
    return [getattr(columns, prefix + name) / scale for name, scale in scales.items()]


def table_inputs(table: Any, derived: Any) -> list[Any]:
    """The network reads these after each pile's face-down cards."""
    return [
        *(table.has_empty_pile, table.empty_piles / 2, table.empty_under_reserve, table.has_reserve),
        *(table.face_down / 10, table.all_face_up, table.home / 26),
        *(
            (table.stock + table.waste) / 12,
            table.waste / 12,
            table.has_talon_unseen,
            table.talon_unseen / 12,
        ),
        *(derived.waste_in_threes, derived.reachable / 12, *_prospects(derived)),
    ]


def source_inputs(card: Any, derived: Any) -> list[Any]:
    """What a move reads of its own card."""
    return [
        *(card.home, card.in_talon),
        *(card.covers, card.is_bottom, derived.in_order, card.under_reserve, card.covered / 3, card.is_top),
    ]


def target_inputs(pile: Any) -> list[Any]:
    return [pile.empty, pile.under_reserve, pile.face_down / 3]


def talon_inputs(talon: Any) -> list[Any]:
    """Two lists of equal length: for a talon card that is built on a pile, and for one that goes up."""

    def after(prefix: str) -> list[Any]:
        scales = {"wanted_gained": 2, "wanted_lost": 2, "gained": 6}
        return _prospects(talon, prefix) + [getattr(talon, prefix + name) / by for name, by in scales.items()]

    return [talon.helps, talon.helps_depth / 3, *after("built_"), 0, 0, *after("up_")]


def rule_inputs(rules: Tensor) -> Tensor:
    """Not the piles as dealt: the table shows what matters of them, and they would only name the game."""
    rule = SimpleNamespace(**dict(zip(RULE_COLUMNS, rules.float().unbind(1), strict=True)))
    switches = [rule.same_suit, rule.kings_only, rule.ordered_runs, *(rule.draw > more for more in range(4))]
    return torch.stack([*(2 * switch - 1.0 for switch in switches), (rule.ranks - 11) / 2], 1)


def column(key: str, name: str) -> int:
    return CARD_COLUMNS[key].index(name)


class Inputs(nn.Module):
    """A formula that is linear in the columns of some arrays, as one matrix and an offset.

    Without `derived`, the columns of the derived arrays count as 0, and are not read.
    """

    matrix: Tensor
    offset: Tensor

    def __init__(self, formula: Formula, keys: Sequence[str], derived: bool) -> None:
        super().__init__()
        self.keys = [key for key in keys if derived or not key.startswith("derived")]
        read = [(key, name) for key in self.keys for name in CARD_COLUMNS[key]]

        def inputs(one_at: Any) -> list[float]:
            arrays = ({name: float((key, name) == one_at) for name in CARD_COLUMNS[key]} for key in keys)
            return formula(*(SimpleNamespace(**columns) for columns in arrays))

        offset = torch.tensor(inputs(None), dtype=torch.float64)
        matrix = torch.tensor([inputs(one) for one in read], dtype=torch.float64).view(len(read), len(offset))
        self.register_buffer("matrix", (matrix - offset).float(), persistent=False)
        self.register_buffer("offset", offset.float(), persistent=False)
        self.size = len(offset)

    def columns(self, observations: dict[str, Tensor], rows: Tensor | None = None) -> Tensor:
        """The columns side by side, for `rows` of the arrays with their leading axes joined."""
        arrays = [observations[key].flatten(0, -2) for key in self.keys]
        picked = arrays if rows is None else [array.index_select(0, rows) for array in arrays]
        return torch.cat(picked, 1).float()

    def forward(self, observations: dict[str, Tensor], rows: Tensor | None = None) -> Tensor:
        return torch.addmm(self.offset, self.columns(observations, rows), self.matrix)

    def through(self, layer: nn.Linear, columns: Tensor) -> Tensor:
        """`layer` of the inputs that `columns` give. The two matrices are multiplied first: rows are many."""
        return torch.addmm(layer(self.offset), columns, self.matrix @ layer.weight.T)
