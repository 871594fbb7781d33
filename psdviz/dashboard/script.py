"""Write the calls behind a scene as a Python script. Values enter it only through `repr`."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from psdviz.dashboard.calls import Call

SAVE = 'hv.save(hv.Layout(figures).cols(2).opts(shared_axes=False), "psdviz_view.html", resources="inline")'


class _Source(str):
    """Python that is already written, which `repr` must not put in quotes."""

    def __repr__(self) -> str:
        return str(self)


def write_script(calls: Sequence[Call], figures: Sequence[Call], values: Mapping[str, Any]) -> str:
    """A script that makes `calls` and saves `figures`. `values` replaces those of constants, by name."""
    needed = _in_order([*calls, *figures])
    variables = _variables([call for call in needed if call.name])

    def expression(call: Call) -> str:
        args, options = call.arguments(lambda inner: _Source(variables.get(inner) or expression(inner)))
        parts = [*map(_literal, args), *(f"{name}={_literal(value)}" for name, value in options.items())]
        return call.template.format(*parts, all=", ".join(parts), rest=", ".join(parts[1:]))

    packages = sorted({call.package for call in needed if call.package})
    lines = ["import holoviews as hv"] if figures else []
    lines += [*(f"import {package}" for package in packages), ""]
    for call in needed:
        if call in variables:
            source = repr(values[call.name]) if call.name in values else expression(call)
            lines.append(f"{variables[call]} = {source}")
        elif call in calls:
            lines.append(expression(call))
    if figures:
        lines += ["", "figures = [", *(f"    {expression(figure)}," for figure in figures), "]", SAVE]
    return "\n".join([*lines, ""])


def _literal(value: Any) -> str:
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _in_order(calls: Sequence[Call]) -> list[Call]:
    """These calls and those in their arguments, each once, and after all that it needs."""
    found: dict[Call, None] = {}

    def visit(call: Call) -> None:
        if call not in found:
            call.arguments(visit)
            found[call] = None

    for call in calls:
        visit(call)
    return list(found)


def _variables(calls: Sequence[Call]) -> dict[Call, str]:
    """Where calls share a name, as when one solve continues another, all but the last are numbered."""
    last = {call.name: call for call in calls}
    seen: Counter[str] = Counter()
    variables = {}
    for call in calls:
        seen[call.name] += 1
        variables[call] = call.name if call is last[call.name] else f"{call.name}_{seen[call.name]}"
    return variables
