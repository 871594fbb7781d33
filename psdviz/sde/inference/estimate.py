"""`estimate_sde`: the drift and σ with no formula, by the exact likelihood with a smoothness prior.

Both are Chebyshev series over the range of the data, whose tails are squeezed. The prior's variances fall
geometrically with the degree, at the height and the rate that make the data most likely.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander
from numpy.typing import ArrayLike
from scipy import linalg, special

from psdviz._core import checks
from psdviz._core.checks import Array, InputError
from psdviz._core.estimates import Parameter, Summarised, Summary
from psdviz._core.messages import plain
from psdviz._core.progress import Progress, Report, reporting
from psdviz._core.text import counted
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.diffusions import VaryingDiffusion
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.noise import Brownian, Noise
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.terms import DiffusionMatrix, NoiseTerm
from psdviz.sde.inference import diagnostics
from psdviz.sde.inference.ascent import Ascent
from psdviz.sde.inference.likelihood import Hypothesis
from psdviz.sde.inference.maximum import surface_near
from psdviz.sde.inference.series import Series
from psdviz.sde.inference.steps import ExactValues

# The terms of the drift's series and of σ's, and the fewest values that they are fitted to.
TERMS, FEWEST = (11, 8), 30
# The precisions to choose from: a loose one for the constant, then a first standard deviation and its decay.
HEIGHTS, DECAYS = np.geomspace(0.02, 100, 16), (0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
PRIORS = [
    [np.r_[10, height * decay ** np.arange(count - 1)] ** -2 for height, decay in product(HEIGHTS, DECAYS)]
    for count in TERMS
]
# The log of the odds against terms that do not decay, which chance would too often favour.
ROUGHNESS = 5.0
# The standard deviations of the data that are not squeezed, and the share of their range that is added.
WIDTH, MARGIN = 2.5, 0.1
# Positive values are taken in their logarithm if the largest is so many times the least.
DECADES = 4.0
# Rough rounds, then exact ones, end when one promises so little. The boldest changes log σ by so much.
MOST_ROUNDS, NEAR, BOLDEST = 24, 1.0, 0.7
# Of the log-likelihood. Its slopes are then right to a small share of the bands.
TOLERANCE = 5.0
# Scores that are so many times the usual are wild.
WILD = 20.0


@dataclass(frozen=True)
class Shape:
    """In w, which is x or its logarithm, u = (w − centre) / width. The series are in gain · asinh u + offset.

    The drift of w is `pull` · (Σ − `tilt` · u), and its σ is `noise` · exp(Σ).
    """

    in_log: bool
    centre: float
    width: float
    gain: float
    offset: float
    pull: float
    tilt: float
    noise: float

    @classmethod
    def of(cls, series: Series) -> "Shape":
        y, gaps = series.y, series.gaps
        skew = [abs(np.mean((one - one.mean()) ** 3)) / one.std() ** 3 for one in (y, np.log(np.abs(y)))]
        in_log = bool(y.min() > 0 and y.max() > DECADES * y.min() and skew[1] < skew[0])
        w = np.log(y) if in_log else y
        # The Ornstein–Uhlenbeck process with the same memory.
        rate = -np.log(np.clip(np.corrcoef(w[1:], w[:-1])[0, 1], 0.05, 1 - 1 / len(w))) / gaps.mean()
        misses = w[1:] - w.mean() - (w[:-1] - w.mean()) * np.exp(-rate * gaps)
        noise = np.sqrt(np.mean(misses**2 * 2 * rate / -np.expm1(-2 * rate * gaps)))
        width = WIDTH * w.std()
        pull = max(rate * width, noise / np.sqrt(gaps.sum()))
        # Few digits keep the formulas short.
        centre = round(float(w.mean()), 2 - int(np.log10(width) // 1))
        low, high = np.arcsinh((np.array([w.min(), w.max()]) - centre) / width)
        gain = 2 / (high - low) / (1 + MARGIN)
        numbers = width, gain, -gain * (low + high) / 2, pull, rate * width / pull, noise
        return cls(in_log, centre, *(float(f"{number:.3g}") for number in numbers))

    def places(self, x: Array) -> tuple[Array, Array]:
        """u, and the series' variable."""
        u = ((np.log(x) if self.in_log else x) - self.centre) / self.width
        return u, np.clip(self.gain * np.arcsinh(u) + self.offset, -1, 1)

    def basis(self, x: Array) -> Array:
        return chebvander(self.places(x)[1], TERMS[0] - 1).reshape(*x.shape, -1)

    def drift(self, weights: Array, x: Array) -> Array:
        u, v = self.places(x)
        return x**self.in_log * self.pull * (chebval(v, weights[: TERMS[0]]) - self.tilt * u)

    def sigma(self, weights: Array, x: Array) -> Array:
        return x**self.in_log * self.noise * np.exp(chebval(self.places(x)[1], weights[TERMS[0] :]))

    def formulas(self, weights: Array) -> tuple[str, str]:
        """The same two curves as text, which can be saved and typed."""
        drift, sigma = ([f"{one:.4g}" for one in part] for part in np.split(weights, TERMS[:1]))
        u = f"({'log(x)' if self.in_log else 'x'}{-self.centre:+})/{self.width:g}"
        angle = f"acos(max(-1,min(1,{self.gain:g}asinh({u}){self.offset:+g})))"

        def series(weights: list[str]) -> str:
            terms = [weights[0], *(f"{weight}*cos({k}{angle})" for k, weight in enumerate(weights) if k)]
            return "+".join(terms).replace("+-", "-")

        scale = "x*" * self.in_log
        return (
            f"{scale}{self.pull:g}*({series(drift)}-{self.tilt:g}*{u})",
            f"{scale}{self.noise:g}*exp({series(sigma)})",
        )


