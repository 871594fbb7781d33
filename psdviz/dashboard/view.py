"""A view: one tab of a lab, from settings to a scene."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from psdviz.dashboard.record import Overlay, Record
from psdviz.dashboard.scene import TIME, Scene
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Chart

# Rough charts of one frame, to stand in for those of the same titles in the scene on screen. The settings
# include the player's `position`.
Preview = Callable[[Settings, Record, Scene], Sequence[Chart]]


@dataclass(frozen=True)
class View:
    """A tab of a lab. `compute` runs on the worker, and must depend on nothing but its settings."""

    title: str
    compute: Callable[[Settings, Record], Scene]
    help: str = ""
    player: str = TIME  # views with the same player share its position
    overlays: tuple[Overlay, ...] = ()
    group: str = ""  # the tab that it stands under, if it has none of its own
    applies: Callable[[Any], bool] = lambda state: True
    controls: Callable[[Any], Any] | None = None  # from the lab, a section of the view's own for the sidebar
    main: bool = False  # whether its first card gets the most room
    preview: Preview | None = None  # what follows a control while it is held


def grouped(**groups: Mapping[str, View]) -> dict[str, View]:
    """The views by key, each under the tab that its group is named after."""
    return {key: replace(view, group=name) for name, views in groups.items() for key, view in views.items()}


def run_view(view: View, settings: Settings, job: Job) -> Scene:
    record = Record(job, settings, view.overlays)
    return record.attached_to(view.compute(settings, record))
