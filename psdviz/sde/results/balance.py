"""The Fokker–Planck residual and the probability current of a window's normalised density."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy
from scipy import special

from psdviz._core.checks import Array
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation.ends import Absorbed, Reflected
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.meshes.densities import spacing
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.landings import landing_weights
from psdviz.sde.meshes.mesh import Mesh
from psdviz.sde.meshes.operator.coefficients import coefficients
from psdviz.sde.meshes.operator.jumps import ON_MOVING_LINES, mesh_jumps
from psdviz.sde.meshes.operator.laplacian import Laplacian
from psdviz.sde.meshes.stencil import stencil
from psdviz.sde.results.law import Law
from psdviz.sde.results.wall_layer import WallLayer
from psdviz.sde.results.window import Window

# Central differences over this share of a kernel's width lose about as much to rounding as to truncation.
DIFFERENCE = 3e-4
# The grid for the jump term reaches at least sinh of this many core widths.
JUMP_REACH = 8.0
# The nodes between which a line's other jumps are followed, and the normal score that they reach.
JUMP_NODES, JUMP_SCORE = 400, 5.6
# The points of a sum round a circle, and the depth of the strip along a wall, as a share of the law's width.
CIRCLE_POINTS, STRIP = 4000, 0.1


class Balance:
    """The terms of the equation at time t. They are formed in u, where nothing has units or moves fast."""

    def __init__(self, sde: SDE, window: Window, t: float, hazards: Array) -> None:
        """`hazards` (d, 2) are the rates at which the walls take the survivors."""
        self.hazards = hazards
        self.sde, self.window, self.frame, self.t = sde, window, window.frame, t
        self.noise, self.model = sde.noise_terms, self._normalised(t)
        self._change = 1e-4 * min(window.end - window.start, window.model.eta[-1] ** -0.5)
        # Whether jumps act between nodes on a line, and not on the whole line's waves.
        self._is_plain_line = sde.dim == 1 and bool(
            sde.walls or not self.noise.takes_only((Diffusion, *ON_MOVING_LINES))
        )
        self.steps = np.diag(DIFFERENCE / np.sqrt(self.model.eta))

    def residual(self, x: Array) -> Array:
        """∂p/∂t + div(current) at points (n, d)."""
        u, slopes = self._mapped(x)
        later, earlier = self.t + self._change, self.t - self._change
        total = (self._normalised(later)(u) - self._normalised(earlier)(u)) / (later - earlier)
        total -= self.hazards.sum() * self.model(u)
        for axis in range(self.sde.dim):
            total += self._derivative(partial(self._flux, axis=axis), u, axis)
        total = np.where(slopes.all(axis=1), total * slopes.prod(axis=1), 0.0)
        if not self.noise.jumps:
            return total
        return total + (self._on_nodes(x) if self._is_plain_line else self._jump_loss(potential=False)(x))

    def current(self, x: Array) -> Array:
        """μ p − div(D p), plus the jumps' net flow; shape (n, d).

        On a line, conservation gives it without the model's slope. That is poor next to a wall, and a faint
        current would be lost in the difference of the two terms.
        """
        if self.sde.dim > 1 and not self.sde.walls:
            return self._differenced(x)
        law = Law(self.model, self.frame.snapshot(self.t))
        current = self._conserved(x[:, 0], law)[:, None] if self.sde.dim == 1 else self._off_walls(x, law)
        low, high = np.transpose([space.at(self.t).bounds for space in self.frame.spaces])
        return np.where(((x >= low) & (x <= high)).all(axis=1, keepdims=True), current, 0.0)

    def _conserved(self, x: Array, law: Law) -> Array:
        """What enters at the low end, less what piles up between there and x."""
        times = self.t + self._change * np.array([1, -1])
        later, earlier = (Law(self.window.at(t), self.frame.snapshot(t)) for t in times)

        def piling(x: Array) -> Array:
            return (later.cdf(x) - earlier.cdf(x)) / (2 * self._change) - self.hazards.sum() * law.cdf(x)

        if not (space := self.frame.spaces[0]).is_periodic:
            return -self.hazards[0, 0] - piling(x)
        # Round a circle, the current sums to the mean drift.
        low, high = space.bounds
        shares = (np.arange(CIRCLE_POINTS) + 0.5) / CIRCLE_POINTS
        velocity = self.sde.drift_at(law.ppf(shares), self.t).mean()
        return np.asarray(velocity / (high - low) + piling(low + (high - low) * shares).mean() - piling(x))

    def _off_walls(self, x: Array, law: Law) -> Array:
        """In a strip along each wall, as at its inner edge, but with nothing through a reflecting wall."""
        factors = np.ones(x.shape)
        for (axis, side), wall in self.sde.boundaries.items():
            depth = STRIP * float(np.ptp(law.marginal(axis).ppf([0.16, 0.84])))
            x, shares = WallLayer(axis, wall.position, 1 - 2 * side, depth, 0).lifted(x)
            if isinstance(wall.end, Reflected):
                factors[:, axis] *= shares
            elif isinstance(wall.end, Absorbed):
                factors[:, np.arange(self.sde.dim) != axis] *= shares[:, None]
        return self._differenced(x) * factors

    def _differenced(self, x: Array) -> Array:
        u, slopes = self._mapped(x)
        density, columns = self.model(u), []
        # The jumps' current is minus the gradient of this.
        potential = self._jump_loss(potential=True) if self.noise.jumps else None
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

    def _jump_loss(self, potential: bool) -> Callable[[Array], Array]:
        """What jumps take from p at x, or its `potential`, from a stretched grid that reaches far out."""
        mesh, axes = self._jump_mesh(), range(self.sde.dim)
        frame, grids = mesh.frame, mesh.grids
        volume = math.prod(np.ix_(*(frame.local_map(a, grids[a], self.t).jacobian for a in axes)))
        points, jacobians = zip(*(mesh.seen_from(self.frame, a, self.t) for a in axes), strict=True)
        density = self.model.on_grid(points) * math.prod(np.ix_(*jacobians))
        terms = mesh_jumps(self.noise, mesh, np.array([self.t]), stencil(4))
        values = -np.sum([term.gain(density, [table[0] for table in term.tables]) for term in terms], axis=0)
        if potential:
            laplacian = Laplacian(mesh)
            values = laplacian.apply(values, laplacian.eigenvalues(np.reciprocal, self.t))
        values = values / volume

        def interpolated(x: Array) -> Array:
            cells = [
                (frame.to_model(a, x[:, a])[0] - grid[0]) / spacing(grid) for a, grid in enumerate(grids)
            ]
            return scipy.ndimage.map_coordinates(values, cells, order=5, mode="nearest")

        return interpolated

    def _on_nodes(self, x: Array) -> Array:
        """On a line, what jumps take from p at x."""
        own = self.frame.snapshot(self.t)
        low, high = self.model.inverse_cdf(special.ndtr([-JUMP_SCORE, JUMP_SCORE]))
        u = np.linspace(low, high, JUMP_NODES)
        nodes, jacobian, _, _ = own.local_map(0, u, self.t)
        distinct = np.diff(nodes, prepend=-np.inf) > 1e-12 * np.abs(nodes)
        masses, nodes = (self.model(u) * spacing(u))[distinct], nodes[distinct]
        # One more node at each end takes what lands further out.
        outer = np.r_[2 * nodes[0] - nodes[1], nodes, 2 * nodes[-1] - nodes[-2]]
        loss = np.zeros(len(nodes))
        for term in self.noise.jumps:
            weights, leaving = landing_weights(term, 0, nodes, outer), masses * term.rate([nodes], self.t)
            loss += leaving * weights.sum(axis=1) - (leaving @ weights)[1:-1]
        return np.asarray(np.interp(x[:, 0], nodes, loss / spacing(u) / (jacobian + 0 * u)[distinct], 0, 0))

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
