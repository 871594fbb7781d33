"""One record of calls gives a view's values, its cache keys and its script."""

import re
import threading

import pytest

from psdviz.dashboard import DataLab, SDELab, SpikeLab
from psdviz.dashboard.calls import Call, call, constant, upload
from psdviz.dashboard.script import write_script
from psdviz.dashboard.spikes import recipes
from psdviz.sde import InputError
from psdviz.spikes import studies


def run(script):
    exec(script, namespace := {})
    return namespace


def test_calls_are_equal_only_if_they_compute_the_same_thing():
    def noise(alpha, **options):
        return call("psdviz.Stable", constant("alpha", alpha), **options)

    assert {noise(1.5, scale=2), noise(1.5, scale=2).named("noise", cached=True)} == {noise(1.5, scale=2)}
    assert len({noise(1.5, scale=2), noise(1.5, scale=3), noise(1.2, scale=2), noise(1.5)}) == 4
    assert upload("a.csv", b"1") == upload("a.csv", b"1") != upload("a.csv", b"2")


@pytest.mark.parametrize("text", ["'); raise SystemExit #", "{0} {all}", 'a"\nb\\'])
def test_text_enters_a_script_only_as_a_string(text):
    joined = call("os.path.join", constant("folder", text), text).method("split", sep=text).named("parts")
    names = run(write_script([joined], [], {}))
    assert names["folder"] == text
    assert names["parts"] == joined.run() == ["", "/", ""]


def test_calls_that_share_a_name_get_a_variable_each():
    first = call("math.sqrt", 16).named("root")
    last = call("math.hypot", call("math.sqrt", 9).named("root"), first).named("root")
    names = run(write_script([first, last], [], {}))
    assert (names["root_1"], names["root_2"], names["root"]) == (4, 3, 5)


def test_a_refusal_is_blamed_on_the_call_that_failed_and_not_on_those_that_use_it():
    inner = call("math.sqrt", -1).named("root", blamed="inner")
    with pytest.raises(InputError) as caught:
        call("math.exp", inner).named("outer", blamed="outer", optional=True).run()
    assert caught.value.argument == "inner"
    assert call("math.sqrt", -1).named("root", optional=True).run() is None


@pytest.mark.parametrize(
    ("lab_type", "start", "unused", "used"),
    [
        (SDELab, {"view": "quantities", "t_end": 0.3}, {"alpha": 1.2, "m": 20, "above": 1}, {"sigma": 0.9}),
        (SpikeLab, {}, {"cutoff": 10, "flat": True}, {"m": 70}),
        (DataLab, {}, {"seed": 5}, {"offset": True}),
    ],
)
def test_a_result_is_computed_again_only_if_its_call_changes(lab_type, start, unused, used):
    lab = lab_type(**start)
    result = lab.result
    lab.state.set(**unused)
    assert lab.result is result
    lab.state.set(**used)
    assert lab.result is not result


def test_after_an_error_the_script_is_that_of_the_result_on_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = SDELab(view="quantities", t_end=0.5, position=0.5)
    shown, script = lab.result, lab.script()
    lab.state.set(drift="x +* 2", t_end=3)
    assert lab.script() == script
    names = run(script)
    assert names["t"] == 0.25
    assert names["law"].mean() == pytest.approx(shown.at(0.25).mean())


def test_the_script_for_samples_reads_their_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = DataLab()
    lab.receive(SDELab(view="stationary", sigma=0.4).result.rvs(2000, rng=0), "SDE samples")
    means = lab.result.means
    lab.scene.extras["data"].sheet.cells.to_csv("data.csv", index=False)
    assert run(lab.script())["result"].means == pytest.approx(means)


@pytest.mark.parametrize(
    ("lab_type", "values", "shown"),
    [
        (SDELab, {"view": "quantities", "t_end": 0.5}, lambda lab: lab.scene.cards[-1].rows[-1][2]),
        (SDELab, {"view": "stationary"}, lambda lab: float(f"{lab.result.error_estimate:.1e}")),
        (SDELab, {"t_end": 0.5}, lambda lab: lab.studies["error_over_time"].rows[-1]["wasserstein"]),
        (SpikeLab, {}, lambda lab: lab.result.recovery.spikes.amplitudes[0]),
        (SpikeLab, {"view": "limit", "trials": 1}, lambda lab: lab.result.rows[-1]["distance"]),
        (DataLab, {}, lambda lab: float(f"{lab.result.amplitude_errors[0]:.2g}")),
    ],
)
def test_a_script_prints_the_numbers_shown(lab_type, values, shown, capsys):
    lab = lab_type(**values)
    run(lab.script().partition("figures = [")[0])
    printed = re.findall(r"-?\d+\.\d+(?:e[+-]\d+)?", capsys.readouterr().out)
    assert pytest.approx(shown(lab), rel=2e-4, abs=1e-6) in list(map(float, printed))


def test_after_an_error_the_samples_are_those_of_the_result_on_screen():
    lab = SDELab(view="quantities", t_end=0.5, samples=50, seed=1)
    expected = lab.result.at(0.5).rvs(50, rng=1)
    lab.state.set(drift="x +* 2", samples=70, seed=2)
    draw, when = lab.sampler()
    assert lab.exports()[0].spec["label"].startswith(f"50 samples {when}")
    assert draw(50).tolist() == expected.tolist()


def test_a_stopped_study_goes_on_from_its_finished_cases(monkeypatch):
    lab, ran, case = SpikeLab(view="limit", trials=2, seed=77), [], studies._row

    class Counted:
        """As a closure over what has run, it would be another task each time, and could not be resumed."""

        def __call__(self, trial, settings, report):
            ran.append(settings)
            if len(ran) == 5:
                started.wait()
                lab._stop_work()
            return case(trial, settings, report)

    monkeypatch.setattr(studies, "_row", Counted())
    started = threading.Event()
    lab.start()
    job = lab._channel.job
    started.set()
    job.finished.wait()
    assert len(ran) == 5
    lab._toolbar.receive({"key": "status"})
    table = lab.result.table
    assert len(ran) == len(table) == 14
    whole = studies.certificate_convergence(
        *recipes.study(lab.settings()).arguments(Call.run)[0], trials=2, rng=77
    )
    assert table.equals(whole.table)
