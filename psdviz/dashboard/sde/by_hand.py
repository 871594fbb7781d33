"""Starting points for a model that is set by hand."""

from typing import Any

import numpy as np

from psdviz.dashboard.sde.problem import fits_cone
from psdviz.plots.sde.film import Film
from psdviz.sde import Solution

# The lessons teach η = USUAL_OVERLAP / spacing², for centres that far apart. It is a rounder number than the
# solver's own choice, and fits nearly as well.
USUAL_OVERLAP = 0.5
# In the plane, a model for which the whole cone takes about a second.
PLANE_SIZES = {"m": 8, "m_time": 3}


def usual_bandwidths(fit: Solution) -> tuple[float, float]:
    """In space and in time, the η at which neighbouring kernels overlap well."""
    window = fit.windows[-1]
    spacing = np.ptp(window.centres, axis=0) / (np.array(window.shape) - 1)
    return USUAL_OVERLAP / spacing[0] ** 2, USUAL_OVERLAP / spacing[-1] ** 2


def first_guess(fit: Solution, settings: Any) -> dict[str, Any]:
    """A by-hand model that covers `fit`'s law, in round numbers."""
    views = np.array([part.view for part in Film.of(fit, 5).marginals])
    low, high = views.min(), views.max()
    digits = 1 - int(np.floor(np.log10(high - low)))
    low, high = round(low - (high - low) / 12, digits), round(high + (high - low) / 12, digits)
    sizes = {"m": settings.m} if fits_cone(settings) or fit.sde.dim == 1 else PLANE_SIZES
    eta = USUAL_OVERLAP * ((sizes["m"] - 1) / (high - low)) ** 2
    return sizes | {"low": low, "high": high, "eta": float(f"{eta:.2g}")}
