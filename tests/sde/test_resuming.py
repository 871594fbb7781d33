"""A stopped study goes on where it was, and only as itself."""

from contextlib import suppress

import numpy as np
import pytest

from psdviz import SDE, Brownian, Point, solve
from psdviz.sde import InputError, studies

VALUES = [1, 2, 3, 4, 5, 6]


class Stop(Exception):
    pass


def sweep(sigma=1, values=VALUES, quantity="std", **running):
    sde = SDE("-k*x", Brownian(sigma), Point(0), parameters={"k": 1})
    return studies.parameter_sweep(sde, "k", values, quantity, **running)


def stopped(run, **running):
    seen = []

    def stop(study):
        seen.append(study)
        raise Stop

    with suppress(Stop):
        run(on_update=stop, **running)
    return seen[0]


@pytest.mark.parametrize(
    "change", [{"sigma": 5}, {"values": VALUES[::-1]}, {"quantity": "variance"}, {"tol": 1e-2}]
)
def test_another_study_is_refused(change):
    with pytest.raises(InputError, match="another equation"):
        sweep(resume=stopped(sweep), **change)


def test_a_study_of_a_result_resumes_after_its_caches_have_filled():
    solution = solve(SDE("-x", Brownian(1), Point(0)), 1)
    first = stopped(lambda **running: studies.error_over_time(solution, **running))
    assert studies.error_over_time(solution, resume=first).rows[0] is first.rows[0]


@pytest.mark.filterwarnings("ignore")
def test_stop_and_resume_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        n_workers=1, threads_per_worker=1, processes=False, dashboard_address=None
    ) as client:
        executor = client.get_executor()
        study = sweep(executor=executor, resume=stopped(sweep, executor=executor))
    np.testing.assert_allclose(study.table["value"], (2 * np.array(VALUES)) ** -0.5, rtol=0.01)
