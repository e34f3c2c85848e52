// Cards and moves in words. People count piles from 1.
import { FOUNDATION, STOCK_ACTION, rankOf, suitOf } from "./rules.js";

/** @typedef {import('./rules.js').Position} Position */

/** @type {Record<string, string>} */
const TITLES = {
  dragon: "Dragon",
  "dragon-full": "Dragon, no reserve",
  "dragon-reserve7": "Dragon, reserve of 7",
  chinese: "Chinese",
  klondike1: "Klondike, draw 1",
  klondike3: "Klondike, draw 3",
};
const RANKS = "ace 2 3 4 5 6 7 8 9 10 jack queen king".split(" ");
const SUITS = ["clubs", "diamonds", "hearts", "spades"];

export const gameTitle = (/** @type {string} */ game) => TITLES[game] ?? game;
export const cardName = (/** @type {number} */ card) => `${RANKS[rankOf(card)]} of ${SUITS[suitOf(card)]}`;
export const sentence = (/** @type {string} */ text) => text[0].toUpperCase() + text.slice(1);
export const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** An estimate is never shown as certain. @param {number} chance */
export function percent(chance) {
  const rounded = Math.round(100 * chance);
  if (rounded === 0 && chance > 0) return "under 1%";
  return rounded === 100 && chance < 1 ? "over 99%" : `${rounded}%`;
}

/** @param {{deal?: string, daily?: string}} hand */
export function dealTitle({ deal, daily }) {
  if (daily) return `Daily deal, ${daily}`;
  return deal === undefined ? "Custom deal" : `Deal ${deal}`;
}

/** What to know on taking up a hand, if anything. @param {import('./hand.js').Hand} hand */
export function standingOf({ won, dismissed, helped }) {
  if (won) return dismissed ? "This hand is won. Press New for another." : "";
  return helped ? "This hand is assisted: a win counts only if you restart it." : "";
}

/** @param {Position} position @param {number} action */
export function describe({ rules, piles, stock }, action) {
  if (action === STOCK_ACTION) {
    if (rules.draw) return stock.length ? "draw" : "turn the waste over";
    return stock.length ? "deal the reserve" : "concede";
  }
  const [card, to] = [cardName(action >> 3), action & 7];
  if (to === FOUNDATION) return `${card} to its foundation`;
  const top = piles[to].at(-1);
  return top === undefined ? `${card} to empty pile ${to + 1}` : `${card} onto ${cardName(top)}`;
}

/** What the draws that begin a line are for, as a sentence to append. @param {Position} position @param {number[]} line */
export function purpose({ rules }, line) {
  if (!rules.draw || line[0] !== STOCK_ACTION) return "";
  const aim = line.find((action) => action !== STOCK_ACTION);
  return aim === undefined ? " Part of the stock is still unseen." : ` That leads to the ${cardName(aim >> 3)}.`;
}

/** A move that was made, and the cards that it brought to light. @param {Position} was @param {number} action @param {Position} now */
export function narrate(was, action, now) {
  const turned = now.piles.flatMap((pile, at) => (now.down[at] < was.down[at] ? pile[now.down[at]] : []));
  const dealt = was.rules.draw || now.stock.length ? [] : was.stock;
  const drawn = now.waste.at(-1) === was.waste.at(-1) ? [] : now.waste.slice(-1);
  const news = [...turned, ...dealt, ...drawn].map((card) => ` The ${cardName(card)} shows.`);
  return `${sentence(describe(was, action))}.${news.join("")}`;
}

/** The rules and some tips for a game, from its row of the table. @param {import('./rules.js').Rules} rules */
export function help({ piles, sameSuit, kingsOnly, draw }) {
  const leftOver = 52 - piles.reduce((sum, size) => sum + size);
  const hasReserve = !draw && leftOver > 0;
  const rules = [
    "Build each foundation up in suit, from ace to king. Fill all four to win.",
    `Piles build down by one rank, in ${sameSuit ? "the same suit" : "alternating colours"}.`,
    `Any face-up card moves with all that lies on it${draw ? "" : ", in order or not"}.`,
    `An empty pile takes ${kingsOnly ? "only a king" : "any card"}. A card may come back from a foundation.`,
    draw > 0 && `Tap the stock to turn ${count(draw, "card")}. You may go through it as often as you like.`,
    hasReserve && `Once, when you choose, tap the reserve: its cards land on the first ${leftOver} piles.`,
  ];
  const tips = [
    "Turn cards over when you can, in the pile with most face down.",
    kingsOnly ? "Empty a pile only when a king is waiting." : "An empty pile is precious. Spend it on a long chain.",
    sameSuit && "A card cannot move onto its own pile, so look before you join two piles.",
    !sameSuit && "Do not rush cards up: you may need to build on them.",
    hasReserve && "Keep the reserve until you are stuck, since its cards bury what they land on.",
    draw > 0 && "Look through the whole stock first. It costs nothing.",
    draw > 1 && "Taking a card from the waste changes which later cards the next pass shows.",
  ];
  return { rules: rules.filter(Boolean).map(String), tips: tips.filter(Boolean).map(String) };
}
