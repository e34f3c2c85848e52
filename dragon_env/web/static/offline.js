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
 * Fetch a file and keep it. The copy forgets any redirect, as a browser refuses such a one for a page.
 * @param {Request | string} request @param {string} file @param {AbortSignal} [signal]
 */
async function fetchAndKeep(request, file, signal) {
  const response = await fetch(request, { signal });
  if (response.type === "opaqueredirect") return response; // the browser follows it
  if (!response.ok) throw new Error(`${file} has status ${response.status}`);
  const copy = new Response(await response.blob(), { headers: response.headers });
  await (await caches.open(CACHE)).put(file, copy.clone()).catch(() => {});
  return copy;
}

/** @param {Request} request @param {string} file */
async function freshOrKept(request, file) {
  if (request.mode === "navigate") hasHostFailed = false;
  const kept = await caches.match(file, { ignoreVary: true });
  if (!kept) return fetchAndKeep(request, file);
  if (hasHostFailed) return kept;
  return fetchAndKeep(request, file, AbortSignal.timeout(PATIENCE_MILLISECONDS)).catch(() => {
    hasHostFailed = true;
    return kept;
  });
}

self.addEventListener("install", (/** @type {any} */ event) => {
  const keepAll = Promise.all(FILES.map((file) => fetchAndKeep(file, file)));
  event.waitUntil(keepAll.then(() => /** @type {any} */ (self).skipWaiting()));
});

self.addEventListener("activate", (/** @type {any} */ event) => event.waitUntil(/** @type {any} */ (self).clients.claim()));

self.addEventListener("fetch", (/** @type {any} */ event) => {
  const file = event.request.url.split(/[?#]/)[0];
  if (FILES.includes(file)) event.respondWith(freshOrKept(event.request, file));
});
