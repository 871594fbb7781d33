"""The lab for 3 to 20 dimensions: a system in, its corner plot, marginals and ranks out."""

import io
from contextlib import suppress
from typing import Any

from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.many import controls, problem
from psdviz.dashboard.many.problem import OWN, SAVED
from psdviz.dashboard.many.state import ManyState
from psdviz.dashboard.many.systems import SYSTEMS
from psdviz.dashboard.many.views import VIEWS
from psdviz.dashboard.sde.glossary import GLOSSARY
from psdviz.dashboard.sde.recipes import SHOWN_TIME
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.sde import Law, Solution
from psdviz.sde.equation.formula import GRID_AXES, axis_names

MOST_EXPORTED = 2_000_000  # numbers in a CSV file, which is then about 40 MB


class ManyDimLab(Lab):
    """The lab for SDEs in 3 to 20 dimensions, for a notebook or a Panel app.

    Parameters
    ----------
    **values
        The lab's fields, named as in a link: `preset`, `view`, `dim`, `parameters`, `sigma`, `t_end`, `tol`,
        `axes` and the others in docs/labs.md. A preset is applied first; ``preset="own"`` takes `drifts`.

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
    glossary = GLOSSARY

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def settings(self) -> Settings:
        """Here the preset is the system itself."""
        return self.state.settings().without("position")

    def offered(self) -> list[str]:
        system = SYSTEMS.get(self.state.preset)
        applies = {"stationary": system.is_gradient if system else self.state.preset == OWN, "cost": system}
        applies["ranks"] = self._dim() > GRID_AXES
        return [key for key in VIEWS if applies.get(key, True)]

    def _dim(self) -> int:
        """Where it is not known yet, one that every view takes."""
        with suppress(ValueError):
            if self.state.preset != SAVED:
                return len(problem.drifts(self.state))
        return GRID_AXES + 1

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

    def slider_values(self) -> dict[str, float]:
        times = self.scene and self.scene.extras.get("times")
        return {SHOWN_TIME.name: float(times[self.board.frame])} if times else {}

    def exports(self) -> list[Item | None]:
        scene: Any = self.scene
        result, t = scene.result, self.slider_values().get(SHOWN_TIME.name, 0.0)
        if not isinstance(result, Solution | Law):
            return []
        names = axis_names(result.dim if isinstance(result, Law) else result.sde.dim)
        count, coarse = scene.settings.samples, scene.extras.get("coarse")

        def samples_csv(job: Job) -> str:
            from psdviz.tables import csv_text

            if count * len(names) > MOST_EXPORTED:
                raise ValueError(
                    f"In {len(names)} dimensions a download holds at most {MOST_EXPORTED // len(names):,} "
                    "samples. Ask for fewer, or save the solution and use “psdviz sample”."
                )
            law = result if isinstance(result, Law) else result.at(t)
            return csv_text(dict(zip(names, law.rvs(count, rng=scene.settings.seed).T, strict=True)))

        def saved(job: Job) -> bytes:
            assert isinstance(result, Solution)
            result.save(file := io.BytesIO())
            return file.getvalue()

        if isinstance(result, Law):
            return [
                self.download(f"{count:,} samples of the stationary law, as CSV", "samples.csv", samples_csv)
            ]
        when = f"at t = {t:.3g}{' of the coarse result' if coarse else ''}"
        reopen = f"Reopen it as “{self.state.presets[SAVED].title}”."
        return [
            self.download(f"{count:,} samples {when}, as CSV", "samples.csv", samples_csv),
            self.download(
                f"{'Coarse solution' if coarse else 'Solution'}, as .npz", "solution.npz", saved, reopen
            ),
        ]
