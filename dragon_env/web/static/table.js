// The hand in play: making moves, saving them, and keeping the page in step.
import { hint } from "./advice.js";
import { Board } from "./board.js";
import { announce, byId, say } from "./dom.js";
import { Hand } from "./hand.js";
import { listen } from "./input.js";
import { dealOfSeed, isWon } from "./rules.js";
import { Saved, localDate } from "./saved.js";
import { cardName, count, describe, sentence } from "./words.js";

const FINISH_MILLISECONDS = 70;

/** It sends "change" whenever the hand, or what is shown of it, changes. */
export class Table extends EventTarget {
  saved = new Saved();
  board = new Board(byId("board"));
  /** While a record is on the board, the hand waits. */
  reviewing = false;
  #finishing = 0;

  constructor() {
    super();
    listen(this.board, {
      position: () => (this.reviewing || isWon(this.hand.now) ? undefined : this.hand.now),
      play: (action, slot) => this.play(action, slot),
      refuse: (card) => {
        this.board.cards[card].animate({ rotate: ["0deg", "-3deg", "3deg", "0deg"] }, 200);
        announce(`The ${cardName(card)} cannot move there.`);
      },
    });
  }

  get hand() {
    const deal = () => String(dealOfSeed(crypto.getRandomValues(new BigUint64Array(1))[0]));
    return (this.saved.hands[this.saved.game] ??= new Hand({ game: this.saved.game, deal: deal(), moves: [] }));
  }

  /** Put a hand in play, or a random one. The hand that it replaces can be brought back. @param {Hand} [hand] */
  begin(hand) {
    const game = (this.saved.game = hand?.game ?? this.saved.game);
    const old = this.saved.hands[game];
    if (old?.moves.length && old !== hand) this.saved.previous = old;
    if (hand) this.saved.hands[game] = hand;
    else delete this.saved.hands[game];
    if (this.saved.previous === hand) this.saved.previous = undefined;
    this.update();
  }

  /** Go to a numbered deal, or on with it if it is already in play. @param {string} game @param {string} deal @param {string} [daily] */
  openDeal(game, deal, daily) {
    const known = [this.saved.hands[game], this.saved.previous].find((one) => one?.game === game && one.deal === deal);
    const hand = known ?? new Hand({ game, deal, moves: [] });
    hand.daily = daily ?? hand.daily;
    this.begin(hand);
  }

  openDaily() {
    const date = localDate();
    this.openDeal(this.saved.game, String(dealOfSeed(BigInt(date.replaceAll("-", "")))), date);
  }

  /** @param {number} action @param {number} [slot] @param {boolean} [byAgent] */
  play(action, slot, byAgent = false) {
    const { hand } = this;
    const [before, shown] = [hand.now, hand.moves.length + 1];
    hand.play(action, slot);
    if (byAgent) hand.counted = "closed";
    else this.saved.count(hand, isWon(hand.now));
    this.update(shown);
    const [was, now] = [before, hand.positions[shown]];
    const turned = now.piles.flatMap((pile, at) => (now.down[at] < was.down[at] ? pile[now.down[at]] : []));
    const dealt = was.rules.draw || now.stock.length ? [] : was.stock;
    const drawn = now.waste.at(-1) === was.waste.at(-1) ? [] : now.waste.slice(-1);
    const news = [...turned, ...dealt, ...drawn].map((card) => ` The ${cardName(card)} shows.`);
    announce(`${sentence(describe(before, action))}.${news.join("")}`);
  }

  undo() {
    this.hand.undo();
    this.update();
    announce("Move undone.");
  }

  restart() {
    this.begin(new Hand({ ...this.hand.toJSON(), moves: [] }));
  }

  showHint() {
    const { positions, moves, now } = this.hand;
    if (this.reviewing) this.update();
    const found = hint(positions, moves);
    if (typeof found === "number") this.suggest(found, "Hint");
    else if (found === "unsure") say("No useful move was found, though a long rearrangement may give one.");
    else if (!isWon(now)) say("No useful move is left.");
  }

  /** @param {number} action @param {string} who */
  suggest(action, who) {
    this.board.mark("hinted", action);
    say(`${who}: ${describe(this.hand.now, action)}.`);
  }

  /** Save, and show the hand. With `shown`, it is played out from that move. @param {number} [shown] */
  update(shown = this.hand.moves.length) {
    this.saved.save();
    this.draw(shown);
  }

  /** @param {number} [shown] */
  draw(shown = this.hand.moves.length) {
    const { hand, saved } = this;
    const isLast = shown === hand.moves.length;
    this.takeBoard(false);
    document.documentElement.dataset.theme = byId("theme").value = saved.theme;
    byId("game").value = hand.game;
    const name = hand.deal === undefined ? "Custom deal" : `Deal ${hand.deal}`;
    byId("deal").textContent = hand.daily ? `Daily deal, ${hand.daily}` : name;
    byId("moves").textContent = count(shown, "move");
    byId("streak").textContent = saved.days ? String(saved.days) : "";
    byId("daily").title = `Today's deal. Streak: ${count(saved.days, "day")}`;
    byId("undo").disabled = !hand.moves.length;
    byId("won").hidden = !(isLast && isWon(hand.now));
    byId("stuck").hidden = isWon(hand.now) || hint(hand.positions, hand.moves) !== "none";
    byId("won-in").textContent = `Won in ${count(shown, "move")}!`;
    say(saved.trouble);
    saved.trouble = "";
    this.board.show(hand.positions[shown], hand.slots);
    if (!isLast) this.#finishing = setTimeout(() => this.draw(shown + 1), FINISH_MILLISECONDS);
  }

  /** Clear the board of marks and motion, for the hand or for a record. @param {boolean} reviewing */
  takeBoard(reviewing) {
    clearTimeout(this.#finishing);
    this.reviewing = reviewing;
    this.board.mark("hinted");
    this.board.mark("blamed");
    byId("review").hidden = !reviewing;
    if (reviewing) byId("won").hidden = byId("stuck").hidden = true;
    this.dispatchEvent(new Event("change"));
  }
}
