"""Replays races at α = 0.05, beside their peers, and prints Markdown tables."""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import fastcompare as fc
from benchmarks.race_peers import f_race, halving, our_race, wilcoxon_pruner
from benchmarks.workloads import NULL_WORLDS, world
from fastcompare._fitting.scheduler import Heat, Terms, run_race

DATA = Path(__file__).parents[2] / "shared" / "data"
WORLDS = (*NULL_WORLDS, "half-bad", "right or wrong", "rarely right")


def real_tables(data=DATA):
    """Return losses by name, rounded so that floating-point noise ties for the peers too."""

    def read(name, **options):
        return pd.read_csv(data / "scores" / f"{name}.csv", **options)

    fev = pd.concat(map(pd.read_csv, sorted(data.glob("scores/fev/*.csv"))))
    folds = read("benavoli2017_cv_folds").drop(columns="split")
    tables = {
        "OBOE error": read("oboe_error", index_col=0),
        "Bake-off": -read("bakeoff_mean_accuracy", index_col=0).dropna(),
        "OBOE runtime": read("oboe_runtime", index_col=0),
        "fev-bench SQL": fev.pivot_table("SQL", "task_name", "model_name"),
        "fev-bench MASE": fev.pivot_table("MASE", "task_name", "model_name"),
        "Benavoli": -folds.groupby("dataset_id").mean(),
        "García": -read("garcia2008_accuracy", index_col=0),
    }
    return {name: table.fillna(np.inf).to_numpy().round(12) for name, table in tables.items()}


def losses_in(kind, n, k, rng):
    if kind in ("right or wrong", "rarely right"):
        return 1.0 * (rng.random((n, k)) > (0.05 if kind == "rarely right" else 0.5))
    return -world(kind, n, k, rng)


def replay_table(method, losses, runs):
    """Return how often the best mean rank of the whole table is kept, and the mean share that is read."""
    best, rng = rankdata(losses, axis=1).sum(axis=0).argmin(), np.random.default_rng(0)
    ends = [method(losses, rng) for _ in range(runs)]
    return np.mean([best in kept for kept, _ in ends]), np.mean([n_read for _, n_read in ends]) / losses.size


