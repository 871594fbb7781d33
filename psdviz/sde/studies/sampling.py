"""The error of samples, against their number and against the sampler's precision."""

import time
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Seed
from psdviz._core.progress import Report
from psdviz._core.study import Row, Running, Study, run_study
from psdviz.psd import bisection
from psdviz.sde.distances import cdf_distance, wasserstein
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.references import Reference
from psdviz.sde.results.law import Law
from psdviz.sde.results.solution import Solution
from psdviz.sde.studies.common import errors, reference_for, seeds, sweep

MAX_SIZE = 10_000_000
# Small samples are repeated until about this many points were drawn, which steadies their mean error.
POINTS_PER_SIZE = 20_000


def error_against_samples(
    solution: Solution,
    t: float,
    sizes: ArrayLike | None = None,
    *,
    rng: Seed = 0,
    reference: Reference | None = None,
    **running: Unpack[Running],
) -> Study:
    """The error of n samples, beside that of n perfect ones.

    Parameters
    ----------
    solution : Solution
        What `solve` gave.
    t : float
        The time.
    sizes : array_like, optional
        The values of n.
    rng : int or Generator, optional
        The seed.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns samples, wasserstein and cdf_distance; and floor and cdf_floor, the distances from the same
        draws to the law that they came from.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal, solve
    >>> from psdviz.sde import studies
    >>> solution = solve(SDE("-x", Brownian(1), Normal(1, 0.5)), t_end=1)
    >>> table = studies.error_against_samples(solution, 1, sizes=[100, 10_000]).table
    >>> table.wasserstein.round(2).tolist()
    [0.09, 0.01]
    """
    law, default = solution.at(t), np.geomspace(10, 1e5, 9 if solution.sde.dim == 1 else 5).round()
    counts = [checks.count("sizes", n, most=MAX_SIZE) for n in sweep("sizes", sizes, default)]
    truth = reference_for(solution.sde, solution.t_end, reference, running).at(t)
    cases = list(zip(counts, seeds(rng, len(counts)), strict=True))
    return run_study(
        "error_against_samples",
        partial(_sampled, law, truth),
        cases,
        details={"t": t, "dim": law.dim},
        **running,
    )


def _sampled(law: Law, truth: Any, case: tuple[int, int], report: Report) -> list[Row]:
    size, rng, rows = case[0], np.random.default_rng(case[1]), []
    for _ in range(int(np.clip(POINTS_PER_SIZE // size, 1, 12 if law.dim == 1 else 2))):
        report(0, "")
        draws = law.rvs(size, rng=rng)
        rows.append(
            {**errors(draws, truth), "floor": wasserstein(draws, law), "cdf_floor": cdf_distance(draws, law)}
        )
    return [{"samples": size, **{name: float(np.mean([row[name] for row in rows])) for name in rows[0]}}]


def sampling_precision(
    law: Law,
    precisions: ArrayLike | None = None,
    *,
    size: int = 100_000,
    rng: Seed = 0,
    **running: Unpack[Running],
) -> Study:
    """The bisection sampler's cost and error against its precision ε.

    Parameters
    ----------
    law : Law
        From `solve` or `stationary`.
    precisions : array_like, optional
        The values of ε.
    size : int, optional
        The number of draws.
    rng : int or Generator, optional
        The seed.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns precision, levels, seconds, and the errors to the law itself. Like ε, they are in the model's
        coordinates, where W₁ is always finite and at most ε.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, stationary
    >>> from psdviz.sde import studies
    >>> law = stationary(SDE("-x", Brownian(1), Point(0)))
    >>> table = studies.sampling_precision(law, precisions=[1, 0.1], size=10_000).table
    >>> (table.wasserstein < table.precision).tolist()
    [True, True]
    """
    if not isinstance(law, Law):
        raise ValueError("law must be a law from solve or stationary.")
    width = float(np.sqrt(law.model.cov().trace()))
    values = [
        checks.positive("precisions", p)
        for p in sweep("precisions", precisions, width * 4.0 ** -np.arange(-1, 7))
    ]
    task = partial(
        _at_precision, Law(law.model, Frame.identity(law.dim)), checks.count("size", size, most=MAX_SIZE)
    )
    return run_study(
        "sampling_precision",
        task,
        list(zip(values, seeds(rng, len(values)), strict=True)),
        details={"dim": law.dim},
        **running,
    )


def _at_precision(law: Law, size: int, case: tuple[float, int], report: Report) -> list[Row]:
    precision, expansion = case[0], law.model.expansion
    started = time.thread_time()
    draws = law.rvs(size, rng=case[1], precision=precision)
    seconds = time.thread_time() - started
    levels = len(bisection.halvings(expansion, expansion.support(), size, precision))
    return [{"precision": precision, "levels": levels, "seconds": seconds, **errors(draws, law)}]
