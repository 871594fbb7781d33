"""What the SDE lab and the Many-D lab share: a law on screen, and its samples and solution to export."""

import io
from collections.abc import Callable
from typing import Any, ClassVar

from psdviz._core.checks import Array
from psdviz.dashboard.form import Item
from psdviz.dashboard.lab import Lab
from psdviz.dashboard.sde.glossary import GLOSSARY
from psdviz.dashboard.sde.recipes import SHOWN_TIME
from psdviz.dashboard.worker import Job
from psdviz.sde import Law, Solution
from psdviz.sde.equation.formula import axis_names

MOST_EXPORTED = 2_000_000  # numbers in a CSV file, which is then about 40 MB


class LawLab(Lab):
    """Its state has `samples` and `seed`. A scene with a time slider has its "times" among its extras."""

    glossary = GLOSSARY
    reopening: ClassVar[str]  # says where a saved solution is opened

    def slider_values(self) -> dict[str, float]:
        times = self.scene and self.scene.extras.get("times")
        return {SHOWN_TIME.name: float(times[self.board.frame])} if times else {}

    def exports(self) -> list[Item | None]:
        if not (result := self.law_or_solution()):
            return []
        scene: Any = self.scene
        (draw, when), count = self.sampler(), scene.settings.samples
        names = axis_names(result.dim if isinstance(result, Law) else result.sde.dim)

        def samples_csv(job: Job) -> str:
            from psdviz.tables import csv_text

            if count * len(names) > MOST_EXPORTED:
                raise ValueError(
                    f"In {len(names)} dimensions a download holds at most {MOST_EXPORTED // len(names):,} "
                    "samples. Ask for fewer, or save the solution and use “psdviz sample”."
                )
            return csv_text(dict(zip(names, draw(count).reshape(count, -1).T, strict=True)))

        def saved(job: Job) -> bytes:
            result.save(file := io.BytesIO())
            return file.getvalue()

        samples = self.download(f"{count:,} samples {when}, as CSV", "samples.csv", samples_csv)
        if isinstance(result, Law):
            return [samples]
        name = "Coarse solution" if scene.extras.get("coarse") else "Solution"
        return [samples, self.download(f"{name}, as .npz", "solution.npz", saved, self.reopening)]

    def law_or_solution(self) -> Any:
        """That on screen, if there is one."""
        return self.scene.result if self.scene and isinstance(self.scene.result, Solution | Law) else None

    def sampler(self) -> tuple[Callable[[int], Array], str]:
        """A function that draws from the law on screen, and words for its time."""
        scene: Any = self.scene
        result, seed = scene.result, scene.settings.seed
        if not isinstance(result, Solution):
            return lambda size: result.rvs(size, rng=seed), "of the stationary law"
        t = self.slider_values()[SHOWN_TIME.name]
        inside = "still inside " if result.sde.absorbs else ""
        coarse = " of the coarse result" if scene.extras.get("coarse") else ""
        return lambda size: result.at(t).rvs(size, rng=seed), f"{inside}at t = {t:.3g}{coarse}"
