"""Seeded equations with walls, and their true laws."""

import numpy as np
from scipy import linalg, stats

from benchmarks.random_equations.case import SHARES, Case, draws, function
from benchmarks.random_equations.families import any_drift, noise
from benchmarks.random_equations.truths import Truth, start_cdf
from psdviz import Absorbing, Periodic, Reflecting

CELLS, RESOLVED = (240, 640), 5e-4


def between_walls(drift, sigma, box, kinds, start, times):
    """Finite volumes that are exact in time, extrapolated in the cells' width.

    A narrow law gets more cells.
    """
    for cells in CELLS:
        laws = _extrapolated(function(drift), function(sigma), box, kinds, start, times, cells)
        if laws[0].error < RESOLVED:
            break
    return laws


def _extrapolated(drift, sigma, box, kinds, start, times, cells):
    coarse, middle, fine = (
        _cdfs(drift, sigma, box, kinds, start, times, n) for n in (cells // 2, cells, 2 * cells)
    )
    rough, best = (4 * middle[:, ::2] - coarse) / 3, (4 * fine[:, ::2] - middle) / 3
    x, laws = np.linspace(*box, cells + 1), []
    for check, cdf in zip(rough, best, strict=True):
        left = max(cdf[-1] - cdf[0], 1e-12)
        error = np.abs(check - check[0] - (cdf - cdf[0])[::2]).max() / left / 3 + abs(check[0] - cdf[0]) / 3
        laws.append(Truth(x, (cdf - cdf[0]) / left, error, (cdf[0], 1 - cdf[-1])))
    return laws


def _cdfs(drift, sigma, box, kinds, start, times, cells):
    """The first and the last state hold what the walls have absorbed."""
    faces, h = np.linspace(*box, cells + 1, retstep=True)
    speed = (drift(faces) + 0 * faces) / (2 * h)
    diffusion = np.square(sigma(faces[1:] - h / 2) + np.zeros(cells)) / (2 * h * h)
    up, down, inner = diffusion + speed[1:], diffusion - speed[:-1], np.arange(1, cells + 1)
    rates = np.zeros((cells + 2, cells + 2))
    rates[inner[1:], inner[:-1]], rates[inner[:-1], inner[1:]] = up[:-1], down[1:]
    if Periodic in kinds:
        rates[1, cells], rates[cells, 1] = up[-1], down[0]
    rates[0, 1], rates[-1, cells] = 2 * diffusion[[0, -1]] * [kind is Absorbing for kind in kinds]
    rates -= np.diag(rates.sum(axis=0))
    turns = np.ptp(box) * np.arange(-4, 5) if Periodic in kinds else [0]
    masses = np.diff(sum(start_cdf(faces + turn - start[0], start[1], h) for turn in turns))
    state = np.r_[0, masses / masses.sum(), 0]
    return np.array([np.cumsum(linalg.expm(rates * t) @ state)[:-1] for t in times])


def _interval(rng):
    box = np.round([rng.uniform(-2, -0.3), rng.uniform(0.3, 2)], 3)
    kinds = [(Absorbing, Reflecting)[one] for one in rng.integers(2, size=2)]
    start = box[0] + np.ptp(box) * rng.uniform(0.15, 0.85), rng.choice([0, rng.uniform(0.05, 0.5)])
    return box, kinds, start


def _stated(box, kinds, axis=0):
    return [(kind, {side: end}, axis) for kind, side, end in zip(kinds, ("low", "high"), box, strict=True)]


def walls(rng):
    (box, kinds, start), drift, t_end = _interval(rng), any_drift(rng), 10 ** rng.uniform(-0.7, 1)
    sigma = noise(rng, -0.5) + rng.choice(["", "*(1 + 0.5*sin(2*X))"])

    def truths():
        return [[law] for law in between_walls(drift, sigma, box, kinds, start, t_end * SHARES)]

    return Case([drift], sigma, [(1, *start)], t_end, truths, walls=_stated(box, kinds))


def circles(rng):
    (a, b, _), t_end, box = draws(rng), 10 ** rng.uniform(-0.3, 1.3), np.array([-np.pi, np.pi])
    drift = f"{2 * a} - {b}*sin({rng.integers(1, 4)}*X)"
    sigma, start = (
        noise(rng, -0.4) + rng.choice(["", "*(1 + 0.4*cos(X))"]),
        (rng.uniform(*box), rng.choice([0, 0.4])),
    )

    def truths():
        return [[law] for law in between_walls(drift, sigma, box, [Periodic] * 2, start, t_end * SHARES)]

    return Case(
        [drift], sigma, [(1, *start)], t_end, truths, walls=[(Periodic, {"low": "-pi", "high": "pi"}, 0)]
    )


def moving_walls(rng):
    """A threshold that moves steadily, by the method of images."""
    (a, b, c), sigma, t_end = draws(rng), float(noise(rng, -0.5)), 10 ** rng.uniform(-0.5, 0.7)
    speed = round(b - 1.3, 3)

    def law(t):
        spread, wall = sigma * np.sqrt(t), c + speed * t
        x = np.linspace(min(a * t, wall) - 8 * spread, min(wall, a * t + 8 * spread), 2000)
        image = 2 * (a - speed) * c / sigma**2 + stats.norm.logcdf(x, 2 * c + a * t, spread)
        cdf = stats.norm.cdf(x, a * t, spread) - np.exp(image)
        return Truth(x, cdf / max(cdf[-1], 1e-300), 0, (0, 1 - cdf[-1]))

    stated = [(Absorbing, {"high": f"{c} + {speed}*S"}, 0)]
    return Case(
        [str(a)], str(sigma), [(1, 0, 0)], t_end, lambda: [[law(t)] for t in t_end * SHARES], walls=stated
    )


def vanishing_noise(rng):
    """The Cox–Ingersoll–Ross process, where it reaches 0."""
    (_, b, c), origin, t_end = draws(rng), rng.uniform(0.1, 2), 10 ** rng.uniform(-0.5, 0.7)
    sigma = round(np.sqrt(2 * b * c / rng.uniform(0.25, 1)), 3)

    def law(t):
        scale = -(sigma**2) * np.expm1(-b * t) / (4 * b)
        return Truth.of(stats.ncx2(4 * b * c / sigma**2, origin * np.exp(-b * t) / scale, scale=scale))

    return Case(
        [f"{b}*({c} - X)"],
        f"{sigma}*sqrt(X)",
        [(1, origin, 0)],
        t_end,
        lambda: [[law(t)] for t in t_end * SHARES],
        walls=[(Reflecting, {"low": 0}, 0)],
    )


def walls_in_the_plane(rng):
    """Two independent axes, one of them between walls."""
    (box, kinds, start), drift, sigma = _interval(rng), any_drift(rng), noise(rng, -0.3)
    (a, b, _), t_end = draws(rng), 10 ** rng.uniform(-0.7, 0.3)

    def truths():
        first, decay = (
            between_walls(drift, sigma, box, kinds, start, t_end * SHARES),
            np.exp(-b * t_end * SHARES),
        )
        spreads = np.sqrt((start[1] * decay) ** 2 + float(sigma) ** 2 * (1 - decay**2) / (2 * b))
        return [
            [one, Truth.of(stats.norm(*pair))] for one, *pair in zip(first, a * decay, spreads, strict=True)
        ]

    return Case(
        [drift, f"-{b}*Y"], sigma, [(1, [start[0], a], start[1])], t_end, truths, walls=_stated(box, kinds)
    )
