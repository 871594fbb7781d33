"""Equations to start from. Links name these keys and values, so they must not change."""

from dataclasses import replace

from psdviz.dashboard.state import Preset

_STABLE = {"noise": "stable"}
_PLANE = {"dim": 2, "std": 0.4, "tol": 5e-3}
_POINT = {"start": "point"}
_FORMULA = {"noise": "state"}


def _walls(low: str, low_at: str, high: str, high_at: str) -> dict[str, str]:
    return {"low_wall": low, "low_at": low_at, "high_wall": high, "high_at": high_at}


_LINE = {
    "double-well": Preset("Double well", {}),
    "ornstein-uhlenbeck": Preset(
        "Ornstein–Uhlenbeck", {"drift": "-k*x", "parameters": {"k": 1}, "mean": 2, "std": 0.3}
    ),
    "driven-well": Preset(
        "Driven double well",
        {
            "drift": "x - x^3 + A*sin(w*t)",
            "parameters": {"A": 0.8, "w": 2},
            "sigma": 0.8,
            "std": 0.3,
            "t_end": 3,
        },
    ),
    "washboard": Preset(
        "Tilted washboard",
        {"drift": "F - sin(x)", "parameters": {"F": 0.5}, "mean": 0, "std": 0.5, "t_end": 4},
    ),
    "two-bumps": Preset(
        "Two bumps merging", {"drift": "-tanh(2x)", "parameters": {}, "sigma": 0.7, "start": "mixture"}
    ),
    "point-start": Preset(
        "Start from a point",
        {"drift": "-k*x", "parameters": {"k": 2}, "start": "point", "mean": 1, "t_end": 1},
    ),
    "table": Preset("Drift from a table", {"source": "table"}),
}
_WALLS = {
    "decision": Preset(
        "A decision",
        _POINT
        | _walls("absorbing", "-a", "absorbing", "a")
        | {"drift": "v", "parameters": {"v": 1, "a": 1}, "mean": 0},
    ),
    "neuron": Preset(
        "A firing neuron",
        _POINT
        | _walls("none", "", "absorbing", "1")
        | {"drift": "I - x", "parameters": {"I": 1.2}, "sigma": 0.4, "mean": 0, "t_end": 3},
    ),
    "kramers": Preset(
        "Escape over a barrier",
        _walls("none", "", "absorbing", "1") | {"sigma": 0.4, "std": 0.2, "t_end": 300},
    ),
    "wright-fisher": Preset(
        "Wright–Fisher: a gene is fixed or lost",
        _POINT
        | _FORMULA
        | _walls("absorbing", "0", "absorbing", "1")
        | {"drift": "s*x*(1 - x)", "sigma_formula": "sqrt(x*(1 - x))", "parameters": {"s": 0.5}}
        | {"mean": 0.3, "above": 0.5},
    ),
    "epidemic": Preset(
        "An epidemic that may die out",
        _POINT
        | _FORMULA
        | _walls("absorbing", "0", "reflecting", "1")
        | {"drift": "R*x*(1 - x) - x", "sigma_formula": "sqrt((R*x*(1 - x) + x)/N)"}
        | {"parameters": {"R": 1.5, "N": 50}, "mean": 0.1, "t_end": 10, "above": 0.2},
    ),
    "motor": Preset(
        "A motor on a circle",
        {"circle": True, "low_at": "-pi", "high_at": "pi"}
        | {"drift": "F - sin(x)", "parameters": {"F": 0.8}, "mean": 0, "std": 0.5, "t_end": 6},
    ),
}
_VARYING = {
    "geometric": Preset(
        "Geometric Brownian motion",
        {
            "drift": "r*x",
            "parameters": {"r": 0.05},
            "noise": "state",
            "start": "point",
            "mean": 100,
            "above": 100,
            "payoff": "max(x - 100, 0)",
            "discount": "r",
        },
    ),
    "genetic": Preset(
        "Noise that splits a peak",
        _FORMULA
        | {"drift": "1/2 - x", "sigma_formula": "s*x*(1 - x)", "calculus": "stratonovich"}
        | {"parameters": {"s": 2.5}, "start": "point", "mean": 0.5, "above": 0.5},
    ),
    "noise-schedule": Preset(
        "A diffusion model’s noise schedule",
        _FORMULA
        | {"drift": "-(0.1 + b*t)*x/2", "sigma_formula": "sqrt(0.1 + b*t)", "parameters": {"b": 19.9}}
        | {"start": "mixture", "t_end": 1},
    ),
}
_JUMPS = {
    "stable-well": Preset("Jumps in a double well", _STABLE),
    "stable-ou": Preset("Jumps on a spring", _STABLE | {"drift": "-k*x", "parameters": {"k": 1}}),
    "cauchy-quartic": Preset(
        "Cauchy jumps, drift −x³",
        _STABLE | {"drift": "-x^3", "parameters": {}, "alpha": 1, "mean": 0, "std": 0.5, "t_end": 4},
    ),
    "merton": Preset(
        "Merton: a log price that may crash",
        _POINT
        | {"drift": "m", "parameters": {"m": 0.1}, "sigma": 0.2, "mean": 0, "t_end": 1}
        | {"jumps": "poisson", "rate": 0.5, "jump_mean": -0.6, "jump_std": 0.15},
    ),
    "bursts": Preset(
        "Gene expression in bursts",
        {"drift": "-g*x", "parameters": {"g": 1}, "sigma": 0, "mean": 2, "std": 0.3, "t_end": 4, "above": 2}
        | {"jumps": "poisson", "rate": 3, "jump_law": "exponential", "jump_mean": 0.5},
    ),
    "ruin": Preset(
        "An insurer’s ruin",
        _POINT
        | _walls("absorbing", "0", "none", "")
        | {"drift": "c", "parameters": {"c": 1.5}, "sigma": 0.3, "mean": 2, "t_end": 5, "above": 5}
        | {"tol": 5e-3, "quantity": "exit_low"}
        | {"jumps": "poisson", "jump_law": "exponential", "jump_mean": -1},
    ),
    "search": Preset(
        "A search with resetting",
        _POINT
        | _walls("none", "", "absorbing", "1")
        | {"drift": "0", "mean": 0, "t_end": 10, "jumps": "resetting"},
    ),
}
_TWO_AXES = {
    "duffing": Preset(
        "Duffing oscillator",
        _PLANE
        | {"drift": "y", "drift_y": "x - x^3 - c*y", "parameters": {"c": 0.5}, "sigma": 0, "sigma_y": 0.7},
    ),
    "limit-cycle": Preset(
        "Limit cycle",
        _PLANE
        | {"drift": "x*(1 - x^2 - y^2) - w*y", "drift_y": "y*(1 - x^2 - y^2) + w*x", "parameters": {"w": 1}}
        | {"sigma": 0.5, "sigma_y": 0.5, "mean": 1, "std": 0.3, "t_end": 3},
    ),
    "van-der-pol": Preset(
        "Van der Pol",
        _PLANE
        | {"drift": "y", "drift_y": "c*(1 - x^2)*y - x", "parameters": {"c": 0.7}}
        | {"sigma": 0.5, "sigma_y": 0.6, "mean": 0, "std": 0.8, "t_end": 3, "tol": 1e-3},
    ),
    "rotating-ou": Preset(
        "Rotating Ornstein–Uhlenbeck",
        _PLANE
        | {"drift": "-k*x - w*y", "drift_y": "w*x - k*y", "parameters": {"k": 0.5, "w": 1}}
        | {"sigma": 0.6, "sigma_y": 0.6, "mean": 1.5},
    ),
    "predator-prey": Preset(
        "Predator and prey",
        _PLANE
        | _FORMULA
        | {"drift": "x*(1 - y)", "drift_y": "c*y*(x - 1)", "parameters": {"c": 1, "s": 0.1}}
        | {"sigma_formula": "s*x", "sigma_formula_y": "s*y"}
        | {"mean": 1.8, "mean_y": 1, "std": 0.1, "t_end": 6, "above": 1},
    ),
    "heston": Preset(
        "Heston: a log price and its variance",
        _PLANE
        | _POINT
        | _FORMULA
        | {"drift": "-y/2", "drift_y": "κ*(θ - y)"}
        | {"sigma_formula": "sqrt(y - ρ²y)", "sigma_xy": "ρ*sqrt(y)", "sigma_formula_y": "ξ*sqrt(y)"}
        | {"parameters": {"κ": 2, "θ": 0.04, "ξ": 0.2, "ρ": -0.5}}
        | {"mean": 0, "mean_y": 0.04, "t_end": 1},
    ),
}
_GROUPS = {
    "On a line": _LINE,
    "Walls and exits": _WALLS,
    "Noise that varies": _VARYING,
    "Jumps": _JUMPS,
    "In the plane": _TWO_AXES,
}
PRESETS = {
    key: replace(preset, group=group) for group, presets in _GROUPS.items() for key, preset in presets.items()
}
# Where a sweep of a preset's parameter finds something happening, by the drift and the parameter.
RANGES = {
    ("v", "v"): (-3.0, 3.0),
    ("a*x - x^3", "a"): (-1.0, 2.0),
    ("F - sin(x)", "F"): (0.0, 2.0),
    ("1/2 - x", "s"): (1.0, 3.5),
}
