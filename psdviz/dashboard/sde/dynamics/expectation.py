"""The Expectation view: what a payoff at the end is worth before it."""

from typing import Any

import numpy as np

from psdviz._core.checks import Array
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.form import Item
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import recipes
from psdviz.dashboard.sde.dynamics import checks
from psdviz.dashboard.sde.previews import rough
from psdviz.dashboard.sde.recipes import SHOWN_TIME
from psdviz.dashboard.sde.scenes import timed
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart
from psdviz.plots.sde.dynamics import value_film
from psdviz.plots.sde.film import FRAMES, round_steps

PLAYER = "Back in time"


def view(settings: Settings, record: Record) -> Scene:
    value = record.run(step := valued(settings, record))
    record.print(step)
    record.plot(step, t=SHOWN_TIME)
    times = _times(value)
    cards, verdict = [value_film(value, times)], checks.of_all(value=value)
    return timed(Scene(value, cards, verdict, player=PLAYER, extras={"times": times}), times)


def preview(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    value = record.run(valued(rough(settings), record))
    times = _times(value)
    return [value_film(value, times[[np.abs(times - (1 - settings.position) * value.t_end).argmin()]])]


def controls(lab: Any) -> Item:
    return form.section("Expectation", lab.field("payoff"), lab.field("discount"), leading=True)


def valued(settings: Settings, record: Record) -> Call:
    sde, options = recipes.equation(settings, record), {"discount": settings.discount, "tol": settings.tol}
    return call("psdviz.feynman_kac", sde, settings.payoff, settings.t_end, **options).named(
        "value", slow=True
    )


def _times(value: Any) -> Array:
    """From the end backwards, without those that the verdict does not cover."""
    times = round_steps(0, value.t_end, FRAMES[value.sde.dim])[::-1]
    return times[(times <= value.covered_until) | (times == value.t_end)]
