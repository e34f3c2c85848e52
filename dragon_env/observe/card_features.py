"""The derived features of `observation="cards"`: what the rules make of the plain facts."""

import numpy as np

from dragon_env.engine.cards import ACES, KINGS, N_PILES, NO_CARD, rank_of, suit_of
from dragon_env.engine.moves import next_home, pile_tops
from dragon_env.engine.position import UNSEEN, deck_cards, fits_on, talon_size
from dragon_env.engine.pruning import reachable_indices
from dragon_env.engine.twins import children, parents, twins
from dragon_env.jit import Struct, helper
from dragon_env.jit.columns import Column, column, flags_of, look_up, look_up_16, running_sums, set_of, where
from dragon_env.jit.intrinsics import count_bits, lowest_bit, unsigned
from dragon_env.jit.lanes import pick_cards
from dragon_env.observe.card_places import CARD, RANK, SUIT, Places

_MOST_LEAD = 4
_SUIT_A, _SUIT_B, _MODULO_3 = SUIT ^ 1, SUIT ^ 2, CARD % 3


@helper
def lead_over_other_colour(position: Struct, card: int) -> int:
    """How far a card's rank is above the lower foundation of the other colour."""
    home, suit = position.known.home, suit_of(card)
    return rank_of(card) - min(home[unsigned(suit ^ 1)], home[unsigned(suit ^ 2)])


@helper
def _built_on(position: Struct, cards: int) -> int:
    """The cards that fit on any of these."""
    return (cards & ~ACES) >> 1 if position.rules.same_suit else children(cards)


@helper
def _breaks(at: Places, out_of_order: Column) -> Column:
    """For each card of a pile, the cards above it that are `out_of_order`."""
    if not set_of(out_of_order):  # as always in Klondike
        return at.above & 0
    so_far = running_sums(look_up(where(out_of_order, 1, 0), at.line))
    return look_up(so_far, at.spot + at.above) - look_up(so_far, at.spot)


@helper
def describe_colours(position: Struct, at: Places) -> tuple[Column, Column, Column]:
    """The columns from `lead` to `twin_unseen`, in a game of alternating colours."""
    in_play, home = at.in_pile | at.in_talon, column(position.known.home)
    home_a, home_b = look_up_16(home, column(_SUIT_A)), look_up_16(home, column(_SUIT_B))
    lead = column(RANK) - where(home_a < home_b, home_a, home_b)
    return (
        (in_play & (lead > 0)) * where(lead < _MOST_LEAD, lead, _MOST_LEAD),
        in_play & flags_of(twins(set_of(at.in_pile))),
        in_play & flags_of(twins(set_of(at.place == UNSEEN))),
    )


@helper
def describe_cards(position: Struct, at: Places, reachable: int) -> tuple[Column, ...]:
    """The columns of `derived_cards` up to `draw_phase`."""
    in_play, on_a_card, in_an_empty_pile = at.in_pile | at.in_talon, 0, 0
    for pile in range(N_PILES):
        fitting, is_empty = fits_on(position, position.top[pile]), position.top[pile] == NO_CARD
        in_an_empty_pile |= fitting * is_empty
        on_a_card |= fitting * (not is_empty) & ~set_of(at.place == pile)
    goes_up = in_play & (at.home_gap == 0), at.home_gap == 1
    fits = in_play & flags_of(on_a_card), in_play & flags_of(in_an_empty_pile)
    on_face_up, is_settled = at.pile_index > at.pile_face_down, flags_of(position.settled)
    breaks = _breaks(at, on_face_up & ~is_settled)
    runs = on_face_up & is_settled, at.in_pile & (breaks == 0), breaks
    index = at.talon_index
    draws = (
        at.in_talon & flags_of(reachable),
        look_up_16(column(_MODULO_3), where(index < 12, index, index - 12)),
    )
    return goes_up + fits + runs + draws


@helper
def _places_for(position: Struct, cards: int) -> int:
    """The cards that any of these fit on."""
    return (cards & ~KINGS) << 1 if position.rules.same_suit else parents(cards)


@helper
def _helpers(position: Struct, reachable: int, stranded: int) -> int:
    """The `reachable` cards that, alone or with others of them, make a place for a `stranded` one."""
    helpers = row = _places_for(position, stranded) & reachable
    while row:
        row = _places_for(position, row) & reachable
        helpers |= row
    return helpers


