import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastcompare as fc
from fastcompare._fitting.candidates import expand
from tests.training.refusals import refused

X, y = make_classification(80, 6, random_state=0)
DATASETS = {f"d{i}": make_classification(60, 6, random_state=i) for i in range(3)}
MODELS = {"nb": GaussianNB(), "tree": (DecisionTreeClassifier(), {"max_depth": [1, None]})}


def run(models=MODELS, data=(X, y), **options):
    return fc.score_grid(models, data, **{"cv": 3, "workers": 1} | options)


@pytest.mark.parametrize(
    ("model", "data", "scoring"),
    [
        (LogisticRegression(), (pd.DataFrame(X, index=range(80, 0, -1)), y), ["accuracy", "neg_log_loss"]),
        (SVC(kernel="precomputed"), (X @ X.T, y), ["roc_auc"]),
        (Ridge(), make_regression(50, 4, noise=9, random_state=0), ["r2", "neg_mean_absolute_error"]),
    ],
)
def test_agrees_with_cross_validate(model, data, scoring):
    table, expected = run(model, data, scoring=scoring), cross_validate(model, *data, scoring=scoring, cv=3)
    for name in scoring:
        np.testing.assert_array_equal(table[name], expected[f"test_{name}"])
        assert table.attrs["better"][name] == "higher"


def test_names_are_short_and_unique():
    pipeline = Pipeline([("scale", StandardScaler()), ("last", SVC())])
    models = {
        "svm": (pipeline, {"last__C": np.array([0.1, 1]), "last__kernel": ["rbf"]}),
        "any": (pipeline, [{"last": [GaussianNB(), SVC(C=2)]}]),
        "tree": (DecisionTreeClassifier(), {"max_features": [1, 1.0, None, 0.1, 0.10000001]}),
    }
    assert [candidate.name for candidate in expand(models, 0)] == [
        *("svm C=0.1", "svm C=1.0", "any last=GaussianNB()", "any last=SVC(C=2)"),
        *(f"tree max_features={value}" for value in ("1", "1.0", "None", "0.1", "0.1 #2")),
    ]
    assert [c.name for c in expand([SVC(), make_pipeline(StandardScaler(), SVC())], 0)] == ["SVC", "SVC #2"]
    assert [candidate.family for candidate in expand(models["any"], 0)] == ["GaussianNB", "SVC"]


@pytest.mark.parametrize(
    "cv", [KFold(3, shuffle=True), ShuffleSplit(3, random_state=np.random.RandomState(0))]
)
@pytest.mark.parametrize("rng", [0, None])
def test_every_candidate_meets_the_same_splits(cv, rng):
    table = run({"a": GaussianNB(), "b": GaussianNB()}, cv=cv, rng=rng, scoring=lambda model, X, y: X.sum())
    assert table["score"][:3].tolist() == table["score"][3:].tolist()
    assert table["score"].nunique() == 3


def test_inputs_are_left_as_they_were():
    forest, cv, data = RandomForestClassifier(2), KFold(2, shuffle=True), X.copy()
    run(make_pipeline(StandardScaler(copy=False), forest), (data, y), cv=cv)
    assert (forest.random_state, cv.random_state, hasattr(forest, "classes_")) == (None, None, False)
    np.testing.assert_array_equal(data, X)


def test_a_splitter_need_not_be_picklable():
    class Once:
        splits = None

        def split(self, *_):
            return self.splits

    (cv := Once()).splits = KFold(3).split(X)
    assert run(cv=cv)["score"].equals(run(cv=KFold(3))["score"])


