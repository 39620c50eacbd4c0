"""Tied ranks, as integers: a value's centred rank is the count of smaller values less that of larger ones."""

import numpy as np

from fastcompare._kernels.jit import In2, Out1, Out2, helper, kernel, route
from fastcompare._kernels.sorting import as_key, as_value, holds_nan, sort_keys, sort_space
from fastcompare._kernels.vectors import WIDTH, bits_of, count_below, from_bits

_LONGEST_SHORT_ROW = 16
_LONGEST_MIDDLE_ROW = 2 * WIDTH
_SHORTEST_TALLIED_ROW = 1000
_UNRANKED = -(2**31)
_MOST_TALLIED_VALUES = 2048
_LANES = 128
_BATCH = 8  # middle rows share their loops, which would be too short to vectorise


@route
def centre_ranks(x: In2[np.float64], rtol: float, centred: Out2[np.int32]) -> bool:
    """Rank each row in the way that suits its length. Values within `rtol` tie. Return False on a NaN."""
    k = x.shape[1]
    if k <= _LONGEST_SHORT_ROW and count_short_rows(x, rtol, centred):
        return True
    if k >= _SHORTEST_TALLIED_ROW and tally_rows(x, rtol, centred):
        return True
    if _LONGEST_SHORT_ROW < k <= _LONGEST_MIDDLE_ROW:
        return count_middle_rows(x, rtol, centred) or sort_rows(x, rtol, True, centred)
    return sort_rows(x, rtol, False, centred)


@route
def average_ranks(x: In2[np.float64], ranks: Out2[np.float64]) -> bool:
    """Rank exactly, from 1. Return False if there is a NaN."""
    centred = np.empty(x.shape, np.int32)
    if not centre_ranks(x, 0.0, centred):
        return False
    uncentre(centred, ranks)
    return True


@kernel
def count_short_rows(x: In2[np.float64], rtol: float, centred: Out2[np.int32]) -> bool:
    """Rank by comparing all pairs, in many rows at once. Return False on a NaN, or values within `rtol`."""
    n, k = x.shape
    values = np.empty((k, _LANES))
    counts = np.empty((k, _LANES), np.int64)
    doubts = 0
    for first in range(0, n, _LANES):
        rows, ranked = x[first : first + _LANES], centred[first : first + _LANES]
        lanes = len(rows)
        for j in range(k):
            for lane in range(lanes):
                values[j, lane] = rows[lane, j]
            for lane in range(lanes):
                doubts += values[j, lane] != values[j, lane]
                counts[j, lane] = 0
            for i in range(j):
                for lane in range(lanes):
                    a, b = values[i, lane], values[j, lane]
                    sign = np.int64(a > b) - np.int64(a < b)
                    counts[i, lane] += sign
                    counts[j, lane] -= sign
                for lane in range(lanes if rtol else 0):
                    a, b = values[i, lane], values[j, lane]
                    doubts += (a != b) & (abs(a - b) < rtol * abs(a))
        for j in range(k):
            for lane in range(lanes):
                ranked[lane, j] = counts[j, lane]
    return doubts == 0


@kernel
def count_middle_rows(x: In2[np.float64], rtol: float, centred: Out2[np.int32]) -> bool:
    """Rank by counting the smaller values in float32, and say whether that ranked every row.

    A row starts with `_UNRANKED` if it has a NaN, if rounding joins different values, or if it may part
    values within `rtol`.
    """
    k, values, ranks = x.shape[1], x.flat, centred.flat
    most = _BATCH * k
    singles, below = np.empty(most + WIDTH, np.float32), np.empty(most + WIDTH, np.int32)
    row_starts, seen, n_others = np.empty(most, np.int32), np.empty(most), np.empty(most, np.int32)
    for i in range(most):
        row_starts[i] = i - i % k
    is_whole = True
    for first in range(0, x.size, most):
        size, total, doubts = min(x.size - first, most), 0, np.int64(0)
        for i in range(size):
            singles[i] = values[first + i]
            doubts += _rounds_both_ways(values[first + i], rtol)
        for row in range(0, size, k):
            for lanes in range(row, row + k, WIDTH):
                count_below(singles, row, row + k, lanes, below)
        for i in range(size):
            total += below[i]
            ranks[first + i], n_others[i] = 2 * below[i] + 1 - k, -1
            below[i] += row_starts[i]  # a place in the batch, which ties share
        if doubts or 2 * total < size * (k - 1):  # some pairs are in neither order
            for i in range(size):
                seen[np.uint32(below[i])] = values[first + i]
                n_others[np.uint32(below[i])] += 1
            for i in range(size):
                ranks[first + i] += n_others[np.uint32(below[i])]
                doubts += seen[np.uint32(below[i])] != values[first + i]
        for i in range(size if doubts else 0):
            if seen[below[i]] != values[first + i] or _rounds_both_ways(values[first + i], rtol):
                ranks[first + row_starts[i]], is_whole = _UNRANKED, False
    return is_whole


@helper
def _rounds_both_ways(value: float, rtol: float) -> np.bool_:
    """Say whether values within `rtol` of this one may round to different float32 values. A NaN does."""
    return np.float32(value * (1 - 2 * rtol)) != np.float32(value * (1 + 2 * rtol))


