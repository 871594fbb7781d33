"""Equations to start from. Links name these keys and values, so they must not change."""

from psdviz.dashboard.state import Preset

_STABLE = {"noise": "stable"}
_PLANE = {"dim": 2, "std": 0.4, "tol": 5e-3}

PRESETS = {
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
    "geometric": Preset(
        "Geometric Brownian motion",
        {
            "drift": "r*x",
            "parameters": {"r": 0.05},
            "noise": "state",
            "start": "point",
            "mean": 100,
            "above": 100,
        },
    ),
    "table": Preset("Drift from a table", {"source": "table"}),
    "stable-well": Preset("Jumps in a double well", _STABLE),
    "stable-ou": Preset("Jumps on a spring", _STABLE | {"drift": "-k*x", "parameters": {"k": 1}}),
    "cauchy-quartic": Preset(
        "Cauchy jumps, drift −x³",
        _STABLE | {"drift": "-x^3", "parameters": {}, "alpha": 1, "mean": 0, "std": 0.5, "t_end": 4},
    ),
    "duffing": Preset(
        "2-D: Duffing oscillator",
        _PLANE
        | {"drift": "y", "drift_y": "x - x^3 - c*y", "parameters": {"c": 0.5}, "sigma": 0, "sigma_y": 0.7},
    ),
    "limit-cycle": Preset(
        "2-D: limit cycle",
        _PLANE
        | {"drift": "x*(1 - x^2 - y^2) - w*y", "drift_y": "y*(1 - x^2 - y^2) + w*x", "parameters": {"w": 1}}
        | {"sigma": 0.5, "sigma_y": 0.5, "mean": 1, "std": 0.3, "t_end": 3},
    ),
    "van-der-pol": Preset(
        "2-D: Van der Pol",
        _PLANE
        | {"drift": "y", "drift_y": "c*(1 - x^2)*y - x", "parameters": {"c": 0.7}}
        | {"sigma": 0.5, "sigma_y": 0.6, "mean": 0, "std": 0.8, "t_end": 3},
    ),
    "rotating-ou": Preset(
        "2-D: rotating Ornstein–Uhlenbeck",
        _PLANE
        | {"drift": "-k*x - w*y", "drift_y": "w*x - k*y", "parameters": {"k": 0.5, "w": 1}}
        | {"sigma": 0.6, "sigma_y": 0.6, "mean": 1.5},
    ),
}
