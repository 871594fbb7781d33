import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Normal, Stable
from psdviz.plots.registry import charts
from psdviz.sde import InputError
from psdviz.sde.studies import cost_against_dimension


def springs(dim, stiffness=1, noise=None):
    drifts = [f"-{stiffness}*x{axis + 1}" for axis in range(dim)]
    return SDE(drifts, noise or Brownian(1), Normal([1] * dim, 0.5))


def test_independent_axes_add_to_a_train_and_multiply_a_grid():
    seen = []
    study = cost_against_dimension([*map(springs, (8, 2, 4))], 0.2, tol=0.03, on_update=seen.append)
    train, grid, paths = (
        study.table[study.table.method == name].set_index("dim")
        for name in ("tensor train", "grid", "simulation")
    )
    assert train["rank"].tolist() == [1, 1]
    assert train.numbers[8] == pytest.approx(2 * train.numbers[4], rel=0.2)
    assert grid.measured.to_dict() == {2: True, 4: False, 8: False}
    np.testing.assert_allclose(grid.numbers, grid.numbers[2] ** np.array([1, 2, 4]))
    np.testing.assert_allclose(
        grid.seconds / grid.numbers / grid.index, grid.seconds[2] / grid.numbers[2] / 2
    )
    assert stats.kstwo(int(paths.numbers[4] / 4)).cdf(0.03) == pytest.approx(0.95, abs=0.005)
    assert train.measured.all()
    assert paths.measured.all()
    for partial in seen:
        assert len(charts(partial)) == 2
    marks = {layer.label: layer for layer in charts(study)[1].layers}
    assert marks["Grid"].data["x"].tolist() == [2]
    assert marks["Grid, extrapolated"].data["x"].tolist() == [4, 8]


def test_many_paths_are_extrapolated_and_a_run_that_fails_keeps_its_row():
    many = cost_against_dimension([springs(1)], 0.1, tol=5e-3).rows[-1]
    assert (many["method"], many["measured"]) == ("simulation", False)
    failed = cost_against_dimension([springs(1, stiffness=1e6)], 0.1, tol=0.05).rows[-1]
    assert np.isnan(failed["seconds"])
    assert not failed["converged"]
    assert "infinite" in failed["note"]


@pytest.mark.parametrize(
    ("systems", "words"),
    [
        (springs(4), "list"),
        ([], "length"),
        ([springs(4)] * 2, "differ"),
        ([springs(4, 1, Stable(1.5))], "stable"),
    ],
)
def test_bad_systems_are_refused(systems, words):
    with pytest.raises(InputError, match=words):
        cost_against_dimension(systems, 1)
