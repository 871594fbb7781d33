import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psdviz import SDE, Brownian, Point
from psdviz.sde import InputError, free_parameters
from tests.sde.laws import double_well

X, T = np.linspace(0.2, 1.8, 9), 0.7
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def value(text, **parameters):
    return double_well(text, **parameters).drift_at(X, T)[:, 0]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("x - x^3", X - X**3),
        ("x − x³", X - X**3),
        ("\ufeff 2x\u00a0–\tX**3\r\n", 2 * X - X**3),
        ("x(1 - x^2)", X - X**3),
        ("(1 - x)(1 + x)", 1 - X**2),
        ("-x^2*x", -(X**3)),
        ("2^x^2", 2 ** (X**2)),
        ("x^-2 + x⁻¹", X**-2 + 1 / X),
        ("-5e-1·x + sin(π t)", -0.5 * X + np.sin(np.pi * T)),
        ("-np.tanh(x) × Ln(x)", -np.tanh(X) * np.log(X)),
        ("½x + √x", X / 2 + np.sqrt(X)),
        ("|x - 1| - 2|x|", np.abs(X - 1) - 2 * X),
        ("e^(-x) + 2e-1x", np.exp(-X) + 0.2 * X),
        ("max(x, 1) + step(x - 1.1)", np.maximum(X, 1) + (X > 1.1)),
        ("[x + 1]/{2x}", (X + 1) / (2 * X)),
        ("ｘ＋１", X + 1),
        ("3", 3 + 0 * X),
    ],
)
def test_formulas_as_people_type_them(typed, expected):
    np.testing.assert_allclose(value(typed), expected, atol=1e-14)


@pytest.mark.parametrize("name", ["T", "E", "I", "gamma", "lambda", "X", "e", "μ", "k_1", "beta"])
def test_any_name_can_be_a_parameter(name):
    np.testing.assert_allclose(value(f"{name}*x", **{name: 2.5}), 2.5 * X)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        ("x -", "ends too early"),
        ("(x", "is missing"),
        ("k*x", "k has no value"),
        ("xt", "run of letters"),
        ("-y", "only axes are x"),
        ("-0,5*x", "decimals with a point"),
        ("-1/2x", "ambiguous"),
        ("e^2x", "ambiguous"),
        ("sin x", "needs brackets"),
        ("foo(x)", "no function foo"),
        ("dx = -x", "right-hand side"),
        (r"\sin(x)", "LaTeX"),
        ("x.real", "point"),
        ("__import__('os')", "not allowed"),
        ("9**9**9**9*x", "too large"),
        ("x^1000", "limit of ±100"),
        ("(" * 400 + "x" + ")" * 400, "nested"),
        ("x+" * 600 + "x", "limit of 1,000"),
    ],
)
def test_refusals_name_their_cause(typed, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        double_well(typed)
    assert refusal.value.argument == "drift"


def test_the_equation_is_shown_as_understood():
    assert str(double_well("2X - x**3")) == "dX = (2·x − x³) dt + 1 dW"
    assert free_parameters(["b*y", "a*sin(pi*t) - b*x"]) == ["b", "a"]


def _joined(parts):
    (left, a), (sign, operation), (right, b) = parts
    return f"({left}){sign}({right})", operation(a, b)


def _applied(parts):
    (pattern, function), (inner, a) = parts
    return pattern.format(inner), function(a)


SIGNS = [("+", np.add), (" − ", np.subtract), ("*", np.multiply), ("·", np.multiply), ("", np.multiply)]
CALLS = [
    ("sin({})", np.sin),
    ("np.tanh({})", np.tanh),
    ("-({})", np.negative),
    ("({})²", np.square),
    ("|({})|", np.abs),
]
leaves = st.sampled_from([("x", X), ("t", T), ("π", np.pi)]) | st.floats(0, 3).map(lambda v: (repr(v), v))
formulas = st.recursive(
    leaves,
    lambda inner: (
        st.tuples(inner, st.sampled_from(SIGNS), inner).map(_joined)
        | st.tuples(st.sampled_from(CALLS), inner).map(_applied)
    ),
    max_leaves=8,
)


@seeded
@given(formulas)
def test_a_formula_has_the_value_of_its_tree_and_so_has_its_shown_text(formula):
    text, expected = formula
    for spelling in (text, double_well(text).formulas[0].text):
        np.testing.assert_allclose(value(spelling), expected + 0 * X, rtol=1e-7, atol=1e-7)


PIECES = [*"xt0129.e+-*/^()[]|,√²⁻π½ ", "**", "sin", "max", "exp", "np.", "1e999", "log"]


@seeded
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert value(text).shape == X.shape


@pytest.mark.parametrize("spelling", ["x2", "x_2", "x_{2}", "X_2", "x₂"])
@pytest.mark.parametrize("dim", [2, 5])
def test_an_axis_in_any_spelling(spelling, dim):
    formulas = [f"-3{spelling}"] * dim
    assert bool(free_parameters(formulas)) == (dim <= 3)
    assert SDE(formulas, Brownian(1), Point([0] * dim)).drift_at([np.arange(dim)])[0, 0] == -3


@pytest.mark.parametrize("spelling", ["x[2]", "x(2)"])
def test_an_index_that_could_count_from_0_or_1_is_refused(spelling):
    with pytest.raises(InputError, match="Write x2 or x3 for the axis"):
        SDE([spelling] * 5, Brownian(1), Point([0] * 5))
    assert SDE(spelling, Brownian(1), Point(0)).drift_at([3]).item() == 6
