// What survives closing the page: the recent hands, the statistics and the theme. All tabs share it, so every
// change starts from what is stored now.
import { Changes } from "./changes.js";
import { dateOfDeal } from "./days.js";
import { Hand, isUnderWay, newId } from "./hand.js";
import { readPlayed } from "./records.js";
import { Statistics } from "./statistics.js";

/** @typedef {import('./hand.js').StoredHand} StoredHand */

/** Each version has a key of its own, so that a tab with an older page cannot write over a newer one's data. */
const keyOf = (/** @type {number} */ version) => (version === 1 ? "dragon-solitaire" : `dragon-solitaire-${version}`);
const VERSION = 2;
const TAB_KEY = "dragon-solitaire-tab";
const MOST_HANDS = 50;
const THEMES = ["classic", "water", "forest"];

/** Browsers may deny storage altogether. @template T @param {() => T} use */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

const storedText = (/** @type {number} */ version) => attempt(() => localStorage.getItem(keyOf(version))) ?? null;

const keepForTab = (/** @type {StoredHand} */ hand) => attempt(() => sessionStorage.setItem(TAB_KEY, JSON.stringify(hand)));

export class Saved {
  /** Why something could not be read or kept. */
  trouble = "";
  /** The latest first. @type {StoredHand[]} */
  hands = [];
  statistics = new Statistics({});
  theme = THEMES[0];
  /** The text of version 1 that has been taken in. @type {unknown} */
  #version1;
  /** The text that was last read or written. @type {string | null} */
  #text = null;
  #changes = new Changes();

  constructor() {
    this.refresh();
    this.#takeInVersion1();
  }

  /** Catch up with other tabs. */
  refresh() {
    const text = storedText(VERSION);
    if (text === this.#text) return;
    this.#text = text;
    const stored = this.#parse(VERSION);
    const isHand = (/** @type {any} */ hand) => typeof hand?.id === "string" && attempt(() => readPlayed(hand));
    this.hands = [stored.hands ?? []].flat().filter((hand) => isHand(hand) || this.#setAside(VERSION));
    this.statistics = new Statistics(stored.statistics);
    this.theme = THEMES.find((theme) => theme === stored.theme) ?? THEMES[0];
    this.#version1 = stored.version1;
    this.#make(...this.#changes.takeMissing(stored.changes));
  }

  /** Make changes, and store them if they change anything. @param {(() => void)[]} changes */
  #make(...changes) {
    const contents = () => JSON.stringify([this.hands, this.statistics, this.theme]);
    const before = contents();
    for (const change of changes) change();
    if (contents() === before) return;
    for (const change of changes) this.#changes.add(change);
    this.#write();
  }

  /** @param {number} version @returns {any} */
  #parse(version) {
    const text = storedText(version);
    if (text === null) return {};
    const stored = attempt(() => JSON.parse(text));
    return stored?.version === version ? stored : (this.#setAside(version) ?? {});
  }

  /** Keep the text of what cannot be read. @param {number} version @returns {undefined} */
  #setAside(version) {
    this.trouble = "Some saved data could not be read.";
    attempt(() => localStorage.setItem(`${keyOf(version)}-unread`, storedText(version) ?? ""));
  }

  /** Version 1 held a hand for each game, and the one last replaced. */
  #takeInVersion1() {
    const text = storedText(1);
    if (text === null || text === this.#version1) return;
    this.#version1 = text;
    const stored = this.#parse(1);
    this.statistics.addVersion1(stored);
    this.theme = THEMES.find((theme) => theme === stored.theme) ?? this.theme;
    const current = Object.values(stored.hands ?? {}).sort((a, b) => +(b?.game === stored.game) - +(a?.game === stored.game));
    for (const values of [...current, stored.previous].filter(Boolean).reverse()) {
      const hand = attempt(() => new Hand(values)) ?? this.#setAside(1);
      if (!hand) continue;
      hand.helped = values.counted === "closed" && isUnderWay(hand);
      this.statistics.addVersion1Hand(hand, values.counted);
      const isKnown = this.hands.some((one) => JSON.stringify(readPlayed(one)) === JSON.stringify(readPlayed(hand)));
      if (!isKnown) this.hands.unshift(hand.toJSON());
    }
    this.#write();
  }

  #write() {
    const { hands, statistics, theme } = this;
    const text = JSON.stringify({ version: VERSION, hands, statistics, theme, version1: this.#version1, changes: this.#changes.held });
    try {
      localStorage.setItem(keyOf(VERSION), text);
      this.#text = text;
    } catch {
      this.trouble = "This browser is not saving your hand.";
    }
  }

  /** The latest hand that passes a test. @param {(hand: StoredHand) => boolean} wanted @returns {Hand | undefined} */
  find(wanted) {
    this.refresh();
    for (const stored of this.hands.filter(wanted)) {
      const hand = attempt(() => new Hand(stored)) ?? this.#setAside(VERSION);
      if (hand) return hand;
      this.hands = this.hands.filter((one) => one !== stored);
    }
  }

  /** The hand that this tab showed before a reload; in a new tab, the latest. */
  resume() {
    const own = attempt(() => new Hand(JSON.parse(sessionStorage.getItem(TAB_KEY) ?? "")));
    return this.find(({ id }) => !own || id === own.id) ?? own;
  }

  /** Save a hand as the latest, and as this tab's. @param {Hand} hand @param {boolean} [counts] Whether the player has moved. */
  keep(hand, counts = false) {
    this.refresh();
    hand.daily ??= dateOfDeal(hand.deal);
    const [state, from] = [hand.toJSON(), hand.savedMoves];
    hand.savedMoves = hand.moves.join();
    this.#make(() => {
      const stored = this.hands.find(({ id }) => id === hand.id);
      if (stored && stored.moves.join() !== from) {
        if (state.moves.join() === from) return; // only the other tab has played on
        hand.id = newId(); // two tabs parted ways: keep both
      }
      const kept = { ...state, id: hand.id };
      if (counts) this.statistics.count(kept);
      const all = [kept, ...this.hands.filter(({ id }) => id !== hand.id)];
      const recent = all.filter(({ moves }) => moves.length).slice(0, MOST_HANDS);
      this.hands = all.filter((one) => recent.includes(one) || one === all.find(({ game }) => game === one.game));
      keepForTab(kept);
    });
  }

  /** Save a hand that has only been looked at. It takes the place of no hand under way, as the one to come back to. @param {Hand} hand */
  keepGlance(hand) {
    this.refresh();
    const latest = [this.hands[0], this.hands.find(({ game }) => game === hand.game)];
    if (!latest.some(isUnderWay)) return this.keep(hand);
    hand.daily ??= dateOfDeal(hand.deal);
    keepForTab(hand.toJSON());
  }

  /** @param {string} theme */
  keepTheme(theme) {
    this.refresh();
    this.#make(() => (this.theme = theme));
  }
}
