"""`plot` of a solution or a law above three dimensions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, Seed
from psdviz.plots.chart import Chart
from psdviz.plots.registry import draws, require_options
from psdviz.plots.sde.laws import law_charts
from psdviz.plots.sde.many_corner import corner_chart
from psdviz.plots.sde.many_frames import Frames, Snapshot, step_times
from psdviz.plots.sde.many_marginals import marginals_chart
from psdviz.plots.sde.many_ranks import density_ranks, rank_history_chart, ranks_chart
from psdviz.plots.sde.solutions import solution_charts
from psdviz.psd.base import MAX_SAMPLES
from psdviz.sde import Law, Paths, Solution
from psdviz.sde.equation.formula import GRID_AXES
from psdviz.sde.trains.law import TrainLaw

FEWEST_AXES, MOST_AXES = 2, 5  # of a corner plot; more panels would be too small to read
SAMPLES = 2000


@draws(Solution)
def any_solution_charts(solution: Solution, **options: Any) -> list[Chart]:
    draw = solution_charts if solution.sde.dim <= GRID_AXES else train_solution_charts
    require_options(draw, solution, options)
    return draw(solution, **options)


def train_solution_charts(
    solution: Solution,
    *,
    t: float | None = None,
    axes: Sequence[int] | None = None,
    samples: int = SAMPLES,
    paths: Paths | None = None,
    rng: Seed = 0,
) -> list[Chart]:
    """The law at time `t` (by default the end), and the ranks. `paths` must have been kept at `t`."""
    t = solution.t_end if t is None else t
    law = solution.at(t)
    if paths and paths.values.shape[2] != law.dim:
        raise InputError(f"paths must have the solution's {law.dim} dimensions.", "paths")
    times = step_times(solution)
    return [
        *corner_charts(law, axes, samples, paths.at(t) if paths else None, rng),
        ranks_chart([law], [density_ranks(solution, t)]),
        rank_history_chart(solution, times, [solution.at(time) for time in times]),
    ]


@draws(TrainLaw)
def train_law_charts(law: TrainLaw, **options: Any) -> list[Chart]:
    """A marginal of up to three axes is drawn as any such law is."""
    draw = law_charts if law.dim <= GRID_AXES else _wide_law_charts
    require_options(draw, law, options)
    return draw(law, **options)


def corner_charts(
    law: Law, axes: Sequence[int] | None, samples: Any, simulated: Array | None, rng: Seed
) -> list[Chart]:
    chosen = _checked(axes, law.dim)
    drawn = law.rvs(checks.count("samples", samples, most=MAX_SAMPLES), rng=rng) if np.any(samples) else None
    return state_charts(Frames([Snapshot(law, drawn, simulated)], law.dim), chosen)


def _wide_law_charts(
    law: TrainLaw, *, axes: Sequence[int] | None = None, samples: int = SAMPLES, rng: Seed = 0
) -> list[Chart]:
    # A marginal keeps the whole train, whose cuts are not between its own axes.
    return [*corner_charts(law, axes, samples, None, rng), *([ranks_chart([law])] * law.model.is_whole)]


def state_charts(frames: Frames, axes: Sequence[int]) -> list[Chart]:
    return [corner_chart(frames, axes), marginals_chart(frames)]


def usual_axes(dim: int) -> list[int]:
    """Two neighbours, and the far end."""
    return [0, 1, dim - 1]


def _checked(axes: Sequence[int] | None, dim: int) -> list[int]:
    if axes is None:
        return usual_axes(dim)
    wrong = InputError(
        f"axes must be {FEWEST_AXES} to {MOST_AXES} different axes from 0 to {dim - 1}, not {axes!r:.60}.",
        "axes",
    )
    try:
        chosen = checks.axes(axes, dim)
    except ValueError:
        raise wrong from None
    if not FEWEST_AXES <= np.size(chosen) <= MOST_AXES:
        raise wrong
    return list(chosen)
