"""One verdict for the results that a view draws together."""

from typing import Any

from psdviz.dashboard.scene import Verdict
from psdviz.dashboard.sde.glossary import as_clause, in_words
from psdviz.dashboard.sde.verdicts import rough


def of_all(**results: Any) -> Verdict:
    """Each has `converged`, `error_estimate` and `message`, or is the error that says why it is missing."""
    found = [one for one in results.values() if not isinstance(one, ValueError)]
    worst, tol = max(one.error_estimate for one in found), max(one.tol for one in found)
    gist = f"The error is at most about {rough(worst)}, within the tolerance of {tol:g}."
    verdict = Verdict("good", "Converged", gist=gist)
    for name, one in results.items():
        if isinstance(one, ValueError):
            verdict = verdict.adding(f"No {name} can be drawn. {in_words(one)}", leads=True)
        else:
            verdict = verdict.adding(
                f"For the {name}, {as_clause(one._message)}", "" if one.converged else "Tolerance missed"
            )
    return verdict
