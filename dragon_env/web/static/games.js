// Written by dragon_env/web/games_table.py from the engine's table.
/** @type {Record<string, import('./rules.js').Rules>} */
export const GAMES = {
  "dragon": {"piles": [7, 7, 7, 7, 7, 7, 7], "sameSuit": true, "kingsOnly": false, "draw": 0},
  "dragon-full": {"piles": [8, 8, 8, 7, 7, 7, 7], "sameSuit": true, "kingsOnly": false, "draw": 0},
  "dragon-reserve7": {"piles": [7, 7, 7, 6, 6, 6, 6], "sameSuit": true, "kingsOnly": false, "draw": 0},
  "chinese": {"piles": [7, 7, 7, 7, 7, 7, 7], "sameSuit": false, "kingsOnly": false, "draw": 0},
  "klondike1": {"piles": [1, 2, 3, 4, 5, 6, 7], "sameSuit": false, "kingsOnly": true, "draw": 1},
  "klondike3": {"piles": [1, 2, 3, 4, 5, 6, 7], "sameSuit": false, "kingsOnly": true, "draw": 3},
};
