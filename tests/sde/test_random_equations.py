"""Seeded random equations in random units, against truths that use no part of the solver."""

import pytest

from benchmarks.random_equations import outcome, questions
from benchmarks.random_equations.planar_volumes import coupled_plane

SEEDS = range(50)


@pytest.fixture(scope="module")
def outcomes():
    return {seed: outcome(seed) for seed in SEEDS}


def test_none_is_wrong_without_a_flag(outcomes):
    assert {seed: one.wrong for seed, one in outcomes.items() if one.wrong} == {}


def test_nearly_all_converge_and_few_are_doubted(outcomes):
    assert sum(one.converged for one in outcomes.values()) >= 49
    assert sum(bool(one.doubted) for one in outcomes.values()) <= 5


@pytest.mark.parametrize("family", questions.FAMILIES, ids=lambda family: family.__name__)
def test_questions_with_closed_answers_are_answered_rightly(family):
    answers = [questions.answered(family, seed) for seed in range(4)]
    assert [one.wrong for one in answers] == [[]] * 4
    assert sum(bool(one.flagged) for one in answers) <= 1


@pytest.mark.parametrize("seed", [0, 1])
def test_walls_and_sigma_in_the_plane_are_right(seed):
    found = outcome(seed, coupled_plane)
    assert (found.converged, found.wrong) == (True, set())
    assert found.slack < 5e-4
