"""Kramers' estimate of a mean exit time, from a barrier's height and the curvatures at its foot and top."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.meshes.frame import Frame

# In units of the noise's energy, a lower hill is no barrier.
LEAST_BARRIER = 1.0
# A wall whose place on the hill is this little below the top stands on it.
ON_TOP = 0.02


def kramers(frame: Frame, u: Array, log: Array, resistivity: Array, absorbing: Array) -> dict[str, Any]:
    """`kramers` and `barrier`, of a start's well at u = 0. Empty unless each wall lies past a smooth top.

    `log` and `resistivity` are the logs of π and 1/(D π), in u.
    """
    x, jacobian, _, _ = frame.local_map(0, u, 0.0)
    # Very near a wall, the differences of x are rounding.
    kept = jacobian > 1e-5 * jacobian[np.abs(u).argmin()]
    x, start = x[kept], np.abs(u[kept]).argmin()
    potential, log = (resistivity - np.log(jacobian))[kept], (log - np.log(jacobian))[kept]
    way = 1 if potential[min(start + 1, len(x) - 1)] < potential[start] else -1
    well = start + way * int(np.argmax(np.append(np.diff(potential[start::way]), 1) > 0))
    if not 0 < well < len(x) - 1:
        return {}
    rates, heights = [], []
    for way in np.array([-1, 1])[absorbing]:
        ahead = potential[well::way]
        top, height = well + way * int(ahead.argmax()), ahead.max() - ahead[0]
        (slope, bend), (_, stiffness) = (_parabola(x, potential, place) for place in (top, well))
        if height < LEAST_BARRIER or not bend < 0 < stiffness or slope**2 > -2 * ON_TOP * bend:
            return {}
        # From the top, half of the paths fall back, unless the wall is there.
        sides = 2 if ahead[-1] > ahead.max() - ON_TOP else 1
        rates.append(sides * np.sqrt(-bend * stiffness) / (2 * np.pi) * np.exp(-potential[top] - log[well]))
        heights.append(height)
    return {"kramers": float(1 / sum(rates)), "barrier": float(min(heights))} if sum(rates) else {}


def _parabola(x: Array, potential: Array, place: int) -> tuple[float, float]:
    """The slope and the curvature, from the neighbours whose potential is nearly the same."""
    near = np.abs(potential - potential[place]) < 0.05
    far = np.flatnonzero(~near)
    around = slice(far[far < place].max(initial=0), far[far > place].min(initial=len(x)) + 1)
    offsets = x[around] - x[place]
    fit = np.polynomial.Polynomial.fit(offsets, potential[around], min(4, len(offsets) - 1))
    return float(fit.deriv(1)(0)), float(fit.deriv(2)(0))
