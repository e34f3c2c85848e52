"""The headers of weights files of versions 1 and 2, in the form of version 3."""

from typing import Any

_FIRST_LAYOUT = "a542c0c7c8340e85"  # of the judge's features, when files did not yet name it


def upgrade_header(header: dict[str, Any]) -> dict[str, Any]:
    settings = header.get("settings")
    if not isinstance(settings, dict):
        return header
    if settings.get("learner") == "judge":
        header = {"layout": _FIRST_LAYOUT} | header
    gone = ["overlap"]  # it changed how a run used its cores, and nothing of the network
    if header["version"] == 1:  # it stored settings that had no effect, and counted only `steps`
        gone += ["width", "rounds"] * (settings.get("policy") == "mlp")
        if settings.get("shortcuts"):
            gone.append("autoplay")
        else:
            header = header | {"environment_steps": header.get("steps")}
    kept = {name: value for name, value in settings.items() if name not in gone}
    return header | {"settings": {"shortcuts": False} | kept}
