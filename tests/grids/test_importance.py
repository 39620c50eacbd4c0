"""Shares against known ones, and the settings that depend on others."""

from itertools import product

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy import stats

import fastcompare as fc

ISHIGAMI = [0.3139, 0.4424, 0]  # with 0.2437 for the first and the last together


def ishigami(points):
    x = np.pi * (2 * points - 1).T
    return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])


def importance(scores, settings, **options):
    return fc.importance(np.atleast_2d(scores), better="lower", settings=pd.DataFrame(settings), **options)


def grid(**values):
    return pd.DataFrame(product(*values.values()), columns=list(values))


def column(result, name):
    return result.to_frame().set_index("setting")[name].sort_index()


def shares(result):
    return column(result, "share")


def covers(result, truth):
    return ((column(result, "share_low") <= truth) & (truth <= column(result, "share_high"))).all()


def places(result):
    return set(zip(result.to_frame()["setting"], result.to_frame()["within"], strict=True))


def test_a_random_search_gives_the_known_shares_and_the_pair():
    points = np.random.default_rng(0).random((1000, 3))
    result = importance(ishigami(points), points)
    assert shares(result).to_numpy() == pytest.approx(ISHIGAMI, abs=0.03)
    assert result.pairs().iloc[0, :3].tolist() == [0, 2, pytest.approx(0.2437, abs=0.03)]
    assert covers(result, ISHIGAMI)


def test_an_adaptive_search_on_a_logarithmic_scale_gives_the_known_shares():
    rng = np.random.default_rng(0)
    points = rng.random((200, 3))
    for spread in np.geomspace(0.2, 0.005, 14):
        leaders = points[np.argsort(ishigami(points))[:20]]
        points = np.vstack(
            [points, (leaders.repeat(10, axis=0) + rng.normal(0, spread, (200, 3))).clip(0, 1)]
        )
    result = importance(
        ishigami(points), {"a": 10 ** (-5 * points[:, 0]), "b": points[:, 1], "c": points[:, 2]}
    )
    assert shares(result).to_numpy() == pytest.approx(ISHIGAMI, abs=0.02)
    assert [text.endswith("log") for text in column(result, "range")] == [True, False, False]


def test_a_complete_grid_gives_the_two_way_analysis_of_variance():
    settings = grid(depth=[1, 2, 4, None], loss=["l1", "l2", "huber"], seed=range(3))
    cells = np.random.default_rng(0).normal(size=(4, 3, 3)) + 3 * np.arange(12).reshape(4, 3, 1) % 7
    total, error = cells.var(), cells.var(axis=2, ddof=1).mean() / cells.size
    depth, loss = cells.mean(axis=(1, 2)).var(), cells.mean(axis=(0, 2)).var()
    both = cells.mean(axis=2).var() - depth - loss
    result = importance(cells.ravel(), settings[["depth", "loss"]])
    assert shares(result).tolist() == pytest.approx([(depth - 3 * error) / total, (loss - 2 * error) / total])
    assert result.pairs()["share"][0] == pytest.approx((both - 6 * error) / total)


@pytest.mark.parametrize("is_grid", [True, False])
def test_noise_gets_no_share(is_grid):
    rng = np.random.default_rng(0)
    settings = grid(a=range(8), b=range(5), c="xyz") if is_grid else rng.random((120, 3))
    assert shares(importance(rng.normal(size=(100, 120)), settings)).max() < 0.015


def test_intervals_cover_the_mean_share_and_count_a_group_once():
    rng, settings = np.random.default_rng(0), grid(a=[-1, 1], b=[-1, 1])
    covered = []
    for truths in stats.beta(2, 4).rvs((100, 12), rng):
        scores = np.sqrt([truths, 1 - truths]).T @ settings.T.to_numpy()
        row = importance(scores, settings).to_frame().set_index("setting").loc["a"]
        assert row["share"] == pytest.approx(truths.mean())
        covered.append(row["share_low"] <= 1 / 3 <= row["share_high"])
    assert np.mean(covered) >= 0.92
    assert importance(scores[:7], settings).to_frame()["share_low"].isna().all()
    copies = importance(scores.repeat(5, axis=0), settings, groups=np.arange(12).repeat(5))
    pd.testing.assert_frame_equal(copies.to_frame(), importance(scores, settings).to_frame())


