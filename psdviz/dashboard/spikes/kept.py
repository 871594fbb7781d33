"""How the Spike lab computes a kept result, and how its script draws them together."""

from dataclasses import replace

from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.ghosts import IN_DOUBT, GhostResult, Kept
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.spikes import recipes
from psdviz.dashboard.spikes.state import SpikeState
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart
from psdviz.plots.registry import charts


def _experiment(settings: Settings, scene: Scene, record: Record) -> GhostResult:
    result = record.run(step := recipes.experiment(settings))
    drawn = charts(result, **recipes.style(settings))
    if not result.recovery.converged:
        doubt = f"The solver stopped short, at a duality gap of {result.recovery.gap:.1g}."
        return GhostResult(step, drawn, doubt, IN_DOUBT)
    return GhostResult(step, drawn, mark="" if result.certified else result.outcome.lower())


def _study(settings: Settings, scene: Scene, record: Record) -> GhostResult:
    study = record.study(step := recipes.study(settings), lambda _: None)
    if missed := sum(not row.get("converged", True) for row in study.rows):
        doubt = f"In {counted(missed, 'case')} the solver did not converge."
        return GhostResult(step, charts(study), doubt, IN_DOUBT)
    return GhostResult(step, charts(study))


def _together(results: list[Call], labels: list[str], cards: list[Chart], scene: Scene) -> list[Call]:
    return [call("psdviz.plot", results, labels=labels, **recipes.style(scene.settings))]


EXPERIMENTS = Kept(SpikeState, _experiment, lambda settings, _: recipes.experiment(settings), _together)
STUDIES = replace(EXPERIMENTS, find=_study, present=lambda settings, _: recipes.study(settings))
