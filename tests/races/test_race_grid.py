import pickle
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.stats import loguniform
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, RepeatedKFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fastcompare as fc
from fastcompare._fitting.splits import Rows, blocks_of
from tests.training.refusals import refused

X, y = DATA = make_regression(100, 4, noise=20, random_state=0)
GRID = {"alpha": [1e4, 300, 0.1, 1]}
MODELS = {"ridge": (Ridge(), GRID)}
CV = RepeatedKFold(n_splits=5, n_repeats=3, random_state=0)


def test_over_datasets_it_makes_the_fits_of_score_grid(tmp_path):
    datasets = {f"set {i}": make_regression(40, 3, noise=5, random_state=i) for i in range(10)}
    options = {"scoring": ["r2", "neg_mean_absolute_error"], "cv": 2, "cache": tmp_path, "workers": 1}
    with refused("several-metrics") as raised:
        fc.race_grid(MODELS, datasets, **options)
    r = fc.race_grid(MODELS, datasets, **raised.value.fixes[0].options, **options)
    assert not r.is_approximate
    assert r.best_params == {"alpha": 0.1}
    assert r.best_estimator.get_params()["alpha"] == 0.1
    assert len(r.scores) == 2 * r.n_evaluations < 80
    whole = fc.score_grid(MODELS, datasets, **options)
    keys = ["candidate", "dataset", "fold", "r2", "fit_time"]  # equal times show that the cache is shared
    assert len(r.scores.merge(whole, on=keys)) == len(r.scores)
    again = fc.race_grid(MODELS, dict(reversed(datasets.items())), score="r2", **options)
    pd.testing.assert_frame_equal(again.to_frame(), r.to_frame())
    with refused("missing-scores", "race"):
        fc.compare(r.scores, better="higher", score="r2", missing="rank-last")


def test_over_folds_it_is_approximate_and_the_same_on_any_workers():
    r = fc.race_grid(MODELS, DATA, cv=CV, workers=1)
    assert r.is_approximate
    assert "approximate" in r.promise
    assert set(r.names) == {"ridge alpha=0.1", "ridge alpha=1"}
    assert r.n_evaluations == 2 * 6 + 2 * 15
    pd.testing.assert_frame_equal(fc.race_grid(MODELS, DATA, cv=CV, workers=2).to_frame(), r.to_frame())
    assert pickle.loads(pickle.dumps(r)).best_params == r.best_params
    with refused("missing-scores", "race"):
        fc.shortlist(r.scores, better="higher", rows="folds", missing="drop-candidates")


def test_draws_failures_and_a_tolerance():
    models = {"ridge": (Ridge(), {"alpha": loguniform(1e-3, 1e-1)}, 3), "broken": Ridge(alpha=-1)}
    r = fc.race_grid(models, DATA, cv=CV, tolerance=0.01, workers=1)
    assert r.ending == "tolerance"
    assert r.to_frame().set_index("candidate").loc["broken", "dropped_after"] == 6
    assert '"broken" gave InvalidParameterError' in r.caveats[0]


def test_the_search_agrees_with_the_whole_grid():
    options = {"cv": CV, "return_train_score": True}
    weights = np.linspace(0.5, 2, 100)
    ours = fc.RaceSearchCV(Ridge(), GRID, **options).fit(X, y, sample_weight=weights)
    with sklearn.config_context(enable_metadata_routing=True):  # else version 1.6 weighs only the fit
        weighted = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        whole = GridSearchCV(weighted, GRID, **options).fit(X, y, sample_weight=weights)
    assert (ours.best_params_, ours.best_index_) == (whole.best_params_, whole.best_index_)
    assert ours.best_score_ == pytest.approx(whole.best_score_)
    assert ours.predict(X) == pytest.approx(whole.predict(X))
    results, expected = pd.DataFrame(ours.cv_results_), pd.DataFrame(whole.cv_results_)
    assert set(results) == {*expected, "dropped_after"}
    splits = results.filter(like="split")
    pd.testing.assert_frame_equal(splits, expected[splits.columns].where(splits.notna()))
    assert splits.notna().sum().sum() == 2 * ours.race_.n_evaluations < 2 * 60
    assert results["rank_test_score"].tolist() == expected["rank_test_score"].tolist()
    measured = results.filter(regex=r"split\d+_test").mean(axis=1)
    assert results["mean_test_score"].tolist() == pytest.approx(measured.tolist())
    with refused("missing-scores", "race"):
        fc.shortlist(fc.from_sklearn(ours), better="higher", rows="folds", missing="rank-last")


