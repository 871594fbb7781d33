"""The coordinate for heavy tails: u = a + magnification · tanh(a), with a = asinh(z).

Far out u is a logarithm, in which a power law is an exponential. The magnification gives the core |z| < 1
more room, for laws with several narrow peaks.
"""

from typing import Any

import numpy as np

# Newton's method approaches from below, and has converged by then for any magnification up to 200.
NEWTON_STEPS = 12


def stretch(z: Any, magnification: Any) -> tuple[Any, Any]:
    """u and du/dz."""
    a, radius = np.arcsinh(z), np.hypot(1, z)
    return a + magnification * np.tanh(a), (1 + magnification / radius / radius) / radius


def unstretch(u: Any, magnification: float) -> tuple[Any, Any, Any]:
    """z, dz/du, and (d²z/du²) / (dz/du)."""
    size = np.minimum(np.abs(u), 300 + magnification)
    a = np.maximum(size / (1 + magnification), size - magnification)
    for _ in range(NEWTON_STEPS if magnification else 0):
        tanh = np.tanh(a)
        a = a - (a + magnification * tanh - size) / (1 + magnification * (1 - tanh * tanh))
    a = np.copysign(a, u)
    z, radius = np.sinh(a), np.cosh(a)
    slowness = 1 / (1 + magnification / radius / radius)
    return z, radius * slowness, z / radius * slowness * (3 - 2 * slowness)
