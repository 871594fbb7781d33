"""The Data lab's settings."""

from typing import Any

import param

from psdviz.dashboard.data.sources import EXAMPLE_FIELDS, source_of
from psdviz.dashboard.fields import Log, Named, NamePairs, Names, NumberRows, Text
from psdviz.dashboard.state import LabState, needs_file
from psdviz.spikes.data.mixtures.sample import MAX_COLUMNS

EXAMPLE = "A simulated example, or your file once you have chosen one."
SHAPES = ("gaussian", "lorentzian", "voigt", "pseudo-voigt", "tailed", "fronting", "moffat", "flexible")
DEGREES = ("constant", "linear", "quadratic", "cubic", "quartic")


class DataState(LabState):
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
        objects={
            "Simulated: a spectrum": "spectrum",
            "Simulated: a microscope frame": "emitters",
            "Simulated: unequal tailing peaks": "chromatogram",
        },
        label="Data",
        doc=EXAMPLE,
    )
    series: Any = param.Selector(
        objects={
            "Simulated: beats": "beats",
            "Simulated: a ringing signal": "ringing",
            "Simulated: a star at uneven times": "star",
        },
        label="Data",
        doc=EXAMPLE,
    )
    cloud: Any = param.Selector(
        objects={"Simulated: four clusters": "clusters", "Simulated: three peaks": "peaks"},
        label="Data",
        doc="A simulated example, your file, or samples from the SDE lab.",
    )

    process: Any = param.Selector(
        objects={
            "Simulated: an interest rate": "rate",
            "Simulated: a noisy bead in a trap": "bead",
            "Simulated: hops between two wells": "hopping",
            "Simulated: a price with jumps": "prices",
            "Simulated: a finely sampled spring": "spring",
        },
        label="Data",
        doc=EXAMPLE,
    )
    trials: Any = param.Selector(
        objects={"Simulated: four strengths": "decisions"}, label="Data", doc=EXAMPLE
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
        objects={
            "Automatic": "auto",
            "White": "gaussian",
            "Poisson": "poisson",
            "Camera": "camera",
            "Red": "red",
        },
        label="Noise",
        doc="Poisson is for raw counts. A camera’s variance is a + b × mean. Red noise is correlated.",
    )
    gain = Log(
        None, allow_None=True, bounds=(1e-300, 1e300), label="Gain", doc="The camera’s units for each photon."
    )
    dark = param.Number(None, allow_None=True, label="Offset", doc="What the camera reads in the dark.")
    shape: Any = param.Selector(
        objects={"Automatic": "auto"} | {name.title(): name for name in SHAPES},
        label="Shape",
        doc="That of every peak. Tailed is a Gaussian with an exponential tail; fronting is its mirror.",
    )
    widths: Any = param.Selector(
        objects={"Automatic": "auto", "One for all": "one", "One each": "many"},
        label="Widths",
        doc="Whether the peaks share one width.",
    )
    sign: Any = param.Selector(
        objects={"Automatic": "auto", "Peaks": "positive", "Dips": "negative", "Both": "both"},
        label="Sign",
        doc="Which way the peaks point.",
    )
    width = Log(
        None,
        allow_None=True,
        bounds=(1e-300, 1e300),
        label="Given width",
        doc="A Lorentzian’s half-width, or else the σ of the Gaussian core, in units of x. Empty: estimated.",
    )
    background: Any = param.Selector(
        objects={"Automatic": True, "None": False} | {name.title(): name for name in DEGREES[:4]},
        label="Background",
        doc="What the peaks stand on. Automatic may also choose a spline, or steps.",
    )
    trend: Any = param.Selector(
        objects={"Automatic": "auto"} | {name.title(): name for name in DEGREES},
        label="Trend",
        doc="The polynomial that the tones lie on.",
    )
    fading: Any = param.Selector(
        objects={"Automatic": "auto", "All fade": True, "None": False},
        label="Fading",
        doc="Whether the tones have rates of decay. Automatic decides for each.",
    )
    max_frequency = Log(
        None,
        allow_None=True,
        bounds=(1e-300, 1e300),
        label="Highest frequency",
        doc="In cycles per unit of time. Empty: as high as the times can show.",
    )
    offset: Any = param.Selector(
        objects={"Automatic": "auto", "A constant": True, "None": False},
        label="Offset",
        doc="A background that does not decay.",
    )
    positive = param.Boolean(False, label="Only positive amplitudes", doc="Rule out rising terms.")
    cov = NumberRows(
        (),
        most=MAX_COLUMNS,
        label="Covariance of a component",
        doc="Shared by all components, in the columns’ squared units. Edit any entry to fix it.",
    )
    seed = param.Integer(0, bounds=(0, 2**31), label="Seed", doc="Fixes the sketch’s random frequencies.")

    gap = Log(1.0, bounds=(1e-100, 1e100), label="Gap between rows", doc="In the unit of time that you want.")
    every = param.Integer(
        1,
        bounds=(1, 10**6),
        label="Use every n-th row",
        doc="A longer gap passes over what acts only briefly.",
    )
    drift = Text("", label="Drift μ(x)", doc="A formula in x. Any other name in it is fitted.")
    sigma = Text("s", label="Noise σ(x)", doc="A formula in x, such as s or s*sqrt(x).")
    jumps = param.Boolean(False, label="Jumps", doc="Normal jumps, whose rate, mean and spread are fitted.")
    error: Any = param.Selector(
        objects={"None": "none", "Fitted": "fitted", "Known": "known"},
        label="Measurement error",
        doc="Gaussian noise on each value, which does not move the state.",
    )
    error_size = Log(1.0, bounds=(1e-100, 1e100), label="Its size", doc="The error’s standard deviation.")
    horizon = Log(
        None, allow_None=True, bounds=(1e-30, 1e30), label="Forecast", doc="How far beyond the last value."
    )
    euler = param.Boolean(False, label="Euler’s fit too", doc="It takes each step for one Gaussian.")
    evidence = Text(
        "v*c", label="Drift μ", doc="A formula in x, t and the condition c. Any other name is fitted."
    )
    low = Text("-a", label="Low wall", doc="Give it a name of its own to fit a bias.")
    high = Text("a", label="High wall", doc="It may close in, as a*exp(-b*t) does.")
    delay = param.Boolean(True, label="A delay", doc="A time for sensing and moving, added to each decision.")
    lapses = param.Boolean(False, label="Lapses", doc="A share of trials with a random time and choice.")
    upper = Text("", label="At the high wall", doc="The choice that a positive drift favours.")
    guesses = Named((), label="Guesses")
    held = Names(None, label="Held parameters")
    ranked = Names(None, label="Kept fits", doc="Each is the link of its equation.")

    def uses_upload(self) -> bool:
        return not isinstance(source_of(self.settings()), str)
