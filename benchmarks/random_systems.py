"""Seeded random systems in 4 to 10 dimensions, against closed forms and simulation.

`python -m benchmarks.random_systems [[FIRST] END]` lists each case.
"""

import sys
import time
import warnings
from dataclasses import dataclass

import numpy as np

from benchmarks.table import Row
from psdviz import SDE, Brownian, Mixture, Normal, Point, ToleranceWarning, solve
from psdviz.sde import cdf_distance, reference, simulate

COUNT, TOL, PATHS = 30, 1e-3, 200_000
# The noise of that many paths stays below this on ten axes, in all but one case of a thousand.
PATH_NOISE = 2.25 / np.sqrt(PATHS)


def linear(x, rng):
    """Each axis feels its neighbours, and one other; some are driven."""
    dim = len(x)
    for i in range(dim):
        others = {j for j in (i - 1, i + 1, int(rng.integers(dim))) if 0 <= j < dim and j != i}
        pulls = "".join(f" + {rng.uniform(-0.45, 0.45):.2f}*{x[j]}" for j in sorted(others))
        yield f"-{rng.uniform(0.6, 1.8):.2f}*{x[i]}{pulls}" + " + sin(2*TIME)" * (rng.random() < 0.2)


def springs(x, rng):
    """Masses in a row. Only their speeds are noisy."""
    q, v, spring = x[::2], x[1::2], rng.uniform(0.2, 0.5)
    for i in range(len(q)):
        pulls = "".join(f" + {spring:.2f}*({q[j]} - {q[i]})" for j in (i - 1, i + 1) if 0 <= j < len(q))
        yield from (v[i], f"-{rng.uniform(0.6, 1.4):.2f}*{q[i]} - {rng.uniform(0.6, 1.5):.2f}*{v[i]}{pulls}")


def wells(x, rng):
    spring, closed = rng.uniform(0.2, 0.7), rng.random() < 0.4
    for i, one in enumerate(x):
        others = [x[j % len(x)] for j in (i - 1, i + 1) if closed or 0 <= j < len(x)]
        pulls = "".join(f" + {spring:.2f}*({other} - {one})" for other in others)
        yield f"{rng.uniform(0, 1.3):.2f}*{one} - {one}^3 + {rng.uniform(-0.2, 0.2):.2f}{pulls}"


def mean_field(x, rng):
    pull = rng.uniform(0.2, 1)
    return [f"{one} - {one}^3 + {pull:.2f}*(({' + '.join(x)})/{len(x)} - {one}) + 0.3*cos(TIME)" for one in x]


def network(x, rng):
    for i, one in enumerate(x):
        first, second = x[i - 1], x[(i + 1) % len(x)]
        gain, pull = rng.uniform(-1, 1), rng.uniform(-0.4, 0.4)
        yield f"-{one} + {gain:.2f}*tanh({first}) + {pull:.2f}*sin({second} - {one})"


FAMILIES = (linear, wells, springs, mean_field, linear, network)


def system(seed):
    """Its family, equation and horizon. Each axis has a unit of its own, and so has time."""
    rng, family = np.random.default_rng([16, seed]), FAMILIES[seed % len(FAMILIES)]
    dim = int(rng.choice([4, 6, 8]) if family is springs else rng.integers(4, 11))
    units, tick = 10.0 ** rng.integers(-3, 4, dim), 10.0 ** rng.integers(-3, 4)
    drifts = family([f"(x{i + 1}/{unit:g})" for i, unit in enumerate(units)], rng)
    drift = [
        f"{unit / tick:g}*({one.replace('TIME', f't/{tick:g}')})"
        for unit, one in zip(units, drifts, strict=True)
    ]
    sigma = np.diag(rng.uniform(0.7, 1.2, dim) * (np.arange(dim) % 2 if family is springs else 1))
    if family is not springs and rng.random() < 0.3:
        sigma += np.diag(rng.uniform(-0.3, 0.3, dim - 1), -1)
    normals = [Normal(units * rng.uniform(-1, 1, dim), units * rng.uniform(0.3, 0.6, dim)) for _ in range(2)]
    starts = [normals[0], normals[0], Mixture([0.3, 0.7], normals), Point(normals[0].mean)]
    start = starts[rng.integers(3 if family is springs else 4)]
    sde = SDE(drift, Brownian(units[:, None] * sigma / np.sqrt(tick)), start)
    return family, sde, tick * rng.uniform(0.5, 2)


@dataclass
class Outcome:
    text: str
    seconds: float
    converged: bool = False
    is_wrong: bool = False


def outcome(seed):
    family, sde, t_end = system(seed)
    name, started = (
        f"{seed:3} {family.__name__:10} {sde.dim:2}-D {type(sde.initial).__name__:7}",
        time.process_time(),
    )
    try:
        with warnings.catch_warnings(action="ignore", category=ToleranceWarning):
            solution = solve(sde, t_end, tol=TOL)
            seconds, laws = time.process_time() - started, {t: solution.at(t) for t in (0.37 * t_end, t_end)}
    except ValueError as error:
        return Outcome(f"{name} {error}", time.process_time() - started)
    if family in (linear, springs):
        truth, slack, draws = reference(sde, t_end), 0.0, {t: law.rvs(4000, rng=1) for t, law in laws.items()}
        joint = max(
            2 * np.maximum(1 - truth.at(t).pdf(x) / laws[t].pdf(x), 0).mean() for t, x in draws.items()
        )
    else:
        truth = simulate(sde, t_end, paths=PATHS, steps=100, times=list(laws), rng=1)
        slack, joint = PATH_NOISE, np.nan
    error = max(cdf_distance(law, truth.at(t)) for t, law in laws.items())
    allowed = TOL if solution.converged else 3 * solution.error_estimate
    is_wrong = error > allowed + slack or joint > 20 * allowed
    text = (
        f"{name} error {error:.1e} joint {joint:.3f} estimate {solution.error_estimate:.1e} {seconds:5.1f} s"
        f"{' WRONG' * int(is_wrong)} {'' if solution.converged else solution.message}"
    )
    return Outcome(text, seconds, solution.converged, is_wrong)


def summary(outcomes):
    note = (
        f"{sum(one.converged for one in outcomes)} converge, {sum(one.is_wrong for one in outcomes)} wrong; "
        f"slowest {max(one.seconds for one in outcomes):.0f} s"
    )
    what = f"{len(outcomes)} random systems in 4 to 10 dimensions, median CPU time"
    return Row(
        what, np.median([one.seconds for one in outcomes]), target="80% converge, none wrong", note=note
    )


def rows():
    yield summary([outcome(seed) for seed in range(COUNT)])


if __name__ == "__main__":
    found = []
    for seed in range(*map(int, sys.argv[1:] or [COUNT])):
        found.append(outcome(seed))
        print(found[-1].text, flush=True)
    print(summary(found))
