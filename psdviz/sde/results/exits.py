"""When and where paths meet absorbing walls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz._core.text import percent
from psdviz.psd.base import MAX_SAMPLES

# `tol` covers the survivors' law while more than this share are left.
FEW_SURVIVORS = 0.01
# Draws invert a CDF that is drawn as this many straight lines between two knots.
DRAW_PIECES = 32


@dataclass(frozen=True, eq=False)
class ExitTable:
    """At k increasing `times`: each wall's `cdfs` and `hazards` (k, d, 2), and the survivors' share."""

    times: Array
    cdfs: Array
    log_survival: Array
    hazards: Array
    # The grid's CDF error in the survivors' law, which matters once they are too few for `tol` to cover it.
    late_errors: Array

    def cdf(self, t: Array) -> Array:
        return self._cdfs(t).clip(0, 1)

    def pdf(self, t: Array) -> Array:
        return np.maximum(self._cdfs(t, 1), 0)

    def survival(self, t: Array) -> Array:
        return np.exp(np.minimum(self._log_survival(t), 0))

    def hazard(self, t: float) -> Array:
        """The rates (d, 2) at which the walls take the survivors."""
        return self._hazards(t)

    @property
    def covered_until(self) -> float:
        """The time up to which enough survive for `tol` to cover their law."""
        return float(np.interp(-np.log(FEW_SURVIVORS), -self.log_survival, self.times))

    def distance(self, other: "ExitTable") -> float:
        """The largest gap of a wall's CDF, or of the survival."""
        gaps = (self.cdfs - other.cdf(self.times)).reshape(len(self.times), -1)
        return float(max(np.abs(gaps).max(), np.abs(gaps.sum(axis=1)).max()))

    @cached_property
    def _cdfs(self) -> Any:
        densities = self.hazards * np.exp(self.log_survival)[:, None, None]
        return _monotone(self.times, self.cdfs, densities)

    @cached_property
    def _log_survival(self) -> Any:
        return _monotone(self.times, self.log_survival, -self.hazards.sum(axis=(1, 2)))

    @cached_property
    def _hazards(self) -> Any:
        return scipy.interpolate.Akima1DInterpolator(self.times, self.hazards, method="makima")


def _monotone(times: Array, values: Array, slopes: Array) -> Any:
    """Hermite's cubic. Slopes of at most three times the chords' keep it monotone."""
    chords = np.abs(np.diff(values, axis=0).T / np.diff(times)).T
    most = 3 * np.minimum(np.concatenate([chords[:1], chords]), np.concatenate([chords, chords[-1:]]))
    return scipy.interpolate.CubicHermiteSpline(times, values, np.clip(slopes, -most, most))


class ExitTime:
    """The time at which a path leaves by some walls, up to a horizon. `Solution.exit_time` gives it.

    It is not normalised: ``cdf(t_end)`` is the chance to have left that way by then.

    Attributes
    ----------
    t_end : float
        The horizon.
    """

    def __init__(self, table: ExitTable, walls: Array) -> None:
        """`walls` (d, 2) marks those that count."""
        self._table, self._walls, self.t_end = table, walls, float(table.times[-1])

    def cdf(self, t: ArrayLike) -> Array:
        """The chance to have left this way by each time.

        Parameters
        ----------
        t : array_like
            Times from 0 to `t_end`.
        """
        return np.minimum(self._table.cdf(within(t, self.t_end))[..., self._walls].sum(axis=-1), 1)

    def pdf(self, t: ArrayLike) -> Array:
        """The derivative of `cdf`, which is the flux through the walls.

        Parameters
        ----------
        t : array_like
            Times from 0 to `t_end`.
        """
        return self._table.pdf(within(t, self.t_end))[..., self._walls].sum(axis=-1)

    def rvs(self, size: int = 1, *, rng: Seed = None, random_state: Seed = None) -> Array:
        """I.i.d. draws. One that has not left this way by `t_end` is infinite.

        Parameters
        ----------
        size : int, optional
            The number of draws.
        rng, random_state : int or Generator, optional
            The seed, under either name.
        """
        generator = checks.generator(random_state if rng is None else rng)
        levels, knots = (
            generator.random(checks.count("size", size, least=0, most=MAX_SAMPLES)),
            self._table.times,
        )
        times = np.interp(
            np.arange(DRAW_PIECES * (len(knots) - 1) + 1) / DRAW_PIECES, np.arange(len(knots)), knots
        )
        return np.interp(levels, np.maximum.accumulate(self.cdf(times)), times, right=np.inf)

    def __repr__(self) -> str:
        return f"ExitTime({percent(float(self.cdf(self.t_end)))} have left this way by t = {self.t_end:.4g})"


def within(t: ArrayLike, t_end: float) -> Array:
    times = checks.finite_array("t", t)
    if ((times < 0) | (times > t_end * (1 + 1e-12))).any():
        raise ValueError(
            f"t must be between 0 and t_end = {t_end:g}. For later times, solve with a larger t_end."
        )
    return np.minimum(times, t_end)
