"""The likelihood of values without measurement error: a product of transition densities.

The expansion takes the steps for which it is good. Chains take the rest, on ever finer grids around those
that are still in doubt.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Line
from psdviz.sde.generator.nodes import INTERPOLATION_POINTS
from psdviz.sde.inference import expansion
from psdviz.sde.inference.chain import FEW_GAPS, MOST_INTERVALS, Chain, Grid, extrapolated
from psdviz.sde.inference.domain import Domain, has_noise, within_walls
from psdviz.sde.inference.gaussian import gaussian_leads
from psdviz.sde.inference.likelihood import (
    AIM,
    TOLERANCE,
    Hypothesis,
    Likelihood,
    Scheme,
    batches,
    extrapolated_scores,
    total_error,
)
from psdviz.sde.inference.series import Series
from psdviz.sde.refinement import refine_along

# Nodes to the width of a step, on the coarsest grid of each round; and on a rough scheme's only grid.
PER_STEP, ROUGH_PER_STEP = (2, 3, 5, 9, 16), 4
# The intervals of the expansion's table: at first, and if that leaves too many steps in doubt.
TABLES = (160, 1280)
# The error of the expansion that is still good enough for a rough scheme.
ROUGH = 0.3
# The standard deviations of a usual step beyond which it is carried by the drift.
CARRIED = 8.0
# Where a formula jumps the density has a kink, and extrapolation gains so many times less than it seems to.
ACROSS_A_KINK = 4
# Below this share of the usual density a step is far out, and gets that share of the nearest nodes' at least.
FAR, FLOOR = 1e-4, 0.05
# A grid with more intervals is cut in two if that saves work.
SMALL = 160
# The power of its size with which a grid's work grows.
POWER = 2.5


@dataclass(frozen=True, eq=False)
class Steps:
    """From `starts` to `ends`, in a domain's w. `rows` are their places among all steps."""

    starts: Array
    ends: Array
    gaps: Array
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: Array | slice) -> "Steps":
        return Steps(self.starts[kept], self.ends[kept], self.gaps[kept], self.rows[kept])

    def places(self) -> tuple[Array, Array]:
        """Of a batch: the different starts and ends, and each step's two (2, n) among them."""
        w, places = np.unique(np.r_[self.starts, self.ends], return_inverse=True)
        return w, places.reshape(2, -1).astype(np.int16)


class Method:
    """One way to the densities of some steps."""

    steps: Steps

    @abstractmethod
    def logs(self, sde: SDE) -> Array: ...

    @abstractmethod
    def residuals(self, sde: SDE) -> Array: ...

    @abstractmethod
    def errors(self, sde: SDE) -> Array: ...


@dataclass(eq=False)
class Expanded(Method):
    steps: Steps
    terms: expansion.Expansion
    # The length of a circle, round which a step may also have gone the other way.
    period: float

    def logs(self, sde: SDE) -> Array:
        return np.concatenate(
            [expansion.log_density(*each) for each in self._read(self.terms.table(sde)[:8])]
        )

    def residuals(self, sde: SDE) -> Array:
        return np.concatenate([expansion.normal_score(*each) for each in self._read(self.terms.table(sde))])

    def errors(self, sde: SDE) -> Array:
        table, space, nodes = self.terms.table(sde), self.terms.space, self.terms.nodes
        errors = np.concatenate(
            [self.terms.errors(table, a[0], c[0], h) for a, c, h in self._read(table[:1])]
        )
        if self.period < np.inf:
            length, variance = np.abs(self.steps.ends - self.steps.starts), np.gradient(nodes, table[0]) ** 2
            length += np.abs(table[8]).max() * np.sqrt(variance.max()) * self.steps.gaps
            errors += np.exp(
                -self.period * (self.period - 2 * length) / (2 * variance.max() * self.steps.gaps)
            )
        # Interpolation and differences are of order 6, of which this counts on 4.
        coarser = replace(self, terms=expansion.Expansion(space, np.r_[nodes[:-2:2], nodes[-1]]))
        return np.nan_to_num(
            errors + np.abs(self.logs(sde) - coarser.logs(sde)) / 16, nan=np.inf, posinf=np.inf
        )

    def is_carried(self, sde: SDE) -> bool:
        """Whether the drift outruns the noise by more than a chain could follow."""
        a, c, h = next(self._read(self.terms.table(sde)[:1]))
        return bool(np.median(np.abs(c[0] - a[0]) / np.sqrt(h)) > CARRIED)

    def _read(self, table: Array) -> Iterator[tuple[Array, Array, Array]]:
        columns = np.ascontiguousarray(table.T)
        for reader, places, gaps in self._readers:
            values = (reader @ columns).T.copy()
            yield values.take(places[0], axis=1), values.take(places[1], axis=1), gaps

    @cached_property
    def _readers(self) -> list[tuple[Array, Array, Array]]:
        readers = []
        for part in (self.steps[rows] for rows in batches(len(self.steps), 64)):
            w, places = part.places()
            readers.append((self.terms.reader(w), places, part.gaps))
        return readers


