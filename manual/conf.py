"""Sphinx's settings."""

import inspect
import re
from importlib import metadata
from typing import Any

from sphinx.application import Sphinx

project = "psdviz"
release = metadata.version("psdviz")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

myst_heading_anchors = 4
smartquotes = False  # it would turn the two hyphens of a flag into a dash

default_role = "py:obj"
autodoc_typehints = "none"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False
python_maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "psdviz"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_domain_indices = False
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


def hide_constructor(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, signature: str | None, returned: str | None
) -> tuple[str, None] | None:
    """Users do not build a class that documents no parameters."""
    if signature and inspect.isclass(value) and "\nParameters\n" not in (inspect.getdoc(value) or ""):
        return "", None
    return None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", keep_bars)
    app.connect("autodoc-process-signature", hide_constructor)
