"""The pinned names, arguments and flags. `python tests/pins.py` pins today's, unless that breaks a promise.

With `--upgrade` it pins them anyway, for a change that has its upgrade step in the changelog.
"""

import ast
import json
import sys
from pathlib import Path

PINS = Path(__file__).parent / "data" / "public_api.json"


def today():
    from generate import flags, names, public

    return {
        "modules": {module: names.signatures(module) for module in public.MODULES},
        "commands": {
            command: sorted(
                {flag for one in parser._actions for flag in one.option_strings} - {"-h", "--help"}
            )
            for command, parser in flags.parsers().items()
        },
    }


def _arguments(signature):
    """The names that go by position, and the default of each name, which is None if it has none."""
    found = ast.parse(f"def f{signature or '()'}: ...").body[0].args
    ordered = [one.arg for one in found.args]
    stars = [stars for stars, one in (("*", found.vararg), ("**", found.kwarg)) if one]
    defaults = dict.fromkeys(ordered) | dict(zip(ordered[::-1], found.defaults[::-1], strict=False))
    defaults |= {one.arg: value for one, value in zip(found.kwonlyargs, found.kw_defaults, strict=True)}
    return ordered, {name: value and ast.unparse(value) for name, value in defaults.items()} | dict.fromkeys(
        stars, ""
    )


def keeps_calls(old, new):
    """Whether every call under the old signature means the same under the new one."""
    (old_order, old_defaults), (order, defaults) = _arguments(old), _arguments(new)
    kept = all(name in defaults and value in (None, defaults[name]) for name, value in old_defaults.items())
    optional = all(value is not None for name, value in defaults.items() if name not in old_defaults)
    return not old or (bool(new) and order[: len(old_order)] == old_order and kept and optional)


def broken(pinned, now):
    for module, names in pinned["modules"].items():
        for name, old in names.items():
            if (new := now["modules"].get(module, {}).get(name)) is None:
                yield f"{module}.{name} is gone"
            elif not keeps_calls(old, new):
                yield f"{module}.{name}{old} is now {new}"
    for command, flags in pinned["commands"].items():
        yield from (
            f"{command} {flag} is gone" for flag in flags if flag not in now["commands"].get(command, ())
        )


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent.parent / "docs"))
    now = today()
    if (faults := "\n".join(broken(json.loads(PINS.read_text()), now))) and "--upgrade" not in sys.argv:
        sys.exit(faults)
    PINS.write_text(json.dumps(now, indent=1) + "\n")