@dataclass(eq=False)
class Chained(Method):
    steps: Steps
    grids: list[Grid]

    def logs(self, sde: SDE) -> Array:
        chains = self._chains(sde)
        densities = self._densities(chains)[0]
        # Far out in a tail, a rough grid's polynomials swing below 0. The nearest nodes then give a floor.
        if len(chains) == 1 and (far := densities < FAR * max(np.median(densities), 1e-290)).any():
            part, (chain,) = self.steps[far], chains
            starts, ends = (chain.grid.nearest(w) for w in (part.starts, part.ends))
            masses = chain.moved(np.equal.outer(starts, np.arange(chain.grid.size)) * 1.0, part.gaps)
            floor = FLOOR * masses[np.arange(len(ends)), ends] / chain.lengths[ends]
            densities[far] = np.maximum(densities[far], floor)
        return np.log(np.maximum(densities, 1e-300))

    def errors(self, sde: SDE) -> Array:
        is_broken = any(formula.discontinuous for formula in sde.all_formulas)
        return self._densities(self._chains(sde), errors=True)[1] * (ACROSS_A_KINK if is_broken else 1)

    def residuals(self, sde: SDE) -> Array:
        # A value on a wall was rounded to it, and stands for those up to halfway to the next.
        nodes, ends = self.grids[0].nodes, self.steps.ends
        inside = np.r_[nodes[1:-1], ends[(ends > nodes[0]) & (ends < nodes[-1])]]
        limits = (3 * nodes[[0, -1]] + [inside.min(), inside.max()]) / 4
        levels = [self._shares(chain, ends.clip(*limits)) for chain in self._chains(sde)[-2:]]
        return extrapolated_scores(levels[0], levels[-1])

    def _shares(self, chain: Chain, ends: Array) -> Array:
        """The chance that each step ends lower."""
        found, starts, grid = np.empty(len(ends)), self.steps.starts, chain.grid
        if self._are_many:
            for gap, stencils in zip(self._gaps, self._stencils, strict=True):
                for rows, *_ in stencils:
                    found[rows] = grid.share_below(chain.matrix(gap), ends[rows], starts[rows], True)
        else:
            for batch, masses in self._moved(chain):
                found[batch] = grid.share_below(masses, ends[batch], starts[batch])
        return found

    def _chains(self, sde: SDE) -> list[Chain]:
        return [Chain(sde, grid, self._gaps) for grid in self.grids]

    def _densities(self, chains: list[Chain], errors: bool = False) -> tuple[Array, Array]:
        if not self._are_many:
            return extrapolated([self._row_by_row(chain) for chain in chains])
        found, finest, width = np.zeros((2, len(self.steps))), self.grids[-1], INTERPOLATION_POINTS
        lifts = [grid.masses(finest.nodes[: finest.size, None]) for grid in self.grids[:-1]]
        for gap, stencils in zip(self._gaps, self._stencils, strict=True):
            tables = [chain.matrix(gap) / chain.lengths for chain in chains]
            tables[:-1] = [lift @ table @ lift.T for lift, table in zip(lifts, tables[:-1], strict=True)]
            table, error = extrapolated(tables)
            for values, whole in zip(found, [table, table * error] if errors else [table], strict=False):
                blocks = sliding_window_view(np.pad(whole, (0, width), "wrap"), (width, width))
                for rows, places, firsts, weights in stencils:
                    before, after = weights.take(places, axis=0).astype(float)
                    ahead = np.einsum("kij,kj->ki", blocks[*firsts.take(places)], after)
                    values[rows] = np.einsum("ki,ki->k", before, ahead)
        return found[0], np.where(found[0] > 1e-290, found[1] / found[0], 1.0)

    def _row_by_row(self, chain: Chain) -> Array:
        found = []
        for rows, masses in self._moved(chain):
            cells, weights = chain.grid.stencil(self.steps.ends[rows])
            found.append(np.vecdot(np.take_along_axis(masses, cells, 1) / chain.lengths[cells], weights))
        return np.concatenate(found)

    def _moved(self, chain: Chain) -> Iterator[tuple[slice, Array]]:
        for rows in batches(len(self.steps), chain.grid.size):
            part = self.steps[rows]
            yield rows, chain.moved_once(chain.grid.masses(part.starts[:, None]), part.gaps)

    @property
    def _are_many(self) -> bool:
        """With many steps to a gap, it is less work to treat the whole matrix first, and then to read it."""
        return len(self._gaps) <= FEW_GAPS and len(self.steps) >= len(self._gaps) * self.grids[-1].size

    @cached_property
    def _gaps(self) -> Array:
        return np.unique(self.steps.gaps)

    @cached_property
    def _stencils(self) -> list[list[tuple[Array, Array, Array, Array]]]:
        """For each gap and batch: its rows, their `places`, and each stencil's first state and weights."""

        def batch(rows: Array) -> tuple[Array, Array, Array, Array]:
            w, places = self.steps[rows].places()
            cells, weights = self.grids[-1].stencil(w)
            return rows.astype(np.int32), places, cells[:, 0].copy(), weights.astype(np.float32)

        of_gaps = (np.flatnonzero(self.steps.gaps == gap) for gap in self._gaps)
        return [[batch(rows[part]) for part in batches(len(rows), 64)] for rows in of_gaps]


