"""Series with their exact likelihoods, and a maximum that is found without psdviz."""

import numpy as np
from scipy import integrate, optimize, special, stats

from psdviz import SDE, Brownian, Point


def square_root(k=2, m=0.05, s=0.2):
    return SDE("k*(m - x)", Brownian("s*sqrt(x)"), Point(m), parameters={"k": k, "m": m, "s": s})


def square_root_law(x, gaps, k=2, m=0.05, s=0.2):
    """Of the steps from x (Cox, Ingersoll and Ross, 1985)."""
    scale = s * s * -np.expm1(-k * gaps) / (4 * k)
    return stats.ncx2(4 * k * m / s**2, x * np.exp(-k * gaps) / scale, scale=scale)


def square_root_series(gaps, rng, k=2, m=0.05, s=0.2, start=None):
    x = [start or m]
    for gap in gaps:
        scale = s * s * -np.expm1(-k * gap) / (4 * k)
        x.append(scale * rng.noncentral_chisquare(4 * k * m / s**2, x[-1] * np.exp(-k * gap) / scale))
    return np.r_[0, np.cumsum(gaps)], np.array(x)


def relaxing_series(gaps, rng, k=1, s=1):
    x = [s / np.sqrt(2 * k) * rng.normal()]
    for gap in gaps:
        x.append(rng.normal(x[-1] * np.exp(-k * gap), s * np.sqrt(gap * special.exprel(-2 * k * gap))))
    return np.r_[0, np.cumsum(gaps)], np.array(x)


def kalman(t, y, k, s, error, variance):
    """For dX = −kX dt + s dW from N(0, variance): the values’ predicted laws, and the filtered ones."""
    mean, predicted, filtered = 0.0, [], []
    for gap, value in zip(np.diff(t, prepend=t[0]), y, strict=True):
        mean *= np.exp(-k * gap)
        variance = variance * np.exp(-2 * k * gap) + s * s * gap * special.exprel(-2 * k * gap)
        if np.isfinite(value):
            predicted.append((mean, np.sqrt(variance + error**2)))
            gain = variance / (variance + error**2)
            mean, variance = mean + gain * (value - mean), variance * (1 - gain)
        filtered.append((mean, np.sqrt(variance)))
    return stats.norm(*np.transpose(predicted)), filtered


def exit_density(t, sides, v, a):
    """Of dX = v dt + dW from 0 to the walls ±a, as a sum of images."""
    t, images = np.maximum(t, 1e-6), a * np.arange(-79, 82, 4)[:, None]
    return np.exp(sides * v * a - v * v * t / 2) * (images / t * stats.norm.pdf(images, 0, np.sqrt(t))).sum(
        axis=0
    )


def decisions(rng, strengths, count, k=1.2, a=0.9, delay=0.3):
    """Columns of times, sides and strengths. Both walls have the same law of times."""
    grid, columns = np.linspace(0, 12, 6001), []
    for strength in strengths:
        cdf = integrate.cumulative_trapezoid(exit_density(grid, 1, k * strength, a), initial=0)
        sides = np.where(rng.random(count) < special.expit(2 * k * strength * a), 1, -1)
        columns.append(
            [np.interp(rng.random(count), cdf / cdf[-1], grid) + delay, sides, np.full(count, strength)]
        )
    return np.hstack(columns)


def exact_maximum(log_likelihood, start):
    """Positive parameters, their standard errors, and the height."""

    def cost(logs):
        return -log_likelihood(*np.exp(logs))

    found = optimize.minimize(
        cost, np.log(start), method="Nelder-Mead", options={"xatol": 1e-4, "fatol": 1e-5}
    )
    u, steps = found.x, 1e-3 * np.eye(len(start))
    bends = [
        [cost(u + a + b) - cost(u + a - b) - cost(u - a + b) + cost(u - a - b) for a in steps] for b in steps
    ]
    return np.exp(u), np.exp(u) * 2e-3 * np.sqrt(np.linalg.inv(bends).diagonal()), -found.fun


def assert_at_the_maximum(fit, log_likelihood, **start):
    values, errors, height = exact_maximum(log_likelihood, list(start.values()))
    assert np.abs(([fit.parameters[name] for name in start] - values) / errors).max() < 0.1
    np.testing.assert_allclose([fit.errors[name] for name in start], errors, rtol=0.06)
    assert abs(fit.log_likelihood - height) < 0.05
    assert fit.converged
