"""What a line's equation does far out, which decides what exists: a return, a stationary law, a moment.

It is read from the powers by which the drift and the noise grow, so no unit and no start enters.
"""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space

# The two distances at which the equation is read, in sizes of the start, and the points at each.
DISTANCES, POINTS = np.array([1e15, 1e30]), 32
# Towards a finite end other than 0, rounding allows only these shares of its position.
NEAR_AN_END = np.array([1e-7, 1e-11])
# A drift that oscillates is averaged at this distance, over so many points.
AVERAGED_AT, AVERAGED_POINTS = 1e6, 4096
SIZES = 10.0 ** np.arange(-100, 101, 2)
# Powers this close together are equal, and a tail that falls faster than the last is no power law.
SAME_POWER, STEEPEST = 2e-3, 100.0


@dataclass(frozen=True)
class FarField:
    """One end of the line."""

    # Whether a path that has gone far that way surely comes back.
    returns: bool = True
    # A stationary law's tail there falls with this power. There is none unless it is above 0, and if it is
    # None, only the law itself can tell.
    tail_index: float | None = np.inf
    # The time to come back has the moments below this order.
    return_order: float = np.inf


def far_field(sde: SDE, space: Space, side: int) -> FarField:
    if space.ends[side].is_wall:
        return FarField()
    x, distances, away = _probes(sde, space, side)
    drift, diffusion, homing = _coefficients(sde, x, distances, side, away)
    # As rates at which the logarithm of the distance is pulled back and is spread.
    with np.errstate(all="ignore"):
        pull = (1 - 2 * side) * _mean_drift(sde, space, side, x, drift) / distances
        spread = np.median(diffusion, axis=1) / distances**2
        balance = pull / spread + away
        pull_slowing, spread_slowing, homing_slowing = (
            -away * np.diff(np.log(np.abs(rate)))[0] / np.diff(np.log(distances))[0]
            for rate in (pull, spread, homing)
        )
    if homing[1] > 0 and not homing_slowing > SAME_POWER:
        return FarField(tail_index=None if away > 0 else np.inf)
    jump_index = min((term.tail_index_towards(side) for term in sde.noise_terms.jumps), default=np.inf)
    jump_index = jump_index if away > 0 else np.inf
    drift_rules = pull[1] != 0 and not np.abs(balance[1]) < max(2 * np.abs(balance[0]), SAME_POWER)
    if jump_index < np.inf and not drift_rules and balance[1] < STEEPEST:
        if jump_index <= 2:
            return FarField(True, 0.0, 0.5)
    elif drift_rules or np.isnan(balance[1]):
        if not pull[1] > 0:
            return FarField(False, -np.inf, 0.0)
        slowing = np.nan_to_num(pull_slowing, nan=-np.inf, neginf=-np.inf)
        order = jump_index / slowing if slowing > SAME_POWER else np.inf
        return FarField(True, round(jump_index - slowing, 3), round(order, 3))
    # The drift and the noise are of one size, as for a Bessel process or geometric Brownian motion.
    power, slowing = round(float(balance[1]), 3), round(float(spread_slowing), 3)
    order = min(power, jump_index) / slowing if slowing > 0 else np.inf if power > 0 or slowing < 0 else 0.5
    index = min(power, jump_index) - slowing
    return FarField(power >= 0, (index if (index < STEEPEST and away > 0) or index <= 0 else np.inf), order)


def _probes(sde: SDE, space: Space, side: int) -> tuple[Array, Array, int]:
    """States (2, points), their distances, and whether those grow or shrink towards the end."""
    outward, end = 2 * side - 1, space.bounds[side]
    scatter = np.exp(np.linspace(-0.01, 0.01, POINTS))
    if np.isinf(end):
        distances = start_size(sde) * DISTANCES
        return outward * np.outer(distances, scatter), distances, 1
    distances = abs(end) * NEAR_AN_END if end else start_size(sde) / DISTANCES
    return end - outward * np.outer(distances, scatter), distances, -1


def start_size(sde: SDE) -> float:
    places = [
        law.x if isinstance(law, Point) else law.ppf(np.array([0.16, 0.84])) for _, law in sde.initial.parts()
    ]
    return float(np.abs(sde.noise_terms.landing_range(0, np.concatenate(places), 0.16)).max()) or _own_size(
        sde
    )


@np.errstate(all="ignore")
def _own_size(sde: SDE) -> float:
    """For a start at 0: about how far from it the drift first outweighs the noise, or else 1."""
    noise, x = sde.noise_terms, np.outer(SIZES, [-1, 1])
    jumping = np.array([noise.spreading_rate(np.zeros(1), 0.0, size) for size in SIZES]) if noise.jumps else 0
    spreading = np.max(noise.diffusion([x], 0.0).get((0, 0), 0.0) / x**2, axis=1) + jumping
    outweighs = np.abs(sde.drift_at(x.ravel()).reshape(x.shape) / x).max(axis=1) > spreading
    return float(SIZES[outweighs.argmax()]) if outweighs.any() and not outweighs[0] else 1.0


def _coefficients(sde: SDE, x: Array, distances: Array, side: int, away: int) -> tuple[Array, Array, Array]:
    """Jumps up to half the distance count as drift and diffusion. Longer ones inwards bring a path home."""
    with np.errstate(all="ignore"):
        drift = sde.drift_at(x.ravel()).reshape(x.shape)
        diffusion = sde.noise_terms.diffusion([x], 0.0).get((0, 0), 0.0) + 0 * x
    homing, z = np.zeros(2), np.outer(distances, [-1e100, -0.5, 0, 0.5, 1e100])
    for term in sde.noise_terms.jumps:
        moments = term.rate([x[:, 0]], 0.0) * term.jump_moments(0, x[:, 0], z, distances / 2).transpose(
            0, 2, 1
        )
        mean, sizes = moments[1, 1:3].sum(axis=0), np.abs(moments[1, 1:3]).sum(axis=0)
        drift = drift + (mean * (np.abs(mean) > SAME_POWER * sizes))[:, None]
        diffusion = diffusion + moments[2, 1:3].sum(axis=0)[:, None] / 2
        homing += moments[0, side - 1] * (away < 0 or term.tail_index == np.inf)
    return drift, diffusion, homing


def _mean_drift(sde: SDE, space: Space, side: int, x: Array, drift: Array) -> Array:
    """At the two distances. Under a smooth window, evenly spaced values average any oscillation exactly."""
    if np.isfinite(space.bounds[side]) or not np.ptp(np.sign(np.nan_to_num(drift)), axis=1).any():
        return np.median(drift, axis=1)
    shares = np.linspace(-6, 6, AVERAGED_POINTS)
    nearer = x[0, 0] * AVERAGED_AT / DISTANCES[0] * (1 + shares / 60)
    values = sde.drift_at(nearer)[:, 0] + (drift - sde.drift_at(x.ravel()).reshape(x.shape))[0, 0]
    resistance = 1 / np.maximum(sde.noise_terms.diffusion([nearer], 0.0).get((0, 0), 1.0), 1e-300)
    mean = np.average(values, weights=np.exp(-(shares**2) / 2) * resistance)
    return np.full(2, mean if abs(mean) > 1e-5 * np.abs(values).max() else 0.0)
