// Starts the page, and wires its menus and shortcuts.
import { Coach } from "./coach.js";
import { byId, onClicks, reasonOf, say, withText } from "./dom.js";
import { GAMES } from "./games.js";
import { dealNumber, gameName, toRecord } from "./records.js";
import { Review } from "./review.js";
import { KEY, Saved } from "./saved.js";
import { Table } from "./table.js";
import { count, gameTitle, help, sentence } from "./words.js";

const table = new Table();
new Coach(table, new Review(table));

function dealLink() {
  const { game, deal } = table.hand;
  return deal === undefined ? "" : new URL(`?${new URLSearchParams({ game, deal })}`, location.href).href;
}

function showMenu() {
  byId("previous").disabled = !table.saved.previous;
  byId("copy").disabled = !dealLink();
  byId("number").value = table.hand.deal ?? "";
  byId("number").setCustomValidity("");
  byId("menu").showModal();
}

function showHelp() {
  const { rules, tips } = help(GAMES[table.saved.game]);
  byId("help-title").textContent = gameTitle(table.saved.game);
  byId("rules").replaceChildren(...rules.map((rule) => withText("li", rule)));
  byId("tips").replaceChildren(...tips.map((tip) => withText("li", tip)));
  byId("help").showModal();
}

function showStatistics() {
  const { statistics, days, streak } = table.saved;
  const rows = Object.entries(statistics).map(([game, { played, won }]) => {
    const row = document.createElement("tr");
    const cells = [gameTitle(game), played, won, played ? `${Math.round((100 * won) / played)}%` : "–"];
    row.append(...cells.map((cell) => withText("td", String(cell))));
    return row;
  });
  byId("totals").replaceChildren(...rows);
  byId("streaks").textContent = `Daily streak: ${count(days, "day")}. Best: ${count(streak.best, "day")}.`;
  byId("statistics").showModal();
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(dealLink());
    say("The link to this deal is copied.");
  } catch {
    say(`The link to this deal: ${dealLink()}`);
  }
}

function exportGame() {
  const { hand } = table;
  try {
    const href = URL.createObjectURL(new Blob([`${JSON.stringify(toRecord(hand, hand.now))}\n`]));
    Object.assign(document.createElement("a"), { href, download: `${hand.game}-${hand.deal ?? "custom"}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    say(`This game cannot be exported: ${reasonOf(error)}.`);
  }
}

/** A link is used once, so that a reload goes on with whatever is in play by then. */
function start() {
  const link = new URLSearchParams(location.search);
  history.replaceState(null, "", location.pathname);
  try {
    const game = link.has("game") || link.has("deal") ? gameName(link.get("game") ?? "dragon") : table.saved.game;
    if (link.has("deal")) return table.openDeal(game, dealNumber(link.get("deal")));
    table.saved.game = game;
    table.update();
  } catch (error) {
    table.update();
    say(`That link cannot be opened: ${reasonOf(error)}.`);
  }
}

onClicks({
  new: () => table.begin(),
  daily: () => table.openDaily(),
  undo: () => table.undo(),
  hint: () => table.showHint(),
  restart: () => table.restart(),
  previous: () => table.begin(table.saved.previous),
  menu: showMenu,
  help: showHelp,
  statistics: showStatistics,
  copy: copyLink,
  export: exportGame,
  close: () => {},
});

byId("game").append(...Object.keys(GAMES).map((game) => new Option(gameTitle(game), game)));
for (const name of /** @type {const} */ (["game", "theme"])) {
  byId(name).addEventListener("change", () => {
    table.saved[name] = byId(name).value;
    table.update();
  });
}

byId("number").addEventListener("input", () => byId("number").setCustomValidity(""));
byId("go").addEventListener("submit", (event) => {
  event.preventDefault();
  try {
    table.openDeal(table.saved.game, dealNumber(byId("number").value));
    byId("menu").close();
  } catch (error) {
    byId("number").setCustomValidity(`${sentence(reasonOf(error))}.`);
    byId("number").reportValidity();
  }
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("pointerdown", ({ target }) => target === dialog && dialog.close()); // its backdrop
}

addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, target }) => {
  if (altKey || document.querySelector("dialog[open]") || target instanceof HTMLSelectElement) return;
  const undo = byId("undo");
  /** @type {Record<string, HTMLElement>} */
  const buttons = ctrlKey || metaKey ? { z: undo } : { u: undo, h: byId("hint"), d: table.board.stock };
  buttons[key.toLowerCase()]?.click();
});

// Another tab has saved: follow it, so that neither writes over the other's moves.
addEventListener("storage", ({ key }) => {
  if (key !== KEY) return;
  table.saved = new Saved();
  table.draw();
});

start();
navigator.serviceWorker?.register("offline.js").catch(() => {}); // without it, the page still works online
