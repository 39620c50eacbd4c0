"""Non-dominated sorting of costs, where lower is better.

Group i is the rows from `starts[i]` to `starts[i + 1]`, and each group is a problem of its own. `order` and
`firsts` come from `sort_groups`. In their first row all the objectives decide, so dominators come first.
"""

import numpy as np

from fastcompare._kernels.jit import In1, In2, Out1, Out3, kernel, route
from fastcompare._kernels.sorting import sort_groups
from fastcompare._kernels.vectors import (
    SHIFT,
    WIDTH,
    deepest_no_worse,
    highest_bit,
    less_and_greater,
    no_worse,
)

MOST_ROWS = 4096  # in a small group: past this a tree is quicker, and ranks would soon outgrow 16 bits
MOST_PEELED_ROWS = 2 * WIDTH
_SWEEP_BATCH = 32
_NONE, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**WIDTH - 1)
_COLUMNS_AT_ONCE = 12  # asking more often whether any slot is left costs more than it saves


@route
def group_fronts(costs: In2[np.float64], starts: In1[np.int64], front: Out1[np.bool_]) -> bool:
    """Mark each group's front, or return False on a NaN. Past three objectives the groups must be small."""
    n, m = costs.shape
    shape = (m - 1 if m == 2 or m == 3 else m, n)
    order, firsts = np.empty(shape, np.int32), np.empty(shape, np.int32)
    if not sort_groups(costs, starts, m, order, firsts):
        return False
    if m <= 2:
        sweep_front(costs, starts, order, firsts, np.nan, front)
    elif m == 3:
        sweep_front_of_three(costs, starts, order, firsts, front)
    else:
        layers = np.empty(n, np.int64)
        compare_groups(starts, order, firsts, True, layers)
        np.logical_not(layers, front)
    return True


@route
def group_layers(costs: In2[np.float64], starts: In1[np.int64], layers: Out1[np.int64]) -> bool:
    """Find each group's layers, or return False on a NaN. Past two objectives the groups must be small."""
    n, m = costs.shape
    shape = (1 if m == 2 else m, n)
    order, firsts = np.empty(shape, np.int32), np.empty(shape, np.int32)
    if not sort_groups(costs, starts, m, order, firsts):
        return False
    if m <= 2:
        sweep_layers(costs, starts, order, firsts, np.empty(n), 0, layers)
    else:
        compare_groups(starts, order, firsts, False, layers)
    return True


@kernel
def peel_layers(costs: In2[np.float64], front_only: bool, layers: Out1[np.int64]) -> bool:
    """Find the layers of one small problem, or with `front_only` 1 for any but 0. Return False on a NaN.

    Each row's dominators fit two words of bits. This needs no sort, which takes longest to compile.
    """
    n, m = costs.shape
    columns, dominators = np.empty(m * MOST_PEELED_ROWS), np.empty(MOST_PEELED_ROWS * 2, np.uint64)
    low = high = _NONE  # the rows that are left
    for row in range(n):
        for j in range(m):
            if costs[row, j] != costs[row, j]:
                return False
            columns[j * MOST_PEELED_ROWS + row] = costs[row, j]
        layers[row], dominators[2 * row + 1] = 0, 0
    for row in range(n):
        for word in range((n + WIDTH - 1) >> SHIFT):
            better = worse = _NONE
            for j in range(m):
                less, greater = less_and_greater(columns, j * MOST_PEELED_ROWS + word * WIDTH, costs[row, j])
                better, worse = better | less, worse | greater
            dominators[2 * row + word] = better & ~worse
        bit = _ONE << np.uint64(row & (WIDTH - 1))
        low, high = (low | bit, high) if row < WIDTH else (low, high | bit)
    while low | high:
        next_low = next_high = _NONE
        for row in range(n):
            is_left = np.uint64((dominators[2 * row] & low | dominators[2 * row + 1] & high) != 0)
            layers[row] += np.int64(is_left)
            bit = is_left << np.uint64(row & (WIDTH - 1))
            next_low, next_high = (next_low | bit, next_high) if row < WIDTH else (next_low, next_high | bit)
        low, high = (_NONE, _NONE) if front_only else (next_low, next_high)
    return True


