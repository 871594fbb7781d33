"""Charts of a law, or of a film of laws: densities, marginals and tails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, Seed
from psdviz._core.lattice import cell_centres
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, Layer, Range
from psdviz.plots.registry import draws
from psdviz.plots.sde.film import Film, ceiling
from psdviz.plots.sde.velocity import Velocity
from psdviz.plots.sde.walls import circles, with_walls
from psdviz.psd.base import MAX_SAMPLES
from psdviz.sde import SDE, Law
from psdviz.sde.distances import samples_for
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import has_drift

PIXELS = 90  # on each side of a 2-D map
ARROWS = 13  # on each side of the drift field
ALIKE = 2.5  # the largest ratio of two axes' lengths at which they share a scale
DOTS = 400  # samples on a 2-D map; more would hide the density
OUTLIERS = 0.01  # of the user's samples, on each side, may fall outside the view
YOURS = "Your samples"
RAREST = 1e-6  # the bottom of the tails' axis


@dataclass(frozen=True)
class Sampled:
    """What the charts show of one frame's draws: a histogram for each axis, and the first few points."""

    histograms: Sequence[Layer]
    dots: Array
    label: str = "Samples"

    @classmethod
    def asked_for(cls, film: Film, samples: int | ArrayLike, rng: Seed) -> list["Sampled"]:
        """For a film of one frame: so many draws, or the user's own."""
        if np.isscalar(samples):
            count = checks.count("samples", samples, least=0, most=MAX_SAMPLES)
            return [cls.of(film, 0, count, rng)] if count else []
        return [] if samples is None else [cls.given(film, samples)]

    @classmethod
    def given(cls, film: Film, samples: ArrayLike, label: str = YOURS) -> "Sampled":
        """The user's own, which need not lie where the law does, nor come in a random order."""
        points, spans = samples_for(film.laws[-1], samples), []
        for column, part in zip(points.T, film.marginals, strict=True):
            ends = [*part.spans[-1], *np.quantile(column, [OUTLIERS, 1 - OUTLIERS])]
            spans.append((min(ends), max(ends)))
        histograms = [histogram(column, span, label) for column, span in zip(points.T, spans, strict=True)]
        return cls(histograms, np.random.default_rng(0).permutation(points)[:DOTS], label)

    @classmethod
    def of(cls, film: Film, frame: int, count: int, rng: Seed) -> "Sampled":
        draws = film.laws[frame].rvs(count, rng=rng).reshape(count, film.dim)
        spans = (part.spans[frame] for part in film.marginals)
        return cls([*map(histogram, draws.T, spans)], draws[:DOTS].copy())

    @classmethod
    def none(cls, dim: int) -> "Sampled":
        """Holds the place of draws that are still to come."""
        return cls([histogram(np.empty(0), (0, 1))] * dim, np.empty((0, dim)))


@draws(Law)
def law_charts(
    law: Law,
    *,
    samples: int | ArrayLike = 0,
    tails: bool = False,
    sde: SDE | None = None,
    axes: Sequence[int] | None = None,
    rng: Seed = 0,
) -> list[Chart]:
    """The density, and the marginals above one dimension. `samples` adds that many draws, or an array.

    `sde` adds its walls and, in the plane, its drift. `axes` asks for a corner plot of these instead.
    """
    if axes is not None:
        from psdviz.plots.sde.many import corner_charts  # which builds on this module

        return corner_charts(law, axes, samples, None, rng)
    film = Film([law])
    charts = film_charts(film, samples=Sampled.asked_for(film, samples, rng), sde=sde)
    if sde and circles(sde):
        turning = f"The law goes round at a mean velocity of {Velocity.of([law], sde, [0.0])}."
        charts[0] = replace(charts[0], caption=f"{charts[0].caption} {turning}")
    return [*charts, tails_chart(film)] if tails and has_tails(film) else charts


def film_charts(
    film: Film, references: Sequence[Any] = (), samples: Sequence[Sampled] = (), sde: SDE | None = None
) -> list[Chart]:
    """`references` and `samples` have an entry for each frame.

    A reference is a law, an array of simulated states, or None if it is still to come.
    """
    marginals = [
        density_chart(
            part,
            [_marginal(law, axis) for law in references],
            [sampled.histograms[axis] for sampled in samples],
            AXES[axis] if film.dim > 1 else "",
        )
        for axis, part in enumerate(film.marginals)
    ]
    charts = [plane_chart(film, samples, sde), *marginals] if film.dim == 2 else marginals
    if samples and samples[-1].label.startswith(YOURS):
        charts = with_room_for(charts, samples[-1])
    charts = [with_walls(chart, sde, film.times) for chart in charts]
    return [of_survivors(charts[0], sde), *charts[1:]]


