"""Distances between any two of: a model's law, a reference's law, and an array of samples."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, Seed
from psdviz._core.lattice import lattice_points
from psdviz.sde.budget import BUDGETS

# Quantiles out to 1e-12, closest together where a CDF is steepest.
_LEVELS = special.ndtr(np.r_[np.linspace(-7, -3, 80), np.linspace(-3, 3, 161)[1:-1], np.linspace(3, 7, 80)])
# Even knots over the bulk, for the valleys between peaks, which quantiles skip.
EVEN_KNOTS = 120
# Against samples, a CDF is drawn as straight lines with this many to each gap, far below their noise.
SUBDIVISION = 6
PROJECTIONS = 32
# Above three dimensions a law enters as this many draws, whose noise adds about 0.005 standard deviations.
DRAWS = 100_000


def cdf_distance(a: Any, b: Any) -> float:
    """The largest difference between the CDFs of any marginal. It has no unit and is always finite.

    Parameters
    ----------
    a, b : law or array_like
        Each a law, or samples of shape (n,) or (n, d).

    Returns
    -------
    float

    Examples
    --------
    >>> from psdviz import Normal
    >>> from psdviz.sde import cdf_distance
    >>> print(f"{cdf_distance(Normal(0, 1), Normal(1, 1)):.2f}")
    0.38
    """
    a, b = _checked(a, b)
    return max(float(np.abs(_cdf_gap(a, b, axis)[1]).max()) for axis in range(_dim(a)))


def wasserstein(a: Any, b: Any, *, rng: Seed = 0) -> float:
    """W₁, or for d > 1 its mean over random directions (sliced W₁).

    Above three dimensions a law is taken through 100,000 draws. If either is a law on a circle, in one
    dimension, distances are measured along the circle.

    Parameters
    ----------
    a, b : law or array_like
        Each a law, or samples of shape (n,) or (n, d).
    rng : int or Generator, optional
        The seed of the directions.

    Returns
    -------
    float
        Infinite if a true law has no mean.

    Examples
    --------
    >>> from psdviz.sde import wasserstein
    >>> print(f"{wasserstein([0, 1, 2], [0.5, 1.5, 2.5]):.2f}")
    0.50
    """
    a, b = _checked(a, b)
    if not all(getattr(one, "has_mean", True) for one in (a, b)):
        return np.inf
    if _dim(a) > 1:
        return _sliced(a, b, checks.generator(rng))
    x, gap = _cdf_gap(a, b, 0)
    if any(getattr(one, "is_periodic", (False,))[0] for one in (a, b)):
        gap = _round_a_circle(x, gap)
    return float(np.trapezoid(np.abs(gap), x))


def wasserstein_by_chance(law: Any, size: int, repeats: int, rng: np.random.Generator) -> Array:
    """W₁ from a 1-D law to several sets of its own samples. As counts in cells, any size costs the same."""
    if not law.has_mean:
        return np.full(repeats, np.inf)
    x = np.unique(_knots(law))
    cdf = np.maximum.accumulate(law.cdf(x))
    counts = rng.multinomial(size, np.diff(np.r_[0, cdf, 1]), repeats)
    gaps = counts[:, :-1].cumsum(axis=1) / size - cdf
    if law.is_periodic[0]:
        gaps = np.array([_round_a_circle(x, gap) for gap in gaps])
    return np.trapezoid(np.abs(gaps), x)


def samples_for(law: Any, samples: ArrayLike) -> Array:
    """The user's samples as points (n, d) of the law's space: on a circle, they are wrapped round it."""
    points = checks.points("samples", checks.finite_array("samples", samples), law.dim).copy()
    if not len(points):
        raise InputError("samples is empty. Give at least one.", "samples")
    for column, periodic, (low, high) in zip(points.T, law.is_periodic, law.support, strict=True):
        if periodic:
            column[:] = low + (column - low) % (high - low)
    return points


def _round_a_circle(x: Array, gap: Array) -> Array:
    """Mass may go either way round, which takes the best constant off the CDFs' difference: its median."""
    weights, order = np.gradient(x), np.argsort(gap)
    return gap - gap[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]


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


def _cdf_gap(a: Any, b: Any, axis: int) -> tuple[Array, Array]:
    """Knots x and F − G there. An empirical CDF jumps, so with samples each knot comes from both sides."""
    samples = [np.sort(one[:, axis]) for one in (a, b) if isinstance(one, np.ndarray)]
    laws = [one.marginal(axis) for one in (a, b) if not isinstance(one, np.ndarray)]
    knots = np.unique([_knots(law) for law in laws])
    if not samples:
        return knots, laws[0].cdf(knots) - laws[1].cdf(knots)
    if laws:
        knots = np.interp(np.arange(0, len(knots) - 1, 1 / SUBDIVISION), np.arange(len(knots)), knots)
    x = np.unique(np.concatenate([knots, *samples]))
    cdfs = [np.interp(x, knots, law.cdf(knots)).repeat(2) for law in laws]
    for ordered in samples:
        counts = np.searchsorted(ordered, x, side="right")
        cdfs.append(np.r_[0, counts.repeat(2)[:-1]] / len(ordered))
    return x.repeat(2), cdfs[0] - cdfs[1]


def _knots(law: Any) -> Array:
    quantiles = law.ppf(_LEVELS)
    if getattr(law, "is_periodic", (False,))[0]:
        quantiles[[0, -1]] = law.support[0]
    low, high = np.interp([0.002, 0.998], _LEVELS, quantiles)
    return np.r_[quantiles, np.linspace(low, high, EVEN_KNOTS)]


def _sliced(a: Any, b: Any, rng: np.random.Generator) -> float:
    """A law enters as weights on a grid. Samples of it would hide any error below their own noise."""
    from scipy.stats import wasserstein_distance

    laws, dim = [one for one in (a, b) if not isinstance(one, np.ndarray)], _dim(a)
    if dim not in BUDGETS:
        a, b = (one if isinstance(one, np.ndarray) else one.rvs(DRAWS, rng=rng) for one in (a, b))
        laws = []
    cells = BUDGETS[dim].quadrature_cells if laws else 0
    levels = special.ndtr(np.linspace(-4.5, 4.5, cells // max(len(laws), 1) + 1))
    clouds = []
    if laws:
        edges = [np.unique([law.marginal(axis).ppf(levels) for law in laws]) for axis in range(dim)]
        points = lattice_points([(edge[1:] + edge[:-1]) / 2 for edge in edges])
        volumes = lattice_points([np.diff(edge) for edge in edges]).prod(axis=1)
    for one in (a, b):
        support, weights = (
            (one, np.ones(len(one))) if isinstance(one, np.ndarray) else (points, one.pdf(points) * volumes)
        )
        held = weights > 1e-9 * weights.max()
        clouds.append((support[held], weights[held] / weights[held].sum()))
    directions = rng.standard_normal((dim, PROJECTIONS))
    directions /= np.linalg.norm(directions, axis=0)
    (first, first_weights), (second, second_weights) = clouds
    each = [
        wasserstein_distance(first @ direction, second @ direction, first_weights, second_weights)
        for direction in directions.T
    ]
    return float(np.mean(each))
