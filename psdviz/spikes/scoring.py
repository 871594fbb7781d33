"""How well recovered spikes match the true ones."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm
from scipy.optimize import linear_sum_assignment

from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.base import Operator, require_operator

MATCH_DISTANCE = 0.5  # Half a peak's width: any farther, and it is a different spike.
MATCH_ANGLE = np.pi / 4  # Complex signs never agree exactly under noise.


@dataclass(frozen=True, repr=False)
class Score:
    """How near recovered spikes are to the true ones, which are paired by least total Fisher–Rao distance.

    Attributes
    ----------
    found, expected : int
        The numbers of recovered and of true spikes.
    signs_match : bool
        Whether every true spike has a partner of its sign.
    amplitude_error : float
        ‖a − a₀‖, with unpaired spikes counted in full.
    position_error : float
        The paper's d_H(X, X₀), the root of the pairs' summed squared distances.
    exact : bool
        Whether there are as many spikes as in the truth, with its signs, each within 0.5 of its partner.
    """

    found: int
    expected: int
    signs_match: bool
    amplitude_error: float
    position_error: float
    exact: bool

    def __repr__(self) -> str:
        return (
            f"Score({'exact' if self.exact else 'not exact'}, {self.found} spikes for {self.expected}, "
            f"amplitude_error={self.amplitude_error:.2g}, position_error={self.position_error:.2g})"
        )


def score(op: Operator, truth: Spikes, found: Spikes) -> Score:
    """Compare recovered spikes with the true ones, after pairing them by least total Fisher–Rao distance.

    Parameters
    ----------
    op : Operator
        Gives the distance.
    truth, found : Spikes
        The true spikes, and the recovered ones.

    Returns
    -------
    Score
        `expected` and `found` count the spikes. `signs_match` says that every true spike has a partner of
        its sign, and `exact` that also none is left over and each is within 0.5 of its partner.
        `amplitude_error` is ‖a − a₀‖, with unpaired spikes counted in full, and `position_error` the root
        of the pairs' summed squared distances.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, Spikes, score
    >>> match = score(Fejer(30), Spikes([0.2, 0.7], [1, -1]), Spikes([0.201, 0.7], [0.9, -1]))
    >>> match.exact, round(match.amplitude_error, 3)
    (True, 0.1)
    """
    require_operator(op)
    truth, found = op.distinct("truth", truth), op.distinct("found", found)
    distances = op.distances(op.locate("truth", truth), op.locate("found", found))
    rows, columns = linear_sum_assignment(distances)
    true, paired, apart = truth.amplitudes[rows], found.amplitudes[columns], distances[rows, columns]
    errors = np.r_[paired - true, np.delete(truth.amplitudes, rows), np.delete(found.amplitudes, columns)]
    signs_match = len(rows) == len(truth) and bool((np.abs(np.angle(paired / true)) < MATCH_ANGLE).all())
    exact = signs_match and len(found) == len(truth) and bool((apart <= MATCH_DISTANCE).all())
    position_error = np.inf if len(truth) and not len(found) else norm(apart)
    return Score(len(found), len(truth), signs_match, float(norm(errors)), float(position_error), exact)
