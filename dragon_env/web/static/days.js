// Dates, as YYYY-MM-DD by the player's own clock, and the deal of each.
import { dealOfSeed } from "./rules.js";

const DAY_MILLISECONDS = 86_400_000;

/** @param {unknown} value @returns {value is string} */
export const isDate = (value) => typeof value === "string" && /^\d{4}-\d\d-\d\d$/.test(value) && Date.parse(value) > 0;

/** @param {string} date @param {number} days */
export const addDays = (date, days) => new Date(Date.parse(date) + days * DAY_MILLISECONDS).toISOString().slice(0, 10);

export function today() {
  const now = new Date();
  return new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate())).toISOString().slice(0, 10);
}

export const dailyDeal = (/** @type {string} */ date) => String(dealOfSeed(BigInt(date.replaceAll("-", ""))));

/** The date whose deal this is, if it is within a day: a link may come from another time zone. @param {string} [deal] */
export const dateOfDeal = (deal) => [0, -1, 1].map((days) => addDays(today(), days)).find((date) => dailyDeal(date) === deal);

/** Days in a row among some dates: the run that is still alive, and the longest. @param {string[]} dates */
export function streakOf(dates) {
  const yesterday = addDays(today(), -1);
  let [run, days, best, last] = [0, 0, 0, ""];
  for (const date of [...dates].sort()) {
    run = addDays(date, -1) === last ? run + 1 : 1;
    [best, last] = [Math.max(best, run), date];
    if (date >= yesterday) days = Math.max(days, run); // a later day, won early, ends no run
  }
  return { days, best };
}
