"""The precertificate: the η of least norm that takes each spike's sign, and is level there."""

import numpy as np
from scipy.linalg import lstsq

from psdviz._core.checks import Array, choice, count
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.fields import FeatureField, Field, KernelField, height_jet
from psdviz.spikes.measure import KINDS, MAX_SPIKES, Spikes, require_kind, sign
from psdviz.spikes.operators.base import Operator, require_operator
from psdviz.spikes.search import require_budget
from psdviz.spikes.slide import as_real


@one_blas_thread
def precertificate(
    op: Operator, spikes: Spikes, *, kind: str = "real", limit: bool = False, conditions: str = "height"
) -> Certificate:
    """Test, without solving, whether these spikes can be recovered.

    The precertificate is the function η = Φ*p of least ‖p‖ that takes each spike's sign, and is level
    there. If it is nondegenerate, it is the limit of η_λ, and exactly these spikes come back for small λ
    and smaller noise.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    spikes : Spikes
        The spikes to test. Of their amplitudes, only the signs matter.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    limit : bool, default False
        Use the operator's limit kernel, as if there were infinitely many measurements.
    conditions : {"height", "paper"}, default "height"
        "height" asks only that the height be level at the spikes. "paper" asks for η = sign and ∇η = 0 as
        complex numbers, which is more than recovery needs.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, precertificate
    >>> precertificate(Fejer(30), Spikes([0.2, 0.7], [1, -1])).nondegenerate
    True
    >>> precertificate(Fejer(30), Spikes([0.2, 0.21], [1, -1])).defect.cause
    'height'
    """
    require_operator(op)
    require_budget(op)
    choice("kind", kind, KINDS)
    choice("conditions", conditions, ("height", "paper"))
    count("The number of spikes", len(op.locate("spikes", spikes)), least=0, most=MAX_SPIKES)
    spikes = op.distinct("spikes", spikes)
    require_kind("spikes", spikes, kind)
    u, signs = op.locate("spikes", spikes), sign(spikes.amplitudes, kind)

    # Conditions on Re and Im of conj(sign) × (η, ∂₁η, …, ∂_dη) at each spike.
    imposed = np.zeros((2, len(u), 1 + op.dim), bool)
    imposed[0] = True
    imposed[1] = conditions == "paper"
    imposed[1, :, 0] |= kind == "complex"
    # On the domain's edge the height may fall away inwards, so it is made level only if it would rise.
    inwards = (u <= op.box[:, 0]).astype(int) - (u >= op.box[:, 1])
    if not op.periodic and conditions == "height":
        imposed[0, :, 1:] = inwards == 0
    while True:
        field, misfit = _interpolate(op, u, signs, imposed, limit)
        rising = ~imposed[0, :, 1:] & (inwards * height_jet(field.jet(u), kind)[1] > 0)
        if not rising.any():
            return Certificate(field, spikes, kind, "limit" if limit else "empirical", misfit)
        imposed[0, :, 1:] |= rising


def _interpolate(op: Operator, u: Array, signs: Array, imposed: Array, limit: bool) -> tuple[Field, float]:
    """The η of least norm that meets the `imposed` conditions, and the most by which it misses one."""
    imaginary, spike, derivative = np.nonzero(imposed)
    turns = signs[spike] * 1j**imaginary if imaginary.any() else signs[spike]
    targets = ((imaginary == 0) & (derivative == 0)).astype(float)
    if limit:
        gram = op.require_limit().gram(op, u)[spike[:, None], derivative[:, None], spike, derivative]
        system = (turns.conj()[:, None] * turns * gram).real
    else:
        values, first, _ = op.jet(u)
        rows = turns[:, None] * np.concatenate([values[:, None], first], axis=1)[spike, derivative]
        system = as_real(rows)
    solution = lstsq(system, targets, cond=1e-14)[0] if len(u) else np.zeros(system.shape[1])
    misfit = float(np.abs(system @ solution - targets).max(initial=0))
    if not limit:
        return FeatureField(op, np.ascontiguousarray(solution).view(rows.dtype)), misfit
    coefficients = np.zeros(imposed.shape[1:], turns.dtype)
    np.add.at(coefficients, (spike, derivative), turns * solution)
    return KernelField(op, u, coefficients, np.sqrt(abs(solution @ system @ solution))), misfit
