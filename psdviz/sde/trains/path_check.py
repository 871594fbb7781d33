"""Hold a result against simulated paths. They see only a large error, but share no step with it."""

from collections.abc import Mapping

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.sde.equation.sde import SDE
from psdviz.sde.references.walk import Diverged, Walk
from psdviz.sde.trains.root import Root

PATHS = 4000
# The chance that noise alone fails one comparison.
FALSE_ALARM = 1e-8
# Paths that disagree may have steps that are too long, so they get more, up to this many.
MOST_STEPS = 8000


def unexplained_gap(sde: SDE, roots: Mapping[float, Root], steps: int, report: Report) -> float | None:
    """A CDF distance to the paths that is beyond their noise, or else 0. None if no paths can be run."""
    gap, previous = None, None
    while steps <= MOST_STEPS:
        try:
            run = Walk(sde, max(roots), heun=True).run(
                PATHS,
                steps,
                np.array(sorted(roots)),
                np.random.default_rng(0),
                lambda fraction, message: report(fraction, "Checking against simulated paths"),
            )
        except Diverged:
            pass
        else:
            gap = max(_gap(roots[t], states) for t, states in zip(sorted(roots), run.values, strict=True))
            if not gap or (previous and gap > 0.7 * previous):
                break
            previous = gap
        steps *= 4
    return gap


def _gap(root: Root, states: Array) -> float:
    """Along the axes, and along the principal directions of the draws, which show the coupling."""
    from scipy import stats

    scales, draws = root.probes.std(axis=0), root.probes
    directions = np.linalg.eigh(np.corrcoef(draws.T))[1] / scales[:, None]
    on_axes = max(
        stats.ks_1samp(one, root.law.marginal(a).cdf, method="asymp").statistic
        for a, one in enumerate(states.T)
    )
    slanted = stats.ks_2samp(states @ directions, draws @ directions, method="asymp").statistic.max()
    noise = np.sqrt(np.log(2 / FALSE_ALARM) / 2 * np.array([1 / PATHS, 1 / PATHS + 1 / len(draws)]))
    gaps = np.array([on_axes, slanted])
    return float((gaps * (gaps > noise)).max())
