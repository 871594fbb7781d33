"""Time counted in pilot steps, which are short exactly where the law changes fast."""

from collections.abc import Sequence

import numpy as np

from psdviz._core.checks import Array


class Timeline:
    def __init__(self, breaks: Array, jumps: Sequence[float], t_min: float, t_end: float) -> None:
        self.breaks, self.t_min, self.t_end = np.append(breaks[breaks < t_end], t_end), t_min, t_end
        # The law has a kink in time where the equation jumps, so no window should span one.
        self._stops = np.unique([*jumps, t_end])
        self._steps = np.arange(len(self.breaks))

    def steps_left(self, t: float) -> float:
        return float(np.interp(t, self.breaks, self._steps[::-1]))

    def next_stop(self, t: float) -> float:
        return float(self._stops[np.searchsorted(self._stops, t, side="right")])

    def after(self, t: float, steps: float) -> float:
        """On a break, if it is within rounding of one."""
        position = self._steps[-1] - self.steps_left(t) + steps
        return float(np.interp(np.round(position, 9), self._steps, self.breaks))

    def share_done(self, t: float) -> float:
        return 1 - self.steps_left(t) / self.steps_left(self.t_min)

    def check_times(self, start: float, end: float, count: int, extra: int) -> Array:
        """`count` Chebyshev points, and the middles of up to `extra` pilot steps, lest one hide."""
        times = start + (end - start) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2
        times[-1] = end
        breaks = self.breaks[(self.breaks > start) & (self.breaks < end)]
        middles = (breaks[1:] + breaks[:-1]) / 2
        return np.sort(np.append(times, middles[:: len(middles) // extra + 1]))
