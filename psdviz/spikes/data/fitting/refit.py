"""The refit without a penalty: maximum likelihood by damped Fisher scoring, and its standard errors."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.progress import Report, silent
from psdviz.spikes.data.fitting.model import SignalModel
from psdviz.spikes.data.fitting.noise import NoiseModel
from psdviz.spikes.data.fitting.terms import OWN, Terms

# A refit ends once a step gains less than this in −2 log-likelihood, or after so many steps: to compare fits,
# and to report one.
ROUGH, FINE = (0.1, 30), (1e-7, 200)
DAMPINGS = np.geomspace(1e-14, 1e6, 41)  # Added to the eigenvalues of an information with unit diagonal.
MAX_MOVE, HORIZON = 0.7, 4.0  # The Fisher–Rao distance of one step, and that to which a gain is foreseen.
RANK_TOLERANCE = 1e-15


@dataclass(frozen=True, eq=False)
class Estimate:
    """Terms and a `baseline` under one model and noise. Its unknowns run: places, sizes, baseline."""

    model: SignalModel
    noise: NoiseModel
    terms: Terms
    baseline: Array
    atoms: Array
    settled: bool = False

    @cached_property
    def explained(self) -> Array:
        """The fit to the model's y."""
        return self.baseline @ self.model.basis + self.terms.sizes.ravel() @ _rows(self.atoms)

    @cached_property
    def mean(self) -> Array:
        return self.model.known + self.explained

    @cached_property
    def residuals(self) -> Array:
        return self.model.y - self.explained

    @cached_property
    def deviance(self) -> float:
        return self.noise.deviance(self.residuals, self.mean)

    @cached_property
    def prior(self) -> float:
        return float((self.model.excess(self.terms.sizes) ** 2).sum())

    @cached_property
    def prices(self) -> Array:
        """By cancelling, giant terms can mimic any small fault. So each pays twice."""
        return self.model.prices(self.terms) * (
            1 + (np.abs(self.terms.sizes) > self.model.largest / 2).any(axis=1)
        )

    @property
    def unknowns(self) -> int:
        return self.terms.links.shape[2] + self.terms.sizes.size + len(self.baseline)

    @cached_property
    def dispersion(self) -> float:
        return self.noise.dispersion(self.deviance, self.unknowns)

    def whiten(self, rows: Array) -> Array:
        return self.noise.whiten(rows, self.mean)

    @cached_property
    def white(self) -> Array:
        return self.whiten(self.residuals)

    @cached_property
    def jacobian(self) -> Array:
        """The whitened derivatives of the mean, with a row for each unknown."""
        terms, rows = self.terms, []
        for column in np.flatnonzero(terms.links.any(axis=(0, 2))):
            slopes = self.model.slopes(terms, self.atoms, int(column))
            rows.append(
                slopes if (terms.ties[:, column] == OWN).all() else terms.link(int(column)).T @ slopes
            )
        return self.whiten(np.concatenate([*rows, _rows(self.atoms), self.model.basis]))

    @cached_property
    def information(self) -> Array:
        return self.jacobian @ self.jacobian.T

    @cached_property
    def span(self) -> Array:
        """Times the Jacobian, it gives orthonormal rows: all that a small change of the unknowns can fit."""
        return inverse_root(self.information, 1e3 * RANK_TOLERANCE)

    @property
    def leverages(self) -> Array:
        """The share of each sample's noise that the fit has taken in."""
        return ((self.span @ self.jacobian) ** 2).sum(axis=0)

    @cached_property
    def root(self) -> Array:
        """A square root of the unknowns' covariance. A place is known to lie within its limits."""
        widths = np.ptp(self.model.limits, axis=1)[self.terms.links.any(axis=0).argmax(axis=0)]
        known = np.zeros(self.unknowns)
        known[: len(widths)] = 1 / widths**2
        information = self.information / self.dispersion + np.diag(known)
        scale = np.sqrt(information.diagonal()) + 1e-150
        strengths, axes = np.linalg.eigh(information / scale / scale[:, None])
        root = axes / np.sqrt(np.maximum(strengths, RANK_TOLERANCE / 10)) / scale[:, None]
        return root if self.unknowns < self.noise.samples else root * np.nan

    def split(self, unknowns: Array) -> tuple[Array, Array, Array]:
        """A change of the unknowns as one of the places, sizes and baseline. Any further axis is kept."""
        links, sizes = self.terms.links, self.terms.sizes
        free, end = links.shape[2], links.shape[2] + sizes.size
        return (
            links @ unknowns[:free],
            unknowns[free:end].reshape(sizes.shape + unknowns.shape[1:]),
            unknowns[end:],
        )

    @cached_property
    def spread(self) -> Array:
        """Shape (k, p + c, unknowns): norms along its last axis are the places' and sizes' errors."""
        return np.concatenate(self.split(self.root)[:2], axis=1)

    @cached_property
    def evidence(self) -> Array:
        """Each term's squared size in standard errors: about what the fit would lose without it."""
        return significance(self.terms.sizes, self.split(self.root)[1])

    @property
    def slack(self) -> float:
        """The deviance that further steps are foreseen to gain."""
        _, moves, gains = self._steps
        return float(gains[moves <= HORIZON].max(initial=0))

    def stepped(self, radius: float, tolerance: float) -> tuple["Estimate", float]:
        """After the least damped step within the trust `radius` that gains, and the next radius."""
        (steps, moves, _), (low, high) = self._steps, self._room

        def cost(estimate: Estimate) -> float:
            return estimate.deviance + self.dispersion * estimate.prior

        for step, move in zip(steps, moves, strict=True):
            if move > radius:
                continue
            places, sizes, baseline = self.split(step.clip(low, high))
            terms = replace(self.terms, places=self.terms.places + places, sizes=self.terms.sizes + sizes)
            vars(terms)["links"] = self.terms.links
            trial = Estimate(
                self.model, self.noise, terms, self.baseline + baseline, self.model.atoms(terms.places)
            )
            if cost(trial) > cost(
                self
            ):  # The valley is curved, since the best sizes depend sharply on the places.
                trial = trial.sized(self.mean, self.dispersion)
            if cost(trial) <= cost(self) + tolerance * self.dispersion / 10:
                return trial, min(max(radius, 3 * move), MAX_MOVE)
            radius = move / 3
            if radius < RANK_TOLERANCE and move:
                break
        return self, radius

    def sized(self, mean: Array | None = None, dispersion: float = 0.0) -> "Estimate":
        """With the least-squares sizes and baseline, under the weights of this `mean`.

        The prior acts on the sizes that are too large now, against noise of this `dispersion`.
        """
        model, sizes = self.model, self.terms.sizes.ravel()
        rows = self.noise.whiten(np.concatenate([_rows(self.atoms), model.basis]), mean)
        gram, pull = rows @ rows.T, rows @ self.noise.whiten(model.y, mean)
        for held in np.flatnonzero(model.excess(sizes)):
            gram[held, held] += dispersion * model.stiffness**2
            pull[held] += dispersion * model.stiffness**2 * np.copysign(model.largest, sizes[held])
        signs, free = self._signs, np.ones(len(pull), bool)
        while True:
            root, linear = inverse_root(gram[free][:, free]), np.zeros(len(pull))
            linear[free] = root.T @ (root @ pull[free])
            if not (wrong := linear * signs < 0).any():
                break
            free[np.argmin(np.where(wrong, linear * signs * np.sqrt(gram.diagonal()), 0))] = False
        terms = replace(self.terms, sizes=linear[: len(sizes)].reshape(self.terms.sizes.shape))
        vars(terms)["links"] = self.terms.links
        return replace(self, terms=terms, baseline=linear[len(sizes) :])

    @property
    def _signs(self) -> Array:
        """Of the sizes and the baseline."""
        return np.concatenate(
            [np.repeat(self.terms.signs, self.terms.sizes.shape[1]), np.zeros(len(self.baseline))]
        )

    @cached_property
    def _room(self) -> tuple[Array, Array]:
        """How far each unknown can fall and rise."""
        terms, signs = self.terms, self._signs
        linear = np.concatenate([terms.sizes.ravel(), self.baseline])
        with np.errstate(divide="ignore", invalid="ignore"):
            below, above = ((ends - terms.places)[..., None] / terms.links for ends in self.model.limits.T)
        low = below.max(axis=(0, 1), where=terms.links != 0, initial=-np.inf)
        high = above.min(axis=(0, 1), where=terms.links != 0, initial=np.inf)
        return (
            np.concatenate([np.minimum(low, 0), np.where(signs > 0, -linear, -np.inf)]),
            np.concatenate([np.maximum(high, 0), np.where(signs < 0, -linear, np.inf)]),
        )

    @cached_property
    def _steps(self) -> tuple[Array, Array, Array]:
        """Ever more damped steps, each with its longest move of a place, and the gain that it foresees."""
        model, terms, (low, high) = self.model, self.terms, self._room
        information, pull, free = self.information, self.jacobian @ self.white, terms.links.shape[2]
        if self.prior:
            excess = np.r_[np.zeros(free), model.excess(terms.sizes).ravel(), np.zeros(len(self.baseline))]
            pull = pull - self.dispersion * model.stiffness * excess
            information = information + np.diag(self.dispersion * model.stiffness**2 * (excess != 0))
        pace = (terms.links / model.units(terms.places)[..., None]).max(axis=(0, 1), initial=0)
        near = np.concatenate([1e-12 / pace, np.zeros(len(pull) - free)])

        def damped(loose: Array) -> tuple[Array, Array]:
            inverse = loose / (np.sqrt(information.diagonal()) + 1e-150) * (information.diagonal() > 0)
            strengths, axes = np.linalg.eigh(inverse[:, None] * information * inverse)
            along = (inverse * pull) @ axes
            lengths = along / (np.abs(strengths) + DAMPINGS[:, None])
            return inverse * (lengths @ axes.T), (lengths * (2 * along - np.abs(strengths) * lengths)).sum(
                axis=1
            )

        def leaving(direction: Array) -> Array:
            return ((low >= -near) & (direction < 0)) | ((high <= near) & (direction > 0))

        loose = ~leaving(pull)
        steps, gains = damped(loose)
        if (blocked := leaving(steps[0])).any():
            steps, gains = damped(loose & ~blocked)
        return steps, (np.abs(steps[:, :free]) * pace).max(axis=1, initial=0), gains


