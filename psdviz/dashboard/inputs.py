"""Controls that the labs for equations share: sliders that follow a value's scale, and a file chooser."""

import math
from functools import partial
from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab

MAX_UPLOAD = 50_000_000
PARAMETER_SPAN = (-3, 3)


def file_chooser(lab: Lab, field: str, label: str, accept: str, help: str, *resets: str) -> Item:
    def store(name: str, content: bytes) -> None:
        # The file that a link waits for gets the link's sheet.
        fresh = {} if lab.state.needs_file else dict.fromkeys(resets)
        lab.state.set(**{field: (name, content)}, **fresh, needs_file=False)

    chosen = (getattr(lab.state, field) or ("",))[0]
    return form.upload(label, store, accept=accept, max_bytes=MAX_UPLOAD, help=help, key=field, value=chosen)


def sheet_field(lab: Lab, name: str, table: Any) -> Item | None:
    """For a file that has several blocks, or may have since its `table` could not be read."""
    needed = table is None or len(table.blocks) > 1 or getattr(lab.state, name) is not None
    return lab.field(name, placeholder="the only one") if needed else None


def scaled_field(lab: Lab, name: str, **spec: Any) -> Item:
    return lab.field(name, span=span_for(lab.state.param[name].softbounds, getattr(lab.state, name)), **spec)


def span_for(usual: tuple[float, float], value: float) -> tuple[float, float]:
    """A slider's usual span or, for a value in other units, that span moved by powers of ten."""
    low, high = usual
    if value == 0 or max(low, high / 1000) <= abs(value) <= high:
        return usual
    factor = 10.0 ** math.ceil(math.log10(abs(value)) - math.log10(high))
    return low * factor, high * factor


def parameter_sliders(lab: Lab, span: tuple[float, float] = PARAMETER_SPAN, label: str = "") -> list[Item]:
    """One for each free name in the formulas."""
    try:
        values = lab.state.named_values(lab.state.settings())
    except ValueError:
        return []  # the worker meets the same error, and it is shown beside its field

    def assign(name: str, value: Any) -> None:
        lab.state.set(parameters=dict(lab.state.parameters) | values | {name: value})

    return [
        form.slider(
            f"parameter:{name}",
            label or f"Parameter {name}",
            value,
            span_for(span, value),
            partial(assign, name),
            help=f"The value of {name} in the formulas.",
        )
        for name, value in values.items()
    ]
