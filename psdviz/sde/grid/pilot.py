"""A finished pilot, which gives its density on any mesh at any time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from psdviz._core.checks import Array
from psdviz.sde.grid.adaptation import BOOSTS, Mesh, transfer
from psdviz.sde.grid.densities import marginals, spacing
from psdviz.sde.grid.frame import Frame
from psdviz.sde.grid.stencil import Stencil
from psdviz.sde.grid.steppers.step import blend


@dataclass(frozen=True)
class Slab:
    """One accepted step: the density at its nodes."""

    mesh: Mesh
    values: Array

    def weights(self, times: Array) -> Array:
        return blend((times - self.mesh.frame.start) / self.mesh.frame.span)

    def at(self, times: Array) -> Array:
        return (self.weights(times) @ self.values.reshape(len(self.values), -1)).reshape(
            -1, *self.values.shape[1:]
        )

    @cached_property
    def _cdfs(self) -> list[Array]:
        """At each cell's right face, to fourth order."""
        return [
            np.cumsum(mass, axis=1) + np.diff(mass, axis=1, append=0) / 24
            for mass in marginals(self.values, self.mesh.grids)
        ]

    def quantiles(self, times: Array, levels: Array) -> Array:
        """Shape (k, d, levels), in the user's units."""
        result, weights = np.empty((len(times), len(self.mesh.grids), len(levels))), self.weights(times)
        for axis, grid in enumerate(self.mesh.grids):
            # Normal scores are nearly straight in u, which makes interpolation accurate in the tails.
            scores = ndtri(
                np.maximum.accumulate(np.clip(weights @ self._cdfs[axis], 1e-15, 1 - 1e-15), axis=1)
            )
            u = np.array([np.interp(ndtri(levels), row, grid) for row in scores]) + spacing(grid) / 2
            result[:, axis] = self.mesh.frame.to_state(axis, u, times[:, None])
        return result


@dataclass(frozen=True)
class Track:
    """The course of one part of the start. `shortfall` is error that it could not avoid."""

    slabs: Sequence[Slab]
    shortfall: float

    @cached_property
    def starts(self) -> Array:
        return np.array([slab.mesh.frame.start for slab in self.slabs])

    def split(self, times: Array) -> Iterator[tuple[Slab, Array]]:
        """Increasing times, grouped by slab."""
        index = np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)
        for slab in dict.fromkeys(index.tolist()):
            yield self.slabs[slab], times[index == slab]


@dataclass(frozen=True)
class Pilot:
    weights: Array
    tracks: Sequence[Track]
    rule: Stencil
    accuracy: float

    @property
    def shortfall(self) -> float:
        return float(self.weights @ [track.shortfall for track in self.tracks])

    @property
    def template(self) -> Frame:
        """A frame of the kind that suits the whole law."""
        frames = [track.slabs[0].mesh.frame for track in self.tracks]
        return replace(frames[0], stretched=any(frame.stretched for frame in frames), boost=0.0)

    @cached_property
    def breaks(self) -> Array:
        """The times at which steps begin; they crowd where the law changes fast."""
        return np.unique(np.concatenate([track.starts for track in self.tracks]))

    def sample(self, mesh: Mesh, times: Array) -> Array:
        """The density of the mesh's u at increasing times, shape (k, n₁, …, n_d)."""
        total = np.zeros((len(times), *map(len, mesh.grids)))
        for weight, track in zip(self.weights, self.tracks, strict=True):
            parts = [transfer(slab.at(t), slab.mesh, mesh, t, self.rule) for slab, t in track.split(times)]
            total += weight * np.concatenate(parts)
        return total

    def spans(self, times: Array, tails: Sequence[float]) -> Array:
        """Intervals (tails, k, d, 2) that leave at most each tail's probability on either side."""
        ends = []
        for weight, track in zip(self.weights, self.tracks, strict=True):
            shares = np.minimum(np.array(tails) / (weight * len(self.tracks)), 0.3)
            levels = np.column_stack([shares, 1 - shares]).ravel()
            ends.append(np.concatenate([slab.quantiles(t, levels) for slab, t in track.split(times)]))
        hull = np.stack([np.min(ends, axis=0)[..., ::2], np.max(ends, axis=0)[..., 1::2]], axis=-1)
        return np.moveaxis(hull, 2, 0)

    def core(self, t: float) -> Frame:
        """A frozen frame whose core covers what the pilot's grids resolve most finely at time t."""
        frames = [next(track.split(np.array([t])))[0].mesh.frame.frozen(t) for track in self.tracks]
        ends = np.array([frame.centre + np.exp(frame.log_scale) * [-1, 1] for frame in frames])
        low, high = ends[..., :1].min(axis=0), ends[..., 1:].max(axis=0)
        # Several parts mean several peaks in the core.
        boost = max(*(frame.boost for frame in frames), BOOSTS[2] * (len(frames) > 1 and len(low) == 1))
        return replace(
            self.template, centre=(low + high) / 2, log_scale=np.log((high - low) / 2), boost=boost
        )
