import numpy as np
import pytest
from scipy import signal
from scipy.optimize import curve_fit

from psdviz import ToleranceWarning
from psdviz.spikes import fit_tones, simulated_data

pytestmark = pytest.mark.filterwarnings("error")

T = np.arange(200) / 50


def waves(t, frequencies, amplitudes, phases=0.0):
    return np.cos(2 * np.pi * np.outer(t, frequencies) + phases) @ amplitudes


def noisy(mean, size=0.05):
    return np.random.default_rng(0).normal(mean, size)


def test_values_and_errors_match_scipy_at_uneven_times_with_weights():
    t, y, sigma = simulated_data("star").values()
    fit = fit_tones(t, y, sigma=sigma)
    start = [0.31, 0.83, 0.3, 0.1, 0.04, 0.5, 2, -1, 11]  # The second tone is the first one's harmonic.
    best, cov = curve_fit(
        lambda t, f, g, *p: waves(t, [f, 2 * f, g], p[:3], p[3:6]) + p[6], t, y, start, sigma
    )
    assert [*fit.frequencies[::2], *fit.amplitudes, *fit.phases, fit.offset] == pytest.approx(best, rel=1e-4)
    errors = [*fit.frequency_errors[::2], *fit.amplitude_errors, *fit.phase_errors, fit.offset_error]
    assert errors == pytest.approx(np.sqrt(np.diag(cov)), rel=1e-2)
    assert fit.frequencies[1] == pytest.approx(2 * fit.frequencies[0], rel=1e-12)
    assert fit(t) == pytest.approx(fit.fitted)


def test_tones_within_one_fourier_bin_are_parted_far_from_the_origin_of_time():
    fit = fit_tones(1.7e9 + T, noisy(waves(T, [5, 5.15], [1, 0.7], [0, 2]), 0.01))
    assert fit.frequencies == pytest.approx([5, 5.15], abs=0.01)
    assert fit.certificate.height(fit.recovery.spikes.positions) == pytest.approx(1, abs=1e-5)


def test_complex_values_give_signed_frequencies():
    frequencies, phasors = np.array([-24.9, -3, 3.5]), np.array([1j, 2, -0.5])
    fit = fit_tones(T, np.exp(2j * np.pi * np.outer(T, frequencies)) @ phasors + 1 - 2j)
    assert fit.frequencies == pytest.approx(frequencies)
    assert fit.amplitudes * np.exp(1j * fit.phases) == pytest.approx(phasors)
    assert fit.offset == pytest.approx(1 - 2j)


def test_uneven_times_see_past_their_mean_nyquist_frequency():
    t = np.random.default_rng(1).uniform(0, 10, 60)
    assert fit_tones(t, noisy(waves(t, [17.3], [1])), max_frequency=30).frequencies == pytest.approx(
        [17.3], abs=0.01
    )


@pytest.mark.parametrize("frequencies", [[0.21, 1.73], [1.8, 3.6, 5.4]])
def test_tones_above_the_usual_range_are_found_unasked(frequencies):
    t = np.random.default_rng(1).uniform(0, 400, 250)
    y = noisy(waves(t, frequencies, [0.3, 1, 0.2][: len(frequencies)]))
    assert fit_tones(2459000 + t, y).frequencies == pytest.approx(frequencies, abs=1e-3)
    with pytest.warns(ToleranceWarning):
        assert f"oscillate at {frequencies[1]}" in " ".join(fit_tones(t, y, max_frequency=1).cautions)


def test_the_jitter_of_nightly_times_tells_a_high_tone_from_its_alias():
    nights = np.random.default_rng(1).normal(np.arange(300), 0.02)
    assert fit_tones(nights, noisy(waves(nights, [1.73], [1]), 0.02)).frequencies == pytest.approx(
        [1.73], abs=1e-4
    )


def seasons(rng):
    """60 nights in eight years, as Julian dates."""
    return 2459000 + rng.normal(
        0.99727 * rng.choice((365 * np.arange(8)[:, None] + np.arange(90)).ravel(), 60, False), 0.03
    )


def test_a_star_on_few_nights_gets_its_period_its_harmonics_and_phases_that_are_of_use():
    t = seasons(np.random.default_rng(0))
    frequencies, phases = 1.7631 * np.arange(1, 4), np.array([0.5, 2, -1])
    fit = fit_tones(t, noisy(waves(t - 2460300, frequencies, [0.35, 0.17, 0.1], phases), 0.02))
    assert fit.frequencies == pytest.approx(frequencies, abs=2e-5)
    turned = phases + 2 * np.pi * frequencies * (fit.reference_time - 2460300)
    assert (
        np.abs(np.angle(np.exp(1j * (fit.reference_phases - turned)))) < 3 * fit.reference_phase_errors
    ).all()
    assert fit.reference_phase_errors.max() < 0.1


