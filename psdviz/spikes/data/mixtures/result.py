"""A fitted mixture, and the reasons to doubt it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, points
from psdviz._core.estimates import Parameter, Summarised, Summary
from psdviz._core.text import brief, counted
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.mixtures.gaussians import MOST_STRAYS, Gaussians
from psdviz.spikes.data.mixtures.modes import peak_labels
from psdviz.spikes.data.path import PathPoint
from psdviz.spikes.solver import Recovery

POOR_FIT = 0.1  # A residual of this share of the sketch's norm, if above the noise, shows the wrong shape.
RESOLVED = 2.0  # Standard deviations between two means. Any nearer, and the mixture has one mode for both.


@dataclass(frozen=True, repr=False, eq=False)
class MixtureFit(Summarised):
    """A fitted mixture, Σ wᵢ N(meanᵢ, covᵢ), as `fit_mixture` returns it.

    Attributes
    ----------
    means : ndarray, shape (k, d)
    weights : ndarray, shape (k,)
        They add up to 1.
    mean_errors, weight_errors : ndarray, shapes (k, d) and (k,)
        Their standard errors.
    covs : ndarray, shape (k, d, d)
        Each component's covariance. They are equal if `cov` was given, or if the data do not tell them apart.
    cov : ndarray, shape (d, d)
        Their mean, by weight.
    strays : float
        The share of the rows that belong to no component. The weights are shares of the others.
    cov_estimated : bool
        Whether `cov` was estimated from the data.
    table : pandas.DataFrame
        The parameters with their errors, one row for each component. `report()` prints them.
    cautions : tuple of str
        Every reason found not to trust the fit.
    peaks : ndarray of int, shape (k,)
        For each component, the mode of the data that it belongs to, numbered from 0.
    rows, missing : int
        The number of points that were fitted, and of those left out for a NaN or a masked value.
    sample : ndarray, shape (n, d)
        Up to 4,000 of them, at random.
    misfit : float
        The squared norm of the sketch's residual.
    searched : bool
        Whether means were sought on the whole domain, and not only near the points.
    recovery : Recovery
        The BLASSO's solution that proposed the terms, before they were refitted without the penalty.
    lam : float
        Its λ.
    certificate : Certificate
        Its η_λ.
    path : tuple
        For each λ that was tried, its `lam`, `recovery`, `refit` and squared residual `misfit`.
    """

    means: Array
    weights: Array
    cov: Array
    mixture: Gaussians
    weight_errors: Array
    mean_errors: Array
    strays: float
    cov_estimated: bool
    rows: int
    missing: int
    sample: Array
    misfit: float
    searched: bool
    recovery: Recovery
    path: tuple[PathPoint, ...]

    @property
    def lam(self) -> float:
        return self.recovery.lam

    @property
    def certificate(self) -> Certificate:
        """η_λ, as a function of a mean."""
        return self.recovery.certificate

    def report(self) -> Summary:
        parameters = {"weight": Parameter(self.weights, self.weight_errors)}
        axes = [""] if len(self.cov) == 1 else [f" {axis + 1}" for axis in range(len(self.cov))]
        for axis, name in enumerate(axes):
            parameters[f"mean{name}"] = Parameter(self.means[:, axis], self.mean_errors[:, axis])
        for axis, name in enumerate(axes):
            parameters[f"deviation{name}"] = Parameter(np.sqrt(self.covs[:, axis, axis]))
        spread = "one for each component" if len(self.mixture.covs) > 1 else "one for all"
        title = f"{counted(len(self.weights), 'component')} in {counted(self.rows, 'row')}"
        notes = [f"Left out as missing: {counted(self.missing, 'row')}."] if self.missing else []
        return Summary(
            title,
            parameters,
            {"covariance": spread if self.cov_estimated else "as given"},
            notes,
            self.cautions,
        )

    def pdf(self, x: ArrayLike) -> Array:
        """Evaluate the mixture's density.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.

        Returns
        -------
        ndarray, shape (n,)
        """
        return self.mixture.densities(points("x", x, len(self.cov))).sum(axis=0)

    @property
    def covs(self) -> Array:
        return self.mixture.each_cov

    @cached_property
    def peaks(self) -> Array:
        """The number of each component's peak, from 0. Between two peaks the rows thin out."""
        return peak_labels(self.means, self.sample, self.covs)

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """Every reason found not to trust the fit."""
        if not len(self.weights):
            return ("No component stands out at this λ. Use a smaller λ, or a wider covariance.",)
        op, found = self.recovery.op, []
        if (closest := self.mixture.pairs()[1].min(initial=np.inf)) < RESOLVED:
            found.append(
                f"Two means are only {closest:.2g} standard deviations apart, and may be one wider component."
            )
        elif self.cov_estimated and (peaks := len(set(self.peaks))) < len(self.weights):
            found.append(
                f"The rows show only {counted(peaks, 'separate peak')}, so some components may just describe "
                "the shape of a cluster that is not Gaussian."
            )
        share = np.sqrt(self.misfit) / np.linalg.norm(self.recovery.y)
        # A bound on the sketch's mean squared sampling error.
        noise = (1 + 2 / op.dim) ** (op.dim / 2) / self.rows
        if share > POOR_FIT and self.misfit > 3 * noise:
            found.append(
                f"The fit leaves {share:.0%} of the sketch unexplained: the clusters are not Gaussian "
                "with this covariance, or some are missing."
            )
        elif self.strays > MOST_STRAYS * 0.99:
            found.append(
                f"{self.strays:.0%} of the rows belong to no component, and the weights leave them out."
            )
        if not self.mixture.settled:
            found.append(
                "The refit ran out of steps, so the weights may be some way from the likeliest ones."
            )
        if not self.searched:
            found.append("Means were sought only near the rows, so the fit is not proven optimal.")
        elif not self.recovery.converged:
            found.append(self.recovery.message)
        return tuple(found)

    def __repr__(self) -> str:
        means = self.means[:, 0] if len(self.cov) == 1 else self.means
        return (
            f"MixtureFit({counted(len(self.weights), 'component')} from {self.rows:,} rows, "
            f"means={brief(means)}, weights={brief(self.weights)}, lam={self.lam:.3g})"
        )