def with_readings(chart: Chart, film: Film) -> Chart:
    """A chart of one axis's density gets its centre and spread. They take longer than the chart itself."""
    parts = {f"Density p({name})": part for name, part in zip(AXES, film.marginals, strict=False)}
    return replace(chart, readings=parts[chart.y.label].readings) if chart.y.label in parts else chart


def with_room_for(charts: Sequence[Chart], sampled: Sampled) -> list[Chart]:
    """The charts of a law, with axes that hold the user's samples too."""
    bars = [layer.data for layer in sampled.histograms]
    needs: dict[str, Range] = {}
    for name, data in zip(AXES, bars, strict=False):
        needs[f"State {name}"] = data["left"][0], data["right"][-1]
        needs[f"Density p({name})"] = 0, 1.05 * data["top"].max()

    def widened(axis: Axis) -> Axis:
        return axis.holding(Axis("", needs[axis.label])) if axis.label in needs else axis

    return [replace(chart, x=widened(chart.x), y=widened(chart.y)) for chart in charts]


def of_survivors(chart: Chart, sde: SDE | None) -> Chart:
    """With absorbing walls, the caption must say whose law it is."""
    if sde is None or not sde.absorbs:
        return chart
    return replace(chart, caption=f"Of the paths that are still inside. {chart.caption}")


def _marginal(reference: Any, axis: int) -> Any:
    if isinstance(reference, np.ndarray):
        return reference if reference.ndim == 1 else reference[:, axis]
    return reference and reference.marginal(axis)


def density_chart(
    film: Film, references: Sequence[Any] = (), histograms: Sequence[Layer] = (), axis: str = ""
) -> Chart:
    """`axis` names the marginal that the film shows, if it is one."""
    layers = [marks.frames(histograms)] if histograms else []
    curves = zip(film.grids, film.densities, strict=True)
    layers.append(marks.frames([marks.line(x, density, "model", "PSD model") for x, density in curves]))
    if references:
        layers.append(marks.frames([*map(_reference, references, film.grids, film.spans)]))
    tops = (1.2 * np.fmax(ceiling(film.peaks), film.peaks)).tolist()
    if axis:
        title, caption = f"Marginal of {axis}", f"The law of {axis} alone."
    else:
        title, caption = "Density", "The area under the curve over an interval is its probability."
    x = axis or "x"
    y = Axis(f"Density p({x})", (0, tops[-1]), tops=tuple(tops))
    return Chart(title, Axis(f"State {x}", film.view), y, layers, caption)


def _reference(law: Any, x: Array, span: Range) -> Layer:
    if isinstance(law, np.ndarray):
        bars = histogram(law, span).data
        steps = np.column_stack([bars["left"], bars["right"]]), np.repeat(bars["top"], 2)
        return marks.line(*steps, "reference", "Simulated", line_dash="solid", line_width=1)
    return marks.line(
        x[:0] if law is None else x, [] if law is None else law.pdf(x), "reference", "Reference"
    )


def histogram(draws: Array, span: Range, label: str = "Samples") -> Layer:
    """Scaled by all the draws, so that the bars match a density even where some fall outside the view."""
    edges = heights = np.empty(0)
    if len(draws):
        bins = np.clip(3 * np.isfinite(draws).sum() ** (1 / 3), 10, 120)
        counts, edges = np.histogram(draws, int(bins), span)
        heights = counts / (len(draws) * np.diff(edges))
    style = {"fill_alpha": 0.4, "line_color": "white", "line_width": 0.5}
    return marks.boxes(edges[:-1], edges[1:], 0, heights, "samples", label, **style)


def plane(film: Film, pixels: int = PIXELS) -> tuple[Range, Range, Array]:
    """The view of a 2-D film, and the centres of its pixels, row by row."""
    x, y = (part.view for part in film.marginals)
    return (
        x,
        y,
        np.stack(np.meshgrid(cell_centres(*x, pixels), cell_centres(*y, pixels)), axis=-1).reshape(-1, 2),
    )


