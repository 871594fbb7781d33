"""Tones on a trend. They may fade, be harmonics of one another, or have been taken for an alias."""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial.legendre import legvander

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.model import LARGEST_TERM, SignalModel, Variant, each_term, noise_level
from psdviz.spikes.data.fitting.moves import gains
from psdviz.spikes.data.fitting.refit import Estimate, errors, start
from psdviz.spikes.data.fitting.terms import HELD, OWN, Terms
from psdviz.spikes.data.tones.sampling import Sampling, peaks

MAX_TONES, MAX_ORDER = 60, 5
SLOWEST = 0.25  # Cycles in the record. A real tone that is slower is a drift, or the constant itself.
FASTEST_FADE, FASTEST_GROWTH = 0.2, 5.0  # A rate, times the usual gap and times the record's length.
# In −2 log-likelihood. A harmonic needs no search for its frequency. A tone above the usual range pays for
# each octave's chances, and at nearly even times for its likeness to a lower one, which is then preferred.
HARMONIC_PRICE, FADING_PRICE, TREND_PRICE, ABOVE_PRICE = 18.0, 13.0, 7.0, (4.0, 10.0)
SPLIT = 0.4  # The Fisher–Rao distance from a tone to each of its halves.
SURE = 3.5  # Standard errors within which a tone may be a harmonic.
COINCIDENCE, NEIGHBOURS = 0.01, 3  # The most that chance may explain a family; the tones that show a crowd.
RIVALLING = 150.0  # An alias is tried if it is foreseen to lose less than this.
BANDS = (24, 120)  # In cycles in the record: the widths round a tone over which the noise's level is taken.


