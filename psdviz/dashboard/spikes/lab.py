"""The Spike lab: spikes in, their recovery and its certificate out."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.spikes import controls, recipes, rows, sheets
from psdviz.dashboard.spikes.state import HALF_PLANES, SpikeState, axis_names
from psdviz.dashboard.spikes.views import SHOWN_ITERATION, SINGLE, VIEWS
from psdviz.plots.spikes.canvas import Canvas
from psdviz.plots.spikes.recoveries import TRUTH, replayed

GLOSSARY = {
    "op": "this operator",
    "truth": "the table",
    "lam": "λ",
    "fc": "the cut-off",
    "radius": "the near radius",
    "y": "the measurements",
    "kind='real'": "a search for real ones",
    "kind='positive'": "a search for positive ones",
    "use kind='real'": "seek real amplitudes",
    "use kind='complex'": "seek complex amplitudes",
    "The number of frequencies (give m to draw fewer)": (
        "the number of frequencies (switch off “Every frequency” to draw fewer)"
    ),
    "shrink the grid": "use a wider kernel, a lower cut-off, fewer dimensions or fewer measurements",
    "as 'even'": "evenly",
    "as 'random'": "at random",
}


class SpikeLab(Lab):
    """The Spike lab, for a notebook or a Panel app: spikes in, their recovery and its certificate out.

    Parameters
    ----------
    **values
        The lab's fields, named as in a link: `preset`, `view`, `operator`, `m`, `layout`, `lam`, `noise`
        and the others in docs/spikes.md. A preset is applied first.

    Attributes
    ----------
    result : Experiment or Study
        The experiment on screen, or the study in a study's view.
    state
        The fields, as attributes. ``state.set(**values)`` changes several at once.

    Raises
    ------
    ValueError
        If a field is unknown, or its value is out of bounds.

    Examples
    --------
    >>> from psdviz.dashboard import SpikeLab
    >>> len(SpikeLab(preset="laplace").result.recovery.spikes)
    2
    """

    state_type = SpikeState
    views = VIEWS
    editable = TRUTH
    invitation = "Drag a square, or elsewhere to zoom. Click to add one, or select one to delete it."
    glossary = GLOSSARY

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def beside(self) -> list[Item]:
        return [form.note("True spikes", "title"), *controls.table(self)] if self.state.view in SINGLE else []

    def field_of(self, error: ValueError) -> str | None:
        state, argument = self.state, super().field_of(error)
        return {
            "op": {"fejer": "cutoff", "laplace": "extent", "widths": "m", "damped": "m"}.get(
                state.operator, "width"
            ),
            "truth": "spikes",
            # The Separation view sweeps the separation, so only fewer spikes can make room.
            "separation": "count" if state.view == "separation" else "separation",
        }.get(argument or "", argument)

    def edited(self, x: Array, y: Array) -> None:
        scene: Any = self.scene
        shown, now = scene.settings, self.settings()
        if (shown.operator, shown.dim) != (now.operator, now.dim) or isinstance(scene.result, Study):
            raise ValueError("This plot is from earlier settings, so its spikes cannot be moved.")
        squares = next(layer for layer in scene.cards[0].layers if layer.label == TRUTH).data
        table = recipes.truth_rows(now)
        changed = rows.after_gesture(
            table,
            recipes.truth_rows(shown),
            np.c_[squares["x"], squares["y"]],
            np.c_[x, y],
            Canvas(scene.result.op, shown.flat and shown.operator not in HALF_PLANES),
            moduli=scene.result.recovery.kind == "complex",
        )
        if changed != table:
            self.state.set(layout="custom", spikes=changed)

    def slider_values(self) -> dict[str, Any]:
        iteration = self._iteration()
        return {} if iteration is None else {SHOWN_ITERATION.name: iteration}

    def exports(self) -> list[Item | None]:
        scene: Any = self.scene
        result, iteration = scene.result, self._iteration()
        if isinstance(result, Study):
            label, name = "Every case", result.kind
            if not result.complete:
                label, name = f"The {result.done:,} of {result.total:,} cases so far", f"{name}-unfinished"
            return [self.download(f"{label}, as CSV", f"{name}.csv", lambda job: sheets.of_study(result))]
        step, when, suffix = result.recovery, "", ""
        if iteration is not None:
            step = step.iterations[iteration]
            when, suffix = f" at iteration {iteration}", f"-iteration-{iteration}"
        return [
            self.download(
                f"True and recovered spikes{when}, as CSV",
                f"spikes{suffix}.csv",
                lambda job: sheets.of_spikes(scene.extras["truth"], step, axis_names(scene.settings)),
            ),
            self.download(
                f"Measurements and residual{when}, as CSV",
                f"measurements{suffix}.csv",
                lambda job: sheets.of_measurements(step, axis_names(scene.settings)),
            ),
        ]

    def _iteration(self) -> int | None:
        """The number of the solver's iteration that is on screen, if it is being stepped through."""
        scene = self.scene
        return list(replayed(scene.result.recovery))[self._board.frame] if scene and scene.frames else None
