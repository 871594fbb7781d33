"""What a fit's residuals and its curvature say against it, in plain words.

Under the right equation the residuals are independent and standard normal.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.messages import Message, rows_named
from psdviz._core.text import percent
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Line
from psdviz.sde.generator.line import in_line_coordinate
from psdviz.sde.inference.exits import Trials
from psdviz.sde.inference.maximum import Maximum
from psdviz.sde.inference.series import Series

# The chance that one test doubts a right equation. No fit makes more than eight.
LEVEL = 0.003
LAGS = 10
# The degree of the curves that look for a pattern along the state: of an equation, and of an estimate.
DEGREE, FINE_DEGREE = 5, 20
# Fewer residuals show no shape.
FEWEST = 30
# A smaller share of steps that are 0 does no harm.
TIES = 0.05
# Parameters with a higher correlation are hard to tell apart, if their errors are also this share of them.
TANGLED, VAGUE = 0.98, 0.5


def of_maximum(found: Maximum) -> Iterator[str]:
    names, errors = np.array(found.parameters.names), np.sqrt(found.covariance.diagonal())
    if not found.reached:
        yield "The search stopped before it reached a maximum. Try other guesses, or fewer free parameters."
    for name, value in zip(names[found.bounded], found.values[found.bounded], strict=True):
        yield (
            f"The maximum is on a bound, at {name} = {value:g}, so {name} has no standard error. Leave that "
            "part out of the model, or widen a bound that you set."
        )
    vague = (errors > VAGUE * np.abs(found.values)) & ~found.loose
    with np.errstate(all="ignore"):
        correlations = np.abs(found.covariance / np.outer(errors, errors) - np.eye(len(names)))
    tangled = vague & (correlations[:, vague] > TANGLED).any(axis=1)
    if found.loose.sum() == 1:
        yield f"The data say nothing about {names[found.loose][0]}. Hold it fixed, or remove it."
    for marks, how in ((found.loose, "cannot"), (tangled, "can hardly")):
        if marks.sum() > 1:
            yield (
                f"The data {how} tell {_listed(names[marks])} apart: a change of one is made up by the "
                "rest. Hold one fixed."
            )


def of_series(series: Series, residuals: Array, sde: SDE | None, has_error: bool) -> Iterator[str]:
    """`sde` is None if its shape was free."""
    count = min(len(residuals), len(series.seen.y) - 1)
    z, before, rows = residuals[-count:], series.seen.y[:-1], series.seen.rows[1:]
    if has_error and _is_rare(residuals[0] ** 2, 1, LEVEL / 10):
        yield "The first value is far from the equation's start, which is its state then. Widen the start."
    yield from _of_ties(series.seen, sde, has_error)
    yield from _of_tails(z, rows, "Try jumps")
    if count < FEWEST:
        return
    # Ranks keep a few wild steps from passing for every other fault too.
    ranked = scipy.special.ndtri(scipy.stats.rankdata(z) / (count + 1))
    places = 2 * scipy.stats.rankdata(before) / (count + 1) - 1
    push, strength = _pattern(places, ranked)
    if not sde and _is_rare(_pattern(places, ranked, FINE_DEGREE)[1], FINE_DEGREE):
        yield "The drift has finer detail than the estimate, so its band is too narrow. Fit a formula."
    if sde and _is_rare(strength, DEGREE):
        yield _of_drift(sde, before, push * z.std(), np.median(series.seen.gaps))
        ranked = ranked - push
    lagged, sizes = correlations(ranked), ranked**2 - np.mean(ranked**2)
    if not has_error and scipy.stats.norm.cdf(lagged[0] * np.sqrt(count)) < LEVEL:
        yield (
            f"Each step tends to undo the last (their residuals' correlation is {lagged[0]:.2f}), as it does "
            "with measurement error. Fit that too."
        )
        return
    if _is_rare(count * lagged @ lagged, LAGS):
        lag = np.abs(lagged).argmax()
        yield (
            f"The series has a memory that the equation lacks: residuals {lag + 1} apart have the "
            f"correlation {lagged[lag]:.2f}. Look for a trend, a season, smoothing, or a second variable."
        )
    spread, strength = _pattern(places, sizes)
    if _is_rare(strength, DEGREE):
        yield (
            f"The noise has the wrong shape: against the equation's, it is strongest near x = "
            f"{before[spread.argmax()]:.3g} and weakest near {before[spread.argmin()]:.3g}. Change how σ "
            "depends on x."
        )
    elif scipy.stats.norm.sf(correlations(sizes).sum() * np.sqrt(count / LAGS)) < LEVEL / 2:
        yield "Large steps come in clusters: the noise changes over time in a way that x does not explain."


def of_gaps(series: Series) -> Iterator[str]:
    """A formula's parameters show this by their errors, but a prior hides it."""
    ranks, gaps = scipy.stats.rankdata(series.seen.y), series.seen.gaps
    closest = np.flatnonzero(gaps <= np.median(gaps))
    if not np.corrcoef(ranks[closest], ranks[closest + 1])[0, 1] * np.sqrt(len(closest)) > 2:
        yield (
            "The values hardly remember the last one, so they show the law but not how fast it is reached. "
            "The drift and σ² may both be any number of times larger. Measure at shorter gaps."
        )


