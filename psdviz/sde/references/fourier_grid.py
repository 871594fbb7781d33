"""A reference in several dimensions: a Fourier grid on a fixed periodic box."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from psdviz._core.checks import Array
from psdviz.psd.lattice import lattice_points
from psdviz.sde.equation import SDE
from psdviz.sde.references.laws import PeriodicLaw

CHECKPOINTS = 64
# Steps times cells.
MAX_WORK = 4e8


class FourierGrid:
    """The noise is integrated exactly and the drift by Runge–Kutta steps. `core` holds the law."""

    def __init__(
        self, sde: SDE, t_end: float, box: Array, core: Array, cells: int, tick: Callable[[float], object]
    ) -> None:
        self.sde, self.box, self.t_end, self.shape = sde, box, t_end, (cells,) * sde.dim
        steps = np.ptp(box, axis=1) / cells
        axes = [low + step * np.arange(cells) for low, step in zip(box[:, 0], steps, strict=True)]
        self.points = lattice_points(axes)
        # Outside the core the drift fades, so that it is periodic and sets no needless limit on the step.
        beyond = np.maximum(
            (core[:, 0] - self.points) / (core - box)[:, 0], (self.points - core[:, 1]) / (box - core)[:, 1]
        )
        self.fade = np.cos(np.pi / 2 * beyond.clip(0, 1) ** 2) ** 2
        waves = [fft.fftfreq(cells, step) for step in steps[:-1]] + [fft.rfftfreq(cells, steps[-1])]
        self.waves = 2 * np.pi * np.array(np.meshgrid(*waves, indexing="ij"))
        forcing = sde.forcing
        self.decay = np.einsum("a...,ab,b...->...", self.waves, forcing.constant_diffusion, self.waves)
        self.decay += (forcing.jump_scale * np.linalg.norm(self.waves, axis=0)) ** forcing.alpha
        self.fixed = None if sde.depends_on_time else self._drift(0.0)
        speed = max(
            (np.abs(self._drift(t)).T / steps).sum(axis=-1).max() for t in np.linspace(1e-9, 1, 17) * t_end
        )
        self.longest_step = 1 / max(speed * np.pi / 2.4, 200 / t_end)
        if t_end / self.longest_step * len(self.points) > MAX_WORK:
            raise ValueError("A grid reference would take too long for this equation and horizon.")
        start = np.sum([weight * law.pdf(self.points) for weight, law in sde.initial.parts()], axis=0)
        self.spectra = [fft.rfftn(start.reshape(self.shape))]
        for t in np.arange(CHECKPOINTS) * t_end / CHECKPOINTS:
            tick(t)
            self.spectra.append(self._advance(self.spectra[-1], t, t_end / CHECKPOINTS))

    def at(self, has_mean: bool, t: float) -> PeriodicLaw:
        index = int(t / self.t_end * CHECKPOINTS)
        start = index * self.t_end / CHECKPOINTS
        spectrum = self._advance(self.spectra[index], start, t - start)
        return PeriodicLaw(self.box, fft.irfftn(spectrum, self.shape), has_mean)

    def _drift(self, t: float) -> Array:
        return (np.nan_to_num(self.sde.drift_at(self.points, t)) * self.fade).T.reshape(-1, *self.shape)

    def _rate(self, spectrum: Array, t: float) -> Array:
        flux = (self._drift(t) if self.fixed is None else self.fixed) * fft.irfftn(spectrum, self.shape)
        return -1j * (self.waves * fft.rfftn(flux, axes=range(1, flux.ndim))).sum(axis=0)

    def _advance(self, spectrum: Array, t: float, span: float) -> Array:
        count = int(np.ceil(span / self.longest_step))
        dt = span / max(count, 1)
        half = np.exp(-self.decay * dt / 2)
        for time in t + dt * np.arange(count):
            k1 = self._rate(spectrum, time)
            k2 = self._rate(half * (spectrum + dt / 2 * k1), time + dt / 2)
            k3 = self._rate(half * spectrum + dt / 2 * k2, time + dt / 2)
            k4 = self._rate(half * (half * spectrum + dt * k3), time + dt)
            spectrum = half * (half * (spectrum + dt / 6 * k1) + dt / 3 * (k2 + k3)) + dt / 6 * k4
        return spectrum
