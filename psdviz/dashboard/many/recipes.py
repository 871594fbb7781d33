"""The library calls that the lab's settings stand for."""

from psdviz.dashboard.calls import Call, call, constant
from psdviz.dashboard.many import problem
from psdviz.dashboard.many.problem import SAVED
from psdviz.dashboard.sde.recipes import Solve
from psdviz.dashboard.state import Settings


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
        return Solve.saved(settings.saved)
    return Solve.of(equation(settings), settings.t_end, tol=settings.tol)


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
