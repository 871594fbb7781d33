import re

import numpy as np
import pytest

from psdviz.spikes import Fejer, GaussianFourier, Laplace, Spikes, experiment, layout, score
from psdviz.spikes.layouts import LAYOUTS

OP = Fejer(30, m=80, rng=0)
PLANE = GaussianFourier([[0.003, 0.001], [0.001, 0.002]], [(0, 1)] * 2, m=10, rng=0)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("op", [OP, PLANE, Laplace(1, [(0, 1e12)], m=10)], ids=["torus", "plane", "laplace"])
@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_layouts_have_the_separation_asked_for(name, op, count):
    spikes = layout(op, name, count=count, separation=2, rng=count)
    assert len(spikes) == count
    assert op.separation(spikes) > 2 - 1e-8
    assert name == "random" or count < 2 or op.separation(spikes) == pytest.approx(2)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("op", [OP, PLANE], ids=["torus", "plane"])
def test_a_layout_that_does_not_fit_is_refused(name, op):
    with pytest.raises(ValueError, match="do not fit"):
        layout(op, name, count=30, separation=9, rng=0)


def test_scores():
    truth = Spikes([0.001, 0.5], [1, -2])
    near = score(OP, truth, Spikes([0.5, 0.999], [-2.4, 1.3]))
    assert near.exact
    assert (near.amplitude_error, near.position_error) == pytest.approx((0.5, OP.distance(0, 0.002)[0]))
    assert not score(OP, truth, Spikes([0.001, 0.5], [1, 2])).signs_match
    assert not score(OP, truth, Spikes([0.001, 0.6], [1, -2])).exact
    extra = score(OP, truth, Spikes([0.001, 0.5, 0.7], [1, -2, 0.1]))
    assert (extra.exact, extra.found, extra.amplitude_error) == (False, 3, pytest.approx(0.1))
    assert score(OP, truth, Spikes([], [])).position_error == np.inf


@pytest.mark.parametrize(
    ("op", "separation", "lam", "noise", "words"),
    [
        (OP, 4, 0.01, 0.005, "Recovered. 4 of 4.*separation: 4"),
        (OP, 1, 0.001, 0, "Not recovered.*too close"),
        (OP.redraw(8, 0), 4, 0.001, 0, "Not recovered.*More measurements"),
        (OP, 4, 100, 0, "0 spikes came back.*a smaller λ"),
        (OP, 4, 0.001, 0.1, "less noise"),
    ],
)
def test_the_explanation_names_the_cause(op, separation, lam, noise, words):
    result = experiment(op, layout(op, separation=separation), lam, noise=noise, rng=0)
    assert re.search(words, repr(result))
    assert np.linalg.norm(result.recovery.y - op.measure(result.truth)) == pytest.approx(noise, abs=1e-12)


def test_spikes_that_cancel_are_no_spikes():
    assert "There are no spikes" in experiment(OP, Spikes([0.3, 0.3], [1, -1]), 0.01).explanation


def test_geometry_decides_for_the_laplace_transform():
    op = Laplace(1, [(0, 100)], m=40)
    for places, successes in (([1, 21], 10), ([60, 80], 0)):
        trials = [experiment(op, Spikes(places, [1, -1]), 1e-3, noise=1e-3, rng=seed) for seed in range(10)]
        assert sum(trial.score.exact for trial in trials) == successes


def test_a_search_that_is_cut_short_blames_neither_the_certificate_nor_the_separation(monkeypatch):
    monkeypatch.setattr("psdviz.spikes.search.MAX_CELLS", 1)
    trial = experiment(OP, Spikes([0.2, 0.7], [1, -1]), lam=1e-2)
    assert "precertificate is undecided" in trial.explanation
    assert "too close" not in trial.explanation
    assert "degenerate" not in trial.precertificate.message
