import io
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as ms
from sklearn.datasets import make_classification
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fastcompare as fc
from tests.training.refusals import refused

X, y = make_classification(100, 6, random_state=0)


def searched(Cs=(0.01, 1.0), kind=ms.GridSearchCV, **options):
    search = kind(make_pipeline(SVC()), {"svc__C": Cs}, **{"cv": 3} | options)
    with warnings.catch_warnings(action="ignore"):
        return search.fit(X, y)


def test_a_search_keeps_its_names_parameters_folds_and_direction():
    search = searched(scoring="neg_mean_absolute_error")
    table = fc.from_sklearn(search)
    assert table["candidate"].tolist() == ["C=0.01"] * 3 + ["C=1.0"] * 3
    assert table["param_svc__C"].tolist() == [0.01] * 3 + [1.0] * 3
    assert table.query("fold == 2")["neg_mean_absolute_error"].tolist() == list(
        search.cv_results_["split2_test_score"]
    )
    assert table.attrs["better"] == {
        "neg_mean_absolute_error": "higher",
        "fit_time": "lower",
        "score_time": "lower",
    }
    assert fc.shortlist(table, better="higher", rows="folds").best == "C=1.0"
    with refused("wrong-direction"):
        fc.pareto(table, {"neg_mean_absolute_error": "lower", "fit_time": "lower"})


def test_results_as_a_dict_a_frame_or_a_saved_file_give_the_same_table():
    results = searched(scoring={"f1": "f1", "error": "accuracy"}, refit=False).cv_results_
    table = fc.from_sklearn(results)
    assert list(table.attrs["better"])[:2] == ["f1", "error_value"]
    for other in pd.DataFrame(results), pd.read_csv(io.StringIO(pd.DataFrame(results).to_csv())):
        pd.testing.assert_frame_equal(fc.from_sklearn(other), table)


def test_a_failed_first_fit_is_left_out_and_reported_though_it_was_quickest():
    table = fc.from_sklearn(searched([-1.0, 0.01, 1.0]))
    assert table["error"].notna().tolist() == [True] * 3 + [False] * 6
    front = fc.pareto(table, {"score": "higher", "fit_time": "lower"})
    assert "C=-1.0" not in front.labels
    assert "C=-1.0" in " ".join(front.caveats)


@pytest.mark.parametrize(
    "cv",
    [
        4,
        ms.RepeatedStratifiedKFold(n_splits=2, n_repeats=2),
        ms.ShuffleSplit(2),
        ms.ShuffleSplit(2, test_size=0.3),
        ms.ShuffleSplit(2, test_size=10, train_size=30),
        ms.TimeSeriesSplit(3),
        [(np.arange(60), np.arange(60, 80))],
    ],
)
def test_the_test_fraction_is_the_splitters(cv):
    shares = [len(test) / (len(train) + len(test)) for train, test in ms.check_cv(cv).split(X, y)]
    assert fc.from_sklearn(searched([1.0], cv=cv))["test_fraction"][0] == pytest.approx(np.mean(shares))


def test_a_halving_search_keeps_its_stages_apart():
    table = fc.from_sklearn(searched([0.01, 0.1, 1.0], ms.HalvingGridSearchCV, random_state=0))
    assert table.groupby("candidate")["n_resources"].nunique().tolist() == [1] * 4


@pytest.mark.parametrize("adapter", [fc.from_sklearn, fc.from_optuna])
@pytest.mark.parametrize("thing", [ms.GridSearchCV(LogisticRegression(), {}), {"a": [1]}, None])
def test_other_things_are_refused(adapter, thing):
    with refused("bad-shape"):
        adapter(thing)


@pytest.fixture
def optuna():
    return pytest.importorskip("optuna")


def test_a_studys_front_is_optunas_own(optuna):
    def objective(trial):
        a, b = trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)
        trial.set_user_attr("sum", a + b)
        if hasattr(trial, "set_constraint"):
            trial.set_constraint("small", a - 0.8)
        if trial.number == 3:
            raise ValueError
        return a, a * a + b

    study = optuna.create_study(directions=["maximize", "minimize"], sampler=optuna.samplers.RandomSampler(0))
    with warnings.catch_warnings(action="ignore"):
        study.optimize(objective, n_trials=40, catch=ValueError)
    table = fc.from_optuna(study, names=["gain", "cost"])
    assert table.attrs["better"] == {"gain": "higher", "cost": "lower"}
    assert table.loc[3, ["state", "error"]].tolist() == ["fail", "Failed"]
    np.testing.assert_allclose(table["user_sum"], table["param_a"] + table["param_b"])
    front = fc.pareto(table, table.attrs["better"])
    assert set(front.to_frame()["trial"]) == {trial.number for trial in study.best_trials}
    with refused("bad-option"):
        fc.from_optuna(study, names=["gain"])


