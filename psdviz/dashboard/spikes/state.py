"""The Spike lab's settings and presets."""

from typing import Any

import param

from psdviz.dashboard.fields import Log, NumberRows
from psdviz.dashboard.spikes.traits import traits
from psdviz.dashboard.state import LabState, Preset, Settings, ghosts, view_key

MAX_SPIKES = 40
OPERATORS = {
    "Gaussian": "gaussian",
    "Fejér": "fejer",
    "Laplace": "laplace",
    "Mixture sketch": "mixture",
    "Sampled blur": "blur",
    "Blur with widths": "widths",
    "Fading tones": "damped",
}
# The operators whose spikes lie on a half-plane: its domain, and the symbols of its axes.
HALF_PLANES = {"widths": ([(0, 1), (0.004, 0.2)], ["x", "w"]), "damped": ([(0, 1), (0.01, 0.6)], ["f", "γ"])}

_PAIR = {"width": 0.05, "layout": "pair", "count": 2, "separation": 1.1, "lam": 0.001, "noise": 0.0001}
_PLANE = {"dim": 2, "m": 200, "count": 6, "layout": "random", "separation": 4}
_LAPLACE = {"operator": "laplace", "m": 40, "count": 2, "separation": 1.5, "lam": 0.001, "noise": 0.0005}
_BLUR = _PAIR | {"operator": "blur", "signs": "positive", "count": 3, "noise": 0.0005}
_WIDTHS = {"dim": 2, "m": 600, "layout": "custom", "count": 3, "separation": 3, "lam": 0.003, "noise": 0.001}
_MIXTURE = {
    "operator": "mixture",
    "signs": "positive",
    "kind": "positive",
    "layout": "random",
    "separation": 2.5,
}

# Each operator has a preset in each dimension, under the key that `preset_for` gives.
PRESETS = {
    "gaussian": Preset("Gaussian: it works", {}),
    "too-close": Preset("Gaussian: opposite spikes too close", _PAIR),
    "same-sign": Preset("Gaussian: equal signs can be close", _PAIR | {"signs": "positive"}),
    "too-few": Preset("Gaussian: too few measurements", {"m": 8, "layout": "random", "separation": 4}),
    "fejer": Preset("Fejér", {"operator": "fejer", "layout": "random", "separation": 4}),
    "phases": Preset("Fejér: random phases", {"operator": "fejer", "signs": "phase"}),
    "laplace": Preset("Laplace: geometry matters", _LAPLACE),
    "mixture": Preset("Mixture sketch", _MIXTURE | {"m": 60}),
    "blur": Preset("Blur: two dots look like one", _BLUR | {"m": 60, "separation": 1.2}),
    "gaussian-2d": Preset("Gaussian in 2-D", _PLANE | {"width": 0.05, "correlation": 0.5}),
    "fejer-2d": Preset("Fejér in 2-D", _PLANE | {"operator": "fejer", "cutoff": 10}),
    "laplace-2d": Preset(
        "Laplace in 2-D",
        _LAPLACE | {"dim": 2, "m": 200, "layout": "custom", "spikes": "2,60,1;65,50,1;40,1,-1"},
    ),
    "mixture-2d": Preset("Mixture sketch in 2-D", _PLANE | _MIXTURE | {"width": 0.035}),
    "blur-2d": Preset("Blur in 2-D", _BLUR | {"dim": 2, "m": 900, "width": 0.07, "separation": 1.2}),
    "widths": Preset(
        "Widths: a narrow line on a broad one",
        _WIDTHS | {"operator": "widths", "spikes": "0.4,0.008,1;0.4,0.1,1;0.85,0.02,0.7"},
    ),
    "damped": Preset(
        "Fading tones", _WIDTHS | {"operator": "damped", "spikes": "0.15,0.02,1;0.55,0.1,1;0.68,0.03,-1"}
    ),
}


def preset_for(operator: str, dim: int) -> str:
    return operator if dim == 1 or operator in HALF_PLANES else f"{operator}-2d"


def axis_names(settings: Settings) -> list[str]:
    """One for each coordinate of a spike."""
    if settings.operator in HALF_PLANES:
        return HALF_PLANES[settings.operator][1]
    return ["x"] if settings.dim == 1 else ["x₁", "x₂"]


