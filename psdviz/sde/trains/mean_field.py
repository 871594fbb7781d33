"""How each axis would move by itself, if every other one stayed at its mean."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Closed
from psdviz.sde.meshes.operator.bands import AxisRule, dense
from psdviz.sde.meshes.operator.tensor import FIRST_RADIUS
from psdviz.sde.meshes.stencil import stencil
from psdviz.sde.trains.cells import EvenCells
from psdviz.sde.trains.density import Density
from psdviz.sde.trains.products import Products

STENCIL = stencil(10)
# Ripples are damped as if the coupling moved every cell at this share of its greatest speed.
DAMPED_SHARE = 0.3
# The end cells lose what reaches them, at this share of the same speed.
SPONGE = 0.5


@dataclass(frozen=True)
class AxisMotion:
    # The drift's factors (n, q) on the cells, and the mean of the drift that the other axes cause.
    factors: Array
    field: Array
    # The Fokker–Planck operator (n, n) with that mean in the coupling's place.
    operator: Array
    # How much faster the rest of the coupling can turn a ripple than diffusion damps it.
    ripple_rate: float


def motions(products: Products, diffusion: Array, density: Density, t: float) -> list[AxisMotion]:
    factors = [products.on_axis(axis, cells.x, t) for axis, cells in enumerate(density.cells)]
    means, swings = np.empty((2, *products.choices.shape))
    for axis, (masses, values) in enumerate(zip(density.marginals, factors, strict=True)):
        mean, chosen = masses @ values, products.choices[:, axis]
        means[:, axis], swings[:, axis] = mean[chosen], np.abs(values - mean).max(axis=0)[chosen]
    own = np.arange(len(means)), products.targets
    means[own], swings[own] = products.coefficients, 0
    weights, bounds = means.prod(axis=1), (np.abs(means) + swings).prod(axis=1) - np.abs(means).prod(axis=1)
    found, couples = [], products.couples
    for axis, (values, cells) in enumerate(zip(factors, density.cells, strict=True)):
        terms = products.targets == axis
        columns, spread = values[:, products.choices[terms, axis]], diffusion[axis, axis]
        speed = float((np.abs(columns) @ bounds[terms]).max())
        rule = AxisRule(STENCIL, cells.step, (Closed(), Closed()), (False, False), False)
        operator = dense(
            rule.bands((columns @ weights[terms])[None], np.full((1, cells.count), spread)), False
        )[0]
        operator += DAMPED_SHARE * speed / cells.step * _damping(cells.count)
        # What the coupling carries to an end would come back as ripples.
        operator[[0, -1], [0, -1]] -= SPONGE * speed / cells.step
        waves = np.linspace(0, FIRST_RADIUS, 12) / cells.step
        rate = float((speed * waves - spread * waves**2).max())
        found.append(AxisMotion(values, columns @ (weights * couples)[terms], operator, rate))
    return found


def slope(cells: EvenCells) -> Array:
    """The derivative. It is antisymmetric up to the ends, so that transport never makes a ripple grow."""
    weights = np.diff(STENCIL.average, append=0)[STENCIL.reach :]
    column = np.append(0, np.pad(weights, (0, cells.count)))[: cells.count] / cells.step
    return linalg.toeplitz(column, -column)


@lru_cache(maxsize=64)
def _damping(count: int) -> Array:
    """The upwinding of a unit speed, on unit cells."""
    return -np.diff(STENCIL.to_faces(STENCIL.damping, count), axis=0, prepend=0, append=0)
