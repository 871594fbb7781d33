"""The SDE lab's views. Each runs on the worker, and shows what it has while the rest is computed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from psdviz._core.study import Study
from psdviz.dashboard.calls import Call, call, constant
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict, View
from psdviz.dashboard.sde import drift_table, problem, recipes, verdicts
from psdviz.dashboard.sde.recipes import SHOWN_TIME, Solve
from psdviz.dashboard.sde.sweeps import sweeps
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Chart, Table
from psdviz.plots.registry import charts
from psdviz.plots.sde import laws, models, solutions
from psdviz.plots.sde.film import Film
from psdviz.sde import Solution
from psdviz.sde.equation.sde import has_drift

COARSE_FRAMES = {1: 21, 2: 6, 3: 6}  # by dimension
WORTH_A_PREVIEW = 0.02  # seconds; if the coarse solve is quicker, the result follows too soon to show it
PLANE_SAMPLES = 2000  # drawn for each frame above one dimension, where a draw costs far more
PATHS, PATH_STEPS = 8, 1000
LEVELS, BISECTED = 10, 20_000  # of the sampler's demonstration
LEVEL, DRAWS = "Level", "Draws"  # the players that do not run through time
NO_REFERENCE = " This equation has no independent reference, so the model is shown alone."


def solution_view(settings: Settings, record: Record) -> Scene:
    """The density comes first, then samples and the residual, then the reference and the errors."""

    def coarse(fit: Solution) -> None:
        if fit.seconds > WORTH_A_PREVIEW:
            detail = f"Its CDF error is roughly {fit.error_estimate:.0e}."
            scene = _first_look(fit, Film.of(fit, COARSE_FRAMES[fit.sde.dim]))
            verdict = Verdict("info", "Coarse result, still refining", detail)
            record.show(replace(scene, verdict=verdict, extras={"coarse": True}))

    solve = recipes.solve(settings, record)
    drawn = {"t": SHOWN_TIME, "samples": settings.samples, "rng": settings.seed}
    record.plot(solve.solution, **drawn)
    _shown_law(solve, settings, record)
    fit = record.run(solve.solution, on_update=coarse)
    film = _film(fit, record)
    record.show(first := _first_look(fit, film))
    count = settings.samples if film.dim == 1 else min(settings.samples, PLANE_SAMPLES)
    samples = []
    for frame in range(len(film.laws)):
        record.job.progress(frame / len(film.laws), "Drawing samples")
        samples.append(laws.Sampled.of(film, frame, count, settings.seed))
    cards = {card.title: card for card in first.cards}
    errors = cards.pop(first.cards[-1].title)
    if solutions.has_residual_chart(fit):
        cards["Residual"] = solutions.residual_chart(fit, film)

    def with_references(references: Sequence[Any], *more: Chart | Table) -> Scene:
        cards.update({chart.title: chart for chart in laws.film_charts(film, references, samples, fit.sde)})
        return replace(first, cards=[*cards.values(), *more])

    record.show(with_references([None] * len(film.laws), errors))
    truth = record.run(reference := solve.reference(fit))
    if truth is None:
        alone = replace(first.verdict, detail=first.verdict.detail + NO_REFERENCE)
        return replace(with_references([]), verdict=alone)
    record.plot(solve.solution, **drawn, reference=reference)
    scene = with_references([truth.at(t) for t in film.times])
    return _add_studies(scene, solve, settings, record, stepwise=False)


def paths_view(settings: Settings, record: Record) -> Scene:
    solve, fit, law = _solved(settings, record)
    film, cards = _film(fit, record), []
    if has_drift(fit.sde):
        options = {"paths": PATHS, "steps": PATH_STEPS, "rng": settings.seed}
        paths = call("psdviz.sde.simulate", solve.sde, solve.t_end, **options).named("paths", slow=True)
        cards = [solutions.with_cursor(chart, film) for chart in _charts(paths, record)]
    truth = record.run(solve.reference(fit))
    cards.append(laws.tails_chart(film, [truth.at(t) for t in film.times] if truth else []))
    record.plot(law, tails=True)
    return _scene(fit, [replace(card, wide=film.dim == 1) for card in cards], film)


def quantities_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = _solved(settings, record)
    film, interval = _film(fit, record), problem.interval(settings)
    record.plot(solve.solution, t=SHOWN_TIME, interval=interval)
    cards = solutions.quantity_charts(fit, film, interval)
    table = solutions.moments_table(fit, film)
    times = constant("times", [row[0] for row in table.rows])
    record.print(solve.solution.method("moments", times).method("to_string"))
    record.print("Mass at the end:", solve.solution.method("mass", solve.t_end))
    chance = solve.final_law().method("marginal", 0).method("probability", *solutions.bounds(interval))
    record.print("Probability of the interval at the end:", chance)
    return _scene(fit, [*cards, table], film)


def stationary_view(settings: Settings, record: Record) -> Scene:
    stationary = recipes.stationary(settings, record)
    law = record.run(stationary)
    record.add(_samples(stationary, settings))
    record.print(stationary)
    density, *others = _charts(stationary, record, samples=settings.samples, tails=True, rng=settings.seed)
    cards = [replace(density, title="Stationary density", wide=law.dim == 1), *others]
    return Scene(law, cards, verdicts.of_stationary(law, settings.tol))


def sampler_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = _solved(settings, record)
    model = solve.final_law().attribute("model").named("model")
    levels = record.run(model.method("bisect", BISECTED, LEVELS, rng=settings.seed).named("levels"))
    record.plot(model, levels=LEVELS, samples=BISECTED, rng=settings.seed)
    frames = [
        f"{level}: {len(counts)} box{'es' * (len(counts) > 1)}" for level, (_, counts) in enumerate(levels)
    ]
    scene = _scene(fit, [models.bisection_chart(record.run(model), levels)])
    scene = replace(scene, frames=frames, player=LEVEL, extras={"levels": levels})
    return _add_studies(scene, solve, settings, record)


def laplacian_view(settings: Settings, record: Record) -> Scene:
    scene = sweeps_view(settings, record)
    study = scene.extras["laplacian_estimators"]
    frames = [f"{draws:,} draws" for draws in dict.fromkeys(row["draws"] for row in study.rows)]
    return replace(scene, cards=charts(study, stepwise=True), frames=frames, player=DRAWS)


def table_view(settings: Settings, record: Record) -> Scene:
    if settings.source != "table":
        return sweeps_view(settings, record)
    _, fit, law = _solved(settings, record)
    table = record.run(drift_table.table(settings.table))
    columns = drift_table.chosen_columns(settings, table.numeric)
    caption = " ".join(
        [f"{len(table):,} rows; x is “{columns[0]}” and the drift is “{columns[1]}”.", *table.notes]
    )
    preview = Table("The table's first rows", table.names, table.cells.head(30).to_numpy().tolist(), caption)
    film, drift = _film(fit, record), _charts(drift_table.fitted(settings, record), record)
    record.plot(law)
    return _scene(fit, [*drift, preview, laws.density_chart(film)], film)


def sweeps_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = _solved(settings, record)
    return _add_studies(_scene(fit, []), solve, settings, record)


VIEWS = {
    "solution": View("Solution", solution_view, "The density, its samples and its residual."),
    "errors": View("Errors", sweeps_view, "The error against time, samples, model size and bandwidth."),
    "paths": View(
        "Paths and tails", paths_view, "Single runs of the equation, and the chance of rare events."
    ),
    "quantities": View(
        "Moments", quantities_view, "Moments, the probability of an interval, and the current."
    ),
    "stationary": View("Stationary", stationary_view, "The law after a very long time."),
    "sampler": View("Sampler", sampler_view, "The bisection sampler level by level, and its cost.", LEVEL),
    "rates": View("Rates", sweeps_view, "The paper's rates, and a race against other methods."),
    "laplacian": View(
        "Jump operator", laplacian_view, "Three ways to compute the fractional Laplacian.", DRAWS
    ),
    "table": View("Drift table", table_view, "A drift that is known only at some points."),
    "linear": View("Linear fit", sweeps_view, "The same fit without the sum of squares."),
}


def _solved(settings: Settings, record: Record) -> tuple[Solve, Solution, Call]:
    """The call of `solve`, its value, and the call for the law at the time on the slider."""
    solve = recipes.solve(settings, record)
    return solve, record.run(solve.solution), _shown_law(solve, settings, record)


def _shown_law(solve: Solve, settings: Settings, record: Record) -> Call:
    """Every script has the law at the time on the slider, and the samples of it that Export gives."""
    law = solve.solution.method("at", SHOWN_TIME).named("law")
    record.add(_samples(law, settings))
    record.print(solve.solution)
    record.print("At t =", SHOWN_TIME, law)
    return law


def _samples(law: Call, settings: Settings) -> Call:
    return law.method("rvs", settings.samples, rng=settings.seed).named("samples")


def _charts(subject: Call, record: Record, **style: Any) -> list[Chart]:
    record.plot(subject, **style)
    return charts(record.run(subject), **style)


def _film(fit: Solution, record: Record) -> Film:
    """The law at each step of the time slider, which all views of one solution share."""
    return record.job.once(_new_film, fit)


def _new_film(fit: Solution, job: Job) -> Film:
    return Film.of(fit)


def _scene(fit: Solution, cards: Sequence[Chart | Table], film: Film | None = None) -> Scene:
    return Scene(fit, cards, verdicts.of_solution(fit), [f"t = {t:.3g}" for t in film.times] if film else [])


def _first_look(fit: Solution, film: Film) -> Scene:
    """The Solution view, with only what is quick to compute filled in."""
    frames = len(film.laws)
    cards = laws.film_charts(film, [None] * frames, [laws.Sampled.none(film.dim)] * frames, fit.sde)
    cards += [solutions.space_time_chart(film)] if film.dim == 1 else []
    if solutions.has_residual_chart(fit):
        cards.append(replace(cards[-1 if film.dim == 1 else 0], title="Residual", layers=[], caption=""))
    return _scene(fit, [*cards, *charts(Study("error_over_time", (), 0, 1))], film)


def _add_studies(
    scene: Scene, solve: Solve, settings: Settings, record: Record, stepwise: bool = True
) -> Scene:
    """Add the view's studies to the scene, one after another. If `stepwise`, show each as it grows."""
    truth = solve.reference(scene.result)
    planned = sweeps(settings, solve, truth)
    found = {study.name: Study(study.name, (), 0, 1) for study, _ in planned}

    def so_far() -> Scene:
        cards = [chart for study, style in planned for chart in charts(found[study.name], **style)]
        verdict = verdicts.of_solution(scene.result, found.get("error_over_time"))
        return replace(scene, cards=[*scene.cards, *cards], verdict=verdict, extras={**scene.extras, **found})

    def grown(study: Study) -> None:
        found[study.kind] = study
        if stepwise:
            record.show(so_far())

    if stepwise:
        record.show(so_far())
    for study, style in planned:
        if "reference" in study.options and record.run(truth) is None:
            raise ValueError("This equation has no independent reference to measure errors against.")
        record.plot(study, **style)
        grown(record.study(study, grown))
    return so_far()
