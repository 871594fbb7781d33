"""The closed forms of a PSD model, against its definition and against quadrature."""

import numpy as np
import pytest
from scipy import integrate

from psdviz import PSDModel
from psdviz._core.lattice import lattice_points
from psdviz.psd.lattice import LatticeModel


def scattered(dim, seed=0):
    rng = np.random.default_rng(seed)
    factor = rng.standard_normal((7, 3))
    return PSDModel(rng.uniform(-1, 1, (7, dim)), rng.uniform(0.8, 2, dim), factor @ factor.T)


def on_lattice(dim, seed=0):
    rng = np.random.default_rng(seed)
    axes = [np.linspace(-1, 1, 4 + axis) for axis in range(dim)]
    return LatticeModel(axes, rng.uniform(1.5, 3, dim), rng.standard_normal((*map(len, axes), 2)))


@pytest.fixture(params=[(build, dim) for build in (scattered, on_lattice) for dim in (1, 2, 3)])
def model(request):
    build, dim = request.param
    return build(dim)


def by_definition(model, points):
    kernels = np.exp(-np.square(points[:, None] - model.centres) @ model.eta)
    return np.einsum("ni,ij,nj->n", kernels, model.matrix, kernels)


def quadrature(box):
    nodes, weights = np.polynomial.legendre.leggauss(48)
    box = np.array(box, dtype=float)
    points = lattice_points([low + (nodes + 1) * (high - low) / 2 for low, high in box])
    return points, lattice_points([weights * (high - low) / 2 for low, high in box]).prod(axis=1)


def some_points(dim):
    return np.random.default_rng(1).uniform(-1.5, 1.5, (20, dim))


def test_values_follow_the_definition(model):
    points = some_points(model.dim)
    np.testing.assert_allclose(model(points), by_definition(model, points), rtol=1e-9)


def test_integral_and_moments_match_quadrature(model):
    points, weights = quadrature([(-4.5, 4.5)] * model.dim)
    masses = weights * model(points)
    assert model.integral() == pytest.approx(masses.sum(), rel=1e-6)
    np.testing.assert_allclose(model.mean(), np.average(points, 0, masses), atol=1e-6)
    np.testing.assert_allclose(model.cov(), np.cov(points.T, aweights=masses, ddof=0), atol=1e-6)


def test_integral_over_a_box(model):
    box = [(-0.3, 1.1), (-2, 0.2), (0, 0.5)][: model.dim]
    points, weights = quadrature(box)
    assert model.integral(box) == pytest.approx(weights @ model(points), rel=1e-7)


def test_derivatives_match_differences(model):
    points, step = some_points(model.dim), 1e-4 * np.eye(model.dim)[-1]
    ahead, here, behind = (by_definition(model, points + way * step) for way in (1, 0, -1))
    orders = np.eye(model.dim, dtype=int)[-1]
    np.testing.assert_allclose(model.derivative(points, orders), (ahead - behind) / 2e-4, atol=1e-5)
    np.testing.assert_allclose(
        model.derivative(points, 2 * orders), (ahead - 2 * here + behind) / 1e-8, atol=1e-4
    )


@pytest.mark.parametrize("build", [scattered, on_lattice])
def test_marginals_and_slices_are_psd_models(build):
    model, u = build(2), np.array([-0.7, 0.1, 1.2])
    integrals = [integrate.quad(lambda x, y=y: model([x, y])[0], -8, 8)[0] for y in u]
    np.testing.assert_allclose(model.marginal(1)(u), integrals, rtol=1e-8)
    np.testing.assert_allclose(model.slice(0, 0.3)(u), model(np.c_[np.full(3, 0.3), u]), rtol=1e-10)
    for derived in (model.marginal(1), model.slice(0, 0.3)):
        assert np.linalg.eigvalsh(derived.matrix)[0] > -1e-10


@pytest.mark.parametrize(
    ("centres", "eta", "matrix", "cause"),
    [
        ([0, 1], 1, [[1, 2], [2, 1]], "positive semi-definite"),
        ([0, 1], 1, [[1, 1], [0, 1]], "symmetric"),
        ([0, 1], 1, np.eye(3), "a row per centre"),
        ([0, 1], 0, np.eye(2), "eta"),
        ([0, np.nan], 1, np.eye(2), "NaN"),
    ],
)
def test_bad_models_are_refused(centres, eta, matrix, cause):
    with pytest.raises(ValueError, match=cause):
        PSDModel(centres, eta, matrix)
