import io
from dataclasses import replace

import numpy as np
import pytest

from psdviz import SDE, Brownian, Normal, solve
from psdviz.dashboard import ManyDimLab, SDELab
from psdviz.dashboard.many import recipes, verdicts
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.worker import Job
from tests.dashboard.test_words import LIBRARY

QUICK = {"dim": 4, "t_end": 0.2, "tol": 0.02}


def laplacian(x):
    return np.diff(np.pad(x, ((0, 0), (1, 1)), "edge"), 2)


def shuffled(x):
    order = [0, 5, 1, 4, 2, 3]
    return x - x**3 + 0.7 * laplacian(x[:, order])[:, np.argsort(order)]


def oscillators(x):
    q, v = x[:, ::2], x[:, 1::2]
    return np.stack([v, -q - 0.3 * q**3 - v + 0.7 * laplacian(q)], axis=-1).reshape(x.shape)


DRIFTS = {
    "chain": lambda x: x - x**3 + 0.7 * laplacian(x),
    "shuffled": shuffled,
    "mean-field": lambda x: x - x**3 + 0.7 * (x.mean(axis=1, keepdims=True) - x),
    "oscillators": oscillators,
    "lorenz-96": lambda x: (np.roll(x, -1, 1) - np.roll(x, 2, 1)) * np.roll(x, 1, 1) - x + 0.7,
}


@pytest.mark.parametrize("key", SYSTEMS)
def test_a_system_has_its_drift_and_is_the_same_as_formulas_and_by_a_link(key):
    lab = ManyDimLab(preset=key, dim=6, parameters={SYSTEMS[key].parameter: 0.7}, sigma=0.9, std=0.3)
    equation, x = recipes.equation(lab.settings()), np.random.default_rng(0).normal(size=(5, 6))
    np.testing.assert_allclose(equation.run().drift_at(x, 0), DRIFTS[key](x))
    assert ("stationary" in lab.offered()) == (key not in ("oscillators", "lorenz-96"))
    lab.write_out()
    other = ManyDimLab()
    assert other.state.follow(lab.state.link()) == []
    assert other.state.preset == "own"
    assert recipes.equation(other.settings()) == equation


def test_the_largest_system_fits_the_box_of_formulas():
    lab = ManyDimLab(preset="mean-field", dim=20)
    lab.write_out()
    assert len(lab.state.drifts.splitlines()) == 20


def test_paths_and_a_coarse_model_come_first_and_say_so(monkeypatch):
    scenes, show = [], Job.show
    monkeypatch.setattr(Job, "show", lambda job, scene: (scenes.append(scene), show(job, scene)))
    lab = ManyDimLab(preset="own", drifts=["-x1", "-x2", "-x3", "-x4"], centres=[1, 2, 3, 4], t_end=0.3)
    np.testing.assert_allclose(lab.result.at(0.3).mean(), np.exp(-0.3) * np.arange(1, 5), atol=0.01)
    headlines = [scene.verdict.headline for scene in [*scenes, lab.scene]]
    assert headlines == ["Simulated paths only", "Coarse result, still refining", "Converged"]
    assert lab.script().count("simulate(") == 1
    lab.scene = scenes[1]
    lab.board.display(lab.scene)
    assert all("oarse" in item.spec["label"] for item in lab.exports())
    lab.scene = scenes[0]
    lab.board.display(lab.scene)
    assert lab.exports() == []


def test_too_many_samples_for_a_download_are_refused():
    lab = ManyDimLab(**QUICK, samples=600_000)
    assert lab.result.converged
    lab.run_task = lambda make, then: make(None)
    with pytest.raises(ValueError, match="at most 500,000 samples"):
        lab.exports()[0].handle(None)


def test_the_verdict_covers_a_worse_law_on_the_slider():
    fit = ManyDimLab(**QUICK).result
    law = fit.at(0.2).marginal([3, 2, 1, 0])
    law.accuracy = replace(law.accuracy, error_estimate=0.05)
    verdict = verdicts.of_solution(fit, [law, fit.at(0.2)], None)
    assert (verdict.level, "0.05" in verdict.detail) == ("warning", True)


@pytest.mark.parametrize(
    ("values", "field", "words"),
    [
        ({"drifts": "-x1;-x2"}, "drifts", "3 to 20 formulas"),
        ({"drifts": "-x1;-x2;-x3 +;-x4"}, "drifts", "the drift of x3"),
        ({"drifts": "-x0;-x1;-x2;-x3"}, "drifts", "x0"),
        ({"drifts": "-x1;-x2;-x3;x1x2"}, "drifts", "Write * between"),
        ({"drifts": "-x1;-x2;-x3;tanh(x1*x2)"}, "drifts", "sum of products"),
        ({"drifts": "x2 - x1;-x2;-x3;-x4", "view": "stationary"}, "drifts", "this view needs"),
        ({"sigmas": "1, 1"}, "sigmas", "each of the 4"),
        ({"centres": "0, a"}, "centres", "must be a number"),
        ({"preset": "oscillators", "dim": 5}, "dim", "even"),
        ({"preset": "saved"}, "saved", "Choose a solution"),
    ],
)
def test_a_refusal_stands_beside_its_control_and_keeps_the_last_result(values, field, words):
    lab = ManyDimLab(**QUICK)
    before = lab.result
    lab.state.set(**{"preset": "own"} | values)
    with pytest.raises(ValueError, match=r"\w") as caught:
        _ = lab.result
    message = lab.explain(caught.value)
    assert (lab.field_of(caught.value), words in message) == (field, True)
    assert not LIBRARY.search(message)
    assert lab.scene.result is before


@pytest.mark.parametrize("axes", ["3", "1,1", "1,2,3,4,5,6", "0,1", "1,21", "a,b"])
def test_bad_axes_are_refused(axes):
    with pytest.raises(ValueError, match=r"axis|axes"):
        ManyDimLab(axes=axes)


def test_a_saved_solution_opens_in_the_lab_for_its_dimension():
    many, line = ManyDimLab(**QUICK).result, solve(SDE("-x", Brownian(1), Normal(0, 1)), 0.1)
    many.save(wide := io.BytesIO())
    line.save(narrow := io.BytesIO())
    lab = ManyDimLab(preset="saved", saved=("a.npz", wide.getvalue()), view="ranks")
    np.testing.assert_allclose(lab.result.at(0.2).mean(), many.at(0.2).mean(), atol=1e-6)
    assert lab.state.link()["needs_file"] == "true"
    lab.state.set(saved=("b.npz", narrow.getvalue()))
    with pytest.raises(ValueError, match="in the SDE lab"):
        _ = lab.result
    with pytest.raises(ValueError, match="in the Many-D lab"):
        _ = SDELab(source="saved", saved=("a.npz", wide.getvalue())).result


def test_three_formulas_are_shown_as_understood_and_solved():
    lab = ManyDimLab(preset="own", drifts="-x1;-2x2;x1 - x3", centres="1,1,0", t_end=0.5, tol=0.02)
    assert lab.result.at(0.5).mean() == pytest.approx([np.exp(-0.5), np.exp(-1), np.exp(-0.5) / 2], abs=0.02)
    assert [card.title for card in lab.scene.cards] == ["Corner plot", "Marginals"]
    assert "ranks" not in lab.offered()
    assert "2·x2" in lab._sidebar.spec
    namespace = {}
    exec(lab.script().rpartition("hv.save")[0], namespace)
    assert len(namespace["figures"][0]) == 2
