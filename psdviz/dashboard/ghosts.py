"""Kept results. Each is the link of its settings, and is computed and drawn under the present result."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from psdviz.dashboard.calls import Call
from psdviz.dashboard.fields import LINK_SAFE, MAX_GHOSTS, Ghost
from psdviz.dashboard.record import NotReady, Record
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.state import LabState, Settings
from psdviz.plots import overlay
from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.theme import SERIES, Look

MAX_TRAITS, LONGEST_TRAIT = 3, 28  # in a label that the lab writes
CONTEXT = 4  # letters that a shortened trait keeps at its start, and before the place that matters
FILES = "files"  # in a ghost's link: a digest of the uploads that it was made with
NO_FILE = "It was made with a file that a link cannot hold. Upload that file."
PRESENT, IN_DOUBT = "Now", "in doubt"


class GhostResult(NamedTuple):
    """A ghost's result, as one view draws it. A `doubt` says why not to trust it, and a `mark` labels it."""

    result: Call
    charts: Sequence[Chart]
    doubt: str = ""
    mark: str = ""
    same: str = ""  # the end of a sentence that says why it is the present result, and so is not drawn


@dataclass(frozen=True)
class Kept:
    """The overlay that draws a view's ghosts.

    `find` computes one from its settings. `figures` gives the script's figures from the results' calls, with
    the present one's first, their labels, and the cards that they share.
    """

    state_type: type[LabState]
    find: Callable[[Settings, Scene, Record], GhostResult]
    present: Callable[[Settings, Record], Call]
    figures: Callable[[list[Call], list[str], list[Chart], Scene], Sequence[Call]]
    explain: Callable[[ValueError], str] = str

    def __call__(self, scene: Scene, record: Record) -> Scene:
        now, plain, drawn = scene.settings, scene, []
        if not now.ghosts:
            return scene
        for ghost, label, look in zip(now.ghosts, labels(self.state_type, now), SERIES[1:], strict=False):
            try:
                found = self.find(settings_of(ghost, self.state_type, now), plain, record)
                if found.same:
                    scene = replace(
                        scene, verdict=scene.verdict.adding(f"Kept “{label}” {found.same}", leads=True)
                    )
                    continue
                name = f"{label} ({found.mark})" if found.mark else label
                scene = replace(scene, cards=_under(scene, found.charts, f"Kept: {name}", look))
            except NotReady:
                continue
            except ValueError as error:
                missing = f"“{label}” is not drawn. {self.explain(error)}"
                scene = replace(scene, verdict=scene.verdict.adding(missing, "A kept result is missing"))
                continue
            drawn.append((name, found))
            if found.doubt:
                doubt = f"Kept “{label}”: {found.doubt}"
                scene = replace(scene, verdict=scene.verdict.adding(doubt, "A kept result is in doubt"))
        if sound := sum(not found.doubt for _, found in drawn):
            which = "other " * (sound < len(now.ghosts)) + ("kept result" if sound == 1 else "kept results")
            scene = replace(scene, verdict=scene.verdict.adding(f"The solver converged for the {which}."))
        if not drawn:
            return scene
        results = [self.present(now, record), *(found.result.prefixed("kept_") for _, found in drawn)]
        shared = [card for card in scene.cards if card not in plain.cards and isinstance(card, Chart)]
        present = _joined(_telling(self.state_type, now)[0])
        figures = self.figures(
            results, _distinct([present or PRESENT, *(name for name, _ in drawn)]), shared, scene
        )
        cards = [
            overlay.named(card, present) if present and isinstance(card, Chart) and card in shared else card
            for card in scene.cards
        ]
        return replace(scene, cards=cards, figures=(*scene.figures, *figures))


def _under(scene: Scene, charts: Sequence[Chart], label: str, look: Look) -> list[Chart | TableCard]:
    cards = overlay.under_each(scene.cards, charts, label, look, overlay.KEPT)
    if cards != list(scene.cards):
        return cards
    # The chart that it belongs under may be still to come.
    raise ValueError("Its plots have other axes than these.") if scene.finished else NotReady


def keeping(state: Any, shown: Settings, label: str = "") -> tuple[Ghost, ...]:
    """The state's ghosts, and one more for the result of the settings `shown`."""
    own = type(state)()
    own.param.update(**shown, preset=state.preset)
    fields = {"preset": state.preset} | {
        name: text for name, text in own.link().items() if name not in own.outlook
    }
    files = _files(own, shown) if own.uses_upload() else ()
    ghost = Ghost(
        urlencode(fields | ({FILES: _digest(files)} if files else {}), safe=LINK_SAFE), label, files
    )
    if any(one.link == ghost.link for one in state.ghosts):
        raise ValueError("This result is kept already. Change a control, and it stays under the new one.")
    if len(state.ghosts) >= MAX_GHOSTS:
        raise ValueError(f"At most {MAX_GHOSTS} results can be kept. Drop one under Compare first.")
    return (*state.ghosts, ghost)


