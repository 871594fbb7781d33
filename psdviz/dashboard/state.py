"""A lab's settings: one store that controls, links and lessons all write to, under the same limits."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar

import param

from psdviz.dashboard.fields import MAX_FIELD, Ghosts, convert, write

_supposed: ContextVar[dict[str, Any] | None] = ContextVar("supposed", default=None)


@dataclass(frozen=True)
class Preset:
    title: str
    values: Mapping[str, Any]
    group: str = ""  # its heading in the menu


class Settings(Mapping[str, Any]):
    """A frozen copy of a state, safe to hand to a thread and to use as a cache key."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.__dict__.update(values)

    def __getattr__(self, name: str) -> Any:
        """Tells type checkers that the fields are attributes."""
        raise AttributeError(name)

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __len__(self) -> int:
        return len(self.__dict__)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def without(self, *names: str) -> "Settings":
        return Settings({name: value for name, value in self.items() if name not in names})


def view_key(first: str) -> Any:
    """The field of the open view. The lab adds the keys of its other views, which are named nowhere else."""
    return param.Selector(objects=[first], label="View")


def needs_file() -> param.Boolean:
    """The field by which a link says that its result came from a file, which no link can hold."""
    return param.Boolean(False, label="Needs a file")


def sheet_number() -> param.Integer:
    doc = "Which of a workbook’s sheets, or of a file’s blocks of numbers, to read, from 0."
    return param.Integer(None, allow_None=True, bounds=(0, 10**6), label="Sheet or block", doc=doc)


def ghosts() -> Ghosts:
    """The field that lets a lab keep results."""
    return Ghosts((), label="Kept results")


