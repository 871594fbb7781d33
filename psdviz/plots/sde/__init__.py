"""Charts of solutions, laws, paths and the SDE studies."""
