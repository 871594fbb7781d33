"""How each view of the SDE lab computes a kept result, and how its script draws them together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import mul
from typing import Any

import numpy as np

from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.ghosts import IN_DOUBT, GhostResult, Kept
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.sde import problem, recipes, sweep_view, sweepable, verdicts
from psdviz.dashboard.sde.dynamics import checks, expectation, modes
from psdviz.dashboard.sde.glossary import in_words
from psdviz.dashboard.sde.recipes import SHOWN_TIME
from psdviz.dashboard.sde.scenes import film_of, stationary_cards
from psdviz.dashboard.sde.state import SDEState
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Chart
from psdviz.plots.registry import charts
from psdviz.plots.sde import exits, laws, solutions
from psdviz.plots.sde.dynamics import value_film
from psdviz.plots.sde.film import Film
from psdviz.plots.sde.walls import TIME
from psdviz.sde import Solution

# The charts of a solution, from the film that follows the slider and the film of its own horizon.
Draw = Callable[[Solution, Film, Film, Any], list[Chart]]


def _laws_and_exits(fit: Solution, shown: Film, own: Film, interval: Any) -> list[Chart]:
    leaving = exits.exit_charts(fit) if fit.sde.absorbs else []
    return [*laws.film_charts(shown), *leaving, *solutions.velocity_charts(fit, own)]


def _tails(fit: Solution, shown: Film, own: Film, interval: Any) -> list[Chart]:
    return [laws.tails_chart(shown)] if laws.has_tails(shown) else laws.film_charts(shown)[:1]


def _quantities(fit: Solution, shown: Film, own: Film, interval: Any) -> list[Chart]:
    over_time = [solutions.moments_chart(fit, own), solutions.probability_chart(own, interval)]
    return [*over_time, *solutions.velocity_charts(fit, own)]


def _solution(settings: Settings, record: Record) -> Call:
    return recipes.solve(settings, record).solution


def _in_time(draw: Draw, settings: Settings, scene: Scene, record: Record) -> GhostResult:
    """A kept solution plays along with the slider. Outside its own times it stands still, and says so."""
    fit, present = record.run(step := _solution(settings, record)), scene.result
    times = tuple([problem.time_at(present, stop) for stop in scene.positions])
    interval = problem.interval(settings) if draw is _quantities else None
    drawn = record.job.once(_charts, draw, fit, times, interval, own=film_of(fit, record))
    starts, stops = fit.t_min > times[0], fit.t_end < times[-1]
    doubt = _doubt(verdicts.of_solution(fit))
    marks = [f"from t = {fit.t_min:.2g}"] * starts + [f"stops at t = {fit.t_end:g}"] * stops
    return GhostResult(step, drawn, doubt, ", ".join(marks + [IN_DOUBT] * bool(doubt)))


def _charts(
    draw: Draw, fit: Solution, times: tuple[float, ...], interval: Any, job: Job, own: Film
) -> list[Chart]:
    held = np.clip(times, fit.t_min, fit.t_end)
    shown = own if np.array_equal(held, own.times) else Film([fit.at(t) for t in held], held)
    return draw(fit, shown, own, interval)


def _figures_in_time(results: list[Call], labels: list[str], cards: list[Chart], scene: Scene) -> list[Call]:
    over_time = [card.title for card in cards if card.x.label == TIME]
    at_a_time = [card.title for card in cards if card.x.label != TIME]
    view, figures = scene.settings.view, []
    if at_a_time:
        ends = ((one, one.attribute("t_min"), one.attribute("t_end")) for one in results)
        each = [one.method("at", call("numpy.clip", SHOWN_TIME, first, last)) for one, first, last in ends]
        style = {"tails": True} if view == "paths" else {}
        figures.append(call("psdviz.plot", each, labels=labels, **style))
    if over_time:
        more = {"interval": problem.interval(scene.settings)} if view == "quantities" else {}
        figures.append(call("psdviz.plot", results, labels=labels, **more))
    return figures


def _stationary(settings: Settings, scene: Scene, record: Record) -> GhostResult:
    law = record.run(step := recipes.stationary(_with_equation(settings), record))
    cards = stationary_cards(charts(law, tails=True))
    doubt = _doubt(verdicts.of_stationary(law, settings.tol))
    return GhostResult(step, cards, doubt, IN_DOUBT * bool(doubt))


def _modes(settings: Settings, scene: Scene, record: Record) -> GhostResult:
    """Its result is a list of the calls that were not refused. A signed map has no outlines."""
    steps, found, cards = modes.computed(_with_equation(settings), record)
    sound = [steps[name] for name in found if not isinstance(found[name], ValueError)]
    curves = [card for card in cards if card.y.label != "State y"]
    doubt = _doubt(checks.of_all(**found))
    return GhostResult(Call(list, "{0}", (sound,)), curves, doubt, IN_DOUBT * bool(doubt))


def _figures_of_modes(results: list[Call], labels: list[str], cards: list[Chart], scene: Scene) -> list[Call]:
    """The rates, and then the autocorrelations and spectra, of the results that have them."""
    figures, titles = [], {card.title for card in cards}
    steps = dict(zip(labels, [scene.calls, *(one.args[0] for one in results[1:])], strict=True))
    for name, chart in (("modes", "Rates"), ("correlation", None)):
        each = {label: one for label in steps for one in steps[label] if one.name.endswith(name)}
        if len(each) > 1 and chart in (*titles, None):
            figures.append(call("psdviz.plot", list(each.values()), labels=list(each), chart=chart))
    return figures


def _value(settings: Settings, scene: Scene, record: Record) -> GhostResult:
    """Beyond its own end time it stays at the payoff."""
    if problem.dimension(_with_equation(settings)) > 1:
        raise ValueError("One map of values would hide the other.")
    value = record.run(step := expectation.valued(settings, record))
    doubt = _doubt(checks.of_all(value=value))
    film = value_film(value, np.minimum(scene.extras["times"], value.t_end))
    return GhostResult(step, [film], doubt, IN_DOUBT * bool(doubt))


def _figures_of_values(
    results: list[Call], labels: list[str], cards: list[Chart], scene: Scene
) -> list[Call]:
    figures = (
        call("psdviz.plot", one, t=call("numpy.minimum", SHOWN_TIME, one.attribute("t_end")), label=label)
        for one, label in zip(results, labels, strict=True)
    )
    return [reduce(lambda under, over: Call(mul, "{0} * {1}", (under, over)), figures)]


def _swept(settings: Settings, scene: Scene, record: Record) -> GhostResult:
    """The kept equation goes through the sweep that is on screen."""
    options = sweep_view.plan(scene.settings, record)
    if options["parameter"] not in sweepable.knobs(_with_equation(settings)):
        raise ValueError(f"Its equation has no {scene.result.details['parameter']} to vary.")
    if _but_for_the_sweep(settings, scene.settings) == _but_for_the_sweep(scene.settings, scene.settings):
        same = f"is this same curve, since a sweep goes through every {scene.result.details['parameter']}."
        return GhostResult(sweep_view.study(settings, record, options), [], same=same)
    study = record.study(step := sweep_view.study(settings, record, options), lambda _: None)
    return GhostResult(step, charts(study), sweep_view.doubts_of(study))


def _but_for_the_sweep(settings: Settings, shown: Settings) -> dict[str, str]:
    """The traits of an equation, without the number that is swept on screen."""
    return SDEState.traits(Settings({**settings, "sweep": sweepable.chosen(shown)[0]}))


def _with_equation(settings: Settings) -> Settings:
    if settings.source == "saved":
        raise ValueError("It is a saved solution, which this view cannot use.")
    return settings


def _together(results: list[Call], labels: list[str], cards: list[Chart], scene: Scene) -> Sequence[Call]:
    style = {"tails": True} if scene.settings.view == "stationary" else {}
    return [call("psdviz.plot", results, labels=labels, **style)]


def _doubt(verdict: Verdict) -> str:
    return "" if verdict.level == "good" else verdict.detail


LAWS = Kept(SDEState, partial(_in_time, _laws_and_exits), _solution, _figures_in_time, in_words)
TAILS = replace(LAWS, find=partial(_in_time, _tails))
QUANTITIES = replace(LAWS, find=partial(_in_time, _quantities))
STATIONARY = replace(LAWS, find=_stationary, present=recipes.stationary, figures=_together)
MODES = replace(LAWS, find=_modes, present=recipes.equation, figures=_figures_of_modes)
VALUES = replace(LAWS, find=_value, present=expectation.valued, figures=_figures_of_values)
SWEPT = replace(LAWS, find=_swept, present=sweep_view.study, figures=_together)
