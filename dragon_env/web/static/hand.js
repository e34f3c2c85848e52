// One hand: its deal, its moves, and the position after each.
import { certainFinish } from "./advice.js";
import { positionsOf, readPlayed } from "./records.js";
import { FOUNDATION, isWon, play, rankOf, suitOf } from "./rules.js";

export class Hand {
  /** @param {any} stored A record, or what `toJSON` gave. Anything else throws. */
  constructor(stored) {
    const { game, deal, layout, moves } = readPlayed(stored);
    this.game = game;
    this.deal = deal;
    this.layout = layout;
    this.moves = [...moves];
    this.positions = positionsOf(this);
    const isOrder = Array.isArray(stored.slots) && JSON.stringify([...stored.slots].sort()) === "[0,1,2,3]";
    /** The foundation slot of each suit. @type {number[]} */
    this.slots = isOrder ? [...stored.slots] : [0, 1, 2, 3];
    /** The date, if this is a daily deal. @type {string | undefined} */
    this.daily = /^\d{4}-\d\d-\d\d$/.test(stored.daily) ? String(stored.daily) : undefined;
    /** How many of the last moves the page made by itself, to finish. */
    this.automatic = Number.isInteger(stored.automatic) && isWon(this.now) ? Math.max(stored.automatic, 0) : 0;
    /** What the statistics hold of it. A hand that an agent has played on is "closed" to a win. */
    this.counted = ["played", "closed"].includes(stored.counted) ? String(stored.counted) : "not";
  }

  get now() {
    return this.positions[this.moves.length];
  }

  /** @returns {Record<string, unknown>} */
  toJSON() {
    return { ...this, positions: undefined };
  }

  /** Make a legal move, and finish if the rest is certain. @param {number} action @param {number} [slot] For an ace. */
  play(action, slot) {
    this.#push(action, slot);
    const rest = certainFinish(this.now) ?? [];
    for (const move of rest) this.#push(move);
    this.automatic = rest.length;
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

  /** Keep only the first moves. @param {number} count */
  rewind(count) {
    this.moves.length = Math.max(count, 0);
    this.positions.length = this.moves.length + 1;
    this.automatic = 0;
  }

  undo() {
    this.rewind(this.moves.length - this.automatic - 1);
  }
}
