import numpy as np
import pandas as pd
import pytest

import fastcompare as fc
from tests.tables.helpers import refusal

TRADE = {"score": "higher", "time": "lower"}


@pytest.fixture
def long():
    keys = pd.MultiIndex.from_product([list("abcd"), ["iris", "wine"], range(3)])
    table = keys.to_frame(index=False, name=["candidate", "dataset", "fold"])
    table[["score", "time"]] = np.random.default_rng(0).random((len(table), 2))
    return table.assign(family=np.where(table.candidate < "c", "tree", "linear"))


def means(table, **options):
    return fc.pareto(table, TRADE, depth=99, **options).to_frame().sort_index()


def test_a_grids_table_is_averaged_unasked(long):
    found = means(long)
    assert list(found) == ["candidate", "score", "time", "family", "layer"]
    assert np.allclose(found[list(TRADE)], long.groupby("candidate")[list(TRADE)].mean(), rtol=1e-12)
    assert '2 datasets ("dataset"), each the mean of 3 rows' in fc.pareto(long, TRADE).caveats[0]
    pd.testing.assert_frame_equal(means(long.sample(frac=1, random_state=0)), found, check_exact=True)
    assert len(means(long, name="candidate")) == len(long)


def test_datasets_count_equally(long):
    uneven = long[(long.dataset == "iris") | (long.fold == 0)]
    expected = uneven.groupby(["candidate", "dataset"]).score.mean().groupby("candidate").mean()
    assert np.allclose(means(uneven).score, expected)


def test_medians_once_a_dataset_is_dropped(long):
    gappy = long[(long.dataset == "iris") | (long.candidate != "a")]
    expected = means(long[long.dataset == "iris"]).score
    assert np.allclose(means(gappy, aggregate="median", missing="drop-datasets").score, expected)


def test_a_large_table_in_any_order_on_any_threads():
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(4000), range(20)], names=["candidate", "dataset"]).to_frame(
        index=False
    )
    table[list(TRADE)] = rng.random((len(table), 2))
    # Whether this dataset's scale stands out depends on which half of the candidates is sampled.
    table.loc[(table.dataset == 0) & (table.candidate % 2 == 1), "time"] *= 1e6
    shuffled = [table.sample(frac=1, random_state=seed) for seed in range(4)]
    expected = means(table, workers=1)
    assert np.allclose(
        expected[list(TRADE)], table.groupby("candidate")[list(TRADE)].mean().loc[expected.index]
    )
    for rows in shuffled:
        pd.testing.assert_frame_equal(means(rows, workers=2), expected, check_exact=True)
    table.loc[5, list(TRADE)] = -1
    with pytest.raises(fc.InputError, match='"score"'):
        means(table, aggregate="geometric-mean", workers=2)


def test_a_front_for_each_dataset(long):
    found = means(long[(long.dataset == "iris") | (long.fold > 0)], by="dataset").set_index("dataset")
    assert np.allclose(
        found.score["wine"], long.query("dataset == 'wine' and fold > 0").groupby("candidate").score.mean()
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.assign(score=table.score.mask(table.index == 0)),
        lambda table: table[1:],
        lambda table: table[3:],
    ],
    ids=["failed fit", "absent fold", "absent dataset"],
)
def test_an_incomplete_candidate_is_left_out_though_it_is_fastest(long, spoil):
    long.loc[long.candidate == "a", "time"] = 0
    front = fc.pareto(spoil(long), TRADE)
    assert front.excluded.tolist() == [True, False, False, False]
    assert front.caveats[-1].endswith("objective: a.")


def test_rounding_noise_separates_no_means():
    scores = [0.7, 0.9, 0.8, 0.8, 0.1 + 0.7, 0.8]
    table = pd.DataFrame({"m": list("aabbcc"), "k": [0, 1] * 3, "score": scores, "time": 2**60 + 1})
    front = fc.pareto(table, TRADE, candidate="m", dataset="k", subject_to="score >= 0.8")
    assert front.labels == ["a", "b", "c"]
    assert front.to_frame()["time"].tolist() == [2**60 + 1] * 3


def test_what_is_ambiguous_is_refused(long):
    roles = {"candidate": "candidate", "dataset": "dataset"}
    for table, options, code in [
        (pd.concat([long, long[:1]]), roles, "repeated-rows"),
        (long.rename(columns={"candidate": "model"}), {}, "roles-needed"),
        (iter([long[:5], long[5:]]), {}, "roles-needed"),
        (long, {"subject_to": "fold < 2"}, "bad-option"),
        (long.replace({"candidate": {"b": None}}), {"candidate": "candidate"}, "bad-value"),
    ]:
        refusal(code, fc.pareto, table, TRADE, **options)


def test_oboe(data):
    error, runtime = (
        pd.read_csv(data / f"scores/oboe_{name}.csv").melt("openml_id", var_name="config", value_name=name)
        for name in ("error", "runtime")
    )
    objectives = {"error": "lower", "runtime": "lower"}
    front = fc.pareto(error.merge(runtime), objectives, candidate="config", dataset="openml_id")
    assert (front.n_candidates, front.mask.sum()) == (219, 20)