@dataclass(frozen=True)
class Shared(Scheme):
    """Methods that share out the steps."""

    methods: list[Method]
    error: float = np.inf

    def logs(self, hypothesis: Hypothesis) -> Array:
        return self._joined([method.logs(hypothesis.sde) for method in self.methods])

    def residuals(self, hypothesis: Hypothesis) -> Array:
        return self._joined([method.residuals(hypothesis.sde) for method in self.methods])

    def _joined(self, parts: list[Array]) -> Array:
        values = np.empty(sum(map(len, parts)))
        for method, part in zip(self.methods, parts, strict=True):
            values[method.steps.rows] = part
        return values


class ExactValues(Likelihood):
    """Conditional on the first value."""

    def __init__(self, series: Series, tolerance: float = TOLERANCE) -> None:
        self.series, self.budget = series.seen, AIM * tolerance
        self.series.require_distinct_times()

    def domain(self, sde: SDE) -> Domain:
        series = self.series
        series.refuse(~within_walls(sde, series.y), "it is at or beyond a wall")
        domain = Domain.of(sde, series.y)
        low, high = domain.space.bounds
        series.refuse(~np.isfinite(domain.to_line(series.y)), f"paths stay between {low:g} and {high:g}")
        series.refuse(~has_noise(sde, series.y), "there it is undefined, or has no noise")
        return domain

    @np.errstate(all="ignore")
    def near(self, hypothesis: Hypothesis, rough: bool = False) -> Scheme:
        sde, domain = hypothesis.sde, self.domain(hypothesis.sde)
        w, gaps = domain.to_line(self.series.y), self.series.gaps
        steps = Steps(w[:-1], w[1:], gaps, np.arange(len(gaps), dtype=np.int32))
        if _is_alike_everywhere(sde):
            steps = replace(steps, starts=np.zeros(len(gaps)), ends=np.diff(w))
        schemes = _schemes(sde, domain, steps, self.budget, rough)
        return refine_along(schemes, lambda run, _: run.error, self.budget).run

    def leads(self, hypothesis: Hypothesis) -> list[Callable[[Hypothesis], Array]]:
        return gaussian_leads(self.series, self.domain(hypothesis.sde))


