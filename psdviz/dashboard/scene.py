"""What a computation hands to a lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from psdviz.dashboard.calls import Call
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.typeset import typeset

TIME = "Time t"
UNFINISHED = "Unfinished: the lab had not completed this view."


@dataclass(frozen=True)
class Verdict:
    """Whether to trust the result: a headline of a few words, and the reasons or what to change.

    With a `gist`, the status line has only that, and the `detail` unfolds under it with the `facts`.
    """

    level: Literal["good", "warning", "bad", "info"]
    headline: str
    detail: str = ""
    facts: str = ""  # for experts
    gist: str = ""

    def on_screen(self) -> dict[str, str]:
        folded = self.detail.replace(self.gist, "", 1) if self.gist else ""
        line, facts = self.gist or self.detail, " ".join(f"{folded} {self.facts}".split())
        return {
            "level": self.level,
            "headline": self.headline,
            "detail": typeset(line),
            "facts": typeset(facts),
        }

    def adding(self, sentence: str, warning: str = "", leads: bool = False) -> "Verdict":
        """A `warning` becomes the headline, and its sentence the gist, unless there is a worse one already.

        A sentence that `leads` is the gist of a good verdict.
        """
        verdict = replace(self, detail=f"{self.detail} {sentence}".strip())
        if self.level != "good" or not (warning or leads):
            return verdict
        verdict = replace(verdict, gist=sentence)
        return replace(verdict, level="warning", headline=warning) if warning else verdict


@dataclass(frozen=True, eq=False)
class Scene:
    """`frames` labels the frames of framed layers, and `player` names the slider that steps through them."""

    result: Any
    cards: Sequence[Chart | TableCard]
    verdict: Verdict
    frames: Sequence[str] = ()
    player: str = TIME
    extras: Mapping[str, Any] = field(default_factory=dict)  # whatever else was computed, by name
    stops: Sequence[float] = ()  # each frame's place on the slider, from 0 to 1; by default, even
    # Makes the first two cards the largest: "stacked", the second under the first, or "beside" each other.
    # In "rows", no card leads.
    layout: str = ""
    # What was wrong with something laid over the result, which stands all the same, by the control's key.
    problems: Mapping[str, str] = field(default_factory=dict)
    # The view's Record fills these in. After an error or a stop the controls differ from `settings`, so
    # whatever describes the screen must come from the scene.
    settings: Settings = field(default_factory=lambda: Settings({}))
    finished: bool = True
    calls: Sequence[Call] = ()  # the library calls behind the scene
    figures: Sequence[Call] = ()  # and those that draw it

    @property
    def positions(self) -> list[float]:
        count = len(self.frames)
        return list(self.stops) or [frame / max(count - 1, 1) for frame in range(count)]

    def frame_at(self, position: float) -> int:
        """The nearest one, or of two the later. Without frames, −1."""
        gaps = [abs(stop - position) for stop in self.positions]
        return min(reversed(range(len(gaps))), key=gaps.__getitem__, default=-1)
