"""`bridge`: the process given both its ends. Its density is the forward one times the backward one."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, Seed, ToleranceWarning
from psdviz._core.messages import marked
from psdviz._core.progress import Progress, Report, reporting, silent
from psdviz._core.threads import one_blas_thread
from psdviz.sde.dynamics.bridge_paths import tied_paths
from psdviz.sde.dynamics.coverings import changes, suited_tol, until
from psdviz.sde.dynamics.stepping import refined
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.generator.base import Generator
from psdviz.sde.generator.transition import read_at
from psdviz.sde.meshes.profile import Profile
from psdviz.sde.methods.steady import projected
from psdviz.sde.references.paths import Paths, checked_times
from psdviz.sde.refinement import Refined
from psdviz.sde.results.accuracy import verdict
from psdviz.sde.results.checked import Checked
from psdviz.sde.results.law import Law
from psdviz.sde.steady.density import closed_spaces

# The tail probability at which the nodes end, and that which a mesh reaches.
DEPTH = (1e-10, 1e-7)
# The shares of the horizon at which the verdict is found, on a line and in the plane.
SHARES = (np.array([0.02, 0.08, *np.linspace(0.2, 0.8, 7), 0.92, 0.98]), np.array([0.25, 0.5, 0.75]))
FIRST_STEPS = 2
# The chance that sampling alone makes the paths seem to miss their law.
FALSE_ALARM = 1e-4


@dataclass(frozen=True)
class _Laws:
    generator: Generator
    steps: int
    profile: Profile

    def extrapolated(self, coarser: "_Laws") -> "_Laws":
        return replace(self, profile=self.profile.extrapolated(coarser.profile))

    def distance(self, coarser: "_Laws") -> float:
        return self.profile.distance(coarser.profile)


@dataclass(frozen=True, repr=False, eq=False)
class Bridge(Checked):
    """The process that is at `end` at the time `t_end`, as `bridge` gives it.

    Attributes
    ----------
    end : ndarray, shape (d,)
    t_end : float
    times : ndarray
        Those at which the verdict was found. A law at any time carries its own.
    tol, error_estimate : float
        The largest error of a marginal CDF.
    """

    end: Array
    t_end: float
    times: Array
    _laws: _Laws
    _models: dict[float, Law] = field(default_factory=dict)

    _measure = "CDF error"
    _remedy = marked(
        "The end is too unlikely, or the law too thin, for the budget: raise `tol`, or use more noise."
    )

    def at(self, t: float) -> Law:
        """The law at one time, as a PSD model.

        Parameters
        ----------
        t : float
            Between 0 and `t_end`, where the law is no point.
        """
        if not 0 < (t := checks.number("t", t)) < self.t_end:
            raise InputError(f"t must lie strictly between the bridge's ends, 0 and {self.t_end:g}.", "t")
        if t not in self._models:
            with one_blas_thread:
                best = _conditioned(self.sde, self.end, self.t_end, np.array([t]), self.tol, silent)
                twin, depth = best.twin.profile if best.twin else None, DEPTH[self.sde.dim - 1]
                self._models[t] = projected(
                    best.run.profile, self.tol, twin, min(best.distance / 2, 1), depth
                )
        if not (law := self._models[t]).converged:
            warnings.warn(
                f"{verdict(law.error_estimate, self.tol)} {self._remedy}", ToleranceWarning, stacklevel=2
            )
        return law

    def quantiles(self, levels: ArrayLike) -> Array:
        """Of each axis at each of `times`, shape (times, d, levels). It builds no model, and takes no time.

        Parameters
        ----------
        levels : array_like
            Probabilities.
        """
        return self._laws.profile.quantiles(np.clip(np.ravel(checks.finite_array("levels", levels)), 0, 1))

    def simulate(self, paths: int = 1000, *, times: ArrayLike | None = None, rng: Seed = None) -> Paths:
        """Independent paths that all arrive at `end`. They are checked against the law halfway.

        Parameters
        ----------
        paths : int, optional
            How many.
        times : array_like, optional
            The times to keep; by default 257 even ones.
        rng : int or Generator, optional
            The seed.
        """
        count, kept = checked_times(self.sde, self.t_end, paths, times)
        halfway, laws = self.times[len(self.times) // 2], self._laws
        every = np.union1d(kept, [0, halfway, self.t_end])
        with one_blas_thread:
            values = tied_paths(laws.generator, laws.steps, self.end, every, count, checks.generator(rng))
        levels = np.linspace(0.02, 0.98, 25)
        below = values[every == halfway][0, :, :, None] <= self.quantiles(levels)[len(self.times) // 2]
        gap = np.abs(below.mean(axis=0) - levels).max()
        converged = self.converged and gap <= np.sqrt(np.log(4 / FALSE_ALARM) / (2 * count)) + self.tol
        message = "Halfway, the paths agree with the bridge's law to within the sampling error."
        if not converged:
            message = (
                f"Halfway, the paths' CDF may be off by {max(gap, self.error_estimate):.1e}. {self._remedy}"
            )
            warnings.warn(message, ToleranceWarning, stacklevel=2)
        kept_values = values[np.isin(every, kept)]
        return Paths(kept, kept_values, "bridge", self.sde, None, len(every) - 1, bool(converged), message)

    def __repr__(self) -> str:
        return f"Bridge(to {', '.join(f'{x:.4g}' for x in self.end)} at t = {self.t_end:.4g})\n{self.message}"


def bridge(sde: SDE, end: ArrayLike, t_end: float, *, tol: float = 1e-3, progress: Progress = None) -> Bridge:
    """The process from the equation's start, given that it is at one point at the horizon.

    Parameters
    ----------
    sde : SDE
        An equation in one or two dimensions, with some Brownian noise. Paths avoid its absorbing walls.
    end : float or array_like, shape (d,)
        The point. It may be a very unlikely one.
    t_end : float
        The horizon.
    tol : float, optional
        The largest error of a marginal CDF.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Bridge
        If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, bridge
    >>> halfway = bridge(SDE("0", Brownian(1), Point(0)), 2, t_end=1).at(0.5)
    >>> print(f"{halfway.mean():.2f} {halfway.std():.2f}")
    1.00 0.50
    """
    tol, t_end = suited_tol(sde, tol, "bridge"), checks.positive("t_end", t_end)
    point = np.ravel(checks.finite_array("end", end))
    if len(point) != sde.dim:
        raise InputError(f"end must hold {sde.dim} coordinate(s), not {len(point)}.", "end")
    if not (
        sde.noise_terms.diffusion(list(np.ones(sde.dim)), t_end / 2) or sde.noise_terms.jump_width(t_end)
    ):
        raise InputError("A bridge needs Brownian or stable noise, or the law has atoms. Add some.", "noise")
    for x, space in zip(point, closed_spaces(sde), strict=True):
        if not (space.is_periodic or space.bounds[0] <= x <= space.bounds[1]):
            low, high = space.bounds
            raise InputError(
                f"The end {x:g} cannot be reached: paths stay between {low:g} and {high:g}.", "end"
            )
    times = t_end * SHARES[sde.dim - 1]
    with reporting(progress) as report, one_blas_thread:
        best = _conditioned(sde, point, t_end, times, tol, report)
        report(1, "Done")
    return Bridge(sde, tol, min(best.distance / 2, 1.0), point, t_end, times, best.run)._announced()


@np.errstate(all="ignore")
def _conditioned(
    sde: SDE, end: Array, t_end: float, times: Array, tol: float, report: Report
) -> Refined[_Laws]:
    timed = changes(sde, t_end)

    def masses(generator: Generator, times: Array, steps: int) -> Array:
        report(0.5, "Tying the two ends")
        first, last = map(generator.smoothed, (generator.start, generator.masses(Point(end))))
        ahead = read_at(generator, first, t_end, times, steps, stops=timed)
        behind = read_at(generator, last, t_end, times, steps, stops=timed, backward=True)
        products = ahead * behind
        if not (totals := np.abs(products).sum(axis=1, keepdims=True)).all():
            raise InputError(
                "The end cannot be reached, or its chance is below 1e-300. Move it, or use more noise.", "end"
            )
        return np.asarray(products / totals)

    def laws_on(generator: Generator) -> Array:
        """The paths pass through the other times too, so the states must hold those laws as well."""
        laws = masses(
            generator,
            np.union1d(times, t_end * SHARES[0][[0, 2, 5, -3, -1]] if sde.dim == 1 else t_end * SHARES[1]),
            FIRST_STEPS,
        )
        return laws if sde.dim == 1 else np.vstack([laws, generator.start, generator.masses(Point(end))])

    def compute(generator: Generator, steps: int) -> _Laws:
        found = masses(generator, times, steps)
        found = np.maximum(found, 0) if sde.dim == 1 else found
        return _Laws(generator, steps, generator.profile(found / found.sum(axis=1, keepdims=True)))

    covering = until(sde, t_end, laws_on, DEPTH[0], [end])
    best = refined(covering, compute, _Laws.distance, tol / 2, bool(len(timed)))
    return replace(best, distance=best.distance + 2 * covering.unseen)
