"""Fit a sum of decaying exponentials, and choose how many."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from psdviz._core.checks import Array, InputError, choice, gappy_array
from psdviz._core.progress import Progress, Report, part, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.spikes.data.decays.channels import live_channels
from psdviz.spikes.data.decays.exponentials import Exponentials
from psdviz.spikes.data.decays.models import ConvolvedDecays, Decays, ProjectedDecays, peaked
from psdviz.spikes.data.decays.response import Response
from psdviz.spikes.data.decays.result import DecayFit
from psdviz.spikes.data.fitting.criterion import Criterion, Odds
from psdviz.spikes.data.fitting.inputs import Series, series, term_count
from psdviz.spikes.data.fitting.model import Model
from psdviz.spikes.data.fitting.noise import Gaussian, Noise, Poisson, pilot_deviation
from psdviz.spikes.data.fitting.refit import FINE, Estimate, refit
from psdviz.spikes.data.fitting.result import Quality
from psdviz.spikes.data.fitting.search import Choice, Search

MAX_SAMPLES, MAX_WITH_RESPONSE, MAX_TERMS = 1_000_000, 100_000, 12
# λ falls by four steps a decade, and to far below the noise, since the features are so alike.
RATIO, BELOW_NOISE, DECADES = 10**0.25, 1e-3, 9
SMOOTHED = 9  # The channels whose mean count gives the first weights.


@one_blas_thread
def fit_decay(
    t: ArrayLike,
    y: ArrayLike,
    *,
    lam: float | None = None,
    sigma: ArrayLike | None = None,
    offset: bool = False,
    kind: str = "real",
    response: ArrayLike | None = None,
    noise: str = "gaussian",
    count: int | None = None,
    progress: Progress = None,
) -> DecayFit:
    """Fit a sum of exponentials, y ≈ Σ aᵢ exp(−rᵢ t), and choose how many terms it has.

    The BLASSO proposes rates for each λ, they are refitted by maximum likelihood, and a term is kept if it
    explains more than noise would.

    Parameters
    ----------
    t, y : array_like, shape (n,)
        The times, in any order and at any spacing, and the values measured at them.
        Dates count in days, and durations in seconds. NaN and masked samples are left out.
    lam : float, optional
        Use this λ, in units of y/sigma, instead of choosing one.
    sigma : float or array_like of shape (n,), optional
        The error of each value, up to a common factor. The fit weights by 1/sigma.
    offset : bool, default False
        Also fit a constant.
    kind : {"real", "positive"}, default "real"
        "positive" rules out negative amplitudes, which are rising terms.
    response : array_like of shape (n,), optional
        The instrument's response at the times `t`, which must then be evenly spaced. The terms are
        convolved with it, and its shift in time is fitted.
    noise : {"gaussian", "poisson"}, default "gaussian"
        "poisson" is for counts, and needs no `sigma`.
    count : int, optional
        Fit this many terms, instead of choosing their number.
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
    t, y = given.t, given.y
    if len(np.unique(t)) < (least := 3 + bool(offset) + (response is not None)):
        raise InputError(
            f"t must hold at least {least} different times to fit a decay. Give more samples.", "t"
        )
    errors, live = given.sigma, live_channels(t, y)
    pulse = None if response is None else _response(response, given, t[live])
    t, y, errors = t[live], y[live], errors[live]
    count = term_count(count, MAX_TERMS, (len(np.unique(t)) - least + 3) // 2)
    # A large offset would hide the decay in its rounding error.
    level = float(np.median(y)) if offset and noise == "gaussian" else 0.0
    record = _Record(
        t - t.min(),
        y - level,
        Gaussian.of(y, errors, level) if noise == "gaussian" else Poisson(_rough_deviation(t, y), len(y)),
        bool(offset),
        choice("kind", kind, ("real", "positive")),
        pulse,
        pulse.rough_shift(y) if pulse else 0.0,
    )
    with reporting(progress) as report:
        if not record.is_plain:  # The operator depends on the weights and the shift, which a first fit gives.
            record, report = (
                record.after(record.fit(None, None, part(report, 0, 0.5))[1]),
                part(report, 0.5, 1),
            )
        chosen, estimate = record.fit(lam, count, report)
    terms, spread = estimate.terms, estimate.spread
    order, rates = np.argsort(terms.places[:, 0]), np.exp(terms.places[:, 0])
    return DecayFit(
        recovery=chosen.recovery,
        path=chosen.path,
        y=y,
        sigma=record.noise.deviation(estimate.mean),
        fitted=estimate.mean + level,
        noise=noise,
        quality=Quality.of(estimate, count, chosen.faint),
        missing=given.missing,
        clock=given.clock,
        t=t,
        rates=rates[order],
        initial=(terms.sizes[:, 0] / (pulse.heights(rates) if pulse else 1))[order],
        offset=level + float(terms.baseline[0]) if offset else None,
        shift=record.after(estimate).shift if pulse else None,
        response=pulse,
        left_out=int((~live).sum()),
        spread=spread.only(order),
    ).warned()


@dataclass(frozen=True, eq=False)
class _Record:
    elapsed: Array
    y: Array
    noise: Noise
    offset: bool
    kind: str
    response: Response | None
    shift: float

    @property
    def is_plain(self) -> bool:
        return self.response is None and isinstance(self.noise, Gaussian)

    def after(self, estimate: Estimate) -> "_Record":
        """With the weights and the shift of this fit."""
        noise, shift = self.noise, self.shift
        if isinstance(noise, Poisson):
            noise = replace(noise, pilot=pilot_deviation(estimate.mean))
        if self.response:
            shift = float(estimate.terms.shared[0] * self.response.width)
        return replace(self, noise=noise, shift=shift)

    def fit(self, lam: float | None, count: int | None, report: Report) -> tuple[Choice, Estimate]:
        """The choice of terms, and their refit at the samples themselves."""
        curves = partial(peaked, self.response, shift=self.shift) if self.response else None
        op = Exponentials(
            self.elapsed, self.y, 1 / self.noise.pilot, self.offset, part(report, 0, 0.3), curves
        )
        exact = Decays(op, self.elapsed, self.y, self.noise, self.offset, self.kind)
        quick: Model = exact
        if self.response:
            quick = exact = ConvolvedDecays(exact, self.response, self.shift)
        elif isinstance(self.noise, Gaussian):
            quick = ProjectedDecays(exact, self.noise)
        # In a long record the Bayesian information criterion is the stricter. It keeps small faults of the
        # model from becoming terms.
        price = max(Odds((np.ptp(op.box),)).level() ** 2, 2 * np.log(len(self.y)))
        search = Search(
            op,
            op.y,
            self.kind,
            quick,
            Criterion(price, count),
            options={"most": op.m},
            ratio=RATIO,
            lowest=BELOW_NOISE,
            decades=DECADES,
        )
        chosen = search.choose(lam, part(report, 0.3, 0.9))
        terms = chosen.estimate.terms
        places = exact.places(quick.spikes(terms))
        return chosen, refit(exact, places, terms.shared, tolerance=FINE, report=part(report, 0.9, 1))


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


def _rough_deviation(t: Array, counts: Array) -> Array:
    order, mean = np.argsort(t), np.empty(len(t))
    mean[order] = ndimage.uniform_filter1d(counts[order], SMOOTHED, mode="nearest")
    return pilot_deviation(mean)
