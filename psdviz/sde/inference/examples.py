"""Simulated measurements, each from an equation that is known."""

from collections.abc import Callable

import numpy as np
import scipy

from psdviz._core import checks
from psdviz._core.checks import Array, Seed

Columns = dict[str, Array]


def _relaxing(rng: np.random.Generator, count: int, decay: float) -> Array:
    """An Ornstein–Uhlenbeck process of unit variance, which shrinks by exp(−decay) in each gap."""
    kicks = rng.standard_normal(count) * np.r_[1, np.full(count - 1, np.sqrt(-np.expm1(-2 * decay)))]
    return np.asarray(scipy.signal.lfilter([1], [1, -np.exp(-decay)], kicks))


def _bead(rng: np.random.Generator) -> Columns:
    position = 20 * _relaxing(rng, 2000, 0.1) + 8 * rng.standard_normal(2000)
    return {"time (ms)": 0.1 * np.arange(2000), "position (nm)": position}


def _rate(rng: np.random.Generator) -> Columns:
    rates, scale = [4.0], 0.6**2 * -np.expm1(-0.5 / 12) / (4 * 0.5)
    for _ in range(719):
        rates.append(
            scale * rng.noncentral_chisquare(4 * 0.5 * 4 / 0.6**2, rates[-1] * np.exp(-0.5 / 12) / scale)
        )
    return {"year": np.arange(720) / 12, "rate (%)": np.array(rates)}


def _hopping(rng: np.random.Generator) -> Columns:
    x, values = 1.0, []
    for kicks in (0.7 * np.sqrt(0.002) * rng.standard_normal((3000, 100))).tolist():
        for kick in kicks:
            x += 0.002 * (x - x**3) + kick
        values.append(x)
    return {"time": 0.2 * np.arange(3000), "position": np.array(values)}


def _prices(rng: np.random.Generator) -> Columns:
    jumps = rng.poisson(5 / 52, 1000)
    steps = rng.normal(0.3 / 52 - 0.05 * jumps, np.sqrt(0.2**2 / 52 + 0.08**2 * jumps))
    return {"year": np.arange(1000) / 52, "log price": np.cumsum(steps)}


def _spring(rng: np.random.Generator) -> Columns:
    return {"time": 0.02 * np.arange(50_001), "position": np.sqrt(0.5) * _relaxing(rng, 50_001, 0.02)}


def _decisions(rng: np.random.Generator) -> Columns:
    strengths, step = np.repeat([0.25, 0.5, 1, 2], 300), 1e-3
    x, times = np.zeros(len(strengths)), np.full(len(strengths), 0.3)
    # Moving the walls in makes up for crossings between steps (Broadie, Glasserman and Kou, 1997).
    while (inside := np.abs(x) < 0.9 - 0.5826 * np.sqrt(step)).any():
        x[inside] += rng.normal(1.2 * strengths[inside] * step, np.sqrt(step))
        times[inside] += step
    return {"time (s)": times.round(3), "correct": (x > 0) * 1, "strength": strengths}


EXAMPLES: dict[str, Callable[[np.random.Generator], Columns]] = {
    "rate": _rate,
    "bead": _bead,
    "hopping": _hopping,
    "prices": _prices,
    "spring": _spring,
    "decisions": _decisions,
}


def simulated_measurements(name: str, *, rng: Seed = 0) -> Columns:
    """Data to try a fit on.

    Parameters
    ----------
    name : str
        "rate": dX = 0.5 (4 − X) dt + 0.6 √X dW, monthly. "bead": dX = −X dt + 28.3 dW, with an error of 8.
        "hopping": dX = (X − X³) dt + 0.7 dW. "prices": dX = 0.3 dt + 0.2 dW, with 5 jumps a year of
        −0.05 ± 0.08. "spring": dX = −X dt + dW, at short gaps. "decisions": dX = 1.2 · strength dt + dW from
        0 to ±0.9, with a delay of 0.3.
    rng : int or Generator, optional
        The seed.

    Returns
    -------
    dict
        The columns by name, with the times first.

    Examples
    --------
    >>> from psdviz.sde import simulated_measurements
    >>> list(simulated_measurements("bead"))
    ['time (ms)', 'position (nm)']
    """
    return EXAMPLES[checks.choice("name", name, EXAMPLES)](checks.generator(rng))
