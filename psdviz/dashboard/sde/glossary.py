"""The words of the SDE lab's controls for the library's."""

GLOSSARY = {
    "t_end": "the end time",
    "tol": "the tolerance",
    "eta": "η",
    "domain": "the centres’ span",
    "sigma": "σ",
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
    "Give one drift per axis": "Choose 2-D for y",
    "leave them to be chosen": "choose Automatic",
}
