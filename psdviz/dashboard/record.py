"""Run a view's library calls and keep a record of them, which gives both its cache keys and its script."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from psdviz._core.checks import ToleranceWarning
from psdviz._core.study import Study
from psdviz.dashboard.calls import Call, call, printed
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import WORKER, Cancelled, Job

# The status line says when a tolerance is missed, so the server's log and the notebook need not.
warnings.filterwarnings("ignore", category=ToleranceWarning, module=r"psdviz\.(dashboard|plots)")


# Lays something over each scene that a view shows, and adds its own calls and figures.
Overlay = Callable[[Scene, "Record"], Scene]


class NotReady(Exception):
    """An overlay of an unfinished scene asked for a value that is yet to be computed."""


class Record:
    """The calls that one view has made so far. Each scene that the view shows carries them."""

    def __init__(self, job: Job, settings: Settings, overlays: Sequence[Overlay] = ()) -> None:
        self.job, self._settings, self._overlays = job, settings, overlays
        self._waits = True  # for slow calls
        self._calls: dict[Call, None] = {}
        self._figures: dict[Call, Call] = {}
        self._values: dict[Call, Any] = {}  # the shared cache may drop a value while the view still needs it

    def run(self, step: Call, **observers: Any) -> Any:
        """The call's value. `observers`, such as `on_update`, go only to a slow call that is not cached."""
        self.add(step)  # first, so that a partial result has its call too
        value = self._value(step, **observers)
        if step.optional and value is None:
            del self._calls[step]
        return value

    def attempt(self, step: Call) -> Any:
        """The call's value or, if the library refuses it, the error. The script then leaves it out."""
        try:
            return self.run(step)
        except ValueError as error:
            del self._calls[step]
            return error

    def study(self, step: Call, on_update: Callable[[Study], object]) -> Study:
        """The value of a call of a study, which goes on from where it was stopped. The script prints it."""
        self.add(step)
        if not self._waits:
            return _ready(_resumed, step)
        self.print(step.attribute("table").method("to_string"))
        return self.job.once(_resumed, step, value_of=self._value, on_update=on_update)

    def add(self, step: Call) -> None:
        """Put a call in the script without running it."""
        self._calls[step] = None

    def print(self, *values: Any) -> None:
        """Have the script print these values, on one line."""
        self.add(printed(*values))

    def plot(self, subject: Call, **style: Any) -> None:
        """Have the script draw `subject`, in place of any earlier figure of it."""
        self._figures[subject] = call("psdviz.plot", subject, **style)

    def show(self, partial: Scene) -> None:
        self.job.show(self.attached_to(replace(partial, finished=False)))

    def attached_to(self, scene: Scene) -> Scene:
        calls, figures = tuple(self._calls), tuple(self._figures.values())
        scene = replace(scene, settings=self._settings, calls=calls, figures=figures)
        # An overlay never holds up an unfinished scene, whose own solve may be the very call that it needs.
        aside = Record(self.job, self._settings)
        aside._values, aside._waits = self._values, scene.finished
        for overlay in self._overlays:
            scene = overlay(scene, aside)
        return scene

    def _value(self, step: Call, **observers: Any) -> Any:
        if isinstance(step.content, bytes):
            return step.run()  # an open file can be read only once
        if step not in self._values and step.reports_progress and not self._waits:
            self._values[step] = _ready(_compute, step)
        if step not in self._values:
            self._values[step] = (
                self.job.once(_compute, step, value_of=self._value, **observers)
                if step.cached
                else step.run(self._value)
            )
        return self._values[step]


def cached_value(step: Call) -> Any:
    """The value of a cached call if the worker has it, or else None. It never computes."""
    try:
        return WORKER.cache[_compute, step]
    except KeyError:
        return None


def _ready(function: Callable[..., Any], step: Call) -> Any:
    try:
        return WORKER.cache[function, step]
    except KeyError:
        raise NotReady from None


def _compute(step: Call, job: Job, value_of: Callable[[Call], Any], **observers: Any) -> Any:
    if step.reports_progress:
        return step.run(value_of, progress=job.progress, **observers)
    return step.run(value_of)


def _resumed(
    step: Call, job: Job, value_of: Callable[[Call], Any], on_update: Callable[[Study], object]
) -> Study:
    key, so_far = (_resumed, step, "unfinished"), None

    def grown(study: Study) -> None:
        nonlocal so_far
        so_far = study
        on_update(study)

    with suppress(KeyError):
        so_far = WORKER.cache[key]
    if so_far:
        on_update(so_far)
    try:
        return _compute(step, job, value_of, on_update=grown, resume=so_far)
    except Cancelled:
        WORKER.cache[key] = so_far
        raise
