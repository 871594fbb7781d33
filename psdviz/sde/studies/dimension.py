"""What a dimension costs: tensor trains beside a grid and simulation."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np
from scipy import special

from psdviz._core import checks
from psdviz._core.checks import InputError, Seed
from psdviz._core.progress import Report
from psdviz._core.study import Row, Running, Study, run_study
from psdviz.sde.equation.formula import GRID_AXES
from psdviz.sde.equation.problem import Problem, checked_tol
from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.twins import MovingGrids
from psdviz.sde.references.walk import Walk
from psdviz.sde.studies.common import MAX_SWEEP, seeds
from psdviz.sde.trains.solver import solve_by_trains

TRAIN, GRID, SIMULATION = "tensor train", "grid", "simulation"
# Simulation gets enough paths for its CDF to be within the tolerance with this chance.
CONFIDENCE = 0.95
STEPS = 64
# More paths than this are not run: their time is in proportion to their number.
TIMED_PATHS = 20_000


def cost_against_dimension(
    systems: Sequence[SDE], t_end: float, *, tol: float = 1e-2, rng: Seed = 0, **running: Unpack[Running]
) -> Study:
    """The time and size of a solution against the dimension, beside those of a grid and of simulation.

    Above three dimensions each system is solved as a tensor train. Up to three, the grid solver runs once.
    From the largest such system the grid is extrapolated to the others: each axis has as many cells as there
    (their geometric mean), and time is in proportion to cells × axes. Simulation takes 64 Heun steps, on as
    many paths as bring one marginal CDF within `tol` 19 times in 20; the steps' own bias is not measured.
    Above 20,000 paths its time is extrapolated from that many.

    Parameters
    ----------
    systems : sequence of SDE
        One kind of equation in several dimensions. For the grid, include one of at most three.
    t_end : float
        The horizon.
    tol : float, optional
        As in `solve`.
    rng : int or Generator, optional
        The seed of the simulation.
    **running
        `executor`, `progress`, `on_update` and `resume`, as for every study in `psdviz.sde.studies`.

    Returns
    -------
    Study
        Columns method, dim, seconds, numbers (that hold the law at `t_end`), measured (False if
        extrapolated), rank, converged, and note. A run that is refused has NaN, and the cause as its note.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> from psdviz.sde.studies import cost_against_dimension
    >>> systems = [SDE([f"-x{i + 1}" for i in range(d)], Brownian(1), Normal([1] * d, 0.5)) for d in (4, 8)]
    >>> table = cost_against_dimension(systems, 0.2, tol=0.03).table
    >>> table[table.method == "tensor train"]["rank"].tolist()
    [1.0, 1.0]
    """
    if not isinstance(systems, Sequence) or not all(isinstance(sde, SDE) for sde in systems):
        raise InputError("systems must be a list of SDEs, one for each dimension.", "systems")
    checks.count("The length of systems", len(systems), most=MAX_SWEEP)
    ordered = sorted(systems, key=lambda sde: sde.dim)
    dims = [sde.dim for sde in ordered]
    if len(set(dims)) < len(dims):
        raise InputError(f"systems must differ in dimension, but have {dims}.", "systems")
    t_end, tol = checks.positive("t_end", t_end), max(checked_tol(tol, dim) for dim in dims)
    cases = [
        (method, sde, seed)
        for sde, seed in zip(ordered, seeds(rng, len(ordered)), strict=True)
        for method in (GRID if sde.dim <= GRID_AXES else TRAIN, SIMULATION)
    ]
    paths = math.ceil((special.kolmogi(1 - CONFIDENCE) / tol) ** 2)
    details = {"tol": tol, "t_end": t_end, "dims": dims, "paths": paths, "steps": STEPS}
    return run_study(
        "cost_against_dimension", partial(_run, t_end, tol, paths, dims), cases, details=details, **running
    )


def _run(
    t_end: float, tol: float, paths: int, dims: list[int], case: tuple[str, SDE, int], report: Report
) -> list[Row]:
    method, sde, seed = case
    try:
        if method == TRAIN:
            return [_train(sde, t_end, tol, report)]
        if method == SIMULATION:
            return [_simulation(sde, t_end, paths, seed, report)]
        beyond = [dim for dim in dims if dim > sde.dim]
        return _grid(sde, t_end, tol, beyond if min(beyond, default=0) > GRID_AXES else [], report)
    except InputError:
        raise
    except ValueError as error:
        return [_row(method, sde.dim, np.nan, np.nan, str(error), converged=False)]


def _train(sde: SDE, t_end: float, tol: float, report: Report) -> Row:
    started = time.thread_time()
    solution = solve_by_trains(sde, t_end, tol, report)
    model = solution.at(t_end).model
    seconds = time.thread_time() - started
    return _row(
        TRAIN,
        sde.dim,
        seconds,
        model.size,
        solution._message,
        rank=max(model.ranks),
        converged=solution.converged,
    )


def _grid(sde: SDE, t_end: float, tol: float, beyond: list[int], report: Report) -> list[Row]:
    problem = Problem.of(sde, t_end, tol)
    started = time.thread_time()
    pilot = MovingGrids(problem, report).first()
    seconds = time.thread_time() - started
    cells = sum(history.steps[-1].values[0].size for history in pilot.histories)
    side = cells ** (1 / sde.dim)
    rows = [_row(GRID, sde.dim, seconds, cells, pilot.remedy, converged=not pilot.remedy)]
    for dim in beyond:
        note = f"From {sde.dim}-D, with {side:.0f} cells on an axis."
        rows.append(
            _row(GRID, dim, seconds * side**dim / cells * dim / sde.dim, side**dim, note, measured=False)
        )
    return rows


def _simulation(sde: SDE, t_end: float, paths: int, seed: int, report: Report) -> Row:
    timed, started = min(paths, TIMED_PATHS), time.thread_time()
    Walk(sde, t_end, heun=True).run(timed, STEPS, np.array([t_end]), np.random.default_rng(seed), report)
    seconds = (time.thread_time() - started) * paths / timed
    note = f"{paths:,} paths" + (f", from the time of {timed:,}." if timed < paths else ".")
    return _row(SIMULATION, sde.dim, seconds, paths * sde.dim, note, measured=timed == paths)


def _row(
    method: str,
    dim: int,
    seconds: float,
    numbers: float,
    note: str,
    *,
    measured: bool = True,
    rank: float = np.nan,
    converged: bool = True,
) -> Row:
    sizes = {"seconds": seconds, "numbers": float(numbers), "measured": measured, "rank": float(rank)}
    return {"method": method, "dim": dim, **sizes, "converged": converged, "note": note}
