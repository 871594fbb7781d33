"""Charts of a multi-exponential fit."""

import numpy as np

from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart
from psdviz.plots.registry import draws
from psdviz.plots.spikes.paths import path_chart
from psdviz.plots.spikes.signals import data_points, drawn, residual_chart, thinning, unproven
from psdviz.plots.theme import SKY
from psdviz.spikes import DecayFit

CURVE_POINTS = 400
ROOM = (1e-7, 10.0)
LOG_DECAY = 30  # Positive data that fall by this factor get a log axis, where each term is a straight line.
BUNCHED = 0.15  # Times whose median lies this early in the record get a log axis.


@draws(DecayFit)
def decay_charts(
    fit: DecayFit, *, labels: tuple[str, str] = ("Time t", "Value y"), certificate: bool = True
) -> list[Chart]:
    """`labels` name the axes of t and y. The `certificate` and the λ path take a solve of their own."""
    kept = drawn(fit.t, fit.residuals)
    t, y, start, end = fit.t[kept], fit.y[kept], fit.t.min(), fit.t.max()
    time = Axis(labels[0], log=bool(not fit.response and start > 0 and np.median(t) < BUNCHED * end))
    value = Axis(labels[1])
    least = y[y > 0].min(initial=np.inf) if fit.noise == "poisson" else y.min()
    if not time.log and 0 < least < np.inf and y.max() > LOG_DECAY * least > 0:
        value = Axis(labels[1], (least / 1.5, 1.5 * y.max()), log=True)
    curve = (np.geomspace if time.log else np.linspace)(start, end, CURVE_POINTS * (4 if fit.response else 1))
    layers = [
        data_points(t, y),
        marks.lines(
            (np.c_[curve, term] for term in fit.terms(curve).T),
            "model",
            "Terms",
            line_width=1.2,
            line_dash="dashed",
        ),
        marks.line(curve, fit(curve), "model", "Fit", line_width=1.5),
    ]
    caption = f"The fit is the sum of its terms{'' if fit.offset is None else ' and an offset'}."
    if fit.response:
        pulse = fit.response.density(curve, fit.shift or 0.0)
        layers.insert(
            1, marks.line(curve, pulse * y.max() / pulse.max(), "other", "Response", line_width=1.2)
        )
        caption += " The response is shifted, and scaled to the data."
    if value.log and y.min() <= 0:
        caption += " Zeros are below the axis."
    rate = Axis("Rate r", tuple(fit.op.domain[0] * [0.6, 1.6]), log=True)
    return [
        Chart("Decay", time, value, layers, caption + thinning(kept, fit)),
        residual_chart(fit, time, fit.t),
        *([_certificate_chart(fit, rate), path_chart(fit, rate)] if certificate else []),
    ]


def _certificate_chart(fit: DecayFit, rate: Axis) -> Chart:
    """1 − η on a log axis: η itself stays so near 1 between positive terms that it looks flat."""
    slowest, fastest = fit.recovery.op.domain[0]
    rates = np.union1d(np.geomspace(slowest, fastest, CURVE_POINTS), fit.recovery.spikes.positions)
    room = np.maximum(1 - fit.certificate.height(rates), ROOM[0])
    with np.errstate(over="ignore"):
        factor = np.exp(2 * fit.rate_errors / fit.rates)
    ends, level = np.clip([fit.rates / factor, fit.rates * factor], slowest, fastest), ROOM[1] / 3
    layers = [
        marks.boxes(
            fit.neighbourhoods[:, 0],
            fit.neighbourhoods[:, 1],
            ROOM[0],
            ROOM[1],
            "region",
            "Near",
            line_color=SKY,
        ),
        marks.line(rates, room, "certificate"),
        marks.segments(ends[0], level, ends[1], level, "model"),
        marks.points(fit.rates, level, "model", "Rates"),
    ]
    caption = "It dips to 0 at each rate that λ lets in. Dots: the refitted rates, in their Fisher–Rao balls."
    return Chart("Certificate", rate, Axis("1 − |η|", ROOM, log=True), layers, caption + unproven(fit))