@route
def tally_rows(x: In2[np.float64], rtol: float, centred: Out2[np.int32]) -> bool:
    """Rank long rows of few values, such as rounded accuracies, by sorting those values alone.

    Return False if there are many, or a NaN, or values within `rtol`.
    """
    values = np.empty(min(x.shape[1] // 4, _MOST_TALLIED_VALUES))
    count = code_values(x, np.zeros(1 << 16, np.int16), values, centred)
    if count <= 0:
        return False
    code_ranks = np.empty((1, count), np.int32)
    return sort_rows(values[:count].reshape(1, count), rtol, False, code_ranks) and rank_codes(
        code_ranks, centred
    )


@kernel
def code_values(
    x: In2[np.float64], slots: Out1[np.int16], values: Out1[np.float64], codes: Out2[np.int32]
) -> int:
    """List the distinct values and give each cell its value's place. Return how many, or −1 if too many.

    `slots` starts at zero: a hash table of those places, counted from 1.
    """
    count = 0
    for i in range(len(x)):
        for j in range(x.shape[1]):
            bits = bits_of(x[i, j] + 0.0)  # adding 0.0 folds −0.0
            slot = np.uint16(((bits ^ (bits >> 29)) * 0x2545_F491_4F6C_DD1D) >> 48)
            while slots[slot] and bits_of(values[np.uint16(slots[slot] - 1)]) != bits:
                slot = np.uint16(slot + 1)
            if not slots[slot]:
                if count == len(values):
                    return -1
                values[count] = from_bits(bits)
                count += 1
                slots[slot] = count
            codes[i, j] = slots[slot] - 1
    return count


@kernel
def rank_codes(code_ranks: In2[np.int32], codes: Out2[np.int32]) -> bool:
    """Overwrite each row of codes with its centred ranks, given those of the codes. False if codes tie."""
    (n, k), count = codes.shape, code_ranks.shape[1]
    order, table = np.empty(count, np.int32), np.empty(count, np.int32)  # the table has counts, then ranks
    for code in range(count):
        order[(code_ranks[0, code] + count - 1) >> 1] = code
    for code in range(count):
        if order[(code_ranks[0, code] + count - 1) >> 1] != code:
            return False
    for i in range(n):
        for code in range(count):
            table[code] = 0
        for j in range(k):
            table[np.uint32(codes[i, j])] += 1
        below = 0
        for code in order:
            below, table[code] = below + table[code], 2 * below + table[code] - k
        for j in range(k):
            codes[i, j] = table[np.uint32(codes[i, j])]
    return True


@helper
def _may_be_near(keys: Out1[np.int64], rtol: float) -> bool:
    """Say whether two different values among sorted keys may be within `rtol`."""
    slack, near = np.int64(rtol * 2.0**54), 0  # in steps from one float to the next
    for i in range(len(keys) - 1):
        near += (keys[i] != keys[i + 1]) & (keys[i + 1] <= keys[i] + slack)
    return near > 0


@helper
def _tie_near_values(keys: Out1[np.int64], rtol: float) -> None:
    """Give each sorted key its run's first. A run lies within `rtol` of that, with one integer at most."""
    first = whole = np.nan
    for i in range(len(keys)):
        value = as_value(keys[i])
        is_whole = abs(value) < 2.0**53 and value == np.floor(value)
        if not value - first < rtol * min(abs(first), abs(value)) or (is_whole and value > whole):
            first, whole = value, np.nan
        if is_whole:
            whole = value
        keys[i] = as_key(first)


@kernel
def sort_rows(x: In2[np.float64], rtol: float, only_unranked: bool, centred: Out2[np.int32]) -> bool:
    """Rank by sorting each row. Values within `rtol` tie. Return False if there is a NaN."""
    n, k = x.shape
    keys, space = np.empty(k, np.int64), sort_space(k)
    order, below = np.empty(k, np.int32), np.empty(k, np.int32)
    for i in range(n):
        if only_unranked and centred[i, 0] != _UNRANKED:
            continue
        for j in range(k):
            keys[j], order[j] = as_key(x[i, j]), j
        sort_keys(keys, order, space)
        if holds_nan(keys[0], keys[k - 1]):
            return False
        if rtol and _may_be_near(keys, rtol):
            _tie_near_values(keys, rtol)
        ties = 0
        for j in range(k - 1):
            ties += keys[j] == keys[j + 1]
        if not ties:
            for j in range(k):
                centred[i, np.uint32(order[j])] = 2 * j + 1 - k
            continue
        start = above = below[0] = 0
        for j in range(k - 1):  # no branches, as ties come at random
            start = below[j + 1] = max(start, (j + 1) * (keys[j] != keys[j + 1]))
        for j in range(k):
            at = np.uint32(k - 1 - j)
            centred[i, np.uint32(order[at])] = below[at] - above
            above = max(above, (j + 1) * (below[at] == at))
    return True


@kernel
def uncentre(centred: In2[np.int32], ranks: Out2[np.float64]) -> None:
    """Turn centred ranks into ranks from 1."""
    source, target, middle = centred.flat, ranks.flat, 0.5 * (centred.shape[1] + 1)
    for cell in range(centred.size):
        target[cell] = 0.5 * np.float64(source[cell]) + middle


@kernel
def add_rank_sums(centred: In2[np.int32], sums: Out1[np.int64]) -> tuple[np.int64, np.int64]:
    """Add up each column. Return the sum of all squares in two 32-bit halves, as it can pass 64 bits."""
    high = low = np.int64(0)
    for i in range(centred.shape[0]):
        for j in range(centred.shape[1]):
            rank = np.int64(centred[i, j])
            sums[j] += rank
            high += (rank * rank) >> 32
            low += (rank * rank) & 0xFFFF_FFFF
    return high, low