def test_a_number_of_folds_keeps_groups_together():
    groups = np.repeat([f"g{i}" for i in range(10)], 8)
    marked = np.c_[X, np.arange(80) // 8]
    table = run(GaussianNB(), (marked, y, groups), scoring=lambda model, X, y: len(set(X[:, -1])))
    assert table["score"].sum() == 10


def test_failures_are_recorded_and_the_run_goes_on():
    table = run({"svm": (SVC(), {"C": [-1.0, 1.0]})}, scoring=["accuracy", "neg_log_loss"], cv=2)
    assert (
        table["accuracy"].isna().tolist() == table["fit_time"].isna().tolist() == [True, True, False, False]
    )
    assert "InvalidParameterError" in table["error"][0]
    assert "neg_log_loss" in table["error"][2]


def test_the_users_count_of_variables():
    table = run(n_variables={"nb": 2}).groupby("candidate")["n_variables"].max()
    assert table[["nb", "tree max_depth=1"]].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"cv": [(np.arange(50), np.arange(40, 80))]}, "leak"),
        ({"cv": [(np.arange(80), [-1])]}, "leak"),
        ({"cv": [(np.arange(80) < 50, np.arange(80) > 40)]}, "leak"),
        ({"cv": [(np.arange(80), [])]}, "too-few"),
        ({"cv": [([0, 1], [99])]}, "bad-option"),
        ({"cv": []}, "bad-option"),
        ({"cv": 100}, "bad-option"),
        ({"data": (X, y, np.arange(80) % 2), "cv": [(range(40), range(40, 80))]}, "leak"),
        ({"data": (X, y, [1, 2])}, "bad-shape"),
        ({"data": {"short": (X, y[1:])}}, "bad-shape"),
        ({"data": (X, y, np.linspace(0.5, 2, 80))}, "bad-value"),  # weights
        ({"data": X}, "bad-shape"),
        ({"data": {}}, "too-few"),
        ({"models": {}}, "too-few"),
        ({"models": {"nb": GaussianNB}}, "bad-option"),
        ({"models": {"svm": (SVC(), {"depth": [1]})}}, "bad-option"),
        ({"models": {"svm": (SVC(), {"C": 1})}}, "bad-option"),
        ({"models": {"svm": (SVC(), {"C": range(1, 9999), "tol": range(9999)})}}, "bad-option"),
        ({"models": SVC(C=-1)}, "failed-fits"),
        ({"scoring": "acuracy"}, "bad-option"),
        ({"scoring": {"error": "f1"}}, "repeated-name"),
        ({"n_variables": {"forest": 3}}, "unknown-name"),
    ],
)
def test_bad_input_is_named(options, code):
    with refused(code):
        run(**options)


def test_no_workers_are_refused():
    with pytest.raises(fc.InputError, match="workers"):
        run(workers=0)


def test_compare_shortlist_and_pareto_need_no_column_options():
    table = run(data=DATASETS, scoring="accuracy")
    means = table.pivot_table("accuracy", "dataset", "candidate", sort=False)
    np.testing.assert_allclose(fc.compare(table, better="higher").scores, means)
    assert fc.shortlist(table, better="higher").best == fc.shortlist(means, better="higher").best
    overall = table.groupby("candidate")[["accuracy", "n_variables"]].mean()
    objectives = {"accuracy": "higher", "n_variables": "lower"}
    assert set(fc.pareto(table, objectives).labels) == set(fc.pareto(overall, objectives).labels)
    with refused("wrong-direction", "accuracy"):
        fc.compare(table, better="lower")


def test_only_folds_are_averaged_unasked():
    table = run(data=DATASETS)
    with pytest.raises(fc.InputError):
        fc.compare(pd.concat([table, table]), better="higher")
    with pytest.raises(fc.InputError, match='by="dataset"'):
        fc.shortlist(table, better="higher", rows="folds")
    with pytest.raises(fc.InputError, match='rows="folds"'):
        fc.compare(table.query("dataset == 'd0'").drop(columns="dataset"), better="higher")
    with refused("several-metrics", "f1", "accuracy"):
        fc.compare(run(scoring=["f1", "accuracy"]), better="higher")


def test_a_failed_fold_is_not_averaged_away():
    table = run(data=DATASETS)
    table.loc[0, "score"] = np.nan
    with pytest.raises(fc.InputError, match="nb"):
        fc.compare(table, better="higher")
    assert "nb" not in fc.pareto(table, {"score": "higher", "fit_time": "lower"}).labels


def test_repeated_folds_carry_their_test_fraction_to_shortlist():
    table = run(cv=RepeatedKFold(n_splits=4, n_repeats=3))
    wide = table.pivot_table("score", "fold", "candidate", sort=False)
    expected = fc.shortlist(wide, better="higher", rows="folds", test_fraction=0.25).to_frame()
    found = fc.shortlist(table, better="higher", rows="folds").to_frame()
    pd.testing.assert_frame_equal(found[expected.columns], expected)
