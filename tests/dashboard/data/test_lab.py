import numpy as np
import pandas as pd
import pytest

from psdviz.dashboard.data import DataLab
from psdviz.dashboard.data.controls import UPLOAD
from psdviz.dashboard.data.fits import FITS
from psdviz.dashboard.data.sources import File
from psdviz.dashboard.data.tables import matrix_csv, with_error
from psdviz.spikes import simulated_data
from psdviz.tables import csv_text, read_image, read_table

COUNTS = csv_text(simulated_data("fluorescence")).encode()


def control(lab, key):
    return next(item for root in lab.controls() if root for item in root.walk() if item.key == key)


def upload(content, name="it's.csv", **values):
    return DataLab(own=File(name, content), use_own=True, **values)


@pytest.mark.filterwarnings("ignore::psdviz.ToleranceWarning")
@pytest.mark.parametrize(
    ("values", "level", "headline"),
    [
        ({}, "good", "3 rates"),
        ({"decay": "fluorescence", "offset": True}, "good", "2 rates"),
        ({"decay": "close rates"}, "warning", "2 rates, with doubts"),
        ({"view": "peaks", "signal": "emitters", "noise": "poisson", "width": 1.4}, "good", "14 peaks"),
        ({"view": "peaks", "signal": "chromatogram"}, "good", "5 peaks"),
        ({"view": "tones", "series": "ringing"}, "good", "3 tones"),
        ({"view": "tones", "series": "star"}, "good", "3 tones"),
        ({"view": "mixture"}, "good", "4 components"),
        ({"view": "mixture", "cloud": "peaks", "cov": "0.2", "lam": 0.05}, "good", "3 components"),
    ],
)
def test_examples_are_labelled_simulated_and_their_scripts_reproduce_them(
    values, level, headline, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    lab, names = DataLab(**values), {}
    result, verdict = lab.result, lab.scene.verdict
    assert (verdict.level, verdict.headline) == (level, headline)
    assert "Simulated" in verdict.detail
    exec(lab.script(), names)
    assert repr(names["result"]) == repr(result)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.5079, 0.0072, "0.508 ± 0.007"),
        (-20, 0.26, "−20.00 ± 0.26"),
        (1.23456e-9, 4e-13, "(1.2346 ± 0.0004)×10⁻⁹"),
        (np.inf, np.nan, "∞"),
    ],
)
def test_a_value_is_shown_to_the_digits_of_its_error(value, error, text):
    assert with_error(value, error).replace("\xa0", " ") == text


def test_the_script_reads_the_uploaded_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's.csv").write_bytes(COUNTS)
    lab, names = upload(COUNTS, offset=True), {}
    assert lab.result.sigma.max() > 50
    exec(lab.script(), names)
    assert repr(names["result"]) == repr(lab.result)
    assert "own" not in lab.state.link()


def test_a_column_of_row_numbers_is_not_taken_for_the_time():
    assert upload(b",t,y\n0,0,8\n1,2,4\n2,4,2\n3,6,1\n").result.rates == pytest.approx([np.log(2) / 2])


def test_times_are_known_by_their_name_in_the_second_column():
    assert upload(b"y,Time (s)\n8,0\n4,2\n2,4\n1,6\n").result.rates == pytest.approx([np.log(2) / 2])


def test_a_bad_cell_is_named_and_the_preview_stays_so_that_it_can_be_mended():
    lab = upload(b"t,y\n0,4\n1,2\n2,1 V\n3,0.5\n4,0.25\n")
    with pytest.raises(ValueError, match="Line 4 of column 'y'") as caught:
        _ = lab.result
    assert lab.scene.cards[0].rows[2] == ["2", "1 V"]
    assert lab.field_of(caught.value) == f"upload:{UPLOAD}"


@pytest.mark.parametrize(
    ("content", "values", "field"),
    [
        (b"x,y\n0,5\n1,2\n2,4\n3,1\n", {"view": "mixture", "cov": "1,2;2,1"}, "upload:"),
        (b't,y\n0,"1,500"\n1,"1,200"\n2,"1,100"\n3,"1,050"\n', {}, "decimal"),
        (b"t,y\n0,4\n0,2\n0,1\n0,3\n", {}, "t"),
        (b"t,y,sigma\n0,4,1\n1,2,0\n2,1,1\n3,0.5,1\n", {}, "sigma"),
        (b"t,y\n0,4\n1,decimal mark\n2,1\n3,0.5\n4,0.2\n", {}, "upload:"),
    ],
)
def test_an_error_goes_beside_its_cause(content, values, field):
    lab = upload(content, **values)
    with pytest.raises(ValueError, match=r"\w"):
        _ = lab.result
    assert [key.removesuffix(UPLOAD) for key in lab._sidebar._errors] == [field]


