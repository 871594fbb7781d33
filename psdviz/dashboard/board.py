"""The cards of a scene, and the player that steps through their frames in the browser."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import param
from bokeh.embed import json_item
from bokeh.models import BoxZoomTool, PointDrawTool
from panel.custom import Children
from panel.io import hold
from panel.pane.base import Pane

from psdviz._core.checks import Array
from psdviz.dashboard.component import Component, asset
from psdviz.dashboard.scene import Scene
from psdviz.plots.chart import Chart, Layer, Table
from psdviz.plots.export import card_csv
from psdviz.plots.live import LiveFigure, outline, slide
from psdviz.plots.theme import SCALES

OnEdit = Callable[[Array, Array], object]


class ChartPane(Pane):
    """Shows `object`, a chart and its frame. Points of the layer labelled `editable` can be dragged."""

    priority = False
    _updates = True

    def __init__(self, shown: tuple[Chart, int], editable: str | None, on_edit: OnEdit) -> None:
        super().__init__(shown, sizing_mode="stretch_both", margin=0)
        self._editable, self._on_edit = editable, on_edit
        self._figures: dict[str, LiveFigure] = {}
        self._writing = False

    @classmethod
    def applies(cls, object: Any) -> bool:
        return isinstance(object, tuple)

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        live = LiveFigure(*self.object, sizing_mode="stretch_both", min_width=0, min_height=0)
        tool = BoxZoomTool() if self._editable is None else PointDrawTool()
        live.figure.add_tools(tool)
        live.figure.toolbar.active_drag = tool
        ref = (root or live.figure).ref["id"]
        self._figures[ref], self._models[ref] = live, (live.figure, parent)
        self._connect(live)
        return live.figure

    def _update(self, ref: str, model: Any) -> None:
        self._writing = True
        try:
            self._figures[ref].show(*self.object)
        finally:
            self._writing = False
        self._connect(self._figures[ref])

    def _connect(self, live: LiveFigure) -> None:
        tool = live.figure.tools[0]
        editable = [renderer for renderer in live.renderers if renderer.name == self._editable]
        if editable and tool.renderers != editable:
            tool.renderers = editable
            editable[0].data_source.on_change("data", self._edited)

    def _edited(self, attr: str, old: Any, new: Any) -> None:
        shown = next(layer.data for layer in self.object[0].layers if layer.label == self._editable)
        x, y = (np.array(new[name], dtype=float) for name in "xy")
        if not self._writing and not (np.array_equal(x, shown["x"]) and np.array_equal(y, shown["y"])):
            with hold():
                self._on_edit(x, y)

    def _cleanup(self, root: Any = None) -> None:
        if root is not None:
            self._figures.pop(root.ref["id"], None)
        super()._cleanup(root)


class Board(Component):
    panes = Children()
    spec = param.String('{"cards": [], "frames": []}')
    position = param.Number(1.0, doc="How far the player stands, from 0 to 1.")
    dimmed = param.Boolean()

    _esm = asset("dom.js", "player.js", "saving.js", "board.js")
    _stylesheets = [asset("base.css", "board.css")]  # noqa: RUF012

    def __init__(self, editable: str, on_edit: OnEdit, **params: Any) -> None:
        super().__init__(**params)
        self.scene: Scene | None = None
        self._editable, self._on_edit = editable, on_edit
        self._panes: dict[tuple[Any, ...], ChartPane] = {}

    @property
    def frame(self) -> int:
        frames = len(self.scene.frames) if self.scene else 0
        return int(self.position * (frames - 1) + 0.5) if frames else -1

    def display(self, scene: Scene, finished: bool = True) -> None:
        """Until the scene is `finished`, an empty chart waits for its data behind the one it replaces."""
        before = {card.title: card for card in self.scene.cards} if self.scene else {}
        waiting = [
            not finished and isinstance(card, Chart) and all(layer.empty for layer in card.layers)
            for card in scene.cards
        ]
        kept = [
            before.get(card.title, card) if waits else card
            for card, waits in zip(scene.cards, waiting, strict=True)
        ]
        self.scene = scene = replace(scene, cards=kept)
        panes: dict[tuple[Any, ...], ChartPane] = {}
        for chart in (card for card in scene.cards if isinstance(card, Chart)):
            editable = next(
                (layer.label for layer in chart.layers if layer.label and layer.label == self._editable), None
            )
            look = outline(chart), editable
            key = look, sum(look == other for other, _ in panes)
            if key in self._panes and (self._panes[key].object[0] is not chart or editable):
                self._panes[key].object = chart, self.frame
            panes[key] = self._panes.get(key) or ChartPane((chart, self.frame), editable, self._on_edit)
        cards = [_describe(card) | {"waiting": waits} for card, waits in zip(kept, waiting, strict=True)]
        # The count makes every scene news to the browser, which then redraws the frame that it is on.
        count = json.loads(self.spec).get("count", 0) + 1
        spec = {"cards": cards, "frames": list(scene.frames), "player": scene.player, "count": count}
        changes: dict[str, Any] = {"spec": json.dumps(spec, ensure_ascii=False)}
        if list(panes) != list(self._panes):
            changes["panes"] = list(panes.values())
        self._panes = panes
        self.param.update(**changes)

    def receive(self, message: dict[str, Any]) -> None:
        if "position" in message:
            self.position = round(message["position"], 4)
            return
        if self.scene is None or not 0 <= message["card"] < len(self.scene.cards):
            return
        card = self.scene.cards[message["card"]]
        name = re.sub(r"\W+", "-", card.title.lower()).strip("-")
        if message["format"] == "csv":
            self.download(f"{name}.csv", card_csv(card.at(self.frame) if isinstance(card, Chart) else card))
        elif isinstance(card, Chart):
            figure = slide(card, self.frame)
            if self.scene.frames and any(layer.framed for layer in card.layers):
                figure.title.text += f", {self.scene.frames[self.frame]}"
            self.tell("slide", item=json_item(figure), name=name, format=message["format"])


def _describe(card: Chart | Table) -> dict[str, Any]:
    spec: dict[str, Any] = {"title": card.title, "caption": card.caption, "wide": card.wide}
    if isinstance(card, Table):
        rows = [
            [
                f"{cell:.5g}".replace("-", "−").replace("inf", "∞").replace("nan", "none")
                if isinstance(cell, float)
                else str(cell)
                for cell in row
            ]
            for row in card.rows
        ]
        return spec | {"columns": list(card.columns), "rows": rows}
    return spec | {
        "legend": list({layer.label: _swatch(layer) for layer in card.layers if layer.label}.values())
    }


def _swatch(layer: Layer) -> dict[str, Any]:
    if layer.scale:
        name, low, high = layer.scale
        ends = [f"{end:.2g}".replace("-", "−").replace("e−0", "e−") for end in (low, high)]
        return {"label": layer.label, "glyph": "image", "colours": SCALES[name][::16], "ends": ends}
    return {"label": layer.label, "glyph": layer.glyph, **layer.style}
