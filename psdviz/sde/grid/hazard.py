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
    """It is read only once the last step has been added."""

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
        recent = np.concatenate(self.rates[np.searchsorted(self.breaks, self.breaks[-1] / 2) - 1 :])
        return bool(np.ptp(recent, axis=0).sum() < accuracy * self.latest)

    def at(self, t: Array) -> Array:
        """Shape (…, d, 2)."""
        return self._curve(t)

    def log_survival(self, t: Array) -> Array:
        return -self._integral(t).sum(axis=(-2, -1))

    @cached_property
    def _curve(self) -> "scipy.interpolate.BPoly":
        return scipy.interpolate.BPoly(np.tensordot(_TO_BERNSTEIN, self.rates, (1, 1)), self.breaks)

    @cached_property
    def _integral(self) -> "scipy.interpolate.BPoly":
        return self._curve.antiderivative()