class _Curve(VaryingDiffusion, Noise):
    """σ from its weights, which is much faster than from its text. The formula tells where it vanishes."""

    def __init__(self, shape: Shape, weights: Array) -> None:
        super().__init__({(0, 0): Formula("x" if shape.in_log else "1", 1, {}, "sigma")}, (1, 1), False)
        self.sigma = partial(shape.sigma, weights)

    def terms(self, dim: int, parameters: Mapping[str, float]) -> list[NoiseTerm]:
        return [self]

    def diffusion(self, x: Sequence[Any], t: Any) -> DiffusionMatrix:
        return {(0, 0): self.sigma(x[0]) ** 2 / 2}


@dataclass(frozen=True, eq=False, repr=False)
class EquationEstimate(Summarised):
    """The drift and σ of a series, with no formula. `estimate_sde` makes it.

    Beyond the data, σ levels off and the drift is a line.

    Attributes
    ----------
    sde : SDE
        The estimated equation, which starts at the last value.
    residuals : ndarray
        The normal scores of the one-step predictions.
    """

    series: Series
    sde: SDE
    residuals: Array
    _cautions: list[str]
    _shape: Shape
    _covariance: Array

    @property
    def cautions(self) -> list[str]:
        """Each reason to doubt that the series is a diffusion."""
        return [*map(plain, self._cautions)]

    def drift(self, x: ArrayLike) -> Array:
        """The drift, as Itô reads it.

        Parameters
        ----------
        x : array_like
            The states.
        """
        return np.asarray(self.sde.formulas[0]([self._states(x)], 0.0))[()]

    def sigma(self, x: ArrayLike) -> Array:
        """The noise's strength σ.

        Parameters
        ----------
        x : array_like
            The states.
        """
        return np.asarray(self.sde.noise_terms.sigmas[0]([self._states(x)], 0.0))[()]

    def drift_error(self, x: ArrayLike) -> Array:
        """The standard error of `drift`.

        Parameters
        ----------
        x : array_like
            The states.
        """
        return self._shape.pull * self._states(x) ** self._shape.in_log * self._error(x, slice(TERMS[0]))

    def sigma_error(self, x: ArrayLike) -> Array:
        """The standard error of `sigma`.

        Parameters
        ----------
        x : array_like
            The states.
        """
        return self.sigma(x) * self._error(x, slice(TERMS[0], None))

    def report(self) -> Summary:
        x, unit = (
            np.quantile(self.series.seen.y, [0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98]),
            self.series.clock.unit,
        )
        table = {
            "x": Parameter(x),
            "drift": Parameter(self.drift(x), self.drift_error(x)),
            "sigma": Parameter(self.sigma(x), self.sigma_error(x)),
        }
        title = f"The drift and σ of {counted(len(self.series.seen.y), 'value')}"
        return Summary(title, table, {"Time": f"in {unit}"} if unit else {}, self.series.notes, self.cautions)

    def _states(self, x: ArrayLike) -> Array:
        states = checks.finite_array("x", x)
        if self._shape.in_log and (states <= 0).any():
            raise InputError("The series is positive, and its equation is known only for x above 0.", "x")
        return states

    def _error(self, x: ArrayLike, part: slice) -> Array:
        covariance = self._covariance[part, part]
        basis = self._shape.basis(self._states(x))[..., : len(covariance)]
        return np.sqrt(np.vecdot(basis @ covariance, basis))

    def __repr__(self) -> str:
        return repr(self.report())


