"""The Series tab."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import mul
from typing import Any, ClassVar

import numpy as np

from psdviz._core.checks import InputError
from psdviz._core.messages import worded
from psdviz._core.text import counted
from psdviz.dashboard import form
from psdviz.dashboard.calls import Call, call
from psdviz.dashboard.data.columns import Role, could_be_time
from psdviz.dashboard.data.fits.base import Cards, Exports
from psdviz.dashboard.data.fits.equations import GLOSSARY, EquationTab, in_lines, parameter_table
from psdviz.dashboard.data.sources import Data, File, Sheet
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.record import Record, cached_value
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.state import Settings
from psdviz.plots.registry import charts
from psdviz.plots.sde.film import round_steps
from psdviz.plots.sde.inference import series_chart
from psdviz.sde import Forecast, SeriesFit
from psdviz.sde.inference.forecast import LEVELS
from psdviz.sde.inference.series import Series
from psdviz.tables import csv_text

# The drift, σ, and whether there are jumps.
EQUATIONS = {
    "No formula": ("", "s", False),
    "Ornstein–Uhlenbeck": ("k*(m - x)", "s", False),
    "Square-root": ("k*(m - x)", "s*sqrt(x)", False),
    "Geometric": ("g*x", "s*x", False),
    "Double well": ("a*(x - m) - b*(x - m)^3", "s", False),
    "Jumps": ("v", "s", True),
}
OF_JUMPS = ["rate", "jump_loc", "jump_scale"]
# Of the series' length, the forecast that is shown unless the user says.
AHEAD = 0.05
FORECAST_ROWS = 30
FIRST_CARDS = 4  # The ranking comes after these, and so is on the first screen.


class SeriesTab(EquationTab):
    title, help = "Series", "Find the equation behind a series: its drift and its noise, and a forecast."
    glossary: ClassVar[Mapping[str, str]] = GLOSSARY | {"y": "the series"}
    model, formulas = (
        ("drift", "sigma", "jumps", "error", "error_size", "guesses", "held"),
        ("drift", "sigma"),
    )
    criterion = "conditional_aic"
    roles: ClassVar[Mapping[str, Role]] = {
        "t": Role("Time t", "Numbers or dates, at any gaps and in any order.", "(none: even gaps)"),
        "y": Role("Value x", "The column whose equation you want."),
    }

    def chosen(self, settings: Settings, sheet: Sheet) -> dict[str, str]:
        columns, own = super().chosen(settings, sheet), dict(settings.roles)
        if columns["t"] and "t" not in own and not could_be_time(sheet, columns["t"]):
            return {"t": "", "y": columns["y" if "y" in own else "t"]}
        return columns

    def column_controls(self, lab: Lab, sheet: Sheet) -> list[Item]:
        timed = self.chosen(lab.settings(), sheet)["t"]
        return [*super().column_controls(lab, sheet), *([] if timed else [lab.field("gap")])]

    def sections(self, lab: Lab, shown: Any) -> list[Item | None]:
        state = lab.state
        own = state.drift, state.sigma, state.jumps
        options = EQUATIONS if own in EQUATIONS.values() else EQUATIONS | {"Your own": own}

        def pick(equation: tuple[str, str, bool]) -> None:
            state.set(**dict(zip(self.model, equation, strict=False)), guesses=(), held=None)

        menu = form.choice(
            "equation",
            "Equation",
            options,
            own,
            pick,
            style="menu",
            bare=True,
            help="Pick one, or type it below.",
        )
        items = [menu, lab.field("drift", placeholder="such as k*(m - x)")]
        if state.drift.strip():
            items += [lab.field("sigma"), lab.field("jumps"), lab.field("error")]
            items += [lab.field("error_size")] * (state.error == "known")
            unit = getattr(shown, "time_unit", None)
            items += [
                lab.field(
                    "horizon", placeholder="auto", **({"label": f"Forecast, in {unit}"} if unit else {})
                )
            ]
        sampling = lab.field("every"), lab.field("euler") if state.drift.strip() else None
        return [
            form.section("Equation", *items),
            *self.guess_controls(lab, self.names),
            *self.kept_controls(lab),
            form.section("Sampling", *sampling, folded=state.every == 1 and not state.euler),
        ]

    def names(self, settings: Settings) -> list[str]:
        if not settings.drift.strip():
            return []
        return list(dict.fromkeys([*super().names(settings), *OF_JUMPS * settings.jumps]))

    def described(self, settings: Settings) -> str:
        own = settings.drift, settings.sigma, settings.jumps
        typed = f"μ = {settings.drift}, σ = {settings.sigma}{', jumps' * settings.jumps}"
        name = next((name for name, equation in EQUATIONS.items() if equation == own), typed)
        held = f", {', '.join(settings.held)} held" if settings.held else ""
        return name + f", error {settings.error}" * (settings.error != "none") + held

    def scene(self, settings: Settings, data: Data, record: Record, show: Callable[[Scene], object]) -> Scene:
        (t, y), names = self._columns(settings, data)
        labels, in_file = (
            (names.get("t", "Time t"), names["y"]),
            in_lines(data, list(names.values()), settings.every),
        )

        def verdict_on(result: Any, headline: str) -> Verdict:
            # Rows that were passed over on purpose are no gaps.
            gaps = data.gaps(len(result.series.y)) if settings.every == 1 else []
            return self.verdict(headline, result, data, in_file, [*gaps, *result.report().notes])

        waiting = Scene(None, [], Verdict("info", "Working"), extras={"data": data, "labels": labels})
        estimating = call("psdviz.estimate_sde", t, y).named("estimate", slow=True)
        try:
            self.names(settings)  # A formula that cannot be read leaves the last result on screen.
            if cached_value(estimating) is None:
                show(replace(waiting, cards=[series_chart(Series.of(record.run(t), record.run(y)), labels)]))
            if not settings.drift.strip():
                estimate = record.run(estimating)
                record.print(estimating)
                record.plot(estimating, labels=labels)
                verdict = verdict_on(estimate, "Drift and σ with no formula")
                cards: Cards = [
                    *charts(estimate, labels=labels),
                    *self.ranking(settings, data, record, None, in_file),
                ]
                return Scene(
                    estimate, cards, verdict.adding("Pick an equation to fit one."), extras=waiting.extras
                )
            # Too few values for it may still be enough for a formula.
            parts = {} if isinstance(record.attempt(estimating), ValueError) else {"estimate": estimating}
            step = self.fitting(settings, data, record)
            if parts and cached_value(step) is None:
                show(replace(waiting, cards=charts(record.run(estimating), labels=labels)))
            fit = record.run(step)
            record.print(step)
            verdict = verdict_on(fit, f"Fitted to {counted(len(fit.series.seen.y), 'value')}")
            scene = _with_forecast(
                Scene(fit, [], verdict, extras=waiting.extras), step, parts, settings, record, show
            )
            ranking = self.ranking(settings, data, record, step, in_file)
            return replace(scene, cards=[*scene.cards[:FIRST_CARDS], *ranking, *scene.cards[FIRST_CARDS:]])
        except InputError as error:
            own = {"sde": "drift", "free": "guess", "parameters": "guess", "rate": "guess", "size": "guess"}
            raise InputError(worded(error, in_file), own.get(error.argument, error.argument)) from None

    def fitting(self, settings: Settings, data: Data, record: Record) -> Call:
        (t, y), _ = self._columns(settings, data)
        seen, names = Series.of(record.run(t), record.run(y)).seen, self.names(settings)
        seen.require_varying()
        usual = _guesses(seen, settings)
        values = {name: dict(settings.guesses).get(name, usual.get(name, 1.0)) for name in names}
        noise, options = call("psdviz.Brownian", settings.sigma), dict[str, Any]()
        if settings.jumps:
            sizes = call("scipy.stats.norm", values.pop("jump_loc"), values.pop("jump_scale"))
            noise = noise.plus(call("psdviz.Jumps", "rate", sizes))
        start = call("psdviz.Normal", float(seen.y[0]), _rounded(seen.y.std()))
        if settings.jumps or settings.held:
            options["free"] = [name for name in names if name not in (settings.held or ())]
        if settings.error != "none":
            options["error"] = "error" if settings.error == "fitted" else settings.error_size
        sde = call("psdviz.SDE", settings.drift, noise, start, parameters=values).named("sde")
        return call("psdviz.fit_sde", sde, t, y, **options).named("fit", slow=True)

    def exports(self, result: Any, labels: Sequence[str]) -> Exports:
        files, t = super().exports(result, labels), result.series.seen.t
        files["residuals"] = lambda: csv_text(
            {"t": _as_given(result.series, t[-len(result.residuals) :]), "residual": result.residuals}
        )
        return files

    def more_exports(self, scene: Scene) -> Exports:
        forecast = scene.extras.get("forecast")
        return {"forecast": partial(_forecast_csv, forecast)} if forecast else {}

    def in_sde_lab(self, scene: Scene) -> dict[str, Any]:
        result, settings = scene.result, scene.settings
        sde, seen = result.sde, result.series.seen
        fields = {"drift": sde.drift, "noise": "state", "parameters": dict(sde.parameters), "start": "point"}
        fields |= {"mean": seen.y[-1], "t_end": _horizon(seen, settings)}
        fields["sigma_formula"] = settings.sigma if isinstance(result, SeriesFit) else sde.noise.sigma
        if isinstance(result, SeriesFit) and settings.jumps:
            size = sde.noise.parts[1].size
            fields |= {"jumps": "poisson", "rate": "rate", "jump_mean": size.mean(), "jump_std": size.std()}
        for (_, side), wall in sde.boundaries.items():
            name = ("low", "high")[side]
            fields |= {f"{name}_wall": wall.end.tag, f"{name}_at": wall.position}
        return fields

    def _columns(self, settings: Settings, data: Data) -> tuple[list[Call], dict[str, str]]:
        columns, names = self.arguments(settings, data)
        y = columns["y"].named("y")
        t = columns.get("t") or _even_times(settings, data, y, names["y"])
        pair = [t.named("t"), y]
        if settings.every > 1:
            pair = [
                Call(
                    lambda values, n: values[::n],
                    "{0}[::{1}]",
                    (one, settings.every),
                    name=f"sparse_{one.name}",
                )
                for one in pair
            ]
        return pair, names


def _with_forecast(
    scene: Scene,
    step: Call,
    parts: dict[str, Call],
    settings: Settings,
    record: Record,
    show: Callable[[Scene], object],
) -> Scene:
    """With the cards of this `step`'s fit. The `parts` are its charts' options."""
    fit, labels, problems = scene.result, scene.extras["labels"], {}

    def add(name: str, control: str, part: Call) -> None:
        if isinstance(value := record.attempt(part), ValueError):
            problems[control] = str(value)
        else:
            parts[name] = part

    def drawn() -> Scene:
        values = {name: record.run(part) for name, part in parts.items()}
        first, *rest = charts(fit, labels=labels, **values)
        table = parameter_table(fit, {"Euler’s": values["euler"].parameters} if "euler" in values else {})
        record.plot(step, labels=labels, **parts)
        return replace(
            scene, cards=[first, table, *rest], extras={**scene.extras, **values}, problems=problems
        )

    if settings.euler:
        add("euler", "euler", step.method("euler").named("euler", cached=True))
    ahead = step.method("forecast", _horizon(fit.series.seen, settings)).named("forecast", slow=True)
    if cached_value(ahead) is None:
        show(drawn())
    add("forecast", "horizon", ahead)
    if "forecast" not in parts or not record.run(ahead).converged:
        doubt = problems.get("horizon", "Its probabilities missed their tolerance. Shorten it.")
        scene = replace(scene, verdict=scene.verdict.adding(doubt, "The forecast is in doubt"))
    return drawn()


def _even_times(settings: Settings, data: Data, y: Call, name: str) -> Call:
    """A file's lines keep the time, so that a missing value leaves a longer gap."""
    lines = data.sheet.cells.index  # type: ignore[union-attr]
    if not isinstance(data.source, File) or lines[0] == lines[-1]:
        return Call(mul, "{0} * {1}", (settings.gap, call("numpy.arange", y.attribute("size"))))
    return Call(
        lambda gap, table, first: gap * (table.cells.index.to_numpy() - first),
        "{0} * ({1}.cells.index.to_numpy() - {2})",
        (settings.gap / int(np.diff(lines).min()), data.complete([name]), int(lines[0])),
    )


