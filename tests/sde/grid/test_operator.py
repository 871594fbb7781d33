"""The operator and the steppers on their own, against calculus and by their order of convergence."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from psdviz import SDE, Brownian, Normal, Stable
from psdviz.sde.equation.spaces import HalfLine, Line
from psdviz.sde.grid.steppers import stepper_for
from psdviz.sde.meshes.densities import cell_volume
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator import rates_of_change
from psdviz.sde.meshes.stencil import stencil

NOW = np.zeros(1)


def rate(sde, mesh, density, reach=4):
    return rates_of_change(sde, mesh, NOW, density[None], stencil(reach))[0, 0]


def slope(sizes, errors):
    return np.polyfit(np.log(sizes), np.log(errors), 1)[0]


@pytest.mark.parametrize("reach", [1, 2, 3])
def test_the_operator_on_a_line_converges_at_the_order_of_its_stencil(reach):
    def error(cells):
        x = np.linspace(-8, 8, cells)
        p = stats.norm.pdf(x)
        exact = (x * np.sin(x) - np.cos(x)) * p + (x**2 - 1) * p / 2
        sde = SDE("sin(x)", Brownian(1), Normal(0, 1))
        return np.abs(rate(sde, Mesh(Frame.identity(1), (x,)), p, reach) - exact).max()

    # Upwinding has one order less than the differences.
    assert -2 * reach - 0.1 < slope([200, 400], [error(200), error(400)]) < 1.1 - 2 * reach


def test_the_operator_in_the_plane_matches_calculus():
    grids = np.linspace(-7, 7, 70), np.linspace(-7, 7, 80)
    x, y = np.ix_(*grids)
    p, sigma = np.exp(-(x**2 + y**2) / 2), np.array([[1, 0], [0.5, 0.8]])
    (a, b), (_, c) = sigma @ sigma.T / 2
    exact = (x * y + 1 - y * (np.sin(x) + y) + a * (x**2 - 1) + 2 * b * x * y + c * (y**2 - 1)) * p
    sde = SDE(["y", "-sin(x) - y"], Brownian(sigma), Normal([0, 0], 1))
    np.testing.assert_allclose(rate(sde, Mesh(Frame.identity(2), grids), p, 10), exact, atol=1e-6)


def test_a_half_line_keeps_a_gamma_law_still():
    mesh = Mesh(replace(Frame.identity(1), spaces=(HalfLine(0, 1),)), (np.linspace(-7, 3.5, 300),))
    density = mesh.density_of(stats.gamma(4, scale=0.5), 0.0)
    change = rate(SDE("2 - x", Brownian("sqrt(x)"), Normal(2, 0.1)), mesh, density)
    assert np.abs(change[10:]).max() < 1e-5


@pytest.mark.parametrize("stretched", [False, True])
@pytest.mark.parametrize("dim", [1, 2])
def test_jumps_act_on_a_gaussian_as_the_closed_form_says(dim, stretched):
    alpha, scale, half = 1.4, 0.7, dim / 2
    mesh = Mesh(replace(Frame.identity(dim), stretched=stretched), (np.linspace(-8, 8, 161),) * dim)
    maps = [mesh.frame.local_map(axis, grid, 0.0) for axis, grid in enumerate(mesh.grids)]
    squares = sum(x**2 for x in np.ix_(*(one.x for one in maps)))
    volume = np.prod(np.meshgrid(*(one.jacobian + 0 * one.x for one in maps), indexing="ij"), axis=0)
    exact = special.hyp1f1(half + alpha / 2, half, -squares / 2) * special.poch(half, alpha / 2)
    sde = SDE(["0"] * dim, Stable(alpha, scale=scale), Normal([0] * dim, 1))
    ours = rate(sde, mesh, np.exp(-squares / 2) * volume) / volume
    np.testing.assert_allclose(ours, -((2 * scale**2) ** (alpha / 2)) * exact, atol=1e-5)


@pytest.mark.parametrize("dim", [1, 2])
def test_an_open_end_drains_and_a_closed_one_keeps_the_mass(dim):
    sde, grids = SDE(["2"] * dim, Brownian(1), Normal([0] * dim, 1)), (np.linspace(0, 1, 41),) * dim
    lost = [
        -rate(
            sde, Mesh(replace(Frame.identity(dim), spaces=(space,) * dim), grids), np.ones((41,) * dim)
        ).sum()
        for space in (Line(), Line().closed())
    ]
    through_the_far_faces = 2 * dim * (41 / 40) ** (dim - 1)
    assert np.array(lost) * cell_volume(grids) == pytest.approx([through_the_far_faces, 0], abs=1e-9)


def stepped(noise, dim, span, steps, cells):
    """A density under a drift that only carries it along, by sin(3t)/3 on each axis."""
    sde, grids = SDE(["cos(3t)"] * dim, noise, Normal([0] * dim, 1)), (np.linspace(-12, 12, cells),) * dim
    density = Mesh(Frame.identity(dim), grids).density_of(sde.initial, 0.0)
    for start in np.arange(steps) * span / steps:
        mesh = Mesh(replace(Frame.identity(dim), start=start, span=span / steps), grids)
        density = stepper_for(sde).advance(mesh, density, 1e-12, lambda work: None).values[-1]
    return mesh, density


def test_radau_steps_converge_at_high_order():
    def error(steps):
        mesh, density = stepped(Brownian(1), 1, 2, steps, 600)
        return np.abs(density - mesh.density_of(Normal(np.sin(6) / 3, np.sqrt(3)), 0.0)).max()

    assert slope([2, 4], [error(2), error(4)]) < -7


def test_explicit_steps_converge_at_fourth_order_and_slow_no_occupied_cell():
    def error(cells):
        """Stability ties the substep to the square of the spacing."""
        mesh, density = stepped(Brownian(0.5), 2, 2, 6, cells)
        return np.abs(density - mesh.density_of(Normal([np.sin(6) / 3] * 2, np.sqrt(1.5)), 0.0)).max()

    assert error(120) < 1e-7
    assert slope([60, 120], [error(60), error(120)]) < -4
