// One hand: its deal, its moves, and the position after each.
import { certainFinish } from "./advice.js";
import { isDate } from "./days.js";
import { positionsOf, readPlayed } from "./records.js";
import { FOUNDATION, dealOfSeed, isWon, play, rankOf, suitOf } from "./rules.js";

/** @typedef {import('./records.js').Played & {id: string, daily?: string, helped: boolean, dismissed?: true, won: boolean}} StoredHand */

/** @param {{moves: number[], won: boolean} | undefined} hand */
export const isUnderWay = (hand) => Boolean(hand?.moves.length && !hand.won);

const randomBits = () => crypto.getRandomValues(new BigUint64Array(1))[0];
export const newId = () => randomBits().toString(36);

export class Hand {
  /** The moves that can be made again, the next one last. @type {{action: number, slot: number, helped: boolean}[]} */
  #undone = [];

  /** @param {any} stored A record, or what `toJSON` gave. Anything else throws. */
  constructor(stored) {
    const { game, deal, layout, moves } = readPlayed(stored);
    /** Two tries at one deal are two hands. @type {string} */
    this.id = typeof stored.id === "string" ? stored.id : newId();
    this.game = game;
    this.deal = deal;
    this.layout = layout;
    this.moves = [...moves];
    /** Its moves when it was last read or saved, which show whether another tab has played on since. */
    this.savedMoves = moves.join();
    this.positions = positionsOf(this);
    const isOrder = Array.isArray(stored.slots) && JSON.stringify([...stored.slots].sort()) === "[0,1,2,3]";
    /** The foundation slot of each suit. @type {number[]} */
    this.slots = isOrder ? [...stored.slots] : [0, 1, 2, 3];
    /** The date, if this is a daily deal. @type {string | undefined} */
    this.daily = isDate(stored.daily) ? stored.daily : undefined;
    /** How many of the last moves the page made by itself, to finish. */
    this.automatic = Number.isInteger(stored.automatic) && this.won ? Math.max(stored.automatic, 0) : 0;
    /** Whether an agent or a record has played since it was last at move 0, so that a win is not the player's. */
    this.helped = stored.helped === true && moves.length > 0;
    /** Whether the banner for its win was closed. @type {true | undefined} */
    this.dismissed = (stored.dismissed === true && this.won) || undefined;
  }

  /** @param {string} game */
  static random(game) {
    return new Hand({ game, deal: String(dealOfSeed(randomBits())), moves: [] });
  }

  get now() {
    return this.positions[this.moves.length];
  }

  get won() {
    return isWon(this.now);
  }

  /** @returns {StoredHand} */
  toJSON() {
    const { positions, savedMoves, ...kept } = /** @type {Hand} */ (this);
    return structuredClone({ ...kept, won: this.won });
  }

  /** Another hand, which shares the first moves of this one. @param {number} [count] */
  branch(count) {
    return new Hand({ ...this.toJSON(), id: undefined, moves: this.moves.slice(0, count) });
  }

  /** Make a legal move, and finish if the rest is certain. @param {number} action @param {number} [slot] For an ace. */
  play(action, slot) {
    this.#push(action, slot);
    const rest = certainFinish(this.now) ?? [];
    for (const move of rest) this.#push(move);
    this.automatic = rest.length;
    this.#undone = [];
  }

  /** @param {number} action @param {number} [wanted] */
  #push(action, wanted) {
    if ((action & 7) === FOUNDATION && rankOf(action >> 3) === 0) {
      const vacant = this.slots.filter((_, suit) => !this.now.home[suit]);
      const slot = vacant.find((free) => free === wanted) ?? Math.min(...vacant);
      const suit = suitOf(action >> 3);
      this.slots[this.slots.indexOf(slot)] = this.slots[suit];
      this.slots[suit] = slot;
    }
    this.positions.push(play(this.now, action));
    this.moves.push(action);
  }

  undo() {
    const kept = Math.max(this.moves.length - this.automatic - 1, 0);
    const [action] = this.moves.splice(kept);
    this.#undone.push({ action, slot: this.slots[suitOf(action >> 3)], helped: this.helped });
    this.positions.length = kept + 1;
    this.helped &&= kept > 0;
    this.automatic = 0;
    this.dismissed = undefined;
  }

  /** Make the move that was last undone. Returns whether there was one. */
  redo() {
    const [later, next] = [this.#undone.slice(0, -1), this.#undone.at(-1)];
    if (!next) return false;
    this.play(next.action, next.slot);
    this.helped ||= next.helped;
    if (!this.won) this.#undone = later;
    return true;
  }
}

/** A game from a file, none of whose moves are the player's. */
export class RecordedHand extends Hand {
  /** @param {number} [count] */
  branch(count) {
    const hand = super.branch(count);
    hand.helped = hand.moves.length > 0;
    return hand;
  }
}
