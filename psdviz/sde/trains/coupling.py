"""The part of the Fokker–Planck operator that ties axes together, as a train of operators.

On each axis it multiplies by a function, and may then differentiate. So a core has two halves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.psd.trains import Train
from psdviz.sde import budget
from psdviz.sde.budget import Spend
from psdviz.sde.trains.products import Products

# A sketch has so many times the rank of the train, plus so many columns.
SKETCH_GROWTH, SKETCH_SPARE = 1.4, 8


@dataclass(frozen=True)
class Link:
    """One axis of the operator: `plain` + `slope` · `sloped`, each (n, α, β)."""

    plain: Array
    sloped: Array
    slope: Array

    def applied(self, values: Array) -> Array:
        """From (n, β, k) to (n, α, k)."""
        sloped = self.sloped @ values
        return np.asarray(self.plain @ values + trains.joined(self.slope, sloped))

    @property
    def turned(self) -> "Link":
        return Link(self.plain.transpose(0, 2, 1), self.sloped.transpose(0, 2, 1), self.slope)


class Coupling:
    """Compressed once, in terms of each axis's factors. One more stands for the axis's mean field.

    The mean field moves each axis by itself, so it is taken out. What is left is small, whatever the mean.
    """

    def __init__(self, products: Products, diffusion: Array, x: Array, t_end: float) -> None:
        """The typical points `x` (n, d) give each factor a size, which takes out its unit."""
        dim, chosen, widths = len(diffusion), products.couples, x.std(axis=0)
        counts = np.array([len(factors) + 1 for factors in products.factors])
        self.sizes, own = [], np.diag(counts)
        for axis, column in enumerate(x.T):
            seen = np.abs([products.on_axis(axis, column, t) for t in t_end * np.linspace(0.013, 1, 9)])
            typical = np.append(
                np.where(seen.any(axis=(0, 1)), seen.max(axis=(0, 1)), 1), widths[axis] / t_end
            )
            self.sizes.append(np.append(typical, typical / widths[axis]))
        first, second = np.nonzero(np.triu(diffusion, 1))
        choices = np.vstack(
            [
                products.choices[chosen] + own[products.targets[chosen]],
                own[first] + own[second],
                np.diag(2 * counts - 1),
            ]
        )
        coefficients = np.r_[-products.coefficients[chosen], 2 * diffusion[first, second], np.ones(dim)]
        self.is_empty = len(choices) == dim
        self.cores = trains.of_products(
            coefficients,
            [
                (np.eye(len(size)) * size)[:, column]
                for size, column in zip(self.sizes, choices.T, strict=True)
            ],
        )

    def links(self, factors: Sequence[Array], fields: Sequence[Array], slopes: Sequence[Array]) -> list[Link]:
        """From each axis's `factors` (n, q), mean field and matrix of the derivative."""
        links = []
        for core, size, values, field, slope in zip(
            self.cores, self.sizes, factors, fields, slopes, strict=True
        ):
            halves = np.split(core.transpose(1, 0, 2) / size[:, None, None], 2)
            plain, sloped = (trains.joined(np.column_stack([values, field]), half) for half in halves)
            links.append(Link(plain, sloped, slope))
        return links


def applied(links: list[Link], train: Train, spend: Spend) -> Train:
    """The operator times a train, without forming its full ranks (Al Daas and others, 2023).

    A random train is contracted with the product from the right. That shows, at each cut, the directions that
    matter, and the product is projected onto them from the left. So it comes out `orthogonalised`.
    """
    rng, sketches = np.random.default_rng(0), [np.ones((1, 1, 1))]
    for link, core in zip(links[:0:-1], train[:0:-1], strict=True):
        (rank, count, _), (_, inner, width) = core.shape, sketches[-1].shape
        wanted = min(int(SKETCH_GROWTH * rank) + SKETCH_SPARE, rank * link.plain.shape[1], count * width)
        spend(budget.TRAIN_CORE(core.size * inner * (wanted + 4 * inner + 2 * count) / 2))
        values: Array = (core.reshape(rank * count, -1) @ sketches[-1].reshape(core.shape[2], -1)).reshape(
            rank, count, inner, width
        )
        values = link.applied(values.transpose(1, 2, 0, 3).reshape(count, inner, -1))
        values = values.reshape(count, -1, rank, width).transpose(2, 1, 0, 3).reshape(-1, count * width)
        sketch = values @ (rng.random((count * width, wanted)) - 0.5)
        sketches.append((sketch / (np.abs(sketch).max() or 1.0)).reshape(rank, -1, wanted))
    result, carried = list[Array](), np.ones((1, 1, 1))
    for link, core, sketch in zip(links, train, sketches[::-1], strict=True):
        (width, rank, inner), (_, count, ahead) = carried.shape, core.shape
        values = trains.joined(carried.transpose(2, 0, 1).reshape(-1, rank), core).reshape(
            inner, width, count, ahead
        )
        values = link.turned.applied(values.transpose(2, 0, 1, 3).reshape(count, inner, -1))
        values = values.reshape(count, -1, width, ahead).transpose(2, 0, 3, 1).reshape(width * count, -1)
        if len(result) == len(train) - 1:
            return [*result, values.reshape(width, count, 1)]
        basis = _orthonormal(values @ sketch.reshape(values.shape[1], -1))
        result.append(basis.reshape(width, count, -1))
        carried = (basis.T @ values).reshape(basis.shape[1], ahead, -1)
    raise AssertionError


def _orthonormal(columns: Array) -> Array:
    """Q of their QR factorisation. On a tall matrix `numpy.linalg.qr` takes twice as long."""
    reflectors, scales, _, _ = lapack.dgeqrf(columns)
    return np.ascontiguousarray(lapack.dorgqr(reflectors[:, : len(scales)], scales, overwrite_a=True)[0])
