"""The library calls that the Spike lab's settings stand for."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from psdviz import spikes
from psdviz._core.checks import InputError
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.spikes import rows
from psdviz.dashboard.spikes.state import HALF_PLANES, axis_names
from psdviz.dashboard.state import Settings
from psdviz.spikes import studies
from psdviz.spikes.layouts import kind_for

# The studies that take the lab's true spikes as they are, by view.
STUDIES_OF_THE_TRUTH = {
    "region": "recovery_region",
    "noise": "error_against_noise",
    "limit": "certificate_convergence",
}
RECORD = 300  # The length of the record of fading tones: three lifetimes of the slowest.
SQUEEZE = 0.9  # A separation that does not fit is multiplied by this until it does.
# A study's random layouts must fit at this multiple of their separation. One that barely fits is evenly
# spaced on a line, so no longer random, and in the plane it may not be found at all.
ROOM_TO_SPARE = 1.3


def operator(settings: Settings) -> Call:
    return _operator(settings).named("op", blamed="op")


def _operator(settings: Settings) -> Call:
    dim, drawn = settings.dim, {"m": settings.m, "rng": settings.seed}
    if settings.operator == "widths":
        return call(
            "psdviz.spikes.VariableBlur", HALF_PLANES["widths"][0], m=settings.m, shape=settings.shape
        )
    if settings.operator == "damped":
        times = call("numpy.linspace", 0, RECORD, settings.m)
        return call("psdviz.spikes.DampedTones", times, HALF_PLANES["damped"][0])
    if settings.operator == "fejer":
        return call("psdviz.spikes.Fejer", settings.cutoff, dim=dim, **{} if settings.complete else drawn)
    if settings.operator == "laplace":
        domain = [(0, settings.extent)] * dim
        return call("psdviz.spikes.Laplace", settings.alpha, domain, sampling=settings.sampling, **drawn)
    first, second = settings.width, settings.width * settings.aspect
    if settings.operator == "blur":
        widths = first if dim == 1 else rows.rounded([first, second], 12)
        return call("psdviz.spikes.Blur", widths, [(0, 1)] * dim, m=settings.m)
    cross = settings.correlation * first * second
    cov = rows.rounded(first**2 if dim == 1 else [[first**2, cross], [cross, second**2]], 12)
    family = "GaussianFourier" if settings.operator == "gaussian" else "MixtureSketch"
    return call(f"psdviz.spikes.{family}", cov, [(0, 1)] * dim, **drawn)


def truth(settings: Settings) -> Call:
    if settings.layout != "custom":
        options = {"count": settings.count, "separation": separation(settings), "signs": settings.signs}
        placed = call(
            "psdviz.spikes.layout", operator(settings), settings.layout, **options, rng=settings.seed + 1
        )
        return placed.named("truth")
    dim, table = len(names := axis_names(settings)), truth_rows(settings)
    if table and len(table[0]) not in (dim + 1, dim + 2):
        raise InputError(
            f"The table must have rows of {dim + 1} numbers (position and amplitude), and may add a phase.",
            "spikes",
        )
    curved, top = settings.operator in HALF_PLANES, settings.extent if settings.operator == "laplace" else 1
    for place, row in enumerate(table, 1):
        for x, name, (low, high) in zip(
            row, names, HALF_PLANES[settings.operator][0] if curved else [(0, top)] * dim, strict=False
        ):
            if not low <= x <= high:
                which = f"{name} runs" if curved else "positions run"
                raise InputError(f"Row {place} is at {x:g}, but {which} from {low:g} to {high:g}.", "spikes")
    amplitudes = [
        row[dim] * (complex(np.exp(1j * np.radians(row[-1]))) if _phased(settings) else 1) for row in table
    ]
    return call("psdviz.spikes.Spikes", [list(row[:dim]) for row in table], amplitudes).named("truth")


def truth_rows(settings: Settings) -> list[rows.Row]:
    """The true spikes as the table has them: the user's own, or those of the layout."""
    if settings.layout != "custom":
        return rows.of_spikes(
            _placed(truth(settings)), settings.signs == "phase" or settings.kind == "complex"
        )
    periodic = settings.operator == "fejer"
    return rows.on_torus(settings.spikes, settings.dim) if periodic else list(settings.spikes)


