"""What is public: the names in these modules' `__all__`, and the results that they return."""

import importlib
import inspect
import re
import typing
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from manual import ROOT

MODULES = [
    "psdviz",
    "psdviz.sde",
    "psdviz.sde.studies",
    "psdviz.spikes",
    "psdviz.spikes.studies",
    "psdviz.tables",
    "psdviz.dashboard",
    "psdviz.plots",
    "psdviz.psd",
]
# These classes have internal methods with common names, so what they offer to a user is spelt out.
OFFERED = {
    "Operator": "features measure kernel metric distance separation to_flat from_flat ball geodesic redraw "
    "sketch to_chart from_chart jet curvature_bound stretch offsets travel",
    "Lab": "result studies keep plots html script",
    "PoissonTerm": "landing",
    "Summary": "columns",
}


def is_ours(value: Any) -> bool:
    return (getattr(value, "__module__", "") or "").startswith("psdviz")


@cache
def exported() -> dict[str, Any]:
    """By their full names. One that several modules export goes under the first."""
    found: dict[str, Any] = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            if not inspect.ismodule(value) and not any(value is other for other in found.values()):
                found[f"{module.__name__}.{name}"] = value
    return found


@cache
def results() -> dict[str, type]:
    """The classes that are not exported, but that a public function or method returns."""
    found: dict[str, type] = {}
    waiting = list(exported().values())
    while waiting:
        value = waiting.pop()
        for function in members(value).values() if inspect.isclass(value) else [value]:
            for result in _returned(function):
                known = filter(inspect.isclass, [*exported().values(), *found.values()])
                if not any(issubclass(cls, result) for cls in known):
                    found[f"{result.__module__}.{result.__name__}"] = result
                    waiting.append(result)
    return found


def members(cls: type) -> dict[str, Any]:
    """The documented methods and properties that the manual names. The others may change."""
    offered = [names for base in cls.__mro__ if (names := OFFERED.get(base.__name__))]
    named = offered[0].split() if offered else {"__call__", *_named_in_the_manual()}
    bases = [base for base in cls.__mro__[1:] if base in exported().values()]
    found = {}
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        function = member.func if isinstance(member, cached_property) else function
        is_new = not any(hasattr(base, name) for base in bases)
        if name in named and is_new and is_ours(function) and inspect.getdoc(member):
            found[name] = function
    return found


def _returned(function: Any) -> Iterator[type]:
    annotation = getattr(function, "__annotations__", {}).get("return")
    if isinstance(annotation, str):
        annotation = vars(inspect.getmodule(function)).get(annotation)
    for kind in (annotation, *typing.get_args(annotation)):
        if inspect.isclass(kind) and is_ours(kind):
            yield kind


@cache
def _named_in_the_manual() -> set[str]:
    """As in `name(…)` or `result.name`."""
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md") if page.stem != "formats")
    return set(re.findall(r"(?:(?<!\S)`|[\w)]\.)([a-z]\w*)", text))
