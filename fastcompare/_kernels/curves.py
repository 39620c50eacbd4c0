"""Loops along a model's thresholds: a sample sort, confusion counts and bootstrap statistics."""

import numpy as np

from fastcompare._kernels.jit import In1, In2, Out1, Out2, kernel


@kernel
def choose_piles(
    scores: In1[np.float64],
    is_positive: In1[np.bool_],
    weights: In1[np.float64],
    tops: In1[np.float64],
    piles: Out1[np.uint16],
    sizes: Out1[np.int64],
    totals: Out1[np.float64],
) -> None:
    """Write each row's pile, and add the row to that pile's size and weight. `weights` may be empty.

    A row's slab is the first whose top it does not pass. `tops` rise to infinity, and number a power of two.
    Each slab has four piles: the positives and negatives below its top, and those at its top or of no weight.
    """
    slabs, step = np.zeros(len(scores), np.uint32), np.uint32(len(tops) // 2)
    while step:  # a binary search, level by level so that it has no branches
        for row in range(len(scores)):
            slabs[row] += step * (tops[np.uint32(slabs[row] + step - 1)] < scores[row])
        step = np.uint32(step // 2)
    for row in range(len(scores)):
        weight = weights[row] if len(weights) else 1.0
        is_settled = (scores[row] == tops[slabs[row]]) | (weight == 0)
        pile = np.uint16(4 * slabs[row] + 2 * is_settled + (not is_positive[row]))
        piles[row] = pile
        sizes[pile] += 1
        totals[pile] += weight


@kernel
def deal(
    values: In1[np.float64], piles: In1[np.uint16], places: Out1[np.int64], dealt: Out1[np.float64]
) -> None:
    """Write each value to the next place of its pile."""
    for row in range(len(values)):
        place = places[piles[row]]
        dealt[np.uint64(place)] = values[row]
        places[piles[row]] = place + 1


@kernel
def merge_classes(
    positives: In1[np.float64],
    negatives: In1[np.float64],
    thresholds: Out1[np.float64],
    tp: Out1[np.float64],
    fp: Out1[np.float64],
) -> int:
    """Write each distinct score of two sorted classes, and how many of each reach it. Return their number."""
    i = j = n_distinct = 0
    last = np.nan
    while i < len(positives) or j < len(negatives):
        # NaN stands for a class that has run out: it loses every comparison.
        positive = positives[i] if i < len(positives) else np.nan
        negative = negatives[j] if j < len(negatives) else np.nan
        take_positive = (positive <= negative) | (j == len(negatives))
        score = positive if take_positive else negative
        thresholds[n_distinct] = score + 0.0  # not −0.0
        tp[n_distinct] = len(positives) - i
        fp[n_distinct] = len(negatives) - j
        n_distinct += score != last
        last = score
        i += take_positive
        j += not take_positive
    return n_distinct


@kernel
def raise_maxima(
    start: In1[np.float64],
    slots: In1[np.int64],
    steps: In1[np.float64],
    stops: In1[np.int64],
    levels: In1[np.int64],
    caps: In1[np.float32],
    normals: In2[np.float32],
    maxima: Out2[np.float32],
) -> None:
    """Raise maxima[levels[c]] to candidate c's standardised sum in each resample, or to caps[c] if lower.

    The sum is terms @ normals. The terms begin as `start`, and each row that is flagged adds its step to
    its slot. Candidate c flags the first stops[c] rows, and the stops do not fall.
    """
    terms, pending = np.zeros(len(start)), start.copy()
    waiting, n_waiting = np.arange(len(start)), len(start)
    is_waiting = np.ones(len(start), np.bool_)
    sums = np.zeros(normals.shape[1], np.float32)
    squares, row = 0.0, 0
    for candidate in range(len(stops)):
        while row < stops[candidate]:
            slot = slots[row]
            pending[slot] += steps[row]
            if not is_waiting[slot]:
                is_waiting[slot] = True
                waiting[n_waiting] = slot
                n_waiting += 1
            row += 1
        for slot in waiting[:n_waiting]:
            change, drawn = np.float32(pending[slot]), normals[slot]
            if change:
                for resample in range(len(sums)):
                    sums[resample] += change * drawn[resample]
                squares += pending[slot] * (2 * terms[slot] + pending[slot])
                terms[slot] += pending[slot]
            pending[slot], is_waiting[slot] = 0.0, False
        n_waiting = 0
        if squares > 1e-12:
            scale, cap, best = np.float32(squares**-0.5), caps[candidate], maxima[levels[candidate]]
            for resample in range(len(sums)):
                value = sums[resample] * scale
                value = value if value < cap else cap
                best[resample] = value if value > best[resample] else best[resample]
