import numpy as np
import pytest
from scipy import stats

from psdviz.spikes import (
    DampedTones,
    Fejer,
    Spikes,
    VariableBlur,
    admissibility,
    blasso,
    experiment,
    layout,
    precertificate,
    studies,
)
from psdviz.spikes.operators.consistency import fault_of

DOMAIN, DENSE = [(0, 1), (0.02, 0.2)], np.linspace(-15, 16, 8000)
# Each with the a and b of its metric, (a dx² + b dw²)/w².
OPERATORS = {
    "gaussian": (VariableBlur(DOMAIN, samples=DENSE), 1 / 2, 1 / 2),
    "lorentzian": (VariableBlur(DOMAIN, samples=DENSE, shape="lorentzian"), 1 / 2, 1 / 4),
    "tones": (DampedTones(np.arange(0, 300, 0.04), DOMAIN), np.pi**2, 1 / 4),
}
each = pytest.mark.parametrize(("op", "a", "b"), OPERATORS.values(), ids=OPERATORS)
P, Q = np.random.default_rng(0).uniform([0.3, 0.03], [0.7, 0.15], (2, 6, 2))


@each
def test_the_geometry_is_the_hyperbolic_one(op, a, b):
    squares = a / b * (P - Q)[:, 0] ** 2 + (P - Q)[:, 1] ** 2
    right = b**0.5 * np.arccosh(1 + squares / (2 * P[:, 1] * Q[:, 1]))
    assert op.distance(P, Q) == pytest.approx(right, rel=1e-12)
    assert op.metric(P) == pytest.approx(np.diag([a, b]) / P[:, 1, None, None] ** 2, rel=1e-6)
    assert op.distance(op.ball(P[0], 3), P[0]) == pytest.approx(3)  # Far beyond the domain.
    path = op.geodesic(P[0], Q[0])
    assert path[[0, -1]] == pytest.approx(np.array([P[0], Q[0]]))
    assert op.distance(path[:-1], path[1:]) == pytest.approx(right[0] / (len(path) - 1))
    with pytest.raises(ValueError, match="curved"):
        op.to_flat(P)


def test_a_flat_geodesic_takes_the_short_way_round():
    assert Fejer(30).geodesic(0.9, 0.1)[[0, 32, -1], 0] == pytest.approx([0.9, 1, 1.1])


@each
def test_dense_features_have_the_limit_kernel_and_its_precertificate(op, a, b):
    assert fault_of(op) is None
    assert op.kernel(P, Q) == pytest.approx(op.kernel(P, Q, limit=True), abs=6e-3)
    truth = Spikes([[0.2, 0.03], [0.7, 0.1]], [1, -1])
    assert precertificate(op, truth)(P) == pytest.approx(precertificate(op, truth, limit=True)(P), abs=0.01)
    assert admissibility(op).admissible


def test_a_feature_is_its_density_at_unit_norm():
    density = stats.cauchy.pdf(DENSE, 0.4, 0.05)
    assert OPERATORS["lorentzian"][0].features([0.4, 0.05])[:, 0] == pytest.approx(
        density / np.linalg.norm(density), rel=1e-4
    )


@pytest.mark.parametrize("shape", ["gaussian", "lorentzian"])
def test_a_narrow_line_on_a_broad_one_is_recovered(shape):
    op = VariableBlur([(0, 1), (0.004, 0.2)], m=600, shape=shape)
    assert experiment(op, Spikes([[0.4, 0.006], [0.4, 0.1]], [1, 1]), 1e-3, kind="positive").certified


def test_no_grid_lasso_beats_the_solver():
    import cvxpy

    op, rng = VariableBlur([(0, 1), (0.03, 0.2)], m=50), np.random.default_rng(0)
    y = op.measure(Spikes([[0.3, 0.05], [0.4, 0.12]], [1, -1])) + rng.normal(0, 0.01, op.m)
    grid = np.stack(np.meshgrid(np.linspace(0, 1, 80), np.geomspace(0.03, 0.2, 12)), -1).reshape(-1, 2)
    a = cvxpy.Variable(len(grid))
    best = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum_squares(op.features(grid) @ a - y) / 2 + 0.05 * cvxpy.norm1(a))
    )
    result = blasso(op, y, 0.05)
    assert result.converged
    assert 0.99 * best.solve(solver="CLARABEL") < result.objective < best.value


@pytest.mark.parametrize("name", ["even", "pair", "cluster", "random"])
def test_layouts_keep_their_separation(name):
    op = VariableBlur([(0, 1), (0.004, 0.2)], m=600)
    least = op.separation(layout(op, name, count=3, separation=2.5, rng=0))
    assert least == pytest.approx(2.5) if name in ("even", "pair") else least >= 2.5


def test_one_fisher_rao_threshold_holds_in_both_directions():
    op = VariableBlur([(0, 1), (0.004, 0.2)], m=600, shape="lorentzian")
    beside, above = studies.separation_threshold(op, [0, 90]).rows
    assert [beside["threshold"], above["threshold"]] == pytest.approx([1.8, 1.8], abs=0.06)
    assert above["euclidean"] > 3 * beside["euclidean"]
    assert studies.separation_threshold(Fejer(30)).rows[0]["threshold"] == pytest.approx(1.43, abs=0.03)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: VariableBlur([(0, 1), (0, 1)], m=9), "above 0"),
        (lambda: VariableBlur([(0, 1)], m=9), "pair per axis"),
        (lambda: VariableBlur(DOMAIN), "either m or samples"),
        (lambda: DampedTones([1, 1], DOMAIN), "different times"),
        (lambda: OPERATORS["tones"][0].distance([0.5, -1], [0.5, 1]), "undefined"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()
