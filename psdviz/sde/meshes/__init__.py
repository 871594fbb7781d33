"""Coordinates that follow a law, even grids in them, and the Fokker–Planck operator there."""
