"""The coordinate for heavy tails: u = a + boost · tanh(a), with a = asinh(z).

Far out u is a logarithm, in which a power law is an exponential. `boost` gives the core |z| < 1 more room,
for laws with several narrow peaks.
"""

from typing import Any

import numpy as np

# Newton's method approaches from below, and has converged by then for any boost up to 200.
NEWTON_STEPS = 12


def stretch(z: Any, boost: Any) -> tuple[Any, Any]:
    """u and du/dz."""
    a, radius = np.arcsinh(z), np.hypot(1, z)
    return a + boost * np.tanh(a), (1 + boost / radius / radius) / radius


def unstretch(u: Any, boost: float) -> tuple[Any, Any, Any]:
    """z, dz/du, and (d²z/du²) / (dz/du)."""
    size = np.minimum(np.abs(u), 300 + boost)
    a = np.maximum(size / (1 + boost), size - boost)
    for _ in range(NEWTON_STEPS if boost else 0):
        tanh = np.tanh(a)
        a = a - (a + boost * tanh - size) / (1 + boost * (1 - tanh * tanh))
    a = np.copysign(a, u)
    z, radius = np.sinh(a), np.cosh(a)
    slowness = 1 / (1 + boost / radius / radius)
    return z, radius * slowness, z / radius * slowness * (3 - 2 * slowness)
