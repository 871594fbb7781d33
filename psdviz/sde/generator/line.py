"""A line's generator: a Markov chain between nodes in the space's coordinate w.

Its error falls as the square of the spacing, with a series that is regular enough to extrapolate.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space, Winding
from psdviz.sde.generator import factors
from psdviz.sde.generator.base import Generator, Resolvent
from psdviz.sde.generator.line_profile import LineProfile
from psdviz.sde.generator.nodes import Lagrange, at_all_nodes
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.landings import landing_weights
from psdviz.sde.meshes.operator.coefficients import coefficients
from psdviz.sde.meshes.potential import log_pieces
from psdviz.sde.meshes.starts import turns_round

# The potential may change by this much from one node to the next. More would only overflow.
STEEPEST = 300.0
# Tempered masses fall by at most so many e-folds from one well to another.
WELL_DEPTH = 12.0
# Where the noise jumps at a node, each side is read this share of the way to the next.
BESIDE = 1e-7
# A function is averaged over so many points between two nodes.
AVERAGED_POINTS = 16


def in_line_coordinate(sde: SDE, space: Space, w: Array, t: float = 0.0) -> tuple[Array, Array]:
    """The drift and the diffusion of w. They are NaN where the equation is undefined."""
    field = coefficients(sde, Frame(np.zeros((1, 1)), np.zeros((1, 1)), (space,)), [w], t)
    velocity, diffusion = field.velocity[0], field.diffusion.get((0, 0), 0.0) + 0 * w
    return velocity if field.undefined is None else np.where(field.undefined, np.nan, velocity), diffusion


class LineGenerator(Generator):
    """On a circle, the last node is the first state again. Mass leaves through the ends that `drain`."""

    richardson = 1 / 3

    def __init__(self, sde: SDE, space: Space, nodes: Array, drains: Sequence[bool], t: float = 0.0) -> None:
        self.sde, self.space, self.nodes, self.drains, self.t = sde, space, nodes, drains, t
        self.gaps, self.size = np.diff(nodes), len(nodes) - space.is_periodic
        self.points = np.asarray(space.from_line(nodes[: self.size]))[:, None]
        self.widths = self._joined(np.r_[self.gaps, 0] + np.r_[0, self.gaps]) / 2
        self.lagrange = Lagrange(nodes)

    def at(self, t: float) -> Self:
        later = type(self)(self.sde, self.space, self.nodes, self.drains, t)
        later.is_rough = self.is_rough
        return later

    def masses(self, law: Any) -> Array:
        space = self.space
        if isinstance(law, Point):
            w = space.to_line(space.folded(law.x) if space.is_periodic else law.x)[0]
            # Off a node it is shared between two. At the nearest alone, refining would not show the error.
            indices = np.arange(len(self.nodes))
            return self._joined(np.maximum(1 - np.abs(indices - np.interp(w, self.nodes, indices)), 0))
        faces = np.r_[space.bounds[0], space.from_line(self.nodes[:-1] + self.gaps / 2), space.bounds[1]]
        turns = turns_round(space, law) if isinstance(space, Winding) else [0.0]
        masses = self._joined(
            np.diff(law.cdf(np.add.outer(turns, faces).ravel()).reshape(len(turns), -1)).sum(axis=0)
        )
        return masses / masses.sum()

    def profile(self, masses: Array) -> LineProfile:
        return LineProfile(self.space, self.lagrange, self._at_nodes(masses / self.widths))

    def interpolate(self, values: Array, points: Array) -> Array:
        cells, weights = self.lagrange.weights(self._to_line(points))
        return np.asarray((self._at_nodes(values)[..., cells] * weights).sum(axis=-1))

    def densities(self, masses: Array, points: Array) -> Array:
        per_length = masses / self.widths / self.space.derivatives(self.nodes[: self.size])[0]
        return self.interpolate(per_length, points) * self.covers(points)

    def covers(self, points: Array) -> Array:
        w, (low, high) = self._to_line(points), self.space.bounds
        ends = self.points[[0, -1], 0]
        # What lies between the last node and an end this near is like that node.
        near = np.abs(ends - [low, high]) < 1e-3 * np.ptp(ends)
        inside = ((points[:, 0] >= low) & (points[:, 0] <= high)) | self.space.is_periodic
        return np.asarray(inside & ((w >= self.nodes[0]) | near[0]) & ((w <= self.nodes[-1]) | near[1]))

    def averaged(self, function: Callable[[Array], Array]) -> Array:
        shares = (np.arange(AVERAGED_POINTS) + 0.5) / AVERAGED_POINTS
        x = self.space.from_line(self.nodes[:-1, None] + np.outer(self.gaps, shares))
        halves = function(x.reshape(-1, 1)).reshape(len(x), 2, -1).mean(axis=2) * self.gaps[:, None] / 2
        return self._joined(np.r_[halves[:, 0], 0] + np.r_[0, halves[:, 1]]) / self.widths

    @property
    def outermost(self) -> Array:
        reached = (
            self.covers(np.array(self.space.bounds)[:, None].clip(-1e300, 1e300))
            if self.space.has_wall
            else [False] * 2
        )
        cut = np.zeros(self.size, bool)
        cut[:2], cut[-2:] = (
            not (self.space.is_periodic or (end.is_wall and at))
            for end, at in zip(self.space.ends, reached, strict=True)
        )
        return cut

    def extrapolated(self, values: Array, coarser: Array) -> Array:
        errors = self._at_nodes(values[..., ::2] - coarser)
        return values + self.richardson * at_all_nodes(errors)[..., : self.size]

    def _to_line(self, points: Array) -> Array:
        x = points[:, 0]
        return np.asarray(self.space.to_line(self.space.folded(x) if self.space.is_periodic else x))

    def _joined(self, values: Array) -> Array:
        """From amounts at the nodes, along the first axis, to amounts at the states."""
        if self.space.is_periodic:
            return np.concatenate([values[:1] + values[-1:], values[1:-1]])
        return values

    def _at_nodes(self, values: Array) -> Array:
        return np.concatenate([values, values[..., :1]], axis=-1) if self.space.is_periodic else values

    def _outflows(self, speeds: Array) -> Array:
        """From the rates at which the drift carries the two outer states towards +w.

        In the logarithm of the distance to an absorbing wall, the drift carries the whole flux.
        """
        exits = np.zeros((1, 2, self.size))
        exits[0, [0, 1], [0, -1]] = np.maximum(speeds * [-1, 1], 0) * self.drains
        return exits


class BirthDeath(LineGenerator):
    """A diffusion. Its rates hold the potential's rise exactly (Scharfetter and Gummel, 1969), so it has the
    true stationary density at its nodes, across any barrier."""

    def __init__(self, sde: SDE, space: Space, nodes: Array, drains: Sequence[bool], t: float = 0.0) -> None:
        super().__init__(sde, space, nodes, drains, t)
        inner, weights = gauss_rule(nodes)
        sides = nodes[:-1, None] + self.gaps[:, None] * [BESIDE, 1 - BESIDE]
        velocity, diffusion = in_line_coordinate(sde, space, np.hstack([inner, sides]), t)
        with np.errstate(all="ignore"):
            slopes = np.nan_to_num(velocity / diffusion, posinf=1e150, neginf=-1e150)
            halves = self.gaps[:, None] / 2 / np.maximum(diffusion[:, 3:], 1e-150)
        self.rises = np.vecdot(slopes[:, :3], weights)
        # A state's mass over its value of diffusion times density.
        self.capacities = self._joined(np.r_[halves[:, 0], 0] + np.r_[0, halves[:, 1]])
        self.diffusion, around = self.widths / self.capacities, self._at_nodes(self.capacities)
        self.up = 1 / (special.exprel(np.minimum(-self.rises, STEEPEST)) * self.gaps * around[:-1])
        self.down = 1 / (special.exprel(np.minimum(self.rises, STEEPEST)) * self.gaps * around[1:])
        self.exits = self._outflows(slopes[[0, -1], [3, 4]] / around[[0, -1]])
        self.least_mass = self.least_mass if space.is_periodic else 1e-280

    def resolvent(self, shift: Any) -> Resolvent:
        if self.space.is_periodic:
            states = np.arange(self.size)
            ahead = np.roll(states, -1)
            places = np.r_[ahead, states, states, ahead], np.r_[states, ahead, states, ahead]
            matrix = scipy.sparse.coo_array((np.r_[self.up, self.down, -self.up, -self.down], places))
            return factors.banded(matrix, shift, [factors.ring_places(self.size)])
        return factors.birth_death(self.up, self.down, shift + self.exits[0].sum(axis=0))

    def change(self, values: Array, backward: bool = False) -> Array:
        around = self._at_nodes(values)
        if backward:
            gains = np.r_[self.up * np.diff(around), 0] - np.r_[0, self.down * np.diff(around)]
        else:
            gains = -np.diff(self.up * around[:-1] - self.down * around[1:], prepend=0, append=0)
        return self._joined(gains) - self.exits[0].sum(axis=0) * values

    def stationary(self) -> Array:
        return special.softmax(self._log_stationary)

    def tempered(self) -> Array:
        logs = self._log_stationary - np.log(self.widths)
        turns = logs[1:-1][np.diff(np.diff(logs) > 0)]
        power = WELL_DEPTH / max(np.ptp(turns) if len(turns) else 0, WELL_DEPTH)
        return special.softmax(power * logs + np.log(self.widths))

    def turning_rate(self) -> float:
        """Round a circle, the stationary flux.

        It is no difference of two flows, so a tiny one is right too.
        """
        tilt = self.rises.sum()
        if abs(tilt) < 1e-9 * np.abs(self.rises).sum():
            return 0.0
        size = np.log(-np.expm1(-abs(tilt))) + max(-tilt, 0) - special.logsumexp(self._log_stationary)
        return float(np.sign(tilt) * np.exp(size))

    @cached_property
    def _log_stationary(self) -> Array:
        """Round a circle, each state is weighed by the resistance of the turn that starts there."""
        potential = self.potential
        logs = potential[: self.size] + np.log(self.capacities)
        if self.space.is_periodic:
            pieces = log_pieces(-potential, self.nodes)
            ahead = np.logaddexp.accumulate(pieces[::-1])[::-1]
            behind = np.append(-np.inf, np.logaddexp.accumulate(pieces[:-1]))
            logs += np.logaddexp(ahead, behind - self.rises.sum())
        return logs

    @property
    def potential(self) -> Array:
        """∫ drift / diffusion at the nodes. It is summed from a gentle place, to keep huge values out."""
        middle = int(np.argmax(self.start))
        for _ in range(2):
            sums = np.r_[-np.cumsum(self.rises[:middle][::-1])[::-1], 0, np.cumsum(self.rises[middle:])]
            middle = int(sums.argmax())
        return sums


class JumpChain(LineGenerator):
    """Any equation, as a full matrix."""

    def at(self, t: float) -> Self:
        later = super().at(t)
        later._landings = self._landings
        return later

    def resolvent(self, shift: Any) -> Resolvent:
        return factors.dense(self._matrix[0], shift)

    def change(self, values: Array, backward: bool = False) -> Array:
        return values @ self._matrix[0] if backward else self._matrix[0] @ values

    @property
    def exits(self) -> Array:  # type: ignore[override]
        return self._matrix[1]

    @cached_property
    def _matrix(self) -> tuple[Array, Array]:
        matrix, exits = self._local()
        for term, weights in zip(self.sde.noise_terms.jumps, self._landings, strict=True):
            rates = weights * term.rate([self.points[:, 0]], self.t)
            for side, drains in enumerate(self.drains):
                (exits[0, side] if drains else rates[(1, -2)[side]])[:] += rates[-side]
            matrix += self._joined(rates[1:-1])
        np.fill_diagonal(matrix, 0)
        np.fill_diagonal(matrix, -matrix.sum(axis=0) - exits[0].sum(axis=0))
        return matrix, exits

    @cached_property
    def _landings(self) -> list[Array]:
        """For each term, from the states to the nodes and one more at each end, as for a wall."""
        x = self.space.from_line(self.nodes)
        low, high = (
            bound if isinstance(end, Absorbed) else 2 * x[-side] - x[(1, -2)[side]]
            for side, (bound, end) in enumerate(zip(self.space.bounds, self.space.ends, strict=True))
        )
        return [
            landing_weights(term, 0, self.points[:, 0], np.r_[low, x, high], monotone=self.is_rough).T
            for term in self.sde.noise_terms.jumps
        ]

    def _local(self) -> tuple[Array, Array]:
        """Drift and diffusion: a birth–death chain's fluxes, unless the drift crosses a cell the faster."""
        nodes, gaps, faces = self.nodes, self.gaps, np.arange(len(self.gaps))
        places = nodes[:-1, None] + gaps[:, None] * [BESIDE, 0.5, 1 - BESIDE]
        velocity, diffusion = np.nan_to_num(in_line_coordinate(self.sde, self.space, places, self.t))
        chain = BirthDeath(self.sde, self.space, nodes, self.drains, self.t)
        # The coordinate's own bend is a drift that the chain holds exactly, so it does not count here.
        peclet = np.abs(velocity[:, 1] + diffusion[:, 1] * self.space.derivatives(places[:, 1])[1]) * gaps
        with np.errstate(all="ignore"):
            diffusive = np.nan_to_num(1 / (1 + np.square(peclet / diffusion[:, 1] / 2)))
        flux = self._carried(velocity)
        flux[faces, faces] += self._at_nodes(chain.diffusion)[:-1] / gaps
        flux[faces, faces + 1] -= self._at_nodes(chain.diffusion)[1:] / gaps
        flux *= (1 - diffusive)[:, None] / self._at_nodes(self.widths)
        flux[faces, faces] += np.nan_to_num(diffusive * chain.up)
        flux[faces, faces + 1] -= np.nan_to_num(diffusive * chain.down)
        matrix = self._joined(self._joined(-np.diff(flux, axis=0, prepend=0, append=0)).T).T
        return matrix, self._outflows(velocity[[0, -1], [0, 2]] / self.widths[[0, -1]])

    def _carried(self, velocity: Array) -> Array:
        """From densities to the drift's flux at each face, by a parabola that leans upwind."""
        nodes, gaps, faces = self.nodes, self.gaps, np.arange(len(self.gaps))
        way = np.where(velocity[:, 1] > 0, 1, -1)
        upwind, flux = faces + (way < 0), np.zeros((len(gaps), len(nodes)))
        if self.is_rough:
            flux[faces, upwind] = velocity[:, 1]
            return flux
        behind = np.clip(upwind - way, 0, len(gaps))
        back = np.abs(nodes[upwind] - nodes[behind])  # 0 at an end, which has no node behind it
        lean = gaps / 2 / (gaps + back) * (back > 0)
        ahead, lean = ((back > 0) - lean) / 2, lean * gaps / 2 / np.where(back > 0, back, 1)
        flux[faces, upwind] = velocity[faces, 1 - way] * (1 - ahead + lean)
        flux[faces, upwind + way] += velocity[faces, 1 + way] * ahead
        flux[faces, behind] -= velocity[np.clip(faces - way, 0, len(gaps) - 1), 1 - way] * lean
        return flux


def line_generator(sde: SDE, space: Space, nodes: Array, drains: Sequence[bool], t: float) -> LineGenerator:
    """The cheaper kind, where that takes the equation."""
    return (BirthDeath if sde.has_potential else JumpChain)(sde, space, nodes, drains, t)
