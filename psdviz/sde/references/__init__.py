"""What a solution is checked against: closed forms, plain grid solutions and simulated paths.

None of them discretises the equation as the pilot or the fit does.
"""

from psdviz.sde.references.choose import Reference, reference
from psdviz.sde.references.paths import Paths, simulate

__all__ = ["Paths", "Reference", "reference", "simulate"]
