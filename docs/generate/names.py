"""The reference of Python names. It reads the source as an editor does, so it needs no extra."""

import ast
import functools
import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import griffe

from . import public
from .pages import DOCS, cite, find, with_links, with_rest

_STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


@functools.cache
def _source() -> griffe.ModulesCollection:
    loader = griffe.GriffeLoader(search_paths=[DOCS.parent, DOCS.parent / "agents"], allow_inspection=False)
    for package in ("dragon_env", "dragon_agents"):
        loader.load(package)
    return loader.modules_collection


def names_in(module: str) -> list[str]:
    return sorted([*map(str, _source()[module].exports), *public.OUTSIDE_ALL.get(module, [])], key=str.lower)


def _definition(module: str, name: str) -> Any:
    if name not in _source()[module].members:  # it is loaded on first use
        module = getattr(importlib.import_module(module), name).__module__
    found = _source()[module][name]
    return found.final_target if found.is_alias else found


def _default(parameter: griffe.Parameter, owner: griffe.Object) -> str:
    """Its value, where the source gives the name of an internal constant."""
    if str(parameter.default) in public.CONSTANTS:
        return str(parameter.default)
    try:
        return repr(ast.literal_eval(str(parameter.default)))
    except ValueError:
        value = eval(str(parameter.default), vars(importlib.import_module(owner.module.path)))
        return repr(value) if isinstance(value, str | int | float | tuple | None) else str(parameter.default)


def _parameters(found: Any) -> list[griffe.Parameter] | None:
    """None for what users do not call, such as a property or a class that only we construct."""
    if found.is_function:
        return None if "property" in found.labels else list(found.parameters)
    if not found.is_class or found.name in public.NEVER_CONSTRUCTED:
        return None
    if "NamedTuple" in map(str, found.bases):
        return [griffe.Parameter(name, default=field.value) for name, field in found.attributes.items()]
    maker = found.all_members.get("__new__") or found.all_members.get("__init__")
    return maker and list(maker.parameters)


def signature(found: Any) -> str:
    if (parameters := _parameters(found)) is None:
        return ""
    parts: list[str] = []
    for one in (one for one in parameters if one.name not in ("self", "cls", "_context")):
        if one.kind is griffe.ParameterKind.keyword_only and not any(part[0] == "*" for part in parts):
            parts.append("*")
        if one.kind in _STARS:
            parts.append(_STARS[one.kind] + one.name)
        else:
            parts.append(
                one.name.lstrip("_") if one.default is None else f"{one.name}={_default(one, found)}"
            )
    return f"({', '.join(parts)})"


def _members(found: Any) -> list[Any]:
    return [found[name] for name in public.MEMBERS.get(found.name, "").split()]


def _defined(module: str) -> Iterator[tuple[str, Any]]:
    """Each public class and function of a module, and each public member, by its dotted name."""
    for name in (name for name in names_in(module) if name not in public.CONSTANTS):
        yield name, (found := _definition(module, name))
        yield from ((f"{name}.{member.name}", member) for member in _members(found))


def signatures(module: str) -> dict[str, str]:
    return dict.fromkeys(names_in(module), "") | {name: signature(found) for name, found in _defined(module)}


def without_docstring() -> list[str]:
    return [
        f"{module}.{name}" for module in public.MODULES for name, one in _defined(module) if not one.docstring
    ]


def _paragraphs(page: Path, found: Any) -> list[str]:
    text = with_links(page, found.docstring.value if found.docstring else "")
    text = text.partition("\n\nArgs:")[0]  # that part of `Episode.move` is for a model
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def _guides(page: Path, name: str, said: list[str]) -> list[str]:
    guides = [cite(page, guide) for guide, names in public.GUIDES.items() if name in names.split()]
    return [f"See {guide}." for guide in guides if guide not in " ".join(said)]


def _returned(found: Any) -> list[str]:
    if not (members := public.RETURNED.get(found.name, "").split()):
        return []
    many = isinstance(found.returns, griffe.ExprSubscript)
    kind = _source()[(found.returns.slice if many else found.returns).canonical_path]
    listed = ", ".join(f"`{kind[member].name}`" for member in members)
    return [f"{'Each item' if many else 'What it returns'} has {listed}."]


def _entry(page: Path, module: str, name: str) -> list[str]:
    if name in public.CONSTANTS:
        return [f"### `{name}`", " ".join([public.CONSTANTS[name], *_guides(page, name, [])])]
    found = _definition(module, name)
    call = [f"`{name}{arguments}`"] if (arguments := signature(found)) else []
    said = _paragraphs(page, found)
    said[-1] = " ".join([said[-1], *_returned(found), *_guides(page, name, said)])
    members = [
        f"- `{one.name}{signature(one)}`: {' '.join(_paragraphs(page, one))}" for one in _members(found)
    ]
    return [f"### `{name}`", *call, *said, "\n".join(members)]


def _section(page: Path, module: str) -> Iterator[str]:
    names, said = names_in(module), _paragraphs(page, _source()[module])
    groups: dict[str, Sequence[str]] = {"Its names are": names}
    if module == "dragon_env.toolkit":
        groups = {
            "For your own agents, networks and reports:": public.TOOLKIT_FOR_USERS,
            "The rest serve our trainer, and you need them only to write one like it:": [
                name for name in names if name not in public.TOOLKIT_FOR_USERS
            ],
        }
    yield from (f"## `{module}`", *said, *_guides(page, module, said))
    yield from (f"{words} `{'`, `'.join(group)}`." for words, group in groups.items())
    for group in groups.values():
        for name in group:
            yield from _entry(page, module, name)


def fresh_files() -> dict[Path, str]:
    page = find("api.md")
    parts = [part for module in public.MODULES for part in _section(page, module) if part]
    return {page: with_rest(page, "\n\n".join(parts) + "\n")}
