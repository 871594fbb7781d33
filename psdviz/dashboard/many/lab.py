"""The lab for 3 to 20 dimensions: a system in, its corner plot, marginals and ranks out."""

from psdviz.dashboard.form import Item
from psdviz.dashboard.many import controls, problem
from psdviz.dashboard.many.problem import OWN, SAVED
from psdviz.dashboard.many.state import ManyState
from psdviz.dashboard.many.views import VIEWS
from psdviz.dashboard.sde.law_lab import LawLab
from psdviz.dashboard.state import Settings


class ManyDimLab(LawLab):
    """The lab for SDEs in 3 to 20 dimensions, for a notebook or a Panel app.

    Parameters
    ----------
    **values
        The lab's fields, named as in a link: `preset`, `view`, `dim`, `parameters`, `sigma`, `t_end`, `tol`,
        `axes` and the others in docs/links.md. A preset is applied first; ``preset="own"`` takes `drifts`.

    Attributes
    ----------
    result : Solution, Law or Study
        The solution on screen; the law in the Stationary view; the study in the Cost view.
    state
        The fields, as attributes. ``state.set(**values)`` changes several at once.

    Raises
    ------
    ValueError
        If a field is unknown, or its value is out of bounds.

    Examples
    --------
    >>> from psdviz.dashboard import ManyDimLab
    >>> lab = ManyDimLab(preset="chain", dim=6, view="stationary")
    >>> lab.result.rvs(1000, rng=0).shape
    (1000, 6)
    """

    state_type = ManyState
    views = VIEWS
    reopening = f"Reopen it as “{ManyState.presets[SAVED].title}”."

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def settings(self) -> Settings:
        """Here the preset is the system itself."""
        return self.state.settings().without("position")

    def field_of(self, error: ValueError) -> str | None:
        argument = super().field_of(error)
        own = {"drift": "drifts", "parameters": "drifts", "sigma": "sigmas", "noise": "sigmas"}
        fields = {"initial": "std", "noise": "sigma"} | (own if self.state.preset == OWN else {})
        return fields.get(argument or "", argument)

    def write_out(self) -> None:
        """Turn the system into formulas that can be edited, with all else as it is."""
        state = self.state
        written = {"drifts": problem.drifts(state), "parameters": problem.parameters(state)}
        for name, values in (("sigmas", problem.sigmas(state)), ("centres", problem.centres(state))):
            written[name] = [f"{value:.15g}" for value in (values[:1] if len(set(values)) == 1 else values)]
        same = {name: getattr(state, name) for name in ("std", "t_end", "tol", "axes", "position")}
        state.set(preset=OWN, **written, **same)
