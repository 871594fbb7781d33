"""The Data lab's settings."""

from typing import Any

import param

from psdviz.dashboard.data.sources import source_of
from psdviz.dashboard.fields import Log, Rows
from psdviz.dashboard.state import State, needs_file
from psdviz.spikes.data.mixtures.sample import MAX_COLUMNS


class DataState(State):
    view: Any = param.Selector(objects=["decay", "mixture"], label="View")
    decay: Any = param.Selector(
        objects={
            "Simulated: relaxation": "relaxation",
            "Simulated: fluorescence": "fluorescence",
            "Simulated: two close rates": "close rates",
        },
        label="Data",
        doc="A simulated example, or your file once you have chosen one.",
    )
    cloud: Any = param.Selector(
        objects={"Simulated: four clusters": "clusters", "Simulated: three peaks": "peaks"},
        label="Data",
        doc="A simulated example, your file, or samples from the SDE lab.",
    )

    # A user's data stay out of links, and so does whatever describes them.
    own = param.Parameter(None, doc="An uploaded File.")
    use_own = param.Parameter(False)
    received = param.Parameter(None, doc="Samples from the SDE lab.")
    use_received = param.Parameter(False, doc="In the Mixture view, they go before a file.")
    needs_file = needs_file()
    decimal = param.Parameter(None)
    skip_missing = param.Parameter(False)
    roles = param.Parameter((), doc="The chosen (role, column) pairs for a decay.")
    columns = param.Parameter(None, doc="The columns of a point cloud.")

    lam = Log(
        None,
        allow_None=True,
        bounds=(1e-300, 1e300),
        label="Penalty λ",
        doc="A smaller λ lets more terms in. Automatic keeps those that explain more than noise.",
    )
    offset = param.Boolean(
        False, label="Constant offset", doc="Fit a constant too, such as a background that does not decay."
    )
    positive = param.Boolean(False, label="Only positive amplitudes", doc="Rule out rising terms.")
    cov = Rows(
        (),
        most=MAX_COLUMNS,
        label="Covariance of a component",
        doc="Shared by all components, in the columns’ squared units. Edit any entry to fix it.",
    )
    seed = param.Integer(0, bounds=(0, 2**31), label="Seed", doc="Fixes the sketch’s random frequencies.")

    def uses_upload(self) -> bool:
        return not isinstance(source_of(self.settings()), str)
