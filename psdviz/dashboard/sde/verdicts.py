"""Whether to trust a solution, in the words of the lab's controls."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from psdviz._core.study import Study
from psdviz._core.text import percent
from psdviz.dashboard.scene import Verdict
from psdviz.dashboard.sde.by_hand import advice
from psdviz.dashboard.sde.glossary import as_clause, in_words
from psdviz.plots.sde.agreement import Agreement
from psdviz.plots.sde.exits import by_wall, exit_grid, exits_of
from psdviz.sde import Law, Paths, Solution
from psdviz.sde.equation.formula import GRID_AXES
from psdviz.sde.first_passage import FirstPassage
from psdviz.sde.references import Reference
from psdviz.sde.results.exits import FEW_SURVIVORS
from psdviz.sde.results.window import largest_shape

NOTABLE_LOSS = 0.005  # of the mass; a smaller loss is no more than the fit's own error
USELESS = 0.1  # a CDF error at which the picture itself is wrong
NO_REFERENCE = "This equation has no independent reference."


class ReferenceCheck(NamedTuple):
    """The largest CDF error against a reference, with that one's name and its own error."""

    error: float
    reference: str
    reference_error: float
    where: str = ""


def of_solution(fit: Solution, errors: Study | None = None) -> Verdict:
    """With `errors` over time, the solver's own estimate is checked against the reference."""
    verdict = _with_late_doubt(
        _trust(fit, _measured(fit, errors) if errors and errors.complete else None), fit
    )
    # Only a model held to a box can lose mass. Any other's total means nothing, as each law is normalised.
    lost = 1 - fit.mass(fit.t_end) if {"eta", "domain"} & fit.options.keys() else 0
    loss = f" The model has lost {lost:.1%} of its mass by the end." if lost > NOTABLE_LOSS else ""
    return replace(verdict, detail=verdict.detail + loss, facts=facts_of(fit))


def of_exit(
    fit: Solution,
    passage: FirstPassage | ValueError | None,
    reference: Reference | ValueError | None,
    crowd: Paths | ValueError | None,
) -> Verdict:
    """Covers the exit over all time too. What is None is still to come, and an error says why it will not."""
    measured = _measured_exits(fit, reference) if isinstance(reference, Reference) else None
    verdict = _with_late_doubt(replace(_trust(fit, measured), facts=facts_of(fit)), fit)
    if isinstance(passage, FirstPassage):
        verdict = _with_passage(verdict, passage)
    for missing in (passage, reference, crowd):
        verdict = verdict.adding(in_words(missing)) if isinstance(missing, ValueError) else verdict
    if not isinstance(crowd, Paths) or reference is None:
        return verdict
    verdict = with_paths(verdict, crowd)
    agreement = Agreement.of_exits(fit, crowd)
    if not measured:
        return with_agreement(verdict, fit, agreement)
    if agreement.holds(max(fit.tol, measured.error)):
        return verdict
    return verdict.adding(f"The simulated paths’ steps put them off by {rough(agreement.distances.max())}.")


def against_paths(verdict: Verdict, fit: Solution, agreement: Agreement | ValueError) -> Verdict:
    """For an equation without a reference. An error says why there are no simulated paths either."""
    if isinstance(agreement, ValueError):
        return verdict.adding(f"{NO_REFERENCE} {in_words(agreement)}")
    return with_agreement(verdict.adding(NO_REFERENCE), fit, agreement)


def of_coarse(fit: Solution) -> Verdict:
    """A coarse grid has a twin to measure its error by, and a coarse tensor train has none."""
    error = fit.error_estimate
    size = f"roughly {error:.0e}" if fit.sde.dim <= GRID_AXES else f"not measured, and may be {error:.1g}"
    return Verdict("info", "Coarse result, still refining", f"Its CDF error is {size}.")


def of_stationary(
    law: Law, tol: float, error: str = "CDF error", remedy: str = "Raise the tolerance, or use more noise."
) -> Verdict:
    estimate = f"The equation settles into this law. Its {error} is about {rough(law.error_estimate)}"
    verdict = _against_tolerance(law, tol, estimate, remedy)
    return replace(verdict, facts="The model is a projection of a grid solution.")


def _against_tolerance(result: Solution | Law, tol: float, estimate: str, remedy: str) -> Verdict:
    if result.converged:
        return converged(result.error_estimate, tol, f"{estimate}, within the tolerance of {tol:g}.")
    return missed(result.error_estimate, f"{estimate}, above {tol:g}. {remedy}", remedy)


