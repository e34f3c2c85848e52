"""Results and summaries from before they had `labels`: what their other fields tell of the method."""

from typing import Any

from dragon_env.older.counts import upgrade_settings

# Agents by their names, and by their classes.
_JUDGES = ("judge", "best", "class JudgePlayer", "class BestPlayer")
_SEARCHING = (*_JUDGES, "planner", "class Planner", "class SearchAgent")
_TRAINED = (*_JUDGES, "ppo", "ppo-reveal", "stored weights", "class MaskablePPO", "class CardPolicy")
_BY_SHORTCUTS = (*_SEARCHING, "ppo", "ppo-reveal", "heuristic", "class Heuristic")


def upgrade_summary(values: dict[str, Any]) -> dict[str, Any]:
    names = str(values.get("agent")).lower(), values.get("agent_kind")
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
