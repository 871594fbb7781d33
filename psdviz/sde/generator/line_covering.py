"""Find the nodes that cover a problem on a line, wherever it lies and whatever its units.

The first nodes reach out over many decades. Each pass solves the problem roughly, and places the next nodes
by the laws that it gave.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz._core.messages import Term
from psdviz.sde.equation.detail import Detail, detail, has_detail
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.far_field import start_size
from psdviz.sde.equation.initial import Point, ScipyLaw
from psdviz.sde.equation.sde import SDE, guessed_share
from psdviz.sde.equation.spaces import Space
from psdviz.sde.equation.terms import Diffusion, JumpTerm
from psdviz.sde.generator.base import Covering, Uncovered
from psdviz.sde.generator.line import LineGenerator, in_line_coordinate, line_generator
from psdviz.sde.generator.nodes import (
    BULK_SCORE,
    INTERPOLATION_POINTS,
    OVER_THE_BULK,
    halved,
    normal_scores,
    redistributed,
    through,
    wanted_counts,
)
from psdviz.sde.results.plain_laws import parts_inside

MOST_PASSES = 16
# A pass is the last if no interval has to be cut into more pieces than this.
SETTLED = 2.5
# A survey looks at so many points in each interval for the zeros of the drift, and keeps so many of them.
SCANNED, MOST_ZEROS = 32, 40
# The most nodes that the features of a formula get.
MOST_DETAIL = 600
# How far w goes from the start in a logarithm: towards an end, and towards infinity.
TO_AN_END, TO_INFINITY = 200.0, 50.0
# And for jumps, towards an absorbing wall. Nearer, the rates are so far apart that a full matrix loses them.
TO_A_WALL = 19.0
# Nodes come this close to an absorbing wall, as a share of its distance from the law.
WALL_DEPTH = 3e-7

LawsOn = Callable[[LineGenerator], Array]


@dataclass(frozen=True)
class Resolution:
    """The first nodes' spacing in the logarithm of the distance, their reach, and the most nodes ever."""

    spacing: float
    reach: float
    most: int


FOR_DIFFUSIONS, FOR_JUMPS = Resolution(0.25, 1e26, 70_000), Resolution(0.4, 1e17, 1500)


