"""Growing a plan from the paper's single cell, by splitting the cell that promises most, again and again."""

import numpy as np

from patternwell import wide
from patternwell.bits import resized
from patternwell.jit import borrowing, inlined
from patternwell.records import Record, new_record
from patternwell.sampling import constants
from patternwell.sampling.plan.capping import try_to_cap
from patternwell.sampling.plan.cells import Plan, single_cell
from patternwell.sampling.plan.eclat import Eclat, make_eclat
from patternwell.sampling.plan.split import GROWTH, SplitWorkspace, make_split_workspace, split
from patternwell.sampling.problem import SamplingProblem

#: An entry of the heap of cells that can be split. The one that promises most is on top.
_QUEUED = np.dtype([("promise", np.float64), ("cell_id", np.int64)])


class Tree:
    """A plan that can grow, up to `max_bytes`."""

    def __init__(self, problem: SamplingProblem, max_bytes: int) -> None:
        self._problem = problem
        self._max_bytes = max_bytes
        self._workspace = make_split_workspace(problem)
        self._eclat = make_eclat(problem.rows, constants.MAX_ROWS_TO_CAP)
        self._room = single_cell(problem)  # the plan, in arrays that are longer than it needs
        self._queue = np.zeros(1, _QUEUED)
        self._growth = new_record(
            GROWTH, n_cells=1, n_members=len(self._room.members), n_queued=1 if problem.prior.longest > 0 else 0
        )

    @property
    def work(self) -> int:
        return int(self._growth.work)

    @property
    def nbytes(self) -> int:
        return self._bytes(int(self._growth.n_cells), int(self._growth.n_members))

    @property
    def finished(self) -> bool:
        """Whether no cell is left to split, or no room."""
        return not self._growth.n_queued or self._bytes(*self._needed()) > self._max_bytes

    def grow(self, work: int) -> None:
        """Split until `work` has been done in all, or the room runs out."""
        while self.work < work and not self.finished:
            self._make_room()
            _grow(self._problem, self._room, self._queue, self._growth, work, self._eclat, self._workspace)

    def plan(self) -> Plan:
        """The cells so far, without tables. The next growth changes them."""
        room = self._room
        n_cells, n_members = self._growth.n_cells, self._growth.n_members
        return room._replace(
            cells=room.cells[:n_cells],
            masks=room.masks[:n_cells],
            portions=room.portions[:n_cells],
            members=room.members[:n_members],
            rows_before=room.rows_before[: n_members + 1],
        )

    def _bytes(self, n_cells: int, n_members: int) -> int:
        n_portions = len(self._problem.factors.sizes)
        n_words: int = self._room.masks.shape[1]
        per_cell = constants.CELL_BYTES + 8 * n_words + constants.CELL_PORTION_BYTES * n_portions
        per_member = constants.ENTRY_BYTES * (1 + n_portions)
        return n_cells * per_cell + n_members * per_member

    def _needed(self) -> tuple[int, int]:
        """The cells and members that the next split is known to need room for."""
        growth = self._growth
        next_size = self._room.cells["size"][self._queue["cell_id"][0]]
        n_cells = max(growth.cells_needed, growth.n_cells)
        n_members = max(growth.members_needed, growth.n_members + next_size)
        return int(n_cells), int(n_members)

    def _make_room(self) -> None:
        """Room for the next split at least, and for as much again where the bytes allow it."""
        room = self._room
        n_cells, n_members = self._needed()
        factor = min(constants.ROOM_GROWTH, self._max_bytes / self._bytes(n_cells, n_members))
        if n_cells > len(room.cells):
            n_cells = int(n_cells * factor) + constants.SPARE_CELLS
            self._queue = resized(self._queue, n_cells)
            room = room._replace(
                cells=resized(room.cells, n_cells),
                masks=resized(room.masks, n_cells),
                portions=resized(room.portions, n_cells),
            )
        if n_members > len(room.members):
            n_members = int(n_members * factor)
            room = room._replace(
                members=resized(room.members, n_members), rows_before=resized(room.rows_before, n_members + 1)
            )
        self._room = room


@borrowing
def _grow(
    problem: SamplingProblem,
    plan: Plan,
    queue: np.ndarray,
    growth: Record,
    max_work: int,
    eclat: Eclat,
    workspace: SplitWorkspace,
) -> None:
    """Cap or split the cell on top of the queue, while work and room last."""
    while growth.n_queued and growth.work < max_work:
        cell_id = queue[0].cell_id
        cell = plan.cells[cell_id]
        if growth.n_members + cell.size > len(plan.members):
            return
        if not cell.capped:
            growth.work += try_to_cap(problem, plan, cell_id, eclat, workspace.scratch)
            if cell.capped:
                _replace_top(queue, growth.n_queued, _promise(plan, cell_id), cell_id)
                continue
        first_child = growth.n_cells
        if not split(problem, plan, cell_id, growth, workspace):
            return
        growth.n_queued -= 1
        last = queue[growth.n_queued]
        _replace_top(queue, growth.n_queued, last.promise, last.cell_id)
        for child_id in range(first_child, growth.n_cells):
            child = plan.cells[child_id]
            if not child.exact and child.used_length < constants.MAX_DEPTH:
                _push(queue, growth.n_queued, _promise(plan, child_id), child_id)
                growth.n_queued += 1


@inlined
def _promise(plan: Plan, cell_id: int) -> float:
    """The logarithm of the cell's bound for each unit of work that its split takes."""
    cell = plan.cells[cell_id]
    bound = wide.load(cell.bound)
    if wide.is_zero(bound):
        return -np.inf
    return wide.log(wide.scaled(bound, 1 / (cell.size + constants.SPLIT_OVERHEAD_MEMBERS)))


@inlined
def _push(queue: np.ndarray, size: int, promise: float, cell_id: int) -> None:
    at = size
    while at and queue[(at - 1) >> 1].promise < promise:
        queue[at] = queue[(at - 1) >> 1]
        at = (at - 1) >> 1
    queue[at].promise = promise
    queue[at].cell_id = cell_id


@inlined
def _replace_top(queue: np.ndarray, size: int, promise: float, cell_id: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and queue[child + 1].promise > queue[child].promise:
            child += 1
        if queue[child].promise <= promise:
            break
        queue[at] = queue[child]
        at = child
    queue[at].promise = promise
    queue[at].cell_id = cell_id
