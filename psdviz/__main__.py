"""`python -m psdviz` is the `psdviz` command."""

from psdviz.cli import main

raise SystemExit(main())
