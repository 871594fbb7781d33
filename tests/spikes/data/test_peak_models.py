"""Peaks whose shape, widths, sign, background and noise have to be chosen."""

import pickle

import numpy as np
import pytest
from scipy import linalg, ndimage, signal, special, stats
from scipy.optimize import curve_fit

from psdviz.spikes import fit_peaks
from psdviz.spikes.data.fitting.colour import Autoregression
from psdviz.spikes.data.peaks.shapes import LINES, SPOTS

pytestmark = pytest.mark.filterwarnings("error")

X = np.linspace(0, 100, 500)
PLACES, WIDTHS, AREAS = np.array([20, 44, 59, 85]), np.array([0.8, 6.8, 5.4, 2]), np.array([10, 160, 100, 20])


def noisy(mean, size=0.03):
    return np.random.default_rng(0).normal(mean, size)


def lines(places=(20, 50, 75), widths=1.5, areas=(8, 5, 10), x=X):
    return stats.norm.pdf(x[:, None], places, widths) @ areas


def assert_found(fit, places, areas):
    assert len(fit.positions) == len(places)
    assert (np.abs(fit.positions - np.reshape(places, fit.positions.shape)) < 4 * fit.position_errors).all()
    assert (np.abs(fit.amplitudes - areas) < 4 * fit.amplitude_errors).all()


@pytest.mark.parametrize("shape", [*LINES, *SPOTS], ids=lambda shape: f"{shape.name}, {len(shape.extras)}")
def test_a_shape_has_an_area_of_1(shape):
    extras = [extra.low + 0.4 * (extra.high - extra.low) for extra in shape.extras]
    axis = np.arange(-4000, 4000, 0.2) if shape.dim == 1 else np.arange(-150.0, 150)
    values = shape.on_grid([axis] * shape.dim, np.array([[*[0.3] * shape.dim, np.log(1.5), *extras]]))
    assert values.sum() * (axis[1] - axis[0]) == pytest.approx(1, abs=1e-3)


def test_unequal_widths_and_what_follows_from_them_match_scipy():
    y = noisy(1 + lines(PLACES, WIDTHS, AREAS))
    fit = fit_peaks(y, X)

    def by_height(x, *p):
        return np.exp(-4 * np.log(2) * ((x[:, None] - p[:4]) / p[4:8]) ** 2) @ p[8:12] + p[12]

    best, cov = curve_fit(by_height, X, y, [*PLACES, *2.35 * WIDTHS, *0.4 * AREAS / WIDTHS, 1])
    names, table = ["position", "FWHM", "height"], fit.table
    assert table[names].to_numpy().T.ravel() == pytest.approx(best[:12], rel=1e-4)
    assert table[[f"{name} error" for name in names]].to_numpy().T.ravel() == pytest.approx(
        np.sqrt(np.diag(cov))[:12], rel=0.02
    )
    assert (fit.widths, fit.width) == (pytest.approx(WIDTHS, rel=0.01), np.median(fit.widths))
    assert fit.certificate(fit.recovery.spikes.positions[:, 0]) == pytest.approx(1, abs=2e-3)
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


@pytest.mark.parametrize(
    ("profile", "shape", "parameters"),
    [
        (lambda x: stats.cauchy.pdf(x, 0, 1.2), "lorentzian", {"width": 1.2}),
        (lambda x: special.voigt_profile(x, 1, 0.7), "voigt", {"width": 1, "Lorentzian width": 0.7}),
        (lambda x: stats.exponnorm.pdf(x, 2, 0, 0.8), "tailed", {"width": 0.8, "tail": 1.6}),
        (lambda x: stats.exponnorm.pdf(-x, 2, 0, 0.8), "fronting", {"width": 0.8, "tail": 1.6}),
    ],
)
def test_the_shape_is_chosen(profile, shape, parameters):
    fit = fit_peaks(noisy(profile(X[:, None] - [20, 50, 75]) @ [8, 5, 10], 0.01), X)
    assert_found(fit, [20, 50, 75], [8, 5, 10])
    assert fit.shape == shape
    assert fit.table.loc[0, list(parameters)].to_dict() == pytest.approx(parameters, rel=0.05)


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
def test_a_shape_that_has_no_name_is_not_traced_by_several_peaks():
    z = (X[:, None] - [20, 50, 75]) / [1, 2, 1.5]
    each = np.exp(-0.5 * (z / np.where(z > 0, 1.6, 1)) ** 2) * [3, 1, 2]
    assert fit_peaks(noisy(each.sum(axis=1), 0.005), X).amplitudes == pytest.approx(
        np.trapezoid(each.T, X), rel=0.01
    )


