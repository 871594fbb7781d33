import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from psdviz import SDE, Brownian, Mixture, Normal, Point, Stable, fit_drift, load, solve
from psdviz.sde import Noise
from tests.sde.laws import cdf_error, double_well, ornstein_uhlenbeck, stable_cdf

SAVED = Path(__file__).parent / "saved"
X = np.linspace(-3, 3, 9)


@pytest.fixture(scope="module")
def solution():
    return solve(double_well("a*x − x³", a=1), 1)


def saved_bytes(solution):
    file = io.BytesIO()
    solution.save(file)
    return file.getvalue()


def with_header(solution, **changes):
    arrays = dict(np.load(io.BytesIO(saved_bytes(solution)), allow_pickle=False))
    header = json.loads(arrays["header"].tobytes()) | changes
    file = io.BytesIO()
    np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)})
    return file


@pytest.mark.parametrize(
    "build",
    [
        lambda earlier: earlier.sde,
        lambda earlier: SDE("-x", Stable(1), Mixture([1, 2], [earlier.at(1), Normal(2, 0.5)])),
        lambda earlier: SDE("0.1x", Brownian("0.3x"), Point(2)),
        lambda earlier: SDE(fit_drift(X, -X), Brownian(1), Point(0)),
        lambda earlier: SDE(["y", "-x"], Brownian([[1, 0], [0.3, 1]]), Normal([0, 1], 0.5)),
    ],
    ids=["formula", "stable from a law", "half-line", "table", "plane"],
)
def test_a_solution_reopens_whole(build, solution, tmp_path):
    original = solve(build(solution), 1, tol=1e-2)
    original.save(tmp_path / "résultat 1.npz")
    reopened = load(tmp_path / "résultat 1.npz")
    points = original.at(0.6).rvs(20, rng=0)
    assert repr(reopened) == repr(original)
    assert reopened.at(0.6).has_mean == original.at(0.6).has_mean
    np.testing.assert_array_equal(reopened.at(0.6).rvs(20, rng=0), points)
    np.testing.assert_array_equal(reopened.residual(points, 0.6), original.residual(points, 0.6))
    assert solve(reopened.sde, 1, tol=1e-2).at(1).pdf(points) == pytest.approx(
        original.at(1).pdf(points), 1e-5
    )


def test_a_callable_drift_is_left_out_and_says_so():
    reopened = load(io.BytesIO(saved_bytes(solve(double_well(lambda x, t: -x), 1))))
    assert cdf_error(reopened.at(1), ornstein_uhlenbeck(1)) < 1e-3
    with pytest.raises(ValueError, match="Python function"):
        reopened.residual(0, 1)


def test_files_of_format_version_1():
    """These files are never rewritten: users hold others like them."""
    table, geometric, stable, plane = (
        load(SAVED / f"v1-{name}.npz") for name in ("table", "geometric", "stable", "plane")
    )
    assert cdf_error(table.at(1), ornstein_uhlenbeck(1.5)) < 1e-2
    np.testing.assert_allclose(table.sde.drift_at(X)[:, 0], -X, atol=1e-6)
    assert cdf_error(table.sde.initial, ornstein_uhlenbeck(0.5)) < 1e-2
    assert cdf_error(geometric.at(1), stats.lognorm(0.3, scale=2 * np.exp(0.1 - 0.045))) < 1e-2
    assert geometric.sde.parameters == {"r": 0.1}
    exact = (stable_cdf(X, 1.5, -1, 0.5, 0.5) + 3 * stable_cdf(X, 1.5, 1, 0.5, 0.5)) / 4
    np.testing.assert_allclose(stable.at(1).cdf(X), exact, atol=1e-2)
    np.testing.assert_allclose(plane.at(1).mean(), [np.sin(1), np.cos(1)], atol=1e-2)
    assert plane.options == {"m": 12}


def test_files_of_format_version_2():
    """Nor are these."""
    threshold, cylinder, added = (load(SAVED / f"v2-{name}.npz") for name in ("threshold", "cylinder", "sum"))
    assert threshold.survival(1) == pytest.approx(stats.invgauss(1 / 3, scale=4).sf(1), abs=1e-2)
    assert threshold.at(1).ppf(1) == pytest.approx(1)
    assert cdf_error(cylinder.at(1).marginal(0), stats.lognorm(0.5)) < 2e-2
    assert cylinder.at(1).expect(lambda p: np.cos(p[:, 1])) == pytest.approx(
        np.cos(2) / np.exp(1 / 8), abs=2e-2
    )
    np.testing.assert_allclose(added.at(1).cdf(X), stable_cdf(X, 1.5, 0, 0.5, np.sqrt(2)), atol=1e-2)


def test_a_noise_is_known_by_its_kind_and_not_by_its_arguments(solution):
    class Doubled(Noise):
        def __init__(self, sigma):
            self.sigma = sigma

        def terms(self, dim, parameters):
            return Brownian(2 * self.sigma).terms(dim, parameters)

    own = solve(SDE("-x", Doubled(1), Normal(0, 1)), 1)
    files = [io.BytesIO(saved_bytes(own)), io.BytesIO(saved_bytes(solution)), SAVED / "v1-table.npz"]
    assert [type(load(file).sde.noise) for file in files] == [Doubled, Brownian, Brownian]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"x,y\n1,2\n",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-2000] + bytes([data[-2000] ^ 1]) + data[-1999:],
    ],
    ids=["empty", "text", "cut short", "one bit"],
)
def test_a_damaged_file_is_refused(solution, damage):
    with pytest.raises(ValueError, match="damaged"):
        load(io.BytesIO(damage(saved_bytes(solution))))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 99}, "newer psdviz"),
        ({"format": "other"}, "no psdviz solution"),
        ({"noise": {"tag": "their.Noise", "arguments": {}}}, "kind 'their.Noise'. Define that class"),
        ({"windows": []}, "damaged"),
        ({"drift": {"formulas": ["open('x')"]}}, "damaged"),
    ],
)
def test_a_foreign_header_is_refused(solution, changes, cause):
    with pytest.raises(ValueError, match=cause):
        load(with_header(solution, **changes))


def test_a_failed_save_keeps_the_old_file(solution, tmp_path, monkeypatch):
    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left")

    path = tmp_path / "kept.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        solution.save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


def test_files_of_format_version_3():
    """Nor are these."""
    jumping, leaving = (load(SAVED / f"v3-{name}.npz") for name in ("jumps", "exits"))
    assert jumping.at(1).mean() == pytest.approx(1 - np.exp(-1), abs=0.03)
    assert "stats.gamma(2.0, scale=0.5)) + Resetting(1" in repr(jumping.sde)
    assert leaving.exit_time().cdf([1, 500]) == pytest.approx([stats.invgauss(1).cdf(1), 1], abs=1e-2)


def test_a_product_that_now_looks_like_an_index_is_migrated():
    original = solve(SDE(["-2x", "-y"], Brownian(1), Normal([0, 0], 1)), 0.1, tol=0.05)
    reopened = load(with_header(original, version=2, drift={"formulas": ["-x(2)", "-max(y, -9) + 0x [3]"]}))
    assert reopened.sde.drift_at([[1, 1]]).tolist() == [[-2, -1]]
