import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcompare as fc
from tests import naive
from tests.training.refusals import refused

LOWER = {0: "lower", 1: "lower"}
TRADE = {"recall": "higher", "size": "lower"}
INF, NAN = np.inf, np.nan


@pytest.fixture
def models():
    return pd.DataFrame(
        {
            "model": list("abcdef"),
            "family": ["tree", "tree", "linear", "linear", "tree", "linear"],
            "recall": [0.9, 0.8, 0.7, 0.6, NAN, 0.5],
            "size": [100, 20, 30, 5, 1, 5],
        }
    )


@pytest.mark.parametrize(
    ("points", "layers"),
    [
        ([[1, 1, 0], [0, -INF, 1], [2, 2, 2]], [0, 0, 1]),
        ([[INF, 1, 0], [INF, 0, 1], [INF, 2, 2]], [0, 0, 1]),
        ([[NAN, NAN], [1, 2], [2, 1], [3, 3]], [-1, 0, 0, 1]),
        ([[2**53 + 1, 0], [2**53, 0]], [1, 0]),
        ([[1, 2], [2, 2], [1, 2], [1, 3]], [0, 1, 0, 1]),
        ([[3], [1], [1], [2]], [2, 0, 0, 1]),
        ([[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [5, 5, 5, 5, 5]] * 20, [0, 0, 1] * 20),
        (np.empty((0, 2)), []),
    ],
)
def test_small_cases(points, layers):
    points, layers = np.array(points), np.array(layers)
    front = fc.pareto(points, dict.fromkeys(range(points.shape[1]), "lower"))
    assert np.array_equal(front.layers, layers)
    assert np.array_equal(front.mask, layers == 0)
    assert np.array_equal(front.excluded, layers == -1)
    assert json.loads(json.dumps(front.to_dict(), allow_nan=False))["n_candidates"] == len(points)


@pytest.mark.parametrize("dtype", ["uint8", "uint64", "UInt64", "uint64[pyarrow]"])
def test_unsigned_integers_are_maximised(dtype):
    top = 5 if dtype == "uint8" else 2**64 - 1
    table = pd.DataFrame({"x": pd.Series(np.array([0, top, top - 1], np.uint64), dtype=dtype)})
    assert fc.pareto(table, {"x": "higher"}).mask.tolist() == [False, True, False]


CELLS = st.sampled_from([0, 1, 2, 3, INF, NAN])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS, st.sampled_from(["p", "q", None])), min_size=1, max_size=30),
    st.sampled_from([1, 2, 6]),
    st.booleans(),
    st.integers(1, 31),
)
def test_any_chunking_gives_the_plain_answer(rows, depth, grouped, size):
    table = pd.DataFrame(rows, columns=["x", "y", "z", "g"])
    expected = pd.Series(-1, table.index)
    compared = table[table.x.notna() & table.y.notna() & (table.z != 1) & table.z.notna()]
    for _, group in compared.groupby(compared.g.fillna("") if grouped else np.zeros(len(compared))):
        expected[group.index] = naive.pareto_layers(group[["x", "y"]] * [1, -1])
    chunks = [table[start : start + size] for start in range(0, len(table), size)]
    options = {"subject_to": "z != 1", "by": "g" if grouped else None, "depth": depth}
    # A random last row may happen to be the mean of the others.
    front = fc.pareto(chunks, {"x": "lower", "y": "higher"}, **options)
    assert np.array_equal(front.layers, expected)
    assert np.array_equal(front.mask, expected.between(0, depth - 1))
    assert np.array_equal(front.excluded, expected < 0)
    assert len(front.others) == front.n_others == (expected >= depth).sum()
    if depth > 1:
        assert front.to_frame()["layer"].sort_index().tolist() == expected[front.mask].tolist()


def test_summary(models):
    before = models.copy()
    front = pickle.loads(pickle.dumps(fc.pareto(models, {" Recall": "higher", "SIZE": "lower"})))
    assert front.labels == ["a", "b", "d"]
    pd.testing.assert_frame_equal(front.to_frame(), models.loc[[0, 1, 3]])
    pd.testing.assert_frame_equal(models, before)
    assert repr(front).startswith("6 candidates × 2 objectives; higher recall and lower size are better")
    assert front.caveats == ("Left out 1 candidate with a missing or undefined objective: e.",)
    assert "highest recall is 0.9 (a)" in front.verdict
    assert [row["model"] for row in front.to_dict()["front"]] == ["a", "b", "d"]


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda table: table.to_dict("list")])
def test_other_tables(models, convert):
    assert fc.pareto(convert(models), TRADE).labels == ["a", "b", "d"]


