"""Run a view's library calls and keep a record of them, which gives both its cache keys and its script."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from psdviz._core.checks import ToleranceWarning
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import WORKER, Job

# The status line says when a tolerance is missed, so the server's log and the notebook need not.
warnings.filterwarnings("ignore", category=ToleranceWarning, module=r"psdviz\.(dashboard|plots)")


class Record:
    """The calls that one view has made so far. Each scene that the view shows carries them."""

    def __init__(self, job: Job) -> None:
        self.job = job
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

    def add(self, step: Call) -> None:
        """Put a call in the script without running it."""
        self._calls[step] = None

    def plot(self, subject: Call, **style: Any) -> None:
        """Have the script draw `subject`, in place of any earlier figure of it."""
        self._figures[subject] = call("psdviz.plot", subject, **style)

    def show(self, partial: Scene) -> None:
        self.job.show(self.attached_to(partial))

    def attached_to(self, scene: Scene) -> Scene:
        return replace(scene, calls=tuple(self._calls), figures=tuple(self._figures.values()))

    def _value(self, step: Call, **observers: Any) -> Any:
        if step not in self._values:
            self._values[step] = (
                self.job.once(_compute, step, value_of=self._value, **observers)
                if step.cached
                else step.run(self._value)
            )
        return self._values[step]


def run_view(compute: Callable[[Settings, Record], Scene], settings: Settings, job: Job) -> Scene:
    record = Record(job)
    return record.attached_to(compute(settings, record))


def cached_value(step: Call) -> Any:
    """The value of a cached call if the worker has it, or else None. It never computes."""
    try:
        return WORKER.cache[_compute, step]
    except KeyError:
        return None


def _compute(step: Call, job: Job, value_of: Callable[[Call], Any], **observers: Any) -> Any:
    if step.reports_progress:
        return step.run(value_of, progress=job.progress, **observers)
    return step.run(value_of)
