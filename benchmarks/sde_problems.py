"""The equations that several rows use, and plain NumPy simulations of them."""

import numpy as np

from psdviz import SDE, Brownian, Normal

T_END, MILLION = 2.0, 1_000_000
DOUBLE_WELL = SDE("x - x^3", Brownian(1), Normal(-1, 0.4))
DUFFING = SDE(["y", "x - x^3 - 0.5y"], Brownian([0, np.sqrt(0.5)]), Normal([-1, 0], 0.4))

FITZHUGH = SDE(["x - x^3/3 - y + 0.5", "0.08(x + 0.7 - 0.8y)"], Brownian([0.3, 0]), Normal([-1, -0.4], 0.1))
EXCITABLE = SDE(
    ["(0.01 + x^2)/((1 + x^2)*(1 + y)) - 0.1x", "(0.1 - y/(1 + 100x^2))/5"],
    Brownian(np.sqrt(0.002)),
    Normal([1, 1], 0.1),
)


def heun_double_well(steps):
    rng, dt = np.random.default_rng(0), T_END / steps
    x = rng.normal(-1, 0.4, MILLION)
    for _ in range(steps):
        half = dt / 2 * (x - x * x * x)
        x += half
        x += rng.normal(0, np.sqrt(dt), MILLION)
        guess = x + half
        x += dt / 2 * (guess - guess * guess * guess)
    return x


def heun_duffing(steps):
    rng, dt = np.random.default_rng(0), T_END / steps
    x, y = rng.normal([[-1], [0]], 0.4, (2, MILLION))
    for _ in range(steps):
        half_x, half_y = dt / 2 * y, dt / 2 * (x - x * x * x - 0.5 * y)
        x += half_x
        y += half_y
        y += rng.normal(0, np.sqrt(0.5 * dt), MILLION)
        guess_x, guess_y = x + half_x, y + half_y
        x += dt / 2 * guess_y
        y += dt / 2 * (guess_x - guess_x * guess_x * guess_x - 0.5 * guess_y)
    return np.column_stack([x, y])


def heun_fitzhugh(steps, t_end):
    rng, dt = np.random.default_rng(0), t_end / steps
    x, y = rng.normal([[-1], [-0.4]], 0.1, (2, MILLION))

    def halves(x, y):
        return dt / 2 * (x - x * x * x / 3 - y + 0.5), dt * 0.04 * (x + 0.7 - 0.8 * y)

    for _ in range(steps):
        half_x, half_y = halves(x, y)
        x += half_x + rng.normal(0, 0.3 * np.sqrt(dt), MILLION)
        y += half_y
        half_x, half_y = halves(x + half_x, y + half_y)
        x += half_x
        y += half_y
    return np.column_stack([x, y])
