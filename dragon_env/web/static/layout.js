// The board's measures in pixels: how large the cards are, and where each place lies.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {width: number, height: number}} Box */
/** @typedef {ReturnType<typeof measure>} Layout */

const TALL = 1.4;
const AISLE = 0.2; // of a column, on each side of the piles
export const MARGIN = 8;

/**
 * Upright, the stock and the foundations lie above the piles. Sideways, on a low screen, they lie beside them.
 * The cards' size ignores the frame's height, which changes as bars come and go.
 * @param {HTMLElement} frame
 */
export function measure(frame) {
  const isSideways = getComputedStyle(frame).getPropertyValue("--sideways").trim() === "1";
  const columns = isSideways ? 9 + 2 * AISLE : 7;
  const byHeight = isSideways ? innerHeight / 6.4 : Math.max(innerHeight / 8, 46);
  const width = Math.floor(Math.min(frame.clientWidth / (columns + 0.6), byHeight, 132));
  const height = width * TALL;
  const gap = Math.min((frame.clientWidth - columns * width) / (columns + 1), width / 5);
  const x = (/** @type {number} */ column) => gap + column * (width + gap);
  const boxAt = (/** @type {number} */ column, down = 0) => ({ x: x(column), y: MARGIN + down, width, height });
  const foundationStep = Math.min(height + gap, (frame.clientHeight - height - 2 * MARGIN) / 3);
  return {
    isSideways,
    width,
    height,
    isSmall: width < 72,
    boardWidth: x(columns),
    bottom: frame.clientHeight - MARGIN - 1,
    /** The strip that the top row takes. It covers the piles if it is lowered onto them. */
    shelf: { x: 0, y: 0, width: x(columns), height: isSideways ? 0 : MARGIN + height + width / 10 },
    stock: boxAt(0),
    waste: isSideways ? boxAt(0, height + MARGIN) : boxAt(1),
    foundations: [0, 1, 2, 3].map((slot) => (isSideways ? boxAt(columns - 1, slot * foundationStep) : boxAt(3 + slot))),
    piles: [...Array(7).keys()].map((pile) => (isSideways ? boxAt(1 + AISLE + pile) : boxAt(pile, height + width / 5))),
  };
}

/** @param {Box} box @param {number} drop */
const lower = (box, drop) => ({ ...box, y: box.y + drop });

/** The layout with one pile further down. @param {Layout} layout @param {number} pile @param {number} drop */
export function withPileLowered(layout, pile, drop) {
  return { ...layout, piles: layout.piles.map((box, at) => (at === pile ? lower(box, drop) : box)) };
}

/** The layout with the stock, the waste and the foundations further down. @param {Layout} layout @param {number} drop */
export function withShelfLowered(layout, drop) {
  const [shelf, stock, waste, ...foundations] = [layout.shelf, layout.stock, layout.waste, ...layout.foundations].map((box) => lower(box, drop));
  return { ...layout, shelf, stock, waste, foundations };
}

/** A box moved along a fan, by a share of a card's width. @param {Layout} layout @param {Box} box @param {number} share */
export function fanned({ isSideways, width }, box, share) {
  return isSideways ? { ...box, y: box.y + share * width } : { ...box, x: box.x + share * width };
}

/** The smallest box around two. @param {Box} first @param {Box} last Further right or further down. */
export const spanning = (first, last) => ({
  ...first,
  width: last.x + last.width - first.x,
  height: last.y + last.height - first.y,
});

/** The area that two boxes share. @param {Box} a @param {Box} b */
export function overlap(a, b) {
  const across = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const along = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  return Math.max(across, 0) * Math.max(along, 0);
}

/** The least of a covered card that shows its rank and suit. @param {Layout} layout */
export const legibleStrip = ({ isSmall, width }) => (isSmall ? 0.36 : 0.27) * width;

/**
 * The boxes of a pile's cards. A long pile closes up, but stays legible, and runs off the frame if it must.
 * @param {Layout} layout @param {number} pile @param {number[]} cards @param {number} down
 */
export function spread(layout, pile, cards, down) {
  const { width, height, isSmall, piles, bottom } = layout;
  const [least, most] = [legibleStrip(layout), (isSmall ? 0.62 : 0.34) * width];
  const covered = cards.slice(down, -1).length;
  const room = bottom - piles[pile].y - height;
  const between = (/** @type {number} */ low, /** @type {number} */ value, /** @type {number} */ high) =>
    Math.max(low, Math.min(value, high));
  const back = between(0.07 * width, (room - least * covered) / (down || 1), (isSmall ? 0.17 : 0.12) * width);
  const even = between(least, (room - back * down) / (covered || 1), most);
  let { y } = piles[pile];
  return cards.map((_, at) => {
    const box = { ...piles[pile], y };
    y += at < down ? back : even;
    return box;
  });
}
