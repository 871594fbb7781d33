"""The library calls that the SDE lab's settings stand for."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from psdviz._core.messages import prefixed
from psdviz.dashboard.calls import Call, call, constant, upload
from psdviz.dashboard.record import Record
from psdviz.dashboard.sde import drift_table, earlier, jumps, problem, walls
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError, Solution
from psdviz.sde.equation.formula import GRID_AXES

# The time slider moves in the browser with no new scene, so the lab fills this in when it writes the script.
SHOWN_TIME = constant("t", None)


@dataclass(frozen=True)
class Solve:
    """A call of `solve`. Calls that take only its `sde` and `t_end` stay cached when the fit changes."""

    solution: Call
    sde: Call
    t_end: Call

    @classmethod
    def of(cls, sde: Call, t_end: float, **options: Any) -> "Solve":
        end = constant("t_end", t_end)
        return cls(call("psdviz.solve", sde, end, **options).named("solution", slow=True), sde, end)

    @classmethod
    def saved(cls, file: tuple[str, bytes] | None) -> "Solve":
        if file is None:
            raise InputError("Choose a solution that psdviz saved as .npz. A link cannot hold one.", "saved")
        saved = call("psdviz.load", upload(*file)).named("solution", cached=True, blamed="saved")
        return cls(saved, saved.attribute("sde"), saved.attribute("t_end"))

    def simulation(self, name: str = "paths", **options: Any) -> Call:
        return call("psdviz.sde.simulate", self.sde, self.t_end, **options).named(name, slow=True)

    def reference(self, fit: Solution) -> Call:
        """The independent reference for the solution `fit`. Its value is None where the library has none."""
        truth = call("psdviz.sde.reference", self.sde, self.t_end, **problem.reference_options(fit))
        return truth.named("truth", slow=True, optional=True)

    def final_law(self) -> Call:
        return self.solution.method("at", self.t_end).named("final_law")


def solve(settings: Settings, record: Record) -> Solve:
    if settings.source != "saved":
        return Solve.of(equation(settings, record), settings.t_end, **problem.solve_options(settings))
    saved = Solve.saved(settings.saved)
    if (dim := record.run(saved.solution).sde.dim) > GRID_AXES:
        raise InputError(f"This solution is in {dim}-D. Open it in the Many-D lab.", "saved")
    return saved


def stationary(settings: Settings, record: Record) -> Call:
    return stationary_of(equation(settings, record), settings.tol)


def stationary_of(sde: Call, tol: float) -> Call:
    return call("psdviz.stationary", sde, tol=tol).named("law", slow=True)


def equation(settings: Settings, record: Record) -> Call:
    """To write this call, `record` may have to read a table or compute the solution that is continued."""
    drift = _formula(settings) if settings.source == "formula" else drift_table.fitted(settings, record)
    start = _continued(settings, record) if settings.start == "earlier" else _start(settings)
    return _sde(settings, drift, start.named("start"), _walls(settings)).named("sde", cached=True)


def as_understood(settings: Settings) -> str:
    """The equation as it was read. It uses no table and no start, so the event loop can afford it."""
    drift = _formula(settings) if settings.source == "formula" else _any_drift
    start = call("psdviz.Point", [0] * problem.dimension(settings))
    try:
        return as_text(_sde(settings, drift, start, _walls(settings)))
    except ValueError:
        # The sliders stand under this text, and one of them may be what puts the walls right.
        return as_text(_sde(settings, drift, start, []))


@lru_cache(256)  # the sidebar asks at each redraw, on the event loop
def as_text(sde: Call) -> str:
    return str(sde.run()._in_words())


def _any_drift(points: Any, t: float) -> Any:
    return points


def _sde(settings: Settings, drift: Any, start: Call, stated_walls: list[Call]) -> Call:
    options = {"parameters": problem.parameters(settings), "walls": stated_walls}
    given = {name: value for name, value in options.items() if value}
    return call("psdviz.SDE", drift, _noise(settings), start, **given)


def _walls(settings: Settings) -> list[Call]:
    """One call for each kind of wall on each axis."""
    places: dict[tuple[int, str], dict[str, Any]] = {}
    for wall in walls.in_use(settings, problem.dimension(settings)):
        places.setdefault((wall.axis, wall.kind(settings)), {})[wall.side] = wall.position(settings)
    return [
        call(f"psdviz.{kind.capitalize()}", **sides, **{"axis": axis} if axis else {})
        for (axis, kind), sides in places.items()
    ]


def _formula(settings: Settings) -> Call:
    return constant("drift", settings.drift if settings.dim == 1 else [settings.drift, settings.drift_y])


def _noise(settings: Settings) -> Call:
    if settings.jumps == "none":
        return _continual(settings)
    dim = problem.dimension(settings)
    silent = settings.noise == "brownian" and not any([settings.sigma, settings.sigma_y][:dim])
    return jumps.noise(settings, dim) if silent else _continual(settings).plus(jumps.noise(settings, dim))


def _continual(settings: Settings) -> Call:
    line = problem.dimension(settings) == 1
    if settings.noise == "state":
        reading = {"stratonovich": True} if settings.calculus == "stratonovich" else {}
        matrix = [[settings[name] for name in row] for row in problem.SIGMA_MATRIX]
        return call("psdviz.Brownian", settings.sigma_formula if line else matrix, **reading)
    brownian = call("psdviz.Brownian", settings.sigma if line else [settings.sigma, settings.sigma_y])
    stable = call("psdviz.Stable", settings.alpha, scale=settings.scale)
    return {"brownian": brownian, "stable": stable, "both": brownian.plus(stable)}[settings.noise]


def _start(settings: Settings) -> Call:
    dim = problem.dimension(settings)
    if settings.start == "mixture":
        rows = settings.components if dim == 1 else settings.components_2d
        if not rows or len(rows[0]) != dim + 2:
            raise InputError(
                "A mixture needs at least one row of a weight, a centre and a spread.", "initial"
            )
        for place, (weight, *_, spread) in enumerate(rows, 1):
            if weight < 0 or spread <= 0:
                fault = "weight must not be negative" if weight < 0 else "spread must be above 0"
                raise InputError(f"In row {place}, the {fault}.", "initial")
        laws = [call("psdviz.Normal", row[1] if dim == 1 else row[1:-1], row[-1]) for row in rows]
        return call("psdviz.Mixture", [row[0] for row in rows], laws)
    centre = settings.mean if dim == 1 else [settings.mean, settings.mean_y]
    if settings.start == "point":
        return call("psdviz.Point", centre)
    return call("psdviz.Normal", centre, settings.std)


def _continued(settings: Settings, record: Record) -> Call:
    state, problems = earlier.state_before(settings)
    before = state.settings()
    try:
        if problems:
            raise ValueError(problems[0])
        result = stationary(before, record) if before.view == "stationary" else solve(before, record).solution
        fit = record.run(result)
    except ValueError as error:
        # It is no fault of the controls that the error names, which hold the present equation.
        raise InputError(prefixed(error, "The earlier result cannot be used. "), "start") from None
    timed = isinstance(fit, Solution)
    had, has = fit.sde.dim if timed else fit.dim, problem.dimension(settings)
    if had != has:
        raise InputError(
            f"The earlier law is in {had}-D, but this equation is in {has}-D. Choose another start.", "start"
        )
    return result.method("at", problem.time_at(fit, state.position)) if timed else result
