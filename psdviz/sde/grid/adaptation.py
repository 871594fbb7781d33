"""Judge whether a grid is fine and wide enough for a density, and choose the next one."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import marginals, on_its_axis, spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.stencil import Stencil
from psdviz.sde.grid.steppers.step import rule_for
from psdviz.sde.grid.stretch import stretch, unstretch

MIN_CELLS = 20
# Per axis, by dimension. Jumps fill the matrix of one dimension, which is otherwise banded.
MAX_CELLS = {1: 12_000, 2: 320, 3: 88}
MAX_CELLS_WITH_JUMPS = 1000
# The outer share of an axis that must stay almost empty.
RIM = 0.05
# From the L¹ norm of the high-pass filter to a CDF error, by dimension. Across the other axes much cancels.
ROUGHNESS_TO_ERROR = {1: 0.1, 2: 0.02, 3: 0.02}
# A new grid aims at this share of the accuracy. In several dimensions a step that must be redone costs most.
ROUGHNESS_AIM = {1: 0.25, 2: 0.15, 3: 0.15}
BOOSTS = [0.0, 2.0, 6.0, 15.0, 35.0, 80.0]
# The cell width in u that the stretch itself needs.
WIDEST_STRETCHED = 0.25


@dataclass(frozen=True)
class Mesh:
    frame: Frame
    grids: tuple[Array, ...]


def max_cells(sde: SDE) -> int:
    return min(MAX_CELLS[sde.dim], MAX_CELLS_WITH_JUMPS if sde.forcing.jumps else MAX_CELLS[1])


def transfer(values: Array, source: Mesh, target: Mesh, times: Array, rule: Stencil) -> Array:
    """Densities (k, n₁, …) on one mesh, as densities on another at the same times."""
    t = times[:, None]
    for axis, grid in enumerate(target.grids):
        x, slope, _, _ = target.frame.jet(axis, grid + 0 * t, t)
        u, inverse_slope = source.frame.to_model(axis, x, t)
        values = rule.resample(values, source.grids, axis, u)
        values *= on_its_axis(slope * inverse_slope + 0 * u, axis, len(target.grids))
    return values


class Review:
    """What densities (k, n₁, …) say about the grids that they are on.

    `exposure` (d, 2) multiplies each side's mass: over a long step a thin tail can carry much away.
    """

    def __init__(
        self, sde: SDE, values: Array, grids: tuple[Array, ...], accuracy: float, exposure: Array
    ) -> None:
        self.sde, self.grids, self.accuracy, self.rule = sde, grids, accuracy, rule_for(sde)
        self.allowed = accuracy / exposure
        masses = marginals(values, grids)
        self.final = [mass[-1] for mass in masses]
        self.tails = [[np.abs(np.cumsum(m[:, ::way], axis=1)).max(axis=0) for way in (1, -1)] for m in masses]
        self.rim_mass = np.array(
            [[tail[: int(RIM * len(tail)) + 1].max() for tail in pair] for pair in self.tails]
        )
        self.crowded = self.rim_mass > self.allowed
        some = values[-1 :: -max(len(values) // 2, 1)]
        self.profiles = []
        for axis in range(sde.dim):
            high = np.abs(self.rule.roughness(some, axis + 1))
            profiles = marginals(high, grids)[axis] * ROUGHNESS_TO_ERROR[sde.dim]
            self.profiles.append(profiles[profiles.sum(axis=1).argmax()])
        self.roughness = np.array([profile.sum() for profile in self.profiles])
        full = np.array([len(grid) >= max_cells(sde) for grid in grids])
        self.too_coarse = (self.roughness > accuracy) & ~full

    def next_mesh(self, frame: Frame, *, retry: bool) -> Mesh:
        """A mesh anchored on the law, for the frozen `frame` that the grids belong to."""
        centre, log_scale, grids, boost = frame.centre.copy(), frame.log_scale.copy(), [], frame.boost
        for axis in range(self.sde.dim):
            if frame.stretched:
                shift, factor, boost, grid = self._stretched(axis, frame.boost, retry)
            else:
                shift, factor, grid = self._flat(axis, retry)
            centre[axis] += shift * np.exp(log_scale[axis])
            log_scale[axis] += np.log(factor)
            grids.append(grid)
        return Mesh(replace(frame, centre=centre, log_scale=log_scale, boost=boost), tuple(grids))

    def _ends(self, axis: int, retry: bool) -> Array:
        grid, step, ends = self.grids[axis], spacing(self.grids[axis]), []
        for side, (tail, way) in enumerate(zip(self.tails[axis], (1, -1), strict=True)):
            empty = int((tail > self.allowed[axis, side] / 10).argmax()) - int(RIM * len(grid)) - 3
            if retry:
                empty = -len(grid) // 4 if self.crowded[axis, side] else min(empty, 0)
            ends.append(grid[::way][0] + way * step * empty)
        return np.array(ends)

    def _spacing_factor(self, axis: int) -> float:
        aim = ROUGHNESS_AIM[self.sde.dim] * self.accuracy
        # Real spectra fall more slowly than the order of the widest stencils suggests.
        ideal = (aim / max(self.roughness[axis], 1e-300)) ** (0.5 / min(self.rule.reach, 6))
        return float(np.clip(ideal, 0.5, 0.85 if self.too_coarse[axis] else 1.3))

    def _flat(self, axis: int, retry: bool) -> tuple[float, float, Array]:
        grid, (low, high) = self.grids[axis], self._ends(axis, retry)
        factor = self._spacing_factor(axis)
        # An unchanged spacing keeps the cells where they are, and the density exact.
        smooth = self.roughness[axis] < 2 * ROUGHNESS_AIM[self.sde.dim] * self.accuracy
        factor = 1.0 if smooth and (retry or factor < 1.1) else factor
        weights = np.maximum(self.final[axis], 0)
        mean = np.average(grid, weights=weights)
        std = np.sqrt(np.average((grid - mean) ** 2, weights=weights)) + spacing(grid)
        return mean, std, (self._grid(low, high, factor * spacing(grid)) - mean) / std

    def _stretched(self, axis: int, boost: float, retry: bool) -> tuple[float, float, float, Array]:
        """Of some nearby anchors and boosts, the one that is expected to need the fewest cells."""
        grid, weights = self.grids[axis], self.profiles[axis] / max(self.roughness[axis], 1e-300) + 1e-100
        (z, widths, _), ends = unstretch(grid, boost), unstretch(self._ends(axis, retry), boost)[0]
        # Where a long jump is folded to decides which well it ends in, so a line counts small wells as core.
        tail = 0.005 if self.sde.dim == 1 else 0.25
        low, median, high = np.interp([tail, 0.5, 1 - tail], np.cumsum(np.maximum(self.final[axis], 0)), z)
        if self.sde.forcing.jumps:
            reach = jump_reach(self.sde, self.accuracy) * (high - low) / 2
            ends = np.array([min(ends[0], median - reach), max(ends[1], median + reach)])
        rough = np.interp([0.05, 0.95], np.cumsum(weights), z)
        options = _anchors(median, rough, boost, may_boost=self.sde.dim == 1 and len(grid) > 80)
        shifts, factors, boosts = options.T[..., None]
        # The roughness of each cell grows with its width to the order of the differences.
        order, step = 2 * self.rule.reach, self._spacing_factor(axis) * spacing(grid)
        wider = np.minimum(factors / stretch((z - shifts) / factors, boosts)[1] / widths, 1e6)
        steps = np.minimum(step * (wider**order @ weights) ** (-1 / order), max(step, WIDEST_STRETCHED))
        spans = stretch((ends - shifts) / factors, boosts)[0]
        # Predictions are rough, so the present choice stays unless another is clearly better.
        best = int(np.argmin(np.ptp(spans, axis=1) / steps * np.where(np.arange(len(steps)), 1.2, 1.0)))
        shift, factor, boost = options[best].tolist()
        return shift, factor, boost, self._grid(spans[best, 0], spans[best, 1], steps[best])

    def _grid(self, low: float, high: float, step: float) -> Array:
        count = int(np.ceil((high - low) / step - 1e-6)) + 1
        if MIN_CELLS <= count <= max_cells(self.sde):
            return low + step * np.arange(count)
        return np.linspace(low, high, int(np.clip(count, MIN_CELLS, max_cells(self.sde))))


def _anchors(median: float, rough: Array, boost: float, may_boost: bool) -> Array:
    """Rows of shift, scale factor and boost, beginning with no change. `rough` spans the finest detail."""
    index = BOOSTS.index(boost)
    boosts = [boost, *BOOSTS[max(index - 1, 0) : index + 2]] if may_boost else [boost]
    options = list(itertools.product([0, median, rough.mean(), rough.mean() / 2], [1, 0.6, 1.6, 2.5], boosts))
    low, high = min(median, rough[0]), max(median, rough[1])
    if may_boost and high - low > 2:
        # Jumps can fill a well far from the first, and then the core must cover both.
        options += itertools.product([(low + high) / 2], (high - low) * np.array([0.35, 0.5, 0.8]), BOOSTS)
    return np.array(options)


def jump_reach(sde: SDE, accuracy: float) -> float:
    """In core widths, how far a grid must go for the jumps that its ends fold back not to matter."""
    return accuracy ** (-1 / (sde.dim + sde.forcing.alpha))
