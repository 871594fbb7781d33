"""The reference: a page for each public name, which Sphinx fills from its docstring."""

import importlib
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from manual.names import MODULES, exported, members, results

INTRODUCTION = """\
Look up a function or a class here. Only the names in a module's ``__all__`` are public, with the results that
they return. Each example runs as it stands in a new Python session.
"""
RESULTS = "Functions and methods return these. You read them, and need not import them."


def pages() -> Iterator[tuple[str, str]]:
    """Each page's name and its reStructuredText."""
    groups = {module: [name for name in exported() if _module(name) == module] for module in MODULES}
    groups = {module: sorted(names, key=str.lower) for module, names in groups.items() if names}
    yield "index", _heading("Reference") + INTRODUCTION + _contents([*groups, "results"], "maxdepth: 1")
    for module, names in groups.items():
        summary = inspect.getdoc(importlib.import_module(module)) or ""
        yield module, f".. py:module:: {module}\n\n{_listing(module, summary, names)}"
    yield "results", _listing("Results", RESULTS, sorted(results(), key=_short))
    for name, value in (exported() | results()).items():
        yield _page(name), _entry(name, value)


def _entry(name: str, value: Any) -> str:
    title = _heading(_short(name))
    if not callable(value):
        return f"{title}.. py:data:: {name}\n   :value: {value!r}\n"
    if not inspect.isclass(value):
        return f"{title}.. autofunction:: {name}\n"
    bases = [f"`~{other}`" for other, base in exported().items() if base in value.__mro__[1:]]
    if bases:
        title += f"It also has the methods of {' and '.join(bases)}.\n\n"
    kinds = {key: "method" if callable(getattr(value, key)) else "property" for key in members(value)}
    listed = "".join(f"\n   .. auto{kind}:: {key}\n" for key, kind in kinds.items())
    return f"{title}.. autoclass:: {name}\n{listed}"


def _listing(title: str, summary: str, names: list[str]) -> str:
    rows = "".join(f"   ~{name}\n" for name in names if callable((exported() | results())[name]))
    table = f".. currentmodule:: None\n\n.. autosummary::\n   :nosignatures:\n\n{rows}"
    return f"{_heading(title)}{summary}\n\n{table}{_contents(map(_page, names), 'hidden:')}"


def _contents(names: Iterable[str], option: str) -> str:
    return f"\n.. toctree::\n   :{option}\n\n" + "".join(f"   {name}\n" for name in names)


def _page(name: str) -> str:
    """Names that differ only in case, as `bridge` and `Bridge`, would be one file on Windows and macOS."""
    return f"{name}-class" if _short(name)[0].isupper() else name


def _heading(title: str) -> str:
    return f"{title}\n{'=' * len(title)}\n\n"


def _module(name: str) -> str:
    return name.rpartition(".")[0]


def _short(name: str) -> str:
    return name.rpartition(".")[2]
