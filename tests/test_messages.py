"""An error keeps its argument and its remedies apart from its text."""

import pickle

import pytest

from psdviz import SDE, Brownian, Normal, stationary
from psdviz._core.checks import InputError, positive
from psdviz._core.messages import Term, worded
from psdviz.sde.errors import SHORTEN, SOLVE, blaming

ERROR = InputError(["At t = 3, ", Term("sigma"), " vanishes."], "sigma", [SHORTEN, "add noise", "wait"])


def test_the_message_ends_with_the_remedies():
    assert str(ERROR) == "At t = 3, sigma vanishes. Shorten t_end, add noise, or wait."


def test_a_glossary_changes_terms_alone_and_can_drop_a_remedy():
    glossary = {"sigma": "σ", "t": "time", "wait": "hurry", SHORTEN: ""}
    assert worded(ERROR, glossary) == "At t = 3, σ vanishes. Add noise, or wait."


@pytest.mark.parametrize(("words", "opening"), [("the end time", "The end time"), ("η", "η")])
def test_the_argument_that_opens_a_message_is_a_term(words, opening):
    with pytest.raises(InputError) as caught, blaming("another"):
        positive("t_end", -1)
    assert worded(caught.value, {"t_end": words}) == f"{opening} must be above 0, not -1."


def test_the_parts_survive_another_process():
    copy = pickle.loads(pickle.dumps(ERROR))
    assert (copy.argument, copy.remedies) == ("sigma", ERROR.remedies)
    assert worded(copy, {"sigma": "σ"}) == str(ERROR).replace("sigma", "σ")


def test_a_refusal_of_the_library_carries_both():
    with pytest.raises(InputError, match=r"\. Use solve for the law at a given time\.$") as caught:
        stationary(SDE("1", Brownian(1), Normal(0, 1)))
    assert (caught.value.argument, caught.value.remedies) == ("drift", (SOLVE,))
