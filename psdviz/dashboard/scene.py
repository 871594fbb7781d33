"""What a computation hands to a lab."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.plots.chart import Chart, Table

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


@dataclass(frozen=True)
class View:
    """A tab of a lab. `compute` runs on the worker, and must depend on nothing but its settings."""

    title: str
    compute: Callable[[Settings, Job], Scene]
    help: str = ""
