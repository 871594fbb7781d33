"""The rule by which both the grid solver's steps and the models' windows find their length."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class StepController:
    """For an error that grows as the length to the power `order`."""

    order: float
    # The next length aims this far under the longest that should pass, since a rejection wastes all its work.
    safety: float
    # The error's law holds only near the last length, so one change stays between these factors.
    least_factor: float
    greatest_factor: float

    def factor(self, excess: float) -> float:
        """What to multiply a length by, if its error was `excess` times the allowed one."""
        ideal = self.safety * max(excess, 1e-9) ** (-1 / self.order)
        return float(np.clip(ideal, self.least_factor, self.greatest_factor))
