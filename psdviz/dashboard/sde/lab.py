"""The SDE lab: an equation in, its law, samples and errors out."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from psdviz._core.checks import Array
from psdviz._core.study import Study
from psdviz.dashboard import form
from psdviz.dashboard.calls import constant
from psdviz.dashboard.form import Item
from psdviz.dashboard.scene import TIME
from psdviz.dashboard.sde import (
    by_hand,
    controls,
    earlier,
    exit_samples,
    peaks,
    problem,
    recipes,
    sweep_view,
    walls,
)
from psdviz.dashboard.sde.catalogue import VIEWS
from psdviz.dashboard.sde.dynamics import bridge
from psdviz.dashboard.sde.law_lab import LawLab
from psdviz.dashboard.sde.state import OWN_SAMPLES, SDEState
from psdviz.dashboard.state import Settings
from psdviz.dashboard.worker import Job
from psdviz.sde import Solution
from psdviz.sde.equation.sde import has_drift

SKETCH_SAMPLES = 20_000  # at least this many go to the Data lab, so that it sees states of small weight


class SDELab(LawLab):
    """The SDE lab, for a notebook or a Panel app: an equation in, its law, samples and errors out.

    Parameters
    ----------
    **values
        The lab's fields, named as in a link: `preset`, `view`, `drift`, `parameters`, `sigma`, `t_end`,
        `tol` and the others in docs/links.md. A preset is applied first.

    Attributes
    ----------
    result : Solution, Law or Study
        The solution on screen, the law in the Stationary view, or the study in the Sweep view. In Modes and
        spectrum, Bridge and Expectation, it is what the library's call of that name gives.
    studies : mapping of str to Study
        The current view's studies, by kind.
    state
        The fields, as attributes. ``state.set(**values)`` changes several at once.

    Raises
    ------
    ValueError
        If a field is unknown, or its value is out of bounds.

    Examples
    --------
    >>> from psdviz.dashboard import SDELab
    >>> lab = SDELab(drift="-k*x", parameters={"k": 2}, sigma=0.5)
    >>> lab.result.converged
    True
    """

    state_type = SDEState
    views = VIEWS
    reopening = "Reopen it under Saved."
    editable = bridge.ENDS
    invitation = "Drag an end."

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self.board.dragging = walls.WallDragging(self.state)

    @property
    def studies(self) -> Mapping[str, Study]:
        """The current view's studies by kind, once they are ready."""
        extras = self.scene.extras if self.result and self.scene else {}
        return {kind: study for kind, study in extras.items() if isinstance(study, Study)}

    def controls(self) -> list[Item | None]:
        return controls.sidebar(self)

    def offered(self) -> list[str]:
        state = self.state
        if state.source == "saved":
            sde = getattr(self.scene and self.scene.result, "sde", None)
            exits = ["exit"] if state.view == "exit" or (sde and sde.absorbs) else []
            return ["solution", "quantities", "paths", *exits, *["residual"] * (not sde or has_drift(sde))]
        return super().offered()

    def field_of(self, error: ValueError) -> str | None:
        state, argument = self.state, super().field_of(error)
        if argument == "drift" and state.source != "formula":
            return state.source
        if argument == "sigma" and state.noise == "state" and problem.dimension(state) == 1:
            return "sigma_formula"
        others = {"initial": "start", "parameters": "drift", "domain": "low", "interval": "above"}
        others |= {"size": "jump_mean", "to": "reset_to", "end": "bridge_end", "f": "payoff"}
        return others.get(argument or "", argument)

    def edited(self, x: Array, y: Array) -> None:
        if self.scene and self.scene.settings.view == "bridge":
            self.state.set(**bridge.dragged(self.scene, x, y))

    def choose_wall(self, wall: walls.WallFields, kind: str) -> None:
        """A wall that has no place yet is put where the law on screen will feel it."""
        place = getattr(self.state, wall.place) or walls.first_place(wall, self.law_or_solution())
        self.state.set(**{wall.field: kind, wall.place: "" if kind == "none" else place})

    def choose_circle(self, axis: int, joined: bool) -> None:
        """A circle's ends are those of the walls that were there, or else those of an angle."""
        low, high = walls.WALLS[axis]
        places = {}
        for wall, usual in ((low, "-pi"), (high, "pi")):
            if getattr(self.state, wall.field) == "none":
                places[wall.place] = usual if joined else ""
        self.state.set(**{low.circle: joined}, **places)

    def choose_start(self, start: str) -> None:
        """Choosing "earlier" makes the law on screen the start, whatever the controls have said since."""
        if start != "earlier":
            self.state.set(start=start, earlier="", earlier_files=())
        elif self.scene is None or not self.law_or_solution():
            raise ValueError("There is no law on screen to continue from yet.")
        else:
            shown = Settings({**self.scene.settings, "preset": self.state.preset})
            # The stationary law is the same from every start, so its view would show no change.
            view = "solution" if self.state.view == "stationary" else self.state.view
            self.state.set(**earlier.continuing(shown, self._position()), view=view)

    def go_back(self) -> None:
        """Restore the settings of the result that this one continues."""
        before = earlier.state_before(self.state)[0].settings()
        self.state.param.update(**before.without("ghosts", *OWN_SAMPLES))

    def choose_mode(self, mode: str) -> None:
        """A by-hand fit starts from a model that suits the law on screen."""
        fit = self.scene and self.scene.result
        guess = by_hand.first_guess(fit, self.state) if mode == "hand" and isinstance(fit, Solution) else {}
        self.state.set(mode=mode, **{"low": None, "high": None, "eta": None, "eta_time": None} | guess)

    def slider_values(self) -> dict[str, float]:
        fit = self.scene and self.scene.result
        if not isinstance(fit, Solution):
            return super().slider_values()
        return {recipes.SHOWN_TIME.name: problem.time_at(fit, self._position())}

    def exports(self) -> list[Item | None]:
        scene: Any = self.scene
        if isinstance(study := scene.result, Study):
            label = "Every point" if study.complete else f"The {study.done} of {study.total} points so far"
            name = "sweep.csv" if study.complete else "sweep-unfinished.csv"
            return [self.download(f"{label}, as CSV", name, lambda job: sweep_view.csv_of(study))]
        items = super().exports()
        if isinstance(scene.result, Solution) and scene.result.sde.absorbs:
            items.insert(1, self._exit_times(scene.result, scene.settings.samples, scene.settings.seed))
        return items

    def _exit_times(self, fit: Solution, count: int, seed: int) -> Item:
        def as_csv(job: Job) -> str:
            from psdviz.tables import csv_text

            calls = exit_samples.draws(constant("solution", fit), fit.sde, count, seed)
            value: Any = cache(lambda step: step.run(value))
            return csv_text(dict(zip(("exit_time", "wall"), map(value, calls), strict=True)))

        help = "With their walls. One that is still inside has inf."
        return self.download(f"{count:,} exit times, as CSV", "exit_times.csv", as_csv, help)

    def actions(self) -> list[Item]:
        scene: Any = self.scene
        if (receive := self.send_samples) is None or not self.law_or_solution():
            return []
        if not scene.cards or not peaks.has_several(scene.cards[0], self._board.frame):
            return []
        (draw, when), count = self.sampler(), max(scene.settings.samples, SKETCH_SAMPLES)

        def send() -> None:
            self.run_task(lambda job: draw(count), lambda samples: receive(samples, f"SDE samples {when}"))

        return [
            form.button(
                "Find metastable states", send, f"Sends samples {when} to the Data lab's mixture sketch."
            )
        ]

    def _position(self) -> float:
        """How far along in time the law on screen is. A scene with no time slider shows the end."""
        scene = self.scene
        if scene is None or not scene.frames or scene.player != TIME:
            return 1.0
        return scene.positions[self._board.frame]
