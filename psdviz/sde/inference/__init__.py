"""From data to an equation in one dimension: likelihoods, their maxima, and what follows from a fit."""

from psdviz.sde.inference.estimate import EquationEstimate, estimate_sde
from psdviz.sde.inference.examples import simulated_measurements
from psdviz.sde.inference.fit import fit_exits, fit_sde, log_likelihood, track
from psdviz.sde.inference.forecast import Forecast
from psdviz.sde.inference.results import EquationFit, ExitFit, SeriesFit
from psdviz.sde.inference.tracking import Track

__all__ = [
    "EquationEstimate",
    "EquationFit",
    "ExitFit",
    "Forecast",
    "SeriesFit",
    "Track",
    "estimate_sde",
    "fit_exits",
    "fit_sde",
    "log_likelihood",
    "simulated_measurements",
    "track",
]
