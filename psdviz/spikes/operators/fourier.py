"""Operators that sample a Fourier transform: Fejér, Gaussian, and the sketch of a Gaussian mixture."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, Seed, box, count, generator
from psdviz._core.lattice import lattice_points
from psdviz._core.messages import Message, Term
from psdviz.spikes.operators.base import BLOCK, MAX_MEASUREMENTS
from psdviz.spikes.operators.inputs import chunks, covariance
from psdviz.spikes.operators.jets import Jet
from psdviz.spikes.operators.kernels import FejerKernel, GaussianKernel
from psdviz.spikes.operators.separable import SeparableOperator

MAX_CUTOFF = 4096
MAX_DIM = 20


class FourierOperator(SeparableOperator):
    """φₖ(x) = gainₖ exp(i ωₖ·x), for a constant Fisher–Rao `metric` (d, d) and ω of shape (m, d)."""

    def __init__(self, domain: ArrayLike, metric: Array, frequencies: Array, gains: Array | float) -> None:
        self.scale = np.sqrt(np.diag(metric))
        super().__init__(domain, shear=np.linalg.cholesky(metric / np.outer(self.scale, self.scale)))
        self.frequencies = frequencies
        self.weights = gains * np.exp(1j * (frequencies @ self.domain[:, 0]))
        self._rates = np.ascontiguousarray((frequencies / self.scale).T)

    def to_chart(self, x: Array) -> Array:
        return (x - self.domain[:, 0]) * self.scale

    def from_chart(self, u: Array) -> Array:
        return u / self.scale + self.domain[:, 0]

    def values(self, u: Array) -> Array:
        return self.weights * np.exp(1j * (u @ self._rates))

    @cached_property
    def _multipliers(self) -> Array:
        """What a feature is multiplied by in its jet, shape (1 + d + d², m)."""
        once = 1j * self._rates
        return np.r_[np.ones((1, self.m)), once, (once[:, None] * once).reshape(-1, self.m)]

    def _split(self, rows: Array) -> Jet:
        dim = self.dim
        return (
            rows[:, 0],
            rows[:, 1 : dim + 1],
            rows[:, dim + 1 :].reshape(len(rows), dim, dim, *rows.shape[2:]),
        )

    def jet(self, u: Array) -> Jet:
        return self._split(self.values(u)[:, None] * self._multipliers)

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        # A shift multiplies each wave by a phase, so the shifted points need no exponentials of their own.
        turned = (self.values(shifts) * dual.conj())[:, None] * self._multipliers
        sums = np.exp(1j * (u @ self._rates)) @ turned.reshape(-1, self.m).T
        return self._split(sums.conj().reshape(-1, len(self._multipliers)))

    def factors(self, axis: int, u: Array, order: int) -> Sequence[Array]:
        # Only grids call this. On evenly spaced u each wave is a geometric progression, cheaper than exp.
        rate = 1j * self._rates[axis]
        waves = np.empty((len(u), self.m), complex)
        waves[0] = np.exp(rate * u[0])
        waves[1:] = np.exp(rate * (u[-1] - u[0]) / max(len(u) - 1, 1))
        np.cumprod(waves, axis=0, out=waves)
        return [waves, *(waves * rate**power for power in range(1, order + 1))]

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> float:
        return np.abs(self.weights * dual) @ (half @ np.abs(self._rates)) ** 3 / 6


class Fejer(FourierOperator):
    """Fourier coefficients on the torus [0, 1)^dim. The limit kernel is the squared Fejér kernel.

    The coefficients carry that kernel's weights. For raw samples of a signal, use `Tones`.

    Parameters
    ----------
    fc : int
        The cut-off frequency on each axis. It must be even.
    dim : int, default 1
        The number of axes.
    m : int, optional
        Draw this many frequencies from the kernel's spectrum. By default all are taken, weighted by it.
    rng : int or numpy.random.Generator, optional
        Draws the frequencies.

    Examples
    --------
    >>> from psdviz.spikes import Fejer
    >>> Fejer(30).m, Fejer(30, m=20, rng=0).m
    (61, 20)
    """

    periodic = True

    def __init__(self, fc: int, *, dim: int = 1, m: int | None = None, rng: Seed = None) -> None:
        self.fc, dim = count("fc", fc, least=2, most=MAX_CUTOFF), count("dim", dim, most=MAX_DIM)
        if self.fc % 2:
            raise ValueError(
                Message(
                    Term("fc"),
                    " must be even for the squared Fejér kernel.",
                    remedies=[f"use {self.fc - 1} or {self.fc + 1}"],
                )
            )
        self.limit = kernel = FejerKernel(self.fc)
        self.complete = m is None
        whole = np.arange(-self.fc, self.fc + 1)
        if m is None:
            count(
                "The number of frequencies (give m to draw fewer)",
                float(len(whole)) ** dim,
                most=MAX_MEASUREMENTS,
            )
            drawn = lattice_points([whole] * dim)
            gains = np.sqrt(kernel.spectrum[drawn + self.fc].prod(axis=1))
        else:
            m = count("m", m, most=MAX_MEASUREMENTS)
            drawn, gains = generator(rng).choice(whole, (m, dim), p=kernel.spectrum), m**-0.5
        super().__init__([(0, 1)] * dim, kernel.period**2 * np.eye(dim), 2 * np.pi * drawn, gains)

    @property
    def more_data(self) -> str:
        """In words, what would tell more about the spikes."""
        every = len(np.unique(self.frequencies, axis=0)) == (2 * self.fc + 1) ** self.dim
        return "a higher cut-off" if every else super().more_data

    def redraw(self, m: int | None = None, rng: Seed = None) -> "Fejer":
        return self if m is None and self.complete else Fejer(self.fc, dim=self.dim, m=m or self.m, rng=rng)

    def __repr__(self) -> str:
        return f"Fejer({self.fc}, dim={self.dim}, m={None if self.complete else self.m})"


class GaussianFourier(FourierOperator):
    """The Fourier transform at frequencies drawn from N(0, cov⁻¹). The limit kernel is Gaussian.

    Parameters
    ----------
    cov : float or array_like
        The limit kernel's covariance: a variance, one per axis, or a matrix.
    domain : list of (float, float)
        The low and high end of each axis.
    m : int
        The number of frequencies.
    rng : int or numpy.random.Generator, optional
        Draws the frequencies.

    Examples
    --------
    >>> from psdviz.spikes import GaussianFourier
    >>> op = GaussianFourier(0.1**2, [(0, 1)], m=50, rng=0)
    >>> op.distance(0.2, 0.5).round(6).tolist()  # in standard deviations of the kernel
    [3.0]
    """

    limit = GaussianKernel()

    def __init__(self, cov: ArrayLike, domain: ArrayLike, *, m: int, rng: Seed = None) -> None:
        dim = count("The number of axes in domain", len(box("domain", domain)), most=MAX_DIM)
        self.cov = covariance(cov, dim)
        whitening = np.linalg.inv(np.linalg.cholesky(self.cov))
        normal = generator(rng).standard_normal((count("m", m, most=MAX_MEASUREMENTS), dim))
        frequencies, gains, widening = self._spectrum(normal)
        super().__init__(domain, whitening.T @ whitening / widening, frequencies @ whitening, gains)

    def _spectrum(self, normal: Array) -> tuple[Array, Array | float, float]:
        """For cov = 1: the frequencies, their gains, and the variance of the limit kernel."""
        return normal, len(normal) ** -0.5, 1.0

    def redraw(self, m: int | None = None, rng: Seed = None) -> Self:
        return type(self)(self.cov, self.domain, m=m or self.m, rng=rng)

    def __repr__(self) -> str:
        cov = self.cov.item() if self.dim == 1 else self.cov.tolist()
        return f"{type(self).__name__}({cov}, {self.domain.tolist()}, m={self.m})"


class MixtureSketch(GaussianFourier):
    """The characteristic function of N(x, cov), at frequencies drawn from N(0, cov⁻¹/d).

    A Gaussian mixture's means and weights are then spikes, and `sketch` measures them from its samples.

    Parameters
    ----------
    cov : float or array_like
        The covariance of every component: a variance, one per axis, or a matrix.
    domain : list of (float, float)
        The low and high end of each axis.
    m : int
        The number of frequencies.
    rng : int or numpy.random.Generator, optional
        Draws the frequencies.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import MixtureSketch, blasso
    >>> op = MixtureSketch(1, [(-5, 5)], m=100, rng=0)
    >>> y = op.sketch(np.random.default_rng(0).normal(2, 1, 10_000))
    >>> blasso(op, y, lam=0.1, kind="positive").spikes.positions.round(1).tolist()
    [[2.0]]
    """

    def _spectrum(self, normal: Array) -> tuple[Array, Array, float]:
        m, dim = normal.shape
        self.gain = (1 + 2 / dim) ** (dim / 4) / np.sqrt(m)
        return normal / np.sqrt(dim), self.gain * np.exp(-(normal**2).sum(axis=1) / (2 * dim)), 2.0 + dim

    def sketch(self, data: ArrayLike | Iterator[ArrayLike]) -> Array:
        """Measure a mixture from its samples, in constant memory.

        Parameters
        ----------
        data : array_like of shape (n, d), or an iterator over such chunks
            The samples.

        Returns
        -------
        ndarray, shape (m,)
            The measurements y.
        """
        total, rows = np.zeros(self.m, complex), 0
        for chunk in chunks(data, self.dim):
            total, rows = total + self.wave_sums(chunk), rows + len(chunk)
        if not rows:
            raise ValueError("data has no rows. Give at least one point.")
        return total / rows

    def wave_sums(self, chunk: Array, precision: str = "float64") -> Array:
        """Sum the Fourier moments of one chunk of samples: its sketch times its length.

        Parameters
        ----------
        chunk : ndarray, shape (n, d)
            The samples. They are not checked.
        precision : {"float64", "float32"}, default "float64"
            Single precision is ten times faster, and good to 1e-6.

        Returns
        -------
        ndarray, shape (m,)
        """
        centre, size = self.domain.mean(axis=1), max(BLOCK // (4 * self.m), 1)
        total, rates = np.zeros(self.m, complex), self._rates.astype(precision)
        for start in range(0, len(chunk), size):
            offsets = ((chunk[start : start + size] - centre) * self.scale).clip(-1e30, 1e30)
            phases = np.dot(offsets.astype(precision), rates)
            ones = np.ones(len(phases), precision)
            total += ones @ np.cos(phases) + 1j * (ones @ np.sin(phases))
        return self.gain * total * np.exp(1j * (self.frequencies @ centre))
