"""The moments of the exit time, and the chance of each wall, without a horizon."""
