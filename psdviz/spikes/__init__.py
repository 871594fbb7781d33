"""Off-the-grid recovery of spikes, with dual certificates and the Fisher–Rao geometry.

After Poon, Keriven and Peyré, "Support Localization and the Fisher Metric for off-the-grid Sparse
Regularization" (AISTATS 2019).
"""

from psdviz.spikes import studies
from psdviz.spikes.certificate import Certificate
from psdviz.spikes.data.decays.fit import fit_decay
from psdviz.spikes.data.decays.result import DecayFit
from psdviz.spikes.data.examples import simulated_data
from psdviz.spikes.data.mixtures.fit import fit_mixture
from psdviz.spikes.data.mixtures.result import MixtureFit
from psdviz.spikes.data.peaks.fit import fit_peaks
from psdviz.spikes.data.peaks.result import PeakFit
from psdviz.spikes.data.tones.fit import fit_tones
from psdviz.spikes.data.tones.result import ToneFit
from psdviz.spikes.experiments import Experiment, experiment
from psdviz.spikes.interpolation import precertificate
from psdviz.spikes.kernel_constants import admissibility
from psdviz.spikes.layouts import layout
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.base import Operator
from psdviz.spikes.operators.blur import Blur
from psdviz.spikes.operators.damped_tones import DampedTones
from psdviz.spikes.operators.fourier import Fejer, GaussianFourier, MixtureSketch
from psdviz.spikes.operators.laplace import Laplace
from psdviz.spikes.operators.tones import Tones
from psdviz.spikes.operators.variable_blur import VariableBlur
from psdviz.spikes.scoring import score
from psdviz.spikes.solver import Recovery, blasso, blasso_path, largest_lambda

__all__ = [
    "Blur",
    "Certificate",
    "DampedTones",
    "DecayFit",
    "Experiment",
    "Fejer",
    "GaussianFourier",
    "Laplace",
    "MixtureFit",
    "MixtureSketch",
    "Operator",
    "PeakFit",
    "Recovery",
    "Spikes",
    "ToneFit",
    "Tones",
    "VariableBlur",
    "admissibility",
    "blasso",
    "blasso_path",
    "experiment",
    "fit_decay",
    "fit_mixture",
    "fit_peaks",
    "fit_tones",
    "largest_lambda",
    "layout",
    "precertificate",
    "score",
    "simulated_data",
    "studies",
]
