"""Stochastic differential equations: state them, solve them with PSD models, and check the result."""

from psdviz.sde import studies
from psdviz.sde.distances import cdf_distance, wasserstein
from psdviz.sde.dynamics import autocorrelation, bridge, feynman_kac, relaxation_modes
from psdviz.sde.equation.drift_table import TableDrift, fit_drift
from psdviz.sde.equation.formula import free_parameters
from psdviz.sde.equation.initial import Mixture, Normal, Point
from psdviz.sde.equation.jumps import Jumps
from psdviz.sde.equation.noise import Brownian, Noise, Stable
from psdviz.sde.equation.poisson import PoissonTerm
from psdviz.sde.equation.resetting import Resetting
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.walls import Absorbing, Periodic, Reflecting
from psdviz.sde.errors import InputError
from psdviz.sde.first_passage import first_passage
from psdviz.sde.inference import (
    EquationEstimate,
    EquationFit,
    ExitFit,
    Forecast,
    SeriesFit,
    Track,
    estimate_sde,
    fit_exits,
    fit_sde,
    log_likelihood,
    simulated_measurements,
    track,
)
from psdviz.sde.references import Paths, reference, simulate
from psdviz.sde.results.law import Law
from psdviz.sde.results.solution import Solution
from psdviz.sde.solve import solve
from psdviz.sde.stationary import stationary
from psdviz.sde.storage.reading import load

__all__ = [
    "SDE",
    "Absorbing",
    "Brownian",
    "EquationEstimate",
    "EquationFit",
    "ExitFit",
    "Forecast",
    "InputError",
    "Jumps",
    "Law",
    "Mixture",
    "Noise",
    "Normal",
    "Paths",
    "Periodic",
    "Point",
    "PoissonTerm",
    "Reflecting",
    "Resetting",
    "SeriesFit",
    "Solution",
    "Stable",
    "TableDrift",
    "Track",
    "autocorrelation",
    "bridge",
    "cdf_distance",
    "estimate_sde",
    "feynman_kac",
    "first_passage",
    "fit_drift",
    "fit_exits",
    "fit_sde",
    "free_parameters",
    "load",
    "log_likelihood",
    "reference",
    "relaxation_modes",
    "simulate",
    "simulated_measurements",
    "solve",
    "stationary",
    "studies",
    "track",
    "wasserstein",
]