class LabState(param.Parameterized):
    """Declare fields with `label`, `doc` and `bounds`; `softbounds` is a slider's range.

    Values must be hashable. A plain `param.Parameter` (an upload, say) stays out of links.
    With uploads, declare `needs_file`, and define `uses_upload`.
    With `presets`, declare a `preset` selector of their keys: choosing one resets the other fields.
    """

    presets: ClassVar[Mapping[str, Preset]] = {}
    kept: ClassVar[tuple[str, ...]] = ()  # the fields that choosing a preset leaves alone
    outlook: ClassVar[tuple[str, ...]] = ()  # those that say how a result is looked at, and not which it is

    @classmethod
    def traits(cls, settings: Settings) -> dict[str, str]:
        """What tells this result from others, in short phrases such as "σ = 1", by what each is about.

        An empty one does not apply to the view.
        """
        return {}

    def __setattr__(self, name: str, value: Any) -> None:
        # A widget of the user's may assign a list or a dict, which could not be part of a cache key.
        loose = isinstance(value, list | dict) and name in self.param
        super().__setattr__(name, self.read(name, value) if loose else value)

    def settings(self) -> Settings:
        return Settings({name: getattr(self, name) for name in self._fields()})

    @classmethod
    def is_upload(cls, name: str) -> bool:
        return type(cls.param[name]) is param.Parameter

    @classmethod
    def named_values(cls, settings: Settings) -> dict[str, float]:
        """With a field `parameters`: the value of each name that the formulas have. It may raise ValueError.

        The field also remembers names that have left them, in case they come back. A link does not.
        """
        raise NotImplementedError

    def uses_upload(self) -> bool:
        """Whether the result depends on data that a link leaves out."""
        return False

    def holds_files(self) -> bool:
        """Whether anything on screen does: the result, or what is laid over it."""
        return self.uses_upload() or any(ghost.files for ghost in getattr(self, "ghosts", ()))

    def set(self, **values: Any) -> None:
        """Change several fields at once. A `preset` is applied first."""
        values = {name: self.read(name, value) for name, value in values.items()}
        if "preset" in values:
            start = self._start({"preset": values["preset"]})
            chosen = self.presets[values["preset"]].values
            values = {name: start[name] for name in start if name in chosen or name not in self.kept} | values
        if (changes := _supposed.get()) is None:
            self.param.update(**values)
        else:
            changes.update(values)

    @staticmethod
    @contextmanager
    def supposing() -> Iterator[dict[str, Any]]:
        """Within the block `set` changes nothing, and notes here what it would have changed."""
        changes: dict[str, Any] = {}
        token = _supposed.set(changes)
        try:
            yield changes
        finally:
            _supposed.reset(token)

    def reset(self, base: Mapping[str, Any]) -> None:
        """Go back to the defaults, changed by `base`."""
        self.param.update(**self._start(base))

    def read(self, name: str, value: Any) -> Any:
        """`value` as the field holds it, from text or from Python. A ValueError says what is allowed."""
        if name not in self._fields():
            raise ValueError(f"{name:.40} is not a setting of this lab.")
        field = self.param[name]
        try:
            value = convert(field, value)
            field._validate(value)
        except ValueError as error:
            raise ValueError(f"{field.label} {error}.") from None
        return value

    def link(self, base: Mapping[str, Any] | None = None) -> dict[str, str]:
        """The fields that differ from the defaults, the preset's values and `base`."""
        implied, origin = self._base_for(base, getattr(self, "preset", None))
        start = self._start(origin) | implied
        values = {**self.settings(), **({"needs_file": True} if self.uses_upload() else {})}
        with suppress(ValueError):
            if "parameters" in values:
                used = self.named_values(Settings(values))
                usual = self.named_values(Settings(values | {"parameters": start["parameters"]}))
                values["parameters"] = start["parameters"] if used == usual else tuple(sorted(used.items()))
        return {
            name: write(self.param[name], value)
            for name, value in values.items()
            if self._linked(name) and value != start[name]
        }

    def follow(self, link: Mapping[str, str], base: Mapping[str, Any] | None = None) -> list[str]:
        """Take the good fields of a link, and return a message for each bad one."""
        good, problems = {}, []
        for name, text in link.items():
            try:
                if not self._linked(name):
                    raise ValueError(f"{name:.40} is not a setting of this lab.")
                if len(text) > MAX_FIELD:
                    raise ValueError(f"{self.param[name].label} is longer than {MAX_FIELD:,} characters.")
                good[name] = self.read(name, text)
            except ValueError as error:
                problems.append(str(error))
        values = _over(self._start(self._base_for(base, good.get("preset"))[1]), good)
        with suppress(ValueError):  # a formula that cannot be read gets a message of its own
            used = self.named_values(Settings(values)) if "parameters" in good else {}
            if unknown := [name for name, _ in good.get("parameters", ()) if name not in used]:
                known = f"has only {', '.join(used)}" if used else "has none"
                problems.append(f"{', '.join(unknown):.40} is not a parameter: the equation {known}.")
        self.param.update(**values)
        return problems

    def _base_for(
        self, base: Mapping[str, Any] | None, preset: str | None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The preset that a link need not name, and what the link's other fields are measured from."""
        base = dict(base or {})
        if not self.presets:
            return {}, base
        usual = base.get("preset", self.param["preset"].default)
        return {"preset": usual}, base if preset in (None, usual) else {"preset": preset}

    def _start(self, base: Mapping[str, Any]) -> dict[str, Any]:
        values = {name: self.param[name].default for name in self._fields()}
        chosen = self.presets and self.read("preset", base.get("preset", values["preset"]))
        preset = self.presets[chosen].values if chosen else {}
        values |= {name: self.read(name, value) for name, value in preset.items()}
        return _over(values, {name: self.read(name, value) for name, value in base.items()})

    def _fields(self) -> list[str]:
        return [name for name in self.param if name != "name"]

    def _linked(self, name: str) -> bool:
        return name in self._fields() and not self.is_upload(name)


def _over(start: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Parameters that `changes` does not name keep their values."""
    if "parameters" not in changes:
        return start | changes
    merged = dict(start["parameters"]) | dict(changes["parameters"])
    return start | changes | {"parameters": tuple(sorted(merged.items()))}
