"""Solves with jumps and in several dimensions, beside a simulation of a million paths."""

from functools import partial

from benchmarks.sde_problems import DUFFING, MILLION
from benchmarks.table import Row, peak_megabytes, seconds
from psdviz import SDE, Brownian, Normal, Stable, solve
from psdviz.sde import simulate

RING = ["x(1 - x^2 - y^2) - y", "y(1 - x^2 - y^2) + x"]
CASES = [
    ("Stable double well, α = 1.5", SDE("x - x^3", Stable(1.5), Normal(-1, 0.4)), 2, "2 s"),
    ("Cauchy noise, linear drift", SDE("-x", Stable(1), Normal(-1, 0.4)), 2, "2 s"),
    ("Cauchy noise, cubic drift", SDE("-x^3", Stable(1), Normal(0, 0.5)), 10, "2 s"),
    ("Duffing", DUFFING, 2, "3 s"),
    ("Limit cycle", SDE(RING, Brownian(0.6), Normal([1, 0], 0.3)), 4, "3 s"),
    ("Van der Pol", SDE(["y", "(1 - x^2)y - x"], Brownian([0, 0.5]), Normal([1, 0], 0.3)), 6, "3 s"),
    ("Stable noise in 2-D", SDE(["-x - y", "x - y"], Stable(1.5), Normal([1, 0], 0.4)), 2, ""),
    (
        "A double well in 3-D",
        SDE(["x - x^3", "x - y", "x*y - z"], Brownian(0.7), Normal([1, 0, 0], 0.4)),
        2,
        "60 s",
    ),
]


def rows():
    for name, sde, t_end, target in CASES:
        run = partial(solve, sde, t_end)
        # A million paths have a CDF error near 1e-3 from their noise alone.
        paths = partial(simulate, sde, t_end, paths=MILLION, steps=32, times=[t_end], rng=0)
        note = f"estimated error {run().error_estimate:.0e}; {peak_megabytes(run):.0f} MB"
        yield Row(
            f"{name}, to 1e-03", seconds(run, 3), "`simulate`, 32 steps", seconds(paths, 1), target, note
        )
