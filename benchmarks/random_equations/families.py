"""Seeded equations of each family, in random units, with their true laws."""

import numpy as np
from scipy import stats

from benchmarks.random_equations.case import SHARES, Case, draws, function
from benchmarks.random_equations.truths import Chain, Truth, two_wells, weighted_sum


def confining(rng):
    a, b, c = draws(rng)
    return rng.choice(
        [
            f"{a / 2} + {rng.uniform(-1, 2):.3f}*X + {rng.uniform(-0.5, 0.5):.3f}*X^2 - {b}*X^3",
            f"{a}*X + {b}*X^3 - {c}*X^5/3",
            f"{b}*cos({c}*X) - {abs(a) + 0.1:.3f}*X",
            f"{2 * b}*X/(1 + X^2) - {c}*X/3",
        ]
    )


def any_drift(rng):
    a, b, c = draws(rng)
    return rng.choice(
        [confining(rng), f"{a} - {b}*sin({c}*X)", f"{a / 2} - {b}*tanh({c}*X)"], p=[0.7, 0.15, 0.15]
    )


def noise(rng, least=-1.1):
    return f"{10 ** rng.uniform(least, 0.4):.3f}"


def on_a_line(rng, drift, sigma, t_end=None, forcing="0", push="1", stops=()):
    weights = rng.uniform(0.2, 1, 1 + (rng.random() < 0.2))
    start = [
        (weight, rng.uniform(-2, 2), 0 if rng.random() < 0.25 else 10 ** rng.uniform(-1.3, 0))
        for weight in weights / weights.sum()
    ]
    t_end = t_end or 10 ** rng.uniform(-0.5, 1.3)

    def truths():
        chain = Chain(function(drift), function(push), function(forcing, "S"), function(sigma), start, stops)
        return [[law] for law in chain.laws(t_end * SHARES)]

    forced = drift if forcing == "0" else f"{drift} + ({forcing})*({push})"
    return Case([forced], sigma, start, t_end, truths)


def smooth(rng):
    forcing = f"{rng.uniform(0.2, 1):.3f}*sin({rng.uniform(0.5, 4):.3f}*S)" if rng.random() < 0.3 else "0"
    return on_a_line(rng, any_drift(rng), noise(rng), forcing=forcing)


def pulses(rng):
    t_end = 10 ** rng.uniform(-0.3, 1.2)
    begin, length = (
        round(t_end * rng.uniform(0.06, 0.9), 4),
        float(f"{t_end * 10 ** rng.uniform(-7, -1.2):.2g}"),
    )
    size = rng.uniform(0.3, 1.5) * rng.choice([-1, 1]) / length
    forcing = f"{size:.5g}*step(S - {begin})*step({begin + length:.15g} - S)"
    stops = [begin, begin + length]
    if rng.random() < 0.3:
        forcing = f"{size * 4:.5g}*exp(-(8*(S - {begin})/{length})^2)"
        stops = [begin - length, begin, begin + length]
    push = rng.choice(["1", "-X/2", "1 + tanh(2*X - 2)"])
    return on_a_line(rng, confining(rng), noise(rng, -0.7), t_end, forcing, push, stops)


def kinks(rng):
    a, b, c = draws(rng)
    drift = rng.choice(
        [
            f"-{b}*sign(X - {a}) - X/5",
            f"{b}*sign(X) - {c}*X",
            f"{a} + abs(X - {a}) - {1 + b}*X",
            f"-max(min({c}*X, 1), -{b})",
            f"{c}*step(X)*step({b}/4 - X) - X",
        ]
    )
    return on_a_line(rng, drift, noise(rng, -0.5))


def varying_noise(rng):
    a, b, c = draws(rng)
    shape = rng.choice([f"1 + 0.6*sin({c}*X)", f"sqrt(1 + {b}*X^2/4)", f"max(X, {b}/2)", f"exp({a}*tanh(X))"])
    return on_a_line(rng, f"{confining(rng)} - X^3/5", f"{10 ** rng.uniform(-0.7, 0):.3f}*({shape})")


def half_lines(rng):
    """Geometric Brownian motion, and the Cox–Ingersoll–Ross process away from 0."""
    (a, b, c), origin, t_end = draws(rng), rng.uniform(0.3, 3), 10 ** rng.uniform(-0.5, 1)
    if geometric := rng.random() < 0.5:
        sigma = round(rng.uniform(0.1, 1), 3)
    else:
        sigma = round(np.sqrt(2 * b * c) * rng.uniform(0.15, 0.95), 3)

    def law(t):
        if geometric:
            return stats.lognorm(sigma * np.sqrt(t), scale=origin * np.exp((a / 4 - sigma**2 / 2) * t))
        scale = -(sigma**2) * np.expm1(-b * t) / (4 * b)
        return stats.ncx2(4 * b * c / sigma**2, origin * np.exp(-b * t) / scale, scale=scale)

    formulas = ([f"{a}*X/4"], f"{sigma}*X") if geometric else ([f"{b}*({c} - X)"], f"{sigma}*sqrt(X)")
    return Case(*formulas, [(1, origin, 0)], t_end, lambda: [[Truth.of(law(t))] for t in t_end * SHARES])


