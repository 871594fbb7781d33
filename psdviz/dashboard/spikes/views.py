"""What each tab of the Spike lab computes and shows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from psdviz._core.study import Study
from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, constant
from psdviz.dashboard.record import Record
from psdviz.dashboard.scene import Scene, Verdict
from psdviz.dashboard.spikes import kept, recipes
from psdviz.dashboard.spikes.findings import finding, has_spikes
from psdviz.dashboard.spikes.recipes import style
from psdviz.dashboard.state import Settings
from psdviz.dashboard.view import View, grouped
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.registry import charts
from psdviz.plots.spikes.recoveries import experiment_charts, replay_charts, replayed
from psdviz.plots.typeset import typeset
from psdviz.spikes import Certificate, Experiment, Spikes

SINGLE = ("recovery", "iterations")  # The views of one experiment.
OWN_LAYOUT = ("measurements", "separation")  # The views that place their own spikes.
MARGINS = {
    "eps0": "Far margin ε₀",
    "promised_eps0": "Promised ε₀",
    "eps2": "Curvature ε₂",
    "promised_eps2": "Promised ε₂",
}
# The player moves in the browser with no new scene, so the lab fills this in when it writes the script.
SHOWN_ITERATION = constant("iteration", None)
REDRAWS = 25  # How often a study is drawn as it fills in. Each drawing takes as long as several trials.


def recovery(settings: Settings, record: Record) -> Scene:
    trial, result, extras = _experiment(settings, record)
    record.print(trial.attribute("recovery").attribute("spikes"))
    for name in ("precertificate", "limit_precertificate"):
        record.print(f"{name}:", trial.attribute(name).method("margins", settings.radius))
    spikes, certificate, measurements = experiment_charts(result, **extras, **style(settings))
    errors = _errors(result)
    if result.op.dim == 2:

        def scene(margins: TableCard) -> Scene:
            cards: list[Chart | TableCard] = [spikes, certificate, measurements, margins, errors]
            if result.op.curved:  # The signal stands beside the half-plane.
                cards = [spikes, measurements, certificate, _joined(margins, errors)]
            return Scene(
                result, cards, _verdict(result, **extras), extras=extras, layout="beside" * result.op.curved
            )

        # In 2-D the limit precertificate's margins take as long as all the rest, so show the plots first.
        record.show(scene(_margins([result.precertificate], settings.radius)))
        return scene(_margins([result.precertificate, result.limit_precertificate], settings.radius))
    margins = _margins([result.precertificate, result.limit_precertificate], settings.radius)
    # The certificate goes under the spikes, so that their positions align.
    both = _joined(margins, errors)
    return Scene(result, [spikes, measurements, certificate, both], _verdict(result, **extras), extras=extras)


def preview(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    """The experiment is quick enough as it is, but the browser has time for only two plots."""
    _, result, extras = _experiment(settings, record)
    return experiment_charts(result, **extras, **style(settings))[:2]


def iterations(settings: Settings, record: Record) -> Scene:
    trial, result, extras = _experiment(settings, record)
    shown = trial.attribute("recovery").attribute("iterations").item(SHOWN_ITERATION).named("step")
    record.print("At iteration", SHOWN_ITERATION, shown, shown.attribute("spikes"))
    record.plot(shown, truth=recipes.truth(settings), **style(settings))
    steps = [
        (number, len(step.spikes), f"{step.lam:.2g}") for number, step in replayed(result.recovery).items()
    ]
    cards: list[Chart | TableCard] = [*replay_charts(result, **extras, **style(settings))]
    if result.op.dim == 2:
        caption = "A small λ is reached in stages."
        cards += [TableCard("Iterations", ["Number", "Spikes", "Penalty λ"], steps, caption), _errors(result)]
    frames = [f"{number}: {counted(count, 'spike')}, λ = {lam}" for number, count, lam in steps]
    return Scene(result, cards, _verdict(result, **extras), frames, "Iteration", extras)


def study(settings: Settings, record: Record) -> Scene:
    drawn = 0  # cases

    def scene(so_far: Study) -> Scene:
        return Scene(so_far, charts(so_far, **style(settings)), _study_verdict(so_far))

    def show(so_far: Study) -> None:
        nonlocal drawn
        if not drawn or so_far.done - drawn >= so_far.total // REDRAWS:
            drawn = so_far.done
            record.show(scene(so_far))

    sweep = recipes.study(settings)
    record.plot(sweep, **style(settings))
    return scene(record.study(sweep, show))


VIEWS = grouped(
    Solve={
        "recovery": View(
            "Recovery",
            recovery,
            "The true and recovered spikes, with the certificate that explains the outcome.",
            overlays=(kept.EXPERIMENTS,),
            preview=preview,
        ),
        "iterations": View("Iterations", iterations, "Step through the solver."),
    },
    Penalty={
        "path": View("λ path", study, "The solution for every λ."),
        "region": View("λ and noise", study, "Where exactly the true spikes come back."),
    },
    Success={
        "measurements": View("Measurements", study, "How many measurements are enough for how many spikes."),
        "separation": View("Separation", study, "How close spikes can be.", overlays=(kept.STUDIES,)),
    },
    Theory={
        "noise": View("Error", study, "How the error grows with the noise.", overlays=(kept.STUDIES,)),
        "limit": View(
            "Limit",
            study,
            "How fast the precertificate nears that of infinitely many measurements.",
            overlays=(kept.STUDIES,),
        ),
    },
)


def _experiment(settings: Settings, record: Record) -> tuple[Call, Experiment, dict[str, Any]]:
    """The call, its value, and the truth with a spike for every row, even where they meet or are 0."""
    trial, truth = recipes.experiment(settings), recipes.truth(settings)
    result = record.run(trial)
    record.print(trial)
    record.print(trial.attribute("score"), trial.attribute("recovery"))
    record.plot(trial, truth=truth, **style(settings))
    return trial, result, {"truth": record.run(truth)}


def _verdict(result: Experiment, truth: Spikes) -> Verdict:
    detail = result.explanation
    if len(truth) != len(result.truth):
        detail += f" Added up, the table is {counted(len(result.truth), 'spike')}, not {len(truth)}."
    if result.certified:
        return Verdict("good", result.outcome, detail, gist=f"{detail.partition('. ')[0].removesuffix('.')}.")
    gist = result.reason.rpartition(". ")[2] if result.recovery.converged else result.recovery.message
    return Verdict("warning" if result.score.exact else "bad", result.outcome, detail, gist=gist)


def _study_verdict(result: Study) -> Verdict:
    missed = sum(not row.get("converged", True) for row in result.rows)
    if not result.complete:
        return Verdict("info", "Filling in", f"{result.done:,} of {result.total:,} cases.")
    if not has_spikes(result):
        return Verdict("warning", "No spikes", "This study needs a true spike. Add one.")
    found, headline = finding(result), f"{result.total:,} cases done"
    if missed:
        return Verdict(
            "warning", headline, f"{found} In {counted(missed, 'case')} the solver did not converge."
        )
    return Verdict("good", headline, found)


def _margins(certificates: Sequence[Certificate], radius: float | None) -> TableCard:
    """Of the empirical precertificate and, if it is given too, of the limit one."""
    margins = [certificate.margins(radius) for certificate in certificates]
    rows = [
        ["Nondegenerate", *("yes" if certificate.nondegenerate else "no" for certificate in certificates)],
        *([label, *(_short(getattr(each, name)) for each in margins)] for name, label in MARGINS.items()),
    ]
    beyond = margins[0].promised_beyond or math.inf
    reach = f"at a separation of {beyond:.3g} or more" if beyond < math.inf else "on a wider domain than this"
    caption = f"The paper’s Theorems 2 and 3 make their promise {reach}."
    columns = ["Precertificate", f"m = {certificates[0].op.m:,}", "Limit"]
    return TableCard("Margins", columns, [[*row, "…"][:3] for row in rows], caption)


def _errors(result: Experiment) -> TableCard:
    score = result.score
    rows = [
        ["Found / true", f"{score.found} / {score.expected}"],
        ["Signs", "right" if score.signs_match else "not all"],
        ["Amplitude error", _short(score.amplitude_error)],
        ["Fisher–Rao error", _short(score.position_error)],
        ["Duality gap", f"≤ {_short(result.recovery.gap)}"],
    ]
    return TableCard(
        "Errors", ["Recovery", ""], rows, "The gap bounds how far the solver is from the minimum."
    )


def _joined(margins: TableCard, errors: TableCard) -> TableCard:
    rows = [[*left, *right] for left, right in zip(margins.rows, errors.rows, strict=True)]
    return replace(
        margins, title="Margins and errors", columns=[*margins.columns, *errors.columns], rows=rows
    )


def _short(value: float | None) -> str:
    return "–" if value is None or abs(value) == math.inf else typeset(f"{value:.2g}")