# Up to three objectives: a sweep along the sorted rows.


@kernel
def sweep_front(
    costs: In2[np.float64],
    starts: In1[np.int64],
    order: In2[np.int32],
    firsts: In2[np.int32],
    best_before: float,
    front: Out1[np.bool_],
) -> float:
    """Mark the rows whose last objective is better than any before, and return the best. NaN means none."""
    best, last = best_before, np.uint32(costs.shape[1] - 1)
    for group in range(len(starts) - 1):
        best, is_on_front = best_before, False
        for i in range(np.uint32(starts[group]), np.uint32(starts[group + 1])):
            row = np.uint32(order[0, i])
            value = costs[row, last]
            is_on_front = (not value >= best) | (is_on_front & (firsts[0, i] != i))
            front[row] = is_on_front
            best = best if best < value else value
    return best


@kernel
def sweep_layers(
    costs: In2[np.float64],
    starts: In1[np.int64],
    order: In2[np.int32],
    firsts: In2[np.int32],
    tails: Out1[np.float64],
    depth_before: int,
    layers: Out1[np.int64],
) -> int:
    """Find each row's layer, and return the number of layers.

    `tails` holds the least last objective in each layer so far, and so is sorted.
    """
    batch, lower_bounds = np.empty(_SWEEP_BATCH), np.empty(_SWEEP_BATCH, np.int64)
    depth, last = depth_before, np.uint32(costs.shape[1] - 1)
    for group in range(len(starts) - 1):
        depth = layer = depth_before
        for start in range(starts[group], starts[group + 1], _SWEEP_BATCH):
            n = min(starts[group + 1] - start, _SWEEP_BATCH)
            for i in range(n):
                batch[i], lower_bounds[i] = costs[np.uint32(order[0, np.uint32(start + i)]), last], 0
            size = depth
            while size > 0:  # a batch bisects in step, without branches, so that its loads overlap
                half = (size + 1) >> 1
                for i in range(n):
                    lower_bounds[i] += half * (tails[np.uint32(lower_bounds[i] + half - 1)] <= batch[i])
                size -= half
            for i in range(n):
                place = np.uint32(start + i)
                if firsts[0, place] == place:
                    layer = lower_bounds[i]
                    while layer < depth and tails[np.uint32(layer)] <= batch[i]:  # a row of this batch
                        layer += 1
                    tails[np.uint32(layer)], depth = batch[i], depth + (layer == depth)
                layers[np.uint32(order[0, place])] = layer
    return depth


@kernel
def sweep_front_of_three(
    costs: In2[np.float64],
    starts: In1[np.int64],
    order: In2[np.int32],
    firsts: In2[np.int32],
    front: Out1[np.bool_],
) -> None:
    """Mark the front, with a Fenwick tree of the least third objective so far at each rank of the second."""
    ranks, least = np.empty(len(costs), np.int32), np.empty(len(costs))
    for group in range(len(starts) - 1):
        start, size, is_on_front = starts[group], starts[group + 1] - starts[group], False
        for i in range(size):
            place = np.uint32(start + i)
            ranks[np.uint32(order[1, place] - start)], least[i] = firsts[1, place] - start, np.nan
        for i in range(size):
            place = np.uint32(start + i)
            row = np.uint32(order[0, place])
            if firsts[0, place] == place:
                third = costs[row, 2]
                node = rank = np.int64(ranks[np.uint32(row - start)])
                while node >= 0 and not least[np.uint32(node)] <= third:
                    node = (node & (node + 1)) - 1
                is_on_front = bool(node < 0)
                while is_on_front and rank < size and not least[np.uint32(rank)] <= third:
                    least[np.uint32(rank)] = third
                    rank |= rank + 1
            front[row] = is_on_front


# Small groups with any number of objectives: each row meets all those before it.


