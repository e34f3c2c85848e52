// The judge's view, which needs the server: the win chance now, its graph over a record, and the costliest moves.
import { byId, onClicks, reasonOf, say, withText } from "./dom.js";
import { isWon } from "./rules.js";
import { ask, isServed, onServed } from "./server.js";
import { Answers, oneAtATime } from "./slow.js";
import { count, describe, percent } from "./words.js";

/** @typedef {import('./table.js').Table} Table */
/** @typedef {import('./hand.js').Hand} Hand */
/** @typedef {{move: number, played: number, better: number, cost: number}} Mistake */
/** @typedef {{chances: number[], mistakes: Mistake[]}} Review */

const MOST_MISTAKES = 3;

/** @type {Answers<{action: number, win_chance: number}[]>} */
const advice = new Answers();
/** @type {Answers<Review>} */
const reviews = new Answers();

/** The moves on offer, best first. @param {import('./table.js').Shown} shown */
export const adviceOn = (shown) => advice.of(shown.position, async () => (await ask("advise", shown)).advice);

/** Keeps the win chance in the agents' bar current, while that is open. @param {Table} table */
function followChance(table) {
  const label = byId("chance");
  const update = oneAtATime(async () => {
    const { shown } = table;
    if (byId("coach").hidden || table.record) return;
    const text = await adviceOn(shown).then(
      ([best]) => percent(isWon(shown.position) ? 1 : (best?.win_chance ?? 0)),
      () => "unknown",
    );
    if (table.shown.position === shown.position) label.textContent = text;
  });
  const renew = () => {
    byId("chance-now").hidden = Boolean(table.record); // whose graph has it
    label.textContent = "…";
    update();
  };
  table.addEventListener("change", renew);
  onClicks({ coach: renew });
  onServed(renew);
}

/** @param {Table} table @param {Hand} hand @param {Mistake} mistake */
function mistakeButton(table, hand, { move, played, better, cost }) {
  const points = Math.max(Math.round(100 * cost), 1);
  const button = withText("button", `Move ${move} `);
  button.append(withText("small", `−${points}%`));
  button.addEventListener("click", () => {
    table.showRecord(hand, move - 1);
    table.board.mark(better, played);
    const [was, instead] = [played, better].map((action) => describe(hand.positions[move - 1], action));
    say(`Move ${move} (${was}) took ${count(points, "point")} off the win chance. Better: ${instead}.`);
  });
  return button;
}

/** @param {Table} table @param {Hand} hand @param {Review} review */
function drawReview(table, hand, { chances, mistakes }) {
  const x = (/** @type {number} */ at) => (100 * at) / Math.max(hand.moves.length, 1);
  const points = chances.map((chance, at) => `${x(at)},${100 - 100 * chance}`).join(" ");
  const costliest = mistakes.slice(0, MOST_MISTAKES);
  byId("graph-line").setAttribute("points", points);
  byId("graph-area").setAttribute("points", `0,100 ${points} 100,100`);
  const drops = costliest.map(({ move }) => `M${x(move - 0.5)},0v100`);
  byId("graph-mistakes").setAttribute("d", drops.join(""));
  const buttons = costliest.map((mistake) => mistakeButton(table, hand, mistake));
  byId("mistakes").replaceChildren(...(buttons.length ? buttons : [withText("span", "The judge finds no costly move.")]));
}

/** Keeps the graph over the slider on the record that is shown. @param {Table} table */
function followRecord(table) {
  /** @type {{hand: Hand, chances: number[]} | undefined} */
  let drawn;
  const point = () => {
    const { hand, at } = table.shown;
    const chance = drawn?.hand === hand ? drawn.chances[at] : undefined;
    byId("graph").classList.toggle("blank", chance === undefined);
    byId("graph-now").setAttribute("d", `M${(100 * at) / Math.max(hand.moves.length, 1)},0v100`);
    byId("graph-label").textContent = chance === undefined ? "" : `Win chance ${percent(chance)}`;
    if (drawn?.hand === hand) return;
    drawn = undefined;
    byId("mistakes").replaceChildren(withText("span", "The judge is looking through it…"));
  };
  const update = oneAtATime(async () => {
    const hand = table.record?.hand;
    if (!hand || hand === drawn?.hand || !isServed()) return;
    const review = await reviews.of(hand, () => ask("review", { hand })).catch(reasonOf);
    if (table.record?.hand !== hand) return;
    // After a failure, the next step asks again.
    if (typeof review === "string") return byId("mistakes").replaceChildren(withText("span", `No graph: ${review}.`));
    drawReview(table, hand, review);
    drawn = { hand, chances: review.chances };
    point();
  });
  table.addEventListener("change", () => (point(), update()));
  onServed(update);
}

/** @param {Table} table */
export function showJudgement(table) {
  followChance(table);
  followRecord(table);
}
