"""Sinusoids sampled at any times: the spikes are their frequencies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from psdviz._core.checks import Array, InputError, box, count, finite_array
from psdviz.spikes.operators.base import MAX_MEASUREMENTS
from psdviz.spikes.operators.fourier import FourierOperator
from psdviz.spikes.operators.jets import Jet

TAPS = 14  # On each side of a time, when it is spread onto an even grid. The error is then about 1e-13.


class Tones(FourierOperator):
    """Raw samples of a sum of complex tones, y = Σ a exp(2πi f (t − origin))/√m, at even or uneven times.

    A spike's position is its frequency f. A real signal has each of its tones at f and at −f.

    Parameters
    ----------
    t : array_like, shape (m,)
        The times of the samples, in any order.
    domain : (float, float)
        The lowest and the highest frequency, in cycles per unit of `t`.

    Attributes
    ----------
    origin : float
        The mean time, to which the amplitudes' phases refer.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import Tones, blasso
    >>> t = np.random.default_rng(0).uniform(0, 10, 60)
    >>> y = np.exp(2j * np.pi * 1.3 * t)
    >>> blasso(Tones(t, (-2, 2)), y, lam=0.1, kind="complex").spikes.positions.round(3).tolist()
    [[1.3]]
    """

    def __init__(self, t: ArrayLike, domain: ArrayLike) -> None:
        self.t = times = checked_times(t)
        self.m, self.origin = len(times), float(times.mean())
        turns = 2 * np.pi * (times - self.origin)
        super().__init__(
            box("domain", domain, 1), np.array([[np.mean(turns**2)]]), turns[:, None], self.m**-0.5
        )

    def adjoint_on_grid(self, dual: Array, axes: Sequence[Array], order: int) -> Jet:
        (u,) = axes
        step, middle = (u[-1] - u[0]) / max(len(u) - 1, 1), len(u) // 2
        centred = self.values(u[middle : middle + 1, None])
        coefficients = (centred * self._multipliers[: order + 1]).conj() * dual
        sums = uneven_transform(coefficients, step * self._rates[0], np.arange(len(u)) - middle)
        return (sums[0], sums[1, :, None], sums[2, :, None, None]) if order else (sums[0],)

    @property
    def more_data(self) -> str:
        """In words, what would tell more about the spikes."""
        return "a longer record"

    def __repr__(self) -> str:
        return f"Tones({self.m:,} times, {self.domain[0].tolist()})"


def checked_times(t: ArrayLike) -> Array:
    times = finite_array("t", t)
    if times.ndim != 1 or not times.size or not np.ptp(times):
        raise InputError("t must be a list of two or more different times.", "t")
    count("The length of t", len(times), most=MAX_MEASUREMENTS)
    return times.copy()


def uneven_transform(rows: Array, angles: Array, modes: Array, taps: int = TAPS) -> Array:
    """Σₖ rowₖ exp(−i j angleₖ) for each row and each whole j of `modes`, which are centred on 0.

    Each angle is spread onto an even grid by a Gaussian, which is divided out after an FFT.
    """
    size = fft.next_fast_len(2 * len(modes) + 4 * taps)
    variance, places = 2 * taps / (3 * np.pi), angles * size / (2 * np.pi)  # In steps of the grid.
    nodes = np.floor(places).astype(int)[:, None] + np.arange(1 - taps, taps + 1)
    bells = np.exp(-((nodes - places[:, None]) ** 2) / (2 * variance))
    spread = np.zeros((len(rows), size), complex)
    for grid, row in zip(spread, rows, strict=True):
        np.add.at(grid, (nodes % size).ravel(), (row[:, None] * bells).ravel())
    damping = np.sqrt(2 * np.pi * variance) * np.exp(-variance * (2 * np.pi * modes / size) ** 2 / 2)
    return fft.fft(spread, overwrite_x=True)[:, modes] / damping
