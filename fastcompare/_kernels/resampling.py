"""Rank sums under permutations and sign flips, sampled or enumerated.

Indices are unsigned where that lets a loop vectorise. The kernels make no arrays, and spell out `min` and
`max`, as Numba would otherwise compile those too on a user's first run.
"""

import numpy as np

from fastcompare._kernels.jit import In1, In2, Out1, Out2, borrower, kernel

SLICES_PER_PASS = 6
_STEP = np.uint64(0x9E37_79B9_7F4A_7C15)


@borrower
def _mix(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return state ^ (state >> np.uint64(31))


@kernel
def shuffle_rows(rows: In2[np.int32], seed: np.uint64, shuffled: Out2[np.int32]) -> None:
    """Fill `shuffled` with fresh shuffles of the rows in turn, each followed by its own beginning."""
    n, k = rows.shape
    for i in range(len(shuffled)):
        source = i % n
        for j in range(k):
            seed += _STEP
            other = (_mix(seed) >> np.uint64(32)) * np.uint64(j + 1) >> np.uint64(32)
            shuffled[i, j] = shuffled[i, other]
            shuffled[i, other] = rows[source, j]
        for j in range(shuffled.shape[1] - k):
            shuffled[i, k + j] = shuffled[i, j]


@kernel
def add_slices(
    pool: In1[np.int32], starts: In2[np.uint32], k: int, sums: Out2[np.int32], summary: Out2[np.float64]
) -> None:
    """Add up the slices of length k that each row of `starts` names.

    Its row of `summary` gets the least, greatest and first sum and, if there is room, the sum of squares.
    The sums themselves go to the rows of `sums` in turn, in blocks of columns that fit.
    """
    for column in range(0, k, sums.shape[1]):
        at, width = np.uint64(column), np.uint64(sums.shape[1] if column + sums.shape[1] < k else k - column)
        for row in range(len(starts)):
            target = row % len(sums)
            least = greatest = np.int32(0)
            for i in range(0, starts.shape[1], SLICES_PER_PASS):
                a, b, c = at + starts[row, i], at + starts[row, i + 1], at + starts[row, i + 2]
                d, e, f = at + starts[row, i + 3], at + starts[row, i + 4], at + starts[row, i + 5]
                least = greatest = np.int32(0)
                kept_bits = -1 if i else 0
                for j in range(width):
                    added = pool[a + j] + pool[b + j] + pool[c + j] + pool[d + j] + pool[e + j] + pool[f + j]
                    sums[target, j] = total = np.int32((sums[target, j] & kept_bits) + added)
                    least = total if total < least else least
                    greatest = total if total > greatest else greatest
            if least < summary[row, 0]:
                summary[row, 0] = least
            if greatest > summary[row, 1]:
                summary[row, 1] = greatest
            if column == 0:
                summary[row, 2] = sums[target, 0]
            if summary.shape[1] > 3:
                squares = 0.0
                for j in range(width):
                    squares += np.float64(sums[target, j]) * sums[target, j]
                summary[row, 3] += squares


@kernel
def flip_extremes(
    rows: In2[np.int32],
    edges: In1[np.int64],
    codes: In2[np.uint8],
    sums: Out1[np.int32],
    extremes: Out2[np.int32],
) -> None:
    """Widen each resample's least and greatest sum of flipped rows, over the blocks of columns in `edges`.

    A row of `codes` gives a batch of resamples. It deals each row, with the sign in its code's last bit,
    into the bucket in the other bits. A Walsh-Hadamard transform then flips the buckets in as many ways as
    there are buckets: resample r flips bucket b if `r & b` has an odd number of bits.
    """
    n_buckets = len(extremes) // len(codes)
    for block in range(len(edges) - 1):
        column, width = np.uint64(edges[block]), edges[block + 1] - edges[block]
        for batch in range(len(codes)):
            for j in range(n_buckets * width):
                sums[j] = 0
            for i in range(len(rows)):
                start, sign = np.uint64((codes[batch, i] >> 1) * width), 1 - 2 * (codes[batch, i] & 1)
                for j in range(np.uint64(width)):
                    sums[start + j] += sign * rows[i, column + j]
            half = width
            while half < n_buckets * width:
                for offset in range(0, n_buckets * width, 2 * half):
                    start, other = np.uint64(offset), np.uint64(offset + half)
                    for j in range(np.uint64(half)):
                        a, b = sums[start + j], sums[other + j]
                        sums[start + j], sums[other + j] = a + b, a - b
                half *= 2
            for bucket in range(n_buckets):
                start, resample = np.uint64(bucket * width), batch * n_buckets + bucket
                least, greatest = extremes[resample, 0], extremes[resample, 1]
                for j in range(np.uint64(width)):
                    total = sums[start + j]
                    least = total if total < least else least
                    greatest = total if total > greatest else greatest
                extremes[resample, 0], extremes[resample, 1] = least, greatest


@kernel
def refine_colours(centred: In2[np.int32], rows: Out1[np.uint64], columns: Out1[np.uint64]) -> None:
    """Hash each column from its cells and their rows' hashes, then each row likewise, ignoring order."""
    n, k = centred.shape
    for i in range(n):
        colour = rows[i]
        for j in range(k):
            columns[j] += _mix(colour + np.uint64(centred[i, j] + k) * _STEP)
    for i in range(n):
        colour = rows[i]
        for j in range(k):
            colour += _mix(columns[j] + np.uint64(centred[i, j] + k) * _STEP)
        rows[i] = colour


@kernel
def add_dataset(
    sums: In2[np.int32],
    chances: In1[np.float64],
    arrangements: In2[np.int32],
    slots: Out1[np.int32],
    new_sums: Out2[np.int32],
    new_chances: Out1[np.float64],
) -> int:
    """Add each arrangement of a row to each vector of sums, and merge the results that sort alike.

    Return how many vectors that makes, or −1 if the output, a power of two long, is too short.
    `slots` is twice as long and starts at zero: a hash table of the output's rows, counted from 1.
    """
    k = sums.shape[1]
    count = 0
    for state in range(len(sums)):
        chance = chances[state] / len(arrangements)
        for arrangement in range(len(arrangements)):
            if count == len(new_chances):
                return -1
            for j in range(k):  # insertion sort without branches
                value = np.int32(sums[state, j] + arrangements[arrangement, j])
                for i in range(j):
                    held = new_sums[count, i]
                    new_sums[count, i] = held if held < value else value
                    value = value if held < value else held
                new_sums[count, j] = value
            code = 0
            for j in range(k):
                code = (code + new_sums[count, j]) * 0x2545_F491_4F6C_DD1D
            slot = code >> 32
            while True:
                slot = (slot + 1) & (len(slots) - 1)
                occupant = slots[slot] - 1
                if occupant < 0:
                    new_chances[count] = chance
                    count += 1
                    slots[slot] = count
                    break
                differences = 0
                for j in range(k):
                    differences |= new_sums[occupant, j] ^ new_sums[count, j]
                if differences == 0:
                    new_chances[occupant] += chance
                    break
    return count
