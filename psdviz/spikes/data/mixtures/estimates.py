"""From the BLASSO's components to the reported ones: in the data's units, for all rows, with their errors."""

from dataclasses import dataclass, replace

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report
from psdviz.spikes.data.mixtures.gaussians import MOST_STRAYS, STRAYS, Gaussians, Rows
from psdviz.spikes.data.mixtures.influence import extended, influences
from psdviz.spikes.data.mixtures.polish import polished
from psdviz.spikes.data.mixtures.sample import Reservoir, rounding_steps
from psdviz.spikes.data.path import PathPoint
from psdviz.spikes.operators.fourier import MixtureSketch

FAR = 1e6  # Standard deviations from the middle, at which an outlier is held so that its square is harmless.
WAVES = 150  # Of the sketch, that carry the sample's estimate over to all rows.


@dataclass(frozen=True, eq=False)
class Estimates:
    """`errors` (k, 1 + d) are those of each weight and mean. `misfit` is the sketch's squared residual."""

    mixture: Gaussians
    errors: Array
    strays: float
    misfit: float


def estimates(chosen: PathPoint, seen: Reservoir, given: bool, automatic: bool, report: Report) -> Estimates:
    """A `given` covariance is kept. Unless λ was `automatic`, the clusters that it left out are strays."""
    op, y, spikes = chosen.recovery.op, chosen.recovery.y, chosen.refit
    assert isinstance(op, MixtureSketch)
    if not len(spikes):
        nothing = Gaussians(np.zeros(0), np.zeros((0, op.dim)), op.cov[None], settled=True)
        return Estimates(nothing, np.zeros((0, 1 + op.dim)), 1.0, chosen.misfit)
    origin, root = op.domain.mean(axis=1), np.linalg.cholesky(op.cov)
    whitening, reach = np.linalg.inv(root), FAR * np.sqrt(np.diag(op.cov)) + np.ptp(op.domain, axis=1)
    offsets = (seen.sample - origin).clip(-reach, reach)
    points = offsets @ whitening.T
    rows = Rows(
        points,
        1 / (np.ptp(points, axis=0) + 2 * np.pi).prod(),
        whitening * rounding_steps(seen.sample) ** 2 / 12 @ whitening.T,
        MOST_STRAYS if automatic else 1.0,
    )
    start = Gaussians(
        (1 - STRAYS) * spikes.amplitudes / spikes.amplitudes.sum(),
        (spikes.positions - origin) @ whitening.T,
        np.eye(op.dim)[None],
        "given" if given else "shared",
    )
    fit = polished(start, rows, automatic, report)
    moves = influences(fit, rows)
    moves[..., 1:] = moves[..., 1:] @ root.T
    change, errors = np.zeros(moves.shape[1:]), moves.std(axis=0) / np.sqrt(len(points))
    if seen.rows > len(points):
        frequencies = op.frequencies[:WAVES]
        overall = y[:WAVES] / op.gain * np.exp(-1j * frequencies @ origin)
        waves = np.exp(1j * (offsets @ frequencies.T))
        both = extended(moves.reshape(len(points), -1), waves, overall, seen.rows)
        change, errors = (each.reshape(change.shape) for each in both)
    weights = np.maximum(fit.weights / fit.weights.sum() + change[:, 0], 0.5 / seen.rows)
    means = origin + fit.means @ root.T + change[:, 1:]
    order = np.lexsort(means.T[::-1])
    covs = op.cov[None] if given else root @ fit.covs[order if len(fit.covs) > 1 else [0]] @ root.T
    mixture = replace(fit, weights=weights[order] / weights.sum(), means=means[order], covs=covs)
    return Estimates(mixture, errors[order], float(max(1 - fit.weights.sum(), 0)), _misfit(mixture, op, y))


def _misfit(mixture: Gaussians, op: MixtureSketch, y: Array) -> float:
    """Strays add nothing to a sketch, so the mixture's total weight is left free."""
    damping = np.einsum("mi,kij,mj->km", op.frequencies, mixture.each_cov, op.frequencies) / 2
    sketch = mixture.weights @ np.exp(1j * mixture.means @ op.frequencies.T - np.minimum(damping, 100))
    return float(np.linalg.norm(y - np.vdot(sketch, y).real / np.vdot(sketch, sketch).real * sketch) ** 2)
