"""Skip the first moments after a point start on a line, which take most of the steps and show nothing."""

import numpy as np

from psdviz.sde.equation.detail import detail
from psdviz.sde.equation.initial import Normal, Point
from psdviz.sde.equation.problem import Problem

# Where the equation is probed, in widths of the law.
SCORES = np.linspace(-8, 8, 65)
WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
# The time is sought from half of `t_min` downwards, in so many factors of 3.
TRIES = 8


def head_start(problem: Problem, point: Point, accuracy: float) -> tuple[float, Normal] | None:
    """A time and the Gaussian of one Euler step to it, whose error at `t_min` is within `accuracy`."""
    sde, x = problem.sde, point.x[0]
    if sde.dim > 1 or sde.depends_on_time or not sde.formulas or not sde.noise_terms.is_local:
        return None
    drift, variance = sde.drift_at([x])[0, 0], 2 * sde.noise_terms.diffusion_at(point.x, 0.0)[0, 0]
    if not (np.isfinite(drift) and 0 < variance < np.inf):
        return None
    low, high = problem.space.axes[0].bounds
    for t in problem.t_min / 2 / 3.0 ** np.arange(TRIES):
        width = np.sqrt(variance * t)
        near = x + drift * t + width * SCORES
        if not low < near[0] < x - 4 * width < x + 4 * width < near[-1] < high:
            continue
        pull = sde.drift_at(near)[:, 0] - drift
        spread = 2 * sde.noise_terms.diffusion([near], 0.0)[0, 0] - variance + 0 * near
        # A drift that squeezes or stretches the law soon stops it from outgrowing the error.
        later = np.sqrt(variance / max(1 / problem.t_min, 3 * np.abs(pull).max() / (8 * width)))
        # Twice the errors of the first three cumulants, over that width to their powers.
        mean = abs(WEIGHTS @ pull) / later
        second = (2 * width * (WEIGHTS @ np.abs(pull)) + abs(WEIGHTS @ spread)) / later**2
        third = 3 * width * (WEIGHTS @ np.abs(spread)) / later**3
        if t * (0.4 * mean + 0.12 * second + 0.07 * third) <= accuracy and width < later:
            hidden = len(detail(sde.all_formulas, "x", near, {"t": 0.0}).edges) > len(near)
            return None if hidden else (float(t), Normal(x + drift * t, width))
    return None
