// Deals played and won, and the days whose deals were. A deal counts once, however many hands try it.
import { addDays, isDate, streakOf } from "./days.js";
import { GAMES } from "./games.js";

/** @typedef {import('./hand.js').Hand} Hand */

const MOST_DEALS = 2000;
const LONGEST_STREAK = 10_000;

const whole = (/** @type {any} */ value) => (Number.isSafeInteger(value) && value > 0 ? Number(value) : 0);
const datesIn = (/** @type {unknown} */ values) => (Array.isArray(values) ? [...new Set(values.filter(isDate))] : []);
const keyOf = (/** @type {import('./records.js').Played} */ { game, deal, layout }) => `${game} ${deal ?? JSON.stringify(layout)}`;

export class Statistics {
  /** @type {Record<string, {played: number, won: number}>} */
  totals = {};

  /** @param {any} stored */
  constructor(stored) {
    for (const game of Object.keys(GAMES)) this.totals[game] = { played: 0, won: 0 };
    this.#raiseTotals(stored?.totals);
    /** The latest deals in the totals, oldest first. A "closed" one can add no win. @type {Record<string, string>} */
    this.counted = { ...stored?.counted };
    this.daysPlayed = datesIn(stored?.daysPlayed);
    this.daysWon = datesIn(stored?.daysWon);
    /** The longest run of days played in version 1, which did not keep its dates. */
    this.earlierBest = whole(stored?.earlierBest);
  }

  /** @param {any} stored */
  #raiseTotals(stored) {
    for (const [game, totals] of Object.entries(this.totals)) {
      totals.played = Math.max(totals.played, whole(stored?.[game]?.played));
      totals.won = Math.min(Math.max(totals.won, whole(stored?.[game]?.won)), totals.played);
    }
  }

  get streak() {
    return streakOf(this.daysWon);
  }

  get playedStreak() {
    const { days, best } = streakOf(this.daysPlayed);
    return { days, best: Math.max(best, this.earlierBest) };
  }

  /** Count a hand after a move of the player's. @param {import('./hand.js').StoredHand} hand */
  count(hand) {
    const [key, totals, won] = [keyOf(hand), this.totals[hand.game], hand.won && !hand.helped];
    const was = this.counted[key];
    if (!was) totals.played++;
    if (won && was !== "closed") totals.won++;
    delete this.counted[key]; // so that it becomes the latest
    this.counted[key] = won ? "closed" : (was ?? "played");
    for (const old of Object.keys(this.counted).slice(0, -MOST_DEALS)) delete this.counted[old];
    this.daysPlayed = datesIn([...this.daysPlayed, hand.daily]);
    if (won) this.daysWon = datesIn([...this.daysWon, hand.daily]);
  }

  /** Take in the figures of version 1, whose streak was of days played. @param {any} stored */
  addVersion1({ statistics, streak }) {
    this.#raiseTotals(statistics);
    const length = isDate(streak?.last) ? Math.min(whole(streak.days), LONGEST_STREAK) : 0;
    this.daysPlayed = datesIn([...this.daysPlayed, ...Array.from({ length }, (_, ago) => addDays(streak.last, -ago))]);
    this.earlierBest = Math.max(this.earlierBest, whole(streak?.best));
  }

  /** Note a hand that those figures hold. @param {Hand} hand @param {unknown} counted */
  addVersion1Hand(hand, counted) {
    if (counted !== "played" && counted !== "closed") return;
    if (this.counted[keyOf(hand)] !== "closed") this.counted[keyOf(hand)] = counted;
    if (hand.won && this.totals[hand.game].won) this.daysWon = datesIn([...this.daysWon, hand.daily]);
  }
}
