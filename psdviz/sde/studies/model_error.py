"""The model's error against time, its size, its bandwidth, and the drift's own error."""

from dataclasses import replace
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
from psdviz.sde.equation.walls import Periodic
from psdviz.sde.methods.options import Options
from psdviz.sde.references import Reference
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.window import largest_shape
from psdviz.sde.solve import fit
from psdviz.sde.studies.common import errors, reference_for, seeds, sweep, worst
from psdviz.sde.studies.held import USUAL_TOL, Held

# The times at which a sweep looks for a fit's largest error, as shares of the horizon.
SHARES = np.array([0.1, 0.3, 0.55, 0.8, 1.0])
TIME_CENTRES = 6
SMOOTH_WELL = "0.8*sqrt(1 + x^2) - 0.8 - 1.5x"
# The ripples of a rough well, from the longest that a small model follows to beyond those of a large one.
RIPPLES = 2 * np.sqrt(2) ** np.arange(7)
GOLDEN_ANGLE = 2.4  # between their phases, so that they never line up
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
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns t, wasserstein, cdf_distance.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal, solve
    >>> from psdviz.sde import studies
    >>> solution = solve(SDE("-x", Brownian(1), Normal(1, 0.5)), t_end=1)
    >>> table = studies.error_over_time(solution, times=[0.5, 1]).table
    >>> (table.cdf_distance < solution.tol).tolist()
    [True, True]
    """
    cases = sweep("times", times, _even_times(solution))
    truth = reference_for(solution.sde, solution.t_end, reference, running)
    details = {
        "dim": solution.sde.dim,
        "tol": solution.tol,
        "reference": truth.name,
        "reference_error": truth.error_estimate,
        "reference_cuts_tails": solution.sde.dim > 1 and solution.sde.noise_terms.tail_index < np.inf,
    }
    return run_study("error_over_time", partial(_at_time, solution, truth), cases, details=details, **running)


def _even_times(solution: Solution) -> np.ndarray:
    return np.linspace(solution.t_min, solution.t_end, 41 if solution.sde.dim == 1 else 13)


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
    through: Solution | None = None,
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
    through : Solution, optional
        A solution of this equation for which `m` was given. The sweep then includes it, and changes nothing
        of it but the centres in space. Its options replace those above.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns centres (on a space axis), m (of a whole window), residual (L²), method, and the worst errors.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> from psdviz.sde import studies
    >>> sde = SDE("-x", Brownian(1), Normal(1, 0.5))
    >>> small, large = studies.error_against_size(sde, 1, sizes=[4, 10]).rows
    >>> bool(large["cdf_distance"] < small["cdf_distance"] / 5)
    True
    """
    require_equation(sde)
    truth = reference_for(sde, t_end, reference, running)
    held = (
        Held.of(through) if through else Held(sde.dim, (2,) * sde.dim, time_centres, domain, windows, solver)
    )
    counts = sweep("sizes", sizes, held.sizes())
    if through:
        counts = sorted({*counts, held.counts[0]})
    models = [replace(held, counts=(n,) * sde.dim) for n in counts]
    if through:
        models[counts.index(held.counts[0])] = held
    details = held.details() | {"centres": None, "own": held.counts[0] if through else None}
    return _sweep_models("error_against_size", sde, t_end, truth, models, held, details, running)


