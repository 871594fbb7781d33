"""From a seed to an equation of some family, in random units."""

import numpy as np

from benchmarks.random_equations import families, walled_families

FAMILIES = {
    families.smooth: 28,
    families.pulses: 16,
    families.kinks: 12,
    families.varying_noise: 12,
    families.half_lines: 8,
    families.high_barriers: 8,
    families.long_horizons: 8,
    families.planar: 8,
    families.stratonovich: 5,
    families.correlated_noise: 4,
    walled_families.walls: 20,
    walled_families.circles: 6,
    walled_families.moving_walls: 4,
    walled_families.vanishing_noise: 4,
    walled_families.walls_in_the_plane: 3,
}


def case(seed, family=None):
    """The family's name, and one of its equations."""
    rng, shares = np.random.default_rng(seed), np.array([*FAMILIES.values()])
    family = family or [*FAMILIES][rng.choice(len(shares), p=shares / shares.sum())]
    drawn = family(rng)
    if rng.random() < 0.5:
        drawn.length, drawn.clock = 10.0 ** rng.integers(-6, 7, 2)
    return family.__name__.replace("_", " "), drawn
