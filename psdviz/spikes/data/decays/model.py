"""Decays as terms to fit, at the samples or through an instrument's response."""

from collections.abc import Iterator

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.decays.exponentials import log_rates
from psdviz.spikes.data.decays.response import Response
from psdviz.spikes.data.fitting.model import LARGEST_TERM, SignalModel, Variant, freedom_price, noise_level
from psdviz.spikes.data.fitting.refit import Estimate
from psdviz.spikes.data.fitting.terms import OWN, SHARED, Terms

MAX_TERMS = 12
UNIT = 2.0  # The change in a log rate that is a Fisher–Rao distance of 1.
GRID_STEP, SPLIT = 0.4, 0.35  # In log rate: between the proposals, and from a term to each of its halves.
RISE_AND_FALL = np.array([20.0, 2.0])  # Rates to start from, times the record's length.


class Decays(SignalModel):
    """Places are log rates and, with a response, the shift in its widths, which all share.

    Sizes are the terms' values at the first of the rising times, or roughly their highest through a response.
    `offsets` says whether there may be one, and may be none.
    """

    most, at_once = MAX_TERMS, 1  # Decays are so alike that each changes what the others should be.

    def __init__(
        self, t: Array, values: Array, offsets: tuple[bool, ...], kind: str, response: Response | None
    ) -> None:
        self.elapsed, self.values, self.offsets, self.kind, self.response = (
            t - t[0],
            values,
            offsets,
            kind,
            response,
        )
        shifts = [np.array([-0.5, 0.5]) * self.elapsed[-1] / response.width] if response else []
        self.limits = np.array([log_rates(self.elapsed), *shifts])
        self.shift = response.rough_shift(values) if response else 0.0
        # In a long record the Bayesian information criterion is the stricter. It keeps small faults of the
        # model from becoming terms.
        self.price = max(noise_level([np.ptp(self.limits[0]) / UNIT / 2]) ** 2, 2 * np.log(len(t)))

    def with_offset(self, offset: bool) -> "Decays":
        level = (
            float(np.median(self.values)) * offset
        )  # A large one would hide the decay in its rounding error.
        largest = LARGEST_TERM * (np.ptp(self.values) if offset else np.abs(self.values).max()) or np.inf
        return self.but(
            known=level,
            y=self.values - level,
            basis=np.ones((int(offset), len(self.values))),
            largest=largest,
        )

    def openings(self) -> list[Variant]:
        return [(self.with_offset(offset), self.terms_at(np.zeros(0), None)) for offset in self.offsets]

    def terms_at(self, logs: Array, beside: Terms | None) -> Terms:
        columns = (
            [logs, np.full(len(logs), self.shift_of(beside) / self.response.width)]
            if self.response
            else [logs]
        )
        return Terms.at(
            np.column_stack(columns), [OWN, SHARED][: len(columns)], signs=int(self.kind == "positive")
        )

    def shift_of(self, terms: Terms | None) -> float:
        return float(terms.places[0, 1] * self.response.width) if terms and self.response else self.shift

    def atoms(self, places: Array) -> Array:
        rates = np.exp(places[:, 0])
        if self.response and len(places):
            return peaked(self.response, rates, places[0, 1] * self.response.width)[:, None]
        return np.exp(np.maximum(-rates[:, None] * self.elapsed, -100))[:, None]

    def slopes(self, terms: Terms, atoms: Array, column: int) -> Array:
        if self.response:
            return super().slopes(terms, atoms, column)
        return -terms.sizes * np.exp(terms.places) * self.elapsed * atoms[:, 0]

    def units(self, places: Array) -> Array:
        return np.full(places.shape, [UNIT, 1][: places.shape[1]])

    def prices(self, terms: Terms) -> Array:
        return np.full(len(terms), self.price)

    def penalty(self, terms: Terms) -> float:
        return freedom_price(len(self.basis))

    def proposals(self, estimate: Estimate, polishing: bool) -> Terms:
        low, high = self.limits[0]
        return self.terms_at(np.linspace(low, high, int((high - low) / GRID_STEP) + 2), estimate.terms)

    def halves(self, estimate: Estimate) -> Iterator[tuple[Terms, Terms]]:
        step = SPLIT * np.eye(len(self.limits))[0]
        yield estimate.terms.moved(-step), estimate.terms.moved(step)

    def variants(self, estimate: Estimate, polishing: bool) -> Iterator[Variant]:
        """An offset is a term that is too slow to be seen to decay, so each may stand in for the other."""
        terms = estimate.terms
        if polishing and not len(terms) and self.kind == "real":
            # A rise and a fall explain little one at a time.
            pair = self.terms_at(np.log(RISE_AND_FALL / self.elapsed[-1]), None)
            yield from ((self.with_offset(offset), pair) for offset in self.offsets)
        if len(self.offsets) == 1:
            return
        other = self.with_offset(not len(self.basis))
        yield other, terms
        if len(self.basis):
            yield other, terms + self.terms_at(np.log([0.1 / self.elapsed[-1]]), terms)
        elif len(terms):
            yield other, terms.without(terms.places[:, 0].argmin())


def peaked(response: Response, rates: Array, shift: float) -> Array:
    """The decays (k, n) through the response, each with a highest value near 1."""
    return response.curves(rates, shift) / response.heights(rates)[:, None]
