"""What a computation hands to a lab."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from psdviz.dashboard.calls import Call
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart, Table
from psdviz.plots.typeset import typeset

if TYPE_CHECKING:
    from psdviz.dashboard.record import Record

TIME = "Time t"
UNFINISHED = "Unfinished: the lab had not completed this view."


@dataclass(frozen=True)
class Verdict:
    """Whether to trust the result: a headline of a few words, and a sentence on why or on what to change."""

    level: Literal["good", "warning", "bad", "info"]
    headline: str
    detail: str = ""
    facts: str = ""  # for experts, in fainter type

    def typeset(self) -> "Verdict":
        return replace(self, detail=typeset(self.detail), facts=typeset(self.facts))

    def adding(self, sentence: str, warning: str = "") -> "Verdict":
        """A `warning` becomes the headline, unless there is a worse one already."""
        verdict = (
            replace(self, level="warning", headline=warning) if warning and self.level == "good" else self
        )
        return replace(verdict, detail=f"{self.detail} {sentence}".strip())


@dataclass(frozen=True, eq=False)
class Scene:
    """`frames` labels the frames of framed layers, and `player` names the slider that steps through them."""

    result: Any
    cards: Sequence[Chart | Table]
    verdict: Verdict
    frames: Sequence[str] = ()
    player: str = TIME
    extras: Mapping[str, Any] = field(default_factory=dict)  # whatever else was computed, by name
    # Makes the first two cards the largest: "stacked", the second under the first, or "beside" each other.
    layout: str = ""
    # What was wrong with something laid over the result, which stands all the same, by the control's key.
    problems: Mapping[str, str] = field(default_factory=dict)
    # The view's Record fills these in. After an error or a stop the controls differ from `settings`, so
    # whatever describes the screen must come from the scene.
    settings: Settings = field(default_factory=lambda: Settings({}))
    finished: bool = True
    calls: Sequence[Call] = ()  # the library calls behind the scene
    figures: Sequence[Call] = ()  # and those that draw it


# Lays something over each scene that a view shows, and adds its own calls and figures.
Overlay = Callable[[Scene, "Record"], Scene]


@dataclass(frozen=True)
class View:
    """A tab of a lab. `compute` runs on the worker, and must depend on nothing but its settings."""

    title: str
    compute: Callable[[Settings, "Record"], Scene]
    help: str = ""
    player: str = TIME  # views with the same player share its position
    overlays: tuple[Overlay, ...] = ()
