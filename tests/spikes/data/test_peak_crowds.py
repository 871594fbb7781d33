"""Peaks that fill a signal, where each hides among the others as in red noise."""

import numpy as np
import pytest
from scipy import ndimage, signal, stats

from psdviz import ToleranceWarning
from psdviz.spikes import fit_peaks
from psdviz.spikes.data.fitting.scatter import white_floor
from psdviz.spikes.data.peaks.crowds import ORDER

pytestmark = pytest.mark.filterwarnings("error")


def comb(count, width, apart, noise):
    """Peaks about 1 high and `apart` widths from each other, with the samples that hold them."""
    rng = np.random.default_rng(count)
    places = (np.arange(count) + 1 + rng.uniform(-0.1, 0.1, count)) * apart * width
    x = np.arange(int((count + 1) * apart * width))
    areas = rng.uniform(0.5, 1.5, count) * width * np.sqrt(2 * np.pi)
    return places, rng.normal(stats.norm.pdf(x[:, None], places, width) @ areas, noise)


def assert_found(fit, places):
    assert len(fit.positions) == len(places)
    assert (np.abs(fit.positions - places[:, None]) < 4.5 * fit.position_errors).all()


@pytest.mark.parametrize(
    ("count", "width", "apart"), [(8, 2.5, 3.5), (8, 1.5, 5), (25, 2.5, 5), (200, 2.5, 5)]
)
def test_peaks_with_no_baseline_between_them_are_found(count, width, apart):
    places, y = comb(count, width, apart, 0.01)
    assert_found(fit_peaks(y), places)


def test_so_are_dips():
    places, y = comb(25, 2.5, 5, 0.01)
    fit = fit_peaks(5 - y)
    assert_found(fit, places)
    assert (fit.amplitudes < 0).all()


def test_a_crowd_that_red_noise_rivals_says_so_until_it_is_counted():
    places, y = comb(25, 2.5, 4.5, 0.04)
    with pytest.warns(ToleranceWarning, match="noise that wanders"):
        assert_found(fit_peaks(y), places)
    assert_found(fit_peaks(y, count=25), places)


def test_a_crowd_that_is_taken_for_red_noise_says_how_to_get_it():
    y = comb(8, 1.5, 5, 0.2)[1]
    with pytest.warns(ToleranceWarning, match="taken for red noise.*give their count"):
        assert not len(fit_peaks(y).positions)


@pytest.mark.parametrize(
    "colour",
    [np.cumsum, lambda e: signal.lfilter([1], [1, -1.7, 0.9], e), lambda e: ndimage.gaussian_filter1d(e, 2)],
    ids=["a walk", "ringing", "smoothed"],
)
def test_red_noise_is_no_crowd(colour):
    for seed in range(3):
        with pytest.warns(ToleranceWarning, match="No peak"):
            assert not len(fit_peaks(colour(np.random.default_rng(seed).normal(size=300))).positions)


def test_a_close_pair_on_a_fringe_is_split_and_not_given_a_dip():
    x, places = np.arange(1000), np.array([200, 420, 460, 700])
    mean = np.exp(-(((x[:, None] - places) / 10) ** 2) / 2) @ [10, 6, 4, 2] + 0.3 * np.sin(x / 7)
    assert_found(fit_peaks(np.random.default_rng(0).normal(mean, 0.1)), places)


def test_the_white_floor_is_blind_to_a_crowd():
    assert white_floor(comb(200, 2.5, 5, 0.01)[1], ORDER) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("memory", [0.9, 1])
def test_a_few_swells_of_a_short_record_get_no_crowds_discount(memory):
    kicks = np.random.default_rng(0).normal(size=(20, 160))
    with pytest.warns(ToleranceWarning):
        fits = [fit_peaks(y) for y in signal.lfilter([1], [1, -memory], kicks)[:, 100:]]
    assert not any("noise that wanders" in caution for fit in fits for caution in fit.cautions)
