"""Shortcuts for very tall and very wide tables give what resampling gives, and say that they were used."""

import numpy as np
import pandas as pd
import pytest

import fastcompare as fc
from benchmarks.workloads import world
from fastcompare._stats import bayesian, paired, permutation, resampling, selection
from fastcompare._stats.flips import Flips
from fastcompare._stats.ranks import centred_ranks
from tests import naive


def tall(kind="half-erratic", n=3000, k=6):
    scores = world(kind, n, k, np.random.default_rng(0))
    return pd.DataFrame(scores + (np.linspace(0.25, 0, k) if kind == "half-erratic" else 0)).add_prefix("m")


@pytest.mark.parametrize("control", [None, 1])
@pytest.mark.parametrize("kind", ["half-erratic", "coarse"])
def test_normal_critical_values_are_those_of_resampling(kind, control):
    centred = centred_ranks(tall(kind).to_numpy(), 0, None)
    resampled = (
        permutation.shuffle_null(centred, control is not None, 3999, 0, None),
        permutation.guard_null(centred, control, 3999, 0, None),
    )
    for ours, theirs in zip(
        permutation.normal_nulls(centred, control, 9999, 0, None), resampled, strict=True
    ):
        assert 0.98 < ours.critical(0.05) / theirs.critical(0.05) < 1.06


def test_the_normal_shortlist_is_that_of_resampling():
    flips = Flips.of_rows(centred_ranks(-tall().to_numpy(), 0, None), 1999)
    expected = selection.sign_flip_pvalues(flips, 1, 0.5, 0, None)
    assert ((expected > 0.01) & (expected < 0.5)).any()
    assert fc.shortlist(tall(), better="higher", alpha=0.5).pvalues.tolist() == pytest.approx(
        expected, abs=0.05
    )


@pytest.mark.parametrize(("wins", "is_enough"), [(4, False), (5, False), (8, True)])
@pytest.mark.parametrize("posthoc", ["permutation", "sign-flips"])
def test_a_few_wins_among_many_ties_count_as_in_the_sign_test(posthoc, wins, is_enough):
    table = {"a": (np.arange(5000) % 600 == 7) & (np.arange(5000) < 600 * wins), "b": np.zeros(5000)}
    r = fc.compare(pd.DataFrame(table).astype(float), better="higher", posthoc=posthoc)
    assert r.pairs().significant[0] == is_enough


@pytest.mark.parametrize(
    "run",
    [
        fc.compare,
        fc.shortlist,
        lambda table, **options: fc.compare(table, posthoc="sign-flips", **options),
        lambda table, **options: fc.compare(table, control="m2", **options),
    ],
)
def test_the_result_names_its_route_and_ignores_order_and_threads(run):
    table = tall().assign(copy=lambda table: table.m1)
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    result = run(table, better="higher", workers=1)
    unread = {"read": None}  # which follows the order of the input
    assert result.to_dict() | unread == run(shuffled, better="higher", workers=3).to_dict() | unread
    assert set(result.to_dict()["routes"]) == {"normal"}
    assert "normal approximation" in str(result)
    assert "normal approximation" in result.methods
    assert "normal approximation" not in run(table[:999], better="higher").methods


@pytest.mark.parametrize(
    ("kind", "rope", "route"),
    [("smooth", 0, "normal"), ("smooth", 0.31, "normal"), ("sparse", 0, "normal"), ("rare", 0, "sampled")],
)
def test_the_bayesian_test_of_many_rows_matches_the_twin(kind, rope, route):
    rng = np.random.default_rng(3)
    gaps = rng.normal(0.02, 1, 1000)
    if kind != "smooth":
        gaps = (
            np.where(np.arange(1000) < 40, gaps, 0)
            if kind == "sparse"
            else np.repeat([1.0, -1, 0], [4, 1, 995])
        )
    expected = naive.bayesian_signed_rank(gaps, rope, 3000, rng)
    assert expected.max() < 0.99
    ours = bayesian.bayesian_signed_rank(*paired.differences(gaps, 0 * gaps, 1e-12), rope, 50_000, 0, None)
    assert ours == (pytest.approx(expected, abs=0.03), route)


def test_a_long_pair_names_its_route():
    pair = fc.compare_pair(tall(), "m4", "m5", better="higher")
    assert "normal approximation" in str(pair)
    assert "normal approximation" in pair.methods


def test_a_shuffle_that_serves_more_resamples_gives_the_same_null(monkeypatch):
    centred = centred_ranks(np.random.default_rng(0).random((4, 3000)), 0, None)
    expected = permutation.shuffle_null(centred, False, 9999, 0, None).critical(0.05)
    most = resampling._reuse(30, 10**6)
    monkeypatch.setattr(resampling, "_reuse", lambda n, k: most)
    assert permutation.shuffle_null(centred, False, 999, 0, None).critical(0.05) == pytest.approx(
        expected, rel=0.01
    )


def test_a_small_level_gets_enough_resamples():
    assert [permutation.default_resamples(alpha) for alpha in (0.05, 1e-4)] == [9999, 99_999]
