"""The first density of a train. A point starts a moment later, as the Gaussian that it has become."""

import numpy as np
from scipy import linalg, special

from psdviz._core.checks import Array
from psdviz.psd import trains
from psdviz.psd.kernel import kernel
from psdviz.psd.trains import Train
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import NORMAL_START, InputError
from psdviz.sde.grid.start import NARROWEST
from psdviz.sde.trains import cross
from psdviz.sde.trains.cells import RESOLVED, EvenCells
from psdviz.sde.trains.density import Density
from psdviz.sde.trains.integration import Aims
from psdviz.sde.trains.law import TrainLaw

LINEAR_STEPS = 16
# A correlation matrix with a smaller eigenvalue belongs to a law that no train can hold.
THINNEST = 3e-3


def first_state(sde: SDE, latest: float, aims: Aims) -> tuple[float, Density]:
    """A time, at most `latest`, and the density then."""
    if isinstance(sde.initial, TrainLaw) and sde.initial.model.is_whole:
        return 0.0, _squared(sde.initial, aims.rounding)
    if not all(isinstance(law, Normal | Point) for _, law in sde.initial.parts()):
        raise InputError(
            "Above three dimensions, the start must be a Normal, a Point, a Mixture of those, or a whole law "
            "from solve or stationary.",
            "initial",
        )
    t, parts = _gaussians(sde, latest, aims.accuracy / 3)
    return t, _mixed(parts, aims.tail, aims.roughness, aims.rounding)


def _squared(law: TrainLaw, rounding: float) -> Density:
    model, scales = law.model, law._frame.scales(0.0)
    cells = tuple(map(EvenCells, law.from_model(np.zeros(law.dim)), scales, map(len, model.axes)))
    # A square is narrower than its root, so it gets finer cells.
    finer = tuple(EvenCells.covering(one.low, one.high, one.step / 1.3) for one in cells)
    rows = [
        kernel((new.x - one.low) / one.step, *pair)
        for one, new, *pair in zip(cells, finer, model.axes, model.etas, strict=True)
    ]
    points = nearest_cells(finer, law.rvs(100, rng=0))
    train = cross.cross(
        trains.mapped(model.cores, rows), cross.square, points, rounding / 5, TRAIN_BUDGET.rank
    )
    return Density(finer, trains.scaled(train, 1 / trains.marginals(train)[0].sum()))


def _gaussians(sde: SDE, latest: float, accuracy: float) -> tuple[float, list[tuple[float, Normal]]]:
    """A time, at most `latest`, at which the law is a mixture of these to within `accuracy`."""
    parts, t = sde.initial.parts(), latest
    if not any(isinstance(law, Point) for _, law in parts):
        return 0.0, parts
    while True:
        found = [_linearised(sde, law, t) for _, law in parts]
        if max(error for _, _, error in found) <= accuracy or t < 1e-9 * latest:
            return t, [
                (weight, _normal(mean, cov)) for (weight, _), (mean, cov, _) in zip(parts, found, strict=True)
            ]
        t /= 3


def _mixed(parts: list[tuple[float, Normal]], tail: float, roughness: float, rounding: float) -> Density:
    means, stds = (np.array([getattr(law, name) for _, law in parts]) for name in ("mean", "std"))
    if (stds < NARROWEST * np.abs(means)).any():
        raise InputError(
            "The start is too narrow for floating-point numbers. Measure from its mean.", "initial"
        )
    # Along a line of cells, a law is only as wide as it is given all the other axes.
    narrowest = np.min(
        [law.std / np.sqrt(np.linalg.inv(_correlation(law.cov)).diagonal()) for _, law in parts], axis=0
    )
    steps = narrowest * RESOLVED * np.pi / special.erfcinv(roughness**2)
    reach = -special.ndtri(tail) * stds + 2 * steps
    cells = tuple(map(EvenCells.covering, (means - reach).min(axis=0), (means + reach).max(axis=0), steps))
    each = [trains.scaled(_gaussian(law, cells, rounding), weight) for weight, law in parts]
    return Density(cells, trains.summed(each))


