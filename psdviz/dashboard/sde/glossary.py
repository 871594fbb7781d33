"""The words of the SDE lab's controls for the library's."""

import re

GLOSSARY = {
    "t_end": "the end time",
    "tol": "the tolerance",
    "eta": "η",
    "f is undefined": "the payoff is undefined",
    "domain": "the centres’ span",
    "sigma": "σ",
    "The sigma": "σ",
    "weights": "the weights",
    "m needs": "the model needs",
    "use a Point": "start from a point",
    "a Normal": "a normal law",
    "a Point": "a point",
    "Use solve for": "The Solution view has",
    "Compare with simulate": "Compare with the Paths and tails view",
    "Use more steps; if that does not help, the": "The",
    # By hand, the lab chooses the solver itself.
    'windows, use solver="auto"': "windows",
    "Shorten t_end, or give more steps by hand": "Shorten the end time",
    "Give one drift per axis": "Choose 2-D for y",
    "leave them to be chosen": "choose Automatic",
    "Add walls=[Absorbing(…)]": "Add one under Walls",
}
_WALLS_IN_PYTHON = re.compile(r"with walls=\[Reflecting\(.*?\)\] or walls=\[Absorbing\(.*?\)\]")


def without_code(message: str) -> str:
    """The library shows the walls to add as Python, with numbers that no glossary could list."""
    return _WALLS_IN_PYTHON.sub("with a reflecting or an absorbing wall under Walls", message)
