"""Which function draws which result."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

from psdviz._core.checks import InputError
from psdviz._core.study import Study
from psdviz.plots.chart import Chart

Drawer = TypeVar("Drawer", bound=Callable[..., Chart | list[Chart]])

_drawers: dict[type | str, Callable[..., Chart | list[Chart]]] = {}


def draws(*subjects: type | str) -> Callable[[Drawer], Drawer]:
    """Register `function(result, **options)` for these result types, or for studies of these kinds."""

    def register(function: Drawer) -> Drawer:
        _drawers.update(dict.fromkeys(subjects, function))
        return function

    return register


def charts(result: Any, /, **options: Any) -> list[Chart]:
    return drawer(result)(result, **options)


def drawer(result: Any, name: str = "result") -> Callable[..., list[Chart]]:
    """The function that gives the result's charts. An error calls the result by `name`."""
    if isinstance(result, Chart):  # one of a lab's cards
        return lambda chart, **_: [chart]
    subjects = (result.kind,) if isinstance(result, Study) else type(result).__mro__
    # Importing a package registers its functions, and is put off until those at hand have no match.
    for package in (__name__, "psdviz.plots.sde", "psdviz.plots.spikes"):
        import_module(package)
        for subject in subjects:
            if subject in _drawers:
                return partial(_listed, _drawers[subject])
    if isinstance(result, Study):
        raise ValueError(f"{name} is a study of the kind {result.kind!r}, which has no plot. Use its table.")
    known = ", ".join(sorted(subject.__name__ for subject in _drawers if isinstance(subject, type)))
    raise ValueError(
        f"{name} is a {type(result).__name__}, which has no plot. Pass a Study or one of: {known}."
    )


def require_options(draw: Callable[..., Any], result: Any, options: Iterable[str]) -> None:
    _, *taken = signature(draw).parameters.values()
    if any(one.kind is one.VAR_KEYWORD for one in taken):
        return
    names = [one.name for one in taken]
    for name in options:
        if name not in names:
            kind = (
                f"a study of the kind {result.kind!r}"
                if isinstance(result, Study)
                else f"a {type(result).__name__}"
            )
            listed = ", ".join([*names, "label", "chart"])
            raise InputError(
                f"{name} is not an option for {kind}. It takes {listed} and ax, "
                "and with ax Matplotlib's line options, such as color, linestyle and linewidth.",
                name,
            )


def _listed(draw: Callable[..., Chart | list[Chart]], result: Any, /, **options: Any) -> list[Chart]:
    require_options(draw, result, options)
    drawn = draw(result, **options)
    return [drawn] if isinstance(drawn, Chart) else drawn
