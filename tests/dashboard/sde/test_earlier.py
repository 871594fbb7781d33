"""Earlier continues from the law on screen, and from nothing else."""

import io
from urllib.parse import urlencode

import pytest

from psdviz import SDE, Brownian, Mixture, Normal, Point, solve
from psdviz.dashboard import SDELab
from psdviz.dashboard.sde import earlier
from psdviz.dashboard.shell import Page
from tests.driver import ROOT

SPRING = {"preset": "ornstein-uhlenbeck", "t_end": 0.2, "view": "quantities"}


def shown(**values):
    lab = SDELab(**SPRING | values)
    assert lab.result
    return lab


def table(slope):
    return "a.csv", b"x,f\n" + b"".join(b"%d,%d\n" % (x, slope * x) for x in range(-6, 7))


def test_from_the_stationary_view_it_starts_from_the_stationary_law():
    lab = shown(view="stationary")
    lab.choose_start("earlier")
    assert lab.state.view == "solution"
    lab.state.set(view="quantities", drift="0")
    for fit in (lab.result, Page(lab.state.link()).lab.result):
        assert fit.at(0).cdf([0, 0.5**0.5]) == pytest.approx([0.5, 0.841], abs=0.005)


def test_going_back_restores_the_preset_and_its_settings():
    lab = shown(sigma=0.5)
    before = lab.state.link()
    lab.choose_start("earlier")
    lab.state.drift = "-2x"
    lab.go_back()
    assert lab.state.link() | {"view": "quantities"} == before


def test_a_typo_is_not_carried_along():
    lab = shown()
    end = lab.result.at(0.2).mean()
    lab.state.drift = "-x +"
    lab.choose_start("earlier")
    lab.state.drift = "-x"
    assert lab.result.at(0).mean() == pytest.approx(end, abs=0.01)


def test_a_typo_in_a_links_earlier_result_is_blamed_on_it_and_can_be_reached():
    lab = SDELab(start="earlier", earlier=urlencode({"drift": "-x +", "sigma": 0.5}))
    with pytest.raises(ValueError, match="The earlier result cannot be used"):
        _ = lab.result
    assert list(lab._sidebar._errors) == ["start"]
    lab._sidebar.receive({"key": "button:Back to the earlier equation"})
    assert (lab.state.drift, lab.state.sigma, lab.state.start) == ("-x +", 0.5, "normal")


def test_a_new_table_does_not_change_the_earlier_result():
    lab = shown(source="table", table=table(-4))
    end = lab.result.at(0.2).mean()
    lab.choose_start("earlier")
    lab.state.table = table(-1)
    assert lab.result.at(0).mean() == pytest.approx(end, abs=0.01)
    lab.state.source = "formula"
    with pytest.raises(ValueError, match="a link cannot hold"):
        _ = Page(lab.state.link()).lab.result


def test_the_longest_chain_is_the_documented_one():
    state, solves = SDELab(drift="-earlier*x").state, 1
    for _ in range(earlier.MAX_SOLVES - 1):
        state.set(**earlier.continuing(state.settings(), 1))
        solves += 1
    assert earlier.state_before(state)[1] == []
    assert f"can chain {solves} solves" in (ROOT / "docs/limits.md").read_text("utf-8")
    with pytest.raises(ValueError, match=f"at most {solves} solves"):
        earlier.continuing(state.settings(), 1)
    state.earlier = urlencode(state.link())
    assert earlier.state_before(state)[1] == [earlier.TOO_LONG]


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (Point(1.5), "the point 1.5"),
        (Mixture([1, 3], [Normal(-1, 0.5), Normal(2, 0.3)]), "0.75 × normal with centre 2 and spread 0.3"),
        (None, "a given law, with median 1"),
    ],
)
def test_a_reopened_file_shows_its_parameters_and_its_start(start, words):
    start = start or solve(SDE("0", Brownian(1), Normal(1, 0.5)), 0.1).at(0.1)
    solve(SDE("-k*x", Brownian(1), start, parameters={"k": 2.5}), 0.2, tol=0.01).save(file := io.BytesIO())
    lab = shown(source="saved", saved=("a.npz", file.getvalue()))
    assert all(part in lab._sidebar.spec for part in ("k = 2.5", words, "T = 0.2"))
    lab.state.saved = ("b.npz", b"junk")
    assert "k = 2.5" not in lab._sidebar.spec