def high_barriers(rng):
    """From 14 to 60 times the noise's energy, for about as long as a crossing takes."""
    sigma = round((2 * rng.uniform(14, 60)) ** -0.5, 4)
    tilt, relaxations = round(rng.uniform(-1, 1) * sigma**2, 5), 10 ** rng.uniform(-1.5, 1)
    rate, law = two_wells(lambda x: x**4 / 4 - x**2 / 2 - tilt * x, sigma**2 / 2, -tilt)
    start = [(1, rng.uniform(-1.3, -0.8), rng.choice([0, 0.08]))]
    return Case(
        [f"{tilt} + X - X^3"],
        str(sigma),
        start,
        relaxations / rate,
        lambda: [[law(relaxations * s)] for s in SHARES],
    )


def long_horizons(rng):
    return on_a_line(rng, confining(rng), noise(rng, -0.25), 10 ** rng.uniform(2, 5))


def planar(rng):
    """Two independent equations, seen along turned axes."""
    angle, sigma, t_end = rng.uniform(0.3, 1.2), noise(rng, -0.4), 10 ** rng.uniform(-0.5, 0.7)
    (cos, sin), drifts = (np.cos(angle), np.sin(angle)), [confining(rng), f"-{rng.uniform(0.2, 2):.3f}*X"]
    means, std = rng.uniform(-1.5, 1.5, 2), rng.uniform(0.2, 0.7)
    along, across = (
        drift.replace("X", f"({p:.15f}*X + {q:.15f}*Y)")
        for drift, (p, q) in zip(drifts, ((cos, sin), (-sin, cos)), strict=True)
    )

    def truths():
        first, second = (
            Chain(function(drift), np.zeros_like, np.zeros_like, function(sigma), [(1, mean, std)], []).laws(
                t_end * SHARES
            )
            for drift, mean in zip(drifts, means, strict=True)
        )
        return [
            [weighted_sum(-sin, b, cos, a), weighted_sum(cos, b, sin, a)]
            for a, b in zip(first, second, strict=True)
        ]

    turned = [
        f"{cos:.15f}*({along}) - {sin:.15f}*({across})",
        f"{sin:.15f}*({along}) + {cos:.15f}*({across})",
    ]
    return Case(turned, sigma, [(1, np.array([[cos, -sin], [sin, cos]]) @ means, std)], t_end, truths)


def stratonovich(rng):
    """The ordinary chain rule holds, so X is sinh of a Gaussian. The noise varies in time."""
    (a, b, c), origin, t_end = draws(rng), rng.uniform(-2, 2), 10 ** rng.uniform(-0.7, 0.3)

    def law(t):
        normal = Truth.of(
            stats.norm(np.arcsinh(origin) + a * t, b / 2 * np.sqrt(-np.expm1(-2 * c * t) / (2 * c)))
        )
        return Truth(np.sinh(normal.x), normal.levels)

    return Case(
        [f"{a}*sqrt(1 + X^2)"],
        f"{b / 2}*exp(-{c}*S)*sqrt(1 + X^2)",
        [(1, origin, 0)],
        t_end,
        lambda: [[law(t)] for t in t_end * SHARES],
        stratonovich=True,
    )


def correlated_noise(rng):
    """A geometric motion beside an Ornstein–Uhlenbeck process, with a noise in common."""
    (a, b, c), origin, t_end = draws(rng), rng.uniform(0.5, 2, 2), 10 ** rng.uniform(-0.5, 0.5)
    sigma, angle = round(rng.uniform(0.1, 0.6), 3), rng.uniform(-1.1, 1.1)

    def laws(t):
        growth = stats.lognorm(sigma * np.sqrt(t), scale=origin[0] * np.exp((a / 4 - sigma**2 / 2) * t))
        settling = stats.norm(origin[1] * np.exp(-c * t), b * np.sqrt(-np.expm1(-2 * c * t) / (2 * c)))
        return [Truth.of(growth), Truth.of(settling)]

    matrix = [[f"{sigma}*X", "0"], [f"{b * np.sin(angle):.15f}", f"{b * np.cos(angle):.15f}"]]
    return Case(
        [f"{a}*X/4", f"-{c}*Y"], matrix, [(1, origin, 0)], t_end, lambda: [*map(laws, t_end * SHARES)]
    )
