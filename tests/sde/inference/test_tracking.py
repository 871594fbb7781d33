import numpy as np
import pytest
from scipy import special, stats

from psdviz import SDE, Brownian, Normal, Periodic, Point, PSDModel, Reflecting, track
from tests.sde.inference.exact import kalman, relaxing_series

LEVELS = np.linspace(0.02, 0.98, 13)


@pytest.mark.parametrize("error", [1e-3, 0.4])
def test_a_linear_state_is_a_gaussian_process(error):
    rng = np.random.default_rng(0)
    t, x = relaxing_series(rng.choice([0.1, 0.3], 60), rng)
    y = np.where(np.isin(np.arange(61), [0, 30]), np.nan, rng.normal(x, error))
    state, prior = (
        track(SDE("-x", Brownian(1), Normal(0, 0.5**0.5)), t, y, error=error),
        np.exp(-abs(t - t[:, None])) / 2,
    )
    for row in (0, 17, 30, -1):
        for law, seen in (
            (state.smoothed(row), np.isfinite(y)),
            (state.filtered(row), np.isfinite(y) & (t <= t[row])),
        ):
            gains = np.linalg.solve(prior[seen][:, seen] + error**2 * np.eye(seen.sum()), prior[seen, row])
            exact = stats.norm(gains @ y[seen], np.sqrt(0.5 - gains @ prior[seen, row]))
            np.testing.assert_allclose(law.cdf(exact.ppf(LEVELS)), LEVELS, atol=1e-3)
            assert isinstance(law.model, PSDModel)
            assert law.converged


def test_two_peaks():
    """Beneš (1981): under a drift of tanh x, the filter is cosh x times that of a Brownian motion."""
    t, y, x = np.arange(5.0), np.array([np.nan, 1, -2, 0.5, 0.3]), np.linspace(-8, 8, 33)
    state, (mean, std) = (
        track(SDE("tanh(x)", Brownian(1), Point(0)), t, y, error=4),
        kalman(t, y, 0, 1, 4, 0)[1][-1],
    )
    exact = stats.norm([mean + std**2, mean - std**2], std).cdf(x[:, None]) @ special.softmax([mean, -mean])
    np.testing.assert_allclose(state.filtered(4).cdf(x), exact, atol=1e-3)
    with pytest.raises(ValueError, match="no density"):
        state.filtered(0)
    with pytest.raises(ValueError, match="i is 5"):
        state.filtered(5)


@pytest.mark.parametrize(
    ("wall", "images"),
    [(Reflecting(low=0), [0.3, -0.3]), (Periodic(low=0, high=4), 0.3 + 4 * np.arange(-3, 4))],
)
def test_at_a_wall_and_on_a_circle(wall, images):
    state, x = (
        track(SDE("0", Brownian(1), Point(0.3), walls=[wall]), [0, 1], [np.nan, -0.1], error=0.4),
        np.linspace(0, 4, 4001),
    )
    measured = stats.norm(-0.1, 0.4).pdf(x) + isinstance(wall, Periodic) * stats.norm(3.9, 0.4).pdf(x)
    density = stats.norm(images).pdf(x[:, None]).sum(axis=1) * measured
    assert state.log_likelihood == pytest.approx(np.log(np.trapezoid(density, x)), abs=0.01)
    assert state.filtered(1).cdf(0.3) == pytest.approx(
        np.trapezoid(density[:301]) / np.trapezoid(density), abs=1e-3
    )
