"""The ways from an equation to PSD models, and the planner that gives them their time windows."""

from psdviz.psd import cone
from psdviz.sde.equation.sde import SDE
from psdviz.sde.methods.automatic import FINEST_UNASKED, Automatic
from psdviz.sde.methods.base import Method
from psdviz.sde.methods.objective import TAKES
from psdviz.sde.methods.options import MAX_CONE_SIZE, Options
from psdviz.sde.methods.projection import Projection
from psdviz.sde.methods.residual import LOOSE_GAP, TIGHT_GAP, ResidualFit


def method_for(options: Options, sde: SDE, tol: float) -> Method:
    """A fresh one for the `solver` that was asked for."""
    if options.solver in MAX_CONE_SIZE:
        sde.noise_terms.require(TAKES, "The residual fit", ['use solver="auto"'])
    if sde.walls or not sde.noise_terms.takes_only(TAKES):
        return Projection()
    residual = ResidualFit(cone.interior_point, TIGHT_GAP if options.by_hand else LOOSE_GAP, options.by_hand)
    return {
        "interior-point": residual,
        "cvxpy": ResidualFit(cone.with_cvxpy, TIGHT_GAP, options.by_hand),
        "low-rank": Projection(),
        # In several dimensions the whole cone is too slow to be chosen unasked.
        "auto": Automatic(residual)
        if sde.dim == 1 and (tol >= FINEST_UNASKED or options.by_hand)
        else Projection(),
    }[options.solver]
