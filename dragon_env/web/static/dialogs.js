// The menu, and the dialogs that it leads to.
import { byId, onClicks, reasonOf, say, withText } from "./dom.js";
import { GAMES } from "./games.js";
import { dealNumber, toRecord } from "./records.js";
import { count, dealTitle, gameTitle, help, sentence } from "./words.js";

/** @typedef {import('./table.js').Table} Table */
/** @typedef {import('./hand.js').Hand} Hand */

/** @param {Hand} hand */
function dealLink({ game, deal }) {
  return deal === undefined ? "" : new URL(`?${new URLSearchParams({ game, deal })}`, location.href).href;
}

/** @param {Table} table */
function showMenu({ shown: { hand }, record }) {
  byId("review-hand").disabled = Boolean(record) || !hand.moves.length;
  byId("copy").disabled = !dealLink(hand);
  byId("number").value = hand.deal ?? "";
  byId("number").setCustomValidity("");
  byId("menu").showModal();
}

/** @param {string} game */
function showHelp(game) {
  const { rules, tips } = help(GAMES[game]);
  byId("help-title").textContent = gameTitle(game);
  byId("rules").replaceChildren(...rules.map((rule) => withText("li", rule)));
  byId("tips").replaceChildren(...tips.map((tip) => withText("li", tip)));
  byId("help").showModal();
}

/** @param {Table} table */
function showRecent(table) {
  const { hand, saved } = table;
  const buttons = (saved.hands.some(({ id }) => id === hand.id) ? saved.hands : [hand.toJSON(), ...saved.hands])
    .filter(({ id, moves }) => moves.length || id === hand.id)
    .map((stored) => {
      const button = document.createElement("button");
      const state = [stored.id === hand.id && "in play", stored.won && "won", stored.helped && "assisted"].filter(Boolean);
      const title = withText("strong", gameTitle(stored.game) + (state.length ? ` (${state.join(", ")})` : ""));
      button.append(title, " ", withText("small", `${dealTitle(stored)}: ${count(stored.moves.length, "move")}`));
      button.addEventListener("click", () => {
        byId("recent").close();
        table.begin(table.saved.find(({ id }) => id === stored.id) ?? table.hand);
      });
      return button;
    });
  byId("hands").replaceChildren(...buttons);
  byId("recent").showModal();
}

/** @param {import('./statistics.js').Statistics} statistics */
function showStatistics({ totals, streak, playedStreak }) {
  const row = (/** @type {unknown[]} */ ...cells) => {
    const made = document.createElement("tr");
    made.append(...cells.map((cell) => withText("td", String(cell))));
    return made;
  };
  const rows = Object.entries(totals).map(([game, { played, won }]) =>
    row(gameTitle(game), played, won, played ? `${Math.round((100 * won) / played)}%` : "–"),
  );
  byId("totals").replaceChildren(...rows);
  byId("streaks").replaceChildren(row("Won", streak.days, streak.best), row("Played", playedStreak.days, playedStreak.best));
  byId("statistics").showModal();
}

/** @param {Hand} hand */
async function copyLink(hand) {
  try {
    await navigator.clipboard.writeText(dealLink(hand));
    say("The link to this deal is copied.");
  } catch {
    say(`The link to this deal: ${dealLink(hand)}`);
  }
}

/** @param {Hand} hand */
function exportGame(hand) {
  try {
    const href = URL.createObjectURL(new Blob([`${JSON.stringify(toRecord(hand, hand.now))}\n`]));
    Object.assign(document.createElement("a"), { href, download: `${hand.game}-${hand.deal ?? "custom"}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    say(`This game cannot be exported: ${reasonOf(error)}.`);
  }
}

/** It closes at the end of a tap, not at its start, which would leave the rest to what lies beneath. @param {HTMLDialogElement} dialog */
function closeOnBackdrop(dialog) {
  let beganOutside = false;
  dialog.addEventListener("pointerdown", ({ target }) => (beganOutside = target === dialog));
  dialog.addEventListener("click", ({ target }) => beganOutside && target === dialog && dialog.close());
}

/** @param {Table} table */
export function offerDialogs(table) {
  document.querySelectorAll("dialog").forEach(closeOnBackdrop);
  onClicks({
    menu: () => showMenu(table),
    help: () => showHelp(table.shown.hand.game),
    recent: () => showRecent(table),
    statistics: () => showStatistics(table.saved.statistics),
    copy: () => copyLink(table.shown.hand),
    export: () => exportGame(table.shown.hand),
    close: () => {},
  });
  byId("theme").addEventListener("change", () => {
    table.saved.keepTheme(byId("theme").value);
    table.draw();
  });
  byId("number").addEventListener("input", () => byId("number").setCustomValidity(""));
  byId("go").addEventListener("submit", (event) => {
    event.preventDefault();
    try {
      const deal = dealNumber(byId("number").value);
      byId("menu").close();
      table.openDeal(table.shown.hand.game, deal);
    } catch (error) {
      byId("number").setCustomValidity(`${sentence(reasonOf(error))}.`);
      byId("number").reportValidity();
    }
  });
}
