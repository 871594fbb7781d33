"""Whether the law on screen has several peaks, read from its chart."""

import numpy as np
from scipy import ndimage

from psdviz.plots.chart import Chart, TableCard
from psdviz.plots.overlay import subject_of

PROMINENCE = 0.05  # of the highest peak: another must rise this far above the pass that leads to it


def has_several(card: Chart | TableCard, frame: int) -> bool:
    if not isinstance(card, Chart) or not card.title.lower().endswith("density") or not subject_of(card):
        return False
    data = subject_of(card)[0].at(frame).data
    density = np.nan_to_num(data["image"][0] if "image" in data else data["y"])
    rise = PROMINENCE * density.max()
    for level in rise * np.arange(0.5, 1 / PROMINENCE):
        islands, _ = ndimage.label(density > level)
        if len(np.unique(islands[density > level + rise])) > 1:
            return True
    return False
