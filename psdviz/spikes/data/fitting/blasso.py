"""The BLASSO of a fit's data under its chosen model: the λ path, and the certificate at one λ."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, points
from psdviz._core.progress import Report, part
from psdviz._core.text import counted
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.fitting.scatter import EXACT
from psdviz.spikes.data.fitting.terms import Terms
from psdviz.spikes.data.path import PathPoint
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.measure import Spikes, height
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.search import climb, grid_peaks
from psdviz.spikes.solver import Recovery, recover

SPARE_SPIKES = 3  # The path ends once it holds this many more spikes than the fit has terms.
HIGHEST_PEAKS = 8  # Of η on the grid, from which its maximum is sought.
PROPOSED = 0.5  # The number of spikes that noise alone gives at a path's last λ.
WIDTHS_EACH_UNIT = 8  # At which η is evaluated, for its greatest height over the widths.


class Certified(NamedTuple):
    """The BLASSO's solution at a fit's λ, its certificate, and the solutions along the path."""

    recovery: Recovery
    certificate: Any
    path: tuple[PathPoint, ...]


class Certifier(ABC):
    """Solves a fit's BLASSO, which is put off until it is asked for."""

    @abstractmethod
    def certified(self, report: Report) -> Certified: ...


@dataclass(frozen=True, eq=False)
class Blasso:
    """λ falls by `ratio` at each step, down to `least`. The fit stands for this many `spikes`."""

    op: Operator
    y: Array
    kind: str
    spikes: int
    least: float
    ratio: float = 2.5
    decades: float = 7
    options: Mapping[str, Any] = field(default_factory=dict)

    def solve(self, lam: float, report: Report, start: Spikes | None = None) -> Recovery:
        return recover(self.op, self.y, lam, self.kind, start=start, report=report, **self.options)

    def certified(self, given: Recovery | None, report: Report) -> Certified:
        """At the `given` solution, or else amid those that have as many spikes as the fit."""
        path = tuple(map(PathPoint, self._path(report)))
        found = [point.recovery for point in path]
        enough = [each for each in found if len(each.spikes) >= self.spikes] or found[-1:]
        nearest = [each for each in enough if len(each.spikes) == min(len(each.spikes) for each in enough)]
        recovery = given or nearest[len(nearest) // 2]
        certificate = recovery.certificate
        return Certified(recovery, Mosaic.of(certificate) if self.op.curved else certificate, path)

    def _path(self, report: Report) -> Iterator[Recovery]:
        eta, size = FeatureField(self.op, self.y), float(np.linalg.norm(self.y))
        top = climb(eta, self.kind, grid_peaks(eta, self.kind, -np.inf)[0][:HIGHEST_PEAKS])[1].max()
        first = lam = 1.02 * max(top, EXACT * size, EXACT * self.least) or 1.0
        least, spikes = max(self.least, first / 10**self.decades, EXACT * size), None
        most = min(
            2 * self.spikes + 4 * SPARE_SPIKES, self.options["most"]
        )  # More would take long, and only fit noise.
        short = replace(self, options={**self.options, "most": most})
        while True:
            done = np.log(first / lam) / np.log(max(first / least, self.ratio))
            yield (recovery := short.solve(lam, part(report, done, done), spikes))
            spikes = recovery.spikes
            if lam < 1.1 * least or len(spikes) >= min(self.spikes + SPARE_SPIKES, most):
                return
            lam = max(lam / self.ratio, least)


@dataclass(frozen=True, eq=False)
class Posing(Certifier):
    """What a fit in one piece needs to pose its BLASSO. `given` is the solution at the user's λ."""

    given: Recovery | None = field(default=None, kw_only=True)

    @abstractmethod
    def blasso(self) -> Blasso: ...

    @abstractmethod
    def terms_of(self, spikes: Spikes) -> Terms:
        """Those that the BLASSO's spikes propose."""

    def certified(self, report: Report) -> Certified:
        return self.blasso().certified(self.given, report)


@dataclass(frozen=True, repr=False, eq=False)
class Mosaic:
    """η_λ as a function of the position alone, from certificates that each hold on one of the `cores`.

    Where a piece's spikes have widths too, η is taken at the width where it is highest. The rest is as for a
    `Certificate`.
    """

    cores: tuple[Array, ...]
    pieces: tuple[Certificate, ...]

    @classmethod
    def of(cls, certificate: Any) -> "Mosaic":
        if isinstance(certificate, Mosaic):
            return certificate
        op = certificate.op
        return cls((np.tile([-np.inf, np.inf], (op.dim - op.curved, 1)),), (certificate,))

    def __call__(self, x: ArrayLike) -> Array:
        places = points("x", x, len(self.cores[0]))
        values = np.zeros(len(places), complex if self.pieces[0].kind == "complex" else float)
        for core, piece in zip(self.cores, self.pieces, strict=True):
            if not (inside := within(places, core)).any():
                continue
            if piece.op.curved:
                along = piece.op.to_chart(np.c_[places[inside], np.ones(inside.sum())])[:, 0]
                heights = np.r_[_heights(piece.op), piece.op.locate("spikes", piece.spikes)[:, 1]]
                rows = [piece.field.values(np.c_[along, np.full(len(along), each)]) for each in heights]
                values[inside] = _highest(np.transpose(rows), piece.kind)
            else:
                values[inside] = piece(places[inside])
        return values

    def height(self, x: ArrayLike) -> Array:
        return height(self(x), self.pieces[0].kind)

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """η at rising coordinates on each axis, with the first axis first. Frequencies must be even."""
        values = np.zeros(
            [len(axis) for axis in axes], complex if self.pieces[0].kind == "complex" else float
        )
        for core, piece in zip(self.cores, self.pieces, strict=True):
            parts = tuple(slice(*np.searchsorted(axis, ends)) for axis, ends in zip(axes, core, strict=True))
            if not (shape := values[parts].shape)[0] * shape[-1]:
                continue
            op, corner = piece.op, piece.op.domain[:, 0]
            charted = [
                op.to_chart(np.where(np.arange(op.dim) == i, axes[i][part, None], corner))[:, i]
                for i, part in enumerate(parts)
            ]
            found = piece.field.on_grid([*charted, _heights(op)] if op.curved else charted, 0)[0]
            values[parts] = _highest(found.reshape(*shape, -1), piece.kind)
        return values

    @property
    def nondegenerate(self) -> bool:
        return all(piece.nondegenerate for piece in self.pieces)

    @property
    def message(self) -> str:
        return next((piece for piece in self.pieces if piece.defect), self.pieces[0]).message

    def __repr__(self) -> str:
        return f"Mosaic({counted(len(self.pieces), 'certificate')})"


def within(places: Array, bounds: Array) -> Array:
    """Which of the places lie in the box (d, 2), by their first d columns."""
    places = places[:, : len(bounds)]
    return np.asarray(((places >= bounds[:, 0]) & (places < bounds[:, 1])).all(axis=1))


def _heights(op: Operator) -> Array:
    return np.linspace(0, op.box[1, 1], int(WIDTHS_EACH_UNIT * op.box[1, 1]) + 2)


def _highest(values: Array, kind: str) -> Array:
    return np.take_along_axis(values, height(values, kind).argmax(axis=-1)[..., None], -1)[..., 0]
