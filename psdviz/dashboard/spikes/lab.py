"""The Spike lab: spikes in, their recovery and its certificate out."""

import re
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.spikes import controls, recipes
from psdviz.dashboard.spikes.state import SpikeState
from psdviz.dashboard.spikes.views import VIEWS
from psdviz.dashboard.worker import Job
from psdviz.plots.spikes.canvas import Canvas
from psdviz.plots.spikes.recoveries import TRUTH
from psdviz.spikes import Spikes

LAB_WORDS = {
    r"^truth has": "The table has",
    r"kind='(\w+)' excludes\. Use kind='(\w+)'": r"a search for \1 amplitudes excludes. Seek \2 ones",
    r", or widen the domain": "",
    r"^op needs": "This operator needs",
    r"^lam is": "λ is",
    r"^spikes must": "The table must",
    r"^fc must": "The cut-off must",
    r" \(give m to draw fewer\)": "",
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

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def field_of(self, error: ValueError) -> str | None:
        state, argument = self.state, super().field_of(error)
        return {
            "op": {"fejer": "cutoff", "laplace": "extent"}.get(state.operator, "width"),
            "truth": "spikes",
            # The Separation view sweeps the separation, so only fewer spikes can make room.
            "separation": "count" if state.view == "separation" else "separation",
        }.get(argument or "", argument)

    def explain(self, error: ValueError) -> str:
        text = str(error)
        for pattern, words in LAB_WORDS.items():
            text = re.sub(pattern, words, text)
        return text

    def edited(self, x: Array, y: Array) -> None:
        shown: Any = self.scene and self.scene.result
        canvas, old = Canvas(shown.op, self.state.flat), shown.truth
        places = np.c_[x, y][:, : shown.op.dim]
        phased = shown.recovery.kind == "complex"
        # The chart reports only points, in their old order, so find which spike each one was.
        if len(places) < len(old):
            before = np.abs(places[:, None] - canvas.show(old.positions)).sum(axis=2).argmin(axis=1)
            amplitudes = old.amplitudes[before]
        else:
            amplitudes = np.r_[old.amplitudes, np.ones(len(places) - len(old))]
        if shown.op.dim == 1:
            amplitudes = np.abs(y) * np.sign(amplitudes) if phased else y
        self.state.set(
            layout="custom", spikes=recipes.rows_of(Spikes(canvas.position(places), amplitudes), phased)
        )

    def exports(self) -> list[Item | None]:
        result: Any = self.scene and self.scene.result
        if isinstance(result, Study):
            return [
                self.download(
                    "Every case, as CSV", f"{result.kind}.csv", lambda job: _csv(_study_columns(result))
                )
            ]

        def spikes(job: Job) -> str:
            true, found = result.truth, result.recovery.spikes
            places = np.r_[true.positions, found.positions].T
            return _csv(
                {"spike": ["true"] * len(true) + ["recovered"] * len(found)}
                | dict(zip(controls.axis_names(len(places)), places, strict=True))
                | _parts("amplitude", np.r_[true.amplitudes, found.amplitudes])
            )

        def measurements(job: Job) -> str:
            frequencies = {
                f"frequency {axis}": column for axis, column in enumerate(result.op.frequencies.T, 1)
            }
            return _csv(
                frequencies | _parts("y", result.recovery.y) | _parts("residual", result.recovery.residual)
            )

        return [
            self.download("True and recovered spikes, as CSV", "spikes.csv", spikes),
            self.download("Measurements and residual, as CSV", "measurements.csv", measurements),
        ]


def _parts(name: str, values: Array) -> dict[str, Array]:
    return (
        {f"{name} (real)": values.real, f"{name} (imaginary)": values.imag}
        if np.iscomplexobj(values)
        else {name: values}
    )


def _study_columns(study: Study) -> Any:
    return study.table.drop(columns=["positions", "amplitudes"], errors="ignore")


def _csv(columns: Any) -> str:
    from psdviz.tables import csv_text

    return csv_text(columns)
