import importlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def test_the_library_loads_no_plotting_and_no_cvxpy():
    script = (
        "import sys, psdviz, psdviz.spikes;"
        "psdviz.solve(psdviz.SDE('-x', psdviz.Brownian(1), psdviz.Point(0)), 1);"
        "print(*{'panel', 'bokeh', 'holoviews', 'cvxpy', 'ot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize("module", ["psdviz", "psdviz.sde", "psdviz.sde.studies", "psdviz.spikes"])
def test_every_public_name_is_in_the_manual(module):
    words = {word for page in ROOT.glob("docs/*.md") for word in re.findall(r"\w+", page.read_text("utf-8"))}
    assert set(importlib.import_module(module).__all__) - words == set()


def test_the_conda_environment_has_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = re.findall(r"- (\S+)", (ROOT / "environment.yml").read_text("utf-8"))
    assert set(project["dependencies"]) <= set(listed)