def test_a_dropped_setting_shows_what_was_measured_and_ranks_below_the_winner():
    calls = Counter()

    def scoring(model, X, y):
        calls[model.alpha] += 1
        is_easy = calls[model.alpha] <= 9  # the folds before the drop
        raced = (0.9 if is_easy else 0.5) - 0.125 * model.alpha
        return {"raced": raced, "recall": 0.98 if model.alpha == 2 else 0.6 if is_easy else 0.9}

    search = fc.RaceSearchCV(Ridge(), {"alpha": [2, 1]}, scoring=scoring, refit="raced", cv=CV).fit(X, y)
    results = search.cv_results_
    assert (results["dropped_after"][0], search.best_index_) == (9, 1)
    assert results["mean_test_raced"] == pytest.approx([0.65, 0.615])
    assert results["mean_test_recall"] == pytest.approx([0.98, 0.72])
    assert (results["rank_test_raced"].tolist(), results["rank_test_recall"].tolist()) == ([2, 1], [1, 2])


def test_an_estimator_and_a_scorer_that_take_no_target():
    class Unsupervised(BaseEstimator):
        def __init__(self, k=0):
            self.k = k

        def fit(self, X):
            return self

    for scoring in (lambda model, X: model.k), (lambda model, X, y: model.k):
        assert fc.RaceSearchCV(Unsupervised(), {"k": [1, 2]}, scoring=scoring).fit(X).best_params_ == {"k": 2}


def test_groups_stay_together_under_the_default_cv():
    groups = np.arange(100) % 10
    ours = fc.RaceSearchCV(Ridge(), {"alpha": [1]}).fit(X, y, groups=groups)
    assert ours.best_score_ == pytest.approx(
        cross_val_score(Ridge(), X, y, groups=groups, cv=GroupKFold()).mean()
    )


@pytest.mark.parametrize("scoring", ["r2", make_scorer(r2_score), ["r2"]])
def test_refit_may_name_the_only_scorer(scoring):
    ours, whole = (
        kind(Ridge(), GRID, scoring=scoring, refit="r2", cv=2).fit(X, y)
        for kind in (fc.RaceSearchCV, GridSearchCV)
    )
    assert set(ours.cv_results_) == {*whole.cv_results_, "dropped_after"}
    assert (ours.best_score_, ours.score(X, y)) == pytest.approx((whole.best_score_, whole.score(X, y)))


def test_callbacks_are_refused_by_name():
    with refused("bad-option", "callbacks"):
        fc.RaceSearchCV(Ridge(), GRID).set_callbacks(object())
    assert not hasattr(fc.RaceSearchCV(Ridge(), GRID), "set_callbacks")


def test_a_budget_that_ends_in_the_first_fold_chooses_nothing():
    search = fc.RaceSearchCV(Ridge(), GRID, scoring=lambda *_: time.sleep(0.2) or 1, budget="0.3s")
    with refused("too-few", "budget"):
        search.fit(X, y)
    assert not hasattr(search, "best_estimator_")


def test_a_lone_survivor_runs_every_fold():
    search = fc.RaceSearchCV(Ridge(), {"alpha": [1e4, 1]}, cv=CV).fit(X, y)
    assert search.race_.n_evaluations == 6 + 15
    assert search.best_score_ == pytest.approx(cross_val_score(Ridge(), X, y, cv=CV).mean())


def test_pipelines_and_nested_cross_validation():
    model, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1e4, 1]}
    ours, whole = (
        cross_val_score(kind(model, grid, cv=3), X, y, cv=2) for kind in (fc.RaceSearchCV, GridSearchCV)
    )
    assert ours == pytest.approx(whole)


def test_groups_routing_and_no_target():
    groups = np.arange(100) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        assert fc.RaceSearchCV(Ridge(), GRID, cv=GroupKFold(3)).fit(X, y, groups=groups).n_splits_ == 3
    assert fc.RaceSearchCV(KMeans(n_init=1), {"n_clusters": [1, 3]}, cv=2).fit(X).best_index_ == 1


@pytest.mark.parametrize(
    "scoring",
    [
        {"a": "explained_variance", "b": make_scorer(r2_score)},
        lambda model, X, y: {"a": 0.0, "b": model.score(X, y)},
    ],
)
def test_several_scorers_race_on_the_one_that_is_refitted(scoring):
    with refused("several-metrics") as raised:
        fc.RaceSearchCV(Ridge(), GRID, scoring=scoring, cv=2).fit(X, y)
    search = fc.RaceSearchCV(Ridge(), GRID, scoring=scoring, cv=2, **raised.value.fixes[1].options).fit(X, y)
    assert search.best_score_ == search.cv_results_["mean_test_b"].max()
    assert search.score(X, y) == search.best_estimator_.score(X, y)


