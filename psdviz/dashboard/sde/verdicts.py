"""Whether to trust a solution, in the words of the lab's controls."""

from dataclasses import replace

from psdviz._core.study import Study
from psdviz.dashboard.scene import Verdict
from psdviz.dashboard.sde.glossary import GLOSSARY
from psdviz.dashboard.words import reworded
from psdviz.sde import Law, Solution
from psdviz.sde.results.window import largest_shape

NOTABLE_LOSS = 0.005  # of the mass; a smaller loss is no more than the fit's own error
USELESS = 0.1  # a CDF error at which the picture itself is wrong


def of_solution(fit: Solution, errors: Study | None = None) -> Verdict:
    """With `errors` over time, the solver's own estimate is checked against the reference."""
    verdict = _trust(fit, errors if errors and errors.complete else None)
    # Only a model held to a box can lose mass. Any other's total means nothing, as each law is normalised.
    lost = 1 - fit.mass(fit.t_end) if {"eta", "domain"} & fit.options.keys() else 0
    loss = f" The model has lost {lost:.1%} of its mass by the end." if lost > NOTABLE_LOSS else ""
    return replace(verdict, detail=verdict.detail + loss, facts=_facts(fit))


def of_stationary(law: Law, tol: float) -> Verdict:
    detail = f"The equation settles into this law. Its CDF error is about {_rough(law.error_estimate)}"
    if law.converged:
        verdict = Verdict("good", "Converged", f"{detail}, within the tolerance of {tol:g}.")
    else:
        verdict = _missed(
            law.error_estimate, f"{detail}, above {tol:g}. Raise the tolerance, or use more noise."
        )
    return replace(verdict, facts="The model is a projection of a grid solution.")


def _trust(fit: Solution, errors: Study | None) -> Verdict:
    estimate = f"The CDF error is about {_rough(fit.error_estimate)}"
    if errors:
        measured = max(row["cdf_distance"] for row in errors.rows)
        estimate += f" ({_rough(measured)} against the {_reference(errors)})"
        if fit.converged and measured > fit.tol + 3 * errors.details["reference_error"]:
            doubt = f"{estimate}, so one of the two is off by more than the tolerance of {fit.tol:g}."
            return Verdict("warning", "The reference disagrees", doubt)
    if fit.converged:
        return Verdict("good", "Converged", f"{estimate}, within the tolerance of {fit.tol:g}.")
    remedy = reworded(fit.remedy, GLOSSARY)
    return _missed(fit.error_estimate, f"{estimate}, above {fit.tol:g}. {remedy}")


def _missed(error: float, detail: str) -> Verdict:
    if error < USELESS:
        return Verdict("warning", "Tolerance missed", detail)
    return Verdict("bad", "Poor fit", detail)


def _rough(error: float) -> str:
    return f"{error:.1e}" if error < 0.01 else f"{error:.2g}"


def _reference(errors: Study) -> str:
    return "grid reference" if errors.details["reference"] == "grid" else errors.details["reference"]


def _facts(fit: Solution) -> str:
    size = " × ".join(map(str, largest_shape(fit.windows)))
    count = len(fit.windows)
    model = f"{count} time windows of up to {size} centres" if count > 1 else f"{size} centres"
    proof = "" if fit.gap is None else f"; relative duality gap {fit.gap:.1g}"
    return f"{fit.method_summary} Solved in {fit.seconds:.2f} s with {model}{proof}."
