"""How a quantity of an equation depends on one of its parameters."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, ToleranceWarning
from psdviz._core.progress import Report
from psdviz._core.study import Row, Running, Study, run_study
from psdviz.sde.equation.problem import checked_tol
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.studies.common import sweep
from psdviz.sde.studies.quantities import QUANTITIES, MeanOfFunction, Quantity
from psdviz.sde.studies.varying import varied


def parameter_sweep(
    sde: SDE,
    parameter: str,
    values: ArrayLike,
    quantity: str | Callable[[Array], ArrayLike],
    *,
    t: float | None = None,
    axis: int = 0,
    interval: tuple[float | None, float | None] = (None, None),
    side: str | None = None,
    tol: float = 1e-3,
    **running: Unpack[Running],
) -> Study:
    """A quantity of the equation at each value of one parameter.

    Parameters
    ----------
    sde : SDE
        The equation. All else in it stays as it is.
    parameter : str
        A name in `sde.parameters`; or the noise's "sigma", "alpha", "scale" or "rate". In several dimensions
        "sigma" is that of every axis with noise, and "sigma_y" that of one. If a parameter has taken such a
        name, write "noise.sigma".
    values : array_like
        Up to 500 values of the parameter.
    quantity : str or callable
        "density", "mean", "std", "variance", "probability", "velocity", "exit_time" (its mean),
        "exit_probability", "gap" (the spectral one) or "correlation_time"; or a function f, for E f(X).
    t : float, optional
        The time of the law. By default it is the stationary one. The exit is always taken over all time.
    axis : int, optional
        The axis that is measured.
    interval : (low, high), optional
        For "probability". An end may be None.
    side : {"low", "high"}, optional
        The wall, for "exit_probability".
    tol : float, optional
        The tolerance of each solve.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns parameter, value, error (a rough absolute one), doubtful, and note, which says why. Where the
        equation has no such value it is NaN or infinite, and doubtful. If any is doubtful, there is a
        `ToleranceWarning`. For "density" the value is the number of peaks, and there are peaks and law. For
        "exit_time" there is kramers, his estimate.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point
    >>> from psdviz.sde.studies import parameter_sweep
    >>> study = parameter_sweep(SDE("-x/2", Brownian(1), Point(0)), "sigma", [1, 2, 3], "std")
    >>> study.table["value"].round(2).tolist()
    [1.0, 2.0, 3.0]
    """
    require_equation(sde)
    symbol, equation = varied(sde, parameter)
    cases = sweep("values", values, ())
    if np.ndim(axis):
        raise InputError(f"axis must be one whole number, not {axis!r:.40}.", "axis")
    t = None if t is None else checks.positive("t", t)
    options = t, checks.axes(axis, sde.dim)[0], checked_tol(tol, sde.dim), _ends(interval), side
    measured = (
        MeanOfFunction(*options, quantity)
        if callable(quantity)
        else QUANTITIES[checks.choice("quantity", quantity, QUANTITIES)](*options)
    )
    measured.require_suited(sde)
    details = {
        "parameter": symbol,
        "values": tuple(cases),
        "quantity": "expectation" if callable(quantity) else quantity,
        "label": measured.label(sde),
        "t": t,
        "tol": measured.tol,
        "survivors": sde.absorbs and t is not None,
    }
    study = run_study("parameter_sweep", partial(_at, equation, measured), cases, details=details, **running)
    if message := doubts(study):
        warnings.warn(f"{message} The table's doubtful and note have each.", ToleranceWarning, stacklevel=2)
    return study


def doubts(study: Study) -> str:
    """How many points of a sweep are in doubt or have no value, each with the first one's reason."""
    sentences = []
    for has_value, state in ((True, "in doubt"), (False, "without a value")):
        rows = [row for row in study.rows if row["doubtful"] and np.isfinite(row["value"]) == has_value]
        if rows:
            place = f"{study.details['parameter']} = {rows[0]['parameter']:.4g}"
            count = f"{len(rows)} of {study.total} points {'is' if len(rows) == 1 else 'are'}"
            sentences.append(f"{count} {state}. At {place}: {rows[0]['note']}")
    return " ".join(sentences)


def _ends(interval: Any) -> tuple[float, float]:
    if np.shape(interval) != (2,):
        raise InputError(f"interval must be (low, high), not {interval!r:.40}.", "interval")
    filled = [far if end is None else end for end, far in zip(interval, (-np.inf, np.inf), strict=True)]
    low, high = checks.real_array("interval", filled).tolist()
    if not low < high:
        raise InputError(f"interval must have low < high, not {interval!r:.40}.", "interval")
    return low, high


def _at(equation: Callable[[float], SDE], quantity: Quantity, value: float, report: Report) -> list[Row]:
    interrupted = False

    def watched(fraction: float, message: str) -> None:
        """An error from the user's `progress` must stop the sweep, and not pass for the case's own."""
        nonlocal interrupted
        interrupted = True
        report(fraction, message)
        interrupted = False

    try:
        row = quantity.of(equation(value), watched)
    except ValueError as error:
        if interrupted or getattr(error, "argument", "") == "f":
            raise
        row = quantity.missing(str(error))
    return [{"parameter": value, **row}]
