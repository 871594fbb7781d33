import io

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import special


def choose_file(app, text):
    file = {"name": "<b>run</b>.csv", "mimeType": "text/csv", "buffer": text.encode()}
    app.page.locator("input[type=file]").set_input_files(file)


def test_upload_a_spreadsheet_choose_a_column_and_download_the_rates(app):
    t, noise = np.linspace(0, 400, 80), np.random.default_rng(0).normal(0, 1e-3, 80)
    columns = {
        "Zeit (ms)": t,
        "<i>A</i>": np.exp(-t / 50) + noise,
        "B": np.exp(-t / 200) + np.exp(-t / 20) + noise,
    }
    app.open("lab=data")
    with app.updating():
        choose_file(app, "Messung 7\n\n" + pd.DataFrame(columns).to_csv(sep=";", decimal=",", index=False))
    assert app.status.startswith("1 rate")
    assert app.page.get_by_role("columnheader", name="<i>A</i>").is_visible()
    app.set("y", "B")
    assert app.series("Decay", "Data")["y"] == pytest.approx(columns["B"])
    assert pd.read_csv(io.BytesIO(app.export("The rates"))).rate.tolist() == pytest.approx(
        [1 / 200, 1 / 20], rel=0.02
    )

    choose_file(app, "t,y\n")
    assert "no rows of numbers" in app.error("upload:Your table or image")


def test_the_chosen_shape_shows_in_its_menu_and_can_be_overridden(app):
    app.open("lab=data&view=peaks&signal=chromatogram")
    assert app.status.startswith("5 peaks.")
    assert app.control("shape").locator("option:checked").inner_text() == "Auto: Tailed"
    assert "tail" in pd.read_csv(io.BytesIO(app.export("The peaks")))
    app.set("count", 5)
    app.set("shape", "Gaussian")
    assert "shape: Gaussian ·" in app.details
    assert "tail" not in pd.read_csv(io.BytesIO(app.export("The peaks")))


def test_a_mixture_follows_its_penalty(app):
    app.open("lab=data&view=mixture&cloud=peaks")
    assert app.status.startswith("3 components")
    app.set("lam", 0.4)
    assert app.status.startswith("1 component")
    app.set("automatic", True)
    assert pd.read_csv(io.BytesIO(app.export("The components"))).weight.tolist() == pytest.approx(
        [0.3, 0.5, 0.2], abs=0.02
    )


def test_a_link_to_an_uploads_fit_tells_its_sender_and_its_receiver(app, visit, server):
    decay = "t,y\n0,8\n2,4\n4,2\n6,1\n"
    with app.open("lab=data").updating():
        choose_file(app, decay)
    app.context.grant_permissions(["clipboard-write"])
    app.page.get_by_role("button", name="Copy link").click()
    app.page.get_by_text("not your data").wait_for()
    other = visit(server).open(app.page.url.partition("?")[2])
    assert other.status.startswith("No result. A link cannot hold the data")
    with other.updating():
        choose_file(other, decay)
    assert other.status == app.status


def test_finding_metastable_states_keeps_the_upload(app):
    with app.open("lab=data").updating():
        choose_file(app, "t,y\n0,8\n2,4\n4,2\n6,1\n")
    app.set("lab", "SDE lab")
    app.set("mean", 0)
    with app.updating():
        app.page.get_by_role("button", name="Find metastable states").click()
    app.set("view", "Decay")
    assert app.series("Decay", "Data")["y"].tolist() == [8, 4, 2, 1]


def test_upload_a_16_bit_image_and_read_the_planted_positions_from_the_table(app):
    planted = np.array([[7.3, 20.6], [18.2, 9.4], [20.5, 10.3]])
    across, down = (
        np.diff(special.ndtr((np.arange(31)[:, None] - 0.5 - at) / 1.4), axis=0) for at in planted.T
    )
    image = np.random.default_rng(0).poisson(40_000 * down @ across.T + 300).astype(np.uint16)
    tifffile.imwrite(file := io.BytesIO(), image)
    with app.open("lab=data").updating():
        upload = {"name": "frame.tif", "mimeType": "image/tiff", "buffer": file.getvalue()}
        app.page.locator("input[type=file]").set_input_files(upload)
    assert app.status.startswith("3 peaks.")
    assert "Poisson counts" in app.details
    cells = app.page.get_by_role("group", name="Peaks").get_by_role("cell").all_inner_texts()
    table = np.reshape([float(cell.partition("±")[0]) for cell in cells], (3, 3))
    assert table[:, :2] == pytest.approx(planted, abs=0.06)
    assert table[:, 2] == pytest.approx(40_000, rel=0.04)
    assert app.series("Image", "Value")["image"].tolist() == image.ravel().tolist()
    assert app.pixel("Image", 0, 0)[1] < app.pixel("Image", 0, 20)[1]  # The first row is at the top.

    app.enter("width", 500)
    assert "The width is 500" in app.error("width")
    exported = pd.read_csv(io.BytesIO(app.export("The peaks")))
    assert exported[["x", "y"]].to_numpy() == pytest.approx(table[:, :2], abs=0.01)
