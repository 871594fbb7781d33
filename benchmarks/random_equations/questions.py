"""Random questions at awkward scales, each with an answer that owes nothing to psdviz."""

import time
import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy import integrate, linalg, stats

import psdviz
from benchmarks.table import Row
from psdviz import SDE, Absorbing, Brownian, Jumps, Normal, Point, Stable, ToleranceWarning
from psdviz.sde import simulate

TOL = 1e-3


@dataclass
class Answers:
    """The names of the questions that were answered wrongly, and of those that were flagged or refused."""

    wrong: list = field(default_factory=list)
    flagged: list = field(default_factory=list)

    def ask(self, name, compute, right, slack, may_warn=False):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            value = compute()
        if any(issubclass(one.category, ToleranceWarning) for one in caught):
            self.flagged += [] if may_warn else [name]
        elif not np.all((value == right) | (np.abs(np.nan_to_num(value) - right) <= slack)):
            self.wrong.append(name)


def answered(family, seed):
    answers, rng = Answers(), np.random.default_rng(seed)
    length, clock = 10.0 ** rng.integers(-12, 13, 2)
    with warnings.catch_warnings(action="error", category=ToleranceWarning):
        try:
            family(answers.ask, rng, length, clock)
        except (ToleranceWarning, ValueError) as flag:
            answers.flagged.append(str(flag))
    return answers


def summary(family, count):
    started = time.process_time()
    found = [answered(family, seed) for seed in range(count)]
    wrong, flagged = (sum(bool(getattr(one, name)) for one in found) for name in ("wrong", "flagged"))
    what = f"{count} random questions on {family.__name__.replace('_', ' ')}, mean CPU time"
    note = f"{wrong} wrong without a flag, {flagged} flagged or refused"
    return Row(what, (time.process_time() - started) / count, target="none wrong without a flag", note=note)


def horizons(ask, rng, length, clock):
    t, start, level = 10 ** rng.uniform(-9, 6), rng.uniform(-3, 3), rng.choice([0, 1e4]) * length
    sde = SDE(f"({level} - x)/{clock}", Brownian(length * (2 / clock) ** 0.5), Point(level + start * length))
    law = psdviz.solve(sde, t * clock).at(t * clock)
    right = stats.norm(level + length * start * np.exp(-t), length * np.sqrt(-np.expm1(-2 * t)))
    levels, tail = np.linspace(0.001, 0.999, 50), 10 ** rng.uniform(-14, -3)
    ask("CDF", lambda: law.cdf(right.ppf(levels)), levels, TOL)
    ask("far tail", lambda: law.sf(right.isf(tail)), tail, 0.25 * tail, may_warn=True)
    ask("far quantile", lambda: right.cdf(law.ppf(tail)), tail, 0.34 * tail, may_warn=True)
    ask("far density", lambda: law.logpdf(right.ppf(tail)), right.logpdf(right.ppf(tail)), 0.7, may_warn=True)


def starts_near_walls(ask, rng, length, clock):
    gap, speed, t_end = 10 ** rng.uniform(-5, 0), 10 ** rng.uniform(-1, 1), 10 ** rng.uniform(-1, 3)
    sde = SDE(
        -speed * length / clock, Brownian(length / clock**0.5), Point(gap * length), walls=[Absorbing(low=0)]
    )
    right = stats.invgauss(1 / (gap * speed), scale=gap**2 * clock)
    t = clock * np.geomspace(min(gap**2 / 30, t_end / 10), t_end, 40)
    ask("exit CDF", lambda: psdviz.solve(sde, t_end * clock).exit_time().cdf(t), right.cdf(t), TOL)
    leaving = psdviz.first_passage(sde)
    ask("exit moments", lambda: np.array([leaving.mean / right.mean(), leaving.std / right.std()]), 1, TOL)


def jumps(ask, rng, length, clock):
    rate, mean, spread = 10 ** rng.uniform(-2, 1.3), rng.uniform(-3, 3), 10 ** rng.uniform(-0.7, 0.5)
    noise = Brownian(length / clock**0.5) + Jumps(rate / clock, stats.norm(mean * length, spread * length))
    law, counts = psdviz.solve(SDE("0", noise, Point(0)), clock).at(clock), np.arange(100)
    x = rate * mean + np.linspace(-5, 5, 60) * np.sqrt(1 + rate * (mean**2 + spread**2))
    right = stats.norm(counts * mean, np.sqrt(1 + counts * spread**2)).cdf(x[:, None]) @ stats.poisson(
        rate
    ).pmf(counts)
    ask("CDF", lambda: law.cdf(x * length), right, TOL)


