import numpy as np
import pytest
from scipy import signal, special, stats
from scipy.optimize import curve_fit, minimize
from scipy.spatial.distance import cdist

from psdviz import ToleranceWarning
from psdviz.spikes import fit_peaks

pytestmark = pytest.mark.filterwarnings("error")

X = np.linspace(0, 60, 240)
PLACES, AREAS = np.array([12, 35, 38.2]), np.array([10, 30, 20])


def lines(places=PLACES, areas=AREAS, width=2.0, law=stats.norm, x=X):
    return law.pdf(x[:, None], places, width) @ areas


def picture(shape, places, photons, width=1.3):
    across, down = (
        np.diff(special.ndtr((np.arange(size + 1)[:, None] - 0.5 - column) / width), axis=0)
        for size, column in zip(shape[::-1], np.transpose(places), strict=True)
    )
    return (down * photons) @ across.T


def noisy(mean, size=0.03):
    return np.random.default_rng(0).normal(mean, size)


def counted(mean):
    return np.random.default_rng(0).poisson(mean)


@pytest.mark.parametrize(("shape", "law"), [("gaussian", stats.norm), ("lorentzian", stats.cauchy)])
def test_values_and_errors_match_scipy_for_an_unknown_width(shape, law):
    y = noisy(lines(law=law) + 2 + 0.01 * X)
    fit = fit_peaks(y, X, shape=shape, background=1)
    best, cov = curve_fit(
        lambda x, *p: lines(p[:3], p[3:6], p[6], law) + p[7] + p[8] * x, X, y, [*PLACES, *AREAS, 2, 2, 0]
    )
    assert [*fit.positions[:, 0], *fit.amplitudes, fit.width] == pytest.approx(best[:7], rel=1e-5)
    errors = [*fit.position_errors[:, 0], *fit.amplitude_errors, fit.width_error]
    assert errors == pytest.approx(np.sqrt(np.diag(cov))[:7], rel=1e-2)
    assert fit.terms(X).sum(axis=1) + fit.background == pytest.approx(fit.fitted)


def test_counts_are_fitted_by_their_likelihood():
    places, photons = np.array([[6.2, 9.7], [8.6, 10.5]]), [900, 600]
    image = counted(picture((20, 16), places, photons) + 2)
    fit = fit_peaks(image, width=1.3, noise="poisson", background=0)

    def surprise(p):
        return -stats.poisson.logpmf(image, picture((20, 16), p[:4].reshape(2, 2), 100 * p[4:6]) + p[6]).sum()

    best = minimize(surprise, [*places.ravel(), 9, 6, 2], method="Powell", tol=1e-9).x
    assert [*fit.positions.ravel(), *fit.amplitudes / 100, fit.background[0, 0]] == pytest.approx(
        best, abs=2e-3
    )
    assert fit.certificate.nondegenerate
    assert fit.certificate(fit.recovery.spikes.positions) == pytest.approx(1, abs=1e-4)


def test_units_order_and_spacing_do_not_matter():
    x = np.random.default_rng(1).uniform(0, 60, 300)
    fit = fit_peaks(1e-9 * noisy(lines(x=x) + 1e4), 1e-7 * x + 5)
    assert (fit.positions[:, 0] - 5) * 1e7 == pytest.approx(PLACES, abs=0.05)
    assert fit.amplitudes * 1e16 == pytest.approx(AREAS, rel=0.03)


def test_counts_on_a_dark_background_show_their_width():
    x = np.linspace(0, 100, 1000)
    fit = fit_peaks(counted(20 * lines(x=x)), x, noise="poisson")
    assert (fit.positions[:, 0], fit.width) == (pytest.approx(PLACES, abs=0.2), pytest.approx(2, rel=0.05))


def test_a_neighbourhood_is_the_closed_form_ball():
    fit = fit_peaks(lines(), X, width=2)  # The flat coordinate is x/(√2 σ), and the radius 1/√2.
    assert fit.neighbourhoods == pytest.approx(PLACES[:, None] + [-2, 2], abs=1e-4)


def test_a_measured_response_may_be_tilted():
    grid, dots = np.arange(-6, 7), np.zeros((26, 30))
    response = np.exp(-(grid[:, None] ** 2 / 5 + grid**2 / 3 + grid * grid[:, None] / 4))
    dots[[8, 16, 17], [9, 18, 21]] = 300
    fit = fit_peaks(counted(signal.convolve2d(dots, response, "same") + 10), shape=response, noise="poisson")
    assert fit.positions == pytest.approx(np.array([[9, 8], [18, 16], [21, 17]]), abs=0.2)
    assert fit.amplitudes == pytest.approx(300 * response.sum(), rel=0.1)


