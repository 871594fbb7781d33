"""Simulated paths, by the stochastic Heun and the Euler–Maruyama scheme."""

import itertools
import math
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed, ToleranceWarning
from psdviz._core.messages import Message, Term, plain
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz.sde.equation.drift_table import BEYOND_THE_TABLE
from psdviz.sde.equation.sde import SDE, guessed_share, require_equation
from psdviz.sde.equation.walls import chosen_walls
from psdviz.sde.errors import SHORTEN
from psdviz.sde.references.walk import Diverged, Run, Walk
from psdviz.sde.refinement import refine_along

MAX_PATHS, MAX_STEPS, MAX_STORED = 10_000_000, 1_000_000, 100_000_000
# The fewest steps that are chosen, which is also how many times are kept then; and the most work, in steps
# of one coordinate, that is spent unasked. A step costs at least as much as so many coordinates.
USUAL_STEPS, MOST_WORK, STEP_OVERHEAD = 256, 2e9, 3000
# The paths that find the equation's rates, and the fewest and the most that check the steps.
RATE_PATHS, CHECKING_PATHS = 200, (1000, 100_000)
# The chance that sampling alone makes two runs differ, and the times at which they are compared.
FALSE_ALARM, COMPARED = 1e-3, np.array([0.125, 0.5, 1.0])
# The steps' bias is to be this share of the sampling error, between these limits.
BIAS_SHARE, BIAS_LIMITS = 0.3, (5e-4, 1e-2)
# Runs that still differ after so many doublings of the steps that the rates ask for will not come to agree.
DOUBLINGS = 5
# Paths that still become infinite with so many steps are taken to explode.
EXPLODING = 65_536
# With a bias above this, steps that were given are called unstable.
UNSTABLE = 0.3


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
    steps : int
        How many even steps were taken.
    converged : bool
        Whether they were short enough.
    """

    times: Array
    values: Array
    scheme: str
    sde: SDE | None = None
    # With absorbing walls: when each path met one, and which, as 2 · axis + side.
    _exits: tuple[Array, Array] | None = None
    steps: int = 0
    converged: bool = True
    _message: str = ""

    @property
    def message(self) -> str:
        """How the steps were judged, and what to change if they were too long."""
        return plain(self._message)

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
        if self._exits is None:  # A bridge's paths avoid the walls.
            return np.full(self.values.shape[1], np.inf)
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
        what = f"{paths:,} {self.scheme} paths in {dim}-D, {times} times to t = {self.times[-1]:.4g}"
        return f"Paths({what})\n{self.message}".strip()


def simulate(
    sde: SDE,
    t_end: float,
    *,
    paths: int = 1000,
    steps: int | None = None,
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
    paths : int, optional
        How many.
    steps : int, optional
        How many even steps. By default they are chosen from the equation's own rates, and doubled until a run
        with half as many agrees to within the sampling error.
    scheme : {"heun", "euler"}, optional
        Of weak order 2 or 1.
    times : array_like, optional
        The times to keep; by default those of the `steps` given, or 257 even ones.
    rng : int or Generator, optional
        The seed.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Paths
        If the steps are too long, its `converged` is False and there is a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point
    >>> from psdviz.sde import simulate
    >>> paths = simulate(SDE("-x", Brownian(1), Point(1)), t_end=1, paths=10_000, times=[0.5, 1], rng=0)
    >>> print(paths.converged, f"{paths.at(0.5).mean():.1f}")
    True 0.6
    """
    require_equation(sde)
    t_end, generator = checks.positive("t_end", t_end), checks.generator(rng)
    steps = None if steps is None else checks.count("steps", steps, most=MAX_STEPS)
    count, kept = checked_times(sde, t_end, paths, times, steps or USUAL_STEPS)
    walk = Walk(sde, t_end, checks.choice("scheme", scheme, ("heun", "euler")) == "heun")
    with reporting(progress) as report:
        if steps is None:
            run, converged, message = _checked_run(walk, count, kept, generator, report)
        else:
            run = walk.run(count, steps, kept, generator, report)
            needed = run.steps_for(UNSTABLE)
            converged = steps >= needed
            message = f"The {steps:,} steps that were given are stable; their bias was not measured."
            if not converged:
                message = f"The {steps:,} steps are unstable. Leave out steps, or use over {needed:,}."
    if guessed_share(sde, x := run.values[..., 0], np.isfinite(x) + 1e-300):
        converged, message = False, BEYOND_THE_TABLE
    if not converged:
        warnings.warn(message, ToleranceWarning, stacklevel=2)
    values = run.values if len(run.times) == len(kept) else run.values[np.isin(run.times, kept)]
    return Paths(kept, values, scheme, sde, run.exits, run.steps, converged, message)


