"""The frames that a window could use, read off the pilot."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.bent import Bent
from psdviz.sde.equation.spaces import HalfLine, Space
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.pilot import Pilot

# Of a frame's motion in time.
DEGREE = 4
# The bulk leaves this out on each side: for a Gaussian, it is one standard deviation to either side.
BULK_TAIL = 0.16
# A frame's unit, in half-widths of the bulk.
CORE_WIDTHS = 1.5
# How far from a wall the coordinate bends, in the same half-widths.
BEND_WIDTHS = 1.5
# The share of `tol` past the outer centres. Heavy tails are what their users came to see, so they get more.
TAIL_SHARE, HEAVY_TAIL_SHARE = 0.1, 0.01


def tail_left_out(tol: float, heavy: bool, most: float) -> float:
    """The probability beyond the outer centres, but at `most` that."""
    return min(tol * (HEAVY_TAIL_SHARE if heavy else TAIL_SHARE), most)


def templates(own: Frame, bulk: Array) -> list[Frame]:
    """The kinds of frame for a law with the intervals `bulk` (d, 2), whose grid has the frame `own`.

    The likeliest bends at every wall. A logarithm may suit a half-line better, if the law is wide on it.
    """

    def bending(chosen: Callable[[Space], bool]) -> Frame:
        pairs = zip(own.spaces, BEND_WIDTHS * np.ptp(bulk, axis=1) / 2, strict=True)
        spaces = tuple(Bent.of(space, float(width)) if chosen(space) else space for space, width in pairs)
        confined = all(space.has_wall and not isinstance(space, HalfLine) for space in own.spaces)
        return (
            own
            if spaces == own.spaces
            else replace(own, spaces=spaces, stretched=own.stretched and not confined)
        )

    choices = [
        bending(lambda space: space.has_wall),
        bending(lambda space: space.has_wall and not isinstance(space, HalfLine)),
        bending(lambda space: space.has_wall or (space.is_bounded and len(own.spaces) > 1)),
    ]
    return list({frame.spaces: frame for frame in choices}.values())


def on_bulk(template: Frame, bulk: Array, t: float = 0.0) -> Frame:
    """A frame like `template` that stands still on the intervals `bulk` (d, 2)."""
    low, high = template.to_lines(bulk, t).T[..., None]
    log_scale = np.log(CORE_WIDTHS * (high - low) / 2)
    return replace(template, centre=(low + high) / 2, log_scale=log_scale, magnification=0.0)


def covering(frame: Frame, spans: Array, times: Array) -> Array:
    """The box (d, 2) in u that holds the intervals `spans` (k, d, 2) at all `times`."""
    ends = np.array([frame.to_model(a, spans[:, a], times[:, None])[0] for a in range(spans.shape[1])])
    return np.column_stack([ends[..., 0].min(axis=1), ends[..., 1].max(axis=1)])


def candidates(pilot: Pilot, times: Array, tail: float) -> Iterator[tuple[Frame, Array]]:
    """Frames, likeliest first, each with the box that leaves out `tail` on every side."""
    bulk, ends = pilot.spans(times, [BULK_TAIL, tail])
    start, span, middle = times[0], times[-1] - times[0], len(times) // 2
    fitting = np.linalg.pinv(np.vander((times - start) / span, DEGREE + 1, increasing=True))

    def following(intervals: Array, anchor: Frame) -> Frame:
        """Moves as `intervals` do, and is `anchor` at half time."""
        low, high = np.moveaxis(anchor.to_lines(intervals, times), -1, 0)
        growth = (high - low) / (high - low)[middle]
        centre = (low + high) / 2 + growth * (anchor.centre[:, 0] - (low + high)[middle] / 2)
        # Fitting the offsets keeps the precision of a narrow law far from 0.
        coefficients = (fitting @ (centre - centre[0])).T
        coefficients[:, 0] += centre[0]
        log_scale = (fitting @ (np.log(growth) + anchor.log_scale[:, 0])).T
        return replace(anchor, centre=coefficients, log_scale=log_scale, start=start, span=span)

    def frames(template: Frame) -> Iterator[Frame]:
        anchor = on_bulk(template, bulk[middle], times[middle])
        yield following(bulk if template.stretched else ends, anchor)
        anchor = (
            pilot.core(times[middle])
            if template.stretched and template.spaces == pilot.template.spaces
            else anchor
        )
        yield following(bulk, anchor)
        yield anchor
        if len(pilot.parts()) > 1:
            # One narrow peak beside a broad one: stretch around the narrow one.
            own = min(
                (part.spans(times, [BULK_TAIL])[0] for part in pilot.parts()),
                key=lambda s: np.ptp(s, axis=2).prod(axis=1).min(),
            )
            low, high = template.to_lines(own[middle], times[middle]).T[..., None]
            yield following(
                own, replace(template, centre=(low + high) / 2, log_scale=np.log(high - low), stretched=True)
            )

    kinds = zip(*map(frames, templates(pilot.template, bulk[middle])), strict=True)
    return ((frame, covering(frame, ends, times)) for kind in kinds for frame in kind)
