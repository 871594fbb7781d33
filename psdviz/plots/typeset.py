"""Numbers in prose, written as a book would."""

import re

NUMBER = re.compile(r"(?<![\w.])(-?)(\d+(?:\.\d+)?)(?:e([+-]\d+))?(?!\w)")
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def typeset(text: str) -> str:
    """-2.8e-04 becomes −2.8×10⁻⁴."""
    return NUMBER.sub(_number, text)


def _number(match: re.Match[str]) -> str:
    sign, digits, power = match.groups()
    if power:
        digits = f"{digits}×10{str(int(power)).translate(RAISED)}".removeprefix("1×")
    return sign.replace("-", "−") + digits
