"""The Fokker–Planck residual and the probability current of a window's normalised density."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from psdviz._core.checks import Array
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.equation import SDE
from psdviz.sde.fit.window import Window
from psdviz.sde.operator.coefficients import coefficients
from psdviz.sde.operator.jumps import StretchedLaplacian
from psdviz.sde.operator.stencil import on_its_axis, spacing

# Central differences over this share of a kernel's width lose about as much to rounding as to truncation.
DIFFERENCE = 3e-4
# The cells on each axis of the grid for the jump term, at most, by dimension.
MAX_JUMP_CELLS = {1: 1500, 2: 400, 3: 120}


class Balance:
    """The terms of the equation at time t. They are formed in u, where nothing has units or moves fast."""

    def __init__(self, sde: SDE, window: Window, t: float) -> None:
        self.sde, self.window, self.frame, self.t = sde, window, window.frame, t
        self.model = self._normalised(t)
        self.steps = np.diag(DIFFERENCE / np.sqrt(self.model.eta))

    def residual(self, x: Array) -> Array:
        """∂p/∂t + div(current) at points (n, d)."""
        u, slopes = self._mapped(x)
        change = 1e-4 * min(self.window.end - self.window.start, self.window.model.eta[-1] ** -0.5)
        later, earlier = self.t + change, self.t - change
        total = (self._normalised(later)._evaluate(u) - self._normalised(earlier)._evaluate(u)) / (
            later - earlier
        )
        for axis in range(self.sde.dim):
            total += self._derivative(lambda v, a=axis: self._flux(v, a), u, axis)  # type: ignore[misc]
        total *= slopes.prod(axis=1)
        return total + self._jump_term(self.sde.forcing.alpha / 2)(x) if self.sde.forcing.jumps else total

    def current(self, x: Array) -> Array:
        """μ p − div(D p), plus the jumps' net flow; shape (n, d)."""
        u, slopes = self._mapped(x)
        density, columns = self.model._evaluate(u), []
        potential = self._jump_term(self.sde.forcing.alpha / 2 - 1) if self.sde.forcing.jumps else None
        for axis in range(self.sde.dim):
            drag = self.frame.jet(axis, u[:, axis], self.t)[3]
            column = (self._flux(u, axis) - drag * density) * np.delete(slopes, axis, axis=1).prod(axis=1)
            if potential:
                shift = np.outer(10 / slopes[:, axis], self.steps[axis])
                column -= (potential(x + shift) - potential(x - shift)) / (2 * shift[:, axis])
            columns.append(np.where(slopes[:, axis] > 0, column, 0.0))
        return np.column_stack(columns)

    def _normalised(self, t: float) -> LatticeModel:
        model = self.window.model._slice(self.sde.dim, t)
        return LatticeModel(model.axes, model.eta, model.factor / np.sqrt(max(model.integral(), 1e-300)))

    def _mapped(self, x: Array) -> tuple[Array, Array]:
        pairs = [
            np.broadcast_arrays(*self.frame.to_model(axis, column, self.t)) for axis, column in enumerate(x.T)
        ]
        u, slopes = np.transpose(pairs, (1, 2, 0))
        return np.nan_to_num(u, posinf=1e3, neginf=-1e3), slopes

    def _derivative(self, function: Callable[[Array], Array], u: Array, axis: int) -> Array:
        ahead, behind = function(np.concatenate([u + self.steps[axis], u - self.steps[axis]])).reshape(2, -1)
        return (ahead - behind) / (2 * self.steps[axis, axis])

    def _flux(self, u: Array, axis: int) -> Array:
        field = coefficients(self.sde, self.frame, list(u.T), self.t)

        def spread(v: Array, other: int) -> Array:
            return coefficients(self.sde, self.frame, list(v.T), self.t).diffusion[
                axis, other
            ] * self.model._evaluate(v)

        flux = field.velocity[axis] * self.model._evaluate(u)
        for other in [b for a, b in field.diffusion if a == axis]:
            flux -= self._derivative(lambda v, b=other: spread(v, b), u, other)  # type: ignore[misc]
        return flux

    def _jump_term(self, power: float) -> Callable[[Array], Array]:
        """x ↦ scale^α (−Δ)^power p, from a sinh grid that resolves the model and reaches far beyond it."""
        dim, centres, scales, grids, model_grids, slopes = self.sde.dim, [], [], [], [], []
        for axis, (ends, eta) in enumerate(zip(self.window.model.axes, self.model.eta, strict=False)):
            if self.frame.stretched:
                centre, scale, _, _ = self.frame.place(axis, self.t)
                reach, step = max(np.abs(ends).max() + 3, 10.0), 0.3 / np.sqrt(eta)
            else:
                centre, scale = ends.mean(), np.ptp(ends) / 2 + 3 / np.sqrt(eta)
                reach, step = 8.0, 0.25 / np.sqrt(eta) / scale
            # Few different grids, so that their factorisations are reused.
            reach = np.ceil(reach)
            grid = np.linspace(
                -reach, reach, min(32 * int(reach / min(step, 0.2) / 16 + 1), MAX_JUMP_CELLS[dim])
            )
            u, slope = self.frame.to_model(axis, centre + scale * np.sinh(grid), self.t)
            centres.append(centre), scales.append(scale), grids.append(grid)  # type: ignore[func-returns-value]
            model_grids.append(u), slopes.append(slope + 0 * u)  # type: ignore[func-returns-value]
        stretch, density = 1.0, self.model.on_grid(model_grids)
        for axis in range(dim):
            stretch = stretch * on_its_axis(np.cosh(grids[axis]), axis, dim)[0]
            density = density * on_its_axis(slopes[axis], axis, dim)[0]
        laplacian = StretchedLaplacian(tuple(grids))
        values = laplacian.apply(density * stretch, laplacian.symbol(np.array(scales), power)) / stretch
        values *= self.sde.forcing.jump_scale**self.sde.forcing.alpha

        def interpolated(x: Array) -> Array:
            cells = (np.arcsinh((x - centres) / scales) - [g[0] for g in grids]) / [spacing(g) for g in grids]
            return ndimage.map_coordinates(values, cells.T, order=5, mode="nearest")

        return interpolated
