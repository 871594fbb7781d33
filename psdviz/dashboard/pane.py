"""A Panel pane for one live figure, whose points the user may drag."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.models import BoxZoomTool, PointDrawTool
from panel.pane.base import Pane

from psdviz._core.checks import Array
from psdviz.dashboard.batch import batch
from psdviz.plots.chart import Chart
from psdviz.plots.live import LiveFigure

OnEdit = Callable[[Array, Array], object]


class ChartPane(Pane):
    """Shows `object`, a chart and its frame. Points of the layer labelled `editable` can be dragged."""

    priority = False
    _updates = True

    def __init__(self, shown: tuple[Chart, int], editable: str | None, on_edit: OnEdit) -> None:
        super().__init__(shown, sizing_mode="stretch_both", margin=0)
        self._editable, self._on_edit = editable, on_edit
        self._figures: dict[str, LiveFigure] = {}
        self._writing = False

    @classmethod
    def applies(cls, object: Any) -> bool:
        return isinstance(object, tuple)

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        live = LiveFigure(*self.object, sizing_mode="stretch_both", min_width=0, min_height=0)
        tool = BoxZoomTool() if self._editable is None else PointDrawTool()
        live.figure.add_tools(tool)
        live.figure.toolbar.active_drag = tool
        ref = (root or live.figure).ref["id"]
        self._figures[ref], self._models[ref] = live, (live.figure, parent)
        self._connect(live)
        return live.figure

    def _update(self, ref: str, model: Any) -> None:
        self._writing = True
        try:
            self._figures[ref].show(*self.object)
        finally:
            self._writing = False
        self._connect(self._figures[ref])

    def _connect(self, live: LiveFigure) -> None:
        tool = live.figure.tools[0]
        editable = [renderer for renderer in live.renderers if renderer.name == self._editable]
        if editable and tool.renderers != editable:
            tool.renderers = editable
            editable[0].data_source.on_change("data", self._edited)

    def _edited(self, attr: str, old: Any, new: Any) -> None:
        shown = next(layer.data for layer in self.object[0].layers if layer.label == self._editable)
        x, y = (np.array(new[name], dtype=float) for name in "xy")
        if not self._writing and not (np.array_equal(x, shown["x"]) and np.array_equal(y, shown["y"])):
            with batch():
                self._on_edit(x, y)

    def _cleanup(self, root: Any = None) -> None:
        if root is not None:
            self._figures.pop(root.ref["id"], None)
        super()._cleanup(root)
