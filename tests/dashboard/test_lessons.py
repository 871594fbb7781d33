"""Every lesson opens, and the SDE lessons' claims hold. The spike lessons' are tested with their lab."""

import numpy as np
import pytest
from playwright.sync_api import expect

from psdviz import SDE, Absorbing, Brownian, Point, first_passage
from psdviz.dashboard.catalogue import lab_type
from psdviz.dashboard.lessons import LESSONS
from psdviz.sde import cdf_distance, reference
from tests.driver import PATIENCE


def labs(key):
    """The lesson's lab as it opens, and after each thing to try."""
    lesson = LESSONS[key]
    changes = [{}, *(experiment.settings for experiment in lesson.tries)]
    return [lab_type(lesson.lab)(**{**lesson.settings, **change}) for change in changes]


def layer(lab, title, label):
    chart = next(card for card in lab.result and lab.scene.cards if title in card.title)
    return next((layer for layer in chart.layers if label in layer.label), None)


def centres(boxes):
    middles = np.c_[boxes["left"] + boxes["right"], boxes["bottom"] + boxes["top"]] / 2
    return middles[np.isfinite(middles[:, 0])]


@pytest.mark.parametrize("key", LESSONS)
def test_a_lesson_is_complete_and_its_settings_are_valid(key):
    lesson, (start, *tries) = LESSONS[key], labs(key)
    assert lesson.question.endswith("?")
    assert 2 <= len(tries) <= 3
    assert all(lab.state.settings() != start.state.settings() for lab in tries)
    shown = {item.key for section in start.controls() if section for item in section.walk()}
    assert shown >= set(lesson.controls)


@pytest.mark.parametrize("key", [key for key, lesson in LESSONS.items() if lesson.leading])
def test_a_lessons_leading_plot_is_one_of_its_cards(key):
    leading = LESSONS[key].leading
    shown = {lab.state.view: lab for lab in reversed(labs(key)) if lab.state.view in leading}
    assert set(shown) == set(leading)
    for lab in shown.values():
        titles = [card.title.lower() for card in lab.result and lab.scene.cards]
        assert sum(leading[lab.state.view].lower() in title for title in titles) == 1


def test_the_linear_fit_goes_negative_and_the_psd_model_never_does():
    start, few, many = (
        {row["method"]: row for row in lab.studies["linear_against_psd"].rows} for lab in labs("squares")
    )
    assert all(
        fits["PSD"]["density"].min() >= 0 > fits["linear"]["density"].min() for fits in (start, few, many)
    )
    lost = start["linear"]["negative_mass"]
    assert few["linear"]["negative_mass"] == pytest.approx(5 * lost, rel=0.15)
    assert 1e-4 < many["linear"]["negative_mass"] < lost / 2


def test_bandwidth_and_size_must_suit_each_other():
    fits = [lab.result for lab in labs("bandwidth")]
    truth = reference(fits[0].sde, 2)
    start, narrow, few, more = (
        max(cdf_distance(fit.at(t), truth.at(t)) for t in (0.1, 0.5, 1, 2)) for fit in fits
    )
    assert min(narrow, few) > 10 * start > 20 * more


def test_escape_follows_kramers_law():
    start, weak, strong, paths = labs("escape")

    def rate(lab):
        """Of escape from one well: the imbalance between two decays twice as fast."""
        early, late = 1 - 2 * lab.result.probability(0, np.inf, [5, 20])
        return np.log(early / late) / 15 / 2

    for lab in (start, weak):
        assert rate(lab) == pytest.approx(
            np.sqrt(2) / (2 * np.pi) * np.exp(-0.5 / lab.state.sigma**2), rel=0.2
        )
    assert rate(start) / rate(weak) == pytest.approx(8, rel=0.1)
    climbs = [layer(lab, "Probability of", "P(x > 0)").data for lab in (start, weak)]
    slowed = np.interp(climbs[1]["x"], 8 * climbs[0]["x"], climbs[0]["y"])
    np.testing.assert_allclose(climbs[1]["y"], slowed, atol=0.02)
    assert climbs[1]["y"][-1] == pytest.approx(1 / 3, abs=0.02)
    assert strong.result.at(20).sf(0) == pytest.approx(0.5, abs=0.005)
    assert np.abs(strong.result.current(np.linspace(-1, 1, 9), 20)).max() < 0.005
    path = layer(paths, "Paths", "Widest").data["y"]
    assert path.min() < -0.8 < 0.8 < path.max()
    assert np.mean(np.abs(path) < 0.3) < 0.25


