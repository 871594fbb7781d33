"""Fit a sum of sinusoids, and choose their number, their fading, the trend and the noise."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, choice, gappy_array, positive
from psdviz._core.checks import count as whole
from psdviz._core.progress import Progress, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.data.fitting.inputs import even_places, series, term_count
from psdviz.spikes.data.fitting.moves import best_moves
from psdviz.spikes.data.fitting.outcome import as_asked
from psdviz.spikes.data.fitting.refit import Estimate, refit
from psdviz.spikes.data.fitting.scatter import Scatter
from psdviz.spikes.data.fitting.search import Search, criterion
from psdviz.spikes.data.tones.model import MAX_ORDER, MAX_TONES, Sinusoids
from psdviz.spikes.data.tones.posing import TonePosing
from psdviz.spikes.data.tones.result import Rival, ToneFit
from psdviz.spikes.data.tones.sampling import Sampling
from psdviz.spikes.operators.base import MAX_MEASUREMENTS

LEAST_TIMES = 5
ON_GRID = 1e-6  # Times that lie more than this many steps off an even grid are also tried on it,
CLEARLY_BETTER = 10.0  # at this price in −2 log-likelihood. Errors in the times would give false tones.
LONG_ODDS = 100.0  # Against an alias that need not be named.


@one_blas_thread
def fit_tones(
    t: ArrayLike,
    y: ArrayLike,
    *,
    count: int | None = None,
    lam: float | None = None,
    sigma: ArrayLike | None = None,
    max_frequency: float | None = None,
    trend: int | None = None,
    fading: bool | None = None,
    noise: str | None = None,
    progress: Progress = None,
) -> ToneFit:
    """Fit a sum of tones, y ≈ c + Σ a cos(2π f t + φ), at even or uneven times.

    What is not given is chosen from the data: the number of tones, which of them fade or are harmonics, the
    trend and the noise. Complex `y` is fitted by c + Σ a exp(i (2π f t + φ)), with signed frequencies.

    Parameters
    ----------
    t, y : array_like, shape (n,)
        The times, in any order and at any spacing, and the real or complex values measured at them.
        Dates count in days, and durations in seconds. NaN and masked samples are left out.
    count : int, optional
        Fit this many tones. Each harmonic counts as one.
    lam : float, optional
        Fit the tones that the BLASSO finds at this λ, in units of y/sigma.
    sigma : float or array_like of shape (n,), optional
        The error of each value, up to a common factor. The fit weights by 1/sigma.
    max_frequency : float, optional
        The highest frequency sought, in cycles per unit of `t`. By default the Nyquist frequency of times
        that lie on a lattice, and otherwise up to 100,000 cycles in the record.
    trend : int, optional
        The degree, from 0 to 4, of a polynomial that takes the place of c.
    fading : bool, optional
        Whether every tone has a rate of decay, or none.
    noise : {"gaussian", "red"}, optional
        Independent, or correlated in time.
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
    if noise is not None:
        choice("noise", noise, ("gaussian", "red"))
    if fading is not None and not isinstance(fading, bool | np.bool_):
        raise InputError(f"fading must be True, False or None, not {fading!r:.60}.", "fading")
    given = series("t", t, gappy_array("y", y, allow_complex=True), sigma, noise, MAX_MEASUREMENTS)
    order = None if trend is None else 1 + whole("trend", trend, least=0, most=MAX_ORDER - 1)
    if (distinct := len(np.unique(given.t))) < (least := LEAST_TIMES + (order or 1) - 1):
        raise InputError(
            f"t must hold at least {least} different times to fit tones. Give more samples.", "t"
        )
    count = term_count(
        count, MAX_TONES, (distinct - (order or 1)) * (1 + np.iscomplexobj(given.y)) // (3 + bool(fading))
    )
    lam, rows = lam if lam is None else positive("lam", lam), np.argsort(given.t, kind="stable")
    times, values, errors = given.t[rows], given.y[rows], given.sigma[rows]
    fades, reference = None if fading is None else bool(fading), _reference_time(times, errors)
    models = [Sinusoids(Sampling.of(times, errors, max_frequency), values, reference, order, fades)]
    if (even := _rounded_from(times, max_frequency)) is not None:
        models.append(
            Sinusoids(
                Sampling.of(even, errors, max_frequency), values, reference, order, fades, CLEARLY_BETTER
            )
        )
    parts = models[0].parts(values)
    with reporting(progress) as report:
        search = Search(Scatter(parts, np.resize(errors, len(parts)), noise, times), report)
        estimate = search.during(0, 0.9).best([(model, model.tones(np.zeros(0), None)) for model in models])
        estimate, posing, quality = as_asked(search.during(0.9, 1), estimate, TonePosing.of, lam, count)
        model, terms, back = estimate.model, estimate.terms, np.argsort(rows)
        assert isinstance(model, Sinusoids)
        # At even times, a tone just past the highest frequency is one just above the lowest.
        found, top = terms.places[:, 0], model.sampling.highest
        frequencies = found - 2 * top * np.sign(found) * (np.abs(found) > top)
        rising, loudness = (
            np.argsort(frequencies),
            np.ones(len(terms)) if quality.exact else model.loudness(estimate, terms.places),
        )
        turned = (
            terms.sizes
            @ [1, 1j]
            * np.exp(2j * np.pi * (found - frequencies) * (model.sampling.t[0] - reference))
        )
        spread = estimate.spread * np.sqrt(loudness)[:, None, None]
        fit = ToneFit(
            y=given.y,
            sigma=given.sigma,
            fitted=model.joined(estimate.mean)[back],
            judged=rows,
            quality=quality,
            certifier=posing,
            missing=given.missing,
            saturated=0,
            clock=given.clock,
            t=model.sampling.t[back],
            model=model,
            refitted=terms[rising],
            spread=spread[rising],
            frequencies=frequencies[rising],
            phasors=turned[rising],
            baseline=estimate.baseline,
            baseline_spread=estimate.split(estimate.root)[2],
            rival=None if quality.exact else _rival(estimate),
            beyond=None if max_frequency is None or quality.exact else _beyond(estimate, errors),
        )
        report(1, "Done")
    return fit.warned()


