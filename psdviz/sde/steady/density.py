"""A stationary density as it is found on a grid."""

from dataclasses import dataclass

from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.errors import SOLVE, InputError
from psdviz.sde.meshes.profile import Profile


@dataclass(frozen=True)
class Steady:
    profile: Profile
    error: float
    tail_index: float
    # The tail probability at which its grid ends, the coarser solution that checks it, and what to change if
    # the error's cause is known.
    edge: float
    twin: Profile | None = None
    remedy: str = ""


def no_stationary_law(cause: str) -> InputError:
    return InputError(f"The equation has no stationary law: {cause}.", "drift", [SOLVE])


def closed_spaces(sde: SDE) -> tuple[Space, ...]:
    space = state_space(sde, 1.0)
    space.require_unreachable()
    return tuple(axis.closed() for axis in space.axes)
