"""The range and scale of each setting, over which its share is taken: as given, as searched, or as tried."""

import json
import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import InputError, listed, option, quoted
from fastcompare._stats.checks import Floats

_MOST_LEVELS = 1024
_BINS_TO_JUDGE_A_SCALE = 8
_UNEVEN = 1.25  # the sparseness of evenly spread values is 1
_N_SMALLEST = 10
_WIDE = 4  # the ratio of a range's ends, below which the scale hardly matters


def number_text(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e15 else f"{number:.6g}"


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`: all of them, or those that are `step` apart."""

    low: float
    high: float
    is_logarithmic: bool = False
    step: float = 0

    @classmethod
    def read(cls, name: Hashable, given: Any) -> Self:
        """Read (low, high), which may have "log" or a step, or both, after them."""
        parts = list(given) if isinstance(given, tuple | list) else []
        numbers = [float(part) for part in parts if isinstance(part, Real) and math.isfinite(part)]
        is_logarithmic = any(isinstance(part, str) and part == "log" for part in parts)
        if len(numbers) + is_logarithmic == len(parts) and len(numbers) in (2, 3):
            low, high, step = [*numbers, 0][:3]
            if low <= high and step >= 0 and (low > step / 2 or not is_logarithmic):
                return cls(low, high, is_logarithmic, step)
        raise InputError(
            f"The range of {quoted(name)} is {quoted(given)}. It needs a low and a high end, and may then "
            'have a step, or "log" if both ends are positive.',
            "bad-option",
        )

    def __str__(self) -> str:
        text = f"{number_text(self.low)} to {number_text(self.high)}"
        if self.step:
            text += f" by {number_text(float(self.step))}"
        return f"{text}, log" if self.is_logarithmic else text

    def scaled(self, numbers: Floats) -> Floats:
        """Return places on the scale, from −1 to 1. A zero stands at the low end of a logarithmic one."""
        values = np.r_[self.low, self.high, numbers]
        if self.is_logarithmic:
            values = np.log(np.where(values > 0, values, self.low))
        return 2 * (values[2:] - values[0]) / (values[1] - values[0]) - 1

    def bins(self, numbers: Floats, n_bins: int) -> NDArray[np.intp]:
        return np.digitize(self.scaled(numbers), np.linspace(-1, 1, n_bins + 1)[1:-1])

    def levels(self, numbers: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Return each number's level, and each level's width and place. Some may never have been tried."""
        if self.step and 0 < (n_steps := round((self.high - self.low) / self.step)) < _MOST_LEVELS:
            values = self.low + self.step * np.arange(n_steps + 1)
            widths = self.scaled(values + self.step / 2) - self.scaled(values - self.step / 2)
            codes = np.rint((numbers - self.low) / self.step).astype(np.intp)
            return codes, widths, self.scaled(values)
        return self.bins(numbers, _MOST_LEVELS), np.ones(_MOST_LEVELS), np.linspace(-1, 1, _MOST_LEVELS)


def given_ranges(ranges: Any, settings: pd.DataFrame) -> dict[Hashable, Range]:
    """Read the option `ranges`. Each must hold all the numbers that were tried."""
    if not isinstance(ranges, Mapping | None):
        raise InputError(f"{option('ranges')} takes a dict from each setting to its range.", "bad-option")
    given = {}
    for name, ends in (ranges or {}).items():
        if name not in settings:
            raise InputError(
                f"{option('ranges')} names {quoted(name)}, but the settings are "
                f"{listed(map(quoted, settings), settings.shape[1])}.",
                "unknown-name",
            )
        given[name], numbers = Range.read(name, ends), numbers_in(settings[name])
        nearest = numbers.clip(given[name].low, given[name].high)
        if len(outside := numbers[~np.isclose(numbers, nearest, atol=0, equal_nan=True)]):
            raise InputError(
                f"The range of {quoted(name)} is {given[name]}, but {number_text(outside[0])} was tried. "
                "Widen the range, or leave out such candidates.",
                "bad-option",
            )
    return given


def searched_ranges(spaces: pd.Series) -> dict[Hashable, tuple[list[Range], NDArray[np.intp]]] | None:
    """Read the column `search_space` of a table from `from_optuna`, or return None if it is some other.

    Each setting gets the ranges that it was drawn from, and the place of each trial's, from 1, or else 0.
    """
    rows, texts = pd.factorize(spaces.map(str))
    if not any(text.startswith(('{"param_', "{}")) for text in texts):
        return None
    searched: dict[Hashable, tuple[list[Range], NDArray[np.intp]]] = {}
    for code, text in enumerate(texts):
        try:
            space = json.loads(text) if text.startswith('{"param_') else {}
        except ValueError:
            raise InputError(f"The search space {quoted(text)} is not JSON.", "bad-value") from None
        for name, ends in space.items():
            ranges, places = searched.setdefault(name, ([], np.zeros(len(texts), np.intp)))
            if (drawn := Range.read(name, ends)) not in ranges:
                ranges.append(drawn)
            places[code] = ranges.index(drawn) + 1
    return {name: (ranges, places[rows]) for name, (ranges, places) in searched.items()}


def numbers_in(cells: pd.Series) -> Floats:
    """Return a setting's finite numbers, with NaN for anything else."""
    if cells.dtype.kind not in "iuf":
        cells = pd.to_numeric(cells.astype(object).map(str), errors="coerce")
    numbers = cells.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def covering(ranges: Iterable[Range], numbers: Floats) -> Range:
    """Return one range that holds these ranges and numbers, as after a search whose bounds were moved."""
    lows, highs, are_logarithmic, steps = np.transpose(
        [(one.low, one.high, one.is_logarithmic, one.step) for one in ranges]
    )
    low, high = float(min(lows.min(), numbers.min())), float(max(highs.max(), numbers.max()))
    step = float(steps.min()) or float((np.r_[low, high, numbers] % 1 == 0).all())
    if step and not np.allclose((counts := (np.r_[high, numbers] - low) / step), counts.round(), rtol=0):
        step = 0
    return Range(low, high, bool(are_logarithmic.all()) and low > step / 2, step)


def plausible_ranges(numbers: Floats) -> list[Range]:
    """Return the range that was tried, on the scale that is better covered.

    An adaptive search covers neither evenly, and then the other scale may follow, for the scores to decide.
    """
    low, high = float(numbers.min()), float(numbers.max())
    linear = covering([Range(low, high)], numbers)
    if low < 0 or high < _WIDE * low:
        return [linear]
    # Zero, as for no penalty, stands just below the smallest value.
    logarithmic = Range(low or float(numbers[numbers > 0].min()) / 2, high, True, linear.step if low else 0)
    values = numbers if linear.step else np.unique(numbers)  # trials that were clipped to a bound count once

    def sparseness(scale: Range) -> float:
        counts = np.bincount(scale.bins(values, _BINS_TO_JUDGE_A_SCALE))
        return float(np.mean(counts.mean() / (counts + 0.5)))

    first, second = sorted([linear, logarithmic], key=sparseness)
    # Hill's estimator of the lower tail is near 1 for values that were drawn on a linear scale from zero.
    smallest = np.log(np.unique(numbers[numbers > 0])[: _N_SMALLEST + 1])
    is_confirmed = first is linear and abs((smallest[-1] - smallest[:-1]).mean() - 1) < 0.5
    return [first] if is_confirmed or sparseness(first) < _UNEVEN else [first, second]