def replay_world(method, kind, n, k, runs):
    """The same for candidate 0 of a world. Those just like it are counted too, which lessens the noise.

    Where steady and erratic candidates are equally good, the rate is that of the kind that fares worse.
    """
    cut = {"grid": 1, "half-bad": k // 2, "half-erratic": k // 2, "erratic": max(2, k // 10)}.get(kind, k)
    rng, is_kept, n_read = np.random.default_rng([n, k]), np.zeros((runs, k), bool), np.zeros(runs)
    for run in range(runs):
        kept, n_read[run] = method(losses_in(kind, n, k, rng), rng)
        is_kept[run, kept] = True
    kinds = [is_kept[:, :cut], *([is_kept[:, cut:]] if kind.endswith("erratic") and cut < k else [])]
    return min(some.mean() for some in kinds), n_read.mean() / (n * k)


def stored_record(losses, rng, test_fraction=None, *, blocks=None, groups=None, on="ranks", budget=None):
    """Make the decisions of `race`, or over folds of `RaceSearchCV`, without a call for each score."""

    def evaluate(tasks, candidates, deadline):
        scores = losses[np.ix_(tasks, candidates)]
        on_blocks = None if blocks is None else blocks[tasks[0], candidates]
        return Heat(tasks, candidates, scores, np.zeros(scores.shape), {}, on_blocks)

    on_rows = blocks is not None
    terms = Terms("lower", 0.05, None, budget, test_fraction, "scores" if test_fraction else on, on_rows)
    n_tasks, n_candidates = losses.shape
    return run_race(
        evaluate, n_candidates, n_tasks, terms, rng, groups=groups, to_the_end=bool(test_fraction)
    )


def stored_race(losses, rng, test_fraction=None, **options):
    record = stored_record(losses, rng, test_fraction, **options)
    return record.survivors, sum(heat.scores.size for heat in record.heats)


def kept_over_folds(k, runs):
    """Equal candidates on 3 × 10 folds, each with a luck on the dataset that correlates its folds by 0.1."""
    rng = np.random.default_rng(k)
    tables = (rng.normal(size=(30, k)) + rng.normal(0, 1 / 3, k) for _ in range(runs))
    return np.mean([len(stored_race(losses, rng, 0.1)[0]) / k for losses in tables])


def false_tolerance_rate(k, runs, tolerance=0.3):
    """Return how often a race ends on its tolerance, with a winner that is further from the best."""
    rng, n_false = np.random.default_rng(k), 0
    for _ in range(runs):
        losses = rng.normal(size=(k, 300)) + 1.01 * tolerance * (np.arange(k) > 0)[:, None]
        race = fc.race(range(k), range(300), losses.item, better="lower", tolerance=tolerance, rng=rng)
        n_false += race.ending == "tolerance" and race.best != 0
    return n_false / runs


def grouped_losses(kind, sizes, k, rng):
    """Equal candidates whose skill varies by group. Return their losses and each task's group."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    skill = 0.7 * rng.normal(size=(len(sizes), k))[groups] + rng.normal(size=(len(groups), k))
    skill += rng.normal(size=(len(groups), 1))
    losses = {
        "0 or 1": 1.0 * (skill < 0),
        "partial credit": np.clip(skill, -1, 1).round(1),
        "skewed": np.exp(skill),
    }
    return losses[kind], groups


def dropped_with_groups(kind, sizes, on, runs, k=8, grouped=True):
    """Return how often a given one of k equal candidates is dropped."""
    rng, n_kept = np.random.default_rng([len(sizes), sum(sizes)]), 0
    for _ in range(runs):
        losses, groups = grouped_losses(kind, sizes, k, rng)
        n_kept += len(stored_race(losses, rng, groups=groups if grouped else None, on=on)[0])
    return 1 - n_kept / (runs * k)


def steady_dropped(failure_rate, runs, n=100, lowest=0.5):
    """On scores, how often a steady candidate loses to one of equal mean that now and then scores 0."""
    rng, n_dropped = np.random.default_rng(n), 0
    for _ in range(runs):
        steady = rng.uniform(lowest, 0.9, n)
        brittle = steady / (1 - failure_rate) * (rng.random(n) > failure_rate)
        n_dropped += 0 not in stored_race(-np.column_stack([steady, brittle]), rng, on="scores")[0]
    return n_dropped / runs


def luck_left(spread, runs, n=30, k=100, budget=None):
    """Return the mean errors of the winner's own mean and of `expected_score`, where skills are normal."""
    rng, errors = np.random.default_rng(k), []
    for _ in range(runs):
        skills = rng.normal(0, spread, k)
        scores = rng.normal(skills[:, None], 1, (k, n))
        race = fc.race(
            range(k), range(n), scores.item, better="higher", budget=budget, rng=rng, progress=False
        )
        own_mean = race._record.losses(race._record.survivors[:1]).mean()
        errors.append(np.array([-own_mean, race.expected_score]) - skills[race.best])
    return np.mean(errors, axis=0)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def replays(scale):
    methods = {"`race`": our_race, "F-race": f_race, "Halving": halving}
    _replays(methods, scale, 300, 100)


def optuna(scale):
    """The pruner takes milliseconds for each score, so it gets few runs."""
    _replays({"`WilcoxonPruner`": wilcoxon_pruner}, scale, 2, 2, ["OBOE error", "Bake-off"])


def _replays(methods, scale, table_runs, world_runs, names=None):
    header("Kept, share read", *methods)
    for name, losses in real_tables().items() if DATA.is_dir() else ():
        if names is None or name in names:
            runs = [table_runs if method is our_race else min(table_runs, 30) for method in methods.values()]
            ends = [
                replay_table(m, losses, scaled(r, scale)) for m, r in zip(methods.values(), runs, strict=True)
            ]
            row("{}, {} × {}".format(name, *losses.shape), *map(_cell, ends))
    for kind, n, k in ("grid", 100, 1000), ("half-bad", 40, 50), ("erratic", 40, 50):
        runs = [world_runs if method is our_race else min(world_runs, 30) for method in methods.values()]
        ends = [
            replay_world(m, kind, n, k, scaled(r, scale)) for m, r in zip(methods.values(), runs, strict=True)
        ]
        row(f"`{kind}`, {n} × {k:,}", *map(_cell, ends))


def _cell(end):
    return f"{end[0]:.0%}, {end[1]:.1%}"


def scaled(runs, scale):
    return max(1, round(runs * scale))


def nulls(scale):
    shapes = {(30, 2): 300, (30, 50): 200, (30, 1000): 100}
    header("A given best is kept", *(f"{n} × {k:,}" for n, k in shapes))
    for kind in WORLDS:
        ends = [
            replay_world(stored_race, kind, *shape, scaled(runs, scale)) for shape, runs in shapes.items()
        ]
        row(kind, *(f"{kept:.1%}" for kept, _ in ends))
    header("Candidates", 2, 10, 100)
    row("Kept over folds", *(f"{kept_over_folds(k, scaled(300, scale)):.1%}" for k in (2, 10, 100)))
    row("False tolerance", *(f"{false_tolerance_rate(k, scaled(100, scale)):.1%}" for k in (2, 10, 100)))


def groups(scale):
    shapes = {
        "8 of 20 tasks": [20] * 8,
        "12 of 1 to 231": np.geomspace(1, 231, 12).round().astype(int),
        "28 of 1 to 12": np.geomspace(1, 12, 28).round().astype(int),
        "60 of 10": [10] * 60,
        "60 of 1 to 100": np.geomspace(1, 100, 60).round().astype(int),
    }
    cases = [
        ("0 or 1", "ranks"),
        ("partial credit", "ranks"),
        ("partial credit", "scores"),
        ("skewed", "scores"),
    ]
    header("Groups", *(f"{kind}, on {on}" for kind, on in cases), "0 or 1, without groups")
    for name, sizes in shapes.items():
        rates = [dropped_with_groups(kind, sizes, on, scaled(2000, scale)) for kind, on in cases]
        rates.append(dropped_with_groups("0 or 1", sizes, "ranks", scaled(100, scale), grouped=False))
        row(name, *(f"{rate:.1%}" for rate in rates))
    header("A rival scores 0 on", "15% of tasks", "5%", "3%")
    for lowest in 0, 0.5:
        rates = [steady_dropped(rate, scaled(400, scale), lowest=lowest) for rate in (0.15, 0.05, 0.03)]
        row(f"Dropped, with scores from {lowest} to 0.9", *(f"{rate:.1%}" for rate in rates))


def luck(scale):
    header("Spread of skills", "Budget", "Bias of the winner's mean", "Bias of `expected_score`")
    for spread, budget in (0, None), (0.2, None), (0.5, None), (0, 600), (0.2, 600):
        row(
            spread, budget, *(f"{bias:+.3f}" for bias in luck_left(spread, scaled(500, scale), budget=budget))
        )


def svm(scale):
    """The folder data/svm of github.com/wistuba/TST, if FASTCOMPARE_SVM names it."""
    if not (folder := os.environ.get("FASTCOMPARE_SVM")):
        return
    losses = -np.array([np.loadtxt(file, usecols=0) for file in sorted(Path(folder).iterdir())])
    mean_ranks, rng = rankdata(losses, axis=1).mean(axis=0), np.random.default_rng(1)
    methods = {"`race`": stored_race, "`budget=1750`": partial(stored_race, budget=1750), "Halving": halving}
    header(f"The best mean rank is {mean_ranks.min():.1f}", "The winner's", "Evaluations")
    for name, method in methods.items():
        ends = [method(losses, rng) for _ in range(scaled(300, scale))]
        rank, n_read = np.mean([(mean_ranks[kept[0]], n_read) for kept, n_read in ends], axis=0)
        row(name, f"{rank:.1f}", f"{n_read:,.0f}")


def overhead(scale):
    """Time a race of 10⁵ candidates over 100 tasks, less the same calls to `evaluate` in a bare loop."""
    header("World", "Evaluations", "Added to each")
    our_race(np.zeros((100, 1000)), 0)  # compiles
    for kind in "grid", "equal":
        evaluate = losses_in(kind, 100, 10**5, np.random.default_rng(0)).T.item
        start = time.perf_counter()
        race = fc.race(range(10**5), range(100), evaluate, better="lower")
        middle = time.perf_counter()
        for candidate in range(10**5):
            evaluate(candidate, 0)
        added = (middle - start) / race.n_evaluations - (time.perf_counter() - middle) / 10**5
        row(f"`{kind}`", f"{race.n_evaluations:,}", f"{added * 1e6:.2f} µs")


def students(scale):
    """Fit for real, with each search, and then replay the race on the scores of the whole grid."""
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RepeatedStratifiedKFold
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    table = pd.read_csv(DATA / "students" / "uci_dropout.csv", sep=";")
    X, y = table.drop(columns="Target").to_numpy(float), (table["Target"] == "Dropout").to_numpy()
    model = Pipeline([("scale", StandardScaler()), ("model", DecisionTreeClassifier(random_state=0))])
    grid = [
        {
            "model__max_depth": [2, 3, 4, 5, 6, 7, 8, 10, 12, None],
            "model__min_samples_leaf": [1, 5, 10, 20, 50, 100],
            "model__criterion": ["gini", "entropy"],
        },
        {"model": [LogisticRegression(max_iter=1000)], "model__C": list(10.0 ** np.arange(-3, 4))},
    ]
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
    whole = GridSearchCV(model, grid, cv=cv, scoring=["roc_auc", "accuracy"], refit="roc_auc")
    raced = fc.RaceSearchCV(model, grid, cv=cv, scoring="roc_auc")
    halved = HalvingGridSearchCV(
        model, grid, cv=cv, scoring="roc_auc", random_state=0, return_train_score=False
    )
    header("Search", "Fits", "CPU time", "Place of its winner in the whole grid")
    for search in whole, raced, halved:
        start = time.process_time()
        search.fit(X, y)
        seconds = time.process_time() - start
        n_fits = (
            raced.race_.n_evaluations
            if search is raced
            else 30 * sum(getattr(search, "n_candidates_", [127]))
        )
        settings = [str(sorted(setting.items())) for setting in whole.cv_results_["params"]]
        place = whole.cv_results_["rank_test_roc_auc"][
            settings.index(str(sorted(search.best_params_.items())))
        ]
        row(f"`{type(search).__name__}`", f"{n_fits:,}", f"{seconds:.0f} s", place)
    header("Replayed", "Winner kept, share of fits")
    rng = np.random.default_rng(0)
    for scorer, columns in ("roc_auc", 127), ("roc_auc", 120), ("accuracy", 127):
        losses = -np.array([whole.cv_results_[f"split{i}_test_{scorer}"][:columns] for i in range(30)])
        ends = [stored_race(losses, rng, 0.1) for _ in range(scaled(200, scale))]
        kept = np.mean([losses.mean(axis=0).argmin() in survivors for survivors, _ in ends])
        row(f"{scorer}, {columns} candidates", _cell((kept, np.mean([n for _, n in ends]) / losses.size)))


def main():
    parts = {part.__name__: part for part in (replays, optuna, nulls, groups, luck, svm, overhead, students)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.races", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of: {', '.join(parts)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.scale)


if __name__ == "__main__":
    main()
