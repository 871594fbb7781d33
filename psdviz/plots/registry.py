"""Which function draws which result."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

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


def _listed(draw: Callable[..., Chart | list[Chart]], result: Any, /, **options: Any) -> list[Chart]:
    drawn = draw(result, **options)
    return [drawn] if isinstance(drawn, Chart) else drawn
