import json
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import fastcompare as fc
from fastcompare._thresholds import curves, source
from fastcompare._thresholds.metrics import Counts, check_metrics
from tests.training.refusals import refused

PR = {"precision": "higher", "recall": "higher"}
Y, SCORES = [1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.7, 0.2]


@pytest.fixture(scope="module")
def predictions():
    rng = np.random.default_rng(0)
    y = rng.random(120) < 0.4
    return y, {f"m{i}": (0.3 * y + 0.7 * rng.random(120)).round(2) for i in range(5)}


def test_the_front_of_a_small_sweep():
    front = fc.pareto(fc.sweep(Y, {"a": SCORES}), PR)
    assert front.to_frame()[["threshold", *PR]].to_numpy().tolist() == [[0.9, 1, 1 / 3], [0.7, 0.75, 1]]
    assert front.labels == ["a @ 0.9", "a @ 0.7"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_score_on_a_threshold_is_positive(dtype):
    table = fc.sweep([1, 1, 0], np.array([0.3, 0.7, 0], dtype), thresholds=9).to_frame()
    assert table["threshold"].tolist() == [i / 10 for i in range(1, 10)]
    assert table["tp"].tolist() == [2, 2, 2, 1, 1, 1, 1, 0, 0]


def test_undefined_precision_is_never_on_the_front():
    result = fc.sweep(Y, {"a": SCORES}, thresholds=[0.5, 0.95], metrics={"odds": lambda tp, fn: fn / tp})
    assert result.to_frame()[["precision", "mcc", "odds"]].iloc[1].isna().all()
    front = fc.pareto(result, {"precision": "higher", "flagged": "lower"})
    assert (front.mask.tolist(), front.excluded.tolist()) == ([True, False], [False, True])
    assert front.caveats[0].endswith("a @ 0.95.")


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_agree_with_scikit_learn(predictions, weighted):
    y, scores = predictions
    weights = np.random.default_rng(1).random(len(y)) if weighted else None
    options = {"beta": 0.3, "costs": {"fp": 0.1, "fn": 5}, "metrics": {"npv": lambda tn, fn: tn / (tn + fn)}}
    table = fc.sweep(y, scores["m0"], thresholds=[0.3, 0.6], sample_weight=weights, **options).to_frame()
    for _, row in table.iterrows():
        given = {"y_true": y, "y_pred": scores["m0"] >= row["threshold"], "sample_weight": weights}
        tn, fp, fn, tp = metrics.confusion_matrix(**given).ravel()
        expected = {
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "tn": tn,
            "flagged": tp + fp,
            "cost": 0.1 * fp + 5 * fn,
            "precision": metrics.precision_score(**given),
            "recall": metrics.recall_score(**given),
            "specificity": metrics.recall_score(**given, pos_label=0),
            "npv": metrics.precision_score(**given, pos_label=0),
            "accuracy": metrics.accuracy_score(**given),
            "f1": metrics.f1_score(**given),
            "fbeta": metrics.fbeta_score(**given, beta=0.3),
            "mcc": metrics.matthews_corrcoef(**given),
        }
        assert row.drop(["candidate", "threshold"]).to_dict() == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("scale", [1, 100_003])
def test_equal_fractions_are_equal_floats(scale):
    tp, fp = (grid.ravel() * float(scale) for grid in np.mgrid[1:30, 1:30])
    total = 30 * scale
    exact = {
        "fbeta": lambda tp, fp: Fraction(109 * tp, 9 * total + 100 * (tp + fp)),
        "cost": lambda tp, fp: Fraction(fp + 3 * (total - tp), 10),
        "mcc": lambda tp, fp: Fraction((tp - fp) * abs(tp - fp), (tp + fp) * (2 * total - tp - fp)),
    }
    offered = check_metrics(0.3, {"fp": 0.1, "fn": 0.3}, None)
    for name, fraction in exact.items():
        fractions = list(map(fraction, tp.astype(int).tolist(), fp.astype(int).tolist()))
        values = offered.compute(name, Counts(tp, fp, float(total), float(total)))
        assert len(set(zip(fractions, values, strict=True))) == len(set(fractions)) == len(set(values))


def test_weighted_sums_do_not_depend_on_order(predictions):
    y, scores = predictions
    table = fc.sweep(y, scores, sample_weight=np.random.default_rng(0).random(len(y))).to_frame()
    lowest = table.groupby("candidate").head(1)
    assert set(lowest["recall"]) == {1}
    assert lowest["precision"].nunique() == 1


@pytest.mark.parametrize(
    ("objectives", "options"),
    [
        (PR, {}),
        (PR | {"size": "lower"}, {"depth": 2}),
        ({"precision": "higher", "specificity": "higher"}, {}),
        ({"flagged": "higher", "mcc": "higher"}, {"by": "kind"}),
        ({"wave": "higher", "threshold": "lower"}, {"depth": 7}),
        (PR, {"subject_to": ["fp == 3", "candidate != m1"]}),
        (PR, {"subject_to": ["recall <= 0.5", "kind == tree"], "by": "candidate"}),
    ],
)
@pytest.mark.parametrize("thresholds", ["all", 19])
def test_the_front_is_that_of_the_whole_table(predictions, monkeypatch, objectives, options, thresholds):
    monkeypatch.setattr(curves, "PIECE_ROWS", 250)
    models = {"size": [3, 1, 2, np.nan, 1], "kind": ["tree", "net", "tree", "net", "tree"]}
    wave = {"wave": lambda tp, fp, fn, tn: (tp + 2 * fp) % 7}
    result = fc.sweep(*predictions, thresholds=thresholds, models=models, metrics=wave)
    front, expected = (fc.pareto(each, objectives, **options) for each in (result, result.to_frame()))
    pd.testing.assert_frame_equal(front.to_frame(), expected.to_frame().set_axis(front.to_frame().index))
    for name in ("mask", "excluded", "layers"):
        assert np.array_equal(getattr(front, name), getattr(expected, name))


@pytest.fixture(scope="module")
def long_predictions():
    rng = np.random.default_rng(0)
    y = rng.random(600_000) < 0.3
    return y, np.maximum(y + rng.standard_normal(len(y)), 0), rng.integers(4, size=len(y))


@pytest.mark.parametrize(("digits", "is_weighted"), [(17, False), (5, True), (1, False)])
def test_a_long_sweep_in_any_order_on_any_threads(long_predictions, digits, is_weighted):
    y, scores, weights = long_predictions
    scores, weights = scores.round(digits), weights if is_weighted else np.ones(len(y))
    first, second = (
        fc.pareto(
            fc.sweep(
                y[::way], scores[::way], sample_weight=weights[::way] if is_weighted else None, workers=n
            ),
            PR,
        )
        for way, n in [(1, 1), (-1, 3)]
    )
    points = np.column_stack(metrics.precision_recall_curve(y, scores, sample_weight=weights)[:2])[:-1]
    assert np.array_equal(first.mask, fc.core.pareto_mask(points, maximize=True))
    assert np.array_equal(first.to_frame()[list(PR)], points[first.mask][::-1])
    assert first.to_frame().equals(second.to_frame())
    assert np.array_equal(first.others, second.others)


@pytest.mark.parametrize("dtype", ["str", "category", "int8", "Int64", "float32"])
def test_long_labels_of_any_type(dtype):
    y = np.append(np.ones(300_000, int), [0, 0, 1])
    assert fc.sweep(pd.Series(y).astype(dtype), y / 2, thresholds=[0.5]).to_frame()["tp"].item() == y.sum()
    y[-1] = 2
    with refused("roles-needed"):
        fc.sweep(pd.Series(y).astype(dtype), y / 2)
    with refused("bad-value"):
        fc.sweep(pd.Series(y).astype(dtype).where(y < 2), y / 2)


def test_labels_are_short_distinct_and_flag_the_same_rows():
    scores = np.append(0.123456789 + np.arange(3) * 1e-9, [-1 / 3, 2 / 3, 0.57, 1e-30, 0, np.inf])
    front = fc.pareto(fc.sweep(np.arange(9) % 2, {"a@b": scores}), {"tp": "higher"}, depth=9)
    assert {"a@b @ 0.6666", "a@b @ -0.3334", "a@b @ 0.57"} < set(front.labels)
    for label, row in zip(front.labels, front.to_frame().itertuples(), strict=True):
        assert (scores >= float(label.split()[-1])).sum() == row.flagged
        assert len(front.dominated_by(label)) == (row.layer > 0) * (front.layers == 0).sum()


def test_dominated_by():
    front = fc.pareto(fc.sweep(Y, {"a": SCORES}), PR)
    for name in ("a @ 0.8", "a@0.8", ("a", 0.8), {"candidate": "a", "threshold": 0.8}):
        assert front.dominated_by(name)["threshold"].tolist() == [0.9, 0.7]
    for name in ("a", "b @ 1", "a @ 0.5"):
        with refused("unknown-name"):
            front.dominated_by(name)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["yes", "no", "yes", "yes", "maybe"], "yes"),
        (pd.Series(list("ynyyn"), dtype="category"), "Y"),
        (pl.Series([True, False, True, True, False]), None),
        (np.array([[1.0], [-1], [1], [1], [-1]]), None),
        ([0, 1, 0, 0, 1], "0"),
    ],
)
def test_labels(labels, positive):
    assert fc.sweep(labels, SCORES, positive=positive).to_frame()["tp"].tolist() == [3, 3, 1, 1]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "models",
    [
        {"size": {"b": 2, "a": 1}},
        {"b": {"size": 2}, "a": {"size": 1}},
        pd.DataFrame({"size": [3, 2, 1]}, index=list("cba")),
        pl.DataFrame({"Model": ["b", "a"], "size": [2, 1]}),
    ],
)
def test_models_are_joined_by_name(form, models):
    table = fc.sweep(Y, form({"a": SCORES, "b": SCORES}), thresholds=1, models=models).to_frame()
    assert table[["candidate", "size"]].to_numpy().tolist() == [["a", 1], ["b", 2]]


