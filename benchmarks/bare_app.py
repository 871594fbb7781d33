"""The least that a Panel app can do, as the baseline for the browser rows: one slider moves one line."""

import panel as pn
from bokeh.models import ColumnDataSource, CustomJS
from bokeh.plotting import figure


def page():
    source, plot = ColumnDataSource({"x": [0, 1], "y": [0, 1]}), figure()
    plot.line("x", "y", source=source)
    source.js_on_change("data", CustomJS(code="document.body.dataset.scene = Math.random()"))
    slider = pn.widgets.FloatSlider(value=1)
    slider.param.watch(lambda event: source.data.update(y=[0, event.new]), "value_throttled")
    return pn.Column(slider, plot)


def main():
    server = pn.serve(page, address="localhost", show=False, start=False, verbose=False)
    server.start()
    print(f"http://localhost:{server.port}/", flush=True)
    server.run_until_shutdown()
