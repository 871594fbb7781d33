"""A call of `psdviz.spikes`, described once for both the worker and "Copy as Python"."""

from collections.abc import Callable
from typing import Any

from psdviz._core.text import keywords

FOOTER = 'hv.save(figure, "psdviz_view.html", resources="inline")'


class Call:
    """`name = function(*args, **options)`. An argument may be another call, which the script names first."""

    def __init__(self, name: str, function: Callable[..., Any], /, *args: Any, **options: Any) -> None:
        self.name, self.function, self.args, self.options = name, function, args, options

    def __repr__(self) -> str:
        return self.name

    def run(self, **observers: Any) -> Any:
        """`observers`, such as `progress`, go to this call alone and must not change its value."""
        options = {key: _value(option) for key, option in self.options.items()}
        return self.function(*map(_value, self.args), **options, **observers)

    def lines(self) -> list[str]:
        """Python for this call and those before it. Values enter it only through `repr`."""
        earlier = (value for value in (*self.args, *self.options.values()) if isinstance(value, Call))
        arguments = [*map(repr, self.args), *(f"{key}={value!r}" for key, value in self.options.items())]
        own = f"{self.name} = {self._source(arguments)}"
        return list(dict.fromkeys([*(line for call in earlier for line in call.lines()), own]))

    def _source(self, arguments: list[str]) -> str:
        if self.function is getattr:
            return f"{arguments[0]}.{self.args[1]}"
        package = "spikes.studies" if self.function.__module__.endswith(".studies") else "spikes"
        return f"{package}.{self.function.__name__}({', '.join(arguments)})"


def script(lines: list[str], **style: Any) -> str:
    """A script of `lines`, which leave their outcome in `result`, that prints and draws it."""
    header = ["import holoviews as hv", "", "import psdviz", "from psdviz import spikes", ""]
    return "\n".join(
        [*header, *lines, "print(result)", "", f"figure = psdviz.plot(result{keywords(style)})", FOOTER, ""]
    )


def _value(argument: Any) -> Any:
    return argument.run() if isinstance(argument, Call) else argument
