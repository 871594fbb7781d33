"""The SDE lab's settings. `bounds` are its limits, for controls and links alike."""

from typing import Any

import param

from psdviz.dashboard.fields import Log, Named, NumberOrFormula, NumberRows, Numbers, Text
from psdviz.dashboard.sde import problem
from psdviz.dashboard.sde.presets import PRESETS
from psdviz.dashboard.sde.traits import traits
from psdviz.dashboard.state import LabState, Settings, ghosts, needs_file, sheet_number, view_key

HUGE = 1e30  # any physical unit fits
ANY, NOT_NEGATIVE, POSITIVE = (-HUGE, HUGE), (0, HUGE), (1 / HUGE, HUGE)
OWN_SAMPLES = ("data", "data_name", "data_x", "data_y", "data_decimal", "data_block", "data_time")
SWEEP = (
    "sweep",
    "sweep_from",
    "sweep_to",
    "sweep_points",
    "sweep_log",
    "quantity",
    "sweep_law",
    "sweep_axis",
)
DYNAMICS = ("mode_number", "record_axis", "bridge_end", "bridge_end_y", "payoff", "discount")
MODES = 6
FORMULA_HELP = "Type it as you would write it: x^3, 2x, sin(t), exp(-x). Any other name becomes a slider."
SIGMA_HELP = "A formula in the state and t, such as 0.3*sqrt(x). Any other name becomes a slider."
MIXING_HELP = "If x and y feel the same Brownian motion, their noises are correlated. " + SIGMA_HELP


def _wall(label: str) -> Any:
    return param.Selector(
        objects={"None": "none", "Absorbing": "absorbing", "Reflecting": "reflecting"},
        label=label,
        doc="An absorbing wall ends a path, and a reflecting one turns it back.",
    )


def _place(label: str) -> NumberOrFormula:
    doc = "A number or a formula, such as 2, pi or -a. In 1-D an absorbing wall may move: 1 - 0.3*t."
    return NumberOrFormula("", label=label, doc=doc)


def _circle(axis: str) -> param.Boolean:
    doc = "What leaves at one end comes back at the other. The drift and the noise must repeat."
    return param.Boolean(False, label=f"{axis} lives on a circle", doc=doc)


def _end(axis: str) -> param.Number:
    doc = f"Where {axis} is at T. Clear the box for a place in the upper tail of its law."
    return param.Number(None, allow_None=True, bounds=ANY, softbounds=(-3, 3), label=f"End {axis}", doc=doc)


