"""A stationary density on a mesh, as each method returns it."""

from dataclasses import dataclass

from psdviz._core.checks import Array
from psdviz.sde.errors import InputError
from psdviz.sde.grid.mesh import Mesh


@dataclass(frozen=True)
class Steady:
    mesh: Mesh
    density: Array
    error: float
    tail_index: float
    # The tail probability at which its grid ends, the coarser solution that checks it, and what to change if
    # the error's cause is known.
    edge: float
    twin: "Steady | None" = None
    remedy: str = ""


def no_stationary_law(cause: str) -> InputError:
    return InputError(
        f"The equation has no stationary law: {cause}. Use solve for the law at a given time.", "drift"
    )
