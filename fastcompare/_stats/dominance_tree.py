"""Non-dominated sorting of many rows by a k-d tree with 64 children to a node.

The tree holds integer ranks of distinct rows, and so meets no infinities or duplicates.
"""

import threading
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels import dominance as kernels
from fastcompare._kernels.vectors import SHIFT, WIDTH
from fastcompare._stats.aligned import aligned_zeros
from fastcompare._stats.checks import Floats
from fastcompare._stats.pruning import Costs, Slabs, sorted_groups
from fastcompare._stats.threads import Turns, run, spans

Ranks = NDArray[np.int32]

_PAST_ANY_RANK = 2**31 - 1
_FEWEST_ON_THREADS = 2**15  # cells. Fewer are done before a thread has started
_LOCAL_SPLITS = 8  # the last splits stay within a part that fits in cache


def tree_layers(costs: Costs, front_only: bool, workers: int | None) -> NDArray[Any]:
    """Return the front's mask, or the layers."""
    workers = workers if costs.points.size > _FEWEST_ON_THREADS else 1
    slabs = Slabs(costs, 0, workers)
    units = slabs.units()
    sorted_units = run(lambda unit: _distinct(slabs.costs[unit[0]], unit[1]), units, workers, "Sorting")
    distinct, places = zip(*sorted_units, strict=True)
    offsets = [0, *accumulate(part.shape[1] for part in distinct)]

    def rank(column: int) -> Ranks:
        return _stable_ranks(np.concatenate([part[column] for part in distinct]))

    # The order of the distinct rows ranks their first objective, and breaks the ties of the others.
    ranks = [np.arange(offsets[-1], dtype=np.int32), *run(rank, range(len(distinct[0])), workers, "Sorting")]
    tree = _Tree(ranks, workers)
    layers = tree.front(workers) if front_only else tree.layers(workers)
    answers = np.empty(len(slabs.costs), layers.dtype)

    def answer_repeats(i: int) -> None:
        layers[offsets[i] :].take(places[i], out=answers[units[i][0]], mode="clip")  # "raise" would buffer

    run(answer_repeats, range(len(units)), workers)
    return slabs.undo(answers)


def _distinct(costs: Floats, starts: NDArray[np.int64]) -> tuple[Floats, Ranks]:
    """Sort slabs. Return the distinct rows' later objectives, as columns × rows, and each row's place."""
    order, firsts = sorted_groups(costs, starts, costs.shape[1])
    is_new, places = firsts[0] == np.arange(len(costs), dtype=np.int32), np.empty(len(costs), np.int32)
    places[order[0]] = is_new.cumsum(dtype=np.int32) - 1
    return costs.take(order[0].compress(is_new), axis=0).T[1:].copy(), places


def _stable_ranks(values: Floats) -> Ranks:
    order, ranks = sorted_groups(values[:, None], np.array([0, len(values)]), 1)
    ranks[0][order[0]] = np.arange(len(values), dtype=np.int32)
    return ranks[0]


