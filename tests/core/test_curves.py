from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastcompare._stats import curves
from fastcompare._stats.bootstrap import bin_scores, distances_to_front, draws, weighted_means
from fastcompare._stats.checks import unit_seeds
from fastcompare._stats.curves import confusion_counts, outlast_neighbours, split_classes, stacked_counts
from tests import naive

VALUES = st.sampled_from([-np.inf, -1.5, -0.0, 0.0, 0.25, 0.3, 1.0, 7.0, np.inf])
ROWS = st.lists(st.tuples(st.booleans(), VALUES, st.integers(0, 3)), min_size=1, max_size=30)
CUTS = st.lists(VALUES, min_size=1).map(np.unique)
COSTS = arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 3)), elements=VALUES)


def columns(rows):
    labels, scores, weights = map(np.array, zip(*rows, strict=True))
    return labels, scores, weights.astype(float)


@given(ROWS, st.none() | CUTS, st.booleans(), st.sampled_from([2, 9, 100]), st.sampled_from(["f4", "f8"]))
def test_confusion_counts(rows, cuts, weighted, block_rows, dtype):
    labels, scores, weights = columns(rows)
    scores, weights = scores.astype(dtype), weights if weighted else np.ones(len(rows))
    with mock.patch.object(curves, "BLOCK_ROWS", block_rows):  # more rows go through the sample sort
        classes = split_classes(labels, weights if weighted else None, 2)
        thresholds, *counts = confusion_counts(scores, classes, cuts, 2)
    assert np.array_equal(thresholds, np.unique(scores[weights > 0]) if cuts is None else cuts)
    assert np.array_equal(counts, naive.confusion_counts(labels, scores, thresholds.astype(dtype), weights))


@given(COSTS, arrays(float, 3, elements=st.sampled_from([-1, 1])))
def test_the_rows_that_outlast_their_neighbours(costs, signs):
    signs = signs[: costs.shape[1]]
    pairs = [naive.pareto_mask(costs[row : row + 2]) for row in range(len(costs))]
    expected = [row for row, pair in enumerate(pairs) if pair[0] and (row == 0 or pairs[row - 1][1])]
    assert outlast_neighbours(list((costs * signs).T), signs).tolist() == expected


def test_weights_that_sum_to_one_are_rounded_alike_in_any_order():
    rng = np.random.default_rng(0)
    weights, labels = rng.dirichlet(np.ones(1000)), rng.random(1000) < 0.5
    expected = split_classes(labels, weights).weights
    for order in (rng.permutation(1000) for _ in range(20)):
        assert np.array_equal(split_classes(labels[order], weights[order]).weights, expected[order])


@given(ROWS, CUTS, CUTS)
def test_resampled_counts(rows, first_cuts, second_cuts):
    labels, scores, weights = columns(rows)
    models = [(scores, first_cuts), (-scores, second_cuts)]
    drawn = draws(unit_seeds(0, 3), len(rows)) * weights
    counted = np.stack(bin_scores(labels, *zip(*models, strict=True)).counts(drawn), axis=1)
    for counts, weights_drawn in zip(counted, drawn, strict=True):
        expected = np.hstack([naive.confusion_counts(labels, *model, weights_drawn) for model in models])
        assert np.array_equal(counts, expected)


@given(COSTS)
def test_distances(costs):
    best = naive.pareto_mask(costs)
    distances = distances_to_front(costs, costs[best])
    assert np.array_equal(distances, naive.distances_to_front(costs, costs[best]))
    assert np.array_equal(distances == 0, best)


def test_distances_to_a_long_front():
    rng = np.random.default_rng(0)
    costs, x = rng.random((200, 2)), rng.random(50)
    front = np.column_stack([x, 0.5 * (1 - x) ** 2])
    assert np.array_equal(distances_to_front(costs, front), naive.distances_to_front(costs, front))


def test_weighted_means():
    times, blocks = draws(unit_seeds(0, 20), 7), np.random.default_rng(0).random((7, 5))
    assert (times.sum(axis=1) == 7).all()
    assert np.allclose(weighted_means(times, blocks, np.full(5, 7)), times @ blocks / 7)
    assert weighted_means(np.array([[2.0, 0.0]]), np.array([[3.0], [np.inf]]), np.array([2])) == 3


@pytest.mark.parametrize("cuts", [None, np.array([0.25, 0.5])])
@pytest.mark.parametrize("digits", [1, 9])
def test_the_counts_of_several_models_lie_end_to_end(cuts, digits):
    rng = np.random.default_rng(0)
    labels, weights = rng.random(50) < 0.4, rng.integers(1, 4, 50) * 1.0
    models = [rng.random(50).round(places) for places in (digits, 0, digits)]
    sizes, table = stacked_counts(models, split_classes(labels, weights), cuts)
    for scores, (thresholds, *counts) in zip(models, np.hsplit(table, sizes.cumsum()[:-1]), strict=True):
        np.testing.assert_array_equal(thresholds, np.unique(scores) if cuts is None else cuts)
        np.testing.assert_array_equal(counts, naive.confusion_counts(labels, scores, thresholds, weights))
