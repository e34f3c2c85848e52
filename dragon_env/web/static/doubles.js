// The second half of a double tap or click lands on whatever the first half has uncovered, which nobody aimed at.

const DOUBLE_MILLISECONDS = 300; // from lifting a finger to the next touch
const DOUBLE_PIXELS = 24;

/**
 * Keeps such a stray press from the page's buttons, and returns a test of whether the latest press is one.
 * Pressing one thing twice, such as the stock or Undo, counts twice.
 * @param {(event: PointerEvent) => unknown} thingUnder
 */
export function watchDoubles(thingUnder) {
  let last = { thing: /** @type {unknown} */ (undefined), x: 0, y: 0, liftedAt: -Infinity };
  /** @type {unknown} */
  let firstThing;
  let isDouble = false;
  const isStray = () => isDouble && last.thing !== firstThing;
  const early = { capture: true };

  const notePress = (/** @type {PointerEvent} */ down) => {
    const { clientX: x, clientY: y, timeStamp, pointerType } = down;
    if (!isDouble) firstThing = last.thing;
    const isNear = Math.hypot(x - last.x, y - last.y) < DOUBLE_PIXELS;
    isDouble = pointerType !== "mouse" && isNear && timeStamp - last.liftedAt < DOUBLE_MILLISECONDS;
    last = { thing: thingUnder(down), x, y, liftedAt: -Infinity };
  };
  const dropStray = (/** @type {MouseEvent} */ click) => {
    if (!click.detail || !isStray()) return; // keys click without a count
    click.preventDefault();
    click.stopPropagation();
  };
  addEventListener("pointerdown", notePress, early);
  addEventListener("pointerup", ({ timeStamp }) => (last.liftedAt = timeStamp), early);
  addEventListener("mousedown", ({ detail }) => (isDouble ||= detail > 1), early); // the system counts a mouse's clicks
  addEventListener("click", dropStray, early);
  return isStray;
}
