import re

import numpy as np
import pytest
from scipy import ndimage

from psdviz.dashboard.spikes import SpikeLab, recipes, sheets
from psdviz.dashboard.spikes.state import HALF_PLANES, OPERATORS, PRESETS, preset_for
from psdviz.dashboard.spikes.views import SINGLE, VIEWS
from psdviz.tables import read_table


def started(**values):
    lab = SpikeLab(**values)
    assert lab.result is not None
    return lab


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("view", SINGLE)
def test_presets_do_what_their_titles_say(preset, view):
    lab = started(preset=preset, view=view)
    assert lab.result.certified == (not preset.startswith("too-"))
    assert all(item.spec["help"] for root in lab.controls() if root for item in root.walk() if item.handle)


@pytest.mark.parametrize("operator", OPERATORS.values())
@pytest.mark.parametrize("dim", [1, 2])
def test_each_operator_has_a_preset_in_each_dimension(operator, dim):
    state = SpikeLab(preset=preset_for(operator, dim)).state
    assert (state.operator, state.dim) == (operator, 2 if operator in HALF_PLANES else dim)


@pytest.mark.parametrize(
    "values",
    [
        *({"view": view} for view in VIEWS),
        {"preset": "laplace", "view": "measurements"},
        {"preset": "laplace", "view": "separation"},
        {"preset": "gaussian-2d", "flat": True, "certificate": "limit", "radius": 1},
        {"operator": "fejer", "complete": True, "layout": "custom", "spikes": "0.2,1,30;0.6,2,-100"},
    ],
    ids=str,
)
def test_the_script_reproduces_the_result(values, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab, names = started(**values, trials=1, seed=3), {}
    exec(lab.script(), names)
    ours, theirs = lab.result, names["result"]
    if lab.state.view in SINGLE:
        assert np.array_equal(ours.recovery.spikes.positions, theirs.recovery.spikes.positions)
    else:
        assert ours.table.to_csv() == theirs.table.to_csv()
    assert (tmp_path / "psdviz_view.html").stat().st_size > 0


@pytest.mark.parametrize("layout", ["even", "pair", "cluster", "random"])
@pytest.mark.parametrize("preset", ["gaussian", "fejer-2d", "laplace"])
def test_a_layout_that_would_not_fit_is_squeezed_and_says_so(preset, layout):
    lab = SpikeLab(preset=preset, layout=layout, count=12, separation=15)
    truth, used = recipes.truth(lab.settings()).run(), recipes.separation(lab.settings())
    assert len(truth) == 12
    assert recipes.operator(lab.settings()).run().separation(truth) >= 0.999 * used
    assert any(f"Lowered to {used:g}" in item.key for root in lab.controls() for item in root.walk())


def test_editing_in_the_plane_keeps_each_spikes_amplitude():
    lab = started(preset="gaussian-2d", layout="custom", spikes="0.2,0.2,1;0.5,0.5,-2;0.8,0.3,3")
    lab.edited(np.array([0.2, 0.8]), np.array([0.2, 0.3]))
    assert lab.result.truth.amplitudes.tolist() == [1, 3]
    lab.edited(np.array([0.2, 7, 0.5]), np.array([0.2, 0.9, 0.5]))
    assert lab.state.spikes == ((0.2, 0.2, 1), (1, 0.9, 3), (0.5, 0.5, 1))


def test_editing_in_flat_coordinates_keeps_phases():
    lab = started(preset="laplace", layout="custom", spikes="1,1,90;21,1,0", flat=True)
    lab.edited(np.log([3, 22]) / 2, np.array([0.5, 1]))
    assert lab.state.spikes == ((2, 0.5, 90), (21, 1, 0))


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"operator": "fejer", "cutoff": 31}, "cutoff"),
        ({"view": "separation", "preset": "laplace", "count": 40}, "count"),
        ({"kind": "positive"}, "kind"),
        ({"layout": "custom", "spikes": "2,1"}, "spikes"),
        ({"layout": "custom", "spikes": "0.5"}, "spikes"),
        ({"preset": "gaussian-2d", "width": 0.001}, "width"),
        ({"layout": "custom", "spikes": "0.5,1e6", "lam": 1e-8}, "lam"),
    ],
)
def test_an_error_goes_beside_its_cause(values, field):
    lab = SpikeLab(**values)
    with pytest.raises(ValueError, match=r"\.") as caught:
        _ = lab.result
    assert lab.field_of(caught.value) == field
    assert not re.search(r"\b(op|truth|kind|lam)\b", lab.explain(caught.value))
    assert field in {item.key for root in (*lab.controls(), *lab.beside()) if root for item in root.walk()}


@pytest.mark.parametrize(
    ("view", "words"),
    [("noise", "to the power 1.0"), ("limit", "to the power -0.5"), ("separation", "of 1.4 up")],
)
def test_a_study_says_what_it_found(view, words):
    assert words in started(view=view, count=2, trials=5).scene.verdict.detail


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("values", [{"count": 0}, {"lam": 1e6, "noise": 0, "m": 1}], ids=str)
def test_empty_cases_are_shown(view, values):
    assert started(view=view, trials=1, **values).scene.cards


@pytest.mark.parametrize("preset", ["blur", "blur-2d"])
def test_two_blurred_dots_show_as_one_and_come_back_as_two(preset):
    result = SpikeLab(preset=preset, count=2).result
    picture = result.recovery.y.reshape(result.op.grid)
    assert ndimage.label((picture == ndimage.maximum_filter(picture, 3)) & (picture > 0.01))[1] == 1
    assert result.certified
    samples = read_table(
        sheets.of_measurements(result.recovery, ["x"] if result.op.dim == 1 else ["x₁", "x₂"]).encode()
    )
    centre = np.average(samples.columns(samples.names[:-2]), 0, samples.column("y"))
    assert centre == pytest.approx(result.truth.positions.mean(axis=0), abs=1e-3)
