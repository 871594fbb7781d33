"""The views of the lab for many dimensions. Each runs on the worker, and shows what it has so far."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from psdviz._core.study import Study
from psdviz.dashboard.calls import Call
from psdviz.dashboard.many import problem, recipes, tables, verdicts
from psdviz.dashboard.many.problem import LEAST_DIM, OWN, SAVED
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.record import Record, cached_value
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.sde.recipes import SHOWN_TIME, Solve, stationary_of
from psdviz.dashboard.sde.scenes import charts_of, shown_law, stationary_law
from psdviz.dashboard.sde.verdicts import of_coarse
from psdviz.dashboard.state import Settings
from psdviz.dashboard.view import View
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Axis, Chart, TableCard
from psdviz.plots.registry import charts
from psdviz.plots.sde.agreement import Agreement, agreement_chart
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.many import SAMPLES, state_charts
from psdviz.plots.sde.many_corner import corner_chart
from psdviz.plots.sde.many_frames import AxesAgreement, Frames, Snapshot, step_times
from psdviz.plots.sde.many_ranks import density_ranks, rank_history_chart, ranks_chart
from psdviz.plots.sde.solutions import with_cursor
from psdviz.sde import InputError, Paths, Solution
from psdviz.sde.equation.formula import GRID_AXES
from psdviz.sde.trains.products import Products

FIRST_PATHS, FIRST_STEPS, FIRST_FRAMES = 1000, 60, 6  # of a first look, which is left out if it is unstable
COARSE_FRAMES = 3
CROWD = 4000

Cards = Sequence[Chart | TableCard]


class _Check(NamedTuple):
    """Paths that were kept at the times of the slider, and how well they agree with the model."""

    call: Call
    paths: Paths
    agreement: Agreement


def solution_view(settings: Settings, record: Record) -> Scene:
    """Simulated paths come first, then a coarse model, and then the model with the paths that check it."""
    solve = recipes.solve(settings)
    if settings.preset != SAVED and cached_value(solve.solution) is None:
        _show_paths(solve, settings, Record(record.job, settings))  # they stay out of later scripts

    def cards(fit: Solution, film: Film, check: _Check | None) -> Cards:
        moments: list[Snapshot] = []
        for t, law in zip(film.times, film.laws, strict=True):
            record.job.progress(len(moments) / len(film.laws), "Drawing samples")
            draws = law.rvs(_drawn(settings), rng=settings.seed)
            moments.append(Snapshot(law, draws, check.paths.at(t) if check else None))
        return [*_state_charts(Frames(moments, film.dim), settings), *_ranks(fit, film)]

    return _refined(solve, settings, record, cards)


def ranks_view(settings: Settings, record: Record) -> Scene:
    def cards(fit: Solution, film: Film, check: _Check | None) -> Cards:
        if fit.sde.dim <= GRID_AXES:
            raise InputError("In three dimensions the model is no tensor train, so it has no ranks.", "saved")
        history = rank_history_chart(fit, film.times.tolist(), film.laws)
        distances = [with_cursor(agreement_chart(check.agreement), film)] if check else []
        return [*_ranks(fit, film), with_cursor(history, film), tables.sizes(film), *distances]

    return _refined(recipes.solve(settings), settings, record, cards)


def stationary_view(settings: Settings, record: Record) -> Scene:
    stationary = stationary_of(recipes.equation(settings), settings.tol)
    law = stationary_law(stationary, settings, record)
    corner, *others = charts_of(stationary, record, **_style(settings, law.dim))
    cards = [_with_left_out(corner, settings, law.dim), *others]
    return Scene(law, cards, verdicts.of_stationary(law, settings.tol))


def cost_view(settings: Settings, record: Record) -> Scene:
    def scene_of(study: Study) -> Scene:
        return Scene(study, [*charts(study), tables.costs(study)], verdicts.of_study(study))

    record.plot(study := recipes.cost_study(settings))
    return scene_of(record.study(study, lambda so_far: record.show(scene_of(so_far))))


def preview(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    """Simulated paths, in the panels of the corner plot on screen."""
    solve, corner = recipes.solve(settings), shown.cards[0]
    times, dim = shown.extras["times"], record.run(solve.sde).dim
    t = times[shown.frame_at(settings.position)] / times[-1] * record.run(solve.t_end)
    paths = record.run(_first_paths(solve, [t], settings.seed))
    if not paths.converged:
        raise ValueError("The equation is too stiff for a quick simulation.")
    moments, axes = [Snapshot(None, simulated=paths.at(t))], problem.shown_axes(settings, dim)
    views = Frames(moments, dim).views
    assert isinstance(corner, Chart)
    if [name for name, *_ in corner.x.panels] != [f"x{axis + 1}" for axis in axes]:
        raise ValueError("With this dimension, the corner plot has other axes.")
    for axis, (*_, low, high) in zip(axes, corner.x.panels, strict=True):
        views[axis] = low, high
    return [corner_chart(Frames(moments, dim, views), axes)]


def _may_have_ranks(state: Any) -> bool:
    """Also where the dimension is not known yet."""
    with suppress(ValueError):
        if state.preset != SAVED:
            return len(problem.drifts(state)) > GRID_AXES
    return True


def _may_be_a_gradient(state: Any) -> bool:
    return SYSTEMS[state.preset].is_gradient if state.preset in SYSTEMS else state.preset == OWN


VIEWS = {
    "solution": View(
        "Solution", solution_view, "A corner plot, each axis's marginal, and the ranks.", preview=preview
    ),
    "ranks": View(
        "Ranks",
        ranks_view,
        "How the ranks and the size grow, and a check by simulated paths.",
        applies=_may_have_ranks,
    ),
    "stationary": View(
        "Stationary",
        stationary_view,
        "The law after a very long time, for a gradient drift.",
        applies=_may_be_a_gradient,
    ),
    "cost": View(
        "Cost",
        cost_view,
        "Time and size against d, beside a grid and simulation.",
        applies=lambda state: state.preset in SYSTEMS,
    ),
}


def _refined(
    solve: Solve,
    settings: Settings,
    record: Record,
    cards: Callable[[Solution, Film, _Check | None], Cards],
) -> Scene:
    """The scene of the solution. While that is refined, the same cards of a coarse one are on show."""

    def coarse(fit: Solution) -> None:
        times = step_times(fit, COARSE_FRAMES)
        _script(solve, settings, record, fit.sde.dim)
        scene = _timed(fit, cards(fit, Film([*map(fit.at, times)], times), None), of_coarse(fit), times)
        record.show(replace(scene, extras={**scene.extras, "coarse": True}))

    fit = _with_many_axes(record.run(solve.solution, on_update=coarse))
    film = record.job.once(_film, fit)
    check = _check(solve, film, settings.seed, record)
    _script(solve, settings, record, film.dim, **{"paths": check.call} if check else {})
    verdict = verdicts.of_solution(fit, film.laws, check and (check.paths, check.agreement))
    return _timed(fit, cards(fit, film, check), verdict, film.times.tolist())


def _show_paths(solve: Solve, settings: Settings, record: Record) -> None:
    """They take a moment in any dimension, where even a coarse model can take many seconds."""
    sde = record.run(solve.sde)
    if trains := sde.dim > GRID_AXES:
        Products.of(sde)  # a drift that the solver will refuse must not cost the last result
    times = np.linspace(0, settings.t_end, FIRST_FRAMES).tolist()
    paths = record.attempt(_first_paths(solve, times, settings.seed))
    if isinstance(paths, Paths) and paths.converged:
        frames = Frames([Snapshot(None, simulated=paths.at(t)) for t in times], sde.dim)
        ranks = [Chart("Ranks", Axis("Cut after axis"), Axis("Rank"), [])] * trains
        cards = [*_state_charts(frames, settings), *ranks]
        record.show(_timed(paths, cards, verdicts.SIMULATED, times))


def _first_paths(solve: Solve, times: list[float], seed: int) -> Call:
    return solve.simulation(paths=FIRST_PATHS, steps=FIRST_STEPS, times=times, rng=seed)


def _with_many_axes(fit: Solution) -> Solution:
    if fit.sde.dim < LEAST_DIM:
        raise InputError(
            f"This solution is in {fit.sde.dim}-D. Open it in the SDE lab, under Saved.", "saved"
        )
    return fit


def _film(fit: Solution, job: Job) -> Film:
    times, laws = step_times(fit), list[object]()
    for t in times:
        job.progress(len(laws) / len(times), f"Finding the model at t = {t:.3g}")
        laws.append(fit.at(t))
    return Film(laws, times)


def _check(solve: Solve, film: Film, seed: int, record: Record) -> _Check | None:
    """None if the paths diverge."""
    crowd = record.attempt(step := solve.simulation(paths=CROWD, times=film.times.tolist(), rng=seed))
    return _Check(step, crowd, record.job.once(_agreement, film, crowd)) if isinstance(crowd, Paths) else None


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


def _ranks(fit: Solution, film: Film) -> list[Chart]:
    if fit.sde.dim <= GRID_AXES:
        return []
    return [ranks_chart(film.laws, [density_ranks(fit, t) for t in film.times])]


def _timed(result: object, cards: Cards, verdict: Verdict, times: Sequence[float]) -> Scene:
    return Scene(result, cards, verdict, [f"t = {t:.3g}" for t in times], extras={"times": list(times)})
