"""Simulated data to try the fits on. None of it was measured."""

import numpy as np

from psdviz._core.checks import Array, Seed, choice, generator

Columns = dict[str, Array]


def simulated_data(name: str, *, rng: Seed = 0) -> Columns:
    """Simulate a data set to try `fit_decay` or `fit_mixture` on.

    Parameters
    ----------
    name : {"relaxation", "fluorescence", "close rates", "clusters", "peaks"}
        The first three are decays: with rates 0.5, 3 and 20; photon counts with rates 0.25 and 1.6 over a
        background of 20; and with rates 1 and 1.4. "clusters" is four clusters of points in 2-D, and
        "peaks" three in 1-D.
    rng : int or numpy.random.Generator, default 0
        Draws the noise or the points.

    Returns
    -------
    dict of str to ndarray
        The columns, by name.

    Examples
    --------
    >>> from psdviz.spikes import simulated_data
    >>> list(simulated_data("fluorescence"))
    ['time (ns)', 'counts', 'sigma']
    """
    return EXAMPLES[choice("name", name, EXAMPLES)](generator(rng))


def _decay(t: Array, rates: list[float], amplitudes: list[float]) -> Array:
    return np.exp(-np.outer(t, rates)) @ amplitudes


def _relaxation(rng: np.random.Generator) -> Columns:
    t = np.geomspace(0.005, 10, 120)
    return {"time (s)": t, "signal": rng.normal(_decay(t, [0.5, 3, 20], [0.5, 1, 0.7]), 0.004)}


def _fluorescence(rng: np.random.Generator) -> Columns:
    t = np.linspace(0, 30, 400)
    mean = _decay(t, [0.25, 1.6], [3000, 7000]) + 20
    return {"time (ns)": t, "counts": rng.poisson(mean).astype(float), "sigma": np.sqrt(mean)}


def _close_rates(rng: np.random.Generator) -> Columns:
    t = np.linspace(0, 5, 100)
    return {"time (s)": t, "signal": rng.normal(_decay(t, [1, 1.4], [1, 1]), 0.002)}


def _clusters(rng: np.random.Generator) -> Columns:
    means = np.array([[2, 20], [4.5, 28], [2.5, 46], [5.8, 52]])
    points = rng.choice(means, 3000, p=[0.35, 0.3, 0.2, 0.15])
    points += rng.multivariate_normal([0, 0], [[0.2, 0.8], [0.8, 16]], len(points))
    return {"length": points[:, 0], "mass": points[:, 1]}


def _peaks(rng: np.random.Generator) -> Columns:
    return {"value": rng.normal(rng.choice([-2, 0, 3], 2000, p=[0.3, 0.5, 0.2]), 0.45)}


EXAMPLES = {
    "relaxation": _relaxation,
    "fluorescence": _fluorescence,
    "close rates": _close_rates,
    "clusters": _clusters,
    "peaks": _peaks,
}
