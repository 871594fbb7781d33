import numpy as np
import pandas as pd
import pytest
from scipy import stats

import psdviz
from psdviz.spikes import fit_decay, fit_mixture, fit_peaks, fit_tones, simulated_data

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["nan", "masked"])
def hide(request):
    if request.param == "nan":
        return lambda values, where: np.where(where, np.nan, values)
    return lambda values, where: np.ma.masked_array(np.where(where, 1e6, values), where)


def test_a_hidden_peak_is_not_fitted(hide):
    x = np.linspace(0, 100, 500)
    y, hidden = (
        np.random.default_rng(0).normal(stats.norm.pdf(x[:, None], [20, 35], 1.5) @ [10, 5], 0.03),
        abs(x - 35) < 7,
    )
    fit = fit_peaks(hide(y, hidden), x)
    assert fit.positions.ravel() == pytest.approx([20], abs=0.05)
    assert fit.missing == hidden.sum()


@pytest.mark.parametrize("options", [{"noise": "poisson"}, {"width": 1.4, "noise": "poisson"}])
def test_missing_pixels_leave_the_other_peaks_as_they_were(hide, options):
    image = simulated_data("emitters")["counts"]
    hidden = np.random.default_rng(0).random(image.shape) < 0.05
    hidden[36:, 27:] = hidden[:, 7] = True
    whole, fit = fit_peaks(image, **options), fit_peaks(hide(image, hidden), **options)
    others = np.hypot(*(whole.positions - [33.5, 42.1]).T) > 1
    assert (np.abs(fit.positions - whole.positions[others]) < 3 * fit.position_errors).all()
    assert fit.missing == hidden.sum() == np.isnan(fit.residuals).sum()
    assert psdviz.plot(fit) is not None


def test_tones_at_dates_are_in_cycles_a_day(hide):
    dates = pd.bdate_range("2024-01-01 06:00", periods=200)
    days = np.asarray((dates - dates[0]).days + 0.25)
    y, hidden = np.random.default_rng(0).normal(np.cos(2 * np.pi * days / 28), 0.1), days % 11 < 1
    fit = fit_tones(dates.where(days != 1.25), hide(y, hidden))
    assert 1 / fit.frequencies == pytest.approx([28], abs=0.1)
    assert (fit.missing, fit.time_unit, fit.time_origin) == (
        hidden.sum() + 1,
        "days",
        pd.Timestamp("2024-01-01"),
    )
    assert fit(dates.values) == pytest.approx(np.cos(2 * np.pi * days / 28), abs=0.06)


def test_a_decay_through_a_response_bridges_its_gaps(hide):
    t, counts, response = simulated_data("lifetimes").values()
    hidden, spans = np.arange(len(t)) % 7 == 3, pd.to_timedelta(t, "s")
    fit = fit_decay(spans, hide(counts, hidden), response=response, noise="poisson", offset=True)
    assert (np.abs(fit.rates - [0.4, 2.5]) < 3 * fit.rate_errors).all()
    assert (fit.missing, fit.time_unit) == (hidden.sum(), "seconds")
    assert fit(spans[~hidden]) == pytest.approx(fit.fitted, rel=1e-5)


def test_a_mixture_leaves_out_rows_with_a_gap(hide):
    values = simulated_data("peaks")["value"]
    fit = fit_mixture(hide(values, hidden := values > 1.5), 0.2, rng=0)
    assert fit.means.ravel() == pytest.approx([-2, 0], abs=0.05)
    assert (fit.missing, fit.rows) == (hidden.sum(), (~hidden).sum())
