"""The Decisions tab."""

import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from psdviz._core.checks import InputError
from psdviz._core.text import counted
from psdviz._core.times import read_times
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import Role
from psdviz.dashboard.data.fits.base import Cards
from psdviz.dashboard.data.fits.equations import GLOSSARY, EquationTab, by_line, parameter_table
from psdviz.dashboard.data.sources import Data, File, Sheet
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.state import Settings
from psdviz.plots.registry import charts

CONDITION = "c"
# What the columns and the choice at the high wall are often called.
NAMES = {
    "times": re.compile(r"(^|[^a-z])rt|time|latency", re.IGNORECASE),
    "sides": re.compile(r"correct|choice|resp|acc|side|answer", re.IGNORECASE),
    "conditions": re.compile(r"coh|cond|strength|contrast|stim|diffic", re.IGNORECASE),
}
UPPER = re.compile(r"\+?1(\.0*)?|correct|true|yes|high|upper|right", re.IGNORECASE)
BLANK = ("", "na", "nan", "n/a")
LOOKED_AT, MOST_LEVELS = 5000, 30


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
            "Condition c", "A number for each trial. In the formulas it is c.", "(none: c = 1)"
        ),
    }

    def suiting(self, key: str, sheet: Sheet) -> tuple[str, ...]:
        return tuple(sheet.cells) if key == "sides" else sheet.numeric

    def chosen(self, settings: Settings, sheet: Sheet) -> dict[str, str]:
        levels = {name: len(_values(sheet, name, LOOKED_AT)) for name in sheet.cells}
        candidates = {
            "times": sorted(sheet.numeric, key=lambda name: -levels[name]),
            "sides": [name for name in sheet.cells if levels[name] == 2],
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
        if column and len(values := _values(sheet, column, LOOKED_AT)) == 2:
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
        return [name for name in super().names(settings) if name != CONDITION]

    def described(self, settings: Settings) -> str:
        extras = [name for name in ("delay", "lapses") if settings[name]] + [
            f"{name} held" for name in settings.held or ()
        ]
        return ", ".join([f"μ = {settings.evidence}", f"from {settings.low} to {settings.high}", *extras])

    def scene(self, settings: Settings, data: Data, record: Record, show: Callable[[Scene], object]) -> Scene:
        assert data.sheet is not None
        names = self.chosen(settings, data.sheet)
        in_file, choices = (
            by_line(data, [name for name in names.values() if name]),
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
            raise InputError(in_file(str(error)), own.get(error.argument, error.argument)) from None
        labels = (
            names["times"],
            *([f"“{names['sides']}” = {value}" for value in choices] or ["nothing", "Each trial"]),
        )
        record.print(step)
        record.plot(step, labels=labels)
        cards: Cards = [*charts(fit, labels=labels), *self.ranking(settings, data, record, step)]
        cards.insert(min(2, len(fit.conditions)), parameter_table(fit, {}))
        verdict = self.verdict(f"Fitted to {counted(len(fit.residuals), 'decision')}", fit, data, in_file)
        return Scene(fit, cards, verdict, extras={"data": data, "labels": labels})

    def fitting(self, settings: Settings, data: Data, record: Record) -> Call:
        assert data.sheet is not None
        names = {key: name for key, name in self.chosen(settings, data.sheet).items() if name}
        choices, table = self._choices(settings, data.sheet), data.reading
        if isinstance(data.source, File):
            table = table.method("without_gaps", list(names.values())).named("data")
        numbers = {
            key: table.method("column", name) if isinstance(data.source, File) else table.item(name)
            for key, name in names.items()
        }
        times = numbers["times"].named("times")
        if not choices:
            sides = call("numpy.ones", times.attribute("size"))
        elif isinstance(data.source, File):
            sides = _sides(
                table.attribute("cells").item(names["sides"]).attribute("str").method("strip"), choices[1]
            )
        else:
            sides = _sides(numbers["sides"], float(choices[1]))
        options: dict[str, Any] = {name: name for name in ("delay", "lapses") if settings[name]}
        strength = 1.0
        if "conditions" in numbers:
            options["conditions"] = Call(
                lambda values: {CONDITION: values}, f"{{{{'{CONDITION}': {{0}}}}}}", (numbers["conditions"],)
            )
            strength = np.abs(record.run(numbers["conditions"])).mean() or 1.0
        # With σ = 1, a wall at the root of the usual time is met in about that time.
        usual = np.sqrt(np.abs(np.median(read_times("times", record.run(times))[0])) or 1.0)
        walls = {name for field in ("low", "high") for name in re.findall(r"\w+", settings[field])[:1]}
        values = {
            name: usual if name in walls else {"v": 1 / usual / strength}.get(name, 0.1 / usual**2)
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
            parameters=values | {CONDITION: 1},
            walls=[absorbing],
        )
        free = [name for name in values if name not in (settings.held or ())]
        return call(
            "psdviz.fit_exits", sde.named("sde"), times, sides.named("sides"), free=free, **options
        ).named("fit", slow=True)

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
        if len(values := _values(sheet, column)) != 2:
            raise InputError(
                f"“{column}” has {counted(len(values), 'different value')}, and a choice has two.", "sides"
            )
        return sorted(values, key=lambda value: value == _upper(settings, values))


def _values(sheet: Sheet, name: str, most: int | None = None) -> list[str]:
    """The different ones in a column, the most common first."""
    texts = (str(value).strip() for value in sheet.cells[name].iloc[:most].value_counts().index)
    return [text for text in dict.fromkeys(texts) if text.lower() not in BLANK]


def _upper(settings: Settings, values: list[str]) -> str:
    return settings.upper if settings.upper in values else next(filter(UPPER.fullmatch, values), values[0])


def _sides(column: Call, upper: Any) -> Call:
    return call("numpy.where", Call(lambda values, one: values == one, "{0} == {1}", (column, upper)), 1, -1)
