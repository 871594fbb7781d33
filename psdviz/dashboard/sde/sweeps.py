"""The studies that each view of the SDE lab shows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.sde.problem import has_jumps, has_walls, solve_options
from psdviz.dashboard.sde.recipes import Solve
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError


class Sweep(NamedTuple):
    """A call of `psdviz.sde.studies`, named after its kind of study, and the options of its plot."""

    study: Call
    style: Mapping[str, Any]


def sweeps(settings: Settings, solve: Solve, truth: Call) -> list[Sweep]:
    given = {} if settings.source == "saved" else solve_options(settings)
    problem, seed, law = (solve.sde, solve.t_end), settings.seed, solve.final_law()
    alpha = settings.alpha if has_jumps(settings) else 2.0

    def by_hand(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if name in given}

    match settings.view:
        case "solution":
            return [_sweep("error_over_time", solve.solution, reference=truth)]
        case "errors":
            # By hand, both sweeps keep all else as the user set it, and so pass through the user's model.
            held: dict[str, Any] = {"through": solve.solution} if "m" in given else {}
            studies = [
                _sweep("error_over_time", solve.solution, reference=truth),
                _sweep("error_against_samples", solve.solution, solve.t_end, rng=seed, reference=truth),
                _sweep("error_against_size", *problem, reference=truth, **held),
                _sweep("error_against_bandwidth", *problem, reference=truth, **held),
            ]
            return (
                studies[:-1] if has_walls(settings) else studies
            )  # between walls, η has no units to vary in
        case "sampler":
            return [_sweep("sampling_precision", law, rng=seed)]
        case "rates":
            return [
                _sweep("convergence_rates", alpha=alpha, style={"beta": settings.beta}),
                _sweep("error_against_work", *problem, rng=seed),
            ]
        case "laplacian":
            return [_sweep("laplacian_estimators", law.attribute("model"), s=alpha / 2, rng=seed)]
        case "table":
            return [_sweep("drift_table_error", *problem, rng=seed, reference=truth)]
        case "linear":
            if not {"eta", "domain"} <= given.keys():
                raise InputError("This view needs a bandwidth η, and both ends of the centres.", "eta")
            return [_sweep("linear_against_psd", *problem, **by_hand("m", "eta", "domain"))]
    return []


def _sweep(kind: str, *args: Any, style: Mapping[str, Any] | None = None, **options: Any) -> Sweep:
    return Sweep(call(f"psdviz.sde.studies.{kind}", *args, **options).named(kind, slow=True), style or {})
