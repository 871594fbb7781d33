"""The dashboard, for `panel serve app.py`."""

from psdviz.dashboard import page
from psdviz.dashboard.server import keep_query_in_redirect

keep_query_in_redirect()
page().servable(title="psdviz")
