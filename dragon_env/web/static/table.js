// What is on the board: the player's hand, or a record in front of it. Every command acts on `shown`.
import { Board, STILL } from "./board.js";
import { announce, byId, isUsable, say } from "./dom.js";
import { Hand, isUnderWay } from "./hand.js";
import { listenToKeys } from "./keys.js";
import { Player } from "./player.js";
import { listenToPointer } from "./pointer.js";
import { Saved } from "./saved.js";
import { count, dealTitle, describe, narrate, standingOf } from "./words.js";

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

  /**
   * Put a hand in play. The one that it replaces stays among the recent hands.
   * @param {Hand} hand @param {{isGlance?: boolean, news?: string}} [how] A glance is by a link or a reload.
   */
  begin(hand, { isGlance = false, news = standingOf(hand) } = {}) {
    const replaced = hand === this.hand ? [] : [this.hand, this.saved.hands.find(({ game }) => game === hand.game)];
    const left = replaced.find((one) => one?.id !== hand.id && isUnderWay(one));
    [this.hand, this.record] = [hand, undefined];
    if (isGlance) this.saved.keepGlance(hand);
    else this.saved.keep(hand);
    const aside = left ? `Your hand of ${count(left.moves.length, "move")} is put aside, under More, Recent hands.` : "";
    this.draw(`${news} ${aside}`.trim());
  }

  /** Go on with a game's latest hand. @param {string} game */
  openGame(game, isGlance = false) {
    this.begin(this.saved.find((one) => one.game === game) ?? Hand.random(game), { isGlance });
  }

  /** Go to a numbered deal, or on with it if a recent hand has it and is not won. @param {string} game @param {string} deal */
  openDeal(game, deal, isGlance = false) {
    const latest = this.saved.find((one) => one.game === game && one.deal === deal);
    if (latest && !latest.won) return this.begin(latest, { isGlance });
    const news = latest && `${latest.helped ? "An assisted hand has" : "You have"} won this deal before. It is dealt again.`;
    this.begin(new Hand({ game, deal, moves: [] }), { isGlance, news });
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
    this.#showMove(at, !byAgent);
  }

  /** Save and show the move that the hand has just made. @param {number} at Its index. @param {boolean} isPlayers */
  #showMove(at, isPlayers) {
    const { hand } = this;
    this.saved.keep(hand, isPlayers);
    this.draw("", STILL.matches ? 0 : hand.automatic);
    announce(narrate(hand.positions[at], hand.moves[at], hand.positions[at + 1]));
  }

  undo() {
    if (this.record) return this.showRecord(this.record.hand, this.record.at - 1);
    this.hand.undo();
    this.saved.keep(this.hand);
    this.draw();
    announce("Move undone.");
  }

  redo() {
    const { hand, at } = this.shown;
    if (this.record) this.showRecord(hand, at + 1);
    else if (hand.redo()) this.#showMove(at, !hand.helped);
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
    byId("assisted").hidden = Boolean(record) || !hand.helped;
    byId("streak").textContent = days ? String(days) : "";
    byId("daily").title = `Today's deal. Streak: ${count(days, "day")} won`;
    byId("undo").disabled = !at;
    byId("review").hidden = !record;
    byId("won").hidden = Boolean(record || hand.dismissed) || !hand.won || this.#behind > 0;
    byId("won-helped").hidden = !hand.helped;
    byId("won-in").textContent = `Won in ${count(at, "move")}!`;
  }
}
