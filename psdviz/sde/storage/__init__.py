"""Solutions as .npz files: a JSON header and plain arrays, without pickle. docs/formats.md has the layout."""
