"""A lab's settings: one store that controls, links and lessons all write to, under the same limits."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import param

MAX_FIELD = 4000  # characters in one field of a link


class Log(param.Number):
    """A positive number whose slider is logarithmic."""


class Text(param.String):
    """One line of text."""

    def _validate(self, value: Any) -> None:
        super()._validate(value)
        if len(value) > MAX_FIELD:
            raise ValueError(f"must be at most {MAX_FIELD:,} characters long")


class Rows(param.Parameter):
    """A tuple of at most `most` rows of numbers. In a link: `1,2;3,4`."""

    __slots__ = ("most",)

    def __init__(self, default: tuple[tuple[float, ...], ...] = (), *, most: int, **options: Any) -> None:
        self.most = most
        super().__init__(default=default, **options)

    def _validate(self, value: Any) -> None:
        if len(value) > self.most or len({len(row) for row in value}) > 1:
            raise ValueError(f"must have at most {self.most} rows, all of one length")


class Named(param.Parameter):
    """A tuple of (name, number) pairs. In a link: `a:1,b:2`."""


@dataclass(frozen=True)
class Preset:
    title: str
    values: Mapping[str, Any]


class Settings(Mapping[str, Any]):
    """A frozen copy of a state, safe to hand to a thread and to use as a cache key."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.__dict__.update(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __len__(self) -> int:
        return len(self.__dict__)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def only(self, *names: str) -> "Settings":
        return Settings({name: self[name] for name in names})

    def without(self, *names: str) -> "Settings":
        return Settings({name: value for name, value in self.items() if name not in names})


class State(param.Parameterized):
    """Declare fields with `label`, `doc` and `bounds`; `softbounds` is a slider's range.

    Values must be hashable. A plain `param.Parameter` (an upload, say) stays out of links.
    With `presets`, declare a `preset` selector of their keys: choosing one resets the other fields.
    """

    presets: ClassVar[Mapping[str, Preset]] = {}
    kept: ClassVar[tuple[str, ...]] = ()  # the fields that choosing a preset leaves alone

    def settings(self) -> Settings:
        return Settings({name: getattr(self, name) for name in self._fields()})

    def set(self, **values: Any) -> None:
        """Change several fields at once. A `preset` is applied first."""
        values = {name: self.read(name, value) for name, value in values.items()}
        if "preset" in values:
            start = self._start({"preset": values["preset"]})
            chosen = self.presets[values["preset"]].values
            values = {name: start[name] for name in start if name in chosen or name not in self.kept} | values
        self.param.update(**values)

    def reset(self, base: Mapping[str, Any]) -> None:
        """Go back to the defaults, changed by `base`."""
        self.param.update(**self._start(base))

    def read(self, name: str, value: Any) -> Any:
        """`value` as the field holds it, from text or from Python. A ValueError says what is allowed."""
        if name not in self._fields():
            raise ValueError(f"{name:.40} is not a setting of this lab.")
        field = self.param[name]
        try:
            value = _convert(field, value)
            field._validate(value)
        except ValueError as error:
            raise ValueError(f"{field.label} {error}.") from None
        return value

    def link(self, base: Mapping[str, Any] | None = None) -> dict[str, str]:
        """The fields that differ from the defaults, the preset's values and `base`."""
        implied, origin = self._base_for(base, getattr(self, "preset", None))
        start = self._start(origin) | implied
        return {
            name: _write(self.param[name], value)
            for name, value in self.settings().items()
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
        self.param.update(**self._start(self._base_for(base, good.get("preset"))[1]) | good)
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
        preset = self.presets[base.get("preset", values["preset"])].values if self.presets else {}
        return values | {name: self.read(name, value) for name, value in {**preset, **base}.items()}

    def _fields(self) -> list[str]:
        return [name for name in self.param if name != "name"]

    def _linked(self, name: str) -> bool:
        return name in self._fields() and type(self.param[name]) is not param.Parameter


def number(value: Any, bounds: tuple[Any, Any] | None = None, whole: bool = False) -> float:
    """A finite number within `bounds`, from a number or from text."""
    low, high = bounds or (None, None)
    try:
        result = float(value.replace("−", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"must be a number such as 0.5 or 1e-3, not “{value!s:.30}”") from None
    if not math.isfinite(result) or (whole and not result.is_integer()):
        raise ValueError(f"must be a {'whole' if whole else 'finite'} number, not {result:g}")
    if low is not None and result < low:
        raise ValueError(f"must be at least {low:,.10g}, not {result:,.10g}")
    if high is not None and result > high:
        raise ValueError(f"must be at most {high:,.10g}, not {result:,.10g}")
    return int(result) if whole else result


def _convert(field: Any, value: Any) -> Any:
    text = isinstance(value, str)
    if isinstance(field, param.Number):
        if field.allow_None and value in (None, "", "auto"):
            return None
        return number(value, field.bounds, whole=isinstance(field, param.Integer))
    if isinstance(field, param.Boolean | param.Selector):
        options = [True, False] if isinstance(field, param.Boolean) else list(field.objects)
        for option in options:
            if str(option).lower() == str(value).lower():
                return option
        raise ValueError(
            f"must be one of {', '.join(str(option).lower() for option in options)}, not “{value!s:.30}”"
        )
    if isinstance(field, Rows):
        rows = [row.split(",") for row in value.split(";") if row] if text else value
        return tuple(tuple(number(cell) for cell in row) for row in rows)
    if isinstance(field, Named):
        pairs = (
            [pair.partition(":")[::2] for pair in value.split(",") if pair] if text else dict(value).items()
        )
        return tuple(sorted({name: number(entry) for name, entry in pairs}.items()))
    return value


def _write(field: Any, value: Any) -> str:
    if isinstance(field, Rows):
        return ";".join(",".join(map(_short, row)) for row in value)
    if isinstance(field, Named):
        return ",".join(f"{name}:{_short(entry)}" for name, entry in value)
    if isinstance(field, param.Number):
        return "auto" if value is None else _short(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _short(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
