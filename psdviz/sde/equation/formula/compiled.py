"""A parsed formula with values for its parameters, as a function of arrays."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy

from psdviz._core.checks import Array
from psdviz._core.messages import Term, prefixed
from psdviz.sde.equation.formula.functions import NUMERIC
from psdviz.sde.equation.formula.parser import Parsed, parse
from psdviz.sde.equation.formula.tokens import AXES, GRID_AXES, FormulaError
from psdviz.sde.errors import InputError

MAX_EXPONENT = 100

# A node is a constant, or a function of the variables and of the `sign` to use.
Node = float | Callable[[Mapping[str, Any]], Any]


@contextmanager
def _reading(argument: str, text: object) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        shown = f" “{text}”" if isinstance(text, str) and 0 < len(text.strip()) <= 60 else ""
        raise InputError(prefixed(error, "Cannot read ", Term(argument), f"{shown}. "), argument) from None


@lru_cache(maxsize=256)
def _parsed(text: str, dim: int, declared: frozenset[str]) -> Parsed:
    return parse(text, dim, declared)


def _names(expression: sympy.Expr) -> list[str]:
    return list(dict.fromkeys(node.name for node in sympy.preorder_traversal(expression) if node.is_Symbol))


def names_in(drift: str, dim: int) -> list[str]:
    with _reading("drift", drift):
        # Where x, y and z name every axis, a name such as x1 is more likely meant as a parameter.
        numbered = [
            f"{x}{number}" for x in ("x", "X", "x_", "X_") for number in (1, 2, 3) if dim <= GRID_AXES
        ]
        return _names(_parsed(drift, dim, frozenset(numbered)).expression)


def free_parameters(formulas: str | Sequence[str], dim: int | None = None) -> list[str]:
    """The names in formulas that need a value, in order of appearance.

    Parameters
    ----------
    formulas : str or sequence of str
        One formula, or one for each axis.
    dim : int, optional
        The equation's dimension; by default the number of formulas.

    Returns
    -------
    list of str

    Examples
    --------
    >>> from psdviz.sde import free_parameters
    >>> free_parameters(["y", "-k*x - gamma*y + sin(t)"])
    ['k', 'gamma']
    """
    texts = [formulas] if isinstance(formulas, str) else list(formulas)
    names = [name for text in texts for name in names_in(text, dim or len(texts))]
    return [name for name in dict.fromkeys(names) if name not in (*AXES[: dim or len(texts)], "t")]


class Formula:
    """`source` as typed, `text` as understood, and `expression`, its SymPy tree."""

    def __init__(self, source: str, dim: int, parameters: Mapping[str, float], argument: str) -> None:
        self.source, self.dim, self.parameters, self.argument = source, dim, parameters, argument
        with _reading(argument, source):
            parsed = _parsed(source, dim, frozenset(parameters))
            self.expression, self.text = parsed.expression, parsed.text
            self.variables = [name for name in _names(self.expression) if name not in parameters]
            for name in self.variables:
                if name not in (*AXES[:dim], "t"):
                    advice = (
                        " A run of letters is one name; write * between factors." if len(name) > 1 else ""
                    )
                    raise FormulaError(f"{name:.30} has no value. Give it one in parameters.{advice}")
            self._node = self._compile(self.expression)
        self.discontinuous = bool(self.expression.has(sympy.sign))
        self._derivatives: dict[str, Formula] = {}
        self._derived: sympy.Expr | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.source, self.dim, dict(self.parameters), self.argument, self._derived)

    def __call__(self, axes: Sequence[Array], t: Any, sign: Callable[[Array], Array] = np.sign) -> Any:
        """The value at coordinates that broadcast together; NaN where the formula is undefined."""
        with np.errstate(all="ignore"):
            return _value(self._node, {**dict(zip(AXES, axes, strict=False)), "t": np.asarray(t), "()": sign})

    @property
    def is_affine(self) -> bool:
        """Whether it is, as written, of degree at most 1 in the axes."""
        return _degree(self.expression, {sympy.Symbol(name) for name in AXES[: self.dim]}) <= 1

    @property
    def varies_in_space(self) -> bool:
        return any(name != "t" for name in self.variables)

    def jumps_in(self, variable: str) -> bool:
        """Whether it is written with a step or a sign of this variable."""
        return any(sympy.Symbol(variable) in jump.free_symbols for jump in self.expression.atoms(sympy.sign))

    def derivative(self, variable: str) -> "Formula":
        """A jump adds nothing to it. Its `source` and `text` are still those of this formula."""
        if variable not in self._derivatives:
            self._derivatives[variable] = self.of(_derivative(self.expression, variable))
        return self._derivatives[variable]

    def of(self, expression: sympy.Expr) -> "Formula":
        """Another expression in the same names. Its `source` and `text` are still those of this formula."""
        result = object.__new__(Formula)
        vars(result).update(vars(self))
        result.expression, result._derived, result._derivatives = expression, expression, {}
        with _reading(self.argument, self.source):
            result._node = self._compile(expression)
        result.discontinuous = bool(expression.has(sympy.sign))
        return result

    def zeros(self, axis: int, point: Array) -> list[Callable[[Array], Array]]:
        """Functions along one axis, through `point`, that change sign where this formula vanishes."""
        return [self._function(part, axis, point) for part in _vanishing(self.expression, AXES[axis])]

    def singularities(self) -> list[Callable[[Array], Array]]:
        """Functions of x that change sign where this formula may become infinite or undefined."""
        parts = []
        for node in sympy.preorder_traversal(self.expression):
            if node.func is sympy.log or (node.is_Pow and not (node.exp.is_Integer and node.exp >= 0)):
                parts += _vanishing(node.args[0], "x")
            elif node.func is sympy.tan:
                parts.append(sympy.cos(node.args[0], evaluate=False))
        return [self._function(part, 0, np.zeros(1)) for part in dict.fromkeys(parts)]

    def _function(self, expression: sympy.Expr, axis: int, point: Array) -> Callable[[Array], Array]:
        node = self._compile(expression)
        fixed = {**dict(zip(AXES, point, strict=False)), "t": np.float64(0), "()": np.sign}
        return lambda x: _value(node, fixed | {AXES[axis]: np.asarray(x)}) + 0 * x

    def _compile(self, expression: sympy.Expr) -> Node:
        if expression.is_Symbol:
            name = expression.name
            return self.parameters[name] if name in self.parameters else operator.itemgetter(name)
        if expression.is_Atom:
            return float(expression)
        parts = [self._compile(argument) for argument in expression.args]
        function = _operation(expression, parts)
        if not any(map(callable, parts)):
            with np.errstate(all="ignore"):
                constant = float(function(*np.array(parts)))
            if not np.isfinite(constant):
                raise FormulaError("A constant in it is undefined or too large, like 1/0, sqrt(-1) or 9^9^9.")
            return constant
        if expression.func is sympy.sign:
            return lambda values: values["()"](_value(parts[0], values))
        return lambda values: function(*[_value(part, values) for part in parts])


def _value(node: Node, values: Mapping[str, Any]) -> Any:
    return node(values) if callable(node) else node


def _operation(expression: sympy.Expr, parts: list[Node]) -> Callable[..., Any]:
    if expression.is_Add or expression.is_Mul:
        combine = operator.add if expression.is_Add else operator.mul
        return lambda *values: reduce(combine, values)
    if not expression.is_Pow:
        return NUMERIC[expression.func]
    base, exponent = parts
    if callable(base) and not callable(exponent):
        if abs(exponent) > MAX_EXPONENT:
            raise FormulaError(f"The exponent {exponent:g} is beyond the limit of ±{MAX_EXPONENT}.")
        if exponent in range(3, 10):
            # NumPy's general power is ten times slower than multiplying.
            return lambda value, power: reduce(operator.mul, [value] * int(power))
    return operator.pow if callable(base) else np.power


def _degree(expression: sympy.Expr, axes: set[sympy.Symbol]) -> float:
    if expression.is_Atom:
        return float(expression in axes)
    degrees = [_degree(argument, axes) for argument in expression.args]
    if expression.is_Add or expression.is_Mul:
        return max(degrees) if expression.is_Add else sum(degrees)
    return np.inf if any(degrees) else 0.0


def _vanishing(expression: sympy.Expr, variable: str) -> list[sympy.Expr]:
    """The factors of an expression, stripped of the powers and moduli that hide a change of sign."""
    if expression.is_Mul or expression.func is sympy.Max:
        return [part for argument in expression.args for part in _vanishing(argument, variable)]
    if expression.is_Pow or expression.func is sympy.Abs:
        return _vanishing(expression.args[0], variable)
    return [expression] if sympy.Symbol(variable) in expression.free_symbols else []


@lru_cache(maxsize=256)
def _derivative(expression: sympy.Expr, variable: str) -> sympy.Expr:
    """By the chain rule, one function at a time: SymPy's own would simplify, and allow complex values."""
    if sympy.Symbol(variable) not in expression.free_symbols or expression.func is sympy.sign:
        return sympy.S.Zero
    if expression.is_Symbol:
        return sympy.S.One
    places = [sympy.Dummy(real=True) for _ in expression.args]
    arguments, terms = dict(zip(places, expression.args, strict=True)), []
    for place, argument in arguments.items():
        if (inner := _derivative(argument, variable)) != 0:
            outer = _partial(expression.func(*places), place)
            terms.append(sympy.Mul(_substituted(outer, arguments), inner, evaluate=False))
    return sympy.Add(*terms, evaluate=False)


def _partial(function: sympy.Expr, place: sympy.Dummy) -> sympy.Expr:
    if function.is_Pow and place == function.base:
        # SymPy's form divides by the base, which may be 0.
        return function.exp * place ** (function.exp - 1)
    return function.diff(place).replace(sympy.Heaviside, lambda value, *_: (1 + sympy.sign(value)) / 2)


def _substituted(expression: sympy.Expr, values: Mapping[sympy.Dummy, sympy.Expr]) -> sympy.Expr:
    if expression.is_Atom:
        return values.get(expression, expression)
    return expression.func(*(_substituted(one, values) for one in expression.args), evaluate=False)


def _restored(
    source: str, dim: int, parameters: Mapping[str, float], argument: str, derived: sympy.Expr | None
) -> Formula:
    formula = Formula(source, dim, parameters, argument)
    return formula if derived is None else formula.of(derived)
