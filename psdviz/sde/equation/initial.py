"""Laws to start from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import linalg, special

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz.psd.base import MAX_SAMPLES
from psdviz.sde.errors import InputError, blaming

MAX_COMPONENTS = 32
# A tail is a power law if its index is below this, and changes by less than this share over three decades.
LIGHTEST_POWER, POWER_DRIFT = 12, 0.1


class Start:
    """What an equation can start from: the laws below, and the laws that `solve` gives."""

    dim: int
    # It has the moments of order below this, and whether its tails need stretched coordinates.
    tail_index: float = np.inf
    heavy_tailed: bool = False
    # Whether its density has no jump and no pole.
    is_smooth: bool = True
    # Of its CDF, if it came from a solve.
    error_estimate: float = 0.0

    def parts(self) -> list[tuple[float, Any]]:
        """Weights and laws, none of them a mixture. The equation is linear, so each can go its own way."""
        return [(1.0, self)]

    def rvs(self, size: int = 1, *, rng: Seed = None, random_state: Seed = None) -> Array:
        """I.i.d. draws; shape (n,) for d = 1, else (n, d).

        Parameters
        ----------
        size : int, optional
            The number of draws.
        rng, random_state : int or Generator, optional
            The seed, under either name.
        """
        size = checks.count("size", size, least=0, most=MAX_SAMPLES)
        draws = self._draw(size, checks.generator(random_state if rng is None else rng))
        return draws[:, 0] if self.dim == 1 else draws

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError


def _vector(name: str, value: ArrayLike) -> Array:
    vector = np.atleast_1d(checks.finite_array(name, value)).copy()
    if vector.ndim != 1 or not vector.size:
        raise ValueError(f"{name} must be a number, or one number per axis.")
    return vector


def _literal(vector: Array) -> str:
    return repr(vector.item() if vector.size == 1 else vector.tolist())


class Point(Start):
    """All the mass at one point.

    Parameters
    ----------
    x : float or array_like, shape (d,)
        The point.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, solve
    >>> law = solve(SDE("0", Brownian(2), Point(5)), t_end=1).at(1)
    >>> print(f"{law.mean():.1f} ± {law.std():.1f}")
    5.0 ± 2.0
    """

    def __init__(self, x: ArrayLike) -> None:
        with blaming("initial"):
            self.x = _vector("x", x)
        self.dim = len(self.x)

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return np.tile(self.x, (size, 1))

    def __repr__(self) -> str:
        return f"Point({_literal(self.x)})"


class Normal(Start):
    """A Gaussian law. Give either `std` or `cov`.

    Parameters
    ----------
    mean : float or array_like, shape (d,)
        The mean.
    std : float or array_like, optional
        The standard deviation, for all axes or for each.
    cov : array_like, shape (d, d), optional
        The covariance.

    Examples
    --------
    >>> from psdviz import Normal
    >>> print(f"{Normal(1, 0.5).cdf(2):.3f}")
    0.977
    >>> Normal([0, 0], cov=[[1, 0.5], [0.5, 1]]).rvs(100, rng=0).shape
    (100, 2)
    """

    def __init__(
        self, mean: ArrayLike, std: ArrayLike | None = None, *, cov: ArrayLike | None = None
    ) -> None:
        with blaming("initial"):
            self.mean = _vector("mean", mean)
            if (std is None) == (cov is None):
                raise ValueError("Give either std or cov.")
            if std is not None:
                spread = _vector("std", std)
                if (spread <= 0).any():
                    raise ValueError(
                        f"std must be above 0, not {_literal(spread)}. For no spread, use Point."
                    )
                if len(self.mean) > 1 and len(spread) not in (1, len(self.mean)):
                    raise ValueError(f"std has {len(spread)} entries, but mean has {len(self.mean)}.")
                self.mean, self.std = (array.copy() for array in np.broadcast_arrays(self.mean, spread))
                self.cov, self._root = np.diag(self.std**2), np.diag(self.std)
            else:
                self.cov = np.atleast_2d(checks.finite_array("cov", cov)).copy()  # type: ignore[arg-type]
                self._root = _cholesky(self.cov, len(self.mean))
                self.std = np.sqrt(self.cov.diagonal())
        self.dim = len(self.mean)

    def pdf(self, x: ArrayLike) -> Array:
        """The density.

        Parameters
        ----------
        x : array_like, shape (n, d)
            The points.
        """
        offsets = checks.points("x", x, self.dim) - self.mean
        whitened = offsets @ linalg.solve_triangular(self._root, np.eye(self.dim), lower=True).T
        with np.errstate(over="ignore"):
            exponent = np.square(whitened).sum(axis=1) / 2
        return np.exp(-exponent) / np.prod(self._root.diagonal() * np.sqrt(2 * np.pi))

    def marginal(self, axis: int) -> "Normal":
        """The law of one axis.

        Parameters
        ----------
        axis : int
            From 0.
        """
        return Normal(self.mean[axis], self.std[axis])

    def cdf(self, x: ArrayLike) -> Array:
        """P(X ≤ x), in one dimension.

        Parameters
        ----------
        x : array_like
            The points.
        """
        return special.ndtr((np.asarray(x) - self.mean.item()) / self.std.item())

    def ppf(self, q: ArrayLike) -> Array:
        """The quantiles, in one dimension.

        Parameters
        ----------
        q : array_like
            Probabilities.
        """
        return self.mean.item() + self.std.item() * special.ndtri(q)

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.mean + rng.standard_normal((size, self.dim)) @ self._root.T

    def __repr__(self) -> str:
        if np.count_nonzero(self.cov) > self.dim:
            return f"Normal({_literal(self.mean)}, cov={self.cov.tolist()})"
        return f"Normal({_literal(self.mean)}, {_literal(self.std)})"


def _cholesky(cov: Array, dim: int) -> Array:
    if cov.shape != (dim, dim):
        raise ValueError(f"cov must have shape ({dim}, {dim}) to match mean, not {cov.shape}.")
    if (np.abs(cov - cov.T) > 1e-9 * np.sqrt(np.abs(np.outer(cov.diagonal(), cov.diagonal())))).any():
        raise ValueError("cov must be symmetric.")
    try:
        return np.linalg.cholesky(cov)
    except np.linalg.LinAlgError:
        raise ValueError("cov must be positive definite. For no spread, use Point.") from None


class ScipyLaw(Start):
    """A frozen continuous distribution of `scipy.stats`."""

    dim, is_smooth = 1, False

    def __init__(self, frozen: Any) -> None:
        self.frozen, self.pdf, self.cdf, self.ppf = frozen, frozen.pdf, frozen.cdf, frozen.ppf
        median = frozen.ppf(0.5)
        if np.ndim(median) or not np.isfinite(median):
            raise InputError(
                "The SciPy distribution's parameters must be single numbers, and valid for it.", "initial"
            )
        # A power law's quantiles grow by the same factor for each decade of probability.
        levels = np.array([1e-6, 1e-9, 1e-12])
        with np.errstate(all="ignore"):
            gaps = np.abs([frozen.ppf(levels), frozen.isf(levels)] - median)
            near, far = np.nan_to_num(3 / np.diff(np.log10(gaps)).T, nan=np.inf, posinf=np.inf)
            is_power = (far < LIGHTEST_POWER) & (np.abs(far - near) < POWER_DRIFT * far)
        self.heavy_tailed = bool((far < LIGHTEST_POWER).any())
        # Towards −∞ and +∞.
        self.tail_indices = np.where(is_power & np.isinf(frozen.support()), np.round(far, 2), np.inf)
        self.tail_index = float(self.tail_indices.min())

    @property
    def is_named(self) -> bool:
        """Whether SciPy has it under its name, so that the name and the arguments say all."""
        family = self.frozen.dist
        return type(vars(scipy.stats).get(family.name)) is type(family)

    def marginal(self, axis: int) -> "ScipyLaw":
        return self

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.frozen.rvs((size, 1), random_state=rng)

    def __repr__(self) -> str:
        arguments = [
            *map(repr, self.frozen.args),
            *(f"{name}={value!r}" for name, value in self.frozen.kwds.items()),
        ]
        return f"scipy.stats.{self.frozen.dist.name}({', '.join(arguments)})"


def is_frozen(law: Any) -> bool:
    """Whether it is a frozen continuous distribution of SciPy's."""
    return hasattr(law, "dist") and isinstance(law.dist, scipy.stats.rv_continuous)