@pytest.mark.parametrize("areas", [(-8, -5, -10), (8, -5, 10)])
def test_dips_have_negative_areas(areas):
    assert_found(fit_peaks(noisy(10 + lines(areas=areas)), X), [20, 50, 75], areas)


def test_a_narrow_line_on_a_broad_one():
    fit = fit_peaks(noisy(lines([50, 50], [0.5, 8], [2, 60])), X)
    assert np.sort(fit.widths) == pytest.approx([0.5, 8], rel=0.03)


@pytest.mark.parametrize(
    "background", [0.4 * (X > 35), 2 * np.sin(X / 12), 30 * np.exp(-X / 40)], ids=["step", "wave", "fall"]
)
def test_the_background_is_followed(background):
    fit = fit_peaks(noisy(lines(widths=1) + background), X)
    assert_found(fit, [20, 50, 75], [8, 5, 10])
    assert fit.background == pytest.approx(background, abs=0.07)


def test_a_clipped_peak_is_fitted_by_its_flanks():
    fit = fit_peaks(np.minimum(noisy(lines()), 1.8), X)
    assert_found(fit, [20, 50, 75], [8, 5, 10])
    assert fit.fitted.max() == pytest.approx(lines().max(), rel=0.03)
    assert fit.saturated > 10


def test_coarsely_rounded_values_are_no_staircase_of_peaks():
    assert_found(fit_peaks(np.rint(noisy(6 * lines(), 0.1)), X), [20, 50, 75], [48, 30, 60])


def test_red_noise_gives_no_peaks_of_its_own():
    fit = fit_peaks(lines() + signal.lfilter([0.03], [1, -0.9], noisy(0 * X, 1)), X)
    assert_found(fit, [20, 50, 75], [8, 5, 10])
    assert fit.noise == "red"


def test_peaks_are_not_taken_for_noise_that_was_smoothed():
    fit = fit_peaks(lines() + ndimage.gaussian_filter1d(noisy(np.ones(len(X)), 0.08), 2), X)
    assert_found(fit, [20, 50, 75], [8, 5, 10])
    assert fit.noise == "red"


def test_an_autoregression_whitens_exactly_from_the_first_sample():
    values = signal.lfilter([1], [1, -1.2, 0.6], noisy(np.zeros(200), 1))
    stage = Autoregression.of(values, 1.0)
    whitener = stage.whiten(np.eye(200)).T
    covariance = np.linalg.inv(whitener.T @ whitener)
    assert covariance == pytest.approx(linalg.toeplitz(covariance[0]), abs=1e-9)
    assert np.linalg.slogdet(covariance)[1] == pytest.approx(stage.log_determinant)
    assert covariance[0, 1] / covariance[0, 0] == pytest.approx(1.2 / 1.6, abs=0.05)


def test_a_step_as_high_as_the_peaks_is_not_traced_by_them():
    fit = fit_peaks(noisy(lines([11, 31, 40], 1.5, [12, 4, 3]) + 2 * (X > 59)), X)
    assert_found(fit, [11, 31, 40], [12, 4, 3])


def test_a_long_signal_of_unequal_peaks_is_fitted_in_tiles():
    rng, x = np.random.default_rng(1), np.arange(8000.0)
    places = np.arange(100, 7900, 150) + rng.uniform(0, 40, 52)
    fit = fit_peaks(noisy(np.sin(x / 2000) + lines(places, rng.uniform(2, 7, 52), [20] * 52, x)), x)
    assert_found(fit, places, 20)
    assert "tiles" in fit.choices["background"]


def stars(light):
    places, (y, x) = np.array([[10.3, 12.1], [14.2, 31.5], [30.6, 22.2]]), np.indices((42, 42))
    return places, sum(
        total * light((x - a) ** 2 + (y - b) ** 2)
        for (a, b), total in zip(places, [3e4, 1e4, 2e4], strict=True)
    )


def test_a_stars_wings_and_a_cameras_gain_are_found():
    places, light = stars(lambda squares: (1 + squares / 6) ** -3 * 2 / (6 * np.pi))
    fit = fit_peaks(noisy(100 + 4 * np.random.default_rng(1).poisson(light + 10), 3))
    assert_found(fit, places, 4 * np.array([3e4, 1e4, 2e4]))
    assert (fit.shape, fit.noise, fit.table["β"][0]) == ("moffat", "camera", pytest.approx(3, rel=0.1))
    assert float(fit.choices["noise"].split()[2]) == pytest.approx(4, rel=0.25)


def test_what_is_given_is_kept():
    fit = fit_peaks(
        noisy(lines()), X, shape="voigt", widths="many", background=3, noise="red", sign="positive"
    )
    assert (fit.shape, fit.noise, fit.choices["background"]) == ("voigt", "red", "cubic")
    assert len(set(fit.widths)) == 3
