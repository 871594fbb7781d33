"""Formulas as people type them: read against a whitelist into SymPy, and evaluated without running code."""

from psdviz.sde.equation.formula.compiled import Formula, free_parameters
from psdviz.sde.equation.formula.tokens import AXES, GRID_AXES, axis_names, canonical_name

__all__ = ["AXES", "GRID_AXES", "Formula", "axis_names", "canonical_name", "free_parameters"]
