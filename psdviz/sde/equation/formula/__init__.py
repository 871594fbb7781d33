"""Formulas as people type them: read against a whitelist into SymPy, and evaluated without running code."""

from psdviz.sde.equation.formula.compiled import Formula, free_parameters
from psdviz.sde.equation.formula.tokens import AXES, canonical_name

__all__ = ["AXES", "Formula", "canonical_name", "free_parameters"]
