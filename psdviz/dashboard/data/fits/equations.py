"""What the tabs that fit an equation share: guesses, the table of parameters, and kept fits by their AIC."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlencode

from psdviz._core.checks import InputError
from psdviz._core.messages import ROWS, Glossary, worded
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call
from psdviz.dashboard.data.fits.base import ColumnTab, Exports
from psdviz.dashboard.data.sources import Data, File
from psdviz.dashboard.data.state import DataState
from psdviz.dashboard.data.tables import parameter_csv, with_error
from psdviz.dashboard.fields import number, write
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import TableCard
from psdviz.plots.typeset import typeset
from psdviz.sde import EquationFit, free_parameters

MOST_KEPT = 6
GLOSSARY = {
    "sigma": "σ",
    "leave it out of free": "hold it",
    "guess": "write the equation with names, and do not hold them all",
}


class EquationTab(ColumnTab):
    # The fields that make the model, and those among them that are formulas.
    model: ClassVar[tuple[str, ...]]
    formulas: ClassVar[tuple[str, ...]]
    criterion: ClassVar[str] = "aic"  # the attribute by which fits are ranked

    @abstractmethod
    def sections(self, lab: Lab, shown: Any) -> list[Item | None]:
        """Of the sidebar, under those of the data. `shown` is the result on screen."""

    @abstractmethod
    def scene(self, settings: Settings, data: Data, record: Record, show: Callable[[Scene], object]) -> Scene:
        """`show` takes what is ready while the rest is computed."""

    @abstractmethod
    def fitting(self, settings: Settings, data: Data, record: Record) -> Call: ...

    @abstractmethod
    def described(self, settings: Settings) -> str:
        """The model in a few words."""

    @abstractmethod
    def in_sde_lab(self, scene: Scene) -> dict[str, Any]:
        """The SDE lab's fields for the equation on screen."""

    def names(self, settings: Settings) -> list[str]:
        """The parameters in the formulas."""
        found = []
        for field in self.formulas:
            try:
                found += free_parameters(settings[field], 1)
            except InputError as error:
                raise InputError(worded(error, {"drift": "the formula"}), field) from None
        return list(dict.fromkeys(found))

    def guess_controls(self, lab: Lab, names: Callable[[Settings], list[str]]) -> list[Item]:
        state = lab.state
        try:
            listed = names(lab.settings())
        except ValueError:
            return []  # the worker meets the same error, and it is shown beside its field
        guesses, held, shown = dict(state.guesses), state.held or (), lab.scene and lab.scene.result
        fitted = shown.parameters if isinstance(shown, EquationFit) else {}

        def guess(name: str, text: str) -> None:
            others = {other: value for other, value in guesses.items() if other != name}
            try:
                given = {name: number(text)} if text.strip() else {}
            except ValueError as error:
                raise ValueError(f"The guess {error}.") from None
            state.set(guesses=others | given, held=tuple(one for one in held if one != name or given) or None)

        def hold(name: str, on: bool) -> None:
            values = {name: float(f"{fitted.get(name, 1):.4g}")} | guesses if on else guesses
            state.set(guesses=values, held=(*(one for one in held if one != name), *[name] * on) or None)

        def row(name: str) -> Item:
            spec = {"label": f"Guess for {name}", "value": guesses.get(name), "placeholder": "auto"}
            box = Item(
                "text", f"guess:{name}", spec | {"help": "Where the search starts."}, partial(guess, name)
            )
            switch = form.switch(
                f"hold:{name}", "Hold", name in held, partial(hold, name), f"Do not fit {name}."
            )
            return form.row(box, switch, widths="3fr 2fr")

        boxes = [form.section("Guesses", *map(row, listed), folded=not guesses)] * bool(listed)
        return [*boxes, form.message("guess")]

    def kept_controls(self, lab: Lab) -> list[Item]:
        ranked, rows = lab.state.ranked or (), []
        for index, entry in enumerate(ranked):
            others = ranked[:index] + ranked[index + 1 :]
            actions = {
                "Show": partial(lab.state.set, **self._model_of(entry)),
                "Drop": partial(lab.state.set, ranked=others or None),
            }
            buttons = [
                replace(form.button(word, act), key=f"button:{word}:{index}") for word, act in actions.items()
            ]
            label = form.note(f"{index + 1}. {self.described(self._kept(lab.settings(), entry))}")
            rows.append(form.row(label, *buttons, widths="1fr auto auto"))
        return [form.section("Kept fits", *rows)] * bool(rows)

    def actions(self, lab: Any) -> list[Item]:
        scene = lab.scene

        def keep() -> None:
            fields = {
                name: write(DataState.param[name], scene.settings[name])
                for name in self.model
                if scene.settings[name] != DataState.param[name].default
            }
            entry, ranked = urlencode(fields), lab.state.ranked or ()
            if entry in ranked:
                lab.notify("This fit is kept already. Change the equation, and the two are ranked.")
            elif len(ranked) >= MOST_KEPT:
                lab.notify(f"At most {MOST_KEPT} fits can be kept. Drop one first.")
            else:
                lab.state.set(ranked=(*ranked, entry))

        buttons = [form.button("Keep", keep, "Ranks this fit against later ones, by its AIC.")]
        buttons *= isinstance(scene.result, EquationFit)
        if lab.send_equation and scene.result is not None:
            buttons.append(
                form.button(
                    "Open in the SDE lab",
                    lambda: lab.send_equation(self.in_sde_lab(scene)),
                    "Solve and sample this equation.",
                )
            )
        return buttons

    def exports(self, result: Any, labels: Sequence[str]) -> Exports:
        return {
            "parameters" if isinstance(result, EquationFit) else "drift and noise": lambda: parameter_csv(
                result
            ),
        }

    def ranking(
        self, settings: Settings, data: Data, record: Record, now: Call | None, in_file: Glossary
    ) -> list[TableCard]:
        if not settings.ranked:
            return []
        steps, rows, refused = dict[Call, str](), [], []
        for index, entry in enumerate(settings.ranked, 1):
            kept = self._kept(settings, entry)
            label = f"{index}. {self.described(kept)}"
            try:
                step = self.fitting(kept, data, record)
                record.run(step := step if step == now else step.prefixed("kept_"))
                steps[step] = label
            except ValueError as error:
                refused.append([label, "–", f"Refused: {worded(error, {**self.glossary, **in_file})}"])
        if now is not None:
            steps[now] = f"{steps.get(now, self.described(settings))} (on screen)"
        for step, label in steps.items():
            fit = record.run(step)
            record.print(label, step.attribute(self.criterion))
            rows.append((getattr(fit, self.criterion), label, str(len(fit.cautions) or "none")))
        ranked = [[label, f"{aic - min(rows)[0]:.1f}", doubts] for aic, label, doubts in sorted(rows)]
        caption = "The first is the best. Up to about 4 more is nearly as good, and over 10 is clearly worse."
        return [
            TableCard("Kept fits", ["Equation", "AIC above the best", "Cautions"], ranked + refused, caption)
        ]

    def verdict(
        self, headline: str, result: Any, data: Data, in_file: Glossary, notes: Sequence[str]
    ) -> Verdict:
        cautions = [worded(caution, in_file) for caution in result._cautions]
        notes = [*["Simulated data."] * isinstance(data.source, str), *notes]
        if cautions:
            more = f" And {len(cautions) - 1} more." * (len(cautions) > 1)
            return Verdict(
                "warning", f"{headline}, with doubts", cautions[0] + more, " ".join([*cautions[1:], *notes])
            )
        return Verdict("good", headline, " ".join(["Its residuals pass every check.", *notes]))

    def _model_of(self, entry: str) -> dict[str, Any]:
        """A link may hold anything, so what it gets wrong is left at its default."""
        state = DataState()
        state.follow(
            {name: text for name, text in parse_qsl(entry, keep_blank_values=True) if name in self.model}
        )
        return {name: getattr(state, name) for name in self.model}

    def _kept(self, settings: Settings, entry: str) -> Settings:
        return Settings({**settings, **self._model_of(entry)})


def parameter_table(fit: EquationFit, others: Mapping[str, Mapping[str, float]]) -> TableCard:
    """`others` has further columns of values, by their heading."""
    rows = [
        [
            name,
            typeset(f"{value:.6g}, held")
            if error is None
            else with_error(value, error) + " ± ∞" * (error == math.inf),
            *(typeset(f"{column[name]:.4g}") for column in others.values()),
        ]
        for name, (value, error) in fit.report().parameters.items()
    ]
    unit = fit.report().choices.get("Time")
    caption = f"± one standard error. Log-likelihood {fit.log_likelihood:.1f}."
    caption += f" Time is {unit}." * bool(unit)
    return TableCard("Parameters", ["Name", "Fit", *others], rows, typeset(caption))


def in_lines(data: Data, names: Sequence[str], every: int = 1) -> Glossary:
    """Words for the library's rows: the lines of the user's file that these columns' values came from."""

    def lines_of(*rows: int) -> str:
        lines = data.sheet.without_gaps(names).cells.index[::every]  # type: ignore[union-attr]
        return f"line{'s' * (len(rows) > 1)} {' and '.join(str(lines[row]) for row in rows)}"

    return {ROWS: lines_of} if isinstance(data.source, File) else {}