def _trust(fit: Solution, measured: ReferenceCheck | None) -> Verdict:
    estimate = f"The CDF error is about {rough(fit.error_estimate)}"
    if measured:
        name = "grid reference" if measured.reference == "grid" else measured.reference
        if measured.error > fit.tol and measured.reference_error > fit.tol / 3:
            name += f", whose own error is {rough(measured.reference_error)}"
        estimate += f" ({rough(measured.error)}{measured.where} against the {name})"
        if fit.converged and measured.error > fit.tol + 3 * measured.reference_error:
            doubt = f"{estimate}, so one of the two is off by more than the tolerance of {fit.tol:g}."
            gist = f"The two differ by {rough(measured.error)}, so one of them misses the tolerance."
            return Verdict("warning", "The reference disagrees", doubt, gist=gist)
    return _against_tolerance(fit, fit.tol, estimate, in_words(advice(fit)))


def _measured(fit: Solution, errors: Study) -> ReferenceCheck | None:
    """At the times that the tolerance covers, if the study has any."""
    covered = [row["cdf_distance"] for row in errors.rows if fit.survival(row["t"]) >= FEW_SURVIVORS]
    details = errors.details
    return ReferenceCheck(max(covered), details["reference"], details["reference_error"]) if covered else None


def _measured_exits(fit: Solution, reference: Reference) -> ReferenceCheck:
    t = exit_grid(fit.exit_time())
    gaps = [by_wall(fit, side).cdf(t) - by_wall(reference, side).cdf(t) for side in exits_of(fit.sde)]
    error = float(np.abs([*gaps, fit.survival(t) - reference.survival(t)]).max())
    return ReferenceCheck(error, reference.name, reference.error_estimate, " in the exits,")


def _with_late_doubt(verdict: Verdict, fit: Solution) -> Verdict:
    """The tolerance covers the survivors' law only while there are enough of them."""
    late = (window.end for window in fit.windows if fit.survival(window.end) < FEW_SURVIVORS)
    if (error := max((fit.at(t).error_estimate for t in late), default=0.0)) <= max(
        fit.tol, fit.error_estimate
    ):
        return verdict
    t = exit_grid(fit.exit_time())
    few = f"After t = {t[fit.survival(t) < FEW_SURVIVORS][0]:.3g}, under {FEW_SURVIVORS:.0%} are still inside"
    doubt = f"{few}, and the error of their law may reach {rough(error)}."
    return verdict.adding(doubt, "Few paths are left")


def _with_passage(verdict: Verdict, passage: FirstPassage) -> Verdict:
    error = f"The exit over all time has a relative error of about {rough(passage.error_estimate)}"
    if not passage.converged:
        verdict = verdict.adding(f"{error}: raise the tolerance, or use more noise.", "Tolerance missed")
    if (never := 1 - passage.probability()) > passage.tol:
        uncertain = f"Exit is not certain: {percent(never)} never leave, so the mean is infinite."
        return verdict.adding(uncertain, leads=True)
    if np.isinf(passage.std):
        lacking = "mean" if np.isinf(passage.mean) else "variance"
        return verdict.adding(
            f"Some paths wander so far that the exit time has no finite {lacking}.", leads=True
        )
    return verdict


def with_paths(verdict: Verdict, paths: Paths) -> Verdict:
    """Covers simulated paths that are drawn."""
    said = f"The simulation: {as_clause(paths._message)}"
    return verdict.adding(said, "" if paths.converged else "The paths are in doubt")


def with_agreement(verdict: Verdict, fit: Solution, agreement: Agreement) -> Verdict:
    if not agreement.times.size:
        return verdict.adding("Too few simulated paths stay inside to check it.")
    most = agreement.counts >= agreement.counts.max() / 2
    if agreement.holds(max(fit.tol, fit.error_estimate)):
        noise = f"{agreement.noise[most].max():.1g}"
        return verdict.adding(f"Simulated paths agree with it, to within their noise of about {noise}.")
    doubt = f"Simulated paths differ by {rough(agreement.distances.max())}: either they or the model err."
    return verdict.adding(doubt, "Simulated paths disagree")


def converged(error: float, tol: float, detail: str) -> Verdict:
    gist = f"Probabilities are right to about {error:.1g}, within the tolerance of {tol:g}."
    return Verdict("good", "Converged", detail, gist=gist)


def missed(error: float, detail: str, remedy: str) -> Verdict:
    gist = f"Probabilities may be off by {rough(error)}. {remedy}".strip()
    if error < USELESS:
        return Verdict("warning", "Tolerance missed", detail, gist=gist)
    return Verdict("bad", "Poor fit", detail, gist=gist)


def rough(error: float) -> str:
    return f"{error:.1e}" if error < 0.01 else f"{error:.2g}"


def facts_of(fit: Solution) -> str:
    size = " × ".join(map(str, largest_shape(fit.windows)))
    count = len(fit.windows)
    model = f"{count} windows of up to {size} centres" if count > 1 else f"{size} centres"
    proof = "" if fit.gap is None else f"; duality gap {fit.gap:.1g}"
    return f"{fit.method_summary} Solved in {fit.seconds:.2f} s: {model}{proof}."
