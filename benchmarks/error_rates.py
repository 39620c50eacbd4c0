"""Checks each error-rate promise by simulation at α = 0.05, and prints Markdown tables."""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold
from sklearn.tree import DecisionTreeClassifier

import fastcompare as fc
from benchmarks.workloads import NULL_WORLDS, TIED_WORLDS, true_places, world
from fastcompare._ranking.catalogue import ADJUSTMENTS, POSTHOC_TESTS
from fastcompare._ranking.inputs import rank_table
from fastcompare._ranking.posthoc import CriticalDifference, Family, Plan
from fastcompare._ranking.shortlist import shortlist_ranked
from fastcompare._scores.scores import ScoreTable
from fastcompare._stats.permutation import Guard, guard_null, shuffle_null
from fastcompare._stats.ranks import centred_ranks

WORLDS = (*NULL_WORLDS, "half-bad")
RESAMPLES = 999  # the level is the same as at 9,999


def tables(kind, n, k, runs):
    """Yield ranked tables. Reading a user's table would take longer than most of the tests."""
    rng, names = np.random.default_rng([n, k]), (pd.RangeIndex(n), pd.RangeIndex(k))
    for _ in range(runs):
        table = ScoreTable(world(kind, n, k, rng), None, 2.0**-52, *names, np.zeros(k, int))
        yield rank_table(table, "ranks", None, False, 1)


def false_difference_rate(kind, n, k, runs, posthoc="permutation", adjust="holm", control=None):
    """Return how often a post-hoc test puts some candidate ahead of one that is as good or better."""
    truth = true_places(kind, k)

    def errs(seed, ranked):
        plan = Plan("friedman", posthoc, adjust, 0.05, RESAMPLES, seed)
        finding = POSTHOC_TESTS[posthoc].run(Family(ranked, control), plan, 1)
        if isinstance(finding, CriticalDifference):  # its p-values are costly, and change nothing
            better, worse = finding.family.pairs()
            differs = ranked.sums[worse] - ranked.sums[better] > finding.threshold
        else:
            better, worse, found = finding.pairs()
            differs = found["significant"]
        return (differs & (truth[better] >= truth[worse])).any()

    return np.mean([errs(*table) for table in enumerate(tables(kind, n, k, runs))])


