"""Where a one-dimensional law can live: the ends of its state space, and Feller's test of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.initial import Point, Start
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import HalfLine, Line, Space
from psdviz.sde.errors import InputError

# The share of `tol` that a start may have beyond the end of its half-line.
OVERHANG = 0.25


@dataclass(frozen=True)
class StateSpace:
    axes: tuple[Space, ...]
    # The start's mass beyond the half-line's end, which is left out.
    overhang: float = 0.0
    # The nearest points below and above the start where the drift is infinite or stops being defined.
    poles: tuple[float, float] = (-np.inf, np.inf)
    # Whether the process can reach the half-line's end. It may still be too unlikely to by the horizon.
    end_is_reachable: bool = False

    def reachable(self, dim: int) -> Array:
        """Which ends (d, 2) the process can reach."""
        return np.isfinite([space.bounds for space in self.axes]) & self.end_is_reachable


def reaching(space: Space, subject: str) -> InputError:
    end = next(filter(np.isfinite, space.bounds))
    return InputError(
        f"{subject} reaches the end of its half-line, x = {end:g}, where sigma vanishes (Feller's condition "
        "fails), and walls are not supported. Lower the noise or push harder away from it.",
        "sigma",
    )


def state_space(sde: SDE, tol: float) -> StateSpace:
    noise, lines = next(iter(sde.noise_terms.formulas), None), (Line(),) * sde.dim
    singularities = sde.formulas[0].singularities() if sde.dim == 1 and sde.formulas else []
    if not sde.noise_terms.is_local or not (noise or singularities):
        return StateSpace(lines)
    middle, size = _middle(sde.initial)
    if noise and noise([np.array(middle)], 0.0) == 0 and isinstance(sde.initial, Point):
        raise InputError(
            f"sigma is zero at the start, x = {middle:g}. Start where there is noise.", "initial"
        )
    zeros = [
        _nearest(
            [x for x in _roots(noise.zeros(), middle, size, side) if _is_zero(noise, x, -side * size)], middle
        )
        if noise
        else None
        for side in (-1, 1)
    ]
    poles = [
        _nearest([x for x in _roots(singularities, middle, size, side) if _is_pole(sde, x, size)], middle)
        for side in (-1, 1)
    ]
    ends = []
    for side, zero, pole in zip((1, -1), zeros, poles, strict=True):
        if zero is not None and (pole is None or abs(zero - middle) <= abs(pole - middle)):
            ends.append(HalfLine(zero, side))
        elif pole is not None and not _is_reached(sde, HalfLine(pole, side), size):
            ends.append(HalfLine(pole, side))
    bounds = (-np.inf if poles[0] is None else poles[0], np.inf if poles[1] is None else poles[1])
    if len(ends) == 2 and None not in zeros:
        raise InputError(
            f"sigma vanishes at {zeros[0]:g} and at {zeros[1]:g}, so the law lives on an interval. Only "
            "lines and half-lines are supported: write the equation for the logit of x.",
            "sigma",
        )
    if len(ends) != 1:
        return StateSpace(lines, poles=bounds)
    if not np.isfinite(sde.drift_at([middle], 1.0)).all():
        # The start is on the undefined side, which the pilot will report.
        return StateSpace(lines, poles=bounds)
    overhang = _mass_beyond(sde.initial, ends[0])
    if overhang <= OVERHANG * tol:
        return StateSpace((ends[0],), overhang, bounds, _is_reached(sde, ends[0], size))
    if noise and np.isfinite(noise([np.array(ends[0].end - ends[0].side * size * 1e-6)], 0.0)):
        return StateSpace(lines, poles=bounds)
    raise InputError(
        f"The equation lives on one side of x = {ends[0].end:g}, but the start has {overhang:.2g} of its "
        "mass on the other. Narrow the start, move it, or use a Point.",
        "initial",
    )


def _middle(initial: Start) -> tuple[float, float]:
    """The median of the heaviest part of the start, and a length that is typical of it."""
    _, law = max(initial.parts(), key=lambda part: part[0])
    low, middle, high = np.repeat(law.x, 3) if isinstance(law, Point) else law.ppf([0.16, 0.5, 0.84])
    return float(middle), float(max(abs(middle), high - low)) or 1.0


def _mass_beyond(initial: Start, half_line: HalfLine) -> float:
    def mass(law: Any) -> float:
        if isinstance(law, Point):
            return float(half_line.side * (law.x[0] - half_line.end) <= 0)
        below = float(law.cdf(half_line.end))
        return below if half_line.side > 0 else 1 - below

    return sum(weight * mass(law) for weight, law in initial.parts())


def _roots(
    functions: Sequence[Callable[[Array], Array]], middle: float, size: float, side: int
) -> list[float]:
    """The first zero of each function on one side of `middle`."""
    x = middle + side * size * np.geomspace(1e-9, 1e9, 2000)
    x = np.sort(np.append(x, [0.0] * bool(side * middle < 0)))[::side]
    roots = []
    for function in functions:
        with np.errstate(all="ignore"):
            values = function(x)
            # A value that has merely underflowed is no zero.
            exact = (values[1:] == 0) & (x[1:] == 0)
            crossings = np.flatnonzero((np.sign(values[:-1]) * np.sign(values[1:]) < 0) | exact)
            if crossings.size:
                low, high = x[crossings[0]], x[crossings[0] + 1]
                roots.append(
                    float(scipy.optimize.brentq(function, low, high, xtol=1e-300, rtol=1e-15, disp=False))
                )
    return roots


def _nearest(points: Sequence[float], middle: float) -> float | None:
    return min(points, key=lambda point: abs(point - middle), default=None)


def _is_zero(sigma: Formula, x: float, inwards: float) -> bool:
    """A part of a formula may change sign where the whole does not vanish, as in max(x, 0.1)."""
    far, near = np.abs(sigma([x + inwards * np.array([1e-6, 1e-12])], 1.0))
    return bool(near <= 0.9 * far)


def _is_pole(sde: SDE, x: float, size: float) -> bool:
    far, near = np.abs(sde.drift_at(x + size * np.outer([1e-5, 1e-9], [-1, 1]).ravel(), 1.0)).reshape(2, 2)
    return bool(not np.isfinite(near).all() or near.max() > 10 * far.max())


def _is_reached(sde: SDE, half_line: HalfLine, size: float) -> bool:
    """Feller's test, for coefficients that behave like powers of the distance y to the end.

    log y has drift (μ y − D) / y² and diffusion D / y². It arrives at −∞ if that drift points there and the
    clock, which runs at the rate |μ| / y + D / y², speeds up without bound.
    """
    distance = np.array([1e-9, 1e-12]) * max(abs(half_line.end), size)
    x = half_line.end + half_line.side * distance
    distance = np.abs(x - half_line.end)
    push = half_line.side * sde.drift_at(x, 1.0)[:, 0]
    diffusion = sde.noise_terms.diffusion([x], 1.0).get((0, 0), 0.0) + 0 * x
    clock = np.abs(push) / distance + diffusion / distance**2
    return bool(push[1] * distance[1] < diffusion[1] * (1 - 1e-3) and clock[1] > 1.5 * clock[0])
