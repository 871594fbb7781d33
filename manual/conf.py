"""Sphinx's settings."""

import inspect
import re
from importlib import metadata
from typing import Any

from sphinx.application import Sphinx

from manual.names import exported, results

project = "psdviz"
release = metadata.version("psdviz")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

myst_heading_anchors = 4
smartquotes_action = "D"  # dashes only, since quotes often stand round a string of Python

default_role = "py:obj"
autodoc_typehints = "none"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # where one entry may name several
napoleon_use_param = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "psdviz"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_domain_indices = html_use_index = False
html_theme_options = {
    "light_css_variables": {"color-brand-primary": "#0072b2", "color-brand-content": "#0072b2"}
}


def keep_bars(app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """In a docstring |x| is a size, and not a substitution. Code is left as it is."""
    in_example = False
    for index, line in enumerate(lines):
        in_example = bool(line) and (in_example or line.lstrip().startswith(">>>"))
        if not in_example:
            lines[index] = re.sub(r"(`+[^`]*`+)|\|", lambda match: match[1] or r"\|", line)


def keep_colon(app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """Napoleon takes what comes before a property's first colon for its type, so that is left empty."""
    if kind == "property" and lines:
        lines[0] = f": {lines[0]}"


def link_short_name(app: Sphinx, environment: Any, link: Any, text: Any) -> Any:
    """Docstrings write `solve` or `Solution.at`, whichever module they are in."""
    head, dot, member = link["reftarget"].partition(".")
    full = next((name for name in exported() | results() if name.endswith(f".{head}")), None)
    if full is None or link.get("refdomain") != "py":
        return None
    python = environment.get_domain("py")
    return python.resolve_xref(
        environment,
        link.get("refdoc", environment.docname),
        app.builder,
        "obj",
        full + dot + member,
        link,
        text,
    )


def hide_constructor(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, signature: str | None, returned: str | None
) -> tuple[str, None] | None:
    """Users do not build a class that documents no parameters."""
    if signature and inspect.isclass(value) and "\nParameters\n" not in (inspect.getdoc(value) or ""):
        return "", None
    return None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", keep_bars)
    app.connect("autodoc-process-docstring", keep_colon, priority=100)
    app.connect("missing-reference", link_short_name)
    app.connect("autodoc-process-signature", hide_constructor)
