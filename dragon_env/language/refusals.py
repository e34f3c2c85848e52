"""Telling a model why a move that it named is not on offer."""

from dragon_env.engine.cards import CARD_SIGNS, N_DESTINATIONS, STOCK_ACTION
from dragon_env.engine.game import Game
from dragon_env.engine.words import why_illegal
from dragon_env.envs.actions import reason_masked
from dragon_env.envs.keywords import Keywords
from dragon_env.formats.transcripts import Refusal


def _drawn_to(game: Game, card: int) -> Game | None:
    """The game after the draws that bring a card to the top of the waste, if any do."""
    drawn = game.copy()
    for _ in range(2 * game.rules.stock_size + 2):  # the rest of this pass, and a whole one
        if drawn.table.waste[-1:] == [card]:
            return drawn
        drawn.play(STOCK_ACTION)
    return None


def _why_no_shortcut(game: Game, action: int) -> tuple[Refusal, str]:
    table, card = game.table, action // N_DESTINATIONS
    talon = table.stock + table.waste
    if game.rules.draw and talon and table.seen.issuperset(talon):
        if action == STOCK_ACTION:
            return "not_offered", "you know the whole stock, so name a card, and the draws are made for you"
        if card in talon:
            if (drawn := _drawn_to(game, card)) is None:
                return "illegal", f"drawing never brings {CARD_SIGNS[card]} to the top of the waste"
            game = drawn
    if action in game.legal_moves():
        return "not_offered", "it is legal, but no win needs it now, or it goes back to an earlier position"
    return "illegal", why_illegal(game.rules, game.table, action)


def why_refused(game: Game, keywords: Keywords, action: int) -> tuple[Refusal, str]:
    """The kind of a refusal, and its reason. `game` must know only what the player is shown."""
    if keywords.shortcuts:
        return _why_no_shortcut(game, action)
    return "not_offered" if action in game.legal_moves() else "illegal", reason_masked(game, keywords, action)
