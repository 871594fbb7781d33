"""The dashboard, for `panel serve app.py`."""

from psdviz.dashboard import page

page().servable(title="psdviz")
