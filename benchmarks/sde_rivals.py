"""Grid solvers on a box that was chosen by hand. They give values on a grid at one time, and no sampler."""

import time
from functools import partial

import numpy as np
import pde
from scipy import fft, linalg

from benchmarks.sde_problems import DOUBLE_WELL, DUFFING, T_END
from benchmarks.table import Row, seconds
from psdviz import solve
from psdviz._core.lattice import lattice_points
from psdviz.sde import cdf_distance, reference
from psdviz.sde.results.plain_laws import FourierLaw

HALF = 3.2


def periodic(cells):
    return np.linspace(-HALF, HALF, cells, endpoint=False), 2j * np.pi * fft.fftfreq(cells, 2 * HALF / cells)


def fourier_double_well(cells=40):
    x, waves = periodic(cells)
    first, second = (linalg.circulant(fft.ifft(waves**order).real) for order in (1, 2))
    return linalg.expm(T_END * (second / 2 - first * (x - x**3))) @ DOUBLE_WELL.initial.pdf(x), 0


def fourier_duffing(cells=32, steps=24):
    """Strang splitting, in which each part is exact in Fourier space; friction goes with the y part."""
    (x, waves), dt = periodic(cells), T_END / steps
    first, second = (linalg.circulant(fft.ifft(waves**order).real) for order in (1, 2))
    friction = linalg.expm(dt / 2 * (second / 4 + first * x / 2)).T
    glide, kick = np.exp(-dt / 2 * np.outer(waves, x)), np.exp(-dt * np.outer(x - x**3, waves))
    density = DUFFING.initial.pdf(lattice_points([x, x])).reshape(cells, cells)
    for _ in range(steps):
        density = fft.ifft(glide * fft.fft(density, axis=0), axis=0).real @ friction
        density = fft.ifft(kick * fft.fft(density)).real @ friction
        density = fft.ifft(glide * fft.fft(density, axis=0), axis=0).real
    return density, 0


def py_pde(sde, right_side, cells, dt):
    """A call that runs the compiled stepper, and the seconds that compiling took."""
    grid, started = pde.CartesianGrid([(-HALF, HALF)] * sde.dim, cells), time.perf_counter()
    start = pde.ScalarField(grid, sde.initial.pdf(grid.cell_coords.reshape(-1, sde.dim)).reshape(grid.shape))
    stepper = pde.solvers.RungeKuttaSolver(pde.PDE({"p": right_side}, bc={"value": 0})).make_stepper(
        start, dt
    )

    def run():
        state = start.copy()
        stepper(state, 0, T_END)
        return state.data, HALF / cells

    run()
    return run, time.perf_counter() - started


def rows():
    for name, sde, fourier, right_side, cells, dt in (
        ("Double well", DOUBLE_WELL, fourier_double_well, "laplace(p)/2 - d_dx((x - x**3)*p)", 96, 4e-3),
        (
            "Duffing",
            DUFFING,
            fourier_duffing,
            "d2_dy2(p)/4 - y*d_dx(p) - d_dy((x - x**3 - y/2)*p)",
            112,
            3e-3,
        ),
    ):
        ours, truth = seconds(partial(solve, sde, T_END), 9), reference(sde, T_END).at(T_END)
        stepped, compiling = py_pde(sde, right_side, cells, dt)
        for rival, run, extra in (
            ("Fourier grid", fourier, ""),
            ("py-pde", stepped, f"; compiling takes it {compiling:.0f} s more"),
        ):
            density, offset = run()
            law = FourierLaw(np.array([[-HALF, HALF]] * sde.dim) + offset, density)
            error = max(cdf_distance(law.marginal(axis), truth.marginal(axis)) for axis in range(sde.dim))
            yield Row(
                f"{name} to 1e-03", ours, rival, seconds(run), note=f"its CDF error is {error:.0e}{extra}"
            )
