"""Which of the rows above a block of numbers names its columns, and not a title, a setting or units."""

import re
from itertools import pairwise

from psdviz.tables.lines import EMPTY, GAP, NUMBER, WORD, Row

MOST_ROWS = 3  # Of a header with its units and its groups of names.

_UNIT = re.compile(
    r"|[(\[].*[)\]]|[fpnuµμmck]?(s|m|g|l|v|a|hz)|min|h|%|°c|-|a\.?u\.?|counts|units?", re.IGNORECASE
)
_RULE = re.compile(r"[-=_*#~\s,;|+]*")
_LEAD_IN = re.compile(r"#+|(data|columns|fields|labels):", re.IGNORECASE)


def header_of(
    above: list[Row], body: list[Row], numeric: set[int], filled: set[int], separator: str
) -> list[str] | None:
    """The header's cells, if there is one. The body has numbers in `numeric`, and something in `filled`."""
    above = [row for row in above[-10 * MOST_ROWS :] if not _RULE.fullmatch(row.text) or "-" in row.cells]
    if above and _names_all_but_the_first(above[-1], body, max(filled), separator):
        return ["", *above[-1].cells]
    if separator == " ":
        return _spaced(above, len(filled))
    if len(numeric) > 1:
        if len(above) > 1 and set(above[-2].kinds) == {NUMBER} and len(above[-1].kinds) == 1:
            return None  # Settings with their names above their values, and then the data's own title.
        above = [row for row in above if len(row.columns(WORD, NUMBER, GAP)) > 1 or row.kinds[0] == EMPTY]
    if not above or _ends_a_list(above, body[0]):
        return None
    rows = [above[-1]]
    for row, earlier in pairwise(above[::-1][:MOST_ROWS]):
        if row.line - earlier.line > 1 + all(map(_UNIT.fullmatch, row.cells)):
            break
        rows.append(earlier)
    named = [row for row in rows if _could_name(row, body[0], numeric, filled)]
    if len(named) > 1 and all(map(_UNIT.fullmatch, named[0].cells)):
        named.pop(0)
    if not named or (named[0] is not rows[0] and not all(map(_UNIT.fullmatch, rows[0].cells))):
        return None
    others = [row for row in named[1:] if NUMBER not in row.kinds and not _is_prose(row, body[0])]
    return max(
        [named[0], *others], key=lambda row: len({_cell(row, column) for column in filled} - {""})
    ).cells


def names_from(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.removeprefix("# ").split()) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def _names_all_but_the_first(row: Row, body: list[Row], last: int, separator: str) -> bool:
    """R does not name its row names, which are text or count from 1. Nor is a date before its time named."""
    if row.kinds != WORD * last or len(row.cells) != last or row.last + 1 != body[0].line:
        return False
    if row.is_comment or _is_setting(row) or len({len(each.cells) for each in body}) > 1:
        return False
    if row.text.startswith('"') and body[0].text.startswith('"'):
        return True
    names = [each.cells[0] for each in body]
    # Between commas, a number too many may be the decimals of the one before.
    whole = separator != "," or any("." in each.text for each in body)
    counts = whole and all(map(str.isdecimal, names)) and names[0] == "1" and len(set(names)) == len(names)
    return last > 1 and (counts or all(each.kinds[0] == WORD for each in body))


def _could_name(row: Row, first: Row, numeric: set[int], filled: set[int]) -> bool:
    used = row.columns(WORD, NUMBER, GAP)
    # A header names most columns of numbers. Half will do if the others number the rows, or are decimals
    # that a comma split off.
    between_commas = NUMBER not in row.kinds and "," in row.text and not _is_prose(row, first)
    half_will_do = between_commas or row.kinds[0] == EMPTY
    named, half = len(used & numeric), len(numeric) / 2
    if _is_setting(row) or named < half or (named == half and not half_will_do):
        return False
    spare = [column for column in used if column > max(filled) and column >= len(first.cells)]
    return not spare or not (_is_prose(row, first) or NUMBER in row.kinds or len(spare) > len(filled))


def _is_setting(row: Row) -> bool:
    """ "Time:" and "Signal:" side by side are names."""
    return row.is_setting and not all(cell.endswith(":") for cell in row.cells if cell)


def _is_prose(row: Row, first: Row) -> bool:
    return ", " in re.sub(r'"[^"]*"', "", row.text) and ", " not in first.text


def _ends_a_list(above: list[Row], first: Row) -> bool:
    """Whether the last row is a name with its value, or follows one. Next to the numbers it must do both."""
    last = above[-1]
    listed = above[-2:] if len(above) > 1 and last.line - above[-2].line == 1 else [last]
    if first.line - last.line == 1:
        return [row.kinds for row in listed] == [WORD + NUMBER] * 2
    return len(last.kinds) == 2 and any(row.kinds == WORD + NUMBER or _is_setting(row) for row in listed)


def _spaced(above: list[Row], width: int) -> list[str] | None:
    """The nearest row with one word for each column. Spaces within names cannot be told from separators."""
    found = None
    for row in above[::-1][:2]:
        words = [word for word in row.cells if word]
        words = words[1:] if _LEAD_IN.fullmatch(words[0]) else words
        if len(words) == width and not any(word.endswith((":", "=")) for word in words):
            found = words
        if not all(map(_UNIT.fullmatch, words)):
            break
    return found


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
