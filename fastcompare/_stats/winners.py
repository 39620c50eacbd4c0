"""What a winner should score on new data, with the luck that helped it to win taken out."""

import math

import numpy as np

from fastcompare._stats.checks import NOISE, Floats

# The choice is made on four fifths of the units. A bootstrap's choice is noisier, so it corrects too much.
_N_FOLDS = 5
_N_REPEATS = 20
# Each fold's test rows train the other folds' models, so some luck is common to all and cannot be held out.
# The scores cannot show how much. Its ratio to the luck that they do show was chosen on simulated searches.
_SHARED_LUCK = 0.25


def expected_score(
    scores: Floats, merits: Floats, sizes: Floats | None = None, *, over_folds: bool = False
) -> float:
    """Cross-validate the choice of a winner: choose on some units, and score the choice on the others.

    Both arrays are finite, and are independent units × candidates. The winner has the largest sum of
    `merits`, such as signed scores or ranks, and tied winners are averaged. Where a unit is a group of rows,
    its cells are sums and `sizes` counts its rows. A candidate that wins on every fold keeps its own mean.
    The folds are drawn by position, so give the units in an order of their own, such as by name.
    `over_folds` says that the units are the folds of one cross-validation, which share some of their luck.
    """
    n_units, n_candidates = scores.shape
    sizes = np.ones(n_units) if sizes is None else sizes
    if not (n_rows := sizes.sum()) or (n_units < 2 and n_candidates > 1):
        return math.nan
    if over_folds:
        scores = scores + _SHARED_LUCK * (scores - np.outer(sizes / n_rows, scores.sum(axis=0)))
    generator, totals = np.random.default_rng(0), merits.sum(axis=0)
    noise = NOISE * max(merits.max(), -merits.min()) * n_units
    sums = np.zeros(_N_REPEATS if n_units > _N_FOLDS else 1)
    for repeat in range(len(sums)):
        is_held_out = generator.permutation(n_units) % _N_FOLDS == np.arange(_N_FOLDS)[:, None]
        for units, on_the_rest in zip(is_held_out, totals - is_held_out @ merits, strict=True):
            winners = on_the_rest >= on_the_rest.max() - noise
            sums[repeat] += scores[np.ix_(units, winners)].mean(axis=1).sum()
    return float(sums.mean() / n_rows)
