"""Stochastic differential equations: state them, solve them with PSD models, and check the result."""

from psdviz.sde.drift_table import TableDrift, fit_drift
from psdviz.sde.equation import SDE
from psdviz.sde.errors import InputError
from psdviz.sde.formula import free_parameters
from psdviz.sde.initial import Mixture, Normal, Point
from psdviz.sde.law import Law
from psdviz.sde.noise import Brownian, Stable
from psdviz.sde.solution import Solution
from psdviz.sde.solve import solve
