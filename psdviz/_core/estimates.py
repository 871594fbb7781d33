"""The named parameters of a fit with their errors, as one table and one printed report."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from psdviz._core.checks import Array

MAX_ROWS = 40  # Of the terms in a printed report.


class Parameter(NamedTuple):
    """A number, or an array with one for each term. An `error` of None marks a value that was not fitted."""

    value: Any
    error: Any = None


@dataclass(frozen=True, repr=False)
class Summary:
    """What a fit found. Print it for the report.

    Attributes
    ----------
    title : str
        The report's first line.
    parameters : mapping
        For each name, its ``value`` and ``error``: numbers, or arrays with one for each term.
    choices : mapping
        The model, in words.
    notes, cautions : sequence of str
        What was done to the data, and each reason for doubt.
    """

    title: str
    parameters: Mapping[str, Parameter]
    choices: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()

    @property
    def of_terms(self) -> dict[str, Parameter]:
        return {name: each for name, each in self.parameters.items() if np.ndim(each.value)}

    @property
    def common(self) -> dict[str, Parameter]:
        return {name: each for name, each in self.parameters.items() if not np.ndim(each.value)}

    @property
    def terms(self) -> int:
        return max((len(each.value) for each in self.of_terms.values()), default=0)

    def columns(self) -> dict[str, Array]:
        """One row for each term, in which the common parameters repeat. Without terms they have one row."""
        rows, columns = self.terms if self.of_terms else 1, {}
        for name, (value, error) in (self.of_terms | self.common).items():
            columns[name] = np.broadcast_to(value, rows)
            if error is not None:
                columns[f"{name} error"] = np.broadcast_to(error, rows)
        return columns

    def rows(self, most: int = MAX_ROWS) -> list[list[str]]:
        """The first terms in words, with a cell for each of `of_terms`."""
        return [
            [
                with_error(value[term], None if error is None else error[term])
                for value, error in self.of_terms.values()
            ]
            for term in range(min(self.terms, most))
        ]

    def __repr__(self) -> str:
        rows = [[str(term), *row] for term, row in enumerate(self.rows(), 1)]
        terms = _aligned([["", *self.of_terms], *rows]) if rows else []
        if self.terms > len(rows):
            terms.append(f"  … and {self.terms - len(rows):,} more")
        blocks = [
            [self.title, *_aligned([[f"{name}:", words] for name, words in self.choices.items()])],
            terms,
            _aligned([[name, with_error(*each)] for name, each in self.common.items()]),
            [*(f"Note: {note}" for note in self.notes), *(f"Caution: {each}" for each in self.cautions)],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)


class Summarised(ABC):
    """A fit that has a table and a report."""

    @abstractmethod
    def report(self) -> Summary:
        """Summarise the fit: the model that was chosen, each parameter with its error, and the cautions.

        Returns
        -------
        Summary
            Print it. Its `parameters` map each name to a `value` and an `error`.
        """

    @property
    def table(self) -> Any:
        """The parameters and their errors as a pandas DataFrame, with one row for each term."""
        import pandas as pd

        return pd.DataFrame(self.report().columns())


def with_error(value: float, error: float | None = None) -> str:
    """The error to two digits, and the value to the same place."""
    if error is None:
        return f"{value:.6g}"
    if not (np.isfinite(value) and 0 < error < np.inf):
        return f"{value:.4g} ± {'0' if error == 0 else '∞' if error == np.inf else '?'}"
    top = int(np.floor(np.log10(max(abs(value), error))))
    last = max(int(np.floor(np.log10(float(f"{error:.1e}")))) - 1, top - 12)
    if top >= -4 and last <= 2 and top < 12:
        return f"{round(value, -last) + 0.0:.{max(-last, 0)}f} ± {round(error, -last):.{max(-last, 0)}f}"
    return f"({value / 10.0**top:.{top - last}f} ± {error / 10.0**top:.{top - last}f})e{top}"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
