"""Both results, from each kind of table and through each output."""

import json
import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import fastcompare as fc
from fastcompare._cli import main
from tests.drawn import assert_legible, words

TREES = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, None], "criterion": ["gini", "entropy"]}
ODD = "<b>$x_1$ & 5%"
SETTINGS = pd.DataFrame({ODD: [1, 1, 2, 2], "loss": ["l1", ODD] * 2}, ["1.1", "1.10", "001", ODD])
SCORES = pd.DataFrame(np.random.default_rng(0).random((9, 4)), list("abcdefghi"), SETTINGS.index)


@pytest.fixture(scope="module")
def grid():
    datasets = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
    return fc.score_grid({"tree": TREES, "nb": GaussianNB()}, datasets, cv=2, workers=1)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, arguments), "--better", "higher", "--json"])
    assert not ended.value.code
    return json.loads(capsys.readouterr().out)


def test_a_grid_needs_no_options(grid):
    frame = fc.importance(grid, better="higher").to_frame()
    assert frame["setting"].tolist() == ["family", "param_max_depth", "param_criterion"]
    assert "nb" in fc.portfolio(grid, better="higher", size=2).names
    each = fc.importance(grid, better="higher", by="dataset", rows="folds")
    assert each.to_frame()["share_low"].isna().all()


def test_each_family_of_a_study_has_its_own_range():
    def objective(trial):
        is_wide = trial.suggest_categorical("family", ["narrow", "wide"]) == "wide"
        return trial.suggest_float("c", *((100, 10000) if is_wide else (1, 10)), log=True)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(objective, 100)
    frame = fc.importance(fc.from_optuna(study), better="lower").to_frame()
    assert frame["range"].tolist() == ["narrow, wide", "1 to 10, log", "100 to 10000, log"]


def test_the_folds_of_a_search_are_one_dataset():
    table = fc.from_sklearn(GridSearchCV(*TREES, cv=3).fit(*load_iris(return_X_y=True)))
    with pytest.raises(fc.InputError) as caught:
        fc.importance(table, better="higher")
    folds = caught.value.fixes[0].options
    leader = fc.importance(table, better="higher", **folds).to_frame().iloc[0]
    assert (leader["setting"], leader["share"] > 0.9, np.isnan(leader["share_low"])) == (
        "param_max_depth",
        1,
        1,
    )
    assert "max_depth=1" not in fc.portfolio(table, better="higher", size=1, **folds).names[0]


def test_trials_with_one_score_each_have_shares_but_no_portfolio(tmp_path, capsys):
    def objective(trial):
        return trial.suggest_float("x", 0, 1) + 0.01 * trial.suggest_int("n", 1, 5)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, 40)
    table = fc.from_optuna(study)
    frame = fc.importance(table, better="lower").to_frame()
    assert frame["share"].tolist() == pytest.approx([1, 0], abs=0.05)
    assert frame["range"].tolist() == ["0 to 1", "1 to 5 by 1"]
    table.to_csv(tmp_path / "study.csv", index=False)
    table[["param_x", "param_n", "value"]].to_csv(tmp_path / "log.csv", index=False)
    for file, *options in (
        ["study.csv", "--candidate", "candidate"],
        ["log.csv", "--settings", "param_x,param_n", "--ranges", "param_x=0:1,param_n=1:5"],
    ):
        printed = command(capsys, "importance", tmp_path / file, "--score", "value", *options)
        saved = pd.DataFrame(printed["settings"])
        pd.testing.assert_frame_equal(saved[["share", "range"]], frame[["share", "range"]], atol=1e-4)
    with pytest.raises(fc.InputError) as caught:
        fc.portfolio(table, better="lower")
    assert caught.value.code == "too-few"


@pytest.mark.parametrize("name", ["portfolio", "importance"])
def test_every_output(name, tmp_path, capsys):
    options = {"settings": SETTINGS} if name == "importance" else {}
    result = getattr(fc, name)(SCORES, better="higher", **options)
    assert ODD in repr(result)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert "<b>$x" not in result.to_html()
    assert r"\& 5\%" in result.to_latex()
    assert "| ---" in result.to_markdown().replace(":", "")
    ax = result.plot(highlight=ODD)
    assert ODD in words(ax, "name")
    assert_legible(ax.figure)
    assert words(result.plot(top=1), "rest")

    SCORES.to_csv(tmp_path / "scores.csv", index_label="dataset")
    SETTINGS.to_csv(tmp_path / "settings.csv", index_label="model")
    flags = ["--settings-file", tmp_path / "settings.csv"] if options else []
    printed = command(capsys, name, tmp_path / "scores.csv", *flags, "--plot", tmp_path / "figure.png")
    assert (printed["names"], printed["verdict"]) == (result.names, result.verdict)
    assert printed.keys() == json.loads(json.dumps(result.to_dict(), allow_nan=False)).keys()


def test_a_saved_grid_gives_the_same_shares(grid, tmp_path, capsys):
    grid.to_csv(tmp_path / "grid.csv", index=False)
    roles = ["--dataset", "dataset", "--candidate", "candidate", "--score", "score", "--average"]
    printed = command(capsys, "importance", tmp_path / "grid.csv", *roles)
    assert printed["settings"] == fc.importance(grid, better="higher").to_dict()["settings"]
