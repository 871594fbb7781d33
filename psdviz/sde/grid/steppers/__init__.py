"""One time step of the grid solver, by the scheme that suits the equation."""

from collections.abc import Sequence

from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.grid.steppers.alternating import Alternating
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.grid.steppers.explicit import RungeKutta
from psdviz.sde.grid.steppers.implicit import BandedRadau, DenseRadau


def stepper_for(sde: SDE, spaces: Sequence[Space] = ()) -> Stepper:
    if sde.dim > 1:
        # Noise that grows along another axis crosses the fine cells out there as fast as those by a wall.
        stiff_corners = sde.noise_terms.couples_axes and sde.noise_terms.is_local
        stiff = stiff_corners or any(space.is_bounded for space in spaces)
        return Alternating(sde) if stiff else RungeKutta(sde)
    return BandedRadau(sde) if sde.noise_terms.is_local else DenseRadau(sde)
