"""A decay as terms to refit: at the samples, through a response, or in the few dimensions that rates span."""

from dataclasses import replace

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.decays.exponentials import Exponentials
from psdviz.spikes.data.decays.response import Response
from psdviz.spikes.data.fitting.model import LARGEST_TERM, Model, Terms
from psdviz.spikes.data.fitting.noise import Gaussian, Noise
from psdviz.spikes.measure import Spikes

LOG_STEP = 1e-5  # For a central difference in the log rate.


class Decays(Model):
    """Places are log rates, and sizes the terms' values at the first sample."""

    unit = 2.0

    def __init__(
        self, op: Exponentials, elapsed: Array, y: Array, noise: Noise, offset: bool, kind: str
    ) -> None:
        self.op, self.elapsed, self.y, self.noise = op, elapsed, y, noise
        self.basis, self.limits = np.ones((int(offset), len(y))), np.log(op.domain)
        self.positive = kind == "positive"
        self.largest = LARGEST_TERM * (np.ptp(y) if offset else np.abs(y).max()) or np.inf

    def atoms(self, places: Array, shared: Array) -> Array:
        return np.exp(-np.minimum(np.exp(places) * self.elapsed, 300))[:, None]

    def slopes(self, terms: Terms) -> Array:
        factors = -terms.sizes * np.exp(terms.places) * self.elapsed
        return factors[:, None] * self.atoms(terms.places, terms.shared)

    def places(self, spikes: Spikes) -> Array:
        return np.log(spikes.positions)

    def spikes(self, terms: Terms) -> Spikes:
        norms = np.linalg.norm(self.op.curve(terms.places[:, 0]), axis=1)
        return Spikes(np.exp(terms.places), terms.sizes[:, 0] * norms)


class ConvolvedDecays(Decays):
    """Sizes are roughly the terms' highest values. The shared unknown is the shift, in response widths."""

    def __init__(self, plain: Decays, response: Response, shift: float) -> None:
        kind = "positive" if plain.positive else "real"
        super().__init__(plain.op, plain.elapsed, plain.y, plain.noise, bool(len(plain.basis)), kind)
        self.response, self.shared = response, np.array([shift / response.width])
        self.shared_limits = np.array([[-0.5, 0.5]]) * plain.elapsed.max() / response.width

    def atoms(self, places: Array, shared: Array) -> Array:
        return peaked(self.response, np.exp(places[:, 0]), shared[0] * self.response.width)[:, None]

    def slopes(self, terms: Terms) -> Array:
        ahead, behind = (self.atoms(terms.places + step, terms.shared) for step in (LOG_STEP, -LOG_STEP))
        return terms.sizes[:, :, None] * (ahead - behind) / (2 * LOG_STEP)


def peaked(response: Response, rates: Array, shift: float) -> Array:
    """The decays (k, n) through the response, each with a highest value near 1."""
    return response.curves(rates, shift) / response.heights(rates)[:, None]


class ProjectedDecays(Model):
    """The same fit as `Decays` under Gaussian noise, at a cost that does not grow with the samples."""

    def __init__(self, exact: Decays, noise: Gaussian) -> None:
        self.op = op = exact.op
        self.exact = exact
        self.y, self.limits, self.basis = op.y, op.box, np.zeros((0, op.m))
        samples = noise.samples - len(exact.basis)
        self.noise = replace(noise, pilot=np.ones(op.m), samples=samples, outside=op.outside)
        self.positive, self.largest = exact.positive, LARGEST_TERM * float(np.linalg.norm(op.y)) or np.inf

    def atoms(self, places: Array, shared: Array) -> Array:
        return self.op.values(places)[:, None]

    def slopes(self, terms: Terms) -> Array:
        return terms.sizes[:, :, None] * self.op.jet(terms.places)[1]

    def giants(self, terms: Terms) -> int:
        norms = np.linalg.norm(self.op.curve(np.log(self.op.positions(terms.places))[:, 0]), axis=1)
        return self.exact.giants(replace(terms, sizes=terms.sizes / norms[:, None]))

    def places(self, spikes: Spikes) -> Array:
        return self.op.to_chart(spikes.positions)

    def spikes(self, terms: Terms) -> Spikes:
        return Spikes(self.op.positions(terms.places), terms.sizes[:, 0])