@pytest.mark.parametrize(
    ("options", "code", "named"),
    [
        ({"scores": {"a": SCORES, "b": [0.1, 0.2, np.nan, 0.4, 0.5]}}, "missing-scores", "row 2"),
        ({"scores": {"b": np.ones(4)}}, "bad-shape", '"b"'),
        ({"scores": {"b": np.ones((5, 2))}}, "bad-shape", '"b"'),
        ({"scores": {"b": list("12x45")}}, "bad-value", "row 2"),
        ({"scores": {1: SCORES, "1": SCORES}}, "repeated-name", '"1"'),
        ({"scores": {}}, "too-few", "models"),
        ({"scores": np.column_stack([SCORES, np.subtract(1, SCORES)])}, "bad-shape", "column"),
        ({"y_true": pd.Series(Y), "scores": pd.Series(SCORES).sort_values()}, "misaligned", '"model"'),
        ({"y_true": [1] * 5}, "too-few", "y_true"),
        ({"y_true": [1, 0, None, 1, 0]}, "bad-value", "row 2"),
        ({"y_true": [1, 2, 1, 1, 2]}, "roles-needed", "positive="),
        ({"y_true": ["a", "b", "A ", "a", "b"], "positive": "a"}, "bad-value", '"A "'),
        ({"positive": "yes"}, "unknown-name", "yes"),
        ({"sample_weight": [1, 1, -1, 1, 1]}, "bad-value", "row 2"),
        ({"sample_weight": Y}, "too-few", "weight"),
        ({"thresholds": 0.5}, "bad-option", "thresholds"),
        ({"thresholds": [np.nan]}, "bad-option", "thresholds"),
        ({"thresholds": 10**9}, "too-large", "thresholds"),
        ({"beta": 0}, "bad-option", "beta"),
        ({"costs": {"miss": 1}}, "bad-option", "costs"),
        ({"metrics": {"recall": len}}, "repeated-name", "recall"),
        ({"models": {"size": {"b": 1}}}, "bad-option", '"a"'),
    ],
)
def test_bad_input(options, code, named):
    with refused(code, named):
        fc.sweep(**{"y_true": Y, "scores": {"a": SCORES}} | options)


