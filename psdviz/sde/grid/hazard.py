"""The rate at which each wall takes the survivors, recorded step by step."""

from functools import cached_property

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.grid.steppers.base import NODES, QUADRATURE, STAGES

_ORDERS, _SHARES = np.arange(STAGES), NODES[1:, None]
_TO_BERNSTEIN = np.linalg.inv(
    special.comb(STAGES - 1, _ORDERS) * _SHARES**_ORDERS * (1 - _SHARES) ** _ORDERS[::-1]
)


class Hazard:
    """`at` and `log_survival` are called only once the last step has been added."""

    def __init__(self) -> None:
        self.breaks = [0.0]
        # For each step, at its nodes after the first: (nodes − 1, d, 2).
        self.rates: list[Array] = []
        # The logarithm of the share that is left.
        self.log_survivors = 0.0

    def add(self, end: float, rates: Array) -> None:
        self.log_survivors -= (end - self.breaks[-1]) * QUADRATURE[1:] @ rates.sum(axis=(1, 2))
        self.breaks.append(end)
        self.rates.append(rates)

    @property
    def latest(self) -> float:
        """Of all walls together."""
        return max(float(self.rates[-1][-1].sum()), 0.0) if self.rates else 0.0

    def is_settled(self, accuracy: float) -> bool:
        """Whether each wall's rate has stayed the same through the second half of the time so far."""
        recent = self.recent()
        return bool(np.ptp(recent, axis=0).sum() < accuracy * recent[-1].sum())

    def recent(self) -> Array:
        """The mean rates (4, d, 2) in the last four eighths of the time. Single nodes would be noisy."""
        first = max(int(np.searchsorted(self.breaks, self.breaks[-1] / 2)) - 1, 0)
        edges = self.breaks[-1] * np.linspace(0.5, 1, 5)
        totals = _through(self.rates[first:], self.breaks[first:]).antiderivative()(edges)
        return np.diff(totals, axis=0) / (edges[1] - edges[0])

    def at(self, t: Array) -> Array:
        """Shape (…, d, 2)."""
        return self._curve(t)

    def log_survival(self, t: Array) -> Array:
        return -self._integral(t).sum(axis=(-2, -1))

    @cached_property
    def _curve(self) -> "scipy.interpolate.BPoly":
        return _through(self.rates, self.breaks)

    @cached_property
    def _integral(self) -> "scipy.interpolate.BPoly":
        return self._curve.antiderivative()


def _through(rates: list[Array], breaks: list[float]) -> "scipy.interpolate.BPoly":
    return scipy.interpolate.BPoly(np.tensordot(_TO_BERNSTEIN, rates, (1, 1)), breaks)
