"""The maximum of a likelihood: by rough schemes to near it, and then by one that is within the tolerance."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from psdviz._core.checks import Array, InputError
from psdviz._core.progress import Report
from psdviz.sde.inference.ascent import UNFELT, Ascent, Surface
from psdviz.sde.inference.likelihood import TOLERANCE, Hypothesis, Likelihood, Scheme
from psdviz.sde.inference.parameters import Parameters

# Gains of the log-likelihood at which the climb by scores and Newton's steps end.
NEAR, THERE = 0.02, 0.005
# Pairs of values that stand for the doubt about the parameters, at least.
PAIRS = 8
# Guesses that a lead has beaten by so much for each observation would need vast grids, and are not tried.
HOPELESS = 20.0
# The log of a density that a grid has lost.
UNDERFLOW = -600.0
MOST_STEPS, MOST_NEWTON = 50, 12
# Two schemes are alike if their scores differ by this share.
ALIKE = 0.08
# A corrected surface is trusted for this gain, which is one standard error away.
TRUSTED = 0.5


@dataclass(frozen=True)
class Maximum:
    """`loose` marks the parameters that the data do not determine, and `bounded` those on a bound."""

    parameters: Parameters
    values: Array
    covariance: Array
    logs: Array
    scheme: Scheme
    rough: Scheme
    loose: Array
    bounded: Array
    reached: bool

    @property
    def hypothesis(self) -> Hypothesis:
        return self.parameters.hypothesis(self.values)

    def scattered(self, tick: Callable[[], object]) -> Array:
        """Values (k, p) of equal weight for the doubt. If that is normal, they have its covariance."""
        count, given = max(PAIRS, 2 * len(self.values)), self.parameters
        # A fixed scatter; it is no random choice of the user's.
        scores = scipy.special.ndtri(scipy.stats.qmc.Halton(len(self.values), seed=0).random(count))
        left, _, right = np.linalg.svd(scores, full_matrices=False)
        errors = np.sqrt(self.covariance.diagonal()) + 1e-150
        sizes, axes = np.linalg.eigh(self.covariance / errors / errors[:, None])
        offsets = np.sqrt(count) * left @ right * np.sqrt(sizes.clip(0)) @ axes.T * errors
        ascent = Ascent(self.values, given.low, given.high, tick)
        ascent.use(Surface(partial(_logs, self.rough.logs, given.hypothesis)))
        return ascent.likely_near(np.r_[offsets, -offsets])


def maximum(likelihood: Likelihood, parameters: Parameters, report: Report) -> Maximum:
    start, stage, calls = parameters.start, (0.0, 0.1, "Finding a start"), 0

    def tick() -> None:
        nonlocal calls
        calls += 1
        report(stage[0] + (stage[1] - stage[0]) * calls / (calls + 30), stage[2])

    def rough(values: Array) -> Surface:
        return surface_near(likelihood, parameters.hypothesis, values)

    ascent = Ascent(start, parameters.low, parameters.high, tick)
    for lead in likelihood.leads(parameters.hypothesis(start)):
        ascent.use(Surface(partial(_logs, lead, parameters.hypothesis)))
        if np.isfinite(ascent.height):
            ascent.find_scale(~np.isin(parameters.names, list(parameters.roles.values())))
            ascent.climb(TRUSTED, 3 * MOST_STEPS)
            ascent.forget_guesses()
            ascent.find_unfelt()
    # The leads know nothing of walls, jumps and measurement error, so the guesses may be better after all.
    led, is_hopeless = ascent.values, ascent.height - ascent.at(start).sum() > HOPELESS * len(ascent.logs)
    values, is_led = led if is_hopeless else start, is_hopeless
    ascent.use(rough(values), values)
    with suppress(InputError):
        if not is_hopeless and ascent.at(led, surface := rough(led)).sum() > ascent.height:
            ascent.use(surface, led)
            is_led = True
    if not np.isfinite(ascent.height) or np.median(ascent.logs) < UNDERFLOW:
        raise InputError(
            "At the guesses, the data are next to impossible. Try others, in their units.", "guess"
        )
    stage, calls = (0.1, 0.6, "Climbing the likelihood"), 0
    ascent.climb(NEAR, MOST_STEPS)
    # The guesses may lie on a plateau, as where so much noise forgets each value within a gap.
    if not is_led and ascent.basis(ascent.scores(), ascent.on_bound)[1].any():
        _try_from(ascent, rough, led)
    for index in np.flatnonzero(ascent.values * start < 0):  # σ may have crossed 0 to its mirror image.
        ascent.move(np.where(np.arange(len(start)) == index, -1, 1) * ascent.values, -1e-6)
    stage, calls = (0.6, 0.95, "Refining the maximum"), 0
    origin, first = None, 0.0
    for _ in range(MOST_NEWTON):
        if origin is None or ascent.has_left(origin, ascent.values) or ascent.height - first > TRUSTED:
            # The last fine one goes first, since a long series' takes much memory.
            fine = coarse = ascent.surface if origin is None else rough(ascent.values)
            fine = _refined(ascent, likelihood, parameters, coarse)
            origin, first = ascent.values, ascent.height
        height = ascent.height
        gain, covariance, loose = ascent.newton()
        gained = ascent.height - height
        # A short step that gains what it promised has arrived. A flat surface may promise what none gains.
        if gain < THERE or (gain < 2 * NEAR and abs(gained - gain) < gain / 20) or gained < THERE / 5:
            break
    reached, sizes = gain < TRUSTED, np.maximum(np.abs(ascent.values), np.where(start, np.abs(start), np.inf))
    loose |= UNFELT * np.sqrt(covariance.diagonal()) > sizes
    ascent.use(fine)
    return Maximum(
        parameters,
        ascent.values,
        covariance,
        ascent.logs,
        fine.source,
        coarse.source,
        loose,
        ascent.on_bound,
        reached,
    )


def surface_near(
    likelihood: Likelihood, hypothesis: Callable[[Array], Hypothesis], origin: Array, rough: bool = True
) -> Surface:
    """A rough one is renewed as the values move."""
    scheme, renew = likelihood.near(hypothesis(origin), rough), partial(surface_near, likelihood, hypothesis)
    return Surface(partial(_logs, scheme.logs, hypothesis), origin, renew if rough else None, scheme)


def _logs(
    logs: Callable[[Hypothesis], Array], hypothesis: Callable[[Array], Hypothesis], values: Array
) -> Array:
    return logs(hypothesis(values))


def _try_from(ascent: Ascent, rough: Callable[[Array], Surface], values: Array) -> None:
    """Another climb, which is kept if it ends higher."""
    before, height = (ascent.surface, ascent.values), ascent.height
    with suppress(InputError):
        ascent.use(rough(values), values)
        ascent.climb(NEAR, MOST_STEPS)
    if not ascent.height > height + NEAR:
        ascent.use(*before)


def _refined(ascent: Ascent, likelihood: Likelihood, parameters: Parameters, coarse: Surface) -> Surface:
    """A surface that is within the tolerance.

    If the coarse one is like it, the ascent goes on with that, corrected in height and slope, to save work.
    """
    if coarse.source.error <= TOLERANCE / 10:
        ascent.use(replace(coarse, renew=None))
        return ascent.surface
    ascent.use(coarse)
    origin, logs, scores = ascent.values, ascent.logs, ascent.scores()
    ascent.use(fine := surface_near(likelihood, parameters.hypothesis, origin, rough=False))
    offsets, slopes = ascent.logs - logs, ascent.scores() - scores
    directions = ascent.basis(scores, ascent.on_bound)[0]
    if np.linalg.norm(directions.T @ slopes, axis=1).max(initial=0) < ALIKE:
        ascent.use(Surface(lambda values: coarse.logs(values) + offsets + (values - origin) @ slopes))
    return fine