def test_a_family_is_good_for_its_best_setting_and_its_settings_are_judged_within_it():
    svm = grid(model=["svm"], C=np.geomspace(0.01, 100, 5), shrink=[True, False])
    settings = pd.concat(
        [svm, grid(model=["tree"], depth=[2, 4, None]), grid(model=["nb"])], ignore_index=True
    )
    scores = np.r_[np.log10(svm["C"]) ** 2, 0.5, 0.6, 0.4, 0.7]
    result = importance(scores, settings)
    assert result.to_frame()[["setting", "within", "good"]].values.tolist() == [
        ["model", "all", "svm"],
        ["C", "model=svm", "1"],
        ["shrink", "model=svm", "False, True"],
        ["depth", "model=tree", "(none)"],
    ]
    assert shares(result)[["C", "shrink"]].tolist() == [1, 0]
    assert result.names == [4, 5]


def test_each_of_two_settings_has_its_own_dependants():
    rng = np.random.default_rng(0)
    settings = pd.DataFrame(rng.random((600, 3)), columns=["rate", "momentum", "units"])
    settings["solver"], settings["layers"] = rng.choice(["adam", "sgd"], 600), rng.integers(1, 3, 600)
    settings["momentum"] = settings["momentum"].where(settings["solver"] == "sgd")
    settings["units"] = settings["units"].where(settings["layers"] == 2)
    result = importance(settings["rate"] + settings["momentum"].fillna(0.5), settings)
    everywhere = {(name, "all") for name in ("rate", "solver", "layers")}
    assert places(result) == {*everywhere, ("momentum", "solver=sgd"), ("units", "layers=2")}
    assert shares(result)[["rate", "momentum", "units"]].tolist() == pytest.approx([2 / 3, 0.5, 0], abs=0.08)


@pytest.mark.parametrize(
    ("parent", "others", "withins"),
    [("kernel", [1] * 20, ["a"]), ("kernel", [10, 20, 30], ["a", "b"]), ("family", [3, 4, 5], ["a", "b"])],
    ids=["a filler", "a range of its own", "a shared name"],
)
def test_a_setting_can_depend_on_another_without_blanks(parent, others, withins):
    settings = {parent: ["a"] * 100 + ["b"] * len(others), "gamma": [*range(10)] * 10 + others}
    result = importance(np.arange(100 + len(others)), settings)
    assert places(result) == {(parent, "all"), *(("gamma", f"{parent}={name}") for name in withins)}


def test_a_good_range_holds_the_optimum_and_all_of_an_idle_setting():
    points = np.random.default_rng(0).random((2000, 2))
    frame = importance((points[:, 0] - 0.3) ** 2, points).to_frame()
    assert frame[["good_low", "good_high"]].to_numpy() == pytest.approx(
        np.array([[0.25, 0.35], [0, 1]]), abs=0.04
    )


def test_intervals_cover_where_a_search_hardly_left_a_flat_valley():
    """The second setting matters only away from the first one's best value, where five trials lie."""
    rng, n_covered = np.random.default_rng(0), 0
    for _ in range(10):
        points = np.vstack([rng.random((5, 2)), rng.normal(0.5, [0.02, 0.15], (150, 2)).clip(0, 1)])
        scores = abs(4 * points[:, 0] - 2) * (abs(4 * points[:, 1] - 2) + 1)
        n_covered += covers(importance(scores, points, ranges={0: (0, 1), 1: (0, 1)}), [0.75, 0.1875])
    assert n_covered >= 9


def test_trials_that_pile_up_at_zero_do_not_make_a_scale_logarithmic():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.random((12, 2)), rng.exponential(0.02, (300, 2))])
    result = importance(points @ [2, 1], points)
    assert not column(result, "range").str.endswith("log").any()


@pytest.mark.parametrize(
    ("given", "text", "variance"),
    [
        ((0, 9), "0 to 9 by 1", np.arange(10).var()),
        ((2, 8, 2), "2 to 8 by 2", 5),
        ((1.5, 8.5), "1.5 to 8.5", 49 / 12),
        (
            (1, 8, "log"),
            "1 to 8 by 1, log",
            np.cov(N := np.arange(1, 9), aweights=np.log1p(1 / (N - 0.5)), ddof=0),
        ),
    ],
)
def test_a_share_is_over_the_range_that_is_given(given, text, variance):
    settings = grid(depth=[2, 4, 6, 8], loss=["l1", "l2"])
    result = importance(settings["depth"] + 4 * (settings["loss"] == "l2"), settings, ranges={"depth": given})
    assert column(result, "range").tolist() == [text, "l1, l2"]
    assert shares(result)["depth"] == pytest.approx(variance / (variance + 4), abs=0.04)