def test_folds_survive_and_a_pruned_trials_last_value_is_no_result(optuna):
    def objective(trial):
        if trial.number == 1:
            trial.report(-99.0, 0)
            raise optuna.TrialPruned
        trial.set_user_attr("losses", [trial.number + 0.1, trial.number + 0.3])
        return trial.number + 0.2

    study = optuna.create_study()
    study.optimize(objective, n_trials=3)
    study.ask()
    table = fc.from_optuna(study)
    np.testing.assert_array_equal(table["value"], [0.2, np.nan, 2.2, np.nan])
    assert table["state"].tolist() == ["complete", "pruned", "complete", "running"]
    table = fc.from_optuna(study, folds="losses")
    np.testing.assert_array_equal(table["value"][:6], [0.1, 0.3, np.nan, np.nan, 2.1, 2.3])
    assert fc.shortlist(table, better="lower", rows="folds", missing="drop-candidates").best == "trial 0"
    with refused("bad-shape", "scores"):
        fc.from_optuna(study, folds="scores")


@pytest.mark.parametrize("is_constrained", [True, False])
def test_before_optuna_5_a_trial_without_constraint_values_is_infeasible_among_others(is_constrained):
    def trial(number, **system_attrs):
        state = SimpleNamespace(name="COMPLETE")
        known = {"values": [number], "duration": None, "params": {}, "distributions": {}, "user_attrs": {}}
        return SimpleNamespace(number=number, state=state, system_attrs=system_attrs, **known)

    trials = [trial(0, constraints=(-1.0,)) if is_constrained else trial(0), trial(1)]
    directions = [SimpleNamespace(name="MAXIMIZE")]
    study = SimpleNamespace(directions=directions, metric_names=None, get_trials=lambda deepcopy: trials)
    assert fc.from_optuna(study)["value"].isna().tolist() == [False, is_constrained]


def test_a_path_is_read_and_fit_time_is_no_fold():
    table = fc.from_sklearn(Path(__file__).parents[1] / "cases" / "cv_results.csv")
    assert table["fold"].nunique() == 5
    assert fc.shortlist(table, better="higher", rows="folds").best == "C=1"


def test_a_search_or_its_saved_results_give_back_the_winners_parameters(tmp_path):
    search = searched()
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "results.csv")
    whole, saved = (
        fc.shortlist(fc.from_sklearn(given), better="higher", rows="folds")
        for given in (search, tmp_path / "results.csv")
    )
    assert whole.best_params == saved.best_params == search.best_params_
    assert whole.best_estimator.fit(X, y).score(X, y) == search.score(X, y)
    with refused("not-available"):
        saved.best_estimator  # noqa: B018


def test_a_stand_in_for_a_failure_is_no_score():
    search = searched([-1.0, 0.01, 1.0], scoring="neg_mean_absolute_error", error_score=0, refit=False)
    for given in search, search.cv_results_:
        assert fc.from_sklearn(given)["error"].notna().tolist() == [True] * 3 + [False] * 6

    # The first split has one class, and on the second the loss is truly 0.
    order = np.argsort(y, kind="stable")
    right = np.flatnonzero(SVC().fit(X[:50], y[:50]).predict(X) == y)[-5:]
    splits = [(order[:20], order[20:]), (np.arange(50), right)]
    search = searched([1.0], scoring="neg_mean_absolute_error", error_score=0, cv=splits)
    np.testing.assert_array_equal(fc.from_sklearn(search)["neg_mean_absolute_error"], [np.nan, 0])


def test_the_stages_of_a_halving_search_are_never_pooled():
    table = fc.from_sklearn(searched([0.01, 0.1, 1.0, 3.0], ms.HalvingGridSearchCV, random_state=0))
    with pytest.raises(fc.InputError, match='by="iter"'):
        fc.shortlist(table, better="higher", rows="folds")
    with pytest.raises(fc.InputError, match='by="iter"'):
        fc.pareto(table, {"score": "higher", "fit_time": "lower"})
    stages = fc.shortlist(table, better="higher", rows="folds", by="iter")
    assert [len(stage.to_frame()) for stage in stages.values()] == [4, 2]


def test_the_trials_of_two_studies_are_matched_by_their_settings():
    import optuna

    def study(depths):
        made = optuna.create_study(direction="maximize")
        space = {"depth": optuna.distributions.IntDistribution(1, 9)}
        for depth in depths:
            made.add_trial(
                optuna.trial.create_trial(params={"depth": depth}, distributions=space, value=depth / 10)
            )
        return fc.from_optuna(made)

    both = pd.concat([study([2, 8]).assign(dataset="a"), study([8, 2]).assign(dataset="b")])
    with pytest.raises(fc.InputError) as raised:
        fc.compare(both, better="higher")
    assert fc.compare(both, better="higher", **raised.value.fixes[0].options).mean_ranks.min() == 1