def test_samples_from_the_sde_lab_replace_what_was_set_for_other_data():
    lab, rng = DataLab(lam=5, cov="1,0;0,1"), np.random.default_rng(0)
    lab.receive(rng.normal(rng.choice([-1, 1], 5000), 0.3), "SDE samples at t = 2")
    assert lab.result.means.ravel() == pytest.approx([-1, 1], abs=0.03)
    assert "Simulated" not in lab.scene.verdict.detail


def test_the_estimated_covariance_can_be_edited_and_stays_symmetric():
    lab = DataLab(view="mixture")
    assert lab.result.cov_estimated
    editor = control(lab, "cov")
    (first, _), second = editor.spec["value"]
    editor.handle([[first, "0.5"], second])
    assert lab.result.cov.tolist() == [[first, 0.5], [0.5, second[1]]]
    assert not lab.result.cov_estimated


def test_samples_leave_an_upload_and_all_that_was_set_for_it():
    cloud = np.random.default_rng(0).normal(size=(300, 3))
    lab = upload(csv_text(dict(zip("xab", cloud.T, strict=True))).encode(), view="mixture")
    chosen = {"columns": ("a", "b"), "cov": ((1, 0), (0, 1)), "lam": 0.1, "roles": (("y", "b"),)}
    lab.state.set(**chosen)
    before = lab.result
    lab.receive(cloud[:, :2] + 5, "SDE samples")
    assert lab.result.means.mean(axis=0) == pytest.approx([5, 5], abs=0.5)
    menu = control(lab, "cloud")
    menu.handle(menu.spec["options"].index("it's.csv"))
    assert lab.result is before
    assert {name: lab.settings()[name] for name in chosen} == chosen


def test_a_link_to_an_uploads_fit_asks_for_the_file_and_keeps_its_settings():
    sent = upload(COUNTS, offset=True, lam=2)
    lab = DataLab()
    lab.state.follow(sent.state.link())
    with pytest.raises(ValueError, match="A link cannot hold"):
        _ = lab.result
    assert lab.scene is None
    control(lab, f"upload:{UPLOAD}").handle("copy.csv", COUNTS)
    assert repr(lab.result) == repr(sent.result)
    control(lab, "decay").handle(0)
    assert "needs_file" not in lab.state.link()


def exported(lab, name):
    assert lab.result is not None
    return FITS[lab.state.view].exports(lab.result, lab.scene.extras["labels"])[name]().encode()


def test_a_block_and_an_encoding_can_be_chosen():
    text = "Zeit (µs);y\n0;8\n1;4\n2;2\n3;1\n\nMonitor\n0;27\n1;9\n2;3\n3;1\n"
    lab = upload(text.encode("cp1252"))
    assert lab.result.rates == pytest.approx([np.log(2)])
    assert "Only lines 2–5" in lab.scene.verdict.detail
    control(lab, "encoding").handle(2)
    assert lab.result is not None
    assert lab.scene.cards[0].x.label == "Zeit (µs)"
    control(lab, "block").handle(1)
    assert lab.result.rates == pytest.approx([np.log(3)])
    assert "encoding='cp1252', block=1" in lab.script()
    lab.state.set(block=5)
    with pytest.raises(ValueError, match="has 2 blocks"):
        _ = lab.result


def test_a_mixture_takes_every_measured_column_and_names_the_others():
    cloud = np.random.default_rng(0).normal(size=(3, 60))
    columns = {"sample": np.arange(60) + 1, **dict(zip("abc", cloud, strict=True)), "sex": np.arange(60) % 2}
    lab = upload(csv_text(columns).encode(), view="mixture")
    assert lab.result.means == pytest.approx(cloud.mean(axis=1)[None], abs=0.05)
    assert "left out: “sample”, “sex”." in lab.scene.verdict.detail


def test_errors_are_those_named_for_the_values_and_every_other_column_is_named():
    t, mag, error = simulated_data("star").values()
    columns = {
        "hjd": t,
        "mag": mag,
        "flux": -mag,
        "flux_err": 2 * error,
        "mag_err": error,
        "band": ["V"] * len(t),
    }
    lab = upload(csv_text(columns).encode(), view="tones")
    assert lab.result.sigma == pytest.approx(error)
    assert "left out: “flux”, “flux_err”, “band”." in lab.scene.verdict.detail
    control(lab, "y").handle(2)
    assert lab.result.sigma == pytest.approx(2 * error)


