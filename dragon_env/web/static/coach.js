// The agents and the solver, which need the server. Without one, their buttons stay hidden.
import { byId, onClicks, reasonOf, say } from "./dom.js";
import { Hand } from "./hand.js";
import { toRecord } from "./records.js";
import { isWon } from "./rules.js";
import { describe } from "./words.js";

/** @typedef {import('./rules.js').Position} Position */

const WATCH_MILLISECONDS = 450;

export class Coach {
  /** The agent's remaining moves, which hold only at one position. @type {{at?: Position, moves: number[]}} */
  #line = { moves: [] };
  #timer = 0;
  #watching = false;

  /** @param {import('./table.js').Table} table @param {import('./review.js').Review} review */
  constructor(table, review) {
    this.table = table;
    this.review = review;
    table.addEventListener("change", () => this.#watch(false));
    byId("agent").addEventListener("change", () => (this.#line = { moves: [] }));
    onClicks({
      coach: () => {
        byId("coach").hidden = !byId("coach").hidden;
        byId("coach-button").ariaExpanded = String(!byId("coach").hidden);
        this.#watch(false);
      },
      ask: () => this.#withMove((action) => table.suggest(action, `The ${byId("agent").value} agent would play`)),
      step: () => this.#withMove((action) => this.#play(action)),
      watch: () => this.#watch(!this.#watching),
      solve: () => this.#solve(),
      explain: () => this.#explain(),
    });
    this.#connect();
  }

  async #connect() {
    const { agents } = await fetch("server.json")
      .then((response) => response.json())
      .catch(() => ({}));
    if (!agents?.length) return;
    byId("agent").replaceChildren(...agents.map((/** @type {string} */ name) => new Option(name)));
    document.body.classList.add("served");
  }

  /** The server's answer about the hand, or undefined if that failed or the hand has moved on. @param {string} path */
  async #ask(path) {
    const { hand } = this.table;
    const asked = hand.now;
    const isCurrent = () => this.table.hand.now === asked && !this.table.reviewing;
    if (this.table.reviewing) this.table.draw();
    say("Thinking…");
    try {
      const body = JSON.stringify(toRecord(hand, asked));
      const response = await fetch(`api/${path}`, { method: "POST", headers: { "Content-Type": "application/json" }, body });
      const answer = await response.json();
      if (!response.ok) throw new Error(answer.detail);
      return isCurrent() ? answer : undefined;
    } catch (error) {
      const reason = error instanceof TypeError ? "the server cannot be reached" : reasonOf(error);
      if (isCurrent()) say(`No answer: ${reason}.`);
    }
  }

  /** @param {(action: number) => void} use */
  async #withMove(use) {
    if (this.table.reviewing) this.table.draw();
    if (this.#line.at !== this.table.hand.now) {
      const answer = await this.#ask(`agents/${byId("agent").value}`);
      if (!answer) return this.#watch(false);
      this.#line = { at: this.table.hand.now, moves: answer.actions };
      say("");
    }
    if (this.#line.moves.length) return use(this.#line.moves[0]);
    this.#watch(false);
    say(isWon(this.table.hand.now) ? "The hand is won." : "The agent has no move left.");
  }

  /** @param {number} action */
  #play(action) {
    this.table.play(action, undefined, true);
    const { now } = this.table.hand;
    // A hand that has finished itself has overtaken the agent's line.
    this.#line = { at: now, moves: isWon(now) ? [] : this.#line.moves.slice(1) };
  }

  /** Any change to the hand pauses this, so it starts itself again after each of its own moves. @param {boolean} on */
  #watch(on, delay = 0) {
    clearTimeout(this.#timer);
    this.#watching = on;
    byId("watch").textContent = on ? "Pause" : "Watch";
    const next = (/** @type {number} */ action) => {
      if (!this.#watching) return;
      this.#play(action);
      this.#watch(!isWon(this.table.hand.now), WATCH_MILLISECONDS);
    };
    if (on) this.#timer = setTimeout(() => this.#withMove(next), delay);
  }

  async #solve() {
    this.#watch(false);
    const answer = await this.#ask("solve");
    if (!answer) return;
    if (answer.winnable === null) say("The solver could not decide in its time.");
    else if (answer.winnable) say("This hand can still be won, by someone who knows the hidden cards.");
    else say("This hand cannot be won from here.");
  }

  async #explain() {
    this.#watch(false);
    const answer = await this.#ask("explain");
    if (!answer) return;
    const { verdict, move, played, better } = answer;
    const { hand, board } = this.table;
    if (move === null) return say(answer.text);
    if (verdict === "still winnable") return say("Nothing yet: this hand can still be won.");
    this.review.open(new Hand(hand.toJSON()), move - 1);
    board.mark("hinted", better);
    board.mark("blamed", played ?? undefined);
    const [was, keeps] = [hand.moves[move - 1], better].map((action) => describe(hand.positions[move - 1], action));
    const lost = played === null ? "may have lost it" : "lost it";
    say(`Move ${move} (${was}) ${lost}, judged with all cards known. This keeps the win: ${keeps}.`);
  }
}
