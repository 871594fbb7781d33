from urllib.parse import parse_qsl, urlencode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.dashboard.toy import ToyState

finite = st.floats(allow_nan=False, allow_infinity=False)


def test_a_link_holds_only_what_differs():
    state = ToyState()
    assert state.link() == {}
    state.set(height=np.float64(2.5), loud=True)
    assert state.link() == {"height": "2.5", "loud": "true"}


def test_a_link_names_a_preset_in_place_of_its_values():
    state = ToyState()
    state.set(preset="high")
    assert state.link() == {"preset": "high"}
    state.set(height=1)
    assert state.link() == {"preset": "high", "height": "1"}


def test_a_preset_resets_all_but_the_kept_fields():
    state = ToyState(count=7, view="endless")
    state.set(preset="high")
    assert (state.count, state.view, state.height) == (3, "endless", 5)


@settings(derandomize=True, deadline=None)
@given(
    preset=st.sampled_from(["low", "high"]),
    base=st.sampled_from([{}, {"count": 9}, {"preset": "high", "height": 3}]),
    values=st.fixed_dictionaries(
        {},
        optional={
            "height": st.floats(0.01, 100),
            "word": st.text(max_size=20),
            "loud": st.booleans(),
            "pins": st.lists(st.tuples(finite, finite), max_size=4),
            "names": st.dictionaries(st.sampled_from(["a", "γ", "k_on"]), finite),
        },
    ),
)
def test_a_link_reproduces_the_state(preset, base, values):
    state, copy = ToyState(), ToyState()
    state.set(preset=preset, **values)
    link = dict(parse_qsl(urlencode(state.link(base)), keep_blank_values=True))
    assert copy.follow(link, base) == []
    assert copy.settings() == state.settings()
    assert hash(copy.settings()) == hash(state.settings())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("height", "1e9", "at most 100"),
        ("height", "nan", "finite"),
        ("height", "0,5", "such as 0.5"),
        ("count", "2.5", "whole"),
        ("loud", "maybe", "one of true, false"),
        ("preset", "nope", "one of low, high"),
        ("pins", "1,2;3", "one length"),
        ("pins", "1,2;" * 5, "at most 4"),
        ("word", "x" * 5000, "longer than"),
        ("file", "secret", "not a setting"),
        ("name", "x", "not a setting"),
    ],
)
def test_a_bad_field_is_reported_and_the_good_ones_are_kept(name, text, cause):
    state = ToyState()
    (problem,) = state.follow({"view": "endless", name: text})
    assert cause in problem
    assert state.link() == {"view": "endless"}


def test_a_refused_change_changes_nothing():
    state = ToyState()
    with pytest.raises(ValueError, match="Count must be at most 1,000"):
        state.set(height=2, count=10**6)
    assert state.link() == {}
