import numpy as np
import pytest

from benchmarks.workloads import world
from fastcompare import InputError, core
from fastcompare._stats.permutation import guard_null, shuffle_null
from fastcompare._stats.ranks import centred_ranks
from fastcompare._stats.resampling import canonical_order, shuffled_sums
from tests import naive


def widest(sums, control):
    return np.ptp(sums, axis=1) if control is None else abs(sums - sums[:, [control]]).max(axis=1)


@pytest.mark.parametrize("control", [None, 1])
@pytest.mark.parametrize("seed", range(12))
def test_exact_shuffling_matches_trying_every_order(seed, control):
    n, k = [(10, 2), (5, 3), (4, 4), (2, 5)][seed % 4]
    centred = centred_ranks(np.random.default_rng(seed).integers(0, 3 + seed, (n, k)), 0, None)
    null, gaps = (
        shuffle_null(centred, control is not None, 99, 0, None),
        widest(naive.shuffled_sums(centred), control),
    )
    assert null.route == "exact"
    assert null.critical(0.1) == naive.critical_value(gaps, 0.1)
    assert null.pvalues(np.arange(40)) == pytest.approx([(gaps >= gap).mean() for gap in range(40)])


@pytest.mark.parametrize("control", [None, 0])
@pytest.mark.parametrize("shape", [(13, 12), (2, 40), (7, 300), (3, 2100), (110, 4)])
def test_sampled_shuffling_matches_plain_shuffling(shape, control):
    rng = np.random.default_rng(0)
    centred = centred_ranks(rng.beta(20, 2, shape).round(2), 0, None)
    null = shuffle_null(centred, control is not None, 9999, 0, None)
    gaps = widest(naive.sampled_sums(centred, 3000, rng), control)
    for gap in np.quantile(gaps, [0.2, 0.5, 0.95]):
        assert null.pvalues(gap) == pytest.approx((gaps >= gap).mean(), abs=0.035)


@pytest.mark.parametrize("control", [None, 1])
@pytest.mark.parametrize("shape", [(2, 3), (5, 5), (6, 9000), (11, 40)])
def test_exact_guard_matches_the_matrix_product(shape, control):
    centred = centred_ranks(np.random.default_rng(0).random(shape).round(2), 0, None)
    null = guard_null(centred, control, 9999, 0, None)
    gaps = widest(naive.guard_sums(centred, naive.all_signs(shape[0])), control)
    assert null.route == "exact"
    for alpha in (0.05, 0.3, 0.7):
        assert null.critical(alpha) == pytest.approx(naive.critical_value(gaps, alpha))


def test_sampled_guard_matches_the_matrix_product():
    rng = np.random.default_rng(0)
    centred = centred_ranks(world("erratic", 73, 90, rng), 0, None)
    gaps = widest(naive.guard_sums(centred, rng.choice([-1, 1], (20_000, 73))), None)
    assert guard_null(centred, None, 20_000, 0, None).critical(0.05) == pytest.approx(
        np.quantile(gaps, 0.95), rel=0.01
    )


@pytest.mark.parametrize("kind", ["equal", "coarse", "rare"])
@pytest.mark.parametrize("shape", [(13, 6000), (301, 250)])
def test_merged_rows_give_the_sums_of_plain_shuffling(shape, kind):
    rng = np.random.default_rng(0)
    centred = centred_ranks(world(kind, *shape, rng), 0, None)
    least, greatest, first, squares = shuffled_sums(centred, 3999, 0, None, with_squares=True)
    gaps = widest(naive.sampled_sums(centred, 150, rng), None)
    assert (greatest - least).mean() == pytest.approx(gaps.mean(), abs=0.3 * gaps.std())
    assert (greatest - least).std() == pytest.approx(gaps.std(), rel=0.25)
    total = np.square(centred, dtype=float).sum()
    assert squares.mean() == pytest.approx(total, rel=0.015)
    assert first.var() == pytest.approx(total / shape[1], rel=0.08)


def test_residuals_too_large_to_keep_whole_give_the_same_guard():
    rng = np.random.default_rng(0)
    centred = centred_ranks(world("half-bad", 20_000, 4, rng), 0, None)
    gaps = widest(naive.guard_sums(centred, rng.choice([-1, 1], (400, 20_000))), None)
    assert guard_null(centred, None, 9999, 0, None).gaps.mean() == pytest.approx(gaps.mean(), rel=0.07)


def test_a_probability_of_exactly_alpha_counts():
    assert core.permutation_cd(np.tile([1, 2], (6, 1)), alpha=1 / 32) == pytest.approx(2 / 3)


@pytest.mark.parametrize(("kind", "n"), [("erratic", 20), ("equal", 20), ("equal", 400)])
def test_order_and_threads_change_nothing(kind, n):
    rng = np.random.default_rng(0)
    x = world(kind, n, 200, rng)
    shuffled = rng.permutation(rng.permutation(x), axis=1)
    assert core.permutation_cd(x, workers=1) == core.permutation_cd(shuffled, workers=3)
    assert len({core.permutation_cd(x, rng=seed) for seed in range(4)}) > 1


@pytest.mark.parametrize(
    "rows", [[[1, 2]] * 9 + [[2, 1]] * 9, [[1, 2, 3], [2, 3, 1], [3, 1, 2]] * 6, np.eye(17)]
)
def test_symmetric_tables_have_one_order_too(rows):
    rng, tables = np.random.default_rng(0), set()
    for _ in range(8):
        centred = centred_ranks(rng.permutation(rng.permutation(rows), axis=1), 0, None)
        tables.add(tuple(sorted(map(tuple, centred[canonical_order(centred)].T))))
    assert len(tables) == 1


@pytest.mark.parametrize(
    ("options", "alpha"),
    [({"alpha": 0.001, "n_resamples": 99}, 0.001), ({"alpha": 5}, 0.05), ({"alpha": 1e-9}, 0.01)],
)
def test_a_level_that_cannot_be_reached_is_refused_and_its_fix_works(options, alpha):
    scores = np.random.default_rng(0).random((20, 20))
    with pytest.raises(InputError) as caught:
        core.permutation_cd(scores, **options)
    assert caught.value.code == "bad-option"
    (fix,) = caught.value.fixes
    options = options | {name: alpha if value is ... else value for name, value in fix.options.items()}
    assert core.permutation_cd(scores, **options) == core.permutation_cd(scores, alpha=alpha)
