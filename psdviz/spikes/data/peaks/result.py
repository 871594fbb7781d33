"""Fitted peaks, their standard errors, and the reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from psdviz._core.checks import Array, points
from psdviz._core.estimates import Parameter
from psdviz._core.text import brief, counted, place
from psdviz.spikes.data.fitting.blasso import within
from psdviz.spikes.data.fitting.result import RESOLVED, SignalFit
from psdviz.spikes.data.fitting.terms import OWN
from psdviz.spikes.data.peaks.catalogue import Catalogue
from psdviz.spikes.data.peaks.model import Peaks, pair_distances
from psdviz.spikes.data.peaks.shapes import Extra
from psdviz.spikes.operators.kernels import GaussianKernel

# The Fisher–Rao distances within which a pair is much like one peak of a slightly different shape: if all
# peaks have one width, and if each has its own.
TOO_CLOSE = (0.35, 1.0)
NEAR, NEIGHBOURS = 2.0, 5  # A distance within which two peaks share their area, and how many are looked at.
OUTLINE = 33  # Points of a neighbourhood in an image.
WANDER = 0.3  # The share of the tallest peak beyond which red noise may hold peaks of its own.
MISFIT = 10.0  # Red noise whose variance grows so much on the peaks is their misfit.


@dataclass(frozen=True, repr=False, eq=False)
class PeakFit(SignalFit):
    """The peaks of a signal or an image, as `fit_peaks` returns them.

    Attributes
    ----------
    positions, position_errors : ndarray, shape (k, d)
        In units of `x`, or as (x, y) in pixels, and their standard errors. They rise along the first axis.
    amplitudes, amplitude_errors : ndarray, shape (k,)
        Each peak's area, which in an image is its total count and for a dip is negative.
    widths, width_errors : ndarray, shape (k,)
        Each peak's width. The errors of a width that was given are 0.
    width : float
        Their median. For a measured shape, that of a Gaussian as wide at half its height. NaN if there was
        no peak to estimate it from.
    width_error : float or None
        The median of their errors, unless the width was given.
    shape, noise : str
        The names of those that were given or chosen.
    choices : dict of str
        The shape, widths, sign, background and noise, in words.
    table : pandas.DataFrame
        Every parameter with its error, one row for each peak. `report()` prints them.
    missing, saturated : int
        The number of samples that were left out as NaN or masked, and as lying at the detector's limit.
    time_unit : {"days", "seconds"} or None
        The unit of `x`, if that held dates or durations.
    time_origin : pandas.Timestamp or None
        For dates, the midnight from which they count.
    cautions : tuple of str
        Every reason found not to trust the fit.
    x : ndarray of shape (n,), or None for an image
    y, sigma, fitted, background, residuals : ndarray, in the data's shape
        The data, their deviation, the whole fit, its background, and (y − fitted)/sigma. A signal's missing
        samples are not among them. An image's are NaN in `y` and `residuals`.
    left_out : ndarray of bool, in the data's shape
        The samples that were taken for bad pixels or cosmic rays.
    neighbourhoods : ndarray
        The Fisher–Rao ball of radius 1/√2 around each position: its ends, shape (k, 2), or in an image its
        outline, shape (k, 33, 2).
    recovery : Recovery
        The BLASSO's solution under the chosen model. Of several tiles, that with the largest duality gap.
    lam : float
        Its λ, which all tiles share.
    certificate : Certificate
        η_λ, as a function of the position. For several tiles or widths it has `height`, `nondegenerate`,
        `message` and the BLASSOs' own certificates as `pieces`.
    path : tuple
        For each λ that was tried on one window, its `lam`, `recovery`, `refit` and squared residual `misfit`.
    """

    x: Array | None
    peaks: Catalogue
    model: Peaks
    tiles: int
    background: Array
    left_out: Array
    gain: float | None
    likelier_width: float | None

    noun = "peak"

    @property
    def positions(self) -> Array:
        return self.peaks.terms.places[:, : self.y.ndim]

    @property
    def position_errors(self) -> Array:
        return self.peaks.errors[:, : self.y.ndim]

    @property
    def amplitudes(self) -> Array:
        return self.peaks.terms.sizes[:, 0]

    @property
    def amplitude_errors(self) -> Array:
        return self.peaks.errors[:, -1]

    @property
    def widths(self) -> Array:
        given = self.model.task.width
        return np.full(len(self.peaks), given) if given else np.exp(self.peaks.terms.places[:, self.y.ndim])

    @property
    def width_errors(self) -> Array:
        return self.widths * self.peaks.errors[:, self.y.ndim]

    @property
    def width(self) -> float:
        return self.model.task.width or (float(np.median(self.widths)) if len(self.peaks) else np.nan)

    @property
    def width_error(self) -> float | None:
        if self.model.task.width:
            return None
        return float(np.median(self.width_errors)) if len(self.peaks) else np.nan

    @property
    def shape(self) -> str:
        return self.model.shape.name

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
        at = points("x", self.clock.numbers("x", x), self.y.ndim)
        return self.amplitudes * self.model.shape.values(list(at.T), self.peaks.terms.places).T

    @property
    def neighbourhoods(self) -> Array:
        """Each peak's Fisher–Rao ball: its two ends, or its outline."""
        typical, dim = self.model.typical(self.peaks.terms), self.y.ndim
        reach = GaussianKernel.radius * np.linalg.inv(
            np.linalg.cholesky(self.model.shape.profile(typical).metric)
        )
        angles = np.linspace(0, 2 * np.pi, OUTLINE)
        edge = (np.array([[-1], [1]]) if dim == 1 else np.c_[np.cos(angles), np.sin(angles)]) @ reach
        balls = self.positions[:, None] + edge * (self.widths / np.exp(typical[dim]))[:, None, None]
        return balls[..., 0] if dim == 1 else balls

    def __repr__(self) -> str:
        places = self.positions if self.x is None else self.positions[:, 0]
        widths = f"widths={brief(self.widths)}" if self._has_own(0) else f"width={self.width:.4g}"
        return (
            f"PeakFit({counted(len(places), 'peak')}, shape={self.shape!r}, positions={brief(places)}, "
            f"amplitudes={brief(self.amplitudes)}, {widths})"
        )

    def _has_own(self, column: int) -> bool:
        """Whether the peaks differ in their width, which is column 0, or in one of the shape's extras."""
        return len(self.peaks) > 1 and bool((self.peaks.terms.ties[:, self.y.ndim + column] == OWN).any())

    def _parameters(self) -> dict[str, Parameter]:
        dim, shape, peaks = self.y.ndim, self.model.shape, self.peaks
        names = ["position"] if dim == 1 else ["x", "y"]
        found = dict(zip(names, map(Parameter, self.positions.T, self.position_errors.T), strict=True))
        found["area" if dim == 1 else "total"] = Parameter(self.amplitudes, self.amplitude_errors)
        if self.gain and dim == 2:
            found["photons"] = Parameter(self.amplitudes / self.gain, self.amplitude_errors / self.gain)
        if not len(peaks):
            return found

        def add(name: str, each: Parameter, own: bool) -> None:
            common = each.value[0], each.error[0] or None
            found[name] = each if own else Parameter(*common)

        add("width", Parameter(self.widths, self.width_errors), self._has_own(0))
        for column, extra in filter(lambda each: each[1].name, enumerate(shape.extras, 1)):
            shown = peaks.derived(partial(_shown, extra, dim, column), dim)
            add(extra.name, shown, np.ptp(shown.value) > 0)
        if dim == 1:
            full = peaks.derived(lambda places, _: shape.outline(places)[2], dim)
            add("FWHM", full, np.ptp(full.value) > 0)
            found["height"] = peaks.derived(lambda places, areas: areas * shape.outline(places)[1], dim)
        return found

    def _choices(self) -> dict[str, str]:
        model, signs = self.model, set(self.peaks.terms.signs.tolist())
        name = {
            "tailed": "Gaussian with a tail",
            "fronting": "Gaussian with a tail in front",
            "flexible": "flexible",
            "measured": "measured",
        }
        shape = ("oval " if getattr(model.shape, "oval", False) else "") + name.get(
            self.shape, self.shape.title()
        )
        differing = model.shape.extras and self._has_own(1)
        tiled = self.tiles > 1 and model.task.background is None
        return {
            "shape": shape + ", in its own measure for each peak" * bool(differing),
            "widths": "as given"
            if model.task.width
            else "one for each peak"
            if self._has_own(0)
            else "one for all",
            "sign": "peaks and dips" if len(signs) > 1 else "dips" if signs == {-1} else "peaks",
            "background": f"chosen in each of {self.tiles:,} tiles"
            if tiled
            else model.background.words(model.dim),
        }

    def _where(self, index: int) -> str:
        row, column = divmod(index, self.y.shape[-1])
        return f"the pixel ({column}, {row})" if self.x is None else f"x = {self.x[index]:.6g}"

    def _doubtful_terms(self) -> Iterator[str]:
        if self.left_out.any():
            yield (
                f"Left out as a bad pixel or a cosmic ray: {counted(self.left_out.sum(), 'value')} too "
                f"narrow for a peak, the first at {self._where(int(self.left_out.argmax()))}."
            )
        if not len(self.positions):
            yield "No peak stands out from the noise." + bool(self.quality.memory) * (
                " The signal's swells were taken for red noise. If they are peaks, give their count."
            )
            return
        if self.quality.rivalled:
            yield (
                "The peaks leave little baseline, and noise that wanders would explain the signal about as "
                "well. If you know that they are peaks, give their count."
            )
        if self.likelier_width is not None:
            yield (
                f"The peaks look {'wider' if self.likelier_width > self.width else 'narrower'} than the "
                f"width {self.width:.3g}: about {self.likelier_width:.3g}. Correct it, or have it estimated."
            )
        if self._crowded.any():
            yield (
                f"{self._those(self._crowded)} too close to a neighbour to be told from it reliably. A pair "
                "may be one peak of another shape."
            )
        if (vague := self._vague & ~self._crowded).any():
            yield f"{self._those(vague)} hardly determined: see the standard errors."
        edges = np.c_[[0, 0], self.y.shape[::-1]] - 0.5 if self.x is None else np.sort(self.x)[None, [0, -1]]
        if (outside := ~within(self.positions, edges)).any():
            yield f"{self._those(outside)} beyond the edge of the data, and may lie further out."
        growth = self.quality.growth
        if growth and self.quality.memory and growth(self.fitted).max() > MISFIT * growth.base:
            yield "The peaks differ from their shape by more than the noise, so the errors are only rough."
        elif (
            self.quality.memory
            and (wander := np.abs(self.y - self.fitted)[self.judged].max()) > WANDER * self._tallest
        ):
            yield (
                f"The residuals wander by up to {wander:.2g}, which was taken for red noise. Peaks of "
                "another width or shape may be among them."
            )

    @property
    def _tallest(self) -> float:
        return float(np.abs(self.fitted - self.background).max())

    def _those(self, marked: Array) -> str:
        first = place(self.positions[marked.argmax()])
        return (
            f"The peak at {first} is"
            if marked.sum() == 1
            else f"{marked.sum():,} peaks, the first at {first}, are"
        )

    @property
    def _vague(self) -> Array:
        return ~(np.abs(self.amplitudes) > RESOLVED * self.amplitude_errors)

    @cached_property
    def _crowded(self) -> Array:
        places, dim = self.peaks.terms.places, self.y.ndim
        if len(places) < 2:
            return np.zeros(len(places), bool)
        nearest = KDTree(self.positions).query(self.positions, range(2, min(NEIGHBOURS, len(places)) + 1))[1]
        apart, own = (
            pair_distances(places[:, None], places[nearest], dim),
            self.peaks.terms.ties[:, dim] == OWN,
        )
        # How a close pair shares its area is the first thing that noise hides.
        vague = (self._vague[:, None] | self._vague[nearest]) & (apart < NEAR)
        return np.asarray(((apart < np.take(TOO_CLOSE, own.astype(int))[:, None]) | vague).any(axis=1))


def _shown(extra: Extra, dim: int, column: int, places: Array, areas: Array) -> Array:
    return extra.shown(places[:, dim + column], np.exp(places[:, dim]))
