"""What a computation hands to a lab."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from psdviz.dashboard.calls import Call
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart, Table

if TYPE_CHECKING:
    from psdviz.dashboard.record import Record

TIME = "Time t"


@dataclass(frozen=True)
class Verdict:
    """Whether to trust the result: a headline of a few words, and a sentence on why or on what to change."""

    level: Literal["good", "warning", "bad", "info"]
    headline: str
    detail: str = ""
    facts: str = ""  # for experts, in fainter type


@dataclass(frozen=True, eq=False)
class Scene:
    """`frames` labels the frames of framed layers, and `player` names the slider that steps through them."""

    result: Any
    cards: Sequence[Chart | Table]
    verdict: Verdict
    frames: Sequence[str] = ()
    player: str = TIME
    extras: Mapping[str, Any] = field(default_factory=dict)  # whatever else was computed, by name
    # The view's Record fills these in: the library calls behind the scene, and those that draw it.
    calls: Sequence[Call] = ()
    figures: Sequence[Call] = ()


@dataclass(frozen=True)
class View:
    """A tab of a lab. `compute` runs on the worker, and must depend on nothing but its settings."""

    title: str
    compute: Callable[[Settings, "Record"], Scene]
    help: str = ""
