"""`feynman_kac`: the expected value of a payoff from every state and time, by the backward equation."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.progress import Progress, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.dynamics.coverings import changes, suited_tol, until
from psdviz.sde.dynamics.functions import Given, StateFunction
from psdviz.sde.dynamics.stepping import refined
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import box_inside
from psdviz.sde.equation.stops import stops
from psdviz.sde.generator.base import Generator
from psdviz.sde.generator.nodes import Lagrange
from psdviz.sde.generator.transition import transition
from psdviz.sde.results.checked import Checked, warn_of
from psdviz.sde.results.points import as_points, shaped

# The tail probability at which the range of a law ends, on a line and in the plane.
RANGE_TAIL = (3e-4, 1e-2)
# The tail probability at which the nodes end.
DEPTH = 1e-10
# The verdict ends this share of the horizon before it, where a kink of the payoff is still sharp.
LAST_SHARE = (0.01, 0.2)
FIRST_STEPS = 2


@dataclass(frozen=True)
class Field:
    """A function's `values` (k, n) on a generator's states, at times that are `left` until the horizon."""

    generator: Generator
    left: Array
    values: Array

    @classmethod
    def backward(
        cls, generator: Generator, last: Array, t_end: float, first: float, steps: int, **options: Any
    ) -> "Field":
        moments = list(transition(generator, last, t_end, first, steps, backward=True, **options))
        return cls(
            generator,
            np.array([0, *(one.t for one in moments)]),
            np.array([last, *(one.values for one in moments)]),
        )

    def on_states(self, left: Array) -> Array:
        rows, weights = Lagrange(self.left).weights(left)
        return np.einsum("kj,kjn->kn", weights, self.values[rows])

    def at(self, points: Array, left: Array) -> Array:
        return self.generator.interpolate(self.on_states(left), points)

    def extrapolated(self, coarser: "Field") -> "Field":
        return replace(self, values=self.generator.extrapolated(self.values, coarser.on_states(self.left)))


@dataclass(frozen=True, repr=False, eq=False)
class Expectation(Checked):
    """The function u(x, t) that `feynman_kac` gives.

    Attributes
    ----------
    t_end : float
        The horizon.
    range : ndarray, shape (d, 2)
        The states that the law visits, which the verdict covers.
    covered_until : float
        The verdict covers the times up to this, and `t_end` itself.
    tol, error_estimate : float
        The largest error of u, as a share of its own size plus its typical size.
    """

    t_end: float
    range: Array
    covered_until: float
    _payoff: StateFunction
    _field: Field
    _twin: Field
    # The states within the range at which the runs were compared.
    _probes: Array

    def __call__(self, x: ArrayLike, t: float = 0.0) -> Array:
        """u at these states. Outside the verdict, there is a `ToleranceWarning` unless it is right there too.

        Parameters
        ----------
        x : array_like, shape (…, d)
            The states. In one dimension, any shape.
        t : float, optional
            The time, from 0 to `t_end`.
        """
        points, t = as_points("x", x, self.sde.dim), checks.number("t", t)
        if not 0 <= t <= self.t_end * (1 + 1e-12):
            raise InputError(f"t must be between 0 and t_end = {self.t_end:g}, not {t:g}.", "t")
        alive = ~_absorbed(self.sde, points)
        values, left = np.zeros(len(points)), np.array([self.t_end - t])
        if t >= self.t_end:
            values[alive] = self._payoff(points[alive], t)
            return shaped(values, x, self.sde.dim)
        values[alive] = self._field.at(points[alive], left)[0]
        outside = ((points < self.range[:, 0]) | (points > self.range[:, 1])).any(axis=1)
        if (uncovered := alive & (outside | (t > self.covered_until))).any():
            error, advice = (
                self._error_at(points[uncovered], left),
                "The verdict covers its range and covered_until.",
            )
            warn_of("The value's relative size", error, max(self.tol, self.error_estimate), advice)
        return shaped(values, x, self.sde.dim)

    def __repr__(self) -> str:
        return f"Expectation(of {self._payoff.text} at t = {self.t_end:.4g})\n{self.message}"

    def _error_at(self, points: Array, left: Array) -> float:
        """The runs share the error of their edge, which counts as often as a path meets it."""
        if not self._field.generator.covers(points).all():
            return 1.0
        at_all, off_the_edge = (field.at(points, left) for field in self._survivals)
        differences = _errors(self._field, self._twin, points, left, self._probes)
        return float(max(differences.max(), np.abs(at_all - off_the_edge).max()))

    @cached_property
    def _survivals(self) -> tuple[Field, Field]:
        """The chance to survive; and to do so if the outermost states absorbed too."""
        generator, t_end = self._field.generator, self.t_end
        ones, stops = np.ones(len(generator.points)), changes(self.sde, t_end)
        survival = partial(Field.backward, generator, ones, t_end, t_end / 100, FIRST_STEPS, stops=stops)
        return survival(), survival(discount=lambda *_: generator.outermost * 1e4 / t_end)


def feynman_kac(
    sde: SDE, f: Given, t_end: float, *, discount: Given = 0, tol: float = 1e-3, progress: Progress = None
) -> Expectation:
    """u(x, t) = E[f(X at t_end) · exp(−∫ discount dt), given X = x at t], in one or two dimensions.

    Parameters
    ----------
    sde : SDE
        The equation. Its start says where u is wanted: wherever the law goes until `t_end`.
    f : float, str or callable
        The payoff: a number, a formula, or a function as for `Law.expect`. An absorbed path pays 0.
    t_end : float
        The horizon.
    discount : float, str or callable, optional
        A rate, given in the same ways. A formula may hold t.
    tol : float, optional
        The largest relative error.
    progress : bool or callable, optional
        As in `solve`.

    Returns
    -------
    Expectation
        Call it with (x, t). If it misses `tol`, its `converged` is False and there is a `ToleranceWarning`.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Point, feynman_kac
    >>> stock = SDE("0.05x", Brownian("0.2x"), Point(100))
    >>> call = feynman_kac(stock, "max(x - 100, 0)", 1, discount=0.05)
    >>> print(f"{call(100, 0):.2f}")
    10.45
    """
    tol, t_end = suited_tol(sde, tol, "feynman_kac"), checks.positive("t_end", t_end)
    payoff, rate = StateFunction(f, sde, "f"), StateFunction(discount, sde, "discount")
    timed = (
        stops(sde, t_end, [rate.formula]) if rate.formula and rate.depends_on_time else changes(sde, t_end)
    )
    last, tail = LAST_SHARE[sde.dim - 1] * t_end, RANGE_TAIL[sde.dim - 1]

    def forward(generator: Generator, masses: Array, **options: Any) -> Array:
        moments = transition(generator, masses, t_end, t_end / 8, FIRST_STEPS, stops=timed, **options)
        return np.array([moment.values for moment in moments])[FIRST_STEPS - 1 :: FIRST_STEPS]

    def visited(generator: Generator) -> tuple[Array, Array]:
        """The range, and equal masses on the states in it."""
        laws = np.vstack([generator.start, forward(generator, generator.start)])
        box = generator.span(laws[laws.sum(axis=1) > 1e-6], tail)
        inside = ((generator.points >= box[:, 0]) & (generator.points <= box[:, 1])).all(axis=1)
        return box, inside / inside.sum()

    def laws_on(generator: Generator) -> Array:
        report(0.2, "Covering the law")
        masses = visited(generator)[1]
        return np.vstack([forward(generator, generator.start)[-1:], forward(generator, masses)])

    def compute(generator: Generator, steps: int) -> Field:
        report(0.6, "Solving the backward equation")
        values = generator.averaged(lambda points: payoff(points, t_end))
        return Field.backward(generator, values, t_end, last / 2, steps, discount=rate, stops=timed)

    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        covering = until(sde, t_end, laws_on, DEPTH)
        box, masses = visited(coarsest := next(covering.generators()))
        walls = box_inside(sde)  # No state lies on one, but a range that all but reaches it covers it.
        box = np.where(np.abs(box - walls) < tol * np.diff(box), walls, box)
        probes, left = coarsest.points[masses > 0], np.geomspace(last, t_end, 12)
        best = refined(
            covering,
            compute,
            lambda fine, coarse: _errors(fine, coarse, probes, left, probes).max(),
            tol / 2,
            bool(len(timed)),
        )
        generator = (best.twin or best.run).generator
        masses = np.mean([generator.masses(Point(x)) for x in probes[:: len(probes) // 20 + 1]], axis=0)
        parts = forward(generator, masses, discount=rate)[-1] * payoff(generator.points, t_end)
        cut_off = abs(parts @ generator.outermost) / (np.abs(parts).sum() or 1.0)
        report(1, "Done")
    error = min(best.distance + 3 * cut_off + covering.unseen, 1.0)
    return Expectation(
        sde, tol, error, t_end, box, t_end - last, payoff, best.run, best.twin or best.run, probes
    )._announced()


def _errors(fine: Field, coarse: Field, points: Array, left: Array, probes: Array) -> Array:
    values, typical = fine.at(points, left), np.abs(fine.at(probes, left)).mean(axis=1, keepdims=True)
    return np.abs(values - coarse.at(points, left)) / (np.abs(values) + typical + 1e-300)


def _absorbed(sde: SDE, points: Array) -> Array:
    beyond, box = np.zeros(len(points), bool), box_inside(sde)
    for (axis, side), wall in sde.boundaries.items():
        if isinstance(wall.end, Absorbed):
            beyond |= (points[:, axis] - box[axis, side]) * (2 * side - 1) >= 0
    return beyond
