"""From the arguments of `plot` to the charts that it draws."""

from collections.abc import Mapping, Sequence
from typing import Any

from psdviz._core.checks import InputError
from psdviz.plots import overlay, registry
from psdviz.plots.chart import Chart
from psdviz.plots.theme import SERIES


def charts(
    result: Any,
    label: str | None,
    titles: str | Sequence[str] | None,
    options: Mapping[str, Any],
    earlier: int = 0,
) -> list[Chart]:
    """`earlier` results are on the same axes already, and have taken the first looks."""
    looks = [SERIES[(earlier + index) % len(SERIES)] for index in range(len(SERIES))]
    if isinstance(result, Mapping | list | tuple):
        if label is not None:
            raise InputError("label names one result. Give several as a dict, or with labels.", "label")
        return _chosen(_several(result, dict(options), looks), titles)
    drawn = _chosen(registry.charts(result, **options), titles)
    if label is None and not earlier:
        return drawn
    return [overlay.as_series(chart, None if label is None else str(label), looks[0]) for chart in drawn]


def _several(results: Any, options: dict[str, Any], looks: Sequence[Any]) -> list[Chart]:
    if not 1 <= len(results) <= len(SERIES):
        raise InputError(
            f"result holds {len(results)} results, but a chart takes 1 to {len(SERIES)}.", "result"
        )
    if isinstance(results, Mapping):
        labels, items = list(results), list(results.values())
    else:
        items, labels = results, options.pop("labels", None)
        labels = [f"Result {index + 1}" for index in range(len(items))] if labels is None else labels
    if isinstance(labels, str) or len(labels) != len(items) or len(set(map(str, labels))) < len(items):
        raise InputError(f"labels must be {len(items)} different names, one for each result.", "labels")
    name = f"result is a {type(results).__name__} with an entry that"
    each = [registry.drawer(item, name)(item, **options) for item in items]
    shared = overlay.overlaid(list(zip(map(str, labels), each, strict=True)), looks)
    if not shared:
        mains = ", ".join(dict.fromkeys(f"“{one[0].title}” ({one[0].y.label})" for one in each))
        raise InputError(f"The results have no curve in common: {mains}. Plot them one by one.", "result")
    return shared


def _chosen(drawn: list[Chart], titles: str | Sequence[str] | None) -> list[Chart]:
    if titles is None:
        return drawn
    known = {chart.title.casefold(): chart for chart in drawn}
    wanted = [str(title).casefold() for title in (titles if isinstance(titles, list | tuple) else [titles])]
    if not wanted or set(wanted) - known.keys():
        listed = ", ".join(repr(chart.title) for chart in drawn)
        raise InputError(f"chart must be one of {listed}, not {titles!r:.60}.", "chart")
    return [known[title] for title in wanted]