def heavy_starts(ask, rng, length, clock):
    width, t, tail = 10 ** rng.uniform(-1, 1), rng.uniform(0.2, 3), 10 ** rng.uniform(-14, -3)
    sde = SDE(f"-x/{clock}", Stable(1, scale=length / clock), stats.cauchy(0, width * length))
    law = psdviz.solve(sde, t * clock).at(t * clock)
    right, levels = (
        stats.cauchy(0, length * (width * np.exp(-t) - np.expm1(-t))),
        np.linspace(0.001, 0.999, 50),
    )
    ask("CDF", lambda: law.cdf(right.ppf(levels)), levels, TOL)
    ask("far quantile", lambda: law.ppf(tail) / right.ppf(tail), 1, 0.25)
    ask("far tail", lambda: law.sf(right.isf(tail)), tail, 0.25 * tail)
    ask("variance", lambda: law.moment(2)[0], np.inf, 0)


def paths(ask, rng, length, clock):
    t_end, friction = 10 ** rng.uniform(-3, 2.3) * clock, 10 ** rng.uniform(-1.5, 1)
    sigma = length / clock * (2 * friction / clock) ** 0.5
    sde = SDE(
        ["y", f"-x/{clock**2} - {friction / clock}*y"],
        Brownian([0, sigma]),
        Normal([0, 0], [length, length / clock]),
    )
    ask(
        "spread",
        lambda: simulate(sde, t_end, times=[t_end], rng=rng).at(t_end).std(axis=0) * [1, clock] / length,
        1,
        0.1,
    )


def dynamics(ask, rng, length, clock):
    """A tilted well or two, as a Schrödinger problem in a basis of sines."""
    a, tilt, sigma, n = rng.uniform(-1, 1.5), rng.uniform(-0.3, 0.3), rng.uniform(0.45, 1.5), 300
    k = np.arange(1, n + 1)
    x, sines = 4.5 * (2 * k / (n + 1) - 1), np.sqrt(2 / (n + 1)) * np.sin(np.pi * np.outer(k, k) / (n + 1))
    potential = (a * x - x**3 + tilt) ** 2 / (2 * sigma**2) + (a - 3 * x**2) / 2
    rates, vectors = linalg.eigh(sines * (sigma * np.pi * k / 9) ** 2 / 2 @ sines + np.diag(potential))
    root, (first, last) = np.abs(vectors[:, 0]), rng.integers(112, 188, 2)
    drift = f"({a}*x - x^3/{length**2} + {tilt * length})/{clock}"
    sde = SDE(drift, Brownian(sigma * length / clock**0.5), Point(x[first] * length))

    def kernel(t, values):
        return vectors @ (np.exp(-rates * t) * (values @ vectors))

    ask("rates", lambda: psdviz.relaxation_modes(sde).rates[1:] * clock / rates[1:6], 1, TOL)
    found, weights = psdviz.autocorrelation(sde), ((root * x) @ vectors[:, 1:]) ** 2
    lags, f = np.geomspace(0.01, 5 / rates[1], 20), np.geomspace(1e-3, 3, 20)
    right = np.exp(-np.outer(lags, rates[1:])) @ weights
    ask("autocovariance", lambda: found.at(lags * clock) / length**2, right, TOL * weights.sum())
    right = (4 * rates[1:] / (rates[1:] ** 2 + (2 * np.pi * f[:, None]) ** 2)) @ weights
    ask("spectrum", lambda: found.spectrum(f / clock) / (length**2 * clock * right), 1, 10 * TOL)
    t = rng.uniform(0.3, 3)
    value = psdviz.feynman_kac(sde, f"2 + sin(2x/{length})", t * clock)
    right = kernel(t, root * (2 + np.sin(2 * x)))[first] / root[first]
    ask("expectation", lambda: value(x[first] * length), right, 4 * TOL)
    masses = kernel(0.4 * t, k == first + 1) * kernel(0.6 * t, k == last + 1)
    right = integrate.cumulative_simpson(masses, initial=0) / masses.sum()
    tied = psdviz.bridge(sde, x[last] * length, t * clock)
    ask("bridge", lambda: tied.at(0.4 * t * clock).cdf(x * length), right, TOL)
    y = np.linspace(-1.3, 1.3, 2001)
    scale = integrate.cumulative_simpson(np.exp((y**4 / 2 - a * y**2 - 2 * tilt * y) / sigma**2), initial=0)
    walled = SDE(drift, sde.noise, Point(0), walls=[Absorbing(low=-1.3 * length, high=1.3 * length)])
    leaving = psdviz.first_passage(walled)
    ask(
        "committor",
        lambda: leaving.probability_from(y[1::50] * length, "high"),
        scale[1::50] / scale[-1],
        TOL,
    )


FAMILIES = [horizons, starts_near_walls, jumps, heavy_starts, paths, dynamics]
