"""A link to the fit of an upload carries the columns that were chosen."""

import numpy as np
import pytest

from psdviz.dashboard import DataLab

ROWS = "".join(f"{t},{5 * 0.9**t + 0.002 * (-1) ** t},{3 * 0.7**t + 0.002 * (-1) ** t}\n" for t in range(40))
FILE = {"name": "two.csv", "mimeType": "text/csv", "buffer": f't,slow,"fast, µ"\n{ROWS}'.encode()}


def upload(app):
    with app.updating():
        app.page.locator("[type=file]").set_input_files(FILE)


def test_a_link_fits_the_column_that_its_sender_chose(app, visit, server):
    upload(app.open("lab=data"))
    with app.updating():
        app.page.locator("select", has=app.page.locator("option:checked", has_text="slow")).select_option(
            "fast, µ"
        )
    app.page.wait_for_url("**roles=*")
    other = visit(server).open(app.page.url.partition("?")[2])
    upload(other)
    np.testing.assert_allclose(other.series("Decay", "Data")["y"].max(), 3, atol=0.01)


@pytest.mark.parametrize(
    "link", [{"roles": "y"}, {"roles": '["y"]'}, {"columns": "[1]"}, {"columns": "[" * 3000}]
)
def test_bad_names_in_a_link_are_reported(link):
    (problem,) = DataLab().state.follow(link)
    assert "such as" in problem
