"""The BLASSO's optimal value by cvxpy, and a user-defined operator."""

import numpy as np

from psdviz.spikes import GaussianFourier, Operator


def grid(op, step):
    sides = [np.linspace(low, high, int(np.ceil((high - low) / step)) + 1) for low, high in op.box]
    return op.from_chart(np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, op.dim))


def sdp_objective(op, y, lam):
    """The dual for a 1-D Fejér operator and complex amplitudes, with |η| ≤ 1 as a bounded-real-lemma SDP."""
    import cvxpy as cp

    size = 2 * op.fc + 1
    samples = op.features(np.arange(size) / size)
    to_coefficients = np.fft.fftshift(np.fft.fft(samples.conj().T, axis=0), axes=0) / size
    dual, block = cp.Variable(len(y), complex=True), cp.Variable((size + 1, size + 1), hermitian=True)
    constraints = [block >> 0, block[size, size] == 1, block[:size, size] == to_coefficients @ dual]
    constraints += [cp.trace(block[: size - lag, lag:size]) == (lag == 0) for lag in range(size)]
    objective = cp.Maximize(cp.real(y.conj() @ dual) - lam / 2 * cp.sum_squares(dual))
    return lam * cp.Problem(objective, constraints).solve(solver="CLARABEL")


def grid_objective(op, y, lam, kind, step):
    """The Lasso on a grid, which is never below the BLASSO."""
    import cvxpy as cp

    features = op.features(grid(op, step))
    weights = cp.Variable(features.shape[1], complex=kind == "complex", nonneg=kind == "positive")
    objective = cp.sum_squares(features @ weights - y) / (2 * lam) + cp.norm1(weights)
    return lam * cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")


class Cubed(Operator):
    """A Gaussian Fourier operator on [1, 2], seen through the coordinate x³."""

    def __init__(self, base=None, bounded=True):
        super().__init__([(1, 8)])
        self.base = base or GaussianFourier(0.02**2, [(1, 2)], m=100, rng=0)
        self.rates, self.has_bound = 0.02 * self.base.frequencies.T, bounded

    def to_chart(self, x):
        return np.cbrt(x) / 0.02

    def from_chart(self, u):
        return (0.02 * u) ** 3

    def jet(self, u):
        values = np.exp(1j * u @ self.rates) / np.sqrt(self.rates.size)
        return values, (1j * self.rates * values)[:, None], (-(self.rates**2) * values)[:, None, None]

    def curvature_bound(self):
        return self.rates**2 / np.sqrt(self.rates.size) if self.has_bound else None
