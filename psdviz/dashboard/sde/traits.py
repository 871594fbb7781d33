"""An equation's settings in short phrases, for the label of a kept result and the head of a saved page."""

from contextlib import suppress

from psdviz.dashboard.sde import jumps, problem, sweepable, walls
from psdviz.dashboard.state import Settings


def traits(settings: Settings) -> dict[str, str]:
    if settings.source == "saved":
        return {"drift": settings.saved[0] if settings.saved else "a saved solution"}
    found = {"drift": _drift(settings)}
    with suppress(ValueError):  # a formula that cannot be read has no parameters
        found |= {
            f"parameter {name}": f"{name} = {value:g}" for name, value in problem.parameters(settings).items()
        }
    found |= _noise(settings) | jumps.traits(settings, problem.dimension(settings))
    found |= {"walls": _walls(settings), "start": _start(settings)}
    found |= {"t_end": f"T = {settings.t_end:g}", "tol": f"tolerance {settings.tol:g}"} | _fit(settings)
    return found | _swept(settings)


def _swept(settings: Settings) -> dict[str, str]:
    """A sweep goes through all values of one number, so the control's own says nothing."""
    with suppress(ValueError):
        name = sweepable.chosen(settings)[0] if settings.view == "sweep" else ""
        if name in problem.parameters(settings):
            return {f"parameter {name}": ""}
        if name.endswith("rate"):
            return {"rate": ""}
        if name.endswith(("sigma", "alpha")) and settings.noise != "both":
            return {"noise": ""}
    return {}


def _drift(settings: Settings) -> str:
    if settings.source == "table":
        column = f", “{settings.drift_column}”" * bool(settings.drift_column)
        return f"drift from {settings.table[0] if settings.table else 'a table'}{column}"
    return f"μ = {settings.drift}" if settings.dim == 1 else f"μ = ({settings.drift}, {settings.drift_y})"


def _numbers(settings: Settings, *names: str) -> str:
    texts = [f"{settings[name]:g}" for name in names[: problem.dimension(settings)]]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def _noise(settings: Settings) -> dict[str, str]:
    if settings.noise == "state":
        dim = problem.dimension(settings)
        rows = "; ".join(
            ", ".join(settings[name] for name in row[:dim]) for row in problem.SIGMA_MATRIX[:dim]
        )
        calculus = "Itô" if settings.calculus == "ito" else "Stratonovich"
        return {"noise": f"σ = {rows}" if dim == 1 else f"σ = ({rows})", "calculus": calculus}
    sigma, alpha = f"σ = {_numbers(settings, 'sigma', 'sigma_y')}", f"α = {settings.alpha:g}"
    noise = {"brownian": sigma, "stable": alpha, "both": f"{sigma} and {alpha}"}[settings.noise]
    return {"noise": noise} | (
        {"scale": f"jump scale {settings.scale:g}"} if problem.is_stable(settings) else {}
    )


def _walls(settings: Settings) -> str:
    dim, places = problem.dimension(settings), dict[str, list[str]]()
    for wall in walls.in_use(settings, dim):
        axis = f"{'xy'[wall.axis]} = " * (dim > 1)
        places.setdefault(wall.kind(settings), []).append(axis + settings[wall.place])
    return ", ".join(f"{kind} at {' and '.join(where)}" for kind, where in places.items()) or "no walls"


def _start(settings: Settings) -> str:
    if settings.start == "earlier":
        return "from an earlier result"
    if settings.start == "mixture":
        rows = settings.components if problem.dimension(settings) == 1 else settings.components_2d
        return "from a mixture " + " + ".join(f"({', '.join(f'{cell:g}' for cell in row)})" for row in rows)
    spread = f" ± {settings.std:g}" * (settings.start == "normal")
    return f"from {_numbers(settings, 'mean', 'mean_y')}{spread}"


def _fit(settings: Settings) -> dict[str, str]:
    if settings.mode == "auto":
        return {"m": "automatic fit"}

    def given(name: str) -> str:
        return "auto" if settings[name] is None else f"{settings[name]:g}"

    found = {"m": f"m = {settings.m} × {settings.m_time}", "windows": f"windows = {settings.windows}"}
    if problem.has_walls(settings):
        return found
    span = "centres chosen" if settings.low is None else f"centres from {given('low')} to {given('high')}"
    return found | {
        "eta": f"η = {given('eta')}",
        "eta_time": f"η in time = {given('eta_time')}",
        "span": span,
    }
