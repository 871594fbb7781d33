"""With Brownian noise on a line, the backward equation is solved by integrals of the potential.

With the stationary density π and the resistance R(u) = ∫ du/(D π) from u to the high wall, the time that a
path from u spends at v is π(v) · R(max(u, v)) · P(from min(u, v), the high wall comes first). All is done in
logarithms and without subtraction, so a barrier of any height keeps its relative precision.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import StateSpace
from psdviz.sde.errors import InputError
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.start import parts_inside
from psdviz.sde.grid.steady.potential import log_density, log_pieces, log_resistivity
from psdviz.sde.passage.kramers import kramers
from psdviz.sde.passage.moments import Moments

# How far the space's coordinate goes from the start: towards an end, and towards infinity.
TO_AN_END, TO_INFINITY = 200.0, 40.0
# Beyond its last hill, a log density that is this far down, or up, decides nothing more.
DEPTH = 60.0
# A tail that falls more slowly than this in w has no finite integral.
LEAST_FALL = 1e-3
# Of the Legendre rule over a start's quantiles.
START_POINTS = 400


def by_quadrature(sde: SDE, space: StateSpace, points: int) -> Moments:
    """On a grid of so many `points`."""
    (axis,), absorbing = space.axes, space.absorbing[0]
    starts, weights = _start_rule(sde)
    starts = np.clip(axis.to_line(starts), *axis.limits)
    centre = float(np.median(starts))
    frame = Frame(np.array([[centre]]), np.zeros((1, 1)), (axis,))
    reach = np.where(np.isfinite(axis.bounds), TO_AN_END, TO_INFINITY) * [-1, 1]
    ends = np.clip(reach, *(axis.limits - centre))
    u = _grid(_trimmed(sde, frame, _grid(ends, 2**12), absorbing, starts - centre), points)
    log = log_density(sde, frame, u)
    resistivity = log_resistivity(sde, frame, u, log)
    if not np.isfinite(log + resistivity).all():
        place = frame.to_state(0, u[np.argmin(np.where(np.isfinite(log + resistivity), np.inf, np.abs(u)))])
        raise InputError(
            f"The drift or sigma is undefined, or sigma is zero, near x = {place:.3g}, where paths can go.",
            "drift",
        )
    # The formulas want an absorbing wall on the high side.
    way = 1 if absorbing[1] else -1
    mean, std, first, last = _moments(
        way * u[::way], log[::way], resistivity[::way], absorbing.all(), way * (starts - centre), weights
    )
    found = Moments(mean, std, np.array([[first, last][::way]]) * absorbing)
    return replace(found, **kramers(frame, u, log, resistivity, absorbing)) if np.isfinite(mean) else found


def _grid(ends: Array, points: int) -> Array:
    """Closest together at the start."""
    low, high = np.arcsinh(4 * ends)
    return np.sinh(np.linspace(low, high, points)) / 4


def _trimmed(sde: SDE, frame: Frame, u: Array, absorbing: Array, starts: Array) -> Array:
    """The ends, without far stretches whose huge potential would only cost precision."""
    log, ends, middle = log_density(sde, frame, u), u[[0, -1]], np.abs(u).argmin()
    for side, way in enumerate((-1, 1)):
        path, ahead = u[middle::way], log[middle::way]
        # Far enough out, a formula may overflow.
        usable = np.minimum.accumulate(np.abs(ahead - ahead[0]) < 1e12)
        if absorbing[side] or usable.sum() < 2:
            continue
        path, ahead = path[usable], ahead[usable]
        beyond_start = way * path > (way * starts).max()
        top, bottom = np.maximum.accumulate(ahead), np.minimum.accumulate(ahead)
        falls = np.maximum.accumulate(ahead[::-1])[::-1] < top - DEPTH
        rises = (np.minimum.accumulate(ahead[::-1])[::-1] > bottom + DEPTH) & (ahead[-1] > 1e3 + ahead[0])
        if (settled := (falls | rises & (ahead.argmax() == len(ahead) - 1)) & beyond_start).any():
            ends[side] = path[settled.argmax()]
    return ends


def _start_rule(sde: SDE) -> tuple[Array, Array]:
    nodes, rule = special.roots_legendre(START_POINTS)
    inside = [
        sde.boundaries[0, side].position if (0, side) in sde.boundaries else end
        for side, end in enumerate((-np.inf, np.inf))
    ]

    def of(law: Any) -> tuple[Array, Array]:
        if isinstance(law, Point):
            return law.x, np.ones(1)
        below, up_to = law.cdf(np.array(inside))
        return law.ppf(below + (up_to - below) * (nodes + 1) / 2), rule / 2

    shares, rules = zip(*((share, of(law)) for share, law in parts_inside(sde)), strict=True)
    return np.concatenate([x for x, _ in rules]), np.concatenate(
        [s * w for s, (_, w) in zip(shares, rules, strict=True)]
    )


def _moments(
    u: Array, log: Array, resistivity: Array, two_walls: bool, starts: Array, weights: Array
) -> tuple[float, float, float, float]:
    """The mean, the standard deviation, and the chances of the first and the last end."""

    def at_starts(logs: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(scipy.interpolate.CubicSpline(u, logs)(starts.clip(u[0], u[-1])))

    from_low, to_high = _up_to(resistivity, u), _onwards(resistivity, u)
    total = np.logaddexp(from_low, to_high)
    escapes = np.isfinite(from_low[0]) and not two_walls and not _falls(log, u)
    low, high = (
        (to_high - total, from_low - total) if two_walls or escapes else (np.full_like(u, -np.inf), 0 * u)
    )
    chance = float(np.clip(weights @ at_starts(high), 0, 1))

    def occupation(source: Array) -> tuple[Array, Array]:
        """The logs of the source's expected integral along a path, and of its slope over 1/(D π)."""
        behind, ahead = _up_to(high + source, u), _onwards(to_high + source, u)
        against = _onwards(low + source, u) if two_walls else low
        with np.errstate(divide="ignore", invalid="ignore"):
            slope = np.maximum(behind, against) + np.log(-np.expm1(-np.abs(behind - against) - 1e-12))
        return np.logaddexp(to_high + behind, high + ahead), slope

    time, slope = occupation(log)
    if escapes or not np.isfinite(time).all():
        return np.inf, np.inf, 1 - chance, chance
    # By Itô's formula, the variance gathers at the rate 2 D T′² along the path.
    variance, times = occupation(np.log(2) + 2 * slope + resistivity)[0], at_starts(time)
    if not np.isfinite(mean := float(weights @ times)):
        raise InputError("The mean exit time is beyond 1e308. Use more noise, or a lower barrier.", "sigma")
    if not np.isfinite(variance).all():
        return mean, np.inf, 1 - chance, chance
    spread = weights @ (at_starts(variance - 2 * np.log(mean)) + np.square(times / mean - 1))
    return mean, mean * float(np.sqrt(spread)), 1 - chance, chance


def _falls(logs: Array, u: Array) -> bool:
    return bool(np.isfinite(_beyond(logs, u)))


def _beyond(logs: Array, u: Array) -> float:
    """The log of the integral before the first point, where the integrand goes on as an exponential."""
    inner = max(np.searchsorted(np.abs(u - u[0]), min(1.0, np.ptp(u) / 20)), 1)
    fall = (logs[inner] - logs[0]) / abs(u[inner] - u[0])
    return float(logs[0] - np.log(fall)) if fall > LEAST_FALL else np.inf


def _up_to(logs: Array, u: Array) -> Array:
    return np.logaddexp.accumulate(np.append(_beyond(logs, u), log_pieces(logs, u)))


def _onwards(logs: Array, u: Array) -> Array:
    return _up_to(logs[::-1], u[::-1])[::-1]
