"""The stationary law on a line or a circle, from the generator."""

from collections.abc import Iterator

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.equation.drift_table import BEYOND_THE_TABLE
from psdviz.sde.equation.far_field import far_field
from psdviz.sde.equation.initial import LIGHTEST_POWER, POWER_DRIFT
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.errors import SOLVE
from psdviz.sde.generator.atoms import require_no_lasting_atom
from psdviz.sde.generator.base import Uncovered
from psdviz.sde.generator.line import BirthDeath, LineGenerator
from psdviz.sde.generator.line_covering import LineCovering
from psdviz.sde.generator.line_profile import LineProfile
from psdviz.sde.refinement import refine_along
from psdviz.sde.steady.density import Steady, closed_spaces, no_stationary_law

# The tail probability at which the nodes end: for a diffusion, and for jumps, whose matrix is full.
DEPTH, DEPTH_WITH_JUMPS = 1e-15, 1e-11
# A law of which more than this share lies beyond all nodes has not been found.
MOST_SPILT = 0.01
# A tail whose index must be measured is read at these probabilities.
TAIL_LEVELS = np.array([1e-5, 1e-7, 1e-9])
PEAKS_REMEDY = "Its peaks are too narrow for their distance apart. Use more noise, or study one well alone."


def stationary_covering(sde: SDE, space: Space, reach: float | None = None) -> LineCovering:
    """Raises if the equation shows that there is no law, or if none is found.

    With a `reach`, the nodes hold every well however little it weighs, and so many times the usual e-folds of
    the tails.
    """
    require_no_lasting_atom(sde)
    for side, bound in enumerate(space.bounds):
        if (index := far_field(sde, space, side).tail_index) is not None and not index > 0:
            where = f"x = {bound:g}" if np.isfinite(bound) else "−+"[side] + "∞"
            raise no_stationary_law(f"the drift does not hold the law back from {where}")

    def laws_on(generator: LineGenerator) -> Array:
        return np.array([generator.stationary(), *([generator.tempered()] if reach else [])])

    depth = DEPTH ** (reach or 1) if sde.has_potential else DEPTH_WITH_JUMPS
    covering = LineCovering.of(sde, space).around(laws_on, depth)
    if covering.spill > MOST_SPILT:
        raise Uncovered(
            "No stationary law could be found: it reaches further than the equation can be followed, or to "
            "where that is undefined.",
            "drift",
            [SOLVE],
        )
    return covering


def on_a_line(sde: SDE, space: Space, tol: float, report: Report) -> Steady:
    covering = stationary_covering(sde, space)

    def profile(generator: LineGenerator) -> LineProfile:
        report(0.5, "Solving for the stationary density")
        return generator.profile(np.maximum(generator.stationary(), 0)[None])

    def distance(fine: LineProfile, coarse: LineProfile) -> float:
        in_bulk, in_tails = fine.distances(coarse, 1e-6)
        return max(in_bulk, tol / 3 * in_tails)

    best = refine_along(covering.results(profile, LineProfile.extrapolated), distance, tol / 10)
    error = min(best.run.distance(best.twin) / 2 + covering.unseen, 1.0) if best.twin else 1.0
    indices = [far_field(sde, space, side).tail_index for side in (0, 1)]
    index = min(_measured_index(best.run, side) if one is None else one for side, one in enumerate(indices))
    edge = max(covering.spill, 1e-12 if sde.has_potential else 1e-9)
    return Steady(
        best.run,
        error,
        index,
        edge,
        best.twin,
        BEYOND_THE_TABLE if covering.guessed else PEAKS_REMEDY * _has_far_peaks(best.run),
    )


def round_a_circle(sde: SDE, tol: float) -> tuple[float, float]:
    """A diffusion's mean velocity in the stationary state, and its relative error."""
    (space,) = closed_spaces(sde)
    covering = stationary_covering(sde, space, 1)
    rates: Iterator[float] = covering.results(
        BirthDeath.turning_rate, lambda fine, coarse: fine * np.cbrt(fine / coarse) if coarse else fine
    )
    best = refine_along(rates, lambda fine, coarse: abs(fine - coarse) / (abs(fine) or 1.0), tol / 2)
    return best.run * float(np.ptp(space.bounds)), best.distance + covering.unseen


def _measured_index(profile: LineProfile, side: int) -> float:
    median, *far = profile.quantiles(np.r_[0.5, np.abs(side - TAIL_LEVELS)]).ravel()
    with np.errstate(all="ignore"):
        nearer, further = 2 / np.diff(np.log10(np.abs(np.array(far) - median)))
    return (
        round(float(further), 2)
        if 0 < further < LIGHTEST_POWER and further < (1 + POWER_DRIFT) * nearer
        else np.inf
    )


def _has_far_peaks(profile: LineProfile) -> bool:
    """Whether a valley in the bulk is hundreds of times as wide as the peaks' own quantiles are apart."""
    gaps = np.diff(profile.quantiles(np.linspace(0.02, 0.98, 24)).ravel())
    return bool(gaps.max() > 1000 * np.median(gaps))
