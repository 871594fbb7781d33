"""Exact laws: an affine drift with Brownian or stable noise, and geometric Brownian motion."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import HalfLine, Line
from psdviz.sde.equation.stable import StableJumps, stable_terms
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.references.piecewise import piecewise_solution
from psdviz.sde.results.plain_laws import GaussianLaw, MixtureLaw, TableLaw

# In widths of the law, where Fourier inversion hands over to the tail's series.
SERIES_FROM = 20.0
# The terms that any reference knows, but for simulated paths.
TAKES = (Diffusion, StableJumps)


def closed_form(sde: SDE, t_end: float) -> Callable[[float], Any] | None:
    """t ↦ the exact law, or None where there is no formula."""
    weights, starts = zip(*sde.initial.parts(), strict=True)
    affine = sde.formulas and all(formula.is_affine for formula in sde.formulas)
    known = sde.noise_terms.takes_only(TAKES)
    if sde.walls or not affine or not known or not all(isinstance(start, Normal | Point) for start in starts):
        return None
    if sde.noise_terms.varies_in_space:
        return _geometric(sde) if sde.dim == 1 else None
    if len(stable_terms(sde.noise_terms)) > (sde.dim == 1):
        return None
    return partial(_mixed, weights, [_LinearFlow(sde, start, t_end) for start in starts])


def _mixed(weights: tuple[float, ...], flows: list["_LinearFlow"], t: float) -> Any:
    laws = [flow.at(t) for flow in flows]
    return MixtureLaw(weights, laws) if len(laws) > 1 else laws[0]


class _LinearFlow:
    """Under an affine drift a Gaussian stays Gaussian, and stable noise adds a stable part to it."""

    def __init__(self, sde: SDE, start: Normal | Point, t_end: float) -> None:
        dim, noise = sde.dim, sde.noise_terms
        mean, cov = (start.x, np.zeros((dim, dim))) if isinstance(start, Point) else (start.mean, start.cov)
        jumps = sum(term.symbol(1.0) for term in stable_terms(noise))
        diffusion = np.nanmax([noise.diffusion_at(mean, t) for t in np.linspace(0.01, 1, 50) * t_end], axis=0)
        self.dim, self.alpha, self.origin = dim, min(noise.tail_index, 2.0), mean
        width = np.sqrt(cov.max() + diffusion.max() * t_end) + noise.jump_width(t_end)
        lever = width + np.abs(mean).max()

        def linearised(t: float, offset: Array) -> tuple[Array, Array]:
            drift = sde.drift_at(mean + offset + lever * np.eye(dim + 1, dim, -1), t)
            return drift[0], (drift[1:] - drift[0]).T / lever

        def rates(t: float, state: Array) -> Array:
            """Of the mean's offset, the covariance, and the stable part's scale to the power α."""
            drift, jacobian = linearised(t, state[:dim])
            growth = jacobian @ state[dim:-1].reshape(dim, dim) + noise.diffusion_at(mean, t or 1e-12 * t_end)
            return np.r_[drift, (growth + growth.T).ravel(), self.alpha * jacobian[0, 0] * state[-1] + jumps]

        stiffness = t_end * np.abs(np.linalg.eigvals(linearised(t_end / 3, 0 * mean)[1])).max()
        sizes = np.r_[[width] * dim, [width**2 * 1e-6] * dim**2, width**self.alpha * 1e-6]
        self.path = piecewise_solution(
            sde,
            rates,
            t_end,
            np.r_[np.zeros(dim), cov.ravel(), 0],
            method="DOP853" if stiffness < 500 else "Radau",
            rtol=1e-10,
            atol=1e-11 * sizes,
            max_step=t_end / 100 if sde.depends_on_time else np.inf,
        )

    def at(self, t: float) -> Any:
        state = self.path(t)
        mean, cov = self.origin + state[: self.dim], state[self.dim : -1].reshape(self.dim, self.dim)
        if state[-1] > 0:
            return stable_law(self.alpha, mean[0], state[-1] ** (1 / self.alpha), np.sqrt(max(cov[0, 0], 0)))
        if t == 0 and not cov.any():
            raise ValueError("t must be above 0. A point start has no density at t = 0.")
        return GaussianLaw(Normal(mean, cov=(cov + cov.T) / 2))


def stable_law(alpha: float, centre: float, scale: float, std: float) -> TableLaw:
    """The law with characteristic function exp(i centre k − |scale k|^α − (std k)²/2)."""
    width = max(scale, std)
    weight, variance = (scale / width) ** alpha, (std / width) ** 2
    u = np.concatenate([np.linspace(0, 4, 161)[1:], np.linspace(4, 30, 261)[1:]])
    near, far = np.split(np.sinh(u), [np.searchsorted(np.sinh(u), SERIES_FROM)])
    # k = w² smooths the cusp of |k|^α at 0.
    w, step = np.linspace(0, 5.2, 600, retstep=True)
    k = w[1:] ** 2
    envelope = np.exp(-weight * k**alpha - variance * k**2 / 2) * 2 * step / w[1:]
    # The trapezoid rule's end corrections, from the odd powers of w in the integrand.
    correction = near * (step**2 / 6 + 2 * weight * special.zeta(-1 - 2 * alpha) * step ** (2 + 2 * alpha))
    above_near = 0.5 - (np.sin(np.outer(near, k)) @ envelope + correction) / np.pi
    # Term by term, k^p in the characteristic function adds −Γ(p) sin(πp/2) / (π z^p) to the tail.
    i, j = (index.ravel() for index in np.meshgrid(np.arange(1, 8), np.arange(6)))
    power = i * alpha + 2 * j
    terms = (-weight) ** i * (-variance / 2) ** j / (special.factorial(i) * special.factorial(j))
    above_far = -(far[:, None] ** -power) @ (terms * special.gamma(power) * np.sin(np.pi * power / 2)) / np.pi
    above = np.concatenate([above_near, above_far])
    frame = Frame(np.array([[centre]]), np.log([[width]]), (Line(),), stretched=True)
    return TableLaw(frame, np.r_[-u[::-1], 0, u], np.r_[above[::-1], 0.5, 1 - above], tail_index=alpha)


def _geometric(sde: SDE) -> Callable[[float], Any] | None:
    (noise, *_), start = sde.noise_terms.formulas, sde.initial
    if (
        not (len(sde.noise_terms.terms) == 1 and noise.is_affine and isinstance(start, Point))
        or sde.depends_on_time
    ):
        return None
    (at_zero, growth), (noise_at_zero, volatility) = (
        sde.drift_at([0, 1])[:, 0],
        noise([np.array([0.0, 1.0])], 0.0),
    )
    if at_zero or noise_at_zero or not (volatility and start.x[0] > 0):
        return None
    return partial(_log_normal, np.log(start.x[0]), growth - volatility**2 / 2, abs(volatility))


def _log_normal(origin: float, growth: float, volatility: float, t: float) -> TableLaw:
    frame = Frame(np.array([[origin + growth * t]]), np.log([[volatility * np.sqrt(t)]]), (HalfLine(0, 1),))
    u = np.linspace(-8, 8, 801)
    return TableLaw(frame, u, special.ndtr(u))
