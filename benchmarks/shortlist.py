"""Comparisons and shortlists of very wide and very tall tables."""

from itertools import product

import numpy as np
import scikit_posthocs
from scipy import stats

import fastcompare as fc
from benchmarks.timing import Job
from benchmarks.workloads import score_rows, world


def against_ranking(function, k, target=None, n=30, kind="grid"):
    """Time a whole answer for a grid against the time that SciPy takes merely to rank it."""
    scores = world(kind, n, k, np.random.default_rng(0))
    return Job(
        f"{function.__name__}, {n:,} × {k:,}, {kind}",
        "SciPy's rankdata",
        target,
        scores,
        lambda workers: function(scores, better="higher", workers=workers).best,
        lambda: stats.rankdata(scores, axis=1),
        lambda best, ranks: ranks[:, best].sum() == ranks.sum(axis=0).max(),
    )


def against_nemenyi(function, n, k, target=None):
    """Time a tall table, such as a few models on many questions, in which candidate 0 is plainly the best."""
    scores = score_rows("uniform", n, k, np.random.default_rng(0))
    scores[:, 0] += 0.5

    def ours(workers):
        result = function(scores, better="higher", workers=workers)
        if function is fc.shortlist:
            return None, result.names
        return result.friedman.statistic, list(result.groups[0])

    def agree(answer, expected):
        (statistic, leaders), (friedman, pvalues) = answer, expected
        is_same = statistic is None or np.isclose(statistic, friedman.statistic)
        # On few rows the tests may differ at the margin, but neither may keep what the other finds hopeless.
        return is_same and leaders[0] == 0 and (pvalues[0][leaders] > 1e-6).all()

    return Job(
        f"{function.__name__}, {n:,} × {k}",
        "SciPy's Friedman and scikit-posthocs' Nemenyi",
        target,
        scores,
        ours,
        lambda: (stats.friedmanchisquare(*scores.T), scikit_posthocs.posthoc_nemenyi_friedman(scores)),
        agree,
    )


def flips_in_numpy(scores, columns, n_resamples=1999):
    """Return the shortlist's p-values for some columns, by plain sign flips."""
    ranks = stats.rankdata(-scores, axis=1)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (n_resamples, len(ranks)))
    sums = np.vstack([ranks.sum(axis=0), signs @ ranks])
    pvalues = []
    for column in columns:
        norms = np.linalg.norm(ranks - ranks[:, [column]], axis=0)
        statistics = ((sums[:, [column]] - sums) / np.where(norms, norms, np.inf)).max(axis=1)
        pvalues.append(np.mean(statistics >= statistics[0]))
    return pvalues


def all_rivals(kind, n, k=3000):
    """Time the test of every candidate against all its rivals. The peer tests only one in a hundred."""
    scores = world(kind, n, k, np.random.default_rng(0))
    return Job(
        f"shortlist, {n} × {k:,}, {kind}",
        "NumPy, for a hundredth of the candidates",
        1,
        scores,
        lambda workers: fc.shortlist(scores, better="higher", workers=workers).pvalues.to_numpy()[::100],
        lambda: flips_in_numpy(scores, range(0, k, 100)),
        lambda ours, theirs: np.allclose(ours, theirs, rtol=0.3, atol=0.02),
    )


def jobs():
    for n, k in ((30, 10**5), (200, 10**4), (1000, 2000), (5000, 600)):
        yield against_ranking(fc.compare, k, 1, n)
    for kind, n in product(("equal", "grid"), (30, 400)):
        yield all_rivals(kind, n)
    yield against_ranking(fc.shortlist, 10**5, 1)
    yield against_ranking(fc.compare, 10**6, 2)
    for function in (fc.compare, fc.shortlist):
        yield against_nemenyi(function, 10**5, 5, 1)
        yield against_nemenyi(function, 10**4, 50, 1)


CURVES = {
    "compare, N × 5": (lambda n: against_nemenyi(fc.compare, n, 5), 10, 10**6),
    "shortlist, N × 5": (lambda n: against_nemenyi(fc.shortlist, n, 5), 10, 10**6),
    "compare, 30 × k": (lambda k: against_ranking(fc.compare, k), 10, 10**6),
}
