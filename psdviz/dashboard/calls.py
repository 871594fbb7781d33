"""A library call as a value, so that one description can be run, used as a cache key and written as Python.

The calls that a call takes as arguments make a graph, with the inputs of a lab at its leaves.
"""

import io
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from operator import add, attrgetter, getitem
from typing import Any

from psdviz._core.checks import InputError


@dataclass(frozen=True, eq=False)
class Call:
    """`function(*args, **options)`, not yet run. Two calls are equal if they compute the same thing.

    `template` spells the call in Python: {0} and {1} are arguments, {all} is the whole argument list, and
    {rest} is that list without its first entry. Users' text belongs in the arguments, never in the template.
    """

    function: Callable[..., Any]
    template: str
    args: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    content: Hashable = None  # whatever else tells two calls apart, such as the bytes of a file
    package: str = ""  # what a script must import
    name: str = ""  # the script's variable; a call without one is written where it is used
    cached: bool = False
    reports_progress: bool = False
    optional: bool = False
    blamed: str = ""

    def named(
        self, name: str, *, cached: bool = False, slow: bool = False, optional: bool = False, blamed: str = ""
    ) -> "Call":
        """This call as a line of its own in the script.

        A `cached` value is computed once for all visitors. A `slow` call is cached and takes `progress`.
        If the library refuses an `optional` call, the value is None. If it refuses a call with a `blamed`
        argument, the error names that argument.
        """
        return replace(
            self, name=name, cached=cached or slow, reports_progress=slow, optional=optional, blamed=blamed
        )

    def prefixed(self, prefix: str) -> "Call":
        """The same call, with this before the names of its variable and of those that it needs."""
        args, options = self.arguments(lambda inner: inner.prefixed(prefix))
        return replace(self, args=args, options=options, name=self.name and prefix + self.name)

    def attribute(self, name: str) -> "Call":
        return Call(attrgetter(name), f"{{0}}.{name}", (self,))

    def item(self, key: Hashable) -> "Call":
        return Call(getitem, "{0}[{1}]", (self, key))

    def plus(self, other: "Call") -> "Call":
        return Call(add, "{0} + {1}", (self, other))

    def method(self, name: str, /, *args: Any, **options: Any) -> "Call":
        def invoke(owner: Any, /, *args: Any, **options: Any) -> Any:
            return getattr(owner, name)(*args, **options)

        return Call(invoke, f"{{0}}.{name}({{rest}})", (self, *args), options)

    def run(self, value_of: Callable[["Call"], Any] | None = None, **observers: Any) -> Any:
        """The value. `value_of` gives those of the calls among the arguments; by default they are run too.

        `observers`, such as `progress`, go to this call alone and must not change its value.
        """
        args, options = self.arguments(value_of or Call.run)
        try:
            return self.function(*args, **options, **observers)
        except ValueError as error:
            if self.optional:
                return None
            if self.blamed:
                raise InputError(str(error), self.blamed) from None
            raise

    def arguments(self, convert: Callable[["Call"], Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """`args` and `options`, with each call among them converted."""
        options = {name: _converted(value, convert) for name, value in self.options.items()}
        return _converted(self.args, convert), options

    @cached_property
    def _key(self) -> Hashable:
        return self.template, _frozen(self.args), _frozen(self.options), self.content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def call(path: str, /, *args: Any, **options: Any) -> Call:
    """A call of the function with this public name, as in `call("psdviz.solve", sde, 2.0)`."""
    package, _, name = path.partition(".")

    def function(*args: Any, **options: Any) -> Any:
        # Looked up only when it runs: the event loop builds calls too, and must not wait for an import.
        return attrgetter(name)(import_module(package))(*args, **options)

    return Call(function, f"{path}({{all}})", args, options, package=package)


def constant(name: str, value: Any) -> Call:
    """A plain value that the script gives a name."""
    return Call(lambda value: value, "{0}", (value,), content=name, name=name)


def upload(filename: str, content: bytes) -> Call:
    """An open file in the lab, and the file's name in the script."""
    return Call(lambda _: io.BytesIO(content), "{0}", (filename,), content=content)


def printed(*values: Any) -> Call:
    return Call(print, "print({all})", values)


def _converted(value: Any, convert: Callable[[Call], Any]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_converted(part, convert) for part in value)
    return convert(value) if isinstance(value, Call) else value


def _frozen(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        value = list(value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
