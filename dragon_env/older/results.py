"""Results and summaries that name no `release`: what their other fields tell of who played."""

from typing import Any

from dragon_env.older.counts import upgrade_settings

LATER_FIELDS = (
    *("weights_digest", "player", "player_settings", "by_shortcuts", "trained", "training_moves"),
    *("per_seed", "trained_on", "starting_weights"),
)
"""Those that such a result may lack, although they would be known today."""

_PLAYERS = {
    "class RandomAgent": "random",
    "class FirstAgent": "first",
    "class Heuristic": "heuristic",
    "class Planner": "planner",
    "class JudgePlayer": "judge",
    "class BestPlayer": "best",
}
_UNTRAINED = ("random", "first", "heuristic", "planner")
_BY_A_JUDGE = ("judge", "best")
_SHIPPED = ("judge", "best", "ppo", "ppo-reveal", "fast-ppo")
# Agents by their names, and by their classes.
_SEARCHING = ("judge", "best", "planner", "class SearchAgent")
_TRAINED = ("judge", "best", "ppo", "ppo-reveal", "stored weights", "class MaskablePPO", "class CardPolicy")
_BY_SHORTCUTS = (*_SEARCHING, "ppo", "ppo-reveal", "heuristic")


def _terms(values: dict[str, Any], names: tuple[Any, ...]) -> dict[str, Any]:
    """With those that the first releases did not store."""
    training, settings = values.get("training"), values.get("training_settings")
    if isinstance(settings, dict):
        values = values | {"training_settings": upgrade_settings(settings)}
    elif isinstance(training, dict):  # of a baseline
        settings = training.get("settings")
    chose = isinstance(settings, dict) and (settings.get("shortcuts") or settings.get("learner") == "judge")
    found = {
        "labels": ["search"] * any(name in _SEARCHING for name in names),
        "trained": any(name in _TRAINED for name in names) or None,
        "by_shortcuts": bool(chose) or any(name in _BY_SHORTCUTS for name in names) or None,
    }
    return found | values


def upgrade_summary(values: dict[str, Any]) -> dict[str, Any]:
    name, kind = str(values.get("agent")).lower(), values.get("agent_kind")
    player = _PLAYERS.get(str(kind)) if kind else name if name in _PLAYERS.values() else None
    if "labels" not in values:
        values = _terms(values, (name, kind, player))
    found: dict[str, Any] = {"player": player}
    if name in _SHIPPED and (kind is None or kind == "stored weights" or player == name):
        found["open_class"] = True
    if isinstance(labels := values["labels"], list) and (found.get("open_class") or player in _BY_A_JUDGE):
        values = values | {"labels": [*labels, "features"]}
    if player in _UNTRAINED:
        found["trained"] = False
    if isinstance(asked := values.get("conversations"), dict):
        found["player_settings"] = {"model": values.get("agent")} | {
            name: asked.get(name) for name in ("history", "offers", "answer_limit")
        }
    return values | {name: one for name, one in found.items() if values.get(name) is None}
