"""A recursive-descent parser from tokens to a SymPy tree, and to the text as it was understood.

Nothing is simplified, so the work is linear in the length of the formula.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

import sympy

from psdviz._core.messages import Message, Term
from psdviz.sde.equation.formula.functions import BUILDERS, TAKE_SEVERAL, function_name
from psdviz.sde.equation.formula.tokens import AXES, GRID_AXES, FormulaError, Token, axis_names, tokenise

MAX_NESTING = 32

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega"


@dataclass(frozen=True)
class Parsed:
    expression: sympy.Expr
    text: str


def parse(text: str, dim: int, declared: Collection[str]) -> Parsed:
    """Read a formula in the first `dim` axes, t and parameters. `declared` names override built-in ones."""
    parser = _Parser(tokenise(text), dim, declared)
    result = parser.sum()
    parser.expect("")
    return result


def _negated(expression: sympy.Expr) -> sympy.Expr:
    return sympy.Mul(-1, expression, evaluate=False)


class _Parser:
    def __init__(self, tokens: list[Token], dim: int, declared: Collection[str]) -> None:
        self.tokens, self.axes, self.declared = tokens, AXES[:dim], declared
        self.position = self.depth = self.open_bars = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def expect(self, text: str) -> None:
        found = self.take()
        if found.text == text:
            return
        if found.text == ",":
            raise FormulaError("It has a comma outside min or max. Write decimals with a point, as in 0.5.")
        if found.kind == "number":
            raise FormulaError(f"An operator is missing before {found.text}. Write * or ^ there.")
        if found.kind == "end":
            raise FormulaError(f"A closing “{text}” is missing.")
        raise FormulaError(f"“{found.text}” closes nothing that was opened.")

    def sum(self) -> Parsed:
        first = self.product()
        terms, text = [first.expression], first.text
        while self.next.text in ("+", "-"):
            minus, term = self.take().text == "-", self.product()
            terms.append(_negated(term.expression) if minus else term.expression)
            text += f" {'−' if minus else '+'} {term.text}"
        return Parsed(sympy.Add(*terms, evaluate=False), text)

    def product(self) -> Parsed:
        first = self.signed()
        factors, text, divided = [first.expression], first.text, False
        while self.next.text in ("*", "/") or self.starts_factor():
            if self.next.text in ("*", "/"):
                divided = self.take().text == "/"
            elif divided:
                raise FormulaError("A product after “/” is ambiguous, as in 1/2x. Write (1/2)*x or 1/(2x).")
            factor = self.signed()
            factors.append(sympy.Pow(factor.expression, -1, evaluate=False) if divided else factor.expression)
            text += ("/" if divided else "·") + factor.text
        return Parsed(sympy.Mul(*factors, evaluate=False), text)

    def starts_factor(self) -> bool:
        opens_bar = self.next.text == "|" and not self.open_bars
        return self.next.kind == "name" or self.next.text in (*_CLOSING, "√") or opens_bar

    def signed(self) -> Parsed:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise FormulaError(f"It is nested more than {MAX_NESTING} levels deep. Simplify it.")
        if self.next.text in ("+", "-"):
            minus, result = self.take().text == "-", self.signed()
            result = Parsed(_negated(result.expression), "−" + result.text) if minus else result
        else:
            result = self.power()
        self.depth -= 1
        return result

    def power(self) -> Parsed:
        base = self.atom()
        if self.next.text != "^":
            return base
        self.take()
        exponent = self.signed()
        if (
            base.expression.is_Atom
            and base.expression.is_number
            and self.starts_factor()
            and not self.next.spaced
        ):
            raise FormulaError("A product in an exponent is ambiguous, as in e^2x. Write e^(2x) or e^2*x.")
        whole = exponent.text.removeprefix("−").isascii() and exponent.text.removeprefix("−").isdigit()
        text = base.text + (exponent.text.translate(_RAISED) if whole else "^" + exponent.text)
        return Parsed(sympy.Pow(base.expression, exponent.expression, evaluate=False), text)

    def atom(self) -> Parsed:
        token = self.take()
        if token.kind == "number":
            value = float(token.text)
            if not math.isfinite(value):
                raise FormulaError(f"The number {token.text:.20} is too large.")
            number = sympy.Integer(int(value)) if value.is_integer() and value < 1e15 else sympy.Float(value)
            return Parsed(number, repr(value).removesuffix(".0"))
        if token.kind == "name":
            return self.name(token.text)
        if token.text in _CLOSING:
            (inner,) = self.bracketed(token.text, several=False)
            return Parsed(inner.expression, f"({inner.text})")
        if token.text == "|":
            self.open_bars += 1
            inner = self.sum()
            self.expect("|")
            self.open_bars -= 1
            return Parsed(BUILDERS["abs"](inner.expression), f"|{inner.text}|")
        if token.text == "√":
            inner = self.atom() if self.next.text in _CLOSING else self.signed()
            return Parsed(BUILDERS["sqrt"](inner.expression), "√" + inner.text)
        if token.kind == "end":
            raise FormulaError("It ends too early: a number, name or bracket must follow.")
        raise FormulaError(f"“{token.text}” stands where a number, name or bracket should.")

    def bracketed(self, opening: str, several: bool) -> list[Parsed]:
        outer_bars, self.open_bars = self.open_bars, 0
        parts = [self.sum()]
        while several and self.next.text == ",":
            self.take()
            parts.append(self.sum())
        self.expect(_CLOSING[opening])
        self.open_bars = outer_bars
        return parts

    def name(self, name: str) -> Parsed:
        called = self.next.text in _CLOSING
        if name in self.declared and not (called and function_name(name)):
            return Parsed(sympy.Symbol(name), name)
        if function := function_name(name):
            return self.call(function)
        if name in ("x", "X", "x_", "X_") and (index := self.index_ahead()) is not None:
            if name.endswith("_"):
                self.position += 3
                return self.name(f"{name}{index}")
            if len(self.axes) > 1:
                names = axis_names(len(self.axes))
                raise FormulaError(
                    f"{name}{self.next.text}{index}{_CLOSING[self.next.text]} could count the axes from 0 "
                    f"or from 1. Write {' or '.join(names[max(index - 1, 0) : index + 1]) or names[-1]} for "
                    f"the axis, or {index}*x for a product."
                )
        if numbered := re.fullmatch("[xX]_?([1-9][0-9]?)", name):
            if int(numbered[1]) <= len(self.axes):
                return Parsed(sympy.Symbol(self.axes[int(numbered[1]) - 1]), f"x{numbered[1]}")
            if len(self.axes) > GRID_AXES:
                raise FormulaError(f"It uses {name}, but the last axis is x{len(self.axes)}.")
        if name.lower() in AXES[:GRID_AXES]:
            if name.lower() not in self.axes:
                raise FormulaError(
                    Message(
                        f"It uses {name}, but the equation's only axes are {', '.join(self.axes)}.",
                        remedies=[Term("give one drift per axis"), "use another name for a parameter"],
                    )
                )
            return Parsed(sympy.Symbol(name.lower()), name.lower())
        if name in ("pi", "Pi", "PI", "π", "e"):
            return Parsed(sympy.E, "e") if name == "e" else Parsed(sympy.pi, "π")
        stem = name.rstrip("0123456789_")
        if called and not self.next.spaced and len(stem) > 1 and stem.lower() not in _GREEK.split():
            raise FormulaError(
                f"There is no function {name:.30}. Write {name:.30}*(…) for a parameter, or use one of "
                f"{', '.join(sorted(BUILDERS))}."
            )
        return Parsed(sympy.Symbol(name), name)

    def index_ahead(self) -> int | None:
        """The whole number that follows alone in brackets, if one does."""
        texts = [token.text for token in self.tokens[self.position : self.position + 3]]
        is_index = len(texts) == 3 and _CLOSING.get(texts[0]) == texts[2] and texts[1].isdigit()
        return int(texts[1]) if is_index else None

    def call(self, function: str) -> Parsed:
        if self.next.text not in _CLOSING:
            raise FormulaError(
                f"{function} needs brackets right after it, as in {function}(x) or {function}(x)^2."
            )
        arguments = self.bracketed(self.take().text, several=function in TAKE_SEVERAL)
        if function in TAKE_SEVERAL and len(arguments) < 2:
            raise FormulaError(f"{function} needs two arguments, as in {function}(x, 0).")
        expression = BUILDERS[function](*(argument.expression for argument in arguments))
        return Parsed(expression, f"{function}({', '.join(argument.text for argument in arguments)})")
