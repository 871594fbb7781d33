"""How far the user's own samples are from a law, beside how far its own samples would be."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, Seed
from psdviz._core.progress import Report
from psdviz._core.study import Row, Running, Study, run_study
from psdviz.sde.distances import cdf_distance, samples_for, wasserstein, wasserstein_by_chance
from psdviz.sde.results.distribution import Distribution
from psdviz.sde.studies.common import seeds

LEVEL = 0.99  # of the distances that chance gives lie below the limit
REPEATS = 1000
ENOUGH = 30  # With fewer samples, a CDF that is off by 0.3 would pass.


def distance_to_samples(
    law: Distribution, samples: ArrayLike, *, rng: Seed = 0, **running: Unpack[Running]
) -> Study:
    """The distances from your samples to a law, beside what sampling alone would give.

    Each axis is compared on its own, so a wrong dependence between axes does not show. The limits hold for
    independent samples, and for a law that was not fitted to them.

    Parameters
    ----------
    law : Law
        From `Solution.at`, `stationary` or a reference.
    samples : array_like, shape (n,) or (n, d)
        On a circle, they are wrapped round it.
    rng : int or Generator, optional
        The seed of the simulated W₁.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        A row for each axis: wasserstein and cdf_distance; floor and cdf_floor, their medians for as many
        samples of the law itself; limit and cdf_limit, which those pass one time in a hundred;
        consistent, whether chance and the law's own error explain both distances; and enough, whether the
        samples are so many that this says something.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz import SDE, Brownian, Point, stationary
    >>> from psdviz.sde.studies import distance_to_samples
    >>> law = stationary(SDE("-x/2", Brownian(1), Point(0)))
    >>> distance_to_samples(law, np.random.default_rng(0).normal(size=500)).rows[0]["consistent"]
    True
    """
    if not isinstance(law, Distribution):
        raise InputError(f"law must be a law, such as solution.at(t), not a {type(law).__name__}.", "law")
    points = samples_for(law, samples)
    cases = list(zip(range(law.dim), points.T, seeds(rng, law.dim), strict=True))
    details = {"law": law, "samples": points}
    return run_study("distance_to_samples", partial(_on_axis, law), cases, details=details, **running)


def _on_axis(whole: Distribution, case: tuple[int, Array, int], report: Report) -> list[Row]:
    from scipy import stats

    axis, x, seed = case
    law, size = whole.marginal(axis), len(x)
    by_chance = wasserstein_by_chance(law, size, REPEATS, np.random.default_rng(seed))
    row: dict[str, Any] = {"axis": axis, "samples": size, "wasserstein": wasserstein(x, law)}
    row["floor"], row["limit"] = np.quantile(by_chance, [0.5, LEVEL], method="higher").tolist()
    row["cdf_distance"] = cdf_distance(x, law)
    row["cdf_floor"], row["cdf_limit"] = stats.kstwo(size).ppf([0.5, LEVEL]).tolist()
    error = law.error_estimate
    # Without a variance, W₁ is ruled by the furthest samples, which may lie beyond the model's reach.
    leeway = error * np.ptp(law.ppf([1e-3, 1 - 1e-3])) if law.tail_index > 2 else np.inf
    close = row["cdf_distance"] <= row["cdf_limit"] + error and row["wasserstein"] <= row["limit"] + leeway
    return [row | {"consistent": bool(close), "enough": size >= ENOUGH}]
