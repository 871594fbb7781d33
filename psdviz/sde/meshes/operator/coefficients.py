"""Itô's formula: the coefficients of ∂q/∂t = −Σ ∂ₐ(vₐ q) + Σ ∂ₐ∂ᵦ(Dₐᵦ q) for the density q of u."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import erf

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.meshes.densities import on_its_axis
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh

# Larger rates act instantly anyway, and their squares must stay finite.
FASTEST = 1e100


@dataclass(frozen=True)
class Coefficients:
    """Where the equation is undefined they are 0, and `undefined` marks the place."""

    velocity: list[Array]
    diffusion: dict[tuple[int, int], Any]
    undefined: Array | None


def coefficients(
    sde: SDE, frame: Frame, u: Sequence[Array], t: Any, sign: Callable[[Array], Array] = np.sign
) -> Coefficients:
    """At coordinates and times that broadcast together."""
    with np.errstate(all="ignore"):
        x, jacobian, curvature, apparent = zip(
            *(frame.local_map(axis, u[axis], t) for axis in range(sde.dim)), strict=True
        )
        diffusion = {
            (a, b): value / (jacobian[a] * jacobian[b])
            for (a, b), value in sde.noise_terms.diffusion(x, t).items()
        }
        zeros = np.zeros(np.broadcast_shapes(np.shape(t), *(np.shape(axis) for axis in u)))
        velocity = [
            drift / jacobian[a] + (apparent[a] - diffusion.get((a, a), 0.0) * curvature[a]) + zeros
            for a, drift in enumerate(sde.drift_on(x, t, sign))
        ]
    if all(np.abs(part).max() < FASTEST for part in (*velocity, *diffusion.values())):
        return Coefficients(velocity, diffusion, None)
    undefined = np.any([np.isnan(part + zeros) for part in (*velocity, *diffusion.values())], axis=0)
    return Coefficients(
        [_tamed(part) for part in velocity], {key: _tamed(part) for key, part in diffusion.items()}, undefined
    )


def on_mesh(sde: SDE, mesh: Mesh, times: Array) -> Coefficients:
    """At several times, with shape (k, n₁, …, n_d)."""
    u = [on_its_axis(grid, axis, sde.dim) for axis, grid in enumerate(mesh.grids)]
    return coefficients(sde, mesh.frame, u, times.reshape(-1, *(1,) * sde.dim), cell_sign)


def _tamed(values: Array) -> Array:
    return np.clip(np.nan_to_num(values), -FASTEST, FASTEST)


def cell_sign(argument: Array) -> Array:
    """sign(argument), spread over about one cell with no net shift.

    Sampled as it is, a jump would sit up to half a cell from its place, which is a first-order error.
    """
    axes = [axis for axis in range(1, np.ndim(argument)) if argument.shape[axis] > 1]
    if not axes:
        return np.sign(argument)
    per_cell = np.sqrt(sum(np.gradient(argument, axis=axis) ** 2 for axis in axes))
    y = np.clip(argument / np.maximum(per_cell, 1e-300), -9, 9)
    return erf(y) + y * np.exp(-y * y) / np.sqrt(np.pi)
