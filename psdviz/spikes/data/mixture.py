"""Fit a Gaussian mixture to a sketch of a point cloud, and choose how many components it has."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, Seed, ToleranceWarning, count, generator, points
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.path import PathPoint, best
from psdviz.spikes.data.spread import count_modes, estimate_covariance, normal_densities
from psdviz.spikes.measure import brief, counted
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.fourier import MixtureSketch, chunks, covariance
from psdviz.spikes.search import grid_shape, within_budget
from psdviz.spikes.solver import Recovery, recover, walk

MAX_COLUMNS = 10
MAX_COMPONENTS = 40
SAMPLE_ROWS = 4000  # Kept at random as the data stream past, to place the domain and to draw.
MEASUREMENTS_PER_AXIS = 200
STRAY_SHARE = (
    0.001  # The domain leaves out this share at either end of an axis, so that tails cannot stretch it.
)
# With more grid points than these, the path and then the final fit look for components at sample points.
QUICK_SEARCH, FULL_SEARCH = 20_000, 300_000
SEARCHED_COLUMNS = 3
CANDIDATES = 500
LAMBDA_RATIO, LEAST_LAMBDA = 1.5, 1e-3
# A component must explain this many times the sampling noise in the sketch, whose squared norm is about 1/n.
EVIDENCE = 2.0
POOR_FIT = 0.1  # A residual of this share of the sketch's norm, if above the noise, shows the wrong shape.
RESOLVED = 2.0  # Standard deviations between two means. Any nearer, and the mixture has one mode for both.


@dataclass(frozen=True, repr=False, eq=False)
class MixtureFit:
    """Σ `weights` N(`means`, `cov`), fitted to `rows` points, of which `sample` is a random few."""

    means: Array
    weights: Array
    cov: Array
    cov_estimated: bool
    rows: int
    sample: Array
    misfit: float
    recovery: Recovery
    path: tuple[PathPoint, ...]

    def pdf(self, x: ArrayLike) -> Array:
        return self.weights @ normal_densities(points("x", x, len(self.cov)), self.means, self.cov)

    @property
    def modes(self) -> int:
        """The number of groups of components with a valley of density between them."""
        return count_modes(self.means, self.pdf)

    @property
    def lam(self) -> float:
        return self.recovery.lam

    @property
    def certificate(self) -> Certificate:
        """η_λ, as a function of a component's mean."""
        return self.recovery.certificate

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """Every reason found not to trust the fit."""
        if not len(self.weights):
            return ("No component stands out at this λ. Use a smaller λ, or a wider covariance.",)
        op, found = self.recovery.op, []
        apart = op.distances(*[op.to_chart(self.means)] * 2) * np.sqrt(2 + op.dim)
        if (closest := apart[np.triu_indices(len(apart), 1)].min(initial=np.inf)) < RESOLVED:
            found.append(
                f"Two means are only {closest:.2g} standard deviations apart, and may be one wider component."
            )
        share = np.sqrt(self.misfit) / np.linalg.norm(self.recovery.y)
        if share > POOR_FIT and self.misfit > 3 * _noise(op, self.rows):
            found.append(
                f"The fit leaves {share:.0%} of the sketch unexplained: the clusters are not Gaussian "
                "with this covariance, or some are missing."
            )
        if not _searchable(op, FULL_SEARCH):
            found.append("The domain is too large to search in full, so the fit is not proven optimal.")
        elif not self.recovery.converged:
            found.append(self.recovery.message)
        return tuple(found)

    def __repr__(self) -> str:
        means = self.means[:, 0] if len(self.cov) == 1 else self.means
        return (
            f"MixtureFit({counted(len(self.weights), 'component')} from {self.rows:,} rows, "
            f"means={brief(means)}, weights={brief(self.weights)}, lam={self.lam:.3g})"
        )


