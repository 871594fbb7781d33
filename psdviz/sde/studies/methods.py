"""Methods side by side."""

import itertools
import time
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz._core.messages import Message, Term
from psdviz._core.progress import Report
from psdviz._core.study import Row, Running, Study, run_study
from psdviz.psd import PSDModel
from psdviz.psd.fractional import MAX_DRAWS
from psdviz.sde import references
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.methods.layout import AxisLayout, Layout
from psdviz.sde.methods.objective import cone_problem
from psdviz.sde.methods.options import Options
from psdviz.sde.methods.residual import ResidualFit
from psdviz.sde.references import Reference
from psdviz.sde.references.grids import ReferenceGrid, placed_grid
from psdviz.sde.references.walk import Walk
from psdviz.sde.refinement import OverBudget
from psdviz.sde.solve import fit
from psdviz.sde.studies.common import errors, reference_for, seeds, sweep, waiting

SCHEMES = {"Heun": "heun", "Euler–Maruyama": "euler"}
# Paths and steps grow so that each scheme's bias keeps pace with the noise of its paths.
PATHS, STEPS = (1_000, 8_000, 64_000, 256_000), {"heun": (16, 24, 40, 64), "euler": (32, 80, 200, 400)}


def error_against_work(sde: SDE, t_end: float, *, rng: Seed = 0, **running: Unpack[Running]) -> Study:
    """A race of PSD models, a grid, and two schemes for paths: the error at `t_end` against the time spent.

    Each run is charged for its own work alone. That of `solve` includes its grid solver; the plain grid is
    given its box, and pays for no coarser run before it.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    rng : int or Generator, optional
        The seed.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns method, setting, seconds, and the errors.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> from psdviz.sde import studies
    >>> sde = SDE("-x", Brownian(1), Normal(1, 0.5))
    >>> table = studies.error_against_work(sde, 0.5).table
    >>> table.method.unique().tolist()
    ['PSD', 'grid', 'Heun', 'Euler–Maruyama']
    """
    require_equation(sde)
    easy = sde.has_potential
    truth = references.reference(sde, t_end, tol=1e-7) if easy else reference_for(sde, t_end, None, running)
    tolerances = [
        tol for tol in (3e-2, 1e-2, 1e-3, 1e-4, 1e-5) if tol > truth.error_estimate and (easy or tol > 1e-5)
    ]
    try:
        grid = placed_grid(sde, t_end, waiting(running))
    except ValueError:
        grid = None
    settings: list[list[Any]] = [
        [("PSD", tol) for tol in tolerances],
        [("grid", cells) for cells in (grid.cells[: 3 if easy else 1] if grid else [])],
        *([(name, level) for level in range(len(PATHS))] for name in SCHEMES),
    ]
    order = [case for tier in itertools.zip_longest(*settings) for case in tier if case]
    cases = [(*case, seed) for case, seed in zip(order, seeds(rng, len(order)), strict=True)]
    task = partial(_timed, sde, truth, grid)
    return run_study(
        "error_against_work",
        task,
        cases,
        details={"dim": sde.dim, "reference_error": truth.error_estimate},
        **running,
    )


def _timed(
    sde: SDE, truth: Reference, grid: ReferenceGrid | None, case: tuple[str, Any, int], report: Report
) -> list[Row]:
    (method, level, seed), t_end, started = case, truth.t_end, time.thread_time()
    result: Any
    try:
        if method == "PSD":
            setting, result = f"tol = {level:g}", fit(sde, t_end, level, Options(), report).at(t_end)
        elif grid and method == "grid":
            setting, result = f"{level} cells", grid.solved(level, report, {})(t_end)
        else:
            scheme = SCHEMES[method]
            paths, steps = PATHS[level], STEPS[scheme][level]
            setting = f"{paths:,} paths, {steps} steps"
            walk, rng = Walk(sde, t_end, scheme == "heun"), np.random.default_rng(seed)
            (states,) = walk.run(paths, steps, np.array([t_end]), rng, report).values
            result = states[~np.isnan(states[:, 0])]
    except (ValueError, OverBudget):
        # Too few steps can blow up, and not every equation has a grid solution: such a run has no point.
        return []
    seconds = time.thread_time() - started
    return [{"method": method, "setting": setting, "seconds": seconds, **errors(result, truth.at(t_end))}]


