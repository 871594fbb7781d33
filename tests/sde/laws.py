"""Equations and exact laws that the tests share."""

import numpy as np
from scipy import integrate, stats

from psdviz import SDE, Brownian, Normal

LEVELS = np.linspace(0.002, 0.998, 60)


def double_well(drift="x - x**3", **parameters):
    return SDE(drift, Brownian(1.0), Normal(-1, 0.4), parameters=parameters)


def ornstein_uhlenbeck(t, rate=1.0, sigma=1.0, mean=-1.0, std=0.4):
    """The law at t under the drift −rate·x."""
    decay = np.exp(-rate * t)
    return stats.norm(mean * decay, np.sqrt((std * decay) ** 2 + sigma**2 * (1 - decay**2) / (2 * rate)))


def cdf_error(law, exact):
    return np.abs(law.cdf(exact.ppf(LEVELS)) - LEVELS).max()


def error_against_density(law, density, low, high):
    """The CDF error against a density that need not be normalised, and is negligible outside the range."""
    x = np.linspace(low, high, 40_001)
    cdf = integrate.cumulative_trapezoid(density(x), x, initial=0)
    return np.abs(law.cdf(x[::20]) - cdf[::20] / cdf[-1]).max()


def stable_cdf(x, alpha, centre, scale, std=0.0):
    """Of a stable law plus a Gaussian, by inverting the characteristic function (Gil-Pelaez)."""

    def integrand(k):
        return np.sin(k * (x - centre)) / k * np.exp(-((scale * k) ** alpha) - (std * k) ** 2 / 2)

    return 0.5 + integrate.quad_vec(integrand, 1e-12, 25 / max(scale, std), epsabs=1e-8)[0] / np.pi
