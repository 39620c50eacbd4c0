"""Post-hoc and Bayesian tests, against the packages that people use for them."""

from itertools import combinations

import baycomp
import numpy as np
import pandas as pd
import scikit_posthocs
from scipy import stats

import fastcompare as fc
from benchmarks.timing import Job
from benchmarks.workloads import score_rows, world


def all_pairs(scores, workers, **options):
    return fc.compare(scores, better="higher", workers=workers, **options).pairs()


def same_pvalues(pairs, matrix):
    return np.allclose(pairs.pvalue, np.asarray(matrix)[pairs.better, pairs.worse], rtol=1e-6, atol=1e-9)


def wilcoxon_loop(scores):
    pvalues = np.zeros((scores.shape[1],) * 2)
    for i, j in combinations(range(scores.shape[1]), 2):
        pvalues[i, j] = pvalues[j, i] = stats.wilcoxon(scores[:, i], scores[:, j]).pvalue
    return pvalues


def step_down_by_matrix_products(scores, n_resamples=9999):
    """The step-down sign-flip test in NumPy: the flipped rank sums of a block are one matrix product."""
    ranks = stats.rankdata(scores, axis=1).astype(np.float32)
    n, k = ranks.shape
    first, second = np.triu_indices(k, 1)
    products = ranks.T.astype(float) @ ranks
    norms = np.sqrt(products[first, first] + products[second, second] - 2 * products[first, second])
    weights = np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 0).astype(np.float32)
    statistics = abs(ranks.sum(axis=0)[first] - ranks.sum(axis=0)[second]) * weights
    order = statistics.argsort()
    first, second, weights, statistics = first[order], second[order], weights[order], statistics[order]
    reached, rng = np.ones(len(order)), np.random.default_rng(0)
    for start in range(0, n_resamples, 64):
        sums = rng.choice(np.float32([-1, 1]), (min(64, n_resamples - start), n)) @ ranks
        flipped = abs(sums[:, first] - sums[:, second]) * weights
        reached += (np.maximum.accumulate(flipped, axis=1) >= statistics).sum(axis=0)
    pvalues = np.ones((k, k))
    tails = np.maximum.accumulate(reached[::-1])[::-1] / (n_resamples + 1)
    pvalues[first, second] = pvalues[second, first] = tails
    return pvalues


def step_down(name, scores):
    return Job(
        f"Step-down sign flips, {name}",
        "NumPy matrix products",
        10,
        scores,
        lambda workers: all_pairs(scores, workers, posthoc="sign-flips"),
        lambda: step_down_by_matrix_products(scores),
        lambda pairs, matrix: np.allclose(pairs.pvalue, matrix[pairs.better, pairs.worse], atol=0.03),
    )


def long_pair(n, target=None):
    two = score_rows("uniform", n, 2, np.random.default_rng(0))
    return Job(
        f"compare_pair, with its Bayesian test, {n:,} rows",
        "SciPy's Wilcoxon test alone",
        target,
        two,
        lambda workers: fc.compare_pair(two, better="higher", rope=0.01, workers=workers).pvalue,
        lambda: stats.wilcoxon(*two.T).pvalue,
        np.isclose,
    )


def many_groups(n_groups, n, k):
    """Time a long table's groups. Our Friedman statistic is SciPy's, and our tests are exact besides."""
    levels = [[f"{noun} {i}" for i in range(size)] for noun, size in (("g", n_groups), ("d", n), ("m", k))]
    table = pd.MultiIndex.from_product(levels, names=["group", "dataset", "model"]).to_frame(index=False)
    table["score"] = np.random.default_rng(0).random(len(table))
    roles = {"by": "group", "dataset": "dataset", "candidate": "model", "score": "score"}

    def ours(workers):
        results = fc.compare(table, better="higher", workers=workers, **roles)
        return [result.friedman.statistic for result in results.values()]

    def peer():
        statistics = []
        for _, rows in table.groupby("group", sort=False):
            scores = rows.pivot(index="dataset", columns="model", values="score").to_numpy()
            statistics.append(stats.friedmanchisquare(*scores.T).statistic)
            scikit_posthocs.posthoc_nemenyi_friedman(scores)
        return statistics

    name = f"compare(by=), {n_groups} groups of {n} × {k}"
    return Job(name, "SciPy and scikit-posthocs, in a loop", 1, None, ours, peer, np.allclose, 1.5)


CURVES = {"compare_pair, N rows": (long_pair, 10, 10**6)}


def jobs():
    rng = np.random.default_rng(0)
    wide, square = score_rows("uniform", 30, 1000, rng), score_rows("uniform", 100, 100, rng)
    yield Job(
        "All-pairs Nemenyi, 30 × 1,000",
        "scikit-posthocs",
        50,
        wide,
        lambda workers: all_pairs(wide, workers, posthoc="nemenyi"),
        lambda: scikit_posthocs.posthoc_nemenyi_friedman(wide),
        same_pvalues,
    )
    yield Job(
        "All-pairs Wilcoxon, 100 × 100",
        "SciPy, in a loop",
        50,
        square,
        lambda workers: all_pairs(square, workers, posthoc="wilcoxon", adjust="none"),
        lambda: wilcoxon_loop(square),
        same_pvalues,
    )
    two = score_rows("uniform", 54, 2, rng)
    yield Job(
        "Bayesian signed-rank, 54 datasets",
        "baycomp",
        20,
        None,
        lambda workers: fc.compare_pair(two, better="higher", rope=0.1, workers=workers),
        lambda: baycomp.two_on_multiple(*two.T, rope=0.1),
        lambda ours, theirs: np.allclose(
            [ours.p_first, ours.p_equivalent, ours.p_second], theirs, atol=0.015
        ),
    )
    yield long_pair(10**5, 0.1)
    yield many_groups(300, 12, 5)
    yield step_down("418 × 219", world("grid", 418, 219, rng))
