"""The overlay that holds the laws at some chosen times still, under the one that follows the slider."""

from dataclasses import replace

from psdviz.dashboard.calls import call
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import recipes
from psdviz.plots import overlay
from psdviz.plots.sde.solutions import at_times
from psdviz.plots.theme import shades

WIDTH = 1.5  # thinner than the law on the slider


def with_times(scene: Scene, record: Record) -> Scene:
    fit, asked = scene.result, scene.settings.times
    times = [t for t in asked if fit.t_min <= t <= fit.t_end]
    if left_out := ", ".join(f"{t:g}" for t in asked if t not in times):
        problem = f"t = {left_out} is not drawn: the solution runs from {fit.t_min:.3g} to {fit.t_end:g}."
        scene = replace(
            scene,
            problems={**scene.problems, "times": problem},
            verdict=scene.verdict.adding(problem, "A time is missing"),
        )
    if not times:
        return scene
    cards = list(scene.cards)
    for (label, charts), look in zip(at_times(fit, times), shades(len(times), WIDTH), strict=True):
        cards = overlay.under_each(cards, charts, label, look)
    figure = call("psdviz.plot", recipes.solve(scene.settings, record).solution, t=times)
    return replace(scene, cards=cards, figures=(*scene.figures, figure))