def crossed(error, time=1.0):
    """A long table from datasets × candidates."""
    keys = np.indices(np.shape(error)).reshape(2, -1)
    columns = {"error": np.ravel(error), "time": np.broadcast_to(time, np.shape(error)).ravel()}
    return pd.DataFrame({"dataset": keys[0], "candidate": [f"m{j:03}" for j in keys[1]], **columns})


LOWER = {"error": "lower", "time": "lower"}


@pytest.mark.parametrize("how", ["mean", "median", "geometric-mean", "rank"])
def test_each_aggregate_on_the_table_and_on_a_resample(long, how):
    def naive(scores):
        if how == "rank":
            return scores.rank(axis=1).mean()
        return np.exp(np.log(scores).mean()) if how == "geometric-mean" else scores.agg(how)

    long = pd.concat(
        [long.assign(dataset=long.dataset + str(i), score=long.score ** (i + 1)) for i in range(3)]
    )
    scores = long.pivot_table("score", "dataset", "candidate")
    front = fc.pareto(long, TRADE, aggregate={"Score": how}, depth=9)
    assert np.allclose(front.to_frame().sort_index().score, naive(scores))
    assert np.allclose(front.to_frame().sort_index().time, long.groupby("candidate").time.mean())
    times = np.array([[2.0, 0, 1, 0, 0, 3]])
    resampled = front._solution.source.resampler(["score"]).score(times)["score"][0]
    assert np.allclose(resampled, naive(scores.iloc[[0, 0, 2, 5, 5, 5]]))


def test_one_datasets_scale_never_decides_a_front_or_a_pick():
    table = crossed([[1000, 990], *[[0.1 + i / 100, 0.9] for i in range(7)]])
    refusal("dominant-dataset", fc.pareto, table, LOWER)
    with pytest.raises(fc.InputError, match="aggregate="):
        fc.pareto(table.assign(size=1), {"time": "lower"}).pick("error", better="lower")
    assert fc.pareto(table, LOWER, aggregate={"error": "rank"}).labels == ["m000"]
    assert fc.pareto(table, LOWER, aggregate={"error": "mean"}).labels == ["m001"]
    with pytest.raises(fc.InputError, match=r'would apply to a mean rank.*"median"'):
        fc.pareto(table, LOWER, aggregate="rank", subject_to="error < 0.5")
    assert fc.pareto(table, LOWER, aggregate="median", subject_to="error < 0.5").labels == ["m000"]
    refusal("dominant-dataset", fc.pareto, crossed([[43, 40], *[[1.0, 1.1]] * 26]), LOWER)
    agreed = fc.pareto(table.replace({990: 1100}), LOWER)
    assert agreed.labels == ["m000"]
    assert "The front is the same" in " ".join(agreed.caveats)


@pytest.mark.parametrize("seed", range(10))
def test_timings_that_merely_vary_need_no_aggregate(seed):
    rng = np.random.default_rng(seed)
    time = rng.lognormal(0, 1.5, (6, 1)) * rng.lognormal(0, 1, (6, 10))
    time[0, 0] *= 1000  # a first fit that had to compile
    assert fc.pareto(crossed(rng.uniform(0.05, 0.3, (6, 10)), time), LOWER).n_candidates == 10


def test_most_of_a_table_is_never_dropped_by_default():
    rng = np.random.default_rng(0)
    table = crossed(rng.random((31, 20)), rng.random((31, 20)))[: 30 * 20 + 1]
    refusal("missing-scores", fc.pareto, table, LOWER)
    refusal("missing-scores", fc.pareto, table, LOWER, missing="raise")
    full = fc.pareto(table[:-1], LOWER)
    assert fc.pareto(table, LOWER, missing="drop-datasets").to_frame().equals(full.to_frame())
    assert fc.pareto(table, LOWER, missing="drop-candidates").labels == ["m000"]
    assert fc.pareto(table, LOWER, missing="rank-last").labels == full.labels
    assert fc.pareto(table, LOWER, missing="baseline", baseline="m000").labels == full.labels


def test_a_failure_ranks_behind_the_worst_score():
    table = crossed([[0.1, 0.2, np.nan], [0.3, 0.2, 0.1]])
    found = fc.pareto(table, LOWER, missing="rank-last", aggregate="rank", depth=3).to_frame()
    assert found.error.tolist() == [2, 2, 2]


def test_averaged_single_precision_meets_its_limit():
    table = crossed(np.array([[0.6, 0.7], [0.8, 0.7]], np.float32))
    assert fc.pareto(table, LOWER, subject_to="error >= 0.7").labels == ["m000", "m001"]


