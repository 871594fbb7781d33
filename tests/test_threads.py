"""In a process of their own, since the limit and its owner outlive a test."""

import subprocess
import sys

import pytest

SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits
from psdviz._core.threads import one_blas_thread

def on(thread, action, *arguments):
    return thread.submit(action, *arguments).result()

def limits():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

with ThreadPoolExecutor(1) as setter:
    on(setter, threadpool_limits, 2)  # for a machine of one core
usual = limits()
assert usual != {1}
first, second = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
"""


def run(steps):
    return subprocess.run([sys.executable, "-c", SCRIPT + steps], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("early", "late"), [("first", "second"), ("second", "first")])
def test_overlapping_solves_stay_limited_and_the_last_gives_the_threads_back(early, late):
    done = run(f"""
on(first, one_blas_thread.__enter__)
on(second, one_blas_thread.__enter__)
on({early}, one_blas_thread.__exit__, None, None, None)
assert on({early}, one_blas_thread(limits)) == on({late}, limits) == {{1}}
on({late}, one_blas_thread.__exit__, None, None, None)
assert limits() == usual
""")
    assert done.returncode == 0, done.stderr


def test_a_solve_on_the_main_thread_leaves_workers_and_the_user_free_to_set_limits():
    done = run("""
with one_blas_thread, one_blas_thread:
    assert limits() == {1}
assert limits() == usual
assert on(first, one_blas_thread(limits)) == {1}
with threadpool_limits(1):
    assert limits() == {1}
assert limits() == usual
""")
    assert done.returncode == 0, done.stderr
