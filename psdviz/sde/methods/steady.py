"""Project one density onto a PSD model that has no axis of time."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.profile import ANY_TIME, Profile
from psdviz.sde.methods import frames, projection, sizes
from psdviz.sde.methods.design import SPACE_SHARE
from psdviz.sde.methods.layout import AxisLayout, Layout
from psdviz.sde.methods.projection import Projection
from psdviz.sde.methods.target import TailGoal, Target
from psdviz.sde.results.accuracy import Accuracy
from psdviz.sde.results.law import Law
from psdviz.sde.results.power_tail import PowerTail

# With so few centres on an axis, no other frame is tried.
FEW_CENTRES = 30


def projected(
    profile: Profile, tol: float, twin: Profile | None, error: float, edge: float, tail_index: float = np.inf
) -> Law:
    """In whichever frame needs the fewest centres.

    `error` is the profile's own, `twin` a coarser one, and `edge` the tail probability at which it ends.
    """
    own, dim = profile.frames[0], len(profile.frames[0].spaces)
    tails = TailGoal.of(tol, own, edge)
    tail = frames.tail_left_out(tol, own.stretched, tails.beyond)
    spans = profile.quantiles(np.array([frames.BULK_TAIL, 1 - frames.BULK_TAIL, tail, 1 - tail]))
    goal = SPACE_SHARE * tol / np.sqrt(dim)

    def target_in(frame: Frame, counts: tuple[int, ...]) -> Target:
        box = frames.covering(frame, spans[..., 2:], ANY_TIME)
        axes = [
            AxisLayout.in_space(*pair, None, Projection.points_per_centre)
            for pair in zip(box, counts, strict=True)
        ]
        layout = Layout(frame, tuple(axes))
        return Target(layout, profile.on(layout.mesh), tails)

    def enlarged(target: Target, places: Array) -> Target | None:
        counts = sizes.moved(target.layout.counts, places)
        return None if counts == target.layout.counts else target_in(target.layout.frame, counts)

    def cost(target: Target) -> tuple[float, int]:
        return max(target.space_errors.max(), goal), math.prod(target.layout.counts)

    bulk, targets = spans[0, :, :2], list[Target]()
    on_bulk = [frames.on_bulk(one, bulk) for one in frames.templates(own, bulk)]
    for frame in [
        *on_bulk,
        *(one for one in profile.frames if one.stretched and not one.spaces[0].is_periodic),
    ]:
        targets.append(
            sizes.grown(target_in(frame, (sizes.FIRST_SIZE,) * dim), lambda one: one, goal, enlarged)
        )
        if cost(targets[-1]) <= (goal, FEW_CENTRES**dim):
            break
    target = min(targets, key=cost)
    model = projection.of_one_density(target)
    values = model.on_grid(target.grids)[None]
    total = min(target.error(values) + error, 1.0)
    grid_error = (target.values - twin.on(target.layout.mesh)) / 2 if twin else 0 * values
    followed = target.followed_tail(values, grid_error, edge)
    accuracy = Accuracy(total, tol, followed, error * (total > tol), target.discrepancy(values, grid_error))
    if dim == 1 and twin and tail_index < np.inf:
        ours, theirs = (partial(_quantiles, one) for one in (profile, twin))
        found = {side: PowerTail.of_grid(ours, theirs, side, followed, tail_index) for side in (0, 1)}
        accuracy = replace(accuracy, tails={side: tail for side, tail in found.items() if tail})
    return Law(model, target.layout.frame, tail_index=tail_index, accuracy=accuracy)


def _quantiles(profile: Profile, levels: Array) -> Array:
    return profile.quantiles(levels).ravel()