def test_each_menu_says_what_was_chosen_and_overrides_it():
    lab = DataLab(view="peaks")
    assert lab.result.shape == "gaussian"
    shown = [
        control(lab, key).spec["options"][0] for key in ("shape", "widths", "sign", "background", "noise")
    ]
    assert shown == ["Auto: Gaussian", "Auto: One for all", "Auto: Peaks", "Auto: Linear", "Auto: White"]
    menu = control(lab, "background")
    menu.handle(menu.spec["options"].index("Cubic"))
    assert lab.result.choices["background"] == "cubic"
    assert "background=3" in lab.script()
    other = DataLab()
    assert other.state.follow({"view": "peaks", "background": "false", "offset": "true"}) == []
    assert other.state.link() == {"view": "peaks", "background": "false", "offset": "true"}


def test_a_cameras_gain_and_offset_reach_the_fit():
    frame = 100 + 4 * simulated_data("emitters")["counts"][:28, :24]
    lab = upload(matrix_csv(frame).encode(), view="peaks", gain=4, dark=100)
    table = read_table(exported(lab, "peaks"))
    assert table.column("photons") == pytest.approx(table.column("total") / 4)
    assert "variance = 4 × mean" in lab.scene.verdict.facts


def test_a_response_is_known_by_its_name():
    t, counts, response = simulated_data("lifetimes").values()
    lab = upload(csv_text({"t": t, "IRF": response, "decay": counts}).encode(), noise="poisson", offset=True)
    assert [*lab.result.rates, lab.result.shift] == pytest.approx([0.4, 2.5, 0.04], rel=0.04)


def test_complex_tones_are_read_from_two_columns_and_exported():
    t = np.arange(64) / 16
    y = 2 * np.exp(-2j * np.pi * 3.1 * t) - 1
    lab = upload(csv_text({"t": t, "I": y.real, "Q": y.imag}).encode(), view="tones")
    (tone,) = read_table(exported(lab, "tones")).columns(
        ["frequency", "amplitude", "phase", "offset (real)", "time of the phases"]
    )
    assert tone[:4] == pytest.approx([-3.1, 2, np.angle(np.exp(-2j * np.pi * 3.1 * tone[4])), -1], abs=1e-6)
    assert read_table(exported(lab, "fitted curve")).column("fit (imaginary)") == pytest.approx(
        y.imag, abs=1e-6
    )


def test_a_lone_column_is_a_signal_and_many_are_an_image():
    bump = np.exp(-((np.arange(24) - 9.3) ** 2) / 8)
    assert upload(csv_text({"y": bump}).encode(), view="peaks").result.positions == pytest.approx(9.3)
    lab = upload(matrix_csv(np.outer(bump[::-1], bump)).encode(), view="peaks")
    assert lab.result.positions[0] == pytest.approx([9.3, 13.7], abs=1e-3)
    assert read_image(exported(lab, "fitted image")) == pytest.approx(lab.result.fitted)


def test_each_tab_and_example_keeps_its_own_settings():
    lab = DataLab(view="peaks", count=4, width=3)
    control(lab, "signal").handle(1)
    assert (lab.state.count, lab.state.width) == (None, None)
    lab.state.set(noise="poisson")
    lab.choose_view("decay")
    assert lab.state.noise == "auto"
    lab.choose_view("peaks")
    control(lab, "signal").handle(0)
    assert lab.state.link() == {"view": "peaks", "count": "4", "width": "3"}


def test_a_dated_workbook_with_gaps_is_fitted_in_days(tmp_path, monkeypatch):
    days = pd.bdate_range("2024-01-01", periods=200)
    level = np.random.default_rng(0).normal(np.cos(2 * np.pi * (days - days[0]).days / 28), 0.3)
    level[[5, 50]] = np.nan
    monkeypatch.chdir(tmp_path)
    with pd.ExcelWriter("tides.xlsx") as writer:
        pd.DataFrame({"Read me": ["first"]}).to_excel(writer, sheet_name="Notes", index=False)
        for name in ("North", "South"):
            pd.DataFrame({"day": days, "level": level}).to_excel(writer, sheet_name=name)
    lab, names = upload((tmp_path / "tides.xlsx").read_bytes(), "tides.xlsx", view="tones"), {}
    assert lab.result.frequencies == pytest.approx([1 / 28], rel=0.01)
    assert lab.scene.cards[0].x.label == "day (days from 2024-01-01)"
    assert "Only sheet “North”" in lab.scene.verdict.detail
    assert "2 rows with a gap left out" in lab.scene.verdict.detail
    exec(lab.script(), names)
    assert repr(names["result"]) == repr(lab.result)


def test_ambiguous_dates_point_to_their_control():
    lab = upload(b"day,y\n01/01/2024,8\n01/02/2024,4\n01/03/2024,2\n01/04/2024,1\n")
    with pytest.raises(ValueError, match="dayfirst") as caught:
        _ = lab.result
    assert control(lab, lab.field_of(caught.value)).key == "dates"
    lab.state.set(dates="monthfirst")
    assert lab.result.rates == pytest.approx([np.log(2)])
