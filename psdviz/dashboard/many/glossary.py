"""The words of this lab's controls for the library's."""

from psdviz.dashboard.sde import glossary

GLOSSARY = glossary.GLOSSARY | {
    "that tol =": "that a tolerance of",
    "add noise, or use simulate": "or add noise",
    "stationary needs": "this view needs",
    "Use simulate": "Trust the simulated paths instead",
}