class Sinusoids(SignalModel):
    """Places are frequencies and rates of decay, and sizes the two parts of a phasor.

    Phases refer to the `reference` time, and amplitudes to the first. Each frequency has a label, which its
    harmonics share with their numbers as gears. Complex data are their real parts, then their imaginary ones.
    The trend is a polynomial of `order` coefficients. `price` is that of the times, if they are not as given.
    """

    most = MAX_TONES

    def __init__(
        self,
        sampling: Sampling,
        y: Array,
        reference: float,
        order: int | None,
        fading: bool | None,
        price: float = 0.0,
    ) -> None:
        self.sampling, self.reference, self.is_complex, self.price = (
            sampling,
            reference,
            np.iscomplexobj(y),
            price,
        )
        self.orders, self.fading, level = [order] if order else range(1, MAX_ORDER + 1), fading, np.mean(y)
        self.known, self.y = self.parts(np.full(len(y), level)), self.parts(y - level)
        self.level, self.order, self.basis = level, order or 1, self.trends(sampling.t, order or 1)
        self.largest = LARGEST_TERM * np.abs(self.y).max() or np.inf
        top = sampling.highest + 2 * sampling.resolution * (sampling.wraps and self.is_complex)
        rates = [-FASTEST_GROWTH / sampling.span, max(FASTEST_FADE * 2 * sampling.usual, 1 / sampling.span)]
        self.limits = np.array(
            [[-top if self.is_complex else min(SLOWEST / sampling.span, top / 2), top], rates]
        )
        self._turns, self._elapsed = (np.resize(each, len(self.y)) for each in self._clocks(sampling.t))

    def parts(self, values: Array) -> Array:
        return np.concatenate([values.real, values.imag], axis=-1) if self.is_complex else values.real

    def joined(self, parts: Array) -> Array:
        """The inverse of `parts`."""
        half = parts.shape[-1] // 2
        return parts[..., :half] + 1j * parts[..., half:] if self.is_complex else parts

    def trends(self, t: Array, order: int) -> Array:
        rows = legvander(2 * (t - self.sampling.t[0]) / self.sampling.span - 1, order - 1).T
        return self.parts(np.r_[rows, 1j * rows]) if self.is_complex else np.ascontiguousarray(rows)

    def atoms(self, places: Array, t: Array | None = None) -> Array:
        turns, elapsed = self._clocks(self.sampling.t if t is None else t)
        angles, waves = places[:, :1] * turns, np.empty((len(places), 2, len(turns)))
        np.cos(angles, out=waves[:, 0])
        np.sin(-angles, out=waves[:, 1])
        if len(fading := np.flatnonzero(places[:, 1])):
            waves[fading] *= np.exp(np.maximum(-places[fading, 1:] * elapsed, -100))[:, None]
        return np.concatenate([waves, waves[:, ::-1] * [[-1], [1]]], axis=2) if self.is_complex else waves

    def slopes(self, terms: Terms, atoms: Array, column: int) -> Array:
        if column:
            return each_term(-terms.sizes, atoms) * self._elapsed
        return each_term(terms.sizes[:, ::-1] * [-1, 1], atoms) * self._turns

    def units(self, places: Array) -> Array:
        rates = np.abs(places[:, 1])
        return np.c_[
            np.hypot(self.sampling.resolution, rates / np.pi), 2 * np.pi * self.sampling.resolution + rates
        ]

    def prices(self, terms: Terms) -> Array:
        fading = FADING_PRICE * (terms.ties[:, 1] == OWN) * (self.fading is None)
        return (
            np.where(terms.gears[:, 0] == 1, self._search_prices(terms.places[:, 0]), HARMONIC_PRICE) + fading
        )

    def penalty(self, terms: Terms) -> float:
        """A family without its first harmonic has been searched for all the same."""
        labels, gears = terms.ties[:, 0], terms.gears[:, 0]
        headless = [
            (labels == label).argmax() for label in set(labels.tolist()) - set(labels[gears == 1].tolist())
        ]
        searched = self._search_prices(terms.places[headless, 0]) - HARMONIC_PRICE
        return TREND_PRICE * len(self.basis) + searched.sum() + self.price

    def tones(self, frequencies: Array, beside: Terms | None, rates: Array | float = 0.0) -> Terms:
        """Each with a label that is new to the terms `beside` it."""
        places, first = (
            np.c_[frequencies, np.full(len(frequencies), rates)],
            0 if beside is None else beside.ties[:, 0].max(initial=0) + 1,
        )
        ties = np.c_[
            first + np.arange(len(places)), np.where((places[:, 1] != 0) | bool(self.fading), OWN, HELD)
        ]
        return Terms.at(places, ties, sizes=2)

    def proposals(self, estimate: Estimate, polishing: bool) -> Terms:
        sampling, terms = self.sampling, estimate.terms
        row = self.joined(estimate.white) * sampling.weights
        frequencies, (powers,) = sampling.powers(row[None], *self.limits[0])
        least, usual = (
            max(0.03 * powers.max(), 5 * np.median(powers[:: len(powers) // 5000 + 1])),
            np.abs(frequencies) <= sampling.usual,
        )
        found = [
            peaks(
                frequencies, np.where(band, powers, 0), least, MAX_TONES // 2 * (1 + bool(band[usual].any()))
            )[0]
            for band in (usual, ~usual)
            if band.any()
        ]
        ends = frequencies[[0, -1]][powers[[0, -1]] > np.maximum(least, powers[[1, -2]])]
        harmonics = self._harmonics(terms)
        heights = np.interp(harmonics.places[:, 0], frequencies, powers)
        pool = (
            self.tones(np.concatenate([*found, ends]), terms)
            + harmonics[np.argsort(-heights)[: (heights > least / 2).sum()]]
        )
        rate = 6 / sampling.span
        while self.fading is not False and rate < self.limits[1, 1] / 2:
            envelope = np.exp(np.maximum(-rate * (sampling.t - sampling.t[0]), -100))
            band = (-sampling.usual if self.is_complex else min(rate, sampling.usual / 2), sampling.usual)
            frequencies, (powers,) = sampling.powers((row * envelope)[None], *band, 2)
            best = peaks(frequencies, powers / np.sum((envelope * sampling.weights) ** 2), 1.5 * least, 10)[0]
            pool, rate = pool + self.tones(best, terms + pool, rate), 3 * rate
        return pool

    def halves(self, estimate: Estimate) -> Iterator[tuple[Terms, Terms]]:
        terms = estimate.terms
        (frequencies, rates), step = terms.places.T, SPLIT * self.units(terms.places)[:, 0]
        lower = self.tones(frequencies - step, terms, rates)
        far = lower.changed(
            (slice(None), 0), ties=lower.ties[:, 0] + 10 * MAX_TONES
        )  # Clear of the proposals' labels.
        yield far, self.tones(frequencies + step, far, rates)

    def variants(self, estimate: Estimate, polishing: bool) -> Iterator[Variant]:
        terms = estimate.terms
        for order in self.orders:
            if order != self.order and order <= min(self.order + 2, max(len(self.sampling.t) // 8, 1)):
                yield self._with_order(order), terms
        if not len(terms):
            return
        if len(self.orders) > 1 and (slow := np.abs(terms.places[:, 0]) * self.sampling.span < 1.5).any():
            for order in range(max(self.order, 2), MAX_ORDER + 1):
                yield self._with_order(order), terms[~slow]
        for changed in (*self._refaded(estimate), *self._regrouped(estimate), *self.aliased(estimate)):
            yield self, changed

    def plainer(self, estimate: Estimate) -> Iterator[Variant]:
        """Two close tones beat, which for a while looks like one that fades."""
        terms = estimate.terms
        fading = np.flatnonzero(
            (terms.ties[:, 1] == OWN) & (np.abs(terms.places[:, 1]) * self.sampling.span < 6)
        )
        if self.fading is None and len(fading):
            yield self, terms.changed((fading, 1), places=0.0, ties=HELD)

    def loosened(self, estimate: Estimate) -> Terms:
        """The prices take tones to be spread evenly. In a crowd, some lie at a multiple of another anyway."""
        terms = estimate.terms
        frequencies, labels, gears = terms.places[:, 0], terms.ties[:, 0], terms.gears[:, 0]
        names, sizes = np.unique(labels, return_counts=True)
        if not 1 < len(names) < len(terms):
            return terms
        own = labels.max() + 1 + np.arange(len(terms))
        free = terms.changed((slice(None), 0), ties=own, gears=1.0)
        spread = start(self, estimate.noise, free).spread[:, 0]
        for name in names[sizes > 1]:
            members = np.flatnonzero(labels == name)
            lead = members[estimate.evidence[members].argmax()]
            rest = members[members != lead]
            misses = errors(spread[rest] - np.outer(gears[rest] / gears[lead], spread[lead]))
            nearest = np.sort(np.abs(frequencies[rest, None] - frequencies[labels != name]))[:, :NEIGHBOURS]
            chances = np.minimum(SURE * misses * nearest.shape[1] / nearest[:, -1], 1)
            if (len(names) - 1) * chances.prod() > COINCIDENCE:
                terms = terms.changed((members, 0), ties=own[members], gears=1.0)
        return terms

    def loudness(self, estimate: Estimate, places: Array) -> Array:
        """By the median of the whitened residuals' periodogram round each, if that is beyond chance."""
        sampling, loudness = self.sampling, np.ones(len(places))
        bands = [
            band
            for band in BANDS
            if 2 * band <= min(len(self.y) / 2, (1 + self.is_complex) * sampling.usual * sampling.span)
        ]
        if not bands or not len(places) or not estimate.white.any():
            return loudness
        row = self.joined(estimate.white) * sampling.weights
        frequencies, (powers,) = sampling.powers(
            row[None], -sampling.usual * self.is_complex, sampling.usual, 2
        )
        powers = powers / (np.log(2) * np.vdot(row, row).real)
        for tone in np.flatnonzero(np.abs(places[:, 0]) <= sampling.usual):
            at = np.searchsorted(frequencies, places[tone, 0])
            for band in bands:  # The narrowest that shows a difference.
                first = np.clip(at - band, 0, len(powers) - 2 * band)
                level = np.median(powers[first : first + 2 * band])
                if not -5 < np.log(level + 1e-300) * np.sqrt(band) < 3:
                    loudness[tone] = level
                    break
        return loudness

    def aliased(self, estimate: Estimate) -> Iterator[Terms]:
        """With one tone and its harmonics moved to the frequencies that look most like theirs."""
        terms, (shifts, likeness) = estimate.terms, self.sampling.aliases
        for label in set(terms.ties[:, 0].tolist()) if len(shifts) else ():
            members = np.flatnonzero(terms.ties[:, 0] == label)
            lead, gears = members[estimate.evidence[members].argmax()], terms.gears[members, 0]
            near = shifts[estimate.evidence[lead] * (1 - likeness) < RIVALLING]
            others = terms.places[lead, 0] + np.r_[near, -near]
            families = np.outer(others if self.is_complex else np.abs(others), gears / terms.gears[lead, 0])
            moved = np.abs(families - terms.places[members, 0]).min(axis=1) > 3 * self.sampling.resolution
            families = families[
                moved & ((families >= self.limits[0, 0]) & (families <= self.limits[0, 1])).all(axis=1)
            ]
            if not len(families):
                continue
            places = np.c_[families.ravel(), np.tile(terms.places[members, 1], len(families))]
            rows = self.atoms(places).reshape(len(families), 2 * len(members), -1)
            gained = gains(start(self, estimate.noise, terms.without(members)), rows)
            gained -= estimate.dispersion * self._search_prices(families[:, 0])
            for best in np.argsort(-gained)[:3]:
                yield terms.changed((members, 0), places=families[best])

    def _clocks(self, t: Array) -> tuple[Array, Array]:
        return 2 * np.pi * (t - self.reference), t - self.sampling.t[0]

    def _with_order(self, order: int) -> "Sinusoids":
        return self.but(order=order, basis=self.trends(self.sampling.t, order))

    def _search_prices(self, frequencies: Array) -> Array:
        sampling = self.sampling
        length = np.maximum(np.abs(frequencies), sampling.usual) * (1 + self.is_complex) / sampling.resolution
        above = np.abs(frequencies) > 1.01 * sampling.usual
        return (
            noise_level([length], sizes=2) ** 2 + (above.any() and ABOVE_PRICE[sampling.nearly_even]) * above
        )

    def _harmonics(self, terms: Terms) -> Terms:
        """Those that each family lacks, up to two past its highest; and two odd ones of half its base."""
        rows = []
        for label in set(terms.ties[:, 0].tolist()):
            members = terms[terms.ties[:, 0] == label]
            gears, base = members.gears[:, 0], members.places[0, 0] / members.gears[0, 0]
            step = 0.5 if (gears % 1).any() else 1.0
            lacking = {0.5, 1.5, *np.arange(step, gears.max() + 2.1, step).tolist()} - set(gears.tolist())
            rows += [(base * gear, label, gear) for gear in sorted(lacking)]
        frequencies, labels, numbers = np.reshape(rows, (-1, 3)).T
        kept = (frequencies >= self.limits[0, 0]) & (frequencies <= self.limits[0, 1])
        kept &= (
            np.abs(frequencies[:, None] - terms.places[:, 0]).min(axis=1, initial=np.inf)
            > self.sampling.resolution
        )
        return self.tones(frequencies, None).changed((slice(None), 0), ties=labels, gears=numbers)[kept]

    def _refaded(self, estimate: Estimate) -> Iterator[Terms]:
        """With the steady tones that would fade let loose; and with those that hardly do made steady."""
        if self.fading is not None:
            return
        terms, steady = estimate.terms, estimate.terms.ties[:, 1] == HELD
        gained = gains(estimate, self.slopes(terms, estimate.atoms, 1)[:, None]) / estimate.dispersion
        if (loose := steady & (gained > max(0.7 * FADING_PRICE, 0.05 * gained.max()))).any():
            yield terms.changed((loose, 1), ties=OWN)
        if not steady.all():
            squares = np.where(
                steady, np.inf, terms.places[:, 1] ** 2 / (errors(estimate.spread[:, 1]) ** 2 + 1e-300)
            )
            for held in {tuple(np.flatnonzero(squares < FADING_PRICE)), (squares.argmin(),)} - {()}:
                yield terms.changed((list(held), 1), places=0.0, ties=HELD)

    def _regrouped(self, estimate: Estimate) -> Iterator[Terms]:
        """With tones tied as the harmonics that they seem to be; and with one untied that does not."""
        terms, spread = estimate.terms, estimate.spread[:, 0]
        frequencies, labels = terms.places[:, 0], terms.ties[:, 0]
        groups: dict[tuple[int, ...], Array] = {}
        for first in range(len(terms)) if len(set(labels.tolist())) > 1 else ():
            for number in (1, 2) if frequencies[first] else ():
                gears = np.rint(frequencies / frequencies[first] * number)
                misses = np.abs(frequencies - gears / number * frequencies[first])
                members = (gears > 0) & (
                    misses
                    <= SURE * errors(spread - np.outer(gears / number, spread[first]))
                    + 1e-9 * self.sampling.resolution
                )
                members &= (gears <= 2 * members.sum() + 2) & (misses < self.sampling.resolution)
                if (
                    len(set(labels[members].tolist())) > 1
                    and len(set(gears[members].tolist())) == members.sum()
                ):
                    groups.setdefault(tuple(np.flatnonzero(members)), gears[members] / number)
        for members, gears in sorted(groups.items(), key=lambda group: -len(group[0]))[:3]:
            weights = (gears / errors(spread[list(members)])) ** 2
            base = np.average(
                frequencies[list(members)] / gears, weights=np.nan_to_num(weights / weights.max(), nan=1)
            )
            yield terms.changed((list(members), 0), places=base * gears, ties=labels.max() + 1, gears=gears)
        if (tied := (labels[:, None] == labels).sum(axis=1) > 1).any():
            gained = (
                tied * gains(estimate, self.slopes(terms, estimate.atoms, 0)[:, None]) / estimate.dispersion
            )
            if gained.max() > SURE**2 / 2:
                yield terms.changed((gained.argmax(), 0), ties=labels.max() + 1, gears=1.0)
