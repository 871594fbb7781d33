"""Split a formula into numbers, names and signs, whichever keyboard or editor it came from."""

import re
import unicodedata
from dataclasses import dataclass

# The variable of each axis. Users may also call the first three x1, x2 and x3.
AXES = ("x", "y", "z", *(f"x{number}" for number in range(4, 21)))
# The most axes that a grid can have.
GRID_AXES = 3
MAX_LENGTH = 1000

_SUPERSCRIPT = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_FRACTION = re.compile("(?<![0-9])[¼-¾⅐-⅞]")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("−–—‐‑‒", "-")
    | dict.fromkeys("·⋅∙•×∗", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff")
)
_TOKEN = re.compile(
    r"""(?P<space>\s*) (?:
        (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][+-]?[0-9]+)? )
      | (?:(?:np|numpy|math|sp|sympy)\.)? (?P<name> π | [^\W\dπ][^\Wπ]* )
      | (?P<sign> \*\* | [-+*/^()\[\]{},|√] )
      | (?P<other> \S )
    )""",
    re.VERBOSE,
)
_ADVICE = {
    "=": "Type only the right-hand side, without “=”.",
    ".": "A point can only stand inside a number.",
    "\\": "Write plain text such as sin(x)/2, not LaTeX.",
    "<": "For a switch, use step(x) or sign(x).",
    ">": "For a switch, use step(x) or sign(x).",
}


class FormulaError(ValueError):
    """What is wrong with a formula. The caller adds which formula it is."""


@dataclass(frozen=True)
class Token:
    kind: str  # "number", "name", "sign" or "end"
    text: str
    spaced: bool = False


def axis_names(dim: int) -> tuple[str, ...]:
    """As users see them."""
    return AXES[:dim] if dim <= GRID_AXES else tuple(f"x{axis + 1}" for axis in range(dim))


def canonical_name(name: str) -> str:
    """One spelling for letters that look alike, such as the micro sign and μ."""
    return unicodedata.normalize("NFKC", name)


def tokenise(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"It has {len(text):,} characters, above the limit of {MAX_LENGTH:,}.")
    text = _SUPERSCRIPT.sub(lambda match: f"^{match[0]} ", text)
    if re.search("[0-9][¼-¾⅐-⅞]", text):
        raise FormulaError("A mixed fraction is ambiguous. Write it as a decimal.")
    text = canonical_name(_FRACTION.sub(r"(\g<0>)", text)).translate(_LOOKALIKES)
    tokens = []
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        if kind == "other":
            advice = _ADVICE.get(match[kind], "Use numbers, names, brackets and + − * / ^.")
            raise FormulaError(f"“{match[kind]}” is not allowed. {advice}")
        tokens.append(Token(kind, "^" if match[kind] == "**" else match[kind], bool(match["space"])))
    if not tokens:
        raise FormulaError("It is empty. Type a formula such as x - x^3, or 0.")
    return [*tokens, Token("end", "")]
