"""NSGA-II's survival: orders each group's rows by constraint violation, layer and crowding distance."""

import numpy as np

from fastcompare._kernels.jit import In1, In2, Out2, kernel, route
from fastcompare._kernels.sorting import sort_groups


@route
def select_survivors(
    costs: In2[np.float64],
    layers: In1[np.int64],
    violations: In1[np.float64],
    starts: In1[np.int64],
    survivors: Out2[np.int64],
) -> None:
    """Fill each group's row of `survivors` with the positions of its best rows. There must be no NaN."""
    n, m = costs.shape
    order, firsts, keys = np.empty((m, n), np.int32), np.empty((m, n), np.int32), np.empty((n, 2))
    sort_groups(costs, starts, 1, order, firsts)
    fill_survival_keys(costs, layers, violations, starts, order, keys)
    sort_groups(keys, starts, 2, order[:1], firsts)
    take_leaders(order, starts, survivors)


@kernel
def take_leaders(order: In2[np.int32], starts: In1[np.int64], leaders: Out2[np.int64]) -> None:
    """Copy the start of each group in `order[0]`, as positions within the group."""
    for group in range(len(leaders)):
        for place in range(leaders.shape[1]):
            leaders[group, place] = order[0, starts[group] + place] - starts[group]


@kernel
def fill_survival_keys(
    costs: In2[np.float64],
    layers: In1[np.int64],
    violations: In1[np.float64],
    starts: In1[np.int64],
    order: In2[np.int32],
    keys: Out2[np.float64],
) -> None:
    """Give a feasible row its layer and minus its crowding distance, and any other ∞ and its violation.

    `order[j]` holds each group's rows in the order of objective j.
    """
    n, m = costs.shape
    lowest, highest = np.empty(n, np.uint32), np.empty(n, np.uint32)  # each layer's rows at the two ends
    previous = np.empty(n, np.uint32)  # each layer's last row so far
    for i in range(n):
        is_feasible = violations[i] <= 0
        keys[i, 0], keys[i, 1] = (np.float64(layers[i]), 0.0) if is_feasible else (np.inf, violations[i])
    for group in range(len(starts) - 1):
        start, stop = starts[group], starts[group + 1]
        for j in range(m):
            for i in range(stop - start):
                rising = np.uint32(order[j, np.uint32(start + i)])
                falling = np.uint32(order[j, np.uint32(stop - 1 - i)])
                if violations[rising] <= 0:
                    highest[np.uint32(layers[rising])] = rising
                if violations[falling] <= 0:
                    lowest[np.uint32(layers[falling])] = previous[np.uint32(layers[falling])] = falling
            for i in range(stop - start):
                row = np.uint32(order[j, np.uint32(start + i)])
                if violations[row] > 0:
                    continue
                layer = np.uint32(layers[row])
                span = costs[highest[layer], j] - costs[lowest[layer], j]
                if 0 < span < np.inf:
                    gap = (costs[row, j] - costs[previous[layer], j]) / span
                    keys[previous[layer], 1] -= gap
                    keys[row, 1] -= np.inf if row == lowest[layer] or row == highest[layer] else gap
                    previous[layer] = row
