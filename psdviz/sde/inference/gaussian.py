"""Likelihoods that take each step for a Gaussian. They are cheap, smooth at any guess, and biased."""

from collections.abc import Callable

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.spaces import Line
from psdviz.sde.generator.line import in_line_coordinate
from psdviz.sde.inference.domain import Domain
from psdviz.sde.inference.likelihood import Hypothesis
from psdviz.sde.inference.series import MAX_ROWS, Series

# The steps that lead a fit.
LEADING = 20_000


class GaussianSteps:
    """The drift is taken for a line through each start (Ozaki, 1985) or, as Euler does, for a constant."""

    def __init__(self, series: Series, domain: Domain, is_eulers: bool, most: int = MAX_ROWS) -> None:
        y, (low, high) = series.seen.y, domain.bounds
        rows = np.flatnonzero((series.seen.gaps > 0) & (y[:-1] > low) & (y[:-1] < high))
        rows = rows[:: len(rows) // most + 1]
        self.lengths, self.gaps, self.domain = np.diff(y)[rows], series.seen.gaps[rows], domain
        self.nudge, self.is_eulers = 1e-4 * np.abs(np.diff(y)).mean(), is_eulers
        self.places = np.array([y[rows], y[rows] + self.nudge])

    def __call__(self, hypothesis: Hypothesis) -> Array:
        (drift, nudged), diffusion = in_line_coordinate(hypothesis.sde, Line(), self.places)
        growth = 0.0 if self.is_eulers else np.minimum((nudged - drift) / self.nudge * self.gaps, 1)
        variance = 2 * diffusion[0] * self.gaps * special.exprel(2 * growth)
        misses = self.domain.difference(self.lengths - drift * self.gaps * special.exprel(growth))
        return np.asarray(-(misses**2 / variance + np.log(variance)) / 2)


def gaussian_leads(series: Series, domain: Domain) -> list[Callable[[Hypothesis], Array]]:
    """Euler's comes first. The other could make up for too much noise with an ever faster drift."""
    return [GaussianSteps(series, domain, is_eulers, LEADING) for is_eulers in (True, False)]
