"""Peaks on a background, and the other shapes, widths and backgrounds that they could have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.spikes.data.fitting.model import (
    FALSE_TERM,
    SMALLEST_CROWD,
    SignalModel,
    Variant,
    freedom_price,
    noise_level,
)
from psdviz.spikes.data.fitting.refit import Estimate, start
from psdviz.spikes.data.fitting.scatter import white_floor
from psdviz.spikes.data.fitting.terms import HELD, OWN, SHARED, Terms
from psdviz.spikes.data.peaks import crowds
from psdviz.spikes.data.peaks.background import STIFFNESS, Background, likeliest_background
from psdviz.spikes.data.peaks.frame import Readings
from psdviz.spikes.data.peaks.scan import bumps
from psdviz.spikes.data.peaks.shapes import Shape, named, unit_outline

BEYOND = 1.0  # Widths past the last sample at which a peak is still sought, since its flank shows.
NARROWEST, WIDEST = 0.4, 0.25  # An estimated width: in steps between samples, and as a share of their span.
WIDTHS = 3.0  # The Fisher–Rao length of the range of widths, which gives noise more chances.
SPLIT = 0.6  # Widths from a peak to each of its halves.
# Within the first Fisher–Rao distance, spikes of opposite signs cannot be told apart. There the weaker must
# have a share of the other's square, or it only mends that one's shape. Within the last, they only cancel.
OPPOSITE, MENDING, CANCELLING = 2.2, 0.01, 0.6
OTHER_SIGN = 6.0  # The further price of each peak that points the rarer way.
# Where the misfit round a peak is measured, in its widths; and the level that noise hardly reaches there.
PROBES = (np.linspace(-3, 3, 7)[:, None], 1.4 * lattice_points([np.arange(-1.5, 2)] * 2))
LOUD = 2.5
MAX_PEAKS = 150  # In one window.


@dataclass(frozen=True, eq=False)
class PeakOptions:
    """What is asked of a fit, and what it may choose.

    `widths` holds the ties that the widths may have, of SHARED and OWN. A `background` of None is chosen.
    `extent` is the whole frame's lengths, and `rough` a typical width. `common` has the places that peaks
    which share one are held to, and NaN for those that are fitted; or it is None.
    """

    shapes: tuple[Shape, ...]
    widths: tuple[int, ...]
    width: float | None
    signs: tuple[int, ...]
    background: Background | None
    extent: Array
    rough: float
    common: Array | None = None
    leniency: float = 1.0  # Divides the prices.
    mixed: bool = False  # Whether the user has asked for both signs.


class Peaks(SignalModel):
    """Sizes are areas. `pattern` has the ties, SHARED or OWN, of the width and of each of the shape's extras.

    While the search walks, peaks enter with the `signs` alone.
    """

    most = MAX_PEAKS

    def __init__(
        self,
        frame: Readings,
        task: PeakOptions,
        shape: Shape,
        pattern: tuple[int, ...],
        background: Background,
        level: float,
    ) -> None:
        self.frame, self.task, self.shape, self.pattern, self.background = (
            frame,
            task,
            shape,
            pattern,
            background,
        )
        self.known, self.y, self.basis = level, frame.y.ravel() - level, background.basis(frame)
        self.dim, self.signs = frame.dim, task.signs
        self.limits = self._limits(shape)

    def atoms(self, places: Array) -> Array:
        return self.shape.on_grid(self.frame.axes, places)[:, None]

    def units(self, places: Array) -> Array:
        units = np.ones(places.shape)
        units[:, : self.dim] = np.sqrt(2) * np.exp(places[:, self.dim, None])
        return units

    def prices(self, terms: Terms) -> Array:
        task, signs = self.task, terms.signs
        units = np.sqrt(2) * np.exp(terms.places[:, self.dim])
        lengths = [*(length / units for length in task.extent), *[WIDTHS] * (task.width is None)]
        prices = noise_level(lengths, chance=FALSE_TERM / len(task.signs)) ** 2 / task.leniency
        if abs(signs.sum()) == len(signs) or task.mixed:
            return prices
        squares = terms.sizes[:, 0] ** 2 / units**self.dim
        apart = np.where(
            (signs[:, None] != signs) & (squares[:, None] <= squares),
            distances(terms.places, self.dim),
            np.inf,
        )
        mending = ((apart < CANCELLING) | ((apart < OPPOSITE) & (squares[:, None] < MENDING * squares))).any(
            axis=1
        )
        return prices + OTHER_SIGN * (signs != np.sign(signs.sum() + 0.5)) + 100 * len(self.y) * mending

    def penalty(self, terms: Terms) -> float:
        own = sum(
            freedom_price(len(terms) - (self._together(column) == SHARED))
            for column, tie in enumerate(self.pattern)
            if tie == OWN
        )
        return (
            own + self.shape.price + freedom_price(len(self.shape.extras)) + self.background.price(self.frame)
        )

    def proposals(self, estimate: Estimate, polishing: bool) -> Terms:
        terms, dim = estimate.terms, self.dim
        typical = self.typical(terms)
        apex, full = unit_outline(self.shape, tuple(typical[dim + 1 :].round(2)))
        wider = (
            full / unit_outline(self.task.shapes[0], ())[1] if self.task.shapes[0].name == "gaussian" else 1.0
        )
        known = self.pattern[0] != OWN and (len(terms) or self._together(0) == HELD)
        low, high = np.exp([typical[dim]] * 2) * wider if known else np.exp(self.limits[dim]) * [1.4, 1]
        residuals = estimate.residuals / estimate.noise.deviation(estimate.mean)
        found, signs = bumps(
            self.frame, residuals, (low, max(low, high)), self.task.signs if polishing else self.signs
        )
        places = np.tile(typical, (len(found), 1))
        places[:, : dim + 1] = found
        if len(found):
            places[:, dim] = (
                typical[dim] if known else found[: None if self.pattern[0] == OWN else 1, dim] - np.log(wider)
            )
        places[:, 0] -= apex * np.exp(places[:, dim])
        return self.terms_at(places, signs)

    def halves(self, estimate: Estimate) -> Iterator[tuple[Terms, Terms]]:
        terms, dim = estimate.terms, self.dim
        apart, wider = np.zeros((2, *terms.places.shape))
        apart[:, :dim] = (
            SPLIT * np.exp(terms.places[:, dim, None]) * (1 if dim == 1 else self._long_axes(estimate))
        )
        wider[:, dim] = terms.ties[:, dim] == OWN
        yield terms.moved(apart - 0.2 * wider), terms.moved(-apart - 0.2 * wider)
        if wider.any():
            yield terms.moved(-0.5 * wider), terms.moved(0.5 * wider)

    def variants(self, estimate: Estimate, polishing: bool) -> Iterator[Variant]:
        terms, width = estimate.terms, self.pattern[0]
        if self.task.background is None and (polishing or (width != OWN and self.dim == 1)):
            yield from self._backgrounds(estimate)
        elif self.task.background is None and self.dim == 1:
            # A bending background would take in peaks that are yet to come. Broad peaks stand in for it.
            stepped = likeliest_background(estimate, self.frame, self.background, None)
            yield from [(self.over(stepped), terms)] * (stepped != self.background)
        if not len(terms):
            return
        for shape in self.task.shapes:
            # The freest shapes are slow to try, and can gain only where a plainer one already has.
            if shape is not self.shape and (len(shape.extras) <= 2 or self.shape is not self.task.shapes[0]):
                yield self.recast(terms, shape, (width, *[SHARED] * len(shape.extras)))
        if (
            polishing
            and (leaning := self._hosts(terms) >= 0).any()
            and (shape := self.task.shapes[-1]).extras
        ):
            for tie in (SHARED, OWN)[: 3 - self.dim]:  # Without the peaks that may only mend a shape.
                yield self.recast(terms[~leaning], shape, (width, *[tie] * len(shape.extras)))
        extras = (SHARED, OWN) if self.dim == 1 and len(terms) > 1 else (SHARED,)
        for first, rest in product(self.task.widths if polishing else [width], extras):
            if (pattern := (first, *[rest] * len(self.shape.extras))) != self.pattern and (
                rest == SHARED or self.shape.extras
            ):
                yield self.recast(estimate.terms, self.shape, pattern)

    def plainer(self, estimate: Estimate) -> Iterator[Variant]:
        shape, widths = self.task.shapes[0], self.task.widths
        if len(estimate.terms) and (self.shape is not shape or self.pattern[0] != widths[0]):
            yield self.recast(estimate.terms, shape, (widths[0], *[SHARED] * len(shape.extras)))
        if len(estimate.terms) and len(widths) > 1 and (self.shape is not shape or self.pattern[0] != OWN):
            yield self.recast(estimate.terms, shape, (OWN, *[SHARED] * len(shape.extras)))
        if self.task.background is None and self.background.order > 2 and OWN in widths:
            model, terms = self.recast(estimate.terms, self.shape, (OWN, *self.pattern[1:]))
            yield model.over(replace(self.background, order=2)), terms

    def crowds(self, estimate: Estimate) -> Iterator[Variant]:
        """Where the estimate leaves more than white noise, or may have taken their gaps for its peaks."""
        if self.dim > 1 or len(self.y) < crowds.LEAST_SAMPLES:
            return
        shape, pilot = self.task.shapes[0], estimate.noise.pilot
        floor = white_floor(weighted := estimate.residuals / pilot, crowds.ORDER)
        model = self.but(shape=shape, pattern=(OWN,) * (1 + len(shape.extras)), limits=self._limits(shape))
        for sign in self.task.signs:
            against = np.sum(estimate.terms.signs == -sign)
            if weighted.std() <= crowds.UNEXPLAINED * floor and against < SMALLEST_CROWD - 1:
                continue
            tops, width = crowds.tops(sign * self.y, floor * pilot)
            if len(tops) >= max(SMALLEST_CROWD, np.sum(estimate.terms.signs == sign) + 2):
                places = np.tile(model.typical(model.nothing()), (len(tops), 1))
                places[:, 0], places[:, 1] = self.frame.axes[0][tops], np.log(width * self.frame.spacing)
                pattern = (self.task.widths[0], *[SHARED] * len(shape.extras))
                yield model.but(signs=(sign,)).recast(model.terms_at(places, sign), shape, pattern)

    def surroundings(self, estimate: Estimate) -> Array:
        """A peak that leans on a stronger one may only mend its shape, so the misfit there judges it."""
        terms, dim, loudness = estimate.terms, self.dim, np.ones(len(estimate.terms))
        hosts = self._hosts(terms)
        for host in set(hosts.tolist()) - {-1}:
            width = np.exp(terms.places[host, dim])
            probes = np.c_[
                terms.places[host, :dim] + width * PROBES[dim - 1],
                np.full(len(PROBES[dim - 1]), np.log(0.6 * width)),
            ]
            rows = estimate.whiten(named(dim, "gaussian")[0].on_grid(self.frame.axes, probes))
            level = (
                np.mean((rows @ estimate.white) ** 2 / ((rows**2).sum(axis=1) + 1e-300)) / estimate.dispersion
            )
            loudness[hosts == host] = level if level > LOUD else 1
        return loudness

    def _hosts(self, terms: Terms) -> Array:
        """For each peak, the strongest that it overlaps and is not much narrower than; or −1."""
        widths = np.exp(terms.places[:, self.dim])
        squares = terms.sizes[:, 0] ** 2 / widths**self.dim
        leaning = (
            (distances(terms.places, self.dim) < OPPOSITE)
            & (squares[:, None] < squares)
            & (3 * widths[:, None] > widths)
        )
        return np.where(leaning.any(axis=1), (leaning * squares).argmax(axis=1), -1)

    def recast(self, terms: Terms, shape: Shape, pattern: tuple[int, ...]) -> tuple["Peaks", Terms]:
        """The same peaks, as nearly as this shape and these ties allow: with their tops and half widths."""
        dim = self.dim
        model, places = (
            self.but(shape=shape, pattern=pattern, limits=self._limits(shape)),
            terms.places.copy(),
        )
        if shape is not self.shape:
            known = dict(
                zip((extra.name for extra in self.shape.extras), self.typical(terms)[dim + 1 :], strict=True)
            )
            extras = tuple(known.get(extra.name, extra.start) for extra in shape.extras)
            places = np.c_[places[:, : dim + 1], np.tile(extras, (len(places), 1))]
            if dim == 1:
                (apex, _, full), (new_apex, new_full) = (
                    self.shape.outline(terms.places),
                    unit_outline(shape, extras),
                )
                places[:, :2] = np.c_[
                    places[:, 0] + apex - new_apex * full / new_full, np.log(full / new_full)
                ]
        weights = terms.sizes[:, 0] ** 2 / np.exp(dim * places[:, dim]) + 1e-300
        for column, tie in enumerate(pattern):
            if tie != OWN and len(places):
                held = model._held(column)
                places[:, dim + column] = (
                    np.average(places[:, dim + column], weights=weights / weights.max())
                    if np.isnan(held)
                    else held
                )
        return model, replace(model.terms_at(places, terms.signs), sizes=terms.sizes)

    def over(self, background: Background) -> "Peaks":
        return self.but(background=background, basis=background.basis(self.frame))

    def terms_at(self, places: Array, signs: Array | int) -> Terms:
        ties = [OWN if tie == OWN else self._together(column) for column, tie in enumerate(self.pattern)]
        return Terms.at(places, [OWN] * self.dim + ties, signs=signs)

    def nothing(self) -> Terms:
        return self.terms_at(np.zeros((0, len(self.limits))), 0)

    def typical(self, terms: Terms) -> Array:
        """One place (p,), with the peaks' usual width and extras."""
        first = [0.0] * self.dim + [np.log(self.task.rough), *(extra.start for extra in self.shape.extras)]
        place = np.median(terms.places, axis=0) if len(terms) else np.array(first)
        for column, tie in enumerate(self.pattern):
            if (tie != OWN or not len(terms)) and not np.isnan(held := self._held(column)):
                place[self.dim + column] = held
        return place

    def _held(self, column: int) -> float:
        if self.task.common is not None:
            return self.task.common[self.dim + column]
        return np.log(self.task.width) if self.task.width and not column else np.nan

    def _together(self, column: int) -> int:
        return SHARED if np.isnan(self._held(column)) else HELD

    def _limits(self, shape: Shape) -> Array:
        frame, width = self.frame, self.task.width
        widths = [NARROWEST * frame.spacing, max(WIDEST * frame.lengths.max(), frame.spacing)]
        if not np.isnan(held := self._held(0)):
            widths = [min(widths[0], np.exp(held) / 2), max(widths[1], 2 * np.exp(held))]
        ends = frame.ends + BEYOND * (width or self.task.rough) * np.array([-1, 1])
        return np.array([*ends, np.log(widths), *((extra.low, extra.high) for extra in shape.extras)])

    def _backgrounds(self, estimate: Estimate) -> Iterator[Variant]:
        """The likeliest, also without each step, and without peaks so broad that they may be part of it."""
        terms, present = estimate.terms, self.background
        widths = np.exp(terms.places[:, self.dim])
        broad = np.flatnonzero(
            (widths > self.frame.lengths.min() / (5 * STIFFNESS)) & (terms.ties[:, self.dim] == OWN)
        )
        fewer = {(), *([(int(broad[widths[broad].argmax()]),), tuple(broad.tolist())] if len(broad) else [])}
        starts = [(self, terms.without(list(gone))) for gone in sorted(fewer)]
        starts += [
            (self.over(replace(present, steps=tuple(set(present.steps) - {step}))), terms)
            for step in present.steps
        ]
        for model, kept in starts:
            same = model is self and len(kept) == len(terms)
            base = estimate if same else start(model, estimate.noise, kept)
            best = likeliest_background(
                base, self.frame, model.background, np.exp(self.typical(kept)[self.dim])
            )
            if best != present:
                yield self.over(best), kept

    def _long_axes(self, estimate: Estimate) -> Array:
        """In an image, the direction (k, 2) in which the residuals round each peak are drawn out."""
        terms, (x, y) = estimate.terms, self.frame.axes
        light = estimate.atoms[:, 0] * (estimate.white / estimate.noise.deviation(estimate.mean))
        light = light.reshape(len(terms), len(y), len(x))
        along, down = x - terms.places[:, :1], y - terms.places[:, 1:2]
        stretch = (light.sum(axis=1) * along**2).sum(axis=1) - (light.sum(axis=2) * down**2).sum(axis=1)
        diagonal = 2 * (down[:, None] @ light @ along[..., None])[:, 0, 0]
        angles = np.arctan2(terms.signs * diagonal, terms.signs * stretch) / 2
        return np.c_[np.cos(angles), np.sin(angles)]


def distances(places: Array, dim: int) -> Array:
    """The Fisher–Rao distance between every two peaks, as Gaussians of their widths."""
    return pair_distances(places[:, None], places, dim)


def pair_distances(first: Array, second: Array, dim: int) -> Array:
    widths, others = np.exp(first[..., dim]), np.exp(second[..., dim])
    squares = ((first - second)[..., :dim] ** 2).sum(axis=-1) + (widths - others) ** 2
    return np.sqrt(2) * np.arcsinh(np.sqrt(squares / (4 * widths * others)))
