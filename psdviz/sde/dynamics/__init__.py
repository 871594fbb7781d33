"""The generator's other faces: its spectrum, and its backward equation."""

from psdviz.sde.dynamics.bridges import Bridge, bridge
from psdviz.sde.dynamics.correlation import Autocorrelation, autocorrelation
from psdviz.sde.dynamics.expectations import Expectation, feynman_kac
from psdviz.sde.dynamics.modes import Modes, relaxation_modes

__all__ = [
    "Autocorrelation",
    "Bridge",
    "Expectation",
    "Modes",
    "autocorrelation",
    "bridge",
    "feynman_kac",
    "relaxation_modes",
]
