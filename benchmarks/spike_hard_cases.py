"""Seeded hard problems for the BLASSO: no separation, few measurements, λ down to 1e-6.

Each result's gap is recomputed from the operator's features alone, on a fine grid polished by SciPy.
"""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import ndimage, optimize

from benchmarks.table import Row
from psdviz._core.threads import one_blas_thread
from psdviz.spikes import Fejer, GaussianFourier, Laplace, MixtureSketch, Spikes, blasso

CASES = 1000


def hard_case(seed):
    """The arguments of `blasso`. One case in five is two-dimensional."""
    rng = np.random.default_rng(seed)
    dim, m, count = 1 + (seed % 5 == 4), int(rng.integers(3, 60)), int(rng.integers(1, 9))
    cov, unit = (0.03**2 if dim == 1 else np.array([[0.02, 0.008], [0.008, 0.01]])), [(0, 1)] * dim
    op = [
        lambda: Fejer(2 * int(rng.integers(2, 16 if dim == 1 else 4)), dim=dim, m=m, rng=rng),
        lambda: GaussianFourier(cov, unit, m=m, rng=rng),
        lambda: MixtureSketch(cov, unit, m=m, rng=rng),
        lambda: Laplace(1, [(0, 1000)] * dim, m=m, rng=rng, sampling=rng.choice(["log", "random"])),
    ][seed % 4]()
    u = rng.uniform(*op.box.T, (count, dim))
    u[-1] = op.confine(u[0] + 10 ** rng.uniform(-2, 0) * rng.standard_normal(dim))
    kind = rng.choice(["real", "complex", "positive"])
    signs = {
        "real": rng.choice([-1, 1], count),
        "complex": np.exp(2j * np.pi * rng.random(count)),
        "positive": 1,
    }
    lam = 10 ** rng.uniform(-6, -1)
    y = op.measure(Spikes(op.positions(u), signs[kind] * rng.uniform(0.2, 2, count)))
    return op, y + rng.choice([0, 0.3, 3]) * lam * rng.standard_normal(m) / np.sqrt(m), lam, kind


def independent_gap(op, y, lam, kind, spikes):
    """A lower estimate of the relative duality gap at the dual point that the solver claims."""
    residual = y - op.features(spikes.positions) @ spikes.amplitudes

    def height(u):
        eta = op.features(op.from_chart(np.atleast_2d(u))).conj().T @ residual / lam
        return {"complex": np.abs(eta), "real": np.abs(eta.real), "positive": eta.real}[kind]

    sides = [np.linspace(low, high, 4001 if op.dim == 1 else 151) for low, high in op.box]
    grid = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1)
    heights = height(grid.reshape(-1, op.dim)).reshape(grid.shape[:-1])
    peaks = heights == ndimage.maximum_filter(heights, 3, mode="nearest")
    highest = max(heights.max(), 1.0)
    for start in grid[peaks][np.argsort(-heights[peaks])[:12]]:
        highest = max(highest, -optimize.minimize(lambda u: -height(u)[0], start, bounds=op.box).fun)
    primal = np.linalg.norm(residual) ** 2 / 2 + lam * np.abs(spikes.amplitudes).sum()
    dual = np.vdot(y, residual).real / highest - np.linalg.norm(residual / highest) ** 2 / 2
    return (primal - dual) / primal if primal else 0.0


def outcome(seed):
    """Whether the solver converged, the gap that it claims, the independent gap, and its processor time."""
    op, y, lam, kind = hard_case(seed)
    with warnings.catch_warnings(action="ignore"), one_blas_thread:
        started = time.process_time()
        result = blasso(op, y, lam, kind=kind)
        seconds = time.process_time() - started
        return result.converged, result.gap, independent_gap(op, y, lam, kind, result.spikes), seconds


def rows():
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        converged, _, gaps, times = map(
            np.array, zip(*pool.map(outcome, range(CASES), chunksize=5), strict=True)
        )
    false = (converged & (gaps > 1e-6)).sum()
    yield Row(
        f"BLASSO on {CASES:,} hard cases, median",
        float(np.median(times)),
        target="none falsely converged",
        note=f"{converged.sum()} converged, {false} of them falsely; slowest {max(times):.1f} s",
    )
