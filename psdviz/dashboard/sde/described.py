"""A reopened solution in words, since no control shows its settings."""

from typing import Any

import numpy as np

from psdviz.plots.typeset import typeset
from psdviz.sde import Mixture, Normal, Point, Solution


def facts(fit: Solution) -> list[str]:
    values = ", ".join(f"{name} = {typeset(f'{value:g}')}" for name, value in fit.sde.parameters.items())
    return [
        *([f"Parameters: {values}"] if values else []),
        typeset(f"Start: {_start(fit.sde.initial)}"),
        typeset(f"End time T = {fit.t_end:g}, tolerance {fit.tol:g}"),
    ]


def _start(law: Any) -> str:
    if isinstance(law, Point):
        return f"the point {_numbers(law.x)}"
    if isinstance(law, Normal):
        rows = ", ".join(map(_numbers, law.cov))
        tilted = np.count_nonzero(law.cov) > law.dim
        spread = f"covariance ({rows})" if tilted else f"spread {_numbers(np.sqrt(np.diag(law.cov)))}"
        return f"normal with centre {_numbers(law.mean)} and {spread}"
    if isinstance(law, Mixture):
        parts = (f"{weight:.3g} × {_start(part)}" for weight, part in zip(law.weights, law.laws, strict=True))
        return f"a mixture of {'; '.join(parts)}"
    medians = [law.marginal(axis).ppf(0.5) for axis in range(law.dim)]
    return f"a given law, with median {_numbers(medians, 3)}"


def _numbers(values: Any, digits: int = 6) -> str:
    text = ", ".join(f"{value:.{digits}g}" for value in np.ravel(values))
    return text if np.size(values) == 1 else f"({text})"
