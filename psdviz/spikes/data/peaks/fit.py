"""Find blurred peaks in a signal or an image, and choose how many."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from psdviz._core.checks import Array, InputError, choice, gappy_array, positive
from psdviz._core.checks import count as whole
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz._core.times import Clock
from psdviz.spikes.data.fitting.inputs import Series, deviations, even_step, series, term_count
from psdviz.spikes.data.fitting.noise import LEAST_MEAN, pilot_deviation
from psdviz.spikes.data.peaks.frame import Frame
from psdviz.spikes.data.peaks.guess import lone_samples, rough_width, strongest_place, without
from psdviz.spikes.data.peaks.model import NARROWEST
from psdviz.spikes.data.peaks.outcome import Outcome
from psdviz.spikes.data.peaks.patch import Patch, Task, WidthPull, fit_patch
from psdviz.spikes.data.peaks.result import PeakFit
from psdviz.spikes.data.peaks.tiles import fit_tiles
from psdviz.spikes.operators.blur import checked_widths
from psdviz.spikes.operators.profiles import SHAPES, Analytic, Measured, Profile

MAX_SAMPLES, MAX_PIXELS, MAX_PEAKS = 1_000_000, 2048 * 2048, 100_000
MAX_WINDOW = 300_000  # Samples that are refitted at once.
LEAST_SAMPLES, MAX_DEGREE = 5, 3
SAMPLED = 0.8  # A peak that is this many samples wide cannot show in one alone.
# A given width is doubted if the data want another by this share, and by this many standard errors.
OTHER_WIDTH, SURELY = 0.02, 5.0


@one_blas_thread
def fit_peaks(
    y: ArrayLike,
    x: ArrayLike | None = None,
    *,
    shape: str | ArrayLike = "gaussian",
    width: float | None = None,
    noise: str = "gaussian",
    count: int | None = None,
    lam: float | None = None,
    background: bool | int | None = True,
    sigma: ArrayLike | None = None,
    progress: Progress = None,
) -> PeakFit:
    """Find peaks of one shape in a signal or an image, even those that show as one, and choose how many.

    The BLASSO on `Blur` proposes positions, they are refitted by maximum likelihood, and a peak is kept if
    it explains more than noise would. Large data are cut into overlapping tiles.

    Parameters
    ----------
    y : array_like, shape (n,) or (rows, columns)
        A signal, or an image whose pixel [i, j] is centred on (x, y) = (j, i). Peaks point upwards.
        NaN and masked values are left out.
    x : array_like of shape (n,), optional
        Where a signal was sampled, in any order and at any spacing. By default 0, 1, 2, …
        Dates count in days, and durations in seconds.
    shape : {"gaussian", "lorentzian"} or array_like, default "gaussian"
        In an image, a named shape is the product of one along each axis, integrated over each pixel. An
        array is a measured response at the data's spacing, whose middle marks a peak's position.
    width : float, optional
        A Gaussian's standard deviation, or a Lorentzian's half-width at half its height, in units of `x`
        or in pixels. By default it is estimated.
    noise : {"gaussian", "poisson"}, default "gaussian"
        "poisson" is for counts.
    count : int, optional
        Fit this many peaks, instead of choosing their number.
    lam : float, optional
        Use this λ, in units of y/sigma, instead of choosing one.
    background : bool or int, default True
        True fits a smooth background, and False none. A whole number from 0 to 3 is a polynomial's degree.
    sigma : float or array_like of y's shape, optional
        For Gaussian noise, the error of each value, up to a common factor.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    PeakFit
        The positions and areas, with their standard errors.

    Warns
    -----
    ToleranceWarning
        For each of the result's `cautions`.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.stats import norm
    >>> from psdviz.spikes import fit_peaks
    >>> x = np.linspace(0, 50, 500)
    >>> y = np.random.default_rng(0).normal(5 * norm.pdf(x, 20) + 3 * norm.pdf(x, 21.5) + 1, 0.005)
    >>> fit = fit_peaks(y, x)  # one hump
    >>> fit.positions.ravel().round(1).tolist(), round(fit.width, 1)
    ([20.0, 21.5], 1.0)
    """
    frame, record = _checked_frame(y, x, sigma, noise)
    gaps = np.isinf(frame.sigma)
    free = width is None and isinstance(shape, str)
    count = term_count(count, MAX_PEAKS, (frame.y.size - 3) // (frame.dim + 1))
    lam, degree = lam if lam is None else positive("lam", lam), _order_of(background)
    with reporting(progress) as report:
        given, lone = np.where(gaps, np.nan, frame.y), lone_samples(frame) & ~gaps
        first = _first_width(frame, lone, part(report, 0, 0.03)) if free else width
        profile = _profile(frame, record, shape, first)
        lone &= ndimage.maximum_filter1d(np.gradient(frame.axes[0]), 3) < profile.widths[0] / SAMPLED
        frame = without(frame, lone)
        if noise == "poisson":
            blurred = ndimage.gaussian_filter(
                frame.y, np.minimum(0.7 * profile.widths / frame.steps, 8)[::-1]
            )
            frame = replace(frame, sigma=np.where(gaps, np.inf, pilot_deviation(blurred)))
        task = Task(profile, free, degree, count, lam)
        outcome, pilot = _fit(frame, task, part(report, 0.03, 1))

    def as_given(values: Array) -> Array:
        return values[np.argsort(np.argsort(record.t, kind="stable"))] if record else values

    peaks, fitted = outcome.peaks[np.lexsort(outcome.peaks.places.T[::-1])], as_given(outcome.fitted)
    found = np.nan if free and not len(peaks) else float(outcome.profile.widths.mean())
    return PeakFit(
        recovery=outcome.recovery,
        path=outcome.path,
        y=as_given(given),
        left_out=as_given(lone),
        sigma=np.where(as_given(gaps), np.inf, np.sqrt(np.maximum(fitted, LEAST_MEAN)))
        if noise == "poisson"
        else as_given(frame.sigma),
        fitted=fitted,
        noise=noise,
        quality=outcome.quality,
        missing=record.missing if record else int(gaps.sum()),
        clock=record.clock if record else Clock(),
        x=as_given(frame.axes[0]) if frame.dim == 1 else None,
        positions=peaks.places,
        position_errors=peaks.errors[:, :-1],
        amplitudes=peaks.areas,
        amplitude_errors=peaks.errors[:, -1],
        width=found,
        width_error=found * outcome.width_error if free else None,
        background=as_given(outcome.background),
        profile=outcome.profile,
        mosaic=outcome.mosaic,
        likelier_width=None if width is None else _likelier_width(pilot),
    ).warned()


def _fit(frame: Frame, task: Task, report: Report) -> tuple[Outcome, Patch]:
    """The whole fit, and that of one window: all of a small frame, or the part round the strongest peak."""
    widths, price = task.profile.widths, task.odds(frame).level() ** 2
    small = frame.is_small(widths)
    window = frame if small else frame.around(strongest_place(frame, widths.mean()), widths)
    if window.y.size > MAX_WINDOW:
        raise InputError(
            f"The peaks are {(widths / frame.steps).mean():.3g} samples wide, so {window.y.size:,} "
            f"samples would be fitted at once, above the limit of {MAX_WINDOW:,}. Bin the samples first.",
            "width",
        )
    if small:
        patch = fit_patch(frame, task, price, report)
        return Outcome.of(patch, task.count), patch
    share = min(4 * window.y.size / frame.y.size, 0.5)
    order = task.order if task.free or task.order is not None else 3
    pilot = fit_patch(window, replace(task, count=None, lam=None, order=order), price, part(report, 0, share))
    return fit_tiles(frame, task, pilot, part(report, share, 1)), pilot


def _first_width(frame: Frame, lone: Array, report: Report) -> float:
    """If nothing stands out but the lone samples, they are the peaks."""
    width, sure = rough_width(without(frame, lone), report)
    return width if sure or not lone.any() else rough_width(frame, report)[0]


def _likelier_width(patch: Patch) -> float | None:
    if not len(patch.estimate.terms):
        return None
    pull = WidthPull.of(patch.model, patch.estimate)
    if not abs(pull.score) > max(SURELY * np.sqrt(pull.information), OTHER_WIDTH * pull.information):
        return None
    return float(patch.profile.widths.mean() * np.exp(np.clip(pull.score / pull.information, -1, 1)))


def _checked_frame(
    y: ArrayLike, x: ArrayLike | None, sigma: ArrayLike | None, noise: str
) -> tuple[Frame, Series | None]:
    """The frame, and a signal's samples in the order given."""
    whole("The number of values in y", getattr(y, "size", 1), least=0, most=MAX_PIXELS)
    values = gappy_array("y", y).squeeze()
    whole("The number of values in y", values.size, least=0, most=MAX_PIXELS)
    if values.ndim not in (1, 2) or min(values.shape) < LEAST_SAMPLES:
        raise InputError(
            f"y must be a signal or a grey image, with at least {LEAST_SAMPLES} samples on each axis, but "
            f"has shape {values.shape}. Give one frame and one colour at a time.",
            "y",
        )
    if values.ndim == 2:
        if x is not None:
            raise InputError("x is for a signal. An image’s positions are in pixels, so leave it out.", "x")
        pixels = tuple(np.arange(size, dtype=float) for size in values.shape[::-1])
        errors = deviations(values, sigma, noise)
        # A missing pixel has no weight. Its nearest neighbour's value stands in for the first look.
        gaps = np.isnan(errors)
        nearest = (
            ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
            if gaps.any()
            else ()
        )
        return Frame(pixels, values[tuple(nearest)].copy(), np.where(gaps, np.inf, errors), noise), None
    record = series("x", np.arange(len(values)) if x is None else x, values, sigma, noise, MAX_SAMPLES)
    places, values, errors = record.t, record.y, record.sigma
    if len(np.unique(places)) < LEAST_SAMPLES:
        raise InputError(f"x must hold at least {LEAST_SAMPLES} different values. Give more samples.", "x")
    order = np.argsort(places, kind="stable")
    return Frame((places[order],), values[order], errors[order], noise), record


def _order_of(background: bool | int | None) -> int | None:
    if background is None or isinstance(background, bool | np.bool_):
        return None if background else 0
    return 1 + whole("background", background, least=0, most=MAX_DEGREE)


def _profile(frame: Frame, record: Series | None, shape: str | ArrayLike, width: float | None) -> Profile:
    if not isinstance(shape, str):
        checked_widths(width, frame.dim, named=False)
        if not (step := even_step(np.sort(record.times[np.isfinite(record.times)])) if record else 1.0):
            raise InputError("A measured shape needs evenly spaced x. Check for missing rows.", "shape")
        return Measured(shape, np.full(frame.dim, step))
    choice("shape", shape, SHAPES)
    given, step = positive("width", width), float(np.median(np.diff(np.unique(frame.axes[0]))))
    if not NARROWEST / 2 * step <= given <= frame.lengths.max():
        raise InputError(
            f"width is {given:g}, but the samples are {step:.3g} apart and span {frame.lengths.max():.3g}. "
            "It must lie between a fifth of their spacing and their span.",
            "width",
        )
    return Analytic(shape, np.full(frame.dim, given), frame.steps if frame.dim == 2 else None)
