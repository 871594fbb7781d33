"""A filter on one grid for the whole series, which takes any equation and any shape of the state's law.

A filter forgets its start. So the series is cut into stretches that are filtered side by side, each from a
flat law some rows before it, and a step is one product of matrices for them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.inference.chain import MOST_INTERVALS, Chain, Grid, extrapolated
from psdviz.sde.inference.domain import Domain
from psdviz.sde.inference.likelihood import (
    BATCH,
    Hypothesis,
    Smoother,
    extrapolated_scores,
    moments,
    total_error,
)
from psdviz.sde.inference.series import Series
from psdviz.sde.refinement import refine_along

# Nodes to the width of a law, on the coarsest grid of each round; and on a rough scheme's only grid.
PER_STEP, ROUGH_PER_STEP = (1.2, 1.8, 2.7, 4, 6, 10, 20), 3
# The grid holds the states within so many standard deviations of a measurement.
REACH = 4.0
# An error below so many spacings is not resolved by the nodes, and is integrated by Hermite's rule.
NARROW = 1.2
HERMITE = np.polynomial.hermite_e.hermegauss(7)
# The fewest rows in which a stretch forgets its start, and how little of it may be left in the likelihood.
FIRST_MEMORY, FORGOTTEN = 8, 1e-3
# A measurement with a lower density, in units of its error, is beyond what the filter can weigh.
LOST = 1e-140
# The points that hold the start, and how much of it they leave out.
START_POINTS, START_TAIL = 600, 1e-10


@dataclass(frozen=True, eq=False)
class Filter(Smoother):
    """`blur` is the error that the grids were chosen for. A start is forgotten in `memory` rows."""

    series: Series
    domain: Domain
    grids: list[Grid]
    blur: float
    memory: int
    error: float = np.inf

    def logs(self, hypothesis: Hypothesis) -> Array:
        return np.log(self.densities(hypothesis)[0])

    def densities(self, hypothesis: Hypothesis) -> tuple[Array, Array]:
        """Of the values that were seen, with their relative errors."""
        levels = np.empty((len(self.grids), len(self.series.y)))
        for level, chain in zip(levels, self.chains(hypothesis.sde), strict=True):
            for rows, _, normalisers in self.sweep(hypothesis, chain):
                level[rows] = normalisers
        densities, errors = extrapolated(list(levels[:, np.isfinite(self.series.y)]))
        return densities, np.where(densities * self.blur > LOST, errors, 1.0)

    def residuals(self, hypothesis: Hypothesis) -> Array:
        y, error, domain = self.series.y, max(hypothesis.error, 1e-300), self.domain
        shares = np.empty((2, len(y)))
        for level, chain in zip(shares, self.chains(hypothesis.sde)[-2:], strict=True):
            narrow = self._narrow(chain.grid)
            for rows, masses, _ in self.sweep(hypothesis, chain):
                misses = y[rows, None] - chain.x
                if domain.space.is_periodic:
                    centre = chain.x[masses.argmax(axis=1), None]
                    misses = domain.difference(y[rows, None] - centre) - domain.difference(chain.x - centre)
                level[rows] = np.vecdot(masses, special.ndtr(misses / error)) / masses.sum(axis=1)
                if (fine := narrow[rows]).any():
                    centres = chain.grid.nodes[masses[fine].argmax(axis=1)]
                    level[rows[fine]] = sum(
                        weight
                        * chain.grid.share_below(
                            masses[fine], domain.to_line(y[rows[fine]] + error * z), centres
                        )
                        for z, weight in zip(HERMITE[0], HERMITE[1] / HERMITE[1].sum(), strict=True)
                    )
        x, masses = self.start(hypothesis.sde, None)
        shares[:, 0] = masses @ special.ndtr(domain.difference(y[0] - x) / error) / masses.sum()
        return extrapolated_scores(*shares[:, np.isfinite(y)])

    def moments(self, hypothesis: Hypothesis, places: Array) -> Array:
        chain = Chain(hypothesis.sde, self.grids[-1], self._gaps)
        ahead, behind = (self.messages(hypothesis, chain, places, backward) for backward in (False, True))
        masses = ahead * behind * self._measured(hypothesis.error, chain, places)
        if not places[0]:
            masses[0] = self._first(hypothesis, chain.grid) * behind[0]
        return moments(np.broadcast_to(chain.x, masses.shape), masses)

    def messages(self, hypothesis: Hypothesis, chain: Chain, places: Array, backward: bool) -> Array:
        """What a `sweep` has at these rows, which rise."""
        found = np.empty((len(places), chain.grid.size))
        for rows, masses, _ in self.sweep(hypothesis, chain, backward):
            wanted = np.isin(rows, places)
            found[np.searchsorted(places, rows[wanted])] = masses[wanted]
        return found

    def chains(self, sde: SDE) -> list[Chain]:
        return [Chain(sde, grid, self._gaps) for grid in self.grids]

    def sweep(
        self, hypothesis: Hypothesis, chain: Chain, backward: bool = False
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Some rows at a time: their masses given the earlier rows, and their measurements' densities.

        `backward`, the likelihood of the later rows as a function of the state takes the masses' place.
        """
        count, grid, gaps = len(self.series.y), chain.grid, np.pad(self.series.gaps, 1, "edge")
        length = max(3 * self.memory, count * grid.size // BATCH)
        firsts = np.arange(0, count, length)
        masses = np.ones((len(firsts), grid.size))
        for offset in range(-self.memory * (len(firsts) > 1), min(length, count)):
            places = (firsts + offset).clip(0, count - 1)
            rows = count - 1 - places if backward else places
            masses = chain.moved(masses, gaps[rows + backward], backward)
            if backward:
                masses[places == 0] = 1.0
            updated = masses * self._measured(hypothesis.error, chain, rows)
            if not backward and (begins := firsts + offset == 0).any():
                updated[begins] = self._first(hypothesis, grid)
            normalisers = updated.sum(axis=1)
            if offset >= 0:
                kept = firsts + offset < count
                yield rows[kept], masses[kept], normalisers[kept]
            # After a value that is beyond belief, the filter starts afresh from it.
            if (lost := ~(normalisers * self.blur > LOST)).any():
                updated[lost] = self._measured(hypothesis.error, chain, rows[lost]) + LOST
            masses = updated / updated.sum(axis=1, keepdims=True)

    def start(self, sde: SDE, error: float | None) -> tuple[Array, Array]:
        """Points and their masses at the first row. With an `error`, times the density of its measurement."""
        y = np.nan if error is None else self.series.y[0]
        width, found, inside = max(error or 0.0, 1e-6 * self.blur), [], 0.0
        bounds = self.domain.bounds
        for weight, law in sde.initial.parts():
            if isinstance(law, Point):
                found.append((law.x, np.array([weight])))
                inside += weight
                continue
            low, high = np.clip(law.ppf(np.array([START_TAIL, 1 - START_TAIL])), *bounds)
            if np.isfinite(y) and not self.domain.space.is_periodic and width < (high - low) / 20:
                low, high = np.clip(y + 10 * width * np.array([-1, 1]), *bounds)
            elif law.heavy_tailed:
                low, high = np.clip([low, high], *self.domain.space.from_line(self.grids[0].nodes[[0, -1]]))
            x = low + (high - low) * (np.arange(START_POINTS) + 0.5) / START_POINTS
            found.append((x, weight * law.pdf(x) * (high - low) / START_POINTS))
            inside += weight * np.diff(law.cdf(bounds))[0]
        x, masses = (np.concatenate(part) for part in zip(*found, strict=True))
        return x, masses / inside * (self.gaussian(y - x, width) if np.isfinite(y) else 1.0)

    def gaussian(self, misses: Array, error: float) -> Array:
        """The density of a measurement's error."""
        space = self.domain.space
        turns = [0.0]
        if space.is_periodic:
            count = int(6 * error / np.ptp(space.bounds) + 0.5)
            misses, turns = (
                self.domain.difference(misses),
                np.ptp(space.bounds) * np.arange(-count, count + 1),
            )
        total = sum(np.exp(np.maximum(-0.5 * ((misses + turn) / error) ** 2, -340)) for turn in turns)
        return np.asarray(total / (error * np.sqrt(2 * np.pi)))

    def _first(self, hypothesis: Hypothesis, grid: Grid) -> Array:
        x, amounts = self.start(hypothesis.sde, hypothesis.error)
        return grid.masses(self.domain.to_line(x)[None], amounts[None])[0]

    def _measured(self, error: float, chain: Chain, rows: Array) -> Array:
        y, narrow = self.series.y[rows], self._narrow(chain.grid)[rows]
        values = np.ones((len(rows), chain.grid.size))
        wide = np.isfinite(y) & ~narrow
        values[wide] = self.gaussian(y[wide, None] - chain.x, error)
        if narrow.any():
            x, (low, high) = y[narrow, None] + error * HERMITE[0], self.domain.bounds
            weights = HERMITE[1] / HERMITE[1].sum() * ((x >= low) & (x <= high))
            values[narrow] = chain.grid.masses(self.domain.to_line(x), weights) / chain.lengths
        return values

    def _narrow(self, grid: Grid) -> Array:
        """Whether each measurement is too sharp for the nodes around it."""
        if grid not in self._known:
            w, x = self.domain.to_line(self.series.y), grid.space.from_line(grid.nodes)
            self._known[grid] = self.blur < NARROW * np.interp(w, grid.nodes, np.gradient(x))
        return self._known[grid]

    @cached_property
    def _known(self) -> dict[Grid, Array]:
        return {}

    @cached_property
    def _gaps(self) -> Array:
        return np.unique(self.series.gaps)


@np.errstate(all="ignore")
def filters(series: Series, domain: Domain, hypothesis: Hypothesis) -> Iterator[Filter]:
    """A rough one, and then ever finer ones with their errors."""
    sde, seen, starts = hypothesis.sde, series.seen, [law for _, law in hypothesis.sde.initial.parts()]
    # A fitted error may reach 0, and must be able to leave it again.
    error = max(hypothesis.error, 1e-3 * np.abs(np.diff(seen.y)).sum() / len(seen.y))
    x = np.add.outer(seen.y, REACH * error * np.array([-1, 0, 1])).ravel()
    x = np.r_[x, *(law.x for law in starts if isinstance(law, Point))]
    if np.isnan(series.y[0]) or not len(seen.y) > 1:
        x = np.r_[x, *(law.ppf(np.array([1e-4, 1 - 1e-4])) for law in starts if not isinstance(law, Point))]
    w = domain.to_line(x.clip(*domain.bounds))
    w = np.r_[w[np.isfinite(w)], domain.to_line(np.array([domain.middle]))]
    # Among many uneven gaps, the very shortest are left to the refinement.
    unseen = np.diff(np.r_[series.t[0], seen.t, series.t[-1]]).max()
    gaps = np.array([np.quantile(series.gaps, 0.02), np.median(series.gaps[series.gaps > 0]), unseen])

    def on(per_step: float, memory: int, rough: bool) -> Filter:
        grid = domain.grid(sde, w, gaps, per_step, MOST_INTERVALS, error)
        return Filter(series, domain, grid.levels(rough), error, memory)

    def with_memories() -> Iterator[tuple[Filter, Array]]:
        one = on(ROUGH_PER_STEP, FIRST_MEMORY, True)
        while one.memory < 8 * len(series.y) + 4 * FIRST_MEMORY:
            yield one, one.logs(hypothesis)
            one = replace(one, memory=2 * one.memory)

    found = refine_along(with_memories(), lambda one, other: np.abs(one[1] - other[1]).sum(), FORGOTTEN)
    yield (rough := (found.twin or found.run)[0])
    for per_step in PER_STEP:
        one = on(per_step, rough.memory, False)
        errors = np.nan_to_num(one.densities(hypothesis)[1], nan=1.0)
        yield replace(one, error=total_error(errors)[-1] + found.distance)
        if len(one.grids[0].nodes) > MOST_INTERVALS:
            return
