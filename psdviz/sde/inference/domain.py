"""Where an equation lives around some data, and the nodes that resolve its steps there."""

from dataclasses import dataclass

import numpy as np
import scipy

from psdviz._core.checks import Array, InputError
from psdviz.sde.equation.detail import detail
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.initial import Point, Start
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Line, Ring, Space, between
from psdviz.sde.equation.state_space import box_inside, state_space
from psdviz.sde.generator.line import in_line_coordinate
from psdviz.sde.generator.nodes import through
from psdviz.sde.inference.chain import Grid

# Nodes end where the chance to get there from the data is e to the minus this, or single jumps' is that.
UNLIKELY, JUMP_TAIL = 16.0, 1e-5
# Beyond the data, a step counts as at least this share of the distance from them.
WIDENING = 0.6
# The survey beyond the data, in steps; and its limit, in a logarithm and in spans of the data.
OFFSETS, DEEPEST, FARTHEST = np.geomspace(0.05, 1e7, 140), 60.0, 300.0
# As a share of the data's distance, how near nodes come to an absorbing wall at which the noise vanishes.
WALL_DEPTH = 1e-10
FEWEST_INTERVALS = 12
# With jumps, the nodes also thin out in so many holes in the data, but so many times more slowly.
HOLES, SPARSE = 40, 3.0


def restarted(sde: SDE, start: Start) -> SDE:
    return SDE(sde.drift, sde.noise, start, parameters=sde.parameters, walls=sde.walls)


def has_noise(sde: SDE, x: Array) -> Array:
    """Whether the equation is defined at each x, with noise that gives its steps a density."""
    velocity, diffusion = in_line_coordinate(sde, Line(), x)
    return np.isfinite(velocity) & ((diffusion > 0) | (sde.noise_terms.jump_width(1.0) > 0))


def within_walls(sde: SDE, x: Array) -> Array:
    inside = np.ones(len(x), bool)
    for (_, side), wall in sde.boundaries.items():
        beyond = (2 * side - 1) * (x - box_inside(sde)[0, side])
        inside &= beyond < 0 if isinstance(wall.end, Absorbed) else beyond <= 0
    return inside


