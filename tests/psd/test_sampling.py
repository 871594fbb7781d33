import numpy as np
import pytest
from scipy import stats

from psdviz import PSDModel

DRAWS = 100_000


def two_bumps(dim):
    """With a diagonal matrix, the model is a mixture of Gaussians of variance 1/(4η)."""
    return PSDModel([[-1.0] * dim, [2.0] * dim], 1.0, np.diag([0.3, 0.7]))


def bumps_cdf(x):
    return 0.3 * stats.norm.cdf(x, -1, 0.5) + 0.7 * stats.norm.cdf(x, 2, 0.5)


@pytest.mark.parametrize(("dim", "precision"), [(1, None), (1, 1e-4), (2, None), (3, None)])
def test_draws_are_independent_and_have_the_law(dim, precision):
    draws = two_bumps(dim).rvs(DRAWS, rng=0, precision=precision)
    assert draws.shape == ((DRAWS,) if dim == 1 else (DRAWS, dim))
    columns = draws.reshape(DRAWS, dim).T
    for column in columns:
        assert stats.kstest(column, bumps_cdf).pvalue > 1e-3
        assert abs(np.corrcoef(column[1:], column[:-1])[0, 1]) < 4 / np.sqrt(DRAWS)
    between = 0.3 * 0.7 * 3**2
    expected = between / (between + 0.25) if dim > 1 else 1
    assert np.corrcoef(columns[0], columns[-1])[0, 1] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("precision", [2.0, 0.5, 0.1])
def test_bisection_is_within_its_precision(precision):
    x = np.linspace(-6, 7, 4001)
    draws = two_bumps(1).rvs(DRAWS, rng=0, precision=precision)
    assert np.trapezoid(np.abs(stats.ecdf(draws).cdf.evaluate(x) - bumps_cdf(x)), x) < precision


def test_each_level_keeps_the_count_and_halves_the_boxes():
    levels = two_bumps(2).bisect(500, 6, rng=0)
    assert [counts.sum() for _, counts in levels] == [500] * 7
    volumes = np.array([np.ptp(boxes[0], axis=1).prod() for boxes, _ in levels])
    np.testing.assert_allclose(volumes[:-1] / volumes[1:], 2)


def test_a_seed_repeats_under_either_name():
    model = two_bumps(2)
    np.testing.assert_array_equal(model.rvs(50, rng=3), model.rvs(50, random_state=3))
    assert not np.array_equal(model.rvs(50, rng=3), model.rvs(50, rng=4))


def test_sizes_at_and_past_the_limits():
    assert two_bumps(1).rvs(0).shape == (0,)
    assert two_bumps(2).rvs(0).shape == (0, 2)
    with pytest.raises(ValueError, match="above the limit"):
        two_bumps(1).rvs(10**9)
    with pytest.raises(ValueError, match="no mass"):
        PSDModel([0], 1, [[0]]).rvs(3)
