"""Four or more dimensions, where a density is held as a tensor train on even grids."""
