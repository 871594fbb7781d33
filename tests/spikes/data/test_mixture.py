import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import stats

from psdviz._core.checks import ToleranceWarning
from psdviz.spikes import fit_mixture

pytestmark = pytest.mark.filterwarnings("error")

MEANS, WEIGHTS = np.array([[0.0, 0], [2, 6], [6, 1]]), [0.5, 0.2, 0.3]


def cloud(rows, seed=0, means=MEANS, weights=WEIGHTS):
    rng = np.random.default_rng(seed)
    return rng.choice(means, rows, p=weights) + rng.standard_normal((rows, *np.shape(means)[1:]))


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_components_in_any_units(given, seed):
    mixing, origin = np.array([[1e-6, 3e4], [0, 5e4]]), np.array([-1e-3, 1e9])
    fit = fit_mixture(cloud(3000, seed) @ mixing + origin, mixing.T @ mixing if given else None, rng=seed)
    assert (fit.means - origin) @ np.linalg.inv(mixing) == pytest.approx(MEANS, abs=0.2)
    assert fit.weights == pytest.approx(WEIGHTS, abs=0.03)
    assert fit.cov == pytest.approx(mixing.T @ mixing, rel=0.15, abs=0)
    assert fit.cov_estimated != given
    assert fit.recovery.converged


@pytest.mark.parametrize("means", [[0.0], [0, 3], [0, 5, 10, 15, 20, 25, 30, 35]])
@pytest.mark.parametrize("cov", [1, None])
def test_one_column(means, cov):
    assert fit_mixture(cloud(4000, 0, means, None), cov, rng=0).means.ravel() == pytest.approx(means, abs=0.2)


def test_many_columns_are_fitted_without_the_proof():
    means = 6 * np.eye(5)[::-2]
    with pytest.warns(ToleranceWarning, match="not proven"):
        fit = fit_mixture(cloud(2000, 0, means), 1, m=300, rng=0)
    assert fit.means[np.argsort(-fit.means.argmax(axis=1))] == pytest.approx(means, abs=0.3)


@pytest.mark.parametrize("depth", [1, 4])
@pytest.mark.parametrize("rows", [2000, 50_000])
def test_wells_that_are_not_gaussian_count_once_each(depth, rows):
    x = np.linspace(-3, 3, 5001)
    density = np.exp(depth * (x**2 - x**4 / 2))
    with warnings.catch_warnings(action="ignore"):
        fit = fit_mixture(np.random.default_rng(0).choice(x, rows, p=density / density.sum()), rng=0)
    assert fit.means.ravel() == pytest.approx([-0.9, 0.9], abs=0.1)
    assert fit.peaks.tolist() == [0, 1]


@pytest.mark.parametrize("cov", [1, None])
@pytest.mark.parametrize(("rows", "weight"), [(1000, 0.015), (300_000, 0.004)])
def test_a_light_cluster_is_found_and_the_heavy_one_stays_whole(rows, weight, cov):
    fit = fit_mixture(cloud(rows, 0, [0, 7], [1 - weight, weight]), cov, rng=0)
    assert fit.means.ravel() == pytest.approx([0, 7], abs=0.6)
    assert fit.weights[1] == pytest.approx(weight, rel=0.5)


def test_a_shoulder_of_a_heavy_cluster_is_a_component():
    with pytest.warns(ToleranceWarning, match="only 1 separate peak"):
        fit = fit_mixture(cloud(4000, 0, [0, 3.3], [0.93, 0.07]), rng=0)
    assert fit.means.ravel() == pytest.approx([0, 3.3], abs=0.3)


@pytest.mark.parametrize("law", ["uniform", "exponential", "lognormal"])
def test_one_peak_of_another_shape_is_not_passed_off_as_several(law):
    with warnings.catch_warnings(action="ignore"):
        fit = fit_mixture(getattr(np.random.default_rng(0), law)(size=3000), rng=0)
    assert set(fit.peaks) == {0}
    assert len(fit.weights) == 1 or fit.cautions


def test_rounded_values_are_not_each_a_cluster():
    fit = fit_mixture(np.round(1.5 * cloud(3000, 0, [0, 8], None)), rng=0)
    assert fit.means.ravel() == pytest.approx([0, 12], abs=0.2)


def test_many_outliers_do_not_stretch_the_domain():
    data = np.r_[cloud(3000), 1e4 * cloud(60, 1)]
    assert fit_mixture(data, rng=0).means == pytest.approx(MEANS, abs=0.2)


def test_outliers_change_nothing():
    data = np.r_[cloud(3000), [[1e7, -1e7], [40, 3], [-1e300, 0]]]
    assert fit_mixture(data, rng=0).means == pytest.approx(MEANS, abs=0.2)


