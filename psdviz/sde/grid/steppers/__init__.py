"""One time step of the grid solver, by the scheme that suits the equation."""

from collections.abc import Sequence

import numpy as np

from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.grid.steppers.alternating import Alternating
from psdviz.sde.grid.steppers.base import Stepper
from psdviz.sde.grid.steppers.explicit import RungeKutta
from psdviz.sde.grid.steppers.implicit import BandedRadau, DenseRadau


def stepper_for(sde: SDE, spaces: Sequence[Space] = ()) -> Stepper:
    """The cheapest that takes the equation's terms."""
    noise = sde.noise_terms
    # Noise that grows along another axis crosses the fine cells out there as fast as those by a wall.
    stiff = (noise.couples_axes and noise.tail_index == np.inf) or any(space.is_bounded for space in spaces)
    kinds: list[type[Stepper]] = (
        [BandedRadau, DenseRadau] if sde.dim == 1 else [Alternating if stiff else RungeKutta]
    )
    noise.require(kinds[-1].takes, "The moving grid" + " that a moving wall needs" * bool(sde.walls))
    return next(kind for kind in kinds if noise.takes_only(kind.takes))(sde)
