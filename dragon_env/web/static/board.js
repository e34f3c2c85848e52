// The table: where each card is shown, and what a screen reader calls it.
import { face } from "./faces.js";
import { FOUNDATION, STOCK_ACTION, isRed } from "./rules.js";
import { cardName, count } from "./words.js";

/** @typedef {import('./rules.js').Position} Position */

const TALL = 1.4;

/** @param {HTMLElement} parent @param {string} className */
function addButton(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("button"), { className, tabIndex: -1 }));
}

export class Board {
  /** What the arrow keys move over: each column from the top. @type {HTMLElement[][]} */
  columns = [];
  /** The cards that move with each card that can be picked up. @type {Map<HTMLElement, number[]>} */
  groups = new Map();
  /** @type {Position | undefined} */
  position;
  slots = [0, 1, 2, 3];
  width = 0;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.stock = addButton(element, "spot stock");
    this.foundations = this.slots.map(() => addButton(element, "spot foundation"));
    this.piles = [...Array(7)].map(() => addButton(element, "spot pile"));
    this.cards = [...Array(52).keys()].map((card) => {
      const button = addButton(element, isRed(card) ? "card red" : "card");
      button.innerHTML = face(card);
      return button;
    });
    new ResizeObserver(() => this.position && this.show(this.position, this.slots)).observe(this.#frame);
  }

