// The Hint button, and the bar that says when no useful move is left.
import { byId, onClicks, say } from "./dom.js";
import { hint, isFinal, lineFor } from "./headway.js";
import { adviceOn } from "./judge.js";
import { FOUNDATION, STOCK_ACTION, isWon } from "./rules.js";
import { ask, isServed } from "./server.js";
import { Answers, oneAtATime } from "./slow.js";
import { percent, purpose } from "./words.js";

/** @typedef {import('./headway.js').Way} Way */
/** @typedef {import('./table.js').Table} Table */
/** @typedef {import('./table.js').Shown} Shown */
/** @typedef {{way: Way, chance?: number}} Hint */

const JUDGE_MILLISECONDS = 2000;
const MOST_ADVISED = 3;
const NOISE = 0.01; // in the judge's win chances

/** @type {Answers<Way>} */
const ownWays = new Answers();
/** @type {Worker | undefined} */
let worker;

/** `hint`, off the page if a worker will run. @param {Shown} shown @param {number[][]} [advised] @returns {Promise<Way>} */
function search({ hand, at }, advised) {
  const [positions, moves] = [hand.positions.slice(0, at + 1), hand.moves.slice(0, at)];
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    const asking = new AbortController();
    const finish = (/** @type {Way} */ way) => (port1.close(), asking.abort(), resolve(way));
    const searchHere = () => ((worker = undefined), finish(hint(positions, moves, advised)));
    port1.onmessage = ({ data }) => finish(data);
    worker ??= new Worker("hint-worker.js", { type: "module" });
    worker.addEventListener("error", searchHere, { signal: asking.signal });
    worker.postMessage({ positions, moves, advised }, [port2]);
  });
}

const ownWay = (/** @type {Shown} */ shown) => ownWays.of(shown.position, () => search(shown));

/** The judge's advice as lines, best first, with no draw that leads nowhere. @param {Shown} shown */
async function advisedLines(shown) {
  const { position } = shown;
  const hopeful = (await adviceOn(shown)).filter(({ win_chance }) => win_chance > 0);
  const lines = hopeful.map(({ action, win_chance }) => ({ way: lineFor(position, action), chance: win_chance }));
  if (!position.rules.draw) return lines;
  const cardMoves = lines.filter(({ way }) => way[0] !== STOCK_ACTION);
  const [best] = lines;
  if (best?.way[0] !== STOCK_ACTION) return cardMoves;
  if (position.unseen) {
    // The judge would first look through the whole stock, which costs it nothing but tires a person.
    const gains = (/** @type {number} */ action) => isFinal(position, action) || (action & 7) === FOUNDATION;
    return [...cardMoves.filter(({ way, chance }) => gains(way[0]) && chance > best.chance - NOISE).slice(0, 1), best];
  }
  const { action } = await ask("aim", shown);
  const way = action === null ? [] : lineFor(position, action);
  return way.length ? [{ ...best, way }, ...cardMoves] : cardMoves;
}

/** The judge's hint. The page's own stands in where the judge has none, or is slow. @param {Shown} shown @returns {Promise<Hint>} */
async function findHint(shown) {
  const own = await ownWay(shown);
  if (own === "none" || !isServed()) return { way: own };
  /** @type {Promise<never[]>} */
  const tooSlow = new Promise((resolve) => setTimeout(resolve, JUDGE_MILLISECONDS, []));
  const advised = (await Promise.race([advisedLines(shown).catch(() => []), tooSlow])).slice(0, MOST_ADVISED);
  if (!advised.length) return { way: own };
  const way = await search(shown, advised.map((one) => one.way));
  return advised.find((one) => String(one.way) === String(way)) ?? { way };
}

/** What is left of an earlier hint, if the player has made no move since but its draws. @param {Shown & Hint} earlier @param {Shown} shown */
function restOf({ at, position, way, chance }, shown) {
  if (shown.at < at || shown.hand.positions[at] !== position || !Array.isArray(way)) return undefined;
  const since = shown.hand.moves.slice(at, shown.at);
  const isFollowed = since.length < way.length && since.every((move, step) => move === STOCK_ACTION && move === way[step]);
  return isFollowed ? { way: way.slice(since.length), chance } : undefined;
}

/** @param {Table} table @param {Hint} found */
function showHint(table, { way, chance }) {
  if (way === "none") return say("No useful move is left.");
  if (way === "unsure") return say("No useful move was found, though a long rearrangement may give one.");
  const odds = chance === undefined ? "" : ` Win chance: ${percent(chance)}.`;
  table.suggest(way[0], "Hint", purpose(table.shown.position, way) + odds);
}

/** @param {Table} table */
export function offerHints(table) {
  /** The last hint shown, which holds until the player leaves it. @type {Shown & Hint | undefined} */
  let given;
  const checkStuck = oneAtATime(async () => {
    const { shown } = table;
    if (table.record || shown.hand.won) return;
    const way = await ownWay(shown);
    if (table.shown.position === shown.position) byId("stuck").hidden = way !== "none";
  });
  table.addEventListener("change", () => {
    byId("stuck").hidden = true;
    checkStuck();
  });
  onClicks({
    hint: async () => {
      const { shown } = table;
      if (isWon(shown.position)) return say("The hand is won.");
      const held = () => given && restOf(given, shown);
      const found = held() ?? (await findHint(shown));
      if (table.shown.position !== shown.position) return;
      given = { ...shown, ...(held() ?? found) }; // an earlier press may have been answered meanwhile
      showHint(table, given);
    },
  });
}