def test_tails_fall_as_a_power_below_alpha_two():
    start, brownian, cauchy, steep = labs("heavy-tails")

    def beyond(lab, r):
        return 1 - lab.result.at(2).probability(-r, r)

    for lab in (start, cauchy):
        assert np.log10(beyond(lab, 10) / beyond(lab, 100)) == pytest.approx(lab.state.alpha, abs=0.08)
        assert layer(lab, "Paths", "jumps")
    assert np.isinf(start.result.moments([2])["std_x"]).all()
    assert not cauchy.result.at(2).has_mean
    assert beyond(brownian, 10) < 1e-6
    assert not layer(brownian, "Paths", "jumps")
    x = np.linspace(0, 3, 301)
    np.testing.assert_allclose(steep.result.pdf(x), 1 / (np.pi * (1 - x**2 + x**4)), atol=0.005)
    assert x[steep.result.pdf(x).argmax()] == pytest.approx(0.71, abs=0.02)


def test_every_level_of_bisection_gives_each_box_its_share():
    _, two, seven, plane = labs("bisection")
    for lab, level in ((two, 2), (seven, 7), (plane, 10)):
        model = lab.result.at(lab.result.t_end).model
        assert lab.scene.frames[round(lab.state.position * 10)].startswith(f"{level}:")
        boxes, counts = lab.scene.extras["levels"][level]
        expected = counts.sum() * np.array([model.integral(box) for box in boxes])
        assert (np.abs(counts - expected) < 5 * np.sqrt(expected) + 2).all()
        assert len(boxes) <= 2**level - (level > 2)
    shaded = layer(plane, "Bisection", "fullest").at(10).data
    radii = np.hypot(*plane.result.at(4).from_model(centres(shaded)).T)
    assert 0.5 < radii.min() < radii.max() < 1.5
    assert len(radii) < len(plane.scene.extras["levels"][10][0]) / 1.5
    sides = [np.ptp(boxes[0], axis=1) for boxes, _ in plane.scene.extras["levels"][:3]]
    np.testing.assert_allclose([sides[0] / sides[1], sides[1] / sides[2]], [[2, 1], [1, 2]])


def test_a_decision_trades_speed_for_accuracy():
    start, careful, blind, impatient = labs("decision")

    def numbers(lab):
        """The chance of a mistake, and the mean time."""
        passage = lab.result and lab.scene.extras["passage"]
        return round(passage.probability("low"), 2), round(passage.mean, 2)

    assert [*map(numbers, (start, careful, blind))] == [(0.12, 0.76), (0.02, 1.93), (0.5, 1)]
    t = np.linspace(0.1, 2, 400)
    wrong, correct = (start.result.exit_time(side).pdf(t) for side in ("low", "high"))
    np.testing.assert_allclose(wrong / correct, np.exp(-2), rtol=0.01)
    assert start.result.survival(1.5) == pytest.approx(0.1, abs=0.01)
    assert impatient.result.survival(1.5) < 0.01
    assert round(impatient.result.exit_time("low").cdf(2), 2) == 0.18
    wrong, correct = (impatient.result.exit_time(side).pdf(t) for side in ("low", "high"))
    assert np.average(t, weights=wrong) > 1.05 * np.average(t, weights=correct)
    assert {lab.scene.verdict.level for lab in (start, careful, blind, impatient)} == {"good"}


def test_stratonovich_is_ito_with_a_drift():
    lessons = labs("ito-stratonovich")
    ito, stratonovich, corrected, constant = (lab.result.at(2) for lab in lessons)
    assert (ito.mean(), ito.sf(1)) == pytest.approx((1, 0.36), abs=0.005)
    assert (stratonovich.mean(), stratonovich.sf(1)) == pytest.approx((1.284, 0.5), abs=0.005)
    assert cdf_distance(corrected, stratonovich) < 2e-3
    assert constant.mean() == pytest.approx(1, abs=0.005)
    lessons[-1].state.set(calculus="ito")
    assert cdf_distance(lessons[-1].result.at(2), constant) < 1e-9


def test_resetting_makes_a_mean_search_time_finite_and_has_a_best_rate():
    start, never, often, sweep = labs("resetting")

    def mean_time(rate):
        return np.expm1(np.sqrt(2 * rate)) / rate

    for lab, rate, said in ((start, 1, 3.11), (often, 10, 8.65)):
        assert lab.result.converged
        assert lab.scene.extras["passage"].mean == pytest.approx(mean_time(rate), rel=2e-3)
        assert round(mean_time(rate), 2) == said
    assert never.result.survival([2.2, 10]) == pytest.approx([0.5, 0.25], abs=0.005)
    assert never.scene.extras["passage"].mean == np.inf
    assert start.result.survival(10) == pytest.approx(0.04, abs=0.005)
    table = sweep.result.table
    np.testing.assert_allclose(table["value"], mean_time(table["parameter"]), rtol=2e-3)
    best = table.loc[table["value"].idxmin()]
    assert (best["parameter"], best["value"]) == pytest.approx((1.27, 3.09), abs=0.015)