def as_start(law: Any) -> Start:
    if isinstance(law, Start):
        return law
    if is_frozen(law):
        return ScipyLaw(law)
    raise InputError(
        "initial must be a Normal, Point, Mixture, law, or a frozen continuous distribution such as "
        f"scipy.stats.gamma(2), not {law!r:.60}.",
        "initial",
    )


class Mixture(Start):
    """One of several laws, chosen at random.

    Parameters
    ----------
    weights : array_like
        Proportional to their probabilities.
    laws : list
        Any laws that an equation can start from.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Mixture, Normal, solve
    >>> start = Mixture([1, 3], [Normal(-2, 0.3), Normal(2, 0.3)])
    >>> law = solve(SDE("0", Brownian(0.2), start), t_end=1).at(1)
    >>> print(f"{law.sf(0):.2f}")
    0.75
    """

    def __init__(self, weights: ArrayLike, laws: Sequence[Start]) -> None:
        with blaming("initial"):
            shares = _vector("weights", weights)
            if not isinstance(laws, Sequence):
                raise ValueError("laws must be a list of Normal, Point or other laws.")
            laws = [as_start(law) for law in laws]
            if len(shares) != len(laws):
                raise ValueError(f"There are {len(shares)} weights for {len(laws)} laws.")
            if (shares < 0).any() or not shares.any():
                raise InputError("weights must not be negative, nor all zero.", "weights")
            if len({law.dim for law in laws}) > 1:
                raise ValueError("laws must all have the same dimension.")
            self.weights, self.laws, self.dim = shares / shares.sum(), tuple(laws), laws[0].dim
            checks.count("The number of laws", len(self.parts()), most=MAX_COMPONENTS)

    def parts(self) -> list[tuple[float, Any]]:
        pairs = zip(self.weights, self.laws, strict=True)
        return [(weight * share, part) for weight, law in pairs if weight for share, part in law.parts()]

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(size, self.weights)
        return rng.permutation(
            np.concatenate([law._draw(n, rng) for law, n in zip(self.laws, counts, strict=True)])
        )

    def __repr__(self) -> str:
        return f"Mixture({self.weights.tolist()}, {list(self.laws)})"
