import numpy as np
import pytest
from scipy import stats

from psdviz._core.lattice import lattice_points
from psdviz.spikes import (
    Blur,
    Fejer,
    GaussianFourier,
    Laplace,
    MixtureSketch,
    Operator,
    Spikes,
    Tones,
    blasso,
    precertificate,
)
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.operators.base import scatter
from psdviz.spikes.search import bound_height, climb
from tests.spikes.oracles import Cubed

COV = np.array([[4, 1.5], [1.5, 2]]) * 1e-3
SQUARE = [(0, 1)] * 2
MANY = {
    "fejer": (lambda: Fejer(10, dim=2), 1e-9),
    "fejer, drawn": (lambda: Fejer(10, dim=2, m=40_000, rng=0), 0.03),
    "gaussian": (lambda: GaussianFourier(COV, [(-3, -2), (5, 6)], m=40_000, rng=0), 0.03),
    "mixture": (lambda: MixtureSketch(COV, SQUARE, m=40_000, rng=0), 0.03),
    "laplace": (lambda: Laplace([1, 0.5], [(0, 1e3)] * 2, m=1000), 0.04),
    "laplace, drawn": (lambda: Laplace(1, [(0, 5)] * 2, m=40_000, rng=0, sampling="random"), 0.06),
}


def nearby(op, count=20):
    rng = np.random.default_rng(1)
    u = scatter(op.box.mean(axis=1)[:, None] + [-0.4, 0.4], count, rng)
    return op.positions(u), op.positions(op.confine(u + 0.7 * rng.standard_normal(u.shape)))


@pytest.mark.parametrize(("build", "slack"), MANY.values(), ids=MANY)
def test_many_features_give_the_limit_kernel_and_its_metric(build, slack):
    op = build()
    x, x2 = nearby(op)
    assert np.abs(op.kernel(x, x2) - op.kernel(x, x2, limit=True)).max() < slack
    # The metric is ∇₁∇₂K on the diagonal.
    steps = 1e-4 / np.sqrt(np.diag(op.metric(x[0])[0]))
    slopes = (op.features(x[0] + np.diag(steps)) - op.features(x[0] - np.diag(steps))) / (2 * steps)
    assert (slopes.conj().T @ slopes).real * np.outer(steps, steps) == pytest.approx(
        op.metric(x[0])[0] * np.outer(steps, steps), abs=1e-8 * (2 * slack + 1e-6)
    )


@pytest.mark.parametrize("build", [build for build, _ in MANY.values()], ids=MANY)
def test_derivatives_flat_coordinates_and_balls(build):
    op = build().redraw(50, 0)
    x, x2 = nearby(op)
    assert Operator.fault.func(op) is None
    assert op.from_flat(op.to_flat(x)) == pytest.approx(x)
    assert op.distance(x, x2) == pytest.approx(np.linalg.norm(op.to_flat(x) - op.to_flat(x2), axis=1))
    assert op.distance(op.ball(x[0], 0.03), x[0]) == pytest.approx(0.03)


def test_closed_forms():
    gap = np.linspace(0.01, 0.4, 9)
    fejer = (np.sin(16 * np.pi * gap) / (16 * np.sin(np.pi * gap))) ** 4
    assert Fejer(30).kernel(0, gap, limit=True)[0] == pytest.approx(fejer, abs=1e-12)
    assert Fejer(30).distance(0.01, 0.99) == pytest.approx(0.02 * np.pi * np.sqrt(30 * 34 / 3))
    laplace = Laplace(2, [(0, 100)], m=30)
    assert laplace.distance(1, 21) == pytest.approx(np.log(23 / 3) / 2)
    assert laplace.kernel(1, 21, limit=True) == pytest.approx(2 * np.sqrt(3 * 23) / 26)
    assert laplace.metric(3) == pytest.approx(1 / 100)
    assert MixtureSketch(COV, SQUARE, m=5).metric([0, 0])[0] == pytest.approx(np.linalg.inv(4 * COV))


@pytest.mark.parametrize("m", [1, 7, 50, 101])
def test_the_laplace_quadrature_has_exactly_m_nodes(m):
    assert Laplace(1, [(0, 10), (0, 1e4)], m=m).features([1, 1]).shape == (m, 1)


def test_a_sketch_measures_the_mixture_and_streams():
    op, rng = MixtureSketch(COV, SQUARE, m=50, rng=0), np.random.default_rng(0)
    truth = Spikes([[0.2, 0.3], [0.7, 0.6]], [0.25, 0.75])
    data = rng.choice(truth.positions, 80_000, p=truth.amplitudes) + rng.multivariate_normal(
        [0, 0], COV, 80_000
    )
    assert np.linalg.norm(op.sketch(data) - op.measure(truth)) < 3 / np.sqrt(len(data))
    assert op.sketch(iter(np.array_split(data, 7))) == pytest.approx(op.sketch(data))


