// Looking through a recorded game with a slider. The hand in play is left alone.
import { byId, onClicks, reasonOf, say } from "./dom.js";
import { Hand } from "./hand.js";
import { readFile } from "./records.js";
import { describe, gameTitle } from "./words.js";

export class Review {
  /** @type {Hand | undefined} */
  #hand;
  /** @type {import('./records.js').Played[]} */
  #games = [];

  /** @param {import('./table.js').Table} table */
  constructor(table) {
    this.table = table;
    const slider = byId("slider");
    slider.addEventListener("input", () => this.#show(slider.valueAsNumber));
    byId("records").addEventListener("change", () => this.#choose(Number(byId("records").value)));
    byId("file").addEventListener("change", () => this.#openFile());
    onClicks({
      open: () => byId("file").click(),
      back: () => this.#show(slider.valueAsNumber - 1),
      forward: () => this.#show(slider.valueAsNumber + 1),
      "close-review": () => table.draw(),
      "play-from-here": () => {
        this.#hand?.rewind(slider.valueAsNumber);
        table.begin(this.#hand);
      },
    });
  }

  /** @param {Hand} hand @param {number} at */
  open(hand, at) {
    this.#hand = hand;
    byId("records").hidden = true;
    byId("slider").max = String(hand.moves.length);
    this.#show(at);
    byId("slider").focus();
  }

  /** @param {number} wanted */
  #show(wanted) {
    if (!this.#hand) return;
    const { game, deal, moves, positions, slots } = this.#hand;
    const at = Math.max(0, Math.min(wanted, moves.length));
    this.table.takeBoard(true);
    this.table.board.show(positions[at], slots);
    this.table.board.mark("hinted", moves[at]);
    byId("slider").valueAsNumber = at;
    byId("deal").textContent = gameTitle(game) + (deal === undefined ? "" : `, deal ${deal}`);
    byId("moves").textContent = `Move ${at} of ${moves.length}`;
    say(at < moves.length ? `Next: ${describe(positions[at], moves[at])}.` : "The record ends here.");
  }

  /** @param {number} index */
  #choose(index) {
    try {
      this.open(new Hand({ ...this.#games[index], counted: "closed" }), 0);
      byId("records").hidden = this.#games.length < 2;
    } catch (error) {
      say(`That game cannot be opened: ${reasonOf(error)}.`);
    }
  }

  async #openFile() {
    const file = byId("file").files?.[0];
    if (!file) return;
    try {
      const games = (this.#games = await readFile(file));
      const list = new DocumentFragment();
      games.forEach(({ deal, won }, at) => {
        list.append(new Option(`${deal ? `Deal ${deal}` : `Game ${at + 1}`}: ${won ? "won" : "lost"}`, String(at)));
      });
      byId("records").replaceChildren(list);
      this.#choose(0);
    } catch (error) {
      say(`That file cannot be opened: ${reasonOf(error)}.`);
    }
    byId("file").value = "";
  }
}
