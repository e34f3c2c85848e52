"""Runs from before a budget counted single moves: weights to version 3, records and baselines of version 1.

With autoplay and no shortcuts, they counted only the agent's own actions. That count is kept as `steps`.
"""

from typing import Any

_COUNT = "environment_steps"


def _left_autoplay_out(settings: dict[str, Any], autoplay: Any = False) -> bool:
    is_ppo = settings.get("learner", "ppo") == "ppo"
    return is_ppo and bool(settings.get("autoplay", autoplay)) and not settings.get("shortcuts")


def upgrade_settings(settings: dict[str, Any], autoplay: Any = False) -> dict[str, Any]:
    """A budget of the agent's own actions becomes `steps`, in as many whole rollouts as it allowed."""
    sizes: list[Any] = [settings.get("budget"), settings.get("envs", 1), settings.get("rollout_steps", 1)]
    if not _left_autoplay_out(settings, autoplay) or not all(
        type(size) is int and size > 0 for size in sizes
    ):
        return settings
    budget, envs, rollout_steps = sizes
    return settings | {"budget": None, "steps": budget - budget % (envs * rollout_steps)}


def _without_count(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {name: value for name, value in values.items() if name != _COUNT}


def _is_whole(run: Any) -> bool:
    """What is not, is left for the caller's checks to refuse."""
    return isinstance(run, dict) and all(
        isinstance(run.get(name), kind) for name, kind in (("settings", dict), ("evaluations", list))
    )


def upgrade_run(run: Any, autoplay: Any = False) -> Any:
    """A weights file's header, or a record. `autoplay` holds where its settings do not say."""
    if not _is_whole(run) or not _left_autoplay_out(run["settings"], autoplay):
        return run
    settings = upgrade_settings(run["settings"], autoplay)
    return _without_count(run) | {
        "settings": settings,
        "evaluations": list(map(_without_count, run["evaluations"])),
    }


def upgrade_record(record: Any, autoplay: Any = False) -> Any:
    """In a record with no `environment_steps`, `steps` stood for them, unless they were choices or turns."""
    if not _is_whole(record) or _left_autoplay_out(settings := record["settings"], autoplay):
        return upgrade_run(record, autoplay)
    if settings.get("shortcuts") or settings.get("learner") == "judge":
        return record
    points = [
        point | {_COUNT: point.get(_COUNT) or point.get("steps")} if isinstance(point, dict) else point
        for point in record["evaluations"]
    ]
    return record | {"evaluations": points}


def upgrade_baseline(run: Any) -> Any:
    """One run of a baseline. The settings of another trainer may leave it to the keywords to say autoplay."""
    if not isinstance(run, dict) or not isinstance(keywords := run.get("keywords"), dict):
        return run
    autoplay = keywords.get("autoplay") and not keywords.get("shortcuts")
    return run | {"training": upgrade_record(run.get("training"), autoplay)}