def test_a_sorted_stream_gives_the_arrays_fit():
    data = cloud(12_000)
    data = data[np.argsort(data[:, 0])]
    streamed = fit_mixture(iter(np.array_split(data, 50)), 1, rng=0)
    assert streamed.means == pytest.approx(fit_mixture(data, 1, rng=0).means, abs=1e-4)
    assert streamed.rows == len(data)


def test_memory_does_not_grow_with_the_rows():
    peaks = []
    for chunks in (2, 40):
        tracemalloc.start()
        fit_mixture((cloud(10_000, seed) for seed in range(chunks)), 1, m=60, rng=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1e6  # The rows alone would be 6 MB more.


def test_lambda_and_the_covariance_can_be_overridden():
    data = cloud(2000)
    fit = fit_mixture(data, rng=0)
    assert fit_mixture(data, fit.cov, lam=fit.lam, rng=0).means == pytest.approx(fit.means, abs=1e-6)
    with pytest.warns(ToleranceWarning, match="No component"):
        assert fit_mixture(data, lam=10, rng=0).peaks.size == 0
    with pytest.warns(ToleranceWarning, match="unexplained"):
        fit_mixture(data, 4, rng=0)


def test_a_single_point():
    assert fit_mixture([[3, 4]], 1, rng=0).means == pytest.approx(np.array([[3, 4]]), abs=1e-5)


@pytest.mark.parametrize(
    ("data", "cov", "message"),
    [
        ([], 1, "no rows"),
        ([[0, np.nan]], 1, "NaN"),
        (np.zeros((5, 11)), 1, "columns in data is 11, above the limit"),
        (np.zeros((2, 2, 2)), 1, "shape"),
        (np.c_[np.arange(50), np.ones(50)], None, "constant column"),
        (np.c_[np.arange(50), 2 * np.arange(50)], None, "follows from"),
        (cloud(50), np.eye(3), "2 × 2"),
        (iter([np.zeros((5, 2)), np.zeros((5, 3))]), 1, r"shape \(n, 2\)"),
    ],
)
def test_refusals(data, cov, message):
    with pytest.raises(ValueError, match=message):
        fit_mixture(data, cov)


def groups(counts, means, widths):
    return np.random.default_rng(0).normal(np.repeat(means, counts), np.repeat(widths, counts))


@pytest.mark.parametrize(
    ("counts", "means", "widths"),
    [([680, 320], [0, 12], [0.3, 2]), ([300, 300, 400], [0, 1.6, 20], [0.2, 0.2, 2.5])],
)
def test_separate_clusters_of_unequal_width_get_their_shares_and_binomial_errors(counts, means, widths):
    fit, shares = fit_mixture(groups(counts, means, widths), rng=0), np.array(counts) / 1000
    assert fit.weights == pytest.approx(shares, abs=0.005)
    assert np.sqrt(fit.covs.ravel()) == pytest.approx(widths, rel=0.1)
    assert fit.weight_errors == pytest.approx(np.sqrt(shares * (1 - shares) / 1000), rel=0.03)
    assert fit.mean_errors.ravel() == pytest.approx(widths / np.sqrt(counts), rel=0.12)


def test_overlap_widens_the_errors_as_the_fisher_information_says():
    fit, x = fit_mixture(cloud(4000, 0, [0, 2.5], [0.6, 0.4]), 1, rng=0), np.linspace(-8, 11, 2000)
    first, second = stats.norm.pdf(x), stats.norm.pdf(x, 2.5)
    slopes = np.array([first - second, 0.6 * x * first, 0.4 * (x - 2.5) * second])
    information = 4000 * slopes / (0.6 * first + 0.4 * second) @ slopes.T * (x[1] - x[0])
    errors = [fit.weight_errors[0], *fit.mean_errors.ravel()]
    assert errors == pytest.approx(np.sqrt(np.diag(np.linalg.inv(information))), rel=0.1)


def test_rows_beyond_the_sample_still_count():
    data = groups([70_000, 30_000], [0, 12], [0.5, 1.5])
    fit = fit_mixture(data, rng=0)
    assert fit.weights == pytest.approx([0.7, 0.3], abs=5e-4)  # The sample alone is good to 7e-3.
    assert fit.means.ravel() == pytest.approx([data[:70_000].mean(), data[70_000:].mean()], abs=5e-3)
    assert fit.weight_errors == pytest.approx(np.sqrt(0.21 / 1e5), rel=0.1)


def test_two_near_groups_are_not_merged_because_a_third_lies_far_away():
    rng, means = np.random.default_rng(0), np.array([[0, 0, 0, 0], [4.3, 0, 0, 0], [0, 9, 3, 0]])
    data = np.repeat(means, [150, 70, 120], axis=0) + rng.standard_t(12, (340, 4)) * 0.91
    with warnings.catch_warnings(action="ignore"):
        fit = fit_mixture(data @ rng.normal(size=(4, 4)), m=300, rng=0)
    assert np.sort(fit.weights) == pytest.approx(np.array([70, 120, 150]) / 340, abs=0.03)
