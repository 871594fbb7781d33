"""The certificate of a fit that was made tile by tile."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, points
from psdviz._core.text import counted
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.peaks.frame import within
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.solver import Recovery


@dataclass(frozen=True, repr=False, eq=False)
class Mosaic:
    """η_λ of each tile's own BLASSO, on that tile's core. It answers as a `Certificate` does."""

    cores: tuple[Array, ...]
    pieces: tuple[Certificate, ...]

    def __call__(self, x: ArrayLike) -> Array:
        places = points("x", x, len(self.cores[0]))
        values = np.zeros(len(places))
        for core, piece in zip(self.cores, self.pieces, strict=True):
            if (inside := within(places, core)).any():
                values[inside] = piece(places[inside])
        return values

    def height(self, x: ArrayLike) -> Array:
        return self(x)

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """η at rising coordinates on each axis, with the first axis first."""
        values = np.zeros([len(axis) for axis in axes])
        for core, piece in zip(self.cores, self.pieces, strict=True):
            parts = tuple(slice(*np.searchsorted(axis, ends)) for axis, ends in zip(axes, core, strict=True))
            if values[parts].size:
                op = piece.op
                charted = [
                    op.to_chart(axes[i][part, None] * np.eye(op.dim)[i])[:, i] for i, part in enumerate(parts)
                ]
                values[parts] = piece.field.on_grid(charted, 0)[0].reshape(values[parts].shape)
        return values

    @property
    def nondegenerate(self) -> bool:
        return all(piece.nondegenerate for piece in self.pieces)

    @property
    def message(self) -> str:
        return next((piece for piece in self.pieces if piece.defect), self.pieces[0]).message

    def __repr__(self) -> str:
        return f"Mosaic(the certificates of {counted(len(self.pieces), 'tile')})"


def light_certificate(recovery: Recovery) -> Certificate:
    """The same η, on the plain blur. It holds a tenth of the memory, without the background's functions."""
    op = recovery.op
    assert isinstance(op, Weighted)
    field = FeatureField(op.plain, op.plain_dual(recovery.residual / recovery.lam))
    return Certificate(field, recovery.spikes, recovery.kind, "solution")