class SpikeState(LabState):
    presets = PRESETS
    kept = ("view", "flat", "certificate", "trials", "seed", "ghosts")
    outlook = ("view", "position", "flat", "radius", "certificate", "one_by_one", "trials", "ghosts")

    preset: Any = param.Selector(
        objects={preset.title: key for key, preset in PRESETS.items()},
        label="Preset",
        doc="A setting to start from.",
    )
    view = view_key("recovery")
    position = param.Number(1.0, bounds=(0, 1), label="Iteration")
    flat = param.Boolean(
        False,
        label="Fisher-flat coordinates",
        doc="Redraw so that the Fisher–Rao distance is the ordinary one: all balls become round and equal.",
    )
    radius = Log(
        None,
        allow_None=True,
        bounds=(0.01, 5),
        label="Near radius r",
        doc="The Fisher–Rao radius of the shaded near regions. Empty: the paper’s for this operator.",
    )
    certificate: Any = param.Selector(
        objects={
            "Precertificate": "empirical",
            "Its limit": "limit",
            "The solution’s": "solution",
        },
        label="Certificate shown",
        doc="The precertificate predicts success from the true spikes. Its limit is for infinitely "
        "many measurements. The solution’s certificate proves that the solver is done.",
    )

    operator: Any = param.Selector(
        objects=OPERATORS,
        label="Operator Φ",
        doc="What is measured of the spikes: random Fourier frequencies, a Fourier series, a Laplace "
        "transform, the sketch of a Gaussian mixture, the pixels of a blurred picture, or samples of lines "
        "or tones that each have a width.",
    )
    dim: Any = param.Selector(
        objects={"1-D": 1, "2-D": 2}, label="Dimension", doc="Spikes on a line or in a plane."
    )
    m = param.Integer(
        80,
        bounds=(1, 5000),
        softbounds=(2, 1000),
        label="Measurements m",
        doc="How many features of the spikes are measured.",
    )
    complete = param.Boolean(
        False,
        label="Every frequency",
        doc="Measure all frequencies up to the cut-off, weighted, and not m random ones.",
    )
    cutoff = param.Integer(
        30,
        bounds=(2, 256),
        softbounds=(2, 64),
        label="Cut-off frequency fc",
        doc="The highest frequency measured. It must be even. A higher one resolves closer spikes.",
    )
    width = Log(
        0.02,
        bounds=(0.001, 10),
        softbounds=(0.01, 0.2),
        label="Width σ",
        doc="The Gaussian’s standard deviation: the kernel’s, the blur’s, or that of a mixture’s components.",
    )
    shape: Any = param.Selector(
        objects={"Gaussian": "gaussian", "Lorentzian": "lorentzian"},
        label="Shape",
        doc="A line’s width is a Gaussian’s standard deviation, or a Lorentzian’s half-width.",
    )
    aspect = Log(
        1.0,
        bounds=(0.05, 20),
        softbounds=(0.25, 4),
        label="Aspect σ₂/σ₁",
        doc="How much wider the Gaussian is along the second axis.",
    )
    correlation = param.Number(
        0.0,
        bounds=(-0.99, 0.99),
        softbounds=(-0.9, 0.9),
        step=0.05,
        label="Correlation ρ",
        doc="Tilts the Gaussian, and with it the Fisher–Rao balls.",
    )
    alpha = Log(
        1.0,
        bounds=(1e-6, 1e6),
        softbounds=(0.01, 100),
        label="Offset α",
        doc="The Fisher–Rao distance is half the difference in log(x + α).",
    )
    extent = Log(
        100.0,
        bounds=(1e-3, 1e9),
        softbounds=(10, 1e6),
        label="Largest position",
        doc="The domain runs from 0 to here.",
    )
    sampling: Any = param.Selector(
        objects={"Log-spaced": "log", "Random": "random"},
        label="Frequencies ω",
        doc="Random ones, as in the paper, see nothing beyond x ≈ 1000 α.",
    )

    layout: Any = param.Selector(
        objects={
            "Even": "even",
            "Close pair": "pair",
            "Cluster": "cluster",
            "Random": "random",
            "Your own": "custom",
        },
        label="Layout",
        doc="How the true spikes are placed. Dragging one makes the layout your own.",
    )
    count = param.Integer(
        4, bounds=(0, MAX_SPIKES), softbounds=(1, 12), label="Spikes s", doc="The number of true spikes."
    )
    separation = Log(
        6.0,
        bounds=(0.001, 1000),
        softbounds=(0.1, 15),
        label="Separation",
        doc="The smallest Fisher–Rao distance between two spikes. A kernel’s peak is about 1 wide.",
    )
    signs: Any = param.Selector(
        objects={
            "Alternating": "alternating",
            "All positive": "positive",
            "Random ±": "random",
            "Random phase": "phase",
        },
        label="Signs",
        doc="Opposite signs need separation; equal ones hardly do.",
    )
    spikes = NumberRows(
        (), most=MAX_SPIKES, label="Positions and amplitudes", doc="Edit any number. Phases are in degrees."
    )

    lam = Log(
        0.01,
        bounds=(1e-8, 1e6),
        softbounds=(1e-5, 3),
        label="Penalty λ",
        doc="The weight of the total amplitude |μ| against the misfit. Keep it above the noise.",
    )
    noise = param.Number(
        0.005,
        bounds=(0, 1e6),
        softbounds=(1e-6, 3),
        label="Noise ‖w‖",
        doc="The norm of the noise added to the measurements, whose own norm is about √s. It may be 0.",
    )
    kind: Any = param.Selector(
        objects={"As the truth": "auto", "Real": "real", "Positive": "positive", "Complex": "complex"},
        label="Amplitudes sought",
        doc="What the solver may use. “As the truth” is real, or complex if any spike has a phase.",
    )
    one_by_one = param.Boolean(
        True,
        label="One spike per iteration",
        doc="As in the original method. Off, an iteration adds a spike at every high peak, which is faster.",
    )
    seed = param.Integer(
        0, bounds=(0, 2**31), label="Seed", doc="Fixes the random frequencies, layout and noise."
    )
    trials = param.Integer(
        10,
        bounds=(1, 300),
        softbounds=(1, 50),
        label="Trials",
        doc="Random repeats of each setting in a study.",
    )
    ghosts = ghosts()

    @classmethod
    def traits(cls, settings: Settings) -> dict[str, str]:
        operator = next(name for name, key in OPERATORS.items() if key == settings.operator)
        return traits(settings, operator, len(axis_names(settings)))
