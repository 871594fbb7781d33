"""Check a user's operator against itself, by finite differences."""

from typing import Any

import numpy as np


def fault_of(op: Any) -> str | None:
    step, dim = 1e-5, op.dim
    u = np.random.default_rng(0).uniform(op.box[:, 0], op.box[:, 1], (3, dim))
    if not np.allclose(op.to_chart(op.from_chart(u)), u, atol=1e-4):
        return "from_chart must undo to_chart"
    if not np.allclose(np.diag(op.from_chart(np.where(np.eye(dim), u[0], u[1]))), op.from_chart(u)[0]):
        return "the chart must change each axis separately; give any mixing of axes as `shear`"
    jet = op.jet(u)
    if [part.shape for part in jet] != [(3, op.m), (3, dim, op.m), (3, dim, dim, op.m)]:
        return "jet must return arrays of shapes (n, m), (n, d, m) and (n, d, d, m)"
    size = max(np.abs(part).max() for part in jet)
    for axis, shift in enumerate(step * np.eye(dim)):
        ahead, behind = op.jet(u + shift), op.jet(u - shift)
        for order, name in enumerate(("first", "second")):
            slope = (ahead[order] - behind[order]) / (2 * step)
            if not np.allclose(slope, jet[order + 1][:, axis], rtol=0, atol=1e-3 * size):
                return f"jet's {name} derivatives must be those of its features, in the chart"
    return None
