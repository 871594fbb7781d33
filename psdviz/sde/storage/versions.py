"""The versions of the format, and the migration of a header from each to the next."""

from typing import Any

from psdviz.sde.equation.problem import USUAL_TOL

FORMAT, VERSION = "psdviz solution", 3

# Version 1 measured tails against a grid that ended at about this probability.
V1_REACH = 1e-4

Header = dict[str, Any]


def upgraded(header: Header, version: int) -> Header:
    """Version 3 only allows more than version 2: distributions in a noise, and exits beyond the windows."""
    return _from_version_1(header) if version == 1 else header


def _from_version_1(header: Header) -> Header:
    """Version 1 knew a noise by its arguments' names, had no walls, and at most one half-line."""
    arguments = header["noise"]
    tag = {frozenset({"sigma"}): "brownian", frozenset({"alpha", "scale"}): "stable"}.get(
        frozenset(arguments)
    )
    if tag is None:
        raise ValueError("its noise is none of those that version 1 knows")

    def framed(entry: Header) -> Header:
        if "laws" in entry:
            return entry | {"laws": [framed(law) for law in entry["laws"]]}
        if "frame" not in entry:
            return entry
        frame = entry["frame"]
        space = {"tag": "half-line", **frame["half_line"]} if frame["half_line"] else {"tag": "line"}
        space["ends"] = ["open", "open"]
        # A start kept its verdict but not its tolerance, so it gets one that gives the same verdict.
        error = entry.get("error_estimate", 0.0)
        tol = max(error, USUAL_TOL) if entry.get("converged") else min(error / 2, USUAL_TOL)
        return entry | {
            "tol": tol,
            "unseen": 0.0,
            "discrepancy": None,
            "followed_tail": max(entry["followed_tail"], V1_REACH),
            "frame": frame | {"spaces": [space] * len(frame["centre"]), "magnification": frame["boost"]},
        }

    return header | {
        "unseen": 0.0,
        "walls": [],
        "noise": {"tag": tag, "arguments": arguments},
        "initial": framed(header["initial"]),
        "windows": [framed(window) | {"fell_back": False} for window in header["windows"]],
    }