@pytest.mark.parametrize(
    ("ranges", "code"),
    [
        ({"b": (0, 9)}, "unknown-name"),
        ([(0, 9)], "bad-option"),
        *(
            ({"a": ends}, "bad-option")
            for ends in [(2, 9), (9, 0), (0, 9, "log"), (0, np.inf), (0, 9, "x"), 3]
        ),
    ],
)
def test_bad_ranges(ranges, code):
    with pytest.raises(fc.InputError) as caught:
        importance([1, 2, 3], {"a": [1, 2, 3]}, ranges=ranges)
    assert caught.value.code == code


def test_ranks_withstand_a_run_that_diverged():
    points = np.random.default_rng(0).random((300, 2))
    scores = np.r_[1e12, points[1:, 0]]
    assert shares(importance(scores, points, on="ranks")).tolist() == pytest.approx([1, 0], abs=0.03)


def test_a_failure_counts_as_the_worst_score_and_a_dataset_of_ties_is_left_out():
    settings, scores = grid(a=[1, 2], b=[1, 2]), np.array([[1, 2, 5, np.nan], [1, 3, np.inf, 4], [2] * 4])
    result = importance(scores, settings, missing="rank-last")
    pd.testing.assert_frame_equal(
        result.to_frame(), importance([[1, 2, 5, 5], [1, 3, 4, 4]], settings).to_frame()
    )


def test_neither_order_nor_scale_nor_threads_matter():
    rng = np.random.default_rng(0)
    settings = pd.DataFrame(rng.random((200, 3)), columns=list("abc")).assign(d=rng.choice(list("xyz"), 200))
    scores = pd.DataFrame(ishigami(settings.iloc[:, :3].to_numpy()) + rng.normal(size=(6, 200)))
    scores, settings = scores.add_prefix("m"), settings.add_prefix("m", axis=0)
    first = fc.importance(scores, better="lower", settings=settings, workers=1)
    second = fc.importance(-4 * scores.iloc[::-1, ::-1], better="higher", settings=settings.iloc[::-1, ::-1])
    assert first.to_frame().equals(second.to_frame())
    assert first.pairs().equals(second.pairs())


@pytest.mark.parametrize(
    ("scores", "settings", "code"),
    [
        ([1, 2, 3], {"a": [1, 1, 1]}, "roles-needed"),
        ([1, 1, 1], {"a": [1, 2, 3]}, "no-answer"),
        (np.arange(300), {"name": [f"m{i}" for i in range(300)]}, "too-large"),
        (np.arange(100), np.random.default_rng(0).random((100, 51)), "too-large"),
    ],
)
def test_refusals(scores, settings, code):
    with pytest.raises(fc.InputError) as caught:
        importance(scores, settings)
    assert caught.value.code == code


def test_a_setting_that_is_always_set_is_the_parent_of_those_that_come_and_go_together():
    rng = np.random.default_rng(0)
    layers = rng.integers(1, 4, 200)
    settings = pd.DataFrame({"layers": layers})
    for i in (1, 2):
        settings[f"act{i}"] = pd.Series(rng.choice(["relu", "tanh"], 200)).where(layers > i)
        settings[f"units{i}"] = pd.Series(rng.integers(4, 129, 200)).where(layers > i)
    result = importance(layers + rng.normal(0, 0.01, 200), settings)
    assert result.to_frame().iloc[0][["setting", "within"]].tolist() == ["layers", "all"]
    assert set(result.to_frame()["within"]) == {"all", "layers=2", "layers=3"}
    assert result.to_frame()["share"][0] > 0.99


def crowded_families():
    """Two families with the same mean over their ranges. The search stayed near the first one's best."""
    rng = np.random.default_rng(0)
    rate, cost = np.r_[rng.random(15), rng.normal(0.5, 0.02, 100)], rng.random(15)
    settings = pd.concat(
        [pd.DataFrame({"model": "a", "rate": rate}), pd.DataFrame({"model": "b", "C": cost})]
    )
    return np.r_[12 * (rate - 0.5) ** 2, 2 * cost], settings.reset_index(drop=True)


def test_a_family_is_averaged_over_its_ranges_and_not_over_where_a_search_crowded():
    scores, settings = crowded_families()
    ranges = {"rate": (0, 1), "C": (0, 1)}
    result = importance(scores, settings, ranges=ranges)
    assert shares(result)["model"] < 0.02
    assert result.pairs().empty
    backwards = importance(scores[::-1], settings[::-1].reset_index(drop=True), ranges=ranges)
    assert result.to_frame().equals(backwards.to_frame())


