"""What tensor trains and the study of cost add to the SDE lab's verdicts."""

import math
from collections.abc import Sequence
from dataclasses import replace

from psdviz._core.study import Study
from psdviz._core.text import counted
from psdviz.dashboard.scene import Verdict
from psdviz.dashboard.sde.glossary import in_words
from psdviz.dashboard.sde.verdicts import converged, facts_of, missed, rough, with_agreement, with_paths
from psdviz.dashboard.sde.verdicts import of_stationary as of_any_stationary
from psdviz.plots.sde.agreement import Agreement
from psdviz.sde import Law, Paths, Solution
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.formula import GRID_AXES
from psdviz.sde.results.accuracy import PER_TOL
from psdviz.sde.studies.dimension import SIMULATION, TRAIN

SIMULATED = Verdict("info", "Simulated paths only", "There is no model yet: these are runs of the equation.")
JOINT = f"The error is that of any CDF, or 1/{PER_TOL:g} of the joint density’s if that is more."


def of_solution(fit: Solution, laws: Sequence[Law], check: tuple[Paths, Agreement] | None) -> Verdict:
    """Each of the `laws` has a square root of its own, which may be worse than those that `fit` measured."""
    detail = in_words(fit._message)
    remedy = in_words(fit.laws.remedy)
    verdict = (
        converged(fit.error_estimate, fit.tol, detail)
        if fit.converged
        else missed(fit.error_estimate, detail, remedy)
    )
    worst = max(law.error_estimate for law in laws)
    if worst > max(fit.tol, 1.2 * fit.error_estimate * (not fit.converged)):
        worse = f"At some times on the slider, the model’s error is {rough(worst)}."
        verdict = missed(worst, f"{detail} {worse}", "" if fit.converged else remedy)
    if check:
        verdict = with_agreement(with_paths(verdict, check[0]), fit, check[1])
    else:
        verdict = verdict.adding("Simulated paths are left out: they diverge.")
    if fit.sde.dim <= GRID_AXES:
        return replace(verdict, facts=facts_of(fit))
    solved = f"Solved in {fit.seconds:.1f} s and {counted(len(fit.windows), 'step')}."
    return replace(verdict, facts=f"{solved} At the end, the {_size(laws[-1])}")


def of_stationary(law: Law, tol: float) -> Verdict:
    if law.dim <= GRID_AXES:
        return of_any_stationary(law, tol)
    full = max(law.model.ranks) >= TRAIN_BUDGET.rank
    cure = "The rank is at its budget: put coupled axes next to each other" if full else "Add noise"
    verdict = of_any_stationary(law, tol, "error", f"{cure}, or raise the tolerance.")
    return replace(verdict, facts=f"The {_size(law)} {JOINT}")


def of_study(study: Study) -> Verdict:
    if not study.complete:
        return Verdict("info", "Measuring", f"{study.done} of {study.total} runs are done.")
    tol, facts = study.details["tol"], "Times are CPU seconds on this machine."
    guessed = any(row["method"] == SIMULATION and not row["measured"] for row in study.rows)
    origin = (
        f"Above three dimensions the grid is extrapolated{', and simulation from fewer paths' * guessed}."
    )
    faults = [
        f"The {row['method']} {'missed the tolerance' if math.isfinite(row['seconds']) else 'failed'} "
        f"at d = {row['dim']}."
        for row in study.rows
        if not row["converged"]
    ]
    if faults:
        return Verdict("warning", "Some runs fell short", " ".join([*faults, origin]), facts)
    return Verdict("good", "Study complete", f"Every {TRAIN} met the tolerance of {tol:g}. {origin}", facts)


def _size(law: Law) -> str:
    model = law.model
    cells = float(math.prod(map(len, model.axes)))
    size = f"rank {max(model.ranks)} and {model.size:,} numbers"
    return f"model has {size}; a grid as fine would have {cells:.0e}."