def estimate_sde(t: Any, y: ArrayLike, *, progress: Progress = None) -> EquationEstimate:
    """Estimate the drift and σ of a series as curves, with error bands.

    It uses the exact likelihood, so it holds at gaps where the increments' mean and variance do not.

    Parameters
    ----------
    t, y : array_like
        As for `log_likelihood`. It needs 30 values, and takes them to have no measurement error.
    progress : bool or callable, optional
        As for `solve`.

    Returns
    -------
    EquationEstimate
        It has ``drift(x)``, ``sigma(x)``, ``drift_error(x)``, ``sigma_error(x)``, and an `sde` to solve.

    Examples
    --------
    >>> import numpy as np
    >>> from psdviz import estimate_sde
    >>> walk = np.cumsum(np.random.default_rng(0).normal(0, 2, 1000))
    >>> print(f"{estimate_sde(np.arange(1000), walk).sigma(np.median(walk)):.0f}")
    2
    """
    series = Series.of(t, y)
    if len(series.seen.y) < FEWEST:
        raise InputError(
            f"With no formula, {FEWEST} values are needed, not {len(series.seen.y)}. Fit an equation.", "y"
        )
    series.require_varying()
    with reporting(progress) as report, one_blas_thread, np.errstate(all="ignore"):
        likelihood = ExactValues(series, TOLERANCE)
        shape = Shape.of(series.seen)
        weights, covariance, settled = _posterior(likelihood, shape, report)
        drift, sigma = shape.formulas(weights)
        sde = SDE(drift, Brownian(sigma), Point(series.seen.y[-1]))
        residuals = likelihood.near(Hypothesis(sde), rough=True).residuals(Hypothesis(sde))
        cautions = ["The estimate did not settle, so its bands may be too narrow."] * (not settled)
        cautions += [*diagnostics.of_gaps(series), *diagnostics.of_series(series, residuals, None, False)]
        report(1, "Done")
    return EquationEstimate(series, sde, residuals, cautions, shape, covariance)


def _posterior(likelihood: ExactValues, shape: Shape, report: Report) -> tuple[Array, Array, bool]:
    """Each round takes the likelihood for a Gaussian, chooses the prior by that, and steps to the mode."""
    y = likelihood.series.y

    def hypothesis(weights: Array) -> Hypothesis:
        return Hypothesis(SDE(lambda x, t: shape.drift(weights, x), _Curve(shape, weights), Point(y[0])))

    endless, basis, done = np.full(sum(TERMS), np.inf), shape.basis(np.linspace(y.min(), y.max(), 50)), 0
    ascent = Ascent(np.zeros(sum(TERMS)), -endless, endless, lambda: report(done / (done + 3), "Estimating"))
    ascent.use(surface_near(likelihood, hypothesis, ascent.values))
    chosen = [priors[len(priors) // 2] for priors in PRIORS]
    for done in range(MOST_ROUNDS):
        scores, weights = ascent.scores(), ascent.values
        gradient = scores.sum(axis=1)
        # A wild step's scores would pass for much information.
        lengths = np.linalg.norm(scores, axis=0)
        scores /= np.sqrt(np.maximum(lengths / (WILD * np.median(lengths)), 1))
        information = scores @ scores.T
        target = gradient + information @ weights
        for curve in range(2 * (done < MOST_ROUNDS / 2)):
            chosen[curve] = PRIORS[curve][_alternatives(chosen, curve, information, target)[0].argmax()]
        precisions = np.concatenate(chosen)
        matrix = information + np.diag(precisions)
        step = np.linalg.solve(matrix, target) - weights
        gain, length = (
            step @ matrix @ step / 2,
            1 / max(np.abs(basis[:, : TERMS[1]] @ step[TERMS[0] :]).max() / BOLDEST, 1),
        )
        for moved in weights + np.outer(length * 0.5 ** np.arange(6), step):
            if ascent.move(moved, precisions @ (moved**2 - weights**2) / 2):
                break
        is_near = gain < NEAR or ascent.values is weights
        if ascent.surface.renew and is_near:
            ascent.use(surface_near(likelihood, hypothesis, ascent.values, rough=False))
        elif is_near:
            break
    return ascent.values, _covariance(chosen, information, target, weights + step), bool(gain < 2 * NEAR)


def _alternatives(chosen: list[Array], curve: int, information: Array, target: Array) -> tuple[Array, Array]:
    """For each prior of one curve: its probability, by Laplace's approximation, and the covariance."""
    precisions = np.array(
        [np.concatenate([*chosen[:curve], prior, *chosen[curve + 1 :]]) for prior in PRIORS[curve]]
    )
    covariances = np.linalg.inv(information + precisions[:, None] * np.eye(len(target)))
    evidence = (
        covariances @ target @ target + np.linalg.slogdet(covariances)[1] + np.log(precisions).sum(axis=1)
    )
    return special.softmax(evidence / 2 - ROUGHNESS * np.tile(DECAYS, len(HEIGHTS)) ** 2), covariances


def _covariance(chosen: list[Array], information: Array, target: Array, mode: Array) -> Array:
    """Of each curve's weights about the `mode`, with the doubt about its prior."""
    blocks = []
    for curve, part in enumerate(np.split(np.arange(len(mode)), TERMS[:1])):
        shares, covariances = _alternatives(chosen, curve, information, target)
        offsets = covariances @ target - mode
        blocks.append(
            np.tensordot(shares, covariances + offsets[:, None] * offsets[..., None], 1)[np.ix_(part, part)]
        )
    return np.asarray(linalg.block_diag(*blocks))
