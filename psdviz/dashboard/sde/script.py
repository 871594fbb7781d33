"""The Python that reproduces a view of the SDE lab. Users' text enters it only through `repr`."""

from collections.abc import Mapping

from psdviz._core.text import keywords
from psdviz.dashboard.sde import drift_table, problem, views
from psdviz.dashboard.sde.sweeps import sweeps
from psdviz.dashboard.state import Settings

HEADER = """import holoviews as hv

import psdviz
from psdviz import SDE, Brownian, Mixture, Normal, Point, Stable
from psdviz.sde import reference, simulate, studies
"""
FOOTER = 'hv.save(hv.Layout(figures).cols(2).opts(shared_axes=False), "psdviz_view.html", resources="inline")'


def script(settings: Settings, position: float, reference: Mapping[str, float] | None) -> str:
    """`position` is that of the time slider. `reference` holds its options, unless the view goes without."""
    view, seed = settings.view, settings.seed
    lines = [HEADER, *_solve(settings, solved=view != "stationary")]
    if view == "stationary":
        lines.append(f"law = psdviz.stationary(sde, tol={settings.tol!r})")
    else:
        lines += [f"t = {_time(position)}", "law = solution.at(t)"]
    lines.append(f"samples = law.rvs({settings.samples}, rng={seed})")
    drawn = {"samples": settings.samples, "rng": seed}
    tabulated = view == "table" and settings.source == "table"
    planned = [] if tabulated or reference is None else sweeps(settings)
    truth = ", reference=truth" * any(sweep.referenced for sweep in planned)
    if truth:
        lines.append(f"truth = reference(sde, t_end{keywords(reference or {})})")
    figures = {
        "solution": [f"solution, t=t{keywords(drawn)}{truth}"],
        "paths": [
            f"simulate(sde, t_end, paths={views.PATHS}, steps={views.PATH_STEPS}, rng={seed})",
            "law, tails=True",
        ],
        "quantities": [f"solution, t=t, interval={settings.above, settings.below}"],
        "stationary": [f"law, tails=True{keywords(drawn)}"],
        "sampler": [f"law.model, levels={views.LEVELS}, samples={views.BISECTED}, rng={seed}"],
        "table": ["sde.drift", "law"] * tabulated,
    }.get(view, [])
    for sweep in planned:
        call = f"{', '.join(sweep.arguments)}{keywords(sweep.options)}{truth * sweep.referenced}"
        lines.append(f"{sweep.kind} = studies.{sweep.kind}({call.removeprefix(', ')})")
        figures.append(sweep.kind + keywords(sweep.style))
    return "\n".join(
        [*lines, "", "figures = [", *(f"    psdviz.plot({call})," for call in figures), "]", FOOTER, ""]
    )


def _solve(settings: Settings, solved: bool = True) -> list[str]:
    if settings.source == "saved":
        name = settings.saved[0] if settings.saved else "solution.npz"
        return [f"solution = psdviz.load({name!r})", "sde, t_end = solution.sde, solution.t_end"]
    lines = []
    if settings.start == "earlier":
        before, position = problem.earlier(settings)
        lines += [*_solve(before), f"start = solution.at({_time(position)})", ""]
    else:
        lines.append(f"start = {problem.fixed_start(settings)!r}")
    if settings.source == "table":
        lines += _table(settings)
    else:
        lines.append(f"drift = {problem.drift(settings)!r}")
    values = problem.parameters(settings)
    named = keywords({"parameters": values} if values else {})
    lines.append(f"sde = SDE(drift, {problem.noise(settings)!r}, start{named})")
    solve = [
        f"t_end = {settings.t_end!r}",
        f"solution = psdviz.solve(sde, t_end{keywords(problem.solve_options(settings))})",
    ]
    return lines + solve if solved else lines


def _table(settings: Settings) -> list[str]:
    name, content = settings.table or drift_table.EXAMPLE
    names = drift_table.known_columns(settings.table) or drift_table.read(settings.table).numeric
    x, drift = drift_table.chosen_columns(settings, names)
    return [
        "from psdviz.tables import read_table",
        f"table = read_table({name if settings.table else content!r})",
        f"drift = psdviz.fit_drift(table.column({x!r}), table.column({drift!r}))",
    ]


def _time(position: float) -> str:
    return "t_end" if position == 1 else f"solution.t_min + {position!r} * (t_end - solution.t_min)"
