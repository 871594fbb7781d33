"""Judge whether a grid is fine and wide enough for a density, and choose the next one."""

import itertools
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Ring
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.grid.tails import TailEmphasis
from psdviz.sde.meshes.densities import marginals, spacing
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import MIN_CELLS, Mesh, ring_grid
from psdviz.sde.meshes.stretch import stretch, unstretch

# A tail probability that is lost in rounding.
ROUNDING = 1e-12
# The outer share of an axis that must stay almost empty.
EDGE = 0.05
# The choices for a stretched frame's magnification.
MAGNIFICATIONS = [0.0, 2.0, 6.0, 15.0, 35.0, 80.0]
# The cell width in u that the stretch itself needs.
WIDEST_STRETCHED = 0.25
# A stretch on top of a logarithm would soon leave floating-point numbers behind, so it ends at this one.
FARTHEST_LOG = 60.0


class ErrorIndicators:
    """Whether grids are `too_coarse` or `too_narrow` for densities (k, n₁, …) on them, and what would do.

    `edge_weights` (d, 2) multiply the mass at each edge: over a long step a thin tail can carry much away.
    """

    def __init__(
        self,
        stepper: Stepper,
        values: Array,
        mesh: Mesh,
        accuracy: float,
        edge_weights: Array,
        emphasis: TailEmphasis,
    ) -> None:
        grids, t = mesh.grids, mesh.frame.start + mesh.frame.span
        self.stepper, self.sde, self.grids, self.accuracy = stepper, stepper.sde, grids, accuracy
        allowed = np.maximum(
            accuracy / edge_weights / emphasis.most, np.minimum(accuracy / edge_weights, ROUNDING)
        )
        masses = marginals(values, grids)
        self.final = [mass[-1] for mass in masses]
        self.leans = [mesh.leans_on_a_wall(axis, t) for axis in range(len(grids))]
        # For each axis, from each end inwards: the tail probabilities over what an edge may hold.
        self.crowding: list[Array] = []
        self.edge_mass, self.too_narrow = np.zeros((len(grids), 2)), np.zeros((len(grids), 2), bool)
        for axis, mass in enumerate(masses):
            tails = np.abs(np.cumsum([mass, mass[:, ::-1]], axis=2)).max(axis=1) * (not mesh.wraps[axis])
            low, high = mesh.next_to_walls(axis, t)
            self.crowding.append(
                tails / np.where([low, high[::-1]], accuracy / emphasis.most, allowed[axis, :, None])
            )
            edge = slice(int(EDGE * mass.shape[1]) + 1)
            self.edge_mass[axis], self.too_narrow[axis] = (
                tails[:, edge].max(axis=1),
                self.crowding[-1][:, edge].max(axis=1) > 1,
            )
        self.limits = np.array([self._limits(mesh.frame, axis, t) for axis in range(len(grids))])
        # Ends that should go further, but whose x would then round to the end of the space.
        room = [
            (limits - grid[[0, -1]]) * [-1, 1] / spacing(grid)
            for limits, grid in zip(self.limits, grids, strict=True)
        ]
        self.cramped = self.too_narrow & (np.array(room) < 2)
        self.too_narrow &= ~self.cramped
        some = values[-1 :: -max(len(values) // 2, 1)]
        # For each axis, where along it the error of the differences arises.
        self.profiles, errors = [], []
        for axis in range(len(grids)):
            high = np.abs(stepper.stencil.roughness(some, axis + 1, mesh.wraps[axis]))
            profiles = marginals(high, grids)[axis] * stepper.error_per_roughness
            errors.append(profiles.sum(axis=1).max())
            profiles *= emphasis.weights(masses[axis])
            self.profiles.append(profiles[profiles.sum(axis=1).argmax()])
        # As a CDF error, and with the tails' emphasis.
        self.errors = np.array(errors)
        self.roughness = np.array([profile.sum() for profile in self.profiles])
        full = np.array([len(grid) >= stepper.max_cells for grid in grids])
        self.too_coarse = (self.roughness > accuracy) & ~full

    def refine_for(self, axis: int, cell: int, width: float) -> bool:
        """Ask for a finer grid, for a feature that covers this share of that cell.

        False if none could hold it.
        """
        if len(self.grids[axis]) >= self.stepper.max_cells * min(1.0, 2 * width):
            return False
        # A stretched frame puts its cells where the profile is, so the feature must show there too.
        self.profiles[axis][cell] += max(1e4 * self.accuracy - self.roughness[axis], 0)
        self.too_coarse[axis], self.roughness[axis] = True, self.profiles[axis].sum()
        return True

    def next_mesh(self, frame: Frame, *, retry: bool) -> Mesh:
        """A mesh anchored on the law, for the frozen `frame` that the grids belong to.

        For a `retry` of the same step, a grid may grow but not shrink.
        """
        centre, log_scale, grids, magnification = (
            frame.centre.copy(),
            frame.log_scale.copy(),
            [],
            frame.magnification,
        )
        for axis in range(self.sde.dim):
            if isinstance(frame.spaces[axis], Ring):
                cells = min(len(self.grids[axis]) / self._flat_factor(axis, retry), self.stepper.max_cells)
                shift, factor, grid = 0.0, 1.0, ring_grid(cells)
            elif frame.stretched:
                shift, factor, magnification, grid = self._stretched(axis, frame.magnification, retry)
            else:
                shift, factor, grid = self._flat(axis, retry)
            centre[axis] += shift * np.exp(log_scale[axis])
            log_scale[axis] += np.log(factor)
            grids.append(grid)
        return Mesh(
            replace(frame, centre=centre, log_scale=log_scale, magnification=magnification), tuple(grids)
        )

    def _limits(self, frame: Frame, axis: int, t: float) -> Array:
        """How far a grid may go, in u."""
        centre, scale, _, _ = frame.placement(axis, t)
        space = frame.spaces[axis].at(t)
        limits, absorbs = space.limits, [isinstance(end, Absorbed) for end in space.ends]
        if self.leans[axis] and (axis, axis) not in self.sde.noise_terms.diffusion(
            [np.ones(1)] * self.sde.dim, t
        ):
            # With no noise across it, a wall takes all that comes this near. Deeper cells would only be
            # stiff.
            median = frame.to_state(axis, self.grids[axis][(np.cumsum(self.final[axis]) > 0.5).argmax()], t)
            bounds = np.where(absorbs, space.bounds, median)
            limits = np.where(absorbs, space.to_line(bounds + self.accuracy * (median - bounds)), limits)
        reach = FARTHEST_LOG if frame.stretched and space.is_bounded else np.inf
        z = np.clip(limits - centre, -reach, reach) / scale
        return stretch(z, frame.magnification)[0] if frame.stretched else z

    def _ends(self, axis: int, retry: bool) -> Array:
        grid, step, ends = self.grids[axis], spacing(self.grids[axis]), []
        for side, (tail, way) in enumerate(zip(self.crowding[axis], (1, -1), strict=True)):
            empty = int((tail > 0.1).argmax()) - int(EDGE * len(grid)) - 3
            if retry:
                # Beside a wall the law is lopsided, so each end grows by its own distance from the median.
                half = (
                    (np.cumsum(self.final[axis][::way]) < 0.5).sum() if self.leans[axis] else len(grid) // 2
                )
                empty = -max(half, len(grid) // 8) // 2 if self.too_narrow[axis, side] else min(empty, 0)
            ends.append(grid[::way][0] + way * step * empty)
        return np.clip(ends, *self.limits[axis])

    def _spacing_factor(self, axis: int) -> float:
        aim = self.stepper.roughness_aim * self.accuracy
        # Real spectra fall more slowly than the order of the widest stencils suggests.
        ideal = (aim / max(self.roughness[axis], 1e-300)) ** (0.5 / min(self.stepper.stencil.reach, 6))
        return float(np.clip(ideal, 0.5, 0.85 if self.too_coarse[axis] else 1.3))

    def _flat_factor(self, axis: int, retry: bool) -> float:
        factor = self._spacing_factor(axis)
        # An unchanged spacing keeps the cells where they are, and the density exact.
        smooth = self.roughness[axis] < 2 * self.stepper.roughness_aim * self.accuracy
        return 1.0 if smooth and (retry or factor < 1.1) else factor

    def _flat(self, axis: int, retry: bool) -> tuple[float, float, Array]:
        grid, (low, high), factor = self.grids[axis], self._ends(axis, retry), self._flat_factor(axis, retry)
        weights = np.maximum(self.final[axis], 0)
        mean = np.average(grid, weights=weights)
        std = np.sqrt(np.average((grid - mean) ** 2, weights=weights)) + spacing(grid)
        return mean, std, (self._grid(low, high, factor * spacing(grid)) - mean) / std

    def _stretched(self, axis: int, magnification: float, retry: bool) -> tuple[float, float, float, Array]:
        """Of some nearby frames, the one that is expected to need the fewest cells."""
        grid, weights = self.grids[axis], self.profiles[axis] / max(self.roughness[axis], 1e-300) + 1e-100
        (z, widths, _), ends = (
            unstretch(grid, magnification),
            unstretch(self._ends(axis, retry), magnification)[0],
        )
        # The grid must reach far beyond the core, since a jump past its end is folded back. In one dimension
        # the core includes wells with little mass: a jump that is folded too soon would end in the wrong one.
        tail = 0.005 if self.sde.dim == 1 else 0.25
        low, median, high = np.interp([tail, 0.5, 1 - tail], np.cumsum(np.maximum(self.final[axis], 0)), z)
        if self.sde.noise_terms.tail_index < np.inf and not self.sde.walls:
            reach = jump_reach(self.sde, self.accuracy) * (high - low) / 2
            ends = np.array([min(ends[0], median - reach), max(ends[1], median + reach)])
        rough = np.interp([0.05, 0.95], np.cumsum(weights), z)
        options = _anchors(median, rough, magnification, may_magnify=self.sde.dim == 1 and len(grid) > 80)
        shifts, factors, magnifications = options.T[..., None]
        # The roughness of each cell grows with its width to the order of the differences.
        order, step = 2 * self.stepper.stencil.reach, self._spacing_factor(axis) * spacing(grid)
        wider = np.minimum(factors / stretch((z - shifts) / factors, magnifications)[1] / widths, 1e6)
        steps = np.minimum(step * (wider**order @ weights) ** (-1 / order), max(step, WIDEST_STRETCHED))
        spans = stretch((ends - shifts) / factors, magnifications)[0]
        # Predictions are rough, so the present choice stays unless another is clearly better.
        best = int(np.argmin(np.ptp(spans, axis=1) / steps * np.where(np.arange(len(steps)), 1.2, 1.0)))
        shift, factor, magnification = options[best].tolist()
        return shift, factor, magnification, self._grid(spans[best, 0], spans[best, 1], steps[best])

    def _grid(self, low: float, high: float, step: float) -> Array:
        count = int(np.ceil((high - low) / step - 1e-6)) + 1
        if MIN_CELLS <= count <= self.stepper.max_cells:
            return low + step * np.arange(count)
        return np.linspace(low, high, int(np.clip(count, MIN_CELLS, self.stepper.max_cells)))


def _anchors(median: float, rough: Array, magnification: float, may_magnify: bool) -> Array:
    """Rows of shift, scale factor and magnification; the first is no change. `rough` spans the detail."""
    index = MAGNIFICATIONS.index(magnification)
    magnifications = (
        [magnification, *MAGNIFICATIONS[max(index - 1, 0) : index + 2]] if may_magnify else [magnification]
    )
    options = list(
        itertools.product([0, median, rough.mean(), rough.mean() / 2], [1, 0.6, 1.6, 2.5], magnifications)
    )
    low, high = min(median, rough[0]), max(median, rough[1])
    if may_magnify and high - low > 2:
        # Jumps can fill a well far from the first, and then the core must cover both.
        options += itertools.product(
            [(low + high) / 2], (high - low) * np.array([0.35, 0.5, 0.8]), MAGNIFICATIONS
        )
    return np.array(options)


def jump_reach(sde: SDE, accuracy: float) -> float:
    """In core widths, how far a grid must go for the jumps that its ends fold back not to matter."""
    return accuracy ** (-1 / (sde.dim + sde.noise_terms.tail_index))
