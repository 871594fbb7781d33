"""The Bridge view: the law and the paths, given both ends."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.form import Item
from psdviz.dashboard.inputs import span_for
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import problem, recipes, verdicts
from psdviz.dashboard.sde.dynamics import checks
from psdviz.dashboard.sde.previews import rough
from psdviz.dashboard.sde.recipes import SHOWN_TIME
from psdviz.dashboard.sde.scenes import timed
from psdviz.dashboard.state import Settings
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.sde import laws
from psdviz.plots.sde.dynamics import bridge_layers
from psdviz.plots.sde.film import Film, round_steps
from psdviz.plots.sde.paths import paths_charts
from psdviz.plots.sde.solutions import with_cursor
from psdviz.plots.sde.spread import to_match
from psdviz.sde import Law, Paths
from psdviz.sde.dynamics import Bridge

ENDS = "Ends"  # the layer that can be dragged
PLAYER = "Time between"
END_FIELDS, START_FIELDS = ("bridge_end", "bridge_end_y"), ("mean", "mean_y")
USUAL_END = 0.9  # the quantile of the law at T
PATHS, ROUGH_TIMES = 8, 65
FRAMES = {1: 21, 2: 5}  # about, by dimension; each is a fit of its own
MARGIN = 0.035  # of the horizon, so that the ends are seen whole
ROOM = 0.25  # of the view, on each side, into which an end can be dragged


def view(settings: Settings, record: Record) -> Scene:
    step = _bridge(settings, _end(settings, record), record)
    bridge = record.run(step)
    record.print(step)
    paths = record.run(step.method("simulate", PATHS, rng=settings.seed).named("paths", cached=True))
    record.plot(step, shown=PATHS, rng=settings.seed)
    record.plot(step.method("at", SHOWN_TIME).named("law"))
    course = _with_ends(_course(bridge, paths), settings, bridge.end)
    times = round_steps(0, settings.t_end, FRAMES[bridge.sde.dim])[1:-1]
    verdict = verdicts.with_paths(checks.of_all(bridge=bridge), paths)
    waiting = Chart("Density", Axis("State x"), Axis("Density p(x)"), [])
    record.show(scene := timed(Scene(bridge, [course, waiting], verdict, player=PLAYER), times))

    models: list[Law] = []
    for t in times:
        record.job.progress(len(models) / len(times), f"Finding the model at t = {t:.3g}")
        models.append(bridge.at(t))
    film = Film(models, times)
    if (worst := max(law.error_estimate for law in models)) > max(settings.tol, bridge.error_estimate):
        doubt = f"At some times on the slider, the model’s error is {verdicts.rough(worst)}."
        verdict = verdict.adding(doubt, "Tolerance missed")
    density = laws.with_readings(laws.film_charts(film, sde=bridge.sde)[0], film)
    return replace(scene, cards=[with_cursor(course, film), density], verdict=verdict)


def preview(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    """An end that was chosen for the user stays where it is."""
    fields = zip(END_FIELDS, shown.result.end.tolist(), strict=False)
    end = [usual if settings[name] is None else settings[name] for name, usual in fields]
    bridge = record.run(_bridge(rough(settings), end, record))
    paths = bridge.simulate(PATHS, times=np.linspace(0, settings.t_end, ROUGH_TIMES), rng=settings.seed)
    return [_with_ends(_course(bridge, paths), settings, bridge.end)]


def controls(lab: Any) -> Item:
    """An end that was chosen for the user is shown."""
    state, shown = lab.state, lab.scene and lab.scene.settings.view == "bridge" and lab.scene.result.end

    def slider(axis: int, name: str) -> Item:
        value = getattr(state, name)
        if value is None and isinstance(shown, np.ndarray) and axis < len(shown):
            value = float(shown[axis])
        span = span_for(state.param[name].softbounds, value or 0)
        return form.control(state.param[name], value, lambda new: state.set(**{name: new}), span=span)

    sliders = map(slider, range(problem.dimension(state)), END_FIELDS)
    return form.section("Bridge", form.row(*sliders), leading=True)


def dragged(scene: Scene, x: Array, y: Array) -> dict[str, float]:
    """The fields that move the ends of this scene's bridge to these points."""
    chart = scene.cards[0]
    assert isinstance(chart, Chart)
    before = next(layer for layer in chart.layers if layer.label == ENDS).data
    planar = scene.result.sde.dim == 2
    changes = {}
    for index, fields in zip(range(len(x) - 1, -1, -1), (END_FIELDS, START_FIELDS), strict=False):
        if (x[index], y[index]) != (before["x"][index], before["y"][index]):
            place = {"x": x[index], "y": y[index]} if planar else {"y": y[index]}
            for field, (axis, value) in zip(fields, place.items(), strict=False):
                changes[field] = to_match(value, np.ptp(chart.range(axis)) / 4)
    return changes


def _bridge(settings: Settings, end: list[float], record: Record) -> Call:
    sde, place = recipes.equation(settings, record), end[0] if len(end) == 1 else end
    return call("psdviz.bridge", sde, place, settings.t_end, tol=settings.tol).named("bridge", slow=True)


def _end(settings: Settings, record: Record) -> list[float]:
    given = [settings[name] for name in END_FIELDS[: problem.dimension(settings)]]
    if None not in given:
        return given
    aside = Record(record.job, settings)  # it is no part of the script
    law = aside.run(recipes.solve(Settings({**rough(settings), "mode": "auto"}), aside).solution).at(
        settings.t_end
    )
    for axis, end in enumerate(given):
        low, high = law.marginal(axis).ppf([0.5, USUAL_END])
        size = 10 ** math.ceil(math.log10(high - low))
        if axis:  # The likeliest y at that x, since an end that is far out on both axes may be out of reach.
            places = law.marginal(axis).ppf(np.linspace(0.02, 0.98, 49))
            high = places[law.pdf(np.column_stack(np.broadcast_arrays(given[0], places))).argmax()]
        given[axis] = to_match(high, size) if end is None else end
    return given


def _course(bridge: Bridge, paths: Paths) -> Chart:
    """Over time on a line, and otherwise in the plane."""
    chart = paths_charts(paths, shown=PATHS)[0]
    caption = "Paths that arrive at the end at T."
    if bridge.sde.dim == 2:
        return replace(chart, caption=caption)
    bands = [layer for layer in bridge_layers(bridge, 0) if layer.glyph == "patch"]
    time = replace(chart.x, range=(-MARGIN * bridge.t_end, (1 + MARGIN) * bridge.t_end))
    return replace(chart, title="Bridge of x", x=time, layers=[*bands, *chart.layers], caption=caption)


def _with_ends(chart: Chart, settings: Settings, end: Array) -> Chart:
    """A start can be dragged if it has one centre."""
    planar = len(end) == 2
    points: list[Any] = [end] if planar else [(settings.t_end, end[0])]
    if settings.start in ("point", "normal"):
        points.insert(0, (settings.mean, settings.mean_y) if planar else (0, settings.mean))
    x, y = np.transpose(points)
    ends = marks.points(x, y, "reference", ENDS, size=15, fill_alpha=0.08, line_width=1.8)
    chart = replace(chart, layers=[*chart.layers, replace(ends, handle="xy" if planar else "y")])

    def widened(name: str) -> Axis:
        low, high = chart.range(name)
        return replace(getattr(chart, name), range=(low - ROOM * (high - low), high + ROOM * (high - low)))

    return replace(chart, x=widened("x") if planar else chart.x, y=widened("y"))
