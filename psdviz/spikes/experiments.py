"""One experiment: measure known spikes, recover them, and explain the outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psdviz._core.checks import Array, Seed, generator, number
from psdviz._core.progress import Progress, reporting
from psdviz._core.text import counted
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.interpolation import precertificate
from psdviz.spikes.measure import Spikes, require_kind
from psdviz.spikes.operators.base import Operator, require_operator
from psdviz.spikes.scoring import Score, score
from psdviz.spikes.solver import Recovery, checked_measurements, recover

ALL_BUT_COINCIDENT = 1e-3  # A Fisher–Rao distance at which the certificate's conditions are lost in rounding.
TOO_FEW_FREQUENCIES = (
    "The precertificate is degenerate: even all frequencies up to the cut-off cannot fix both the sign and "
    "the slope at every spike. Use a higher cut-off."
)


@dataclass(frozen=True, repr=False, eq=False)
class Experiment:
    """The recovery of known spikes, as `experiment` returns it.

    Attributes
    ----------
    truth : Spikes
        The spikes that were measured.
    noise : float
        The norm of the noise that was added.
    op : Operator
    recovery : Recovery
        The BLASSO's solution.
    score : Score
        How well it matches the truth; see `score`.
    separation : float
        The smallest Fisher–Rao distance between two true spikes.
    precertificate, limit_precertificate : Certificate
        The truth's precertificates, for the operator's features and for its limit kernel.
    certified : bool
        Whether exactly the true spikes came back, and would for any smaller λ and noise in proportion.
    outcome : {"Recovered", "Recovered, but not certified", "Not recovered"}
    explanation : str
        What came back and why, in a few sentences.
    """

    truth: Spikes
    noise: float
    recovery: Recovery

    @property
    def op(self) -> Operator:
        return self.recovery.op

    @property
    def separation(self) -> float:
        return self.op.separation(self.truth)

    @cached_property
    def score(self) -> Score:
        return score(self.op, self.truth, self.recovery.spikes)

    @cached_property
    def precertificate(self) -> Certificate:
        return precertificate(self.op, self.truth, kind=self.recovery.kind)

    @cached_property
    def limit_precertificate(self) -> Certificate:
        return precertificate(self.op, self.truth, kind=self.recovery.kind, limit=True)

    @property
    def certified(self) -> bool:
        """Whether exactly the true spikes came back, and would for any smaller λ and noise in proportion."""
        return self.recovery.converged and self.score.exact and self.precertificate.nondegenerate

    @property
    def outcome(self) -> str:
        """What happened, in a few words."""
        if not self.score.exact:
            return "Not recovered"
        return "Recovered" if self.certified else "Recovered, but not certified"

    @cached_property
    def explanation(self) -> str:
        """What came back and why, in a few sentences."""
        sentences = [self._found(), self.reason]
        if len(self.truth) > 1:
            sentences.append(f"Smallest Fisher–Rao separation: {self.separation:.3g}.")
        if not self.recovery.converged:
            sentences.append(self.recovery.message)
        return " ".join(filter(None, sentences))

    def __repr__(self) -> str:
        return f"Experiment({self.outcome}. {self.explanation})"

    def _found(self) -> str:
        found, expected = self.score.found, self.score.expected
        if not expected:
            return f"There are no spikes, and {found or 'none'} came back."
        if self.score.exact:
            return f"{found} of {counted(expected, 'spike')}, with the right signs."
        if found != expected:
            return f"{counted(found, 'spike')} came back for {expected}."
        return f"A spike has the wrong {'place' if self.score.signs_match else 'sign'}."

    @cached_property
    def reason(self) -> str:
        """The part of the `explanation` that says why, ending on what would help."""
        defect = self.precertificate.defect
        if not len(self.truth):
            return "" if self.score.exact else "Raise λ above the noise."
        if defect is None and self.score.exact:
            return "The precertificate is nondegenerate, so this is stable."
        if defect is None:
            shrunk = self.score.found < self.score.expected or self.noise <= self.recovery.lam / 2
            remedy = "a smaller λ, with noise to match," if shrunk else "less noise for this λ"
            return f"The precertificate is nondegenerate, so {remedy} would succeed."
        if self.separation < ALL_BUT_COINCIDENT:
            return "Two spikes all but coincide, so no measurements can tell them apart."
        reason = f"The precertificate is {defect.verdict}"
        if self.op.limit is None or defect.cause == "undecided":
            return reason
        if defect.cause == "interpolation":
            limit = self.limit_precertificate.defect
            if self.op.periodic and limit and limit.cause == "interpolation":
                return TOO_FEW_FREQUENCIES
            return reason
        if (limit := self.limit_precertificate.defect) is None:
            return f"{reason} More measurements would mend it."
        if limit.cause == "undecided":
            return reason
        return f"{reason} The spikes are too close for any number of measurements."


def experiment(
    op: Operator,
    truth: Spikes,
    lam: float,
    *,
    noise: float = 0.0,
    kind: str = "real",
    one_by_one: bool = False,
    rng: Seed = None,
    progress: Progress = None,
) -> Experiment:
    """Measure known spikes μ₀, recover them from y = Φμ₀ + w with the BLASSO, and explain the outcome.

    Parameters
    ----------
    op : Operator
        The measurement operator Φ.
    truth : Spikes
        The spikes to measure and recover.
    lam : float
        The weight λ of the penalty, above 0.
    noise : float, default 0
        The norm of the noise w, whose direction is random.
    kind : {"real", "complex", "positive"}, default "real"
        The amplitudes that are allowed.
    one_by_one : bool, default False
        Add a spike only at the certificate's highest peak in each iteration, not at every high peak.
    rng : int or numpy.random.Generator, optional
        Draws the noise.
    progress : callable or bool, optional
        True shows a bar. A callable gets ``(fraction, message)``, and may raise to stop the work.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, experiment
    >>> trial = experiment(Fejer(30), Spikes([0.2, 0.7], [1, -1]), lam=0.01, noise=0.001, rng=0)
    >>> trial.outcome
    'Recovered'
    """
    with reporting(progress) as report:
        return run_experiment(op, truth, lam, noise, kind, rng, report=report, one_by_one=one_by_one)


def run_experiment(
    op: Operator, truth: Spikes, lam: float, noise: float, kind: str, rng: Seed, **solving: Any
) -> Experiment:
    require_operator(op)
    truth = op.distinct("truth", truth)
    y = checked_measurements(op, _noisy(op.measure(truth), noise, rng), kind)
    require_kind("truth", truth, kind)
    return Experiment(truth, noise, recover(op, y, lam, kind, **solving))


def _noisy(y: Array, noise: float, rng: Seed) -> Array:
    if number("noise", noise) < 0:
        raise ValueError(f"noise is a norm, so it must be 0 or more, not {noise:g}.")
    direction = generator(rng).standard_normal(len(y) * (1 + np.iscomplexobj(y))).view(y.dtype)
    return y + noise / np.linalg.norm(direction) * direction
