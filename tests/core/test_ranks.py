import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from benchmarks.workloads import score_rows
from fastcompare import InputError, core
from fastcompare._stats.ranks import centred_ranks, rank_sums
from tests import naive

SPECIAL = [
    0.0,
    -0.0,
    np.inf,
    -np.inf,
    5e-324,
    -5e-324,
    1.7e308,
    -1.7e308,
    1.0,
    1 + 2e-16,
    1 + 1e-13,
    0.3,
    0.1 + 0.2,
]
tables = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=40),
    elements=st.sampled_from(SPECIAL) | st.floats(allow_nan=False),
)


def rows_of_every_shape(k, rng):
    uniform = rng.random(k)
    return {
        "uniform": uniform,
        "few values": score_rows("accuracy", 1, k, rng)[0].round(2),
        "special": rng.choice(SPECIAL, k),
        "sorted": np.sort(uniform),
        "reversed": -np.sort(uniform),
        "equal": np.zeros(k),
        "heavy-tailed": rng.standard_cauchy(k) ** 9,
        "last bits only": 1 + rng.integers(0, k, k) * 2e-16,
        "a chain of near ties": 1 + 6e-13 * rng.permutation(k),
        "large whole numbers": 1e13 + rng.integers(0, 40, k) / 4,
        "every magnitude": rng.choice([-1, 1], k) * 10 ** (600 * uniform - 300),
        "small clusters": uniform.round(2) * (1 + rng.integers(0, 4, k) * 7e-13),
    }


@given(tables)
def test_ranks_match_the_twin(x):
    assert np.array_equal(core.rank_rows(x), naive.rank_rows(x))


@given(tables)
def test_noise_ties_match_the_twin(x):
    assert np.array_equal(
        (centred_ranks(x, 1e-12, None) + x.shape[1] + 1) / 2, naive.ranks_with_noise(x, 1e-12)
    )


@pytest.mark.parametrize("rtol", [0, 1e-12])
@pytest.mark.parametrize("k", [1, 16, 17, 64, 65, 128, 129, 2000])
def test_every_route_on_every_shape_of_row(k, rtol):
    for name, row in rows_of_every_shape(k, np.random.default_rng(k)).items():
        x = (
            np.array([row, row[::-1], np.where(row > np.median(row), row[0], row)])
            if name != "special"
            else row[None]
        )
        assert np.array_equal((centred_ranks(x, rtol, None) + k + 1) / 2, naive.ranks_with_noise(x, rtol)), (
            name
        )


@pytest.mark.parametrize("rtol", [0, 1e-12])
def test_rows_that_float32_misjudges_are_sorted_among_rows_that_it_does_not(rtol):
    x = np.random.default_rng(0).random((40, 50)).round(2) + 1
    between_singles = 1.5 + 2.0**-24
    x[3, :2] = between_singles * (1 - 1e-14), between_singles * (1 + 1e-14)
    x[12, :2], x[13, :2], x[39, :2] = (1.25, 1.25 + 1e-9), (1e300, 2e300), (1e-300, 0)
    assert np.array_equal((centred_ranks(x, rtol, None) + 51) / 2, naive.ranks_with_noise(x, rtol))


def test_ties_do_not_chain_and_whole_numbers_never_tie():
    x = np.array([1 + 6e-13 * np.arange(4), 1e13 + np.arange(4)])
    assert centred_ranks(x, 1e-12, None).tolist() == [[-2, -2, 2, 2], [-3, -1, 1, 3]]


def test_rows_too_long_for_one_round_of_the_sort_match_scipy():
    x = np.array(list(rows_of_every_shape(140_000, np.random.default_rng(0)).values()))
    assert np.array_equal(core.rank_rows(x), stats.rankdata(x, axis=1))


@pytest.mark.parametrize("shape", [(2, 3, 5), (300, 7, 2, 40), (0, 3, 5), (2, 3, 0)])
def test_a_stack_is_ranked_row_by_row(shape):
    x = np.random.default_rng(0).integers(0, 9, shape[::-1]).T
    np.testing.assert_array_equal(core.rank_rows(x), stats.rankdata(x, axis=-1), strict=True)


@pytest.mark.parametrize("shape", [(40_000, 5), (1500, 100), (3, 140_000)])
@pytest.mark.parametrize("kind", ["uniform", "accuracy"])
def test_large_tables_match_scipy_on_any_number_of_threads(shape, kind):
    x = score_rows(kind, *shape, np.random.default_rng(0))
    for workers in (1, 3):
        assert np.array_equal(core.rank_rows(x, workers=workers), stats.rankdata(x, axis=1))


@pytest.mark.parametrize(
    "row",
    [[2**60, 2**60 + 1], np.array([2**64 - 2, 2**64 - 1], np.uint64), [False, True], [-(2**63), 1 - 2**63]],
)
def test_integers_are_exact(row):
    assert core.rank_rows([row]).tolist() == [[1, 2]]


@pytest.mark.parametrize("k", [3, 100, 4000])
def test_nan_is_refused_by_cell(k):
    x = np.ones((3, k))
    x[1, 2] = np.nan
    with pytest.raises(InputError, match=r"x\[1, 2\]") as caught:
        core.rank_rows(x)
    assert caught.value.code == "bad-value"


@pytest.mark.parametrize(
    ("x", "code"),
    [
        ([1, 2], "bad-shape"),
        ([[1, 2], [3]], "bad-shape"),
        ([["10", "9"]], "bad-value"),
        ([[1j, 2]], "bad-value"),
        (np.ma.masked_equal([[1, 2]], 1), "bad-value"),
        ([[2**70, 1]], "bad-value"),
    ],
)
def test_other_things_than_a_table_of_numbers_are_refused(x, code):
    with pytest.raises(InputError) as caught:
        core.rank_rows(x)
    assert caught.value.code == code


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_tables_stay_empty(shape):
    assert core.rank_rows(np.empty(shape)).shape == shape


def test_sums_of_squares_pass_64_bits():
    centred = np.full((9, 3), 2**31 - 1, np.int32)
    sums, squares = rank_sums(centred)
    assert (sums.tolist(), squares) == ([9 * (2**31 - 1)] * 3, 27 * (2**31 - 1) ** 2)
