"""Starting points for a model that is set by hand."""

from typing import Any

import numpy as np

from psdviz.dashboard.sde.problem import fits_cone
from psdviz.plots.sde.film import Film
from psdviz.sde import Point, Solution
from psdviz.sde.results.window import largest_shape

# The lessons teach η = USUAL_OVERLAP / spacing², for centres that far apart. It is a rounder number than the
# solver's own choice, and fits nearly as well.
USUAL_OVERLAP = 0.5
# In the plane, a model for which the whole cone takes about a second.
PLANE_SIZES = {"m": 8, "m_time": 3}
MOST_CENTRES, MOST_WINDOWS = 32, 12  # the ends of their sliders
POINT_WINDOWS = 4  # with these, a start from a point is followed to about 1e-4


def usual_bandwidths(fit: Solution) -> tuple[float, float]:
    """In space and in time, the η at which neighbouring kernels overlap well."""
    window = fit.windows[-1]
    spacing = np.ptp(window.centres, axis=0) / (np.array(window.shape) - 1)
    return USUAL_OVERLAP / spacing[0] ** 2, USUAL_OVERLAP / spacing[-1] ** 2


def suits_a_box(fit: Solution) -> bool:
    """Kernels that stand still cannot follow a law out of a point, far into its tails or up to a wall."""
    sde = fit.sde
    return not (isinstance(sde.initial, Point) or sde.walls or np.isfinite(fit.at(fit.t_end).tail_index))


def advice(fit: Solution) -> str:
    """What to change in a fit that missed its tolerance. More centres do not help a start from a point."""
    given = fit.options
    if isinstance(fit.sde.initial, Point) and "m" in given:
        boxed, few = bool({"eta", "domain"} & given.keys()), len(fit.windows) < POINT_WINDOWS
        cures = ["leave out η and the centres’ span"] * boxed + [f"use {POINT_WINDOWS} windows or more"] * few
        if cures:
            return f"The law spreads from a point faster than this model can follow: {' and '.join(cures)}."
    return fit.laws.remedy


def first_guess(fit: Solution, settings: Any) -> dict[str, Any]:
    """A by-hand model that covers `fit`'s law, in round numbers."""
    if not suits_a_box(fit):
        sizes = {"m": min(largest_shape(fit.windows)[0], MOST_CENTRES)} if fit.sde.dim == 1 else {}
        return sizes | {"windows": min(len(fit.windows), MOST_WINDOWS)}
    views = np.array([part.view for part in Film.of(fit, 5).marginals])
    low, high = views.min(), views.max()
    digits = 1 - int(np.floor(np.log10(high - low)))
    low, high = round(low - (high - low) / 12, digits), round(high + (high - low) / 12, digits)
    sizes = {"m": settings.m} if fits_cone(settings) or fit.sde.dim == 1 else PLANE_SIZES
    eta = USUAL_OVERLAP * ((sizes["m"] - 1) / (high - low)) ** 2
    return sizes | {"low": low, "high": high, "eta": float(f"{eta:.2g}")}
