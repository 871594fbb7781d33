"""A dual certificate: its values, its verdict, and its margins in the sense of the paper's Definition 2."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, positive
from psdviz._core.text import counted, place
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.fields import Field, height_jet
from psdviz.spikes.kernel_constants import admissibility
from psdviz.spikes.measure import Spikes, height, sign
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.kernels import directions
from psdviz.spikes.search import bound_height, climb, grid_peaks

HEIGHT_TOLERANCE = {"solution": 1e-6, "empirical": 1e-9, "limit": 1e-9}  # η_λ is only as exact as the solver.
# η's rounding error, as a share of the size of the terms that add up to it.
ROUNDING = 1e-14
LEAST_CURVATURE = 1e-8
# At a spike on the domain's edge, the height may fall away with a slope instead of curving. That counts as
# this much curvature.
STEEP = 1e6
INTERPOLATION_TOLERANCE = 1e-5
# Theorems 2 and 3 promise a precertificate margins of this share of the limit kernel's ε₀ and ε₂.
PROMISED_SHARE = {"limit": 1 / 2, "empirical": 1 / 8}
NEAR_RINGS, NEAR_RAYS, FAR_PEAKS = 8, 24, 8


@dataclass(frozen=True)
class Defect:
    """Why a certificate is degenerate, and where (`position`, or None if at no one place).

    `cause` is "interpolation", "curvature", "height" or "undecided".
    """

    cause: str
    position: Array | None
    message: str

    @property
    def verdict(self) -> str:
        return f"{'undecided' if self.cause == 'undecided' else 'degenerate'}: {self.message}"


@dataclass(frozen=True, repr=False)
class Margins:
    """How far a certificate stays below 1.

    Attributes
    ----------
    radius, eps0, eps2 : float
        The height is at most 1 − `eps0` beyond `radius` of every spike, and 1 − `eps2` d² within it.
    promised_eps0, promised_eps2, promised_beyond : float or None
        The margins of Theorem 2 or 3, for spikes at least `promised_beyond` (Δ) apart. They are None for
        η_λ, and without a limit kernel.
    """

    radius: float
    eps0: float
    eps2: float
    promised_eps0: float | None = None
    promised_eps2: float | None = None
    promised_beyond: float | None = None

    def __repr__(self) -> str:
        measured = f"Margins(radius={self.radius:.3g}, eps0={self.eps0:.3g}, eps2={self.eps2:.3g}"
        if self.promised_beyond is None:
            return f"{measured})"
        promise = f"{self.promised_eps0:.3g} and {self.promised_eps2:.3g}"
        return f"{measured}; promised {promise} beyond a separation of {self.promised_beyond:.3g})"


@dataclass(frozen=True, repr=False, eq=False)
class Certificate:
    """A dual certificate η, from `precertificate` or a result's ``certificate``. Call it to evaluate η.

    Attributes
    ----------
    op : Operator
    spikes : Spikes
        The spikes whose signs η should take.
    kind : {"real", "complex", "positive"}
        The amplitudes that are allowed, which decide what `height` means.
    source : {"solution", "empirical", "limit"}
        "solution" for a solve's η_λ. The others are the precertificates of the operator's own features and
        of its limit kernel.
    nondegenerate : bool
        Whether the height is below 1 off the spikes, between grid points too, and curved at them.
    defect : Defect or None
        If it is degenerate, the `cause` ("interpolation", "curvature", "height" or "undecided") and the
        `position`.
    message : str
        The verdict in words.
    misfit : float
        The most by which a precertificate misses one of its interpolation conditions.
    """

    field: Field
    spikes: Spikes
    kind: str
    source: str
    misfit: float = 0.0

    @property
    def op(self) -> Operator:
        return self.field.op

    def __call__(self, x: ArrayLike) -> Array:
        """Evaluate η.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.

        Returns
        -------
        ndarray, shape (n,)
            It may be complex. For real and positive amplitudes only its real part matters.
        """
        return self.field.values(self.op.chart("x", x))

    def height(self, x: ArrayLike) -> Array:
        """Evaluate the quantity that must stay below 1 away from the spikes.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.

        Returns
        -------
        ndarray, shape (n,)
            |η| for complex amplitudes, |Re η| for real ones, and Re η for positive ones.
        """
        return height(self(x), self.kind)

    def region(self, x: ArrayLike, radius: float | None = None) -> Array:
        """Find which spike each point is near.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.
        radius : float, optional
            The Fisher–Rao radius of the near region around each spike. By default ``op.radius``.

        Returns
        -------
        ndarray of int, shape (n,)
            The index of the nearest spike if it is within `radius`, and otherwise −1.
        """
        distances = self.op.distances(self.op.chart("x", x), self._u)
        return np.c_[np.full(len(distances), self._radius(radius)), distances].argmin(axis=1) - 1

    @property
    def nondegenerate(self) -> bool:
        """Whether the height is below 1 off the spikes, between grid points too, and curved at them."""
        return self.defect is None

    @cached_property
    def defect(self) -> Defect | None:
        with one_blas_thread:
            return self._interpolation_defect() or self._height_defect() or self._curvature_defect()

    @property
    def message(self) -> str:
        if self.defect:
            return f"The certificate is {self.defect.verdict}"
        return "The certificate is nondegenerate: it reaches 1 only at the spikes, and is curved there."

    def __repr__(self) -> str:
        verdict = self.defect.verdict if self.defect else "nondegenerate"
        return f"Certificate({self.source}, {counted(len(self.spikes), f'{self.kind} spike')}, {verdict})"

    def margins(self, radius: float | None = None) -> Margins:
        """Measure how far the height stays below 1, on rings around the spikes and at the peaks between.

        Parameters
        ----------
        radius : float, optional
            The Fisher–Rao radius of the near region around each spike. By default ``op.radius``.

        Returns
        -------
        Margins
            The height is at most 1 − `eps0` beyond `radius` of every spike, and 1 − `eps2` d² at a
            distance d within it. `promised_eps0` and `promised_eps2` are those of the paper's Theorem 2
            or 3, for spikes at least `promised_beyond` apart, or None where neither applies.
        """
        return self._usual_margins if radius is None else self._margins(positive("radius", radius))

    @cached_property
    def _usual_margins(self) -> Margins:
        return self._margins(self.op.radius)

    @one_blas_thread
    def _margins(self, radius: float) -> Margins:
        op = self.op
        rings = np.linspace(0, radius, NEAR_RINGS + 1)[1:, None, None] * directions(op.dim, NEAR_RAYS)
        near = op.confine(op.travel(self._u[:, None], rings.reshape(-1, op.dim)).reshape(-1, op.dim))
        peaks = grid_peaks(self.field, self.kind, -np.inf)[0]
        peaks = peaks[self._to_nearest(peaks) > radius][:FAR_PEAKS]
        points = np.concatenate([near, peaks, climb(self.field, self.kind, peaks)[0]])
        room, distances = 1 - height(self.field.values(points), self.kind), self._to_nearest(points)
        far, close = (
            distances >= radius * (1 - 1e-9),
            (distances <= radius * (1 + 1e-9)) & (distances > radius / 100),
        )
        eps0 = room[far].min(initial=np.inf)
        eps2 = np.r_[room[close] / distances[close] ** 2, self._curvatures / 2].min(initial=np.inf)
        if op.limit is None or self.source not in PROMISED_SHARE:
            return Margins(radius, float(eps0), float(eps2))
        kernel, share = (
            admissibility(op, radius=radius, spikes=max(len(self._u), 1)),
            PROMISED_SHARE[self.source],
        )
        return Margins(
            radius, float(eps0), float(eps2), share * kernel.eps0, share * kernel.eps2, kernel.separation
        )

    def envelope(self, x: ArrayLike, radius: float | None = None) -> Array:
        """Evaluate the ceiling that `margins` puts on the height, as in the paper's Definition 2.

        Parameters
        ----------
        x : array_like, shape (n, d)
            Positions. In one dimension, shape (n,) works too.
        radius : float, optional
            The Fisher–Rao radius of the near region around each spike. By default ``op.radius``.

        Returns
        -------
        ndarray, shape (n,)
            1 − ε₂d² at a distance d ≤ `radius` from a spike, and 1 − ε₀ elsewhere.
        """
        margins = self.margins(radius)
        distances = self._to_nearest(self.op.chart("x", x))
        near = distances <= margins.radius
        ceiling = np.full(len(distances), 1 - margins.eps0)
        ceiling[near] = 1 - margins.eps2 * distances[near] ** 2
        return ceiling

    @cached_property
    def _u(self) -> Array:
        return self.op.locate("spikes", self.spikes)

    @property
    def _tolerance(self) -> float:
        return HEIGHT_TOLERANCE[self.source] + ROUNDING * self.field.size + 2 * self.misfit

    def _radius(self, radius: float | None) -> float:
        return self.op.radius if radius is None else positive("radius", radius)

    def _to_nearest(self, u: Array) -> Array:
        return self.op.distances(u, self._u).min(axis=1, initial=np.inf)

    @cached_property
    def _curvatures(self) -> Array:
        """The height's least downward curvature at each spike, along the axes where it is level."""
        op, u = self.op, self._u
        _, slope, bend = height_jet(self.field.jet(u), self.kind)
        falling = op.leaving(u, slope) & (np.abs(slope) > np.sqrt(self._tolerance))
        bend = bend - STEEP * falling[:, :, None] * np.eye(op.dim)
        frames = op.unshear * op.stretch(u)[:, None]
        return -np.linalg.eigvalsh(frames @ bend @ frames.mT)[:, -1]

    def _interpolation_defect(self) -> Defect | None:
        values = self.field.values(self._u)
        errors = np.abs(
            (values if self.kind == "complex" else values.real) - sign(self.spikes.amplitudes, self.kind)
        )
        if max(errors.max(initial=0), self._tolerance) <= INTERPOLATION_TOLERANCE:
            return None
        if self.source == "solution":
            return Defect("interpolation", None, "it misses the spikes' signs, so they are not yet optimal.")
        if self.source == "limit" or self.op.separation(self.spikes) < self.op.radius / 10:
            cause = "two spikes are too close to tell apart in double precision. Separate them."
        else:
            cause = (
                f"{counted(self.op.m, 'measurement')} cannot fix both the sign and the slope at "
                f"{counted(len(self._u), 'spike')}. Take {self.op.more_data}."
            )
        return Defect("interpolation", None, cause)

    def _height_defect(self) -> Defect | None:
        tolerance = self._tolerance

        # Far from the spikes the height must not even touch 1, so it is raised past the tolerance there.
        def handicap(u: Array) -> Array:
            return 2 * tolerance * (self._to_nearest(u) > self.op.radius)

        bound = bound_height(self.field, self.kind, 1 + tolerance, handicap=handicap)
        if bound.upper <= 1 + tolerance:
            return None
        if bound.lower <= 1 + tolerance:
            cause = "no height above 1 was found, but the search is too large to rule one out."
            return self._curvature_defect() or Defect("undecided", None, cause)
        peak, top = climb(self.field, self.kind, bound.point[None])
        position, beside = self.op.positions(peak)[0], self._to_nearest(peak)[0]
        reached = (
            f"{top[0]:.3g}" if top[0] > 1.01 else "1" if top[0] < 1 + tolerance else f"1 + {top[0] - 1:.1g}"
        )
        where = f", {beside:.2g} from the nearest spike" if len(self._u) else ""
        return Defect("height", position, f"its height reaches {reached} at x = {place(position)}{where}.")

    def _curvature_defect(self) -> Defect | None:
        if (self._curvatures > LEAST_CURVATURE).all():
            return None
        position = self.spikes.positions[self._curvatures.argmin()]
        return Defect(
            "curvature", position, f"it does not curve away from 1 at the spike at x = {place(position)}."
        )
