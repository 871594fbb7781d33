"""The SDE lab's views. Each runs on the worker, and shows what it has while the rest is computed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from psdviz._core.study import Study
from psdviz.dashboard.calls import constant
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import drift_table, problem, recipes, simulated, verdicts
from psdviz.dashboard.sde.glossary import in_words
from psdviz.dashboard.sde.recipes import SHOWN_TIME, Solve
from psdviz.dashboard.sde.scenes import (
    charts_of,
    film_of,
    scene_of,
    shown_law,
    solved,
    stationary_cards,
    stationary_law,
    with_coarse_look,
)
from psdviz.dashboard.sde.sweeps import sweeps
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Axis, Chart, TableCard
from psdviz.plots.registry import charts
from psdviz.plots.sde import exits, laws, models, solutions
from psdviz.plots.sde.agreement import Agreement, agreement_chart
from psdviz.plots.sde.film import Film
from psdviz.sde import Paths, Solution
from psdviz.sde.equation.sde import has_drift

PLANE_SAMPLES = 2000  # drawn for each frame above one dimension, where a draw costs far more
LEVELS, BISECTED = 10, 20_000  # of the sampler's demonstration
LEVEL, DRAWS = "Level", "Draws"  # the players that do not run through time


def solution_view(settings: Settings, record: Record) -> Scene:
    """The density comes first, then samples, then the reference. A fit by hand is shown with its errors."""
    solve, by_hand = recipes.solve(settings, record), settings.mode == "hand" and settings.source != "saved"
    drawn = {"t": SHOWN_TIME, "samples": settings.samples, "rng": settings.seed}
    record.plot(solve.solution, **drawn)
    shown_law(solve, settings, record)
    fit = with_coarse_look(solve, settings, record, partial(_first_look, by_hand))
    film = film_of(fit, record)
    record.show(first := _first_look(by_hand, fit, film))

    count = settings.samples if film.dim == 1 else min(settings.samples, PLANE_SAMPLES)
    samples = []
    for frame in range(len(film.laws)):
        record.job.progress(frame / len(film.laws), "Drawing samples")
        samples.append(laws.Sampled.of(film, frame, count, settings.seed))
    cards = {card.title: card for card in first.cards}
    errors = [cards.pop(first.cards[-1].title)] if by_hand else []
    if by_hand and solutions.has_residual_chart(fit):
        cards["Residual"] = solutions.residual_chart(fit, film)
    cards |= {chart.title: chart for chart in solutions.velocity_charts(fit, film)}

    def with_references(references: Sequence[Any], *more: Chart | TableCard, read: bool = True) -> Scene:
        for chart in laws.film_charts(film, references, samples, fit.sde):
            cards[chart.title] = laws.with_readings(chart, film) if read else chart
        return replace(first, cards=[*cards.values(), *more])

    record.show(with_references([None] * len(film.laws), *errors, read=False))
    truth = record.run(reference := solve.reference(fit))
    if truth:
        record.plot(solve.solution, **drawn, reference=reference)
        scene = with_references([truth.at(t) for t in film.times])
        checked = _add_studies(scene, solve, settings, record, stepwise=False)
    elif isinstance(crowd := simulated.crowd(solve, fit, settings.seed, record), ValueError):
        return replace(with_references([]), verdict=verdicts.against_paths(first.verdict, fit, crowd))
    else:
        record.plot(solve.solution, **drawn, paths=crowd[0])
        scene = with_references([crowd[1].at(t) for t in film.times])
        checked = _add_agreement(scene, film, crowd[1])
    return checked if by_hand else replace(checked, cards=scene.cards)


def residual_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = solved(settings, record)
    film = film_of(fit, record)
    residual = [solutions.residual_chart(fit, film)] if solutions.has_residual_chart(fit) else []
    record.plot(solve.solution, t=SHOWN_TIME)
    return _with_errors(scene_of(fit, residual, film if film.dim == 2 else None), solve, settings, record)


def paths_view(settings: Settings, record: Record) -> Scene:
    solve, fit, law = solved(settings, record)
    film, cards, verdict = film_of(fit, record), [], verdicts.of_solution(fit)
    if has_drift(fit.sde):
        paths = simulated.few(solve, settings.seed)
        verdict = verdicts.with_paths(verdict, record.run(paths))
        cards = [solutions.with_cursor(chart, film) for chart in charts_of(paths, record)]
    if laws.has_tails(film):
        truth = record.run(solve.reference(fit))
        tails = laws.tails_chart(film, [truth.at(t) for t in film.times] if truth else [])
        cards.append(laws.of_survivors(tails, fit.sde))
    else:
        cards += laws.film_charts(film, sde=fit.sde)[:1]
    record.plot(law, tails=True, **{"sde": solve.sde} if fit.sde.walls else {})
    return replace(
        scene_of(fit, [replace(card, wide=film.dim == 1) for card in cards], film), verdict=verdict
    )


def quantities_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = solved(settings, record)
    film, interval = film_of(fit, record), problem.interval(settings)
    record.plot(solve.solution, t=SHOWN_TIME, interval=interval)
    currents = solutions.currents_of(fit, film)
    cards = solutions.quantity_charts(fit, film, interval, currents)
    table = solutions.moments_table(fit, film)
    times = constant("times", [row[0] for row in table.rows])
    record.print(solve.solution.method("moments", times).method("to_string"))
    record.print("Mass at the end:", solve.solution.method("mass", solve.t_end))
    chance = solve.final_law().method("marginal", 0).method("probability", *solutions.bounds(interval))
    record.print("Probability of the interval at the end:", chance)
    if solutions.has_velocity_chart(fit):
        record.print("Mean velocity at the end:", solve.solution.method("mean_velocity", solve.t_end))
    scene = scene_of(fit, [*cards, table], film)
    if doubt := currents and currents.doubt:
        return replace(scene, verdict=scene.verdict.adding(doubt, "Partly in doubt"))
    return scene


def stationary_view(settings: Settings, record: Record) -> Scene:
    stationary = recipes.stationary(settings, record)
    law = stationary_law(stationary, settings, record)
    walls = {"sde": recipes.equation(settings, record)} if problem.has_walls(settings) else {}
    drawn = {"samples": settings.samples, "tails": True, **walls, "rng": settings.seed}
    film = Film([law])
    cards = stationary_cards(
        [laws.with_readings(one, film) for one in charts_of(stationary, record, **drawn)]
    )
    return Scene(law, cards, verdicts.of_stationary(law, settings.tol))


def sampler_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = solved(settings, record)
    model = solve.final_law().attribute("model").named("model")
    levels = record.run(model.method("bisect", BISECTED, LEVELS, rng=settings.seed).named("levels"))
    record.plot(model, levels=LEVELS, samples=BISECTED, rng=settings.seed)
    frames = [
        f"{level}: {len(counts)} box{'es' * (len(counts) > 1)}" for level, (_, counts) in enumerate(levels)
    ]
    scene = scene_of(fit, [models.bisection_chart(record.run(model), levels)])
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
    _, fit, law = solved(settings, record)
    table = record.run(drift_table.table(settings))
    columns = drift_table.chosen_columns(settings, table.numeric)
    caption = " ".join(
        [f"{len(table):,} rows; x is “{columns[0]}” and the drift is “{columns[1]}”.", *table.notes]
    )
    preview = TableCard(
        "The table's first rows", table.names, table.cells.head(30).to_numpy().tolist(), caption
    )
    film, drift = film_of(fit, record), charts_of(drift_table.fitted(settings, record), record)
    record.plot(law)
    return scene_of(fit, [*drift, preview, *laws.film_charts(film, sde=fit.sde)], film)


def sweeps_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = solved(settings, record)
    return _add_studies(scene_of(fit, []), solve, settings, record)


def errors_view(settings: Settings, record: Record) -> Scene:
    solve, fit, _ = solved(settings, record)
    return _with_errors(scene_of(fit, []), solve, settings, record)


def _with_errors(scene: Scene, solve: Solve, settings: Settings, record: Record) -> Scene:
    """Without a reference, simulated paths are all that there is to measure against."""
    fit = scene.result
    record.show(_add_blanks(scene, solve, settings))
    if record.run(solve.reference(fit)):
        return _add_studies(scene, solve, settings, record)
    if not isinstance(crowd := simulated.crowd(solve, fit, settings.seed, record), ValueError):
        record.plot(solve.solution, paths=crowd[0])
        return _add_agreement(scene, film_of(fit, record), crowd[1])
    if not scene.cards:
        raise ValueError(f"{verdicts.NO_REFERENCE} {in_words(crowd)}")
    return replace(scene, verdict=verdicts.against_paths(scene.verdict, fit, crowd))


def _first_look(by_hand: bool, fit: Solution, film: Film) -> Scene:
    """The Solution view, with only what is quick to compute filled in."""
    frames = len(film.laws)
    cards = laws.film_charts(film, [None] * frames, [laws.Sampled.none(film.dim)] * frames, fit.sde)
    cards += [solutions.space_time_chart(film, fit.sde)] if film.dim == 1 else []
    if by_hand and solutions.has_residual_chart(fit):
        cards.append(replace(cards[-1 if film.dim == 1 else 0], title="Residual", layers=[], caption=""))
    cards += [solutions.with_cursor(exits.survival_chart(fit), film)] if fit.sde.absorbs else []
    if solutions.has_velocity_chart(fit):
        cards.append(Chart("Mean velocity", solutions.time_axis(film), Axis("Velocity"), []))
    return scene_of(fit, [*cards, *(charts(Study("error_over_time", (), 0, 1)) if by_hand else ())], film)


def _add_agreement(scene: Scene, film: Film, paths: Paths) -> Scene:
    agreement = Agreement.of_laws(film, paths)
    verdict = verdicts.against_paths(verdicts.with_paths(scene.verdict, paths), scene.result, agreement)
    cards = [*scene.cards, agreement_chart(agreement)]
    return replace(scene, cards=cards, verdict=verdict, extras={"agreement": agreement})


def _add_blanks(scene: Scene, solve: Solve, settings: Settings) -> Scene:
    """The empty charts of the view's studies."""
    planned = sweeps(settings, solve, solve.reference(scene.result))
    blanks = [chart for study in planned for chart in charts(Study(study.name, (), 0, 1))]
    return replace(scene, cards=[*scene.cards, *blanks])


def _add_studies(
    scene: Scene, solve: Solve, settings: Settings, record: Record, stepwise: bool = True
) -> Scene:
    """Add the view's studies to the scene, one after another. If `stepwise`, show each as it grows."""
    truth = solve.reference(scene.result)
    planned = sweeps(settings, solve, truth)
    found = {study.name: Study(study.name, (), 0, 1) for study in planned}

    def so_far() -> Scene:
        cards = [chart for study in planned for chart in charts(found[study.name])]
        verdict = verdicts.of_solution(scene.result, found.get("error_over_time"))
        return replace(scene, cards=[*scene.cards, *cards], verdict=verdict, extras={**scene.extras, **found})

    def grown(study: Study) -> None:
        found[study.kind] = study
        if stepwise:
            record.show(so_far())

    if stepwise:
        record.show(so_far())
    for study in planned:
        if "reference" in study.options and record.run(truth) is None:
            raise ValueError(f"{verdicts.NO_REFERENCE} This view needs one to measure errors against.")
        record.plot(study)
        grown(record.study(study, grown))
    return so_far()
