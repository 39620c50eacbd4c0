"""Ranking, Friedman's test and the permutation critical difference."""

import bottleneck
import numpy as np
from scipy import stats

from benchmarks.timing import Job
from benchmarks.workloads import score_rows
from fastcompare import core

CELLS = 5_000_000


def ranking(name, x, target=None):
    return Job(
        f"rank_rows, {name}",
        "bottleneck",
        target,
        x,
        lambda workers: core.rank_rows(x, workers=workers),
        lambda: bottleneck.rankdata(x, axis=1),
    )


def sized_ranking(kind, n, k):
    return ranking(f"{n:,} × {k:,}, {kind}", score_rows(kind, n, k, np.random.default_rng(0)))


def friedman(n, k, target=None):
    x = score_rows("uniform", n, k, np.random.default_rng(0))
    return Job(
        f"friedman, {n:,} × {k:,}",
        "SciPy",
        target,
        x,
        lambda workers: core.friedman(x, workers=workers).statistic,
        lambda: stats.friedmanchisquare(*x.T).statistic,
        np.isclose,
    )


CURVES = {
    "rank_rows, n × 10": (lambda n: sized_ranking("uniform", n, 10), 10, 10**7),
    "rank_rows, 4 × k": (lambda k: sized_ranking("uniform", 4, k), 10, 10**7),
    "rank_rows, 4 × k, rounded": (lambda k: sized_ranking("accuracy", 4, k), 10, 10**7),
    "friedman, n × 10": (lambda n: friedman(n, 10), 10, 10**6),
}


def permuted_cd(ranks, n_resamples=9999):
    rng = np.random.default_rng(0)
    ranges = [np.ptp(rng.permuted(ranks, axis=1).mean(axis=0)) for _ in range(n_resamples)]
    return np.quantile(ranges, 0.95)


def jobs():
    rng = np.random.default_rng(0)
    for k in (10, 33, 50, 64, 80, 100, 10**4, 10**5):
        for kind in ("uniform", "accuracy"):
            target = 4 if 33 <= k <= 100 else 6 if kind == "uniform" else 5
            yield ranking(f"k = {k:,}, {kind}", score_rows(kind, CELLS // k, k, rng), target)
    yield ranking("30 × 10", score_rows("uniform", 30, 10, rng), 1)
    yield friedman(500, 10**4, 30)
    ranks = core.rank_rows(score_rows("uniform", 30, 1000, rng))
    yield Job(
        "permutation_cd, 30 × 1,000",
        "NumPy's permuted",
        150,
        ranks,
        lambda workers: core.permutation_cd(ranks, workers=workers),
        lambda: permuted_cd(ranks),
        lambda ours, theirs: 0.99 < ours / theirs < 1.06,  # ours adds a guard, which can only widen it
    )