@dataclass(frozen=True, eq=False)
class Domain:
    """`space` is logarithmic only towards an end where the noise vanishes, so that any other wall is a node.

    `walls` and `spread`, the data's standard deviation, are in its w. `middle` is a value inside it.
    """

    space: Space
    walls: Array
    absorbs: Array
    middle: float
    spread: float

    @classmethod
    def of(cls, sde: SDE, values: Array, error: float = 0.0) -> "Domain":
        values = np.r_[values, values - 2 * error, values + 2 * error] if error else values
        valid = values[has_noise(sde, values) & within_walls(sde, values)]
        if not len(valid):
            raise InputError(
                "At every value the equation is undefined, beyond a wall, or without Brownian or stable "
                "noise. Check its formulas and its parameters.",
                "sde",
            )
        middle = np.quantile(valid, 0.5, method="lower")
        found = state_space(restarted(sde, Point(middle)), 1e-3)
        own = found.axes[0]
        bounds, walls = np.array(own.at(0.0).bounds, float), np.array([-np.inf, np.inf])
        absorbs = found.absorbing[0]
        if own.is_periodic:
            space: Space = Ring(bounds[0], bounds[1], ends=own.ends)
        else:
            plain = np.array([end.is_wall for end in own.ends]) & has_noise(sde, np.nan_to_num(bounds))
            space = between(*np.where(plain, walls, bounds), Line().ends)  # type: ignore[call-arg]
            with np.errstate(invalid="ignore"):
                near = np.where(plain, bounds, bounds + WALL_DEPTH * (middle - bounds))
                walls = np.where(plain | absorbs, space.to_line(near), walls)
        w = space.to_line(space.folded(valid) if space.is_periodic else valid)
        spread = float(w[np.isfinite(w)].std()) or np.inf
        return cls(space, walls, absorbs, float(middle), spread)

    @property
    def bounds(self) -> Array:
        """The least and the greatest x. A circle has none."""
        if self.space.is_periodic:
            return self.walls
        return np.where(np.isfinite(self.walls), self.space.from_line(self.walls), self.space.bounds)

    def to_line(self, x: Array) -> Array:
        return np.asarray(self.space.folded(x) if self.space.is_periodic else self.space.to_line(x))

    def difference(self, x: Array) -> Array:
        """On a circle, the shorter way round."""
        period = np.ptp(self.space.bounds)
        return x - period * np.round(x / period) if self.space.is_periodic else x

    @np.errstate(all="ignore")
    def grid(self, sde: SDE, w: Array, gaps: Array, per_step: float, most: int, blur: float = 0.0) -> Grid:
        """Around the places `w`, with so many nodes to a step over the shortest gap, up to the `most`.

        Measurement error, of the size `blur`, makes the laws wider than a step.
        """
        short, space = gaps.min(), self.space
        low, high = space.bounds if space.is_periodic else (w.min(), w.max())
        survey = np.union1d(np.linspace(low, high, 129), np.sort(w[:: len(w) // 128 + 1]))
        if not space.is_periodic:
            below, above = (self._beyond(sde, side, np.array([low, high]), gaps.max()) for side in (0, 1))
            survey = np.unique(np.r_[below, survey, above])
        distances = np.maximum(low - survey, survey - high).clip(0)
        if sde.noise_terms.jumps:  # They pass over what lies between the data.
            w = np.sort(w)
            holes = np.argsort(np.diff(w))[-HOLES:]
            shares = np.geomspace(1e-4, 0.5, 30)
            survey = np.union1d(
                survey, w[holes] + np.outer(np.r_[0, shares, 1 - shares, 1], np.diff(w)[holes])
            )
            after = np.searchsorted(w, survey).clip(1, len(w) - 1)
            distances = np.minimum(np.abs(w[after] - survey), np.abs(survey - w[after - 1]))
            distances = np.maximum(
                distances * ((survey > low) & (survey < high)) / SPARSE,
                np.maximum(low - survey, survey - high),
            )
        steps = self._steps(sde, survey, short)
        if blur:
            width, usual = blur / space.derivatives(survey)[0], self._steps(sde, survey, np.median(gaps))
            steps = np.sqrt(steps**2 + width * np.minimum(width, usual))
        density = np.nan_to_num(1 / np.hypot(steps, WIDENING * distances), posinf=0.0) + 1e-3 / np.ptp(survey)
        counts = scipy.integrate.cumulative_trapezoid(density, survey, initial=0)
        size = int(np.clip(per_step * counts[-1], FEWEST_INTERVALS, most))
        kept = np.r_[True, np.diff(counts) > 0]
        nodes = scipy.interpolate.PchipInterpolator(counts[kept], survey[kept])(
            np.linspace(0, counts[-1], size + 1)
        )
        nodes[-1] = survey[-1]
        absorbs = self.absorbs & (nodes[[0, -1]] == self.walls)
        return Grid(space, through(nodes, self._kinks(sde, nodes)), absorbs)

    def _steps(self, sde: SDE, w: Array, gap: float) -> Array:
        """The width of a step from each place. However long the gap, that is within the data's spread."""
        diffusion, slope = in_line_coordinate(sde, self.space, w)[1], self.space.derivatives(w)[0]
        free = np.sqrt(2 * diffusion * gap) + sde.noise_terms.jump_width(gap) / 2 / slope
        return 1 / np.hypot(1 / free, 1 / min(1.5 * self.spread, 2.0 if self.space.is_bounded else np.inf))

    def _beyond(self, sde: SDE, side: int, span: Array, gap: float) -> Array:
        """Places on one side of the `span`, as far as paths from there go within the gap."""
        way, space, edge = 2 * side - 1, self.space, span[side]
        limit = way * min(way * self.walls[side], way * space.limits[side])
        if space.is_bounded:
            limit = way * min(way * limit, way * edge + DEEPEST)
        step = self._steps(sde, span[[side]], gap)[0]
        w = np.clip(edge + way * step * np.r_[0, OFFSETS], *sorted([edge, limit]))
        velocity, diffusion = in_line_coordinate(sde, space, w)
        # Lengths in which the noise is 1, and the rise of the potential.
        lengths, rises = scipy.integrate.cumulative_trapezoid(
            [way / np.sqrt(2 * diffusion), velocity / diffusion], w, initial=0
        )
        cost = np.maximum(lengths - gap * rises.clip(0) / (2 * lengths), 0) ** 2 / (2 * gap)
        if not self.absorbs[side]:
            cost = np.fmax(cost, np.log(diffusion / diffusion[0]) - rises)
        ended = (cost > UNLIKELY) | (diffusion == 0)
        if sde.noise_terms.jumps:
            x = space.from_line(w)
            ended &= np.abs(x - x[0]) > self._jump_reach(sde, side, space.from_line(span), gap)
        defined = int(np.argmin(np.r_[np.isfinite(velocity), False]))
        return w[: min(int(np.argmax(np.r_[ended, True])) + 1, defined)]

    def _jump_reach(self, sde: SDE, side: int, span: Array, gap: float) -> float:
        noise = sde.noise_terms
        farthest = FARTHEST * (np.ptp(span) + noise.jump_width(gap)) or np.inf
        reaches = [
            (2 * side - 1)
            * (term.landing_range(0, span, JUMP_TAIL)[side] - span[side])
            * (1 + np.sqrt(gap * np.max(term.rate([span], 0.0))))
            for term in noise.jumps
        ]
        return float(min(max(reaches), farthest))

    def _kinks(self, sde: SDE, nodes: Array) -> Array:
        """Where a formula jumps, or jumps land exactly."""
        x = [target[0] for term in sde.noise_terms.jumps for target in term.targets]
        if broken := [formula for formula in sde.all_formulas if formula.discontinuous]:
            x += list(detail(broken, "x", self.space.from_line(nodes), {"t": np.zeros((1, 1))}).jumps)
        w = np.sort(self.to_line(np.array(x)))
        return w[np.diff(w, prepend=-np.inf) > 1e-9 * np.ptp(nodes)]
