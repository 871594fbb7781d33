"""The maximum of a likelihood: by rough schemes to near it, and then by one that is within the tolerance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz._core.progress import Report
from psdviz.sde.inference.ascent import Ascent, Surface
from psdviz.sde.inference.likelihood import TOLERANCE, Hypothesis, Likelihood, Scheme
from psdviz.sde.inference.parameters import Parameters

# Gains of the log-likelihood at which the climb by scores and Newton's steps end.
NEAR, THERE = 0.02, 0.005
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
    loose: Array
    bounded: Array
    reached: bool

    @property
    def hypothesis(self) -> Hypothesis:
        return self.parameters.hypothesis(self.values)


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
            ascent.climb(TRUSTED, 3 * MOST_STEPS)
            ascent.forget_guesses()
    # The leads know nothing of walls, jumps and measurement error, and may have gone astray.
    try:
        ascent.use(rough(ascent.values))
    except InputError:
        ascent.values = start
        ascent.use(rough(start))
    ascent.move(start)
    if not np.isfinite(ascent.height):
        raise InputError("The likelihood cannot be computed at the guesses. Try others.", "guess")
    stage, calls = (0.1, 0.6, "Climbing the likelihood"), 0
    ascent.climb(NEAR, MOST_STEPS)
    # A parameter such as σ may have crossed 0 to its mirror image.
    for index in np.flatnonzero(ascent.values * start < 0):
        ascent.move(ascent.values * np.where(np.arange(len(start)) == index, -1, 1), -1e-6)
    stage, calls = (0.6, 0.95, "Refining the maximum"), 0
    origin, first = None, 0.0
    for _ in range(MOST_NEWTON):
        if origin is None or ascent.has_left(origin, ascent.values) or ascent.height - first > TRUSTED:
            fine = _refined(
                ascent, likelihood, parameters, ascent.surface if origin is None else rough(ascent.values)
            )
            origin, first = ascent.values, ascent.height
        height = ascent.height
        gain, covariance, loose = ascent.newton()
        # Where the surface is flat, it may go on promising what no step gains.
        if gain < THERE or ascent.height - height < THERE / 5:
            break
    reached = gain < TRUSTED
    ascent.use(fine)
    return Maximum(
        parameters, ascent.values, covariance, ascent.logs, fine.source, loose, ascent.on_bound, reached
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
