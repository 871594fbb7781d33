"""The settings of the lab for many dimensions. `bounds` are its limits, for controls and links alike."""

from typing import Any

import param

from psdviz.dashboard.fields import Log, Named, Text
from psdviz.dashboard.many import problem
from psdviz.dashboard.many.problem import LEAST_DIM, MOST_DIM, OWN, SAVED, axis_numbers
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.sde.state import ANY, NOT_NEGATIVE, POSITIVE
from psdviz.dashboard.state import LabState, Preset, Settings, needs_file, view_key
from psdviz.plots.sde.many import FEWEST_AXES, MOST_AXES
from psdviz.sde.budget import TRAIN_BUDGET

PRESETS = {key: Preset(system.title, system.values) for key, system in SYSTEMS.items()} | {
    OWN: Preset("Your own formulas", {}),
    SAVED: Preset("A saved solution", {}),
}
EXAMPLE = "x1 - x1^3\nk*x1 - x2\nk*x2 - x3\nk*x3 - x4 + sin(t)"
PER_AXIS = "One number for all axes, or one for each, with commas between them."


class ManyState(LabState):
    presets = PRESETS
    kept = ("view", "samples", "seed")

    preset: Any = param.Selector(
        objects={preset.title: key for key, preset in PRESETS.items()},
        label="System",
        doc="Choosing one resets the other controls.",
    )
    view = view_key("solution")
    position = param.Number(1.0, bounds=(0, 1), label="Position of the time slider")

    dim = param.Integer(
        8,
        bounds=(LEAST_DIM, MOST_DIM),
        softbounds=(LEAST_DIM, MOST_DIM),
        label="Dimension d",
        doc="The number of axes, x1 to xd.",
    )
    parameters = Named((("k", 0.5),), label="Parameters")
    sigma = param.Number(
        1.0, bounds=NOT_NEGATIVE, softbounds=(0.2, 2), label="Noise size σ", doc="Less noise needs more rank."
    )
    centre = param.Number(0.8, bounds=ANY, softbounds=(-2, 2), label="Centre")

    drifts = Text(
        EXAMPLE,
        label="Drifts, one on each line",
        doc="Line 1 is the drift of x1, and so on. Use x1, x2, … and t. Any other name becomes a slider.",
    )
    sigmas = Text("1", label="Noise sizes σ", doc=f"{PER_AXIS} Some may be 0.")
    centres = Text("0", label="Centres", doc=f"Where the axes start. {PER_AXIS}")
    saved = param.Parameter(None, doc="The name and content of an uploaded solution.")
    needs_file = needs_file()

    std = param.Number(
        0.4,
        bounds=NOT_NEGATIVE,
        softbounds=(0, 1),
        label="Spread",
        doc="The start's standard deviation. At 0 it is a point.",
    )
    t_end = Log(
        1.5, bounds=POSITIVE, softbounds=(0.1, 10), label="End time T", doc="The law is solved from 0 to T."
    )
    tol = Log(
        3e-3,
        bounds=(TRAIN_BUDGET.finest_tol, 0.1),
        softbounds=(3e-4, 0.1),
        label="Tolerance",
        doc="The largest error allowed in any probability P(xᵢ < a). The joint density may have 20 times it.",
    )
    axes = Text(
        "",
        label="Axes of the corner plot",
        doc=f"From {FEWEST_AXES} to {MOST_AXES} of them, such as 1, 2, 5. Empty means 1, 2 and the last.",
    )
    samples = param.Integer(
        2000,
        bounds=(10, 1_000_000),
        softbounds=(100, 1_000_000),
        label="Samples n",
        doc="Independent draws from the model, for Export. The plots use at most 2,000.",
    )
    seed = param.Integer(
        0, bounds=(0, 2**32), label="Seed", doc="The same seed gives the same draws and paths."
    )

    @classmethod
    def named_values(cls, settings: Settings) -> dict[str, float]:
        return {} if settings.preset == SAVED else problem.parameters(settings)

    def uses_upload(self) -> bool:
        return bool(self.preset == SAVED and self.saved)

    def read(self, name: str, value: Any) -> Any:
        """A program may give a list where the controls have text."""
        if name in ("drifts", "sigmas", "centres", "axes") and not isinstance(value, str):
            entries = value if hasattr(value, "__iter__") else [value]
            value = ("\n" if name == "drifts" else ",").join(map(str, entries))
        return super().read(name, ",".join(map(str, axis_numbers(value))) if name == "axes" else value)
