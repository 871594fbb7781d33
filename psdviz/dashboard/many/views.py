"""The views of the lab for many dimensions. Each runs on the worker, and shows what it has so far."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from psdviz._core.study import Study
from psdviz.dashboard.calls import Call
from psdviz.dashboard.many import problem, recipes, tables, verdicts
from psdviz.dashboard.many.state import SAVED
from psdviz.dashboard.record import Record, cached_value
from psdviz.dashboard.scene import Scene, Verdict, View
from psdviz.dashboard.sde.recipes import SHOWN_TIME, Solve
from psdviz.dashboard.sde.scenes import charts_of, samples_of, shown_law
from psdviz.dashboard.sde.simulated import MAX_STEPS
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Axis, Chart, Table
from psdviz.plots.registry import charts
from psdviz.plots.sde.agreement import Agreement, agreement_chart
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.many import SAMPLES, state_charts
from psdviz.plots.sde.many_frames import AxesAgreement, Frames, Moment, step_times
from psdviz.plots.sde.many_ranks import density_ranks, rank_history_chart, ranks_chart
from psdviz.plots.sde.solutions import with_cursor
from psdviz.sde import InputError, Paths, Solution
from psdviz.sde.results.train_solution import TrainSolution
from psdviz.sde.trains.products import Products

FIRST_PATHS, FIRST_STEPS, FIRST_FRAMES = 1000, 60, 6
COARSE_FRAMES = 3
CROWD, CROWD_STEPS, STEPS_PER_STEP = 4000, 100, 10


def solution_view(settings: Settings, record: Record) -> Scene:
    """Simulated paths come first, then a coarse model, then the model, and last the paths to check it."""
    solve = recipes.solve(settings)
    if settings.preset != SAVED and cached_value(solve.solution) is None:
        _show_paths(solve, settings, Record(record.job, settings))  # they stay out of later scripts

    def scene_of(fit: TrainSolution, film: Film, verdict: Verdict, crowd: Paths | None = None) -> Scene:
        moments = []
        for t, law in zip(film.times, film.laws, strict=True):
            record.job.progress(len(moments) / len(film.laws), "Drawing samples")
            moments.append(Moment(law, law.rvs(_drawn(settings), rng=settings.seed), crowd and crowd.at(t)))
        cards = [*_state_charts(Frames(moments, film.dim), settings), _ranks(fit, film)]
        return _timed(fit, cards, verdict, film.times)

    def coarse(fit: TrainSolution) -> None:
        times = step_times(fit, COARSE_FRAMES)
        _script(solve, settings, record, fit.sde.dim)
        scene = scene_of(fit, Film([*map(fit.at, times)], times), verdicts.of_coarse(fit))
        record.show(replace(scene, extras={**scene.extras, "coarse": True}))

    fit = _checked(record.run(solve.solution, on_update=coarse))
    film = record.job.once(_film, fit)
    checked, crowd, agreement = _crowd(solve, fit, film, settings, record)
    _script(solve, settings, record, film.dim, **checked)
    return scene_of(fit, film, verdicts.of_solution(fit, film.laws, agreement), crowd)


def ranks_view(settings: Settings, record: Record) -> Scene:
    solve = recipes.solve(settings)
    fit = _checked(record.run(solve.solution))
    film = record.job.once(_film, fit)
    checked, _, agreement = _crowd(solve, fit, film, settings, record)
    _script(solve, settings, record, film.dim, **checked)
    history = rank_history_chart(fit, film.times.tolist(), film.laws)
    over_time = [history, *([agreement_chart(agreement)] if agreement else [])]
    cards = [_ranks(fit, film), *(with_cursor(chart, film) for chart in over_time), tables.sizes(film)]
    return _timed(fit, cards, verdicts.of_solution(fit, film.laws, agreement), film.times)


def stationary_view(settings: Settings, record: Record) -> Scene:
    stationary = recipes.stationary(settings)
    law = record.run(stationary)
    record.add(samples_of(stationary, settings))
    record.print(stationary)
    corner, *others = charts_of(stationary, record, **_style(settings, law.dim))
    cards = [_with_left_out(corner, settings, law.dim), *others]
    return Scene(law, cards, verdicts.of_stationary(law, settings.tol))


def cost_view(settings: Settings, record: Record) -> Scene:
    def scene_of(study: Study) -> Scene:
        return Scene(study, [*charts(study), tables.costs(study)], verdicts.of_study(study))

    record.plot(study := recipes.cost_study(settings))
    return scene_of(record.study(study, lambda so_far: record.show(scene_of(so_far))))


VIEWS = {
    "solution": View("Solution", solution_view, "A corner plot, each axis's marginal, and the ranks."),
    "ranks": View("Ranks", ranks_view, "How the ranks and the size grow, and a check by simulated paths."),
    "stationary": View(
        "Stationary", stationary_view, "The law after a very long time, for a gradient drift."
    ),
    "cost": View("Cost", cost_view, "Time and size against d, beside a grid and simulation."),
}


def _show_paths(solve: Solve, settings: Settings, record: Record) -> None:
    """They take a moment in any dimension, where even a coarse model can take many seconds."""
    sde = record.run(solve.sde)
    Products.of(sde)  # a drift that the solver will refuse must not cost the last result
    times = np.linspace(0, settings.t_end, FIRST_FRAMES).tolist()
    paths = record.attempt(recipes.simulation(solve, times, FIRST_PATHS, FIRST_STEPS, settings.seed))
    if isinstance(paths, Paths):
        frames = Frames([Moment(None, simulated=paths.at(t)) for t in times], sde.dim)
        cards = [*_state_charts(frames, settings), Chart("Ranks", Axis("Cut after axis"), Axis("Rank"), [])]
        record.show(_timed(paths, cards, verdicts.SIMULATED, times))


def _checked(fit: Solution) -> TrainSolution:
    if not isinstance(fit, TrainSolution):
        raise InputError(
            f"This solution is in {fit.sde.dim}-D. Open it in the SDE lab, under Saved.", "saved"
        )
    return fit


def _film(fit: TrainSolution, job: Job) -> Film:
    times, laws = step_times(fit), list[object]()
    for t in times:
        job.progress(len(laws) / len(times), f"Finding the model at t = {t:.3g}")
        laws.append(fit.at(t))
    return Film(laws, times)


def _crowd(
    solve: Solve, fit: TrainSolution, film: Film, settings: Settings, record: Record
) -> tuple[dict[str, Call], Paths | None, Agreement | None]:
    """Paths at the times of the slider, as an option of `plot` and as a value, and how well they agree."""
    steps = int(np.clip(STEPS_PER_STEP * len(fit.windows), CROWD_STEPS, MAX_STEPS))
    step = recipes.simulation(solve, film.times.tolist(), CROWD, steps, settings.seed)
    crowd = record.attempt(step)
    if isinstance(crowd, ValueError):
        return {}, None, None
    return {"paths": step}, crowd, record.job.once(_agreement, film, crowd)


def _agreement(film: Film, crowd: Paths, job: Job) -> Agreement:
    return AxesAgreement(**vars(Agreement.of_laws(film, crowd)), dim=film.dim)


def _script(solve: Solve, settings: Settings, record: Record, dim: int, **more: Call) -> None:
    shown_law(solve, settings, record)
    record.plot(solve.solution, t=SHOWN_TIME, **_style(settings, dim), **more)


def _style(settings: Settings, dim: int) -> dict[str, object]:
    return {"axes": problem.shown_axes(settings, dim), "samples": _drawn(settings), "rng": settings.seed}


def _drawn(settings: Settings) -> int:
    return int(min(settings.samples, SAMPLES))


def _state_charts(frames: Frames, settings: Settings) -> list[Chart]:
    corner, marginals = state_charts(frames, problem.shown_axes(settings, frames.dim))
    return [_with_left_out(corner, settings, frames.dim), marginals]


def _with_left_out(corner: Chart, settings: Settings, dim: int) -> Chart:
    return replace(corner, caption=f"{corner.caption} {problem.left_out(settings, dim)}".strip())


def _ranks(fit: TrainSolution, film: Film) -> Chart:
    return ranks_chart(film.laws, [density_ranks(fit, t) for t in film.times])


def _timed(
    result: object, cards: Sequence[Chart | Table], verdict: Verdict, times: Sequence[float] | np.ndarray
) -> Scene:
    return Scene(result, cards, verdict, [f"t = {t:.3g}" for t in times], extras={"times": list(times)})
