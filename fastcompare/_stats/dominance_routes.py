"""Non-dominated sorting of costs: takes them to the kernels that suit their shape."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._kernels import dominance as kernels
from fastcompare._kernels.dominance import MOST_ROWS
from fastcompare._kernels.pruning import outlast_one_rival
from fastcompare._stats.checks import Floats, NaNFound, check_length
from fastcompare._stats.dominance_tree import tree_layers
from fastcompare._stats.pruning import (
    ROWS_PER_UNIT,
    Costs,
    Grid,
    Mask,
    Slabs,
    contenders,
    count_slabs,
    sorted_groups,
)
from fastcompare._stats.threads import Turns, even_spans, run

_FEWEST_PRUNED = 256


def solve_small(costs: Floats, starts: NDArray[np.int64], front_only: bool) -> NDArray[Any]:
    """Return the front's mask, or the layers, within each group of rows, on this thread."""
    answers = _empty_answers(len(costs), front_only)
    if not (kernels.group_fronts if front_only else kernels.group_layers)(costs, starts, answers):
        raise NaNFound
    return answers


def solve_one_small(costs: Floats, front_only: bool) -> NDArray[Any]:
    """Return the front's mask, or the layers, of one problem, on this thread."""
    n, m = costs.shape
    if n <= kernels.MOST_PEELED_ROWS:
        if not kernels.peel_layers(costs, front_only, layers := np.empty(n, np.int64)):
            raise NaNFound
        return np.logical_not(layers) if front_only else layers
    if not front_only or m <= 2 or n < _FEWEST_PRUNED:
        return solve_small(costs, np.array((0, n)), front_only)
    rows, front = np.empty(n, np.int64), np.zeros(n, np.bool_)
    left = rows[: outlast_one_rival(costs, rows)]
    front[left] = solve_small(costs.take(left, axis=0), np.array((0, len(left))), True)
    return front


def solve_large(costs: Costs, front_only: bool, workers: int | None) -> NDArray[Any]:
    """Return the front's mask, or the layers, of more than `MOST_ROWS` rows."""
    if not front_only:
        return _solve_by_sorting(costs, False, workers)
    if len(costs.signs) > 1:
        return _pruned_front(costs, True, workers)
    values = costs.points[:, 0]
    best = values.min() if costs.signs[0] > 0 else values.max()
    if np.isnan(best):
        raise NaNFound
    return np.equal(values, best)


