import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from psdviz.cli import main
from psdviz.sde.budget import BUDGETS
from tests.sde.laws import ornstein_uhlenbeck


def sample(flags, output):
    return main(["sample", "--t-end", "1", "--seed", "0", "-o", str(output), *flags.split()])


def test_csv_and_npy_hold_the_same_samples_of_the_law(tmp_path, capsys):
    flags = "--drift -k*x --parameter k=2 --sigma 0.5 --start -1 --std 0.4 -n 150000"
    assert sample(flags, tmp_path / "a.csv") == sample(flags, tmp_path / "a.npy") == 0
    draws = np.load(tmp_path / "a.npy")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.csv", skiprows=1), draws)
    assert stats.kstest(draws, ornstein_uhlenbeck(1, rate=2, sigma=0.5).cdf).statistic < 0.005
    messages = capsys.readouterr().err
    assert "100%" in messages
    assert "within the tolerance" in messages


def test_two_axes(tmp_path, capsys):
    assert sample("--drift y --drift -x --sigma 0,0.3 --start 0,1 --std 0.2 --quiet", tmp_path / "a.csv") == 0
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "a.csv").mean()[["x", "y"]], [np.sin(1), np.cos(1)], atol=0.02
    )
    assert not capsys.readouterr().err


def test_stable_noise_with_a_drift_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drift.csv").write_text(
        "x;drift\r\n-30,5;30,5\r\n-0,5;0,5\r\n0,5;-0,5\r\n40;-40\r\n", "utf-8-sig"
    )
    assert sample("--drift-table drift.csv --alpha 1 --scale 2", "a.npy") == 0
    assert stats.kstest(np.load("a.npy"), stats.cauchy(0, 2 - 2 / np.e).cdf).pvalue > 1e-3


def test_a_missed_tolerance_writes_the_samples_and_fails(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(BUDGETS, 1, replace(BUDGETS[1], centres=8))
    assert sample("--drift 4x-x^3 --std 1 --quiet", tmp_path / "a.npy") == 3
    assert "above the tolerance" in capsys.readouterr().err
    assert len(np.load(tmp_path / "a.npy")) == 10_000


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--drift k*x", "k has no value"),
        ("--drift x^3 --start 2", "explodes"),
        ("--drift -x --start 0,5", "decimals with a point"),
        ("--drift -x --sigma -1", "must not be negative"),
        ("--drift -x --scale 2", "Give --alpha"),
        ("--drift -x --absorbing 1", "needs LOW,HIGH"),
        ("--drift -x --reflecting y=0,", "needs LOW,HIGH"),
        ("--drift -x --absorbing 1,2", "beyond the absorbing wall"),
        ("--drift -x --exit-times", "Give --absorbing"),
        ("--drift -x --drift -y --sigma 1,0;1", "equal rows"),
        ("--drift -x -n 1e12", "above the limit"),
        ("--drift-table missing.csv", "missing.csv"),
    ],
)
def test_bad_input_keeps_the_old_file(flags, cause, tmp_path, capsys):
    output = tmp_path / "a.csv"
    output.write_text("old")
    assert sample(flags, output) == 2
    assert cause in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("flags", "status", "text"),
    [("--help", 0, "1 ≤ α ≤ 2"), ("--t-end 1 -o a.csv --drift -x --start −α", 2, "“−α”")],
)
def test_output_survives_an_encoding_without_greek(flags, status, text, tmp_path):
    command = [sys.executable, "-m", "psdviz", "sample", *flags.split()]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
    assert done.returncode == status
    assert text in " ".join((done.stdout + done.stderr).decode().split())


def test_exit_times_name_their_wall(tmp_path):
    assert sample("--drift 1 --absorbing -1,1 --exit-times -n 50000 --t-end 12", tmp_path / "a.csv") == 0
    exits = pd.read_csv(tmp_path / "a.csv")
    assert exits["t"].mean() == pytest.approx(np.tanh(1), abs=0.01)
    assert exits["side"].mean() == pytest.approx(np.tanh(1), abs=0.01)


def test_survivors_are_called_so_and_doubted_when_few(tmp_path, capsys):
    assert sample("--drift 0 --start 1 --absorbing 0,", tmp_path / "a.npy") == 0
    assert "of the 68% that survive" in capsys.readouterr().err
    assert sample("--drift -3 --sigma 0.3 --start 1 --absorbing 0, --quiet", tmp_path / "a.npy") == 3
    assert "So few paths survive" in capsys.readouterr().err


def test_formulas_in_a_matrix_and_a_circle_on_the_second_axis(tmp_path):
    flags = "--drift 0 --drift 1 --sigma max(t,0),0;0,0.2 --periodic y=0,2pi --start 0,6 --std 0.1 --tol 1e-2"
    assert sample(flags, tmp_path / "a.npy") == 0
    draws = np.load(tmp_path / "a.npy")
    np.testing.assert_allclose([draws[:, 0].var(), np.median(draws[:, 1])], [0.343, 7 - 2 * np.pi], atol=0.02)


def test_stratonovich_and_added_jumps(tmp_path):
    assert sample("--drift 0 --sigma x --stratonovich --start 1", tmp_path / "a.npy") == 0
    assert stats.kstest(np.log(np.load(tmp_path / "a.npy")), "norm").pvalue > 1e-3
    assert sample("--drift 0 --sigma 1 --alpha 1", tmp_path / "a.npy") == 0
    assert np.cos(np.load(tmp_path / "a.npy")).mean() == pytest.approx(np.exp(-1.5), abs=0.02)


def test_four_axes(tmp_path):
    drifts = " ".join(f"--drift -x{i}" for i in range(1, 5))
    assert sample(f"{drifts} --start 2 --std 0.5 --tol 0.01 --quiet", tmp_path / "x.csv") == 0
    assert pd.read_csv(tmp_path / "x.csv")["x4"].mean() == pytest.approx(2 / np.e, abs=0.03)
