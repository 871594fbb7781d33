"""The reference and the gallery are whole. Sphinx checks the rest, when `make docs` builds them."""

import importlib
import inspect
import re
from urllib.parse import urlencode

import pytest
from matplotlib.image import imread

import psdviz
from manual import ROOT, gallery, reference, sources
from manual.names import MODULES, exported, members, results
from psdviz.dashboard.catalogue import LABS, lab_type
from psdviz.dashboard.lessons import LESSONS

PAGES = dict(reference.pages())
EXHIBITS = gallery.exhibits()


def has_entry(value):
    """Whether a page documents this very object, by any of its names."""
    documented = re.findall(
        r"^\.\. (?:auto\w+|py:data):: (\S+)\.(\w+)$", "\n".join(PAGES.values()), re.MULTILINE
    )
    return any(getattr(importlib.import_module(module), name) is value for module, name in documented)


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_has_an_entry(module):
    module = importlib.import_module(module)
    values = {name: getattr(module, name) for name in module.__all__}
    modules = {value.__name__ for value in values.values() if inspect.ismodule(value)}
    assert modules <= PAGES.keys()
    assert [name for name, value in values.items() if not (inspect.ismodule(value) or has_entry(value))] == []


def test_results_that_are_not_exported_have_entries():
    assert {"Modes", "FirstPassage", "ExitTime", "Score"} <= {cls.__name__ for cls in results().values()}
    assert all(map(has_entry, results().values()))


def test_an_entry_lists_what_the_manual_offers_and_no_hooks():
    assert {"pdf", "rvs", "reach"} <= members(psdviz.sde.Law).keys()
    assert "adjoint" not in members(psdviz.spikes.Operator)
    assert list(members(exported()["psdviz.spikes.MixtureSketch"])) == ["sketch"]


def test_no_two_pages_differ_only_in_case():
    assert len({name.lower() for name in PAGES}) == len(PAGES)


def test_every_page_is_in_the_menu(tmp_path):
    sources.write(tmp_path, gallery="")
    menu = (tmp_path / "index.md").read_text("utf-8").partition("{toctree}")[2].split()
    assert {f"docs/{page.stem}" for page in ROOT.glob("docs/*.md")} <= set(menu)


def test_every_lesson_and_preset_has_a_question_and_a_link(tmp_path):
    links = re.findall(r'href="/\?([^"]*)">.*\?</span>', gallery.page("/", tmp_path).replace("&amp;", "&"))
    starts = {"&".join(link.split("&")[:2]) for link in links}
    presets = {(lab, key) for lab in LABS for key in gallery.starting_points(lab)} - gallery.NEEDS_A_FILE
    assert {urlencode({"lab": "lessons", "lesson": key}) for key in LESSONS} <= starts
    assert {urlencode({"lab": lab, "preset": key}) for lab, key in presets} <= starts


def test_every_example_of_the_data_lab_has_its_own_question():
    questions = [exhibit.question for exhibit in EXHIBITS if exhibit.lab == "data"]
    assert gallery.CAPTIONS["usual"]["data"]["question"] not in questions


def test_every_caption_belongs_to_a_preset_and_to_a_view_that_it_has():
    for lab in gallery.CAPTIONS.keys() - {"usual"}:
        shown = {value for exhibit in EXHIBITS if exhibit.lab == lab for value in exhibit.fields.values()}
        assert gallery.CAPTIONS[lab].keys() <= shown
    for exhibit in EXHIBITS:
        if "preset" in exhibit.fields and "view" in exhibit.fields:
            assert exhibit.fields["view"] in lab_type(exhibit.lab)(**exhibit.settings).offered()


def test_a_picture_is_drawn_and_shown(tmp_path):
    exhibit = next(exhibit for exhibit in EXHIBITS if exhibit.fields.get("preset") == "fejer")
    gallery.draw(exhibit, tmp_path / exhibit.picture)
    assert imread(tmp_path / exhibit.picture)[..., :3].std() > 0.05
    assert re.findall(r'<img src="([^"]*)"', gallery.page("/", tmp_path)) == [exhibit.picture]
