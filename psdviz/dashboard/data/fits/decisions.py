"""The Decisions tab."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from psdviz._core.checks import InputError
from psdviz._core.messages import worded
from psdviz._core.text import counted
from psdviz._core.times import read_times
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import Role
from psdviz.dashboard.data.fits.base import Cards, Exports
from psdviz.dashboard.data.fits.equations import GLOSSARY, EquationTab, in_lines, parameter_table
from psdviz.dashboard.data.sources import Data, File, Sheet
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.state import Settings
from psdviz.plots.registry import charts
from psdviz.tables import csv_text
from psdviz.tables.spelling import MISSING

CONDITION = "c"
# A condition that is a word, such as easy, gets a name of its own: is_easy is 1 in its trials, and else 0.
IS = "is_"
# What the columns and the choice at the high wall are often called.
NAMES = {
    "times": re.compile(r"(^|[^a-z])rt|time|latency", re.IGNORECASE),
    "sides": re.compile(r"correct|choice|resp|acc|side|answer", re.IGNORECASE),
    "conditions": re.compile(r"coh|cond|strength|contrast|stim|diffic", re.IGNORECASE),
}
UPPER = re.compile(r"\+?1(\.0*)?|correct|true|yes|high|upper|right", re.IGNORECASE)
NO_CHOICE = re.compile(r"time[ _-]?out|miss(ed|ing)?|no[ _-]?resp(onse)?|too[ _-]?(slow|late)", re.IGNORECASE)
# The names that set the size of a wall: its first, and those of the conditions.
WALL = re.compile(rf"(?:^\W*|\b(?=\w+\s*\*\s*{IS}))(\w+)")
LOOKED_AT, MOST_LEVELS, MOST_WORDS = 5000, 30, 12
# Other values, such as a wrong key, are left out if they are this rare beside the rarer choice.
STRAY = 0.1


class Decisions(EquationTab):
    title, help = "Decisions", "Fit a drift between two walls to reaction times and choices."
    glossary: ClassVar[Mapping[str, str]] = GLOSSARY
    formulas = "evidence", "low", "high"
    model = (*formulas, "delay", "lapses", "guesses", "held")
    roles: ClassVar[Mapping[str, Role]] = {
        "times": Role("Time", "How long each decision took, in any unit."),
        "sides": Role(
            "Choice", "A column with two values, such as 0 and 1, or left and right.", "(always the same)"
        ),
        "conditions": Role(
            "Condition c",
            "A number is c in the formulas. A word such as easy is is_easy, which is 1 or 0.",
            "(none: c = 1)",
        ),
    }

    def suiting(self, key: str, sheet: Sheet) -> tuple[str, ...]:
        if key == "conditions":
            return tuple(
                name for name in sheet.cells if name in sheet.numeric or _words(sheet, name, LOOKED_AT)
            )
        return tuple(sheet.cells) if key == "sides" else sheet.numeric

    def follows(self, settings: Settings, sheet: Sheet, roles: Mapping[str, str]) -> dict[str, Any]:
        """A drift that the user has not typed suits the conditions."""
        old = _usual_drift(sheet, self.chosen(settings, sheet)["conditions"])
        return {"evidence": _usual_drift(sheet, roles["conditions"])} if settings.evidence == old else {}

    def chosen(self, settings: Settings, sheet: Sheet) -> dict[str, str]:
        levels = {name: len(_values(sheet, name, LOOKED_AT)) for name in sheet.cells}
        candidates = {
            "times": sorted(sheet.numeric, key=lambda name: -levels[name]),
            # One that is named for the choice is refused, rather than passed over for the subject's number.
            "sides": [name for name in sheet.cells if len(_two(sheet, name, LOOKED_AT)) == 2]
            + [
                name for name in sheet.cells if NAMES["sides"].search(name) and 2 < levels[name] <= MOST_WORDS
            ],
            "conditions": [
                name
                for name in sheet.numeric
                if NAMES["conditions"].search(name) and levels[name] <= MOST_LEVELS
            ],
        }
        found: dict[str, str] = {}
        for key, names in candidates.items():
            names = [name for name in names if name not in found.values()]
            found[key] = next((name for name in names if NAMES[key].search(name)), next(iter(names), ""))
        return found | {
            key: name
            for key, name in settings.roles
            if key in found and name in (*self.suiting(key, sheet), "")
        }

    def column_controls(self, lab: Lab, sheet: Sheet) -> list[Item]:
        items, column = super().column_controls(lab, sheet), self.chosen(lab.settings(), sheet)["sides"]
        if column and len(values := _two(sheet, column, LOOKED_AT)) == 2:
            options, upper = {value: value for value in values}, _upper(lab.settings(), values)
            items.insert(
                2,
                form.choice(
                    "upper",
                    "At the high wall",
                    options,
                    upper,
                    lambda new: lab.state.set(upper=new),
                    help=lab.state.param["upper"].doc,
                ),
            )
        return items

    def sections(self, lab: Lab, shown: Any) -> list[Item | None]:
        fields = (
            lab.field("evidence"),
            form.row(lab.field("low"), lab.field("high")),
            lab.field("delay"),
            lab.field("lapses"),
        )
        return [
            form.section("Equation", *fields, form.note("The evidence x starts at 0, and its noise σ is 1.")),
            *self.guess_controls(lab, self.names),
            *self.kept_controls(lab),
        ]

    def names(self, settings: Settings) -> list[str]:
        return [name for name in super().names(settings) if name != CONDITION and not name.startswith(IS)]

    def described(self, settings: Settings) -> str:
        extras = [name for name in ("delay", "lapses") if settings[name]] + [
            f"{name} held" for name in settings.held or ()
        ]
        return ", ".join([f"μ = {settings.evidence}", f"from {settings.low} to {settings.high}", *extras])

    def scene(self, settings: Settings, data: Data, record: Record, show: Callable[[Scene], object]) -> Scene:
        assert data.sheet is not None
        names = self.chosen(settings, data.sheet)
        in_file, choices = (
            in_lines(data, [name for name in names.values() if name]),
            self._choices(settings, data.sheet),
        )
        try:
            fit = record.run(step := self.fitting(settings, data, record))
        except InputError as error:
            own = {
                "sde": "evidence",
                "drift": "evidence",
                "walls": "high",
                "initial": "high",
                "free": "guess",
            }
            raise InputError(worded(error, in_file), own.get(error.argument, error.argument)) from None
        labels = (
            names["times"],
            *([f"“{names['sides']}” = {value}" for value in choices] or ["nothing", "Each trial"]),
        )
        record.print(step)
        record.plot(step, labels=labels)
        cards: Cards = [*charts(fit, labels=labels)]
        # The tables come last in the first two rows, and so are on the first screen.
        cards.insert(min(2, len(fit.conditions)), parameter_table(fit, {}))
        cards[5:5] = self.ranking(settings, data, record, step, in_file)
        left_out = len(data.sheet.cells) - (count := len(fit.residuals))
        notes = [f"{counted(left_out, 'trial')} with a gap or neither choice left out."] * bool(left_out)
        verdict = self.verdict(f"Fitted to {counted(count, 'decision')}", fit, data, in_file, notes)
        return Scene(fit, cards, verdict, extras={"data": data, "labels": labels}, layout="rows")

    def fitting(self, settings: Settings, data: Data, record: Record) -> Call:
        assert data.sheet is not None
        names = {key: name for key, name in self.chosen(settings, data.sheet).items() if name}
        choices, used = self._choices(settings, data.sheet), list(names.values())
        numbers = dict(zip(names, data.each_column(used), strict=True))

        def coded(key: str, codes: dict[str, int]) -> Call:
            """NaN where the column has another value."""
            if isinstance(data.source, File):
                return data.complete(used).attribute("cells").item(names[key]).method("map", codes)
            return call("pandas.Series", numbers[key]).method("map", {float(at): codes[at] for at in codes})

        times = numbers["times"].named("times")
        sides = call("numpy.ones", times.attribute("size"))
        if choices:
            sides = coded("sides", dict(zip(choices, (-1, 1), strict=True)))
        options: dict[str, Any] = {name: name for name in ("delay", "lapses") if settings[name]}
        words, strength = _words(data.sheet, names.get("conditions", "")), 1.0
        conditions = {
            IS + name: coded("conditions", {word: int(words[word] == name) for word in words})
            for name in words.values()
        }
        if "conditions" in names and not words:
            conditions = {CONDITION: numbers["conditions"].named("strengths")}
            strength = np.abs(record.run(conditions[CONDITION])).mean() or 1.0
        if conditions:
            spelled = ", ".join(f"'{name}': {{{place}}}" for place, name in enumerate(conditions))
            options["conditions"] = Call(
                lambda *columns: dict(zip(conditions, columns, strict=True)),
                f"{{{{{spelled}}}}}",
                tuple(conditions.values()),
            )
        # With σ = 1, a wall at the root of the usual time is met in about that time.
        usual = np.sqrt(np.abs(np.median(read_times("times", record.run(times))[0])) or 1.0)
        walls = {name for field in ("low", "high") for name in WALL.findall(settings[field])}
        values = {
            name: usual
            if name in walls
            else 1 / usual / strength
            if name.partition("_")[0] == "v"
            else 0.1 / usual**2
            for name in self.names(settings)
        }
        values = {
            name: dict(settings.guesses).get(name, float(f"{value:.3g}")) for name, value in values.items()
        }
        absorbing = call("psdviz.Absorbing", **({"low": settings.low} if choices else {}), high=settings.high)
        start, noise = call("psdviz.Point", 0), call("psdviz.Brownian", 1)
        sde = call(
            "psdviz.SDE",
            settings.evidence,
            noise,
            start,
            parameters=values | dict.fromkeys([CONDITION, *conditions], 1),
            walls=[absorbing],
        )
        free = [name for name in values if name not in (settings.held or ())]
        return call(
            "psdviz.fit_exits", sde.named("sde"), times, sides.named("sides"), free=free, **options
        ).named("fit", slow=True)

    def exports(self, result: Any, labels: Sequence[str]) -> Exports:
        trials = result.trials
        columns = {"time": trials.times, "wall": np.where(trials.sides, "high", "low")}
        for name in trials.conditions[0]:
            columns[name] = np.array([one[name] for one in trials.conditions])[trials.kinds]
        columns["residual"] = result.residuals
        return super().exports(result, labels) | {"residuals": lambda: csv_text(columns)}

    def in_sde_lab(self, scene: Scene) -> dict[str, Any]:
        fit, settings = scene.result, scene.settings
        fields = {
            "view": "exit",
            "drift": settings.evidence,
            "parameters": dict(fit.sde.parameters) | fit.conditions[-1],
        }
        fields |= {"sigma": 1, "start": "point", "mean": 0, "t_end": float(f"{fit.trials.times.max():.2g}")}
        for _, side in fit.sde.boundaries:
            name = ("low", "high")[side]
            fields |= {f"{name}_wall": "absorbing", f"{name}_at": settings[name]}
        return fields

    def _choices(self, settings: Settings, sheet: Sheet) -> list[str]:
        """Those at the low wall and at the high one. None if there is no column of them."""
        if not (column := self.chosen(settings, sheet)["sides"]):
            return []
        if len(values := _two(sheet, column)) != 2:
            raise InputError(
                f"“{column}” has {counted(len(values), 'different value')}, and a choice has two. "
                "Take another column, or empty the cells that hold no choice.",
                "sides",
            )
        return sorted(values, key=lambda value: value == _upper(settings, values))


def _values(sheet: Sheet, name: str, most: int | None = None) -> dict[str, int]:
    """How often each is in a column, the most common first."""
    counts = sheet.cells[name].iloc[:most].value_counts()
    return {str(value): count for value, count in counts.items() if not MISSING.fullmatch(str(value))}


def _two(sheet: Sheet, name: str, most: int | None = None) -> list[str]:
    """The two choices in a column or, if it holds no such pair, all its values."""
    if len(counts := _values(sheet, name, most)) > 2:
        counts = {text: count for text, count in counts.items() if not NO_CHOICE.fullmatch(text)}
    sizes = list(counts.values())
    return list(counts)[: 2 if sum(sizes[2:]) <= STRAY * sum(sizes[1:2]) else None]


def _words(sheet: Sheet, name: str, most: int | None = None) -> dict[str, str]:
    """For a column of a few words, each as part of a name in a formula. Else none."""
    words = sorted(_values(sheet, name, most)) if name and name not in sheet.numeric else []
    parts = [re.sub(r"[^A-Za-z0-9]+", "_", word).strip("_")[:16] for word in words]
    if len(set(parts) - {""}) < len(words):
        parts = [str(number + 1) for number in range(len(words))]
    return dict(zip(words, parts, strict=True)) if len(words) <= MOST_WORDS else {}


def _usual_drift(sheet: Sheet, conditions: str) -> str:
    return " + ".join(f"v_{name}*{IS}{name}" for name in _words(sheet, conditions).values()) or "v*c"


def _upper(settings: Settings, values: list[str]) -> str:
    return settings.upper if settings.upper in values else next(filter(UPPER.fullmatch, values), values[0])
