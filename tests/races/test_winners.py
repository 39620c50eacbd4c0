import numpy as np
import pytest

from fastcompare._stats.winners import expected_score


def test_on_five_units_it_leaves_one_out():
    scores = np.random.default_rng(0).normal(size=(5, 30))
    held_out = [scores[i, np.delete(scores, i, axis=0).mean(axis=0).argmin()] for i in range(5)]
    assert expected_score(scores, -scores) == pytest.approx(np.mean(held_out))


def test_a_clear_winner_keeps_its_mean_over_all_rows():
    sizes = np.arange(1.0, 13)
    sums = np.random.default_rng(0).normal([0, 9, 1], 1, (12, 3)) * sizes[:, None]
    assert expected_score(sums, sums, sizes) == pytest.approx(sums[:, 1].sum() / sizes.sum())


def test_ties_do_not_go_by_the_order_of_columns():
    scores = 1.0 * (np.random.default_rng(0).random((12, 40)) < 0.5)
    assert expected_score(scores, scores) == pytest.approx(expected_score(scores[:, ::-1], scores[:, ::-1]))


@pytest.mark.parametrize("spread", [0, 0.2, 0.4])
def test_less_than_a_quarter_of_the_luck_is_left(spread):
    rng, errors = np.random.default_rng(0), []
    for _ in range(400):
        skills = rng.normal(0, spread, 100)
        scores = rng.normal(skills, 1, (25, 100))
        means = scores.mean(axis=0)
        errors.append(np.array([means.max(), expected_score(scores, scores)]) - skills[means.argmax()])
    luck, left = np.mean(errors, axis=0)
    assert abs(left) < luck / 4


def test_over_folds_a_clear_winner_keeps_its_mean():
    scores = np.random.default_rng(0).normal([0, 9, 1], 1, (5, 3))
    assert expected_score(scores, scores, over_folds=True) == pytest.approx(scores[:, 1].mean())


def test_over_folds_it_allows_for_the_luck_that_they_share():
    """A chance pattern in two folds helps on both, as each trains the model that the other tests."""
    rng, ends = np.random.default_rng(0), []
    for _ in range(400):
        patterns = rng.normal(0, 0.25, (5, 5, 30)) * (1 - np.eye(5))[:, :, None]
        scores = rng.normal(size=(5, 30)) + patterns.sum(axis=0) + patterns.sum(axis=1)
        estimates = (expected_score(scores, scores, over_folds=flag) for flag in (False, True))
        ends.append((scores.mean(axis=0).max(), *estimates))
    luck, left_without, left = np.mean(ends, axis=0)
    assert abs(left) < luck / 4 < left_without
