"""The frames that a window could use, read off the pilot."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.polynomial import polynomial

from psdviz._core.checks import Array
from psdviz.sde.frame import Frame, to_line
from psdviz.sde.pilot.track import Pilot

DEGREE = 4
BULK_TAIL = 0.16


def covering(frame: Frame, spans: Array, times: Array) -> Array:
    """The box (d, 2) in u that holds the intervals `spans` (k, d, 2) at all `times`."""
    ends = np.array([frame.to_model(a, spans[:, a], times[:, None])[0] for a in range(spans.shape[1])])
    return np.column_stack([ends[..., 0].min(axis=1), ends[..., 1].max(axis=1)])


def candidates(pilot: Pilot, times: Array, tail: float) -> Iterator[tuple[Frame, Array]]:
    """Frames that follow the law's bulk, stand still, or follow its ends; each with the box it needs."""
    template, (bulk, ends) = pilot.template, pilot.spans(times, [BULK_TAIL, tail])
    start, span = times[0], times[-1] - times[0]
    fitting = np.linalg.pinv(polynomial.polyvander((times - start) / span, DEGREE))
    core = to_line(pilot.cores(start + span / 2), template.half_line)

    def following(intervals: Array) -> Frame:
        low, high = np.moveaxis(to_line(intervals, template.half_line), -1, 0)
        centre, scale = (low + high) / 2, (high - low) / 2
        # Keep the motion, but put the origin and the unit where the pilot found them best.
        middle = len(times) // 2
        centre = centre + scale * (core.mean(axis=1) - centre[middle]) / scale[middle]
        scale = scale * np.ptp(core, axis=1) / 2 / scale[middle]
        # Fitting the offsets keeps the precision of a narrow law far from 0.
        coefficients = (fitting @ (centre - centre[0])).T
        coefficients[:, 0] += centre[0]
        return replace(
            template, centre=coefficients, log_scale=(fitting @ np.log(scale)).T, start=start, span=span
        )

    moving = following(bulk)
    yield moving, covering(moving, ends, times)
    still = moving.frozen(start + span / 2)
    yield still, covering(still, ends, times)
    if not template.stretched:
        outer = following(ends)
        yield outer, covering(outer, ends, times)
