import numpy as np
import pytest

from psdviz.dashboard.lessons import LESSONS
from psdviz.dashboard.spikes import SpikeLab


def labs(key):
    """The lesson's lab as it opens, and after each thing to try."""
    lesson = LESSONS[key]
    return [
        SpikeLab(**{**lesson.settings, **changes})
        for changes in ({}, *(entry.settings for entry in lesson.tries))
    ]


def test_what_a_certificate_certifies():
    apart, close, equal, solved = (lab.result for lab in labs("certificate"))
    assert apart.certified
    assert equal.certified
    assert close.precertificate.defect.cause == "height"
    assert close.score.found > 2
    eta = solved.recovery.certificate
    assert eta.height(np.linspace(0, 1, 5001)).max() < 1 + 1e-6
    assert eta.height(solved.recovery.spikes.positions) == pytest.approx(1)
    assert not solved.score.exact


def test_fisher_rao_separation_decides():
    *plain, flat = labs("fisher-rao")
    results = [lab.result for lab in plain]
    assert [np.ptp(result.truth.positions) for result in results] == pytest.approx([20, 20, 8])
    assert [result.separation for result in results] == pytest.approx([1.2, 0.14, 1.0], rel=0.02)
    assert [result.certified for result in results] == [True, False, True]
    assert flat.result.certified
    near = next(layer.data for layer in flat.scene.cards[0].layers if layer.label == "Near")
    assert np.ptp(near["right"] - near["left"]) < 1e-12


def test_measurements_grow_in_proportion_to_the_spikes():
    enough, few, doubled, study = (lab.result for lab in labs("measurements"))
    assert enough.certified
    assert (doubled.certified, doubled.score.found) == (True, 8)
    assert few.score.found > 4
    assert (few.precertificate.nondegenerate, few.limit_precertificate.nondegenerate) == (False, True)
    rates = study.table.pivot_table("success", "m", "spikes").loc[:, 2:]
    per_spike = (rates >= 0.5).idxmax() / rates.columns
    assert 2 < per_spike.min() <= per_spike.max() < 10


def test_one_threshold_holds_where_a_ruler_misleads():
    *pairs, study = (lab.result for lab in labs("widths"))
    assert [result.separation for result in pairs] == pytest.approx([2.07, 1.14, 2.33], abs=0.01)
    assert [np.ptp(result.truth.positions, axis=0).max() for result in pairs[1:]] == pytest.approx(
        [0.12, 0.04]
    )
    assert [result.outcome for result in pairs] == ["Recovered", "Not recovered", "Recovered"]
    table = study.table
    assert [*table.threshold.iloc[[0, -1]], table.threshold.max()] == pytest.approx([1.9, 1.9, 2.6], abs=0.08)
    assert table.euclidean.iloc[-1] / table.euclidean[0] == pytest.approx(2, abs=0.1)
