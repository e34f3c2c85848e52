"""Runs from before they stated their identity: weights to version 4, and records to version 2."""

from typing import Any

from dragon_env.older.settings import completed, is_the_trainers

_MAY_CHANGE_ON_RESUMING = ("steps", "budget", "threads")


def of_run(settings: dict[str, Any]) -> dict[str, Any]:
    """The fields of an identity that follow from a run's settings."""
    labels = ["search"] * (settings.get("learner") == "judge") + ["init"] * bool(settings.get("init"))
    settings = completed(settings)
    if is_the_trainers(settings) and (
        settings["learner"] != "ppo" or (settings.get("policy") == "card" and settings["derived"])
    ):
        labels.append("features")
    return {"training_settings": settings, "per_seed": ["threads"], "labels": labels}


def unit_of(settings: dict[str, Any]) -> str:
    """What the `steps` of a run count."""
    if settings.get("learner") == "judge":
        return "turns"
    return "choices" if settings.get("shortcuts") else "the agent's own actions"


def without_inherited_search(run: Any) -> Any:
    """A policy that started from a judge got the judge's label, though it does not search."""
    settings, labels = (run.get(name) if isinstance(run, dict) else None for name in ("settings", "labels"))
    if not (isinstance(settings, dict) and isinstance(labels, list) and is_the_trainers(settings)):
        return run
    return run | {"labels": [label for label in labels if label != "search"]}  # a judge's is implied


def stands_by_its_last(best: Any) -> bool:
    """Whether validation chose these weights of a judge, though only the end of a run calibrates one."""
    return best.identity.release is None and best.settings.get("learner") == "judge"


def goes_on_from(latest: Any, best: Any) -> bool:
    """Whether one header is of the same run as another, and no earlier."""
    same = [
        {
            name: value
            for name, value in completed(one.settings).items()
            if name not in _MAY_CHANGE_ON_RESUMING
        }
        for one in (latest, best)
    ]
    history = latest.evaluations[: len(best.evaluations)]
    return same[0] == same[1] and bool(history) and history == best.evaluations
