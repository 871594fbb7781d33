"""The likelihood of values with measurement error: the normalisers of whichever filter suits them."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz._core.messages import Term
from psdviz.sde.equation.initial import Point
from psdviz.sde.inference.domain import Domain
from psdviz.sde.inference.filtering import START_TAIL, filters
from psdviz.sde.inference.gaussian import gaussian_leads
from psdviz.sde.inference.likelihood import AIM, TOLERANCE, Hypothesis, Likelihood, Smoother
from psdviz.sde.inference.series import Series
from psdviz.sde.inference.windows import windows
from psdviz.sde.refinement import refine_along

# A measurement further than so many standard deviations from every state has a density that underflows.
IMPOSSIBLE = 26


class NoisyValues(Likelihood):
    """The start of the equation is the law at the first time."""

    def __init__(self, series: Series) -> None:
        self.series = series

    def leads(self, hypothesis: Hypothesis) -> list[Callable[[Hypothesis], Array]]:
        """They take the error for part of the steps, and so only find the parameters' scales."""
        return gaussian_leads(self.series, Domain.of(hypothesis.sde, self.series.seen.y, hypothesis.error))

    def near(self, hypothesis: Hypothesis, rough: bool = False) -> Smoother:
        seen = self.series.seen
        domain = Domain.of(hypothesis.sde, seen.y, hypothesis.error)
        low, high = domain.bounds
        beyond = np.abs(seen.y - seen.y.clip(low, high))
        seen.refuse(beyond > IMPOSSIBLE * hypothesis.error, f"paths stay between {low:g} and {high:g}")
        _require_a_start_near(self.series, hypothesis)
        kinds = [kind(self.series, domain, hypothesis) for kind in (windows, filters)]
        if rough:
            return next(chain(*kinds))
        found = []
        for runs in kinds:
            if (first := next(runs, None)) is not None:
                found.append(
                    refine_along(chain([first], runs), lambda run, _: run.error, AIM * TOLERANCE).run
                )
                if found[-1].error <= TOLERANCE:
                    break
        return min(found, key=lambda run: run.error)


def _require_a_start_near(series: Series, hypothesis: Hypothesis) -> None:
    """Without measurement error the start is unused, so it is often left as any point."""
    for _, law in hypothesis.sde.initial.parts():
        ends = law.x if isinstance(law, Point) else law.ppf(np.array([START_TAIL, 1 - START_TAIL]))
        if not abs(series.y[0] - ends.mean()) > IMPOSSIBLE * hypothesis.error + 2 * np.ptp(ends):
            return
    raise InputError(
        f"With measurement error, the equation's start is the state at the first time, but the first value, "
        f"{series.y[0]:g}, is far from it.",
        "initial",
        [
            Term(f"start from Normal({series.y[0]:g}, {series.seen.y.std() or 1:.2g})"),
            "check the error's size",
        ],
    )
