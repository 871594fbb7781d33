"""The words of the SDE labs' controls for the library's."""

from psdviz._core.messages import worded
from psdviz.sde.errors import COMPARE, NORMAL_START, SIMULATE, SOLVE

# By the key of each term that an error or a result's advice may hold.
GLOSSARY = {
    "t_end": "the end time",
    "tol": "the tolerance",
    "eta": "η",
    "domain": "the centres’ span",
    "sigma": "σ",
    "f": "the payoff",
    "weights": "the weights",
    "model": "the model",
    "stationary": "this view",
    "a Point": "a point",
    "the drift, at any step": "the drift",
    SOLVE: "the Solution view has the law at a given time",
    SIMULATE: "",
    COMPARE: "compare with the Paths and tails view",
    NORMAL_START: "start from a normal law",
    "use a Point": "start from a point",
    "solve for exits": "the Solution view has the exits up to a given time",
    "give one drift per axis": "choose 2-D for y",
    'use solver="auto"': "",  # by hand, the lab chooses the solver itself
    "give more steps by hand": "",
    "leave them to be chosen": "choose Automatic",
    "Use simulate": "trust the simulated paths instead",
    "add an absorbing wall": "add one under Walls",
    "choose a wall": "say what happens there, with a reflecting or an absorbing wall under Walls",
}


def in_words(said: ValueError | str) -> str:
    """An error, or a result's advice, in the words of the controls."""
    return worded(said, GLOSSARY)


def as_clause(message: str) -> str:
    words = in_words(message)
    return words[:1].lower() + words[1:]
