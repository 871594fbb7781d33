"""`reference`: a closed form if there is one, else a grid solution refined until two resolutions agree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.progress import Progress, Report, reporting
from psdviz._core.threads import one_blas_thread
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE, require_equation
from psdviz.sde.equation.tails import tail_index
from psdviz.sde.grid.adaptation import Mesh
from psdviz.sde.grid.frame import Frame, from_line, to_line
from psdviz.sde.grid.pilot import Pilot
from psdviz.sde.grid.twins import Pilots
from psdviz.sde.methods.frames import covering
from psdviz.sde.references.closed_form import closed_form
from psdviz.sde.references.fourier_grid import SLOWED_MASS, FourierGrid
from psdviz.sde.references.line_grid import LineGrid, extrapolated

# Beyond this error a grid solution would mislead more than it checks.
USELESS = 0.03
LINE_CELLS, JUMP_CELLS = (100, 200, 400, 800, 1600, 3200, 6400), (100, 200, 400, 800)
FOURIER_CELLS = {2: (48, 64, 96, 144, 216), 3: (24, 32, 48)}

LawAt = Callable[[float], Any]


@dataclass(frozen=True, repr=False)
class Reference:
    """`name` is "closed form" or "grid". `error_estimate` is for its CDFs, from two resolutions."""

    name: str
    t_end: float
    error_estimate: float
    _law_at: LawAt

    def at(self, t: float) -> Any:
        """A law with `pdf` and `marginal`, and in 1-D `cdf` and `ppf`."""
        t = checks.number("t", t)
        if not 0 <= t <= self.t_end * (1 + 1e-12):
            raise ValueError(f"t must be between 0 and {self.t_end:g}, not {t:g}.")
        return self._law_at(min(t, self.t_end))

    def __repr__(self) -> str:
        return f"Reference({self.name}, to t = {self.t_end:.4g}, CDF error about {self.error_estimate:.0e})"


@one_blas_thread
def reference(
    sde: SDE, t_end: float, *, method: str = "auto", tol: float | None = None, progress: Progress = None
) -> Reference:
    """The law of `sde` by another method than `solve`'s: "closed form", "grid", or "auto" for the first.

    A grid is refined towards `tol` (1e-5 for 1-D Brownian noise, else 1.5e-4), and `error_estimate` says how
    far it came.
    """
    require_equation(sde)
    t_end, usual = checks.positive("t_end", t_end), 1e-5 if sde.dim == 1 and not sde.forcing.jumps else 1.5e-4
    tol = usual if tol is None else checks.positive("tol", tol)
    if checks.choice("method", method, ("auto", "grid", "closed form")) != "grid":
        if exact := closed_form(sde, t_end):
            return Reference("closed form", t_end, 1e-7, exact)
        if method == "closed form":
            raise ValueError('No closed form is known for this equation. Use method="grid".')
    with reporting(progress) as report:
        best, previous = None, None
        for law_at, floor in grid_solutions(sde, t_end, report):
            if previous:
                best = Reference("grid", t_end, _change(previous, law_at, sde, t_end) / 2 + floor, law_at)
                if best.error_estimate <= tol + 2 * floor:
                    break
            previous = law_at
    if best is None or best.error_estimate > USELESS:
        raise ValueError(
            "A fixed grid cannot resolve this law, so there is no reference. Compare with simulate."
        )
    return best


def grid_solutions(sde: SDE, t_end: float, report: Report) -> Iterator[tuple[LawAt, float]]:
    """Ever finer solutions, each with the error that no finer grid would remove."""
    problem = Problem.of(sde, t_end, 1e-3 if sde.dim == 1 else 3e-3)
    if sde.dim > 1 and problem.t_min:
        raise ValueError(
            "There is no grid reference for a point start in several dimensions. Compare with simulate."
        )
    # The pilot only says where to put the box.
    pilot = Pilots(problem, lambda fraction, message: report(0, "Placing the reference grid")).first()
    times = np.union1d(np.linspace(problem.t_min, t_end, 21), pilot.breaks.clip(problem.t_min))
    has_mean = tail_index(sde, t_end) > 1

    def tick(t: float) -> None:
        report(t / t_end, "Solving the reference on a grid")

    if sde.dim == 1:
        frame, ends = _line_box(sde, pilot, times)
        coarse = None
        for cells in JUMP_CELLS if sde.forcing.jumps else LINE_CELLS:
            fine = LineGrid(sde, t_end, frame, ends, cells, tick)
            if coarse:
                yield partial(extrapolated, coarse, fine, frame, has_mean), 0.0
            coarse = fine
        return
    tail = 2e-3 if pilot.template.stretched else 2e-5
    core = covering(Frame.identity(sde.dim), pilot.spans(times, [tail])[0], times)
    box = core + np.ptp(core, axis=1, keepdims=True) * [-0.25, 0.25]

    def occupancy(axes: tuple[Array, ...]) -> Array:
        return pilot.sample(Mesh(Frame.identity(sde.dim), axes), times[::2]).max(axis=0).clip(min=0)

    for index, cells in enumerate(FOURIER_CELLS[sde.dim]):
        try:
            grid = FourierGrid(sde, t_end, box, core, cells, occupancy, tick)
        except ValueError:
            if index < 2:
                raise
            return
        yield partial(grid.at, has_mean), tail if pilot.template.stretched else SLOWED_MASS


def _line_box(sde: SDE, pilot: Pilot, times: Array) -> tuple[Frame, Array]:
    """Even cells, or cells that widen away from where the law is narrowest if that saves many."""
    template, core = pilot.template, pilot.core(times[-1])
    bulk, outer = to_line(pilot.spans(times, [0.1, 2e-5]), template.half_line)[:, :, 0]
    # The pilot is kept only from t_min, and by then the law may have left its start far behind.
    starts = [
        law.x if isinstance(law, Point) else law.ppf([2e-5, 1 - 2e-5]) for _, law in sde.initial.parts()
    ]
    outer = np.append(outer, to_line(np.concatenate(starts), template.half_line))
    low, high = outer[np.isfinite(outer)].min(), outer[np.isfinite(outer)].max()
    narrowest = bulk[np.ptp(bulk, axis=1).argmin()]
    centre, scale = narrowest.mean(), max(2 * np.ptp(narrowest), abs(narrowest.mean() - bulk[-1].mean()) / 4)
    if sde.forcing.jumps:
        centre, scale = (bulk.min() + bulk.max()) / 2, max(np.ptp(narrowest) / 2, np.ptp(bulk.mean(axis=1)))
        ends = np.array([min(low - centre, -1e3 * scale), max(high - centre, 1e3 * scale)]) * 30
    else:
        ends = (
            np.array([low, high])
            - centre
            + (high - low) * np.array([-0.3, 0.3]) * (10 if template.stretched else 1)
        )
    frame = replace(template, centre=np.array([[centre]]), log_scale=np.log([[scale]]), stretched=True)
    frame = core if core.stretched and core.boost else frame
    return frame, frame.to_model(0, from_line(centre + ends, frame.half_line))[0]


def _change(coarse: LawAt, fine: LawAt, sde: SDE, t_end: float) -> float:
    worst, levels = 0.0, np.linspace(0.001, 0.999, 200)
    for t in t_end * np.array([0.02, 0.1, 0.3, 0.6, 1.0]):
        old, new = coarse(t), fine(t)
        for axis in range(sde.dim):
            marginal = new.marginal(axis)
            x = marginal.ppf(levels)
            worst = max(
                worst, float(np.nan_to_num(np.abs(old.marginal(axis).cdf(x) - marginal.cdf(x)).max(), nan=1))
            )
    return worst
