"""The chains of engine/chains.py, followed for all cards at once. A test holds the two equal."""

from dragon_env.engine.cards import NO_CARD
from dragon_env.engine.chains import LONGEST
from dragon_env.jit import Struct, helper
from dragon_env.jit.columns import Column, column, look_up, set_of, shifted, where
from dragon_env.observe.card_places import CARD, NOWHERE, RANK, Places

# A step of a chain is one byte: the next card or `_END`, and two flags.
_CARD_BITS = _END = 0x3F
_GOES_UP, _BLOCKED = 0x40, -0x80
# Where a chain stops, other than by coming back to its first card.
_IS_BLOCKED, _NEEDS_A_CARD, _NEEDS_A_PILE, _CAN_START, _AT_BOTTOM = 1, 2, 4, 8, 16


@helper
def _follow(steps: Column) -> tuple[Column, Column, Column, Column]:
    """Go on from each card until `_END`, or until that card itself would move onto a pile again.

    Returns the last card, the length, the cards that went up, and whether a step was blocked.
    """
    first = last = column(CARD)
    length = ups = flags = first & 0
    step = steps
    for _ in range(LONGEST):
        target = step & (_CARD_BITS | _GOES_UP)
        goes_on = (target != _END) & (target != first)
        if not set_of(goes_on):
            break
        last = where(goes_on, step & _CARD_BITS, last)
        length, ups = length + goes_on, ups + (goes_on & (target >= _GOES_UP))
        flags = flags | where(goes_on, step, 0)
        step = look_up(steps, last)
    return last, length, ups, flags < 0


@helper
def _what_follows(at: Places) -> tuple[Column, ...]:
    """The columns from `frees_on` to `frees_blocked`."""
    at_bottom = at.pile_index == at.pile_face_down
    # For the card under each: whether it goes up, or else where its next lower card lies face up.
    lower_spots = shifted(where(at.face_up, at.spot, NOWHERE), -1)
    lower_spot = look_up(where(at.home_gap == 0, 0, lower_spots), at.under)
    goes_up, needs_a_card = lower_spot == 0, lower_spot == NOWHERE
    is_blocked = (lower_spot < at.spot) & (lower_spot >= at.spot - at.pile_index)
    step = where(goes_up, at.under | _GOES_UP, at.under - 1 | where(is_blocked, _BLOCKED, 0))
    goes_on = at.face_up & ~at_bottom & ~needs_a_card & (lower_spot != at.spot)
    last, length, ups, blocked = _follow(where(goes_on, step, _END))
    stops = at.face_up & (length < LONGEST)
    stop = stops * look_up(where(at_bottom, at.pile_index | _AT_BOTTOM, needs_a_card * _NEEDS_A_CARD), last)
    turns_a_card = stop > _AT_BOTTOM
    endings = length == LONGEST, stop == _AT_BOTTOM, turns_a_card, stops & (stop == 0), stop == _NEEDS_A_CARD
    return (*endings, length, ups, turns_a_card * (stop - _AT_BOTTOM), blocked)


@helper
def _what_it_awaits(at: Places, is_king: Column, higher_above: Column, blocker: Column) -> tuple[Column, ...]:
    """The columns from `awaits_on` to `awaits_blocked`."""
    has_a_place = ~is_king & (shifted(where(at.face_up, 1, 0), 1) == 1)
    goes_on, is_blocked = at.face_up & has_a_place & (blocker != NO_CARD), has_a_place & higher_above
    last, length, _, blocked = _follow(where(goes_on, blocker | where(is_blocked, _BLOCKED, 0), _END))
    stops = at.face_up & (length < LONGEST)
    reason = where(has_a_place, where(goes_on, 0, _CAN_START), where(is_king, _NEEDS_A_PILE, _NEEDS_A_CARD))
    stop = stops * look_up(reason | is_blocked, last)
    reason = stop & ~_IS_BLOCKED
    starts = reason == _NEEDS_A_PILE, reason == _NEEDS_A_CARD, reason == _CAN_START, stops & (reason == 0)
    return (length == LONGEST, *starts, length, blocked | (stop != reason))


@helper
def describe_chains(position: Struct, at: Places) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    """The columns of `derived_cards` from `higher_above` on, and those of `derived_links`."""
    is_king = column(RANK) == position.rules.ranks - 1
    same_pile, higher_index = (
        at.in_pile & ~is_king & (shifted(at.place, 1) == at.place),
        shifted(at.pile_index, 1),
    )
    higher_above = same_pile & (higher_index > at.pile_index)
    higher_buried = same_pile & (higher_index + 1 < at.pile_index)
    blocker = where((at.in_pile | at.in_talon) & ~is_king, shifted(at.over, 1), NO_CARD)
    freed = look_up(where((column(RANK) > 0) & (column(CARD) < NO_CARD), column(CARD) - 1, NO_CARD), at.under)
    chains = _what_follows(at) + _what_it_awaits(at, is_king, higher_above, blocker)
    return (higher_above, higher_buried, *chains), (blocker, freed)
