// Taps and drags. They go by where the cards come to rest, so that a card in flight catches none.
import { watchDoubles } from "./doubles.js";

/** @typedef {import('./board.js').Board} Board */
/** @typedef {import('./player.js').Player} Player */

const LIFT_PIXELS = 5;
const SLIP_PIXELS = 16; // a press that strays no further is a tap
const GLIDE_MILLISECONDS = 100;
const CLICK_MILLISECONDS = 500;

/** Returns a test of whether a new touch only stops the glide after a swipe. @param {HTMLElement} frame */
function watchGlides(frame) {
  let [isSwiped, scrolledAt] = [false, -Infinity];
  frame.addEventListener("pointercancel", () => (isSwiped = true));
  frame.addEventListener("scroll", ({ timeStamp }) => isSwiped && (scrolledAt = timeStamp));
  return (/** @type {Event} */ { timeStamp }) => {
    isSwiped = false;
    return timeStamp - scrolledAt < GLIDE_MILLISECONDS;
  };
}

/** @param {Board} board @param {Player} player */
export function listenToPointer(board, player) {
  const { element } = board;
  const stopsGlide = watchGlides(board.frame);
  const isStray = watchDoubles((event) => {
    const target = /** @type {Element} */ (event.target);
    return element.contains(target) ? board.itemAt(board.pointOf(event)) : (target.closest("button") ?? target);
  });
  let releasedAt = -Infinity;

  element.addEventListener("pointerdown", (down) => {
    const [start, { position }] = [board.pointOf(down), player];
    const item = board.itemAt(start);
    if (stopsGlide(down) || !item || !position || !down.isPrimary || down.button) return;
    const cards = (board.groups.get(item) ?? []).map((card) => board.cards[card]);
    const press = new AbortController();
    let furthest = 0;
    const follow = (/** @type {PointerEvent} */ event) => {
      const { x, y } = board.pointOf(event);
      const shift = { x: x - start.x, y: y - start.y };
      furthest = Math.max(furthest, Math.hypot(shift.x, shift.y));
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
      const place = board.placeUnder(item, follow(up));
      release();
      if (player.position !== position) return;
      if (furthest > SLIP_PIXELS) return place && player.send(item, place.to, place.slot);
      if (!isStray()) player.tap(item);
    };
    element.setPointerCapture(down.pointerId);
    for (const [type, handle] of Object.entries({ pointermove: follow, pointerup: finish, pointercancel: release })) {
      const handleOwn = (/** @type {any} */ event) => event.pointerId === down.pointerId && handle(event);
      element.addEventListener(type, handleOwn, { signal: press.signal });
    }
  });

  element.addEventListener("pointerup", ({ timeStamp }) => (releasedAt = timeStamp));
  // The click that follows a touch would press whatever the move has brought under the finger.
  element.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  // Keys and screen readers click without a pointer.
  element.addEventListener("click", ({ target, detail, timeStamp }) => {
    if (!detail || timeStamp - releasedAt > CLICK_MILLISECONDS) player.tap(/** @type {HTMLElement} */ (target));
  });
}
