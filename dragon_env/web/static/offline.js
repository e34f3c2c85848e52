// The service worker: the network when it answers, and the last copy when it does not.
const CACHE = "dragon-solitaire";
const FILES = [
  "./",
  "advice.js",
  "app.js",
  "board.js",
  "coach.js",
  "dom.js",
  "faces.js",
  "forest.svg",
  "games.js",
  "hand.js",
  "icon.svg",
  "index.html",
  "input.js",
  "records.js",
  "review.js",
  "rules.js",
  "saved.js",
  "style.css",
  "table.js",
  "water.svg",
  "words.js",
].map((file) => new URL(file, location.href).href);

self.addEventListener("install", (/** @type {any} */ event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES)));
});

/** @param {Request} request @param {string} file */
async function freshOrKept(request, file) {
  const cache = await caches.open(CACHE);
  const response = await fetch(request).catch(() => Response.error());
  if (response.ok) await cache.put(file, response.clone()).catch(() => {});
  return response.ok ? response : ((await cache.match(file)) ?? response);
}

self.addEventListener("fetch", (/** @type {any} */ event) => {
  const file = event.request.url.split(/[?#]/)[0];
  if (FILES.includes(file)) event.respondWith(freshOrKept(event.request, file));
});
