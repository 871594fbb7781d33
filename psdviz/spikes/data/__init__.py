"""The BLASSO on users' own data: decays, peaks, tones and point clouds."""
