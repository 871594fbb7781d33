"""Simulated paths: a few to look at, and a crowd to check a solution against."""

import math
from typing import Any

import numpy as np

from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.record import Record
from psdviz.dashboard.sde.recipes import Solve
from psdviz.plots.sde.exits import exit_quantiles
from psdviz.plots.sde.film import FRAMES
from psdviz.sde import Paths, Solution
from psdviz.sde.equation.sde import has_drift

FEW, FEW_STEPS = 8, 1000
CROWD, CROWD_STEPS = 10_000, 200
MAX_STEPS = 10_000  # about ten seconds for the crowd
# Steps in the drift's own time of relaxation, and before half of the exits have happened.
PER_RELAXATION, PER_EXIT = 5, 40
ROUGH = 5  # times as many steps where a wall is hard to notice: under jumps, or a noise that varies near it
TOO_LONG = "Simulated paths are left out: they would need too many steps."
NO_DRIFT = "The file lacks the drift, so no paths can be simulated."


def few(solve: Solve, fit: Solution, seed: int) -> Call:
    steps = max(FEW_STEPS, min(_steps_needed(fit), MAX_STEPS))
    paths = call("psdviz.sde.simulate", solve.sde, solve.t_end, paths=FEW, steps=steps, rng=seed)
    return paths.named("paths", slow=True)


def crowd(solve: Solve, fit: Solution, seed: int, record: Record) -> tuple[Call, Paths] | ValueError:
    """Paths that are kept at the times of the slider, with their call; or why there are none."""
    if not has_drift(fit.sde):
        return ValueError(NO_DRIFT)
    noise = fit.sde.noise_terms
    rough = fit.sde.absorbs and (noise.varies_in_space or bool(noise.jumps))
    steps = max(_steps_needed(fit), CROWD_STEPS * (ROUGH if rough else 1))
    if steps > MAX_STEPS:
        return ValueError(TOO_LONG)
    times = call("numpy.linspace", solve.solution.attribute("t_min"), solve.t_end, FRAMES[fit.sde.dim])
    options: dict[str, Any] = {"paths": CROWD, "steps": steps, "times": times, "rng": seed}
    step = call("psdviz.sde.simulate", solve.sde, solve.t_end, **options).named("crowd", slow=True)
    paths = record.attempt(step)
    return paths if isinstance(paths, ValueError) else (step, paths)


def _steps_needed(fit: Solution) -> int:
    """In hundreds. Longer steps would be unstable, or would blur the exit times."""
    rates = []
    for t in np.linspace(fit.t_min, fit.t_end, 4)[1:]:
        x = fit.at(t).rvs(200, rng=0).reshape(200, -1)
        widths = np.subtract(*np.quantile(x, [0.75, 0.25], axis=0))
        moves, pushes = (np.diff(values, axis=0) / widths for values in (x, fit.sde.drift_at(x, t)))
        slopes = np.linalg.norm(pushes, axis=1) / np.linalg.norm(moves, axis=1)
        rates.append(PER_RELAXATION * np.nanquantile(slopes, 0.75))
    if fit.sde.absorbs and fit.survival(fit.t_end) < 1 - fit.tol:
        rates.append(PER_EXIT / exit_quantiles(fit.exit_time(), np.array(0.5)))
    return 100 * math.ceil(min(fit.t_end * np.nanmax([0, *rates]), 1e9) / 100)