def of_exits(trials: Trials, residuals: Array, chances: Array) -> Iterator[str]:
    """`chances` are those of the high wall, given each trial's time."""
    yield from _of_tails(residuals, trials.rows, "Allow for lapses, a delay, or walls that move")
    misses, variances = trials.sides - chances, chances * (1 - chances)
    level, faults = LEVEL / len(trials.conditions), dict[str, str]()
    for kind, condition in enumerate(trials.conditions):
        own = trials.kinds == kind
        where = "At " * bool(condition) + ", ".join(
            f"{name} = {value:g}" for name, value in condition.items()
        )
        where = f"{where}, the" if where else "The"
        if scipy.stats.kstest(residuals[own], "norm").pvalue < level:
            faults.setdefault(
                "times",
                f"{where} times do not follow the fitted law. Try other formulas, or fit a delay if there "
                f"is none.",
            )
        # With few errors, their count is far from normal.
        if variances[own].sum() > 5 and _is_rare(misses[own].sum() ** 2 / variances[own].sum(), 1, level):
            faults.setdefault(
                "choices",
                f"{where} high wall takes {percent(trials.sides[own].mean())} of the trials, and the "
                f"equation gives it {percent(chances[own].mean())}. Try a bias in the drift or in the walls.",
            )
    yield from faults.values()
    slower = residuals * np.sign(0.5 - chances)
    if variances.sum() > 5 and _is_rare((misses @ slower) ** 2 / max(variances @ slower**2, 1e-300), 1):
        yield (
            f"The rarer choice comes {'later' if misses @ slower > 0 else 'sooner'} than the equation "
            "allows. Try walls that close in, or a start that varies."
        )


def correlations(values: Array, lags: int = LAGS) -> Array:
    """At the lags from 1."""
    values = values - values.mean()
    return np.array([values[lag:] @ values[:-lag] for lag in range(1, lags + 1)]) / (values @ values or 1.0)


def _of_ties(series: Series, sde: SDE | None, has_error: bool) -> Iterator[str]:
    """Rounding gives about as many steps of one unit each way as of none. Values that were copied do not."""
    (ties, unit, shortest), count = series.ties, len(series.gaps)
    if ties < max(TIES, 5 / count):
        return
    variance = np.mean(np.diff(series.y) ** 2)
    if sde and sde.noise_terms.jumps:
        variance = np.nanmean(2 * in_line_coordinate(sde, Line(), series.y[1:])[1] * series.gaps)
    share = percent(ties)
    if shortest < min(ties, 1 - ties) / 2:
        yield (
            f"Of the steps, {share} are exactly 0, which the equation never gives. If values were copied "
            "into holidays or gaps, remove them."
        )
    # Rounding adds unit²/6 to a step's variance, which matters if that is two standard errors.
    elif not has_error and unit**2 / 6 > 2 * np.sqrt(2 / count) * variance:
        yield (
            f"The values are rounded to {unit:.3g}, and {share} of the steps are 0. That passes for noise, "
            f"so fit an equation with a measurement error of at least {unit / np.sqrt(12):.2g}."
        )