def test_shuffled_labels_beside_scores_with_a_default_index_are_refused(predictions):
    y, scores = pd.Series(predictions[0]), pd.DataFrame(predictions[1])
    shuffled, ones = y.sample(frac=1, random_state=0), pd.Series(np.ones(len(y)))
    aligned = scores.loc[shuffled.index]
    choice = fc.pareto(fc.sweep(shuffled, aligned), PR).pick()
    assert choice.row.equals(fc.pareto(fc.sweep(y, scores), PR).pick().row)
    for call in [
        lambda: fc.sweep(shuffled, scores),
        lambda: fc.sweep(shuffled.to_frame(), dict(scores)),
        lambda: fc.sweep(shuffled, aligned, sample_weight=ones),
        lambda: choice.rescore(shuffled, scores),
        lambda: choice.rescore(shuffled, aligned, ones),
        lambda: choice.by_group(y),
    ]:
        with refused("misaligned"):
            call()
    # The labels of a test split have other numbers, so a default index says nothing about them.
    assert fc.sweep(shuffled[:60], aligned[:60].reset_index(drop=True)).n_candidates


def test_a_long_table_is_previewed_over_all_models_and_thresholds(predictions):
    swept = fc.sweep(*predictions)
    shown, n_rows = swept.preview(20)
    assert (len(shown), n_rows, shown["candidate"].nunique()) == (20, swept.n_candidates, 5)
    assert shown["threshold"].min() < 0.2 and shown["threshold"].max() > 0.8
    front = fc.pareto(swept, PR)
    rows = [front._solution.source.find(name) for name in front._solution.label_others(np.arange(0, 300, 30))]
    assert np.array_equal([row.frame[list(PR)].iloc[0] for row in rows], front.others[:300:30])


