"""Fit a sum of sinusoids, and choose how many."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, gappy_array, positive
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.data.fitting.criterion import Criterion, Odds
from psdviz.spikes.data.fitting.inputs import Series, even_step, series, term_count
from psdviz.spikes.data.fitting.refit import FINE, refit
from psdviz.spikes.data.fitting.result import Quality
from psdviz.spikes.data.fitting.search import Search
from psdviz.spikes.data.fitting.weighted import Weighted
from psdviz.spikes.data.tones.beyond import MAX_CYCLES, tone_beyond
from psdviz.spikes.data.tones.model import Sinusoids
from psdviz.spikes.data.tones.result import ToneFit
from psdviz.spikes.operators.base import MAX_MEASUREMENTS
from psdviz.spikes.operators.tones import Tones

MAX_TONES = 60
LEAST_TIMES = 5
DENSEST = 10.0  # By default the search ends at this many times the Nyquist frequency of the mean gap.
PROPOSED = 0.5  # The number of tones that noise alone proposes at the path's last λ.
ROOM = 4  # In cycles within the record, how far a widened search goes past the tone that it is for.
# Times between these many steps off an even grid are also tried on it.
ON_GRID, OFF_GRID = 1e-6, 0.5
CLEARLY_BETTER = 10.0  # In −2 log-likelihood.

# From times and the highest frequency to a fit of the values, and its criterion: the lower, the better.
Fitting: TypeAlias = Callable[[Array, float | None, Report], tuple[ToneFit, float]]


@one_blas_thread
def fit_tones(
    t: ArrayLike,
    y: ArrayLike,
    *,
    count: int | None = None,
    lam: float | None = None,
    sigma: ArrayLike | None = None,
    max_frequency: float | None = None,
    progress: Progress = None,
) -> ToneFit:
    """Fit a sum of tones, y ≈ c + Σ a cos(2π f t + φ), and choose how many it has.

    Complex `y` is fitted by c + Σ a exp(i (2π f t + φ)), with signed frequencies. The BLASSO on `Tones`
    proposes frequencies for each λ, least squares refits them, and a tone is kept if it explains more
    than noise would.

    Parameters
    ----------
    t, y : array_like, shape (n,)
        The times, in any order and at any spacing, and the real or complex values measured at them.
        Dates count in days, and durations in seconds. NaN and masked samples are left out.
    count : int, optional
        Fit this many tones, instead of choosing their number.
    lam : float, optional
        Use this λ, in units of y/sigma, instead of choosing one.
    sigma : float or array_like of shape (n,), optional
        The error of each value, up to a common factor. The fit weights by 1/sigma.
    max_frequency : float, optional
        The highest frequency sought, in cycles per unit of `t`. By default half a cycle in the median gap
        between the times, and more if uneven times show a higher tone.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    ToneFit
        The frequencies, amplitudes and phases, with their standard errors.

    Warns
    -----
    ToleranceWarning
        For each of the result's `cautions`.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import fit_tones
    >>> t = np.arange(200) / 100
    >>> y = np.random.default_rng(0).normal(np.cos(2 * np.pi * 7 * t) + np.sin(2 * np.pi * 7.4 * t), 0.02)
    >>> fit_tones(t, y).frequencies.round(1).tolist()  # closer than the Fourier transform's bins
    [7.0, 7.4]
    """
    given = series("t", t, gappy_array("y", y, allow_complex=True), sigma, "gaussian", MAX_MEASUREMENTS)
    t, y = given.t, given.y
    if len(times := np.unique(t)) < LEAST_TIMES:
        raise InputError(
            f"t must hold at least {LEAST_TIMES} different times to fit tones. Give more samples.", "t"
        )
    is_complex = np.iscomplexobj(y)
    count = term_count(count, MAX_TONES, (len(times) - 1) * (1 + is_complex) // 3)
    fitting = partial(_fit, given=given, count=count, lam=lam)
    with reporting(progress) as report:
        fit = _on_likelier_times(fitting, t, max_frequency, part(report, 0, 0.7))
        if max_frequency is None:
            fit = _widened(fitting, fit, part(report, 0.7, 1))
        report(1, "Done")
    return fit.warned()


def _on_likelier_times(fitting: Fitting, t: Array, max_frequency: float | None, report: Report) -> ToneFit:
    """On `t`, or on even times of which it is a rounded or jittered record. Such errors give false tones."""
    places = np.argsort(np.argsort(t)) - (len(t) - 1) / 2
    step = places @ (t - t[0]) / (places @ places)
    even = t[0] + (np.mean(t - t[0]) + step * places)
    past_grid = max_frequency is not None and positive("max_frequency", max_frequency) > 0.5 / step
    if past_grid or not ON_GRID < np.abs(t - even).max() / step < OFF_GRID:
        return fitting(t, max_frequency, report)[0]
    as_given, score = fitting(t, max_frequency, part(report, 0, 0.5))
    on_grid, grid_score = fitting(even, max_frequency, part(report, 0.5, 1))
    if not grid_score < score - CLEARLY_BETTER:
        return as_given
    # On the grid, a higher tone would pass for its alias.
    hidden = tone_beyond(t, on_grid.residuals, on_grid.sigma, 0.5 / step, on_grid.frequencies)
    return as_given if hidden else on_grid


def _widened(fitting: Fitting, fit: ToneFit, report: Report) -> ToneFit:
    """With each new tone that its residuals show above the frequencies sought."""
    span, left = np.ptp(fit.t), 1.0
    while fit._beyond and fit._beyond.is_new and abs(fit._beyond.frequency) * span + ROOM < MAX_CYCLES:
        highest = abs(fit._beyond.frequency) + ROOM / span
        fit, left = fitting(fit.t, highest, part(report, 1 - left, 1 - left / 2))[0], left / 2
    return fit


def _fit(
    t: Array,
    max_frequency: float | None,
    report: Report,
    given: Series,
    count: int | None,
    lam: float | None,
) -> tuple[ToneFit, float]:
    y, errors = given.y, given.sigma
    (highest, nyquist), is_complex = _highest(np.unique(t), max_frequency), np.iscomplexobj(y)
    plain, level = Tones(t, (-highest, highest)), np.average(y, weights=(errors.min() / errors) ** 2)
    # Weights of mean square 1 keep the features' norm at 1, and λ in units of y/sigma.
    gain = np.sqrt(np.mean(errors**-2.0))
    op = Weighted(plain, 1 / (gain * errors), np.ones((1, len(t))))
    model = Sinusoids(plain, y, errors, level, wraps=nyquist)
    odds = Odds((np.ptp(op.box) / (2 - is_complex),), sizes=2)
    criterion = Criterion(odds.level() ** 2, count)
    search = Search(
        op,
        op.project((y - level) / errors),
        "complex",
        model,
        criterion,
        ratio=3.0,
        lowest=odds.level(PROPOSED) / np.sqrt(2 - is_complex),
        decades=8,
        options={"most": 2 * (2 - is_complex) * MAX_TONES},
    )
    chosen = search.choose(lam, part(report, 0, 0.9))
    estimate = refit(model, chosen.estimate.terms.places, tolerance=FINE, report=part(report, 0.9, 1))
    terms, fitted, units = estimate.terms, estimate.mean.reshape(-1, len(t)), [1, 1j][: 1 + is_complex]
    found = terms.places[:, 0]
    phasors = terms.sizes @ [1, 1j] * np.exp(2j * np.pi * found * (t[0] - plain.origin))
    # At even times, a tone just past the highest frequency is one just above the lowest.
    frequencies = found - 2 * highest * np.sign(found) * (np.abs(found) > highest)
    order = np.argsort(frequencies)
    return ToneFit(
        recovery=chosen.recovery,
        path=chosen.path,
        y=y,
        sigma=errors,
        fitted=level + units @ fitted,
        noise="gaussian",
        quality=Quality.of(estimate, count, chosen.faint),
        missing=given.missing,
        clock=given.clock,
        t=t,
        frequencies=frequencies[order],
        phasors=phasors[order],
        offset=(level + terms.baseline @ units).item(),
        refitted=terms.only(order),
        spread=estimate.spread.only(order),
    ), criterion(estimate)


def _highest(times: Array, given: float | None) -> tuple[float, bool]:
    """The highest frequency to seek, and whether it is the Nyquist frequency of even times."""
    step, span = even_step(times), np.ptp(times)
    usual = 0.5 / (step or max(np.median(np.diff(times)), span / len(times) / DENSEST))
    if given is None:
        return min(usual, MAX_CYCLES / span), step is not None
    highest = positive("max_frequency", given)
    if step and highest > 1.001 * usual:
        raise InputError(
            f"max_frequency is {highest:g}, but these evenly spaced times cannot tell a frequency above "
            f"{usual:g} from a lower one. Use at most that.",
            "max_frequency",
        )
    if not 1 <= highest * span <= MAX_CYCLES:
        raise InputError(
            f"max_frequency must lie between {1 / span:.3g} and {MAX_CYCLES / span:.3g}, which is from 1 to "
            f"{MAX_CYCLES:,} cycles within the record.",
            "max_frequency",
        )
    return (usual, True) if step and highest > 0.999 * usual else (highest, False)
