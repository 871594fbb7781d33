import numpy as np
import pytest

from psdviz._core.estimates import Parameter, Summary, with_error


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (1.23456, 0.0123, "1.235 ± 0.012"),
        (-0.0001, 0.0996, "0.00 ± 0.10"),
        (12345.6, 234, "12350 ± 230"),
        (2459000.123456, 2e-4, "2459000.12346 ± 0.00020"),
        (3.14159e-9, 2.5e-11, "(3.142 ± 0.025)e-9"),
        (2, np.inf, "2 ± ∞"),
        (2, np.nan, "2 ± ?"),
        (0.5, None, "0.5"),
    ],
)
def test_a_value_has_as_many_digits_as_its_error_warrants(value, error, words):
    assert with_error(value, error) == words


def test_the_table_and_the_report_hold_the_same_parameters():
    parameters = {"rate": Parameter(np.array([1.0, 2]), np.array([0.1, 0.25])), "level": Parameter(7.0)}
    summary = Summary("2 terms", parameters, {"noise": "even"}, cautions=["Too close."])
    assert {name: list(column) for name, column in summary.columns().items()} == {
        "rate": [1, 2],
        "rate error": [0.1, 0.25],
        "level": [7, 7],
    }
    assert " ".join(str(summary).split()) == (
        "2 terms noise: even rate 1 1.00 ± 0.10 2 2.00 ± 0.25 level 7 Caution: Too close."
    )