def _rows(atoms: Array) -> Array:
    return atoms.reshape(-1, atoms.shape[2])


def inverse_root(gram: Array, tolerance: float = RANK_TOLERANCE) -> Array:
    """R with RᵀR the pseudo-inverse of `gram`, whose rows may have any scales."""
    scale = np.sqrt(np.abs(gram.diagonal())) + 1e-150
    strengths, axes = np.linalg.eigh(gram / scale / scale[:, None])
    kept = strengths > tolerance * len(strengths)
    return (axes[:, kept] / np.sqrt(strengths[kept])).T / scale


def significance(sizes: Array, spread: Array) -> Array:
    """The squares of `sizes` (k, c) in their standard errors, for a root (k, c, r) of their covariance."""
    with np.errstate(all="ignore"):
        if sizes.shape[1] == 1:
            return np.nan_to_num((sizes[:, 0] / errors(spread[:, 0])) ** 2)
        # Along its own direction a phasor is known better than its phase lets either part be.
        along = np.einsum("kc,kcr->kr", sizes, spread)
        return np.nan_to_num(((sizes**2).sum(axis=1) / errors(along)) ** 2)


def errors(spread: Array) -> Array:
    top = np.abs(spread).max(axis=-1, initial=1e-300)  # An undetermined unknown's square would overflow.
    return top * np.sqrt(((spread / top[..., None]) ** 2).sum(axis=-1))