@lru_cache(maxsize=16)  # each move of a held spike asks, on the event loop
def _placed(layout: Call) -> spikes.Spikes:
    return layout.run()


def separation(settings: Settings) -> float:
    """The separation asked for, or a smaller one at which the layout fits, so that no slider can break it."""
    return _squeezed(
        operator(settings), settings.layout, settings.count, settings.separation, settings.seed + 1
    )


# Cached, since the sidebar asks at each redraw, on the event loop, and a crowded plane takes many tries.
@lru_cache(maxsize=256)
def _squeezed(operator: Call, layout: str, count: int, level: float, seed: int) -> float:
    op = operator.run()
    while not _fits(op, layout, count, level, seed):
        level = rows.rounded(min(SQUEEZE * level, 2 * (np.diff(op.box).prod() / count) ** (1 / op.dim)), 2)
    return level


def kind(settings: Settings) -> str:
    if settings.kind != "auto":
        return settings.kind
    if settings.layout != "custom":
        return kind_for(settings.signs)
    return "complex" if _phased(settings) else "real"


def experiment(settings: Settings, name: str = "result") -> Call:
    options = {"noise": settings.noise, "kind": kind(settings), "rng": settings.seed + 2}
    if settings.view == "iterations":
        options["one_by_one"] = settings.one_by_one
    trial = call("psdviz.spikes.experiment", operator(settings), truth(settings), settings.lam, **options)
    return trial.named(name, slow=True)


def study(settings: Settings) -> Call:
    """The study of the current view."""
    op, repeats = operator(settings), {"trials": settings.trials, "rng": settings.seed}
    if settings.view == "measurements":
        built, apart = op.run(), settings.separation
        counts = _fitting(studies.COUNTS, lambda count: _fits(built, "random", count, ROOM_TO_SPARE * apart))
        options = {"counts": counts, "separation": apart, "signs": settings.signs}
        return _study("success_over_measurements", op, **options, **repeats)
    if settings.view == "separation" and settings.operator in HALF_PLANES:
        return _study(
            "separation_threshold", op, signs="positive" if settings.signs == "positive" else "alternating"
        )
    if settings.view == "separation":
        built, count = op.run(), max(settings.count, 2)
        levels = _fitting(studies.SEPARATIONS, lambda level: _fits(built, "even", count, level))
        options = {"count": count, "signs": settings.signs}
        return _study("success_against_separation", op, levels, **options, **repeats)
    if settings.view == "path":
        y = experiment(settings, "trial").attribute("recovery").attribute("y")
        return _study("lambda_path", op, y, kind=kind(settings), truth=truth(settings))
    return _study(STUDIES_OF_THE_TRUTH[settings.view], op, truth(settings), kind=kind(settings), **repeats)


def style(settings: Settings) -> dict[str, Any]:
    """The options of `psdviz.plot` for the view's result."""
    names = {
        "recovery": ("flat", "radius", "certificate"),
        "iterations": ("flat", "radius"),
        "path": ("flat",),
    }
    unused = "flat" if settings.operator in HALF_PLANES else ""
    return {name: settings[name] for name in names.get(settings.view, ()) if name != unused}


def _study(function: str, /, *args: Any, **options: Any) -> Call:
    return call(f"psdviz.spikes.studies.{function}", *args, **options).named("result", slow=True)


def _phased(settings: Settings) -> bool:
    return any(any(row[len(axis_names(settings)) + 1 :]) for row in settings.spikes)


def _fits(op: spikes.Operator, name: str, count: int, separation: float, seed: int = 0) -> bool:
    try:
        spikes.layout(op, name, count=count, separation=separation, rng=seed)
    except ValueError:
        return False
    return True


def _fitting(levels: Sequence[Any], fits: Callable[[Any], bool]) -> list[Any]:
    """The levels of a study that fit the domain, or else the first, so that the library says why."""
    return list(takewhile(fits, levels)) or [levels[0]]
