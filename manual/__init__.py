"""Builds the site: the README, the pages of docs/, a gallery and a reference. Run it with `make docs`."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