def test_few_trials_seldom_seem_to_depend_on_each_other():
    rng, n_nested = np.random.default_rng(0), 0
    for _ in range(30):
        settings = {"a": rng.choice(list("xyz"), 14), "b": rng.choice(list("uvw"), 14), "c": rng.random(14)}
        n_nested += (importance(settings["c"], settings).to_frame()["within"] != "all").any()
    assert n_nested <= 1


def test_a_setting_that_several_families_hold_at_one_value_depends_on_the_family():
    settings = pd.concat(
        [grid(model=["a"], layers=[1, 2, 3], rate=range(4)), grid(model="bcd", layers=[3], rate=range(9))]
    )
    assert ("layers", "model=a") in places(
        importance(np.arange(len(settings)), settings.reset_index(drop=True))
    )


def follow(error, start, scores, answers=(), **options):
    (fix,) = (fix for fix in error.fixes if fix.when.startswith(start))
    return fc.importance(scores, **options | fix.options | dict(answers))


def test_searches_that_differ_by_dataset_are_led_to_a_result_for_each():
    depths = np.arange(12)
    table = pd.DataFrame({"task": np.repeat(["a", "b"], 6), "depth": depths, "loss": depths % 6 / 10})
    options = {"better": "lower", "score": "loss", "settings": "depth"}
    with pytest.raises(fc.InputError) as caught:
        fc.importance(table, dataset="task", **options)
    results = follow(caught.value, "If each dataset", table, **options)
    assert [shares(result)["depth"] for result in results.values()] == [1, 1]
    assert "alpha" not in str(results)


def test_optunas_own_table_is_read_without_its_pruned_trials():
    table = pd.DataFrame(
        {"number": range(6), "value": [0.1, 0.2, 0.3, 0.4, 0.9, 0.8], "datetime_start": "today"}
    )
    table = table.assign(params_depth=[1, 2, 3, 4, 1, 2], state=["COMPLETE"] * 4 + ["PRUNED"] * 2)
    options = {"better": "lower", "candidate": "number", "score": "value"}
    with pytest.raises(fc.InputError) as caught:
        fc.importance(table, **options)
    assert caught.value.code == "failed-fits"
    assert shares(
        follow(caught.value, "To leave", table, {"ranges": {"params_depth": (1, 4)}}, **options)
    ).to_dict() == {"params_depth": 1}
    with pytest.raises(fc.InputError, match="pruned"):
        fc.pareto(table, {"value": "lower", "params_depth": "lower"})


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_setting_with_another_range_in_each_family_is_judged_within_each(is_recorded):
    def objective(trial):
        is_forest = trial.suggest_categorical("model", ["forest", "boosting"]) == "forest"
        depth = trial.suggest_int("depth", 2, 32 if is_forest else 8)
        return (depth - 17) / 10 if is_forest else (depth - 5) / 2

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 150)
    table = fc.from_optuna(study).drop(columns=[] if is_recorded else "search_space")
    result = fc.importance(table, better="lower")
    withins = {("param_depth", f"param_model={name}") for name in ("forest", "boosting")}
    assert places(result) == {("param_model", "all"), *withins}
    assert shares(result)["param_model"] < 0.02


def test_a_grid_for_each_model_needs_no_fit():
    settings = pd.concat(
        [grid(clf="a", depth=[None, 5, 10], leaf=[1, 2]), grid(clf="b", depth=[3, 5], leaf=[1, 2])]
    )
    result = importance(np.arange(10), settings.reset_index(drop=True))
    assert places(result) == {("clf", "all"), ("leaf", "all"), ("depth", "clf=a"), ("depth", "clf=b")}
    assert result.to_frame()["share_low"].isna().all()


def test_neither_of_two_settings_that_only_change_together_gets_the_credit():
    rng = np.random.default_rng(0)
    is_first = rng.random(60) < 0.5
    settings = {"a": np.where(is_first, "x", "y"), "b": np.where(is_first, "u", "v"), "c": rng.random(60)}
    result = importance(is_first + rng.normal(0, 0.05, 60), settings)
    assert (column(result, "share_low")[["a", "b"]] < 0.1).all()
    assert (column(result, "share_high")[["a", "b"]] > 0.9).all()
