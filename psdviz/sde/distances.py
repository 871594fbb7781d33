"""Distances between any two of: a model's law, a reference's law, and an array of samples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz.psd.lattice import lattice_points

# Quantiles out to 1e-12, closest together where a CDF is steepest.
_LEVELS = special.ndtr(
    np.concatenate([np.linspace(-7, -3, 200), np.linspace(-3, 3, 801)[1:-1], np.linspace(3, 7, 200)])
)
PROJECTIONS = 32
# Cells on each axis of the grid that stands for a law in a sliced distance, by dimension.
SLICED_CELLS = {2: 72, 3: 24}


def cdf_distance(a: Any, b: Any) -> float:
    """The largest difference between the CDFs of any marginal. It has no unit and is always finite."""
    a, b = _checked(a, b)
    worst = 0.0
    for axis in range(_dim(a)):
        x, first, second = _on_common_knots(a, b, axis)
        # An empirical CDF jumps at its knots, so look at both sides.
        sides = np.concatenate([x, np.nextafter(x, -np.inf)])
        worst = max(worst, float(np.abs(first(sides) - second(sides)).max()))
    return worst


def wasserstein(a: Any, b: Any, *, rng: Seed = 0) -> float:
    """W₁, or for d > 1 its mean over random directions (sliced W₁). Infinite if a true law has no mean."""
    a, b = _checked(a, b)
    if not all(getattr(one, "has_mean", True) for one in (a, b)):
        return np.inf
    if _dim(a) > 1:
        return _sliced(a, b, checks.generator(rng))
    x, first, second = _on_common_knots(a, b, 0)
    middles = (x[1:] + x[:-1]) / 2
    return float(np.abs(first(middles) - second(middles)) @ np.diff(x))


def _checked(a: Any, b: Any) -> tuple[Any, Any]:
    def one(name: str, value: Any) -> Any:
        if hasattr(value, "marginal") and hasattr(value, "pdf"):
            return value
        samples = checks.finite_array(name, value)
        if samples.ndim not in (1, 2) or not samples.size:
            raise ValueError(f"{name} must be a law, or samples of shape (n,) or (n, d).")
        return samples.reshape(len(samples), -1)

    a, b = one("a", a), one("b", b)
    if _dim(a) != _dim(b):
        raise ValueError(f"a has dimension {_dim(a)} and b has dimension {_dim(b)}. They must match.")
    return a, b


def _dim(one: Any) -> int:
    return one.shape[1] if isinstance(one, np.ndarray) else one.dim


def _on_common_knots(
    a: Any, b: Any, axis: int
) -> tuple[Array, Callable[[Array], Array], Callable[[Array], Array]]:
    def knots_and_cdf(one: Any) -> tuple[Array, Callable[[Array], Array]]:
        if isinstance(one, np.ndarray):
            ordered = np.sort(one[:, axis])
            return ordered, lambda x: np.searchsorted(ordered, x, side="right") / len(ordered)
        marginal = one.marginal(axis)
        knots = marginal.ppf(_LEVELS)
        if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
            # Straight lines between these knots err by 2e-6, far below any sample's noise.
            return knots, partial(np.interp, xp=knots, fp=marginal.cdf(knots))
        return knots, marginal.cdf

    (first_knots, first), (second_knots, second) = knots_and_cdf(a), knots_and_cdf(b)
    return np.union1d(first_knots, second_knots), first, second


def _sliced(a: Any, b: Any, rng: np.random.Generator) -> float:
    """A law enters as weights on a grid. Samples of it would hide any error below their own noise."""
    import ot

    laws, dim = [one for one in (a, b) if not isinstance(one, np.ndarray)], _dim(a)
    levels = special.ndtr(np.linspace(-4.5, 4.5, SLICED_CELLS.get(dim, 8) // max(len(laws), 1) + 1))
    clouds = []
    if laws:
        edges = [np.unique([law.marginal(axis).ppf(levels) for law in laws]) for axis in range(dim)]
        points = lattice_points([(edge[1:] + edge[:-1]) / 2 for edge in edges])
        volumes = lattice_points([np.diff(edge) for edge in edges]).prod(axis=1)
    for one in (a, b):
        support, weights = (
            (one, np.ones(len(one))) if isinstance(one, np.ndarray) else (points, one.pdf(points) * volumes)
        )
        clouds.append((support, weights / weights.sum()))
    directions = rng.standard_normal((dim, PROJECTIONS))
    directions /= np.linalg.norm(directions, axis=0)
    (first, first_weights), (second, second_weights) = clouds
    # One direction at a time keeps the memory to that of the samples.
    each = [
        ot.sliced_wasserstein_distance(
            first, second, first_weights, second_weights, p=1, projections=way[:, None]
        )
        for way in directions.T
    ]
    return float(np.mean(each))
