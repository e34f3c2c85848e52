// Looking through a recorded game with a slider, and through the games of a file.
import { byId, onClicks, reasonOf, say } from "./dom.js";
import { RecordedHand } from "./hand.js";
import { dealNumber, readFile, refusalOf } from "./records.js";
import { describe, sentence } from "./words.js";

/** @typedef {import('./hand.js').Hand} Hand */

export class Review {
  /** @type {import('./records.js').Played[]} */
  #games = [];
  /** Where the player is in the file, or was last. @type {{index: number, hand: Hand, at: number} | undefined} */
  #inFile;

  /** @param {import('./table.js').Table} table */
  constructor(table) {
    this.table = table;
    const slider = byId("slider");
    const goTo = (/** @type {number} */ at) => table.showRecord(table.shown.hand, at);
    table.addEventListener("change", () => this.#follow());
    slider.addEventListener("input", () => goTo(slider.valueAsNumber));
    byId("records").addEventListener("change", () => this.#choose(Number(byId("records").value)));
    byId("find").addEventListener("change", () => this.#find(byId("find").value));
    byId("file").addEventListener("change", () => this.#openFile());
    onClicks({
      open: () => byId("file").click(),
      reopen: () => this.#inFile && this.#open(this.#inFile.hand, this.#inFile.at),
      review: () => this.#open(table.hand.branch(), table.hand.moves.length),
      back: () => goTo(table.shown.at - 1),
      forward: () => goTo(table.shown.at + 1),
      "close-review": () => table.closeRecord(),
      "play-from-here": () => table.begin(table.shown.hand.branch(table.shown.at)),
    });
  }

  /** @param {Hand} hand @param {number} at */
  #open(hand, at) {
    this.table.showRecord(hand, at);
    byId("slider").focus();
  }

  #follow() {
    const { hand, at, position } = this.table.shown;
    const inFile = this.#inFile?.hand === hand ? this.#inFile : undefined;
    if (inFile) inFile.at = at;
    byId("reopen").hidden = !this.#inFile || Boolean(inFile);
    byId("records").hidden = byId("find").hidden = !inFile || this.#games.length < 2;
    if (!this.table.record) return;
    byId("slider").max = String(hand.moves.length);
    byId("slider").valueAsNumber = at;
    this.table.board.mark(hand.moves[at]);
    say(at < hand.moves.length ? `Next: ${describe(position, hand.moves[at])}.` : "The record ends here.");
  }

  /** @param {number} index */
  #choose(index) {
    try {
      this.#inFile = { index, hand: new RecordedHand(this.#games[index]), at: 0 };
      this.table.showRecord(this.#inFile.hand, 0);
    } catch (error) {
      say(`That game cannot be opened: ${refusalOf(error)}`);
    }
    byId("records").value = String(this.#inFile?.index);
  }

  /** @param {string} typed */
  #find(typed) {
    if (!typed.trim()) return;
    try {
      const wanted = dealNumber(typed);
      const index = this.#games.findIndex(({ deal }) => deal === wanted);
      if (index < 0) say(`This file has no game of deal ${wanted}.`);
      else this.#choose(index);
    } catch (error) {
      say(`${sentence(reasonOf(error))}.`);
    }
    byId("find").value = "";
  }

  async #openFile() {
    const file = byId("file").files?.[0];
    if (!file) return;
    try {
      const games = await readFile(file);
      const hand = new RecordedHand(games[0]);
      const list = new DocumentFragment();
      games.forEach(({ deal, won }, at) => {
        // The number comes first, so that typing it in the list finds it.
        list.append(new Option(`${deal ?? `Game ${at + 1}`}: ${won ? "won" : "lost"}`, String(at)));
      });
      byId("records").replaceChildren(list);
      byId("reopen").textContent = `Back to ${file.name}`;
      [this.#games, this.#inFile] = [games, { index: 0, hand, at: 0 }];
      this.#open(hand, 0);
    } catch (error) {
      say(`That file cannot be opened: ${refusalOf(error)}`);
    }
    byId("file").value = "";
  }
}
