import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from psdviz.psd import PSDModel, trains
from psdviz.psd.lattice import LatticeModel
from psdviz.psd.train import TrainModel


def random_train(rng, counts, rank):
    ranks = [1, *[rank] * (len(counts) - 1), 1]
    return [rng.normal(size=(a, n, b)) for a, n, b in zip(ranks, counts, ranks[1:], strict=False)]


def full(train):
    tensor = np.ones(1)
    for core in train:
        tensor = np.tensordot(tensor, core, 1)
    return tensor[..., 0]


@pytest.fixture(scope="module")
def twins():
    """One function, as a train and as the list of all its centres."""
    counts, eta = (4, 5, 3, 4), np.array([0.5, 0.8, 0.4, 0.6])
    axes, cores = (
        [np.arange(n, dtype=float) for n in counts],
        random_train(np.random.default_rng(0), counts, 3),
    )
    weights = full(cores).ravel()
    centres = LatticeModel(axes, eta, full(cores)[..., None]).centres
    return TrainModel(axes, eta, cores), PSDModel(centres, eta, np.outer(weights, weights))


@pytest.mark.parametrize("axes", [[0, 1, 2, 3], [2], [3, 0], [1, 2], [3, 1, 0]])
def test_every_marginal_is_that_of_the_dense_model(twins, axes):
    ours, dense = (model.marginal(axes) for model in twins)
    u, box = np.random.default_rng(1).uniform(-1, 4, (20, len(axes))), [(0.3, 2.5)] * len(axes)
    orders = [1, 0, 2, 0][: len(axes)]
    assert ours(u) == pytest.approx(dense(u), abs=1e-7)
    assert ours.derivative(u, orders) == pytest.approx(dense.derivative(u, orders), abs=1e-7)
    assert ours.integral(box) == pytest.approx(dense.integral(box))
    assert ours.mean() == pytest.approx(dense.mean())
    assert ours.cov() == pytest.approx(dense.cov())


def test_a_slice_is_that_of_the_dense_model(twins):
    u = np.random.default_rng(1).uniform(0, 3, (20, 3))
    for axis in (0, 2):
        ours, dense = (model.slice(axis, 1.3) for model in twins)
        assert ours(u) == pytest.approx(dense(u))


def test_draws_follow_the_joint_law(twins):
    model, dense = twins
    draws = model.rvs(200_000, rng=0)
    for corner in np.random.default_rng(2).uniform(1, 3, (8, 4)):
        chance = dense.integral(np.column_stack([np.full(4, -np.inf), corner])) / dense.integral()
        assert stats.binomtest(int((draws < corner).all(axis=1).sum()), len(draws), chance).pvalue > 1e-3
    assert model.marginal([3, 1]).rvs(100_000, rng=0).mean(axis=0) == pytest.approx(
        dense.mean()[[3, 1]], abs=0.015
    )


def test_its_centres_are_not_listed(twins):
    with pytest.raises(ValueError, match="too many to list"):
        _ = twins[0].matrix


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.floats(1e-3, 0.5))
def test_rounding_stays_within_oseledets_bound(seed, share):
    train = random_train(np.random.default_rng(seed), (4, 3, 5, 4), 4)
    tolerance = share * np.linalg.norm(full(train))
    rounded, _ = trains.rounded(trains.summed([train, trains.scaled(train, 0.0)]), tolerance, 99)
    assert np.linalg.norm(full(rounded) - full(train)) <= np.sqrt(3) * tolerance
    assert max(trains.ranks(rounded)) <= 4


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.floats(1e-3, 0.5))
def test_truncation_drops_what_a_singular_value_decomposition_would(seed, share):
    train = random_train(np.random.default_rng(seed), (4, 3, 5, 4), 4)
    tolerance = share * np.linalg.norm(full(train))
    truncated, dropped = trains.truncated(trains.orthogonalised(train), tolerance, 99)
    assert dropped <= np.linalg.norm(full(truncated) - full(train)) + 1e-9 * tolerance <= 1.74 * tolerance
    singular = np.linalg.svd(full(train).reshape(-1, 4), compute_uv=False)
    assert trains.ranks(truncated)[-1] == (np.sqrt(np.cumsum(singular[::-1] ** 2)) > tolerance).sum()
