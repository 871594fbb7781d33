"""What the times of a record can show: how high a frequency, and which frequencies look alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array, InputError, positive
from psdviz.spikes.operators.tones import uneven_transform

MAX_CYCLES, CYCLES_EACH = 100_000, 2000  # Of the highest frequency within the record: in all, and per sample.
DENSEST = 10.0  # The usual range ends at no more than this many times the Nyquist frequency of the mean gap.
ON_LATTICE = 1e-3  # In its steps, how far times may lie from a lattice that is to bound their frequencies.
OVERSAMPLING, TAPS = 5, 4  # Points of a periodogram for each cycle in the record, and its accuracy.
ALIKE, MAX_ALIASES = 0.35, 24  # The least correlation between a tone and an alias that is tried.


@dataclass(frozen=True, eq=False)
class Sampling:
    """The times `t` rise. Frequencies up to `usual` are expected, and up to `highest` are sought.

    If the times lie on a lattice, frequencies `wrap` at the highest.
    """

    t: Array
    weights: Array
    usual: float
    highest: float
    wraps: bool

    @classmethod
    def of(cls, t: Array, sigma: Array, given: float | None) -> "Sampling":
        gaps, span = np.diff(np.unique(t)), np.ptp(t)
        usual = 0.5 / max(np.median(gaps), span / (len(gaps) + 1) / DENSEST)
        farthest = max(min(MAX_CYCLES, CYCLES_EACH * len(t)) / span, min(usual, MAX_CYCLES / span))
        nyquist = _nyquist(
            gaps, farthest if given is None else max(farthest, positive("max_frequency", given))
        )
        if given is not None and given > 1.001 * nyquist:
            raise InputError(
                f"max_frequency is {given:g}, but these evenly spaced times cannot tell a frequency above "
                f"{nyquist:g} from a lower one. Use at most that.",
                "max_frequency",
            )
        if given is not None and not 1 <= given * span <= MAX_CYCLES:
            raise InputError(
                f"max_frequency must lie between {1 / span:.3g} and {MAX_CYCLES / span:.3g}, which is from "
                f"1 to {MAX_CYCLES:,} cycles within the record.",
                "max_frequency",
            )
        highest = min(given or farthest, nyquist)
        weights = sigma.min() / sigma
        return cls(
            t,
            weights / np.linalg.norm(weights),
            min(given or usual, highest),
            highest,
            highest > 0.999 * nyquist,
        )

    @cached_property
    def span(self) -> float:
        return float(np.ptp(self.t))

    @cached_property
    def resolution(self) -> float:
        """The change of a steady tone's frequency that is a Fisher–Rao distance of 1."""
        return float(1 / (2 * np.pi * self.t.std()))

    def powers(
        self, rows: Array, low: float, high: float, oversampling: float = OVERSAMPLING
    ) -> tuple[Array, Array]:
        """Even frequencies between these ends, and |Σ row · exp(−2πi f t)|² at them for each of the rows."""
        count = int(oversampling * (high - low) * self.span) + 3
        frequencies, step = np.linspace(low, high, count, retstep=True)
        turns = 2 * np.pi * (self.t - self.t[0] - self.span / 2)
        sums = uneven_transform(
            rows * np.exp(-1j * frequencies[count // 2] * turns),
            step * turns,
            np.arange(count) - count // 2,
            TAPS,
        )
        return frequencies, sums.real**2 + sums.imag**2

    @cached_property
    def aliases(self) -> tuple[Array, Array]:
        """The shifts in frequency that change a tone least at these times, and their squared correlations."""
        frequencies, (window,) = self.powers(
            self.weights[None] ** 2, 0, self.highest * (1 if self.wraps else 2), 4
        )
        return peaks(frequencies, window, ALIKE**2, MAX_ALIASES)

    @cached_property
    def nearly_even(self) -> bool:
        """Whether every tone in the usual range has a close likeness just above it."""
        if self.highest <= 1.01 * self.usual:
            return False
        return bool(self.powers(self.weights[None] ** 2, 1.6 * self.usual, 2.4 * self.usual)[1].max() > 0.8)


def peaks(frequencies: Array, powers: Array, least: float, most: int) -> tuple[Array, Array]:
    """The `most` highest inner maxima above the `least` power, each at the top of its parabola."""
    tops = np.flatnonzero(powers[1:-1] > least) + 1
    tops = tops[(powers[tops] >= powers[tops - 1]) & (powers[tops] > powers[tops + 1])]
    before, at, after = (powers[tops + side] for side in (-1, 0, 1))
    shifts = (before - after) / (2 * (before - 2 * at + after))
    heights = at - (before - after) * shifts / 4
    order = np.argsort(-heights)[:most]
    return (frequencies[tops] + shifts * (frequencies[1] - frequencies[0]))[order], heights[order]


def _nyquist(gaps: Array, farthest: float) -> float:
    """Half a cycle in the longest step of which all gaps are multiples; or infinity, if that is too far."""
    steps = gaps.min() / np.arange(1, min(2 * farthest * gaps.min() + 2, 10_000))
    multiples = np.sort(gaps)[:: max(len(gaps) // 20, 1), None] / steps
    for step in steps[(np.abs(multiples - np.rint(multiples)) < ON_LATTICE * multiples).all(axis=0)][:50]:
        whole = np.cumsum(np.rint(gaps / step))
        step = gaps.sum() / whole[-1]
        if np.abs(np.cumsum(gaps) / step - whole).max() < ON_LATTICE:
            return 0.5 / step
    return np.inf
