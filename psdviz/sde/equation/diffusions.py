"""Brownian terms: σ dW for a constant σ, and for one that varies."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from psdviz._core.checks import Array, InputError
from psdviz._core.messages import Term
from psdviz.sde.equation.detail import INSIDE
from psdviz.sde.equation.formula.compiled import Formula
from psdviz.sde.equation.formula.tokens import AXES
from psdviz.sde.equation.terms import Diffusion, DiffusionMatrix, PathStep, subscript, summed


@dataclass(frozen=True)
class ConstantDiffusion(Diffusion):
    """`sigma` dW, for a matrix (d, k)."""

    sigma: Array

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        return {(a, b): value for (a, b), value in np.ndenumerate(self.sigma @ self.sigma.T / 2) if value}

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        return _shocks(step, self.sigma.shape[1]) @ self.sigma.T, 0.0

    def describe(self, axis: int) -> str:
        return "".join(
            f" {'+' if value > 0 else '−'} {abs(value):.4g} dW{subscript(column, max(self.sigma.shape))}"
            for column, value in enumerate(self.sigma[axis])
            if value
        )


class VaryingDiffusion(Diffusion):
    """σ(x, t) dW. `entries` has those of the matrix σ, of this `shape`, that are not zero."""

    def __init__(
        self, entries: dict[tuple[int, int], Formula], shape: tuple[int, int], stratonovich: bool
    ) -> None:
        self.entries, self.shape, self.stratonovich = entries, shape, stratonovich
        self.formulas = list(entries.values())
        self.couples_axes = any(set(one.variables) - {AXES[a], "t"} for (a, _), one in entries.items())
        if stratonovich and any(
            one.jumps_in(AXES[b]) for (_, j), one in entries.items() for b, k in entries if j == k
        ):
            raise InputError(
                [
                    "Stratonovich’s reading needs the slope of ",
                    Term("sigma"),
                    ", which a step or a sign of the state does not have.",
                ],
                "sigma",
                ["write a jump with tanh, and a kink with abs or max"],
            )

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        sigma = {key: entry(x, t) for key, entry in self.entries.items()}
        return summed(((a, b), sigma[a, j] * sigma[b, k] / 2) for a, j in sigma for b, k in sigma if j == k)

    def drift(self, x: Sequence[Any], t: Any) -> dict[int, Any]:
        """Stratonovich's reading adds ½ Σ σᵦⱼ ∂ᵦσₐⱼ."""
        with np.errstate(all="ignore"):
            return summed(
                (a, other(x, t) * entry.derivative(AXES[b])(x, t) / 2)
                for (a, j), entry in (self.entries.items() if self.stratonovich else ())
                for (b, k), other in self.entries.items()
                if j == k and AXES[b] in entry.variables
            )

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        columns, root = range(self.shape[1]), np.sqrt(step.dt)
        sigma, shocks = (
            [self._column(j, step.x, step.t) for j in columns],
            _shocks(step, len(columns)).T[..., None],
        )
        draw = sum(column * shock for column, shock in zip(sigma, shocks, strict=True))
        if step.drifted is None:
            return np.asarray(draw), 0.0
        # Platen's terms, without which Heun's scheme would lose its weak order 2. Random signs stand for the
        # areas that two motions sweep.
        platen, signs = 0.0, {}
        for j, r in itertools.product(columns, repeat=2):
            if j < r:
                signs[j, r] = step.dt * step.rng.choice([-1.0, 1.0], (len(step.x), 1))
            area = -step.dt if j == r else signs[j, r] if j < r else -signs[r, j]
            origin, t = (step.drifted, (step.t + step.dt) * (1 - INSIDE)) if j == r else (step.x, step.t)
            up, down = (self._column(j, step.inside(origin + way * sigma[r] * root), t) for way in (1, -1))
            platen += (up + down - 2 * sigma[j]) * shocks[j] / 4
            platen += (up - down) * (shocks[j] * shocks[r] + area) / (4 * root)
        return np.asarray(draw), platen

    def describe(self, axis: int) -> str:
        return "".join(
            f" + ({entry.text}){' ∘' * self.stratonovich} dW{subscript(column, max(self.shape))}"
            for (row, column), entry in self.entries.items()
            if row == axis
        )

    def remark(self) -> str:
        reading = "   (Stratonovich)" if self.stratonovich else "   (Itô)"
        return reading * any(formula.varies_in_space for formula in self.formulas)

    def _column(self, column: int, x: Array, t: float) -> Array:
        values = np.zeros_like(x)
        for (row, other), entry in self.entries.items():
            if other == column:
                values[:, row] = entry(list(x.T), t)
        return values


def _shocks(step: PathStep, count: int) -> Array:
    return np.sqrt(step.dt) * step.rng.standard_normal((len(step.x), count))
