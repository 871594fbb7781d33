"""The state behind noisy values: its law at any row, given the rows so far or given all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.state_space import state_space
from psdviz.sde.generator.line_profile import LineProfile
from psdviz.sde.generator.nodes import Lagrange
from psdviz.sde.inference.chain import Chain, extrapolated
from psdviz.sde.inference.domain import Domain, restarted
from psdviz.sde.inference.filtering import Filter, filters
from psdviz.sde.inference.likelihood import Hypothesis, Smoother
from psdviz.sde.inference.series import Series
from psdviz.sde.methods.steady import projected
from psdviz.sde.refinement import refine_along
from psdviz.sde.results.law import Law

TOL = 1e-3
# The nodes of one law, and the share of its mass that they leave out on each side.
NODES, EDGE = 400, 1e-9
# The values on each side of a row from which its law is first found.
FIRST_ROWS = 12
MOST_OUTLINED = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """The state behind a series with measurement error. `track` makes it.

    Attributes
    ----------
    t, y : ndarray
        The series, in order of time. Dates count in days.
    log_likelihood : float
        Of the whole series.
    converged : bool
        Whether that is right to 0.05. Each law has a `converged` of its own.
    """

    series: Series
    _smoother: Smoother
    _hypothesis: Hypothesis
    log_likelihood: float
    converged: bool

    @property
    def t(self) -> Array:
        return self.series.t

    @property
    def y(self) -> Array:
        return self.series.y

    def filtered(self, i: int) -> Law:
        """The state's law at a row, given that row and the earlier ones.

        Parameters
        ----------
        i : int
            The row, as it was given, from 0. Negative ones count from the end.
        """
        return self._law(self._place(i), smoothed=False)

    def smoothed(self, i: int) -> Law:
        """The state's law at a row, given all rows.

        Parameters
        ----------
        i : int
            The row, as it was given, from 0. Negative ones count from the end.
        """
        return self._law(self._place(i), smoothed=True)

    @cached_property
    @one_blas_thread
    @np.errstate(all="ignore")
    def outline(self) -> tuple[Array, Array, Array]:
        """Times, with the smoothed state's mean and standard deviation, at up to 2,000 of the values."""
        places = np.flatnonzero(np.isfinite(self.y))
        places = places[:: len(places) // MOST_OUTLINED + 1]
        mean, spread = self._smoother.moments(self._hypothesis, places)
        return self.t[places], mean, spread

    def _place(self, i: int) -> int:
        rows = self.series.rows
        count = int(rows.max()) + 1
        row = checks.count("i", i, least=-count, most=count - 1) % count
        if row not in rows:
            raise InputError(f"Row {row} has no time, so the state has no law there.", "i")
        return int(np.argmax(rows == row))

    @one_blas_thread
    @np.errstate(all="ignore")
    def _law(self, place: int, smoothed: bool) -> Law:
        """From ever more rows around it, since a filter forgets; and then from ever finer grids."""
        sde, seen = self._hypothesis.sde, np.flatnonzero(np.isfinite(self.y))
        if self.t[place] == self.t[0] and any(isinstance(law, Point) for _, law in sde.initial.parts()):
            raise InputError("At the first time the state is the start's point, which has no density.", "i")

        def stretches() -> Iterator[_Stretch]:
            count, here = FIRST_ROWS, int(np.searchsorted(seen, place))
            while count < 8 * (len(seen) + FIRST_ROWS):
                first = seen[here - count] if here > count else 0
                last = max(seen[min(here + count, len(seen) - 1)], place + 1)
                yield _Stretch(
                    self.series[first : last + 1], self._hypothesis, place - first, smoothed, first > 0
                )
                count *= 4

        def apart(one: _Stretch, other: _Stretch) -> float:
            return float(np.abs(np.cumsum(one.rough(one.x) - other.rough(one.x))).max())

        found = refine_along(stretches(), apart, TOL / 20)
        best = refine_along(
            (found.twin or found.run).profiles(), lambda run, _: run[0].distance(run[1]), TOL / 10
        )
        return projected(best.run[0], TOL, best.run[1], best.distance + found.distance, EDGE)

    def __repr__(self) -> str:
        return f"Track({len(self.t):,} rows, log-likelihood {self.log_likelihood:.2f})"


class _Stretch:
    """The rows around one `place`. If it `is_cut` from earlier ones, it starts from a broad law."""

    def __init__(
        self, series: Series, hypothesis: Hypothesis, place: int, smoothed: bool, is_cut: bool
    ) -> None:
        self.place, self.smoothed, self.y = place, smoothed, series.y[place]
        self.domain = Domain.of(hypothesis.sde, series.seen.y, hypothesis.error)
        if is_cut:
            broad = Normal(series.y[0], 5 * hypothesis.error + series.seen.y.std())
            hypothesis = replace(hypothesis, sde=restarted(hypothesis.sde, broad))
        self.hypothesis, self._filters = hypothesis, filters(series, self.domain, hypothesis)
        self._filter = next(self._filters)
        self._rough = self._messages(self._filter)[0]
        self.x = self._points()

    def rough(self, x: Array) -> Array:
        """Masses at even points."""
        density = self._density(x, *self._rough)
        return np.asarray(density / density.sum())

    def profiles(self) -> Iterator[Any]:
        """After a placeholder: ever better ones, each with a twin that is off by its error."""
        yield None
        cdf, space = np.cumsum(self.rough(self.x)), self.domain.space
        if space.is_periodic:
            w = np.linspace(*space.bounds, len(self.x))
        else:
            low, middle, high = np.searchsorted(cdf, [EDGE / 10, 0.5, 1 - EDGE / 10]) + np.array([-1, 0, 1])
            space = state_space(restarted(self.hypothesis.sde, Point(self.x[middle])), TOL).axes[0]
            ends = self.x[[max(low, 0), min(high, len(cdf) - 1)]]
            inside = np.array(space.bounds) + 1e-7 * np.ptp(ends) * np.array([1, -1])
            first, last = space.to_line(ends.clip(*inside))
            w = np.linspace(first, last, len(self.x) if space.is_bounded else NODES)
        for one in self._filters:
            levels = [
                self._density(space.from_line(w), *each) * space.derivatives(w)[0]
                for each in self._messages(one)
            ]
            best, errors = extrapolated([level / np.trapezoid(level, w) for level in levels])
            yield [
                LineProfile(space, Lagrange(w), values[None] / np.trapezoid(values, w))
                for values in (best, best * np.exp(-errors))
            ]

    def _messages(self, one: Filter) -> list[tuple[Chain, Array, Array]]:
        places = np.array([self.place])
        return [
            (
                chain,
                one.messages(self.hypothesis, chain, places, False)[0],
                one.messages(self.hypothesis, chain, places, True)[0] if self.smoothed else 1 + 0 * chain.x,
            )
            for chain in one.chains(self.hypothesis.sde)
        ]

    def _points(self) -> Array:
        """Even ones over the grid, or over as much of it as the measurement allows."""
        x = self._rough[0].x if self.place else self._filter.start(self.hypothesis.sde, None)[0]
        ends, reach = np.array([x.min(), x.max()]), 20 * self.hypothesis.error
        if np.isfinite(self.y) and reach < np.ptp(ends) / 2:
            ends = np.clip([self.y - reach, self.y + reach], *self.domain.bounds)
        return np.linspace(ends[0], ends[1], 4 * NODES)

    def _density(self, x: Array, chain: Chain, masses: Array, later: Array) -> Array:
        """Up to a factor. The messages are smooth on the grid, however sharp the measurement."""
        cells, weights = chain.grid.stencil(self.domain.to_line(x))

        def at_x(values: Array) -> Array:
            logs = np.log(np.maximum(values, 1e-150))[cells]
            straight, bent = np.vecdot(values[cells], weights), np.vecdot(logs, weights)
            # Logarithms follow a tail better, but not a density that a wall takes to 0.
            return np.where(
                (values[cells] > 1e-20 * values.max()).all(axis=1), np.exp(bent), straight.clip(0)
            )

        if self.place:
            ahead = at_x(masses / chain.lengths)
        else:
            ahead = np.sum(
                [weight * law.pdf(x) for weight, law in self.hypothesis.sde.initial.parts()], axis=0
            )
        measured = self._filter.gaussian(self.y - x, self.hypothesis.error) if np.isfinite(self.y) else 1
        return np.asarray(ahead * at_x(later) * measured)
