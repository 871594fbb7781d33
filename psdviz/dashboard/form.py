"""Controls. A lab lists its items afresh after every change, and the browser updates only those that differ.

One component draws them all as native inputs. A Panel widget for each would cost a shadow root, its style
sheets and a pass of Bokeh's layout, which is most of the time that a page takes to open.
"""

import base64
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import param

from psdviz.dashboard.component import Component, asset, es_module
from psdviz.dashboard.fields import Log, NumberRows

SEGMENT_LETTERS = 30  # choices that are this short in all sit side by side; longer ones get a menu


@dataclass
class Item:
    """`spec` is what the browser draws. `handle` gets the user's value, and may raise ValueError."""

    kind: str
    key: str
    spec: dict[str, Any] = field(default_factory=dict)
    handle: Callable[..., object] | None = None
    children: Sequence["Item"] = ()

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


def section(title: str, *items: Item | None, folded: bool = False, leading: bool = False) -> Item:
    """Items that are None are left out. The section opens if it ceases to be `folded`.

    When a `leading` one appears, the form scrolls back to its top.
    """
    spec = {"label": title, "folded": folded, "leading": leading}
    return Item("section", f"section:{title}", spec, children=_present(items))


def row(*items: Item | None, widths: str = "") -> Item:
    """`widths` is a CSS list such as "2fr 1fr". By default they are equal."""
    present = _present(items)
    return Item("row", "row:" + ",".join(item.key for item in present), {"widths": widths}, children=present)


def note(text: str, style: str = "hint") -> Item:
    """Plain text. Styles: hint, prose, formula, title, heading, outcome."""
    return Item("note", f"note:{style}:{text}", {"text": text, "style": style})


def message(key: str) -> Item:
    """A place for an error that belongs to several controls at once. It is empty until then."""
    return Item("message", key, {"label": ""})


def button(label: str, on_click: Callable[[], object], help: str = "", style: str = "") -> Item:
    return Item(
        "button", f"button:{label}", {"label": label, "help": help, "style": style}, lambda _: on_click()
    )


def menu(label: str, *items: Item | None) -> Item:
    return Item("menu", f"menu:{label}", {"label": label}, children=_present(items))


def pausing(item: Item) -> Item:
    """For an item that acts on the frame on screen. A click first stops the player, which reports it."""
    return replace(item, spec=item.spec | {"pauses": True})


def upload(label: str, on_file: Callable[[str, bytes], object], key: str = "", **spec: Any) -> Item:
    """`on_file` gets the file's name and content.

    `spec` sets accept and max_bytes, and may set help, and value: the name of the file in use.
    """
    return Item("upload", key or f"upload:{label}", {"label": label, **spec}, on_file)


def switch(key: str, label: str, value: bool, on_change: Callable[[bool], object], help: str) -> Item:
    return Item("switch", key, {"label": label, "value": value, "help": help}, lambda on: on_change(bool(on)))


def choice(
    key: str,
    label: str,
    options: Mapping[str, Any],
    value: Any,
    on_change: Callable[[Any], object],
    **spec: Any,
) -> Item:
    """`options` maps labels to values. `style` is segments, menu, tabs or subtabs.

    A menu may have `groups`: the heading that each option stands under.
    """
    values = list(options.values())
    style = "segments" if len("".join(options)) + 2 * len(options) <= SEGMENT_LETTERS else "menu"
    spec = {"label": label, "options": list(options), "style": style, **spec}
    spec["value"] = values.index(value) if value in values else -1
    return Item("choice", key, spec, lambda index: on_change(values[int(index)]))


def slider(
    key: str, label: str, value: Any, span: Sequence[float], on_change: Callable[[Any], object], **spec: Any
) -> Item:
    """A slider over `span`, with a box that takes any number.

    `spec` may set log, step, help, marks {label: value}, and twin {label, factor}: a second reading.
    """
    spec = {"label": label, "value": value, "low": float(span[0]), "high": float(span[1]), **spec}
    return Item("slider", key, spec, on_change)


