"""Simulated paths: a few to look at, and a crowd to check a solution against."""

from psdviz.dashboard.calls import Call, call, constant
from psdviz.dashboard.record import Record
from psdviz.dashboard.sde.recipes import Solve
from psdviz.plots.sde.film import round_times
from psdviz.sde import Paths, Solution
from psdviz.sde.equation.sde import has_drift

FEW, FEW_TIMES, CROWD = 8, 1025, 10_000
NO_DRIFT = "The file lacks the drift, so no paths can be simulated."


def few(solve: Solve, seed: int) -> Call:
    times = call("numpy.linspace", 0, solve.t_end, FEW_TIMES)
    return solve.simulation(paths=FEW, times=times, rng=seed)


def crowd(solve: Solve, fit: Solution, seed: int, record: Record) -> tuple[Call, Paths] | ValueError:
    """Paths that are kept at the times of the slider, with their call; or why there are none."""
    if not has_drift(fit.sde):
        return ValueError(NO_DRIFT)
    times = constant("slider_times", round_times(fit).tolist())
    paths = record.attempt(step := solve.simulation("crowd", paths=CROWD, times=times, rng=seed))
    return paths if isinstance(paths, ValueError) else (step, paths)
