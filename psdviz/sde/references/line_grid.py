"""A 1-D reference: finite volumes for the CDF on a fixed grid, with Richardson extrapolation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.stable import StableJumps, stable_terms
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.references.piecewise import piecewise_solution
from psdviz.sde.results.plain_laws import TableLaw


class LineGrid:
    """∂F/∂t = −(probability current), at `cells` + 1 nodes that are even in the frame's u."""

    def __init__(
        self, sde: SDE, t_end: float, frame: Frame, ends: Array, cells: int, tick: Callable[[float], object]
    ) -> None:
        self.nodes, step = np.linspace(ends[0], ends[1], cells + 1, retstep=True)
        x, slope, _, _ = frame.local_map(0, self.nodes, 0.0)
        middles, middle_slope, _, _ = frame.local_map(0, self.nodes[:-1] + step / 2, 0.0)
        inner = scipy.sparse.diags_array(np.r_[0, np.ones(cells - 1), 0])
        to_density = scipy.sparse.diags_array(1 / (middle_slope * step + 0 * middles)) @ _difference(cells)
        to_nodes = -inner @ scipy.sparse.diags_array(1 / (slope * step + 0 * x)) @ _difference(cells).T
        jumps = [
            inner @ _jump_current(term, x, middles) @ to_density for term in stable_terms(sde.noise_terms)
        ]

        def diffusion(t: float) -> Array:
            values = sde.noise_terms.diffusion([middles], max(t, 1e-12 * t_end)).get((0, 0), 0.0)
            return np.nan_to_num(values + 0 * middles)

        from_left = inner @ _upwind(cells)
        from_right = -from_left.tocsr()[::-1][:, ::-1]
        # A drift that jumps is averaged over the cell, or the jump would sit at the nearest node.
        discontinuous = any(formula.discontinuous for formula in sde.formulas)
        offsets = (np.arange(32) - 15.5) / 32 if discontinuous else np.zeros(1)
        probes = frame.to_state(0, np.add.outer(self.nodes, step * offsets))

        def speed(t: float) -> Array:
            drift = sde.drift_at(probes.ravel(), max(t, 1e-12 * t_end)).reshape(probes.shape).mean(axis=1)
            return np.nan_to_num(drift / (slope * step), posinf=1e30, neginf=-1e30).clip(-1e30, 1e30)

        def matrix(t: float, cdf: Any = None) -> Any:
            v = speed(t)
            moved = (
                scipy.sparse.diags_array(v.clip(min=0)) @ from_left
                + scipy.sparse.diags_array(v.clip(max=0)) @ from_right
            )
            local = (to_nodes @ scipy.sparse.diags_array(diffusion(t)) @ to_density - moved).tocsc()
            return sum(jumps, local.toarray()) if jumps else local

        fixed = None if sde.depends_on_time else matrix(0.0)

        def rate(t: float, cdf: Array) -> Array:
            tick(t)
            if fixed is not None:
                return fixed @ cdf
            v = speed(t)
            spread = sum((one @ cdf for one in jumps), to_nodes @ (diffusion(t) * (to_density @ cdf)))
            return spread - v * np.where(v > 0, from_left @ cdf, from_right @ cdf)

        start = np.sum([w * _start_cdf(law, frame, self.nodes, x) for w, law in sde.initial.parts()], axis=0)
        start[0], start[-1] = 0, 1
        accuracy = min(1e-4, 3 / cells**3 + 1e-8)
        self.path = piecewise_solution(
            sde,
            rate,
            t_end,
            start,
            method="Radau",
            jac=matrix if fixed is None else fixed,
            rtol=accuracy,
            atol=accuracy,
            max_step=t_end / 50 if sde.depends_on_time else np.inf,
        )


def extrapolated(coarse: LineGrid, fine: LineGrid, frame: Frame, tail_index: float, t: float) -> TableLaw:
    return TableLaw(frame, coarse.nodes, (4 * fine.path(t)[::2] - coarse.path(t)) / 3, tail_index)


def _start_cdf(law: Any, frame: Frame, nodes: Array, x: Array) -> Array:
    if not isinstance(law, Point):
        return law.cdf(x)
    # A smooth step with no variance: its error does not depend on where in its cell the point lies.
    y = (nodes - frame.to_model(0, law.x[0])[0]) / (nodes[1] - nodes[0])
    return special.ndtr(y) + y * np.exp(-y * y / 2) / np.sqrt(8 * np.pi)


def _difference(cells: int) -> Any:
    return scipy.sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(cells, cells + 1))


def _upwind(cells: int) -> Any:
    """A third-order derivative at the nodes that leans to the left; first-order next to the ends."""
    matrix = scipy.sparse.diags_array(
        [1 / 6, -1, 1 / 2, 1 / 3], offsets=[-2, -1, 0, 1], shape=(cells + 1,) * 2
    ).tolil()
    matrix[1, :3] = [-1, 1, 0]
    matrix[cells - 1, cells - 3 :] = [0, -1, 1, 0]
    return matrix.tocsr()


def _jump_current(jumps: StableJumps, x: Array, middles: Array) -> Array:
    """From densities at `middles`, joined by straight lines, to minus the jumps' current at `x`.

    That is c ∫ p′(y) |x − y|^(1−α) dy. Subtracting 1 from the kernel changes nothing, and keeps α = 1 finite.
    """
    alpha, knots = jumps.alpha, np.r_[x[0], middles, x[-1]]
    distance = np.subtract.outer(knots, x).T
    log = np.log(np.maximum(np.abs(distance), 1e-300) / np.diff(x).min())
    primitive = distance * (log * special.exprel((1 - alpha) * log) - 1) / (2 - alpha)
    per_slope = np.diff(primitive, axis=1) / np.diff(knots)
    constant = (
        -1 / (np.pi * np.sinc((alpha - 1) / 2) * special.gamma(2 - alpha)) * np.diff(x).min() ** (1 - alpha)
    )
    return -constant * jumps.scale**alpha * np.diff(per_slope, axis=1)
