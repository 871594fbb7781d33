"""The lab's tables: the model's size at each time, and the runs of the study."""

import math

from psdviz._core.study import Row, Study
from psdviz.dashboard.sde.glossary import in_words
from psdviz.plots.chart import TableCard
from psdviz.plots.sde.film import Film
from psdviz.sde.studies.dimension import TRAIN


def sizes(film: Film) -> TableCard:
    rows = [
        [_rounded(t), max(model.ranks), model.size, _rounded(math.prod(map(len, model.axes)), 2)]
        for t, model in zip(film.times, (law.model for law in film.laws), strict=True)
    ]
    caption = "A grid as fine has a cell for each combination of the model’s centres."
    return TableCard("Size of the model", ["t", "Rank", "Numbers", "A grid as fine"], rows, caption)


def costs(study: Study) -> TableCard:
    rows = [
        [
            row["method"].capitalize(),
            row["dim"],
            _rounded(row["seconds"], 2),
            _rounded(row["numbers"]),
            "Extrapolated. " * (not row["measured"]) + _note(row),
        ]
        for row in sorted(study.rows, key=lambda row: (-row["dim"], row["method"] != TRAIN))
    ]
    caption = (
        "The grid is run in up to three dimensions. Beyond, its time is taken as in proportion to cells × d."
    )
    return TableCard("Runs", ["Method", "d", "Seconds", "Numbers", "Note"], rows, caption, wide=True)


def _note(row: Row) -> str:
    if row["method"] == TRAIN and row["converged"]:
        return f"Rank {row['rank']:g}."
    return in_words(row["note"])


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
