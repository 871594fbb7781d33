"""The gallery: a picture, a question and a link into the lab for each lesson, preset and example."""

import hashlib
import html
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from matplotlib.figure import Figure

import psdviz
from psdviz.dashboard.catalogue import LABS, lab_type
from psdviz.dashboard.data.sources import EXAMPLE_FIELDS
from psdviz.dashboard.lessons import LESSONS
from psdviz.plots.chart import Chart

CAPTIONS = tomllib.loads(Path(__file__).with_name("gallery.toml").read_text("utf-8"))
NEEDS_A_FILE = {("many", "saved")}
INCHES, DOTS_AN_INCH = (4.8, 3.2), 120
INTRODUCTION = """\
# Gallery

To try one of these, run `psdviz`, and then click on it. Each link opens the lab at <{address}>.
"""


@dataclass(frozen=True)
class Exhibit:
    """`settings` are the lab's keywords, and `fields` the link's. `chart` is part of the picture's title."""

    section: str
    title: str
    question: str
    lab: str
    settings: Mapping[str, Any]
    fields: Mapping[str, str]
    chart: str = ""

    @property
    def picture(self) -> str:
        """The file's name changes with what it shows, so that a picture is drawn only once."""
        preset = starting_points(self.lab).get(self.settings.get("preset", ""))
        shown = version("psdviz"), self.lab, self.settings, self.chart, preset and preset.values
        return f"gallery-{hashlib.sha256(repr(shown).encode()).hexdigest()[:12]}.png"


def starting_points(lab: str) -> Mapping[str, Any]:
    return lab_type(lab).state_type.presets


def exhibits() -> list[Exhibit]:
    return [*_lessons(), *(exhibit for lab in LABS for exhibit in _presets(lab)), *_examples()]


def _lessons() -> Iterator[Exhibit]:
    for key, lesson in LESSONS.items():
        link = {"lab": "lessons", "lesson": key}
        chart = lesson.leading.get(lesson.settings.get("view", ""), "")
        yield Exhibit("Lessons", lesson.title, lesson.question, lesson.lab, lesson.settings, link, chart)


def _presets(lab: str) -> Iterator[Exhibit]:
    for key, preset in starting_points(lab).items():
        if (lab, key) not in NEEDS_A_FILE:
            section = LABS[lab][0] + (f": {preset.group}" if preset.group else "")
            yield _captioned(section, preset.title, lab, key, {"preset": key})


def _examples() -> Iterator[Exhibit]:
    """The Data lab has simulated data in place of presets."""
    for view, field in EXAMPLE_FIELDS.items():
        for title, key in lab_type("data").state_type.param[field].names.items():
            yield _captioned(LABS["data"][0], title, "data", key, {"view": view, field: key})


def _captioned(section: str, title: str, lab: str, key: str, settings: dict[str, str]) -> Exhibit:
    caption = CAPTIONS["usual"].get(lab, {}) | CAPTIONS.get(lab, {}).get(key, {})
    if "view" in caption:
        settings = settings | {"view": caption["view"]}
    question = caption.get("question", "What does it show?")
    return Exhibit(
        section, title, question, lab, settings, {"lab": lab, **settings}, caption.get("chart", "")
    )


def draw(exhibit: Exhibit, path: Path) -> None:
    """The chart that the exhibit names, or else the first that its lab shows."""
    lab = lab_type(exhibit.lab)(**exhibit.settings)
    _ = lab.result  # waits for the work
    charts = [card for card in lab.scene.cards if isinstance(card, Chart)]
    chart = next((chart for chart in charts if exhibit.chart.lower() in chart.title.lower()), charts[0])
    figure = Figure(INCHES, DOTS_AN_INCH, layout="constrained")
    ax = psdviz.plot(chart, ax=figure.subplots())
    ax.spines[["top", "right"]].set_visible(False)
    if legend := ax.get_legend():
        legend.remove()  # at this size it would cover the curves
    ax.set_title(chart.title, loc="left", fontsize="medium")
    figure.savefig(path)
    lab.stop()


def page(address: str, pictures: Path) -> str:
    """An exhibit whose picture is not in `pictures` goes without."""
    parts = [INTRODUCTION.format(address=address)]
    for section, members in groupby(exhibits(), lambda exhibit: exhibit.section):
        cards = "\n".join(_card(exhibit, address, pictures) for exhibit in members)
        parts.append(f'## {section}\n\n<div class="gallery">\n{cards}\n</div>\n')
    return "\n".join(parts)


def _card(exhibit: Exhibit, address: str, pictures: Path) -> str:
    link = html.escape(f"{address}?{urlencode(exhibit.fields)}")
    picture = f'<img src="{exhibit.picture}" alt="" loading="lazy">'
    return (
        f'<a href="{link}">{picture if (pictures / exhibit.picture).exists() else ""}'
        f"<strong>{html.escape(exhibit.title)}</strong> <span>{html.escape(exhibit.question)}</span></a>"
    )