@kernel
def compare_groups(
    starts: In1[np.int64],
    order: In2[np.int32],
    firsts: In2[np.int32],
    front_only: bool,
    layers: Out1[np.int64],
) -> None:
    """Find each row's layer, or with `front_only` 1 for any but 0."""
    m, n = order.shape
    # The order settles the first objective. In its stead, a block's last column is one more than the layer.
    ranks, blocks = np.empty((n, m - 1), np.int16), np.empty(((n >> SHIFT) + 1, m, WIDTH), np.int16)
    for group in range(len(starts) - 1):
        start, stop = starts[group], starts[group + 1]
        for j in range(1, m):
            for i in range(start, stop):
                ranks[np.uint32(order[j, i] - start), j - 1] = firsts[j, i] - start
        count = layer = 0  # the rows in blocks
        for i in range(start, stop):
            row = np.uint32(order[0, i] - start)
            if firsts[0, i] == i:
                layer = met = 0
                while met < count and not (front_only and layer):
                    layer = max(layer, deepest_no_worse(blocks, met >> SHIFT, ranks, row, count - met))
                    met += WIDTH
                if not (front_only and layer):
                    block, slot = np.uint32(count >> SHIFT), np.uint32(count & (WIDTH - 1))
                    for j in range(m - 1):
                        blocks[block, j, slot] = ranks[row, j]
                    blocks[block, np.uint32(m - 1), slot] = layer + 1
                    count += 1
            layers[start + row] = layer


# Large groups: a k-d tree of blocks of ranks, in which each row looks for its dominators.


@kernel
def key_by_rank(ranks: In1[np.int32], keys: Out1[np.int64]) -> None:
    """Put a rank in the high half of each key, whose low half is its row."""
    for i in range(len(keys)):
        row = keys[i] & 0xFFFFFFFF
        keys[i] = np.int64(ranks[row]) << 32 | row


@kernel
def search_tree(
    starts: In1[np.int64], tree: Out3[np.int32], first: int, front_only: bool, layers: Out1[np.int64]
) -> None:
    """Find the layers of the rows from `first`, or with `front_only` 1 for any but 0.

    A level's blocks begin at `starts[level]`. Level 0 holds the rows, and a slot above holds a block's least
    ranks. One more column holds minus the deepest layer under each slot, so that one kind of comparison
    serves for both. This fills it in on levels 0 and 1.

    Dominators come earlier, so each lies under an earlier slot of one of the blocks above the row. Those
    blocks are searched nearest first.
    """
    m, n_levels = tree.shape[1] - 1, len(starts) - 1
    pending, query = np.empty(n_levels, np.uint64), np.empty(m + 1, np.int32)
    for row in range(first, first + len(layers)):
        layer = 0
        for j in range(m):
            query[j] = tree[row >> SHIFT, j, row & (WIDTH - 1)]
        for top in range(n_levels):
            level, node, entering = top, row >> SHIFT * (top + 1), True
            slots = (_ONE << np.uint64((row >> SHIFT * top) & (WIDTH - 1))) - _ONE
            while not (front_only and layer):
                block = starts[level] + node
                query[m] = -layer
                column, end = 0 if entering else m, m + (layer > 0)
                while slots and column < end:
                    slots &= no_worse(tree, block, query, column, min(column + _COLUMNS_AT_ONCE, end))
                    column += _COLUMNS_AT_ONCE
                if slots:
                    slot = highest_bit(slots)
                    slots ^= _ONE << np.uint64(slot)
                    entering = level > 0
                    if entering:
                        pending[level] = slots
                        level, node, slots = level - 1, (node << SHIFT) + slot, _ALL
                    else:
                        layer = 1 - tree[block, m, slot]
                elif level < top:
                    level, node, entering = level + 1, node >> SHIFT, False
                    slots = pending[level]
                else:
                    break
        layers[row - first] = layer
        for level in range(0 if front_only else min(n_levels, 2)):
            node = row >> SHIFT * level
            block, slot = starts[level] + (node >> SHIFT), node & (WIDTH - 1)
            if -layer < tree[block, m, slot]:
                tree[block, m, slot] = -layer
