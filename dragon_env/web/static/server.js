// Questions to the server. On a static host there is none, and its buttons stay hidden.
import { toRecord } from "./records.js";

const RETRY_MILLISECONDS = 5000;
/** How long an answer may take. An agent or a search may have to compile first. @type {Record<string, number>} */
const SECONDS = { advise: 10, aim: 10, review: 30 };
const SEARCH_SECONDS = 300;

/** @type {((agents: string[]) => void)[]} */
const listeners = [];
let retry = 0;

export const isServed = () => document.body.classList.contains("served");

/** Call back with the agents' names when the server is found, and after each reconnection. @param {(agents: string[]) => void} listener */
export const onServed = (listener) => void listeners.push(listener);

/** It goes on trying until a host answers, with a server or without. */
export async function findServer() {
  const response = await fetch("server.json", { signal: AbortSignal.timeout(RETRY_MILLISECONDS) }).catch(() => undefined);
  clearTimeout(retry);
  if (!response || response.status >= 500) return void (retry = setTimeout(findServer, RETRY_MILLISECONDS));
  const agents = (await response.json().catch(() => undefined))?.agents;
  if (!Array.isArray(agents) || !agents.length) return;
  document.body.classList.add("served");
  for (const listener of listeners) listener(agents);
}

/**
 * The answer about a hand. A failure throws an error whose message is its cause.
 * @param {string} path @param {{hand: import('./hand.js').Hand, at?: number}} about @param {AbortSignal} [dropped]
 */
export async function ask(path, { hand, at = hand.moves.length }, dropped) {
  const body = JSON.stringify(toRecord({ ...hand, moves: hand.moves.slice(0, at) }, hand.positions[at]));
  const late = AbortSignal.timeout(1000 * (SECONDS[path] ?? SEARCH_SECONDS));
  const signal = dropped ? AbortSignal.any([dropped, late]) : late;
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body, signal };
  const response = await fetch(`api/${path}`, request).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer;
  if (late.aborted) throw new Error("the server took too long");
  if (!response) throw new Error("the server cannot be reached");
  throw new Error(typeof answer?.detail === "string" ? answer.detail : `the server failed, with status ${response.status}`);
}
