"""Seeded random equations in random units, against truths that use no part of the solver."""

import pytest

from benchmarks.random_equations import outcome

SEEDS = range(50)


@pytest.fixture(scope="module")
def outcomes():
    return {seed: outcome(seed) for seed in SEEDS}


def test_none_is_wrong_without_a_flag(outcomes):
    assert {seed: one.wrong for seed, one in outcomes.items() if one.wrong} == {}


def test_nearly_all_converge_and_few_are_doubted(outcomes):
    assert sum(one.converged for one in outcomes.values()) >= 49
    assert sum(bool(one.doubted) for one in outcomes.values()) <= 8
