"""The library calls that the Spike lab's settings stand for."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from psdviz import spikes
from psdviz.dashboard.calls import Call
from psdviz.dashboard.state import Settings
from psdviz.spikes import studies
from psdviz.spikes.layouts import kind_for

SQUEEZE = 0.9
ROOM_TO_SPARE = 1.3  # A random layout that barely fits is a lattice on a line, and may jam in the plane.
# The settings that `operator` reads.
OPERATOR = (
    *("operator", "dim", "m", "seed", "cutoff", "complete"),
    *("alpha", "extent", "sampling", "width", "aspect", "correlation"),
)


def operator(settings: Settings) -> Call:
    dim, drawn = settings.dim, {"m": settings.m, "rng": settings.seed}
    if settings.operator == "fejer":
        return Call("op", spikes.Fejer, settings.cutoff, dim=dim, **{} if settings.complete else drawn)
    if settings.operator == "laplace":
        return Call(
            "op",
            spikes.Laplace,
            settings.alpha,
            [(0, settings.extent)] * dim,
            sampling=settings.sampling,
            **drawn,
        )
    first, second = settings.width, settings.width * settings.aspect
    cross = settings.correlation * first * second
    cov = _rounded(first**2 if dim == 1 else [[first**2, cross], [cross, second**2]], 12)
    family = spikes.GaussianFourier if settings.operator == "gaussian" else spikes.MixtureSketch
    return Call("op", family, cov, [(0, 1)] * dim, **drawn)


def truth(settings: Settings) -> Call:
    if settings.layout != "custom":
        options = {"count": settings.count, "separation": separation(settings), "signs": settings.signs}
        return Call(
            "truth", spikes.layout, operator(settings), settings.layout, **options, rng=settings.seed + 1
        )
    dim, rows = settings.dim, settings.spikes
    if rows and len(rows[0]) not in (dim + 1, dim + 2):
        raise ValueError(
            f"spikes must have rows of {dim + 1} numbers (position and amplitude), and may add a phase."
        )
    amplitudes = [
        row[dim] * (complex(np.exp(1j * np.radians(row[-1]))) if _phased(settings) else 1) for row in rows
    ]
    return Call("truth", spikes.Spikes, [list(row[:dim]) for row in rows], amplitudes)


def separation(settings: Settings) -> float:
    """The separation asked for, or a smaller one at which the layout fits, so that no slider can break it."""
    return _squeezed(settings.only(*OPERATOR, "layout", "count", "separation"))


# The sidebar asks at each redraw, on the event loop, and a crowded plane takes many tries.
@lru_cache(maxsize=256)
def _squeezed(settings: Settings) -> float:
    op, level = operator(settings).run(), settings.separation
    while not _fits(op, settings.layout, settings.count, level, settings.seed + 1):
        level = _rounded(
            min(SQUEEZE * level, 2 * (np.diff(op.box).prod() / settings.count) ** (1 / op.dim)), 2
        )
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
    return Call(name, spikes.experiment, operator(settings), truth(settings), settings.lam, **options)


def study(settings: Settings) -> Call:
    """The study of the current view."""
    op, repeats = operator(settings), {"trials": settings.trials, "rng": settings.seed}
    if settings.view == "measurements":
        built, apart = op.run(), settings.separation
        counts = _fitting(studies.COUNTS, lambda count: _fits(built, "random", count, ROOM_TO_SPARE * apart))
        options = {"counts": counts, "separation": apart, "signs": settings.signs}
        return Call("result", studies.success_over_measurements, op, **options, **repeats)
    if settings.view == "separation":
        built, count = op.run(), max(settings.count, 2)
        levels = _fitting(studies.SEPARATIONS, lambda level: _fits(built, "even", count, level))
        options = {"count": count, "signs": settings.signs}
        return Call("result", studies.success_against_separation, op, levels, **options, **repeats)
    if settings.view == "path":
        y = Call("y", getattr, Call("recovery", getattr, experiment(settings, "trial"), "recovery"), "y")
        return Call("result", studies.lambda_path, op, y, kind=kind(settings), truth=truth(settings))
    return Call("result", ON_THE_TRUTH[settings.view], op, truth(settings), kind=kind(settings), **repeats)


ON_THE_TRUTH: dict[str, Callable[..., Any]] = {
    "region": studies.recovery_region,
    "noise": studies.error_against_noise,
    "limit": studies.certificate_convergence,
}


def rows_of(truth: spikes.Spikes, phased: bool) -> list[list[float]]:
    """Spikes as rows of the `spikes` setting, short enough to read and to put in a link."""
    amplitudes = truth.amplitudes
    columns = [np.abs(amplitudes), np.angle(amplitudes, deg=True)] if phased else [amplitudes.real]
    return [
        [*_rounded(place, 5), *_rounded(rest, 3)]
        for place, *rest in zip(truth.positions, *columns, strict=True)
    ]


def _phased(settings: Settings) -> bool:
    return any(any(row[settings.dim + 1 :]) for row in settings.spikes)


def _fits(op: spikes.Operator, name: str, count: int, separation: float, seed: int = 0) -> bool:
    try:
        spikes.layout(op, name, count=count, separation=separation, rng=seed)
    except ValueError:
        return False
    return True


def _fitting(levels: Sequence[Any], fits: Callable[[Any], bool]) -> list[Any]:
    """The levels of a study that fit the domain, or else the first, to be refused."""
    return list(takewhile(fits, levels)) or [levels[0]]


def _rounded(values: Any, digits: int) -> Any:
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values).tolist()
