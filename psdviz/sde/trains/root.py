"""From a density's train to a PSD model: its square root, as a train over Gaussian kernels."""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.psd.train import TrainModel
from psdviz.psd.trains import Train
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.spaces import Line
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.methods.layout import SPACE_GAMMA
from psdviz.sde.results.law import Law
from psdviz.sde.trains import cross
from psdviz.sde.trains.cells import EvenCells
from psdviz.sde.trains.density import Density

FIRST_POINTS, MOST_ROUNDS = 60, 12
# The draws that measure a joint error to about 3% of itself.
PROBES = 4000
# Of the joint error that is allowed, what each cut of a root first drops, times √cuts; and the root's share.
FIRST_DROP, ROOT_SHARE = 0.25, 0.5


@dataclass(frozen=True)
class Root:
    """A PSD model of a density, with its distance from it: in L¹, and in any marginal CDF."""

    law: Law
    joint_error: float
    cdf_error: float
    # The draws that measured it, with the model's density and the given one there.
    probes: Array
    pdf: Array
    target: Array


def root_of(density: Density, allowed: float) -> Root:
    """Within its share of the joint error `allowed`, unless the density's own ripples prevent that."""
    tolerance, found = FIRST_DROP * allowed / np.sqrt(len(density.cells) - 1), list[Root]()
    for _ in range(3):
        law = Law(*as_model(density.cells, square_root(density, tolerance)))
        probes = law.rvs(PROBES, rng=0)
        pdf, target = law.pdf(probes), density.pdf(probes)
        gaps = [
            np.abs(law.marginal(axis).cdf(cells.x) - density.cdf(axis, cells.x)).max()
            for axis, cells in enumerate(density.cells)
        ]
        found.append(Root(law, joint_distance(pdf, target, pdf), float(max(gaps)), probes, pdf, target))
        stalled = len(found) > 1 and found[-1].joint_error > 0.8 * found[-2].joint_error
        if (
            found[-1].joint_error <= ROOT_SHARE * allowed
            or stalled
            or max(law.model.ranks) == TRAIN_BUDGET.root_rank
        ):
            break
        tolerance /= 2.5
    return min(found, key=lambda root: root.joint_error)


def joint_distance(first: Array, second: Array, pdf: Array) -> float:
    """The L¹ distance of two densities, from their values at draws that have the density `pdf`.

    It is twice the first's excess. The second's excess may lie where there are no draws.
    """
    return float(2 * np.clip((first - second) / pdf, 0, 1).mean())


def square_root(density: Density, tolerance: float) -> Train:
    """Its square has the density's marginals."""
    points = _some_cells(density.train, np.random.default_rng(0))
    found = cross.cross(density.train, cross.root, points, tolerance, TRAIN_BUDGET.root_rank)
    return _matched(found, density.marginals, tolerance / 200)


def as_model(cells: tuple[EvenCells, ...], root: Train) -> tuple[TrainModel, Frame]:
    """The model's coordinates count cells."""
    cores = trains.mapped(root, [one.to_kernels for one in cells])
    model = TrainModel(
        [np.arange(one.count, dtype=float) for one in cells], np.full(len(cells), SPACE_GAMMA), cores
    )
    lows, steps = np.array([(one.low, one.step) for one in cells]).T[..., None]
    return model, Frame(lows, np.log(steps), (Line(),) * len(cells))


def _some_cells(train: Train, rng: np.random.Generator) -> Array:
    """Rough draws (m, d) from a train of masses."""
    rights = [np.ones(1)]
    for core in train[:0:-1]:
        rights.append(core.sum(axis=1) @ rights[-1])
    vectors, columns = np.ones((FIRST_POINTS, 1)), []
    for core, right in zip(train, rights[::-1], strict=True):
        options = trains.joined(vectors, core)
        sums = np.maximum(options @ right, 0).cumsum(axis=1)
        columns.append((sums >= rng.random((FIRST_POINTS, 1)) * sums[:, -1:]).argmax(axis=1))
        vectors = options[np.arange(FIRST_POINTS), columns[-1]]
    return np.column_stack(columns)


def _matched(root: Train, marginals: list[Array], tolerance: float) -> Train:
    """Iterative proportional fitting. It keeps the ranks, and can only bring the law closer."""
    root = list(root)
    for _ in range(MOST_ROUNDS):
        left, worst = np.ones((1, 1)), 0.0
        for axis, right in enumerate(trains.right_grams(root)[1:]):
            core, wanted = root[axis], np.maximum(marginals[axis], 0)
            found = (trains.joined(left, core) @ right * core).sum(axis=(0, 2))
            worst = max(worst, np.abs(np.cumsum(found - wanted)).max())
            root[axis] = core = core * np.sqrt((wanted + 1e-14) / (np.abs(found) + 1e-14))[:, None]
            left = np.tensordot(trains.joined(left, core), core, ([0, 1], [0, 1]))
        if worst < tolerance:
            break
    return root
