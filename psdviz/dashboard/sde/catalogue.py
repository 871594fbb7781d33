"""The SDE lab's views, in the order of their tabs."""

from typing import Any

from psdviz.dashboard import form
from psdviz.dashboard.sde import comparing, kept, previews, problem, views
from psdviz.dashboard.sde.dynamics import bridge, expectation, modes
from psdviz.dashboard.sde.exit_view import exit_view
from psdviz.dashboard.sde.own_samples import with_own_samples
from psdviz.dashboard.sde.sweep_view import sweep_view
from psdviz.dashboard.sde.times import with_times
from psdviz.dashboard.view import View, grouped


def _has_laplacian(state: Any) -> bool:
    return problem.on_a_line(state) and problem.is_stable(state)


def _can_be_tabulated(state: Any) -> bool:
    measurable = not (state.circle or problem.depends_on_time(state)) and state.jumps == "none"
    return problem.on_a_line(state) and (state.source == "table" or measurable)


def _has_linear_fit(state: Any) -> bool:
    by_hand = problem.on_a_line(state) and state.mode == "hand" and not problem.has_walls(state)
    return by_hand and (state.noise, state.jumps) == ("brownian", "none") and state.start != "point"


_LAW = {
    "solution": View(
        "Solution",
        views.solution_view,
        "The density and its samples, over time.",
        overlays=(with_times, kept.LAWS, with_own_samples),
        main=True,
        preview=previews.law,
    ),
    "quantities": View(
        "Moments",
        views.quantities_view,
        "Moments, the probability of an interval, and the current.",
        overlays=(kept.QUANTITIES,),
        controls=lambda lab: form.section("Interval", comparing.interval(lab)),
        preview=previews.quantities,
    ),
    "stationary": View(
        "Stationary",
        views.stationary_view,
        "The law after a very long time.",
        overlays=(kept.STATIONARY, with_own_samples),
        main=True,
        preview=previews.stationary,
    ),
}
_DYNAMICS = {
    "exit": View(
        "Exit",
        exit_view,
        "When paths meet an absorbing wall, and which one.",
        overlays=(with_times, kept.LAWS),
        applies=problem.absorbs,
        main=True,
        preview=previews.law,
    ),
    "paths": View(
        "Paths and tails",
        views.paths_view,
        "Single runs of the equation, and the chance of rare events.",
        overlays=(kept.TAILS,),
        preview=previews.tails,
    ),
    "modes": View(
        "Modes and spectrum",
        modes.view,
        "How fast the start is forgotten, and what a long record looks like.",
        applies=lambda state: not problem.depends_on_time(state),
        overlays=(kept.MODES,),
        controls=modes.controls,
        preview=modes.preview,
    ),
    "bridge": View(
        "Bridge",
        bridge.view,
        "The law and the paths, given both ends.",
        bridge.PLAYER,
        controls=bridge.controls,
        main=True,
        preview=bridge.preview,
    ),
    "expectation": View(
        "Expectation",
        expectation.view,
        "What a payoff at the end is worth before it.",
        expectation.PLAYER,
        overlays=(kept.VALUES,),
        controls=expectation.controls,
        preview=expectation.preview,
    ),
}
_SWEEP = {
    "sweep": View(
        "Sweep",
        sweep_view,
        "How a quantity, or the whole law, depends on a parameter.",
        overlays=(kept.SWEPT,),
        controls=comparing.sweep_section,
    ),
}
_METHOD = {
    "residual": View("Residual", views.residual_view, "How well the model fits the equation, and its error."),
    "errors": View("Errors", views.errors_view, "The error against time, samples, model size and bandwidth."),
    "sampler": View(
        "Sampler", views.sampler_view, "The bisection sampler level by level, and its cost.", views.LEVEL
    ),
    "rates": View(
        "Rates",
        views.sweeps_view,
        "The paper's rates, and a race against other methods.",
        controls=lambda lab: form.section("Theory", lab.field("beta")),
    ),
    "laplacian": View(
        "Jump operator",
        views.laplacian_view,
        "Three ways to compute the fractional Laplacian.",
        views.DRAWS,
        applies=_has_laplacian,
    ),
    "table": View(
        "Drift table",
        views.table_view,
        "A drift that is known only at some points.",
        applies=_can_be_tabulated,
    ),
    "linear": View(
        "Linear fit", views.sweeps_view, "The same fit without the sum of squares.", applies=_has_linear_fit
    ),
}
VIEWS = grouped(Law=_LAW, Dynamics=_DYNAMICS, Sweep=_SWEEP, Method=_METHOD)
