"""The studies behind each view, described once for both the worker and "Copy as Python"."""

import math
from dataclasses import dataclass
from typing import Any

from psdviz.dashboard.sde.problem import solve_options
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError

NOTHING = Settings({})


@dataclass(frozen=True)
class Sweep:
    """A call of `psdviz.sde.studies`. `arguments` are names in the script, and `style` goes to its plot."""

    kind: str
    arguments: tuple[str, ...]
    options: Settings = NOTHING
    style: Settings = NOTHING
    referenced: bool = False


def sweeps(settings: Settings) -> list[Sweep]:
    problem, seeded, given = ("sde", "t_end"), Settings({"rng": settings.seed}), solve_options(settings)
    alpha = settings.alpha if settings.noise == "stable" else 2.0

    def kept(*names: str, **more: Any) -> Settings:
        return Settings({name: given[name] for name in names if name in given} | more)

    if settings.view == "linear" and not {"eta", "domain"} <= given.keys():
        raise InputError("This view needs a bandwidth η, and both ends of the centres.", "eta")
    over_time = Sweep("error_over_time", ("solution",), referenced=True)
    time_centres = {"time_centres": settings.m_time} if "m" in given else {}
    size = Settings({"chosen": math.prod(given["m"])} if "m" in given else {})
    bandwidth = Settings({"chosen": settings.eta} if "eta" in given else {})
    return {
        "solution": [over_time],
        "errors": [
            over_time,
            Sweep("error_against_samples", ("solution", "t_end"), seeded, referenced=True),
            Sweep(
                "error_against_size",
                problem,
                kept("domain", "windows", **time_centres),
                size,
                referenced=True,
            ),
            Sweep(
                "error_against_bandwidth", problem, kept("m", "domain", "windows"), bandwidth, referenced=True
            ),
        ],
        "sampler": [Sweep("sampling_precision", ("law",), seeded)],
        "rates": [
            Sweep("convergence_rates", (), kept(alpha=alpha), settings.only("beta")),
            Sweep("error_against_work", problem, seeded),
        ],
        "laplacian": [Sweep("laplacian_estimators", ("law.model",), kept(s=alpha / 2, **seeded))],
        "table": [Sweep("drift_table_error", problem, seeded, referenced=True)],
        "linear": [Sweep("linear_against_psd", problem, kept("m", "eta", "domain"))],
    }.get(settings.view, [])