def control(declared: Any, value: Any, on_change: Callable[[Any], object], **spec: Any) -> Item:
    """The control for a field of a state."""
    key, spec = declared.name, {"label": declared.label, "help": declared.doc or "", **spec}
    if isinstance(declared, param.Selector):
        options = spec.pop("options", None) or {
            str(name): entry for name, entry in declared.get_range().items()
        }
        return choice(key, spec.pop("label"), options, value, on_change, **spec)
    if isinstance(declared, param.Number) and (span := spec.pop("span", declared.softbounds)):
        step = 1 if isinstance(declared, param.Integer) else declared.step
        spec = {"log": isinstance(declared, Log), "step": step, **spec}
        return slider(key, spec.pop("label"), value, span, on_change, **spec)
    kind = (
        "switch"
        if isinstance(declared, param.Boolean)
        else "rows"
        if isinstance(declared, NumberRows)
        else "text"
    )
    return Item(kind, key, {"value": value, **spec}, on_change)


class Form(Component):
    spec = param.String("[]")

    _esm = es_module("form.js")
    _stylesheets = [asset("base.css", "form.css")]  # noqa: RUF012

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.items: dict[str, Item] = {}
        self._roots: list[Item] = []
        self._errors: Mapping[str, str] = {}
        self._refused: dict[str, str] = {}
        self._refused_over: Any = None  # the value that the control kept
        self._upload = bytearray()

    def display(self, items: Sequence[Item | None], errors: Mapping[str, str] | None = None) -> None:
        """`errors` maps an item's key to the message that goes beside it."""
        self._roots = _present(items)
        self.items = {item.key: item for root in self._roots for item in root.walk()}
        self._errors = {key: text for key, text in (errors or {}).items() if key in self.items}
        # Once the value has changed by other means, the control must follow it again.
        if any(
            key not in self.items or self.items[key].spec.get("value") != self._refused_over
            for key in self._refused
        ):
            self._refused = {}
        self._draw()

    def receive(self, message: dict[str, Any]) -> None:
        item = self.items.get(message["key"])
        if item is None or item.handle is None:
            return
        self._refused, self._refused_over = {}, item.spec.get("value")
        try:
            if item.kind == "upload":
                self._collect(item, item.handle, message)
            elif item.kind == "rows":
                item.handle(_edited(item.spec["value"], **message["value"]))
            else:
                item.handle(message.get("value"))
        except ValueError as error:
            self._refused = {item.key: str(error)}
        except Exception as error:
            logging.getLogger("psdviz").exception("A control failed")
            self._refused = {item.key: f"psdviz failed: {error!r}"}
        self._draw()

    def _collect(self, item: Item, on_file: Callable[..., object], message: dict[str, Any]) -> None:
        # Files come in pieces, because Tornado and Jupyter both limit the size of a message.
        if message["first"]:
            self._upload = bytearray()
        self._upload += base64.b64decode(message["data"])
        limit = item.spec["max_bytes"]
        if max(message["size"], len(self._upload)) > limit:
            self._upload = bytearray()
            raise ValueError(
                f"The file is larger than the limit of {limit / 1e6:.0f} MB. Upload a part of it."
            )
        if len(self._upload) >= message["size"]:
            content, self._upload = bytes(self._upload), bytearray()
            on_file(message["name"], content)

    def _draw(self) -> None:
        def describe(item: Item) -> dict[str, Any]:
            error = self._refused.get(item.key) or self._errors.get(item.key, "")
            children = [describe(child) for child in item.children]
            refused = item.key in self._refused
            return {
                "kind": item.kind,
                "key": item.key,
                **item.spec,
                "error": error,
                "refused": refused,
                "children": children,
            }

        self.spec = json.dumps([describe(item) for item in self._roots], ensure_ascii=False, default=float)


def _edited(rows: Sequence[Sequence[Any]], row: int, column: int | None = None, text: str = "") -> list[Any]:
    """The table with one cell changed or, without a `column`, with one row less."""
    if not 0 <= row < len(rows):
        raise ValueError(f"Row {row + 1} has gone meanwhile.")
    changed = [] if column is None else [[*rows[row][:column], text, *rows[row][column + 1 :]]]
    return [*rows[:row], *changed, *rows[row + 1 :]]


def _present(items: Sequence[Item | None]) -> list[Item]:
    return [item for item in items if item is not None]
