// Taps, drags and keys on the board, turned into moves.
import { tapMove } from "./advice.js";
import { FOUNDATION, STOCK_ACTION, legalMoves } from "./rules.js";

/** @typedef {import('./board.js').Board} Board */
/**
 * @typedef {object} Player
 * @property {() => import('./rules.js').Position | undefined} position Undefined while no move may be made.
 * @property {(action: number, slot?: number) => void} play
 * @property {(card: number) => void} refuse
 */

const DRAG_PIXELS = 6;

/** The legal move whose place a dragged card covers most. @param {Board} board @param {number[]} moves @param {DOMRect} held */
function dropTarget(board, moves, held) {
  const cover = (/** @type {HTMLElement} */ spot, /** @type {boolean} */ wholeColumn) => {
    const { left, right, top, bottom } = spot.getBoundingClientRect();
    const across = Math.min(right, held.right) - Math.max(left, held.left);
    const along = Math.min(wholeColumn ? Infinity : bottom, held.bottom) - Math.max(top, held.top);
    return Math.max(across, 0) * Math.max(along, 0);
  };
  /** @type {{action: number, slot?: number, area: number}[]} */
  const places = moves.flatMap((action) =>
    (action & 7) === FOUNDATION
      ? board.foundations.map((spot, slot) => ({ action, slot, area: cover(spot, false) }))
      : { action, area: cover(board.piles[action & 7], true) },
  );
  return places.sort((a, b) => b.area - a.area).find(({ area }) => area > 0.15 * held.width * held.height);
}

/** @param {Board} board @param {Player} player */
function listenToPointer(board, player) {
  let dragged = false;
  board.element.addEventListener("pointerdown", (down) => {
    const item = /** @type {HTMLElement} */ (down.target);
    const [group, position] = [board.groups.get(item), player.position()];
    dragged = false;
    if (!group || !position || !down.isPrimary || down.button) return;
    const items = group.map((card) => board.cards[card]);
    const drag = new AbortController();
    const options = { signal: drag.signal };
    const release = () => {
      drag.abort();
      for (const held of items) {
        held.classList.remove("held");
        held.style.transform = "";
      }
    };
    const follow = (/** @type {PointerEvent} */ { clientX, clientY }) => {
      const [across, along] = [clientX - down.clientX, clientY - down.clientY];
      dragged ||= Math.hypot(across, along) > DRAG_PIXELS;
      for (const held of dragged ? items : []) {
        held.classList.add("held");
        held.style.transform = `translate(${across}px, ${along}px)`;
      }
    };
    const drop = () => {
      const moves = legalMoves(position).filter((action) => action >> 3 === group[0]);
      const place = dragged && dropTarget(board, moves, item.getBoundingClientRect());
      release();
      if (place && player.position() === position) player.play(place.action, place.slot);
    };
    item.setPointerCapture(down.pointerId);
    item.addEventListener("pointermove", follow, options);
    item.addEventListener("pointerup", drop, options);
    item.addEventListener("pointercancel", release, options);
  });

  board.element.addEventListener("click", ({ target, detail }) => {
    const item = /** @type {HTMLElement} */ (target);
    const [card, position] = [board.groups.get(item)?.[0], player.position()];
    if (!position || (dragged && detail)) return;
    if (item === board.stock && item.ariaLabel) player.play(STOCK_ACTION);
    // The second half of a double click would move the next card, or bring this one back.
    if (card === undefined || detail > 1) return;
    const action = tapMove(position, card);
    if (action === undefined) player.refuse(card);
    else player.play(action);
  });
}

/** @param {Board} board @param {Player} player */
function listenToKeys(board, player) {
  board.element.addEventListener("focusin", ({ target }) => {
    const item = board.columns.flat().find((one) => one === target);
    if (item) board.makeTabStop(item, false);
  });
  board.element.addEventListener("keydown", (event) => {
    const item = /** @type {HTMLElement} */ (event.target);
    const column = board.columns.findIndex((items) => items.includes(item));
    if (column < 0 || event.ctrlKey || event.metaKey || event.altKey) return;
    const row = board.columns[column].indexOf(item);
    const beside = (/** @type {number} */ step) => board.columns[(column + step) % 7].at(-1);
    /** @type {Record<string, HTMLElement | undefined>} */
    const arrows = {
      ArrowLeft: beside(6),
      ArrowRight: beside(1),
      ArrowUp: board.columns[column].at(row - 1),
      ArrowDown: board.columns[column][(row + 1) % board.columns[column].length],
    };
    const [next, to] = [arrows[event.key], [..."1234567f"].indexOf(event.key.toLowerCase())];
    const [card, position] = [board.groups.get(item)?.[0], player.position()];
    if (next) board.makeTabStop(next, true);
    else if (to < 0 || card === undefined || !position) return;
    else if (legalMoves(position).includes(8 * card + to)) player.play(8 * card + to);
    else player.refuse(card);
    event.preventDefault();
  });
}

/** @param {Board} board @param {Player} player */
export function listen(board, player) {
  listenToPointer(board, player);
  listenToKeys(board, player);
}
