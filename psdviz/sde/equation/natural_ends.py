"""Where an axis ends without a wall, since the noise vanishes or the drift has a pole; and Feller's test."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import JumpTerm

# The equation is looked at just after the start, and at a time of order 1.
TIMES = (1e-9, 1.0)


@dataclass(frozen=True)
class Section:
    """The equation along one axis, on lines through a few places around the start's `middle`."""

    sde: SDE
    axis: int
    middle: Array
    sizes: Array

    @property
    def size(self) -> float:
        return float(self.sizes[self.axis])

    def coefficients(self, x: Array) -> tuple[Array, Array]:
        """The axis's own drift and diffusion, each of shape (lines, points). NaN where they are undefined."""
        others = [[0.0] if a == self.axis else self._around(a) for a in range(self.sde.dim)]
        places = np.array(list(itertools.product(*others)))[..., None] + 0 * x
        places[:, self.axis] = x
        axes, zeros, noise = list(places.swapaxes(0, 1)), 0 * places[:, 0], self.sde.noise_terms
        with np.errstate(all="ignore"):
            push = [self.sde.drift_on(axes, t)[self.axis] + zeros for t in TIMES]
            diffusion = [noise.diffusion(axes, t).get((self.axis,) * 2, 0.0) + zeros for t in TIMES]
        return np.concatenate(push), np.concatenate(diffusion)

    def zero(self, outward: int) -> float | None:
        """The nearest point on one side that the noise cannot pass.

        That is where sigma vanishes or, on a line with jumps alone, where the drift does.
        """
        sde, noise = self.sde, self.sde.noise_terms
        if sde.dim == 1 and noise.jumps and not noise.diffusion([np.ones(1)], 0.0):
            steady = [formula for formula in sde.formulas if "t" not in formula.variables]
            roots = self._roots([one for formula in steady for one in formula.zeros(0, self.middle)], outward)
        else:
            functions = [one for formula in noise.sigmas for one in formula.zeros(self.axis, self.middle)]
            roots = [x for x in self._roots(functions, outward) if self.is_quiet(x, outward)]
        return self._nearest([x for x in roots if not self.jumps_over(x, outward)])

    def pole(self, outward: int) -> float | None:
        """On a line, the nearest point on one side where the drift is infinite or stops being defined."""
        functions = self.sde.formulas[0].singularities() if self.sde.dim == 1 and self.sde.formulas else []
        poles = [x for x in self._roots(functions, outward) if self._is_pole(x)]
        return self._nearest([x for x in poles if not self.jumps_over(x, outward)])

    def jumps_over(self, end: float, outward: int) -> JumpTerm | None:
        """A term that can carry a path from between the middle and this place to beyond it."""
        x = end + (self.middle[self.axis] - end) * np.geomspace(1e-12, 1, 25)
        for term in self.sde.noise_terms.jumps:
            if self.axis in term.axes and (outward * (term.landing_range(self.axis, x, 0.0) - end) > 0).any():
                return term
        return None

    def is_quiet(self, end: float, outward: int) -> bool:
        """Whether the noise vanishes there. Part of a formula may, and the whole not: max(x, 0.1)."""
        far, near = self.coefficients(end - outward * self._reach(end) * np.array([1e-6, 1e-12]))[1].T
        return bool((near <= 0.81 * far).any() and not (near > 0.81 * far).any())

    def is_defined_beyond(self, end: float, outward: int) -> bool:
        return bool(np.isfinite(self.coefficients(np.array([end + outward * self.size * 1e-6]))[1]).any())

    def repulsion(self, end: float, outward: int) -> Array:
        """On each line that can arrive at the end, the power of the distance that the mass near it follows.

        This is Feller's test, for coefficients that behave like powers of the distance y. log y has drift
        (μ y − D) / y² and diffusion D / y². It arrives at −∞ if that drift points there and the clock, which
        runs at the rate |μ| / y + D / y², speeds up without bound.
        """
        x = end - outward * np.array([1e-9, 1e-12]) * self._reach(end)
        distance, (drift, diffusion) = np.abs(x - end), self.coefficients(x)
        clock = np.abs(drift) / distance + diffusion / distance**2
        with np.errstate(all="ignore"):
            ratio = -outward * drift[:, 1] * distance[1] / diffusion[:, 1]
            decay = np.nan_to_num(
                np.log(diffusion[:, 0] / diffusion[:, 1]) / np.log(distance[0] / distance[1])
            )
        return (ratio + 1 - decay)[(ratio < 1 - 1e-3) & (clock[:, 1] > 1.5 * clock[:, 0])]

    def is_reached(self, end: float, outward: int) -> bool:
        return bool(self.repulsion(end, outward).size)

    def _reach(self, end: float) -> float:
        return max(abs(end), self.size)

    def _around(self, axis: int) -> list[float]:
        """Places on another axis, short of where it ends."""
        other = Section(self.sde, axis, self.middle, self.sizes)
        functions = [
            one for formula in self.sde.noise_terms.sigmas for one in formula.zeros(axis, self.middle)
        ]
        places = [self.middle[axis]]
        for side, outward in enumerate((-1, 1)):
            stops = other._roots(functions, outward)
            stops += [wall.at(0.0)] if (wall := self.sde.boundaries.get((axis, side))) else []
            stop = other._nearest(stops)
            places.append(
                places[0] + 2 * outward * other.size if stop is None else 0.1 * places[0] + 0.9 * stop
            )
        return places

    def _roots(self, functions: Sequence[Callable[[Array], Array]], outward: int) -> list[float]:
        """The first zero of each function on one side of the middle."""
        if not functions:
            return []
        middle, roots = self.middle[self.axis], []
        x = middle + outward * self.size * np.geomspace(1e-9, 1e9, 2000)
        x = np.sort(np.append(x, [0.0] * bool(outward * middle < 0)))[::outward]
        for function in functions:
            with np.errstate(all="ignore"):
                values = function(x)
                # A value that has merely underflowed is no zero.
                exact = (values[1:] == 0) & (x[1:] == 0)
                crossings = np.flatnonzero((np.sign(values[:-1]) * np.sign(values[1:]) < 0) | exact)
                if crossings.size:
                    low, high = x[crossings[0]], x[crossings[0] + 1]
                    root = scipy.optimize.brentq(function, low, high, xtol=1e-300, rtol=1e-15, disp=False)
                    roots.append(float(root))
        return roots

    def _nearest(self, points: Sequence[float]) -> float | None:
        return min(points, key=lambda point: abs(point - self.middle[self.axis]), default=None)

    def _is_pole(self, x: float) -> bool:
        points = x + self.size * np.outer([1e-5, 1e-9], [-1, 1]).ravel()
        far, near = np.abs(self.sde.drift_at(points, TIMES[-1])).reshape(2, 2)
        return bool(not np.isfinite(near).all() or near.max() > 10 * far.max())