def default_rates(n, k, runs, control=None):
    """Return how often the default test, with all its resamples, errs in each null world.

    Tables without ties share one shuffling part, and the guard matters only for a gap beyond it.
    """
    untied = centred_ranks(np.tile(np.arange(k), (n, 1)), 0, 1)
    least = shuffle_null(untied, control is not None, 9999, 0, 1).critical(0.05)

    def count_errors(kind, batch):
        scores = world(kind, 100 * n, k, np.random.default_rng([n, k, batch]))
        centred = centred_ranks(-scores, 0, 1).reshape(100, n, k)
        sums = centred.sum(axis=1)
        gaps = np.ptp(sums, axis=1) if control is None else abs(sums - sums[:, [control]]).max(axis=1)
        return sum(
            gap > Guard(guard_null(table, control, 9999, 0, 1), n).critical(0.05)
            for table, gap in zip(centred[gaps > least], gaps[gaps > least], strict=True)
        )

    return [sum(count_errors(kind, batch) for batch in range(runs // 100)) / runs for kind in NULL_WORLDS]


def shortlist_rates(kind, n, k, runs, method="sign-flips"):
    """Return how often the shortlist keeps a given best candidate, and its mean length."""
    count = 41 if method == "splitting" else RESAMPLES
    masks = [
        shortlist_ranked(ranked, method, count, 0.05, seed, 1).mask
        for seed, ranked in enumerate(tables(kind, n, k, runs))
    ]
    # The first tenth are interchangeable with candidate 0, so their average is its rate with less noise.
    alike = 1 if kind in ("fragile", "grid") else max(1, k // 10)
    return np.mean([mask[:alike] for mask in masks]), np.mean([mask.sum() for mask in masks])


def nearest_centroid(x, y, new):
    centres = np.array([x[y == label].mean(axis=0) for label in (0, 1)])
    return ((new[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def tree(x, y, new):
    x, new = np.float32(x), np.float32(new)
    return DecisionTreeClassifier(random_state=0).fit(x, y, check_input=False).predict(new, check_input=False)


def refitted_folds(model, k, repeats, runs):
    """Yield 10-fold accuracies of k models that are equally good, as each has two features of its own."""
    rng = np.random.default_rng([k, repeats])
    for run in range(runs):
        y = np.arange(200) % 2
        features = rng.normal(size=(k, 200, 2)) + 0.7 * y[:, None]
        splits = RepeatedKFold(n_splits=10, n_repeats=repeats, random_state=run).split(y)
        yield np.array(
            [[np.mean(model(x[fit], y[fit], x[test]) == y[test]) for x in features] for fit, test in splits]
        )


def fold_rates(model, k, repeats, runs):
    """Return how often each treatment of folds keeps a given best model, or finds a pair alike."""
    folds = {"better": "higher", "rows": "folds", "test_fraction": 0.1}
    outcomes = [
        (
            fc.shortlist(scores, **folds).mask[0],
            fc.shortlist(scores, method="bonferroni", **folds).mask[0],
            fc.compare_pair(scores, 0, 1, **folds).winner is None,
            fc.shortlist(scores, better="higher").mask[0],
        )
        for scores in refitted_folds(model, k, repeats, runs)
    ]
    return np.mean(outcomes, axis=0)


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n" + "|---" * len(header) + "|")
    for row in rows:
        print(
            f"| {' | '.join(f'{cell:.1%}' if isinstance(cell, float) else cell for cell in row)} |",
            flush=True,
        )


def default_report(runs, heights=(2, 3, 4, 5, 6, 7, 10, 20, 30), sizes=(2, 3, 5, 20, 100, 1000)):
    def cell(n, k):
        return ", ".join(f"{max(default_rates(n, k, runs, control)):.1%}" for control in (None, 0))

    print_table(
        ["All pairs, with a control", *(f"k = {k:,}" for k in sizes)],
        ([f"N = {n}", *(cell(n, k) for k in sizes)] for n in heights),
    )


def worlds_table(title, kinds, cases, runs):
    print_table(
        [title, *kinds],
        (
            [
                f"{name}, N = {n:,}, k = {k}",
                *(false_difference_rate(kind, n, k, runs, **options) for kind in kinds),
            ]
            for name, n, k, options in cases
        ),
    )


def tests_report(runs):
    cases = [
        (name, 20, 20, {"posthoc": name, "control": 0 if test.control else None})
        for name, test in POSTHOC_TESTS.items()
    ]
    worlds_table("Some false difference", (*WORLDS, "ladder", "slope"), cases, runs)


def adjustments_report(runs):
    cases = [(name, 30, 10, {"posthoc": "wilcoxon", "adjust": name}) for name in ADJUSTMENTS]
    worlds_table("Wilcoxon's test", ("equal", "two-families", "half-bad", "ladder"), cases, runs // 4)


def flips_report(runs):
    cases = [
        ("all pairs" if control is None else "control", n, k, {"posthoc": "sign-flips", "control": control})
        for control, n, k in product((None, 0), (7, 20), (5, 40))
    ]
    worlds_table("Sign flips", WORLDS, cases, runs // 2)


def weighted_report(runs):
    sizes = (2, 3, 5, 10, 20)
    print_table(
        ["Equal candidates", *(f"k = {k}" for k in sizes)],
        (
            [f"{name}, N = {n}", *(false_difference_rate("equal", n, k, runs, posthoc=name) for k in sizes)]
            for name, n in product(("quade", "aligned"), (4, 7, 30))
        ),
    )


def tall_report(runs):
    runs //= 2
    kinds = ("half-erratic", *TIED_WORLDS)
    tests = {"default": {}, "control": {"control": 0}, "sign-flips": {"posthoc": "sign-flips"}}
    cases = [(name, 1000, k, tests[name]) for name, k in product(tests, (2, 8))]
    worlds_table("Normal limit", kinds, cases, runs)
    print_table(
        ["Best dropped", *kinds],
        (
            [
                f"shortlist, N = 1,000, k = {k}",
                *(1 - shortlist_rates(kind, 1000, k, runs)[0] for kind in kinds),
            ]
            for k in (2, 8)
        ),
    )


def merged_report(runs):
    tests = {"default": {}, "control": {"control": 0}}
    cases = [(name, n, k, tests[name]) for name in tests for n, k in ((200, 250), (800, 60))]
    worlds_table("Merged rows", ("equal", "families", "erratic", *TIED_WORLDS), cases, runs // 2)


def shortlist_report(runs):
    sizes = [(k, "sign-flips") for k in (2, 10, 100)] + [(k, "splitting") for k in (2, 100)]

    def cell(kind, k, method, heights=(5, 30)):
        return ", ".join(f"{shortlist_rates(kind, n, k, runs // 4, method=method)[0]:.1%}" for n in heights)

    print_table(
        ["Best kept, at N = 5, 30", *WORLDS],
        ([f"k = {k:,}, {method}", *(cell(kind, k, method) for kind in WORLDS)] for k, method in sizes),
    )
    fragile = cell("fragile", 40, "sign-flips", (20, 60, 200))
    print(f"\nBest kept beside a fragile rival (k = 40; N = 20, 60, 200): {fragile}")
    for k, method in ((1000, "sign-flips"), (10**5, "splitting")):
        length = shortlist_rates("grid", 30, k, runs // 100, method)[1]
        print(f"\nMean length on the grid (N = 30, k = {k:,}): {length:,.1f}")


def folds_report(runs):
    models = {"nearest centroid": nearest_centroid, "tree": tree}
    print_table(
        ["Right, over folds", "sign-flips", "bonferroni", "compare_pair", "folds taken as datasets"],
        (
            [f"{name}, k = {k}, {repeats} × 10 folds", *fold_rates(model, k, repeats, runs // 20)]
            for name, model in models.items()
            for k, repeats in ((2, 1), (10, 1), (10, 3))
        ),
    )


REPORTS = {
    "default": default_report,
    "tests": tests_report,
    "adjustments": adjustments_report,
    "flips": flips_report,
    "weighted": weighted_report,
    "tall": tall_report,
    "merged": merged_report,
    "shortlist": shortlist_report,
    "folds": folds_report,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.error_rates", description=__doc__)
    parser.add_argument("reports", nargs="*", default=REPORTS, help=f"any of: {', '.join(REPORTS)}")
    parser.add_argument("--runs", type=int, default=2000, help="tables per cell; fewer for costly cells")
    args = parser.parse_args()
    for name in args.reports:
        REPORTS[name](args.runs)


if __name__ == "__main__":
    main()