def plane_chart(film: Film, samples: Sequence[Sampled] = (), sde: SDE | None = None) -> Chart:
    x, y, points = plane(film)
    values = np.array([law.pdf(points) for law in film.laws]).reshape(-1, PIXELS, PIXELS)
    # The last frame is the one on show, so a sharper start must not leave it pale.
    limits = 0, min(values.max(), 1.3 * values[-1].max())
    images = marks.frames([marks.image(frame, x, y, "model", limits, "Density") for frame in values])
    layers = [replace(images, role="model")]
    caption = "Darker is more likely."
    if sde and has_drift(sde):
        layers.append(arrows(film, sde.drift_at, "Drift"))
        caption += " Arrows show where the drift pushes; longer is stronger."
    if samples:
        layers.append(marks.frames([*map(dots, samples)]))
    return plane_of("Density", x, y, layers, caption)


def plane_of(title: str, x: Range, y: Range, layers: Sequence[Layer], caption: str) -> Chart:
    """Axes of like lengths are taken to have one unit, and get one scale."""
    alike = 1 / ALIKE <= np.ptp(x) / np.ptp(y) <= ALIKE
    return Chart(title, Axis("State x", x), Axis("State y", y), layers, caption, equal=bool(alike))


def dots(sampled: Sampled) -> Layer:
    x, y = sampled.dots.T
    return marks.points(
        x, y, "samples", sampled.label, marker="circle", size=3, line_color=None, fill_alpha=0.85
    )


def arrows(film: Film, field: Callable[[Array, float], Array], label: str) -> Layer:
    """The vectors `field(points, t)` over a 2-D film, with the longest of each frame filling its cell."""
    x, y, points = plane(film, ARROWS)
    cell = np.array([x[1] - x[0], y[1] - y[0]]) / ARROWS
    frames = []
    for t in film.times:
        push = (field(points, t) / cell) @ [1, 1j]
        strength = np.abs(push)
        # The square root keeps weak arrows visible beside strong ones.
        arrow = 0.8 * np.sqrt(strength / (np.nanmax(strength) or 1)) * np.exp(1j * np.angle(push))
        outline = arrow[:, None] * np.array([-0.5, 0.5, 0.2 + 0.17j, 0.5, 0.2 - 0.17j])
        paths = points[:, None] + np.stack([outline.real, outline.imag], axis=-1) * cell
        frames.append(marks.lines(paths, "guide", label, line_dash="solid", line_width=1))
    return marks.frames(frames)


def has_tails(film: Film) -> bool:
    """Whether x can run off in some direction."""
    return bool(np.isinf(film.marginals[0].supports).any())


def tails_chart(whole: Film, references: Sequence[Any] = ()) -> Chart:
    """The chance that x is further than r from its median, with the slope of its power law if it has one."""
    film, references = whole.marginals[0], [law.marginal(0) for law in references]
    last = film.laws[-1]
    width = float(np.diff(last.ppf([0.25, 0.75]))[0])
    reach = np.abs(last.ppf([RAREST / 10, 1 - RAREST / 10]) - last.ppf(0.5)).max()
    r = np.geomspace(width / 10, 1.5 * max(reach, 4 * width), 90)
    medians = [float(law.ppf(0.5)) for law in film.laws]

    def tails(laws: Sequence[Any], role: str, label: str) -> Layer:
        beyond = [law.cdf(c - r) + 1 - law.cdf(c + r) for law, c in zip(laws, medians, strict=True)]
        return marks.frames(
            [marks.line(r, np.where(p > RAREST / 100, p, np.nan), role, label) for p in beyond]
        )

    layers = [tails(film.laws, "model", "PSD model")]
    if references:
        layers.append(tails(references, "reference", "Reference"))
    if np.isfinite(power := last.tail_index):
        far = r[r > width]
        # A little above the tail, so as not to hide it.
        level = 4 * (last.cdf(medians[-1] - 3 * width) + last.sf(medians[-1] + 3 * width))
        layers.append(marks.line(far, level * (far / (3 * width)) ** -power, "guide", f"Slope −{power:.3g}"))
    low, high = last.reach[0]
    caption = f"A power law is a straight line here. The model follows the law from {low:.3g} to {high:.3g}."
    x, y = (
        Axis("Distance r from the median", (r[0], r[-1]), log=True),
        Axis("P(further than r)", (RAREST, 2), log=True),
    )
    return Chart("Tails" if whole.dim == 1 else "Tails of x", x, y, layers, caption)
