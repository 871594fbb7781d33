"""The versions of the format, and the migration of a header from each to the next."""

import re
from typing import Any

from psdviz.sde.equation.problem import USUAL_TOL

FORMAT, VERSION = "psdviz solution", 3
_BRACKETED = re.compile(r"(?<![^\W\d])([xX])\s*(?=[(\[{]\s*\d+\s*[)\]}])")

# Version 1 measured tails against a grid that ended at about this probability.
V1_REACH = 1e-4

Header = dict[str, Any]


def upgraded(header: Header, version: int) -> Header:
    for migrate in [_from_version_1, _from_version_2][version - 1 :]:
        header = migrate(header)
    return header


def _from_version_2(header: Any) -> Any:
    """In its formulas x(2) was a product, which could now be taken for an axis."""

    def spelt_out(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: spelt_out(value) for key, value in part.items()}
        if isinstance(part, list):
            return [spelt_out(value) for value in part]
        return _BRACKETED.sub(r"\1*", part) if isinstance(part, str) else part

    return header | {key: spelt_out(header[key]) for key in ("drift", "noise") if key in header}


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
