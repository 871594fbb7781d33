"""The fractional Laplacian (−Δ)ˢ of a PSD model, in closed form and by two Monte Carlo estimators."""

import numpy as np
from scipy.special import gamma, hyp1f1, rgamma

from psdviz._core.checks import Array
from psdviz.psd.expansion import CHUNK, Expansion, in_chunks

MAX_DRAWS = 10_000_000


def closed_form(expansion: Expansion, points: Array, s: float) -> Array:
    """For g = exp(−a‖u‖²), (−Δ)ˢ g = (4a)ˢ Γ(d/2 + s)/Γ(d/2) ₁F₁(d/2 + s; d/2; −a‖u‖²)."""
    if np.ptp(expansion.std) > 1e-12 * expansion.std[0]:
        return _subordinated(expansion, points, s)
    half, a = expansion.dim / 2, 0.5 / expansion.std[0] ** 2
    axes = np.meshgrid(*expansion.midpoints, indexing="ij") if expansion.is_lattice else expansion.midpoints
    weights = expansion.weights.ravel() * (a / np.pi) ** half * (4 * a) ** s * gamma(half + s) / gamma(half)

    def evaluate(part: slice) -> Array:
        squares = sum(
            np.subtract.outer(u, axis.ravel()) ** 2 for u, axis in zip(points[part].T, axes, strict=True)
        )
        return hyp1f1(half + s, half, -a * squares) @ weights

    return in_chunks(evaluate, len(points), len(weights))


def _subordinated(expansion: Expansion, points: Array, s: float) -> Array:
    """Unequal bandwidths have no ₁F₁ form: integrate τ⁻ˢ (−Δ) exp(τΔ) f / Γ(1 − s) over log τ instead."""

    def heated(tau: float) -> Array:
        orders = (2 * np.eye(expansion.dim, dtype=int)).tolist()
        return -np.sum([expansion.derivative(points, order, 2 * tau) for order in orders], axis=0)

    if s == 1:
        return heated(0.0)
    farthest = max(np.abs(points - [m[0] for m in expansion.midpoints]).max(initial=0), expansion.std.max())
    step = 0.4
    times = np.exp(np.arange(2 * np.log(expansion.std.min()) - 24, 2 * np.log(farthest) + 24, step))
    total = sum(tau ** (1 - s) * heated(tau) for tau in times)
    # Below the first time the heat has changed nothing, and the rule's terms form a geometric series.
    total += heated(0.0) * times[0] ** (1 - s) / np.expm1((1 - s) * step)
    return total * step * rgamma(1 - s)


def gaussian_estimate(
    expansion: Expansion, points: Array, s: float, draws: int, rng: np.random.Generator
) -> Array:
    """(−Δ)ˢ of each term is E ‖ξ‖²ˢ cos ξ·(u − midpoint), over the term's Fourier transform ξ."""
    frequencies = rng.standard_normal((draws, expansion.dim)) / expansion.std
    spectrum = expansion.contract(
        lambda axis, part: np.exp(-1j * np.outer(frequencies[part, axis], expansion.midpoints[axis])), draws
    )
    return _synthesise(points, frequencies, spectrum, s) / np.prod(expansion.std * np.sqrt(2 * np.pi))


def bochner_estimate(
    centres: Array, factor: Array, points: Array, s: float, first: Array, second: Array
) -> Array:
    """Each of the two kernels of a term is a mean of plane waves; their product has frequency ω + ω′."""

    def evaluate(part: slice) -> Array:
        left, right = (np.exp(-1j * omega[part] @ centres.T) @ factor for omega in (first, second))
        return (left * right).sum(axis=1)

    return _synthesise(points, first + second, in_chunks(evaluate, len(first), len(centres)), s)


def _synthesise(points: Array, frequencies: Array, spectrum: Array, s: float) -> Array:
    """The mean over draws of ‖ξ‖²ˢ Re(spectrum · exp(iξ·u))."""
    weights = spectrum * np.square(frequencies).sum(axis=1) ** s / len(frequencies)
    total, step = np.zeros(len(points)), max(CHUNK // max(len(points), 1), 1)
    for start in range(0, len(weights), step):
        phase, part = points @ frequencies[start : start + step].T, weights[start : start + step]
        total += np.cos(phase) @ part.real - np.sin(phase) @ part.imag
    return total
