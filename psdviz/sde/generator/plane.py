"""The plane's generator: the moving grid's differences on a mesh that stands still, as a sparse matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Absorbed, Reflected
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import LARGEST_LOG, Space
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.generator import factors
from psdviz.sde.generator.base import Covering, Distance, Generator, Resolvent, Result, Uncovered
from psdviz.sde.generator.nodes import Lagrange
from psdviz.sde.meshes.densities import cell_volume, spacing
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.bands import AxisRule
from psdviz.sde.meshes.operator.coefficients import on_mesh
from psdviz.sde.meshes.operator.jumps import ON_MESHES, mesh_jumps
from psdviz.sde.meshes.profile import MeshProfile
from psdviz.sde.meshes.starts import start_on
from psdviz.sde.meshes.stencil import Stencil

# A cut sends ripples inwards. Along an axis without noise, only strong damping keeps them from the law.
STENCIL = Stencil(4, upwinding=1.5)
SMOOTHINGS = 3
# The cells on an axis of each mesh in turn. Those that look for the law are like the first.
CELLS = (28, 38, 52, 72, 100, 128)
# On coarse meshes, an error falls with about this power of the cells. An axis gets at most so many times as
# many as the other.
USUAL_ORDER, MOST_ASPECT = 4, 2.5
# The most cells in all: for a matrix that is full, and for one that has a band.
MOST_FULL, MOST_BANDED = 7000, 17_000
MOST_PASSES = 14
# A mesh goes beyond two quantiles by so many times their distance, which makes 5.6 widths of a Gaussian. Each
# finer one reaches a little further, so that two meshes do not share what they cut off.
TAILS, REACH, FURTHER = np.array([1e-2, 1e-3]), 3.3, 0.45
# Ripples would hide a power tail's far quantiles. So it is continued from this one, for so many e-folds.
POWER_TAIL, POWER_FOLDS = 0.1, 4.0
# As a share of its distance from the law, how close a mesh comes to an absorbing wall.
WALL_DEPTH = 3e-4
# And at most to a reflecting one. Nearer, the rates are so large that rounding would lose mass.
DEEPEST = 1e-10
# Over so many e-folds of the distance to it, the cells hardly widen.
FINE_FOLDS = 7.0
# A first stretched mesh reaches at most so many of its scales, as a start on a wall is infinitely far out.
FIRST_REACH = 4
# Where a function is read, in cells from each.
WITHIN_A_CELL = (np.arange(6) - 2.5) / 6
# So many cells before a cut it levels off, over so many.
LEVEL_CELLS, LEVELLING = 5.0, 1.5


class PlaneGenerator(Generator):
    def __init__(self, sde: SDE, mesh: Mesh, rule: Stencil = STENCIL, t: float = 0.0) -> None:
        sde.noise_terms.require((Diffusion, *ON_MESHES), "The generator")
        self.sde, self.mesh, self.stencil, self.points = sde, mesh, rule, mesh.points()
        self.exits = np.zeros((sde.dim, 2, len(self.points)))
        field, times = on_mesh(sde, mesh, np.array([t])), np.array([t])
        diffusion = {
            pair: np.broadcast_to(value, (1, *mesh.shape))[0] for pair, value in field.diffusion.items()
        }
        rules = [AxisRule.of(mesh, axis, rule) for axis in range(sde.dim)]
        self.matrix: Any = sum(
            self._along(axis, rules[axis], field.velocity[axis][0], diffusion.get((axis, axis)))
            for axis in range(sde.dim)
        )
        for (a, b), value in diffusion.items():
            if a != b:
                slopes = [
                    one.first_differences(n)[axis == a]
                    for axis, (one, n) in enumerate(zip(rules, mesh.shape, strict=True))
                ]
                self.matrix += scipy.sparse.kron(*map(scipy.sparse.csr_array, slopes)) * value.ravel()
        for jumps in mesh_jumps(sde.noise_terms, mesh, times, rule):
            self.matrix = self.matrix + jumps.matrix()

    def resolvent(self, shift: Any) -> Resolvent:
        if not scipy.sparse.issparse(self.matrix):
            return factors.dense(self.matrix, shift)
        (rows, columns), wraps = self.mesh.shape, self.mesh.wraps
        first, second = np.ix_(
            *(
                factors.ring_places(n) if wrap else np.arange(n)
                for n, wrap in zip((rows, columns), wraps, strict=True)
            )
        )
        return factors.banded(
            self.matrix, shift, [np.ravel(first * columns + second), np.ravel(second * rows + first)]
        )

    def change(self, values: Array, backward: bool = False) -> Array:
        return values @ self.matrix if backward else self.matrix @ values

    def at(self, t: float) -> Self:
        return type(self)(self.sde, self.mesh, self.stencil, t)

    def masses(self, law: Any) -> Array:
        """A point's are the weights that interpolate a function there."""
        if isinstance(law, Point):
            return np.outer(*self._weights(law.x[None])).ravel()
        density = start_on(self.mesh, law).ravel()
        return density / density.sum()

    def smoothed(self, masses: Array) -> Array:
        values = masses.reshape(self.mesh.shape)
        for axis, wraps in list(enumerate(self.mesh.wraps)) * SMOOTHINGS:
            mode = "wrap" if wraps else "reflect"
            values = values - scipy.ndimage.convolve1d(values, self.stencil.high_pass, axis, mode=mode)
        return values.ravel()

    def profile(self, masses: Array) -> MeshProfile:
        values = masses.reshape(-1, *self.mesh.shape) / cell_volume(self.mesh.grids)
        return MeshProfile(self.mesh, values, self.stencil)

    def interpolate(self, values: Array, points: Array) -> Array:
        first, second = self._weights(points)
        return np.asarray(
            (first @ values.reshape(*values.shape[:-1], *self.mesh.shape) * second).sum(axis=-1)
        )

    def densities(self, masses: Array, points: Array) -> Array:
        maps = [self.mesh.places(axis, 0.0)[1] for axis in range(self.sde.dim)]
        volumes = np.outer(*maps).ravel() * cell_volume(self.mesh.grids)
        return self.interpolate(masses / volumes, points) * self.covers(points)

    def covers(self, points: Array) -> Array:
        covered = np.ones(len(points), bool)
        for axis, (space, x) in enumerate(zip(self.mesh.frame.spaces, points.T, strict=True)):
            ends = self.mesh.frame.to_state(axis, self.mesh.grids[axis][[0, -1]])
            low, high = np.where(np.abs(ends - space.bounds) < 1e-2 * np.ptp(ends), space.bounds, ends)
            covered &= ((x >= low) & (x <= high)) | space.is_periodic
        return covered

    def averaged(self, function: Callable[[Array], Array]) -> Array:
        """By the transpose of interpolation, which keeps the order of the differences."""
        lines = [
            self.mesh.frame.to_state(axis, np.add.outer(grid, spacing(grid) * WITHIN_A_CELL).ravel())
            for axis, grid in enumerate(self.mesh.grids)
        ]
        first, second = (
            one / one.sum(axis=0) for one in (self._axis_weights(*pair) for pair in enumerate(lines))
        )
        values = function(
            np.stack(np.meshgrid(*map(self._levelled, (0, 1)), indexing="ij"), axis=-1).reshape(-1, 2)
        )
        return np.ravel(first.T @ values.reshape(len(first), -1) @ second)

    def _levelled(self, axis: int) -> Array:
        """Where a function is read. It levels off before a cut, where a slope would send ripples inwards."""
        grid, space = self.mesh.grids[axis], self.mesh.frame.spaces[axis]
        cells = np.add.outer(np.arange(len(grid)), WITHIN_A_CELL).ravel()
        read = cells.copy()
        for inward, depth, end in zip((1, -1), (cells, len(grid) - 1 - cells), space.ends, strict=True):
            if not (end.is_wall or self.mesh.wraps[axis]):
                z = (LEVEL_CELLS - depth) / LEVELLING
                read += inward * LEVELLING * (z * special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
        return np.asarray(self.mesh.frame.to_state(axis, grid[0] + spacing(grid) * read))

    @property
    def outermost(self) -> Array:
        cut = np.zeros(self.mesh.shape, bool)
        for axis, space in enumerate(self.mesh.frame.spaces):
            for side, end in enumerate(space.ends):
                np.moveaxis(cut, axis, 0)[-side] |= not (end.is_wall or self.mesh.wraps[axis])
        return cut.ravel()

    def log_slopes(self, values: Array, points: Array) -> Array:
        """The gradient (p, d) of a positive function's logarithm. Ripples around it are passed over."""
        floor = max(-3 * values.min(), 1e-30 * values.max())
        logs = np.log(np.maximum(values, 0) + floor).reshape(self.mesh.shape)
        u, stretches = zip(
            *(np.broadcast_arrays(*self.mesh.frame.to_model(*pair)) for pair in enumerate(points.T)),
            strict=True,
        )
        steps = np.array([[spacing(grid)] for grid in self.mesh.grids])
        cells = (np.array(u) - [[grid[0]] for grid in self.mesh.grids]) / steps
        slopes = [
            scipy.ndimage.map_coordinates(one, cells, order=1, mode="nearest") for one in np.gradient(logs)
        ]
        return (np.array(slopes) * stretches / steps).T

    def _weights(self, points: Array) -> list[Array]:
        return [self._axis_weights(axis, x) for axis, x in enumerate(points.T)]

    def _axis_weights(self, axis: int, x: Array) -> Array:
        """Those (p, n) of its cells. Near an end the last cell's value goes on."""
        grid = self.mesh.grids[axis]
        places = (self.mesh.frame.to_model(axis, x)[0] - grid[0]) / spacing(grid)
        if self.mesh.wraps[axis]:
            return self.stencil.interpolation_matrix(places, len(grid), True)
        weights = np.zeros((len(x), len(grid)))
        np.put_along_axis(weights, *Lagrange(np.arange(len(grid), dtype=float)).weights(places), axis=1)
        return weights

    def _along(self, axis: int, rule: AxisRule, velocity: Array, diffusion: Array | None) -> Any:
        def lines(values: Array) -> Array:
            return np.moveaxis(values, axis, -1)

        cells, size = lines(np.arange(velocity.size).reshape(velocity.shape)), velocity.shape[axis]
        bands = rule.bands(lines(velocity), None if diffusion is None else lines(diffusion))
        self.exits[axis, 0, cells[:, 0]], self.exits[axis, 1, cells[:, -1]] = rule.drains(lines(velocity)).T
        targets = np.add.outer(np.arange(-rule.stencil.reach, rule.stencil.reach + 1), np.arange(size))
        inside = (targets % size == targets) | rule.wraps
        places = cells[:, targets % size][:, inside], np.broadcast_to(cells[:, None], bands.shape)[:, inside]
        entries = bands[:, inside].ravel(), (places[0].ravel(), places[1].ravel())
        return scipy.sparse.csr_array(entries, shape=(velocity.size,) * 2)


def most_cells(sde: SDE) -> int:
    """A jump along both axes at once fills the matrix."""
    return MOST_FULL if any(len(term.axes) > 1 for term in sde.noise_terms.jumps) else MOST_BANDED


@dataclass(frozen=True)
class PlaneCovering(Covering):
    """`box` (2, 2) is in the u of a `frame`."""

    sde: SDE
    frame: Frame
    box: Array
    # What each finer mesh adds to it.
    growth: Array | float = 0.0
    # The first axis gets so many times as many cells as the second.
    aspect: float = 1.0

    @classmethod
    def of(cls, sde: SDE, spaces: Sequence[Space], box: Array) -> "PlaneCovering":
        """From a first guess at the states, in the user's units."""
        closed = tuple(space.closed() for space in spaces)
        w = np.array([np.clip(one.to_line(ends), *one.limits) for one, ends in zip(closed, box, strict=True)])
        centre, scale = w.mean(axis=1), np.ptp(w, axis=1) / 2
        # Towards an end that holds mass, the logarithm's tail is an exponential one, and often very long. It
        # needs the fewest cells, so the stretch leaves the most at the law's other side.
        holding = np.array([[isinstance(end, Reflected) for end in space.ends] for space in spaces])
        centre += holding @ [1, -1] * np.maximum(scale - 1, 0)
        scale = np.where(holding.any(axis=1), np.minimum(scale, FINE_FOLDS), scale)
        stretched, z = sde.noise_terms.tail_index < np.inf or holding.any(), ((w.T - centre) / scale).T
        frame = Frame(centre[:, None], np.log(scale)[:, None], closed, stretched=bool(stretched))
        return cls(sde, frame, np.arcsinh(z.clip(-FIRST_REACH, FIRST_REACH)) if stretched else z)

    def generators(self) -> Iterator[PlaneGenerator]:
        for level, cells in enumerate(count for count in CELLS if count**2 <= most_cells(self.sde)):
            yield PlaneGenerator(self.sde, self._mesh(cells * self.aspect ** np.array([0.5, -0.5]), level))

    def balanced(self, compute: Callable[[Generator], Result], distance: Distance[Result]) -> "PlaneCovering":
        coarse, *finer = (
            compute(PlaneGenerator(self.sde, self._mesh(np.array(CELLS)[levels], 0)))
            for levels in ([0, 0], [1, 0], [0, 1])
        )
        first, second = np.nan_to_num([distance(one, coarse) for one in finer]) + 1e-12
        aspect = np.clip((first / second) ** (1 / USUAL_ORDER), 1 / MOST_ASPECT, MOST_ASPECT)
        return replace(self, aspect=float(aspect))

    def around(self, laws_on: Callable[[PlaneGenerator], Array]) -> "PlaneCovering":
        """`laws_on` gives masses (k, n) that the meshes must hold."""
        covering = self
        for _ in range(MOST_PASSES):
            mesh = covering._mesh(np.full(2, CELLS[0]), 0)
            with np.errstate(all="ignore"):
                laws = np.nan_to_num(laws_on(PlaneGenerator(self.sde, mesh))).reshape(-1, *mesh.shape)
            box, wider = (
                np.array([covering._reach(mesh, axis, laws.sum(axis=2 - axis), further) for axis in range(2)])
                for further in (0, FURTHER)
            )
            change = np.abs(box - covering.box).max(axis=1) / np.ptp(box, axis=1)
            covering = replace(covering, box=box, growth=wider - box)
            if change.max() < 0.15:
                return covering
        raise Uncovered("The law keeps spreading, or collapses onto a point or a curve.")

    def _reach(self, mesh: Mesh, axis: int, masses: Array, further: float) -> Array:
        grid, space = mesh.grids[axis], mesh.frame.spaces[axis]
        if space.is_periodic:
            return self.box[axis]
        faces = np.append(grid, grid[-1] + spacing(grid)) - spacing(grid) / 2
        cdfs = np.cumsum(np.pad(masses, [(0, 0), (1, 0)]), axis=1)
        # Ripples sum to nothing again and again, so they are passed over from the middle outwards.
        cdfs = cdfs / (cdfs[:, -1:] + 1e-300)
        index, frame = self.sde.noise_terms.tail_index, mesh.frame
        tails = TAILS if index == np.inf else np.full(2, POWER_TAIL)
        low = np.array(
            [np.interp([*tails, 0.5], np.minimum.accumulate(cdf[::-1])[::-1], faces) for cdf in cdfs]
        )
        high = np.array([np.interp(1 - tails, np.maximum.accumulate(cdf), faces) for cdf in cdfs])
        middle, outward = frame.to_state(axis, low[0, 2]), np.array([-1, 1])
        low, high = (frame.unstretch(one)[0] for one in (low[:, :2], high))
        beyond = np.array([0, 1]) + (REACH + further) * outward
        ends = np.array([np.min(low @ beyond), np.max(high @ beyond)])
        ends += outward * np.ptp(ends) / 2 * np.expm1((POWER_FOLDS + 2 * further) / index)
        centre, scale, _, _ = self.frame.placement(axis, 0.0)
        for side, (bound, end) in enumerate(zip(space.bounds, space.ends, strict=True)):
            if isinstance(end, Absorbed):
                ends[side] = (
                    space.to_line(bound + WALL_DEPTH * np.exp(-further) * (middle - bound)) - centre
                ) / scale
            elif isinstance(end, Reflected):
                deepest = (
                    space.to_line(bound + DEEPEST * np.exp(-further) * (middle - bound)) - centre
                ) / scale
                ends[side] = (max, min)[side](ends[side], deepest)
        if space.is_bounded:
            ends = np.clip(ends, *(np.clip(space.limits, -LARGEST_LOG, LARGEST_LOG) - centre) / scale)
        return np.arcsinh(ends) if frame.stretched else ends

    def _mesh(self, cells: Array, level: int) -> Mesh:
        mesh = Mesh(self.frame, tuple(self.box + level * self.growth))
        return mesh.closed_up(0.0, share=0).resized(cells.round().astype(int).tolist())
