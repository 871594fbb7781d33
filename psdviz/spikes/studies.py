"""Sweeps that show when recovery succeeds.

Each returns a `Study`, and takes `executor`, `progress`, `on_update` and `resume`. Trials run in the outer
loop, so a partial study already covers every setting. Each trial has its own seed and shares it between
settings, so the numbers are the same on any executor, and the curves are smooth.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed, finite_array, generator, positive
from psdviz._core.progress import Report
from psdviz._core.study import MAX_CASES, Row, Running, Study, run_study
from psdviz.spikes.experiments import run_experiment
from psdviz.spikes.interpolation import precertificate
from psdviz.spikes.layouts import kind_for, layout
from psdviz.spikes.measure import MAX_SPIKES, Spikes, height, require_kind
from psdviz.spikes.operators.base import MAX_MEASUREMENTS, Operator, require_operator, scatter
from psdviz.spikes.search import grid_axes
from psdviz.spikes.solver import Recovery, checked_measurements, path_lambdas, recover

__all__ = [
    "certificate_convergence",
    "error_against_noise",
    "lambda_path",
    "recovery_region",
    "separation_threshold",
    "success_against_separation",
    "success_over_measurements",
]

COUNTS = (1, 2, 3, 4, 6, 8)
SEPARATIONS = tuple(step / 5 for step in range(1, 16))
REGION_LEVELS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
DIRECTIONS = (0, 15, 30, 45, 60, 75, 90)
FARTHEST, HALVINGS = 4.0, 8  # Of the bisection for a pair's threshold.
NOISES = (1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


def success_over_measurements(
    op: Operator,
    measurements: ArrayLike = (4, 6, 9, 13, 20, 30, 45, 67, 100),
    counts: ArrayLike = COUNTS,
    *,
    separation: float = 4.0,
    signs: str = "random",
    lam: float | None = None,
    trials: int = 20,
    rng: Seed = None,
    **running: Unpack[Running],
) -> Study:
    """Study how many measurements it takes to recover randomly placed spikes.

    Parameters
    ----------
    op : Operator
        Each trial redraws its measurements.
    measurements : array_like of int, optional
        The numbers of measurements m to try.
    counts : array_like of int, optional
        The numbers of spikes to try.
    separation : float, default 4
        The least Fisher–Rao distance between spikes.
    signs : {"alternating", "positive", "random", "phase"}, default "random"
        The amplitudes, as for `layout`.
    lam : float, optional
        If given, success is exact recovery at this λ without noise. By default it is a nondegenerate
        precertificate.
    trials : int, default 20
        The number of repeats of each setting.
    rng : int or numpy.random.Generator, optional
        Draws each trial's seed.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``seed``, ``m``, ``spikes`` and ``success``.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, studies
    >>> study = studies.success_over_measurements(Fejer(30), [4, 200], counts=[3], trials=3, rng=0)
    >>> study.table.groupby("m").success.mean().to_dict()
    {4: 0.0, 200: 1.0}
    """
    settings = {
        "m": _whole("measurements", measurements, MAX_MEASUREMENTS),
        "spikes": _whole("counts", counts, MAX_SPIKES),
    }
    layout(
        op.redraw(settings["m"][0], 0),
        "random",
        count=max(settings["spikes"]),
        separation=separation,
        signs=signs,
        rng=0,
    )
    task = partial(_success, op, "random", signs, lam, separation=separation)
    details = {"lam": lam, "signs": signs, "random": _is_random(op, settings["m"][0])}
    return _sweep("success_over_measurements", task, settings, trials, rng, details, running)


def success_against_separation(
    op: Operator,
    separations: ArrayLike = SEPARATIONS,
    *,
    count: int = 2,
    signs: str = "alternating",
    lam: float | None = None,
    trials: int = 20,
    rng: Seed = None,
    **running: Unpack[Running],
) -> Study:
    """Study how far apart evenly spaced spikes must be to be recovered.

    Parameters
    ----------
    op : Operator
        Each trial redraws its measurements.
    separations : array_like, optional
        The Fisher–Rao spacings to try. By default 0.2, 0.4, …, 3.
    count : int, default 2
        The number of spikes.
    signs : {"alternating", "positive", "random", "phase"}, default "alternating"
        The amplitudes, as for `layout`.
    lam : float, optional
        If given, success is exact recovery at this λ without noise. By default it is a nondegenerate
        precertificate.
    trials : int, default 20
        The number of repeats of each setting.
    rng : int or numpy.random.Generator, optional
        Draws each trial's seed.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``seed``, ``separation`` and ``success``. If the operator has a limit kernel,
        ``limit_success`` is its precertificate's verdict: what infinitely many measurements would give.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, studies
    >>> study = studies.success_against_separation(Fejer(30, m=80, rng=0), [0.5, 4], trials=3, rng=0)
    >>> study.table.groupby("separation").success.mean().to_dict()
    {0.5: 0.0, 4.0: 1.0}
    """
    settings = {"separation": _levels("separations", separations)}
    layout(op, "even", count=count, separation=max(settings["separation"]), signs=signs, rng=0)
    task = partial(_success, op, "even", signs, lam, spikes=count, with_limit=op.limit is not None)
    details = {"lam": lam, "signs": signs, "random": _is_random(op, None)}
    return _sweep("success_against_separation", task, settings, trials, rng, details, running)


def separation_threshold(
    op: Operator,
    directions: ArrayLike = DIRECTIONS,
    *,
    signs: str = "alternating",
    limit: bool = True,
    **running: Unpack[Running],
) -> Study:
    """Study how close two spikes can be, in each direction, before their precertificate degenerates.

    The pair lies on a geodesic through the middle of the domain, and its distance is found by bisection.

    Parameters
    ----------
    op : Operator
        In one or two dimensions.
    directions : array_like, optional
        The geodesic's angles to the first axis, in degrees. For spikes with a width, 0 is side by side and
        90 is one on the other. By default 0, 15, …, 90. A line has only the direction 0.
    signs : {"alternating", "positive"}, default "alternating"
        The pair's amplitudes.
    limit : bool, default True
        Use the limit kernel, and not the operator's own features.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``direction``, the Fisher–Rao ``threshold``, and the ``euclidean`` distance of that pair.
        Both are 0 if every pair tried is nondegenerate, and NaN if none is that fits in the domain.

    Examples
    --------
    >>> from psdviz.spikes import VariableBlur, studies
    >>> op = VariableBlur([(0, 1), (0.004, 0.2)], m=600)
    >>> studies.separation_threshold(op, [0, 90]).table.threshold.round(0).tolist()
    [2.0, 2.0]
    """
    require_operator(op)
    checks.count("The number of axes of op", op.dim, most=2)
    checks.choice("signs", signs, ("alternating", "positive"))
    if limit:
        op.require_limit()
    angles = np.unique(finite_array("directions", directions)).tolist() if op.dim == 2 else [0.0]
    details = {"direction": angles, "signs": signs, "limit": limit, "curved": op.curved}
    task = partial(_threshold, op, [1, -1 if signs == "alternating" else 1], limit)
    return run_study("separation_threshold", task, angles, details=details, **running)


def lambda_path(
    op: Operator,
    y: ArrayLike,
    lams: ArrayLike | None = None,
    *,
    kind: str = "real",
    truth: Spikes | None = None,
    **running: Unpack[Running],
) -> Study:
    """Study how the BLASSO's solution changes with λ. Each λ is solved on its own.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    y : array_like, shape (m,)
        The measurements.
    lams : array_like, optional
        The values of λ. By default 25, from just above `largest_lambda` down through four decades.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    truth : Spikes, optional
        The true spikes. They are used only in the plot.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``lam``, ``spikes`` (their number), ``positions``, ``amplitudes`` and ``converged``.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, studies
    >>> op, truth = Fejer(30, m=80, rng=0), Spikes([0.2, 0.7], [1, -1])
    >>> studies.lambda_path(op, op.measure(truth), [2, 0.1]).table.spikes.tolist()
    [0, 2]
    """
    measured = checked_measurements(op, y, kind)
    cases = path_lambdas(op, measured, lams, kind).tolist()
    details = {"op": op, "truth": truth and op.distinct("truth", truth), "lam": cases}
    return run_study(
        "lambda_path", partial(_path_point, op, measured, kind), cases, details=details, **running
    )


def recovery_region(
    op: Operator,
    truth: Spikes,
    lams: ArrayLike = REGION_LEVELS,
    noises: ArrayLike = REGION_LEVELS,
    *,
    kind: str = "real",
    trials: int = 3,
    rng: Seed = None,
    **running: Unpack[Running],
) -> Study:
    """Study for which λ and noise exactly the true spikes come back.

    The paper's Theorem 1 promises a triangle λ ≤ λ₀, ‖w‖ ≤ c₀λ when the precertificate is nondegenerate.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    truth : Spikes
        The spikes to measure and recover.
    lams, noises : array_like, optional
        The values of λ, and the norms ‖w‖ of the noise, to try in every combination.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    trials : int, default 3
        The number of repeats of each setting.
    rng : int or numpy.random.Generator, optional
        Draws each trial's seed.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``seed``, ``lam``, ``noise`` and ``success``.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, studies
    >>> op, truth = Fejer(30, m=80, rng=0), Spikes([0.2, 0.7], [1, -1])
    >>> study = studies.recovery_region(op, truth, lams=[0.03], noises=[0.01, 1], rng=0)
    >>> study.table.groupby("noise").success.mean().to_dict()
    {0.01: 1.0, 1.0: 0.0}
    """
    settings = {"lam": _levels("lams", lams), "noise": _levels("noises", noises)}
    task = partial(_exact, op, truth, kind)
    return _sweep("recovery_region", task, settings, trials, rng, _about(op, truth, kind), running)


def error_against_noise(
    op: Operator,
    truth: Spikes,
    noises: ArrayLike = NOISES,
    *,
    lam_per_noise: float = 2.0,
    kind: str = "real",
    trials: int = 5,
    rng: Seed = None,
    **running: Unpack[Running],
) -> Study:
    """Study how the recovery's error grows with the noise, with λ in proportion to it.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    truth : Spikes
        The spikes to measure and recover.
    noises : array_like, optional
        The norms ‖w‖ of the noise to try.
    lam_per_noise : float, default 2
        The ratio λ/‖w‖.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    trials : int, default 5
        The number of repeats of each setting.
    rng : int or numpy.random.Generator, optional
        Draws each trial's seed.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``seed``, ``noise``, ``found``, ``amplitude_error``, ``position_error``, ``rate`` and
        ``converged``. ``rate`` is √s (λ + ‖w‖)/min|a| from the paper's Theorem 1. It omits constants, so
        it gives the slope and not a bound.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, studies
    >>> op, truth = Fejer(30, m=80, rng=0), Spikes([0.2, 0.7], [1, -1])
    >>> study = studies.error_against_noise(op, truth, [1e-3, 1e-1], trials=2, rng=0)
    >>> study.table.groupby("noise").amplitude_error.mean().round(2).to_dict()
    {0.001: 0.0, 0.1: 0.26}
    """
    task = partial(_errors, op, truth, kind, positive("lam_per_noise", lam_per_noise))
    settings = {"noise": _levels("noises", noises)}
    return _sweep("error_against_noise", task, settings, trials, rng, _about(op, truth, kind), running)


def certificate_convergence(
    op: Operator,
    truth: Spikes,
    measurements: ArrayLike = (25, 50, 100, 200, 400, 800, 1600),
    *,
    kind: str = "real",
    trials: int = 8,
    rng: Seed = None,
    **running: Unpack[Running],
) -> Study:
    """Study how the precertificate approaches that of the limit kernel as measurements are added.

    Parameters
    ----------
    op : Operator
        It needs a `limit` kernel. Each trial redraws its measurements.
    truth : Spikes
        The spikes to measure and recover.
    measurements : array_like of int, optional
        The numbers of measurements m to try.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    trials : int, default 8
        The number of repeats of each setting.
    rng : int or numpy.random.Generator, optional
        Draws each trial's seed.
    **running
        ``executor`` runs the cases in parallel, ``progress`` is as for `blasso`, and ``on_update`` gets the
        study so far after each case. ``resume`` goes on from such a study.

    Returns
    -------
    Study
        Rows of ``seed``, ``m`` and ``distance``: the largest difference between the two precertificates
        on the search grid.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, studies
    >>> op, truth = Fejer(30, m=80, rng=0), Spikes([0.2, 0.7], [1, -1])
    >>> study = studies.certificate_convergence(op, truth, [25, 1600], trials=3, rng=0)
    >>> study.table.groupby("m").distance.mean().round(1).to_dict()
    {25: 0.4, 1600: 0.1}
    """
    limit = precertificate(op, truth, kind=kind, limit=True).field.on_grid(grid_axes(op), 0)[0]
    settings = {"m": _whole("measurements", measurements, MAX_MEASUREMENTS)}
    task = partial(_distance_to_limit, op, truth, kind, limit)
    details = {"truth": op.distinct("truth", truth), "random": _is_random(op, settings["m"][0])}
    return _sweep("certificate_convergence", task, settings, trials, rng, details, running)


def _about(op: Operator, truth: Spikes, kind: str) -> dict[str, Any]:
    """The truth as it is measured, and whether the paper's Theorem 1 applies to it."""
    require_operator(op)
    truth = op.distinct("truth", truth)
    require_kind("truth", truth, kind)
    return {"truth": truth, "nondegenerate": precertificate(op, truth, kind=kind).nondegenerate}