def _reference_time(t: Array, sigma: Array) -> float:
    """A round time near the weighted middle, where a phase's error owes least to the frequency's."""
    middle = t[0] + np.average(t - t[0], weights=(sigma.min() / sigma) ** 2)
    return float(np.round(middle, 2 - int(np.ceil(np.log10(np.ptp(t))))))


def _rounded_from(t: Array, max_frequency: float | None) -> Array | None:
    if (even := even_places(t)) is None:
        return None
    step = even[1] - even[0]
    return even if np.abs(t - even).max() > ON_GRID * step and (max_frequency or 0) <= 0.5 / step else None


def _rival(estimate: Estimate) -> Rival | None:
    """The likeliest alias, unless the odds against it are long."""
    model, terms, rivals = estimate.model, estimate.terms, []
    assert isinstance(model, Sinusoids)
    for moved in model.aliased(estimate):
        other, changed = refit(model, estimate.noise, moved), moved.places[:, 0] != terms.places[:, 0]
        tone = np.where(changed, estimate.evidence, -1).argmax()
        odds = np.exp(min((criterion(other) - criterion(estimate)) / 2, 50))
        if abs(other.terms.places[tone, 0] - terms.places[tone, 0]) > 3 * model.sampling.resolution:
            rivals.append(
                Rival(float(odds), float(terms.places[tone, 0]), float(other.terms.places[tone, 0]))
            )
    return min((rival for rival in rivals if rival.odds < LONG_ODDS), default=None)


def _beyond(estimate: Estimate, sigma: Array) -> float | None:
    """A tone that the residuals show above the user's highest frequency."""
    model = estimate.model
    assert isinstance(model, Sinusoids)
    top, wide = model.sampling.highest, Sampling.of(model.sampling.t, sigma, None)
    if wide.highest <= top:
        return None
    limits = np.array(
        [[-wide.highest if model.is_complex else model.limits[0, 0], wide.highest], model.limits[1]]
    )
    moves = best_moves(
        replace(estimate, model=model.but(sampling=wide, limits=limits)), estimate.dispersion, 1.0, True
    )
    return next((found for move in moves[:1] if abs(found := float(move.born.places[0, 0])) > top), None)
