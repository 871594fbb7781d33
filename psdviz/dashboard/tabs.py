"""A lab's views, grouped by the question that they answer. Only the open group shows its own."""

from collections.abc import Callable, Mapping, Sequence

from psdviz.dashboard import form
from psdviz.dashboard.form import Item
from psdviz.dashboard.view import View


class Tabs:
    def __init__(self, views: Mapping[str, View], choose: Callable[[str], object]) -> None:
        self._views, self._choose = views, choose
        self._last: dict[str, str] = {}  # by group, the view that it was left on

    def items(self, offered: Sequence[str], current: str) -> list[Item]:
        if not any(view.group for view in self._views.values()):
            return [self._among(offered, current, "tabs")]
        groups: dict[str, list[str]] = {}
        for key in offered:
            groups.setdefault(self._group_of(key), []).append(key)
        here = self._group_of(current)
        self._last[here] = current

        def enter(group: str) -> None:
            last = self._last.get(group)
            self._choose(last if last in groups[group] else groups[group][0])

        hints = [", ".join(self._views[key].title for key in keys) for keys in groups.values()]
        top = form.choice(
            "group", "Views", {name: name for name in groups}, here, enter, style="tabs", hints=hints
        )
        members = groups.get(here, [])
        return [top, self._among(members, current, "subtabs")] if len(members) > 1 else [top]

    def _group_of(self, key: str) -> str:
        return self._views[key].group or self._views[key].title

    def _among(self, keys: Sequence[str], current: str, style: str) -> Item:
        options, hints = (
            {self._views[key].title: key for key in keys},
            [self._views[key].help for key in keys],
        )
        return form.choice("view", "View", options, current, self._choose, style=style, hints=hints)
