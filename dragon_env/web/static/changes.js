// Browsers hand what one tab stores to the others a moment later, so two tabs can write at once, and the later write
// wipes out the earlier. Each write therefore says which changes it holds, and a tab makes its missing ones again.
import { newId } from "./hand.js";

const MOST_TABS = 50;
const DOUBT_MILLISECONDS = 60_000;

export class Changes {
  #tab = newId();
  #made = 0;
  /** This tab's latest changes, by their numbers. @type {Map<number, () => void>} */
  #recent = new Map();
  /** The number of each tab's last change in the data, the latest tab first. @type {[string, number][]} */
  held = [];

  /** Note a change that the data now holds. @param {() => void} change */
  add(change) {
    const number = ++this.#made;
    this.#recent.set(number, change);
    setTimeout(() => this.#recent.delete(number), DOUBT_MILLISECONDS);
    this.held = [[this.#tab, number], ...this.held.filter(([tab]) => tab !== this.#tab).slice(0, MOST_TABS - 1)];
  }

  /** This tab's changes that newly read data lacks, to make and add again. @param {unknown} held As that data has it. */
  takeMissing(held) {
    this.held = Array.isArray(held) ? held.filter(Array.isArray).map(([tab, last]) => [tab, last]) : [];
    // Storage that was cleared, or written by an older page, says nothing of what it holds.
    if (!Array.isArray(held)) this.#recent.clear();
    const last = new Map(this.held).get(this.#tab) ?? 0;
    const missing = [...this.#recent].filter(([number]) => number > last);
    for (const [number] of missing) this.#recent.delete(number);
    return missing.map(([, change]) => change);
  }
}