def checked_times(
    sde: SDE, t_end: float, paths: int, times: ArrayLike | None, steps: int = USUAL_STEPS
) -> tuple[int, Array]:
    """How many paths, and the times to keep."""
    count = checks.count("paths", paths, most=MAX_PATHS)
    kept = (
        np.linspace(0, t_end, steps + 1) if times is None else np.unique(checks.finite_array("times", times))
    )
    if not kept.size or kept[0] < 0 or kept[-1] > t_end:
        raise ValueError(f"times must hold at least one time, all between 0 and t_end = {t_end:g}.")
    if len(kept) * count * sde.dim > MAX_STORED:
        raise ValueError(
            f"The paths would hold more than {MAX_STORED:,} numbers. Use fewer paths, or pass times."
        )
    return count, kept


def _checked_run(
    walk: Walk, count: int, kept: Array, rng: np.random.Generator, report: Report
) -> tuple[Run, bool, str]:
    """With its verdict. The runs that only check have a seed of their own, and leave the user's alone."""
    checking, own, compared = (
        int(np.clip(count, *CHECKING_PATHS)),
        np.random.default_rng(0),
        walk.t_end * COMPARED,
    )
    affordable = MOST_WORK / (max(count, checking) * walk.sde.dim + STEP_OVERHEAD)
    most = USUAL_STEPS * int(np.clip(affordable, USUAL_STEPS, MAX_STEPS) // USUAL_STEPS)
    bias = float(np.clip(BIAS_SHARE / np.sqrt(count), *BIAS_LIMITS))
    steps, needed = _steps_by_rates(walk, bias, most, part(report, 0, 0.05))

    def run(steps: int, is_first: bool) -> Run:
        if is_first or count < checking:
            return walk.run(checking, steps, compared, own, part(report, 0.05, 0.35))
        return walk.run(count, steps, np.union1d(kept, compared), rng, part(report, 0.35, 1))

    noise = np.sqrt(np.log(2 * len(compared) * walk.sde.dim / FALSE_ALARM) / checking)
    sizes = itertools.takewhile(
        lambda size: size <= most, (steps * 2**level // 2 for level in range(DOUBLINGS + 2))
    )
    best = refine_along(
        (run(size, size < steps) for size in sizes), partial(Run.distance, times=compared), noise
    )
    found = (
        best.run if count >= checking else walk.run(count, best.run.steps, kept, rng, part(report, 0.35, 1))
    )
    if best.distance <= noise and found.steps >= needed:
        message = f"Its {found.steps:,} steps agree with half as many, to within the sampling error."
        return found, True, message
    cause = "are too long for this equation" if found.steps < needed else "do not agree with half as many"
    return (
        found,
        False,
        Message(f"The {found.steps:,} steps {cause}.", remedies=[SHORTEN, Term("give more steps by hand")]),
    )


def _steps_by_rates(walk: Walk, bias: float, most: int, report: Report) -> tuple[int, int]:
    """Those to begin with, and the fewest that would be stable. Rates are read where stable paths go."""
    steps = USUAL_STEPS
    while True:
        try:
            run = walk.run(RATE_PATHS, steps, np.array([walk.t_end]), np.random.default_rng(0), report)
        except Diverged:
            if steps >= min(most, EXPLODING):
                raise
            steps = min(4 * steps, most)
            continue
        if steps >= min(needed := run.steps_for(UNSTABLE), most):
            wanted = USUAL_STEPS * math.ceil(min(run.steps_for(bias), most) / USUAL_STEPS)
            return max(wanted, USUAL_STEPS), max(needed, run.steps_for(10 * bias))
        steps = min(4 * steps, most)
