"""The studies that each view of the SDE lab shows."""

from typing import Any

from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.sde.problem import has_walls, is_stable, solve_options
from psdviz.dashboard.sde.recipes import Solve
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError


def sweeps(settings: Settings, solve: Solve, truth: Call) -> list[Call]:
    """Calls of `psdviz.sde.studies`, each named after its kind of study."""
    given = {} if settings.source == "saved" else solve_options(settings)
    problem, seed, law = (solve.sde, solve.t_end), settings.seed, solve.final_law()
    alpha = settings.alpha if is_stable(settings) else 2.0

    def by_hand(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if name in given}

    match settings.view:
        case "solution" | "residual":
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
                _sweep("convergence_rates", alpha=alpha, beta=settings.beta),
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


def _sweep(kind: str, *args: Any, **options: Any) -> Call:
    return call(f"psdviz.sde.studies.{kind}", *args, **options).named(kind, slow=True)
