"""The overlay that puts the user's own samples on a law, with their distances to it."""

from dataclasses import replace
from typing import Any

from psdviz._core.messages import worded
from psdviz._core.study import Study
from psdviz._core.text import counted
from psdviz.dashboard.calls import Call, call, printed, upload
from psdviz.dashboard.record import NotReady, Record, cached_value
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import recipes
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.sde import laws
from psdviz.plots.sde.film import Film
from psdviz.sde import InputError, Solution
from psdviz.sde.equation.formula import AXES

MARKS = {"point": ".", "comma": ","}
COUNTED = 50  # rows that show whether a column only numbers them
GLOSSARY = {"choose a block": "type its number, from 0"}
FIELDS = {"decimal": "data_decimal", "block": "data_block", "t": "data_time"}  # by the library's argument
COLUMNS = ["Distance", "Yours", "By chance", "99% limit"]
MEASURES = {"W₁": ("wasserstein", "floor", "limit"), "CDF": ("cdf_distance", "cdf_floor", "cdf_limit")}
CHANCE = "By chance is the median for as many independent samples of the law itself."


def table(settings: Any) -> Call:
    mark = {"decimal": MARKS[settings.data_decimal]} if settings.data_decimal in MARKS else {}
    sheet = {} if settings.data_block is None else {"block": settings.data_block}
    read = call("psdviz.tables.read_table", upload(*settings.data), **mark, **sheet)
    return read.named("your_table", cached=True)


def known_table(settings: Any) -> Any:
    """The uploaded table, if the worker has read it."""
    return cached_value(table(settings)) if settings.data else None


def chosen_columns(settings: Any, read: Any, dim: int) -> list[str]:
    """Those chosen, or named after the axes, or else the last ones that hold data."""
    by_axis = {name.casefold(): name for name in read.names}
    usual = [by_axis[axis] for axis in AXES[:dim] if axis in by_axis]
    if len(usual) < dim:
        # A column that is not all numbers comes last, so that its error is shown if there is no better one.
        others = [name for name in read.names if name not in read.numeric]
        usual = [name for name in (*others, *read.numeric) if not _counts_rows(read, name)][-dim:]
    if len(usual) < dim:
        needed = f"The file needs {counted(dim, 'column')} of samples"
        raise InputError(f"{needed}, besides any that numbers the rows.", "data")
    picked = [settings.data_x, settings.data_y, *[""] * dim]
    return [name if name in read.numeric else other for name, other in zip(picked, usual, strict=False)]


def _counts_rows(read: Any, name: str) -> bool:
    cells = read.cells[name].head(COUNTED).tolist()
    return len(cells) > 2 and any(
        cells == [str(first + row) for row in range(len(cells))] for first in (0, 1)
    )


def with_own_samples(scene: Scene, record: Record) -> Scene:
    settings = scene.settings
    if not settings.data and not settings.data_name:
        return scene
    try:
        return _laid_over(scene, record)
    except ValueError as error:
        field = FIELDS.get(getattr(error, "argument", ""), "data")
        message = worded(error, GLOSSARY)
        verdict = scene.verdict.adding(f"Your samples are not drawn. {message}", "Your samples are missing")
        return replace(scene, verdict=verdict, problems={**scene.problems, field: message})


def _laid_over(scene: Scene, record: Record) -> Scene:
    settings, result = scene.settings, scene.result
    if not settings.data:
        raise ValueError(f"A link cannot hold “{settings.data_name}”. Upload that file.")
    if isinstance(result, Solution):
        t = result.t_end if settings.data_time is None else settings.data_time
        if not result.t_min <= t <= result.t_end:
            raise InputError(
                f"Their time must be from {result.t_min:.3g} to {result.t_end:g}, not {t:g}.", "t"
            )
        law, when = result.at(t), f" at t = {t:g}"
        step = recipes.solve(settings, record).solution.method("at", t)
    else:
        law, when, step = result, "", recipes.stationary(settings, record)
    read = record.run(source := table(settings))
    names = chosen_columns(settings, read, law.dim)
    listed = " and ".join(f"“{name}”" for name in names)
    columns = source.method("columns", names, skip_missing=True).named("your_samples", cached=True)
    points = record.run(columns)
    if not len(points):
        raise ValueError(f"No row has a value of {listed}.")
    sampled = laws.Sampled.given(Film([law]), points, laws.YOURS + when)
    gaps = f", without {len(read) - len(points):,} that have a gap" * (len(points) < len(read))
    origin = f"{counted(len(points), 'row')} of {listed} in {settings.data[0]}{gaps}."
    caption = " ".join([origin, *read.notes, CHANCE, *["Each axis is compared on its own."] * (law.dim > 1)])
    measure = call("psdviz.sde.studies.distance_to_samples", step, columns, rng=settings.seed)
    measure = measure.named("distances", slow=True)
    try:
        study = record.run(measure)
    except NotReady:
        study = None
    cards = [_with_samples(card, sampled) if isinstance(card, Chart) else card for card in scene.cards]
    distances = TableCard(f"Distance to your samples{when}", COLUMNS, _rows(study, law.dim), caption)
    scene = replace(scene, cards=[cards[0], distances, *cards[1:]] if law.dim == 1 else [*cards, distances])
    if study is None:
        return scene
    finding, warning = _finding(study)
    return replace(
        scene,
        verdict=scene.verdict.adding(f"Your samples{when} {finding}.", warning, leads=True),
        extras={**scene.extras, study.kind: study},
        calls=(*scene.calls, printed(measure.attribute("table").method("to_string"))),
        figures=(*scene.figures, call("psdviz.plot", step, samples=columns)),
    )


def _finding(study: Study) -> tuple[str, str]:
    """What the samples show, and a headline if that is no agreement."""
    if not all(row["consistent"] for row in study.rows):
        return "differ from the law by more than chance explains", "Your samples differ"
    if not study.rows[0]["enough"]:
        return f"are too few to judge: {study.rows[0]['samples']} suit many a law", "Too few samples"
    return "agree with the law", ""


def _with_samples(card: Chart, sampled: laws.Sampled) -> Chart:
    """They take the place of the model's own samples, which have the same colour."""
    layers = {("State x", "State y"): laws.dots(sampled)} if sampled.dots.shape[1] == 2 else {}
    layers |= {
        (f"State {x}", f"Density p({x})"): bars for x, bars in zip(AXES, sampled.histograms, strict=False)
    }
    own = layers.get((card.x.label, card.y.label))
    if own is None or not any(layer.label == "Samples" for layer in card.layers):
        return card
    (card,) = laws.with_room_for([card], sampled)
    return replace(card, layers=[own if layer.label == "Samples" else layer for layer in card.layers])


def _rows(study: Study | None, dim: int) -> list[list[object]]:
    rows: list[list[object]] = []
    for axis in range(dim):
        for measure, columns in MEASURES.items():
            cells = [float(f"{study.rows[axis][name]:.3g}") if study else "…" for name in columns]
            rows.append([f"{AXES[axis]}:\u00a0" * (dim > 1) + measure, *cells])
    return rows