def laplacian_estimators(
    model: PSDModel, s: float, draws: ArrayLike | None = None, *, rng: Seed = 0, **running: Unpack[Running]
) -> Study:
    """Both Monte Carlo estimators of (−Δ)ˢ, along the first axis through the model's mean.

    Parameters
    ----------
    model : PSDModel
        What it acts on.
    s : float
        The order, with 0 < s ≤ 1.
    draws : array_like, optional
        The numbers of frequencies.
    rng : int or Generator, optional
        The seed.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns method, draws, error (relative root mean square), and the arrays x and estimate.

    Examples
    --------
    >>> from psdviz import PSDModel
    >>> from psdviz.sde import studies
    >>> model = PSDModel([[0], [1]], 1, [[1, 0], [0, 1]])
    >>> table = studies.laplacian_estimators(model, s=0.75, draws=[10, 10_000]).table
    >>> table.groupby("method").error.is_monotonic_decreasing.to_dict()
    {'Bochner': True, 'Gaussian': True}
    """
    counts = [
        checks.count("draws", n, most=MAX_DRAWS)
        for n in sweep("draws", draws, np.geomspace(10, 1e5, 9).round())
    ]
    points = np.tile(model.mean(), (161, 1))
    points[:, 0] += np.linspace(-5, 5, len(points)) * np.sqrt(model.cov()[0, 0])
    exact = model.fractional_laplacian(points, s)
    pairs = list(itertools.product(counts, ("Gaussian", "Bochner")))
    cases = [(*pair, seed) for pair, seed in zip(pairs, seeds(rng, len(pairs)), strict=True)]
    details = {"x": points[:, 0], "exact": exact, "s": s}
    return run_study(
        "laplacian_estimators",
        partial(_estimated, model, s, points, exact),
        cases,
        details=details,
        **running,
    )


def _estimated(
    model: PSDModel, s: float, points: Array, exact: Array, case: tuple[int, str, int], report: Report
) -> list[Row]:
    draws, method, seed = case
    estimate = model.fractional_laplacian(points, s, method=method.lower(), draws=draws, rng=seed)
    error = float(np.linalg.norm(estimate - exact) / np.linalg.norm(exact))
    return [{"method": method, "draws": draws, "error": error, "x": points[:, 0], "estimate": estimate}]


def linear_against_psd(
    sde: SDE,
    t_end: float,
    *,
    m: ArrayLike,
    eta: ArrayLike,
    domain: ArrayLike,
    t: float | None = None,
    **running: Unpack[Running],
) -> Study:
    """One objective over one set of Gaussians, with and without the cone, in one dimension.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    m, eta, domain
        As in `solve`.
    t : float, optional
        The time to compare at; by default `t_end`.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns method ("linear" or "PSD"), negative_mass, and the arrays x and density.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> from psdviz.sde import studies
    >>> sde = SDE("x - x^3", Brownian(1), Normal(-1, 0.4))
    >>> study = studies.linear_against_psd(sde, 2, m=(8, 4), eta=(2.2, 1.5), domain=[(-2.8, 2.4)])
    >>> {row["method"]: bool(row["density"].min() < 0) for row in study.rows}
    {'linear': True, 'PSD': False}
    """
    require_equation(sde)
    if sde.dim > 1:
        raise ValueError(f"sde has {sde.dim} dimensions, but the comparison is drawn in one.")
    options = Options.checked(sde.dim, m, eta, domain, 1, "interior-point")
    if not all(hasattr(law, "pdf") for _, law in sde.initial.parts()):
        raise ValueError(Message("The comparison needs a start with a density, not ", Term("a Point"), "."))
    t_end = checks.positive("t_end", t_end)
    task = partial(_with_and_without_cone, sde, t_end, options, t_end if t is None else t)
    return run_study("linear_against_psd", task, [None], details={"t": t_end if t is None else t}, **running)


def _with_and_without_cone(
    sde: SDE, t_end: float, options: Options, t: float, case: None, report: Report
) -> list[Row]:
    solution = fit(sde, t_end, 1e-3, options, report, verify=False)
    law, (window,) = solution.at(t), solution.windows
    spans, etas = window.centres[[0, -1]].T, window.model.eta
    space = AxisLayout.in_space(spans[0], window.shape[0], etas[0], ResidualFit.points_per_centre)
    clock = AxisLayout.in_time(spans[1], window.shape[1], etas[1])
    layout, x = Layout(window.frame, (space,), clock), np.linspace(space.points[0], space.points[-1], 400)
    start = np.sum(
        [weight * layout.mesh.density_of(part, 0.0) for weight, part in sde.initial.parts()], axis=0
    )
    in_space, in_time = (
        axis.basis.cardinal(axis.position(at))[0] for axis, at in ((space, x), (clock, np.array([t])))
    )
    linear = in_space @ cone_problem(sde, layout, clock, start).target.reshape(-1, in_time.size) @ in_time[0]
    return [
        {
            "method": name,
            "negative_mass": float(np.trapezoid(np.maximum(-density, 0), x)),
            "x": x,
            "density": density,
        }
        for name, density in (("linear", linear / np.trapezoid(linear, x)), ("PSD", law.pdf(x)))
    ]