def _is_random(op: Operator, m: int | None) -> bool:
    """Whether redrawing changes the measurements. It does not change a quadrature, or a whole spectrum."""
    probes = scatter(op.box, 2, generator(0))
    first, *others = (op.redraw(m, seed).values(probes) for seed in range(4))
    return not all(np.array_equal(first, other) for other in others)


def _sweep(
    kind: str,
    trial: Callable[..., Row],
    settings: Mapping[str, Sequence[Any]],
    trials: int,
    rng: Seed,
    details: Mapping[str, Any],
    running: Running,
) -> Study:
    trials = checks.count("trials", trials, most=MAX_CASES)
    checks.count(
        "The number of cases", trials * np.prod([len(values) for values in settings.values()]), most=MAX_CASES
    )
    seeds = generator(rng).integers(2**32, size=trials).tolist()
    cases = [
        dict(zip(("seed", *settings), values, strict=True)) for values in product(seeds, *settings.values())
    ]
    return run_study(kind, partial(_row, trial), cases, details={**details, **settings}, **running)


def _row(trial: Callable[..., Row], case: Row, report: Report) -> list[Row]:
    return [{**case, **trial(lambda fraction, message: report(0.0, message), **case)}]


def _success(
    op: Operator,
    name: str,
    signs: str,
    lam: float | None,
    report: Report,
    *,
    seed: int,
    spikes: int,
    separation: float,
    m: int | None = None,
    with_limit: bool = False,
) -> Row:
    placing, measuring = generator(seed).spawn(2)
    op, kind = op.redraw(m, measuring), kind_for(signs)
    truth = layout(op, name, count=spikes, separation=separation, signs=signs, rng=placing)
    if lam is None:
        row: Row = {"success": precertificate(op, truth, kind=kind).nondegenerate}
    else:
        row = _exact(op, truth, kind, report, seed=seed, lam=lam, noise=0.0)
    if not with_limit:
        return row
    return {**row, "limit_success": precertificate(op, truth, kind=kind, limit=True).nondegenerate}