def test_tones_that_fade_match_scipy():
    t, y = simulated_data("ringing").values()
    fit = fit_tones(t, y)

    def ringing(t, *p):
        return (
            np.exp(-np.outer(t, p[3:6])) * np.cos(2 * np.pi * np.outer(t, p[:3]) + p[9:12]) @ p[6:9] + p[12]
        )

    best, cov = curve_fit(ringing, t, y, [20, 22.5, 61, 1, 4, 0.5, 1, 1.8, 0.3, 0.4, -1, 2, 0])
    assert [*fit.frequencies, *fit.decay_rates, *fit.amplitudes, *fit.phases] == pytest.approx(
        best[:12], rel=1e-4
    )
    assert fit.decay_rate_errors == pytest.approx(np.sqrt(np.diag(cov))[3:6], rel=0.01)
    assert fit(t) == pytest.approx(fit.fitted)
    assert not fit_tones(T, noisy(waves(T, [5], [1]))).decay_rates.any()


def test_a_tone_on_a_trend_is_one_tone():
    fit = fit_tones(T, noisy(waves(T, [5], [1]) + 3 * T + T**2))
    assert (fit.frequencies, fit.choices["trend"]) == (pytest.approx([5], abs=0.005), "quadratic")
    assert fit.trend(T) == pytest.approx(3 * T + T**2, abs=0.03)
    assert fit.table["slope"][0] == pytest.approx(3 + 2 * fit.reference_time, abs=0.02)


def test_errors_in_red_noise_follow_its_spectrum():
    t, frequencies = np.arange(3000.0), np.array([0.02, 0.31])
    fit = fit_tones(t, waves(t, frequencies, [0.5, 0.05]) + signal.lfilter([0.1], [1, -0.9], noisy(0 * t, 1)))
    spectrum = 0.1**2 / np.abs(1 - 0.9 * np.exp(2j * np.pi * frequencies)) ** 2
    assert (fit.frequencies, fit.noise) == (pytest.approx(frequencies, abs=5e-5), "red")
    assert fit.amplitude_errors == pytest.approx(np.sqrt(2 * spectrum / len(t)), rel=0.15)


@pytest.mark.parametrize("memory", [0.8, 1.0])
def test_red_noise_alone_has_no_tone(memory):
    for y in signal.lfilter([1], [1, -memory], noisy(np.zeros((5, 200)))):
        with pytest.warns(ToleranceWarning, match="No tone"):
            fit_tones(T, y)


@pytest.mark.parametrize("digits", [3, 4])
def test_rounded_times_give_what_exact_ones_give(digits):
    t = np.arange(500) / 256
    y = noisy(waves(t, [31, 50], [1, 0.2]), 0.003)
    assert fit_tones(t.round(digits), y).frequencies == pytest.approx(fit_tones(t, y).frequencies, rel=1e-5)


def test_times_that_are_truly_nearly_even_are_kept():
    twice_a_week = np.cumsum([3.0, 4.0] * 100)
    fit = fit_tones(twice_a_week, noisy(waves(twice_a_week, [0.05], [1]), 0.003))
    assert fit.frequencies == pytest.approx([0.05], abs=1e-5)
    assert (fit.t == twice_a_week).all()


def test_a_count_keeps_the_strongest():
    with pytest.warns(ToleranceWarning, match="The data show 3 tones"):
        fit = fit_tones(T, noisy(waves(T, [2, 5, 9], [0.4, 1, 0.7])), count=2)
    assert fit.frequencies == pytest.approx([5, 9], abs=0.02)


@pytest.mark.parametrize("forced", [{"count": 2}, {"lam": 0.1}])
def test_tones_that_only_a_count_or_a_penalty_lets_in_are_doubted(forced):
    with pytest.warns(ToleranceWarning, match="Noise alone"):
        fit = fit_tones(T, noisy(waves(T, [5], [1])), **forced)
    assert f"given {len(fit.frequencies) - 1} of the" in fit.cautions[0]


NIGHTS = np.arange(60) + np.random.default_rng(0).normal(0, 0.03, 60)


@pytest.mark.parametrize(
    ("t", "y", "options", "caution"),
    [
        (T, noisy(0 * T), {}, "No tone"),
        (T, noisy(T), {"trend": 0, "noise": "gaussian"}, "drift"),
        (T, noisy(waves(T, [5], [1]) * np.exp(-T / 2)), {"fading": False}, "too close"),
        (NIGHTS, noisy(waves(NIGHTS, [0.2], [1]), 0.6), {"max_frequency": 1.4}, "the odds are only"),
    ],
)
def test_cautions_are_warned_of(t, y, options, caution):
    with pytest.warns(ToleranceWarning):
        assert caution in " ".join(fit_tones(t, y, **options).cautions)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"t": 0 * T}, "5 different times"), ({"max_frequency": 30}, "above 25"), ({"count": 100}, "limit")],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        fit_tones(**{"t": T, "y": T} | changes)


def test_a_tone_in_a_crowd_is_not_tied_to_one_at_about_half_its_frequency():
    t, true = np.arange(600) / 50, [4.6, 5, 5.3, 9.5, 9.8, 10.005, 10.3]
    fit = fit_tones(t, noisy(waves(t, true, [1, 1, 1, 1, 1, 0.05, 1], np.arange(7))))
    assert fit.choices["harmonics"] == "none"
    assert (np.abs(fit.frequencies - true) < 3 * fit.frequency_errors).all()