def error_against_bandwidth(
    sde: SDE,
    t_end: float,
    etas: ArrayLike | None = None,
    *,
    m: ArrayLike = 12,
    domain: ArrayLike | None = None,
    windows: int | None = 1,
    solver: str = "auto",
    through: Solution | None = None,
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
    through : Solution, optional
        A solution of this equation for which `m` was given. The sweep then includes it, and changes nothing
        of it but η in space. Its options replace those above. One that was given neither `eta` nor
        `domain` has no η in the user's units, and is left out.
    reference : Reference, optional
        One that is at hand already; else it is solved for.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        The columns of `error_against_size`, and eta.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> from psdviz.sde import studies
    >>> sde = SDE("-x", Brownian(1), Normal(1, 0.5))
    >>> table = studies.error_against_bandwidth(sde, 1, etas=[0.1, 2, 40]).table
    >>> print(table.eta[table.cdf_distance.idxmin()])  # neither too broad nor too narrow
    2.0
    """
    require_equation(sde)
    truth = reference_for(sde, t_end, reference, running)
    if through:
        held = Held.of(through)
    else:
        given = Options.checked(sde.dim, m, None, domain, windows, solver)
        held = Held(sde.dim, given.counts or (), given.time_count or TIME_CENTRES, domain, windows, solver)
    if held.domain is None and held.eta is None:
        held = replace(held, domain=_occupied(truth, sde.dim, t_end), own=None)
    values, own = sweep("etas", etas, held.bandwidths()), held.own_bandwidth()
    if own:
        values = sorted({*values, own})
    models = [held if eta == own else replace(held, eta=(eta,) * sde.dim) for eta in values]
    details = held.details() | {"eta": None, "own": own}
    return _sweep_models("error_against_bandwidth", sde, t_end, truth, models, held, details, running)


def _sweep_models(
    kind: str,
    sde: SDE,
    t_end: float,
    truth: Reference,
    models: list[Held],
    held: Held,
    details: dict[str, Any],
    running: Running,
) -> Study:
    details["times"] = len(_swept_times(held.own) if held.own else _shared_times(sde, t_end))
    cases = [(model.options(), model is held) for model in models]
    return run_study(kind, partial(_varied, sde, truth, t_end, held), cases, details=details, **running)


def _swept_times(solution: Solution) -> np.ndarray:
    """Those of `error_over_time`, so that the studies agree. In several dimensions each costs a second."""
    return _even_times(solution)[:: 1 if solution.sde.dim == 1 else 4]


def _varied(
    sde: SDE, truth: Reference, t_end: float, held: Held, case: tuple[Options, bool], report: Report
) -> list[Row]:
    options, unchanged = case
    if held.own is None:
        return _by_hand(sde, truth, t_end, options, report, held.tol)
    eta = held.own_bandwidth() if unchanged else None if options.eta is None else options.eta[0]
    try:
        solution = held.own if unchanged else fit(sde, t_end, held.tol, options, report, verify=False)
        return [_measured(solution, truth, _swept_times(solution), eta, report)]
    except ValueError:
        if unchanged:
            raise
        return []  # far from the user's choice, a model may have no mass and so no error to measure


def convergence_rates(
    sizes: ArrayLike | None = None, *, alpha: float = 2.0, beta: float = 4.0, **running: Unpack[Running]
) -> Study:
    """One residual fit over the whole horizon, on a smooth and a rough problem, against its size.

    Space and time are refined together. The paper's rate for the residual is m^(−(β − 2s)/(d + 1)).

    Parameters
    ----------
    sizes : array_like, optional
        The centres in space.
    alpha : float, optional
        Of the noise, which is 2s; 2 is Brownian.
    beta : float, optional
        The number of derivatives that the rough problem's density has in L², on all the scales that the
        models reach. At least `alpha`.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        The columns of `error_against_size`, and problem.

    Examples
    --------
    >>> from psdviz.sde import studies
    >>> table = studies.convergence_rates([6, 10]).table
    >>> table.groupby("problem").residual.is_monotonic_decreasing.tolist()
    [True, True]
    """
    noise = Brownian(np.sqrt(2)) if alpha == 2 else Stable(alpha)
    if checks.number("beta", beta) < alpha:
        raise checks.InputError(
            f"beta must be at least alpha = {alpha:g}, or the residual is not in L².", "beta"
        )
    counts = sweep("sizes", sizes, (12, 15, 18, 21, 24, 27) if alpha == 2 else (15, 18, 21, 27, 33))
    domain = RATE_DOMAIN if alpha == 2 else None
    options = [Options.checked(1, (n, max(round(n / 3), 2)), None, domain, 1, "auto") for n in counts]
    cases = []
    for name, drift in {"smooth": SMOOTH_WELL, "rough": _rough_well(beta - alpha)}.items():
        sde = SDE(drift, noise, Normal(0.5, 0.8))
        truth = reference_for(sde, 0.5, None, running)
        cases += [(name, sde, truth, one) for one in options]
    cases.sort(key=lambda case: case[3].counts or ())
    details = {"dim": 1, "s": alpha / 2, "beta": beta}
    return run_study("convergence_rates", _rate_case, cases, details=details, **running)


def _rough_well(excess: float) -> str:
    """A drift, after Weierstrass's function, whose density has `excess` derivatives more than 2s.

    A ripple of size a and wavenumber k in the drift leaves one of size a k^(1 − 2s) in the density.
    """
    sizes = 0.8 * (RIPPLES / RIPPLES[0]) ** -(excess + 1)
    ripples = enumerate(zip(sizes, RIPPLES, strict=True))
    waves = " + ".join(f"{a:.5g}*sin({k:.4g}x + {j * GOLDEN_ANGLE:.3g})" for j, (a, k) in ripples)
    return (
        f"-1.5x + ({waves})*exp(-(x/3)^2)"  # They fade, since no grid resolves them far out in heavy tails.
    )


def _rate_case(case: tuple[str, SDE, Reference, Options], report: Report) -> list[Row]:
    name, sde, truth, options = case
    return [{"problem": name, **row} for row in _by_hand(sde, truth, truth.t_end, options, report)]


def _by_hand(
    sde: SDE, truth: Reference, t_end: float, options: Options, report: Report, tol: float = USUAL_TOL
) -> list[Row]:
    solution = fit(sde, t_end, tol, options, report, verify=False)
    eta = None if options.eta is None else options.eta[0]
    return [_measured(solution, truth, _shared_times(sde, t_end), eta, report)]


def _shared_times(sde: SDE, t_end: float) -> np.ndarray:
    return t_end * (SHARES if sde.dim == 1 else SHARES[2::2])


def _measured(solution: Solution, truth: Reference, times: np.ndarray, eta: Any, report: Report) -> Row:
    shape, found = largest_shape(solution.windows), []
    for t in times:
        report(1, "")
        found.append(errors(solution.at(t), truth.at(t)))
    size = {"centres": shape[0], "m": int(np.prod(shape))} | ({} if eta is None else {"eta": float(eta)})
    return {**size, "residual": _residual_norm(solution), **worst(found), "method": solution.method}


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
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns points, drift_error (root mean square under the law at `t_end`), and the errors there.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> from psdviz.sde import studies
    >>> sde = SDE("-tanh(2x)", Brownian(1), Normal(1, 0.5))
    >>> few, many = studies.drift_table_error(sde, 0.5, sizes=[8, 32]).rows
    >>> bool(many["drift_error"] < few["drift_error"] / 10)
    True
    """
    require_equation(sde)
    if sde.dim > 1 or (sde.formulas and sde.depends_on_time):
        raise ValueError("A drift table needs a one-dimensional drift that does not depend on t.")
    if any(isinstance(wall, Periodic) for wall in sde.walls):
        raise ValueError("A drift table on a circle is not supported, since its spline is not periodic.")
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
    table = fit_drift(x, _stated(sde, x) + noise * np.random.default_rng(seed).standard_normal(count))
    approximate = SDE(table, sde.noise, sde.initial, parameters=sde.parameters, walls=sde.walls)
    law, exact = fit(approximate, t_end, 1e-4, Options(solver="low-rank"), report).at(t_end), truth.at(t_end)
    typical = exact.ppf((np.arange(400) + 0.5) / 400)
    drift_error = float(np.sqrt(np.mean(np.square(table(typical) - _stated(sde, typical)))))
    return [{"points": count, "drift_error": drift_error, **errors(law, exact)}]


def _stated(sde: SDE, x: np.ndarray) -> np.ndarray:
    """The drift without the part that Stratonovich noise adds."""
    return np.asarray(sde.drift_at(x)[:, 0] - sde.noise_terms.drift([x], 0.0).get(0, 0.0))


def _occupied(truth: Reference, dim: int, t_end: float) -> np.ndarray:
    """A box (d, 2) that the law stays in, short of any heavy tails."""
    laws = [truth.at(t) for t in t_end * np.append(0.02, SHARES)]
    ends = np.array([[law.marginal(a).ppf([5e-4, 0.1, 0.9, 1 - 5e-4]) for a in range(dim)] for law in laws])
    room = 2 * (ends[..., 2] - ends[..., 1])
    low, high = np.maximum(ends[..., 0], ends[..., 1] - room), np.minimum(ends[..., 3], ends[..., 2] + room)
    return np.column_stack([low.min(axis=0), high.max(axis=0)])
