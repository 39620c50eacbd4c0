import numpy as np
import pytest
from scipy import stats

from fastcompare._kernels import shortlist as kernels
from fastcompare._stats import selection
from fastcompare._stats.flips import Flips, weighted_sums
from fastcompare._stats.ranks import centred_ranks
from tests import naive


def losses(n, k, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n, k))
    return (noise + np.linspace(0, 2, k)).round(1)


@pytest.mark.parametrize("inflation", [1, 2.1])
@pytest.mark.parametrize("shape", [(1, 2), (5, 2), (6, 7), (9, 30), (6, 300)])
def test_enumerated_flips_match_the_twin(shape, inflation):
    x = losses(*shape)
    x[:, -1] = x[:, shape[1] // 2]
    for values in (x, centred_ranks(x, 0, None)):
        ours = selection.sign_flip_pvalues(Flips.of_rows(values, 9999), inflation, 0.05, 0, 2)
        assert ours == pytest.approx(naive.sign_flip_pvalues(values.astype(float), inflation))


def test_close_columns_and_a_huge_one_lose_no_digits():
    x = losses(7, 1100)
    x[:, 5] = x[:, 0] + 2.0**-30
    x[:, 9] *= 1e9  # which leaves the coarse sums of all the others at 0
    ours = selection.sign_flip_pvalues(Flips.of_rows(x, 9999), 1, 0.05, 0, 2)
    assert ours == pytest.approx(naive.sign_flip_pvalues(x))


@pytest.mark.parametrize("shape", [(1, 2, 3), (7, 9, 301), (8, 600, 2)])
def test_weighted_sums_are_the_matrix_product(shape):
    rng = np.random.default_rng(0)
    weights, values = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    assert weighted_sums(weights, values) == pytest.approx(weights @ values)


def test_sampled_flips_come_close_to_all_flips():
    x = losses(14, 12)
    ours = selection.sign_flip_pvalues(Flips.of_rows(x, 9999), 1, 0.05, 0, 2)
    assert ours == pytest.approx(naive.sign_flip_pvalues(x), rel=0.15, abs=0.004)


def test_split_statistics_match_the_twin():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 3, (6, 50)).astype(float)
    tests = np.array([rng.permutation(6)[:3] for _ in range(5)])
    leaders, ours = values[tests, 0], np.empty((50, 5))
    kernels.split_statistics(values, tests, leaders, 7.0, ours)
    expected = [
        [naive.split_statistic(column[rows] - values[rows, 0], 7) for rows in tests] for column in values.T
    ]
    assert ours == pytest.approx(np.array(expected))


def test_splitting_agrees_with_scipys_t_test_where_the_leader_is_plain():
    x = losses(12, 4000)
    x[:, 77] = -9
    centred, rng = centred_ranks(x, 0, None), np.random.default_rng(1)
    ours = selection.splitting_pvalues(centred, np.arange(12), 999, 0, 2)
    gaps = (centred[:, :30] - centred[:, [77]]).astype(float)
    splits = [
        stats.ttest_1samp(rng.permutation(gaps)[:8], 0, alternative="greater").pvalue for _ in range(400)
    ]
    assert ours[77] == 1
    assert ours[:30] == pytest.approx(np.maximum(2 * np.median(splits, axis=0), 0.5**12), rel=0.3)


def test_bonferroni_matches_scipy_with_the_corrected_variance():
    x = losses(10, 6)
    t = stats.ttest_1samp(x[:, 1:] - x[:, :1], 0).statistic / np.sqrt(1 + 10 / 9)
    assert x.mean(axis=0).argmin() == 0
    expected = [1, *np.minimum(1, 5 * stats.t.sf(t, 9))]
    assert selection.bonferroni_pvalues(x, np.arange(10), 0.1, None) == pytest.approx(expected)
