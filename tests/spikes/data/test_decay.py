import warnings

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import curve_fit, minimize

from psdviz._core.checks import ToleranceWarning
from psdviz.spikes import fit_decay, simulated_data

pytestmark = pytest.mark.filterwarnings("error")

T, Y = simulated_data("relaxation").values()


def signal(t, rates, amplitudes, noise=0.0, seed=0):
    return np.exp(-np.outer(t, rates)) @ amplitudes + np.random.default_rng(seed).normal(0, noise, len(t))


def test_values_and_standard_errors_match_scipy_with_weights_an_offset_and_a_late_start():
    t, y, sigma = (column[10:] for column in simulated_data("fluorescence").values())
    fit = fit_decay(t, y, sigma=sigma, offset=True)
    best, cov = curve_fit(
        lambda t, r, s, a, b, c: signal(t, [r, s], [a, b]) + c, t, y, [0.25, 1.6, 3e3, 7e3, 20], sigma
    )
    assert [*fit.rates, *fit.amplitudes, fit.offset] == pytest.approx(best, rel=1e-4)
    assert [*fit.rate_errors, *fit.amplitude_errors, fit.offset_error] == pytest.approx(
        np.sqrt(np.diag(cov)), rel=1e-3
    )


@pytest.mark.parametrize(("time_unit", "size"), [(1e-12, 1e9), (3600, -1e-12)])
def test_units_and_order_do_not_matter(time_unit, size):
    order = np.random.default_rng(0).permutation(len(T))
    plain, scaled = fit_decay(T, Y), fit_decay(time_unit * T[order], size * Y[order])
    assert plain.rates == pytest.approx([0.5, 3, 20], rel=0.03)
    assert scaled.rates * time_unit == pytest.approx(plain.rates, rel=1e-5)
    assert scaled.amplitudes / size == pytest.approx(plain.amplitudes, rel=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_it_finds_the_number_of_terms_at_uneven_times(seed):
    rng, count = np.random.default_rng(seed), 1 + seed % 3
    t, rates = rng.uniform(0, 2, 150) ** 2, np.array([0.7, 4, 25])[:count] * rng.uniform(0.8, 1.2, count)
    fit = fit_decay(t, signal(t, rates, rng.choice([-1, 1], count), 1e-3, seed))
    assert len(fit.rates) == count
    assert (np.abs(fit.rates - rates) < 4 * fit.rate_errors).all()


def test_a_term_that_fits_only_noise_is_dropped_though_it_entered_before_a_real_one():
    t = np.linspace(0, 4, 900)
    fit = fit_decay(t, signal(t, [1.3, 4.5, 11, 85], [1, 1, 1, 1], 1e-4), offset=True)
    assert fit.rates == pytest.approx([1.3, 4.5, 11, 85], rel=0.03)


def test_a_huge_offset_does_not_hide_the_decay():
    assert fit_decay(T, Y + 1e9, offset=True).rates == pytest.approx(
        fit_decay(T, Y, offset=True).rates, rel=1e-3
    )


def test_a_long_record_is_projected_without_loss():
    t = np.random.default_rng(0).uniform(0, 5, 30_000)
    fit = fit_decay(t, signal(t, [1, 5], [1, 1], 0.01))
    projected = fit.path[-1].recovery.op.outside + min(
        point.misfit for point in fit.path if len(point.refit) == 2
    )
    assert projected == pytest.approx(fit.residuals @ fit.residuals, rel=1e-7)


def test_exact_data_give_exact_rates():
    t = np.linspace(0, 1.15, 24)
    assert fit_decay(t, signal(t, [1, 3, 5], [0.1, 0.9, 1.5])).rates == pytest.approx([1, 3, 5], rel=1e-6)


def test_the_distance_is_the_arc_length_which_dense_samples_make_the_laplace_one():
    t = np.linspace(0, 30, 6000)
    fit = fit_decay(t, signal(t, [1], [1], 1e-3))
    assert fit.recovery.op.distance(1, 4) == pytest.approx(np.log(4) / 2, rel=1e-3)
    assert fit.neighbourhoods[0] == pytest.approx(np.exp([-0.4, 0.4]), rel=2e-3)
    assert fit.certificate.nondegenerate


def test_lambda_can_be_overridden():
    fit = fit_decay(T, Y)
    assert fit.lam in [point.lam for point in fit.path]
    assert fit_decay(T, Y, lam=fit.lam).rates == pytest.approx(fit.rates, rel=1e-5)
    with pytest.warns(ToleranceWarning):
        assert "show 3 terms, but the fit is held to 1" in fit_decay(T, Y, lam=fit.path[1].lam).cautions[-1]


@pytest.mark.parametrize(
    ("t", "y", "caution"),
    [
        (*simulated_data("close rates").values(), "too close to tell apart"),
        (T, signal(T, [2], [1], 1e-3) + 0.01 * np.sin(3 * T), "drift"),
        (
            T,
            signal(T, 3 * np.exp(stats.norm.ppf(np.linspace(0.01, 0.99)) / 2), np.ones(50), 0.3),
            "smooth peak",
        ),
        (np.arange(60.0), stats.exponnorm.pdf(np.arange(60), 8, 20), "instrument’s response"),
        (T, signal(T, [-3 / T[-1]], [1], 0.03), "growth"),
        (T, 0 * T, "No decay"),
        (T, signal(T, [1], [0], 1.0), "No decay"),
        (T + 1e9, Y, "overflow"),
        (T, signal(T, [1], [1], 0.003) * (np.arange(len(T)) != 3), "lies far from the fit"),
        (T, signal(T, [1], [1], 0.01) + 0.2 * np.eye(len(T))[60], "lies far from the fit"),
        (np.arange(50.0), signal(np.arange(50), [0.1], [1], 0.01) + 0.3 * np.eye(50)[0], "first"),
        (np.arange(20.0), np.r_[5, np.zeros(19)], "lower limit"),
    ],
)
def test_cautions_are_warned_of(t, y, caution):
    with pytest.warns(ToleranceWarning) as warned:
        fit = fit_decay(t, y)
    assert tuple(str(warning.message) for warning in warned) == fit.cautions
    assert caution in " ".join(fit.cautions)


def test_what_is_given_is_kept_and_doubted():
    with pytest.warns(ToleranceWarning, match="Fit an offset"):
        assert fit_decay(T, signal(T, [0, 2], [1, 1], 1e-3), offset=False).offset is None
    with pytest.warns(ToleranceWarning, match="scatter is"):
        assert (
            fit_decay(T, signal(T, [1], [1], 0.02 * signal(T, [1], [1])), noise="gaussian").noise
            == "gaussian"
        )


def test_dark_counts_get_an_offset_and_poisson_noise_unasked():
    t, counts, _ = simulated_data("fluorescence").values()
    fit = fit_decay(t, counts)
    assert (
        np.abs([*fit.rates, fit.offset] - np.array([0.25, 1.6, 20]))
        < 3 * np.r_[fit.rate_errors, fit.offset_error]
    ).all()
    assert (fit.noise, fit_decay(T, Y).offset) == ("poisson", None)
    assert fit.table["lifetime error"].tolist() == pytest.approx(fit.rate_errors / fit.rates**2)


def test_noise_in_proportion_to_the_signal_is_weighted_so():
    t = np.linspace(0, 6, 200)
    fit = fit_decay(t, signal(t, [1], [1], 0.02 * np.exp(-t)))
    # In the logarithm this is a straight line under even noise.
    assert fit.rate_errors == pytest.approx([0.02 / np.sqrt(len(t)) / t.std()], rel=0.3)


def test_a_saturated_start_is_left_out():
    t = np.linspace(0, 10, 200)
    fit = fit_decay(t, np.minimum(signal(t, [1], [1], 0.01), 0.6))
    assert [*fit.rates, *fit.amplitudes, *fit.initial, fit.fitted[0]] == pytest.approx([1, 1, 1, 1], abs=0.03)
    assert f"saturated: {fit.saturated} samples at 0.6" in str(fit.report())


def test_times_that_were_rounded_suit_a_response_but_a_missing_row_does_not():
    t, counts, response = simulated_data("lifetimes").values()
    assert fit_decay((0.49 * t).round(2), counts, response=response).rates * 0.49 == pytest.approx(
        [0.4, 2.5], rel=0.05
    )
    with pytest.raises(ValueError, match="missing rows"):
        fit_decay(np.delete(t, 400), np.delete(counts, 400), response=np.delete(response, 400))


def test_repeated_times_and_very_few_samples():
    t = np.repeat([0.0, 1, 2, 4], 3)
    assert fit_decay(t, signal(t, [0.5], [2], 1e-3)).rates == pytest.approx([0.5], rel=0.01)
    assert fit_decay([0, 1, 2], [4, 2, 1]).rates == pytest.approx([np.log(2)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": Y[1:]}, "one length"),
        ({"y": Y + np.nan}, "Every sample is NaN"),
        ({"t": T + np.inf}, "t contains an infinite"),
        ({"t": 0 * T}, "3 different times"),
        ({"sigma": 0 * T}, "sigma must be above 0"),
        ({"lam": -1}, "lam must be above 0"),
        ({"t": np.arange(2e6), "y": np.arange(2e6)}, "limit"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        fit_decay(**{"t": T, "y": Y} | changes)


@pytest.mark.parametrize(("name", "scales"), [("y", (1, 1e200)), ("t", (1e-200, 1))])
def test_units_beyond_floating_point_are_named(name, scales):
    t = np.linspace(0, 5, 50)
    with pytest.raises(ValueError, match=f"^{name} is of size .* Change its unit"):
        fit_decay(t * scales[0], np.exp(-t) * scales[1])


def test_a_response_is_convolved_and_shifted_as_its_closed_form_is():
    t, lives, sizes = 0.02 * np.arange(600), np.array([2.5, 0.3]), np.array([2, 4])
    y = stats.exponnorm.pdf(t[:, None], lives / 0.12, 2.05, 0.12) @ (sizes * lives)
    fit = fit_decay(t, y + signal(t, [], [], 1e-3), response=7 * stats.norm.pdf(t, 2, 0.12))
    assert [*1 / fit.rates, *fit.amplitudes, fit.shift] == pytest.approx([*lives, *sizes, 0.05], rel=3e-3)
    assert fit(t) == pytest.approx(y, abs=1e-3)


def test_few_counts_are_fitted_by_their_likelihood():
    t = np.linspace(0, 10, 300)
    counts = np.random.default_rng(0).poisson(signal(t, [1], [30]) + 0.5)
    fit = fit_decay(t, counts, noise="poisson", offset=True)
    best = minimize(
        lambda p: -stats.poisson.logpmf(counts, signal(t, p[:1], p[1:2]) + p[2]).sum(),
        [1, 30, 0.5],
        method="Nelder-Mead",
    )
    assert [*fit.rates, *fit.amplitudes, fit.offset] == pytest.approx(best.x, rel=1e-3)


def test_empty_last_channels_are_left_out():
    t = np.linspace(0, 10, 300)
    counts = np.random.default_rng(0).poisson(signal(t, [0.5], [2000]) + 5) * (t < 9.3)
    with pytest.warns(ToleranceWarning, match="21 channels"):
        fit = fit_decay(t, counts, noise="poisson", offset=True)
    assert [*fit.rates, *fit.amplitudes] == pytest.approx([0.5, 2000], rel=0.02)


def test_terms_that_cancel_stay_within_reach_of_the_signal():
    t = np.linspace(0, 10, 100)
    with pytest.warns(ToleranceWarning):
        fit = fit_decay(t, t * np.exp(-t) + signal(t, [], [], 1e-4))  # The limit of two rates that meet.
    assert np.abs(fit.amplitudes).max() < 20 * fit.y.max()


def test_a_small_fault_in_one_sample_does_not_bring_in_giant_terms():
    t = np.linspace(0, 10, 40)
    for seed in range(8):
        y = signal(t, [0.45, 0.65], [3, -2.5], 1e-3, seed) + 0.4 - 0.006 * (t == 0)
        with warnings.catch_warnings(action="ignore"):  # For some seeds the two rates count as too close.
            assert fit_decay(t, y, offset=True).rates == pytest.approx([0.45, 0.65], rel=0.15)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_count_fixes_the_number_of_terms(count):
    with pytest.warns(ToleranceWarning):  # There are three.
        assert len(fit_decay(T, Y, count=count).rates) == count


def test_a_rise_and_a_fall_in_a_few_samples():
    t = np.array([0, 0.25, 0.5, 1, 2, 4, 5, 7, 9, 12, 24])
    y = np.random.default_rng(0).normal(11 * (np.exp(-0.05 * t) - np.exp(-1.8 * t)), 0.5)
    fit = fit_decay(t, y)
    assert fit.rates == pytest.approx([0.05, 1.8], rel=0.3)
