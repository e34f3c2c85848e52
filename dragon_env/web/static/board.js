// The cards on the screen: where each rests, what a screen reader calls it, and which has the focus.
import { face } from "./faces.js";
import { MARGIN, fanned, legibleStrip, measure, overlap, spanning, spread, withPileLowered, withShelfLowered } from "./layout.js";
import { FOUNDATION, STOCK_ACTION, isRed, suitOf } from "./rules.js";
import { cardName, count } from "./words.js";

/** @typedef {import('./rules.js').Position} Position */
/** @typedef {import('./layout.js').Box} Box */
/** @typedef {import('./layout.js').Point} Point */

const RESERVE_FAN = 0.14;
const WASTE_FAN = 0.46;
const SHELF_LAYER = 60; // above any pile's cards
const FLIGHT_LAYER = 200;
export const STILL = matchMedia("(prefers-reduced-motion: reduce)");

/** @param {HTMLElement} parent @param {string} className @returns {HTMLElement} */
function addButton(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("button"), { className, tabIndex: -1 }));
}

const dotAt = (/** @type {Point} */ point) => ({ ...point, width: 1, height: 1 });

export class Board {
  /** The cards that move with each card that can be picked up. @type {Map<HTMLElement, number[]>} */
  groups = new Map();
  /** The move that is lit up as a good one. @type {number | undefined} */
  hinted;
  /** @type {number | undefined} */
  #blamed;
  /** @type {Position | undefined} */
  #position;
  #slots = [0, 1, 2, 3];
  /** What the player can reach, lower cards first: where each item rests, and on which spot. @type {Map<HTMLElement, {box: Box, spot: HTMLElement}>} */
  #reach = new Map();
  #layout;
  /** The board's one tab stop. */
  #stop;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.frame = /** @type {HTMLElement} */ (element.parentElement);
    this.#layout = measure(this.frame);
    this.#stop = this.stock = addButton(element, "spot stock");
    this.waste = addButton(element, "spot waste");
    this.foundations = this.#slots.map(() => addButton(element, "spot foundation"));
    this.piles = [...Array(7)].map(() => addButton(element, "spot pile"));
    this.cards = [...Array(52).keys()].map((card) => {
      const button = addButton(element, isRed(card) ? "card red" : "card");
      button.innerHTML = face(card);
      return button;
    });
    element.addEventListener("focusin", ({ target }) => this.#makeStop(/** @type {HTMLElement} */ (target)));
    new ResizeObserver(() => this.#arrange()).observe(this.frame, { box: "border-box" });
  }

  /** @param {Position} position @param {number[]} slots The foundation slot of each suit. */
  show(position, slots) {
    if (position === this.#position) return;
    [this.#position, this.#slots] = [position, slots];
    this.mark();
  }

  /** Light up moves that are still to make, or none, and bring them into view. @param {number} [hinted] @param {number} [blamed] */
  mark(hinted, blamed) {
    [this.hinted, this.#blamed] = [hinted, blamed];
    this.#arrange();
  }

  /** What the arrow keys move over: each column from the top. */
  get columns() {
    const { stock, waste, foundations, piles } = this;
    const above = [[stock], [waste], [], ...foundations.map((spot) => [spot])];
    const spots = this.#layout.isSideways
      ? [[stock, waste], ...piles.map((pile) => [pile]), foundations]
      : piles.map((pile, at) => [...above[at], pile]);
    return spots.map((column) => column.flatMap((spot) => this.#itemsOn(spot))).filter((items) => items.length);
  }

  /** What lies above the piles, from the left. On a screen that is sideways, nothing does. */
  get topRow() {
    return this.#layout.isSideways ? [] : this.#shelved;
  }

  /** How far the board can scroll before the foundations start to leave the view. */
  get foundationsTop() {
    return this.#layout.shelf.y;
  }

  /** The items of the stock, the waste and the foundations. */
  get #shelved() {
    return [this.stock, this.waste, ...this.foundations].flatMap((spot) => this.#itemsOn(spot));
  }

  /** @param {HTMLElement} [item] */
  focus(item = this.#stop) {
    this.#makeStop(item);
    item.focus({ preventScroll: true });
    if (item.matches(":focus-visible")) this.#scrollTo([item]);
  }

  /** @param {PointerEvent} event @returns {Point} */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** The uppermost item at a point. All of the waste's fan stands for its top card. @param {Point} point */
  itemAt(point) {
    const layout = this.#layout;
    const fan = spanning(layout.waste, fanned(layout, layout.waste, WASTE_FAN * ((this.#position?.rules.draw ?? 1) - 1)));
    const dot = dotAt(point);
    const under = [...this.#reach].filter(([, { box, spot }]) => overlap(spot === this.waste ? fan : box, dot));
    return under.map(([item]) => item).filter((item) => !overlap(layout.shelf, dot) || this.#shelved.includes(item)).at(-1);
  }

  /** Where a press holds an item: where it is, or by the middle if it is elsewhere on the waste's fan. @param {HTMLElement} item @param {Point} point */
  gripOf(item, point) {
    const box = this.#reach.get(item)?.box;
    return !box || overlap(box, dotAt(point)) ? point : { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  }

  /** The place that a dragged item covers most, unless it came from there. @param {HTMLElement} item @param {Point} shift */
  placeUnder(item, shift) {
    const from = this.#reach.get(item);
    if (!from) return undefined;
    const held = { ...from.box, x: from.box.x + shift.x, y: from.box.y + shift.y };
    const { piles, foundations, shelf } = this.#layout;
    const below = (/** @type {Box} */ box) => ({ ...box, y: shelf.height ? shelf.y + shelf.height : box.y, height: Infinity });
    const places = [
      ...piles.map((box, to) => ({ spot: this.piles[to], to, slot: undefined, box: below(box) })),
      ...foundations.map((box, slot) => ({ spot: this.foundations[slot], to: FOUNDATION, slot, box })),
    ];
    const [best] = places.sort((a, b) => overlap(b.box, held) - overlap(a.box, held));
    const least = Math.max(0.15 * held.width * held.height, overlap(from.box, held));
    return best.spot !== from.spot && overlap(best.box, held) > least ? best : undefined;
  }

  /** @param {HTMLElement} spot */
  #itemsOn(spot) {
    return [...this.#reach].filter(([, on]) => on.spot === spot).map(([item]) => item);
  }

  #arrange() {
    const position = this.#position;
    if (!position) return;
    const focusedSpot = this.#reach.get(this.#stop)?.spot;
    const layout = (this.#layout = measure(this.frame));
    this.element.style.setProperty("--width", `${layout.width}px`);
    this.element.style.width = `${layout.boardWidth}px`;
    this.element.classList.toggle("small", layout.isSmall);
    this.element.classList.toggle("sideways", layout.isSideways);
    this.#place(position);
    const [hinted, blamed] = [this.hinted, this.#blamed].map((action) => this.#itemsOf(action));
    const marked = [...hinted, ...blamed];
    this.#bringTogether(position, marked);
    for (const item of this.element.querySelectorAll("button")) {
      item.classList.toggle("hinted", hinted.includes(item));
      item.classList.toggle("blamed", blamed.includes(item));
      item.classList.toggle("target", [hinted[1], blamed[1]].includes(item) && ![hinted[0], blamed[0]].includes(item));
    }
    // The focus follows its card while that is in reach, and else stays on its spot.
    const heir = (focusedSpot && this.#itemsOn(focusedSpot).at(-1)) ?? this.columns[0][0];
    const stop = this.#reach.has(this.#stop) ? this.#stop : heir;
    if (this.element.contains(document.activeElement)) this.focus(stop);
    else this.#makeStop(stop);
    if (marked.length) this.#scrollTo(marked);
  }

  /** Where a long pile has to scroll, lower the places that would leave the view. @param {Position} position @param {HTMLElement[]} items */
  #bringTogether(position, items) {
    const { top, bottom, wholeBottom } = this.#extent(items);
    if (bottom - top <= this.frame.clientHeight) return;
    const view = wholeBottom - this.frame.clientHeight;
    // A whole place comes into view, as far as that leaves its own items in it.
    const dropOf = (/** @type {HTMLElement[]} */ place, covered = 0, covers = 0) => {
      const own = this.#extent(place.filter((item) => items.includes(item)));
      return own.top < view + covered ? Math.max(Math.min(view, bottom - own.bottom - covers), 0) : 0;
    };
    const { height } = this.#layout.shelf;
    const shelfDrop = dropOf(this.#shelved, 0, height);
    this.#layout = withShelfLowered(this.#layout, shelfDrop);
    this.piles.forEach((spot, pile) => {
      this.#layout = withPileLowered(this.#layout, pile, dropOf(this.#itemsOn(spot), shelfDrop && height));
    });
    this.#place(position);
  }

  /** @param {Position} position */
  #place(position) {
    this.#reach.clear();
    this.groups.clear();
    this.#placeTalon(position);
    for (const suit of [0, 1, 2, 3].sort((a, b) => this.#slots[a] - this.#slots[b])) this.#placeFoundation(position, suit);
    position.piles.forEach((_, pile) => this.#placePile(position, pile));
    const height = Math.floor(Math.max(...[...this.#reach.values()].map(({ box }) => box.y + box.height)) + MARGIN);
    this.element.style.height = `${height}px`;
    const { shelf } = this.#layout;
    this.element.style.setProperty("--shelf-top", `${shelf.y}px`);
    this.element.style.setProperty("--shelf-height", `${shelf.y && shelf.height}px`);
  }

  /** @param {Position} position */
  #placeTalon({ rules, stock, waste }) {
    const layout = this.#layout;
    const name = rules.draw ? "Stock" : "Reserve";
    const label = stock.length ? `${name}, ${count(stock.length, "card")}` : waste.length ? "Turn the waste over" : "";
    const inStock = (/** @type {number} */ at) => fanned(layout, layout.stock, rules.draw ? 0 : RESERVE_FAN * at);
    const whole = spanning(layout.stock, inStock(Math.max(stock.length - 1, 0)));
    this.#put(this.stock, whole, SHELF_LAYER + 60, label);
    Object.assign(this.stock.style, { width: `${whole.width}px`, height: `${whole.height}px` });
    this.stock.dataset.left = String(stock.length || "");
    this.stock.dataset.state = stock.length ? "full" : waste.length ? "again" : "done";
    stock.forEach((card, at) => this.#putCard(card, inStock(stock.length - 1 - at), SHELF_LAYER + stock.length - at, false));
    this.waste.hidden = !rules.draw;
    this.#put(this.waste, layout.waste, SHELF_LAYER, rules.draw && !waste.length ? "Waste, empty" : "");
    waste.forEach((card, at) => {
      const place = Math.max(at - Math.max(waste.length - rules.draw, 0), 0);
      const top = at === waste.length - 1 ? { spot: this.waste, name: "waste" } : undefined;
      this.#putCard(card, fanned(layout, layout.waste, WASTE_FAN * place), SHELF_LAYER + 25 + at, true, top);
      this.cards[card].classList.toggle("in-fan", !top && !layout.isSideways);
    });
  }

  /** @param {Position} position @param {number} suit */
  #placeFoundation({ home }, suit) {
    const slot = this.#slots[suit];
    const [spot, box] = [this.foundations[slot], this.#layout.foundations[slot]];
    this.#put(spot, box, SHELF_LAYER + 14 * slot, home[suit] ? "" : "Empty foundation");
    for (let rank = 0; rank < home[suit]; rank++) {
      const top = rank === home[suit] - 1 ? { spot, name: "foundation" } : undefined;
      this.#putCard(13 * suit + rank, box, SHELF_LAYER + 14 * slot + rank, true, top);
    }
  }

  /** @param {Position} position @param {number} pile */
  #placePile({ piles, down, rules, stock }, pile) {
    const [cards, spot] = [piles[pile], this.piles[pile]];
    this.#put(spot, this.#layout.piles[pile], 0, cards.length ? "" : `Pile ${pile + 1}, empty`);
    spot.classList.toggle("landing", !rules.draw && pile < stock.length);
    spread(this.#layout, pile, cards, down[pile]).forEach((box, at) => {
      const isUp = at >= down[pile];
      const name = `pile ${pile + 1}${at === down[pile] && at ? `, on ${at} face down` : ""}`;
      this.#putCard(cards[at], box, at, isUp, isUp ? { spot, name } : undefined, cards.slice(at));
    });
  }

  /** Without a label, it is out of the player's reach. @param {HTMLElement} item @param {Box} box @param {number} layer @param {string} label */
  #put(item, box, layer, label, spot = item) {
    // A card in flight to another column passes over the others.
    const flies = item.classList.contains("card") && (item.dataset.x ?? String(box.x)) !== String(box.x);
    if (flies && !STILL.matches) item.animate({ zIndex: [FLIGHT_LAYER + layer, FLIGHT_LAYER + layer] }, 220);
    item.dataset.x = String(box.x);
    item.style.translate = `${Math.round(box.x)}px ${Math.round(box.y)}px`;
    item.style.setProperty("--layer", String(layer));
    item.ariaLabel = label || null;
    item.ariaHidden = label ? null : "true";
    if (label) this.#reach.set(item, { box, spot });
  }

  /**
   * @param {number} card @param {Box} box @param {number} index @param {boolean} isUp
   * @param {{spot: HTMLElement, name: string}} [place] Only for a card that can be picked up.
   */
  #putCard(card, box, index, isUp, place, group = [card]) {
    const item = this.cards[card];
    this.#put(item, box, index + 1, place ? `${cardName(card)}, ${place.name}` : "", place?.spot);
    item.classList.toggle("down", !isUp);
    item.classList.remove("in-fan");
    // Stacked shadows would add up to a black rim.
    item.classList.toggle("buried", !place && Boolean(this.#position?.rules.draw || isUp) && group.length === 1);
    if (place) this.groups.set(item, group);
  }

  /** @param {HTMLElement} stop */
  #makeStop(stop) {
    this.#stop.tabIndex = -1;
    (this.#stop = stop).tabIndex = 0;
  }

  /** An action's card, and the card or empty spot that it goes onto. @param {number} [action] @returns {HTMLElement[]} */
  #itemsOf(action) {
    if (action === undefined) return [];
    if (action === STOCK_ACTION) return [this.stock];
    const [suit, to, home] = [suitOf(action >> 3), action & 7, this.#position?.home ?? []];
    const slot = home[suit] ? this.#slots[suit] : Math.min(...this.#slots.filter((_, other) => !home[other]));
    return [this.cards[action >> 3], ...this.#itemsOn(to === FOUNDATION ? this.foundations[slot] : this.piles[to]).slice(-1)];
  }

  /** What must be in view to read some items, and to see the lowest whole. @param {HTMLElement[]} items */
  #extent(items) {
    const tops = items.flatMap((item) => this.#reach.get(item)?.box.y ?? []);
    const lowest = Math.max(...tops) + MARGIN;
    return { top: Math.min(...tops) - MARGIN, bottom: lowest + legibleStrip(this.#layout), wholeBottom: lowest + this.#layout.height };
  }

  /** Scroll no further than it takes, and show the lowest item whole if there is room. The first always shows. @param {HTMLElement[]} items */
  #scrollTo(items) {
    const { top, wholeBottom } = this.#extent(items);
    const { scrollTop, clientHeight } = this.frame;
    const least = this.#extent(items.slice(0, 1)).bottom - clientHeight;
    this.frame.scrollTop = Math.min(Math.max(top, least), Math.max(scrollTop, wholeBottom - clientHeight));
  }
}
