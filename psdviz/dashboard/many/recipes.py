"""The library calls that the lab's settings stand for."""

from collections.abc import Sequence

from psdviz.dashboard.calls import Call, call, constant, upload
from psdviz.dashboard.many import problem
from psdviz.dashboard.many.problem import SAVED
from psdviz.dashboard.sde.recipes import Solve
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError


def equation(settings: Settings) -> Call:
    drifts, sigmas, centres = problem.drifts(settings), problem.sigmas(settings), problem.centres(settings)
    values = problem.parameters(settings)
    noise = call("psdviz.Brownian", sigmas[0] if len(set(sigmas)) == 1 else sigmas)
    start = call("psdviz.Normal", centres, settings.std) if settings.std else call("psdviz.Point", centres)
    used = {"parameters": values} if values else {}
    sde = call("psdviz.SDE", constant("drift", drifts), noise, start.named("start"), **used)
    return sde.named("sde", cached=True)


def solve(settings: Settings) -> Solve:
    if settings.preset == SAVED:
        if settings.saved is None:
            raise InputError("Choose a solution that psdviz saved as .npz. A link cannot hold one.", "saved")
        saved = call("psdviz.load", upload(*settings.saved)).named("solution", cached=True, blamed="saved")
        return Solve(saved, saved.attribute("sde"), saved.attribute("t_end"))
    sde, t_end = equation(settings), constant("t_end", settings.t_end)
    return Solve(call("psdviz.solve", sde, t_end, tol=settings.tol).named("solution", slow=True), sde, t_end)


def stationary(settings: Settings) -> Call:
    return call("psdviz.stationary", equation(settings), tol=settings.tol).named("law", slow=True)


def simulation(solve: Solve, times: Sequence[float], paths: int, seed: int, **steps: int) -> Call:
    options = {"paths": paths, **steps, "times": list(times), "rng": seed}
    return call("psdviz.sde.simulate", solve.sde, solve.t_end, **options).named("paths", slow=True)


def cost_study(settings: Settings) -> Call:
    systems = [equation(Settings({**settings, "dim": dim})) for dim in problem.studied_dims(settings)]
    study = call(
        "psdviz.sde.studies.cost_against_dimension",
        systems,
        settings.t_end,
        tol=settings.tol,
        rng=settings.seed,
    )
    return study.named("cost_against_dimension", slow=True)
