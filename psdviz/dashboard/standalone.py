"""A scene as one HTML file. It holds BokehJS, the board's own scripts and every frame, and asks no server."""

import base64
import json
from collections.abc import Sequence
from dataclasses import replace

from bokeh.resources import Resources
from jinja2 import Environment

from psdviz.dashboard.board import Board
from psdviz.dashboard.component import asset, es_module
from psdviz.dashboard.packing import THEME
from psdviz.dashboard.scene import UNFINISHED, Scene
from psdviz.dashboard.view import View
from psdviz.plots.typeset import typeset


def page(scene: Scene, view: View, traits: Sequence[str], script: str, position: float, zoom: str) -> str:
    """`traits` describe the result, and `script` computes it."""
    board = Board("", lambda x, y: None)  # with nothing to drag
    board.views = {scene.settings.view: replace(view, preview=None)}
    board.display(scene, scene.finished)
    verdict = scene.verdict
    if not scene.finished:
        verdict = replace(verdict, gist=verdict.gist and f"{verdict.gist} {UNFINISHED}").adding(UNFINISHED)
        if verdict.level in ("good", "info"):
            verdict = replace(verdict, level="warning", headline="Stopped")
    data = {
        "content": base64.b64encode(board.content).decode(),
        "position": position,
        "zoom": zoom,
        "theme": THEME,
        "styles": asset("base.css", "board.css"),
    }
    template = Environment(autoescape=True).from_string(asset("standalone.html"))
    return template.render(
        title=view.title,
        traits=map(typeset, traits),
        verdict=verdict.on_screen(),
        script=script,
        data=json.dumps(data).replace("<", "\\u003c"),
        bokeh=_inline("\n".join(Resources(mode="inline", components=["bokeh"]).js_raw)),
        board=_inline(es_module("standalone.js")),
    )


def _inline(source: str) -> str:
    """JavaScript that cannot end its own element."""
    return source.replace("</script", "<\\/script")
