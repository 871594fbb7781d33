"""The model's error against time, its size, its bandwidth, and the drift's own error."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Seed
from psdviz._core.lattice import lattice_points
from psdviz._core.progress import Report
from psdviz._core.study import Row, Running, Study, run_study
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.drift_table import MAX_ROWS, fit_drift
from psdviz.sde.equation.initial import Normal
from psdviz.sde.equation.noise import Brownian, Stable
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.methods.layout import SPACE_GAMMA
from psdviz.sde.methods.options import Options
from psdviz.sde.references import Reference
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.window import largest_shape
from psdviz.sde.solve import fit
from psdviz.sde.studies.common import errors, reference_for, seeds, sweep, worst

# The times at which a sweep looks for a fit's largest error, as shares of the horizon.
SHARES = np.array([0.1, 0.3, 0.55, 0.8, 1.0])
TIME_CENTRES = 6
# The same well, with and without a kink in the drift. The kink leaves the density just under 2.5 derivatives.
RATE_PROBLEMS = {"smooth": "0.8*sqrt(1 + x^2) - 0.8 - 1.5x", "rough": "0.8*abs(x) - 1.5x"}


# Wide enough that the tails beyond it do not limit the largest model.
RATE_DOMAIN = [(-4.6, 5.4)]


def error_over_time(
    solution: Solution,
    times: ArrayLike | None = None,
    *,
    reference: Reference | None = None,
    **running: Unpack[Running],
) -> Study:
    """A solution's error against t.

    Parameters
    ----------
    solution : Solution
        What `solve` gave.
    times : array_like, optional
        By default, even ones.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress` and `on_update`, as for every study.

    Returns
    -------
    Study
        Columns t, wasserstein, cdf_distance.
    """
    default = np.linspace(solution.t_min, solution.t_end, 41 if solution.sde.dim == 1 else 13)
    cases = sweep("times", times, default)
    truth = reference_for(solution.sde, solution.t_end, reference, running)
    details = {
        "dim": solution.sde.dim,
        "tol": solution.tol,
        "reference": truth.name,
        "reference_error": truth.error_estimate,
        "reference_cuts_tails": solution.sde.dim > 1 and solution.sde.noise_terms.tail_index < np.inf,
    }
    return run_study("error_over_time", partial(_at_time, solution, truth), cases, details=details, **running)


def _at_time(solution: Solution, truth: Reference, t: float, report: Report) -> list[Row]:
    return [{"t": t, **errors(solution.at(t), truth.at(t))}]


def error_against_size(
    sde: SDE,
    t_end: float,
    sizes: ArrayLike | None = None,
    *,
    time_centres: int = TIME_CENTRES,
    domain: ArrayLike | None = None,
    windows: int | None = 1,
    solver: str = "auto",
    reference: Reference | None = None,
    **running: Unpack[Running],
) -> Study:
    """The error of a model that is set by hand, against its size.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    sizes : array_like, optional
        The centres on each space axis.
    time_centres : int, optional
        The centres in time.
    domain, windows : optional
        As in `solve`.
    solver : str, optional
        As in `solve`.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress` and `on_update`, as for every study.

    Returns
    -------
    Study
        Columns centres (on a space axis), m (of a whole window), residual (L²), and the worst errors.
    """
    require_equation(sde)
    counts = sweep("sizes", sizes, (4, 6, 8, 10, 12, 15, 18, 22))
    cases = [
        Options.checked(sde.dim, [n] * sde.dim + [time_centres], None, domain, windows, solver)
        for n in counts
    ]
    task = partial(_by_hand, sde, reference_for(sde, t_end, reference, running), t_end)
    return run_study("error_against_size", task, cases, details={"dim": sde.dim}, **running)


def error_against_bandwidth(
    sde: SDE,
    t_end: float,
    etas: ArrayLike | None = None,
    *,
    m: ArrayLike = 12,
    domain: ArrayLike | None = None,
    windows: int | None = 1,
    solver: str = "auto",
    reference: Reference | None = None,
    **running: Unpack[Running],
) -> Study:
    """The error of a model that is set by hand, against its bandwidth in space.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    etas : array_like, optional
        By default two decades around the usual one.
    m : int or sequence, optional
        As in `solve`.
    domain, windows : optional
        As in `solve`.
    solver : str, optional
        As in `solve`.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress` and `on_update`, as for every study.

    Returns
    -------
    Study
        The columns of `error_against_size`, and eta.
    """
    require_equation(sde)
    truth = reference_for(sde, t_end, reference, running)
    fixed = Options.checked(sde.dim, m, None, domain, windows, solver)
    box = _occupied(truth, sde.dim, t_end) if fixed.domain is None else fixed.domain
    matched = SPACE_GAMMA * np.mean((np.array(fixed.counts) - 1) / np.ptp(box, axis=1)) ** 2
    values = sweep("etas", etas, matched * np.geomspace(0.1, 10, 11))
    sizes = [*(fixed.counts or ()), fixed.time_count or TIME_CENTRES]
    cases = [Options.checked(sde.dim, sizes, eta, box, windows, solver) for eta in values]
    return run_study(
        "error_against_bandwidth",
        partial(_by_hand, sde, truth, t_end),
        cases,
        details={"dim": sde.dim},
        **running,
    )


def convergence_rates(
    sizes: ArrayLike | None = None, *, alpha: float = 2.0, **running: Unpack[Running]
) -> Study:
    """One residual fit over the whole horizon, on a smooth and a rough problem, against its size.

    Space and time are refined together. The paper's rate is m^(−(β − 2s)/(d + 1)).

    Parameters
    ----------
    sizes : array_like, optional
        The centres in space.
    alpha : float, optional
        Of the noise; 2 is Brownian.
    **running
        `executor`, `progress` and `on_update`, as for every study.

    Returns
    -------
    Study
        The columns of `error_against_size`, and problem.
    """
    noise = Brownian(np.sqrt(2)) if alpha == 2 else Stable(alpha)
    counts = sweep("sizes", sizes, (6, 9, 12, 15, 18, 21, 24) if alpha == 2 else (9, 12, 16, 20, 26, 32))
    domain = RATE_DOMAIN if alpha == 2 else None
    options = [Options.checked(1, (n, max(round(n / 3), 2)), None, domain, 1, "auto") for n in counts]
    cases = []
    for name, drift in RATE_PROBLEMS.items():
        sde = SDE(drift, noise, Normal(0.5, 0.8))
        truth = reference_for(sde, 0.5, None, running)
        cases += [(name, sde, truth, one) for one in options]
    cases.sort(key=lambda case: case[3].counts or ())
    return run_study("convergence_rates", _rate_case, cases, details={"dim": 1, "s": alpha / 2}, **running)


def _rate_case(case: tuple[str, SDE, Reference, Options], report: Report) -> list[Row]:
    name, sde, truth, options = case
    return [{"problem": name, **row} for row in _by_hand(sde, truth, truth.t_end, options, report)]


def _by_hand(sde: SDE, truth: Reference, t_end: float, options: Options, report: Report) -> list[Row]:
    solution = fit(sde, t_end, 1e-3, options, report, verify=False)
    shape = largest_shape(solution.windows)
    row: dict[str, Any] = {"centres": shape[0], "m": int(np.prod(shape))}
    if options.eta is not None:
        row["eta"] = float(options.eta[0])
    times = t_end * (SHARES if sde.dim == 1 else SHARES[2::2])
    largest = worst([errors(solution.at(t), truth.at(t)) for t in times])
    return [{**row, "residual": _residual_norm(solution), **largest}]


def _residual_norm(solution: Solution) -> float:
    """The L² norm over space and time, by Gauss–Legendre in time."""
    nodes, weights = np.polynomial.legendre.leggauss(8 if solution.sde.dim == 1 else 4)
    length, total = solution.t_end - solution.t_min, 0.0
    for t, weight in zip(solution.t_min + (nodes + 1) / 2 * length, weights / 2 * length, strict=True):
        law = solution.at(t)
        box = law.model.expansion.support(1e-7)
        edges = law.from_model(np.linspace(box[:, 0], box[:, 1], BUDGETS[law.dim].quadrature_cells)).T
        points, volumes = lattice_points((edges[:, 1:] + edges[:, :-1]) / 2), lattice_points(np.diff(edges))
        total += weight * np.square(solution.residual(points, t)) @ volumes.prod(axis=1)
    return float(np.sqrt(total))


def drift_table_error(
    sde: SDE,
    t_end: float,
    sizes: ArrayLike | None = None,
    *,
    noise: float = 0.0,
    rng: Seed = 0,
    reference: Reference | None = None,
    **running: Unpack[Running],
) -> Study:
    """Forget a known drift but for a table, and solve with `fit_drift`'s approximation.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    sizes : array_like, optional
        The table's numbers of rows.
    noise : float, optional
        The standard deviation that is added to its values.
    rng : int or Generator, optional
        The seed.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress` and `on_update`, as for every study.

    Returns
    -------
    Study
        Columns points, drift_error (root mean square under the law at `t_end`), and the errors there.
    """
    require_equation(sde)
    if sde.dim > 1 or (sde.formulas and sde.depends_on_time):
        raise ValueError("A drift table needs a one-dimensional drift that does not depend on t.")
    if checks.number("noise", noise) < 0:
        raise ValueError("noise is a standard deviation, so it must not be negative.")
    counts = [
        checks.count("sizes", n, least=4, most=MAX_ROWS)
        for n in sweep("sizes", sizes, (4, 5, 6, 8, 12, 20, 40))
    ]
    task = partial(_from_table, sde, reference_for(sde, t_end, reference, running), t_end, noise)
    return run_study(
        "drift_table_error", task, list(zip(counts, seeds(rng, len(counts)), strict=True)), **running
    )


def _from_table(
    sde: SDE, truth: Reference, t_end: float, noise: float, case: tuple[int, int], report: Report
) -> list[Row]:
    count, seed = case
    low, high = _occupied(truth, 1, t_end)[0]
    x = np.linspace(low, high, count)
    table = fit_drift(x, sde.drift_at(x)[:, 0] + noise * np.random.default_rng(seed).standard_normal(count))
    approximate = SDE(table, sde.noise, sde.initial, parameters=sde.parameters)
    law, exact = fit(approximate, t_end, 1e-4, Options(solver="low-rank"), report).at(t_end), truth.at(t_end)
    typical = exact.ppf((np.arange(400) + 0.5) / 400)
    drift_error = float(np.sqrt(np.mean(np.square(table(typical) - sde.drift_at(typical)[:, 0]))))
    return [{"points": count, "drift_error": drift_error, **errors(law, exact)}]


def _occupied(truth: Reference, dim: int, t_end: float) -> np.ndarray:
    """A box (d, 2) that the law stays in, short of any heavy tails."""
    laws = [truth.at(t) for t in t_end * np.append(0.02, SHARES)]
    ends = np.array([[law.marginal(a).ppf([5e-4, 0.1, 0.9, 1 - 5e-4]) for a in range(dim)] for law in laws])
    room = 2 * (ends[..., 2] - ends[..., 1])
    low, high = np.maximum(ends[..., 0], ends[..., 1] - room), np.minimum(ends[..., 3], ends[..., 2] + room)
    return np.column_stack([low.min(axis=0), high.max(axis=0)])
