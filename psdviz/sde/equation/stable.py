"""The α-stable term: infinitely many jumps, nearly all of them tiny."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.terms import JumpTerm, NoiseSum, PathStep, subscript


@dataclass(frozen=True)
class StableJumps(JumpTerm):
    """Isotropic α-stable jumps in `dim` dimensions, for α below 2."""

    name = "stable noise"

    alpha: float
    scale: float
    dim: int

    @property
    def tail_index(self) -> float:  # type: ignore[override]
        return self.alpha

    @property
    def axes(self) -> range:  # type: ignore[override]
        return range(self.dim)

    @property
    def intensity(self) -> float:
        """On a line, jumps of length z come at this rate times |z|^(−1−α)."""
        return self.scale**self.alpha * special.gamma(1 + self.alpha) * np.sin(np.pi * self.alpha / 2) / np.pi

    @np.errstate(over="ignore")
    def jump_moments(self, axis: int, x: Array, z: Array, resolution: Array) -> Array:
        """Jumps within the resolution are replaced by evenly spread ones of the same variance."""
        shortest, signs = resolution[:, None], np.sign(z[:, 1:] + z[:, :-1])
        long, short = np.maximum(np.abs(z), shortest), np.minimum(np.abs(z), shortest) / shortest
        tail, moments = long**-self.alpha, []
        for order in range(3):
            outer = tail * long**order / (order - self.alpha) if order != self.alpha else np.log(long)
            inner = (
                3 / (2 - self.alpha) / (order + 1) * shortest ** (order - self.alpha) * short ** (order + 1)
            )
            moments.append(signs**order * (np.abs(np.diff(outer)) + np.abs(np.diff(inner))))
        return self.intensity * np.array(moments)

    def spreading_rate(self, x: Array, t: float, length: float) -> float:
        return self.symbol(length**-2)

    def symbol(self, squared_wavenumber: Any) -> Any:
        """The rate at which it damps a wave of the density."""
        return (self.scale**2 * squared_wavenumber) ** (self.alpha / 2)

    def jump_width(self, duration: float) -> float:
        return self.scale * duration ** (1 / self.alpha)

    def increment(self, step: PathStep) -> tuple[Array, Any]:
        """Gaussians whose variance is Kanter's stable variable."""
        count, s = len(step.x), self.alpha / 2
        angle, wait = np.pi * (1 - step.rng.random(count)), step.rng.standard_exponential(count)
        variance = (
            np.sin(s * angle) / np.sin(angle) ** (1 / s) * (np.sin((1 - s) * angle) / wait) ** ((1 - s) / s)
        )
        draws = np.sqrt(2 * variance)[:, None] * step.rng.standard_normal(step.x.shape)
        return self.jump_width(step.dt) * draws, 0.0

    def describe(self, axis: int) -> str:
        return f" + {self.scale:.4g} dL{subscript(axis, self.dim)}"

    def remark(self) -> str:
        return f",  α = {self.alpha:.4g}"


def stable_terms(noise: NoiseSum) -> list[StableJumps]:
    """For the references, which have formulas of their own, and have made sure that they know every term."""
    return [term for term in noise if isinstance(term, StableJumps)]
