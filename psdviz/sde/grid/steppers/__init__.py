"""One time step of the grid solver."""
