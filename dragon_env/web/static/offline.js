// The service worker: the network when it answers in time, and the last copy when it does not.
const CACHE = "dragon-solitaire";
const PATIENCE_MILLISECONDS = 2500;
const FILES = [
  "./",
  "advice.js",
  "app.js",
  "board.js",
  "changes.js",
  "coach.js",
  "days.js",
  "dialogs.js",
  "dom.js",
  "doubles.js",
  "faces.js",
  "forest.svg",
  "games.js",
  "hand.js",
  "headway.js",
  "hint-worker.js",
  "hints.js",
  "icon.svg",
  "index.html",
  "judge.js",
  "keys.js",
  "layout.js",
  "player.js",
  "pointer.js",
  "records.js",
  "review.js",
  "rules.js",
  "saved.js",
  "server.js",
  "slow.js",
  "statistics.js",
  "style.css",
  "table.js",
  "water.svg",
  "words.js",
].map((file) => new URL(file, location.href).href);

/** Once the host has failed, the rest of that visit takes the copies without waiting for it. */
let hasHostFailed = false;

/**
 * A file in full. It forgets any redirect, as a browser refuses such a copy for a page.
 * @param {Request | string} request @param {RequestInit} [options]
 */
async function fetchWhole(request, options) {
  const response = await fetch(request, options);
  if (response.type === "opaqueredirect") return response; // the browser follows it
  if (!response.ok) throw new Error(`${response.url} has status ${response.status}`);
  return new Response(await response.blob(), { headers: response.headers });
}

/** Renew all files or none, as those of two versions of the site do not work together. */
async function keepAll() {
  const copies = await Promise.all(FILES.map((file) => fetchWhole(file, { cache: "no-cache" })));
  const cache = await caches.open(CACHE);
  await Promise.all(FILES.map((file, at) => cache.put(file, copies[at])));
}

/** @param {Request} request @param {string} file */
async function freshOrKept(request, file) {
  const kept = await caches.match(file, { ignoreVary: true });
  if (!kept) return fetchWhole(request);
  if (hasHostFailed) return kept;
  return fetchWhole(request, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) }).catch(() => {
    hasHostFailed = true;
    return kept;
  });
}

self.addEventListener("install", (/** @type {any} */ event) => {
  event.waitUntil(keepAll().then(() => /** @type {any} */ (self).skipWaiting()));
});

self.addEventListener("activate", (/** @type {any} */ event) => event.waitUntil(/** @type {any} */ (self).clients.claim()));

self.addEventListener("fetch", (/** @type {any} */ event) => {
  const file = event.request.url.split(/[?#]/)[0];
  if (!FILES.includes(file)) return;
  const isVisit = event.request.mode === "navigate";
  if (isVisit) hasHostFailed = false;
  const answer = freshOrKept(event.request, file);
  event.respondWith(answer);
  if (isVisit) event.waitUntil(answer.then(keepAll).catch(() => {}));
});
