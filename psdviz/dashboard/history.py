"""The steps that the browser's Back and Forward buttons move between (see assets/address.js)."""

import secrets
from dataclasses import dataclass

from psdviz.dashboard.state import Settings

KEPT_STEPS = 20  # a step may hold an upload; older ones are restored from their addresses


@dataclass(frozen=True)
class Place:
    """All that the page shows. Unlike a link, it includes the uploads."""

    tab: str
    lesson: str
    settings: Settings
    zoom: str


class BrowserHistory:
    """`step` names the browser's current entry. Names are random, since entries outlive a reload."""

    def __init__(self) -> None:
        self._places: dict[str, Place] = {}
        self.advance()

    def advance(self) -> None:
        self.step = secrets.token_hex(8)

    @property
    def place(self) -> Place | None:
        return self._places.get(self.step)

    def note(self, place: Place) -> None:
        self._places.pop(self.step, None)
        self._places[self.step] = place
        if len(self._places) > KEPT_STEPS:
            del self._places[next(iter(self._places))]

    def return_to(self, step: str) -> Place | None:
        self.step = step
        return self._places.get(step)
