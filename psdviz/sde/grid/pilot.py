"""A finished grid solution, which gives its density on any mesh at any time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.grid.adaptation import MAGNIFICATIONS
from psdviz.sde.grid.densities import marginals
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.mesh import Mesh, quantiles, transfer
from psdviz.sde.grid.stencil import Stencil
from psdviz.sde.grid.steppers.base import blend


@dataclass(frozen=True)
class AcceptedStep:
    """The density at the nodes of one time step."""

    mesh: Mesh
    values: Array

    def at(self, times: Array) -> Array:
        flat = self._weights(times) @ self.values.reshape(len(self.values), -1)
        return flat.reshape(len(times), *self.values.shape[1:])

    def quantiles(self, times: Array, levels: Array) -> Array:
        weights = self._weights(times)
        return quantiles([weights @ masses for masses in self._marginals], self.mesh, times, levels)

    def _weights(self, times: Array) -> Array:
        return blend((times - self.mesh.frame.start) / self.mesh.frame.span)

    @cached_property
    def _marginals(self) -> list[Array]:
        return marginals(self.values, self.mesh.grids)


@dataclass(frozen=True)
class Shortfall:
    """Error that the grid solver knows of and could not avoid, with the remedy if its cause is known."""

    error: float = 0.0
    remedy: str = ""

    def at_least(self, error: float, remedy: str = "") -> "Shortfall":
        return Shortfall(float(error), remedy or self.remedy) if error > self.error else self

    def plus(self, error: float) -> "Shortfall":
        return replace(self, error=self.error + error)


@dataclass(frozen=True)
class History:
    """The law from one part of the start."""

    steps: Sequence[AcceptedStep]
    shortfall: Shortfall
    # The times at which the equation jumps.
    jumps: Sequence[float]
    # None where nothing absorbs.
    hazard: Hazard | None = None
    # When the solver stopped following survivors that had become too few to matter.
    given_up: float = np.inf

    @cached_property
    def starts(self) -> Array:
        return np.array([step.mesh.frame.start for step in self.steps])

    def split(self, times: Array) -> Iterator[tuple[AcceptedStep, Array]]:
        """Increasing times, grouped by the step that they fall in."""
        index = np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)
        for step in dict.fromkeys(index.tolist()):
            yield self.steps[step], times[index == step]


@dataclass(frozen=True)
class Pilot:
    """A mixture of `histories`, each followed to a local error of `accuracy`."""

    weights: Array
    histories: Sequence[History]
    stencil: Stencil
    accuracy: float
    # The tail probability at which its grids end.
    edge: float
    # The coarser solution that checks it.
    twin: "Pilot | None" = None

    @property
    def shortfall(self) -> float:
        return float(self.weights @ [history.shortfall.error for history in self.histories])

    @property
    def remedy(self) -> str:
        return max((history.shortfall for history in self.histories), key=lambda one: one.error).remedy

    @property
    def template(self) -> Frame:
        """A frame of the kind that suits the whole law."""
        frames = [history.steps[0].mesh.frame for history in self.histories]
        return replace(frames[0], stretched=any(frame.stretched for frame in frames), magnification=0.0)

    @cached_property
    def breaks(self) -> Array:
        """The times at which steps begin; they crowd where the law changes fast."""
        return np.unique(np.concatenate([history.starts for history in self.histories]))

    def parts(self) -> list["Pilot"]:
        return [replace(self, weights=np.ones(1), histories=[history]) for history in self.histories]

    def shares(self, times: Array) -> Array:
        """Of the survivors, those (histories, k) from each part of the start."""
        if len(self.histories) == 1:
            return np.ones((1, len(times)))
        logs = [one.hazard.log_survival(times) if one.hazard else 0 * times for one in self.histories]
        return special.softmax(np.log(self.weights)[:, None] + logs, axis=0)

    def sample(self, mesh: Mesh, times: Array) -> Array:
        """The density of the mesh's u at increasing times, shape (k, n₁, …, n_d)."""
        total = np.zeros((len(times), *mesh.shape))
        places = [mesh.places(axis, times[:, None]) for axis in range(len(mesh.grids))]
        for shares, history in zip(self.shares(times), self.histories, strict=True):
            parts, done = [], 0
            for step, t in history.split(times):
                own, done = [one[:, done : done + len(t)] for one in places], done + len(t)
                parts.append(transfer(step.at(t), step.mesh, mesh, t, self.stencil, own))
            total += (shares * np.concatenate(parts).T).T
        return total

    def spans(self, times: Array, tails: Sequence[float]) -> Array:
        """Intervals (tails, k, d, 2) that leave at most each tail's probability on either side."""
        ends = []
        for weight, history in zip(self.shares(times).max(axis=1) + 1e-300, self.histories, strict=True):
            shares = np.minimum(np.array(tails) / (weight * len(self.histories)), 0.3)
            levels = np.column_stack([shares, 1 - shares]).ravel()
            ends.append(np.concatenate([step.quantiles(t, levels) for step, t in history.split(times)]))
        hull = np.stack([np.min(ends, axis=0)[..., ::2], np.max(ends, axis=0)[..., 1::2]], axis=-1)
        return np.moveaxis(hull, 2, 0)

    def core(self, t: float) -> Frame:
        """A frozen frame whose core covers what the grids resolve most finely at time t."""
        frames = [next(history.split(np.array([t])))[0].mesh.frame.frozen(t) for history in self.histories]
        ends = np.array([frame.centre + np.exp(frame.log_scale) * [-1, 1] for frame in frames])
        low, high = ends[..., :1].min(axis=0), ends[..., 1:].max(axis=0)
        # Several parts mean several peaks in the core, which need room.
        least = MAGNIFICATIONS[2] * (len(frames) > 1 and len(low) == 1)
        return replace(
            self.template,
            centre=(low + high) / 2,
            log_scale=np.log((high - low) / 2),
            magnification=max(least, *(frame.magnification for frame in frames)),
        )
