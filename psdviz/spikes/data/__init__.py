"""The BLASSO on users' own data: decays and point clouds."""
