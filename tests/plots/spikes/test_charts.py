import holoviews as hv
import numpy as np
import pytest

import psdviz
from psdviz.plots.registry import charts
from psdviz.plots.spikes.canvas import Canvas
from psdviz.plots.spikes.signals import drawn
from psdviz.spikes import (
    Fejer,
    GaussianFourier,
    Laplace,
    Spikes,
    admissibility,
    blasso_path,
    experiment,
    fit_decay,
    fit_mixture,
    fit_peaks,
    fit_tones,
    layout,
    precertificate,
    simulated_data,
    studies,
)
from tests.spikes.oracles import Cubed

LINE, PLANE = (
    Fejer(10, m=40, rng=0),
    GaussianFourier([[0.01, 0.005], [0.005, 0.02]], [(0, 1)] * 2, m=80, rng=0),
)
TRUTH = layout(LINE, count=2)
STUDIES = {
    "measurements": lambda **how: studies.success_over_measurements(
        LINE, [2, 60], [1, 2], trials=1, rng=0, **how
    ),
    "separation": lambda **how: studies.success_against_separation(LINE, [1, 3], trials=1, rng=0, **how),
    "path": lambda **how: studies.lambda_path(LINE, LINE.measure(TRUTH), [9, 0.1], truth=TRUTH, **how),
    "path in 2-D": lambda **how: studies.lambda_path(PLANE, PLANE.measure(layout(PLANE)), [9, 0.1], **how),
    "region": lambda **how: studies.recovery_region(LINE, TRUTH, [0.1, 9], [0.01], trials=1, rng=0, **how),
    "noise": lambda **how: studies.error_against_noise(LINE, TRUTH, [0.01, 9], trials=1, rng=0, **how),
    "limit": lambda **how: studies.certificate_convergence(LINE, TRUTH, [20, 40], trials=1, rng=0, **how),
}
RESULTS = {
    "experiment": lambda: experiment(LINE, TRUTH, 0.01),
    "no spikes": lambda: experiment(LINE, Spikes([], []), 0.01),
    "no spikes in 2-D": lambda: experiment(PLANE, Spikes([], []), 0.01),
    "phases in 2-D": lambda: experiment(PLANE, layout(PLANE, signs="phase", rng=0), 0.01, kind="complex"),
    "a user's operator": lambda: experiment(Cubed(), Spikes([3], [1]), 0.01).recovery,
    "iterate": lambda: experiment(LINE, TRUTH, 0.01).recovery.iterations[0],
    "degenerate in 2-D": lambda: precertificate(PLANE, layout(PLANE, separation=1), limit=True),
    "solutions along a path": lambda: blasso_path(LINE, LINE.measure(TRUTH), [9, 0.1]),
    "spikes": lambda: TRUTH,
    "operator": lambda: PLANE,
    "constants": lambda: admissibility(LINE),
    "decay": lambda: fit_decay(*simulated_data("relaxation").values()),
    "no decay": lambda: fit_decay(range(9), np.zeros(9)),
    "no peaks": lambda: fit_peaks(np.ones(9)),
    "no emitters": lambda: fit_peaks(np.zeros((9, 9)), noise="poisson"),
    "no tones": lambda: fit_tones(range(9), np.ones(9)),
    "mixture": lambda: fit_mixture(simulated_data("peaks")["value"], rng=0),
    "no mixture": lambda: fit_mixture(np.eye(2), 1, lam=9, rng=0),
    "mixture in 3-D": lambda: fit_mixture(np.eye(3), 1, m=50, rng=0),
}


def layer(chart, label):
    return next(layer for layer in chart.layers if layer.label == label).data


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
@pytest.mark.parametrize("make", (RESULTS | STUDIES).values(), ids=RESULTS | STUDIES)
def test_every_result_is_drawn_and_has_a_short_summary(make):
    result = make()
    assert hv.render(psdviz.plot(result)) is not None
    assert all(chart.title and chart.x.label and chart.y.label for chart in charts(result))
    assert len(repr(result)) < 400


@pytest.mark.parametrize("make", STUDIES.values(), ids=STUDIES)
def test_a_study_keeps_its_horizontal_axis_as_it_fills_in(make):
    ranges = set()
    make(on_update=lambda study: ranges.add(charts(study)[0].range("x")))
    assert len(ranges) == 1


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("op", [PLANE, Laplace(1, [(0, 30), (0, 100)], m=100)], ids=["sheared", "laplace"])
def test_the_heat_map_shows_the_certificate_where_it_says(op, flat):
    eta, canvas = precertificate(op, layout(op, count=2, separation=1.5)), Canvas(op, flat)
    image = layer(charts(eta, flat=flat)[0], "Re η")["image"][0]
    x, y = (
        np.linspace(*span, 2 * size + 1)[1::2]
        for span, size in zip(canvas.ranges, image.shape[::-1], strict=True)
    )
    rows, columns = np.nonzero(np.isfinite(image))
    assert image[rows, columns] == pytest.approx(
        eta(canvas.position(np.c_[x[columns], y[rows]])).real, abs=0.01
    )


def test_flat_coordinates_make_the_laplace_balls_equal():
    result = experiment(Laplace(1, [(0, 100)], m=40), Spikes([1, 21], [1, -1]), 1e-3)
    plain, flat = (layer(charts(result, flat=flag)[0], "Near") for flag in (False, True))
    assert plain["right"] - plain["left"] == pytest.approx(2 * np.sinh(0.4) * np.array([2, 22]))
    assert flat["right"] - flat["left"] == pytest.approx([0.4, 0.4])


def test_a_ball_across_the_seam_is_drawn_on_both_sides():
    near = layer(charts(precertificate(LINE, Spikes([0], [1])), radius=1)[0], "Near")
    reach = 1 / LINE.limit.period
    assert (near["left"], near["right"]) == (pytest.approx([0, 1 - reach]), pytest.approx([reach, 1]))


def test_the_spectrum_of_a_lone_tone_peaks_at_its_amplitude():
    t = np.arange(500) / 50
    curve = layer(charts(fit_tones(t, 3 * np.cos(2 * np.pi * 7.03 * t), sigma=0.2))[2], "Data")
    assert (curve["x"][curve["y"].argmax()], curve["y"].max()) == pytest.approx((7.03, 3), rel=0.01)


def test_a_long_signal_is_thinned_without_losing_a_narrow_peak():
    assert 54_321 in drawn(np.arange(100_000), 1.0 * (np.arange(100_000) == 54_321))


def test_three_dimensions_are_refused():
    with pytest.raises(ValueError, match="only 1 or 2"):
        charts(precertificate(Fejer(2, dim=3), Spikes([], [])))
