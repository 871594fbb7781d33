"""A PSD model f = ψ², where ψ is a tensor train over Gaussian kernels. Its size is linear in d."""

import builtins
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.psd import train_sampler, trains
from psdviz.psd.base import Model
from psdviz.psd.dense import PSDModel
from psdviz.psd.expansion import Expansion, in_chunks
from psdviz.psd.kernel import kernel, overlap, square_root
from psdviz.psd.lattice import LatticeModel
from psdviz.psd.trains import Train

# In kernel widths, how far beyond its outer centres a model is sampled.
MARGIN = 3.5


@PSDModel.register
class TrainModel(Model):
    """`cores` weigh the kernels at the even centres `axes`. Axes that are not `shown` are integrated out."""

    def __init__(
        self, axes: Sequence[Array], eta: Array, cores: Train, shown: Sequence[int] | None = None
    ) -> None:
        self.axes, self.etas, self.cores = tuple(axes), eta, cores
        self.shown = list(range(len(cores)) if shown is None else shown)
        self.eta = eta[self.shown]

    @property
    def ranks(self) -> list[int]:
        """Between each axis and the next."""
        return trains.ranks(self.cores)

    @property
    def is_whole(self) -> bool:
        """Whether it shows every axis, in order."""
        return self.shown == list(range(len(self.cores)))

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return sum(core.size for core in self.cores)

    @property
    def centres(self) -> NoReturn:
        raise ValueError(
            f"A tensor train stands for {float(math.prod(map(len, self.axes))):.0e} centres, too many "
            "to list. Take the marginal of one axis first."
        )

    matrix = _factor = centres

    @cached_property
    def expansion(self) -> Expansion:
        """Of a marginal on two axes."""
        if self.dim != 2:
            raise ValueError(
                "A tensor train has too many terms for this. Take a marginal on one axis or two."
            )
        first, last = sorted(self.shown)
        closing = self._by_midpoint(last, self.cores[last] @ self._grams[1][last + 1])
        for core in self._whitened[last - 1 : first : -1]:
            closing = np.einsum("aib,mbd,cid->mac", core, closing, core, optimize=True)
        opening = self._by_midpoint(
            first, trains.joined(self._grams[0][first], self.cores[first]).T, turned=True
        )
        weights = np.tensordot(opening, closing, ([1, 2], [1, 2]))
        midpoints = tuple(_midpoints(self.axes[site]) for site in self.shown)
        return Expansion(midpoints, 0.5 / np.sqrt(self.eta), weights if self.shown[0] == first else weights.T)

    def _by_midpoint(self, site: int, weighted: Array, turned: bool = False) -> Array:
        """The forms (2n − 1, r, r) that weigh each midpoint's Gaussian, with one side of the core summed."""
        core, pairs = (
            self.cores[site].T if turned else self.cores[site],
            overlap(self.axes[site], self.etas[site]),
        )
        forms = np.zeros((2 * len(pairs) - 1, len(core), len(core)))
        for index, row in enumerate(pairs):
            forms[index : index + len(pairs)] += row[:, None, None] * (
                core.swapaxes(0, 1) @ weighted[:, index].T
            )
        return forms

    def scaled(self, factor: float) -> "TrainModel":
        return TrainModel(self.axes, self.etas, trains.scaled(self.cores, np.sqrt(factor)), self.shown)

    def box_masses(self, low: Array, high: Array) -> Array:
        if self.dim == 2:
            return self.expansion.box_masses(low, high)

        def rows(axis: int, part: builtins.slice, midpoints: Array, std: float) -> Array:
            a, b = (np.subtract.outer(edge[part, axis], midpoints) / std for edge in (low, high))
            return special.ndtr(b) - special.ndtr(a)

        return self._linear(rows, len(low))

    def __repr__(self) -> str:
        return (
            f"PSDModel(a tensor train in {self.dim}-D, of rank {max(self.ranks)}, with {self.size:,} numbers)"
        )

    @cached_property
    def _whitened(self) -> Train:
        """ψ in orthonormal functions of each axis."""
        return trains.mapped(self.cores, [root.T for root in self._roots])

    @cached_property
    def _roots(self) -> list[Array]:
        return [square_root(overlap(centres, eta)) for centres, eta in zip(self.axes, self.etas, strict=True)]

    @cached_property
    def _grams(self) -> tuple[list[Array], list[Array]]:
        return trains.left_grams(self._whitened), trains.right_grams(self._whitened)

    @property
    def _mass(self) -> float:
        return float(self._grams[0][-1].item())

    def _evaluate(self, points: Array) -> Array:
        if self.dim < len(self.cores):
            return np.maximum(self._derivative(points, [0] * self.dim), 0)

        def evaluate(part: builtins.slice) -> Array:
            columns = points[part][:, np.argsort(self.shown)].T
            rows = [kernel(*one) for one in zip(columns, self.axes, self.etas, strict=True)]
            return np.square(trains.contracted(self.cores, rows))

        return in_chunks(evaluate, len(points), max(core[0].size for core in self.cores))

    def _derivative(self, points: Array, orders: Sequence[int]) -> Array:
        if self.dim == 2:
            return self.expansion.derivative(points, orders)

        def rows(axis: int, part: builtins.slice, midpoints: Array, std: float) -> Array:
            z = np.clip(np.subtract.outer(points[part, axis], midpoints) / std, -30, 30)
            bell = np.exp(-z * z / 2) / (std * np.sqrt(2 * np.pi))
            return bell * special.eval_hermitenorm(orders[axis], z) / (-std) ** orders[axis]

        return self._linear(rows, len(points))

    def _linear(self, rows: Callable[[int, builtins.slice, Array, float], Array], count: int) -> Array:
        """A product of linear functionals, one for each shown axis, for each of `count` points.

        `rows` gives one's values on the normal densities at the midpoints of that axis's centres.
        """
        first, last = min(self.shown), max(self.shown)

        def evaluate(part: builtins.slice) -> Array:
            forms = self._grams[0][first][None]
            for site in range(first, last + 1):
                core, centres, eta = self.cores[site], self.axes[site], self.etas[site]
                pairs = overlap(centres, eta)
                if site in self.shown:
                    midpoints, index = _midpoints(centres), range(len(centres))
                    values = rows(self.shown.index(site), part, midpoints, 0.5 / np.sqrt(eta))
                    pairs = (pairs * values[:, np.add.outer(index, index)])[:, None]
                ahead = pairs @ (forms @ core.reshape(len(core), -1)).reshape(-1, *core.shape)
                forms = core.reshape(-1, core.shape[2]).T @ ahead.reshape(len(ahead), -1, core.shape[2])
            return np.asarray((forms * self._grams[1][last + 1]).sum(axis=(1, 2)))

        return in_chunks(evaluate, count, max(core.size for core in self.cores))

    def _marginal(self, kept: list[int]) -> Model:
        sites = [self.shown[axis] for axis in kept]
        if len(sites) > 1:
            return TrainModel(self.axes, self.etas, self.cores, sites)
        (site,), (lefts, rights) = sites, self._grams
        core = self._whitened[site]
        matrix = np.tensordot(trains.joined(lefts[site], core) @ rights[site + 1], core, ([0, 2], [0, 2]))
        factor = np.linalg.solve(self._roots[site].T, square_root(matrix))
        return LatticeModel([self.axes[site]], self.etas[sites], factor)

    def _slice(self, axis: int, value: float) -> "TrainModel":
        site, cores = self.shown[axis], list(self.cores)
        matrix = kernel(np.array(value), self.axes[site], self.etas[site]) @ cores.pop(site)
        if site:
            cores[site - 1] = cores[site - 1] @ matrix
        else:
            cores[0] = trains.joined(matrix, cores[0])
        shown = [other - (other > site) for other in self.shown if other != site]
        return TrainModel(self.axes[:site] + self.axes[site + 1 :], np.delete(self.etas, site), cores, shown)

    def _moments(self) -> tuple[Array, Array]:
        first, second = np.triu_indices(self.dim)
        each = np.eye(self.dim, dtype=int)
        powers = np.vstack([each, each[first] + each[second]])

        def rows(axis: int, part: builtins.slice, midpoints: Array, std: float) -> Array:
            return np.array([midpoints**0, midpoints, midpoints**2 + std**2])[powers[part, axis]]

        mean, products = np.split(self._linear(rows, len(powers)) / self._mass, [self.dim])
        cov = np.empty((self.dim, self.dim))
        cov[first, second] = cov[second, first] = products - mean[first] * mean[second]
        return mean, cov

    def _draw(self, size: int, epsilon: float | None, rng: np.random.Generator) -> Array:
        """Its error is far below that of any bisection that would be worth its time."""
        draws = train_sampler.draw(self._conditionals[: max(self.shown) + 1], size, rng)
        return draws if self.shown == list(range(draws.shape[1])) else draws[:, self.shown]

    @cached_property
    def _conditionals(self) -> list[train_sampler.Conditional]:
        cores = trains.mirrored(trains.orthogonalised(trains.mirrored(self._whitened)))
        found = []
        for core, root, centres, eta in zip(cores, self._roots, self.axes, self.etas, strict=True):
            width = 0.5 / np.sqrt(eta)
            low, high = centres[0] - MARGIN * width, centres[-1] + MARGIN * width
            points = np.linspace(low, high, 2 * int(train_sampler.CELLS_PER_WIDTH * (high - low) / width) + 1)
            values = kernel(points, centres, eta) @ np.linalg.inv(root.T) @ core
            found.append(
                train_sampler.Conditional.of(points, values.transpose(1, 0, 2) / np.abs(values).max())
            )
        return found


def _midpoints(centres: Array) -> Array:
    return np.linspace(centres[0], centres[-1], 2 * len(centres) - 1)
