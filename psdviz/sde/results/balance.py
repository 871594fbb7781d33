"""The Fokker–Planck residual and the probability current of a window's normalised density."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.densities import spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.mesh import Mesh
from psdviz.sde.grid.operator.coefficients import coefficients
from psdviz.sde.grid.operator.laplacian import Laplacian
from psdviz.sde.results.window import Window

# Central differences over this share of a kernel's width lose about as much to rounding as to truncation.
DIFFERENCE = 3e-4
# The grid for the jump term reaches at least sinh of this many core widths.
JUMP_REACH = 8.0


class Balance:
    """The terms of the equation at time t. They are formed in u, where nothing has units or moves fast."""

    def __init__(self, sde: SDE, window: Window, t: float) -> None:
        self.sde, self.window, self.frame, self.t = sde, window, window.frame, t
        self.noise, self.model = sde.noise_terms, self._normalised(t)
        self.steps = np.diag(DIFFERENCE / np.sqrt(self.model.eta))

    def residual(self, x: Array) -> Array:
        """∂p/∂t + div(current) at points (n, d)."""
        u, slopes = self._mapped(x)
        change = 1e-4 * min(self.window.end - self.window.start, self.window.model.eta[-1] ** -0.5)
        later, earlier = self.t + change, self.t - change
        total = (self._normalised(later)(u) - self._normalised(earlier)(u)) / (later - earlier)
        for axis in range(self.sde.dim):
            total += self._derivative(partial(self._flux, axis=axis), u, axis)
        total *= slopes.prod(axis=1)
        return total if self.noise.is_local else total + self._of_laplacian(self.noise.symbol)(x)

    def current(self, x: Array) -> Array:
        """μ p − div(D p), plus the jumps' net flow; shape (n, d)."""
        u, slopes = self._mapped(x)
        density, columns = self.model(u), []
        # The jumps' current is minus the gradient of this.
        potential = None if self.noise.is_local else self._of_laplacian(lambda k2: self.noise.symbol(k2) / k2)
        for axis in range(self.sde.dim):
            apparent = self.frame.local_map(axis, u[:, axis], self.t).apparent_velocity
            column = (self._flux(u, axis) - apparent * density) * np.delete(slopes, axis, axis=1).prod(axis=1)
            if potential:
                shift = np.outer(10 / slopes[:, axis], self.steps[axis])
                column -= (potential(x + shift) - potential(x - shift)) / (2 * shift[:, axis])
            columns.append(np.where(slopes[:, axis] > 0, column, 0.0))
        return np.column_stack(columns)

    def _normalised(self, t: float) -> LatticeModel:
        model = self.window.at(t)
        return model.scaled(1 / max(model.integral(), 1e-300))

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
            return coefficients(self.sde, self.frame, list(v.T), self.t).diffusion[axis, other] * self.model(
                v
            )

        flux = field.velocity[axis] * self.model(u)
        for other in [b for a, b in field.diffusion if a == axis]:
            flux -= self._derivative(partial(spread, other=other), u, other)
        return flux

    def _of_laplacian(self, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """x ↦ function(−Δ) p, from a stretched grid that resolves the model and reaches far out."""
        mesh, axes = self._jump_mesh(), range(self.sde.dim)
        frame, grids, laplacian = mesh.frame, mesh.grids, Laplacian(mesh)
        volume = math.prod(np.ix_(*(frame.local_map(a, grids[a], self.t).jacobian for a in axes)))
        points, jacobians = zip(*(mesh.seen_from(self.frame, a, self.t) for a in axes), strict=True)
        density = self.model.on_grid(points) * math.prod(np.ix_(*jacobians))
        values = laplacian.apply(density, laplacian.eigenvalues(function, self.t)) / volume

        def interpolated(x: Array) -> Array:
            cells = [
                (frame.to_model(a, x[:, a])[0] - grid[0]) / spacing(grid) for a, grid in enumerate(grids)
            ]
            return scipy.ndimage.map_coordinates(values, cells, order=5, mode="nearest")

        return interpolated

    def _jump_mesh(self) -> Mesh:
        frame, widths = self.frame.frozen(self.t), 1 / np.sqrt(self.model.eta)
        box = np.array([axis[[0, -1]] for axis in self.model.axes])
        if frame.stretched:
            reaches = np.maximum(np.abs(box).max(axis=1) + 3, frame.magnification + JUMP_REACH)
        else:
            half = np.ptp(box, axis=1) / 2 + 3 * widths
            centre = frame.centre + np.exp(frame.log_scale) * box.mean(axis=1, keepdims=True)
            frame = Frame(centre, frame.log_scale + np.log(half)[:, None], frame.spaces, stretched=True)
            reaches, widths = np.full(len(box), JUMP_REACH), widths / half
        # Round sizes, so that the grids' factorisations are reused.
        reaches, budget = np.ceil(reaches), BUDGETS[len(box)]
        cells = np.minimum(
            32 * np.ceil(reaches / np.minimum(budget.jump_spacing * widths, 0.2) / 16),
            budget.jump_cells,
        )
        return Mesh(
            frame, tuple(np.linspace(-reach, reach, int(n)) for reach, n in zip(reaches, cells, strict=True))
        )