def _of_tails(z: Array, rows: Array, remedy: str) -> Iterator[str]:
    worst = np.abs(z).argmax()
    is_wild = 2 * len(z) * scipy.stats.norm.sf(abs(z[worst])) < LEVEL
    peaked, skew = (
        (scipy.stats.kurtosistest(z), scipy.stats.skewtest(z))
        if len(z) >= FEWEST and z.std()
        else (None, None)
    )
    if is_wild or (peaked and peaked.pvalue < LEVEL and peaked.statistic > 0):
        size = f"{abs(z[worst]):.1f}" if abs(z[worst]) < 7 else "over 7"
        yield Message(
            "The data's tails are too heavy for the equation: ",
            rows_named("row", rows[worst]),
            f" is {size} standard deviations from its prediction. {remedy}, or check that row.",
        )
    elif peaked and skew and min(peaked.pvalue, skew.pvalue) < LEVEL / 2:
        fault = "are skewed" if skew.pvalue < peaked.pvalue else "have tails that are too light"
        yield f"The residuals {fault}, so the equation's law has the wrong shape."
    if _is_rare(z.sum() ** 2 / len(z), 1, LEVEL / 3) or _is_rare(
        (z @ z - len(z)) ** 2 / (2 * len(z)), 1, 1e-4
    ):
        yield (
            f"The residuals have the mean {z.mean():.2f} and the standard deviation {z.std():.2f}, not 0 and "
            "1. Free more parameters, or change the equation."
        )


def _of_drift(sde: SDE, x: Array, push: Array, gap: float) -> str:
    """`push` is the mean residual at each x."""
    order, scatter = np.argsort(x)[len(x) // 50 : -len(x) // 50], np.sqrt(DEGREE / len(x))
    x, push = x[order], push[order]
    drift, diffusion = in_line_coordinate(sde, Line(), x)

    def wells_of(pushes: Array, least: float) -> Array:
        places, signs = x[np.abs(pushes) > least], np.sign(pushes[np.abs(pushes) > least])
        return np.asarray((places[1:] + places[:-1])[np.diff(signs) < 0] / 2)

    own, wells = wells_of(drift, 0), wells_of(drift * np.sqrt(gap / (2 * diffusion)) + push, 1.5 * scatter)
    if len(wells) > max(len(own), 1):
        return (
            f"The data have {len(wells)} wells, near x = {_listed([f'{one:.3g}' for one in wells])}, and the "
            f"equation has {'one' if len(own) == 1 else len(own) or 'none'}. Try a drift with more zeros."
        )
    return (
        f"The drift has the wrong shape: the data rise more than it allows near x = "
        f"{x[push.argmax()]:.3g}, and fall more near {x[push.argmin()]:.3g}."
    )


def _pattern(places: Array, values: Array, degree: int = DEGREE) -> tuple[Array, float]:
    """A curve through the values, and its χ²."""
    values, basis = values - values.mean(), np.polynomial.legendre.legvander(places, degree)
    curve = basis @ np.linalg.lstsq(basis.T @ basis, values @ basis)[0]
    return curve, curve @ curve / (values.var() or 1.0)


def _is_rare(chi_squared: float, degrees: int, level: float = LEVEL) -> bool:
    return bool(scipy.special.chdtrc(degrees, chi_squared) < level)


def _listed(words: Sequence[str] | Array) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"
