// What is on the board: the player's hand, or a record in front of it. Every command acts on `shown`.
import { Board, STILL } from "./board.js";
import { announce, byId, isUsable, say } from "./dom.js";
import { Hand } from "./hand.js";
import { listenToKeys } from "./keys.js";
import { Player } from "./player.js";
import { listenToPointer } from "./pointer.js";
import { Saved } from "./saved.js";
import { count, dealTitle, describe, narrate } from "./words.js";

/** @typedef {import('./rules.js').Position} Position */
/** @typedef {import('./hand.js').StoredHand} StoredHand */
/** A hand after its first `at` moves. @typedef {{hand: Hand, at: number, position: Position}} Shown */

const FINISH_MILLISECONDS = 70;

/** It sends "change" whenever another position is shown. */
export class Table extends EventTarget {
  saved = new Saved();
  board = new Board(byId("board"));
  hand = this.saved.resume() ?? Hand.random("dragon");
  /** While a record is on the board, the hand waits. @type {Shown | undefined} */
  record;
  /** @type {Position | undefined} */
  #drawn;
  /** The moves of a finish that the cards have yet to make. */
  #behind = 0;
  #finishing = 0;

  constructor() {
    super();
    const player = new Player(this);
    listenToPointer(this.board, player);
    listenToKeys(this.board, player);
  }

  /** @returns {Shown} */
  get shown() {
    return this.record ?? { hand: this.hand, at: this.hand.moves.length, position: this.hand.now };
  }

  /** Put a hand in play. The one that it replaces stays among the recent hands. @param {Hand} hand */
  begin(hand) {
    const replaced = hand === this.hand ? [] : [this.hand, this.saved.hands.find(({ game }) => game === hand.game)];
    const left = replaced.find((one) => one && one.id !== hand.id && one.moves.length && !one.won);
    [this.hand, this.record] = [hand, undefined];
    this.saved.keep(hand);
    this.draw(left && `Your hand of ${count(left.moves.length, "move")} is put aside, under More, Recent hands.`);
  }

  /** Go on with a game's latest hand. @param {string} game */
  openGame(game) {
    this.begin(this.saved.find((one) => one.game === game) ?? Hand.random(game));
  }

  /** Go to a numbered deal, or on with it if a recent hand has it. @param {string} game @param {string} deal */
  openDeal(game, deal) {
    this.begin(this.saved.find((one) => one.game === game && one.deal === deal) ?? new Hand({ game, deal, moves: [] }));
  }

  /** @param {Hand} hand @param {number} wanted The number of its moves to show as made. */
  showRecord(hand, wanted) {
    const at = Math.max(0, Math.min(wanted, hand.moves.length));
    this.record = { hand, at, position: hand.positions[at] };
    this.draw();
  }

  closeRecord() {
    this.record = undefined;
    this.draw();
  }

  /** @param {number} action @param {number} [slot] @param {boolean} [byAgent] */
  play(action, slot, byAgent = false) {
    const { hand, at } = this.shown;
    hand.play(action, slot);
    hand.helped ||= byAgent;
    this.saved.keep(hand, !byAgent);
    this.draw("", STILL.matches ? 0 : hand.automatic);
    announce(narrate(hand.positions[at], action, hand.positions[at + 1]));
  }

  undo() {
    if (this.record) return this.showRecord(this.record.hand, this.record.at - 1);
    this.hand.undo();
    this.saved.keep(this.hand);
    this.draw();
    announce("Move undone.");
  }

  /** @param {number} action @param {string} who @param {string} [more] */
  suggest(action, who, more = "") {
    this.board.mark(action);
    say(`${who}: ${describe(this.shown.position, action)}.${more}`);
  }

  dismissWin() {
    if (byId("won").hidden) return;
    this.hand.dismissed = true;
    this.saved.keep(this.hand);
    this.draw();
  }

  /** Take over what another tab has saved, and its moves if it has the same hand. */
  catchUp() {
    const { hand } = this;
    const hasChanged = (/** @type {StoredHand} */ one) => one.moves.join() !== hand.savedMoves || one.dismissed !== hand.dismissed;
    this.hand = this.saved.find((one) => one.id === hand.id && hasChanged(one)) ?? hand;
    this.draw();
  }

  /** Bring the page in step. Marks and messages last until the position changes. @param {string} [message] */
  draw(message = "", behind = 0) {
    const { hand, at, position } = this.shown;
    const [isNew, focused] = [position !== this.#drawn, document.activeElement];
    if (isNew) [this.#drawn, this.#behind] = [position, behind];
    this.#drawFacts();
    this.board.show(hand.positions[at - this.#behind], hand.slots);
    if (isNew) {
      say("");
      this.dispatchEvent(new Event("change"));
    }
    if (this.saved.trouble || message) say(this.saved.trouble || message);
    this.saved.trouble = "";
    if (focused && !isUsable(focused)) this.board.focus();
    clearTimeout(this.#finishing);
    if (this.#behind) this.#finishing = setTimeout(() => (this.#behind--, this.draw()), FINISH_MILLISECONDS);
  }

  #drawFacts() {
    const { record, saved } = this;
    const { hand, at } = this.shown;
    const { days } = saved.statistics.streak;
    document.documentElement.dataset.theme = byId("theme").value = saved.theme;
    byId("game").value = hand.game;
    byId("deal").textContent = dealTitle(hand);
    byId("moves").textContent = record ? `Move ${at} of ${hand.moves.length}` : count(at - this.#behind, "move");
    byId("streak").textContent = days ? String(days) : "";
    byId("daily").title = `Today's deal. Streak: ${count(days, "day")} won`;
    byId("undo").disabled = !at;
    byId("review").hidden = !record;
    byId("won").hidden = Boolean(record || hand.dismissed) || !hand.won || this.#behind > 0;
    byId("won-helped").hidden = !hand.helped;
    byId("won-in").textContent = `Won in ${count(at, "move")}!`;
  }
}
