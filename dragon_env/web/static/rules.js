// The rules and the shuffle. Tests hold them against the engine, move for move.

/** @typedef {{piles: number[], sameSuit: boolean, kingsOnly: boolean, draw: number}} Rules */
/**
 * Positions are never changed: a move makes a new one.
 * @typedef {object} Position
 * @property {Rules} rules
 * @property {number[][]} piles From bottom to top.
 * @property {number[]} down Face-down cards in each pile.
 * @property {number[]} home Cards on each suit's foundation.
 * @property {number[]} stock The stock or reserve, first out first.
 * @property {number[]} waste From bottom to top.
 * @property {number} unseen Cards at the end of the stock that have never been turned.
 * @property {boolean} started
 */

export const FOUNDATION = 7;
export const STOCK_ACTION = 416;
export const KING = 12;
export const LAST_DEAL = 2n ** 64n - 1n;
const GAMMA = 0x9e3779b97f4a7c15n;

export const suitOf = (/** @type {number} */ card) => Math.floor(card / 13);
export const rankOf = (/** @type {number} */ card) => card % 13;
export const isRed = (/** @type {number} */ card) => card >= 13 && card < 39;
export const cardsHome = (/** @type {Position} */ { home }) => home[0] + home[1] + home[2] + home[3];
export const isWon = (/** @type {Position} */ position) => cardsHome(position) === 52;

/** The output function of SplitMix64. @param {bigint} bits */
function mix(bits) {
  bits &= LAST_DEAL;
  bits = ((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n) & LAST_DEAL;
  bits = ((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn) & LAST_DEAL;
  return bits ^ (bits >> 31n);
}

/** The deck that a deal number names. @param {bigint} deal */
export function shuffle(deal) {
  const deck = [...Array(52).keys()];
  for (let last = 51; last > 0; last--) {
    const size = BigInt(last + 1);
    let product;
    do {
      deal += GAMMA;
      product = (mix(deal) >> 32n) * size;
    } while (product % 2n ** 32n < 2n ** 32n % size);
    const other = Number(product >> 32n);
    [deck[last], deck[other]] = [deck[other], deck[last]];
  }
  return deck;
}

/** The first deal of a seed: never one of the benchmark's. @param {bigint} seed */
export function dealOfSeed(seed) {
  let deal = mix(mix(seed + GAMMA) + GAMMA);
  while (deal < 2n ** 32n) deal = mix(deal + GAMMA);
  return deal;
}

/** @param {Rules} rules @param {number[]} deck @returns {Position} */
export function layOut(rules, deck) {
  const stock = [...deck];
  const piles = rules.piles.map((size) => stock.splice(0, size));
  const down = rules.piles.map((size, pile) => Math.min(pile, size - 1));
  return { rules, piles, down, home: [0, 0, 0, 0], stock, waste: [], unseen: stock.length, started: false };
}

/** @param {Rules} rules @param {number} card @param {number | undefined} top Undefined for an empty pile. */
export function fits(rules, card, top) {
  if (top === undefined) return !rules.kingsOnly || rankOf(card) === KING;
  const matches = rules.sameSuit ? suitOf(card) === suitOf(top) : isRed(card) !== isRed(top);
  return matches && rankOf(card) === rankOf(top) - 1;
}

/** Where a card could go once it is free, as actions. @param {Position} position @param {number} card */
export function movesOf({ rules, piles, home }, card) {
  const moves = rankOf(card) === home[suitOf(card)] ? [8 * card + FOUNDATION] : [];
  piles.forEach((pile, to) => fits(rules, card, pile.at(-1)) && moves.push(8 * card + to));
  return moves;
}

/** The legal actions, in ascending order. @param {Position} position */
export function legalMoves(position) {
  if (isWon(position)) return [];
  const { piles, down, home, stock, waste } = position;
  const foundationTops = home.flatMap((count, suit) => (count ? [13 * suit + count - 1] : []));
  const sources = [...piles.map((pile, at) => pile.slice(down[at])), waste.slice(-1), foundationTops];
  /** @type {number[]} */
  const moves = [];
  sources.forEach((cards, from) => {
    for (const card of cards) {
      const mayGo = (/** @type {number} */ action) => ((action & 7) === FOUNDATION ? card === cards.at(-1) : (action & 7) !== from);
      moves.push(...movesOf(position, card).filter(mayGo));
    }
  });
  if (stock.length || waste.length || !(moves.length || position.started)) moves.push(STOCK_ACTION);
  return moves.sort((a, b) => a - b);
}

/** The position after a legal action. @param {Position} position @param {number} action @returns {Position} */
export function play(position, action) {
  const { rules, stock, waste } = position;
  const next = { ...position, piles: [...position.piles], down: [...position.down], home: [...position.home] };
  next.started = true;
  if (action === STOCK_ACTION) {
    if (!rules.draw) stock.forEach((card, pile) => (next.piles[pile] = [...next.piles[pile], card]));
    if (rules.draw && !stock.length) return { ...next, stock: waste, waste: [] };
    const left = rules.draw ? stock.slice(rules.draw) : [];
    const unseen = Math.min(position.unseen, left.length);
    return { ...next, stock: left, waste: [...waste, ...stock.slice(0, rules.draw)], unseen };
  }
  const [card, to] = [action >> 3, action & 7];
  const from = position.piles.findIndex((pile) => pile.includes(card));
  let lifted = [card];
  if (from >= 0) {
    const index = position.piles[from].indexOf(card);
    lifted = position.piles[from].slice(index);
    next.piles[from] = position.piles[from].slice(0, index);
    next.down[from] = Math.min(next.down[from], Math.max(index - 1, 0));
  } else if (card === waste.at(-1)) next.waste = waste.slice(0, -1);
  else next.home[suitOf(card)]--;
  if (to === FOUNDATION) next.home[suitOf(card)]++;
  else next.piles[to] = [...next.piles[to], ...lifted];
  return next;
}
