// Taps and finishing a hand. Nothing here depends on a card that the player has not seen.
import { isIdle, locate } from "./headway.js";
import { FOUNDATION, STOCK_ACTION, isWon, legalMoves, play, rankOf } from "./rules.js";

/** @typedef {import('./rules.js').Position} Position */

/** Where a tap sends a card: up, else onto a card, else to an empty pile. @param {Position} position @param {number} card */
export function tapMove(position, card) {
  const { pile, index } = locate(position, card);
  const cost = (/** @type {number} */ action) => {
    const to = action & 7;
    // Counting from the card's own pile lets repeated taps try each place in turn.
    return to === FOUNDATION ? -1 : ((to - pile + 7) % 7) + (position.piles[to].length ? 0 : 10);
  };
  const onlyShifts = (/** @type {number} */ action) => index === 0 && isIdle(position, action);
  const moves = legalMoves(position).filter((action) => action >> 3 === card && !onlyShifts(action));
  return moves.sort((a, b) => cost(a) - cost(b)).at(0);
}

/** The moves that finish the hand, if playing cards up and drawing are certain to. @param {Position} position */
export function certainFinish(position) {
  // Draw 1 reaches every stock card whatever their order; in the other games, an unseen card may block.
  if (position.down.some(Boolean) || (position.unseen && position.rules.draw !== 1)) return undefined;
  const line = [];
  for (let draws = 0; !isWon(position); ) {
    const ups = legalMoves(position).filter((action) => (action & 7) === FOUNDATION);
    const talon = position.stock.length + position.waste.length;
    if (!ups.length && (!talon || draws > 2 * talon + 2)) return undefined;
    const action = ups.sort((a, b) => rankOf(a >> 3) - rankOf(b >> 3)).at(0) ?? STOCK_ACTION;
    draws = ups.length ? 0 : draws + 1;
    line.push(action);
    position = play(position, action);
  }
  return line;
}
