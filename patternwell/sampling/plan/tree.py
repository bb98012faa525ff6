"""Growing a plan from the paper's single cell, by splitting the cell that promises most, again and again."""

import numpy as np

from patternwell import wide
from patternwell.bits import resized
from patternwell.jit import borrowing, inlined
from patternwell.sampling.plan.capping import cap
from patternwell.sampling.plan.cells import (
    CELL,
    SHARE,
    SLOT,
    Plan,
    Scratch,
    make_scratch,
    running_totals,
    weigh,
)
from patternwell.sampling.plan.split import Bench, make_bench, split
from patternwell.sampling.problem import Problem
from patternwell.sampling.rows import WHOLE_TAIL
from patternwell.sampling.weights import MAX_DEPTH

#: Entries of `Tree._used`. The last two are the room that the next split needs.
_CELLS, _MEMBERS, _QUEUED, _WORK, _CELL_ROOM, _MEMBER_ROOM = range(6)


def single_cell(problem: Problem) -> Plan:
    """The paper's proposal: nothing included, everything open."""
    n_rows, words = problem.rows.heads.shape
    cells, shares = np.zeros(1, CELL), np.zeros((1, len(problem.sizes)), SHARE)
    cells["item"] = cells["anchor"] = -1
    cells["limit"] = WHOLE_TAIL if len(problem.rows.tails) else 0
    cells["size"] = cells["end"] = n_rows
    cells["included"], shares["lacking"] = problem.required_prior, problem.sizes
    plan = Plan(
        cells=cells,
        masks=np.full((1, words), 2**64 - 1, np.uint64),
        shares=shares,
        members=np.arange(n_rows, dtype=np.int32),
        running=running_totals(problem.portions[problem.classes]),
        drawn=problem.positives,
        overlap_roots=np.zeros((0, 2)),
        choices=np.zeros(0, SLOT),
        slots=np.zeros(0, SLOT),
        tuples=np.zeros(0),
    )
    weigh(problem, plan, 0, make_scratch(problem))
    return plan


class Tree:
    """A plan that can grow, up to `max_bytes`."""

    def __init__(self, problem: Problem, root: Plan, max_bytes: int) -> None:
        self._problem, self._max_bytes = problem, max_bytes
        self._bench, self._scratch = make_bench(problem), make_scratch(problem)
        self._room = root
        self._queue = np.zeros((1, 2))  # a heap of (promise, cell)
        self._used = np.array([1, len(root.members), problem.prior.longest > 0, 0, 0, 0])

    @property
    def work(self) -> int:
        return int(self._used[_WORK])

    @property
    def finished(self) -> bool:
        """Whether no cell is left to split, or no room."""
        return not self._used[_QUEUED] or self._bytes(*self._needed()) > self._max_bytes

    def grow(self, work: int) -> None:
        """Split until `work` has been done in all, or the room runs out."""
        while self.work < work and not self.finished:
            self._make_room()
            _grow(self._problem, self._room, self._queue, self._used, work, self._bench, self._scratch)

    def plan(self) -> Plan:
        """The cells so far. The next growth changes them."""
        room, cells, members = self._room, slice(self._used[_CELLS]), slice(self._used[_MEMBERS])
        return room._replace(
            cells=room.cells[cells],
            masks=room.masks[cells],
            shares=room.shares[cells],
            members=room.members[members],
            running=room.running[: members.stop + 1],
        )

    @property
    def nbytes(self) -> int:
        return self._bytes(int(self._used[_CELLS]), int(self._used[_MEMBERS]))

    def _bytes(self, cells: int, members: int) -> int:
        room = self._room
        return cells * (CELL.itemsize + room.masks[0].nbytes + room.shares[0].nbytes) + members * (
            4 + room.running[0].nbytes
        )

    def _needed(self) -> tuple[int, int]:
        members = self._used[_MEMBERS] + self._room.cells["size"][int(self._queue[0, 1])]
        return int(max(self._used[_CELL_ROOM], self._used[_CELLS])), int(max(self._used[_MEMBER_ROOM], members))

    def _make_room(self) -> None:
        """Room for the next split at least, and for as much again as there is."""
        room, (cells, members) = self._room, self._needed()
        slack = min(2, self._max_bytes / self._bytes(cells, members))
        if cells > len(room.cells):
            cells = int(cells * slack) + 256
            self._queue = resized(self._queue, cells)
            room = room._replace(**{name: resized(getattr(room, name), cells) for name in Plan._fields[:3]})
        if members > len(room.members):
            members = int(members * slack)
            room = room._replace(members=resized(room.members, members), running=resized(room.running, members + 1))
        self._room = room


@borrowing
def _grow(
    problem: Problem,
    plan: Plan,
    queue: np.ndarray,
    used: np.ndarray,
    work: int,
    bench: Bench,
    scratch: Scratch,
) -> None:
    n_cells, n_members, queued, done = used[_CELLS], used[_MEMBERS], used[_QUEUED], used[_WORK]
    while queued and done < work:
        c, first = int(queue[0, 1]), n_cells
        if n_members + plan.cells[c].size > len(plan.members):
            break
        if not plan.cells[c].capped:
            done += cap(problem, plan, c, bench.eclat, scratch)
            if plan.cells[c].capped:
                _sift_down(queue, queued, _promise(plan, c), float(c))
                continue
        cells, members, cost = split(problem, plan, c, n_cells, n_members, bench, scratch)
        if not cost:
            used[_CELL_ROOM], used[_MEMBER_ROOM] = cells, members
            break
        n_cells, n_members, queued, done = cells, members, queued - 1, done + cost
        _sift_down(queue, queued, queue[queued, 0], queue[queued, 1])
        for child in range(first, n_cells):
            cell = plan.cells[child]
            if not cell.exact and cell.length < MAX_DEPTH:
                _sift_up(queue, queued, _promise(plan, child), float(child))
                queued += 1
    used[_CELLS], used[_MEMBERS], used[_QUEUED], used[_WORK] = n_cells, n_members, queued, done


@inlined
def _promise(plan: Plan, c: int) -> float:
    """The logarithm of the cell's bound for each unit of work that its split takes."""
    cell = plan.cells[c]
    return wide.log(wide.scaled(wide.load(cell.bound), 1 / (cell.size + 30))) if cell.bound[0] else -np.inf


@inlined
def _sift_up(queue: np.ndarray, at: int, promise: float, cell: float) -> None:
    while at and queue[(at - 1) >> 1, 0] < promise:
        wide.store(queue[at], wide.load(queue[(at - 1) >> 1]))
        at = (at - 1) >> 1
    queue[at, 0], queue[at, 1] = promise, cell


@inlined
def _sift_down(queue: np.ndarray, size: int, promise: float, cell: float) -> None:
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and queue[child + 1, 0] > queue[child, 0]
        if queue[child, 0] <= promise:
            break
        wide.store(queue[at], wide.load(queue[child]))
        at, child = child, 2 * child + 1
    queue[at, 0], queue[at, 1] = promise, cell
