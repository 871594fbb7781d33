"""A finished grid solution, which gives its density on any mesh at any time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.sde.equation.problem import Problem
from psdviz.sde.grid.adaptation import MAGNIFICATIONS
from psdviz.sde.grid.exits import exit_table
from psdviz.sde.grid.hazard import Hazard
from psdviz.sde.grid.steppers.base import blend
from psdviz.sde.meshes.densities import cdf_distance_on, marginals
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.meshes.mesh import Mesh, quantiles, transfer
from psdviz.sde.meshes.stencil import Stencil
from psdviz.sde.pilot import Pilot
from psdviz.sde.results.exits import FEW_SURVIVORS, ExitTable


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


@dataclass
class History:
    """The law from one part of the start."""

    steps: list[AcceptedStep] = field(default_factory=list)
    bytes: int = 0
    # Error that the solver knows of and could not avoid, with the remedy if its cause is known.
    unresolved: float = 0.0
    remedy: str = ""
    # The mass that has left for infinity, or for an end that has no wall.
    escaped: float = 0.0
    discontinuities: list[float] = field(default_factory=list)
    # None where nothing absorbs.
    hazard: Hazard | None = None
    # When the solver stopped following survivors that had become too few to matter.
    given_up: float = np.inf

    def add(self, step: AcceptedStep) -> None:
        self.steps.append(step)
        self.bytes += step.values.nbytes

    def leave_unresolved(self, error: float, remedy: str = "") -> None:
        """An error in the survivors' law counts for less once `tol` no longer covers them."""
        error *= min(np.exp(self.hazard.log_survivors) / FEW_SURVIVORS, 1.0) if self.hazard else 1.0
        if error > self.unresolved:
            self.unresolved, self.remedy = float(error), remedy or self.remedy

    @cached_property
    def starts(self) -> Array:
        return np.array([step.mesh.frame.start for step in self.steps])

    def split(self, times: Array) -> Iterator[tuple[AcceptedStep, Array]]:
        """Increasing times, grouped by the step that they fall in."""
        index = np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)
        for step in dict.fromkeys(index.tolist()):
            yield self.steps[step], times[index == step]


@dataclass(frozen=True)
class GridPilot(Pilot):
    """A mixture of `histories`, each followed to a local error of `accuracy`."""

    problem: Problem
    weights: Array
    histories: Sequence[History]
    stencil: Stencil
    accuracy: float
    edge: float
    twin: "GridPilot | None" = None

    @property
    def unresolved(self) -> float:
        return float(self.weights @ [history.unresolved + history.escaped for history in self.histories])

    @property
    def remedy(self) -> str:
        return max(self.histories, key=lambda history: history.unresolved).remedy

    @property
    def template(self) -> Frame:
        frames = [history.steps[0].mesh.frame for history in self.histories]
        return replace(frames[0], stretched=any(frame.stretched for frame in frames), magnification=0.0)

    @cached_property
    def breaks(self) -> Array:
        return np.unique(np.concatenate([history.starts for history in self.histories]))

    @property
    def discontinuities(self) -> Sequence[float]:
        return self.histories[0].discontinuities

    @property
    def horizon(self) -> float:
        last = max(history.given_up for history in self.histories)
        return last if self.problem.t_min < last < self.problem.t_end else self.problem.t_end

    @cached_property
    def exits(self) -> ExitTable | None:
        hazards = [history.hazard for history in self.histories if history.hazard]
        return exit_table(hazards, self.weights, self.problem.t_end) if hazards else None

    def parts(self) -> list[Any]:
        return [replace(self, weights=np.ones(1), histories=[history]) for history in self.histories]

    def distance(self, coarser: "GridPilot") -> float:
        """In the exits, and in the law for as long as `tol` covers it."""
        until = self.covered_until
        shares = self.shares(np.linspace(0, until, 20)).max(axis=1)
        in_law = sum(
            share * max(self._gaps(history, twin, until), default=0.0)
            for share, history, twin in zip(shares, self.histories, coarser.parts(), strict=True)
        )
        return max(in_law, self.exits.distance(coarser.exits) if self.exits and coarser.exits else 0.0)

    def late_errors(self, times: Array) -> Array:
        errors = np.zeros(len(times))
        twins = self.twin.parts() if self.twin else [None] * len(self.histories)
        for shares, history, twin in zip(self.shares(times), self.histories, twins, strict=True):
            gaps = self._gaps(history, twin, self.horizon) if twin else []
            worst = np.maximum.accumulate(np.nan_to_num(gaps or [0.0], nan=1.0))
            steps = np.clip(np.searchsorted(history.starts, times) - 1, 0, len(worst) - 1)
            errors += shares * np.where(times > history.given_up, 1.0, np.take(worst, steps) / 2)
        return errors

    def _gaps(self, history: History, twin: "GridPilot", until: float) -> list[float]:
        """The CDF distance to the twin in each step."""
        gaps, t_min = [], self.problem.t_min
        for step in history.steps[: int(np.searchsorted(history.starts, until))]:
            times = step.mesh.frame.start + step.mesh.frame.span * np.array([0.4, 1.0])
            times = times.clip(t_min, max(until, t_min))
            # The twin may have closed a circle a little sooner.
            mesh, values = step.mesh.closed_up(times[-1], share=0.5), step.at(times)
            if mesh is not step.mesh:
                values = transfer(values, step.mesh, mesh, times, twin.stencil)
            gaps.append(cdf_distance_on(values - twin.sample(mesh, times), mesh.grids))
        return gaps

    def shares(self, times: Array) -> Array:
        """Of the survivors, those (histories, k) from each part of the start."""
        if len(self.histories) == 1:
            return np.ones((1, len(times)))
        logs = [one.hazard.log_survival(times) if one.hazard else 0 * times for one in self.histories]
        return special.softmax(np.log(self.weights)[:, None] + logs, axis=0)

    def sample(self, mesh: Mesh, times: Array) -> Array:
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
        ends = []
        for weight, history in zip(self.shares(times).max(axis=1) + 1e-300, self.histories, strict=True):
            shares = np.minimum(np.array(tails) / (weight * len(self.histories)), 0.3)
            levels = np.column_stack([shares, 1 - shares]).ravel()
            ends.append(np.concatenate([step.quantiles(t, levels) for step, t in history.split(times)]))
        hull = np.stack([np.min(ends, axis=0)[..., ::2], np.max(ends, axis=0)[..., 1::2]], axis=-1)
        return np.moveaxis(hull, 2, 0)

    def core(self, t: float) -> Frame:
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
