// The agents and the solver, which need the server. One question is open at a time, about what is shown.
import { byId, onClicks, reasonOf, say } from "./dom.js";
import { isWon } from "./rules.js";
import { ask, onServed } from "./server.js";
import { describe } from "./words.js";

/** @typedef {import('./rules.js').Position} Position */

const WATCH_MILLISECONDS = 450;

export class Coach {
  /** The agent's remaining moves, which hold only at one position. @type {{at?: Position, moves: number[]}} */
  #line = { moves: [] };
  /** @type {{path: string, request: AbortController} | undefined} */
  #question;
  /** What each press that waits for the agent will do with its move. @type {((action: number) => void)[]} */
  #waiting = [];
  #timer = 0;
  #watching = false;

  /** @param {import('./table.js').Table} table */
  constructor(table) {
    this.table = table;
    table.addEventListener("change", () => {
      this.#stop();
      byId("step").disabled = byId("watch").disabled = byId("coach-note").hidden = Boolean(table.record);
    });
    byId("agent").addEventListener("change", () => {
      this.#stop();
      this.#line = { moves: [] };
      table.board.mark();
      say("");
    });
    const pausing = (/** @type {() => void} */ command) => () => (this.#watch(false), command());
    onClicks({
      coach: pausing(() => {
        byId("coach").hidden = !byId("coach").hidden;
        byId("coach-button").ariaExpanded = String(!byId("coach").hidden);
      }),
      ask: pausing(() => this.#withMove((action) => table.suggest(action, `The ${byId("agent").value} agent would play`))),
      step: pausing(() => this.#withMove((action) => this.#play(action))),
      watch: () => this.#watch(!this.#watching),
      solve: pausing(() => this.#solve()),
      explain: pausing(() => this.#explain()),
    });
    onServed((agents) => {
      const chosen = byId("agent").value;
      byId("agent").replaceChildren(...agents.map((name) => new Option(name, name, false, name === chosen)));
    });
  }

  #stop() {
    this.#watch(false);
    this.#dropQuestion();
  }

  #dropQuestion() {
    this.#question?.request.abort();
    this.#question = undefined;
    this.#waiting = [];
  }

  /** Asking the same again starts no second search. @param {string} path @param {Parameters<typeof ask>[1]} about @param {(answer: any) => void} use */
  async #ask(path, about, use) {
    say("Thinking…");
    if (this.#question?.path === path) return;
    this.#dropQuestion();
    const question = (this.#question = { path, request: new AbortController() });
    const answer = await ask(path, about, question.request.signal).catch((error) => {
      if (this.#question !== question) return;
      this.#stop();
      say(`No answer: ${reasonOf(error)}.`);
    });
    if (this.#question !== question) return;
    this.#question = undefined;
    say("");
    use(answer);
  }

  /** @param {(action: number) => void} use */
  #withMove(use) {
    const { shown } = this.table;
    if (this.#line.at !== shown.position) {
      this.#ask(`agents/${byId("agent").value}`, shown, ({ actions }) => {
        this.#line = { at: shown.position, moves: actions };
        for (const waiting of this.#waiting.splice(0)) this.#withMove(waiting);
      });
      return void this.#waiting.push(use);
    }
    this.#dropQuestion();
    if (this.#line.moves.length) return use(this.#line.moves[0]);
    this.#watch(false);
    say(isWon(shown.position) ? "The hand is won." : "The agent has no move left.");
  }

  /** @param {number} action */
  #play(action) {
    this.table.play(action, undefined, true);
    const { now, won } = this.table.hand;
    // A hand that has finished itself has overtaken the agent's line.
    this.#line = { at: now, moves: won ? [] : this.#line.moves.slice(1) };
  }

  /** Any change to the hand pauses this, so it starts itself again after each of its own moves. @param {boolean} on */
  #watch(on, delay = 0) {
    clearTimeout(this.#timer);
    this.#watching = on;
    byId("watch").textContent = on ? "Pause" : "Watch";
    this.#waiting = this.#waiting.filter((use) => use !== this.#playOn);
    if (on) this.#timer = setTimeout(() => this.#withMove(this.#playOn), delay);
  }

  #playOn = (/** @type {number} */ action) => {
    this.#play(action);
    this.#watch(!this.table.hand.won, WATCH_MILLISECONDS);
  };

  #solve() {
    if (isWon(this.table.shown.position)) return say("The hand is won.");
    this.#ask("solve", this.table.shown, ({ winnable }) => {
      if (winnable === null) say("The solver could not decide in its time.");
      else if (winnable) say("This hand can still be won, by someone who knows the hidden cards.");
      else say("This hand cannot be won from here.");
    });
  }

  /** Of a record, this takes all its moves, wherever the slider is. */
  #explain() {
    const { table } = this;
    const { hand } = table.shown;
    this.#ask("explain", { hand }, ({ verdict, text, move, played, better }) => {
      if (verdict === "undecided") return say("The search for the losing move ran out of time.");
      if (move === null) return say(text);
      if (verdict === "still winnable") return say("Nothing yet: this hand can still be won after its last move.");
      table.showRecord(table.record ? hand : hand.branch(), move - 1);
      table.board.mark(better, played);
      byId("slider").focus();
      const [was, keeps] = [played, better].map((action) => describe(hand.positions[move - 1], action));
      say(`Move ${move} (${was}) lost it, judged with all cards known. This keeps the win: ${keeps}.`);
    });
  }
}
