"""The sort under ranks and fronts. It spreads keys over cells, then settles each among its neighbours.

A key is an integer that orders as its float does. A crowded cell is spread again: by value, or by its keys'
bits where values would not part it. Any two rounds halve a cell or the range of its bits, so n keys take
O(n log n) time at worst, and usually O(n).
"""

from typing import Any

import numpy as np

from fastcompare._kernels.jit import In1, In2, Out1, Out2, borrower, inlined, kernel
from fastcompare._kernels.vectors import bits_of, from_bits

_MAGNITUDE = 2**63 - 1
_INFINITY = 0x7FF0_0000_0000_0000
_REACH = 6  # a key is compared with so many on each side, so a cell may hold one more
_MOST_CELLS = 2**17  # more would leave the cache
_COARSE_CELLS = 2**9  # for more keys than that: a scatter to more places is slow

Key = int | np.int64
Space = tuple[Any, Any, Any, Any, Any]


@inlined
def as_key(value: float) -> np.int64:
    """Return a float's key. −0.0 gets that of 0.0."""
    bits = bits_of(value)
    return -(bits & _MAGNITUDE) if bits < 0 else bits


@inlined
def as_value(key: Key) -> float:
    """Return a key's float."""
    return from_bits(-key | ~_MAGNITUDE if key < 0 else key)


@inlined
def holds_nan(least: Key, greatest: Key) -> bool:
    """Say whether a range of keys holds a NaN's, which lie past the infinities'."""
    return (least < -_INFINITY) | (greatest > _INFINITY)  # type: ignore[return-value]


@inlined
def sort_space(n: int) -> Space:
    """Return the space to sort n keys or fewer."""
    n_cells = n if n < _MOST_CELLS else _MOST_CELLS
    padded, crowded = np.empty(n + 2 * _REACH, np.int64), np.empty(n // 2 + 4, np.int32)
    return padded, np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n_cells, np.int32), crowded


@borrower
def sort_keys(keys: Out1[np.int64], order: Out1[np.int32], space: Space) -> None:
    """Sort as many `keys` as `order` has entries, stably and in place, and move `order` along."""
    padded, cells, spread_order, counts, crowded = space
    n, spread = len(order), padded[_REACH:]
    start, size, by_bits, n_crowded = np.uint32(0), np.int64(n), False, 0
    while size:
        low = high = keys[start]
        for i in range(size):
            low, high = min(low, keys[start + i]), max(high, keys[start + i])
        if low < high and size > _REACH + 1:
            n_cells = size if size <= _MOST_CELLS else _COARSE_CELLS
            origin = as_value(low)
            scale = (n_cells - 0.5) / (as_value(high) - origin)
            least, greatest = high, low
            for i in range(4):  # four keys close together betray a long tail
                key = keys[start + ((2 * i + 1) * size >> 3)]
                least, greatest = min(least, key), max(greatest, key)
            by_bits |= not (
                0 < scale < np.inf and 20 * (as_value(greatest) - as_value(least)) * scale > n_cells
            )
            if by_bits:
                shift = np.uint64(0)
                while np.uint64(high - low) >> shift >= np.uint64(n_cells):
                    shift += np.uint64(1)
                for i in range(size):
                    cells[i] = np.uint64(keys[start + i] - low) >> shift
            else:
                for i in range(size):
                    cells[i] = np.int32((as_value(keys[start + i]) - origin) * scale)
            for cell in range(n_cells):
                counts[cell] = 0
            for i in range(size):
                counts[np.uint32(cells[i])] += 1
            slot = np.int64(start)
            for cell in range(n_cells):
                count, counts[cell] = counts[cell], slot
                if count > _REACH + 1:
                    crowded[n_crowded], crowded[n_crowded + 1] = slot, count
                    crowded[n_crowded + 2] = not by_bits and count > size >> 1
                    n_crowded += 3
                slot += count
            for i in range(size):
                key_cell = np.uint32(cells[i])
                to = np.uint32(counts[key_cell])
                counts[key_cell] = to + 1
                spread[to], spread_order[to] = keys[start + i], order[start + i]
        elif size == n:
            for i in range(n):
                spread[i], spread_order[i] = keys[i], order[i]
        if not n_crowded:
            break
        n_crowded -= 3
        start, size, by_bits = (
            np.uint32(crowded[n_crowded]),
            np.int64(crowded[n_crowded + 1]),
            crowded[n_crowded + 2] != 0,
        )
        for i in range(size):
            keys[start + i], order[start + i] = spread[start + i], spread_order[start + i]

    for i in range(_REACH):
        padded[i], spread[n + i] = -_MAGNITUDE, _MAGNITUDE
    for i in range(n):
        place = np.int64(i)
        for step in range(_REACH):
            place += np.int64(spread[i + step + 1] < spread[i]) - np.int64(padded[i + step] > spread[i])
        cells[i] = place ^ (place >> 32)  # just `place`, but LLVM now narrows one sum and not each term
    for i in range(n):
        to = np.uint32(cells[i])
        keys[to], order[to] = spread[i], spread_order[i]


@kernel
def sort_groups(
    values: In2[np.float64],
    starts: In1[np.int64],
    n_deciding: int,
    order: Out2[np.int32],
    firsts: Out2[np.int32],
) -> bool:
    """Sort each group of rows by each of the first `len(order)` columns, stably. Return False on a NaN.

    Group i is the rows from `starts[i]` to `starts[i + 1]`. `order[j]` gets the rows in the order of column
    j, and `firsts[j]` the place where each place's run of ties begins. Ties in column 0 are decided by the
    next ones, up to `n_deciding` columns in all.
    """
    n, cells, nans = len(values), values.flat, 0
    for cell in range(values.size):
        nans += cells[cell] != cells[cell]
    if nans:
        return False
    keys, space = np.empty(n, np.int64), sort_space(n)
    for j in range(len(order)):
        for group in range(len(starts) - 1):
            start = starts[group]
            for i in range(starts[group + 1] - start):
                order[j, np.uint32(start + i)], firsts[j, np.uint32(start + i)] = start + i, start
        for column in range(j, j + 1 if j else n_deciding):
            stop, ties = np.int64(n), 0
            while stop:
                start = first = np.int64(firsts[j, np.uint32(stop - 1)])
                if stop > start + 1:
                    rows = order[j, start:stop]
                    for i in range(len(rows)):
                        keys[i] = as_key(values[np.uint32(rows[i]), np.uint32(column)])
                    sort_keys(keys, rows, space)
                    for i in range(len(rows) - 1):  # no branches, as ties come at random
                        first = max(first, (start + i + 1) * (keys[i] != keys[i + 1]))
                        firsts[j, np.uint32(start + i + 1)] = first
                        ties += keys[i] == keys[i + 1]
                stop = start
            if not ties:
                break
    return True
