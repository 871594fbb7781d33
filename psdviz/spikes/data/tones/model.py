"""Tones as terms to refit."""

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.model import LARGEST_TERM, Model, Terms
from psdviz.spikes.data.fitting.noise import Gaussian
from psdviz.spikes.measure import Spikes
from psdviz.spikes.operators.tones import Tones

SLOWEST = 0.05  # Cycles in the record. A real tone that is slower is a drift, or the constant itself.
SAME = 0.05  # The Fisher–Rao distance within which a spike is the mirror image of another.


class Sinusoids(Model):
    """Places are frequencies, and sizes the two parts of a phasor at the operator's origin of time.

    Complex data are held as their real parts, followed by their imaginary ones.
    """

    def __init__(self, op: Tones, y: Array, sigma: Array, level: complex, wraps: bool) -> None:
        self.op, self.is_complex = op, np.iscomplexobj(y)
        self.y, self.unit = self.parts(y - level), 1 / op.scale[0]
        self.noise = Gaussian.of(
            self.parts(y), np.resize(sigma, len(self.y)), self.parts(np.full_like(y, level))
        )
        self.basis = self.parts(np.outer([1, 1j][: 1 + self.is_complex], np.ones(len(y))))
        self.largest = LARGEST_TERM * np.abs(self.y).max() or np.inf
        if self.is_complex:
            self.limits = op.domain + wraps * self.unit * np.array([-2, 2])
        else:
            self.limits = np.array([[SLOWEST / np.ptp(op.t), op.domain[0, 1]]])

    def parts(self, values: Array) -> Array:
        return np.concatenate([values.real, values.imag], axis=-1) if self.is_complex else values.real

    def atoms(self, places: Array, shared: Array) -> Array:
        waves = self._waves(places)
        return self.parts(np.stack([waves, 1j * waves], axis=1))

    def slopes(self, terms: Terms) -> Array:
        turned = (terms.sizes @ [1j, -1])[:, None] * self._waves(terms.places)
        return self.parts(turned * self.op.frequencies.T)[:, None]

    def places(self, spikes: Spikes) -> Array:
        if self.is_complex:
            return spikes.positions
        folded = np.sort(np.abs(spikes.positions[:, 0]))
        return folded[np.diff(folded, prepend=-np.inf) > SAME * self.unit, None]

    def spikes(self, terms: Terms) -> Spikes:
        amplitudes = terms.sizes @ [1, 1j] * np.sqrt(self.op.m)
        if self.is_complex:
            return Spikes(terms.places, amplitudes)
        return Spikes(np.r_[-terms.places, terms.places], np.r_[amplitudes.conj(), amplitudes] / 2)

    def _waves(self, places: Array) -> Array:
        return np.exp(1j * places * self.op.frequencies.T)
