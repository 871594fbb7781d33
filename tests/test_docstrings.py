"""Every public name has a SciPy-style docstring, with an example that is right."""

import doctest
import inspect
import re

import pytest

from manual.names import exported, members, results


def arguments(function):
    return set(inspect.signature(function).parameters) - {"self", "cls"}


def is_ours(function):
    return (
        callable(function)
        and inspect.isroutine(function)
        and (getattr(function, "__module__", "") or "").startswith("psdviz")
    )


def public_objects():
    """Each public function, class and result once, and the methods that take arguments."""
    found = {}
    for name, value in (exported() | results()).items():
        if callable(value):
            found[value] = name
        if inspect.isclass(value):
            for method in methods(name, value):
                if arguments(method):
                    found.setdefault(method, f"{name}.{method.__name__}")
    return found


def methods(name, cls):
    """All that an exported class has, unless they are hooks of an internal base class."""
    if name in results() or name.startswith("psdviz.dashboard") or cls.__name__ == "PoissonTerm":
        return members(cls).values()
    return [method for key, method in inspect.getmembers(cls, is_ours) if key == "__call__" or key[0] != "_"]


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


def is_called_by_users(value):
    """An exported function, or an exported class that users build or derive from."""
    if not any(value is other for other in exported().values()):
        return False
    if not inspect.isclass(value) or entries(value, "Parameters") is not None:
        return True
    return inspect.isabstract(value) and entries(value, "Attributes") is None


@pytest.mark.parametrize("function", cases(lambda value: is_called_by_users(value) and is_ours(value)))
def test_a_function_documents_its_result(function):
    returns_nothing = inspect.signature(function).return_annotation in (None, "None")
    assert returns_nothing or entries(function, "Returns")


@pytest.mark.parametrize("value", cases(is_called_by_users))
def test_what_users_call_has_an_example(value):
    assert re.search(r"^Examples\n-+\n.*^>>> ", docstring(value), re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("error::psdviz.ToleranceWarning")
@pytest.mark.parametrize("value", cases(lambda value: ">>>" in docstring(value)))
def test_the_examples_run_as_written(value, tmp_path, monkeypatch):
    """Each starts with no names, as a reader's session does."""
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(docstring(value), {}, PUBLIC[value], None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert runner.run(examples, out=report.append).failed == 0, "".join(report)