def start(model: SignalModel, noise: NoiseModel, terms: Terms) -> Estimate:
    """With the sizes and the baseline that suit these places."""
    terms = replace(terms, places=terms.places.clip(*model.limits.T))
    return Estimate(model, noise, terms, np.zeros(len(model.basis)), model.atoms(terms.places)).sized()


def descent(
    estimate: Estimate, effort: tuple[float, int] = ROUGH, report: Report = silent
) -> Iterator[Estimate]:
    """It, and each step from it. The last is `settled` unless the steps ran out."""
    (tolerance, most), radius = effort, MAX_MOVE
    for _ in range(most):
        report(0.0, "Refitting")
        yield estimate
        before, enough = estimate, tolerance * estimate.dispersion
        if before.slack > enough:
            estimate, radius = before.stepped(radius, tolerance)
        if (
            before.deviance - estimate.deviance + before.dispersion * (before.prior - estimate.prior)
            <= enough
        ):
            vars(estimate)["settled"] = True
            break
    yield estimate


def refit(
    model: SignalModel,
    noise: NoiseModel,
    terms: Terms,
    effort: tuple[float, int] = ROUGH,
    report: Report = silent,
) -> Estimate:
    """The likeliest terms near these."""
    return settled(start(model, noise, terms), effort, report)


def settled(estimate: Estimate, effort: tuple[float, int] = ROUGH, report: Report = silent) -> Estimate:
    return deque(descent(estimate, effort, report), maxlen=1)[0]