def test_tiles_find_each_emitter_once_even_on_their_seams():
    places = np.array([[x, y] for x in (9.3, 39.5, 71) for y in (8.1, 29.5, 50.7)] + [[41.8, 30.6]])
    fit = fit_peaks(counted(picture((60, 120), places, 3000) + 10 + np.arange(120) / 10), noise="poisson")
    assert len(fit.certificate.pieces) > 1
    assert len(fit.positions) == len(places)
    nearest = cdist(places, fit.positions).argmin(axis=1)
    assert (np.abs(fit.positions[nearest] - places) < 4 * fit.position_errors[nearest]).all()
    assert abs(fit.width - 1.3) < 4 * fit.width_error < 0.04
    assert fit.background.mean(axis=0) == pytest.approx(10 + np.arange(120) / 10, rel=0.05)


def test_progress_can_stop_the_tiles():
    def stop(fraction, message):
        if "tile 3" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_peaks(counted(np.full((200, 200), 5)), width=1, noise="poisson", progress=stop)


def test_a_cosmic_ray_is_left_out_and_an_undersampled_peak_is_not():
    with pytest.warns(ToleranceWarning, match="cosmic ray: 1 value"):
        fit = fit_peaks(noisy(lines()) + 50 * (np.arange(len(X)) == 90), X)
    assert fit.positions[:, 0] == pytest.approx(PLACES, abs=0.05)
    assert (len(fit.cautions), np.flatnonzero(fit.left_out).tolist()) == (1, [90])
    assert fit_peaks(noisy(lines([20, 41.2], [9, 9], 0.4, x=np.arange(60.0)))).width == pytest.approx(
        0.4, abs=0.02
    )


@pytest.mark.parametrize(
    ("y", "options", "caution"),
    [
        (noisy(0 * X), {}, "No peak"),
        (noisy(lines([12, 35], [30, 60], [1, 4])), {"width": 1, "shape": "gaussian"}, "wander"),
        (noisy(lines([30], [30])), {"width": 2.3, "shape": "gaussian", "noise": "gaussian"}, "look narrower"),
        (noisy(lines()), {"width": 2, "count": 2}, "The data show 3 peaks"),
        (noisy(lines()), {"width": 2, "count": 2, "noise": "gaussian"}, "pattern"),
        (counted(100 * lines() + 5), {"width": 2, "noise": "gaussian"}, "Let the noise be chosen"),
        (counted(10 * lines() + 20) + 100, {"width": 2, "noise": "poisson"}, "scatter only"),
        (counted(10 * lines() + 20) * 4, {"width": 2, "noise": "poisson"}, "has a gain"),
    ],
)
def test_cautions_are_warned_of(y, options, caution):
    with pytest.warns(ToleranceWarning) as warned:
        fit = fit_peaks(y, X, **options)
    assert tuple(str(warning.message) for warning in warned) == fit.cautions
    assert caution in " ".join(fit.cautions)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.zeros((9, 9, 3)), "x": None}, "one colour at a time"),
        ({"y": np.zeros((9, 9))}, "x is for a signal"),
        ({"y": np.broadcast_to(0.0, (3000, 3000)), "x": None}, "limit"),
        ({"y": lines() - 1, "noise": "poisson"}, "needs counts"),
        ({"width": 1e-3}, "width is 0.001"),
        ({"shape": "moffat"}, "lorentzian"),
        ({"width": 2, "widths": "many"}, "leave it out"),
        ({"gain": 2, "noise": "poisson"}, "camera noise"),
        ({"shape": np.ones(9)}, "falls away"),
        ({"count": 200}, "at most"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        fit_peaks(**{"y": lines(), "x": X} | changes)


@pytest.mark.parametrize("width", [None, 1.5])
def test_a_comb_of_equal_peaks_is_not_taken_for_noise(width):
    x, places = np.linspace(0, 150, 450), np.arange(5, 148, 7.0)
    fit = fit_peaks(noisy(1 + lines(places, np.full(len(places), 30), 1.5, x=x), 0.1), x, width=width)
    assert fit.positions.ravel() == pytest.approx(places, abs=0.05)


@pytest.mark.parametrize("angle", [30, 90])
def test_oval_spots_are_one_peak_each_and_give_their_axis(angle):
    pixels = np.dstack(np.mgrid[:44, :44][::-1])
    along = [np.cos(np.radians(angle)), np.sin(np.radians(angle))]
    oval = 1.3**2 * np.eye(2) + (1.7**2 - 1.3**2) * np.outer(along, along)
    places = np.array([(10.3, 12.1), (12.2, 32.5), (31.7, 30.2), (33.1, 9.8)])
    fit = fit_peaks(
        counted(20 + sum(8000 * stats.multivariate_normal(place, oval).pdf(pixels) for place in places))
    )
    assert fit.positions == pytest.approx(places, abs=0.1)
    stretch = fit.table[["stretch along x", "stretch along the diagonal"]].iloc[0] @ np.array([1, 1j])
    assert np.exp(1j * np.angle(stretch)) == pytest.approx(np.exp(2j * np.radians(angle)), abs=0.15)
