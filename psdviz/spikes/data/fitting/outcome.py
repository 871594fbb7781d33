"""From the search's choice to the fit that was asked for: with the user's λ and count, and how it ended."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.blasso import Posing
from psdviz.spikes.data.fitting.noise import Growth
from psdviz.spikes.data.fitting.refit import Estimate, refit
from psdviz.spikes.data.fitting.search import Search


@dataclass(frozen=True, eq=False)
class Quality:
    """How a fit ended. `white` holds its whitened residuals in standard deviations, and 0 where none is.

    `asked` is the user's count of terms, `standing` the number that stand out, and `faint` that of the
    fit's terms which noise could have given. `memory` is the longest time over which red noise holds.
    """

    terms: int
    unknowns: int
    dispersion: float
    white: Array
    settled: bool
    exact: bool
    cancelling: bool
    full: bool
    rivalled: bool
    asked: int | None
    standing: int
    faint: int
    noise: str
    growth: Growth | None
    memory: float | None

    @classmethod
    def of(cls, estimate: Estimate, asked: int | None, standing: int, forced: bool) -> "Quality":
        model, terms, noise = estimate.model, estimate.terms, estimate.noise
        return cls(
            terms=len(terms),
            unknowns=estimate.unknowns,
            dispersion=estimate.dispersion,
            white=estimate.white / np.sqrt(estimate.dispersion),
            settled=estimate.settled,
            exact=estimate.deviance
            < (1e6 if noise.floor < 1e-12 * np.sum(noise.whiten(model.y) ** 2) else 9) * noise.floor,
            cancelling=bool((np.abs(terms.sizes) > 0.99 * model.largest).any()),
            full=standing >= model.most,
            rivalled=model.rivalled and asked is None,
            asked=asked,
            standing=standing,
            faint=int((estimate.evidence < model.prices(terms)).sum()) if forced else 0,
            noise=noise.name,
            growth=noise.growth,
            memory=max((stage.duration for stage in noise.stages), default=None),
        )


def as_asked(
    search: Search,
    estimate: Estimate,
    posing: Callable[[Estimate], Posing],
    lam: float | None,
    count: int | None,
) -> tuple[Estimate, Posing, Quality]:
    """`estimate` is the search's own choice. With a `lam`, every term that it lets in is kept."""
    standing, given = len(estimate.terms), None
    if lam is not None:
        problem = posing(estimate)
        given = problem.blasso().solve(lam, search.report)
        estimate = refit(estimate.model, estimate.noise, problem.terms_of(given.spikes), report=search.report)
        estimate = replace(search, count=estimate.model.most).pruned(estimate)
    if count is not None:
        estimate = search.counted(estimate, count)
    if (loose := estimate.model.loosened(estimate)) is not estimate.terms:
        estimate = refit(estimate.model, estimate.noise, loose, report=search.report)
    estimate = search.finished(estimate)
    quality = Quality.of(estimate, count, standing, forced=lam is not None or count is not None)
    return estimate, replace(posing(estimate), given=given), quality
