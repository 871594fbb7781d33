"""Which equations tensor trains cover."""

from psdviz._core.messages import marked
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import Diffusion
from psdviz.sde.errors import SIMULATE, InputError


def require_covered(sde: SDE, where: str) -> None:
    """`where` begins each refusal, as in "Above three dimensions"."""
    if sde.walls:
        raise InputError(f"{where}, walls are not supported. A steep drift can stand in for one.", "walls")
    sde.noise_terms.require((Diffusion,), f"{where}, the solver", ["use Brownian noise", SIMULATE])
    if any(formula.varies_in_space or "t" in formula.variables for formula in sde.noise_terms.formulas):
        raise InputError(
            marked(f"{where}, `sigma` must be constant."), "sigma", ["use numbers for it", SIMULATE]
        )
    if not sde.formulas:
        raise InputError(
            f"{where}, the drift must be given as formulas, since a function cannot be taken apart by axis.",
            "drift",
        )
