"""Lay out what Sphinx reads. It mirrors the repository, so that the pages' links hold in both."""

import json
import re
import shutil
from pathlib import Path

from manual import ROOT, reference

NOTEBOOKS = """\
# Notebooks

To work through a topic, save one of these and open it in [JupyterLab](docs/classroom.md#jupyterlab).

"""


def write(folder: Path, gallery: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("docs", "notebooks"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "reference").mkdir()
    pages = {"index.md": _home(), "gallery.md": gallery, "notebooks.md": _notebooks()}
    pages |= {f"reference/{name}.rst": text for name, text in reference.pages()}
    for name, text in pages.items():
        (folder / name).write_text(text, "utf-8")


def _home() -> str:
    """The README. Its last table gives the order of the menu, and pages that it lacks come after those."""
    readme = (ROOT / "README.md").read_text("utf-8")
    listed = re.findall(r"\]\((docs/[\w-]+)\.md\)", readme.partition("\n## Manual")[2])
    present = sorted(f"docs/{page.stem}" for page in ROOT.glob("docs/*.md"))
    menus = {
        "Look up": ["gallery", "reference/index", "notebooks"],
        "Manual": [*dict.fromkeys([*listed, *present]), "CHANGELOG"],
    }
    for caption, names in menus.items():
        readme += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *names, "```", ""])
    return readme


def _notebooks() -> str:
    lines = []
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        opening = "".join(json.loads(path.read_text("utf-8"))["cells"][0]["source"])
        lines.append(f"1. [{opening.splitlines()[0].lstrip('# ')}](notebooks/{path.name})\n")
    return NOTEBOOKS + "".join(lines)
