"""An initial law on a mesh."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.spaces import Ring, Winding
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.stencil import stencil

MAX_TURNS = 200


def start_on(mesh: Mesh, law: Any) -> Array:
    """The start's density on the mesh.

    One that may jump is the derivative of its CDF, which puts each cell's mass in the right place.
    """
    turns = [
        turns_round(space, law.marginal(axis)) if isinstance(space, Ring) else [0.0]
        for axis, space in enumerate(mesh.frame.spaces)
    ]
    frames = [
        replace(mesh.frame, centre=mesh.frame.centre + np.array(shift)[:, None])
        for shift in itertools.product(*turns)
    ]
    return np.sum([_unwrapped(Mesh(frame, mesh.grids), law) for frame in frames], axis=0)


def _unwrapped(mesh: Mesh, law: Any) -> Array:
    if law.is_smooth:
        return mesh.density_of(law, 0.0)
    (grid,), rule = mesh.grids, stencil(3)
    faces = grid[0] + spacing(grid) * (np.arange(1 - rule.reach, len(grid) + rule.reach) - 0.5)
    return np.correlate(law.cdf(mesh.frame.to_state(0, faces)), rule.staggered) / spacing(grid)


def turns_round(ring: Winding, law: Any) -> list[float]:
    """The shifts by whole turns that cover a law."""
    first, last = np.floor((law.ppf(np.array([1e-9, 1 - 1e-9])) - ring.low) / ring.period)
    if last - first > MAX_TURNS:
        raise InputError(
            f"The start goes more than {MAX_TURNS} times round the circle. Narrow it.", "initial"
        )
    return (ring.period * np.arange(first - 1, last + 2)).tolist()