@dataclass(frozen=True, eq=False)
class LineCovering(Covering):
    sde: SDE
    space: Space
    # Which ends let mass out.
    drains: tuple[bool, ...]
    # States that must be nodes, beside those of the equation itself; and the times at which it is read.
    places: tuple[float, ...] = ()
    times: tuple[float, ...] = (0.0,)
    nodes: Array = field(default_factory=lambda: np.empty(0))
    spill: float = 0.0
    guessed: float = 0.0

    @classmethod
    def of(cls, sde: SDE, space: Space, **options: Any) -> "LineCovering":
        sde.noise_terms.require((Diffusion, JumpTerm), "The generator")
        options.setdefault("drains", tuple(isinstance(end, Absorbed) for end in space.ends))
        return cls(sde, space, **options)

    def generators(self) -> Iterator[LineGenerator]:
        nodes = self.nodes
        while len(nodes) <= self.resolution.most:
            yield self.generator(nodes)
            nodes = halved(nodes)

    def generator(self, nodes: Array, rough: bool = False) -> LineGenerator:
        generator = line_generator(self.sde, self.space, nodes, self.drains, self.times[0])
        generator.is_rough = rough
        return generator

    @property
    def resolution(self) -> Resolution:
        return FOR_DIFFUSIONS if self.sde.has_potential else FOR_JUMPS

    @np.errstate(all="ignore")
    def around(self, laws_on: LawsOn, depth: float) -> "LineCovering":
        """`laws_on` gives masses (k, n) that the nodes must resolve, down to the tail probability `depth`."""
        nodes, spill, is_settled = self._survey(), None, False
        for _ in range(MOST_PASSES):
            generator = self.generator(nodes, rough=True)
            laws = generator._at_nodes(laws_on(generator))
            scores = normal_scores(laws, depth)
            counts = wanted_counts(nodes, scores)
            if not counts.any():
                break
            held = np.abs(scores).min(axis=0) < BULK_SCORE
            self.sde.noise_terms.require_valid(generator._at_nodes(generator.points.T).T[held], self.times[0])
            if spill is None:
                tails = special.ndtr(-np.abs(scores[:, [1, -2]])).max(axis=0)
                spill = 3 * float(tails @ ~np.array(self.drains)) * (not self.space.is_periodic)
            counts = np.maximum(counts, self._to_the_ends(nodes, scores))
            nodes = through(self._placed(nodes, counts), self._pinned)
            if len(nodes) > self.resolution.most / 4 or not np.diff(nodes).min() > 0:
                break
            # A rough chain widens a narrow core that jumps make, so it can seem settled a pass too soon.
            was_settled, is_settled = is_settled or self.sde.has_potential, counts.max() <= SETTLED
            if was_settled and is_settled:
                guessed = guessed_share(self.sde, generator.points[:, 0], laws[:1, : generator.size])
                pinned = _merged(np.union1d(self._pinned, nodes[[0, -1]]), self._features(nodes).jumps)
                return replace(self, nodes=through(nodes, pinned), spill=spill, guessed=guessed)
            nodes = self._with_zeros(nodes)
        raise Uncovered("The law collapses onto a point, or has more detail than a grid can hold.")

    def _placed(self, nodes: Array, counts: Array) -> Array:
        """By the laws, and then by the formulas' features among them."""
        placed = redistributed(nodes, counts)
        edges = self._features(placed).edges
        if len(placed) < len(edges) < len(placed) + MOST_DETAIL:
            # The search cuts a box in eight, which is finer than the coarsest generator need be.
            gaps = np.diff(placed)[
                np.searchsorted(placed, edges[:-1], side="right").clip(1, len(placed) - 1) - 1
            ]
            return redistributed(edges, np.maximum(np.diff(edges) / gaps, 1 / 4))
        return placed

    def _to_the_ends(self, nodes: Array, scores: Array) -> Array:
        """The counts that take the nodes all round a circle, and to each absorbing wall however unlikely."""
        counts = np.diff(nodes) / np.ptp(nodes) * OVER_THE_BULK * self.space.is_periodic
        middle = self.space.from_line(nodes[np.abs(scores[0]).argmin()])
        for bound, end in zip(self.space.bounds, self.space.ends, strict=True):
            if isinstance(end, Absorbed):
                shares = np.minimum((self.space.from_line(nodes) - bound) / (middle - bound), 1)
                in_log = np.abs(np.diff(np.log(np.maximum(shares, WALL_DEPTH)))) * (shares[1:] < 0.5)
                counts = np.maximum.reduce(
                    [counts, in_log / 1.5, OVER_THE_BULK / 2 * np.abs(np.diff(shares))]
                )
        return counts

    @cached_property
    def _pinned(self) -> Array:
        """Where the law has a kink or a source."""
        starts = [law for _, law in self.sde.initial.parts()]
        x = np.r_[
            self.places,
            *(law.x for law in starts if isinstance(law, Point)),
            *(law.frozen.support() for law in starts if isinstance(law, ScipyLaw)),
            *(target for term in self.sde.noise_terms.jumps for target in term.targets),
        ]
        w = self.space.to_line(self.space.folded(x[np.isfinite(x)]) if self.space.is_periodic else x)
        return w[np.isfinite(w)]

    def _features(self, nodes: Array) -> Detail:
        """In w. The edges leave out those round a jump of a formula, which needs only a node of its own."""
        formulas, others = self.sde.all_formulas, {"t": np.array(self.times)[:, None]}
        if not has_detail(formulas, "x"):
            return Detail(nodes, np.empty(0))
        x = self.space.from_line(nodes)
        found = detail(formulas, "x", x, others, with_jumps=False, most=len(x) + MOST_DETAIL)
        jumps = detail([one for one in formulas if one.discontinuous], "x", x, others).jumps
        jumps = jumps[np.diff(jumps, prepend=-np.inf) > 1e-12 * np.ptp(x)]
        extra = self.space.to_line(np.setdiff1d(found.edges, x))
        extra = extra[(extra > nodes[0]) & (extra < nodes[-1])]
        return Detail(_merged(nodes, extra), self.space.to_line(jumps), found.complete)

    def _survey(self) -> Array:
        """Nodes that thin out away from the start, for as far as the equation can be read."""
        space, spacing = self.space, self.resolution.spacing
        if space.is_periodic:
            centre, nodes = np.mean(space.bounds), np.linspace(*space.bounds, 2 * SCANNED + 1)
        else:
            centre, scale, ends = self._extent()
            low, high = np.arcsinh((ends - centre) / scale)
            nodes = centre + scale * np.sinh(np.linspace(low, high, int((high - low) / spacing) + 8))
        nodes = through(self._readable(nodes, centre), self._pinned)
        # Features are sought ever further out, until there are too many, as a sine has.
        distances = np.sort(np.abs(nodes - centre))
        for reach in distances[[-1, *(len(nodes) // np.array([2, 4, 8]))]] if self.sde.has_potential else ():
            if (found := self._features(nodes[np.abs(nodes - centre) <= reach])).complete:
                nodes = _merged(nodes, np.r_[found.edges, found.jumps])
                break
        return self._with_zeros(nodes)

    def _extent(self) -> tuple[float, float, Array]:
        """In w: the start's middle, a length within it, and how far nodes may go."""
        space, (_, start) = self.space, max(parts_inside(self.sde), key=lambda pair: pair[0])
        if isinstance(start, Point):
            x = np.repeat(start.x, 3)
        else:
            below, up_to = start.cdf(np.array(space.bounds))
            x = start.ppf(below + (up_to - below) * np.array([0.16, 0.5, 0.84]))
        # Only a noise that is read next to an end needs x to be told from it.
        limits = (
            space.limits
            if self.sde.noise_terms.varies_in_space or not self.sde.has_potential
            else np.array([-np.inf, np.inf])
        )
        w = space.to_line(x)
        if not np.isfinite(w[1]):  # A point may lie on a wall.
            w = np.full(3, np.clip(w[1], *np.clip(space.limits, -TO_INFINITY, TO_INFINITY)))
        if space.is_bounded:
            reach = np.where(np.isfinite(space.bounds), TO_AN_END, TO_INFINITY) * [-1, 1]
            ends = np.array([min(w[1], 0), max(w[1], 0)]) + reach
            walls = [isinstance(end, Absorbed) and not self.sde.has_potential for end in space.ends]
            ends = np.clip(np.where(walls, w[1] + np.array([-TO_A_WALL, TO_A_WALL]), ends), *limits)
            return w[1], min(np.ptp(w) or 1.0, 1.0) / 2, ends
        scale = np.ptp(w) / 2 or 1e-3 * start_size(self.sde)
        return w[1], scale, w[1] + max(scale, 1e-3 * abs(w[1])) * self.resolution.reach * np.array([-1, 1])

    def _readable(self, nodes: Array, centre: float) -> Array:
        """Cut where the equation is undefined, or oscillates faster than halved intervals can follow."""
        for rounds_left in reversed(range(5 if self.sde.has_potential else 1)):
            inner, weights = gauss_rule(finer := halved(nodes))
            velocity, diffusion = in_line_coordinate(self.sde, self.space, inner, self.times[0])
            sizes = (np.abs(velocity) + diffusion).reshape(-1, 6).max(axis=1)
            failed: Array = ~(sizes < 1e90)
            rough: Array = np.zeros(len(failed), bool)
            if self.sde.has_potential:
                with np.errstate(all="ignore"):
                    slopes = (velocity / diffusion).reshape(-1, 6)
                    rises = np.vecdot(slopes, weights.reshape(-1, 6))
                    rough = np.abs(np.diff(slopes, 4)).max(axis=1) * np.diff(nodes) > 10 + 3 * np.abs(rises)
                failed |= ~np.isfinite(rises)
            if not rounds_left:
                failed |= np.convolve(rough, np.ones(9), "same") >= 5
            middle = np.searchsorted(nodes, centre)
            first = np.flatnonzero(failed[:middle]).max(initial=-1) + 1
            last = middle + np.flatnonzero(failed[middle:]).min(initial=len(failed) - middle)
            if last - first < 2 * INTERPOLATION_POINTS:
                sigma = Term("sigma")
                raise Uncovered(
                    ["The drift or ", sigma, " is undefined, or ", sigma, " is zero, at the start."], "drift"
                )
            nodes, rough = nodes[first : last + 1], rough[first:last]
            if not rough.any():
                break
            nodes = _merged(nodes, finer[2 * first + 1 : 2 * last : 2][rough])
        return nodes

    def _with_zeros(self, nodes: Array) -> Array:
        """With nodes across each well and each barrier's top that is too narrow for the present ones."""
        if not self.sde.has_potential:
            return nodes
        low, high, shares = nodes[:-1], nodes[1:], np.linspace(0, 1, SCANNED + 1)
        for _ in range(3):
            w = low[:, None] + np.outer(high - low, shares)
            velocity, diffusion = in_line_coordinate(self.sde, self.space, w, self.times[0])
            rows, columns = np.nonzero(np.diff(velocity > 0) & np.isfinite(np.diff(velocity)))
            nearest = np.argsort(np.abs(rows - len(low) / 2))[:MOST_ZEROS]
            rows, columns = rows[nearest], columns[nearest]
            low, high = w[rows, columns], w[rows, columns + 1]
            if not len(rows):
                return nodes
        before, after = velocity[rows, columns], velocity[rows, columns + 1]
        zeros = low + (high - low) * before / (before - after)
        widths = np.sqrt(diffusion[rows, columns] * (high - low) / np.abs(before - after))
        narrow = 2 * widths < np.diff(nodes)[np.searchsorted(nodes, zeros).clip(1, len(nodes) - 1) - 1]
        extra = (zeros[:, None] + np.outer(widths, [-6, -4, -2, -1, 0, 1, 2, 4, 6]))[narrow].ravel()
        return _merged(nodes, extra[(extra > nodes[0]) & (extra < nodes[-1])])


def _merged(nodes: Array, extra: Array) -> Array:
    """Without the extra ones that rounding can hardly tell from a neighbour."""
    extra = np.unique(extra)
    nearest = np.searchsorted(nodes, extra).clip(1, len(nodes) - 1)
    room = np.minimum(np.abs(extra - nodes[nearest - 1]), np.abs(nodes[nearest] - extra))
    room = np.minimum(room, np.diff(extra, prepend=-np.inf))
    return np.union1d(nodes, extra[room > 1e-12 * np.abs(extra)])
