"""How much more an error counts in a tail than in the bulk.

`tol` alone would let a grid stop at a tail probability of about `tol`, but moments and rare events lie
beyond.
"""

from dataclasses import dataclass

import numpy as np

from psdviz._core.checks import Array

# An error counts as a power of the inverse tail probability, from this probability outwards.
ONSET, POWER = 0.03, 0.6


def tail_probabilities(masses: Array) -> Array:
    """For marginals (k, n), the probability from each cell to its nearer end."""
    sizes = np.abs(masses)
    return np.minimum(np.cumsum(sizes, axis=-1), np.cumsum(sizes[..., ::-1], axis=-1)[..., ::-1])


@dataclass(frozen=True)
class TailEmphasis:
    """`most` is the weight at the grid's edge. With 1, tails count like the bulk."""

    most: float = 1.0

    def weights(self, masses: Array) -> Array:
        """For each cell of the marginals (k, n), by the time at which it is nearest to the bulk."""
        return np.clip((ONSET / (tail_probabilities(masses).max(axis=0) + 1e-300)) ** POWER, 1, self.most)