def _threshold(op: Operator, amplitudes: list[int], limit: bool, angle: float, report: Report) -> list[Row]:
    halves = np.outer([-0.5, 0.5], [np.cos(np.radians(angle)), np.sin(np.radians(angle))][: op.dim])

    def pair(distance: float) -> Array:
        return op.travel(op.box.mean(axis=1), distance * halves)

    def holds(distance: float) -> bool:
        report(0.0, f"Trying a distance of {distance:.2g}")
        return precertificate(op, Spikes(op.positions(pair(distance)), amplitudes), limit=limit).nondegenerate

    low, high = 0.0, FARTHEST
    while (np.abs(pair(high) - op.box.mean(axis=1)) >= np.ptp(op.box, axis=1) / 2).any():
        high *= 0.95
    if not holds(high):
        return [{"direction": angle, "threshold": np.nan, "euclidean": np.nan}]
    for _ in range(HALVINGS):
        if high < 0.2 and not low:  # Any nearer, and rounding would decide.
            return [{"direction": angle, "threshold": 0.0, "euclidean": 0.0}]
        low, high = (low, middle) if holds(middle := (low + high) / 2) else (middle, high)
    gap = np.linalg.norm(np.diff(op.positions(pair(high)), axis=0))
    return [{"direction": angle, "threshold": high, "euclidean": float(gap)}]


