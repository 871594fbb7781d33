"""Off-the-grid recovery of spikes, with dual certificates and the Fisher–Rao geometry.

After Poon, Keriven and Peyré, "Support Localization and the Fisher Metric for off-the-grid Sparse
Regularization" (AISTATS 2019).
"""

from psdviz.spikes import studies
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.decay import fit_decay
from psdviz.spikes.data.decay_fit import DecayFit
from psdviz.spikes.data.examples import simulated_data
from psdviz.spikes.data.mixture import fit_mixture
from psdviz.spikes.data.mixture_fit import MixtureFit
from psdviz.spikes.experiments import Experiment, experiment
from psdviz.spikes.interpolation import precertificate
from psdviz.spikes.kernel_constants import admissibility
from psdviz.spikes.layouts import layout
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.fourier import Fejer, GaussianFourier, MixtureSketch
from psdviz.spikes.operators.laplace import Laplace
from psdviz.spikes.scoring import score
from psdviz.spikes.solver import Recovery, blasso, blasso_path, largest_lambda

__all__ = [
    "Certificate",
    "DecayFit",
    "Experiment",
    "Fejer",
    "GaussianFourier",
    "Laplace",
    "MixtureFit",
    "MixtureSketch",
    "Operator",
    "Recovery",
    "Spikes",
    "admissibility",
    "blasso",
    "blasso_path",
    "experiment",
    "fit_decay",
    "fit_mixture",
    "largest_lambda",
    "layout",
    "precertificate",
    "score",
    "simulated_data",
    "studies",
]
