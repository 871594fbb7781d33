"""A regular package, so that it comes before any other called `tests`, such as pymle’s."""
