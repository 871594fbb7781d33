import numpy as np
import pytest
from scipy import stats

from psdviz import Mixture, Normal
from psdviz.sde import cdf_distance, wasserstein
from psdviz.sde.results.plain_laws import law_of

RNG = np.random.default_rng(0)
FIRST, SECOND = RNG.standard_normal(500), RNG.exponential(size=300).round(1)


def test_between_laws():
    assert wasserstein(Normal(0, 1), Normal(0.3, 1)) == pytest.approx(0.3, rel=1e-3)
    assert wasserstein(Normal(0, 1), Normal(0, 2)) == pytest.approx(np.sqrt(2 / np.pi), rel=1e-3)
    assert cdf_distance(Normal(0, 1), Normal(0.3, 1)) == pytest.approx(2 * stats.norm.cdf(0.15) - 1, rel=1e-3)


def test_between_samples():
    assert wasserstein(FIRST, SECOND) == pytest.approx(stats.wasserstein_distance(FIRST, SECOND))
    assert cdf_distance(FIRST, SECOND) == pytest.approx(stats.ks_2samp(FIRST, SECOND).statistic)


def test_between_samples_and_a_law_with_a_valley():
    law = law_of(Mixture([0.5, 0.5], [Normal(-10, 1), Normal(10, 1)]))
    draws = FIRST + 10 * np.sign(FIRST[::-1])
    quantiles = law.ppf((np.arange(200_000) + 0.5) / 200_000)
    assert cdf_distance(draws, law) == pytest.approx(stats.kstest(draws, law.cdf).statistic, abs=1e-5)
    assert wasserstein(law, draws) == pytest.approx(stats.wasserstein_distance(draws, quantiles), rel=2e-3)


def test_the_sliced_distance_of_a_shift():
    # The mean of |cos| over directions is 2/π.
    assert wasserstein(Normal([0, 0], 1), Normal([0.3, 0.4], 1)) == pytest.approx(1 / np.pi, rel=0.15)


def test_dimensions_must_match():
    with pytest.raises(ValueError, match="must match"):
        wasserstein(FIRST, Normal([0, 0], 1))
