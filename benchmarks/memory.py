"""The server's memory after each of ten classes of 30. Visitors speak Bokeh's protocol, without a browser."""

import asyncio
import json
import re
import time
from urllib.parse import urlsplit

import psutil
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from benchmarks.interface import COMMAND
from benchmarks.table import Row
from tests.driver import served

CLASSES, VISITORS = 10, 30
GRACE = 8  # seconds for the server to notice that the tabs have closed
# What each visitor opens, and the control that it then moves, from this value on.
TASKS = [("", "t_end", 1.5), ("preset=decision", "t_end", 1.5), ("lab=spikes", "lam", 0.01)]
HEAVY = "preset=limit-cycle&tol=1e-5&t_end=20&view=errors"
FINISHED = b'"finished": true'


def sidebars(node):
    """The ids of the sidebar's models in a message."""
    if isinstance(node, dict) and "sidebar" in node.get("attributes", {}).get("css_classes", ()):
        yield node["id"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from sidebars(child)


class Visitor:
    async def open(self, url, query):
        page = await AsyncHTTPClient().fetch(f"{url}?{query}", request_timeout=120)
        token = re.search(r'"token":"([^"]+)"', page.body.decode())[1]
        self.socket = await websocket_connect(
            f"ws://{urlsplit(url).netloc}/ws", subprotocols=["bokeh", token]
        )
        await self.until("ACK")
        await self.send("PULL-DOC-REQ", {})
        document = await self.until('"doc":')
        await self.event("document_ready", [])
        if "section:" not in document:  # the lab was still being imported
            document = await self.until("section:")
        self.sidebar = next(sidebars(json.loads(document)))

    async def send(self, kind, content):
        for part in ({"msgid": str(time.monotonic()), "msgtype": kind}, {}, content):
            await self.socket.write_message(json.dumps(part))

    async def event(self, name, entries):
        data = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        await self.send(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}]}
        )

    async def until(self, words):
        while (message := await asyncio.wait_for(self.socket.read_message(), 300)) is not None:
            if isinstance(message, type(words)) and words in message:
                return message
        raise ConnectionError("The server closed the connection.")

    async def move(self, key, value):
        change = json.dumps({"key": key, "value": value})
        await self.event("data_event", [["model", {"id": self.sidebar}], ["data", change]])


async def lecture(url, number):
    """Every visitor asks for a result that nobody has had, and one leaves in the middle of a heavy fit."""

    async def attend(index):
        visitor, (query, key, value) = Visitor(), TASKS[index % len(TASKS)]
        await visitor.open(url, query if index else HEAVY)
        if index:
            await visitor.until(FINISHED)
            await visitor.move(key, value * (1 + (number * VISITORS + index) / 2000))
            await visitor.until(FINISHED)
        return visitor

    for visitor in await asyncio.gather(*map(attend, range(VISITORS))):
        visitor.socket.close()
    await asyncio.sleep(GRACE)


def rows():
    with served(COMMAND) as process:
        server, sizes, started = psutil.Process(process.pid), [], time.perf_counter()
        for number in range(CLASSES):
            asyncio.run(lecture(process.url, number))
            sizes.append(server.memory_info().rss / 2**20)
    seconds = (time.perf_counter() - started) / CLASSES - GRACE
    note = f"server MB after each: {', '.join(f'{size:.0f}' for size in sizes)}"
    yield Row(f"One of {CLASSES} classes of {VISITORS}", seconds, target="flat memory", note=note)