class _Reservoir:
    """A uniform sample of the rows that pass, in random order: those with the smallest random keys."""

    def __init__(self, seed: int) -> None:
        self._rng, self._keys = generator(seed), np.zeros(0)
        self.sample, self.rows = np.zeros((0, 0)), 0

    def add(self, chunk: Array) -> None:
        count("The number of columns in data", chunk.shape[1], most=MAX_COLUMNS)
        keys = self._rng.random(len(chunk))
        entering = keys < (self._keys[-1] if len(self._keys) == SAMPLE_ROWS else 1)
        keys = np.r_[self._keys, keys[entering]]
        kept = np.argsort(keys)[:SAMPLE_ROWS]
        self._keys, self.rows = keys[kept], self.rows + len(chunk)
        self.sample = np.r_[self.sample.reshape(-1, chunk.shape[1]), chunk[entering]][kept]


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
    """The means and weights of a mixture whose components share `cov`, from `m` Fourier moments of `data`.

    `data` is points (n, d), or an iterator over such chunks, which is read once in constant memory. Without
    `cov`, it is estimated from a random sample of an array, or from an iterator's first 4,000 rows.
    The BLASSO proposes components for each λ, and those that explain more than noise are kept; `lam`
    overrides that. It warns of each of the result's `cautions`.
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

        def operator(sample: Array) -> MixtureSketch:
            ends = np.quantile(sample, [STRAY_SHARE, 1 - STRAY_SHARE], axis=0).T
            domain = ends + np.sqrt(np.diag(shared))[:, None] * [-1, 1]
            return MixtureSketch(
                shared, domain, m=MEASUREMENTS_PER_AXIS * dim if m is None else m, rng=drawing
            )

        sketcher, seen, sums = operator(preview.sample), _Reservoir(sampling), np.zeros(1)
        for chunk in stream:
            report(0.2 + 0.5 * seen.rows / max(preview.rows, seen.rows), f"Sketched {seen.rows:,} rows")
            sums = sums + sketcher.wave_sums(chunk, "float32")
            seen.add(chunk)
        op = operator(seen.sample)
        y, places = sums / seen.rows, op.confine(op.to_chart(seen.sample[:CANDIDATES]))
        path = _walk(op, y, places, seen.rows, part(report, 0.7, 0.9))
        start = None
        if lam is None:
            point = _choose(path, seen, shared, clusters)
            lam, start = point.lam, point.recovery.spikes
        candidates = None if _searchable(op, FULL_SEARCH) else places
        chosen = PathPoint.of(
            recover(op, y, lam, "positive", start=start, report=part(report, 0.9, 1), candidates=candidates)
        )
    means, weights = chosen.refit.positions, chosen.refit.amplitudes / (chosen.refit.amplitudes.sum() or 1)
    fit = MixtureFit(
        means, weights, shared, cov is None, seen.rows, seen.sample, chosen.misfit, chosen.recovery, path
    )
    for caution in fit.cautions:
        warnings.warn(caution, ToleranceWarning, stacklevel=3)
    return fit


def _peek(data: ArrayLike | Iterator[ArrayLike], seed: int) -> tuple[Iterable[Array], _Reservoir]:
    """The chunks of `data`, and a sample of as much as can be seen without using it up."""
    preview, stream, first = _Reservoir(seed), chunks(data), []
    for chunk in stream:
        preview.add(chunk)
        if isinstance(data, Iterator):
            first.append(chunk.copy())
            if preview.rows >= SAMPLE_ROWS:
                break
    if not preview.rows:
        raise ValueError("data has no rows. Give at least one point.")
    return chain(first, stream) if first else chunks(data), preview


def _walk(op: Operator, y: Array, places: Array, rows: int, report: Report) -> tuple[PathPoint, ...]:
    """The path, from no components down to the level of the sampling noise."""
    largest = LAMBDA_RATIO * np.abs(op.values(places).conj() @ y).max()
    least = min(max(np.sqrt(1 / rows) / 4, LEAST_LAMBDA), largest / LAMBDA_RATIO**4)
    lams = largest / LAMBDA_RATIO ** np.arange(np.log(largest / least) / np.log(LAMBDA_RATIO))
    path = []
    for recovery in walk(op, y, lams, "positive", report, None if _searchable(op, QUICK_SEARCH) else places):
        path.append(PathPoint.of(recovery))
        if len(recovery.spikes) > MAX_COMPONENTS:
            break
    return tuple(path)


def _choose(path: Sequence[PathPoint], seen: _Reservoir, cov: Array, clusters: int) -> PathPoint:
    """The point whose components each explain more than noise. `clusters` is 0 if `cov` was given."""
    # Clusters that are not quite Gaussian leave a misfit that no λ removes. That is noise too.
    price = max(EVIDENCE / seen.rows, min(point.misfit for point in path))

    def best_of(found: Sequence[PathPoint]) -> PathPoint:
        return best(found, [point.misfit / price + len(point.refit) for point in found])

    def modes(point: PathPoint) -> int:
        return count_modes(point.refit.positions, lambda x: normal_densities(x, seen.sample, cov).sum(axis=0))

    chosen = best_of([point for point in path if len(point.refit)] or path)
    if not clusters:
        return chosen
    # An estimated covariance is a whole cluster's, so components that only shape a cluster are not counted.
    needed, simpler = (
        modes(chosen),
        [point for point in path if clusters <= len(point.refit) < len(chosen.refit)],
    )
    fewest = next((len(point.refit) for point in simpler if modes(point) >= needed), None)
    return best_of([point for point in simpler if len(point.refit) == fewest]) if fewest else chosen


def _searchable(op: Operator, points: int) -> bool:
    return op.dim <= SEARCHED_COLUMNS and within_budget(op) and grid_shape(op).prod() <= points


def _noise(op: Operator, rows: int) -> float:
    """A bound on the expected squared norm of a sketch's sampling error."""
    return (1 + 2 / op.dim) ** (op.dim / 2) / rows
