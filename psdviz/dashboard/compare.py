"""The controls of a lab's kept results."""

from dataclasses import replace
from functools import partial
from typing import Any

from psdviz.dashboard import form, ghosts
from psdviz.dashboard.form import Item

KEEP = "Holds this result under later ones, so that you can see what a change does."
NONE_YET = "Keep, above the plots, holds a result under later ones."
ELSEWHERE = "This view does not draw kept results."


def buttons(lab: Any) -> list[Item]:
    """For the toolbar, in a view that draws kept results."""
    if not _draws_them(lab):
        return []

    def keep() -> None:
        try:
            lab.state.set(ghosts=ghosts.keeping(lab.state, lab.scene.settings))
        except ValueError as error:
            lab.notify(str(error))

    return [form.button("Keep", keep, KEEP)]


def rows(lab: Any) -> list[Item | None]:
    """For the sidebar: each kept result's label, and buttons to go back to it and to drop it."""
    state, items = lab.state, []
    for index, label in enumerate(ghosts.labels(type(state), state.settings())):
        spec = {"label": f"Label of kept result {index + 1}", "help": "Type to rename it.", "style": "words"}
        name = Item(
            "text", f"ghost:{index}", {"value": label, "bare": True, **spec}, partial(_rename, state, index)
        )
        back = form.button("Show", partial(_restore, lab, index), "Sets the controls to this result’s.")
        drop = form.button("Drop", partial(_drop, state, index), "Stops keeping this result.")
        pair = (replace(button, key=f"{button.key}:{index}") for button in (back, drop))
        items.append(form.row(name, *pair, widths="1fr auto auto"))
    if not _draws_them(lab):
        return [*items, form.note(ELSEWHERE) if items else None]
    return [*items] or [form.note(NONE_YET)]


def _draws_them(lab: Any) -> bool:
    return any(isinstance(one, ghosts.Kept) for one in lab.views[lab.state.view].overlays)


def _rename(state: Any, index: int, label: str) -> None:
    renamed = replace(state.ghosts[index], label=label.strip())
    state.set(ghosts=(*state.ghosts[:index], renamed, *state.ghosts[index + 1 :]))


def _drop(state: Any, index: int) -> None:
    state.set(ghosts=(*state.ghosts[:index], *state.ghosts[index + 1 :]))


def _restore(lab: Any, index: int) -> None:
    state, ghost = lab.state, lab.state.ghosts[index]
    try:
        settings = ghosts.settings_of(ghost, type(state), state.settings())
    except ValueError as error:
        lab.notify(str(error))
        return
    # The files that the controls hold stay, unless the kept result has its own.
    values = {name: value for name, value in settings.items() if value or not state.is_upload(name)}
    state.param.update(**values, preset=ghosts.preset_of(ghost, type(state)))
