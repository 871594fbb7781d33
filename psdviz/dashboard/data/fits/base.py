"""What a tab of the Data lab must say about its fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from psdviz.dashboard import form
from psdviz.dashboard.calls import Call
from psdviz.dashboard.data.columns import Role, assigned, suiting
from psdviz.dashboard.data.sources import Data, Sheet
from psdviz.dashboard.data.tables import parameter_table
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.registry import charts

Exports = dict[str, Callable[[], str]]  # the text of each CSV file, by its name
Cards = list[Chart | TableCard]


class Tab(ABC):
    title: ClassVar[str]
    help: ClassVar[str]
    glossary: ClassVar[Mapping[str, str]] = {}  # the controls' words for the library's

    @abstractmethod
    def column_controls(self, lab: Lab, sheet: Sheet) -> Sequence[Item]: ...

    @abstractmethod
    def used(self, settings: Settings, sheet: Sheet) -> list[str]:
        """The columns that are fitted."""

    @abstractmethod
    def exports(self, result: Any, labels: Sequence[str]) -> Exports: ...

    def more_exports(self, scene: Scene) -> Exports:
        """Of what was computed beside the result."""
        return {}


class ColumnTab(Tab):
    """A tab whose columns each have a role, named as the library's argument is."""

    roles: ClassVar[Mapping[str, Role]]

    def offered(self, settings: Settings) -> Mapping[str, Role]:
        return self.roles

    def suiting(self, key: str, sheet: Sheet) -> tuple[str, ...]:
        return suiting(key, sheet)

    def used(self, settings: Settings, sheet: Sheet) -> list[str]:
        names = list(self.chosen(settings, sheet).values())
        return (
            [*names, *sheet.dates[:1]] if set(names) & set(sheet.dates[1:2]) else names
        )  # A time of day has a day.

    def chosen(self, settings: Settings, sheet: Sheet) -> dict[str, str]:
        columns = assigned(self.roles, dict(settings.roles), sheet)
        return {key: columns[key] for key in self.offered(settings)}

    def follows(self, settings: Settings, sheet: Sheet, roles: Mapping[str, str]) -> dict[str, Any]:
        """The fields that change when the user gives the columns these roles."""
        return {}

    def arguments(self, settings: Settings, data: Data) -> tuple[dict[str, Call], dict[str, str]]:
        """For each role that has a column, its values and its name."""
        assert data.sheet is not None
        names = {key: name for key, name in self.chosen(settings, data.sheet).items() if name}
        return dict(zip(names, data.each_column(list(names.values())), strict=True)), names

    def column_controls(self, lab: Lab, sheet: Sheet) -> list[Item]:
        settings = lab.settings()
        chosen = self.chosen(settings, sheet)

        def choose(key: str, name: str) -> None:
            roles = dict(settings.roles) | chosen | {key: name}
            if key == "y":  # Other values have other errors.
                roles.pop("sigma", None)
            lab.state.set(roles=tuple(roles.items()), lam=None, **self.follows(settings, sheet, dict(roles)))

        return [
            form.choice(
                key,
                role.label,
                ({role.absent: ""} if role.absent else {})
                | {name: name for name in self.suiting(key, sheet)},
                chosen[key],
                partial(choose, key),
                style="menu",
                help=role.help,
            )
            for key, role in self.offered(settings).items()
        ]


class Fit(Tab):
    """A tab that fits a sum of terms, with a penalty λ."""

    @abstractmethod
    def controls(self, lab: Lab, shown: Any) -> Sequence[Item | None]:
        """Those of the fit itself. `shown` is the result on screen, if it is of this kind."""

    @abstractmethod
    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        """The library's call, and the labels of its result's axes."""

    @abstractmethod
    def headline(self, result: Any) -> str: ...

    @abstractmethod
    def cards(
        self, step: Call, labels: Sequence[str], record: Record, show: Callable[[Cards], object]
    ) -> Cards:
        """Those of the result of this `step`. `show` takes the first, if the rest take time."""


class SignalTab(ColumnTab, Fit):
    noises: ClassVar[tuple[str, ...]] = ("auto", "gaussian", "poisson", "camera", "red")
    terms: ClassVar[str]  # what they are called
    formula: ClassVar[str] = ""  # for the table's caption

    def noise(self, settings: Settings) -> str | None:
        return settings.noise if settings.noise in self.noises[1:] else None

    def offered(self, settings: Settings) -> Mapping[str, Role]:
        """Counts and cameras need no column of errors."""
        own = self.noise(settings) in ("poisson", "camera")
        return {key: role for key, role in self.roles.items() if not (own and key == "sigma")}

    def cards(
        self, step: Call, labels: Sequence[str], record: Record, show: Callable[[Cards], object]
    ) -> Cards:
        """The fit is shown before its BLASSO is solved."""
        result = record.run(step)
        table, wide = parameter_table(self.terms.title(), result, self.formula), result.y.ndim == 1
        first, second, *others = charts(result, labels=labels, certificate=False)
        cards: Cards = [replace(first, wide=wide), replace(second, wide=wide), table, *others]
        show(cards)
        record.run(step.method("certify").named("blasso", slow=True))
        return [*cards, *charts(result, labels=labels)[2 + len(others) :]]

    def noise_and_count(self, lab: Lab, shown: Any) -> Item:
        noise = menu(lab, "noise", shown and shown.noise, self.noises)
        return form.row(noise, lab.field("count", placeholder="auto"), widths="3fr 2fr")


def options(settings: Settings, *names: str) -> dict[str, Any]:
    """These settings as keywords, without those that are left to the library."""
    return {name: settings[name] for name in names if settings[name] not in (None, "auto")}


def menu(lab: Lab, name: str, chosen: Any, offered: Sequence[Any] | None = None, words: str = "") -> Item:
    """A part of the model. Its automatic entry says what was `chosen`, by its value or in `words`."""
    declared, value = lab.state.param[name], getattr(lab.state, name)
    entries = {
        label: each for label, each in declared.get_range().items() if offered is None or each in offered
    }
    (_, automatic), *others = entries.items()
    value = value if value in entries.values() else automatic
    words = words or next((label for label, each in others if each == chosen), "")
    if words and value == automatic and lab.scene and lab.scene.settings[name] == getattr(lab.state, name):
        entries = {f"Auto: {words[0].upper()}{words[1:]}": automatic} | dict(others)
    # λ belongs to one model, so it does not carry over.
    return form.control(
        declared, value, lambda new: lab.state.set(**{name: new}, lam=None), options=entries, style="menu"
    )