def _schemes(sde: SDE, domain: Domain, steps: Steps, budget: float, rough: bool) -> Iterator[Shared]:
    """Each hands the steps that spoil the last one to finer grids. The first is a placeholder."""
    yield Shared([], np.inf)
    settled, spent = list[Method](), 0.0
    if sde.has_potential:
        method, errors = _expanded(sde, domain, steps)
        good = _within(errors, np.cumsum(np.sort(errors)), ROUGH if rough else min(budget / 2, ROUGH))
        if good.all() or (np.isfinite(errors).all() and method.is_carried(sde)):
            yield Shared([method], errors.sum())
            return
        # A chain costs hardly more for more steps.
        if good.any() and (good.mean() > 0.8 or np.ptp(steps.gaps)):
            settled, spent = [replace(method, steps=method.steps[good])], errors[good].sum()
            steps = steps[~good]
        del method
    for per_step in [ROUGH_PER_STEP] if rough else PER_STEP:
        patches = _patches(sde, domain, steps, per_step, 1 if rough else 4)
        if (
            per_step > PER_STEP[0]
            and not rough
            and sum(grid.size**2 for _, grid in patches) > MOST_INTERVALS**2
        ):
            return
        methods = [Chained(part, grid.levels(rough)) for part, grid in patches]
        if rough:
            yield Shared([*settled, *methods])
            return
        joined = np.nan_to_num(np.concatenate([method.errors(sde) for method in methods]), nan=1.0)
        yield Shared([*settled, *methods], spent + total_error(joined)[-1])
        sizes = np.abs(joined)
        good = _within(sizes, total_error(joined[np.argsort(sizes)]), (budget - spent) / 2)
        if good.mean() > 0.9 or (good.any() and len(good) < SMALL):
            parts = np.split(good, np.cumsum([len(method.steps) for method in methods])[:-1])
            settled += [
                replace(m, steps=m.steps[part]) for m, part in zip(methods, parts, strict=True) if part.any()
            ]
            spent += total_error(joined[good])[-1]
            rows = np.concatenate([method.steps.rows for method in methods])[~good]
            steps = steps[np.isin(steps.rows, rows)]


def _within(sizes: Array, totals: Array, budget: float) -> Array:
    """Marks as many of the smallest as their running `totals` allow."""
    marks = np.zeros(len(sizes), bool)
    marks[np.argsort(sizes)] = np.maximum.accumulate(totals) <= budget
    return marks


def _expanded(sde: SDE, domain: Domain, steps: Steps) -> tuple[Expanded, Array]:
    period = np.inf
    if domain.space.is_periodic:
        steps = replace(steps, ends=steps.starts + domain.difference(steps.ends - steps.starts))
        domain, period = replace(domain, space=Line()), np.ptp(domain.space.bounds)
    places, longest = np.r_[steps.starts, steps.ends], steps.gaps.max(keepdims=True)
    found = []
    for size in TABLES:
        nodes = domain.grid(sde, places, longest, np.inf, size).nodes
        method = Expanded(steps, expansion.Expansion(domain.space, nodes), period)
        found.append((method, errors := method.errors(sde)))
        lengths = np.diff(method.terms.table(sde)[0])
        # A finer table helps only while its nodes are further apart than the steps are long.
        if errors.sum() < AIM * TOLERANCE / 2 or not np.median(lengths) > np.sqrt(np.median(steps.gaps)) / 2:
            break
    return min(found, key=lambda pair: pair[1].clip(max=1).sum())


def _patches(
    sde: SDE, domain: Domain, steps: Steps, per_step: float, growth: int, grid: Grid | None = None
) -> list[tuple[Steps, Grid]]:
    """Steps that differ in place or in gap may do better on grids of their own."""

    def around(part: Steps) -> Grid:
        return domain.grid(sde, np.r_[part.starts, part.ends], part.gaps, per_step, 100 * MOST_INTERVALS)

    grid = grid or around(steps)
    if grid.size * growth > SMALL:
        keys = [
            key for key in (steps.starts + steps.ends, np.log(steps.gaps)) if np.ptp(key) > 1e-6 * key.std()
        ]
        marks = [key <= (key.min() + key.max()) / 2 for key in keys if np.ptp(key)]
        cuts = [
            [(part, around(part)) for part in (steps[mark], steps[~mark])] for mark in marks if not mark.all()
        ]
        works = [sum(one.size**POWER for _, one in cut) for cut in cuts]
        if min(works, default=np.inf) < 0.9 * grid.size**POWER:
            return [
                patch
                for part, one in cuts[np.argmin(works)]
                for patch in _patches(sde, domain, part, per_step, growth, one)
            ]
    if grid.size > MOST_INTERVALS:
        grid = domain.grid(sde, np.r_[steps.starts, steps.ends], steps.gaps, per_step, MOST_INTERVALS)
    return [(steps, grid)]


def _is_alike_everywhere(sde: SDE) -> bool:
    """Then only the increments matter, however far the series wanders."""
    if sde.walls or not sde.formulas or any(formula.variables for formula in sde.all_formulas):
        return False
    return all(
        np.allclose(term.landing_range(0, np.zeros(1), 0.1), term.landing_range(0, np.ones(1), 0.1) - 1)
        for term in sde.noise_terms.jumps
    )
