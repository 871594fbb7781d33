"""Stochastic differential equations: state them, solve them with PSD models, and check the result."""

from psdviz.sde import studies
from psdviz.sde.distances import cdf_distance, wasserstein
from psdviz.sde.drift_table import TableDrift, fit_drift
from psdviz.sde.equation import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.formula import free_parameters
from psdviz.sde.initial import Mixture, Normal, Point
from psdviz.sde.law import Law
from psdviz.sde.noise import Brownian, Stable
from psdviz.sde.references import Paths, reference, simulate
from psdviz.sde.solution import Solution
from psdviz.sde.solve import solve
from psdviz.sde.steady import stationary
from psdviz.sde.storage import load

__all__ = [
    "SDE",
    "Brownian",
    "InputError",
    "Law",
    "Mixture",
    "Normal",
    "Paths",
    "Point",
    "Solution",
    "Stable",
    "TableDrift",
    "cdf_distance",
    "fit_drift",
    "free_parameters",
    "load",
    "reference",
    "simulate",
    "solve",
    "stationary",
    "studies",
    "wasserstein",
]
