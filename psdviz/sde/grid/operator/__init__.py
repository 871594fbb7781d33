"""The Fokker–Planck operator in a frame's coordinates, on an even grid. The pilot and the fit share it."""
