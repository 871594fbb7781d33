"""What a solve may spend: the limits for each dimension, and the cost of each kind of work.

Work is counted in the seconds of a nominal machine and never timed, so that no result depends on the speed or
the load of the real one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

# Takes the work that is about to be done, and may raise to stop it.
Spend: TypeAlias = Callable[[float], None]


@dataclass(frozen=True)
class Budget:
    """A grid's size is a power of the dimension, so every allowance shrinks with it."""

    # The finest tolerance that the memory allows.
    finest_tol: float
    # The work of all the grid solutions of one solve.
    grid_work: float
    # The tail probability at which the grid solver's grids end, and that which a model should follow.
    grid_tail: float
    model_tail: float
    # Where there are walls, grids end at this one: each further decade costs cells, and precision.
    walled_tail: float
    # The most cells on one axis of the grid solver, and the most centres on one space axis of a model.
    cells: int
    centres: int
    # The most steps of the grid solver that get a time of their own when a window's error is measured.
    checked_steps: int
    # The grid on which `Solution.residual` finds the jump term: cells on an axis, and kernel widths a cell.
    jump_cells: int
    jump_spacing: float
    # The cells on an axis of each reference grid in turn, and of a grid that integrates over a law.
    reference_cells: tuple[int, ...]
    quadrature_cells: int


BUDGETS = {
    1: Budget(
        finest_tol=1e-9, grid_work=20.0, cells=12_000, centres=560, checked_steps=200, jump_cells=1500,
        jump_spacing=0.1, reference_cells=(200, 400, 800, 1600, 3200, 6400), quadrature_cells=400,
        grid_tail=2e-9, model_tail=2e-6, walled_tail=1e-7,
    ),
    2: Budget(
        finest_tol=1e-7, grid_work=90.0, cells=320, centres=128, checked_steps=25, jump_cells=400,
        jump_spacing=0.2, reference_cells=(48, 64, 96, 144, 216), quadrature_cells=72,
        grid_tail=2e-7, model_tail=4e-6, walled_tail=1e-5,
    ),
    3: Budget(
        finest_tol=1e-5, grid_work=240.0, cells=88, centres=36, checked_steps=7, jump_cells=120,
        jump_spacing=0.25, reference_cells=(24, 32, 48), quadrature_cells=24,
        grid_tail=2e-7, model_tail=4e-6, walled_tail=2e-5,
    ),
}  # fmt: skip


@dataclass(frozen=True)
class TrainBudget:
    """For tensor trains, whose size grows only in proportion to the dimension."""

    finest_tol: float = 1e-5
    work: float = 100.0
    # The most cells on an axis; and the highest rank, of the density's train and of its square root's.
    cells: int = 200
    rank: int = 64
    root_rank: int = 48
    # Of the densities that one run keeps.
    memory: float = 250e6


TRAIN_BUDGET = TrainBudget()


@dataclass(frozen=True)
class Cost:
    """The work of one operation, as a polynomial in its size."""

    overhead: float
    linear: float = 0.0
    quadratic: float = 0.0
    cubic: float = 0.0

    def __call__(self, size: float) -> float:
        return self.overhead + size * (self.linear + size * (self.quadratic + size * self.cubic))


# By cells. A banded matrix is factorised in linear time, and a dense one in cubic time.
BANDED_STEP = Cost(1e-3, linear=4e-6)
DENSE_STEP = Cost(2e-3, quadratic=4e-7, cubic=4e-10)
# An explicit step builds its operator once. Each substep then costs by the bytes of the density, for each of
# which it multiplies by one matrix an axis, whose rows are as long as that axis.
EXPLICIT_STEP = Cost(2e-3)
EXPLICIT_SUBSTEP = Cost(1e-4)
PRODUCT_PER_BYTE = Cost(2e-9, linear=2e-11)
# By cells times axes. Such a step factorises fifty banded matrices for each axis.
ALTERNATING_STEP = Cost(2e-2, linear=1.2e-5)
# A look at the drift between the nodes of a step.
DRIFT_SCAN = Cost(2e-4)
# By states: a step of a line's generator, with its share of a factorisation.
CHAIN_STEP = Cost(5e-5, linear=2e-7)
FULL_CHAIN_STEP = Cost(1e-4, quadratic=5e-9, cubic=1e-11)
# By centres. Each of a dozen iterations factorises a matrix with about four rows to a centre.
CONE_FIT = Cost(4e-3, cubic=1e-7)
# For one core of a train, by the multiplications in it.
TRAIN_CORE = Cost(1e-3, linear=2e-9)
# By axes: what a step costs besides.
TRAIN_STEP = Cost(2e-3, linear=3e-3)

# A callable drift cannot be read. A moving grid samples it this often over the horizon, and in each cell.
CALLABLE_TIMES, CALLABLE_PER_CELL = 3000, 9
# The logarithm of a half-line hides how far out its moments lie, so its tails are followed this much deeper.
HALF_LINE_DEPTH = 0.01
