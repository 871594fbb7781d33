"""The times at which a solver must stop, lest it step over a jump or a pulse of the equation."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.detail import detail
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.formula.compiled import Formula
from psdviz.sde.equation.sde import SDE

# What is shorter than the horizon over this counts as a pulse.
BOXES = 200


def stops(sde: SDE, t_end: float, more: Sequence[Formula] = ()) -> Array:
    """From 0 to `t_end`. Only what happens everywhere at once is found."""
    formulas, boxes = [*sde.all_formulas, *more], np.linspace(1e-12 * t_end, t_end, BOXES + 1)
    found = detail(formulas, "t", boxes, dict.fromkeys(AXES[: sde.dim], np.nan))
    smooth = detail(formulas, "t", boxes, dict.fromkeys(AXES[: sde.dim], np.nan), with_jumps=False)
    return np.unique([0.0, *found.jumps, *np.setdiff1d(smooth.edges, boxes), t_end])
