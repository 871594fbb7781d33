import importlib
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def test_the_library_loads_no_plotting_and_no_cvxpy():
    script = (
        "import sys, psdviz, psdviz.spikes;"
        "psdviz.solve(psdviz.SDE('-x', psdviz.Brownian(1), psdviz.Point(0)), 1);"
        "print(*{'panel', 'bokeh', 'holoviews', 'cvxpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize("module", ["psdviz", "psdviz.sde", "psdviz.sde.studies", "psdviz.spikes"])
def test_every_public_name_is_in_the_manual(module):
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    code = re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL)
    words = set(re.findall(r"\w+", " ".join(code)))
    assert set(importlib.import_module(module).__all__) - words == set()


def test_the_conda_environment_has_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = re.findall(r"- (\S+)", (ROOT / "environment.yml").read_text("utf-8"))
    assert set(project["dependencies"]) <= set(listed)


def test_the_first_lab_opens_without_the_slow_parts_of_scipy():
    script = "import sys, psdviz.dashboard.sde.lab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.stats", "scipy.optimize", "scipy.interpolate"} & set(loaded)


def test_names_and_packages_load_on_first_use():
    script = (
        "import sys, psdviz.cli, psdviz; assert 'scipy' not in sys.modules;"
        "assert psdviz.sde.solve is psdviz.solve and 'SDE' in dir(psdviz) and not hasattr(psdviz, 'nothing');"
        "from psdviz import *; print(Study.__name__, PSDModel.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["Study", "PSDModel"]


def test_no_class_of_the_dashboard_or_the_plots_shares_its_name():
    package, homes = ROOT / "psdviz", defaultdict(list)
    for path in package.rglob("*.py"):
        for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(encoding="utf-8"), re.MULTILINE):
            homes[name].append(path.relative_to(package).parts[0])
    shared = [name for name, found in homes.items() if len(found) > 1 and {"dashboard", "plots"} & {*found}]
    assert shared == []
