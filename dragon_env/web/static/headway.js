// The search for a hint. Nothing here depends on a card that the player has not seen.
import { FOUNDATION, KING, STOCK_ACTION, cardsHome, fits, isWon, legalMoves, play, rankOf } from "./rules.js";

/** @typedef {import('./rules.js').Position} Position */
/** Moves to make in turn; "none" is proved, and "unsure" means that the search grew too long. @typedef {number[] | "none" | "unsure"} Way */

const MOST_POSITIONS = 4000;

const awaitsReserve = (/** @type {Position} */ { rules, stock }) => !rules.draw && stock.length > 0;

/** Where a card lies; pile -1 is the waste or a foundation. @param {Position} position @param {number} card */
export function locate({ piles, down }, card) {
  const pile = piles.findIndex((cards) => cards.includes(card));
  const index = pile < 0 ? -1 : piles[pile].indexOf(card);
  return { pile, index, turns: index > 0 && index === down[pile] };
}

/** Whether no later move can reverse this one. @param {Position} position @param {number} action */
export function isFinal(position, action) {
  const { rules, stock, waste } = position;
  if (action === STOCK_ACTION) {
    return rules.draw ? position.unseen > Math.max(stock.length - rules.draw, 0) : stock.length > 0;
  }
  const card = action >> 3;
  const { pile, index, turns } = locate(position, card);
  return pile < 0 ? card === waste.at(-1) : turns || !fits(rules, card, position.piles[pile][index - 1]);
}

/** What reversible moves can gain: cards home, and then empty piles. @param {Position} position */
const standing = (position) => 8 * cardsHome(position) + position.piles.filter((pile) => !pile.length).length;

/** Moves that only shift a whole pile, or take back a card that nothing can need. @param {Position} position @param {number} action */
export function isIdle(position, action) {
  const [card, to] = [action >> 3, action & 7];
  if (action === STOCK_ACTION || to === FOUNDATION || awaitsReserve(position)) return false;
  const { pile, index } = locate(position, card);
  return pile < 0 ? position.rules.sameSuit : index === 0 && !position.piles[to].length;
}

/** Which of several useful moves to suggest. @param {Position} position @param {number} action */
function appeal(position, action) {
  if (action === STOCK_ACTION) return position.rules.draw ? 1 : 3;
  const [card, to] = [action >> 3, action & 7];
  const { index, turns } = locate(position, card);
  const fillsPile = to !== FOUNDATION && !position.piles[to].length && !position.rules.kingsOnly;
  if (fillsPile) return turns ? 4 + index / 10 : rankOf(card) === KING ? 3.5 : 2;
  if (to === FOUNDATION && (position.rules.sameSuit || rankOf(card) <= Math.min(...position.home) + 1)) return 9;
  return turns ? 8 + index / 10 : index === 0 ? 7 : to === FOUNDATION ? 5 : 6;
}

/** Equal for positions that differ only in the order of their piles, where that cannot matter. @param {Position} position */
function keyOf(position) {
  const piles = position.piles.map((pile, at) => `${position.down[at]}:${pile.slice(position.down[at])}`);
  const fixed = piles.splice(0, awaitsReserve(position) ? position.stock.length : 0);
  return `${fixed.join("|")}/${piles.sort().join("|")}/${position.waste.length}`;
}

/**
 * The shortest way to a final move, to the win, or to a standing above the one given.
 * @param {Position} start @param {Iterable<string>} avoided Keys of positions that it may not pass.
 * @returns {Way}
 */
function shortestWay(start, avoided, above = Infinity) {
  const met = new Set(avoided).add(keyOf(start));
  const most = met.size + MOST_POSITIONS;
  let layer = [{ position: start, line: /** @type {number[]} */ ([]) }];
  while (layer.length) {
    /** @type {typeof layer} */
    const next = [];
    /** @type {{line: number[], appeal: number} | undefined} */
    let found;
    for (const { position, line } of layer) {
      for (const action of legalMoves(position).filter((move) => !isIdle(position, move))) {
        const after = isFinal(position, action) ? undefined : play(position, action);
        if (!after || isWon(after) || standing(after) > above) {
          const rating = appeal(position, action);
          if (!found || rating > found.appeal) found = { line: [...line, action], appeal: rating };
        } else if (met.size < met.add(keyOf(after)).size) next.push({ position: after, line: [...line, action] });
      }
      if (!found && met.size > most) return "unsure";
    }
    if (found) return found.line;
    layer = next;
  }
  return "none";
}

/**
 * Whether a line, and some way after it, get to a final move with no return to a position.
 * @param {Position} position @param {number[]} line @param {string[]} visited
 */
function leadsOn(position, line, visited) {
  const met = new Set(visited);
  for (const action of line) {
    if (isFinal(position, action)) return true;
    position = play(position, action);
    if (met.size === met.add(keyOf(position)).size) return false;
  }
  return isWon(position) || Array.isArray(shortestWay(position, met));
}

/**
 * The first of the advised lines that leads on, or else the shortest way to make headway: a final move, or a standing
 * above any since the last one. So hints return to no position, unless the player's own moves have left no other way.
 * Whether the answer is "none" does not depend on the advice.
 * @param {Position[]} positions The hand so far, ending with the present.
 * @param {number[]} moves
 * @param {number[][]} [advised]
 * @returns {Way}
 */
export function hint(positions, moves, advised = []) {
  const now = positions[moves.length];
  let first = moves.length;
  while (first > 0 && !isFinal(positions[first - 1], moves[first - 1])) first--;
  const stretch = positions.slice(first, moves.length + 1);
  const visited = stretch.map(keyOf);
  const headway = shortestWay(now, visited, Math.max(...stretch.map(standing)));
  const chosen = [...advised, headway].find((line) => Array.isArray(line) && leadsOn(now, line, visited));
  if (chosen) return chosen;
  const onward = Array.isArray(headway) ? shortestWay(now, visited) : headway;
  const final = onward === "none" ? shortestWay(now, []) : onward;
  return Array.isArray(final) || headway === "none" ? final : headway;
}

/** The draws that bring a move's card to the top of the waste, and the move. @param {Position} position @param {number} action */
export function withDraws(position, action) {
  const line = [];
  for (let left = 2 * (position.stock.length + position.waste.length + 1); left > 0; left--) {
    if (legalMoves(position).includes(action)) return [...line, action];
    line.push(STOCK_ACTION);
    position = play(position, STOCK_ACTION);
  }
  return undefined;
}
