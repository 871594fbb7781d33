"""The Data lab's settings."""

from typing import Any

import param

from psdviz.dashboard.data.sources import EXAMPLE_FIELDS, source_of
from psdviz.dashboard.fields import Log, NamePairs, Names, Rows
from psdviz.dashboard.state import State, needs_file
from psdviz.spikes.data.mixtures.sample import MAX_COLUMNS

EXAMPLE = "A simulated example, or your file once you have chosen one."


class DataState(State):
    view: Any = param.Selector(objects=list(EXAMPLE_FIELDS), label="View")
    decay: Any = param.Selector(
        objects={
            "Simulated: relaxation": "relaxation",
            "Simulated: fluorescence": "fluorescence",
            "Simulated: two close rates": "close rates",
            "Simulated: through a response": "lifetimes",
        },
        label="Data",
        doc=EXAMPLE,
    )
    signal: Any = param.Selector(
        objects={"Simulated: a spectrum": "spectrum", "Simulated: a microscope frame": "emitters"},
        label="Data",
        doc=EXAMPLE,
    )
    series: Any = param.Selector(
        objects={"Simulated: beats": "beats", "Simulated: a star at uneven times": "star"},
        label="Data",
        doc=EXAMPLE,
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
    decimal = param.Parameter(
        None, label="Decimal mark", doc="Needed only where 1,500 could be read either way."
    )
    encoding = param.Parameter(None, label="Encoding", doc="Change it if letters such as µ or ä look wrong.")
    matrix = param.Parameter(None, label="Read as", doc="Columns of a signal, or a matrix of pixels.")
    roles = NamePairs((), label="Roles", doc="The chosen (role, column) pairs for a signal.")
    columns = Names(None, label="Columns", doc="The columns of a point cloud.")

    # Which part of the file is used: a link's receiver needs these to get the same result from it.
    dates: Any = param.Selector(
        objects={"Automatic": "auto", "Day first: 31/12": "dayfirst", "Month first: 12/31": "monthfirst"},
        label="Order of dates",
        doc="Needed only where no date in a column shows whether the day or the month comes first.",
    )
    block = param.Integer(
        None,
        allow_None=True,
        bounds=(0, 10**6),
        label="Block or sheet",
        doc="Which of the file’s blocks of numbers, or of a workbook’s sheets, to read.",
    )
    plane = param.Integer(
        None,
        allow_None=True,
        bounds=(0, 10**6),
        label="Frame or colour",
        doc="Which plane of the image to read, from 0.",
    )

    lam = Log(
        None,
        allow_None=True,
        bounds=(1e-300, 1e300),
        label="Penalty λ",
        doc="A smaller λ lets more terms in. Automatic keeps those that explain more than noise.",
    )
    count = param.Integer(
        None,
        allow_None=True,
        bounds=(1, 100_000),
        label="How many",
        doc="Fit this many terms. Empty: as many as explain more than noise.",
    )
    noise: Any = param.Selector(
        objects={"Gaussian": "gaussian", "Poisson (counts)": "poisson"},
        label="Noise",
        doc="Poisson is for raw counts, with no background taken off and no gain.",
    )
    shape: Any = param.Selector(
        objects={"Gaussian": "gaussian", "Lorentzian": "lorentzian"}, label="Shape", doc="That of every peak."
    )
    width = Log(
        None,
        allow_None=True,
        bounds=(1e-300, 1e300),
        label="Width",
        doc="A Gaussian’s standard deviation or a Lorentzian’s half-width, in units of x. Empty: estimated.",
    )
    background = param.Boolean(
        True, label="Smooth background", doc="Fit a smooth background under the peaks."
    )
    max_frequency = Log(
        None,
        allow_None=True,
        bounds=(1e-300, 1e300),
        label="Highest frequency",
        doc="In cycles per unit of time. Empty: half a cycle between samples, or more if they show more.",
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
