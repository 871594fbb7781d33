"""`solve`: follow the law with a pilot, fit PSD models window by window, and measure the error."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import ToleranceWarning
from psdviz._core.messages import Message, Term, marked
from psdviz._core.progress import Progress, Report, part, reporting, silent
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.drift_table import BEYOND_THE_TABLE, TableDrift
from psdviz.sde.equation.formula import GRID_AXES
from psdviz.sde.equation.problem import Problem, checked_tol
from psdviz.sde.equation.sde import SDE, guessed_share, require_equation
from psdviz.sde.equation.tails import tail_index
from psdviz.sde.errors import poor_start
from psdviz.sde.generator.current import LineCurrent
from psdviz.sde.methods import method_for
from psdviz.sde.methods.options import Options
from psdviz.sde.methods.planner import Planner
from psdviz.sde.pilot import Pilot
from psdviz.sde.pilots import Pilots
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.window import Window
from psdviz.sde.results.windowed import WindowedLaws
from psdviz.sde.trains.solver import solve_by_trains

# Of a coarse first result. For Brownian noise on a line, one that looks exact costs hardly more.
PREVIEW_TOL, LINE_PREVIEW_TOL = 0.02, 3e-3


def solve(
    sde: SDE,
    t_end: float,
    *,
    tol: float = 1e-3,
    m: ArrayLike | None = None,
    eta: ArrayLike | None = None,
    domain: ArrayLike | None = None,
    windows: int | None = None,
    solver: str = "auto",
    progress: Progress = None,
    on_update: Callable[[Solution], object] | None = None,
) -> Solution:
    """The law of an SDE over time, as Gaussian PSD models (Raj, Şimşekli and Rudi, 2023).

    A grid solver runs first. Each time window then gets a model that either minimises the Fokker–Planck
    residual, as in the paper, or is a projection of the grid solution; `Solution.method_summary` says which.
    What is given is kept, and the rest is chosen. From 4 to 20 dimensions the model is the square of a tensor
    train, for which all is chosen.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    tol : float, optional
        The largest error of any marginal CDF. Above three dimensions, the joint density is also held within
        20 `tol` in L¹.
    m, eta : float or sequence, optional
        A window's centres and bandwidth on each axis, time last. One number stands for the space axes.
    domain : array_like, shape (d, 2), optional
        The centres' span on each space axis. It, or `eta`, keeps the model in the user's units.
    windows : int, optional
        The number of time windows.
    solver : {"auto", "interior-point", "cvxpy", "low-rank"}, optional
        "interior-point" and "cvxpy" minimise the residual over the whole cone, and "low-rank" projects.
        "auto" minimises in one dimension where that is affordable and accurate, and projects elsewhere.
    progress : bool or callable, optional
        True for a bar, or ``progress(fraction, message)``, which may raise to stop the work.
    on_update : callable, optional
        It may first be given a coarse `Solution`.

    Returns
    -------
    Solution
        If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal, solve
    >>> solution = solve(SDE("-x", Brownian(1), Normal(2, 0.5)), t_end=1)
    >>> print(solution.converged, f"{solution.at(1).mean():.2f}")
    True 0.74
    """
    require_equation(sde)
    t_end, tol = checks.positive("t_end", t_end), checked_tol(tol, sde.dim)
    given = {"m": m, "eta": eta, "domain": domain, "windows": windows}
    options = Options.checked(sde.dim, m, eta, domain, windows, solver)
    with reporting(progress) as report:
        if sde.dim > GRID_AXES:
            solution: Solution = solve_by_trains(sde, t_end, tol, report, on_update)
        else:
            solution = _previewed(sde, t_end, tol, options, report, on_update)
        report(1, "Done")
    recorded: dict[str, Any] = {
        name: np.asarray(value).tolist() for name, value in given.items() if value is not None
    }
    solution = replace(solution, options=recorded | ({} if solver == "auto" else {"solver": solver}))
    if not solution.is_deferred and not solution.converged:
        warnings.warn(solution.message, ToleranceWarning, stacklevel=2)
    return solution


def _previewed(
    sde: SDE,
    t_end: float,
    tol: float,
    options: Options,
    report: Report,
    on_update: Callable[[Solution], object] | None,
) -> Solution:
    options.require_suited(sde)
    if on_update and tol < (first_tol := _preview_tol(sde, options)):
        coarse = fit(sde, t_end, first_tol, Options(solver="low-rank"), part(report, 0, 0.1), verify=False)
        laws = replace(coarse.laws, remedy="It is a coarse first result.")  # type: ignore[type-var]
        on_update(replace(coarse, tol=tol, _laws=laws))
        report = part(report, 0.1, 1)
    # Whoever watches the progress wants all the work to be done under it.
    return fit(sde, t_end, tol, options, report, defer=report is silent)


@one_blas_thread
def fit(
    sde: SDE,
    t_end: float,
    tol: float,
    options: Options,
    report: Report,
    *,
    verify: bool = True,
    defer: bool = False,
) -> Solution:
    """`solve` in up to three dimensions, for checked arguments, without its warning.

    With `defer`, exit times that are within the tolerance come back before the survivors have their models.
    """
    started = time.perf_counter()
    options.require_suited(sde)
    problem = Problem.of(sde, t_end, tol)
    pilots = Pilots(problem, part(report, 0, 0.6), tails=verify and not options.by_hand)
    method_for(options, sde, tol)  # It may refuse the noise, and should do so before any work.

    def planned(pilot: Pilot, report: Report) -> list[Window]:
        # Models need not follow a pilot more closely than that is known to be right.
        aim = replace(pilot.problem, tol=max(tol, min(pilot.unresolved / 2, PREVIEW_TOL)))
        return Planner(aim, pilot, method_for(options, sde, aim.tol), options, report).run()

    pilot = pilots.first()
    pilot_error, windows = 3 * pilot.accuracy + pilot.unresolved, None
    if options.counts or not verify:
        windows = planned(pilot, part(report, 0.4, 1))
        # The pilot's own error hardly matters beside that of a model which is far too small.
        verify = verify and _error(windows) < max(2 * tol, 30 * pilot_error)
    if verify:
        better, pilot_error = pilots.verified(pilot)
        windows, pilot = windows if better is pilot else None, better

    @one_blas_thread
    def laws(report: Report = silent) -> WindowedLaws:
        return _judged(pilot, pilot_error, windows or planned(pilot, report), options)

    deferred = defer and pilot.exits and pilot_error + problem.inherited + _guessed(pilot) < tol / 2
    found = cache(laws) if deferred else laws(part(report, 0.6, 1))
    seconds = time.perf_counter() - started
    return Solution(sde, t_end, tol, found, pilot.exits, {}, seconds, LineCurrent(sde, t_end))


def _judged(pilot: Pilot, pilot_error: float, windows: list[Window], options: Options) -> WindowedLaws:
    problem, sde = pilot.problem, pilot.problem.sde
    model_error = _error([window for window in windows if window.start < pilot.covered_until] or windows[:1])
    guessed = _guessed(pilot)
    unseen = problem.inherited + problem.space.overhang + guessed
    estimate, model_at_fault = min(model_error + pilot_error + unseen, 1.0), model_error > 3 * pilot_error
    remedy = _remedy(sde, options, model_at_fault)
    if guessed:
        remedy = BEYOND_THE_TABLE
    elif problem.inherited > estimate / 2:
        remedy = poor_start(problem.inherited)
    elif pilot.remedy and pilot.unresolved > problem.tol / 2:
        remedy = pilot.remedy
    elif model_at_fault and not max(windows, key=lambda window: window.error).report.converged:
        remedy = "The optimiser stopped short of the best model of this size. " + remedy
    exits = pilot.exits and replace(pilot.exits, late_errors=pilot.late_errors(pilot.exits.times))
    index = tail_index(sde, problem.t_end)
    return WindowedLaws(
        sde, tuple(windows), estimate, index, remedy, unseen + pilot.unresolved, exits, options.by_hand
    )


def _guessed(pilot: Pilot) -> float:
    problem, tails = pilot.problem, np.arange(0.005, 0.5, 0.01)
    if not isinstance(problem.sde.drift, TableDrift):
        return 0.0
    spans = pilot.spans(
        np.linspace(problem.t_min, max(pilot.covered_until, problem.t_min), 9), tails.tolist()
    )
    x = np.moveaxis(spans, 1, 0).reshape(9, -1)
    return guessed_share(problem.sde, x, np.ones_like(x))


def _preview_tol(sde: SDE, options: Options) -> float:
    """0 where a first result would not resemble the model that was asked for."""
    if not sde.has_potential:
        return 0 if options.in_user_units else PREVIEW_TOL
    return 0 if options.in_user_units or options.by_hand else LINE_PREVIEW_TOL


def _error(windows: list[Window]) -> float:
    return max(window.error for window in windows)


def _remedy(sde: SDE, options: Options, model_at_fault: bool) -> str:
    changes = {
        "raise m": options.counts,
        marked("change `eta`"): options.eta is not None,
        marked("widen `domain`"): options.domain is not None,
        "use more windows": options.windows,
        Term('use solver="auto"'): options.solver != "auto",
    }
    if model_at_fault and options.in_user_units and sde.noise_terms.tail_index < np.inf:
        return marked("A box cannot hold power-law tails: leave out `eta` and `domain`.")
    if model_at_fault and any(changes.values()):
        advice = [name for name, given in changes.items() if given]
        return Message(remedies=[*advice, Term("leave them to be chosen")])
    return marked(
        "The law has finer detail than the budget allows: raise `tol`, shorten `t_end`, or use more noise."
    )
