"""A drift as a sum of products of functions of one axis each. Any of them may also depend on t."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
import sympy

from psdviz._core.checks import Array
from psdviz.sde.equation.formula import AXES, Formula, axis_names
from psdviz.sde.equation.sde import SDE
from psdviz.sde.errors import InputError

MAX_TERMS = 4000
# The axis under which a factor in t alone is filed.
TIME = -1
# For the sum a + b: the other function in the addition formula, and the sign of the term with it twice.
ODD = {sympy.sin: sympy.cos, sympy.sinh: sympy.cosh}
EVEN = {sympy.cos: (sympy.sin, -1.0), sympy.cosh: (sympy.sinh, 1.0)}

# Pairs of an axis and a factor in it; and such products, with their coefficients.
Product: TypeAlias = tuple[tuple[int, sympy.Expr], ...]
Sum: TypeAlias = dict[Product, float]


@dataclass(frozen=True)
class Products:
    """Term k adds `coefficients[k]` times the product of its factors to the drift of axis `targets[k]`.

    Its factor on axis a is `factors[a][choices[k, a]]`. The first factor of each axis is 1.
    """

    targets: Array
    coefficients: Array
    choices: Array
    factors: list[list[Formula]]

    @classmethod
    def of(cls, sde: SDE) -> "Products":
        known: list[dict[sympy.Expr, int]] = [{sympy.S.One: 0} for _ in range(sde.dim)]
        terms = [
            (target, *term) for target, one in enumerate(sde.formulas) for term in _Expander(one).terms()
        ]
        _require_few(len(terms))
        choices = np.zeros((len(terms), sde.dim), int)
        for row, (target, product, _) in zip(choices, terms, strict=True):
            parts = defaultdict(list)
            for axis, factor in product:
                parts[target if axis == TIME else axis].append(factor)
            for axis, factors in parts.items():
                row[axis] = known[axis].setdefault(sympy.Mul(*factors, evaluate=False), len(known[axis]))
        return cls(
            np.array([term[0] for term in terms], int),
            np.array([term[2] for term in terms]),
            choices,
            [list(map(sde.formulas[0].of, factors)) for factors in known],
        )

    @property
    def couples(self) -> Array:
        """Which terms depend on an axis other than their target."""
        return (self.choices * (np.arange(len(self.factors)) != self.targets[:, None])).any(axis=1)

    def on_axis(self, axis: int, x: Array, t: float) -> Array:
        """The values (points, factors) of that axis's factors."""
        values = np.column_stack([factor([x] * (axis + 1), t) + 0 * x for factor in self.factors[axis]])
        if not (defined := np.isfinite(values).all(axis=1)).all():
            place = f"{axis_names(len(self.factors))[axis]} = {x[defined.argmin()]:.3g}"
            raise InputError(
                f"The drift is undefined or infinite at {place}, near the law at t = {t:.3g}. Above three "
                "dimensions it must be defined on the whole line.",
                "drift",
            )
        return values


class _Expander:
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.axes = {sympy.Symbol(name): a for a, name in enumerate(AXES) if name in formula.variables}

    def terms(self) -> list[tuple[Product, float]]:
        return [term for term in self.expanded(self.formula.expression).items() if term[1]]

    def expanded(self, node: sympy.Expr) -> Sum:
        axes = self._axes(node)
        if not axes and sympy.Symbol("t") not in node.free_symbols:
            return {(): float(self.formula.of(node)([], 0.0))}
        if node.is_Add and len(axes) > 1:
            return _added(map(self.expanded, node.args))
        if node.is_Mul:
            return reduce(_multiplied, map(self.expanded, node.args))
        if len(axes) <= 1:
            return {((axes.pop() if axes else TIME, node),): 1.0}
        if node.is_Pow and not self._axes(node.exp) and not node.exp.has(sympy.Symbol("t")):
            return self._power(node)
        if node.func is sympy.exp or (node.is_Pow and node.base is sympy.E):
            return reduce(_multiplied, (self._applied(sympy.exp, [one]) for one in self._parts(node)))
        if node.func in ODD or node.func in EVEN:
            return self._applied(node.func, self._parts(node))
        raise self._refusal(node)

    def _power(self, node: sympy.Expr) -> Sum:
        base, exponent = self.expanded(node.base), self.expanded(node.exp)[()]
        if exponent == int(exponent) >= 0:
            return reduce(_multiplied, [base] * int(exponent), {(): 1.0})
        if exponent != int(exponent) or len(base) > 1:
            raise self._refusal(node)
        ((product, coefficient),) = base.items()
        powers = tuple((axis, sympy.Pow(factor, int(exponent), evaluate=False)) for axis, factor in product)
        return {powers: coefficient**exponent}

    def _parts(self, node: sympy.Expr) -> list[sympy.Expr]:
        """The argument, as a sum of functions of one axis each."""
        parts = [
            sympy.Mul(coefficient, *(factor for _, factor in product), evaluate=False)
            for product, coefficient in self.expanded(node.args[-1]).items()
        ]
        if any(len(self._axes(part)) > 1 for part in parts):
            raise self._refusal(node)
        return parts

    def _applied(self, function: sympy.Function, parts: Sequence[sympy.Expr]) -> Sum:
        if len(parts) == 1:
            return self.expanded(function(parts[0], evaluate=False))
        _require_few(2 ** len(parts))
        other, sign = (ODD[function], 1.0) if function in ODD else EVEN[function]
        pairs = [(function, other), (other, function)] if function in ODD else [(function,) * 2, (other,) * 2]
        first, second = (
            _multiplied(self._applied(f, parts[:1]), self._applied(g, parts[1:])) for f, g in pairs
        )
        return _added([first, _multiplied({(): sign}, second)])

    def _axes(self, node: sympy.Expr) -> set[int]:
        return {self.axes[symbol] for symbol in node.free_symbols if symbol in self.axes}

    def _refusal(self, node: sympy.Expr) -> InputError:
        first, second, *_ = (axis_names(self.formula.dim)[axis] for axis in sorted(self._axes(node)))
        what = "a quotient or a root" if node.is_Pow else node.func.__name__.lower()
        return InputError(
            f"“{self.formula.text:.80}” has {first} and {second} together inside {what}. Above three "
            "dimensions, a drift must be a sum of products of functions of one axis each. Whole powers, and "
            "sin, cos and exp of a sum, are expanded.",
            "drift",
        )


def _added(sums: Iterable[Sum]) -> Sum:
    total: Sum = defaultdict(float)
    for one in sums:
        for product, coefficient in one.items():
            total[product] += coefficient
    return total


def _multiplied(first: Sum, second: Sum) -> Sum:
    _require_few(len(first) * len(second))
    return _added(
        {tuple(sorted(p + q, key=lambda pair: (pair[0], sympy.default_sort_key(pair[1])))): a * b}
        for p, a in first.items()
        for q, b in second.items()
    )


def _require_few(count: int) -> None:
    if count > MAX_TERMS:
        raise InputError(f"The drift expands to more than the limit of {MAX_TERMS:,} products.", "drift")
