"""The Data lab's tables: a fit's terms, and the preview of a file."""

import math
from collections.abc import Sequence

import numpy as np

from psdviz.dashboard.data.sources import File, Sheet
from psdviz.plots.chart import Table
from psdviz.plots.typeset import typeset
from psdviz.spikes import DecayFit, MixtureFit

PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_LETTERS = 20, 30, 13
PLAIN_POWERS = range(-3, 6)  # Numbers of these powers of ten are written out.
MAX_DIGITS = 12


def preview(file: File, sheet: Sheet) -> Table:
    head = sheet.cells.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    rows = [[_shortened(cell) for cell in row] for row in head.to_numpy().tolist()]
    caption = " ".join([f"Preview: {len(rows)} of {len(sheet.cells):,} rows.", *sheet.notes])
    return Table(file.name, list(head.columns), rows, caption)


def _shortened(cell: str) -> str:
    """The end stays, as it may hold an exponent."""
    return cell if len(cell) <= PREVIEW_LETTERS else f"{cell[: PREVIEW_LETTERS - 5]}…{cell[-4:]}"


def terms(fit: DecayFit) -> Table:
    rows = [
        [with_error(rate, rate_error), typeset(f"{1 / rate:.3g}"), with_error(amplitude, error)]
        for rate, rate_error, amplitude, error in zip(
            fit.rates, fit.rate_errors, fit.amplitudes, fit.amplitude_errors, strict=True
        )
    ]
    if fit.offset is not None:
        rows.append(["Offset", "", with_error(fit.offset, fit.offset_error or 0.0)])
    caption = "y ≈ Σ a exp(−r t), ± one standard error. Rates are per unit of the time column."
    return Table("Terms", ["Rate r", "Lifetime", "Amplitude a"], rows, caption)


def components(fit: MixtureFit, names: Sequence[str]) -> Table:
    spreads = np.sqrt(np.diag(fit.cov))
    steps = 10 ** np.floor(np.log10(spreads / 30))
    columns = {"Weight": [f"{weight:.1%}" for weight in fit.weights]} | {
        f"Mean {name}": [typeset(f"{round(mean / step) * step:.{MAX_DIGITS}g}") for mean in means]
        for name, means, step in zip(names, fit.means.T, steps, strict=True)
    }
    if len(set(fit.peaks)) < len(fit.weights):
        columns["Peak"] = [str(peak + 1) for peak in fit.peaks]
    origin = "estimated" if fit.cov_estimated else "given"
    caption = f"Each has the {origin} standard deviation {', '.join(f'{spread:.3g}' for spread in spreads)}."
    return Table("Components", list(columns), list(zip(*columns.values(), strict=True)), caption)


def with_error(value: float, error: float) -> str:
    """Value ± error, both rounded to the error's first digit, or its second if the first is a 1 or a 2."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return typeset(f"{value:.4g}").replace("inf", "∞")
    leading, last = (math.floor(math.log10(size)) for size in (max(abs(value), error), error / 3))
    power = 0 if leading in PLAIN_POWERS else leading
    decimals, unit = min(max(power - last, 0), MAX_DIGITS), 10.0**power
    both = typeset(f"{value / unit:.{decimals}f} ±\xa0{error / unit:.{decimals}f}")
    return f"({both})×{typeset(f'1e{power:+}')}" if power else both
