"""The log of a stationary density, where the drift is the diffusion matrix times its gradient.

It is the integral of D⁻¹μ along one axis after another, which keeps it a sum of products.
"""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.messages import Term
from psdviz.psd import trains
from psdviz.psd.trains import Train
from psdviz.sde.equation.detail import has_detail
from psdviz.sde.equation.formula import AXES, axis_names
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.trains.products import Products

# Each factor is integrated over at least this many pieces, by two-point Gauss rules.
PIECES = 600
# Mixed derivatives that differ by this share of the largest show a drift that circulates.
ASYMMETRY = 1e-5
# So do log densities that differ by this much between two paths of integration.
PATH_DEPENDENCE = 0.01


class Potential:
    def __init__(self, sde: SDE, origin: Array) -> None:
        self.sde, self.origin, self.products = sde, origin, Products.of(sde)
        diffusion = sde.noise_terms.diffusion_at(origin, 0.0)
        sizes = np.sqrt(diffusion.diagonal())
        if not sizes.all() or np.linalg.eigvalsh(diffusion / np.outer(sizes, sizes))[0] < 1e-10:
            raise InputError(
                ["Above two dimensions, ", Term("stationary"), " needs noise in every direction."],
                "sigma",
                ["solve to a late time"],
            )
        self.precision = np.linalg.inv(diffusion)
        # Term k is the drift's term `terms[k]`, integrated along the axis `paths[k]`.
        self.paths, self.terms = np.nonzero(self.precision[:, self.products.targets])
        self.choices = self.products.choices[self.terms]
        self.coefficients = (
            self.products.coefficients[self.terms]
            * self.precision[self.paths, self.products.targets[self.terms]]
        )

    def slopes(self, x: Array) -> Array:
        return np.asarray(self.sde.drift_at(x) @ self.precision)

    def require_gradient(self, x: Array, widths: Array) -> None:
        """At the points `x` (n, d) of a law with these widths."""
        steps = np.diag(1e-4 * widths)
        mixed = np.array(
            [(self.slopes(x + step) - self.slopes(x - step)) * widths for step in steps]
        ).swapaxes(1, 2)
        # A few points may lie on a kink.
        gaps = np.quantile(np.abs(mixed - mixed.swapaxes(0, 1)), 0.97, axis=2)
        if gaps.max() > ASYMMETRY * np.quantile(np.abs(mixed), 0.97, axis=2).max():
            first, second = (
                axis_names(len(widths))[axis] for axis in np.unravel_index(gaps.argmax(), gaps.shape)
            )
            raise _no_gradient(f"between {first} and {second}")

    def require_one_potential(self, x: Array) -> None:
        """Derivatives miss a jump or a narrow feature, but integrals from other origins among `x` do not."""
        if not any(has_detail(self.sde.formulas, name) for name in AXES[: self.sde.dim]):
            return
        own = self.at(x)
        for origin in x[np.unique([x.argmin(axis=0), x.argmax(axis=0)])]:
            if np.std(Potential(self.sde, origin).at(x) - own) > PATH_DEPENDENCE:
                raise _no_gradient("where it changes sharply")

    def table(self, axis: int, x: Array) -> Array:
        """Each term's factor on this axis, at `x`; shape (n, terms)."""
        origin = self.origin[axis]
        edges = np.unique(np.r_[x, origin, np.linspace(min(x.min(), origin), max(x.max(), origin), PIECES)])
        middles, halves = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
        pieces = sum(self.products.on_axis(axis, middles + way * halves / np.sqrt(3), 0.0) for way in (1, -1))
        sums = np.cumsum(np.vstack([0 * self._at(axis, origin), pieces * halves[:, None]]), axis=0)
        integrals = sums[np.searchsorted(edges, x)] - sums[np.searchsorted(edges, origin)]
        stages = [self.products.on_axis(axis, x, 0.0), integrals, self._at(axis, origin) + 0 * integrals]
        stage = np.sign(axis - self.paths) + 1
        return np.hstack(stages)[:, stage * integrals.shape[1] + self.choices[:, axis]]

    def at(self, x: Array) -> Array:
        values = np.ones((len(x), len(self.terms)))
        for axis, column in enumerate(x.T):
            values *= self.table(axis, column)
        return np.asarray(values @ self.coefficients)

    def on_cells(self, points: Sequence[Array]) -> Train:
        tables = [self.table(axis, x) for axis, x in enumerate(points)]
        # With every factor of size 1, the compression does not depend on units.
        sizes = [np.sqrt(np.square(table).mean(axis=0)).clip(1e-300) for table in tables]
        scaled = [table / size for table, size in zip(tables, sizes, strict=True)]
        return trains.of_products(self.coefficients * np.prod(sizes, axis=0), scaled)

    def _at(self, axis: int, x: float) -> Array:
        return self.products.on_axis(axis, np.array([x]), 0.0)


def _no_gradient(where: str) -> InputError:
    return InputError(
        [
            "Above two dimensions, ",
            Term("stationary"),
            f" needs a drift that is the diffusion matrix times a gradient, and this one circulates {where}.",
        ],
        "drift",
        ["solve to a late time"],
    )
