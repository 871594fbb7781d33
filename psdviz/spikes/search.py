"""Where η is highest: peaks on a grid, Newton's method from them, and a bound that holds between them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from psdviz._core.checks import Array, InputError
from psdviz._core.lattice import lattice_points
from psdviz._core.messages import Term
from psdviz._core.progress import Report, silent
from psdviz.spikes.fields import Field, height_jet
from psdviz.spikes.measure import height
from psdviz.spikes.operators.base import Operator, shifted
from psdviz.spikes.operators.jets import Jet

GRID_STEPS = (0.1, 0.25, 0.5)  # In 1-D, in 2-D and beyond. A peak is about 1 wide in the chart.
MAX_GRID_POINTS = 2_000_000
MAX_GRID_WORK = 4e9  # Grid points × measurements: about two seconds for each pass over the grid.
# Limits on the cells, and on cells × measurements, in one level of the branch and bound. Only an η that is
# flat at its top needs more.
MAX_CELLS = 300_000
MAX_CELL_WORK = 2e8
MAX_LEVELS = 30
SAME_PEAK = 0.75  # The distance within which the maxima of two strips are one.
CLIMB_STEPS = 6
ARRIVED = 1e-8  # So short a step changes the height by less than its rounding.


@dataclass(frozen=True)
class Bound:
    """η's height is at most `upper` everywhere. The highest point seen is `point`, at `lower`."""

    lower: float
    upper: float
    point: Array


def grid_shape(op: Operator, box: Array, coarsening: float = 1) -> Array:
    """The cells along each axis of one of the operator's `strips`."""
    steps = coarsening * GRID_STEPS[min(op.dim, 3) - 1] * op.stretch(box[:, 0])
    return np.ceil((box[:, 1] - box[:, 0]) / steps)


def grid_size(op: Operator) -> float:
    return sum((grid_shape(op, strip) + 1).prod() for strip in op.strips)


def grid_axes(op: Operator, box: Array | None = None) -> list[Array]:
    """One grid over the whole chart, or over one of its strips."""
    box = op.box if box is None else box
    return [
        np.linspace(low, high, int(cells) + (not op.periodic), endpoint=not op.periodic)
        for (low, high), cells in zip(box, grid_shape(op, box), strict=True)
    ]


def within_budget(op: Operator) -> bool:
    return grid_size(op) <= min(MAX_GRID_POINTS, MAX_GRID_WORK / op.m)


def require_budget(op: Operator) -> None:
    if not within_budget(op):
        raise InputError(
            f"op needs a search grid of {grid_size(op):.3g} points, for {op.m:,} measurements. "
            f"The limits are {MAX_GRID_POINTS:,} points and {MAX_GRID_WORK:.0e} points × measurements.",
            "op",
            [
                Term(
                    "use a smaller domain, a wider kernel, fewer dimensions or fewer measurements",
                    "shrink the grid",
                )
            ],
        )


def grid_peaks(field: Field, kind: str, above: float) -> tuple[Array, Array]:
    """The grid's local maxima of height over `above`, highest first: points (n, d) and heights (n,)."""
    op, found = field.op, [_strip_peaks(field, kind, above, strip) for strip in field.op.strips]
    if len(found) == 1:
        return found[0]
    # A slope that rises through a strip has a maximum on its edge, which the next strip overtops.
    kept = [np.ones(len(heights), bool) for _, heights in found]
    for index, ((lower, low), (upper, high)) in enumerate(pairwise(found)):
        pairs = KDTree(lower / (unit := op.stretch(op.strips[index + 1][:, 0]))).sparse_distance_matrix(
            KDTree(upper / unit), SAME_PEAK, output_type="ndarray"
        )
        below = low[pairs["i"]] < high[pairs["j"]]
        kept[index][pairs["i"][below]] = kept[index + 1][pairs["j"][~below]] = False
    points, heights = (np.concatenate(parts)[np.concatenate(kept)] for parts in zip(*found, strict=True))
    order = np.argsort(-heights, kind="stable")
    return points[order], heights[order]


def _strip_peaks(field: Field, kind: str, above: float, strip: Array) -> tuple[Array, Array]:
    op, axes = field.op, grid_axes(field.op, strip)
    heights = height(field.on_grid(axes, 0)[0], kind).reshape([len(axis) for axis in axes])
    peaks = heights > above
    if peaks.any():
        peaks &= heights >= ndimage.maximum_filter(heights, 3, mode="wrap" if op.periodic else "nearest")
    order = np.argsort(-heights[peaks], kind="stable")
    points = np.column_stack([axis[index] for axis, index in zip(axes, np.nonzero(peaks), strict=True)])
    return points[order], heights[peaks][order]


def climb(field: Field, kind: str, u: Array) -> tuple[Array, Array]:
    """Each point moved uphill to the peak beside it, and the height there."""
    jet, reach = height_jet(field.jet(u), kind), np.full((len(u), 1), GRID_STEPS[-1])
    for _ in range(CLIMB_STEPS):
        free = ~field.op.leaving(u, jet[1]) * (stretch := field.op.stretch(u))
        curvatures, axes = np.linalg.eigh(jet[2] * free[:, None] * free[:, :, None])
        along = np.einsum("nij,ni->nj", axes, jet[1] * free) / (np.abs(curvatures) + 1e-12)
        if np.abs(along).max(initial=0) < ARRIVED:
            break
        moved = field.op.confine(u + stretch * np.einsum("nij,nj->ni", axes, along.clip(-reach, reach)))
        trial = height_jet(field.jet(moved), kind)
        better = trial[0] > jet[0]
        u = np.where(better[:, None], moved, u)
        for part, new in zip(jet, trial, strict=True):
            part[better] = new[better]
        reach[~better] /= 4
    return u, jet[0]


