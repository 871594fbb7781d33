"""What an evolution is watched for. A pilot and its twin share their blind spots, so each has a monitor."""

from psdviz.sde.equation.sde import SDE
from psdviz.sde.grid.evolution import Monitor
from psdviz.sde.grid.monitors.absorption import Absorption
from psdviz.sde.grid.monitors.barriers import Barriers
from psdviz.sde.grid.monitors.escape import Escape
from psdviz.sde.grid.monitors.scans import NarrowFeatures, Pulses


def monitors_for(sde: SDE) -> list[type[Monitor]]:
    wanted = {
        Pulses: sde.depends_on_time,
        Escape: True,
        NarrowFeatures: True,
        Absorption: sde.absorbs,
        Barriers: sde.has_potential,
    }
    return [monitor for monitor, is_wanted in wanted.items() if is_wanted]
