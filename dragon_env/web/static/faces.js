// The faces of the cards, as SVG on a 100 by 140 sheet. The suits' shapes are in index.html.
import { KING, rankOf, suitOf } from "./rules.js";

const inRows = (/** @type {number[]} */ ...rows) => rows.flatMap((y) => [[-1, y], [1, y]]);
const FOUR_ROWS = inRows(-1, -1 / 3, 1 / 3, 1);
/** By rank, from the 2. */
const PIPS = [
  [[0, -1], [0, 1]],
  [[0, -1], [0, 0], [0, 1]],
  inRows(-1, 1),
  [...inRows(-1, 1), [0, 0]],
  inRows(-1, 0, 1),
  [...inRows(-1, 0, 1), [0, -0.5]],
  [...inRows(-1, 0, 1), [0, -0.5], [0, 0.5]],
  [...FOUR_ROWS, [0, 0]],
  [...FOUR_ROWS, [0, -2 / 3], [0, 2 / 3]],
];
/** Over the face of a jack, a queen and a king. */
const HEADWEAR = [
  `<path d="M56 54q8-16 21-15-3 12-17 18z" fill="#e2a92c"/><path d="M32 66q-2-16 18-16t18 16q-18-7-36 0z"/>`,
  `<path d="M37 63l-4-15 10 6 7-11 7 11 10-6-4 15q-13-4-26 0z" fill="#e2a92c"/><circle cx="50" cy="56" r="2.4"/>`,
  `<path d="M35 77q6 7 15 3 9 4 15-3 1 17-15 24-16-7-15-24z" fill="#c9c4bb"/>
   <path d="M35 65l-3-21 9 9 4-11 5 10 5-10 4 11 9-9-3 21z" fill="#e2a92c"/><path d="M35 61h30v3H35z"/>`,
];

/** @param {number} suit @param {number} x @param {number} y @param {number} size */
const pip = (suit, x, y, size, turn = 0) =>
  `<use href="#suit${suit}" transform="translate(${x} ${y}) scale(${size / 20}) rotate(${turn})"/>`;

/** @param {number} suit @param {number} rank */
const court = (suit, rank) => `
  <rect x="9" y="37" width="82" height="95" rx="4" fill="#fbf0d2" stroke="#e2a92c"/>
  ${rank === KING - 1 ? '<path d="M36 61h28q10 22 6 37H30q-4-15 6-37z" fill="#8a4f22"/>' : ""}
  <path class="robe" d="M15 131.5q0-36 35-39 35 3 35 39z"/><path d="M36 94l14 12 14-12-14-5z" fill="#e2a92c"/>
  <ellipse cx="50" cy="75" rx="14.5" ry="16" fill="#f6d3ac"/>${HEADWEAR[rank - 10]}
  <path d="M44 72v1M56 72v1M46 83q4 3 8 0" fill="none" stroke="#5a2d1e" stroke-width="2.2" stroke-linecap="round"/>
  <g fill="#fffdf8">${pip(suit, 50, 118, 17)}</g>`;

/** A small card shows one large pip in place of many. @param {number} card */
export function face(card) {
  const [suit, rank] = [suitOf(card), rankOf(card)];
  const index = "A 2 3 4 5 6 7 8 9 10 J Q K".split(" ")[rank];
  let middle = rank ? court(suit, Math.max(rank, 10)) : pip(suit, 50, 82, 58);
  if (rank > 0 && rank < 10) {
    const pips = PIPS[rank - 1].map(([x, y]) => pip(suit, 50 + 24 * x, 85 + 38 * y, 20, y > 0 ? 180 : 0));
    middle = `<g class="roomy">${pips.join("")}</g><g class="tight">${pip(suit, 50, 90, 64)}</g>`;
  }
  return `<svg viewBox="0 0 100 140" aria-hidden="true">${middle}
    <g class="rank"><text x="6" y="25">${index}</text></g><g class="corner">${pip(suit, 83, 16, 21)}</g>
    <g class="fanned">${pip(suit, 16, 45, 20)}</g></svg>`;
}
