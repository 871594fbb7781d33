"""Fit a sum of decaying exponentials, and choose how many."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, choice, gappy_array, positive
from psdviz._core.progress import Progress, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.data.decays.channels import live_channels
from psdviz.spikes.data.decays.model import MAX_TERMS, Decays
from psdviz.spikes.data.decays.posing import DecayPosing
from psdviz.spikes.data.decays.response import Response
from psdviz.spikes.data.decays.result import DecayFit
from psdviz.spikes.data.fitting.inputs import Series, saturated, series, term_count
from psdviz.spikes.data.fitting.outcome import as_asked
from psdviz.spikes.data.fitting.refit import Estimate, refit
from psdviz.spikes.data.fitting.scatter import Scatter
from psdviz.spikes.data.fitting.search import Search

MAX_SAMPLES, MAX_WITH_RESPONSE = 1_000_000, 100_000
# A record of more samples is searched in bins, each this share of its time long. Within one, every decay is
# straight to the last share of its start.
MANY, BIN, FAITHFUL = 5000, 0.01, 1e-6
STAGES = 1  # Of red noise. Any smoother, and it could pass for the decay itself.


@one_blas_thread
def fit_decay(
    t: ArrayLike,
    y: ArrayLike,
    *,
    lam: float | None = None,
    sigma: ArrayLike | None = None,
    offset: bool | None = None,
    kind: str = "real",
    response: ArrayLike | None = None,
    noise: str | None = None,
    count: int | None = None,
    progress: Progress = None,
) -> DecayFit:
    """Fit a sum of exponentials, y ≈ Σ aᵢ exp(−rᵢ t), and choose how many terms it has.

    What is not given is chosen from the data: the number of terms, whether there is an offset, and the noise.

    Parameters
    ----------
    t, y : array_like, shape (n,)
        The times, in any order and at any spacing, and the values measured at them.
        Dates count in days, and durations in seconds. NaN, masked and saturated samples are left out.
    lam : float, optional
        Fit the terms that the BLASSO finds at this λ, in units of y/sigma.
    sigma : float or array_like of shape (n,), optional
        The error of each value, up to a common factor. The fit weights by 1/sigma.
    offset : bool, optional
        Whether to fit a constant too.
    kind : {"real", "positive"}, default "real"
        "positive" rules out negative amplitudes, which are rising terms.
    response : array_like of shape (n,), optional
        The instrument's response at the times `t`, which must then be evenly spaced. The terms are
        convolved with it, and its shift in time is fitted.
    noise : {"gaussian", "poisson", "camera", "red"}, optional
        Independent and of one size; counts; of variance a + b · mean; or correlated in time.
    count : int, optional
        Fit this many terms.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    DecayFit
        The rates and amplitudes, with their standard errors.

    Warns
    -----
    ToleranceWarning
        For each of the result's `cautions`.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz.spikes import fit_decay
    >>> t = np.linspace(0, 10, 200)
    >>> y = np.random.default_rng(0).normal(2 * np.exp(-0.5 * t) + np.exp(-4 * t), 0.001)
    >>> fit = fit_decay(t, y)
    >>> fit.rates.round(1).tolist(), fit.amplitudes.round(1).tolist()
    ([0.5, 4.0], [2.0, 1.0])
    """
    most = MAX_SAMPLES if response is None else MAX_WITH_RESPONSE
    given = series("t", t, gappy_array("y", y), sigma, noise, most)
    rows, least = np.argsort(given.t, kind="stable"), 3 + bool(offset) + (response is not None)
    live = live_channels(given.t, given.y)[rows]
    clipped = saturated(given.y[rows]) & live
    kept, used = np.sort(rows[live]), rows[live & ~clipped]
    times, values, errors = given.t[used], given.y[used], given.sigma[used]
    if (distinct := len(np.unique(times))) < least:
        raise InputError(
            f"t must hold at least {least} different times to fit a decay. Give more samples.", "t"
        )
    count, lam = (
        term_count(count, MAX_TERMS, (distinct - least + 3) // 2),
        lam if lam is None else positive("lam", lam),
    )
    pulse, offsets = (
        None if response is None else _response(response, given, times),
        (True, False) if offset is None else (bool(offset),),
    )
    model = Decays(times, values, offsets, choice("kind", kind, ("real", "positive")), pulse)
    with reporting(progress) as report:
        scatter = Scatter(values, errors, noise, times, grows=sigma is None, stages=STAGES)
        search, estimate = _searched(Search(scatter.presuming(), report).during(0, 0.6), model)
        if search.scatter.is_belied(estimate.residuals, estimate.mean):
            search, estimate = _searched(Search(scatter, report).during(0.6, 0.6), model)
        last = replace(search, report=report).during(0.6, 1)
        estimate, posing, quality = as_asked(
            last, estimate, partial(DecayPosing.of, report=last.report), lam, count
        )
    assert isinstance(estimate.model, Decays)
    assert isinstance(posing, DecayPosing)
    model, order, judged = (
        estimate.model,
        np.argsort(estimate.terms.places[:, 0]),
        np.searchsorted(kept, used),
    )
    terms, deviation = estimate.terms[order], estimate.noise.deviation(estimate.mean)
    fit = DecayFit(
        y=given.y[kept],
        sigma=np.interp(given.t[kept], times, deviation),
        fitted=np.zeros(len(kept)),
        judged=judged,
        quality=quality,
        certifier=posing,
        missing=given.missing,
        saturated=int(clipped.sum()),
        clock=given.clock,
        t=given.t[kept],
        op=posing.op,
        start=float(times[0]),
        rates=(rates := np.exp(terms.places[:, 0])),
        sizes=terms.sizes[:, 0] / (pulse.heights(rates) if pulse else 1),
        offset=float(model.known + estimate.baseline[0]) if len(model.basis) else None,
        offset_error=float(np.linalg.norm(estimate.root[-1])) if len(model.basis) else None,
        shift=model.shift_of(terms) if pulse else None,
        response=pulse,
        left_out=int((~live).sum()),
        drifts=noise is None,
        spread=estimate.spread[order],
    )
    if clipped.any():
        fit.fitted[:] = fit(fit.t)
    fit.fitted[judged], fit.sigma[judged] = estimate.mean, deviation
    return fit.warned()


def _searched(search: Search, model: Decays) -> tuple[Search, Estimate]:
    """A long record is searched in bins that grow with time, which lose nothing that a decay can show."""
    if len(model.values) <= MANY or model.response:
        return search, search.best(model.openings())
    scatter, elapsed = search.scatter, model.elapsed
    bins = np.unique(np.floor(np.log1p(elapsed * np.exp(model.limits[0, 1])) / BIN), return_inverse=True)[1]
    weights = (scatter.sigma.min() / scatter.sigma) ** 2
    total = np.bincount(bins, weights)
    times, values = (np.bincount(bins, weights * each) / total for each in (elapsed, scatter.y))
    sigma = np.sqrt(np.bincount(bins, (weights * scatter.first().pilot) ** 2)) / total
    kind, grows = "gaussian" if scatter.kind == "poisson" else scatter.kind, scatter.grows
    coarse = Decays(times, values, model.offsets, model.kind, None).but(
        limits=model.limits, price=model.price
    )
    rough = replace(
        search, scatter=Scatter(values, sigma, kind, times, grows, faithful=FAITHFUL, stages=STAGES)
    ).best(coarse.openings())
    search = search if rough.noise.stages else replace(search, scatter=replace(scatter, times=None))
    estimate = refit(
        model.with_offset(bool(len(rough.baseline))), scatter.first(), rough.terms, report=search.report
    )
    return search, search.pruned(search.renoised(estimate))


def _response(response: ArrayLike, given: Series, used: Array) -> Response:
    """It also acts at the times whose value is missing. Its own gaps are bridged."""
    values, t = gappy_array("response", response).squeeze(), given.times
    if values.shape != t.shape:
        raise InputError(
            f"response must have one value for each of the {len(t):,} times, but has shape {values.shape}.",
            "response",
        )
    order = np.argsort(t)[: np.isfinite(t).sum()]
    t, values = t[order], values[order]
    if not (known := np.isfinite(values)).any():
        raise InputError("response holds no number. Check its column.", "response")
    inside = (t >= used.min()) & (t <= used.max())
    return Response(t[inside], np.interp(t[inside], t[known], values[known]), used)
