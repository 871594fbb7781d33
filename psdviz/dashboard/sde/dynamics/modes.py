"""The Modes and spectrum view: how fast the start is forgotten, and what a long record looks like."""

from dataclasses import replace
from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.form import Item
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import problem, recipes, verdicts
from psdviz.dashboard.sde.dynamics import checks
from psdviz.dashboard.sde.glossary import in_words
from psdviz.dashboard.sde.previews import rough
from psdviz.dashboard.sde.scenes import charts_of
from psdviz.dashboard.sde.state import MODES
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart
from psdviz.plots.sde.spectra import corner

RECORDS, VALUES, PERIODS = 32, 641, 16  # simulated; and their length, in periods of the spectrum's corner
MOST_RELAXATIONS = 5000  # of the fastest mode in a record, which then takes some seconds
TOO_LONG = "A record that is long enough is not simulated: it would take too many steps."


def view(settings: Settings, record: Record) -> Scene:
    steps, found, cards = computed(settings, record)
    modes, correlation = found["modes"], found.get("spectrum")
    scene = Scene(
        correlation if isinstance(modes, ValueError) else modes, cards, checks.of_all(**found), extras=found
    )
    if correlation is None or isinstance(correlation, ValueError):
        return scene
    length = float(f"{PERIODS / corner(correlation):.2g}")
    if not isinstance(modes, ValueError) and length * abs(modes.rates[-1]) > MOST_RELAXATIONS:
        return replace(scene, verdict=scene.verdict.adding(TOO_LONG))
    record.show(scene)
    options = {"paths": RECORDS, "times": call("numpy.linspace", 0, length, VALUES), "rng": settings.seed}
    step = call("psdviz.sde.simulate", recipes.equation(settings, record), length, **options)
    if isinstance(paths := record.attempt(step := step.named("records", slow=True)), ValueError):
        return replace(scene, verdict=scene.verdict.adding(in_words(paths)))
    cards = [*cards[:-2], *charts_of(steps["spectrum"], record, paths=step, **_axis(settings))]
    return replace(scene, cards=cards, verdict=verdicts.with_paths(scene.verdict, paths))


def preview(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    return computed(rough(settings), record)[2]


def controls(lab: Any) -> Item:
    axis = lab.field("record_axis") if problem.dimension(lab.state) == 2 else None
    return form.section("Modes", lab.field("mode_number"), axis, leading=True)


def computed(settings: Settings, record: Record) -> tuple[dict[str, Call], dict[str, Any], list[Chart]]:
    """Either half may be refused and leave the other standing."""
    sde = recipes.equation(settings, record)
    found: dict[str, Any] = {}
    record.run(sde)
    steps = {}
    for count in range(MODES, 0, -1):  # fewer, where the spectrum turns continuous
        steps["modes"] = call("psdviz.relaxation_modes", sde, count, tol=settings.tol).named(
            "modes", slow=True
        )
        found["modes"] = record.attempt(steps["modes"])
        if getattr(found["modes"], "argument", None) != "count":
            break
    if not problem.absorbs(settings):
        correlation = call("psdviz.autocorrelation", sde, **_axis(settings), tol=settings.tol)
        steps["spectrum"] = correlation.named("correlation", slow=True)
        found["spectrum"] = record.attempt(steps["spectrum"])
    sound = [name for name, result in found.items() if not isinstance(result, ValueError)]
    if not sound:
        raise found["modes"]
    cards: list[Chart] = []
    for name in sound:
        record.print(steps[name])
        style = {"k": min(settings.mode_number, len(found[name].rates) - 1)} if name == "modes" else {}
        cards += charts_of(steps[name], record, **style)[:2]
    return steps, found, cards


def _axis(settings: Settings) -> dict[str, int]:
    return {"axis": 1} if problem.dimension(settings) == 2 and settings.record_axis == "y" else {}
