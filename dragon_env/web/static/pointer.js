// Taps, drags and swipes. They go by where the cards come to rest, so that a card in flight catches none.
// The page scrolls for a finger by itself: a browser that did would cancel every drag that starts up or down.
import { watchDoubles } from "./doubles.js";

/** @typedef {import('./board.js').Board} Board */
/** @typedef {import('./player.js').Player} Player */

const LIFT_PIXELS = 5;
const SLIP_PIXELS = 16; // a press that strays no further is a tap
const CLICK_MILLISECONDS = 500;

/**
 * Returns what scrolls the board as a press moves. A single card may be bound for a foundation, so the foundations
 * come back into view as it rises. Anything else takes the board along with a finger, until it leaves its column.
 * @param {Board} board @param {PointerEvent} down @param {HTMLElement[]} cards Those that are held.
 * @returns {(event: PointerEvent) => void}
 */
function scrollerFor(board, down, cards) {
  const { frame } = board;
  const [from, { top }] = [frame.scrollTop, frame.getBoundingClientRect()];
  if (cards.length === 1) {
    const hidden = Math.max(from - board.foundationsTop, 0);
    const risen = (/** @type {number} */ y) => (1.5 * (down.clientY - y)) / Math.max(down.clientY - top, 1);
    return ({ clientY }) => hidden && (frame.scrollTop = from - hidden * Math.min(Math.max(risen(clientY), 0), 1));
  }
  let isSwipe = down.pointerType !== "mouse";
  return ({ clientX, clientY }) => {
    isSwipe &&= !cards.length || Math.abs(clientX - down.clientX) < cards[0].offsetWidth / 2;
    if (isSwipe) frame.scrollTop = from + down.clientY - clientY;
  };
}

/** @param {Board} board @param {Player} player */
export function listenToPointer(board, player) {
  const { element, frame } = board;
  const isStray = watchDoubles((event) => {
    const target = /** @type {Element} */ (event.target);
    return element.contains(target) ? board.itemAt(board.pointOf(event)) : (target.closest("button") ?? target);
  });
  let releasedAt = -Infinity;

  frame.addEventListener("pointerdown", (down) => {
    const [point, { position }] = [board.pointOf(down), player];
    const item = position && board.itemAt(point);
    if (!down.isPrimary || down.button || (!item && down.pointerType === "mouse")) return;
    const cards = ((item && board.groups.get(item)) ?? []).map((card) => board.cards[card]);
    const start = item ? board.gripOf(item, point) : point;
    const [press, scroll] = [new AbortController(), scrollerFor(board, down, cards)];
    let furthest = 0;
    const follow = (/** @type {PointerEvent} */ event) => {
      furthest = Math.max(furthest, Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY));
      if (furthest > LIFT_PIXELS) scroll(event);
      const { x, y } = board.pointOf(event);
      const shift = { x: x - start.x, y: y - start.y };
      for (const held of furthest > LIFT_PIXELS ? cards : []) {
        held.classList.add("held");
        held.style.transform = `translate(${shift.x}px, ${shift.y}px)`;
      }
      return shift;
    };
    const release = () => {
      press.abort();
      for (const held of cards) {
        held.classList.remove("held");
        held.style.transform = "";
      }
    };
    const finish = (/** @type {PointerEvent} */ up) => {
      const shift = follow(up);
      release();
      if (!item || player.position !== position) return;
      const place = board.placeUnder(item, shift);
      if (furthest > SLIP_PIXELS) return place && player.send(item, place.to, place.slot);
      if (!isStray()) player.tap(item);
    };
    frame.setPointerCapture(down.pointerId);
    for (const [type, handle] of Object.entries({ pointermove: follow, pointerup: finish, pointercancel: release })) {
      const handleOwn = (/** @type {any} */ event) => event.pointerId === down.pointerId && handle(event);
      frame.addEventListener(type, handleOwn, { signal: press.signal });
    }
  });

  frame.addEventListener("pointerup", ({ timeStamp }) => (releasedAt = timeStamp));
  // The click that follows a touch would press whatever the move has brought under the finger.
  frame.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  // Keys and screen readers click without a pointer.
  element.addEventListener("click", ({ target, detail, timeStamp }) => {
    if (!detail || timeStamp - releasedAt > CLICK_MILLISECONDS) player.tap(/** @type {HTMLElement} */ (target));
  });
}
