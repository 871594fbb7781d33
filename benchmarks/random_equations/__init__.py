"""Seeded random equations against independent truths: how often `solve` converges, and how truthfully."""

import time
import warnings
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.random_equations import questions
from benchmarks.random_equations.case import SHARES
from benchmarks.random_equations.draw import case
from benchmarks.random_equations.planar_volumes import coupled_plane
from benchmarks.table import Row
from psdviz import Absorbing, ToleranceWarning, solve

COUNT, TOL = 200, 1e-3
# What a law promises: its moments to this share, and within its reach the tail probabilities to that one.
MOMENT_ERROR, TAIL_ERROR, TAIL = 0.02, 0.25, 1e-4
# `tol` covers the law of the survivors while they are more than this share.
FEW_SURVIVORS = 0.0101


@dataclass
class Outcome:
    family: str
    seconds: float = 0.0
    converged: bool = False
    residual_share: float = 0.0
    estimate: float = np.nan
    error: float = 0.0
    # The truth's own error.
    slack: float = 0.0
    # The quantities that are wrong with no flag, and those that the result says it doubts.
    wrong: set = field(default_factory=set)
    doubted: set = field(default_factory=set)
    message: str = ""

    def judge(self, name, is_right, is_doubted):
        if is_doubted:
            self.doubted.add(name)
        elif self.converged and not is_right:
            self.wrong.add(name)

    def compare_exits(self, solution, t, truth):
        self.slack = max(self.slack, truth.error * (1 - sum(truth.exits)))
        self.error = max(self.error, abs(1 - solution.survival(t) - sum(truth.exits)))
        for wall in solution.sde.walls:
            if isinstance(wall, Absorbing):
                side = "high" if wall.low is None else "low"
                self.error = max(
                    self.error, abs(solution.exit_time(side).cdf(t) - truth.exits[side == "high"])
                )

    def compare(self, law, truth):
        self.slack = max(self.slack, truth.error)
        x = np.union1d(truth.x[::4], law.ppf(np.linspace(0.001, 0.999, 200)))
        self.error = max(self.error, np.abs(law.cdf(x) - truth.cdf(x)).max())
        mean = truth.expect(lambda x: x)
        variance = truth.expect(lambda x: (x - mean) ** 2)
        for order, name, right, size in (
            (1, "mean", mean, truth.expect(np.abs)),
            (2, "spread", variance, variance),
        ):
            (value,), (doubted,) = law.moment(order)
            self.judge(name, abs(value - right) <= MOMENT_ERROR * size, doubted)
        quantiles, (low, high) = law.ppf([TAIL, 1 - TAIL]), law.reach[0]
        off = np.abs(TAIL / np.abs(truth.cdf(quantiles) - [0, 1]).clip(min=1e-300) - 1).max()
        self.judge("quantiles", off <= TAIL_ERROR, quantiles[0] < low or quantiles[1] > high)


def outcome(seed, family=None):
    with warnings.catch_warnings(action="ignore", category=ToleranceWarning):
        return _outcome(*case(seed, family))


def _outcome(family, drawn):
    t_end, started = drawn.t_end * drawn.clock, time.process_time()
    try:
        solution = solve(drawn.sde(), t_end, tol=TOL)
    except ValueError as refusal:
        return Outcome(family, time.process_time() - started, message=str(refusal))
    seconds = time.process_time() - started
    found = Outcome(family, seconds, solution.converged, solution.residual_share, solution.error_estimate)
    found.message = "" if solution.converged else solution.remedy
    for t, truths in zip(t_end * SHARES, drawn.truths(), strict=True):
        found.compare_exits(solution, t, truths[0])
        for axis, truth in enumerate(truths if 1 - sum(truths[0].exits) > FEW_SURVIVORS else ()):
            found.compare(solution.at(t).marginal(axis), truth.scaled(drawn.length))
    found.judge("CDF", found.error <= TOL + found.slack, False)
    if found.error > 3 * found.estimate + found.slack + 1e-5:
        found.wrong.add("estimate")
    return found


def summary(outcomes):
    times = [one.seconds for one in outcomes]
    converged, wrong, doubted = (
        sum(bool(getattr(one, name)) for one in outcomes) for name in ("converged", "wrong", "doubted")
    )
    return Row(
        f"{len(outcomes):,} random equations, median CPU time",
        float(np.median(times)),
        target="99% converge; none wrong without a flag; under 10% doubt",
        note=f"{converged:,} converge, {wrong} wrong without a flag, {doubted} doubt a moment or a quantile; "
        f"slowest {max(times):.1f} s",
    )


def rows():
    yield summary([outcome(seed) for seed in range(COUNT)])
    coupled = [outcome(seed, coupled_plane) for seed in range(COUNT // 10)]
    yield replace(summary(coupled), what=f"{len(coupled)} with walls and σ(x) in the plane, median CPU time")
    for family in questions.FAMILIES:
        yield questions.summary(family, COUNT)
