"""The headers of weights files of versions 1 to 3, in today's form but for their counts."""

from typing import Any

from dragon_env.older.settings import LATER_SETTINGS

_FIRST_LAYOUT = "a542c0c7c8340e85"  # of the judge's features, when files did not yet name it


def upgrade_header(header: dict[str, Any]) -> dict[str, Any]:
    settings = header.get("settings")
    if not isinstance(settings, dict):
        return header
    if settings.get("learner") == "judge":
        header = header if header["version"] == 3 else {"layout": _FIRST_LAYOUT} | header
        settings = {"outcomes": LATER_SETTINGS["outcomes"]} | settings
    if header["version"] == 3:
        return header | {"settings": settings}
    gone = ["overlap"]  # it changed how a run used its cores, and nothing of the network
    if header["version"] == 1:  # it stored settings that had no effect, and counted only `steps`
        gone += ["width", "rounds"] * (settings.get("policy") == "mlp")
        if settings.get("shortcuts"):
            gone.append("autoplay")
        else:
            header = header | {"environment_steps": header.get("steps")}
    kept = {name: value for name, value in settings.items() if name not in gone}
    return header | {"settings": {"shortcuts": False} | kept}
