"""Names that look like products. A run of letters is one name, so `kx` and `sinx` are constants."""

import re

from psdviz.sde.equation.formula.functions import ALIASES, BUILDERS

_GREEK = "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|rho|sigma|tau|phi|chi|psi|omega"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(rf"[0-9.]+(?:[eE][+-]?[0-9]+)?|[^\W\dπ{_RAISED}][^\Wπ{_RAISED}]*")
_FACTOR = rf"(?:{_GREEK}|[^\W\d_]\d*)"
_FUNCTION = "|".join(sorted([*BUILDERS, *ALIASES], key=len, reverse=True))


def meant(name: str, variables: str) -> str | None:
    """What `name` would be as a product with one of the `variables`, or as a function of one."""
    variable = f"[{variables}{variables.upper().replace('T', '')}]"  # T is a temperature
    product = f"{_FACTOR}{{0,2}}{variable}"
    if found := re.fullmatch(rf"({_FACTOR}??)({_FUNCTION})(\d*{product})", name):
        factor, function, argument = found.groups()
        return f"{factor}{'*' * bool(factor)}{function}({_multiplied(argument)})"
    if not re.fullmatch(_GREEK, name) and re.fullmatch(rf"{product}|{variable}[^\W\d_]", name):
        return _multiplied(name)
    return None


def rewritten(formula: str, meanings: dict[str, str]) -> str:
    """`formula` with each name replaced by its meaning, in brackets where it has to stay together."""

    def replacement(match: re.Match[str]) -> str:
        text = meanings.get(match[0], match[0])
        bound = formula[: match.start()].rstrip(" +-−").endswith(("/", "÷", "^", "**", "√"))
        return f"({text})" if bound and "*" in text else text

    return _TOKEN.sub(replacement, formula)


def _multiplied(letters: str) -> str:
    return "*".join(re.findall(rf"\d+|{_FACTOR}", letters))