def solve_groups(
    costs: Floats, starts: NDArray[np.int64], front_only: bool, workers: int | None
) -> NDArray[Any]:
    """Return the front's mask, or the layers, within each group of rows.

    Group i is the rows from `starts[i]` to `starts[i + 1]`, and the last of `starts` is the number of rows.
    """
    answers, sizes = _empty_answers(len(costs), front_only), np.diff(starts)

    def solve(groups: slice, workers: int | None = 1) -> None:
        rows = slice(starts[groups.start], starts[groups.stop])
        if sizes[groups.start] > MOST_ROWS:
            answers[rows] = solve_large(Costs.of(costs[rows]), front_only, workers)
        else:
            answers[rows] = solve_small(
                costs[rows], starts[groups.start : groups.stop + 1] - rows.start, front_only
            )

    # Small groups share a unit. Others have one each, and the largest take all the threads in turn.
    is_large = sizes > MOST_ROWS
    begins = np.diff(starts[:-1] // (ROWS_PER_UNIT // costs.shape[1] + 1), prepend=-1) > 0
    begins |= is_large | np.roll(is_large, 1)
    units = [slice(*ends) for ends in pairwise([*np.flatnonzero(begins), len(sizes)])]
    run(solve, [unit for unit in units if sizes[unit.start] <= ROWS_PER_UNIT], workers, "Filtering")
    for unit in units:
        if sizes[unit.start] > ROWS_PER_UNIT:
            solve(unit, workers)
    return answers


def _empty_answers(n: int, front_only: bool) -> NDArray[Any]:
    return np.empty(n, np.bool_ if front_only else np.int64)


def _pruned_front(costs: Costs, is_first_pass: bool, workers: int | None) -> Mask:
    """Prune, and go on with what is left. Another pass follows only if this one halved the rows."""
    n = len(costs.points)
    left = contenders(costs, is_first_pass, workers)
    if left is None:
        return _solve_by_sorting(costs, True, workers)
    rest = Costs.of(costs.take(left, workers))
    if MOST_ROWS < len(left) <= n // 2:
        front = _pruned_front(rest, False, workers)
    else:
        front = _solve_by_sorting(rest, True, workers)
    mask = np.zeros(n, np.bool_)

    def restore(part: slice) -> None:
        mask[left[part]] = front[part]

    run(restore, even_spans(len(left), 8 * ROWS_PER_UNIT), workers)
    return mask


def _solve_by_sorting(costs: Costs, front_only: bool, workers: int | None) -> NDArray[Any]:
    n, m = costs.points.shape
    is_swept = m <= (3 if front_only else 2)
    if n <= (ROWS_PER_UNIT if is_swept else MOST_ROWS):
        return solve_one_small(costs.array(), front_only)
    check_length(n, "rows that may be on the front" if front_only else "rows")
    if m <= 2:
        return _sweep_pairs(costs, front_only, workers)
    return _front_of_three(costs, workers) if is_swept else tree_layers(costs, front_only, workers)


def _sweep_pairs(costs: Costs, front_only: bool, workers: int | None) -> NDArray[Any]:
    """Sort the slabs of the first objective apart, and sweep them in turn."""
    slabs = Slabs(costs, 0, workers)
    n, m = costs.points.shape
    answers, units = _empty_answers(n, front_only), slabs.units()
    best, tails, depth = np.nan, np.empty(0 if front_only else n), 0
    turns = Turns(len(units))

    def sweep(position: int) -> None:
        nonlocal best, depth
        rows, starts = units[position]
        part = slabs.costs[rows]
        order, firsts = sorted_groups(part, starts, m)
        as_one_group = starts[[0, -1]]
        if front_only:
            turns.wait(slice(position))
            best = kernels.sweep_front(part, as_one_group, order, firsts, best, answers[rows])
            return
        # This sweep is slow, so the rows are put in order, and back, outside its turn.
        moves = order[0].astype(np.intp)
        lasts, layers = part[:, -1].take(moves)[:, None], np.empty(len(part), np.int64)
        order[0] = np.arange(len(part), dtype=np.int32)
        turns.wait(slice(position))
        depth = kernels.sweep_layers(lasts, as_one_group, order, firsts, tails, depth, layers)
        turns.end(position)
        answers[rows][moves] = layers

    run(sweep, range(len(units)), workers, "Sorting", turns=turns)
    return slabs.undo(answers)


def _front_of_three(costs: Costs, workers: int | None) -> Mask:
    """Find the front with no step that has to take the rows in turn.

    A row's dominator lies in its slab of the third objective, in its slab of the second, or in lower slabs
    of both. Slabs are small problems of their own, and a grid with the same cuts settles the third case.
    """
    grid = Grid(costs.reversed(), count_slabs(len(costs.points)))

    def front_in_slabs(column: int) -> Mask:
        slabs = Slabs(costs, column, workers)
        front = np.empty(len(slabs.costs), np.bool_)

        def solve(unit: tuple[slice, NDArray[np.int64]]) -> None:
            rows, starts = unit
            part = Costs.of(slabs.costs[rows])
            if column == 2:
                grid.add(part.reversed())
                front[rows] = True
            else:
                grid.mark(part.reversed().table(), front[rows])
            front[rows] &= solve_small(part.points, starts, True)

        run(solve, slabs.units(), workers, "Filtering")
        return slabs.undo(front)

    front = front_in_slabs(2)
    grid.close()
    return front & front_in_slabs(1)