def test_a_failure_is_recorded_or_raised_as_asked():
    grid = {"alpha": [-1, 1]}
    with pytest.warns(FitFailedWarning, match="2 of the race's fits failed"):
        search = fc.RaceSearchCV(Ridge(), grid, cv=2, error_score=5).fit(X, y)
    assert search.cv_results_["split0_test_score"][0] == 5
    assert search.best_params_ == {"alpha": 1}
    with pytest.raises(ValueError, match=r"^The 'alpha' parameter"):
        fc.RaceSearchCV(Ridge(), grid, cv=2, error_score="raise").fit(X, y)


def test_a_budget_and_draws():
    search = fc.RaceSearchCV(Ridge(), {"alpha": loguniform(1, 1e4)}, n_iter=5, cv=CV, budget=12).fit(X, y)
    assert 5 < search.race_.n_evaluations <= 12
    assert search.best_params_ == search.race_.best_params
    assert search.cv_results_["rank_test_score"].argmin() == search.best_index_
    assert fc.from_sklearn(search)["error"].isna().all()


@pytest.mark.parametrize(
    ("model", "grid"), [(LogisticRegression(), {"C": [1]}), (Ridge(), {"alpha": [1, 2]})]
)
def test_it_passes_the_estimator_checks_that_grid_search_does(model, grid):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        checks = check_estimator(fc.RaceSearchCV(model, grid, cv=2), on_fail=None)
        failed = {check["check_name"] for check in checks if check["status"] == "failed"}
    assert len(checks) > 40
    assert failed <= {"check_supervised_y_2d"}  # GridSearchCV fails it too, round a regressor


def test_five_folds_save_fits_with_any_scorer_and_resume_alike(tmp_path):
    def scoring(model, X, y):
        return -np.abs(model.predict(X) - y).mean()

    grid = {"alpha": [1, 30, 100, 300, 1e3, 1e4]}
    search = fc.RaceSearchCV(Ridge(), grid, scoring=scoring, cache=tmp_path, cache_version=1)
    first, again = (search.fit(X, y).race_ for _ in range(2))
    whole = GridSearchCV(Ridge(), grid, scoring=scoring).fit(X, y)
    assert first.evaluation_share < 0.45
    assert (search.best_params_, search.best_score_) == (whole.best_params_, pytest.approx(whole.best_score_))
    assert search.expected_score_ == pytest.approx(whole.best_score_)
    pd.testing.assert_frame_equal(first.scores, again.scores)


@pytest.mark.parametrize(
    ("options", "params"),
    [
        ({}, {"groups": np.arange(100) // 4}),
        ({"cv": TimeSeriesSplit(4)}, {}),
        ({"scoring": lambda model, X, y: -model.alpha}, {}),
        ({"scoring": lambda model, X, y: model.score(X, y) / (len(y) > 5)}, {}),
    ],
)
def test_rows_that_may_be_related_or_cannot_be_scored_are_no_evidence(options, params):
    with warnings.catch_warnings(action="error"):
        search = fc.RaceSearchCV(Ridge(), GRID, **options).fit(X, y, **params)
    assert not (search.cv_results_["dropped_after"] < 3).any()


def test_blocks_share_out_each_class():
    labels = np.random.default_rng(0).permutation(90) < 20
    blocks = blocks_of(Rows(None, labels, np.arange(90)), 10)
    assert sorted(np.concatenate([block.positions for block in blocks])) == list(range(90))
    assert {(len(block.positions), labels[block.positions].sum()) for block in blocks} == {(9, 2)}


def test_repeats_do_not_hide_the_winners_luck():
    """Each model guesses from its seed and the row alone, so a row favours the same ones in every repeat."""

    class Guess(BaseEstimator):
        def __init__(self, seed=0):
            self.seed = seed

        def fit(self, X, y):
            return self

        def score(self, X, y):
            return noise[self.seed, X[:, 0]].mean()

    errors = []
    for seed in range(20):
        noise, rows = np.random.default_rng(seed).normal(size=(15, 20)), np.arange(20)[:, None]
        search = fc.RaceSearchCV(Guess(), {"seed": list(range(15))}, cv=CV).fit(rows, rows[:, 0])
        errors.append((search.best_score_, search.expected_score_))
    luck, left = np.mean(errors, axis=0)
    assert abs(left) < luck / 2


def test_a_setting_that_always_fails_ranks_last():
    from sklearn.datasets import make_regression
    from sklearn.linear_model import Ridge

    search = fc.RaceSearchCV(Ridge(), {"alpha": [-1, 0.01, 1, 100, 1e5]})
    with pytest.warns(Warning):
        search.fit(*make_regression(300, 5, noise=5, random_state=0))
    assert search.cv_results_["rank_test_score"][0] == 5
