"""Five-fold races of real models. Each grid is fitted once, and its race is replayed in many orders."""

import argparse
from dataclasses import replace

import numpy as np
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from benchmarks.races import header, row, stored_race
from fastcompare._fitting.fits import fitting, open_fits
from fastcompare._fitting.runner import RunOptions
from fastcompare._fitting.score_grid import plan_grid

TREES = {"max_depth": [1, 3, 6, None], "min_samples_leaf": [1, 10]}
NEIGHBOURS = {"n_neighbors": [1, 5, 15, 50]}
KERNELS = {"C": [0.1, 1, 10], "gamma": [0.001, 0.03, 1]}
CLASSIFIERS = {
    "logit": (LogisticRegression(max_iter=500), {"C": [1e-4, 1e-3, 0.01, 0.1, 1]}),
    "tree": (DecisionTreeClassifier(), TREES),
    "near": (KNeighborsClassifier(), NEIGHBOURS),
    "svm": (SVC(), KERNELS),
    "forest": (ExtraTreesClassifier(10), {"max_depth": [3, None]}),
    "bayes": GaussianNB(),
    "lda": LinearDiscriminantAnalysis(),
}
REGRESSORS = {
    "ridge": (Ridge(), {"alpha": [1, 100, 1000, 1e4]}),
    "lasso": (Lasso(), {"alpha": [0.01, 0.1, 0.3]}),
    "tree": (DecisionTreeRegressor(), TREES),
    "near": (KNeighborsRegressor(), NEIGHBOURS),
    "svm": (SVR(), KERNELS),
    "forest": (ExtraTreesRegressor(10), {"max_depth": [3, None]}),
}
# Learners whose scores owe much to the luck of training.
UNSTABLE = {
    "random trees": (ExtraTreeClassifier(max_depth=4), {"random_state": list(range(30))}),
    "one pass of SGD": (SGDClassifier(max_iter=1, tol=None), {"random_state": list(range(30))}),
}
# The rule's level was chosen on these, and not on HELD_OUT.
TUNING = {
    "breast cancer": lambda seed: datasets.load_breast_cancer(return_X_y=True),
    "clusters": lambda seed: datasets.make_classification(9000, n_informative=6, random_state=seed),
    "Friedman 1": lambda seed: datasets.make_friedman1(9000, noise=1, random_state=seed),
}
HELD_OUT = {
    "digits": lambda seed: datasets.load_digits(return_X_y=True),
    "wine": lambda seed: datasets.load_wine(return_X_y=True),
    "diabetes": lambda seed: datasets.load_diabetes(return_X_y=True),
    "Hastie": lambda seed: datasets.make_hastie_10_2(9000, random_state=seed),
    "moons": lambda seed: datasets.make_moons(9000, noise=0.3, random_state=seed),
    "Friedman 3": lambda seed: datasets.make_friedman3(9000, noise=0.1, random_state=seed),
}


def fitted_tables(make, seed, cache, models=None):
    """Return, by scorer, the scores as folds × candidates, and as folds × candidates × blocks."""
    X, y = (part[:1000] for part in make(seed))
    n_classes = len(np.unique(y))
    if n_classes > 10:
        models, y, splitter, scoring = REGRESSORS, scale(y), KFold, ["r2", "neg_mean_absolute_error"]
    else:
        models, splitter = models or CLASSIFIERS, StratifiedKFold
        scoring = ["accuracy", "roc_auc" if n_classes == 2 else "f1_macro"]
    grid = plan_grid(models, (scale(X), y), scoring=scoring, cv=splitter(shuffle=True), rng=seed)
    work = fitting(replace(grid.measure, on_blocks=True))
    with open_fits(work, RunOptions(cache, workers=1, progress=False), grid.candidates, 5) as runner:
        folds = list(zip(*runner.evaluate(grid.candidates, list(grid.folds.values())), strict=True))
    return {
        name: (
            np.array([[fit.scores[name] for fit in fits] for fits in folds]),
            np.array([[fit.block_scores(name) for fit in fits] for fits in folds]),
        )
        for name in scoring
    }


def replays(make, seeds, cache, models=None, runs=40):
    """Return how often the full search's winner is chosen, and the shares of fits made and models kept."""
    rng, ends = np.random.default_rng(0), []
    for seed in seeds:
        for scores, blocks in fitted_tables(make, seed, cache, models).values():
            means = scores.mean(axis=0)
            for _ in range(runs):
                kept, n_fits = stored_race(-scores, rng, 0.2, blocks=blocks)
                ends.append(
                    (means[kept[0]] >= means.max() - 1e-12, n_fits / scores.size, len(kept) / len(means))
                )
    return np.mean(ends, axis=0)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race_searches", description=__doc__)
    parser.add_argument("--cache", help="a folder that keeps the fits")
    cache = parser.parse_args().cache
    for title, sources, seeds in ("Tuned on", TUNING, range(2)), ("Held out", HELD_OUT, range(3)):
        header(title, "Same winner", "Fits", "Kept")
        ends = {name: replays(make, seeds, cache) for name, make in sources.items()}
        for name, end in (ends | {"All": np.mean(list(ends.values()), axis=0)}).items():
            row(name, *(f"{share:.1%}" for share in end))
    header("30 seeds of one learner", "Same winner", "Fits", "Kept")
    for name, model in UNSTABLE.items():
        row(name, *(f"{share:.1%}" for share in replays(TUNING["clusters"], range(2), cache, {name: model})))


if __name__ == "__main__":
    main()