def _forecast_csv(forecast: Forecast) -> str:
    ahead, series = round_steps(0, forecast.horizon, FORECAST_ROWS)[1:], forecast.series
    quantiles = np.transpose([forecast.at(t).ppf(LEVELS) for t in ahead])
    columns = {f"{level:.1%}": row for level, row in zip(LEVELS, quantiles, strict=True)}
    return csv_text({"t": _as_given(series, series.seen.t[-1] + ahead)} | columns)


def _guesses(seen: Series, settings: Settings) -> dict[str, float]:
    """In the data's units, for the formulas of the menu."""
    gap, size = np.diff(seen.t).mean(), np.abs(seen.y).mean()
    step = np.diff(seen.y).std()
    sigma, rate = step / np.sqrt(gap), step**2 / gap / (2 * seen.y.var())
    by_formula = {
        "k*(m - x)": {"k": rate, "m": seen.y.mean()},
        "g*x": {"g": 0},
        "a*(x - m) - b*(x - m)^3": {"a": rate, "b": rate / seen.y.var(), "m": seen.y.mean()},
        "v": {"v": 0},
    }
    noise = {"s": sigma, "s*sqrt(x)": sigma / np.sqrt(size), "s*x": sigma / size}
    values = by_formula.get(settings.drift, {}) | (
        {"s": noise[settings.sigma]} if settings.sigma in noise else {}
    )
    values |= {"rate": 0.05 / gap, "jump_loc": 0, "jump_scale": 3 * step} if settings.jumps else {}
    return {name: _rounded(value) for name, value in values.items()}


def _horizon(seen: Series, settings: Settings) -> float:
    return settings.horizon or float(f"{max(AHEAD * np.ptp(seen.t), 3 * np.diff(seen.t).mean()):.1g}")


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def _as_given(series: Series, t: Any) -> Any:
    """Dates as text, to the second."""
    origin = series.clock.origin
    if origin is None:
        return t
    return (
        (origin.tz_localize(None).to_datetime64() + (86_400 * t).round().astype("m8[s]"))
        .astype("M8[s]")
        .astype(str)
    )
