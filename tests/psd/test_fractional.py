import numpy as np
import pytest

from psdviz import PSDModel
from psdviz._core.lattice import lattice_points

MATRIX = [[1, -0.6], [-0.6, 0.8]]
LINE = PSDModel([-0.5, 0.7], 1.3, MATRIX)
X = np.linspace(-3, 3, 13)


def by_fourier(model, s, cells, length):
    """On a periodic box so long that the images hardly matter; the points and the values near the middle."""
    axis = (np.arange(cells) - cells // 2) * length / cells
    points = lattice_points([axis] * model.dim)
    waves = lattice_points([2 * np.pi * np.fft.fftfreq(cells, length / cells)] * model.dim)
    shape = (cells,) * model.dim
    symbol = np.square(waves).sum(axis=1).reshape(shape) ** s
    values = np.fft.ifftn(symbol * np.fft.fftn(model(points).reshape(shape))).real.ravel()
    near = np.abs(points).max(axis=1) < 1.5
    return points[near], values[near]


@pytest.mark.parametrize("s", [0.5, 0.8, 1.0])
@pytest.mark.parametrize(
    ("model", "cells", "length"),
    [
        (LINE, 2**14, 2000),
        (PSDModel([[0, 0], [0.5, -0.4]], 1.0, MATRIX), 512, 100),
        (PSDModel([[0, 0], [0.5, -0.4]], [0.6, 1.4], MATRIX), 512, 100),
    ],
    ids=["line", "plane", "unequal bandwidths"],
)
def test_closed_form_matches_the_fourier_multiplier(model, cells, length, s):
    points, expected = by_fourier(model, s, cells, length)
    np.testing.assert_allclose(model.fractional_laplacian(points, s), expected, atol=2e-5)


@pytest.mark.parametrize("method", ["gaussian", "bochner"])
def test_estimators_converge_as_the_root_of_the_draws(method):
    exact, counts = LINE.fractional_laplacian(X, 0.7), [100, 1000, 10_000]

    def error(draws):
        runs = [LINE.fractional_laplacian(X, 0.7, method=method, draws=draws, rng=seed) for seed in range(30)]
        return np.sqrt(np.mean(np.square(runs - exact)))

    slope = np.polyfit(np.log(counts), np.log([error(draws) for draws in counts]), 1)[0]
    assert slope == pytest.approx(-0.5, abs=0.08)


def test_bochner_takes_another_kernel():
    # Laplace frequencies give k = 1/(1 + u²), so f = k² and −f″ = (4 − 20u²)/(1 + u²)⁴.
    estimate = PSDModel([0], 1, [[1]]).fractional_laplacian(
        X, 1, method="bochner", draws=400_000, spectral_law=lambda rng, n: rng.laplace(size=(n, 1)), rng=0
    )
    np.testing.assert_allclose(estimate, (4 - 20 * X**2) / (1 + X**2) ** 4, atol=0.06)
