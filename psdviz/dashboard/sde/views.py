"""The SDE lab's views. Each runs on the worker, and shows what it has while the rest is computed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from psdviz._core.study import Study
from psdviz.dashboard.scene import Scene, Verdict, View
from psdviz.dashboard.sde import drift_table, problem, steps, verdicts
from psdviz.dashboard.sde.sweeps import NOTHING, Sweep, sweeps
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Chart, Table
from psdviz.plots.registry import charts
from psdviz.plots.sde import laws, models, solutions
from psdviz.plots.sde.film import Film
from psdviz.sde import Solution, TableDrift, simulate, studies
from psdviz.sde.equation.sde import has_drift

COARSE_FRAMES = {1: 21, 2: 6, 3: 6}  # by dimension
WORTH_A_PREVIEW = 0.02  # seconds; after a quicker coarse solve, the result itself is about to come
PLANE_SAMPLES = 2000  # drawn for each frame above one dimension, where a draw costs far more
PATHS, PATH_STEPS = 8, 1000
LEVELS, BISECTED = 10, 20_000  # of the sampler's demonstration
NO_REFERENCE = " This equation has no independent reference, so the model is shown alone."


def solution_view(settings: Settings, job: Job) -> Scene:
    """The density comes first, then samples and the residual, then the reference and the errors."""

    def coarse(fit: Solution) -> None:
        if fit.seconds > WORTH_A_PREVIEW:
            detail = f"Its CDF error is roughly {fit.error_estimate:.0e}."
            scene = _first_look(fit, Film.of(fit, COARSE_FRAMES[fit.sde.dim]))
            job.show(replace(scene, verdict=Verdict("info", "Coarse result, still refining", detail)))

    fit = steps.solution(settings, job, on_update=coarse)
    film = steps.film(fit, job)
    job.show(first := _first_look(fit, film))
    count = settings.samples if film.dim == 1 else min(settings.samples, PLANE_SAMPLES)
    samples = []
    for frame in range(len(film.laws)):
        job.progress(frame / len(film.laws), "Drawing samples")
        samples.append(laws.Sampled.of(film, frame, count, settings.seed))
    cards = {card.title: card for card in first.cards}
    errors = cards.pop(first.cards[-1].title)
    if solutions.has_residual_chart(fit):
        cards["Residual"] = solutions.residual_chart(fit, film)

    def with_references(references: Sequence[Any], *more: Chart | Table) -> Scene:
        cards.update({chart.title: chart for chart in laws.film_charts(film, references, samples, fit.sde)})
        return replace(first, cards=[*cards.values(), *more])

    job.show(with_references([None] * len(film.laws), errors))
    truth = steps.truth(fit, job)
    if truth is None:
        alone = replace(first.verdict, detail=first.verdict.detail + NO_REFERENCE)
        return replace(with_references([]), verdict=alone)
    return _fill_in(with_references([truth.at(t) for t in film.times]), settings, job, stepwise=False)


def paths_view(settings: Settings, job: Job) -> Scene:
    fit = steps.solution(settings, job)
    film, cards = steps.film(fit, job), []
    if has_drift(fit.sde):
        paths = simulate(
            fit.sde, fit.t_end, paths=PATHS, steps=PATH_STEPS, rng=settings.seed, progress=job.progress
        )
        cards = [solutions.with_cursor(chart, film) for chart in charts(paths)]
    truth = steps.truth(fit, job)
    cards.append(laws.tails_chart(film, [truth.at(t) for t in film.times] if truth else []))
    return _scene(fit, [replace(card, wide=film.dim == 1) for card in cards], film)


def quantities_view(settings: Settings, job: Job) -> Scene:
    fit = steps.solution(settings, job)
    film = steps.film(fit, job)
    cards = solutions.quantity_charts(fit, film, problem.interval(settings))
    return _scene(fit, [*cards, solutions.moments_table(fit, film)], film)


def stationary_view(settings: Settings, job: Job) -> Scene:
    law = steps.stationary_law(settings, job)
    density, *others = charts(law, samples=settings.samples, tails=True, rng=settings.seed)
    cards = [replace(density, title="Stationary density", wide=law.dim == 1), *others]
    return Scene(law, cards, verdicts.of_stationary(law, settings.tol))


def sampler_view(settings: Settings, job: Job) -> Scene:
    fit = steps.solution(settings, job)
    model = fit.at(fit.t_end).model
    levels = model.bisect(BISECTED, LEVELS, rng=settings.seed)
    frames = [
        f"{level}: {len(counts)} box{'es' * (len(counts) > 1)}" for level, (_, counts) in enumerate(levels)
    ]
    scene = replace(_scene(fit, [models.bisection_chart(model, levels)]), frames=frames, player="Level")
    return _fill_in(replace(scene, extras={"levels": levels}), settings, job)


def laplacian_view(settings: Settings, job: Job) -> Scene:
    scene = sweeps_view(settings, job)
    study = scene.extras["laplacian_estimators"]
    frames = [f"{draws:,} draws" for draws in dict.fromkeys(row["draws"] for row in study.rows)]
    return replace(scene, cards=charts(study, stepwise=True), frames=frames, player="Draws")


def table_view(settings: Settings, job: Job) -> Scene:
    fit = steps.solution(settings, job)
    if not isinstance(fit.sde.drift, TableDrift):
        return _fill_in(_scene(fit, []), settings, job)
    table = job.once(drift_table.read, settings.table)
    columns = drift_table.chosen_columns(settings, table.numeric)
    caption = " ".join(
        [f"{len(table):,} rows; x is “{columns[0]}” and the drift is “{columns[1]}”.", *table.notes]
    )
    preview = Table("The table's first rows", table.names, table.cells.head(30).to_numpy().tolist(), caption)
    film = steps.film(fit, job)
    return _scene(fit, [*charts(fit.sde.drift), preview, laws.density_chart(film)], film)


def sweeps_view(settings: Settings, job: Job) -> Scene:
    return _fill_in(_scene(steps.solution(settings, job), []), settings, job)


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
    "sampler": View("Sampler", sampler_view, "The bisection sampler level by level, and its cost."),
    "rates": View("Rates", sweeps_view, "The paper's rates, and a race against other methods."),
    "laplacian": View("Jump operator", laplacian_view, "Three ways to compute the fractional Laplacian."),
    "table": View("Drift table", table_view, "A drift that is known only at some points."),
    "linear": View("Linear fit", sweeps_view, "The same fit without the sum of squares."),
}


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


def _fill_in(scene: Scene, settings: Settings, job: Job, stepwise: bool = True) -> Scene:
    """Add the view's studies to the scene, one after another. If `stepwise`, show each as it grows."""
    planned = sweeps(settings)
    found = {sweep.kind: Study(sweep.kind, (), 0, 1) for sweep in planned}

    def so_far() -> Scene:
        cards = [chart for sweep in planned for chart in charts(found[sweep.kind], **sweep.style)]
        verdict = verdicts.of_solution(scene.result, found.get("error_over_time"))
        return replace(scene, cards=[*scene.cards, *cards], verdict=verdict, extras={**scene.extras, **found})

    def grown(study: Study) -> None:
        found[study.kind] = study
        if stepwise:
            job.show(so_far())

    grown(found[planned[0].kind])
    for sweep in planned:
        fit = scene.result if sweep.arguments else None  # a study of fixed problems serves every equation
        grown(job.once(_study, fit, replace(sweep, style=NOTHING), on_update=grown))
    return so_far()


def _study(fit: Any, sweep: Sweep, job: Job, on_update: Any) -> Study:
    known = {}
    if fit:
        law = fit.at(fit.t_end)
        known = {"solution": fit, "sde": fit.sde, "t_end": fit.t_end, "law": law, "law.model": law.model}
    options = {**sweep.options, "progress": job.progress, "on_update": on_update}
    if sweep.referenced:
        options["reference"] = steps.truth(fit, job)
        if options["reference"] is None:
            raise ValueError("This equation has no independent reference to measure errors against.")
    return getattr(studies, sweep.kind)(*(known[name] for name in sweep.arguments), **options)