class SDEState(LabState):
    presets = PRESETS
    kept = ("view", "samples", "seed", "ghosts", *OWN_SAMPLES)
    outlook = (*kept, "position", "above", "below", "beta", "times", *SWEEP, *DYNAMICS)

    preset: Any = param.Selector(
        objects={preset.title: key for key, preset in PRESETS.items()},
        label="Preset",
        doc="An equation to start from. Choosing one resets the other controls.",
    )
    view = view_key("solution")
    position = param.Number(1.0, bounds=(0, 1), label="Position of the time slider")

    source: Any = param.Selector(
        objects={"Formula": "formula", "Table": "table", "Saved": "saved"},
        label="Drift from",
        doc="Type the drift, fit it to a table of points, or reopen a solution that was saved as .npz.",
    )
    dim: Any = param.Selector(
        objects={"1-D": 1, "2-D": 2}, label="Dimension", doc="The state is x, or x and y."
    )
    drift = Text("a*x - x^3", label="Drift μ(x, t)", doc=FORMULA_HELP)
    drift_y = Text("-y", label="Drift of y", doc=FORMULA_HELP)
    parameters = Named((), label="Parameters")
    table = param.Parameter(None, doc="The name and content of an uploaded table.")
    table_block = sheet_number()
    x_column = Text("", label="Column of x", doc="The column that holds the positions.")
    drift_column = Text("", label="Column of μ", doc="The column that holds the drift at those positions.")
    saved = param.Parameter(None, doc="The name and content of an uploaded solution.")
    needs_file = needs_file()

    noise: Any = param.Selector(
        objects={"Brownian": "brownian", "σ(x)": "state", "α-stable": "stable", "Both": "both"},
        label="Noise",
        doc="Brownian noise, of a fixed size or sized by a formula; stable noise, which jumps; or their sum.",
    )
    sigma = param.Number(
        1.0, bounds=NOT_NEGATIVE, softbounds=(0, 2), label="Noise size σ", doc="The σ in σ dW."
    )
    sigma_y = param.Number(
        1.0, bounds=NOT_NEGATIVE, softbounds=(0, 2), label="Noise on y", doc="The σ of y. It may be 0."
    )
    sigma_formula = Text("0.2*x", label="Noise σ(x, t)", doc=SIGMA_HELP)
    sigma_formula_y = Text("0.2*y", label="σ of y, on W₂", doc=SIGMA_HELP)
    sigma_xy = Text("0", label="σ of x, on W₂", doc=MIXING_HELP)
    sigma_yx = Text("0", label="σ of y, on W₁", doc=MIXING_HELP)
    calculus: Any = param.Selector(
        objects={"Itô": "ito", "Stratonovich": "stratonovich"},
        label="Calculus",
        doc="Itô takes σ at the start of each step, and Stratonovich at its middle.",
    )
    alpha = param.Number(
        1.5,
        bounds=(1, 2),
        softbounds=(1, 2),
        step=0.05,
        label="Index α",
        doc="A smaller α jumps further. The equation then has the fractional Laplacian of order s = α/2.",
    )
    scale = param.Number(
        1.0,
        bounds=POSITIVE,
        softbounds=(0.05, 2),
        label="Jump scale",
        doc="At α = 2 this is Brownian noise of σ = √2 × scale.",
    )

    jumps: Any = param.Selector(
        objects={"No jumps": "none", "Jumps": "poisson", "Resetting": "resetting"},
        label="Jumps",
        doc="At random times, the state jumps by a random size, or is put back at a point.",
    )
    rate = NumberOrFormula(
        "1", label="Rate", doc="How many come in unit time. The box also takes a formula, such as 1 + x^2."
    )
    jump_law: Any = param.Selector(
        objects={"Normal": "normal", "Exponential": "exponential", "Uniform": "uniform"},
        label="Law of the sizes",
        doc="Exponential jumps all go the way of their mean.",
    )
    jump_mean = param.Number(
        0.5, bounds=ANY, softbounds=(-2, 2), label="Mean size", doc="Below 0, jumps tend to go down."
    )
    jump_std = param.Number(
        0.3,
        bounds=POSITIVE,
        softbounds=(0.02, 2),
        label="Their s.d.",
        doc="The standard deviation of the sizes.",
    )
    jump_axis: Any = param.Selector(objects={"x": "x", "y": "y"}, label="Along", doc="The axis that jumps.")
    reset_to = param.Number(
        0.0, bounds=ANY, softbounds=(-3, 3), label="Reset x to", doc="Where x starts again."
    )
    reset_to_y = param.Number(
        0.0, bounds=ANY, softbounds=(-3, 3), label="Reset y to", doc="Where y starts again."
    )

    low_wall, low_at = _wall("Low wall"), _place("Low wall’s place")
    high_wall, high_at = _wall("High wall"), _place("High wall’s place")
    circle = _circle("x")
    low_wall_y, low_at_y = _wall("Low wall of y"), _place("Place of y’s low wall")
    high_wall_y, high_at_y = _wall("High wall of y"), _place("Place of y’s high wall")
    circle_y = _circle("y")

    start: Any = param.Selector(
        objects={"Normal": "normal", "Point": "point", "Mixture": "mixture", "Earlier": "earlier"},
        label="Start",
        doc="The law at t = 0. “Earlier” continues from the law that is on screen now.",
    )
    mean = param.Number(-1.0, bounds=ANY, softbounds=(-3, 3), label="Centre x₀", doc="Where x starts.")
    mean_y = param.Number(0.0, bounds=ANY, softbounds=(-3, 3), label="Centre y₀", doc="Where y starts.")
    std = param.Number(
        0.4, bounds=POSITIVE, softbounds=(0.05, 2), label="Spread", doc="The start's standard deviation."
    )
    components = NumberRows(
        ((0.3, -2.0, 0.3), (0.7, 1.5, 0.5)), most=12, label="Components", doc="One normal law in each row."
    )
    components_2d = NumberRows(
        ((0.5, -1.0, 0.0, 0.4), (0.5, 1.0, 0.0, 0.4)), most=12, label="Components", doc=components.doc
    )
    earlier = Text("", label="Earlier result", doc="The link of the result that this one continues.")
    earlier_files = param.Parameter((), doc="The uploads behind that result, as (field, value) pairs.")
    t_end = Log(
        2.0, bounds=POSITIVE, softbounds=(0.1, 20), label="End time T", doc="The law is solved from 0 to T."
    )

    mode: Any = param.Selector(
        objects={"Automatic": "auto", "By hand": "hand"},
        label="Fit",
        doc="Let psdviz refine until it meets the tolerance, or set the centres and bandwidth yourself.",
    )
    tol = Log(
        1e-3,
        bounds=(1e-6, 0.1),
        softbounds=(1e-5, 0.1),
        label="Tolerance",
        doc="The largest error allowed in any probability P(x < a).",
    )
    m = param.Integer(
        12,
        bounds=(2, 96),
        softbounds=(4, 32),
        label="Centres m",
        doc="Kernels along each space axis. The paper's m is the product over space and time.",
    )
    m_time = param.Integer(
        6,
        bounds=(2, 24),
        softbounds=(2, 12),
        label="Centres in time",
        doc="Kernels along time, in each window.",
    )
    eta = Log(
        None,
        allow_None=True,
        bounds=POSITIVE,
        label="Bandwidth η",
        doc="The kernel is exp(−η (x − c)²): a larger η is narrower. Clear the box for automatic.",
    )
    eta_time = Log(
        None,
        allow_None=True,
        bounds=POSITIVE,
        label="Bandwidth in time",
        doc="The same for time. It applies once η is set.",
    )
    low = param.Number(
        None,
        allow_None=True,
        bounds=ANY,
        label="Centres from",
        doc="The first centre on each space axis. Leave both ends empty to let psdviz choose.",
    )
    high = param.Number(
        None, allow_None=True, bounds=ANY, label="Centres to", doc="The last centre on each space axis."
    )
    windows = param.Integer(
        1,
        bounds=(1, 64),
        softbounds=(1, 12),
        label="Time windows",
        doc="Each window has its own model, started from the end of the last.",
    )

    samples = param.Integer(
        2000,
        bounds=(10, 1_000_000),
        softbounds=(100, 1_000_000),
        label="Samples n",
        doc="Independent draws from the model, for the histogram and for Export.",
    )
    seed = param.Integer(
        0, bounds=(0, 2**32), label="Seed", doc="The same seed gives the same samples and paths."
    )
    above = param.Number(
        0.0,
        allow_None=True,
        bounds=ANY,
        label="x above",
        doc="The interval's lower end. Leave it empty for none.",
    )
    below = param.Number(
        None,
        allow_None=True,
        bounds=ANY,
        label="x below",
        doc="The interval's upper end. Leave it empty for none.",
    )
    beta = param.Number(
        4.0,
        bounds=(2, 40),
        softbounds=(2, 7),
        step=0.5,
        label="Smoothness β",
        doc="How many derivatives the rough test problem’s density has. More make its error fall faster.",
    )

    mode_number = param.Integer(
        1,
        bounds=(0, MODES - 1),
        softbounds=(0, MODES - 1),
        label="Mode k",
        doc="The one whose shape is drawn. Mode 0 is the law that is left in the end.",
    )
    record_axis: Any = param.Selector(
        objects={"x": "x", "y": "y"}, label="Spectrum of", doc="The axis whose fluctuations are recorded."
    )
    bridge_end, bridge_end_y = _end("x"), _end("y")
    payoff = Text(
        "max(x, 0)", label="Payoff f(x)", doc="What a path is worth at T. An absorbed one is worth 0."
    )
    discount = NumberOrFormula(
        "0", label="Discount rate", doc="A number, or a formula in the state, t and the parameters."
    )

    ghosts = ghosts()
    times = Numbers(
        most=6,
        label="Also show the times",
        doc="Up to six times, such as 0.5, 1, whose laws stay on the plot.",
    )
    data = param.Parameter(None, doc="The name and content of the user's own samples.")
    data_name = Text("", label="Name of your samples", doc="By this, a link asks for the file.")
    data_x = Text("", label="Column of x", doc="The column that holds the samples of x.")
    data_y = Text("", label="Column of y", doc="The column that holds the samples of y.")
    data_decimal: Any = param.Selector(
        objects={"Automatic": "auto", "Point": "point", "Comma": "comma"},
        label="Decimal mark",
        doc="Whether the file writes one and a half as 1.5 or as 1,5.",
    )
    data_block = sheet_number()
    data_time = param.Number(
        None,
        allow_None=True,
        bounds=NOT_NEGATIVE,
        label="Taken at t",
        doc="The time whose law they are compared with. Leave it empty for the end.",
    )

    sweep = Text("", label="Vary", doc="The parameter to sweep. All else stays as the controls have it.")
    sweep_from = param.Number(None, allow_None=True, bounds=ANY, label="From", doc="Its first value.")
    sweep_to = param.Number(None, allow_None=True, bounds=ANY, label="To", doc="Its last value.")
    sweep_points = param.Integer(21, bounds=(2, 200), label="Points", doc="Each is a solve of its own.")
    sweep_log = param.Boolean(
        False, label="Even in the logarithm", doc="Spaces the points by a constant ratio."
    )
    quantity: Any = param.Selector(
        objects={
            "Automatic": "auto",
            "Whole density": "density",
            "Mean": "mean",
            "Standard deviation": "std",
            "Variance": "variance",
            "Probability of an interval": "probability",
            "Mean velocity": "velocity",
            "Mean exit time": "exit_time",
            "Chance to leave by the low wall": "exit_low",
            "Chance to leave by the high wall": "exit_high",
            "Spectral gap": "gap",
            "Correlation time": "correlation_time",
        },
        label="Measure",
        doc="What to draw against the parameter.",
    )
    sweep_law: Any = param.Selector(
        objects={"Automatic": "auto", "Stationary": "stationary", "At the end time": "end"},
        label="Law",
        doc="Measure the law after a very long time, or that at T.",
    )
    sweep_axis: Any = param.Selector(objects={"x": "x", "y": "y"}, label="Of", doc="The axis to measure.")

    @classmethod
    def traits(cls, settings: Settings) -> dict[str, str]:
        return traits(settings)

    @classmethod
    def named_values(cls, settings: Settings) -> dict[str, float]:
        return problem.parameters(settings)

    def holds_files(self) -> bool:
        return super().holds_files() or self.data is not None

    def uses_upload(self) -> bool:
        own = {"table": self.table, "saved": self.saved}.get(self.source)
        return bool(own or (self.start == "earlier" and self.source != "saved" and self.earlier_files))
