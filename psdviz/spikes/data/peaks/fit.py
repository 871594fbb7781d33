"""Find peaks in a signal or an image, and choose their number, shape, widths, background and noise."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from psdviz._core.checks import Array, InputError, choice, gappy_array, number, positive
from psdviz._core.checks import count as whole
from psdviz._core.messages import Term
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz._core.times import Clock
from psdviz.spikes.data.fitting.inputs import Series, deviations, even_places, saturated, series, term_count
from psdviz.spikes.data.fitting.outcome import as_asked
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.scatter import Scatter
from psdviz.spikes.data.fitting.terms import OWN, SHARED
from psdviz.spikes.data.peaks import shapes
from psdviz.spikes.data.peaks.background import STIFFNESS, Background
from psdviz.spikes.data.peaks.catalogue import Pull
from psdviz.spikes.data.peaks.frame import Readings
from psdviz.spikes.data.peaks.model import MAX_PEAKS, NARROWEST, PeakOptions
from psdviz.spikes.data.peaks.posing import PeakPosing
from psdviz.spikes.data.peaks.result import PeakFit
from psdviz.spikes.data.peaks.survey import Bumps, bridged, lone_samples, strongest_place, survey
from psdviz.spikes.data.peaks.tiles import fit_tiles
from psdviz.spikes.data.peaks.window import Found, search_window
from psdviz.spikes.operators.blur import checked_widths
from psdviz.spikes.operators.profiles import Measured

MAX_SAMPLES, MAX_PIXELS, MAX_COUNT = 1_000_000, 2048 * 2048, 100_000
MAX_WINDOW = 300_000  # Samples that are refitted at once.
# A signal of up to so many bumps, and bumps × samples, is fitted in one piece, however narrow they are.
FEW_BUMPS, SMALL_FIT = 30, 6e5
LEAST_TILE = (4.0, 1.0)  # Tiles are cut as for peaks of at least so many samples' width.
LEAST_SAMPLES, MAX_DEGREE = 5, 3
SAMPLED = 0.8  # A peak that is this many samples wide cannot show in one alone.
FAITHFUL = 1e-4  # The share of an image's range to which any model of its pixels can be trusted.
# A given width is doubted if the data want another by this share, and by this many standard errors.
OTHER_WIDTH, SURELY = 0.02, 5.0
WIDTHS = {None: (SHARED, OWN), "one": (SHARED,), "many": (OWN,)}
SIGNS = {None: (1, -1), "positive": (1,), "negative": (-1,), "both": (1, -1)}


@one_blas_thread
def fit_peaks(
    y: ArrayLike,
    x: ArrayLike | None = None,
    *,
    shape: str | ArrayLike | None = None,
    width: float | None = None,
    widths: str | None = None,
    sign: str | None = None,
    noise: str | None = None,
    count: int | None = None,
    lam: float | None = None,
    background: bool | int | None = True,
    sigma: ArrayLike | None = None,
    gain: float | None = None,
    offset: float | None = None,
    progress: Progress = None,
) -> PeakFit:
    """Find the peaks in a signal or an image, even those that show as one.

    What is not given is chosen from the data: the number of peaks, their shape and sign, one width or many,
    the background and the noise. Each must explain more than noise would. Large data are cut into tiles.

    Parameters
    ----------
    y : array_like, shape (n,) or (rows, columns)
        A signal, or an image whose pixel [i, j] is centred on (x, y) = (j, i). NaN, masked and saturated
        values are left out.
    x : array_like of shape (n,), optional
        Where a signal was sampled, in any order and at any spacing. By default 0, 1, 2, …
        Dates count in days, and durations in seconds.
    shape : str or array_like, optional
        For a signal "gaussian", "lorentzian", "voigt", "pseudo-voigt", "tailed", "fronting" or "flexible";
        for an image "gaussian", "moffat", "flexible" or "lorentzian". An array is a measured response at
        the data's spacing, whose middle marks a peak's position.
    width : float, optional
        The width of every peak, in units of `x` or in pixels: a Lorentzian's half-width at half its height,
        and otherwise the σ of the Gaussian core.
    widths : {"one", "many"}, optional
        Estimate one width for all peaks, or one for each.
    sign : {"positive", "negative", "both"}, optional
        Which way the peaks point.
    noise : {"gaussian", "poisson", "camera", "red"}, optional
        Independent and of one size; counts; of variance a + b · mean; or, in a signal, correlated.
    count : int, optional
        Fit this many peaks.
    lam : float, optional
        Fit the peaks that the BLASSO finds at this λ, in units of y/sigma.
    background : bool or int, default True
        True chooses a background, and False fits none. A whole number from 0 to 3 is a polynomial's degree.
    sigma : float or array_like of y's shape, optional
        The error of each value, up to a common factor.
    gain, offset : float, optional
        A camera's units for each photon, and its reading in the dark. Either means camera noise.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    PeakFit
        The positions, widths and areas, with their standard errors.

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
    >>> fit.positions.ravel().round(1).tolist(), round(fit.width, 1), fit.shape
    ([20.0, 21.5], 1.0, 'gaussian')
    """
    given, record = _checked_frame(y, x, sigma, noise)
    count = term_count(count, MAX_COUNT, (int(np.isfinite(given.sigma).sum()) - 3) // (given.dim + 1))
    lam = lam if lam is None else positive("lam", lam)
    task = _task(given, record, shape, width, widths, sign, background)
    scatter = _scatter(given, noise, sigma, gain, offset)
    gaps, counts = np.isinf(given.sigma), scatter.kind == "poisson"
    with reporting(progress) as report:
        clipped = saturated(np.where(gaps, np.nan, given.y))
        lone, bumps = _first_look(given, task.width, counts, part(report, 0, 0.03))
        frame = _without(bridged(given, lone), lone | clipped)
        found, pilot = _fit(
            frame, replace(task, rough=bumps.tallest), scatter, bumps, lam, count, part(report, 0.03, 1)
        )
    peaks, judged = found.peaks, np.arange(given.y.size).reshape(given.y.shape)
    arrays = [np.where(gaps, np.nan, given.y), lone, found.background, found.fitted, found.deviation]
    if record:  # Back to the samples that were given, in their order.
        (places,), out, order = given.axes, lone | clipped, np.argsort(record.t, kind="stable")
        smooth, fitted, deviation = (np.interp(places, frame.axes[0], each) for each in arrays[2:])
        smooth[~out], fitted[~out], deviation[~out] = arrays[2:]
        fitted[out] = smooth[out] + peaks.terms.sizes[:, 0] @ found.model.shape.on_grid(
            [places[out]], peaks.terms.places
        )
        arrays, judged = (
            [each[np.argsort(order)] for each in (*arrays[:2], smooth, fitted, deviation)],
            order[~out],
        )
    return PeakFit(
        y=arrays[0],
        left_out=arrays[1],
        background=arrays[2],
        fitted=arrays[3],
        sigma=arrays[4],
        judged=judged,
        quality=found.quality,
        certifier=found.certifier,
        missing=record.missing if record else int(gaps.sum()),
        saturated=int(clipped.sum()),
        clock=record.clock if record else Clock(),
        x=record.t if record else None,
        peaks=peaks[np.lexsort(peaks.terms.places.T[given.dim - 1 :: -1])],
        model=found.model,
        tiles=found.tiles,
        gain=scatter.gain,
        likelier_width=None if width is None else _likelier_width(pilot, width),
    ).warned()


def _first_look(frame: Readings, width: float | None, counts: bool, report: Report) -> tuple[Array, Bumps]:
    """The samples too narrow for a peak, and the bumps. If only the former stand out, they are the peaks."""
    lone = lone_samples(frame, counts)
    bumps = (
        survey(bridged(frame, lone), counts, report)
        if width is None or frame.dim == 1
        else Bumps(np.zeros(0), width)
    )
    if width is None and not len(bumps.widths) and lone.any():
        bumps = survey(frame, counts, report)
    if width is not None:
        bumps = Bumps(np.full(len(bumps.widths), width), width)
    return lone & (ndimage.maximum_filter1d(np.gradient(frame.axes[0]), 3) < bumps.tallest / SAMPLED), bumps


def _without(frame: Readings, out: Array) -> Readings:
    if frame.dim == 2:
        return replace(frame, sigma=np.where(out, np.inf, frame.sigma))
    return Readings((frame.axes[0][~out],), frame.y[~out], frame.sigma[~out])


def _fit(
    frame: Readings,
    task: PeakOptions,
    scatter: Scatter,
    bumps: Bumps,
    lam: float | None,
    count: int | None,
    report: Report,
) -> tuple[Found, Estimate]:
    """The whole fit, and that of one window: all of a small frame, or the part round the strongest peak."""
    widths = bumps.widths if len(bumps.widths) else np.array([bumps.tallest])
    usual = widths[widths <= STIFFNESS * np.median(widths)]  # Far broader bumps are the background's.
    width = max(
        np.quantile(usual, 0.75 if frame.dim == 1 else 0.5), LEAST_TILE[frame.dim - 1] * frame.spacing
    )
    few = frame.dim == 1 and len(widths) <= FEW_BUMPS and (len(widths) + 3) * frame.y.size <= SMALL_FIT
    small = frame.is_small(width) or (few and (count or 0) <= MAX_PEAKS)
    window = (
        frame
        if small
        else frame.around(strongest_place(frame, scatter.kind == "poisson", bumps.tallest), width)
    )
    if window.y.size > MAX_WINDOW:
        raise InputError(
            f"The peaks are {width / frame.steps.mean():.3g} samples wide, so {window.y.size:,} "
            f"samples would be fitted at once, above the limit of {MAX_WINDOW:,}. Bin the samples first.",
            "width",
        )
    share = 0.9 if small else min(4 * window.y.size / frame.y.size, 0.5)
    search, estimate = search_window(window, task, scatter, widths.min(), part(report, 0, share))
    if search.scatter.is_belied(estimate.residuals, estimate.mean):
        return _fit(frame, task, replace(scatter, kind=None, presumed=False), bumps, lam, count, report)
    if not small:
        return fit_tiles(frame, scatter, estimate, width, lam, count, part(report, share, 1)), estimate
    estimate, posing, quality = as_asked(
        replace(search, report=part(report, share, 1)), estimate, PeakPosing.of, lam, count
    )
    return Found.of(estimate, posing, quality), estimate


def _likelier_width(estimate: Estimate, width: float) -> float | None:
    if not len(estimate.terms):
        return None
    pull = Pull.of(estimate, [len(estimate.model.frame.axes)])  # type: ignore[attr-defined]
    score, information = pull.score.item(), pull.information.item()
    if not abs(score) > max(SURELY * np.sqrt(information), OTHER_WIDTH * information):
        return None
    return float(width * np.exp(np.clip(score / information, -1, 1)))


def _checked_frame(
    y: ArrayLike, x: ArrayLike | None, sigma: ArrayLike | None, noise: str | None
) -> tuple[Readings, Series | None]:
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
    if values.ndim == 1:
        record = series("x", np.arange(len(values)) if x is None else x, values, sigma, noise, MAX_SAMPLES)
        if len(np.unique(record.t)) < LEAST_SAMPLES:
            raise InputError(
                f"x must hold at least {LEAST_SAMPLES} different values. Give more samples.", "x"
            )
        order = np.argsort(record.t, kind="stable")
        return Readings((record.t[order],), record.y[order], record.sigma[order]), record
    if x is not None:
        raise InputError("x is for a signal. An image’s positions are in pixels, so leave it out.", "x")
    if noise == "red":
        raise InputError("Red noise is for a signal. Choose another noise for an image.", "noise")
    errors = deviations(values, sigma, noise)
    if (gaps := np.isnan(errors)).any():  # They have no weight, but the first look needs some value.
        values = values[
            tuple(ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True))
        ]
    pixels = tuple(np.arange(size, dtype=float) for size in values.shape[::-1])
    return Readings(pixels, values.copy(), np.where(gaps, np.inf, errors)), None


def _task(
    frame: Readings,
    record: Series | None,
    shape: str | ArrayLike | None,
    width: float | None,
    widths: str | None,
    sign: str | None,
    background: bool | int | None,
) -> PeakOptions:
    if widths is not None and choice("widths", widths, ("one", "many")) == "many" and width is not None:
        raise InputError(
            [Term("width", "a given width"), " gives all peaks one width, so leave it out to estimate many."],
            "width",
        )
    if sign is not None:
        choice("sign", sign, ("positive", "negative", "both"))
    if shape is None or isinstance(shape, str):
        candidates = shapes.named(frame.dim, shape and choice("shape", shape, shapes.names_for(frame.dim)))
        width = None if width is None else _checked_width(frame, width)
    else:
        checked_widths(width, frame.dim, named=False)
        even = even_places(np.sort(record.times[np.isfinite(record.times)])) if record else frame.axes[0]
        if even is None:
            raise InputError("A measured shape needs evenly spaced x. Check for missing rows.", "shape")
        measured = shapes.MeasuredShape(Measured(shape, np.full(frame.dim, np.ptp(even) / (len(even) - 1))))
        candidates, width = (measured,), measured.width
    if background is None or isinstance(background, bool | np.bool_):
        given = None if background else Background(0)
    else:
        given = Background(1 + whole("background", background, least=0, most=MAX_DEGREE))
    ties = WIDTHS["one" if width else widths]
    return PeakOptions(
        candidates, ties, width, SIGNS[sign], given, frame.lengths, frame.spacing, mixed=sign == "both"
    )


def _checked_width(frame: Readings, width: float) -> float:
    given = positive("width", width)
    if not NARROWEST / 2 * frame.spacing <= given <= frame.lengths.max():
        raise InputError(
            f"width is {given:g}, but the samples are {frame.spacing:.3g} apart and span "
            f"{frame.lengths.max():.3g}. It must lie between a fifth of their spacing and their span.",
            "width",
        )
    return given


def _scatter(
    frame: Readings, noise: str | None, sigma: ArrayLike | None, gain: float | None, offset: float | None
) -> Scatter:
    if gain is not None or offset is not None:
        if noise not in (None, "camera") or sigma is not None:
            raise InputError(
                [
                    "gain and offset are for camera noise, so leave ",
                    Term("sigma"),
                    " and any other noise out.",
                ],
                "gain",
            )
        noise = "camera"
    return Scatter(
        frame.y,
        frame.sigma,
        noise,
        grows=sigma is None,
        smoothed=True,
        gain=None if gain is None else positive("gain", gain),
        offset=None if offset is None else number("offset", offset),
        faithful=FAITHFUL * (frame.dim == 2),
    ).presuming()
