"""An error keeps its argument and its remedies apart from its text."""

import pickle

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Jumps, Normal, ToleranceWarning, fit_sde, log_likelihood, solve, stationary
from psdviz._core.checks import InputError, positive
from psdviz._core.messages import ROWS, Message, Term, marked, worded
from psdviz.sde.errors import SHORTEN, SOLVE, blaming

ERROR = InputError(["At t = 3, ", Term("sigma"), " vanishes."], "sigma", [SHORTEN, "add noise", "wait"])
WILD = np.random.default_rng(0).standard_normal(200) + 12 * (np.arange(200) == 100)


def test_the_message_ends_with_the_remedies():
    assert str(ERROR) == "At t = 3, sigma vanishes. Shorten t_end, add noise, or wait."


def test_a_glossary_changes_terms_alone_and_can_drop_a_remedy():
    glossary = {"sigma": "σ", "t": "time", "wait": "hurry", "t_end": "the end time"}
    assert worded(ERROR, glossary) == "At t = 3, σ vanishes. Shorten the end time, add noise, or wait."
    dropped = worded(Message("No law.", remedies=["add noise", SOLVE]), {SOLVE: ""})
    assert dropped == "No law. Add noise."


def test_advice_keeps_its_terms_when_joined_and_through_two_glossaries():
    advice = "The tol of old. " + marked("`tol` is low: raise `tol`, or lower `eta`.") + " Or eta."
    assert advice == "The tol of old. tol is low: raise tol, or lower eta. Or eta."
    words = worded(worded(advice, {"tol": "the tolerance"}), {"eta": "η"})
    assert words == "The tol of old. The tolerance is low: raise the tolerance, or lower η. Or eta."


def test_rows_travel_as_numbers():
    with pytest.raises(InputError, match=r"^Rows 1 and 2 have the same time") as caught:
        log_likelihood(SDE("-x", Brownian(1), Normal(0, 1)), [0, 1, 1, 2], [0.1, 0.3, 0.2, 0.5])
    copy = pickle.loads(pickle.dumps(caught.value))
    words = worded(copy, {ROWS: lambda first, second: f"lines {first + 10} and {second + 10}"})
    assert words.startswith("Lines 11 and 12 have the same time")


@pytest.mark.parametrize(("words", "opening"), [("the end time", "The end time"), ("η", "η")])
def test_the_argument_that_opens_a_message_is_a_term(words, opening):
    with pytest.raises(InputError) as caught, blaming("another"):
        positive("t_end", -1)
    assert worded(caught.value, {"t_end": words}) == f"{opening} must be above 0, not -1."


def test_the_parts_survive_another_process():
    copy = pickle.loads(pickle.dumps(ERROR))
    assert (copy.argument, copy.remedies) == ("sigma", ERROR.remedies)
    assert worded(copy, {"sigma": "σ"}) == str(ERROR).replace("sigma", "σ")


def test_what_users_are_handed_is_plain_text():
    sde = SDE("-x", Brownian(1) + Jumps(1, stats.norm()), Normal(0, 1))
    with pytest.warns(ToleranceWarning) as caught:
        solution = solve(sde, 1, m=(3, 2))
    fit = fit_sde(SDE("-k*x", Brownian("s"), Normal(0, 1), parameters={"k": 1, "s": 1}), np.arange(200), WILD)
    assert "row 100" in " ".join(fit.cautions)
    texts = [str(sde), solution.message, solution.remedy, *caught[0].message.args, *fit.cautions]
    assert set(map(type, texts)) == {str}


def test_a_refusal_of_the_library_carries_both():
    with pytest.raises(InputError, match=r"\. Use solve for the law at a given time\.$") as caught:
        stationary(SDE("1", Brownian(1), Normal(0, 1)))
    assert (caught.value.argument, caught.value.remedies) == ("drift", (SOLVE,))
