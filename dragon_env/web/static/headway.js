// The search for a hint. Nothing here depends on a card that the player has not seen.
import { FOUNDATION, KING, STOCK_ACTION, cardsHome, fits, isWon, legalMoves, movesOf, play, rankOf } from "./rules.js";

/** @typedef {import('./rules.js').Position} Position */
/** Moves to make in turn; "none" is proved, and "unsure" means that the search grew too long. @typedef {number[] | "none" | "unsure"} Way */
/** What a way may not return to: positions by `keyOf`, and cards' places by `seatOf`. @typedef {{keys: Set<string>, seats: Set<string>}} Past */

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

/** Whether a card that can go home is of no use in the piles. @param {Position} position @param {number} card */
const isSpare = ({ rules, home }, card) => rules.sameSuit || rankOf(card) <= Math.min(...home) + 1;

/** Which of several useful moves to suggest. @param {Position} position @param {number} action */
function appeal(position, action) {
  if (action === STOCK_ACTION) return position.rules.draw ? 1 : 3;
  const [card, to] = [action >> 3, action & 7];
  const { index, turns } = locate(position, card);
  const fillsPile = to !== FOUNDATION && !position.piles[to].length && !position.rules.kingsOnly;
  if (fillsPile) return turns ? 4 + index / 10 : rankOf(card) === KING ? 3.5 : 2;
  if (to === FOUNDATION && isSpare(position, card)) return 9;
  return turns ? 8 + index / 10 : index === 0 ? 7 : to === FOUNDATION ? 5 : 6;
}

/**
 * Equal for positions between two final moves that differ only by draws, or in the order of their piles where that
 * cannot matter. @param {Position} position
 */
function keyOf(position) {
  const piles = position.piles.map((pile, at) => `${position.down[at]}:${pile.slice(position.down[at])}`);
  const fixed = piles.splice(0, awaitsReserve(position) ? position.stock.length : 0);
  return `${fixed.join("|")}/${piles.sort().join("|")}`;
}

/** A card and what it lies on. All empty piles are alike. @param {Position} position @param {number} card */
function seatOf(position, card) {
  const { pile, index } = locate(position, card);
  return `${card} on ${pile < 0 ? "home" : position.piles[pile][index - 1]}`;
}

/** The positions that some reversible moves passed, and the places that their cards left. @param {Position[]} positions @param {number[]} moves @returns {Past} */
function pastOf(positions, moves) {
  const seats = moves.flatMap((action, at) => (action === STOCK_ACTION ? [] : seatOf(positions[at], action >> 3)));
  return { keys: new Set(positions.map(keyOf)), seats: new Set(seats) };
}

/** The draws that bring each seen card to the top of the waste, where any do. @param {Position} position */
function drawsToCards(position) {
  /** @type {Map<number, number[]>} */
  const draws = new Map();
  const most = position.rules.draw ? 2 * (position.stock.length + position.waste.length + 1) : 0;
  for (let count = 0; count < most; count++) {
    const top = position.waste.at(-1);
    if (top !== undefined && !draws.has(top)) draws.set(top, Array(count).fill(STOCK_ACTION));
    if (isFinal(position, STOCK_ACTION)) break;
    position = play(position, STOCK_ACTION);
  }
  return draws;
}

/**
 * The line for an advised move: any draws that its card needs, and no stop on a spare card's way home. It is empty
 * if the move needs other moves first, as the judge's aim may.
 * @param {Position} position @param {number} action
 */
export function lineFor(position, action) {
  const [card, home, { rules }] = [action >> 3, action | FOUNDATION, position];
  const draws = drawsToCards(position).get(card) ?? [];
  const legal = legalMoves(draws.reduce(play, position));
  // Where cards of another suit move out of order, even a low card may have to carry a group.
  const goesHome = (rules.draw || rules.sameSuit) && isSpare(position, card) && legal.includes(home);
  return legal.includes(action) ? [...draws, goesHome ? home : action] : [];
}

/**
 * The shortest way to a final move, to the win, or to a standing above the one given. Draws change nothing else, so
 * they wait until the end, and count as one step with the move of the card that they bring.
 * @param {Position} start @param {Past} past
 * @returns {Way}
 */
function shortestWay(start, { keys, seats }, above = Infinity) {
  const met = new Set(keys).add(keyOf(start));
  const most = met.size + MOST_POSITIONS;
  const inStock = [...drawsToCards(start)].filter(([, draws]) => draws.length);
  let layer = [{ position: start, line: /** @type {number[]} */ ([]) }];
  while (layer.length) {
    /** @type {typeof layer} */
    const next = [];
    /** @type {{line: number[], appeal: number}[]} */
    const found = [];
    for (const { position, line } of layer) {
      for (const action of legalMoves(position).filter((move) => !isIdle(position, move))) {
        const after = isFinal(position, action) ? undefined : play(position, action);
        if (after && seats.has(seatOf(after, action >> 3))) continue;
        if (!after || isWon(after) || standing(after) > above) {
          found.push({ line: [...line, action], appeal: appeal(position, action) });
        } else if (met.size < met.add(keyOf(after)).size) next.push({ position: after, line: [...line, action] });
      }
      for (const [card, draws] of inStock) {
        for (const action of movesOf(position, card)) {
          found.push({ line: [...line, ...draws, action], appeal: appeal(position, action) / 10 - draws.length });
        }
      }
      if (!found.length && met.size > most) return "unsure";
    }
    if (found.length) return found.reduce((best, one) => (one.appeal > best.appeal ? one : best)).line;
    layer = next;
  }
  return "none";
}

/**
 * Whether a line, and some way after it, get to a final move and take nothing back.
 * @param {Position} position @param {number[]} line @param {Past} past
 */
function leadsOn(position, line, past) {
  const [keys, seats] = [new Set(past.keys), new Set(past.seats)];
  for (const action of line) {
    if (isFinal(position, action)) return true;
    if (action === STOCK_ACTION) return line.at(-1) !== STOCK_ACTION; // the move of a drawn card is final
    seats.add(seatOf(position, action >> 3));
    position = play(position, action);
    if (seats.has(seatOf(position, action >> 3)) || keys.size === keys.add(keyOf(position)).size) return false;
  }
  return isWon(position) || Array.isArray(shortestWay(position, { keys, seats }));
}

/**
 * The first of the advised lines that leads on, or else the shortest way to make headway: a final move, or a standing
 * above any since the last one. So between two final moves, hints put no card back and return to no position, unless
 * no other way is left. Whether the answer is "none" does not depend on the advice.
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
  const past = pastOf(stretch, moves.slice(first));
  const headway = shortestWay(now, past, Math.max(...stretch.map(standing)));
  const chosen = [...advised, headway].find((line) => Array.isArray(line) && leadsOn(now, line, past));
  if (chosen) return chosen;
  /** @type {Way} */
  let final = "none";
  for (const shunned of [past, { ...past, seats: new Set() }, pastOf([], [])]) {
    if (final === "none") final = shortestWay(now, shunned);
  }
  return Array.isArray(final) || headway === "none" ? final : headway;
}
