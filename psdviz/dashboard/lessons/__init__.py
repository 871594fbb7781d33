"""Lessons are the TOML files in this folder, in the order of their numbers. See docs/classroom.md."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.state import LabState


@dataclass(frozen=True)
class Try:
    """`settings` are changes to the lesson's own. `outcome` is shown once they are in place."""

    label: str
    settings: Mapping[str, Any]
    outcome: str


@dataclass(frozen=True)
class Lesson:
    key: str
    title: str
    lab: str
    question: str
    text: str
    formula: str
    settings: Mapping[str, Any]
    tries: Sequence[Try]
    controls: Sequence[str] = ()
    leading: Mapping[str, str] = field(default_factory=dict)


def _read(name: str) -> Lesson:
    fields = tomllib.loads((files(__name__) / name).read_text("utf-8"))
    tries = [Try(**entry) for entry in fields.pop("try")]
    return Lesson(key=name.removesuffix(".toml").partition("-")[2], tries=tries, **fields)


def _place(name: str) -> tuple[int, str]:
    """So that 10 comes after 9."""
    return len(name.partition("-")[0]), name


_names = [path.name for path in files(__name__).iterdir() if path.name.endswith(".toml")]
LESSONS = {lesson.key: lesson for lesson in map(_read, sorted(_names, key=_place))}


def sidebar(
    lesson: Lesson,
    state: LabState,
    on_choose: Callable[[str], object],
    on_try: Callable[[Mapping[str, Any]], object],
    controls: list[form.Item],
) -> list[form.Item]:
    """The lesson and the controls that it is about, above the rest of its lab's, which start folded."""
    items = [item for section in controls for item in section.walk()]
    featured = [item for key in lesson.controls for item in items if item.key == key]
    for item in items:
        item.children = [child for child in item.children if child.key not in lesson.controls]
        if item.kind == "section" and featured:
            item.spec["folded"] = True
    titles = {f"{index}. {other.title}": key for index, (key, other) in enumerate(LESSONS.items(), 1)}
    tries, kept = [], {"ghosts": state.settings()["ghosts"]} if "ghosts" in state.param else {}
    for experiment in lesson.tries:
        settings = {**lesson.settings, **experiment.settings, **kept}
        # Moving the time slider does not leave an experiment, unless the experiment is about the slider.
        chosen = not state.link(settings).keys() - ({"position"} - experiment.settings.keys())
        apply = partial(on_try, settings)
        button = form.button(experiment.label, apply, style="try chosen" if chosen else "try")
        tries.append(form.pausing(button))
        if chosen:
            tries.append(form.note(experiment.outcome, "outcome"))
    return [
        form.section(
            "Lesson",
            form.choice("lesson", "Lesson", titles, lesson.key, on_choose, style="menu", bare=True),
            form.note(lesson.question, "heading"),
            form.note(" ".join(lesson.text.split()), "prose"),
            form.note(lesson.formula, "formula"),
            *tries,
            form.pausing(form.button("Back to the start", partial(on_try, lesson.settings), style="quiet")),
            *featured,
        ),
        *(section for section in controls if section.children),
    ]
