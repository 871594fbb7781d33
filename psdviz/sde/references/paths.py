"""Simulated paths, by the stochastic Heun and the Euler–Maruyama scheme."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz._core.progress import Progress, reporting
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.equation.terms import PathStep
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.references.path_walls import PathWalls
from psdviz.sde.references.stops import stops

MAX_PATHS, MAX_STEPS, MAX_STORED = 10_000_000, 1_000_000, 100_000_000
# After a long jump the drift is followed in substeps that each cover at most this share of the way back.
SUBSTEP = 0.25
# Enough to return from 1e12 widths. A path that needs more lags behind, but stays finite.
MAX_SUBSTEPS = 120


class Diverged(ValueError):
    """A path has left the floating-point numbers."""


@dataclass(frozen=True, repr=False, eq=False)
class Paths:
    """Simulated paths, as `simulate` gives them.

    Attributes
    ----------
    times : ndarray
        The times that were kept.
    values : ndarray, shape (times, paths, d)
        The states there. A path is NaN once a wall has absorbed it.
    scheme : str
        "heun" or "euler".
    sde : SDE
        The equation.
    """

    times: Array
    values: Array
    scheme: str
    sde: SDE | None = None
    # With absorbing walls: when each path met one, and which, as 2 · axis + side.
    _exits: tuple[Array, Array] | None = None

    def exit_time(self, side: str | None = None, *, axis: int = 0) -> Array:
        """When each path met an absorbing wall. It is infinite for those that have not left that way.

        Parameters
        ----------
        side : {"low", "high"}, optional
            By default, any wall on any axis.
        axis : int, optional
            The axis that `side` is on.
        """
        chosen = chosen_walls(self.sde.boundaries if self.sde else {}, self.values.shape[2], side, axis)
        assert self._exits is not None
        times, walls = self._exits
        return np.where(chosen.ravel()[walls], times, np.inf)

    def at(self, t: float) -> Array:
        """The samples at one time, of the paths that no wall has absorbed; shape (n,) for d = 1, else (n, d).

        Parameters
        ----------
        t : float
            One of `times`.
        """
        index = np.abs(self.times - checks.number("t", t)).argmin()
        if abs(self.times[index] - t) > 1e-9 * self.times[-1]:
            raise ValueError(
                f"t = {t:g} was not stored; the nearest is {self.times[index]:g}. Pass it in times."
            )
        values = (
            self.values[index][~np.isnan(self.values[index, :, 0])] if self._exits else self.values[index]
        )
        return values[:, 0] if self.values.shape[2] == 1 else values

    def __repr__(self) -> str:
        times, paths, dim = self.values.shape
        return f"Paths({paths:,} {self.scheme} paths in {dim}-D, {times} times to t = {self.times[-1]:.4g})"


def simulate(
    sde: SDE,
    t_end: float,
    *,
    paths: int = 1000,
    steps: int = 256,
    scheme: str = "heun",
    times: ArrayLike | None = None,
    rng: Seed = None,
    progress: Progress = None,
) -> Paths:
    """Sample paths of an SDE, step by step.

    Parameters
    ----------
    sde : SDE
        The equation.
    t_end : float
        The horizon.
    paths, steps : int, optional
        How many paths, and how many even steps.
    scheme : {"heun", "euler"}, optional
        Of weak order 2 or 1.
    times : array_like, optional
        The times to keep; by default every step's.
    rng : int or Generator, optional
        The seed.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Paths
    """
    require_equation(sde)
    t_end, generator = checks.positive("t_end", t_end), checks.generator(rng)
    count = checks.count("paths", paths, most=MAX_PATHS)
    grid = np.linspace(0, t_end, checks.count("steps", steps, most=MAX_STEPS) + 1)
    kept = grid if times is None else np.unique(checks.finite_array("times", times))
    if not kept.size or kept[0] < 0 or kept[-1] > t_end:
        raise ValueError(f"times must hold at least one time, all between 0 and t_end = {t_end:g}.")
    if len(kept) * count * sde.dim > MAX_STORED:
        raise ValueError(
            f"The paths would hold more than {MAX_STORED:,} numbers. Use fewer paths, or pass times."
        )
    heun = checks.choice("scheme", scheme, ("heun", "euler")) == "heun"
    walls = PathWalls(sde, t_end, generator)
    x, t, values = walls.starts(count), 0.0, np.full((len(kept), count, sde.dim), np.nan)
    inside, exit_times, exit_walls = np.arange(count), np.full(count, np.inf), np.full(count, -1)
    # Steps also end where the equation jumps or has a pulse.
    slack, grid = 1e-9 * grid[1], np.union1d(grid, stops(sde, t_end))
    stepper = _Stepper(walls, heun, x[:1000], t_end)
    with reporting(progress) as report, np.errstate(all="ignore"):
        # Exits are counted to the horizon, whichever times are kept.
        for index, stop in enumerate(np.union1d(kept, t_end) if sde.absorbs else kept):
            between = grid[np.searchsorted(grid, t + slack) : np.searchsorted(grid, stop - slack)]
            for end in [*between, stop] if stop > t else []:
                report(t / t_end, f"Simulating paths at t = {t:.3g}")
                moved = stepper.step(x, t, end - t)
                if sde.absorbs:
                    exit_times[inside], exit_walls[inside] = walls.exits(x, moved, t, end - t)
                    stayed = exit_walls[inside] < 0
                    inside, moved = inside[stayed], moved[stayed]
                x, t = walls.returned(moved, end), end
            if not np.isfinite(x).all():
                raise Diverged(
                    f"A path became infinite or undefined by t = {t:.3g}. Use more steps; if that does not "
                    "help, the drift explodes or is undefined there."
                )
            values[index : index + 1, inside if sde.absorbs else slice(None)] = x
    return Paths(kept, values, scheme, sde, (exit_times, exit_walls) if sde.absorbs else None)


class _Stepper:
    def __init__(self, walls: PathWalls, heun: bool, start: Array, t_end: float) -> None:
        self.sde, self.noise, self.heun, self.rng = walls.sde, walls.sde.noise_terms, heun, walls.rng
        self.walls, self.centre = walls, np.median(start, axis=0)
        self.size = np.ptp(start, axis=0).max() + self.noise.jump_width(t_end) / 10

    def step(self, x: Array, t: float, dt: float) -> Array:
        """Where the paths go, which may be beyond a wall."""
        inside = partial(self.walls.folded, t=t)
        if not self.noise.is_local:
            # The noise acts at once, between two stretches of the drift alone.
            before = dt / 2 if self.heun else dt
            x = self._flow(x, t, before)
            kick, _ = self.noise.increment(PathStep(x, t + before, dt, self.rng, None, inside))
            return self._flow(x + kick, t + before, dt - before)
        drift = self._drift(x, t * (1 + INSIDE) or 1e-9 * dt)
        drifted = x + dt * drift
        step = PathStep(x, t, dt, self.rng, drifted if self.heun else None, inside)
        kick, correction = self.noise.increment(step)
        result = drifted + kick
        if self.heun:
            result += dt / 2 * (self._drift(inside(result), (t + dt) * (1 - INSIDE)) - drift) + correction
        return result

    def _flow(self, x: Array, t: float, dt: float) -> Array:
        """Follow the drift alone. From far out under a cubic drift, one whole step would overshoot."""
        x, active, left = x.copy(), np.arange(len(x)), np.full((len(x), 1), dt)
        for _ in range(MAX_SUBSTEPS if dt else 0):
            here = x[active]
            drift = self._drift(here, t + dt / 2)
            room = np.abs(here - self.centre) + self.size
            h = np.minimum(left, SUBSTEP * (room / np.abs(drift)).min(axis=1, keepdims=True))
            guess = here + h * drift
            x[active] = guess + h / 2 * (self._drift(guess, t + dt / 2) - drift) if self.heun else guess
            unfinished = (left - h)[:, 0] > 0
            active, left = active[unfinished], (left - h)[unfinished]
            if not active.size:
                break
        return x

    def _drift(self, x: Array, t: float) -> Array:
        return np.column_stack(np.broadcast_arrays(x[:, 0], *self.sde.drift_on(x.T, t))[1:])