def test_unequal_rows_need_a_label_that_says_what_they_are(long):
    table = long[1:].rename(columns={"dataset": "cours", "fold": "pli"})
    refusal("roles-needed", fc.pareto, table, TRADE, candidate="candidate")
    assert fc.pareto(table, TRADE, candidate="candidate", dataset="cours,pli").excluded[0]
    assert not fc.pareto(table.assign(run=table.index), TRADE, candidate="candidate").excluded.any()


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"aggregate": "mode"}, "bad-option"),
        ({"aggregate": {"speed": "rank"}}, "unknown-name"),
        ({"aggregate": "geometric-mean"}, "bad-value"),
        ({"missing": "keep"}, "bad-option"),
        ({"name": "candidate", "aggregate": "rank"}, "bad-option"),
        ({"name": "candidate", "missing": "raise"}, "missing-scores"),
    ],
)
def test_bad_ways_to_combine(options, code):
    refusal(code, fc.pareto, crossed([[0, 0.2, np.nan], [0.3, 0.2, 0.1]]), LOWER, **options)


@pytest.mark.parametrize("aggregate", ["mean", "median", "rank"])
@pytest.mark.parametrize("first_row", [0, 1])
def test_groups_are_combined_as_if_each_were_alone(long, aggregate, first_row):
    table = pd.concat([long.assign(size="S"), long[6:].assign(size="L", score=long.score[6:] ** 2)])[
        first_row:
    ]
    together = means(table, by="size", aggregate=aggregate)
    for size, rows in table.groupby("size"):
        alone = means(rows, aggregate=aggregate)
        columns = ["candidate", *TRADE, "layer"]
        assert together[together["size"] == size][columns].values.tolist() == alone[columns].values.tolist()


def test_one_groups_scale_is_found_among_many():
    plain, lopsided = crossed([[0.1, 0.9]] * 8), crossed([[1000, 990], *[[0.1, 0.9]] * 7])
    table = pd.concat([*(plain.assign(size=size) for size in range(5)), lopsided.assign(size=5)])
    refusal("dominant-dataset", fc.pareto, table, LOWER, by="size")


@pytest.fixture
def halving():
    return pd.DataFrame(
        {
            "iter": [0, 0, 0, 1, 1],
            "n_resources": [8, 8, 8, 24, 24],
            "params": [{"depth": depth} for depth in (1, 2, 3, 2, 3)],
            "score": [0.6, 1.0, 0.9, 0.7, 0.8],
        }
    )


def test_a_searchs_own_table_is_named_by_its_settings(halving):
    assert fc.pareto(halving[halving["iter"] == 1], {"score": "higher"}).labels == ["{'depth': 3}"]


def test_a_halving_searchs_own_table_is_never_pooled(halving, tmp_path):
    halving.to_csv(tmp_path / "search.csv", index=False)
    for table in halving, tmp_path / "search.csv":
        refusal("repeated-rows", fc.pareto, table, {"score": "higher"})
        assert sorted(fc.pareto(table, {"score": "higher"}, by="iter").to_frame().score) == [0.8, 1.0]
        assert fc.pareto(table, {"score": "higher"}, subject_to="iter == 1").to_frame().score.item() == 0.8


def test_a_failed_fit_in_a_searchs_own_table_never_wins(tmp_path):
    losses = np.array([[0, 0, 0], [-0.2, -0.3, -0.25], [-0.4, -0.5, -0.35]])
    search = pd.DataFrame(losses, columns=[f"split{fold}_test_score" for fold in range(3)]).assign(
        params=["broken", "good", "poor"],
        mean_score_time=[0, 0.01, 0.01],
        mean_test_score=losses.mean(axis=1),
    )
    path = tmp_path / "search.csv"
    questions = [
        lambda: fc.pareto(path, {"mean_test_score": "higher"}).labels[0],
        lambda: fc.shortlist(path, better="higher", rows="folds").best,
    ]
    for ask in questions:
        search.to_csv(path, index=False)
        with pytest.raises(fc.InputError, match="line 2 seem to have failed"):
            ask()
        search[1:].to_csv(path, index=False)
        assert ask() == "good"


@pytest.mark.parametrize(
    ("gaps", "options"),
    [
        ([], {"aggregate": "rank"}),
        ([11, 17], {}),
        ([17], {"missing": "drop-datasets"}),
        ([11], {"missing": "rank-last"}),
    ],
)
def test_no_pick_is_made_across_groups_whose_scores_hold_only_within_each(gaps, options):
    models = [("good", "A", 1), ("worse", "B", 2), ("worst", "B", 3)]
    rows = [(model, family, f"d{i}", error + 10.0 * i) for model, family, error in models for i in range(6)]
    table = pd.DataFrame(rows, columns=["model", "family", "dataset", "error"])
    roles = {"candidate": "model", "dataset": "dataset", "by": "family"}
    assert fc.pareto(table, {"error": "lower"}, **roles).pick("error")["model"] == "good"
    front = fc.pareto(table.drop(gaps), {"error": "lower"}, **roles, **options)
    assert "lowest error" not in str(front)
    (fix,) = refusal("bad-option", front.pick, "error").fixes
    limits = [limit.replace("<value>", "B") for limit in fix.options["subject_to"]]
    assert front.pick("error", subject_to=limits)["model"] == "worse"
