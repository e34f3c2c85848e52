// The keyboard: shortcuts anywhere on the page, and arrows and places on the board.
import { byId } from "./dom.js";

/** @typedef {import('./board.js').Board} Board */
/** @typedef {import('./player.js').Player} Player */

/** Where an arrow key leads from an item. @param {Board} board @param {HTMLElement} item @param {string} key */
function neighbour({ columns, topRow }, item, key) {
  const items = columns.find((column) => column.includes(item));
  if (!items) return undefined;
  const across = topRow.includes(item) ? topRow : columns.map((column) => column.at(-1));
  const [column, row] = [topRow.includes(item) ? topRow.indexOf(item) : columns.indexOf(items), items.indexOf(item)];
  /** @type {Record<string, HTMLElement | undefined>} */
  const arrows = {
    ArrowLeft: across.at(column - 1),
    ArrowRight: across[(column + 1) % across.length],
    ArrowUp: items.at(row - 1),
    ArrowDown: items[(row + 1) % items.length],
  };
  return arrows[key];
}

/** @param {Board} board @param {Player} player */
export function listenToKeys(board, player) {
  board.element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const item = /** @type {HTMLElement} */ (event.target);
    const [next, to] = [neighbour(board, item, event.key), [..."1234567f"].indexOf(event.key.toLowerCase())];
    if (next) board.focus(next);
    else if (to >= 0) player.send(item, to);
    else return;
    event.preventDefault();
  });

  const [undo, redo] = [() => byId("undo").click(), () => player.table.redo()];
  /** @type {Record<string, (() => void) | undefined>} */
  const shortcuts = {
    d: () => board.stock.click(),
    h: () => byId("hint").click(),
    u: undo,
    r: redo,
    "Control+z": undo,
    "Control+Shift+z": redo,
    "Control+y": redo,
  };
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.altKey || event.defaultPrevented || target.matches(".typed") || document.querySelector("dialog[open]")) return;
    const held = event.ctrlKey || event.metaKey ? `Control+${event.shiftKey ? "Shift+" : ""}` : "";
    const shortcut = shortcuts[held + event.key.toLowerCase()];
    // Lists and the slider have their own use for arrows.
    const isArrow = !held && event.key.startsWith("Arrow") && !target.matches("select, input");
    if (!shortcut && !isArrow) return;
    event.preventDefault(); // a list would jump to the entry that starts with this letter
    if (isArrow || target.matches("body, select")) board.focus();
    shortcut?.();
  });
}
