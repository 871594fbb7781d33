"""The words of the SDE labs' controls for the library's."""

from collections.abc import Mapping

from psdviz._core.messages import Message, worded
from psdviz.sde.errors import COMPARE, NORMAL_START, SHORTEN, SIMULATE, SOLVE

NAMES = {
    "t_end": "the end time",
    "tol": "the tolerance",
    "eta": "η",
    "domain": "the centres’ span",
    "sigma": "σ",
}
# By the key of each term that an error may hold.
GLOSSARY = NAMES | {
    "f": "the payoff",
    "weights": "the weights",
    "model": "the model",
    "stationary": "this view",
    "a Point": "a point",
    "a formula for sigma in several dimensions": "a formula for σ in several dimensions",
    "the drift, at any step": "the drift",
    SHORTEN: "shorten the end time",
    SOLVE: "the Solution view has the law at a given time",
    SIMULATE: "",
    COMPARE: "compare with the Paths and tails view",
    NORMAL_START: "start from a normal law",
    "use a Point": "start from a point",
    "solve for exits": "the Solution view has the exits up to a given time",
    "give sigma a value above 0": "give σ a value above 0",
    "give one drift per axis": "choose 2-D for y",
    "move domain onto the law": "move the centres’ span onto the law",
    "lower eta": "lower η",
    "add an absorbing wall": "add one under Walls",
    "choose a wall": "say what happens there, with a reflecting or an absorbing wall under Walls",
}
# A result's advice is plain text, as its file holds it. These are its phrases that no control can follow.
ADVICE = {
    ', use solver="auto"': "",  # by hand, the lab chooses the solver itself
    ", or give more steps by hand": "",
    "leave them to be chosen": "choose Automatic",
    "that tol =": "that a tolerance of",
    "a lower tol reaches": "a lower tolerance reaches",
    "a smaller tol.": "a smaller tolerance.",
    "Use simulate": "Trust the simulated paths instead",
}


def in_words(said: ValueError | str, glossary: Mapping[str, str] = GLOSSARY) -> str:
    """An error, or a result's advice, in the words of the controls."""
    text = str(said)
    if isinstance(text, Message):
        return worded(text, glossary)
    for phrase, words in ADVICE.items():
        text = text.replace(phrase, words)
    return " ".join(map(_named, text.split(" ")))


def _named(word: str) -> str:
    name = word.rstrip(".,:")
    return NAMES.get(name, name) + word[len(name) :]