def test_a_metric_of_single_numbers():
    def hits(tp, fp, fn, tn):
        return tp if tp > 1 else 0

    with refused("bad-option", "hits", "vectorize"):
        fc.sweep(Y, SCORES, metrics={"hits": hits}).to_frame()
    assert fc.sweep(Y, SCORES, metrics={"hits": np.vectorize(hits)}).to_frame()["hits"].tolist() == [
        3,
        3,
        0,
        0,
    ]


def test_summary(monkeypatch):
    scores = np.array(SCORES)
    result = fc.sweep(Y, {"a": scores})
    scores[:] = 0
    result = pickle.loads(pickle.dumps(result))
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["candidates"]) == 4
    assert result.plot().get_xlabel() == "recall"
    assert "do not" in fc.sweep(Y, [5, 4, 3, 2, 1], thresholds=9).caveats[0]
    assert repr(result).startswith("1 model × all thresholds; 5 rows, 3 of them labelled 1")
    assert "1 model: a" in repr(result) and result.verdict.startswith("Of 4 candidates, a @ 0.7")
    monkeypatch.setattr(source, "MOST_ROWS", 3)
    with refused("too-large"):
        result.to_frame()


def test_rules_on_the_student_data(data):
    students = pd.read_csv(data / "students/uci_dropout.csv", sep=";")
    columns = students.filter(regex=r"sem \((approved|grade)\)")
    result = fc.sweep(students["Target"], -columns, positive="Dropout")
    front = fc.pareto(result, PR).to_frame()
    assert (result.n_candidates, len(front), len(front[list(PR)].drop_duplicates())) == (1634, 45, 44)
