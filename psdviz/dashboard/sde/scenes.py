"""The steps that the SDE lab's views share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from psdviz._core.checks import Array
from psdviz.dashboard.calls import Call
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import recipes, verdicts
from psdviz.dashboard.sde.recipes import SHOWN_TIME, Solve
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import WORKER, Job
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.registry import charts
from psdviz.plots.sde.film import Film
from psdviz.sde import Law, Solution

COARSE_FRAMES = {1: 11, 2: 6, 3: 6}  # by dimension
WORTH_A_LOOK = 0.02  # seconds; if the coarse solve is quicker, the result follows too soon to show it
QUICK = 0.5  # seconds; for less, a coarse result would delay the true one more than it helps


def solved(settings: Settings, record: Record) -> tuple[Solve, Solution, Call]:
    """The call of `solve`, its value, and the call for the law at the time on the slider."""
    solve = recipes.solve(settings, record)
    return solve, record.run(solve.solution), shown_law(solve, settings, record)


def with_coarse_look(
    solve: Solve, settings: Settings, record: Record, first_look: Callable[[Solution, Film], Scene]
) -> Solution:
    """The solution. While it is refined, the first look at a coarse one is on show.

    That delays the result, so it is left out if the last solve that differed only in its numbers was quick.
    """

    def coarse(fit: Solution) -> None:
        if fit.seconds > WORTH_A_LOOK:
            scene = first_look(fit, Film.of(fit, COARSE_FRAMES[fit.sde.dim]))
            record.show(replace(scene, verdict=verdicts.of_coarse(fit), extras={"coarse": True}))

    words = (value for value in settings.values() if isinstance(value, str))
    family, observers = (with_coarse_look, settings.dim, settings.tol, *words), {"on_update": coarse}
    with suppress(KeyError):
        observers = {} if WORKER.cache[family] < QUICK else observers
    fit: Solution = record.run(solve.solution, **observers)
    WORKER.cache[family] = fit.seconds
    return fit


def shown_law(solve: Solve, settings: Settings, record: Record) -> Call:
    """Every script has the law at the time on the slider, and the samples of it that Export gives."""
    law = solve.solution.method("at", SHOWN_TIME).named("law")
    record.add(samples_of(law, settings))
    record.print(solve.solution)
    record.print("At t =", SHOWN_TIME, law)
    return law


def stationary_law(stationary: Call, settings: Settings, record: Record) -> Law:
    """The call's value. The script has the samples of it that Export gives."""
    law: Law = record.run(stationary)
    record.add(samples_of(stationary, settings))
    record.print(stationary)
    return law


def samples_of(law: Call, settings: Settings) -> Call:
    return law.method("rvs", settings.samples, rng=settings.seed).named("samples")


def charts_of(subject: Call, record: Record, **style: Any) -> list[Chart]:
    """`style` may hold calls."""
    record.plot(subject, **style)
    values = {name: record.run(one) if isinstance(one, Call) else one for name, one in style.items()}
    return charts(record.run(subject), **values)


def film_of(fit: Solution, record: Record) -> Film:
    """The law at each step of the time slider, which all views of one solution share."""
    return record.job.once(_new_film, fit)


def _new_film(fit: Solution, job: Job) -> Film:
    return Film.of(fit)


def stationary_cards(drawn: Sequence[Chart]) -> list[Chart]:
    density, *others = drawn
    return [replace(density, title="Stationary density"), *others]


def scene_of(fit: Solution, cards: Sequence[Chart | TableCard], film: Film | None = None) -> Scene:
    scene = Scene(fit, cards, verdicts.of_solution(fit))
    return timed(scene, film.times) if film else scene


def timed(scene: Scene, times: Array) -> Scene:
    """With a frame for each of these times."""
    stops = (times - times[0]) / (times[-1] - times[0])
    return replace(
        scene,
        frames=[f"t = {t:.4g}" for t in times],
        stops=stops.tolist(),
        extras={**scene.extras, "times": times.tolist()},
    )