@pytest.mark.parametrize("bounded", [True, False])
def test_a_reparameterised_operator_changes_neither_recovery_nor_distances(bounded):
    cubed, truth = Cubed(bounded=bounded), Spikes([1.2, 1.27, 1.8], [1, -0.7, 1.2])
    base, moved = cubed.base, Spikes(truth.positions**3, truth.amplitudes)
    assert cubed.distance(moved.positions, 1.0) == pytest.approx(base.distance(truth.positions, 1.0))
    y = base.measure(truth) + np.random.default_rng(0).normal(0, 1e-4, base.m)
    ours, theirs = blasso(cubed, y, 0.01), blasso(base, y, 0.01)
    assert ours.converged
    assert ("estimated" in ours.message) != bounded
    assert ours.spikes.positions == pytest.approx(theirs.spikes.positions**3)
    assert ours.spikes.amplitudes == pytest.approx(theirs.spikes.amplitudes)
    eta, same = precertificate(cubed, moved), precertificate(base, truth)
    assert eta.nondegenerate
    assert eta.margins().eps2 == pytest.approx(same.margins().eps2)


def test_wrong_derivatives_in_a_subclass_are_caught():
    class Careless(Cubed):
        def jet(self, u):
            values, first, second = super().jet(u)
            return values, first, -second

    with pytest.raises(ValueError, match="second derivatives"):
        blasso(Careless(), np.ones(100), 0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Fejer(31), "fc must be even.*30 or 32"),
        (lambda: Fejer(200, dim=3), "give m to draw fewer"),
        (lambda: Fejer(30, m=0), "m must be"),
        (lambda: GaussianFourier([[1, 2], [2, 1]], SQUARE, m=5), "positive definite"),
        (lambda: GaussianFourier(-1, SQUARE, m=5), "variances above 0"),
        (lambda: GaussianFourier(np.eye(3), SQUARE, m=5), "2 × 2"),
        (lambda: Laplace(0, [(0, 1)], m=5), "alpha"),
        (lambda: Laplace(1, [(-1, 1)], m=5), "x ≥ 0"),
        (lambda: Laplace(1, [(0, 1)], m=5).features(-3), "undefined"),
        (lambda: Laplace(1, [(0, 1)], m=5).measure(Spikes([2], [1])), "at 2, outside the domain"),
        (lambda: Fejer(4, dim=2).measure(Spikes([0.1, 0.2], [1, 1])), r"shape \(n, 2\)"),
        (lambda: Fejer(4).distance([0, 1], [0, 1, 2]), "as many"),
        (lambda: Spikes([1, 2], [1, 2, 3]), "one row for each"),
        (lambda: Spikes([1], [np.nan]), "NaN"),
        (lambda: MixtureSketch(1, [(0, 1)], m=5).sketch([]), "no rows"),
        (lambda: precertificate(Cubed(), Spikes([2], [1]), limit=True), "no limit kernel"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


SAMPLED = {
    "gaussian": lambda: Blur([0.05, 0.08], SQUARE, m=3000),
    "lorentzian pixels": lambda: Blur(
        0.05, [(0, 1)], samples=np.linspace(-3, 4, 700), shape="lorentzian", binned=True
    ),
    "measured": lambda: Blur(None, [(0, 30)] * 2, samples=[np.arange(-9, 40)] * 2, shape=TILTED),
    "tones": lambda: Tones(np.random.default_rng(0).uniform(0, 3, 50), (-9, 9)),
}
TILTED = stats.multivariate_normal(cov=[[4, 1], [1, 3]]).pdf(np.mgrid[-9:10, -9:10].T)


@pytest.mark.parametrize("build", SAMPLED.values(), ids=SAMPLED)
def test_a_sampled_operators_shortcuts_agree_with_its_features(build):
    op, rng = build(), np.random.default_rng(0)
    x, _ = nearby(op)
    assert Operator.fault.func(op) is None
    assert np.diag(op.kernel(x, x)).real == pytest.approx(1, abs=1e-3)
    dual, axes = rng.normal(size=op.m), [np.linspace(*ends, 12) for ends in op.box]
    for u in (lattice_points(axes), scatter(op.box, 30, rng)):
        for quick, features in zip(op.adjoint(dual, u, np.zeros((1, op.dim))), op.jet(u), strict=True):
            assert quick == pytest.approx(features.conj() @ dual, abs=1e-9)
    for quick, features in zip(op.adjoint_on_grid(dual, axes, 2), op.jet(lattice_points(axes)), strict=True):
        assert quick == pytest.approx(features.conj() @ dual, abs=1e-9)


@pytest.mark.parametrize("build", SAMPLED.values(), ids=SAMPLED)
def test_a_sampled_operators_bound_holds_between_grid_points(build):
    op, rng = build(), np.random.default_rng(0)
    eta = FeatureField(op, rng.normal(size=op.m))
    highest = climb(eta, "complex", scatter(op.box, 400, rng))[1].max()
    assert bound_height(eta, "complex", 0.999 * highest).upper >= highest


def test_a_gaussian_blur_has_the_gaussian_kernel():
    op = Blur(0.05, [(0, 1)], m=80)
    assert op.kernel(0.5, 0.57) == pytest.approx(np.exp(-(0.07**2) / (4 * 0.05**2)))
    assert op.distance(0.5, 0.57) == pytest.approx(0.07 / (np.sqrt(2) * 0.05))
