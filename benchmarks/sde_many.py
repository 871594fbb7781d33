"""Chains of double wells in ten and twenty dimensions, beside simulation and a Langevin sampler."""

import time

import numpy as np

from benchmarks.sde_problems import MILLION, T_END
from benchmarks.table import Row, peak_megabytes, seconds
from psdviz import SDE, Brownian, Normal, solve, stationary

SPRING, DRAWS, COLD = 0.5, 100_000, 0.5
# Paths go in batches that stay in the cache.
BATCH = 4000


def chain(dim, sigma=1.0):
    def pulls(i):
        return "".join(f" + {SPRING}*(x{j} - x{i})" for j in (i - 1, i + 1) if 1 <= j <= dim)

    return SDE(
        [f"x{i} - x{i}^3{pulls(i)}" for i in range(1, dim + 1)], Brownian(sigma), Normal([-1] * dim, 0.4)
    )


def force(x):
    """On states (d, paths)."""
    total, stretch = x - x * x * x, SPRING * np.diff(x, axis=0)
    total[:-1] += stretch
    total[1:] -= stretch
    return total


def heun(dim, steps):
    rng, dt = np.random.default_rng(0), T_END / steps
    for _ in range(MILLION // BATCH):
        x = rng.normal(-1, 0.4, (dim, BATCH))
        for _ in range(steps):
            half = dt / 2 * force(x)
            x += half + rng.normal(0, np.sqrt(dt), x.shape)
            x += dt / 2 * force(x + half)


def langevin(start, dt, steps):
    """The seconds for an effective size of DRAWS, with Leimkuhler and Matthews' scheme and no rejections.

    Its chains start in equilibrium. The spread of their time averages gives the effective size, for the
    mean of the slowest axis. Chains that are short beside the mixing time overstate it, in its favour.
    """
    rng, x, sums = np.random.default_rng(0), start.T.copy(), 0.0
    kick, started = rng.standard_normal(x.shape), time.perf_counter()
    for _ in range(steps):
        kick, last = rng.standard_normal(x.shape), kick
        x += dt * force(x) + COLD * np.sqrt(dt) / 2 * (kick + last)
        sums = sums + x
    size = len(start) * (start.var(axis=0) / (sums / steps).var(axis=1)).min()
    return (time.perf_counter() - started) * DRAWS / size


def rows():
    def sample(dim):
        return solve(chain(dim), T_END).at(T_END).rvs(MILLION, rng=0)

    ten = seconds(lambda: sample(10), 3)
    note = f"peak memory {peak_megabytes(lambda: sample(10)):.0f} MB"
    yield Row(
        "Ten wells to 1e-03 and a million samples",
        ten,
        "64 Heun steps",
        seconds(lambda: heun(10, 64), 1),
        "4×",
        note,
    )
    note = f"peak memory {peak_megabytes(lambda: sample(20)):.0f} MB"
    yield Row("Twenty wells", seconds(lambda: sample(20), 1), "ten", ten, "at most 8× slower", note)
    cold = chain(10, COLD)
    start = stationary(cold).rvs(500, rng=0)
    yield Row(
        "100,000 draws from the stationary ten wells at σ = 0.5",
        seconds(lambda: stationary(cold).rvs(DRAWS, rng=0), 3),
        "Langevin",
        langevin(start, 0.1, 50_000),
        "20×",
    )
