// What survives closing the page: a hand for each game, the statistics, the streak and the theme.
import { GAMES } from "./games.js";
import { Hand } from "./hand.js";

export const KEY = "dragon-solitaire";
const VERSION = 1;
const THEMES = ["classic", "water", "forest"];

/** A local date as YYYY-MM-DD. @param {number} [daysAgo] */
export function localDate(daysAgo = 0) {
  const now = new Date();
  return new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo)).toISOString().slice(0, 10);
}

const whole = (/** @type {any} */ value) => (Number.isSafeInteger(value) && value > 0 ? Number(value) : 0);

export class Saved {
  /** Why something could not be read or kept. */
  trouble = "";
  /** @type {Record<string, Hand>} */
  hands = {};

  /** Reads what it can. The text of anything else is set aside, not lost. */
  constructor() {
    let text = null;
    /** @type {any} */
    let stored = {};
    const damaged = () => void (this.trouble = "Some saved data could not be read.");
    try {
      text = localStorage.getItem(KEY);
      if (text !== null) stored = JSON.parse(text);
      if (text !== null && stored?.version !== VERSION) throw new Error("unknown version");
    } catch {
      stored = {};
      if (text !== null) damaged();
    }
    const readHand = (/** @type {unknown} */ values) => {
      try {
        return values ? new Hand(values) : undefined;
      } catch {
        return damaged();
      }
    };
    /** @type {Record<string, {played: number, won: number}>} */
    this.statistics = {};
    for (const game of Object.keys(GAMES)) {
      const hand = readHand(stored.hands?.[game]);
      if (hand) this.hands[hand.game] = hand;
      const { played, won } = stored.statistics?.[game] ?? {};
      this.statistics[game] = { played: whole(played), won: Math.min(whole(won), whole(played)) };
    }
    /** The hand that the last new one replaced. */
    this.previous = readHand(stored.previous);
    this.game = Object.keys(GAMES).find((game) => game === stored.game) ?? "dragon";
    this.theme = THEMES.find((theme) => theme === stored.theme) ?? THEMES[0];
    const { last, days, best } = stored.streak ?? {};
    this.streak = { last: typeof last === "string" ? last : "", days: whole(days), best: whole(best) };
    if (this.trouble && text !== null) this.#store(`${KEY}-unread`, text);
  }

  /** @param {string} key @param {string} text */
  #store(key, text) {
    try {
      localStorage.setItem(key, text);
    } catch {
      this.trouble = "This browser is not saving your hand.";
    }
  }

  save() {
    this.#store(KEY, JSON.stringify({ version: VERSION, ...this, trouble: undefined }));
  }

  /** Days in a row, up to today or yesterday, on which a daily deal was played. */
  get days() {
    return this.streak.last >= localDate(1) ? this.streak.days : 0;
  }

  /** Count a hand after one of the player's own moves. @param {Hand} hand @param {boolean} won */
  count(hand, won) {
    const totals = this.statistics[hand.game];
    if (hand.counted === "not") {
      hand.counted = "played";
      totals.played++;
    }
    if (won && hand.counted === "played") {
      hand.counted = "closed";
      totals.won++;
    }
    if (hand.daily === localDate() && this.streak.last < hand.daily) {
      const days = this.days + 1;
      this.streak = { last: hand.daily, days, best: Math.max(days, this.streak.best) };
    }
  }
}
