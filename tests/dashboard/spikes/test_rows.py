"""The table's rows are the one truth: each has a square, and a gesture changes only its own."""

import numpy as np
import pytest

from psdviz.dashboard.spikes import SpikeLab


def custom(spikes, **values):
    lab = SpikeLab(layout="custom", spikes=spikes, **values)
    assert lab.result
    return lab


def squares(lab):
    data = next(layer for layer in lab.scene.cards[0].layers if layer.label == "True").data
    return np.c_[data["x"], data["y"]]


def use(lab, key, value=None):
    lab._beside.receive({"key": key, "value": value})


def drag(lab, index, *to):
    points = squares(lab)
    points[index] = to
    lab.edited(*points.T)


def notes(lab):
    return " ".join(item.spec["text"] for item in lab._beside.items.values() if item.kind == "note")


@pytest.mark.parametrize("preset", ["gaussian", "fejer-2d", "laplace", "phases"])
def test_an_added_spike_gets_a_place_of_its_own(preset):
    lab = SpikeLab(preset=preset)
    count = len(lab.result.truth)
    use(lab, "button:Add a spike")
    use(lab, "spikes", {"row": 0})
    use(lab, "button:Add a spike")
    assert len(lab.result.truth) == len(lab.state.spikes) == len(squares(lab)) == count + 1


@pytest.mark.parametrize("view", ["recovery", "iterations"])
def test_spikes_that_meet_or_are_zero_keep_their_squares_through_a_drag(view):
    lab = custom("0.2,1;0.2,-1;0.5,0;0.7123456,1.23456;0.9,1", view=view)
    assert squares(lab).tolist() == [list(row) for row in lab.state.spikes]
    assert "Rows 1 and 2 are at one place" in notes(lab)
    assert "2 spikes, not 5" in lab.scene.verdict.detail
    assert "Row 3 has amplitude 0" in notes(lab)
    drag(lab, 1, 0.35, -2)
    assert lab.state.spikes == ((0.2, 1), (0.35, -2), (0.5, 0), (0.7123456, 1.23456), (0.9, 1))


def test_a_gesture_keeps_what_was_typed_since_an_error():
    lab = custom("0.1,1;0.3,2;0.5,3;0.7,4")
    lab.state.set(spikes=[[0.3, 2], [5, 3], [0.7, 4], [0.9, -1]])
    with pytest.raises(ValueError, match="Row 2 is at 5, but positions run from 0 to 1"):
        _ = lab.result
    drag(lab, 3, 0.75, 4)
    assert lab.state.spikes == ((0.3, 2), (5, 3), (0.75, 4), (0.9, -1))
    lab.edited(*np.delete(squares(lab), 1, axis=0).T)
    assert lab.state.spikes == ((5, 3), (0.75, 4), (0.9, -1))


def test_a_point_that_is_reported_twice_is_added_once():
    lab = custom("0.1,1")
    lab.stop()  # so that no scene comes between the clicks
    lab.edited(np.array([0.1, 0.4]), np.array([1, 2]))
    lab.edited(np.array([0.1, 0.4, 0.8]), np.array([1, 2, 3]))
    assert lab.state.spikes == ((0.1, 1), (0.4, 2), (0.8, 3))


@pytest.mark.parametrize("flat", [False, True])
def test_positions_go_round_the_torus(flat):
    lab = custom("1.3,1;0.6,-1", operator="fejer", flat=flat)
    unit = lab.result.op.to_flat([1]).item() if flat else 1
    assert lab._beside.items["spikes"].spec["value"] == [(0.3, 1), (0.6, -1)]
    assert squares(lab)[:, 0] == pytest.approx([0.3 * unit, 0.6 * unit])
    drag(lab, 1, 1.02 * unit, -1)
    assert lab.state.spikes == ((0.3, 1), (0.02, -1))


def test_a_drag_keeps_the_sign_under_a_modulus():
    lab = custom("0.2,-1;0.6,1", kind="complex")
    drag(lab, 0, 0.3, 2)
    assert lab.state.spikes == ((0.3, -2), (0.6, 1))
