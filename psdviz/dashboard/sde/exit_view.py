"""The Exit view: when paths leave, and by which wall."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import exit_samples, recipes, scenes, simulated, verdicts
from psdviz.dashboard.sde.exit_table import exit_table
from psdviz.dashboard.sde.recipes import SHOWN_TIME, Solve
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Axis, Chart, TableCard
from psdviz.plots.sde import exits, laws
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.solutions import with_cursor
from psdviz.plots.sde.walls import TIME, wall_name
from psdviz.sde import InputError, Paths, Solution
from psdviz.sde.equation.sde import changes_in_time, has_drift
from psdviz.sde.equation.walls import SIDES
from psdviz.sde.first_passage import FirstPassage
from psdviz.sde.references import Reference

MEAN_POINTS = 4001  # even in log t, for the integral of the survival
IN_TIME = "The equation depends on t, so nothing is known beyond the end time."
NO_DRIFT = "The file lacks the drift, so nothing is known beyond the end time."


@dataclass
class Findings:
    """None until it is computed. An error says why there will be none."""

    passage: FirstPassage | ValueError | None = None
    crowd: Paths | ValueError | None = None
    reference: Reference | ValueError | None = None
    paths: Chart | None = None
    time_inside: float | None = None
    from_starts: Sequence[Chart] = ()


def exit_view(settings: Settings, record: Record) -> Scene:
    """The solution's own curves come first, then the exit over all time, and then the checks."""
    solve, found = recipes.solve(settings, record), Findings()
    drawn: dict[str, Any] = {"t": SHOWN_TIME}

    def show(**more: Call) -> None:
        drawn.update(more)
        record.plot(solve.solution, **drawn)
        record.show(_scene(fit, film, found))

    record.plot(solve.solution, **drawn)
    scenes.shown_law(solve, settings, record)
    if not record.run(solve.sde).absorbs:
        raise InputError("Nothing leaves: this equation has no absorbing wall.", "saved")
    fit = scenes.with_coarse_look(solve, settings, record, lambda fit, film: _scene(fit, film, Findings()))
    film, found.time_inside = scenes.film_of(fit, record), _up_to_the_end(solve, fit, settings, record)
    if fit.sde.dim > 1:  # on a line the next step is too quick to wait for
        show()
    passage = call("psdviz.first_passage", solve.sde, tol=fit.tol).named("passage", slow=True)
    found.passage = _over_all_time(passage, fit, record)
    if isinstance(found.passage, FirstPassage):
        found.from_starts = scenes.charts_of(passage, record)[1:]
    show(**{"passage": passage} if isinstance(found.passage, FirstPassage) else {})
    if isinstance(crowd := simulated.crowd(solve, fit, settings.seed, record), ValueError):
        found.crowd = crowd
    else:
        drawn["paths"], found.crowd = crowd
    show()
    if fit.sde.dim == 1 and isinstance(found.crowd, Paths):
        (found.paths,) = scenes.charts_of(simulated.few(solve, settings.seed), record)
        show()
    if truth := record.run(reference := solve.reference(fit)):
        record.plot(solve.solution, **drawn, reference=reference)
    found.reference = truth or ValueError(verdicts.NO_REFERENCE)
    return _scene(fit, film, found)


def _up_to_the_end(solve: Solve, fit: Solution, settings: Settings, record: Record) -> float:
    """The mean time inside. The script also gets each wall's share, and the times that Export gives."""
    solution = solve.solution
    record.add(exit_samples.draws(solution, fit.sde, settings.samples, settings.seed)[1])
    for side in exits.exits_of(fit.sde):
        law = solution.method("exit_time", SIDES[side[1]], **{"axis": side[0]} if side[0] else {})
        record.print(
            f"Left by the {wall_name(side, fit.sde.dim)} by the end:", law.method("cdf", solve.t_end)
        )
    times = call("numpy.geomspace", 1e-9 * fit.t_end, solve.t_end, MEAN_POINTS).named("times")
    mean = call("numpy.trapezoid", solution.method("survival", times), times).named("time_inside")
    record.print("Mean time inside, up to the end:", mean)
    return float(record.run(mean))


def _over_all_time(passage: Call, fit: Solution, record: Record) -> FirstPassage | ValueError:
    if not has_drift(fit.sde):
        return ValueError(NO_DRIFT)
    if changes_in_time(fit.sde):
        return ValueError(IN_TIME)
    result = record.attempt(passage)
    if isinstance(result, FirstPassage):
        record.print(passage)
        for axis, side in exits.exits_of(fit.sde):
            chance = passage.method("probability", SIDES[side], **{"axis": axis} if axis else {})
            record.print(f"Ever leave by the {wall_name((axis, side), fit.sde.dim)}:", chance)
        if result.kramers is not None:
            record.print("Kramers' estimate of the mean:", passage.attribute("kramers"))
    return result


def _scene(fit: Solution, film: Film, found: Findings) -> Scene:
    passage = found.passage if isinstance(found.passage, FirstPassage) else None
    crowd = found.crowd if isinstance(found.crowd, Paths) else None
    reference = found.reference if isinstance(found.reference, Reference) else None
    density = laws.film_charts(film, sde=fit.sde)[0]
    if found.crowd is not None:
        density = laws.with_readings(density, film)
    survival, *walls = (with_cursor(one, film) for one in exits.exit_charts(fit, reference, crowd, passage))
    cards: list[Chart | TableCard] = [
        density,
        exit_table(fit, found.passage, found.time_inside, found.crowd),
        survival,
        *walls,
    ]
    cards += found.from_starts
    if fit.sde.dim == 1 and not isinstance(found.crowd, ValueError):
        waiting = Chart("Paths of x", Axis(TIME), Axis("State x"), [])
        cards.append(with_cursor(found.paths, film) if found.paths else waiting)
    scene = scenes.scene_of(fit, cards, film)
    verdict = verdicts.of_exit(fit, found.passage, found.reference, found.crowd)
    return replace(scene, verdict=verdict, extras={**scene.extras, "passage": passage, "crowd": crowd})
