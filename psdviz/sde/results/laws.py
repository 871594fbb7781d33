"""What a method hands to a `Solution`: a law for every time, and its own account of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from psdviz._core.checks import Array
from psdviz.sde.results.law import Law


class Balances(Protocol):
    """Those of the Fokker–Planck equation at one time, for points (n, d)."""

    def residual(self, x: Array) -> Array: ...

    def current(self, x: Array) -> Array: ...


@dataclass(frozen=True)
class Diagnostics:
    """See the attributes of `Solution` with these names. `outline` has the models' sizes."""

    method: str
    method_summary: str
    outline: str
    objective: float
    gap: float | None = None
    residual_share: float = 0.0
    joint_error: float | None = None


class Laws(ABC):
    """Times that it is asked for lie between the start of its first piece and the horizon."""

    # What to change if the tolerance is missed.
    remedy: str

    @property
    @abstractmethod
    def pieces(self) -> Sequence[Any]:
        """Spans of time that join up, each with a `start` and an `end`."""

    @property
    @abstractmethod
    def error_estimate(self) -> float: ...

    @property
    @abstractmethod
    def diagnostics(self) -> Diagnostics: ...

    @abstractmethod
    def verdict(self, tol: float) -> str: ...

    @abstractmethod
    def at(self, t: float, tol: float) -> tuple[Law, str]:
        """With what to say if this law is less exact than the others."""

    @abstractmethod
    def mass(self, t: float) -> float: ...

    @abstractmethod
    def terms(self, t: float) -> Balances: ...

    @abstractmethod
    def usual_times(self, t_end: float) -> Array: ...
