"""Lessons are the TOML files in this folder, in the order of their names. See docs/classroom.md."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.state import State


@dataclass(frozen=True)
class Experiment:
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
    tries: Sequence[Experiment]


def _read(name: str) -> Lesson:
    fields = tomllib.loads((files(__name__) / name).read_text("utf-8"))
    tries = [Experiment(**entry) for entry in fields.pop("try")]
    return Lesson(key=name.removesuffix(".toml").partition("-")[2], tries=tries, **fields)


_names = sorted(path.name for path in files(__name__).iterdir() if path.name.endswith(".toml"))
LESSONS = {lesson.key: lesson for lesson in map(_read, _names)}


def panel(lesson: Lesson, state: State, on_choose: Callable[[str], object]) -> list[form.Item]:
    """The lesson, as items to put above its lab's controls."""
    titles = {f"{index}. {other.title}": key for index, (key, other) in enumerate(LESSONS.items(), 1)}
    tries = []
    for experiment in lesson.tries:
        settings = {**lesson.settings, **experiment.settings}
        chosen = not state.link(settings).keys() - {"position"}
        apply = partial(state.reset, settings)
        tries.append(form.button(experiment.label, apply, style="try chosen" if chosen else "try"))
        if chosen:
            tries.append(form.note(experiment.outcome, "outcome"))
    return [
        form.section(
            "Lesson",
            form.choice("lesson", "", titles, lesson.key, on_choose, style="menu", name="Lesson"),
            form.note(lesson.question, "heading"),
            form.note(" ".join(lesson.text.split()), "prose"),
            form.note(lesson.formula, "formula"),
            *tries,
            form.button("Back to the start", partial(state.reset, lesson.settings), style="quiet"),
        )
    ]
