"""An experiment's settings in short phrases, for a kept result's label and the head of a saved page."""

from psdviz._core.text import counted
from psdviz.dashboard.state import Settings

SYMBOLS = {"cutoff": "cut-off", "alpha": "α"}
SHAPE = {
    "fejer": ("cutoff",),
    "laplace": ("alpha", "extent"),
    "widths": (),
    "damped": (),
}  # the fields that an operator reads


def traits(settings: Settings, operator: str, dim: int) -> dict[str, str]:
    found = {"operator": operator, "dim": f"{dim}-D"}
    found["m"] = (
        "every frequency" if settings.operator == "fejer" and settings.complete else f"m = {settings.m}"
    )
    planar = ("aspect", "correlation") if settings.dim == 2 else ()
    for name in SHAPE.get(settings.operator, ("width", *planar)):
        found[name] = f"{SYMBOLS.get(name, name)} = {settings[name]:g}"
    if settings.operator == "widths":
        found["shape"] = f"{settings.shape.title()} lines"
    if settings.operator == "laplace":
        found["sampling"] = f"{settings.sampling} sampling"
    found |= _truth(settings, dim) | {"lam": f"λ = {settings.lam:g}", "noise": f"noise = {settings.noise:g}"}
    kind = "amplitudes as the truth’s" if settings.kind == "auto" else f"{settings.kind} amplitudes"
    return found | {"kind": kind, "seed": f"seed {settings.seed}"}


def _truth(settings: Settings, dim: int) -> dict[str, str]:
    if settings.layout == "custom":
        places = "; ".join(", ".join(f"{x:g}" for x in row[:dim]) for row in settings.spikes)
        sizes = "; ".join("∠".join(f"{a:g}" for a in row[dim:]) for row in settings.spikes)
        return {
            "count": counted(len(settings.spikes), "spike"),
            "layout": f"at {places}",
            "signs": f"amplitudes {sizes}",
        }
    return {
        "count": counted(settings.count, "spike"),
        "layout": f"{settings.layout} layout",
        "separation": f"separation = {settings.separation:g}",
        "signs": f"{settings.signs} signs",
    }
