// Starts the page, and wires its main buttons.
import { Coach } from "./coach.js";
import { dailyDeal, today } from "./days.js";
import { offerDialogs } from "./dialogs.js";
import { byId, onClicks, reasonOf, say } from "./dom.js";
import { GAMES } from "./games.js";
import { Hand } from "./hand.js";
import { offerHints } from "./hints.js";
import { showJudgement } from "./judge.js";
import { dealNumber, gameName } from "./records.js";
import { Review } from "./review.js";
import { findServer } from "./server.js";
import { Table } from "./table.js";
import { gameTitle } from "./words.js";

const table = new Table();
new Coach(table);
new Review(table);
offerHints(table);
offerDialogs(table);
showJudgement(table);

/** A link is used once, so that a reload goes on with whatever is in play by then. */
function start() {
  const link = new URLSearchParams(location.search);
  history.replaceState(null, "", location.pathname);
  try {
    const game = gameName(link.get("game") ?? "dragon");
    if (link.has("deal")) table.openDeal(game, dealNumber(link.get("deal")), true);
    else if (link.has("game")) table.openGame(game, true);
    else table.begin(table.hand, { isGlance: true });
  } catch (error) {
    table.begin(table.hand, { isGlance: true });
    say(`That link cannot be opened: ${reasonOf(error)}.`);
  }
}

onClicks({
  new: () => table.begin(Hand.random(table.shown.hand.game)),
  daily: () => table.openDeal(table.shown.hand.game, dailyDeal(today())),
  restart: () => table.begin(table.shown.hand.branch(0)),
  undo: () => table.undo(),
  dismiss: () => table.dismissWin(),
});

byId("game").append(...Object.keys(GAMES).map((game) => new Option(gameTitle(game), game)));
byId("game").addEventListener("change", () => table.openGame(byId("game").value));

addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || document.querySelector("dialog[open]")) return;
  if (table.record) table.closeRecord();
  else table.dismissWin();
});

start();
findServer();
addEventListener("online", findServer);
// A tab that was frozen has missed what others stored, and perhaps midnight.
for (const type of ["storage", "pageshow", "visibilitychange"]) addEventListener(type, () => table.catchUp());
navigator.serviceWorker?.register("offline.js").catch(() => {}); // without it, the page still works online
