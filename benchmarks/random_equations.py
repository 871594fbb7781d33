"""Seeded random equations against the grid reference: how often `solve` converges, and how truthfully.

`python -m benchmarks.random_equations [[FIRST] END]` lists each case.
"""

import sys
import time
import warnings

import numpy as np

from benchmarks.table import Row
from psdviz import SDE, Brownian, Mixture, Normal, Point, ToleranceWarning, solve
from psdviz.sde import cdf_distance, reference

COUNT, TOL = 200, 1e-3


def shape(rng):
    """A drift in X and S, which stand for x and t without units."""
    a, b, c = rng.uniform(-1, 1), rng.uniform(0.3, 2), rng.uniform(0.5, 3)
    drift = rng.choice(
        [
            f"{a / 2:.3f} + {rng.uniform(-1, 2):.3f}*X + {rng.uniform(-0.5, 0.5):.3f}*X^2 - {b:.3f}*X^3",
            f"{a:.3f}*X + {b:.3f}*X^3 - {c / 3:.3f}*X^5",
            f"{a:.3f} - {b:.3f}*sin({c:.3f}*X)",
            f"{b:.3f}*cos({c:.3f}*X) - {abs(a):.3f}*X",
            f"{a / 2:.3f} - {b:.3f}*tanh({c:.3f}*X)",
            f"{2 * b:.3f}*X/(1 + X^2) - {c / 3:.3f}*X",
        ]
    )
    return drift + (
        f" + {rng.uniform(0.2, 1):.3f}*sin({rng.uniform(0.5, 4):.3f}*S)" if rng.random() < 0.25 else ""
    )


def equation(seed):
    rng = np.random.default_rng(seed)
    length, clock = (10.0 ** rng.integers(-6, 7, 2)) if rng.random() < 0.5 else (1.0, 1.0)
    drift = shape(rng).replace("X", f"(x/{length:g})").replace("S", f"(t/{clock:g})")

    def start():
        centre = length * rng.uniform(-2, 2)
        return Point(centre) if rng.random() < 0.25 else Normal(centre, length * 10 ** rng.uniform(-1.3, 0))

    initial = Mixture(rng.uniform(0.2, 1, 2), [start(), start()]) if rng.random() < 0.2 else start()
    noise = Brownian(length / np.sqrt(clock) * 10 ** rng.uniform(-1.5, 0.5))
    return SDE(f"{length / clock:g}*({drift})", noise, initial), clock * 10 ** rng.uniform(-0.5, 1.5)


def outcome(seed):
    """The solution, its true error, the reference's own error, and the CPU seconds."""
    sde, t_end = equation(seed)
    started = time.process_time()
    with warnings.catch_warnings(action="ignore", category=ToleranceWarning):
        solution = solve(sde, t_end, tol=TOL)
    seconds = time.process_time() - started
    truth = reference(sde, t_end, method="grid", tol=TOL / 30)
    error = max(cdf_distance(solution.at(t), truth.at(t)) for t in t_end * np.linspace(0.02, 1, 15))
    return solution, error, truth.error_estimate, seconds


def rows(seeds=range(COUNT), verbose=False):
    converged, within, understated, times = 0, 0, 0, []
    for seed in seeds:
        try:
            solution, error, slack, seconds = outcome(seed)
        except ValueError as refusal:
            print(f"seed {seed}: {refusal}", file=sys.stderr)
            continue
        times.append(seconds)
        converged += solution.converged
        within += solution.converged and error <= TOL
        understated += error > 3 * solution.error_estimate + slack
        if verbose:
            print(
                f"{seed:4} error {error:.1e} estimate {solution.error_estimate:.1e} reference {slack:.0e} "
                f"{seconds:5.2f} s, {len(solution.windows)} windows, {solution.method}",
                flush=True,
            )
    yield Row(
        f"{len(seeds)} random equations, median CPU time",
        float(np.median(times)),
        target="95% converge, 98% of those within tol, none above 3× its estimate",
        note=f"{converged} converge, {within} within tol, {understated} above 3×; slowest {max(times):.1f} s",
    )


if __name__ == "__main__":
    print(*rows(range(*map(int, sys.argv[1:] or [COUNT])), verbose=True))