def test_names(models):
    assert fc.pareto(models.set_index("model"), TRADE).labels == ["a", "b", "d"]
    assert fc.pareto(models.set_index(["family", "model"]), TRADE).labels[0] == "tree / a"
    assert fc.pareto(models, TRADE, name=["family", "model"]).labels[0] == "tree / a"
    assert fc.pareto(models.replace({"b": None}), TRADE).labels == ["a", "row 1", "d"]
    assert fc.pareto(models[list(TRADE)], TRADE).labels == ["row 0", "row 1", "row 3"]


def test_equal_candidates_are_listed_by_name():
    table = pd.DataFrame({"model": list("bca"), "recall": 1, "size": 1})
    scores = {name: [0.9, 0.1] for name in "bca"}
    for front in (fc.pareto(table, TRADE), fc.pareto(fc.sweep([1, 0], scores), {"f1": "higher"})):
        assert [label[0] for label in front.labels] == list("abc")
        assert "is 1 (a" in front.verdict


def test_the_columns_of_an_aggregation(models):
    table = models.groupby("family")[list(TRADE)].agg(["mean", "max"])
    front = fc.pareto(table, {("recall", "max"): "higher", ("size", "mean"): "lower"}, depth=2)
    assert front.preview()[0]["candidate"].tolist() == ["tree", "linear"]


def test_numbers_held_as_text_are_settled_by_their_whole_column():
    table = pd.DataFrame({"recall": [0.9, 0.8, 0.1], "size": ["1,234", "999", "2,000.5"]})
    assert fc.pareto(table, TRADE).to_frame()["size"].tolist() == [1234, 999]


def test_a_column_called_layer_is_kept(models):
    rows = fc.pareto(models.assign(layer="conv"), TRADE, depth=2).to_frame()
    assert set(rows["layer"]) == {"conv"}
    assert rows["pareto_layer"].tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("m", [2, 3])
def test_thinning_keeps_a_near_equal_for_every_row(m):
    points = abs(np.random.default_rng(0).standard_normal((500, m)))
    points = np.tile(points / np.linalg.norm(points, axis=1, keepdims=True), (2, 1))
    objectives, tolerance = dict.fromkeys(range(m), "higher"), np.array([0.1, 0.05, 0])[:m]
    options = {"tolerance": {0: 0.1, 1: 0.05}}
    front = fc.pareto(points, objectives, **options)
    kept = points[front.mask]
    assert len(kept) < (30 if m == 2 else 400)
    assert (kept + tolerance >= points[:, None]).all(axis=2).any(axis=1).all()
    assert np.array_equal(kept.max(axis=0), points.max(axis=0))
    assert np.array_equal(*front.mask.reshape(2, -1))
    assert np.array_equal(fc.pareto(points[::-1], objectives, **options).mask[::-1], front.mask)
    assert "Thinning kept" in front.caveats[0]


@pytest.mark.parametrize("size", [2, 7])
def test_costs_that_may_mean_not_measured_are_counted(size):
    def notes(costs, better="lower", **options):
        table = pd.DataFrame({"recall": np.linspace(0.1, 0.9, len(costs)), "cost": costs})
        chunks = [table[start : start + size] for start in range(0, len(table), size)]
        return fc.pareto(chunks, {"recall": "higher", "cost": better}, **options).caveats

    costs = [3, 4, -1, 0, 5, 0, 6]
    (note,) = notes(costs)
    assert "-1 for 1 candidate and 0 for 2 candidates" in note and "other 4" in note
    assert 'subject_to="cost > 0"' in note and not notes(costs, subject_to="cost > 0")
    assert not notes(costs, "higher") and not notes([3, 4, -1, -0.5, 0]) and not notes([0, 0, 0])


@pytest.mark.parametrize("size", [1, 4, 40])
def test_a_front_names_what_it_read_and_what_it_beats(size):
    table = pd.DataFrame({"model": [f"m{i}" for i in range(40)], 0: np.arange(40) % 7, 1: np.arange(40) + 1})
    front = fc.pareto([table[start : start + size] for start in range(0, 40, size)], LOWER)
    for result in (front, front.pick()):
        assert "40 candidates: m0, m1, m2, m3, m4, ... 30 more ..., m35, m36, m37, m38, m39" in repr(result)
    names = front._narrative().front().label_others(np.arange(39))
    assert np.array_equal(table.set_index("model").loc[names], front.others)


