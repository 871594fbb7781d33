"""A start from an earlier result. That result is kept as its link, which may hold another in turn."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from psdviz.dashboard.sde.state import DYNAMICS, OWN_SAMPLES, SWEEP, SDEState
from psdviz.dashboard.state import Settings
from psdviz.sde import InputError

MAX_SOLVES = 10  # in one chain, the last included
TOO_LONG = f"A chain can have at most {MAX_SOLVES} solves."


def continuing(shown: Settings, position: float) -> dict[str, Any]:
    """The fields that start from the result of the settings `shown`, at this position of its time slider."""
    state = SDEState()
    # What is laid over the result, or swept, is no part of it.
    state.param.update(**shown.without("ghosts", "times", *OWN_SAMPLES, *SWEEP, *DYNAMICS))
    state.set(view="stationary" if shown.view == "stationary" else "solution", position=position)
    link = urlencode(state.link())
    if _solves(link) >= MAX_SOLVES:
        raise InputError(f"{TOO_LONG} Choose another start.", "start")
    files = [(name, shown[name]) for name in ("table", "saved", "earlier_files") if state.uses_upload()]
    return {"start": "earlier", "earlier": link, "earlier_files": tuple(files), "position": 1}


def state_before(settings: Any) -> tuple[SDEState, list[str]]:
    """The state of the result that `settings` continue, and a message for each bad field of its link."""
    state = SDEState()
    problems = state.follow(_fields(settings.earlier))
    # A link brings no files, so the present ones stand in.
    state.set(**dict(settings.earlier_files) or {"table": settings.table, "saved": settings.saved})
    return state, problems + [TOO_LONG] * (_solves(settings.earlier) >= MAX_SOLVES)


def _solves(link: str) -> int:
    count = 1
    while (fields := _fields(link)).get("start") == "earlier":
        count, link = count + 1, fields.get("earlier", "")
    return count


def _fields(link: str) -> dict[str, str]:
    return dict(parse_qsl(link, keep_blank_values=True))
