"""The cards of a scene, and the player that steps through their frames in the browser."""

import json
import re
from dataclasses import replace
from typing import Any

import param
from bokeh.embed import json_item
from panel.custom import Children

from psdviz.dashboard.component import Component, asset
from psdviz.dashboard.pane import ChartPane, OnEdit
from psdviz.dashboard.scene import Scene
from psdviz.plots.chart import Chart, Layer, Table
from psdviz.plots.export import card_csv
from psdviz.plots.live import outline
from psdviz.plots.slide import slide
from psdviz.plots.theme import SCALES
from psdviz.plots.typeset import typeset


class Board(Component):
    panes = Children()
    spec = param.String('{"cards": [], "frames": []}')
    position = param.Number(1.0, doc="How far the player stands, from 0 to 1.")
    dimmed = param.Boolean()
    busy = param.Boolean()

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
        spec = {
            "cards": cards,
            "frames": list(map(typeset, scene.frames)),
            "player": scene.player,
            "count": count,
        }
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
    spec: dict[str, Any] = {"title": card.title, "caption": typeset(card.caption), "wide": card.wide}
    if isinstance(card, Table):
        return spec | {"columns": list(card.columns), "rows": [list(map(_cell, row)) for row in card.rows]}
    legend = {layer.label: _swatch(layer) for layer in card.layers if layer.label}
    return spec | {"legend": list(legend.values())}


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return typeset(f"{value:.5g}").replace("inf", "∞").replace("nan", "none")


def _swatch(layer: Layer) -> dict[str, Any]:
    if layer.scale:
        name, low, high = layer.scale
        ends = [typeset(f"{end:.2g}") for end in (low, high)]
        return {"label": layer.label, "glyph": "image", "colours": SCALES[name][::16], "ends": ends}
    return {"label": typeset(layer.label), "glyph": layer.glyph, **layer.style}
