"""How much of the winner's luck `expected_score` leaves, over the folds of real models.

Each search gets a fresh sample. The winner's true score is the mean score of its folds' models on new rows,
which is what cross-validation estimates without bias for a candidate that was fixed in advance.
"""

import argparse
from functools import partial

import numpy as np
from joblib import Memory
from scipy.stats import rankdata
from sklearn import config_context, datasets
from sklearn.base import is_classifier
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.preprocessing import scale
from sklearn.tree import ExtraTreeClassifier

from benchmarks.race_searches import CLASSIFIERS, REGRESSORS, UNSTABLE
from benchmarks.races import header, row, stored_record
from fastcompare._fitting.candidates import expand
from fastcompare._fitting.race_result import Entries, Race

N_NEW_ROWS = 500


def shifted(n, seed, signal):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, 30)) + signal * y[:, None], y


def balanced(X, y, n):
    """Alternate the classes. Otherwise stratified folds reward a model for the sample's majority."""
    rows = np.column_stack([np.flatnonzero(y <= 0)[: n // 2], np.flatnonzero(y > 0)[: n // 2]]).ravel()
    return X[rows], np.arange(n) % 2


def clusters(n, seed):
    return balanced(*datasets.make_classification(2 * n, n_informative=6, random_state=seed), n)


def hastie(n, seed):
    return balanced(*datasets.make_hastie_10_2(2 * n, random_state=seed), n)


def moons(n, seed):
    return balanced(*datasets.make_moons(2 * n, noise=0.3, random_state=seed), n)


def friedman(n, seed):
    X, y = datasets.make_friedman1(n, noise=1, random_state=seed)
    return X, scale(y)


def useless(n, seed):
    X, y = clusters(n, seed)
    return np.random.default_rng(seed).permutation(X), y


def accuracy(y, outputs):
    return (outputs == y).mean(axis=1)


def auc(y, outputs):
    ranks = rankdata(outputs, axis=1)
    return 0.5 + (ranks[:, y == 1].mean(axis=1) - ranks[:, y == 0].mean(axis=1)) / len(y)


def absolute_error(y, outputs):
    return -abs(outputs - y).mean(axis=1)


def only(*names):
    return {name: CLASSIFIERS[name] for name in names}


RANDOM_TREES = {"tree": (ExtraTreeClassifier(max_depth=3), {"random_state": list(range(15))})}
SGD = {"sgd": UNSTABLE["one pass of SGD"]}
# Each has its data, rows, models, score, folds and repeats. The first two helped to choose the allowance.
SEARCHES = {
    "15 random trees, useless features": (partial(shifted, signal=0), 100, RANDOM_TREES, accuracy, 5, 1),
    "15 random trees": (partial(shifted, signal=0.7), 100, RANDOM_TREES, accuracy, 5, 1),
    "30 mixed classifiers, useless features": (useless, 150, CLASSIFIERS, accuracy, 5, 1),
    "30 mixed classifiers": (clusters, 150, CLASSIFIERS, accuracy, 5, 1),
    "30 mixed regressors, absolute error": (friedman, 100, REGRESSORS, absolute_error, 5, 1),
    "9 SVMs, AUC, useless features": (useless, 120, only("svm"), auc, 5, 1),
    "30 seeds of SGD": (clusters, 200, SGD, accuracy, 5, 1),
    "8 trees, 10 folds": (hastie, 200, only("tree"), accuracy, 10, 1),
    "8 trees, 3 × 5 folds, useless features": (useless, 100, only("tree"), accuracy, 5, 3),
    "17 trees and SVMs, 3 folds": (moons, 120, only("tree", "svm"), accuracy, 3, 1),
}


def fitted_search(name, seed):
    """Return the folds' scores, those of their blocks, and the true scores after folds and after a refit."""
    make, n, models, score, n_folds, n_repeats = SEARCHES[name]
    X, y = make(n + N_NEW_ROWS, seed)
    X, new = scale(X), np.arange(n, len(y))
    models = [candidate.estimator for candidate in expand(models, 0)]
    method = "decision_function" if score is auc else "predict"
    splitter = RepeatedStratifiedKFold if is_classifier(models[0]) else RepeatedKFold

    def outputs(train, test):
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return np.array([getattr(model.fit(X[train], y[train]), method)(X[test]) for model in models])

    scores, blocks, truths = [], [], []
    for train, test in splitter(n_splits=n_folds, n_repeats=n_repeats, random_state=seed).split(X[:n], y[:n]):
        on_test, on_new = np.hsplit(outputs(train, np.r_[test, new]), [len(test)])
        scores.append(score(y[test], on_test))
        truths.append(score(y[new], on_new))
        order = np.argsort(y[test], kind="stable") if is_classifier(models[0]) else np.arange(len(test))
        blocks.append([score(y[test][order[i::10]], on_test[:, order[i::10]]) for i in range(10)])
    refitted = score(y[new], outputs(np.arange(n), new))
    return np.array(scores), np.swapaxes(blocks, 1, 2), np.mean(truths, axis=0), refitted


def errors(name, seed, fit):
    """Return the errors of a fixed candidate, the winner and its expected score, and the gain of a refit."""
    scores, blocks, truths, refitted = fit(name, seed)
    n_folds, n_repeats = SEARCHES[name][-2:]
    record = stored_record(-scores, seed, 1 / n_folds, blocks=blocks if n_repeats == 1 else None)
    entries = (Entries(range(n)) for n in scores.shape[::-1])
    race = Race(record, *entries, _repeats=np.arange(len(scores)) // n_folds)
    own_errors, best = scores.mean(axis=0) - truths, race.best
    expected = -race.expected_score
    return own_errors.mean(), own_errors[best], expected - truths[best], refitted[best] - truths[best]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.luck", description=__doc__)
    parser.add_argument("--cache", help="a folder that keeps the fits")
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    fit = Memory(arguments.cache, verbose=0).cache(fitted_search)
    header("Search", "A fixed candidate", "`best_score_`", "`expected_score_`", "Luck left", "A refit gains")
    for name in SEARCHES:
        fixed, best, expected, gain = np.transpose(
            [errors(name, seed, fit) for seed in range(arguments.runs)]
        )
        # The fixed candidates' error has a mean of zero, so taking it off removes only noise.
        best, expected, root = best - fixed, expected - fixed, arguments.runs**0.5
        left = expected.mean() / best.mean()
        row(
            name,
            f"{fixed.mean():+.3f} ± {fixed.std() / root:.3f}",
            f"{best.mean():+.3f}",
            f"{expected.mean():+.3f}",
            f"{left:+.0%} ± {(expected - left * best).std() / root / best.mean():.0%}",
            f"{gain.mean():+.3f}",
        )


if __name__ == "__main__":
    main()
