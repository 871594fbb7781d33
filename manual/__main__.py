import argparse
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import main as sphinx
from tqdm import tqdm

from manual import ROOT, gallery, sources


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m manual", description="Build the manual as a site.")
    parser.add_argument("--no-pictures", action="store_true", help="draw no new pictures for the gallery")
    parser.add_argument("--lab", default="http://localhost:5006/", help="where the gallery's links lead")
    parser.add_argument("--into", type=Path, default=ROOT / "build", help="the site goes in its folder site")
    options = parser.parse_args()

    pictures, source, site = (options.into / name for name in ("pictures", "source", "site"))
    pictures.mkdir(parents=True, exist_ok=True)
    if not options.no_pictures:
        missing = [exhibit for exhibit in gallery.exhibits() if not (pictures / exhibit.picture).exists()]
        for exhibit in tqdm(missing, "Drawing the gallery", disable=not missing):
            gallery.draw(exhibit, pictures / exhibit.picture)
    sources.write(source, gallery.page(options.lab, pictures))
    shutil.rmtree(site, ignore_errors=True)
    shutil.copytree(pictures, site)
    status = sphinx(["--fail-on-warning", "--quiet", "-c", str(ROOT / "manual"), str(source), str(site)])
    shutil.rmtree(site / ".doctrees", ignore_errors=True)
    if status == 0:
        print(f"Open {(site / 'index.html').resolve().as_uri()}")
    return status


sys.exit(main())
