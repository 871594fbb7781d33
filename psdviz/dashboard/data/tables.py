"""The Data lab's tables: the preview of a file, values with their errors, and curves as CSV."""

import math

import numpy as np
import pandas as pd

from psdviz._core.checks import Array
from psdviz.dashboard.data.sources import File, Sheet
from psdviz.plots.chart import TableCard
from psdviz.plots.typeset import typeset
from psdviz.spikes.data.fitting.result import SignalFit
from psdviz.tables import csv_text
from psdviz.tables.dates import CLOCK, DATE

PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_LETTERS = 20, 30, 13
PLAIN_POWERS = range(-3, 6)  # Numbers of these powers of ten are written out.
MAX_DIGITS, MAX_ROWS = 12, 500


def preview(file: File, sheet: Sheet) -> TableCard:
    head = sheet.cells.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    rows = [[_shortened(cell) for cell in row] for row in head.to_numpy().tolist()]
    caption = " ".join([f"Preview: {len(rows)} of {len(sheet.cells):,} rows.", *sheet.notes])
    return TableCard(file.name, list(head.columns), rows, caption)


def _shortened(cell: str) -> str:
    """The end stays, as it may hold an exponent. On a line of its own it would look like another number."""
    if DATE.fullmatch(cell) or CLOCK.fullmatch(cell):
        return cell.removesuffix(" 00:00:00")  # which a workbook adds to every date
    if len(cell) <= PREVIEW_LETTERS:
        return cell
    return f"{cell[: PREVIEW_LETTERS - 5]}…\N{WORD JOINER}{cell[-4:]}"


def with_error(value: float, error: float) -> str:
    """Value ± error, both rounded to the error's first digit, or its second if the first is a 1 or a 2."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return typeset(f"{value:.4g}").replace("inf", "∞")
    leading, last = (math.floor(math.log10(size)) for size in (max(abs(value), error), error / 3))
    power = 0 if leading in PLAIN_POWERS else leading
    decimals, unit = min(max(power - last, 0), MAX_DIGITS), 10.0**power
    both = typeset(f"{value / unit:z.{decimals}f} ±\xa0{error / unit:.{decimals}f}")
    return f"({both})×{typeset(f'1e{power:+}')}" if power else both


def parameter_table(title: str, fit: SignalFit, formula: str) -> TableCard:
    """The fit's report: a row for each term, and what the terms share in the caption."""
    report = fit.report()
    columns = [map(with_error, value[:MAX_ROWS], error) for value, error in report.of_terms.values()]
    common = [
        f"{name} {with_error(value, error) if error else typeset(f'{value:.10g}')}"
        for name, (value, error) in report.common.items()
    ]
    caption = f"{formula} ± one standard error." + f" In common: {'; '.join(common)}." * bool(common)
    caption += f" These are the first {MAX_ROWS}; Export has all." * (report.terms > MAX_ROWS)
    names = [name if len(name) == 1 else name[0].upper() + name[1:] for name in report.of_terms]
    return TableCard(title, names, list(zip(*columns, strict=True)), caption.strip(), wide=True)


def parameter_csv(fit: SignalFit) -> str:
    return csv_text(fit.report().columns())


def curve_csv(name: str, places: Array, fit: SignalFit, **more: Array) -> str:
    """The samples at these `places`, the fit and the residual. Complex ones take two columns each."""
    columns = {"y": fit.y, "fit": fit.fitted, "residual": fit.y - fit.fitted}
    if np.iscomplexobj(fit.y):
        parts = {"real": np.real, "imaginary": np.imag}
        columns = {
            f"{key} ({word})": part(values) for key, values in columns.items() for word, part in parts.items()
        }
    return csv_text({name: places} | columns | more)


def matrix_csv(image: Array) -> str:
    return pd.DataFrame(image).to_csv(header=False, index=False, lineterminator="\r\n")
