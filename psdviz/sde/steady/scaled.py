"""An equation in its own lengths, so that no threshold of a search depends on the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psdviz._core.checks import Array
from psdviz.sde.equation.sde import SDE

# The times that are tried, and the share of the drift's own time after which the spread is taken.
TIMES, FELT = 10.0 ** np.arange(-40, 40, 0.5), 0.5


def own_lengths(sde: SDE, x: Array, room: Array) -> Array:
    """How far the noise spreads a path from x on each axis, until the drift is felt or `room` is full."""
    noise, lengths = sde.noise_terms, np.zeros(sde.dim)
    diffusion = np.nan_to_num(noise.diffusion_at(x, 0.0))
    jumps = np.array([np.ptp(noise.landing_range(axis, x[[axis]], 0.16)) / 2 for axis in range(sde.dim)])
    with np.errstate(all="ignore"):
        for t in TIMES:
            steps = np.maximum(lengths, 1e-7 * np.abs(x) + 1e-100)
            drifts = sde.drift_at(x + np.vstack([0 * x, np.diag(steps)]))
            flow = np.eye(sde.dim) + t * (slopes := np.nan_to_num((drifts[1:] - drifts[0]).T / steps))
            if t * np.abs(np.linalg.eigvals(slopes)).max() > FELT or (lengths >= room).all():
                break
            lengths = np.sqrt(t * (diffusion + flow @ diffusion @ flow.T).diagonal()) + noise.jump_width(t)
            lengths = np.minimum(lengths, room)
        else:
            lengths = np.where(lengths < room, 0, lengths)  # Nothing in the equation gives them.
    lengths = np.minimum(np.maximum(lengths, jumps), room)
    return np.where(lengths > 0, lengths, np.minimum(0.1 * (np.abs(x).max() or 1.0), room))


@dataclass(frozen=True)
class Scaled:
    """In z = (x − centre) / lengths. Outside the `box` (d, 2) of x, the drift pulls back into it."""

    sde: SDE
    centre: Array
    lengths: Array
    box: Array

    def to_state(self, z: Array) -> Array:
        return self.centre + self.lengths * z

    def drift(self, z: Array) -> Array:
        x = self.to_state(np.nan_to_num(z))
        inside = x.clip(*self.box.T)
        drift = self.sde.drift_at(inside) - (self._pull * (x - inside) if np.isfinite(self.box).any() else 0)
        return np.nan_to_num(drift / self.lengths, posinf=1e150, neginf=-1e150)

    def jacobians(self, z: Array) -> Array:
        steps = 1e-4 + 1e-11 * np.abs(z + self.centre / self.lengths)
        columns = [self.drift(z + steps * way) - self.drift(z - steps * way) for way in np.eye(self.sde.dim)]
        return np.stack(columns, axis=2) / (2 * steps[:, None])

    def diffusion(self, z: Array) -> Array:
        """At one point. Jumps count by how fast they spread a path."""
        x, noise = self.to_state(z).clip(*self.box.T), self.sde.noise_terms
        jumping = noise.spreading_rate(x, 0.0, self.lengths.min()) * np.eye(len(x)) / len(x)
        return noise.diffusion_at(x, 0.0) / np.outer(self.lengths, self.lengths) + jumping

    @cached_property
    def _pull(self) -> float:
        dim = self.sde.dim
        near = self.to_state(np.vstack([np.eye(dim), -np.eye(dim)])).clip(*self.box.T)
        return float(
            10
            * (
                np.abs(self.sde.drift_at(near)) / self.lengths + self.diffusion(np.zeros(dim)).diagonal()
            ).max()
        )