class _Tree:
    """Blocks of 64 slots, laid out as `search_tree` describes. A row's dominators all come before it."""

    def __init__(self, ranks: list[Ranks], workers: int | None) -> None:
        self.n, self.m = len(ranks[0]), len(ranks)
        n_blocks = [-(-self.n // WIDTH)]
        while n_blocks[-1] > 1:
            n_blocks.append(-(-n_blocks[-1] // WIDTH))
        self.starts = np.array([0, *accumulate(n_blocks)], np.int64)
        memory = aligned_zeros(sum(n_blocks), (self.m + 1) * WIDTH, np.int32, 1)
        self.blocks = memory.reshape(-1, self.m + 1, WIDTH)
        self.order = np.arange(self.n, dtype=np.int64)  # the row in each leaf
        self.lowest, self.highest = np.empty((2, self.m, n_blocks[0]), np.int32)  # of each block of leaves

        sizes = [1 << bits for bits in range((self.n - 1).bit_length(), SHIFT, -1)]
        splits = [(ranks[depth % self.m], size) for depth, size in enumerate(sizes, start=1)]
        for column, size in splits[:-_LOCAL_SPLITS]:
            parts = [self.order[rows] for rows in spans(self.n, size)]
            run(partial(_split, column, size), parts, workers, "Sorting")
        finish = partial(self._fill_leaves, ranks, splits[-_LOCAL_SPLITS:])
        run(finish, spans(self.n, WIDTH << _LOCAL_SPLITS), workers, "Sorting")
        least = self.lowest
        for start in self.starts[1:-1]:
            least = self._fill(start, least)

    def _fill_leaves(self, ranks: list[Ranks], splits: list[tuple[Ranks, int]], leaves: slice) -> None:
        rows = self.order[leaves]
        for column, size in splits:
            _split(column, size, rows)
        rows &= 0xFFFFFFFF
        whole = len(rows) - len(rows) % WIDTH
        rows[:whole].reshape(-1, WIDTH).sort()
        rows[whole:].sort()
        columns = np.array([column.take(rows) for column in ranks])
        blocks = slice(leaves.start // WIDTH, -(-leaves.stop // WIDTH))
        self.lowest[:, blocks] = self._fill(blocks.start, columns)
        self.highest[:, blocks] = _by_run(np.maximum, columns, WIDTH)

    def _fill(self, first_block: int, columns: Ranks) -> Ranks:
        """Put ranks in the slots from some block on, and return each block's least."""
        padded = np.full((self.m + 1, -(-columns.shape[1] // WIDTH), WIDTH), _PAST_ANY_RANK, np.int32)
        padded[-1], padded.reshape(self.m + 1, -1)[:-1, : columns.shape[1]] = 0, columns
        self.blocks[first_block : first_block + padded.shape[1]] = padded.swapaxes(0, 1)
        return _by_run(np.minimum, columns, WIDTH)

    def _search(self, leaves: slice, front_only: bool, answers: NDArray[Any]) -> int:
        """Answer for the rows in some leaves, and return their deepest layer."""
        layers = np.empty(leaves.stop - leaves.start, np.int64)
        for part in spans(len(layers), 2**33 // (self.n * self.m)):  # short even if a row meets every other
            kernels.search_tree(self.starts, self.blocks, leaves.start + part.start, front_only, layers[part])
        answers[self.order[leaves]] = layers == 0 if front_only else layers
        return int(layers.max())

    def front(self, workers: int | None) -> NDArray[np.bool_]:
        front = np.empty(self.n, np.bool_)
        run(lambda leaves: self._search(leaves, True, front), spans(self.n, 1024), workers, "Filtering")
        return front

    def layers(self, workers: int | None) -> NDArray[np.int64]:
        """Search each wave of leaves once those that it needs have their layers."""
        waves, needs = self._waves()
        layers, turns, lock = np.empty(self.n, np.int64), Turns(len(waves)), threading.Lock()

        def search(position: int) -> None:
            turns.wait(needs[position])
            deepest = self._search(wave := waves[position], False, layers)
            with lock:  # waves share the slots above level 1
                for level in range(2, len(self.starts) - 1):
                    block, slot = divmod(wave.start >> SHIFT * level, WIDTH)
                    depths = self.blocks[self.starts[level] + block, self.m]
                    depths[slot] = min(depths[slot], -deepest)

        run(search, range(len(waves)), workers, "Finding layers", turns=turns)
        return layers

    def _waves(self) -> tuple[list[slice], list[NDArray[np.intp]]]:
        """Cut the leaves into waves, and list for each the waves that may hold its rows' dominators.

        A wave is a box, and needs only the boxes that reach below its highest corner. The waves come in the
        order of their longest chain of needs, so that neighbours seldom wait for each other.
        """
        n_blocks = 16 if self.n <= 2**18 else WIDTH
        lowest, highest = (
            _by_run(np.minimum, self.lowest, n_blocks),
            _by_run(np.maximum, self.highest, n_blocks),
        )
        waves = spans(self.n, n_blocks * WIDTH)
        needs, stages = [], np.zeros(len(waves), np.intp)
        for wave in range(len(waves)):
            needs.append(np.flatnonzero((lowest[:, :wave] <= highest[:, wave, None]).all(axis=0)))
            stages[wave] = 1 + stages[needs[-1]].max(initial=0)
        order = stages.argsort(kind="stable")
        positions = order.argsort()
        return [waves[wave] for wave in order], [positions[needs[wave]] for wave in order]


def _split(ranks: Ranks, size: int, rows: NDArray[np.int64]) -> None:
    """Put the lower half of each run of `size` rows first. The high half of each entry is left in use."""
    kernels.key_by_rank(ranks, rows)
    whole = len(rows) - len(rows) % size
    rows[:whole].reshape(-1, size).partition(size // 2)
    if len(rows) - whole > size // 2:
        rows[whole:].partition(size // 2)


def _by_run(extreme: np.ufunc, columns: Ranks, size: int) -> Ranks:
    return extreme.reduceat(columns, np.arange(0, columns.shape[1], size), axis=1)
