"""Coupled axes with walls and a sigma that depends on both, against plain finite volumes."""

import numpy as np
import sympy
from scipy import sparse, stats
from scipy.sparse.linalg import splu

from benchmarks.random_equations.case import SHARES, Case
from benchmarks.random_equations.truths import Truth
from psdviz import Absorbing, Reflecting

CELLS = (40, 80, 160)


def coupled_plane(rng):
    a, b, c, d = rng.uniform(-1, 1, 4).round(2)
    drift = [f"{a} - X + {b}*sin(Y)", f"-Y + {c}*X"]
    sigma = [f"0.8 + {d / 4}*tanh(Y)", f"0.6*sqrt(1 + {abs(b)}*X**2/(1 + X**2))"]
    kind, t_end = [Absorbing, Reflecting, None][rng.integers(3)], rng.uniform(0.3, 1.2)
    box, start = np.array([[-1.2, 1.2] if kind else [-4, 4], [-3.5, 3.5]]), ([0.1 * d, 0.3], 0.2)

    def truths():
        runs = [_marginals(drift, sigma, box, kind is Absorbing, start, t_end, n) for n in CELLS]
        return [
            [_extrapolated(box[axis], *(run[k][axis] for run in runs)) for axis in (0, 1)]
            for k in range(len(SHARES))
        ]

    walls = ((kind, {"low": -1.2, "high": 1.2}, 0),) if kind else ()
    return Case(drift, sigma, [(1, *start)], t_end, truths, walls=walls)


def _extrapolated(ends, coarse, middle, fine):
    """Each CDF starts at the mass that the low wall took."""
    rough, best = (4 * middle[::2] - coarse) / 3, (4 * fine[::2] - middle) / 3
    left = best[-1] - best[0]
    error = np.abs(best[::2] - rough).max() / 4 / left
    return Truth(np.linspace(*ends, len(best)), (best - best[0]) / left, error, (best[0], 1 - best[-1]))


def _marginals(drift, sigma, box, absorbs, start, t_end, n):
    """Central fluxes, and Crank–Nicolson steps that shrink with the cells."""
    faces, widths = np.linspace(*box.T, n + 1).T, np.ptp(box, axis=1) / n
    middles, rates = (faces[:, 1:] + faces[:, :-1]) / 2, 0
    for axis, width in enumerate(widths):
        velocity, noise = (sympy.lambdify(sympy.symbols("X Y"), part[axis]) for part in (drift, sigma))
        at_faces = np.meshgrid(*(faces[a] if a == axis else middles[a] for a in (0, 1)), indexing="ij")
        mean, slope = (
            sparse.diags_array(pair, offsets=[0, -1], shape=(n + 1, n)).tolil()
            for pair in ([0.5, 0.5], [1.0, -1.0])
        )
        mean[[0, -1]] = 0
        slope[[0, -1]] *= 2 * (absorbs and axis == 0)

        def along(matrix, axis=axis):
            return sparse.kron(*[matrix, sparse.eye_array(n)][:: 1 - 2 * axis], format="csr")

        diffusion = sparse.diags_array(np.ravel(noise(*np.meshgrid(*middles, indexing="ij")) ** 2 / 2))
        flux = (
            sparse.diags_array(velocity(*at_faces).ravel()) @ along(mean) - along(slope) @ diffusion / width
        )
        rates = (
            rates - along(sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n, n + 1))) @ flux / width
        )
        if axis == 0:
            to_the_low_wall = -flux[:n].sum(axis=0) / width
    masses = np.outer(*np.diff(stats.norm.cdf(faces, np.array(start[0])[:, None], start[1]))).ravel()
    steps, identity, lost, found = 2 * n, sparse.eye_array(n * n), 0.0, []
    masses, half = masses / masses.sum(), splu((identity - t_end / steps / 2 * rates).tocsc())
    for step in range(1, steps + 1):
        halfway = half.solve(masses)
        masses, lost = 2 * halfway - masses, lost + t_end / steps * to_the_low_wall @ halfway
        if step in np.round(SHARES * steps):
            found.append([lost + np.r_[0, masses.reshape(n, n).sum(axis=1 - a).cumsum()] for a in (0, 1)])
    return found
