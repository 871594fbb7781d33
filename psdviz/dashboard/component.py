"""The base of the two parts that are drawn in the browser: the form and the board."""

import base64
import json
import re
from importlib.resources import files
from typing import Any

from panel.custom import JSComponent
from panel.io.state import set_curdoc

from psdviz.dashboard.batch import batch

_IMPORT = re.compile(r'^import [^"]* from "\./([^"]+)"', re.MULTILINE)


def asset(*names: str) -> str:
    return "\n".join((files("psdviz.dashboard") / "assets" / name).read_text("utf-8") for name in names)


def es_module(entry: str) -> str:
    """A component's script: the text of `entry` and of all that it imports, and the loader that links them.

    The modules travel inside the document, so they need no route on a server and survive in a saved notebook.
    """
    sources: dict[str, str] = {}

    def collect(name: str) -> None:
        source = asset(name)
        for imported in _IMPORT.findall(source):
            if imported not in sources:
                collect(imported)
        sources[name] = source

    collect(entry)
    return f"{asset('loader.js')}export const {{render}} = await loadModules({json.dumps(sources)})"


class Component(JSComponent):
    """Python describes what to show as JSON, and the script keeps native elements in step with it."""

    def __init__(self, **params: Any) -> None:
        super().__init__(margin=0, **params)

    @property
    def _linked_properties(self) -> tuple[str, ...]:
        return ()  # everything that the browser has to say comes as a message

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        return super()._get_properties(doc) | {
            # Plain JavaScript needs no compiling in the browser, and Panel spares a bundle that.
            "bundle": f"psdviz-{hash(self._esm)}",
            "tags": ["served"] if doc and doc.session_context else [],  # a saved page expects no answers
        }

    def tell(self, kind: str, **message: Any) -> None:
        """Bytes travel in base64."""
        self._send_msg(json.dumps({"kind": kind, **message}, default=_base64))

    def download(self, filename: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        self.tell("download", filename=filename, data=data)

    def _process_bokeh_event(self, doc: Any, event: Any) -> None:
        """Without Panel's count of busy events, which no page here shows. It costs as much as a preview."""
        with set_curdoc(doc):
            self._process_event(event)

    def _handle_msg(self, data: Any) -> None:
        message = json.loads(data)
        with batch():
            self._resend() if "resend" in message else self.receive(message)
            self.tell("confirmed", ticket=message["ticket"])

    def _resend(self) -> None:
        """As a message, since Bokeh sends a parameter only when it changes."""
        values = {name: getattr(self, name) for name in self.param if name not in Component.param}
        values = {name: value for name, value in values.items() if not isinstance(value, Component)}
        binary = {name: values.pop(name) for name in list(values) if isinstance(values[name], bytes)}
        self.tell("parameters", plain=values, binary=binary)

    def receive(self, message: dict[str, Any]) -> None:
        raise NotImplementedError


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