  get #frame() {
    return /** @type {HTMLElement} */ (this.element.parentElement);
  }

  /** @param {Position} position @param {number[]} slots The foundation slot of each suit. */
  show(position, slots) {
    [this.position, this.slots] = [position, slots];
    const { clientWidth, clientHeight } = this.#frame;
    // The width ignores the bars that come and go, so that the cards keep their size.
    const width = (this.width = Math.floor(Math.min(clientWidth / 7.6, Math.max(innerHeight / 8, 46), 132)));
    const gap = Math.min((clientWidth - 7 * width) / 8, width / 5);
    const x = (/** @type {number} */ column) => gap + column * (width + gap);
    const [top, pilesTop] = [8, 8 + width * (TALL + 0.2)];
    this.element.style.setProperty("--width", `${width}px`);
    this.element.style.width = `${x(7)}px`;
    this.element.classList.toggle("small", width < 72);
    const focused = this.columns.findIndex((column) => column.some((item) => item.tabIndex === 0));
    this.columns = this.piles.map(() => []);
    this.groups.clear();
    this.#showTalon(position, x, top);
    slots.forEach((slot, suit) => {
      const spot = this.#put(this.foundations[slot], x(3 + slot), top, 0, position.home[suit] ? "" : "Empty foundation");
      for (let rank = 0; rank < position.home[suit]; rank++) {
        const isTop = rank === position.home[suit] - 1;
        this.#putCard(13 * suit + rank, x(3 + slot), top, rank, true, isTop ? "foundation" : "");
      }
      this.columns[3 + slot].push(position.home[suit] ? this.cards[13 * suit + position.home[suit] - 1] : spot);
    });
    const room = clientHeight - pilesTop - width * TALL - 10;
    const bottoms = position.piles.map((_, pile) => this.#showPile(position, pile, x(pile), pilesTop, room));
    this.element.style.height = `${Math.max(...bottoms) + width * TALL + 8}px`;
    this.#keepFocus(focused);
  }

  /** @param {Position} position @param {(column: number) => number} x @param {number} y */
  #showTalon({ rules, stock, waste }, x, y) {
    const name = rules.draw ? "Stock" : "Reserve";
    const label = stock.length ? `${name}, ${count(stock.length, "card")}` : waste.length ? "Turn the waste over" : "";
    this.#put(this.stock, x(0), y, 60, label);
    this.stock.dataset.left = String(stock.length || "");
    this.stock.dataset.state = stock.length ? "full" : waste.length ? "again" : "done";
    const fan = rules.draw ? 0 : this.width * 0.14;
    this.stock.style.width = `${this.width + fan * Math.max(stock.length - 1, 0)}px`;
    stock.forEach((card, at) => this.#putCard(card, x(0) + fan * (stock.length - 1 - at), y, stock.length - at, false));
    waste.forEach((card, at) => {
      const place = Math.max(at - Math.max(waste.length - rules.draw, 0), 0);
      const isTop = at === waste.length - 1;
      this.#putCard(card, x(1) + place * this.width * 0.46, y, 25 + at, true, isTop ? "waste" : "");
      this.cards[card].classList.toggle("in-fan", !isTop);
      if (isTop) this.columns[1].push(this.cards[card]);
    });
    if (label) this.columns[0].push(this.stock);
  }

  /** Returns where its top card is. @param {Position} position @param {number} pile @param {number} x @param {number} y @param {number} room */
  #showPile({ piles, down, rules, stock }, pile, x, y, room) {
    const cards = piles[pile];
    const spot = this.#put(this.piles[pile], x, y, 0, cards.length ? "" : `Pile ${pile + 1}, empty`);
    spot.classList.toggle("landing", !rules.draw && pile < stock.length);
    if (!cards.length) this.columns[pile].push(spot);
    const isSmall = this.width < 72;
    const [least, most] = (isSmall ? [0.38, 0.62] : [0.27, 0.34]).map((share) => share * this.width);
    const backStep = this.width * (isSmall ? 0.17 : 0.12);
    const shared = (room - backStep * down[pile]) / Math.max(cards.length - down[pile] - 1, 1);
    let bottom = y;
    cards.forEach((card, at) => {
      const isUp = at >= down[pile];
      const under = at === down[pile] && at ? `, on ${at} face down` : "";
      this.#putCard(card, x, (bottom = y), at, isUp, isUp ? `pile ${pile + 1}${under}` : "", cards.slice(at));
      if (isUp) this.columns[pile].push(this.cards[card]);
      y += isUp ? Math.max(least, Math.min(most, shared)) : backStep;
    });
    return bottom;
  }

  /** Without a label, it is out of the player's reach. @param {HTMLElement} item @param {number} x @param {number} y @param {number} layer @param {string} label */
  #put(item, x, y, layer, label) {
    const place = `${Math.round(x)}px ${Math.round(y)}px`;
    if (item.dataset.place !== place && item.classList.contains("card")) {
      // A card in flight passes over the others.
      item.animate({ zIndex: [100 + layer, 100 + layer] }, 220);
    }
    item.style.translate = item.dataset.place = place;
    item.style.setProperty("--layer", String(layer));
    item.ariaLabel = label || null;
    item.ariaHidden = label ? null : "true";
    return item;
  }

  /** @param {number} card @param {number} x @param {number} y @param {number} index @param {boolean} isUp */
  #putCard(card, x, y, index, isUp, place = "", group = [card]) {
    const item = this.#put(this.cards[card], x, y, index + 1, place && `${cardName(card)}, ${place}`);
    item.classList.toggle("down", !isUp);
    item.classList.remove("in-fan");
    // Stacked shadows would add up to a black rim.
    item.classList.toggle("buried", !place && Boolean(this.position?.rules.draw || isUp) && group.length === 1);
    if (place) this.groups.set(item, group);
  }

  /** One item is the board's tab stop. If it has gone, another in its column takes over. @param {number} column */
  #keepFocus(column) {
    const items = this.columns.flat();
    const stop = items.find((item) => item.tabIndex === 0) ?? this.columns[column]?.at(-1) ?? items[0];
    this.makeTabStop(stop, this.element.contains(document.activeElement));
  }

  /** @param {HTMLElement} stop @param {boolean} focus */
  makeTabStop(stop, focus) {
    for (const item of this.element.querySelectorAll("button")) item.tabIndex = item === stop ? 0 : -1;
    if (focus) stop.focus({ preventScroll: !this.element.querySelector(":focus-visible") });
  }

  /** The card, or the empty place, that an action's card goes onto. @param {number} action */
  target(action) {
    const [suit, to] = [Math.floor((action >> 3) / 13), action & 7];
    if (to !== FOUNDATION) return /** @type {HTMLElement} */ (this.columns[to].at(-1));
    const vacant = this.slots.filter((_, other) => !this.position?.home[other]);
    return this.columns[3 + (this.position?.home[suit] ? this.slots[suit] : Math.min(...vacant))][0];
  }

  /** Light up a move that is still to make, or none. @param {"hinted" | "blamed"} kind @param {number} [action] */
  mark(kind, action) {
    for (const item of this.element.querySelectorAll(`.${kind}`)) item.classList.remove(kind);
    if (action === undefined) return;
    const items = action === STOCK_ACTION ? [this.stock] : [this.cards[action >> 3], this.target(action)];
    for (const item of items) item.classList.add(kind);
  }
}
