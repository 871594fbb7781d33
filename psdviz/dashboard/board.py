"""The cards of a scene, and the player that steps through their frames in the browser."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import param
from panel.custom import Child

from psdviz._core.checks import Array
from psdviz.dashboard.component import Component, asset, es_module
from psdviz.dashboard.packing import THEME, encode, pack
from psdviz.dashboard.scene import UNFINISHED, Scene
from psdviz.dashboard.view import View
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.export import card_csv
from psdviz.plots.typeset import typeset


class Dragging(Protocol):
    """What a lab does with the lines that have a `handle`."""

    def hint(self, scene: Scene) -> str:
        """A sentence that invites the user to drag. Without one, this scene's lines are fixed."""

    def moved(self, scene: Scene, handle: str, start: float, end: float) -> None:
        """The user dragged a line of this scene, between two values of its axis."""


class Board(Component):
    """The points of the layer labelled `editable` can be dragged, and `on_edit` gets their x and y."""

    content = param.Bytes(
        encode({"cards": [], "frames": [], "stops": [], "count": 0, "finished": False}, b"")
    )
    position = param.Number(1.0, doc="How far the player stands, from 0 to 1.")
    zoom = param.String(doc="The zoomed plots, as in a link: see `read_zoom`.")
    beside = Child(doc="Controls that stand beside the first card.")
    has_beside = param.Boolean()
    dimmed = param.Boolean()
    busy = param.Boolean()
    previewing = param.Boolean(doc="Whether a preview stands in for the scene.")

    _constants = THEME
    _esm = es_module("board.js")
    _stylesheets = [asset("base.css", "board.css")]  # noqa: RUF012

    def __init__(self, editable: str, on_edit: Callable[[Array, Array], object], **params: Any) -> None:
        super().__init__(**params)
        self.scene: Scene | None = None
        self.leading: Mapping[str, str] = {}  # by view, part of the title of the first card on a phone
        self.dragging: Dragging | None = None
        self.invitation = ""  # to drag the editable points
        self.collect: Callable[[], object] = lambda: None  # the browser asks how the work under way stands
        # What the user holds, as the message that letting go would send; and then None.
        self.hold: Callable[[dict[str, Any] | None], object] = lambda held: None
        self.rest: Callable[[], object] = lambda: None  # it is held still
        self.views: Mapping[str, View] = {}
        self._editable, self._on_edit = editable, on_edit
        self._count = 0
        self._arrivals: dict[object, int] = {}

    @property
    def frame(self) -> int:
        return self.scene.frame_at(self.position) if self.scene else -1

    def display(self, scene: Scene, finished: bool = True) -> None:
        """Until the scene is `finished`, a chart that is still empty leaves the previous one on screen."""
        before = {_subject(card): card for card in self.scene.cards} if self.scene else {}
        waiting = [
            not finished and isinstance(card, Chart) and all(layer.empty for layer in card.layers)
            for card in scene.cards
        ]
        kept = [
            before.get(_subject(card), card) if waits else card
            for card, waits in zip(scene.cards, waiting, strict=True)
        ]
        self.scene = replace(scene, cards=kept)
        self._count += 1
        # Each card notes the number of the scene that brought it, so the browser repaints only new cards.
        self._arrivals = {card: self._arrivals.get(card, self._count) for card in kept}
        numbers, lead = bytearray(), self.leading.get(scene.settings.get("view", ""))
        cards: list[dict[str, Any]] = [
            pack(card, numbers)
            | {"waiting": waits, "arrival": self._arrivals[card], "leading": _is_named(card, lead)}
            for card, waits in zip(kept, waiting, strict=True)
        ]
        hint = self.dragging.hint(scene) if self.dragging else ""
        if hint and (first := next(filter(_has_handle, cards), None)):
            first["caption"] += f" {hint}"
        for card in filter(self._has_editable, cards):
            card["caption"] = f"{self.invitation} {card['caption']}".strip()
        view = self.views.get(scene.settings.get("view", ""))
        spec = {
            "cards": cards,
            "frames": list(map(typeset, scene.frames)),
            "player": scene.player,
            "layout": scene.layout,
            "editable": self._editable,
            "draggable": bool(hint),
            "stops": scene.positions,
            "live": bool(view and view.preview),
            "main": bool(view and view.main),
            "count": self._count,
            "finished": finished,
        }
        self.content = encode(spec, bytes(numbers))

    def preview(self, content: bytes) -> None:
        self.tell("preview", content=content)

    def _has_editable(self, card: dict[str, Any]) -> bool:
        return any(layer["name"] == self._editable != "" for layer in card.get("layers", ()))

    def receive(self, message: dict[str, Any]) -> None:
        if "position" in message:
            self.position = round(message["position"], 4)
        elif "zoom" in message:
            self.zoom = message["zoom"]
        elif "collect" in message:
            self.collect()
        elif "held" in message or "released" in message:
            self.hold(message.get("held"))
        elif "resting" in message:
            self.rest()
        elif "edited" in message:
            self._on_edit(*np.array(message["edited"], dtype=float))
        elif "handle" in message:
            if self.scene and self.dragging and self.dragging.hint(self.scene):
                self.dragging.moved(self.scene, message["handle"], message["start"], message["end"])
        elif self.scene and 0 <= message["card"] < len(self.scene.cards):
            card = self.scene.cards[message["card"]]
            # The browser names the frame, as `position` stands still while the player runs.
            shown = card.at(message["frame"]) if isinstance(card, Chart) else card
            self.download(message["filename"], card_csv(shown, "" if self.scene.finished else UNFINISHED))


def read_zoom(text: str) -> str:
    """Check a link's `zoom`: for each plot, its title in lower case, and the ends of x and of y."""
    for entry in filter(None, text.split(";")):
        try:
            left, right, bottom, top = map(float, entry.partition(":")[2].split(","))
        except ValueError:
            left = right = bottom = top = math.nan
        if not (0 < right - left < math.inf and 0 < top - bottom < math.inf):
            raise ValueError(
                f"zoom must name a plot and its ends, as in density:-1,1,0,0.5, not “{entry:.30}”."
            )
    return text


def _has_handle(card: dict[str, Any]) -> bool:
    return any("handle" in layer and layer["glyph"] != "scatter" for layer in card.get("layers", ()))


def _is_named(card: Chart | TableCard, words: str | None) -> bool:
    return words is not None and words.lower() in card.title.lower()


def _subject(card: Chart | TableCard) -> tuple[str, ...]:
    return (card.title, card.x.label) if isinstance(card, Chart) else (card.title,)
