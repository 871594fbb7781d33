"""The smallest lab that uses every part of the shell."""

import time

import numpy as np
import param

from psdviz._core.checks import InputError
from psdviz.dashboard import catalogue, form, serve
from psdviz.dashboard.calls import printed
from psdviz.dashboard.fields import Log, Named, NumberRows, Text
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.state import LabState, Preset
from psdviz.dashboard.view import View
from psdviz.plots import marks
from psdviz.plots.chart import Axis, Chart, TableCard

X = np.linspace(0, 1, 101)


def waves(settings, record):
    if settings.word == "bad":
        raise InputError("word must not be bad.", "word")
    record.add(printed(settings.height))
    phases = np.linspace(0, 1, 11)
    wave = marks.frames([marks.line(X, settings.height * np.sin(6 * X + t), "model", "Wave") for t in phases])
    heat = [marks.image(np.outer(X[:40], X) * t, (0, 1), (0, 2), "model", (0, 0.4), "Heat") for t in phases]
    pins = marks.points(*np.transpose(settings.pins), "reference", "Pins", size=12)
    cards = [
        Chart("Waves", Axis("Position x"), Axis("Height"), [wave, pins], "Drag a pin."),
        Chart("Map", Axis("Position x"), Axis("Position y"), [marks.frames(heat)]),
        TableCard("Words", ["Word", "Height"], [[settings.word, settings.height]]),
    ]
    return Scene(settings.height, cards, Verdict("good", "Done"), [f"t = {t:.1f}" for t in phases])


def endless(settings, record):
    for count in range(2, 10**6):
        curve = marks.line(np.arange(1, count), 1 / np.arange(1, count), "error", "Error")
        chart = Chart("Sweep", Axis("Size", log=True), Axis("Error", log=True), [curve])
        record.show(Scene(count, [chart], Verdict("info", "Filling in")))
        time.sleep(0.1)


class ToyState(LabState):
    presets = {"low": Preset("Low", {}), "high": Preset("High", {"height": 5, "word": "tall"})}  # noqa: RUF012
    kept = ("view",)

    preset = param.Selector(objects={"Low": "low", "High": "high"})
    view = param.Selector(objects=["waves", "endless"])
    position = param.Number(1.0, bounds=(0, 1))
    height = Log(1.0, bounds=(0.01, 100), softbounds=(0.1, 10), label="Height h", doc="How tall the wave is.")
    count = param.Integer(3, bounds=(1, 1000), softbounds=(1, 10), label="Count")
    word = Text("hello", label="Word")
    loud = param.Boolean(False, label="Loud")
    pins = NumberRows(((0.2, 0.5), (0.7, -0.5)), most=4, label="Pins")
    names = Named((), label="Names")
    file = param.Parameter(b"")


class ToyLab(Lab):
    state_type = ToyState
    views = {"waves": View("Waves", waves), "endless": View("Endless", endless)}  # noqa: RUF012
    editable = "Pins"
    max_bytes = 8_000_000

    def controls(self):
        upload = form.upload(
            "File", lambda _, data: self.state.set(file=data), accept=".txt", max_bytes=self.max_bytes
        )
        return [
            form.section(
                "Wave", self.field("preset"), self.field("height", marks={"two": 2}), self.field("word")
            ),
            form.section(
                "More",
                self.field("count"),
                self.field("loud"),
                self.field("pins", columns=["x", "y"]),
                upload,
            ),
        ]

    def edited(self, x, y):
        self.state.set(pins=np.round([x, y], 3).T)

    def exports(self):
        content = self.state.file
        return [self.download("The upload", "copy.txt", lambda job: content)]


class LargeFileLab(ToyLab):
    max_bytes = 50_000_000


def install():
    catalogue.LABS["sde"] = ("Toy lab", f"{__name__}:ToyLab")


def main(**options):
    install()
    serve(port=0, show=False, **options)