@helper
def deepest_helped(position: Struct, card: int, reachable: int, stranded: int) -> int:
    """The most face-down cards under a `stranded` card that gets a place from `card` and `reachable` ones."""
    return _deepest_helped_by_any(position, 1 << card, reachable, stranded)


@helper
def _deepest_helped_by_any(position: Struct, cards: int, reachable: int, stranded: int) -> int:
    helped = row = _built_on(position, cards)
    while row & reachable:
        row = _built_on(position, row & reachable)
        helped |= row
    helped &= stranded
    deepest = 0
    while helped:
        deepest = max(deepest, position.known.face_down[position.known.place[lowest_bit(helped)]])
        helped &= helped - 1
    return deepest


@helper
def _write_prospects(position: Struct, sets: tuple[int, int, int, int], covers: int, out: Struct) -> int:
    """What some reachable cards are good for. Returns the cards that are wanted.

    `sets` are those, the tops of the piles, the cards that an empty pile takes, and those that go up next.
    """
    reachable, tops, for_empty_piles, going_up = sets
    have_a_place = _built_on(position, tops)
    wanted, stranded = have_a_place | for_empty_piles | going_up, covers & ~have_a_place
    helpers = _helpers(position, reachable, stranded) & have_a_place
    if helpers:
        out.helpers = count_bits(helpers)
        out.deepest_helped = _deepest_helped_by_any(position, helpers, reachable, stranded)
    out.going_up, out.wanted = count_bits(reachable & going_up), count_bits(reachable & wanted)
    out.going_up_second = count_bits(reachable & going_up << 1 & ~ACES)
    return wanted


@helper
def _reachable_without(position: Struct, index: int) -> int:
    """A card taken from the talon shifts the others, and so changes which of them can be reached."""
    indices = reachable_indices(position.rules.draw, index, talon_size(position) - 1)
    earlier = indices & (1 << index) - 1
    return pick_cards(position.talon, earlier | (indices ^ earlier) << 1)


@helper
def _describe_taking(
    position: Struct, others: int, sets: tuple[int, int, int, int], covers: int, out: Struct
) -> None:
    """`others` are the other cards that were reachable before the move, and `sets` hold after it."""
    then, wanted = sets[0], _write_prospects(position, sets, covers, out)
    out.wanted_gained, out.gained = count_bits(then & ~others & wanted), count_bits(then & ~others)
    out.wanted_lost = count_bits(others & ~then & wanted)


@helper
def describe_draws(
    position: Struct, reachable: int, talon_unseen: int, covers: int, table: Struct, talon: np.ndarray
) -> None:
    """Write into blank rows. `covers` are the cards that lie right on face-down ones."""
    table.waste_in_threes, table.reachable = position.known.waste_size % 3 == 0, count_bits(reachable)
    if talon_unseen or not reachable:
        return
    tops, going_up, for_an_empty_pile = pile_tops(position), next_home(position), fits_on(position, NO_CARD)
    empty_piles, have_a_place = N_PILES - count_bits(tops), _built_on(position, tops)
    for_empty_piles = for_an_empty_pile * (empty_piles > 0)
    cards = reachable & _write_prospects(
        position, (reachable, tops, for_empty_piles, going_up), covers, table
    )
    stranded = covers & ~have_a_place
    helpers = _helpers(position, reachable, stranded)
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        own, index = 1 << card, position.known.index[card]
        row, then = talon[index], _reachable_without(position, index)
        if own & going_up:
            next_up = going_up ^ own | own << 1 & ~ACES & deck_cards(position)
            _describe_taking(
                position, reachable ^ own, (then, tops, for_empty_piles, next_up), covers, row.up
            )
        if own & (have_a_place | for_empty_piles):
            if own & helpers:
                row.helps, row.helps_depth = 1, deepest_helped(position, card, reachable, stranded)
            # Twins take the same cards, so it does not matter which of them is built on.
            bases = tops & _places_for(position, own)
            still_empty = for_an_empty_pile * (empty_piles > (bases == 0))
            after = then, tops ^ bases & -bases | own, still_empty, going_up
            _describe_taking(position, reachable ^ own, after, covers, row.built)