def bound_height(
    field: Field,
    kind: str,
    level: float,
    *,
    handicap: Callable[[Array], Array] | None = None,
    report: Report = silent,
) -> Bound:
    """Branch and bound, until the height is known to stay within `level` or a point above it is found.

    `handicap(u)` is added to the height. If the budget runs out first, `upper` is loose, but still a bound.
    """
    bounds = [_strip_bound(field, kind, level, handicap, report, strip) for strip in field.op.strips]
    highest = max(bounds, key=lambda bound: bound.lower)
    return Bound(highest.lower, max(bound.upper for bound in bounds), highest.point)


def _strip_bound(
    field: Field,
    kind: str,
    level: float,
    handicap: Callable[[Array], Array] | None,
    report: Report,
    strip: Array,
) -> Bound:
    op, shape = field.op, grid_shape(field.op, strip, coarsening=2)
    half = (strip[:, 1] - strip[:, 0]) / (2 * shape)
    axes = [
        low + width * np.arange(1, 2 * cells, 2)
        for low, width, cells in zip(strip[:, 0], half, shape, strict=True)
    ]
    centres, jet = lattice_points(axes), field.on_grid(axes, 2)
    parts = 8 if op.dim == 1 else 2  # In 1-D cells are cheap, so split finely and use fewer levels.
    children = lattice_points([np.arange(1.0 - parts, parts, 2)] * op.dim)
    lower, point, settled = -np.inf, centres[0], -np.inf
    for _ in range(MAX_LEVELS):
        extra = handicap(centres) if handicap else 0.0
        heights = height(jet[0], kind) + extra
        if heights.max() > lower:
            lower, point = float(heights.max()), centres[heights.argmax()]
        uppers = _cell_bounds(jet, half, kind, field.remainder(centres, half, jet[2]) + extra, level)
        undecided = uppers > level
        upper = max(settled, uppers.max())
        cells = undecided.sum() * len(children)
        if lower > level or not cells or cells > min(MAX_CELLS, MAX_CELL_WORK / op.m):
            break
        report(1.0, "Bounding the certificate")
        settled = max(settled, uppers[~undecided].max(initial=-np.inf))
        half = half / parts
        jet, centres = (
            field.jet(centres[undecided], children * half),
            shifted(centres[undecided], children * half),
        )
    return Bound(lower, float(upper), point)


def _cell_bounds(jet: Jet, half: Array, kind: str, remainder: Array | float, level: float) -> Array:
    """Bound the height on each cell by the triangle inequality, and more sharply if that exceeds `level`."""
    value, first, second = jet if kind == "complex" else (part.real for part in jet)
    linear, quadratic = np.abs(first) @ half, np.abs(second) @ half @ half / 2
    bounds = height(value, kind) + linear + quadratic
    close = bounds + remainder > level
    value, first, second, linear, quadratic = (
        part[close] for part in (value, first, second, linear, quadratic)
    )
    if kind == "positive":
        sharper = value + _quadratic_rise(first, second, half)
    else:  # The Taylor polynomial's squared modulus is a quadratic, plus terms of orders 3 and 4.
        slope = 2 * (value.conj()[:, None] * first).real
        bend = 2 * (value.conj()[:, None, None] * second + first.conj()[:, :, None] * first[:, None, :]).real
        rise = _quadratic_rise(slope, bend, half) + quadratic * (2 * linear + quadratic)
        sharper = np.sqrt(np.abs(value) ** 2 + rise)
    bounds[close] = np.minimum(bounds[close], sharper)
    return bounds + remainder


def _quadratic_rise(slope: Array, bend: Array, half: Array) -> Array:
    """A bound on slope·δ + ½ δ·bend·δ for |δᵢ| ≤ halfᵢ."""
    if len(half) == 1:
        return _parabola_rise(slope, bend[:, 0], half)
    curvatures, axes = _plane_eigen(bend) if len(half) == 2 else np.linalg.eigh(bend)
    # Take the smaller of two bounds. That along the Hessian's eigenvectors is exact at a peak within the
    # cell; that along the cell's own axes is exact at a peak on the domain's edge.
    turned = _parabola_rise(np.einsum("nij,ni->nj", axes, slope), curvatures, half @ np.abs(axes))
    return np.minimum(turned, _parabola_rise(slope, curvatures[:, -1:], half))


def _plane_eigen(bend: Array) -> tuple[Array, Array]:
    """`eigh` for 2 × 2 matrices, in closed form, which is several times faster."""
    middle, uneven, cross = (
        (bend[:, 0, 0] + bend[:, 1, 1]) / 2,
        (bend[:, 0, 0] - bend[:, 1, 1]) / 2,
        bend[:, 1, 0],
    )
    radius, angle = np.hypot(uneven, cross), np.arctan2(cross, uneven) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([middle - radius, middle + radius]).T, np.array([[-sin, cos], [cos, sin]]).T


def _parabola_rise(slope: Array, curvature: Array, reach: Array) -> Array:
    step = np.minimum(np.abs(slope) / np.maximum(-curvature, 1e-200), reach)
    step = np.where(curvature < 0, step, reach)
    return (step * (np.abs(slope) + curvature * step / 2)).sum(axis=1)
