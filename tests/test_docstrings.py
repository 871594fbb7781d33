"""Every public name has a SciPy-style docstring, and its examples are right."""

import doctest
import importlib
import inspect
import re

import pytest

MODULES = [
    "psdviz",
    "psdviz.dashboard",
    "psdviz.plots",
    "psdviz.psd",
    "psdviz.sde",
    "psdviz.sde.studies",
    "psdviz.spikes",
    "psdviz.spikes.studies",
    "psdviz.tables",
]


def arguments(function):
    return set(inspect.signature(function).parameters) - {"self", "cls"}


def is_ours(function):
    return (
        callable(function)
        and inspect.isroutine(function)
        and (getattr(function, "__module__", "") or "").startswith("psdviz")
    )


def public_objects():
    """Each public function and class once, and the classes' own or inherited methods that take arguments."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value):
                found.setdefault(value, f"{module.__name__}.{name}")
            # The methods of a lab and of a noise term are hooks of their internal base classes.
            if inspect.isclass(value) and module.__name__ != "psdviz.dashboard" and name != "PoissonTerm":
                for member, method in inspect.getmembers(value, is_ours):
                    if (member == "__call__" or not member.startswith("_")) and arguments(method):
                        found.setdefault(method, f"{module.__name__}.{method.__qualname__}")
    return found


def docstring(value):
    """A method may inherit its docstring. A class may not, nor rely on the one that `dataclass` writes."""
    if not inspect.isclass(value):
        return inspect.getdoc(value) or ""
    own = inspect.cleandoc(vars(value).get("__doc__") or "")
    return "" if own.startswith(f"{value.__name__}(") else own


def entries(value, heading):
    """The names that a section lists, as in `x, y : float` or `**options`. None if there is no section."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", docstring(value), flags=re.MULTILINE)
    section = dict(zip(parts[::2], parts[1::2], strict=True)).get(heading)
    if section is None:
        return None
    return set(re.findall(r"\w+", " ".join(re.findall(r"^\S[^:\n]*", section, re.MULTILINE))))


PUBLIC = public_objects()


def cases(keep):
    return [pytest.param(value, id=name) for value, name in PUBLIC.items() if keep(value)]


@pytest.mark.parametrize("function", cases(lambda value: not inspect.isclass(value)))
def test_a_function_documents_exactly_its_arguments(function):
    assert docstring(function)
    assert (entries(function, "Parameters") or set()) == arguments(function)


@pytest.mark.parametrize("cls", cases(inspect.isclass))
def test_a_class_documents_its_arguments_or_its_attributes(cls):
    """Users build some classes, and only read others, which are results."""
    assert docstring(cls)
    if (parameters := entries(cls, "Parameters")) is not None:
        assert parameters >= arguments(cls.__init__)
    elif is_ours(cls.__init__) and arguments(cls.__init__) and not issubclass(cls, BaseException):
        assert entries(cls, "Attributes")


@pytest.mark.filterwarnings("error::psdviz.ToleranceWarning")
@pytest.mark.parametrize("value", cases(lambda value: ">>>" in docstring(value)))
def test_the_examples_run_as_written(value, tmp_path, monkeypatch):
    """Each starts with no names, as a reader's session does."""
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(docstring(value), {}, PUBLIC[value], None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert runner.run(examples, out=report.append).failed == 0, "".join(report)
