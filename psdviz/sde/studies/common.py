"""What the SDE studies share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Seed
from psdviz._core.progress import Report, silent
from psdviz._core.study import Running
from psdviz.sde.distances import cdf_distance, wasserstein
from psdviz.sde.equation.sde import SDE
from psdviz.sde.references import Reference, reference

MAX_SWEEP = 500


def sweep(name: str, given: ArrayLike | None, default: Iterable[float]) -> list[float]:
    values = checks.finite_array(name, list(default) if given is None else given).ravel()
    checks.count(f"The length of {name}", len(values), most=MAX_SWEEP)
    return values.tolist()


def seeds(rng: Seed, count: int) -> list[int]:
    return checks.generator(rng).integers(2**63, size=count).tolist()


def waiting(running: Running) -> Report:
    """For work before the first case, which can be cancelled but does not move the study's bar."""
    progress = running.get("progress")
    return (lambda fraction, message: progress(0.0, message)) if callable(progress) else silent


def reference_for(sde: SDE, t_end: float, given: Reference | None, running: Running) -> Reference:
    return given or reference(sde, t_end, progress=waiting(running))


def errors(ours: Any, theirs: Any) -> dict[str, float]:
    return {"wasserstein": wasserstein(ours, theirs), "cdf_distance": cdf_distance(ours, theirs)}


def worst(rows: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.max([row[name] for row in rows])) for name in rows[0]}
