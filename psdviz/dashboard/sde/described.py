"""A reopened solution in words, since no control shows its settings."""

from typing import Any

import numpy as np

from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.inputs import file_chooser
from psdviz.dashboard.lab import Lab
from psdviz.plots.typeset import typeset
from psdviz.sde import Mixture, Normal, Point, Solution


def saved_file(lab: Lab, field: str) -> list[Item]:
    """The file's chooser and, once its solution is on screen, what it holds. The `field` chose "saved"."""
    chooser = file_chooser(
        lab, "saved", "Saved solution", ".npz", "A file from Export, or from solution.save."
    )
    scene = lab.scene
    if scene is None or (scene.settings[field], scene.settings.saved) != ("saved", lab.state.saved):
        return [chooser]
    equation = form.note(typeset(str(scene.result.sde)), "formula")
    return [chooser, equation, *map(form.note, _facts(scene.result))]


def _facts(fit: Solution) -> list[str]:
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
