"""What the ends of the state space do to simulated paths."""

from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.ends import Absorbed, Reflected
from psdviz.sde.equation.problem import USUAL_TOL
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import box_inside, state_space
from psdviz.sde.equation.walls import require_defined

# A start is drawn again until enough draws lie inside, in batches of at most this many.
LARGEST_BATCH = 1_000_000
# In the distances that noise covers in a step from such an end.
NEAR_A_QUIET_END = 40


class PathWalls:
    def __init__(self, sde: SDE, t_end: float, rng: np.random.Generator) -> None:
        require_defined(sde.boundaries, t_end)
        self.sde, self.space, self.rng = sde, state_space(sde, USUAL_TOL), rng
        self.overshoots = np.zeros((sde.dim, 2))
        self.has_ends = any(space.is_bounded or space.is_periodic for space in self.space.axes)

    def starts(self, count: int) -> Array:
        """Conditioned on being inside."""
        (low, high), found, batch = box_inside(self.sde).T, np.empty((0, self.sde.dim)), count
        while len(found) < count:
            draws = self.sde.initial._draw(batch, self.rng)
            found = np.vstack([found, draws[((draws >= low) & (draws <= high)).all(axis=1)]])
            batch = max(min(2 * batch, LARGEST_BATCH), batch)
        return self.folded(found[:count], 0.0) if self.sde.walls else found

    def folded(self, x: Array, t: float) -> Array:
        """Mirrored back inside, where the equation is sure to be defined."""
        if not self.has_ends:
            return x
        return np.column_stack(
            [space.at(t).folded(column) for space, column in zip(self.space.axes, x.T, strict=True)]
        )

    def returned(self, x: Array, t: float) -> Array:
        """The ends of steps, brought back inside. Raises if many have passed an end that has no wall."""
        if not self.has_ends:
            return x
        for (axis, side), wall in self.sde.boundaries.items():
            if isinstance(wall.end, Reflected) and self.sde.dim > 1:
                # No flux means a push along D n, so correlated axes share in it.
                beyond = np.maximum((2 * side - 1) * (x[:, axis] - wall.position), 0) * (2 * side - 1)
                diffusion, x = self.sde.noise_terms.diffusion(list(self.folded(x, t).T), t), x.copy()
                for other in (b for a, b in diffusion if a == axis != b):
                    x[:, other] -= 2 * beyond * np.nan_to_num(diffusion[axis, other] / diffusion[axis, axis])
        for axis, side in np.argwhere(self.space.reachable):
            self.overshoots[axis, side] += (
                (2 * side - 1) * (x[:, axis] - self.space.axes[axis].bounds[side]) > 0
            ).sum()
            if self.overshoots[axis, side] > USUAL_TOL * len(x):
                raise self.space.reaching(axis, side, f"By t = {t:.3g}, the process")
        return self.folded(x, t)

    def reflected(self, before: Array, after: Array, t: float, dt: float) -> Array:
        """On a line, pushed back by as much as their Brownian bridge passes a wall (Lépingle, 1995).

        A mirror would do only without drift, and is left to do where one step spans the whole space.
        """
        for (_, side), wall in self.sde.boundaries.items() if self.sde.has_potential else ():
            if isinstance(wall.end, Reflected) and not self.quiet_ends:
                first, last = ((1 - 2 * side) * (x[:, 0] - wall.position) for x in (before, after))
                spread = 4 * dt * self.sde.noise_terms.diffusion([before[:, 0]], t)[0, 0]
                reach = np.sqrt(np.square(last - first) + spread * self.rng.standard_exponential(len(first)))
                is_short = spread < np.ptp(box_inside(self.sde, t)) ** 2 / 10
                after[:, 0] += (1 - 2 * side) * np.maximum(reach - first - last, 0) / 2 * is_short
        return after

    def near_quiet_ends(self, before: Array, after: Array, drift: Array, t: float, dt: float) -> Array:
        """Where the diffusion falls in proportion to the distance from an end, no Gaussian step will do.

        The exact step of a square-root process with the local coefficients is a gamma draw with a Poisson
        part in its shape.
        """
        for axis, end, inward in self.quiet_ends:
            distances = inward * (before[:, axis] - end)
            places = list(before.T)
            places[axis] = np.where(distances > 0, places[axis], end + inward * (1e-12 * abs(end) or 1e-100))
            slopes = self.sde.noise_terms.diffusion(places, t)[axis, axis] / (inward * (places[axis] - end))
            near = np.flatnonzero(
                (distances < NEAR_A_QUIET_END * slopes * dt) & (inward * drift[:, axis] > 0)
            )
            units = slopes[near] * dt
            shapes = inward * drift[near, axis] / slopes[near] + self.rng.poisson(distances[near] / units)
            after[near, axis] = end + inward * units * self.rng.standard_gamma(shapes)
        return after

    @cached_property
    def quiet_ends(self) -> list[tuple[int, float, int]]:
        """Those that keep paths in, where the diffusion falls linearly: axis, place and way inwards."""
        found, middle = [], self.folded(self.sde.initial._draw(1, np.random.default_rng(0)), 0.0)[0]
        for axis, space in enumerate(self.space.axes if self.sde.noise_terms.varies_in_space else ()):
            for side, (bound, end) in enumerate(zip(space.bounds, space.ends, strict=True)):
                if space.is_bounded and not isinstance(end, Absorbed) and np.isfinite(bound):
                    places, inward = list(middle), 1 - 2 * side
                    places[axis] = bound + inward * (abs(bound) or abs(middle[axis]) or 1.0) * np.array(
                        [1e-9, 2e-9]
                    )
                    near, far = self.sde.noise_terms.diffusion(places, 1.0).get((axis, axis), 0.0) + np.zeros(
                        2
                    )
                    # An end that the process reaches, and that has no wall, must be passed to be noticed.
                    if abs(far - 2 * near) < 1e-3 * near and not self.space.reachable[axis, side]:
                        found.append((axis, bound, inward))
        return found

    def exits(
        self, before: Array, after: Array, t: float, dt: float, is_continuous: bool
    ) -> tuple[Array, Array]:
        """For steps between these points, when each met a wall, or ∞; and which, as 2 · axis + side.

        A continuous step that ends inside may have touched a wall on its way, as often as a Brownian bridge
        does.
        """
        times, walls = np.full(len(before), np.inf), np.full(len(before), -1)
        for (axis, side), wall in self.sde.boundaries.items():
            if isinstance(wall.end, Absorbed):
                first, last = (
                    (1 - 2 * side) * (x[:, axis] - wall.at(s)) for x, s in ((before, t), (after, t + dt))
                )
                # Noise that vanishes like a root at the wall has its effective size at this place.
                near = list(before.T)
                near[axis] = wall.at(t) + (1 - 2 * side) * np.sqrt(np.abs(first * last)) / 4
                spread = self.sde.noise_terms.diffusion(near, t + dt / 2).get((axis, axis), 0.0) * dt
                met = (last <= 0) | (
                    first * last < spread * is_continuous * self.rng.standard_exponential(len(before))
                )
                when = t + dt * (
                    first / (first + np.abs(last)) if is_continuous else self.rng.random(len(first))
                )
                sooner = met & (when < times)
                times[sooner], walls[sooner] = when[sooner], 2 * axis + side
        return times, walls