def settings_of(ghost: Ghost, state_type: type[LabState], now: Settings) -> Settings:
    """The ghost's own settings, looked at as the present result is."""
    own, digest, problems = _read(state_type, ghost.link)
    if problems:
        raise ValueError(problems[0])
    # A link brings no files, so the present ones stand in if they are the same.
    files = ghost.files or (_files(state_type, now) if digest else ())
    if digest and not ghost.files and _digest(files) != digest:
        raise ValueError(NO_FILE)
    outlook = {name: now[name] for name in state_type.outlook if name in now}
    return Settings({**own, **dict(files), **outlook}).without("position", "preset")


def preset_of(ghost: Ghost, state_type: type[LabState]) -> str:
    return str(_read(state_type, ghost.link)[0].preset)


def labels(state_type: type[LabState], now: Settings) -> list[str]:
    """For each ghost, the user's label, or else what tells it from the present result and the others."""
    names = []
    for ghost, telling in zip(now.ghosts, _telling(state_type, now)[1:], strict=True):
        if len(telling) >= MAX_TRAITS and ghost.link == f"preset={(preset := preset_of(ghost, state_type))}":
            telling = [state_type.presets[preset].title]
        same = _outline(state_type, _read(state_type, ghost.link)[0]) == _outline(state_type, now)
        names.append(ghost.label or _joined(telling) or ("these settings" if same else "other settings"))
    return _distinct(names)


def _telling(state_type: type[LabState], now: Settings) -> list[list[str]]:
    """For the present result and then each ghost, its traits that the others do not all share."""
    own = (Settings({**_read(state_type, one.link)[0], **dict(one.files)}) for one in now.ghosts)
    present, *_ = each = [state_type.traits(settings) for settings in (now, *own)]
    telling = []
    for traits in each:
        varied = [key for key in traits if traits[key] and any(one.get(key) != traits[key] for one in each)]
        # What only some of them have, such as a parameter, comes after what they all do.
        varied.sort(key=lambda key: not all(key in one for one in each))
        keys = [key for key in varied if present.get(key) != ""] or varied
        telling.append([_shortened(traits[key], [one.get(key, "") for one in each]) for key in keys])
    return telling


def _shortened(text: str, rivals: Sequence[str]) -> str:
    """A long trait keeps its name, and the place where it parts from the one that is most like it."""
    if len(text) <= LONGEST_TRAIT:
        return text
    shared = max((_shared(text, rival) for rival in rivals if rival != text), default=0)
    if shared > LONGEST_TRAIT - 2 * CONTEXT:
        text = f"{text[:CONTEXT]}…{text[min(shared - CONTEXT, len(text) - LONGEST_TRAIT + CONTEXT + 1) :]}"
    return text if len(text) <= LONGEST_TRAIT else f"{text[: LONGEST_TRAIT - 1]}…"


def _shared(text: str, other: str) -> int:
    """The length of their common start."""
    return next(
        (at for at, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), min(len(text), len(other))
    )


def _outline(state_type: type[LabState], settings: Settings) -> Settings:
    """The fields that say which result it is, as far as a link does."""
    return settings.without("preset", *state_type.outlook, *filter(state_type.is_upload, settings))


def _joined(traits: Sequence[str]) -> str:
    return ", ".join(traits[:MAX_TRAITS]) + ", …" * (len(traits) > MAX_TRAITS)


def _distinct(names: Sequence[str]) -> list[str]:
    return [f"{name} [{index + 1}]" if name in names[:index] else name for index, name in enumerate(names)]


@lru_cache(64)  # the sidebar asks at each redraw, on the event loop
def _read(state_type: type[LabState], link: str) -> tuple[Settings, str, list[str]]:
    fields, state = dict(parse_qsl(link, keep_blank_values=True)), state_type()
    digest = fields.pop(FILES, "")
    problems = state.follow(fields)
    return state.settings(), digest, problems


def _files(state: Any, settings: Settings) -> tuple[tuple[str, Any], ...]:
    names = (name for name in settings if state.is_upload(name) and name not in state.outlook)
    return tuple((name, settings[name]) for name in sorted(names) if settings[name])


def _digest(value: Any) -> str:
    """Of the contents alone, since a file may be renamed on its way."""
    if isinstance(value, tuple):
        value = "".join(map(_digest, value)).encode()
    return hashlib.sha256(value).hexdigest()[:8] if isinstance(value, bytes) else ""
