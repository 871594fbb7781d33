"""A reference in several dimensions: a Fourier grid on a fixed periodic box."""

from collections.abc import Callable

import numpy as np
import scipy

from psdviz._core.checks import Array
from psdviz._core.lattice import lattice_points
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.stable import stable_terms
from psdviz.sde.meshes.operator.tensor import braking, speed_limiter
from psdviz.sde.refinement import OverBudget
from psdviz.sde.results.plain_laws import FourierLaw

CHECKPOINTS = 64
# Steps times cells.
MAX_WORK = 4e8
# The drift is slowed where less than this mass ever is, or a box's empty corners would set the step.
SLOWED_MASS = 1e-5

Occupancy = Callable[[tuple[Array, ...]], Array]


class FourierGrid:
    """The noise is integrated exactly and the drift by Runge–Kutta steps, in single precision.

    `core` holds the law, and `occupancy` gives roughly its largest density at each point of a tensor grid.
    """

    def __init__(
        self,
        sde: SDE,
        t_end: float,
        box: Array,
        core: Array,
        cells: int,
        occupancy: Occupancy,
        tick: Callable[[float], object],
    ) -> None:
        self.sde, self.box, self.t_end, self.shape = sde, box, t_end, (cells,) * sde.dim
        self.steps = np.ptp(box, axis=1) / cells
        self.fixed: Array | None = None
        axes = tuple(low + step * np.arange(cells) for low, step in zip(box[:, 0], self.steps, strict=True))
        self.axes, points = np.ix_(*axes), lattice_points(axes)
        # Outside the core the drift fades, so that it is periodic.
        beyond = np.maximum(
            (core[:, 0] - points) / (core - box)[:, 0], (points - core[:, 1]) / (box - core)[:, 1]
        )
        fade = np.cos(np.pi / 2 * beyond.clip(0, 1) ** 2) ** 2 / self.steps
        self.fade = np.ascontiguousarray(fade.T, np.float32).reshape(-1, *self.shape)
        speed = np.max(
            [np.abs(self._drift(t)).sum(axis=0).ravel() for t in np.linspace(1e-9, 1, 17) * t_end], 0
        )
        brake = braking(speed, speed_limiter(speed, SLOWED_MASS / self.steps.prod())(occupancy(axes)))
        self.fade *= brake.reshape(self.shape)
        self.longest_step = 1 / max((speed * brake).max() * np.pi / 2.4, 2 * CHECKPOINTS / t_end)
        if t_end / self.longest_step * len(points) > MAX_WORK:
            raise OverBudget
        frequencies = [scipy.fft.fftfreq(cells)] * (sde.dim - 1) + [scipy.fft.rfftfreq(cells)]
        per_cell = 2 * np.pi * np.array(np.meshgrid(*frequencies, indexing="ij"))
        waves, noise = (per_cell.T / self.steps).T, sde.noise_terms
        self.minus_gradient = (-1j * per_cell).astype(np.complex64)
        self.decay = np.einsum("a...,ab,b...->...", waves, noise.diffusion_at(box[:, 0], 0.0), waves)
        self.decay += sum(term.symbol(np.square(waves).sum(axis=0)) for term in stable_terms(noise))
        self.fixed = None if sde.depends_on_time else self._drift(0.0)
        start = np.sum([weight * law.pdf(points) for weight, law in sde.initial.parts()], axis=0)
        self.spectra = [scipy.fft.rfftn(start.reshape(self.shape) * self.steps.prod()).astype(np.complex64)]
        for t in np.arange(CHECKPOINTS) * t_end / CHECKPOINTS:
            tick(t)
            self.spectra.append(self._advance(self.spectra[-1], t, t_end / CHECKPOINTS))

    def at(self, tail_index: float, t: float) -> FourierLaw:
        index = int(t / self.t_end * CHECKPOINTS)
        start = index * self.t_end / CHECKPOINTS
        spectrum = self._advance(self.spectra[index], start, t - start)
        return FourierLaw(
            self.box, scipy.fft.irfftn(spectrum, self.shape).astype(float) / self.steps.prod(), tail_index
        )

    def _drift(self, t: float) -> Array:
        """In cells per unit time."""
        if self.fixed is not None:
            return self.fixed
        drift = np.empty_like(self.fade)
        for axis, component in enumerate(self.sde.drift_on(self.axes, t)):
            drift[axis] = component
        drift[~np.isfinite(drift)] = 0
        return drift * self.fade

    def _rate(self, spectrum: Array, drift: Array) -> Array:
        flux = drift * scipy.fft.irfftn(spectrum, self.shape)
        return (self.minus_gradient * scipy.fft.rfftn(flux, axes=range(1, flux.ndim))).sum(axis=0)

    def _advance(self, spectrum: Array, t: float, span: float) -> Array:
        count = int(np.ceil(span / self.longest_step))
        dt = float(span) / max(count, 1)
        # Exact zeros in place of denormal numbers, whose arithmetic is slow.
        half = (np.exp(-self.decay * dt / 2) * (self.decay * dt < 30)).astype(np.float32)
        end = self._drift(t)
        for time in t + dt * np.arange(count):
            start, middle, end = end, self._drift(time + dt / 2), self._drift(time + dt)
            k1 = self._rate(spectrum, start)
            k2 = self._rate(half * (spectrum + dt / 2 * k1), middle)
            k3 = self._rate(half * spectrum + dt / 2 * k2, middle)
            k4 = self._rate(half * (half * spectrum + dt * k3), end)
            spectrum = half * (half * (spectrum + dt / 6 * k1) + dt / 3 * (k2 + k3)) + dt / 6 * k4
        return spectrum
