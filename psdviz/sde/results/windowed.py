"""Laws from one PSD model over space and time for each window, as in up to three dimensions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.text import counted, percent
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.tails import start_index
from psdviz.sde.results.accuracy import Accuracy, verdict
from psdviz.sde.results.balance import Balance
from psdviz.sde.results.exits import FEW_SURVIVORS, ExitTable
from psdviz.sde.results.law import Law
from psdviz.sde.results.laws import Diagnostics, Laws
from psdviz.sde.results.plain_laws import law_of
from psdviz.sde.results.window import Window, largest_shape


@dataclass(frozen=True, eq=False)
class WindowedLaws(Laws):
    """The windows may end before the horizon, if walls leave too few to follow. The last law then stays."""

    sde: SDE
    windows: tuple[Window, ...]
    error: float
    tail_index: float
    remedy: str
    # The part of the error that no window's discrepancy shows: the start's own, and the pilot's unresolved.
    unseen: float
    exits: ExitTable | None
    # Whether the model alone carries the law from one window to the next.
    by_hand: bool

    @property
    def pieces(self) -> tuple[Window, ...]:
        return self.windows

    @property
    def error_estimate(self) -> float:
        return self.error

    @cached_property
    def diagnostics(self) -> Diagnostics:
        fitted = [window for window in self.windows if not window.is_projection]
        gaps = [window.report.gap for window in self.windows if window.report.gap is not None]
        gap = float(max(gaps)) if len(gaps) == len(self.windows) else None
        method = " and ".join(sorted({window.report.solver for window in self.windows}))
        largest = " × ".join(map(str, largest_shape(self.windows)))
        outline = f"{counted(len(self.windows), 'window')} of up to {largest} centres; {method}"
        outline += "" if gap is None else f", duality gap {gap:.0e}"
        objective = float(sum(window.report.objective for window in fitted or self.windows))
        share = self._share(lambda window: not window.is_projection)
        return Diagnostics(method, self._summary(share), outline, objective, gap, share)

    def verdict(self, tol: float) -> str:
        return verdict(self.error, tol)

    def at(self, t: float, tol: float) -> tuple[Law, str]:
        window, late, error = self._window(t), 0.0, self.error
        if self.exits and self.exits.survival(np.array(t)) < FEW_SURVIVORS:
            late = float(self.exits.late_errors[np.searchsorted(self.exits.times, t)])
            error = min(max(error, window.error + late + self.unseen), 1.0)
        inherited = [
            law.accuracy.followed_tail for _, law in self.sde.initial.parts() if isinstance(law, Law)
        ]
        followed, t = max([window.followed_tail, *inherited]), min(t, window.end)
        law = Law(
            window.at(t),
            window.frame.snapshot(t),
            tail_index=self.tail_index if t > 0 else start_index(self.sde),
            accuracy=Accuracy(error, tol, followed, self.unseen + late, window.discrepancy),
            exact=law_of(self.sde.initial) if t == 0 and not self.sde.walls else None,
        )
        return law, f"So few paths survive that their law is in doubt. {verdict(error, tol)}"

    def mass(self, t: float) -> float:
        window = self._window(t)
        return window.at(min(t, window.end)).integral()

    def terms(self, t: float) -> Balance:
        window = self._window(t)
        t = min(t, window.end)
        return Balance(
            self.sde, window, t, self.exits.hazard(t) if self.exits else np.zeros((self.sde.dim, 2))
        )

    def usual_times(self, t_end: float) -> Array:
        return np.linspace(self.windows[0].start, t_end, 101)

    def _summary(self, fitted: float) -> str:
        fell_back = self._share(lambda window: window.fell_back)
        failed = f" The residual fit was tried and failed on {percent(fell_back)}." if fell_back else ""
        if fitted == 0:
            return f"The model is a projection of a grid solution on the whole horizon.{failed}"
        if fitted < 1:
            return (
                f"The model minimises the residual on {percent(fitted)} of the horizon, and is a projection "
                f"of a grid solution on the rest.{failed}"
            )
        restarts = len(self.windows) > 1 and not self.by_hand
        start = "; each window starts from a grid solution" if restarts else ""
        return f"The model minimises the residual on the whole horizon{start}."

    def _share(self, holds: Callable[[Window], bool]) -> float:
        lengths = np.array([window.end - window.start for window in self.windows])
        return float(lengths[[holds(window) for window in self.windows]].sum() / lengths.sum())

    def _window(self, t: float) -> Window:
        return self.windows[min(int(np.searchsorted(self._ends, t)), len(self.windows) - 1)]

    @cached_property
    def _ends(self) -> Array:
        return np.array([window.end for window in self.windows])