def path_row(result: Recovery) -> Row:
    return {
        "lam": result.lam,
        "spikes": len(result.spikes),
        "positions": result.spikes.positions,
        "amplitudes": result.spikes.amplitudes,
        "converged": result.converged,
    }


def _path_point(op: Operator, y: Array, kind: str, lam: float, report: Report) -> list[Row]:
    return [path_row(recover(op, y, lam, kind, report=report))]


def _exact(
    op: Operator, truth: Spikes, kind: str, report: Report, *, seed: int, lam: float, noise: float
) -> Row:
    """Whether exactly the true spikes come back.

    The solve starts at the truth and may hold no more spikes than it has, so a failure stops early instead
    of fitting the noise.
    """
    result = run_experiment(op, truth, lam, noise, kind, seed, report=report, start=truth, most=len(truth))
    return {"success": result.recovery.converged and result.score.exact}


def _errors(
    op: Operator, truth: Spikes, kind: str, ratio: float, report: Report, *, seed: int, noise: float
) -> Row:
    result = run_experiment(op, truth, ratio * noise, noise, kind, seed, report=report)
    sizes = np.abs(result.truth.amplitudes)
    return {
        "found": result.score.found,
        "amplitude_error": result.score.amplitude_error,
        "position_error": result.score.position_error,
        "rate": np.sqrt(len(sizes)) * (ratio + 1) * noise / sizes.min(initial=np.inf),
        "converged": result.recovery.converged,
    }


def _distance_to_limit(
    op: Operator, truth: Spikes, kind: str, limit: Array, report: Report, *, seed: int, m: int
) -> Row:
    empirical = precertificate(op.redraw(m, seed), truth, kind=kind).field.on_grid(grid_axes(op), 0)[0]
    return {"distance": float(height(empirical - limit, "complex" if kind == "complex" else "real").max())}


def _levels(name: str, values: ArrayLike) -> list[float]:
    levels = np.unique(finite_array(name, values))
    checks.count(f"The length of {name}", len(levels), most=MAX_CASES)
    return [positive(name, level) for level in levels]


def _whole(name: str, values: ArrayLike, most: int) -> list[int]:
    return [checks.count(name, level, most=most) for level in _levels(name, values)]
