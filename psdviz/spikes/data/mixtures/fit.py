"""Fit a Gaussian mixture to a sketch of a point cloud, and choose how many components it has."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, Seed, ToleranceWarning, generator
from psdviz._core.messages import Message, Term
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.data.mixtures.components import choose_components
from psdviz.spikes.data.mixtures.estimates import estimates
from psdviz.spikes.data.mixtures.result import MixtureFit
from psdviz.spikes.data.mixtures.sample import SAMPLE_ROWS, Reservoir, landmarks, without_strays
from psdviz.spikes.data.mixtures.spread import estimate_covariance
from psdviz.spikes.data.path import PathPoint
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.fourier import MixtureSketch
from psdviz.spikes.operators.inputs import chunks, covariance
from psdviz.spikes.search import climb, grid_size, within_budget
from psdviz.spikes.solver import recover, walk

MAX_COMPONENTS = 40
MEASUREMENTS_PER_AXIS = 200
# The most (axes, grid points) for which the whole domain is searched: along the λ path, and in the final fit.
# Larger problems seek components only from a few well-spread rows of the sample (see `landmarks`).
QUICK_SEARCH, FULL_SEARCH = (1, 20_000), (3, 300_000)
LAMBDA_RATIO, LEAST_LAMBDA = 1.5, 1e-3


@one_blas_thread
def fit_mixture(
    data: ArrayLike | Iterator[ArrayLike],
    cov: ArrayLike | None = None,
    *,
    lam: float | None = None,
    m: int | None = None,
    rng: Seed = None,
    progress: Progress = None,
) -> MixtureFit:
    """Fit a Gaussian mixture, and choose how many components it has.

    The points are reduced to a sketch of `m` Fourier moments. The BLASSO proposes components for each λ,
    those that explain more than the sampling noise are kept, and they are refitted by maximum likelihood.

    Parameters
    ----------
    data : array_like of shape (n, d), or an iterator over such chunks
        The points. In one dimension, shape (n,) works too. An iterator is read once, in constant memory.
        Rows with a NaN or a masked value are left out.
    cov : float or array_like, optional
        The covariance of every component: a variance, one per axis, or a matrix. By default it is
        estimated, and each component gets its own if they clearly differ.
    lam : float, optional
        Use this λ instead of choosing the components.
    m : int, optional
        The number of moments. By default 200 for each axis.
    rng : int or numpy.random.Generator, optional
        Draws the frequencies and the sample.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    MixtureFit
        The weights and means, with their standard errors.

    Warns
    -----
    ToleranceWarning
        For each of the result's `cautions`.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import fit_mixture
    >>> rng = np.random.default_rng(0)
    >>> data = np.r_[rng.normal(-2, 0.5, 3000), rng.normal(3, 0.5, 7000)]
    >>> fit = fit_mixture(data, cov=0.25, rng=0)
    >>> fit.means.round(1).tolist(), fit.weights.round(1).tolist()
    ([[-2.0], [3.0]], [0.3, 0.7])
    """
    sampling, drawing = generator(rng).integers(2**32, size=2).tolist()
    with reporting(progress) as report:
        stream, preview = _peek(data, sampling)
        dim = preview.sample.shape[1]
        shared, clusters = (
            estimate_covariance(preview.sample, part(report, 0, 0.2))
            if cov is None
            else (covariance(cov, dim), 0)
        )

        def operator(rows: Array) -> MixtureSketch:
            domain = np.c_[rows.min(axis=0), rows.max(axis=0)] + np.sqrt(np.diag(shared))[:, None] * [-1, 1]
            return MixtureSketch(
                shared, domain, m=MEASUREMENTS_PER_AXIS * dim if m is None else m, rng=drawing
            )

        # The domain is known only once every row has passed. The frequencies do not depend on it, so a
        # provisional one serves for sketching.
        sketcher = operator(np.quantile(preview.sample, [0.25, 0.75], axis=0))
        seen, sums = Reservoir(sampling), np.zeros(1)
        for chunk in stream:
            report(0.2 + 0.5 * seen.rows / max(preview.rows, seen.rows), f"Sketched {seen.rows:,} rows")
            sums = sums + sketcher.wave_sums(seen.add(chunk), "float32")
        crowd = without_strays(seen.sample, shared)
        op, y = operator(crowd), sums / seen.rows
        places, searched = op.to_chart(landmarks(crowd, shared)), _searchable(op, *FULL_SEARCH)
        path = _walk(op, y, places, seen.rows, part(report, 0.7, 0.85))
        search: dict[str, Any] = {
            "report": part(report, 0.85, 0.9),
            "candidates": None if searched else places,
        }
        if lam is None:
            chosen = choose_components(path, seen, shared, clusters)
            recovery = recover(op, y, chosen.lam, "positive", start=chosen.recovery.spikes, **search)
        else:
            chosen = PathPoint(recovery := recover(op, y, lam, "positive", **search))
        found = estimates(chosen, seen, cov is not None, lam is None, part(report, 0.9, 1))
    fit = MixtureFit(
        means=found.mixture.means,
        weights=found.mixture.weights,
        cov=found.mixture.cov,
        mixture=found.mixture,
        weight_errors=found.errors[:, 0],
        mean_errors=found.errors[:, 1:],
        strays=found.strays,
        cov_estimated=cov is None,
        rows=seen.rows,
        missing=seen.missing,
        sample=seen.sample,
        misfit=found.misfit,
        searched=searched,
        recovery=recovery,
        path=path,
    )
    for caution in fit.cautions:
        warnings.warn(caution, ToleranceWarning, stacklevel=3)
    return fit


def _peek(data: ArrayLike | Iterator[ArrayLike], seed: int) -> tuple[Iterable[Array], Reservoir]:
    """The chunks of `data`, and a sample of as much as can be seen without using it up."""
    preview, stream, first = Reservoir(seed), chunks(data, gaps=True), []
    for chunk in stream:
        preview.add(chunk)
        if isinstance(data, Iterator):
            first.append(chunk.copy())
            if preview.rows >= SAMPLE_ROWS:
                break
    if not preview.rows:
        raise ValueError(
            Message(Term("data"), " has no rows without NaN.", remedies=["give at least one point"])
        )
    return chain(first, stream) if first else chunks(data, gaps=True), preview


def _walk(op: Operator, y: Array, places: Array, rows: int, report: Report) -> tuple[PathPoint, ...]:
    """The path, from no components down to the level of the sampling noise."""
    largest = 1.1 * climb(FeatureField(op, y), "positive", places)[1].max()
    least = min(max(np.sqrt(1 / rows) / 4, LEAST_LAMBDA), largest / LAMBDA_RATIO**4)
    lams = largest / LAMBDA_RATIO ** np.arange(np.log(largest / least) / np.log(LAMBDA_RATIO))
    path = []
    for recovery in walk(op, y, lams, "positive", report, None if _searchable(op, *QUICK_SEARCH) else places):
        path.append(PathPoint(recovery))
        if len(recovery.spikes) > MAX_COMPONENTS:
            break
    return tuple(path)


def _searchable(op: Operator, axes: int, points: int) -> bool:
    return op.dim <= axes and within_budget(op) and grid_size(op) <= points
