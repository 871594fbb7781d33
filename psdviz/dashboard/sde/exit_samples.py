"""Draws of the exit: when, and by which wall. Export and the script make the same calls."""

from psdviz.dashboard.calls import Call, call
from psdviz.plots.sde.exits import exits_of
from psdviz.sde import SDE
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.walls import SIDES


def draws(solution: Call, sde: SDE, count: int, seed: int) -> tuple[Call, Call]:
    """The times, and their walls. Each draw takes a wall in proportion to the flow through it then."""
    times = solution.method("exit_time").method("rvs", count, rng=seed).named("exit_times")
    sides = exits_of(sde)
    names = [f"{AXES[axis]} " * (sde.dim > 1) + SIDES[side] for axis, side in sides]
    left = call("numpy.minimum", times, solution.attribute("t_end")).named("exit_or_end")
    each = [solution.method("exit_time", SIDES[side], axis=axis).method("pdf", left) for axis, side in sides]
    flows = call("numpy.cumsum", each, axis=0).named("flows")
    chance = call("numpy.random.default_rng", seed + 1).method("uniform", 0, flows.item(-1))
    wall = call("numpy.take", names, call("numpy.greater_equal", flows, chance).method("argmax", axis=0))
    return times, call("numpy.where", call("numpy.isfinite", times), wall, "").named("exit_walls")
