// Game records, in the benchmark's format.
import { reasonOf } from "./dom.js";
import { GAMES } from "./games.js";
import { LAST_DEAL, isWon, layOut, legalMoves, play, shuffle } from "./rules.js";

/** @typedef {{piles: string[][], stock: string[]}} Layout */
/** @typedef {{game: string, deal?: string, layout?: Layout, moves: number[]}} Played */

const MOST_MOVES = 10_000;
const MOST_BYTES = 64 * 2 ** 20;
const WATCH_IT = 'Show it with the command "dragon watch FILE"';
const MAKE_ONE = 'Choose a file from Export this game, or from the command "dragon eval --out FILE"';
const NAMES = [..."CDHS"].flatMap((suit) => [..."A23456789TJQK"].map((rank) => rank + suit));

/** A fault of a file that has a remedy of its own. */
class Refusal extends Error {
  /** @param {string} reason @param {string} remedy */
  constructor(reason, remedy) {
    super(reason);
    this.remedy = remedy;
  }
}

/** Why a file or one of its games cannot be opened, and what to do about it. @param {unknown} error */
export const refusalOf = (error) => `${reasonOf(error)}. ${error instanceof Refusal ? error.remedy : MAKE_ONE}.`;

/** A deal number as typed or stored, in plain digits. @param {unknown} value */
export function dealNumber(value) {
  const isExact = typeof value === "string" || Number.isSafeInteger(value);
  const digits = isExact ? String(value).replace(/[\s,_#]/g, "") : "";
  if (!/^\d{1,20}$/.test(digits) || BigInt(digits) > LAST_DEAL) {
    throw new Error(`a deal is a whole number from 0 to ${LAST_DEAL}`);
  }
  return String(BigInt(digits));
}

/** @param {unknown} value */
export function gameName(value) {
  const game = String(value).trim().toLowerCase();
  if (!Object.hasOwn(GAMES, game)) throw new Error(`there is no game "${game.slice(0, 40)}" on this page`);
  return game;
}

/** @param {unknown} name */
function cardNumber(name) {
  const signless = String(name).replace(/[♣♦♥♠♧♢♡♤]/, (sign) => "CDHSCDHS"["♣♦♥♠♧♢♡♤".indexOf(sign)]);
  const card = NAMES.indexOf(signless.toUpperCase().replace("10", "T").replace(/\s|\ufe0e|\ufe0f/g, ""));
  if (card < 0) throw new Error(`"${String(name).slice(0, 20)}" is not a card`);
  return card;
}

/** @param {Played} played */
function deckOf({ game, deal, layout }) {
  if (deal !== undefined) return shuffle(BigInt(deal));
  const sizes = GAMES[game].piles;
  const { piles, stock = [] } = layout ?? {};
  if (!Array.isArray(piles) || piles.length !== 7 || piles.some((pile, at) => pile?.length !== sizes[at])) {
    throw new Error(`it needs a deal number, or a layout with piles of ${sizes.join(", ")} cards`);
  }
  const deck = [...piles, stock].flat().map(cardNumber);
  const missing = NAMES.find((_, card) => !deck.includes(card));
  if (missing || deck.length !== 52) throw new Error(missing ? `${missing} is missing` : "it has over 52 cards");
  return deck;
}

/** The position before each move, and after the last. An illegal move throws. @param {Played} played */
export function positionsOf(played) {
  const positions = [layOut(GAMES[played.game], deckOf(played))];
  played.moves.forEach((move, at) => {
    if (!legalMoves(positions[at]).includes(move)) throw new Error(`move ${at + 1} is not legal`);
    positions.push(play(positions[at], move));
  });
  return positions;
}

/** The game in stored values, with all but its moves' legality checked. @param {any} values @returns {Played} */
export function readPlayed(values) {
  if (!Array.isArray(values?.moves)) throw new Error("it has no list of moves");
  const cards = (values.deal ?? null) === null ? { layout: values.layout } : { deal: dealNumber(values.deal) };
  return { game: gameName(values.game), ...cards, moves: values.moves };
}

/** The games in a record or a result file. @param {File} file @returns {Promise<(Played & {won: boolean})[]>} */
export async function readFile(file) {
  if (file.size > MOST_BYTES) throw new Refusal("it is larger than 64 MB", WATCH_IT);
  const text = await file.text();
  let values;
  try {
    values = JSON.parse(text);
  } catch {
    throw new Error("it is not JSON");
  }
  if (values?.format === "dragon-summary") throw new Error("it is a summary, which has no moves");
  if (!["dragon-record", "dragon-result"].includes(values?.format)) throw new Error("it is not a game record");
  if (values.version === 2) throw new Refusal("it starts from a position under way, or has rules of its own", WATCH_IT);
  if ((values.version ?? 1) !== 1) throw new Refusal("it is from a later version", "Upgrade the package, and reload this page");
  const records = values.format === "dragon-record" ? [values] : values.records;
  if (!Array.isArray(records) || !records.length) throw new Error("it holds no game");
  return records.map((record) => {
    if (record?.moves?.length > MOST_MOVES) throw new Error(`a game has over ${MOST_MOVES} moves`);
    if (record?.game === "dragon-mini") throw new Refusal("this page has no short decks", WATCH_IT);
    return { ...readPlayed(record), won: record.won === true };
  });
}

/** @param {Played} played @param {import('./rules.js').Position} last */
export function toRecord({ game, deal, layout, moves }, last) {
  if (moves.length > MOST_MOVES) throw new Error(`a record holds at most ${MOST_MOVES} moves`);
  return { format: "dragon-record", version: 1, game, deal, layout, moves, won: isWon(last) };
}
