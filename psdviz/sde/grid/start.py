"""Put an initial law on a first mesh."""

import itertools
from typing import Any

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.errors import NORMAL_START, InputError
from psdviz.sde.grid.adaptation import jump_reach
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh

# A law narrower than this share of its distance from 0 falls between floating-point numbers.
NARROWEST = 1e-11
# In widths of the start.
FAR_JUMPS = 12


def first_mesh(stepper: Stepper, law: Any, spaces: tuple[Space, ...], accuracy: float, edge: float) -> Mesh:
    """It reaches beyond the tail probability `edge`."""
    sde, noise = stepper.sde, stepper.sde.noise_terms
    stretched = _has_heavy_tails(sde, law, spaces)
    levels = np.array([edge / 30, 0.16, 0.5, 0.84, 1 - edge / 30])
    centres, scales, grids = [], [], []
    for axis, space in enumerate(space.at(0.0) for space in spaces):
        marginal = law.marginal(axis)
        below, up_to = marginal.cdf(np.array(space.bounds)) if space.is_bounded else (0.0, 1.0)
        quantiles = marginal.ppf(below + (up_to - below) * levels)
        if quantiles[3] - quantiles[1] < NARROWEST * abs(quantiles[2]):
            raise InputError(
                f"The law is too narrow for floating-point numbers near {AXES[axis]} = {quantiles[2]:g}. "
                "Measure from there, or use more noise.",
                "initial",
            )
        w = np.clip(space.to_line(quantiles), *space.limits)
        centres.append(w[2])
        scales.append((w[3] - w[1]) * (1.0 if stretched else 0.5))
        ends = (w[[0, -1]] - w[2]) / scales[-1] * 1.25
        if sde.walls:
            # A wall's tail is long already.
            ends = np.where([space.is_bounded and end.is_wall for end in space.ends], ends / 1.25, ends)
        elif noise.tail_index < np.inf:
            ends = np.maximum(np.abs(ends), jump_reach(sde, accuracy)) * [-1, 1]
        landings = np.clip(space.to_line(noise.landing_range(axis, quantiles, edge)), *space.limits) - w[2]
        ends = np.array([min(ends[0], *landings / scales[-1]), max(ends[1], *landings / scales[-1])])
        low, high = np.arcsinh(ends) if stretched else ends
        step = stepper.first_spacing * (accuracy / 1e-5) ** 0.08 * (0.4 if stretched else 1.0)
        if space.is_bounded and space.has_wall and not stretched:
            step = min(step, step / scales[-1])
        # The offset keeps cells off round numbers, where a formula like sin(x)/x is undefined.
        grids.append(
            np.linspace(low, high, min(int((high - low) / step) + 2, stepper.max_cells)) + 0.137 * step
        )
    frame = Frame(np.array(centres)[:, None], np.log(scales)[:, None], spaces, stretched=stretched)
    return Mesh(frame, tuple(grids)).closed_up(0.0)


def _has_heavy_tails(sde: SDE, law: Any, spaces: tuple[Space, ...]) -> bool:
    """Noise that grows with x makes them too. A logarithm absorbs them, unless they are made by jumps.

    Jumps that are far longer than the start is wide count too.
    """
    bulk = [law.marginal(axis).ppf(np.array([0.16, 0.84])) for axis in range(sde.dim)]
    spreads = [np.ptp(sde.noise_terms.landing_range(a, x, 0.01)) / np.ptp(x) for a, x in enumerate(bulk)]
    if sde.noise_terms.tail_index < np.inf or max(spreads) > FAR_JUMPS:
        return True
    if sde.walls or any(space.is_bounded for space in spaces):
        return law.heavy_tailed and not sde.walls
    if law.heavy_tailed or sde.dim == 1:
        return law.heavy_tailed or sde.noise_terms.varies_in_space
    ways = np.array(list(itertools.product((-1, 1), repeat=sde.dim))).T
    near, far = (sde.noise_terms.diffusion(list(r * ways), 1.0).values() for r in (1e6, 1e12))
    return any(
        np.nanmax(np.abs(b), initial=0) > 1e3 * np.nanmax(np.abs(a), initial=0)
        for a, b in zip(near, far, strict=True)
    )


def blurred(problem: Problem, point: Point, accuracy: float) -> Normal:
    """A Gaussian so much narrower than the law at `t_min` that nobody can tell it from the point there."""
    sde, t_min, x = problem.sde, problem.t_min, point.x
    bounds = np.array(
        [space.at(0.0).bounds if space.is_bounded else (-np.inf, np.inf) for space in problem.space.axes]
    )
    room = np.abs(bounds - x[:, None]).min(axis=1)
    if not room.all():
        # On a wall where the noise vanishes, only the drift can take the first step.
        quiet = (room == 0) & (sde.noise_terms.diffusion_at(x, t_min).diagonal() == 0)
        x = np.where(quiet, x + sde.drift_at(x[None], t_min / 2)[0] * t_min * accuracy, x)
    spread = _short_time_spread(sde, x, t_min)
    if not (spread > 0).all():
        axis = np.argmin(spread > 0)
        raise InputError(
            f"No noise reaches {AXES[axis]} from this point, so the law has no density.",
            "initial",
            ["add noise", NORMAL_START],
        )
    return Normal(x, np.minimum(spread, np.where(room > 0, 2 * room, np.inf)) * np.sqrt(accuracy))


def _short_time_spread(sde: SDE, x: Array, t: float) -> Array:
    """By linearisation, up to the time at which the drift starts to squeeze or stretch the law."""
    noise, diffusion = sde.noise_terms, sde.noise_terms.diffusion_at(x, t / 2)
    if not np.isfinite(diffusion).all():
        raise InputError(f"sigma is undefined at the start, x = {x[0]:g}.", "sigma")
    while True:
        width = max(np.sqrt(2 * t * diffusion.max()), noise.jump_width(t))
        if width == 0:
            return np.zeros(sde.dim)
        # One-sided differences also see a coupling of second order, such as y² at y = 0.
        nearby = sde.drift_at(x + width * np.vstack([np.full(sde.dim, 1e-3), np.eye(sde.dim)]), t / 2)
        jacobian = np.nan_to_num((nearby[1:] - nearby[0]).T / width, posinf=0, neginf=0)
        jacobian *= [[_depends(sde, row, column) for column in range(sde.dim)] for row in range(sde.dim)]
        if t * np.abs(linalg.eigvals(jacobian)).max() < 0.3:
            break
        t /= 4
    if noise.jump_width(t):
        return np.full(sde.dim, width)
    flows = [linalg.expm(jacobian * t * fraction) for fraction in (0.1, 0.5, 0.9)]
    return np.sqrt(
        np.maximum(2 * t * np.mean([(flow @ diffusion @ flow.T).diagonal() for flow in flows], axis=0), 0)
    )


def _depends(sde: SDE, row: int, column: int) -> bool:
    return not sde.formulas or AXES[column] in sde.formulas[row].variables
