"""A 1-D reference between walls: finite volumes in x, with the fluxes of Scharfetter and Gummel (1969)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz._core.lattice import gauss_rule
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Interval, Space
from psdviz.sde.references.piecewise import piecewise_solution
from psdviz.sde.results.exits import ExitTable
from psdviz.sde.results.plain_laws import LineLaw, inverted

EXIT_TIMES = 400


@dataclass(frozen=True)
class Span:
    """What the cells cover, as x(s) for s from 0 to 1. They crowd at an end whose noise vanishes."""

    interval: Interval
    crowded: tuple[bool, bool]

    def share(self, s: Array) -> Array:
        low, high = self.crowded
        return np.sin(np.pi / 2 * s) ** 2 if low and high else s * s if low else s * (2 - s) if high else s

    def x(self, s: Array, t: float) -> Array:
        low, high = self.interval.at(t).bounds
        return low + (high - low) * self.share(s)

    def s(self, x: Array, t: float) -> Array:
        (first, last), (low, high) = self.interval.at(t).bounds, self.crowded
        share = np.clip((x - first) / (last - first), 0, 1)
        if low and high:
            return 2 / np.pi * np.arcsin(np.sqrt(share))
        return np.sqrt(share) if low else 1 - np.sqrt(1 - share) if high else share

    def velocity(self, s: Array, t: float) -> Array:
        low, high = (
            end.derivative("t")([], t) if isinstance(end, Formula) else 0.0 for end in self.interval.bounds
        )
        return low + (high - low) * self.share(s)


class WalledGrid:
    """`path(t)` is the mass in each cell, between what the low and the high wall have absorbed."""

    def __init__(
        self, sde: SDE, t_end: float, span: Span, cells: int, tick: Callable[[float], object]
    ) -> None:
        self.sde, self.span, self.faces, self.t_end = sde, span, np.linspace(0, 1, cells + 1), t_end
        self.fixed = None
        self.fixed = None if sde.depends_on_time else self.matrix(0.0)

        def rate(t: float, masses: Array) -> Array:
            tick(t)
            return self.matrix(t) @ masses

        start = np.sum([weight * self._masses(law) for weight, law in sde.initial.parts()], axis=0)
        accuracy = min(1e-4, 3 / cells**3 + 1e-8)
        self.path = piecewise_solution(
            sde,
            rate,
            t_end,
            np.pad(start / start.sum(), 1),
            method="Radau",
            jac=self.fixed if self.fixed is not None else lambda t, masses: self.matrix(t),
            rtol=accuracy,
            atol=accuracy / cells,
            max_step=t_end / 50 if sde.depends_on_time else np.inf,
        )

    def matrix(self, t: float) -> Any:
        if self.fixed is not None:
            return self.fixed
        span, noise, t = self.span, self.sde.noise_terms, max(t, 1e-12 * self.t_end)
        # The cells' centres, between the two ends.
        nodes = np.r_[0, (self.faces[1:] + self.faces[:-1]) / 2, 1]
        x, (points, _) = span.x(nodes, t), gauss_rule(nodes)
        inner, weights = span.x(points, t), np.gradient(span.share(points), axis=1) * [5, 8, 5]
        drift = self.sde.drift_at(inner.ravel(), t).reshape(inner.shape) - span.velocity(points, t)
        diffusion = np.maximum(noise.diffusion([inner], t)[0, 0], 1e-100)
        faces, slope, gaps = span.x(self.faces, t), drift / diffusion, np.diff(x)
        per_mass = np.maximum(noise.diffusion([x[1:-1]], t)[0, 0], 1e-100) / np.diff(faces)
        for side, power in self._powers(t).items():
            # Next to such a wall the potential is this power's logarithm, which is integrated exactly.
            y, at_faces = np.abs(x - x[-side]), np.abs(faces - x[-side])
            slope = slope - power / (inner - x[-side])
            gaps = gaps * np.diff(y ** (1 - power)) / (1 - power) / np.diff(y)
            per_mass = per_mass * y[1:-1] ** -power
            if not isinstance(span.interval.ends[side], Absorbed):
                per_mass *= power * y[1:-1] ** (power - 1) * np.diff(at_faces) / np.diff(at_faces**power)
        peclet = np.average(slope, axis=1, weights=weights) * np.diff(x)
        if span.interval.is_periodic:
            peclet[[0, -1]], gaps[[0, -1]] = peclet[[0, -1]].sum(), gaps[[0, -1]].sum()
        up, down = (
            per_mass / (gaps * special.exprel(-peclet))[1:],
            per_mass / (gaps * special.exprel(peclet))[:-1],
        )
        cells = np.arange(1, len(self.faces))
        above, below = cells + 1, cells - 1
        if span.interval.is_periodic:
            above[-1], below[0] = cells[0], cells[-1]
        else:
            down[0], up[-1] = (
                isinstance(end, Absorbed) * one
                for end, one in zip(span.interval.ends, (down[0], up[-1]), strict=True)
            )
        places = np.r_[above, below, cells], np.tile(cells, 3)
        return scipy.sparse.csc_array((np.r_[up, down, -up - down], places), shape=(len(nodes),) * 2)

    def _powers(self, t: float) -> dict[int, float]:
        """For each wall at which D vanishes in proportion to the distance y, the limit of μ y / D."""
        found, bounds = {}, self.span.interval.at(t).bounds
        for side in (
            side for side in (0, 1) if self.span.crowded[side] and self.span.interval.ends[side].is_wall
        ):
            offsets = (bounds[1 - side] - bounds[side]) * np.array([1e-8, 2e-8])
            near, far = self.sde.noise_terms.diffusion([bounds[side] + offsets], t)[0, 0]
            if abs(far - 2 * near) < 1e-3 * near:
                found[side] = min(
                    float(self.sde.drift_at(bounds[side] + offsets, t)[0, 0] * offsets[0] / near), 0.999
                )
        return found

    def _masses(self, law: Any) -> Array:
        span, (low, high) = self.span, self.span.interval.at(0.0).bounds
        turns = np.arange(-3, 4)[:, None] if span.interval.is_periodic else np.zeros((1, 1))
        if not isinstance(law, Point):
            turns = turns + np.round((law.ppf(0.5) - low) / (high - low)) * span.interval.is_periodic
            return np.diff(law.cdf(span.x(self.faces, 0.0) + turns * (high - low))).sum(axis=0)
        place = span.s(low + (law.x - low) % (high - low) if span.interval.is_periodic else law.x, 0.0)
        images = place + turns if span.interval.is_periodic else np.array([place, -place, 2 - place])
        signs = (
            [1] * len(images)
            if span.interval.is_periodic
            else [1, *(1 - 2 * isinstance(end, Absorbed) for end in span.interval.ends)]
        )
        # A smooth step with no variance: its error does not depend on where in its cell the point lies.
        y = (self.faces - images) / self.faces[1]
        masses = signs @ np.diff(special.ndtr(y) + y * np.exp(-y * y / 2) / np.sqrt(8 * np.pi))
        return masses / masses.sum()


class Extrapolated:
    """Richardson's combination of two grids, one with twice the cells. Called with t, it gives the law."""

    def __init__(self, coarse: WalledGrid, fine: WalledGrid, space: Space) -> None:
        self.coarse, self.fine, self.space = coarse, fine, space

    def __call__(self, t: float) -> "SpanLaw":
        coarse, fine = (np.append(0, np.cumsum(grid.path(t)[1:-1])) for grid in (self.coarse, self.fine))
        cdf = 4 * fine[::2] - coarse
        return SpanLaw(self.coarse.span, t, self.coarse.faces, cdf / cdf[-1], self.space.at(t))

    @cached_property
    def exits(self) -> ExitTable:
        steps = self.fine.path.ts  # type: ignore[attr-defined]
        times = np.unique(np.interp(np.linspace(0, len(steps) - 1, EXIT_TIMES), np.arange(len(steps)), steps))
        coarse, fine = (grid.path(times) for grid in (self.coarse, self.fine))  # type: ignore[arg-type]
        cdfs = (4 * fine[[0, -1]] - coarse[[0, -1]]).T / 3
        left = np.clip((4 * fine[1:-1].sum(axis=0) - coarse[1:-1].sum(axis=0)) / 3, 1e-300, 1)
        densities = np.maximum(scipy.interpolate.CubicSpline(times, cdfs)(times, 1), 0)
        return ExitTable(times, cdfs[:, None], np.log(left), (densities / left[:, None])[:, None], 0 * times)


class SpanLaw(LineLaw):
    """From its CDF at the cells' faces."""

    def __init__(self, span: Span, t: float, faces: Array, cdf: Array, space: Space) -> None:
        self.span, self.t, self.faces, self.space = span, t, faces, space
        self._spline = scipy.interpolate.CubicSpline(faces, cdf)

    @property
    def _spaces(self) -> tuple[Space, ...]:
        return (self.space,)

    def _cdf(self, x: Array) -> Array:
        return self._spline(self.span.s(x, self.t))

    def _pdf(self, points: Array) -> Array:
        (low, high), s = (
            self.span.interval.at(self.t).bounds,
            self.span.s(points[:, 0], self.t).clip(1e-4, 1 - 1e-4),
        )
        slope = (self.span.x(s + 1e-5, self.t) - self.span.x(s - 1e-5, self.t)) / 2e-5
        return np.maximum(self._spline(s, 1), 0) / slope * ((points[:, 0] >= low) & (points[:, 0] <= high))

    def _ppf(self, levels: Array) -> Array:
        return self.span.x(inverted(self._spline, self.faces, levels), self.t)
