"""Fitted peaks, their standard errors, and the reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree

from psdviz._core.checks import Array, points
from psdviz._core.lattice import lattice_points
from psdviz._core.text import brief, counted, place
from psdviz.spikes.data.fitting.result import RESOLVED, SignalFit
from psdviz.spikes.data.peaks.frame import within
from psdviz.spikes.data.peaks.groups import common_axis, groups_of, is_one_peak, place_covariance
from psdviz.spikes.data.peaks.mosaic import Mosaic
from psdviz.spikes.operators.profiles import Profile

NEAR = 2.0  # The Fisher–Rao distance within which two peaks can stand for one.
TOO_CLOSE = 0.35  # Nearer than this, a pair is much like one peak of a slightly different shape.
CHAIN = (4, 6)  # So many peaks, each near another, can take on any shape: in a signal, and in an image.
MAX_GROUPS, AROUND = 40, 4.0  # The groups that are each tried as one peak, and the widths seen round them.
OUTLINE = 33  # Points of a neighbourhood in an image.
FLAT_TOP = 3  # This many samples in a row at the very highest value show a detector's limit.


@dataclass(frozen=True, repr=False, eq=False)
class PeakFit(SignalFit):
    """The peaks of a signal or an image, as `fit_peaks` returns them.

    Attributes
    ----------
    positions, position_errors : ndarray, shape (k, d)
        In units of `x`, or as (x, y) in pixels, and their standard errors. They rise along the first axis.
    amplitudes, amplitude_errors : ndarray, shape (k,)
        Each peak's area, which in an image is its total count, and the standard errors.
    width : float
        The width that was given or estimated. For a measured shape, that of a Gaussian as wide at half its
        height. NaN if there was no peak to estimate it from.
    width_error : float or None
        Its standard error, if it was estimated. The other errors allow for it.
    missing : int
        The number of samples that were NaN or masked, and were left out.
    time_unit : {"days", "seconds"} or None
        The unit of the times, if they were dates or durations.
    time_origin : pandas.Timestamp or None
        For dates, the midnight from which they count.
    cautions : tuple of str
        Every reason found not to trust the fit.
    x : ndarray of shape (n,), or None for an image
    y, sigma, fitted, background, residuals : ndarray, in the data's shape
        The data, their deviation, the whole fit, its smooth part, and (y − fitted)/sigma. A signal's
        missing samples are not among them. An image's are NaN in `y` and `residuals`.
    left_out : ndarray of bool, in the data's shape
        The samples that were taken for hot pixels or cosmic rays, and replaced by their neighbours' mean.
    neighbourhoods : ndarray
        The Fisher–Rao ball of radius 1/√2 around each peak: its ends, shape (k, 2), or in an image its
        outline, shape (k, 33, 2).
    recovery : Recovery
        The BLASSO's solution that proposed the peaks. Of several tiles, that with the largest duality gap.
    lam : float
        Its λ, which all tiles share.
    certificate : Certificate
        η_λ. For several tiles it is each one's own on its core, and has `height`, `nondegenerate`,
        `message` and the tiles' certificates as `pieces`.
    path : tuple
        For each λ that was tried on one window, its `lam`, `recovery`, `refit` and deviance `misfit`.
    """

    x: Array | None
    positions: Array
    position_errors: Array
    amplitudes: Array
    amplitude_errors: Array
    width: float
    width_error: float | None
    background: Array
    left_out: Array
    profile: Profile
    mosaic: Mosaic
    likelier_width: float | None

    def terms(self, x: ArrayLike) -> Array:
        """Evaluate each peak on its own, without the background.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. For a signal, shape (n,) works too.

        Returns
        -------
        ndarray, shape (n, k)
        """
        offsets = points("x", self.clock.numbers("x", x), self.y.ndim)[:, None] - self.positions
        factors = [
            self.profile.factors(axis, offsets[..., axis].ravel(), 0)[0] for axis in range(self.y.ndim)
        ]
        return self.amplitudes * np.prod(factors, axis=0).sum(axis=0).reshape(offsets.shape[:2])

    @property
    def certificate(self) -> Any:
        """η_λ, as a function of the position."""
        return self.mosaic if len(self.mosaic.pieces) > 1 else self.recovery.certificate

    @property
    def neighbourhoods(self) -> Array:
        """Each peak's Fisher–Rao ball: its two ends, or its outline."""
        reach = self.recovery.op.radius * np.linalg.inv(self._to_flat)
        if self.x is not None:
            return self.positions + reach * [-1, 1]
        angles = np.linspace(0, 2 * np.pi, OUTLINE)
        return self.positions[:, None] + np.c_[np.cos(angles), np.sin(angles)] @ reach

    def __repr__(self) -> str:
        places = self.positions if self.x is None else self.positions[:, 0]
        return (
            f"PeakFit({counted(len(places), 'peak')}, positions={brief(places)}, "
            f"amplitudes={brief(self.amplitudes)}, width={self.width:.4g}, lam={self.lam:.3g})"
        )

    @property
    def _to_flat(self) -> Array:
        return np.linalg.cholesky(self.profile.metric)

    @property
    def _order(self) -> Array:
        return (
            np.arange(self.y.size).reshape(self.y.shape)
            if self.x is None
            else np.argsort(self.x, kind="stable")
        )

    @property
    def _used(self) -> Array:
        return np.where(self.left_out | np.isnan(self.y), self.fitted, self.y)

    def _where(self, index: int) -> str:
        row, column = divmod(index, self.y.shape[-1])
        return f"the pixel ({column}, {row})" if self.x is None else f"x = {self.x[index]:.6g}"

    def _doubtful_terms(self) -> Iterator[str]:
        if self.left_out.any():
            yield (
                f"Left out as a hot pixel or a cosmic ray: {counted(self.left_out.sum(), 'value')} too "
                f"narrow for a peak, the first at {self._where(int(self.left_out.argmax()))}."
            )
        if not len(self.positions):
            yield "No peak stands out from the noise at this λ. If they point downwards, negate the values."
            return
        if self.likelier_width is not None:
            yield (
                f"The peaks look {'wider' if self.likelier_width > self.width else 'narrower'} than the "
                f"width {self.width:.3g}: about {self.likelier_width:.3g}. Correct it, or have it estimated."
            )
        if self._is_clipped():
            yield (
                f"The values stop at {np.nanmax(self.y):g}, as a saturated detector’s do. A clipped peak may "
                "count as several."
            )
        yield from self._doubtful_groups()
        crowded = self._crowded()
        if crowded.any():
            yield (
                f"{self._those(crowded)} too close to a neighbour to be told from it reliably. A pair may be "
                "one peak of another shape."
            )
        if (vague := ~(self.amplitudes > RESOLVED * self.amplitude_errors) & ~crowded).any():
            yield f"{self._those(vague)} hardly determined: see the standard errors."
        ends = (
            np.c_[[0, 0], np.array(self.y.shape[::-1])] - 0.5
            if self.x is None
            else np.sort(self.x)[None, [0, -1]]
        )
        if (outside := ~within(self.positions, ends)).any():
            yield f"{self._those(outside)} beyond the edge of the data, and may lie further out."

    def _those(self, marked: Array) -> str:
        first = place(self.positions[marked.argmax()])
        return (
            f"The peak at {first} is"
            if marked.sum() == 1
            else f"{marked.sum():,} peaks, the first at {first}, are"
        )

    @cached_property
    def _pairs(self) -> Array:
        return KDTree(self.positions @ self._to_flat).query_pairs(NEAR, output_type="ndarray")

    def _doubtful_groups(self) -> Iterator[str]:
        """A pair in an image, or of a width that the user vouches for, is taken at its word."""
        least = 2 if self.x is not None and self.width_error is not None else 3
        groups = groups_of(self._pairs, len(self.positions))
        if self.x is None and (angle := common_axis(self.positions, self.amplitudes, groups)) is not None:
            yield (
                f"Most spots are split into several peaks along one line, {round(angle) % 180}° from the "
                "x axis. They may be single and oval, as with astigmatism or drift. Give a measured shape."
            )
            return
        groups = [group for group in groups if len(group) >= least]
        groups.sort(key=lambda group: (-len(group), -self.amplitudes[group].sum()))
        for group in groups[:MAX_GROUPS]:
            centre = np.average(self.positions[group], 0, self.amplitudes[group])
            if len(group) >= CHAIN[self.y.ndim - 1]:
                yield (
                    f"{len(group)} peaks around {place(centre)} overlap. They may only trace peaks of "
                    "another width or shape, or the background, as they do if the true ones point downwards."
                )
                return
            if self._is_one_peak(group, centre):
                yield (
                    f"One peak of another width or shape fits as well as the {len(group)} around "
                    f"{place(centre)}, so these may not be separate."
                )
                return

    def _is_one_peak(self, group: Array, centre: Array) -> bool:
        places, widths = self.positions[group], self.profile.widths
        reach = np.abs(places - centre).max(axis=0) + AROUND * widths
        axes = [np.arange(size) for size in self.y.shape[::-1]] if self.x is None else [self.x]
        near = [
            np.flatnonzero(np.abs(axis - at) <= far)
            for axis, at, far in zip(axes, centre, reach, strict=True)
        ]
        samples = lattice_points([axis[kept] for axis, kept in zip(axes, near, strict=True)])
        y, fitted, sigma = (
            values[np.ix_(*near[::-1])].T.ravel() for values in (self._used, self.fitted, self.sigma)
        )
        own = replace(self, positions=places, amplitudes=self.amplitudes[group]).terms(samples).sum(axis=1)
        saved = (len(group) - 1) * (len(axes) + 1)
        noise = np.maximum(sigma, self.noise == "poisson") * np.sqrt(self.quality.dispersion)
        offsets = (samples - centre) / widths
        tried = [offsets]
        if self.x is None:
            # An oval spot is round once it is squeezed along the group's own spread.
            added = place_covariance(places / widths, self.amplitudes[group])
            tried.append(offsets @ np.linalg.cholesky(np.linalg.inv(np.eye(2) + added)))
        return len(y) > 2 * saved and any(is_one_peak(one, own, y - fitted, noise, saved) for one in tried)

    def _crowded(self) -> Array:
        flat, pairs, crowded = (
            self.positions @ self._to_flat,
            self._pairs,
            np.zeros(len(self.positions), bool),
        )
        apart = np.linalg.norm(np.diff(flat[pairs], axis=1), axis=(1, 2))
        # How a close pair shares its area is the first thing that noise hides.
        vague = ~(self.amplitudes > RESOLVED * self.amplitude_errors)
        crowded[pairs[(apart < TOO_CLOSE) | vague[pairs].any(axis=1)]] = True
        return crowded

    def _is_clipped(self) -> bool:
        values = np.nan_to_num(self.y.ravel()[self._order], nan=-np.inf)
        tops = ndimage.label(values == values.max())[0]
        flat = np.bincount(tops.ravel())[1:].max() >= FLAT_TOP
        # Coarsely rounded values also repeat, but then the next value is as common.
        below = values[values < values.max()]
        return bool(flat and (tops > 0).sum() > FLAT_TOP * (below == below.max(initial=-np.inf)).sum())