def nearest_cells(cells: tuple[EvenCells, ...], x: Array) -> Array:
    places = [
        np.rint((column - one.low) / one.step).clip(0, one.count - 1)
        for one, column in zip(cells, x.T, strict=True)
    ]
    return np.column_stack(places).astype(int)


def _gaussian(law: Normal, cells: tuple[EvenCells, ...], rounding: float) -> Train:
    scores = [(one.x - mean) / std for one, mean, std in zip(cells, law.mean, law.std, strict=True)]
    precision = np.linalg.inv(_correlation(law.cov))
    first, second = np.nonzero(np.triu(np.abs(precision) > 1e-10))
    if len(first) == law.dim:
        train = [np.exp(-np.minimum(z * z / 2, 200))[None, :, None] for z in scores]
    else:
        factors = [z[:, None] ** ((first == a) * 1 + (second == a)) for a, z in enumerate(scores)]
        exponent = trains.of_products(-precision[first, second] / (1 + (first == second)), factors)
        points = nearest_cells(cells, law.rvs(100, rng=0))
        train = cross.cross(exponent, cross.exponential, points, rounding / 5, TRAIN_BUDGET.rank)
    return Density(cells, train).normalised().train


def _linearised(sde: SDE, law: Normal | Point, t: float) -> tuple[Array, Array, float]:
    """The mean and covariance at t, and about the CDF error of calling the law Gaussian."""
    dim, dt = sde.dim, t / LINEAR_STEPS
    mean, cov = (law.x, np.zeros((dim, dim))) if isinstance(law, Point) else (law.mean, law.cov)
    diffusion = sde.noise_terms.diffusion_at(mean, 0.0)
    probes = np.sqrt(cov.diagonal() + 2 * t * diffusion.diagonal())
    probes = np.where(probes > 0, probes, 1e-3 * probes.max() or 1.0) / 10

    def jacobian(x: Array, time: float) -> Array:
        ahead, behind = (sde.drift_at(x + way * np.diag(probes), time) for way in (1, -1))
        return np.nan_to_num((ahead - behind).T / (2 * probes))

    for time in dt * (np.arange(LINEAR_STEPS) + 0.5):
        middle = mean + dt / 2 * sde.drift_at(mean, time)[0]
        slopes = jacobian(middle, time)
        # Van Loan's exponential gives the flow, and the covariance that the noise adds along it.
        blocks = linalg.expm(dt * np.block([[-slopes, 2 * diffusion], [0 * slopes, slopes.T]]))
        flow = blocks[dim:, dim:].T
        mean, cov = mean + dt * sde.drift_at(middle, time)[0], flow @ (cov @ flow.T + blocks[:dim, dim:])
    if not np.isfinite(cov).all() or np.abs(np.linalg.eigvals(slopes)).max() * t > 0.3:
        return mean, cov, np.inf
    offsets = _normal(mean, cov).rvs(200, rng=0) - mean
    bend = sde.drift_at(mean + offsets, t) - sde.drift_at(mean, t) - offsets @ jacobian(mean, t).T
    return (
        mean,
        cov,
        float(np.nan_to_num(0.15 * t * np.abs(bend).mean(axis=0) / offsets.std(axis=0), nan=np.inf).max()),
    )


def _normal(mean: Array, cov: Array) -> Normal:
    if not (cov.diagonal() > 0).all() or np.linalg.eigvalsh(_correlation(cov))[0] < THINNEST:
        raise InputError(
            "From this point the noise hardly spreads the law in some direction, so it is too thin to hold.",
            "initial",
            ["add noise", NORMAL_START],
        )
    return Normal(mean, cov=(cov + cov.T) / 2)


def _correlation(cov: Array) -> Array:
    return cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal()))
