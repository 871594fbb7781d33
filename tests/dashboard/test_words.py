"""The labs speak in the words of their controls, and doubt what looks misread."""

import re

import pytest

from psdviz.dashboard import DataLab, SDELab, SpikeLab
from psdviz.dashboard.data.sources import File

LIBRARY = re.compile(
    r"\b(t_end|tol|eta|sigma|initial|op|truth|kind|lam|cov|fc|solver|simulate|Point|Normal)\b"
    r"|\[\[|\w=\w"
)
HAND = {"mode": "hand", "t_end": 0.2}


def upload(content, **values):
    return {"own": File("a.csv", content), "use_own": True, **values}


@pytest.mark.parametrize(
    ("lab_type", "values", "words"),
    [
        (SDELab, {"dim": 2, "start": "earlier", "earlier": "t_end=0.1"}, "is in 1-D, but this equation"),
        (SDELab, {"drift": "x^3"}, "shorten the end time"),
        (SDELab, {"sigma": 0, "start": "point", "jumps": "poisson"}, "has an atom"),
        (SDELab, {"drift": "y"}, "Choose 2-D"),
        (SDELab, {"noise": "state", "sigma_formula": "sigma*"}, "Cannot read σ “sigma*”"),
        (SDELab, {"noise": "state", "sigma_formula": "sqrt(x - 9)"}, "σ is undefined"),
        (
            SDELab,
            {"noise": "state", "drift": "1", "mean": 0.1, "sigma_formula": "0.3sqrt(x)"},
            "start from a point",
        ),
        (SDELab, {"sigma": 0, "start": "point"}, "a normal law"),
        (SDELab, {"sigma": 0, "view": "stationary"}, "Give σ a value"),
        (SDELab, {"drift": "1", "view": "stationary"}, "The Solution view has"),
        (SDELab, {"start": "mixture", "components": "1,0,1;1,0,0"}, "In row 2, the spread"),
        (SDELab, {"start": "mixture", "components": "0,0,1"}, "The weights must"),
        (SDELab, HAND | {"low": 1, "high": 1}, "from a lower number"),
        (SDELab, HAND | {"eta": 1e25}, "η is out of all proportion"),
        (SpikeLab, {"layout": "custom", "spikes": "0.5,1;2,1"}, "Row 2 is at 2"),
        (SpikeLab, {"preset": "laplace", "layout": "custom", "spikes": "-5,1"}, "from 0 to 100"),
        (SpikeLab, {"kind": "positive"}, "Seek real amplitudes"),
        (SpikeLab, {"kind": "real", "signs": "phase"}, "Seek complex amplitudes"),
        (SpikeLab, {"operator": "fejer", "cutoff": 31}, "The cut-off must be even"),
        (SpikeLab, {"preset": "fejer-2d", "cutoff": 256, "complete": True}, "“Every frequency”"),
        (DataLab, upload(b"t,y\n0,4\n0,2\n0,1\n"), "The time column must"),
        (DataLab, upload(b"x,y\n1,5\n1,2\n1,4\n1,1\n", view="mixture"), "the table has too few rows"),
    ],
)
def test_a_refusal_is_in_the_words_of_the_controls(lab_type, values, words):
    lab = lab_type(**values)
    with pytest.raises(ValueError, match=r"\w") as caught:
        _ = lab.result
    message = lab.explain(caught.value)
    assert words in message
    assert not LIBRARY.search(re.sub("“.*?”", "", message))


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
def test_advice_in_the_plane_does_not_name_the_solver():
    lab = SDELab(preset="rotating-ou", **HAND, m=4, m_time=2, eta=1, low=-1, high=3, view="quantities")
    assert not lab.result.converged
    assert not LIBRARY.search(lab.scene.verdict.detail)


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
def test_a_missed_tolerance_is_advised_on_in_the_words_of_the_controls():
    lab = SDELab(**HAND, m=4, m_time=2, eta=1, low=-1, high=3)
    assert not lab.result.converged
    assert "change eta, widen domain" in lab.result.remedy
    assert "change η, widen the centres’ span, " in lab.scene.verdict.gist
    assert "or choose Automatic." in lab.scene.verdict.gist


def test_a_name_within_the_users_formula_stays():
    lab = SDELab(drift="a tol b *")
    with pytest.raises(ValueError, match="ends too early") as caught:
        _ = lab.result
    assert "“a tol b *”" in lab.explain(caught.value)


def test_a_sweep_says_its_refusals_in_the_words_of_the_controls():
    lab = SDELab(
        drift="k*(0.1 - x)", noise="state", sigma_formula="2sqrt(x)", start="point", mean=1,
        view="sweep", sweep_law="end", quantity="mean", sweep_points=2,
    )  # fmt: skip
    assert all("walls=[" in row["note"] for row in lab.result.rows)
    assert "under Walls" in lab.scene.verdict.detail
    assert not LIBRARY.search(lab.scene.verdict.detail)


@pytest.mark.parametrize("text", ["10,000", "10 000", "10'000", "10\u202f000", "1e4"])
def test_a_count_may_mark_its_thousands(text):
    assert SDELab(samples=text).state.samples == 10_000


@pytest.mark.parametrize(("name", "text"), [("samples", "10,5"), ("samples", "0,100"), ("sigma", "1,000")])
def test_a_comma_that_may_be_a_decimal_mark_is_refused(name, text):
    with pytest.raises(ValueError, match="number such as"):
        SDELab(**{name: text})


@pytest.mark.parametrize(
    ("drift", "offered"),
    [
        ("-kx", "-k*x"),
        ("F - sinx", "F - sin(x)"),
        ("-gammax + Asinwt", "-gamma*x + A*sin(w*t)"),
        ("2ax² - 1/kx + e^-bt", "2a*x² - 1/(k*x) + e^-(b*t)"),
        ("-tanh2x + 1e3kx", "-tanh(2*x) + 1e3k*x"),
        ("-k*(x - x0)/kT + rate*tau + decay + beta + max(x, 0)", None),
        ("-kx +", None),
    ],
)
def test_a_name_that_looks_like_a_product_is_offered_as_one(drift, offered):
    lab = SDELab(drift=drift)
    items = {item.key: item for root in lab.controls() if root for item in root.walk()}
    assert ("mend:drift" in items) == ("misread:drift" in items) == bool(offered)
    if offered:
        items["mend:drift"].handle(None)
        assert lab.state.drift == offered
