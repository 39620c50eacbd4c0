"""Combines each candidate's scores over datasets, and says when one dataset's scale would decide a mean."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastcompare._errors import InputError, quoted
from fastcompare._names import TIME, is_named
from fastcompare._scores.runs import Codes, Floats
from fastcompare._stats.bootstrap import weighted_means
from fastcompare._stats.checks import NOISE
from fastcompare._stats.ranks import centred_ranks, tied_values

Aggregate = Literal["mean", "median", "geometric-mean", "rank"]

_DIGITS = 13


def prepared(scores: Floats, how: str, name: Hashable, behind: Floats | None = None) -> Floats:
    """Return datasets × candidates as `combine` takes them: as ranks or logarithms where it averages those.

    A candidate is NaN on all datasets or on none. `behind` is ±inf where a score must rank beyond all others.
    """
    if how == "geometric-mean":
        if (scores <= 0).any():
            raise InputError(
                f"A geometric mean needs positive scores, and {quoted(name)} goes down to "
                f"{np.nanmin(scores):g}. Combine it by rank or by median.",
                "bad-value",
            )
        return np.log(scores)
    if how != "rank":
        return scores
    ranks, is_scored = scores.copy(), ~np.isnan(scores[0])
    scores = (scores if behind is None else np.where(behind == 0, scores, behind))[:, is_scored]
    ranks[:, is_scored] = (
        (centred_ranks(scores, NOISE, 1) + (scores.shape[1] + 1)) / 2 if scores.size else scores
    )
    return ranks


def combine(times: Floats, blocks: Floats, n_blocks: Codes, how: str) -> Floats:
    """Return resamples × candidates, given how often each resample draws each of the `prepared` blocks.

    A candidate has only its first `n_blocks`. Rounding noise is removed: the mean of 0.7 and 0.9 is 0.8.
    """
    combined = (
        _medians(times, blocks, n_blocks) if how == "median" else weighted_means(times, blocks, n_blocks)
    )
    combined = np.exp(combined) if how == "geometric-mean" else combined
    is_known = ~np.isnan(combined)
    known = np.where(is_known, combined, np.inf)
    tied = np.where(is_known, tied_values(known, centred_ranks(known, NOISE, 1)), np.nan)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(tied))))
        return np.where((scale >= 1) & (scale <= 1e22), np.rint(tied * scale) / scale, tied)


def _medians(times: Floats, blocks: Floats, n_blocks: Codes) -> Floats:
    order, candidates = np.argsort(blocks, axis=0), np.arange(blocks.shape[1])
    ordered, is_held = np.take_along_axis(blocks, order, axis=0), order < n_blocks
    medians = np.empty((len(times), blocks.shape[1]))
    for median, drawn in zip(medians, times, strict=True):
        reached = np.cumsum(drawn[order] * is_held, axis=0)
        half = reached[-1] / 2
        low, high = (
            ordered[is_past.argmax(axis=0), candidates] for is_past in (reached >= half, reached > half)
        )
        with np.errstate(invalid="ignore"):
            median[:] = np.where(half > 0, low / 2 + high / 2, np.nan)
    return medians


def _sampled(values: NDArray[Any]) -> NDArray[Any]:
    """Return evenly spaced columns, fewer than 2,000."""
    return values[:, :: max(1, values.shape[1] // 1000)]


def dataset_scales(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return the size of a typical score on each dataset, which no one candidate's blow-up can move."""
    sizes = abs(_sampled(values).astype(np.float64))
    sizes[np.isinf(sizes)] = np.nan
    middle = (np.count_nonzero(sizes == sizes, axis=1) - 1) // 2
    return np.nan_to_num(np.sort(sizes, axis=1)[np.arange(len(sizes)), middle])


def dominant_dataset(values: NDArray[Any], name: Hashable | None = None) -> tuple[int, float] | None:
    """Return the row whose scale decides the means of datasets × candidates, and its share of them.

    That is a dataset with 80% of all the scales together and 10 times the usual one, half and 20 times, or a
    third and 100 times. Times add up, and always vary with a dataset's size, so a column with such a `name`
    needs 95% and 1,000 times.
    """
    scales = dataset_scales(values)
    row = int(scales.argmax())
    others = np.delete(scales, row)
    others = others[others > 0]
    if not len(others):
        return None
    share, ratio = float(1 / (1 + (others / scales[row]).sum())), scales[row] / np.median(others)
    limits = [(0.95, 1000)] if is_named(name, TIME) else [(0.8, 10), (0.5, 20), (1 / 3, 100)]
    return (row, share) if any(share >= least and ratio >= times for least, times in limits) else None


def dominant_in_groups(values: Floats, groups: list[Codes], name: Hashable) -> tuple[int, float] | None:
    """Return the first `dominant_dataset` of any group of columns, screening equal groups together."""
    for size in sorted({len(group) for group in groups}):
        stack = np.array([group for group in groups if len(group) == size])
        sample = values.take(_sampled(stack), axis=1)
        scales = dataset_scales(sample.reshape(-1, sample.shape[2])).reshape(len(values), -1)
        top, least = scales.max(axis=0), np.where(scales > 0, scales, np.inf).min(axis=0)
        with np.errstate(over="ignore"):
            total = scales.sum(axis=0)
            is_suspect = (top >= 0.79 * total) | ((top >= 0.33 * total) & (top >= 20 * least))
        for group in stack[is_suspect]:
            if dominant := dominant_dataset(values[:, group], name):
                return dominant
    return None
