"""A preview's curves, on the axes of the charts that they stand in for."""

from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.plots import marks
from psdviz.plots.chart import Chart, Range
from psdviz.plots.sde.spread import mean_and_deviation
from psdviz.plots.sde.walls import with_walls
from psdviz.sde.preview import Preview


def density(rough: Preview, t: float, like: Chart) -> Chart:
    """It has a mean and a spread if the result on screen has."""
    values = rough.at(np.array([t]))
    mean, spread = _moments(rough.x, values)
    has_moments = any(reading.startswith("mean") for reading in like.readings[-1:])
    readings = [mean_and_deviation(mean[0], spread[0])] * has_moments
    curve = marks.line(rough.x, values[0], "model", "PSD model")
    return with_walls(replace(like, layers=[curve], readings=readings), rough.sde)


def survival(rough: Preview, like: Chart) -> Chart:
    return replace(like, layers=[marks.line(rough.times, rough.survival, "model", "Solution")])


def centre_and_spread(rough: Preview, like: Chart) -> Chart:
    """By moments or by quartiles, as on screen."""
    times = rough.times
    if any(layer.label.startswith("Median") for layer in like.layers):
        low, middle, high = np.transpose([np.interp([0.25, 0.5, 0.75], cdf, rough.x) for cdf in _cdfs(rough)])
    else:
        middle, spread = _moments(rough.x, rough.densities)
        low, high = middle - spread, middle + spread
    band = marks.band(times, low, high, "model", fill_alpha=0.16)
    return replace(like, layers=[band, marks.line(times, middle, "model")])


def probability(rough: Preview, interval: Range, like: Chart) -> Chart:
    chances = [np.diff(np.interp(interval, rough.x, cdf))[0] for cdf in _cdfs(rough)]
    return replace(like, layers=[marks.line(rough.times, chances, "model")])


def _cdfs(rough: Preview) -> Array:
    from scipy import integrate  # which is slow to load, and the first page does not need it

    masses = integrate.cumulative_trapezoid(rough.densities, rough.x, initial=0)
    return np.asarray(masses / masses[:, -1:])


def _moments(x: Array, densities: Array) -> tuple[Array, Array]:
    weights = densities * np.gradient(x)
    weights /= weights.sum(axis=1, keepdims=True)
    mean = weights @ x
    return mean, np.sqrt((weights * (x - mean[:, None]) ** 2).sum(axis=1))
