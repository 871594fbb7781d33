"""Project a stationary density onto a PSD model that has no axis of time."""

import math
from functools import partial

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.grid.densities import marginals
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.mesh import quantiles, transfer
from psdviz.sde.grid.steady.density import Steady
from psdviz.sde.grid.stencil import Stencil
from psdviz.sde.methods import frames, projection, sizes
from psdviz.sde.methods.design import SPACE_SHARE
from psdviz.sde.methods.layout import Axis, Layout
from psdviz.sde.methods.projection import Projection
from psdviz.sde.methods.target import TailGoal, Target
from psdviz.sde.results.accuracy import Accuracy
from psdviz.sde.results.law import Law

ANY_TIME = np.zeros(1)


def projected(steady: Steady, stencil: Stencil, tol: float) -> Law:
    """In the frame on its bulk or in the grid's own, whichever needs fewer centres."""
    mesh, own = steady.mesh, steady.mesh.frame
    tails = TailGoal.of(tol, own, steady.edge)
    dim, tail = len(mesh.grids), frames.tail_left_out(tol, own.stretched, tails.beyond)
    levels = np.array([frames.BULK_TAIL, 1 - frames.BULK_TAIL, tail, 1 - tail])
    spans = quantiles(marginals(steady.density[None], mesh.grids), mesh, ANY_TIME, levels)
    goal = SPACE_SHARE * tol / np.sqrt(dim)

    def target_in(frame: Frame, counts: tuple[int, ...]) -> Target:
        box = frames.covering(frame, spans[..., 2:], ANY_TIME)
        axes = [
            Axis.in_space(*pair, None, Projection.points_per_centre) for pair in zip(box, counts, strict=True)
        ]
        layout = Layout(frame, tuple(axes))
        return Target(layout, transfer(steady.density[None], mesh, layout.mesh, ANY_TIME, stencil), tails)

    def enlarged(target: Target, places: Array) -> Target | None:
        counts = sizes.moved(target.layout.counts, places)
        return None if counts == target.layout.counts else target_in(target.layout.frame, counts)

    grow = partial(sizes.grown, target=lambda target: target, goal=goal, enlarge=enlarged)
    bulk = spans[0, :, :2]
    choices = [*(frames.on_bulk(one, bulk) for one in frames.templates(own, bulk)), *[own] * own.stretched]
    targets = [grow(target_in(frame, (sizes.FIRST_SIZE,) * dim)) for frame in choices]
    target = min(targets, key=lambda one: (max(one.space_errors.max(), goal), math.prod(one.layout.counts)))
    model = projection.of_one_density(target)
    values = model.on_grid(target.grids)[None]
    error = min(target.error(values) + steady.error, 1.0)
    grid_error = (
        0 * values
        if steady.twin is None
        else target.values
        - transfer(steady.twin.density[None], steady.twin.mesh, target.layout.mesh, ANY_TIME, stencil)
    )
    followed = target.followed_tail(values, grid_error / 2, steady.edge)
    accuracy = Accuracy(
        error, tol, followed, steady.error * (error > tol), target.discrepancy(values, grid_error / 2)
    )
    return Law(model, target.layout.frame, tail_index=steady.tail_index, accuracy=accuracy)