def test_dominated_by(models):
    front = fc.pareto(models, TRADE, subject_to="size < 100")
    assert front.dominated_by("c")["model"].tolist() == ["b"]
    assert front.dominated_by({"recall": 0.5})["model"].tolist() == ["d"]
    assert front.dominated_by("b").empty
    assert fc.pareto(models, TRADE, by="family").dominated_by("c").empty
    for name, code, named in [
        ("a", "not-available", "size < 100"),
        ("e", "not-available", "recall"),
        ("z", "unknown-name", "z"),
    ]:
        with refused(code, named):
            front.dominated_by(name)
    with refused("repeated-name", "3"):
        fc.pareto(models, TRADE, name="family").dominated_by("tree")


def test_hypervolume(models):
    reference = {"recall": 0.5, "size": 110}
    assert fc.pareto(models, TRADE).hypervolume(reference) == pytest.approx(0.1 * 105 + 0.2 * 90 + 0.1 * 10)
    by_family = fc.pareto(models, TRADE, by="family").hypervolume(reference)
    assert by_family.to_dict() == pytest.approx({"linear": 0.1 * 105 + 0.1 * 80, "tree": 0.3 * 90 + 0.1 * 10})
    assert fc.pareto([[0, 1], [1, 0]], LOWER).hypervolume() == pytest.approx(0.21)
    assert fc.pareto([[0, 1], [1, 0]], LOWER).hypervolume({0: 0.5, 1: 2}) == pytest.approx(0.5)
    with refused("bad-value", "row 0") as raised:
        fc.pareto([[0, INF], [1, 0]], LOWER).hypervolume()
    assert fc.pareto([[0, INF], [1, 0]], LOWER, **raised.value.fixes[0].options).hypervolume() == 1


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"objectives": {"recall": "max"}}, "bad-option"),
        ({"objectives": ["recall"]}, "bad-option"),
        ({"objectives": {}}, "bad-option"),
        ({"objectives": {"recal": "higher"}}, "unknown-name"),
        ({"objectives": {"recall": "higher", "Recall": "lower"}}, "bad-option"),
        ({"objectives": {"family": "higher"}}, "bad-value"),
        ({"depth": 0}, "bad-option"),
        ({"tolerance": 0.1}, "bad-option"),
        ({"tolerance": {"family": 1}}, "unknown-name"),
        ({"tolerance": {"size": -1}}, "bad-option"),
        ({"dataset": "family"}, "bad-option"),
    ],
)
def test_bad_options(models, options, code):
    with refused(code):
        fc.pareto(models, **{"objectives": TRADE} | options)


@pytest.mark.parametrize("options", [{}, {"by": "family", "depth": 2}, {"subject_to": "size < 0"}])
def test_plot(models, options):
    assert "recall" in fc.pareto(models, TRADE, **options).plot().get_xlabel()


@pytest.mark.parametrize(("more", "size", "n_layers"), [({}, 34, 66), ({"img_size": "lower"}, 100, 44)])
def test_timm(data, more, size, n_layers):
    front = fc.pareto(data / "fronts/timm-imagenet.csv", {"top1": "higher", "param_count": "lower"} | more)
    assert (front.mask.sum(), front.layers.max() + 1) == (size, n_layers)


def test_a_very_large_front_keeps_its_index_and_types():
    x = np.arange(300_000)
    cells = {"text": x.astype(str), "objects": pd.Series("a", x, object), "kind": pd.Categorical(x % 2)}
    cells |= {"count": pd.array(x, "Int32"), "day": pd.to_datetime(x, utc=True)}
    table = pd.DataFrame({"x": -x, "y": x, **cells}).set_axis(x // 2)
    front = fc.pareto(table, {"x": "lower", "y": "lower"}, name="text", workers=2)
    pd.testing.assert_frame_equal(front.to_frame(), table[::-1])


@pytest.mark.parametrize("names", ["ab", "ba", "ac", "bcd", "cde"])
def test_objectives_of_any_type_in_any_columns(names):
    points = np.random.default_rng(0).integers(1000, size=(6000, 5))
    table = pd.DataFrame(points, columns=list("abcde")).astype({"a": "f4", "b": "f4", "c": "f8", "d": "f8"})
    objectives = dict(zip(names, ["higher", "lower", "higher"], strict=False))
    expected = fc.core.pareto_mask(table[list(names)].to_numpy(int), [True, False, True][: len(names)])
    assert np.array_equal(fc.pareto(table, objectives).mask, expected)
