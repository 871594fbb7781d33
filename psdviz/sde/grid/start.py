"""Put an initial law on a first mesh."""

from typing import Any

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.grid.adaptation import Mesh, jump_reach, max_cells
from psdviz.sde.grid.densities import on_its_axis
from psdviz.sde.grid.frame import Frame, HalfLine, to_line

# A law narrower than this share of its distance from 0 falls between floating-point numbers.
NARROWEST = 1e-11


def density_on(law: Any, mesh: Mesh, t: float) -> Array:
    """The density of u under `law`, on the mesh at time t."""
    jets = [mesh.frame.jet(axis, grid, t) for axis, grid in enumerate(mesh.grids)]
    density = law.pdf(lattice_points([jet[0] for jet in jets])).reshape([len(grid) for grid in mesh.grids])
    for axis, (jet, grid) in enumerate(zip(jets, mesh.grids, strict=True)):
        density = density * on_its_axis(jet[1] + 0 * grid, axis, len(jets))[0]
    return density


def first_mesh(sde: SDE, law: Any, half_line: HalfLine | None, accuracy: float) -> Mesh:
    # Noise that grows with x makes heavy tails too, unless the logarithm of a half-line absorbs them.
    stretched = (
        sde.forcing.jumps
        or getattr(law, "heavy_tailed", False)
        or bool(sde.forcing.formula and not half_line)
    )
    levels = np.array([accuracy / 30, 0.16, 0.5, 0.84, 1 - accuracy / 30])
    if half_line:
        outside = float(law.cdf(half_line.end))
        levels = outside + (1 - outside) * levels if half_line.side > 0 else outside * levels
    centres, scales, grids = [], [], []
    for axis in range(sde.dim):
        quantiles = law.marginal(axis).ppf(levels)
        if quantiles[3] - quantiles[1] < NARROWEST * abs(quantiles[2]):
            raise InputError(
                f"The law is too narrow for floating-point numbers near {AXES[axis]} = {quantiles[2]:g}. "
                "Measure from there, or use more noise.",
                "initial",
            )
        w = to_line(quantiles, half_line)
        centres.append(w[2])
        scales.append((w[3] - w[1]) * (1.0 if stretched else 0.5))
        ends = (w[[0, -1]] - w[2]) / scales[-1] * 1.25
        if sde.forcing.jumps:
            ends = np.maximum(np.abs(ends), jump_reach(sde, accuracy)) * [-1, 1]
        low, high = np.arcsinh(ends) if stretched else ends
        step = (0.4 if sde.dim == 1 else 0.6) * (accuracy / 1e-5) ** 0.08 * (0.4 if stretched else 1.0)
        # The offset keeps cells off round numbers, where a formula like sin(x)/x is undefined.
        grids.append(np.linspace(low, high, min(int((high - low) / step) + 2, max_cells(sde))) + 0.137 * step)
    frame = Frame(
        np.array(centres)[:, None], np.log(scales)[:, None], stretched=stretched, half_line=half_line
    )
    return Mesh(frame, tuple(grids))


def blurred(sde: SDE, point: Point, t_min: float, accuracy: float) -> Normal:
    """A Gaussian so much narrower than the law at `t_min` that nobody can tell it from the point there."""
    spread = _short_time_spread(sde, point.x, t_min)
    if not (spread > 0).all():
        axis = np.argmin(spread > 0)
        raise InputError(
            f"No noise reaches {AXES[axis]} from this point, so the law has no density. Add noise, or start "
            "from a Normal.",
            "initial",
        )
    return Normal(point.x, spread * np.sqrt(accuracy))


def _short_time_spread(sde: SDE, x: Array, t: float) -> Array:
    """By linearisation, up to the time at which the drift starts to squeeze or stretch the law."""
    forcing, diffusion = sde.forcing, np.zeros((sde.dim, sde.dim))
    for pair, value in forcing.diffusion(list(x)).items():
        diffusion[pair] = value
    if not np.isfinite(diffusion).all():
        raise InputError(f"sigma is undefined at the start, x = {x[0]:g}.", "sigma")
    while True:
        width = max(np.sqrt(2 * t * diffusion.max()), forcing.jump_scale * t ** (1 / forcing.alpha))
        if width == 0:
            return np.zeros(sde.dim)
        # One-sided differences also see a coupling of second order, such as y² at y = 0.
        nearby = sde.drift_at(x + width * np.vstack([np.full(sde.dim, 1e-3), np.eye(sde.dim)]), t / 2)
        jacobian = np.nan_to_num((nearby[1:] - nearby[0]).T / width, posinf=0, neginf=0)
        jacobian *= [[_depends(sde, row, column) for column in range(sde.dim)] for row in range(sde.dim)]
        if t * np.abs(linalg.eigvals(jacobian)).max() < 0.3:
            break
        t /= 4
    if forcing.jumps:
        return np.full(sde.dim, width)
    flows = [linalg.expm(jacobian * t * fraction) for fraction in (0.1, 0.5, 0.9)]
    return np.sqrt(
        np.maximum(2 * t * np.mean([(flow @ diffusion @ flow.T).diagonal() for flow in flows], axis=0), 0)
    )


def _depends(sde: SDE, row: int, column: int) -> bool:
    return not sde.formulas or AXES[column] in sde.formulas[row].variables
