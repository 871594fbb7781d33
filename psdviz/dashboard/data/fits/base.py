"""What a tab of the Data lab must say about its fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from psdviz.dashboard import form
from psdviz.dashboard.calls import Call
from psdviz.dashboard.data.columns import Role, assigned, suiting
from psdviz.dashboard.data.sources import Data, Sheet
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Table

Exports = dict[str, Callable[[], str]]  # the text of each CSV file, by its name


class Fit(ABC):
    title: ClassVar[str]
    help: ClassVar[str]
    printed: ClassVar[tuple[str, ...]]  # the result's attributes that its script prints
    glossary: ClassVar[Mapping[str, str]] = {}  # the controls' words for the library's
    examples: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # the settings that an example starts with

    @abstractmethod
    def column_controls(self, lab: Lab, sheet: Sheet) -> Sequence[Item]: ...

    @abstractmethod
    def controls(self, lab: Lab, shown: Any) -> Sequence[Item | None]:
        """Those of the fit itself. `shown` is the result on screen, if it is of this kind."""

    @abstractmethod
    def fitting(self, settings: Settings, data: Data) -> tuple[Call, list[str]]:
        """The library's call, and the labels of its result's axes."""

    @abstractmethod
    def headline(self, result: Any) -> str: ...

    def remarks(self, result: Any, labels: Sequence[str], data: Data) -> list[str]:
        """What the status line should add to the result's cautions."""
        return []

    @abstractmethod
    def table(self, result: Any, labels: Sequence[str]) -> Table: ...

    @abstractmethod
    def exports(self, result: Any, labels: Sequence[str]) -> Exports: ...


class SignalFit(Fit):
    """A fit whose columns each have a role, named as the library's argument is."""

    roles: ClassVar[Mapping[str, Role]]

    def offered(self, settings: Settings) -> Mapping[str, Role]:
        """Counts need no column of errors."""
        return {
            key: role for key, role in self.roles.items() if (key, settings.noise) != ("sigma", "poisson")
        }

    def chosen(self, settings: Settings, sheet: Sheet) -> dict[str, str]:
        columns = assigned(self.roles, dict(settings.roles), sheet)
        return {key: columns[key] for key in self.offered(settings)}

    def arguments(self, settings: Settings, data: Data) -> tuple[dict[str, Call], dict[str, str]]:
        """For each role that has a column, its values and its name."""
        assert data.sheet is not None
        names = {key: name for key, name in self.chosen(settings, data.sheet).items() if name}
        return dict(zip(names, data.each_column(list(names.values())), strict=True)), names

    def column_controls(self, lab: Lab, sheet: Sheet) -> list[Item]:
        settings = lab.settings()
        chosen = self.chosen(settings, sheet)

        def choose(key: str, name: str) -> None:
            lab.state.set(roles=tuple((dict(settings.roles) | chosen | {key: name}).items()), lam=None)

        return [
            form.choice(
                key,
                role.label,
                ({role.absent: ""} if role.absent else {}) | {name: name for name in suiting(key, sheet)},
                chosen[key],
                partial(choose, key),
                style="menu",
                help=role.help,
            )
            for key, role in self.offered(settings).items()
        ]


def options(settings: Settings, *names: str) -> dict[str, Any]:
    """These settings as keywords, without those that are left to the library."""
    return {name: settings[name] for name in names if settings[name] is not None}


def noise_and_count(lab: Lab) -> Item:
    # λ is in units of the noise, so it does not carry over.
    noise = form.control(
        lab.state.param["noise"],
        lab.state.noise,
        lambda kind: lab.state.set(noise=kind, lam=None),
        style="menu",
    )
    return form.row(noise, lab.field("count", placeholder="auto"), widths="3fr 2fr")