def test_the_gap_is_twice_kramers_rate():
    start, weak, second, single = labs("gap")
    for lab, gap, kramers in ((start, 0.057, 0.061), (weak, 0.0069, 0.0076)):
        twice = np.sqrt(2) / np.pi * np.exp(-0.5 / lab.state.sigma**2)
        assert (lab.result.gap, twice) == pytest.approx((gap, kramers), rel=0.01)
        assert lab.result.rates[2] == pytest.approx(1, abs=0.2)
    assert np.prod(start.result.density(1, [-1, 1])) < 0
    assert second.result.density(2, -1.2) == pytest.approx(second.result.density(2, 1.2), rel=0.02)
    assert second.result.rates[2] / second.result.gap == pytest.approx(18, abs=0.5)
    assert single.result.gap == pytest.approx(1.3, abs=0.05)
    assert single.result.rates[2] == pytest.approx(3, abs=0.15)


def test_a_traps_spectrum_is_a_lorentzian_whose_corner_gives_its_stiffness():
    for lab, k, sigma, corner in zip(labs("trap"), (10, 30, 10), (1, 1, 2), (1.6, 4.8, 1.6), strict=True):
        for label, tolerance in (("Spectrum", 0.01), ("Simulated", 0.8)):
            f, power = layer(lab, "Spectrum of", label).data.values()
            ratios = power * (k**2 + (2 * np.pi * f) ** 2) / (2 * sigma**2)
            np.testing.assert_allclose(ratios, 1, atol=tolerance)
            assert ratios.mean() == pytest.approx(1, abs=0.1)
        found = layer(lab, "Spectrum of", "Corner").data["x"].item()
        assert (2 * np.pi * found, round(found, 1)) == pytest.approx((k, corner), rel=0.01)


def test_a_rare_crossing_happens_fast():
    waits, crossings = [], []
    for lab in labs("crossing"):
        paths = lab.result.simulate(400, rng=0)
        x, t = paths.values[..., 0], paths.times
        arrivals = (x > 0.7).argmax(axis=0)
        departures = [np.flatnonzero(x[:end, path] < -0.7)[-1] for path, end in enumerate(arrivals)]
        crossings.append(np.median(t[arrivals] - t[departures]))
        well = SDE("x - x^3", Brownian(lab.state.sigma), Point(-1), walls=[Absorbing(high=0.7)])
        waits.append(first_passage(well).mean)
    assert waits == pytest.approx([300, 14_000, 300], rel=0.03)
    assert crossings[::2] == pytest.approx([3, 3], abs=0.45)
    assert crossings[1] < 4


def test_a_chain_escapes_the_curse_unless_it_is_numbered_badly():
    start, twenty, eight, badly = labs("dimensions")
    table = start.result.table.set_index(["method", "dim"])
    train, grid = table.loc["tensor train"], table.loc["grid"]
    assert train["rank"].max() < 5
    assert train.numbers[8] < 4 * train.numbers[4]
    assert grid.numbers[3] > 10 * grid.numbers[2]
    model = twenty.result.model
    assert max(model.ranks) < 10
    assert model.size < 20_000
    assert np.prod([float(len(centres)) for centres in model.axes]) > 1e20
    assert max(eight.result.model.ranks) < 7
    assert badly.result.model.ranks[3] > 40
    assert badly.result.model.size > 20 * eight.result.model.size
    in_line = badly.result.rvs(4000, rng=0)[:, [0, 7, 1, 6, 2, 5, 3, 4]]
    np.testing.assert_allclose(np.cov(in_line.T), eight.result.cov(), atol=0.06)


def test_one_click_sets_the_controls_and_the_link(app):
    page = app.open("lab=lessons&lesson=escape").page
    with app.updating():
        page.get_by_role("button", name="Stronger noise").click()
    expect(page.get_by_text("The barrier hardly matters")).to_be_visible(timeout=PATIENCE)
    assert page.url.endswith("?lab=lessons&lesson=escape&sigma=1")
    assert app.series("Probability of an interval", "P(x > 0)")["y"][-1] == pytest.approx(0.5, abs=0.005)
    app.set("lesson", "4. Heavy tails")
    assert page.url.endswith("?lab=lessons&lesson=heavy-tails")


def test_a_try_during_play_shows_its_own_frame_and_play_takes_its_outcome_away(app):
    page = app.open("lab=lessons&lesson=bisection&position=0.2").page
    outcome, level = page.get_by_text("At most four boxes"), page.locator(".player output")
    expect(outcome).to_be_visible(timeout=PATIENCE)
    page.get_by_role("button", name="Play").click()
    expect(outcome).to_be_hidden(timeout=PATIENCE)
    page.get_by_role("button", name="Two levels").click()
    expect(outcome).to_be_visible(timeout=PATIENCE)
    expect(level).to_contain_text("2: ", timeout=PATIENCE)
    assert page.get_by_role("button", name="Play").is_visible()
