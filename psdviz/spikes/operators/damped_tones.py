"""Sinusoids that fade, sampled at any times: a spike is a frequency and a rate of decay."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz.spikes.operators.base import MAX_MEASUREMENTS, Operator, in_blocks
from psdviz.spikes.operators.half_plane import DampedWidths, HalfPlaneOperator, Orders
from psdviz.spikes.operators.jets import Jet, assemble_jet
from psdviz.spikes.operators.tones import checked_times, uneven_transform


class DampedTones(HalfPlaneOperator):
    """Samples of Σ a exp((2πi f − γ) (t − origin)), with each term scaled to unit norm. A spike is (f, γ).

    The Fisher–Rao metric, (4π² df² + dγ²)/(4γ²), is that of dense samples which outlast the tones.

    Parameters
    ----------
    t : array_like, shape (m,)
        The times of the samples, in any order.
    domain : [(float, float), (float, float)]
        The range of the frequencies f, in cycles per unit of `t`, and that of the rates γ, above 0.

    Attributes
    ----------
    origin : float
        The first time, to which the amplitudes' phases refer.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import DampedTones, blasso
    >>> t = np.arange(0, 60, 0.25)
    >>> op = DampedTones(t, [(0, 1), (0.05, 0.5)])
    >>> y = np.exp((2j * np.pi * 0.3 - 0.1) * t)
    >>> blasso(op, y, lam=0.1, kind="complex").spikes.positions.round(3).tolist()
    [[0.3, 0.1]]
    """

    limit = DampedWidths()

    def __init__(self, t: ArrayLike, domain: ArrayLike) -> None:
        super().__init__(domain, self.limit.a, self.limit.b)
        self.t = checked_times(t)
        self.m, self.origin = len(self.t), float(self.t.min())
        self._elapsed = self.t - self.origin
        self._rates = 2 * np.pi * self._elapsed / self.scale[0]  # Of the phase, along the chart's first axis.

    def redraw(self, m: int | None = None, rng: Seed = None) -> Operator:
        if m is None:
            return self
        levels = np.linspace(0, 1, checks.count("m", m, most=MAX_MEASUREMENTS))
        return DampedTones(np.quantile(self.t, levels), self.domain)

    def values(self, u: Array) -> Array:
        return self._waves(u[:, 0]) * self._envelopes(u[:, 1])((0, 0))

    def jet(self, u: Array) -> Jet:
        waves, envelopes = self._waves(u[:, 0]), self._envelopes(u[:, 1])
        return assemble_jet(lambda orders: waves * envelopes(orders), 2)

    def adjoint(self, dual: Array, u: Array, shifts: Array) -> Jet:
        # Cells repeat their few heights, and a shift multiplies each wave by a phase.
        along, where = np.unique(u[:, 0], return_inverse=True)
        heights, row = np.unique(u[:, 1, None] + shifts[:, 1], return_inverse=True)
        if len(heights) > len(u) / 4:
            return in_blocks(
                lambda block: Operator.adjoint(self, dual, block, shifts), u, self.m * len(shifts)
            )
        steps, column = np.unique(shifts[:, 0], return_inverse=True)
        waves, envelopes = self._waves(along), self._envelopes(heights)
        turned = np.exp(1j * np.outer(steps, self._rates)) * dual.conj()

        def derivative(orders: Orders) -> Array:
            sums = waves @ (envelopes(orders)[:, None] * turned).reshape(-1, self.m).T
            return sums[where[:, None], row.reshape(len(u), -1) * len(steps) + column].conj().ravel()

        return assemble_jet(derivative, 2)

    @property
    def footprint(self) -> int:
        return self.m // 16 + 1  # Most of the work is shared by the points of one block.

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        along, envelopes = axes[0], self._envelopes(axes[1])
        step, middle = (along[-1] - along[0]) / max(len(along) - 1, 1), len(along) // 2
        centred, modes = self._waves(along[middle : middle + 1]).conj() * dual, np.arange(len(along)) - middle

        def derivative(orders: Orders) -> Array:
            return uneven_transform(envelopes(orders).conj() * centred, step * self._rates, modes).T.ravel()

        return assemble_jet(derivative, 2) if order else (derivative((0, 0)),)

    def remainder(self, dual: Array, centres: Array, half: Array, hessians: Array) -> Array:
        # A feature is exp(g), so its third derivative is itself times g′³ + 3g′g″ + g‴.
        heights, where = np.unique(centres[:, 1], return_inverse=True)
        slow, fast = (self.widths(heights[:, None] + side * half[1]) * self._elapsed for side in (-1, 1))
        shares = _unit(slow) ** 2
        mean, square, cube = ((shares * fast**power).sum(axis=1, keepdims=True) for power in (1, 2, 3))
        up, first = half[1] / self.scale[1], np.maximum(fast, mean)
        slope = np.hypot(half[0] * self._rates, up * first)
        third = slope**3 + 3 * slope * up**2 * (first + 2 * square) + up**3 * (first + 6 * square + 4 * cube)
        largest = _decays(slow) / np.linalg.norm(_decays(fast), axis=1, keepdims=True)
        return (largest * third @ np.abs(dual) / 6)[where]

    def _waves(self, along: Array) -> Array:
        return np.exp(1j * np.outer(along + self.scale[0] * self.domain[0, 0], self._rates))

    def _envelopes(self, heights: Array) -> Callable[[Orders], Array]:
        """What multiplies the waves in each derivative."""
        falls = self.widths(heights[:, None]) * self._elapsed
        unit = _unit(falls)
        slope = (unit**2 * falls).sum(axis=1, keepdims=True) - falls

        def derivative(orders: Orders) -> Array:
            across, up = orders
            factor = slope**up
            if up == 2:
                factor = factor + slope - 2 * (unit**2 * factor).sum(axis=1, keepdims=True)
            return unit * factor / self.scale[1] ** up * (1j * self._rates) ** across

        return derivative

    @property
    def more_data(self) -> str:
        """In words, what would tell more about the spikes."""
        return "denser samples"

    def __repr__(self) -> str:
        return f"DampedTones({self.m:,} times, {self.domain.tolist()})"


def _decays(falls: Array) -> Array:
    return np.exp(-np.minimum(falls, 100))  # Subnormal numbers are slow.


def _unit(falls: Array) -> Array:
    decays = _decays(falls)
    return decays / np.linalg.norm(decays, axis=1, keepdims=True)
