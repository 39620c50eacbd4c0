"""A setting's values as levels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import Fix, InputError, quoted
from fastcompare._grids.ranges import Range, covering, number_text, numbers_in, plausible_ranges
from fastcompare._scores.settings import NOT_SET
from fastcompare._stats.checks import Floats
from fastcompare._stats.surface import Factor

N_BINS = 32

_MOST_CATEGORIES = 200


@dataclass(frozen=True, eq=False)
class Levels:
    """One setting of some candidates: each one's level, and its number, which is NaN for a category.

    The first `n_ordered` levels are the numbers that were tried, or bins of them. `ranges` holds the range
    that its share is taken over, and then any other that is plausible. Without one, levels count equally.
    Where a search recorded them, `spaces` numbers the range that each candidate was drawn from, or is 0.
    """

    name: Hashable
    codes: NDArray[np.intp]
    numbers: Floats
    labels: list[str]
    n_ordered: int
    is_binned: bool
    ranges: tuple[Range, ...]
    is_guessed: bool
    spaces: NDArray[np.intp] | None

    @property
    def n_levels(self) -> int:
        return len(self.labels)

    @property
    def range_text(self) -> str:
        if self.ranges:
            parts = [str(self.ranges[0]), *self.labels[self.n_ordered :]]
        elif self.n_ordered > 3:
            first, last = self.labels[0], self.labels[self.n_ordered - 1]
            parts = [f"{self.n_ordered} values, {first} to {last}", *self.labels[self.n_ordered :]]
        else:
            parts = self.labels
        return ", ".join(parts) if len(parts) <= 4 else f"{len(parts)} values"

    def over(self, chosen: Range) -> Self:
        """Return this setting with one range. Its bins are then of equal width on that range's scale."""
        codes, is_number = self.codes.copy(), ~np.isnan(self.numbers)
        if self.is_binned:
            codes[is_number] = chosen.bins(self.numbers[is_number], N_BINS)
        return replace(self, codes=codes, ranges=(chosen,))

    def factors(self) -> list[Factor]:
        """Return what the analysis needs, for each plausible range. A category counts as one level does."""
        if not self.ranges:
            masses = np.full(self.n_levels, 1 / self.n_levels)
            return [Factor(self.codes, masses, np.linspace(-1, 1, self.n_ordered))]
        factors, is_number = [], ~np.isnan(self.numbers)
        for one in self.ranges:
            number_codes, widths, places = one.levels(self.numbers[is_number])
            codes = self.codes - self.n_ordered + len(places)
            codes[is_number] = number_codes
            categories = np.ones(self.n_levels - self.n_ordered)
            masses = np.r_[min(len(places), N_BINS) * widths / widths.sum(), categories]
            factors.append(Factor(codes, masses / masses.sum(), places))
        return factors


def levels_of(
    name: Hashable, cells: pd.Series, declared: Sequence[Range], spaces: NDArray[np.intp] | None
) -> Levels:
    """Give levels to a setting's numbers, in order, and then to its categories. Blank is one of those."""
    numbers, codes = numbers_in(cells), np.empty(len(cells), np.intp)
    is_number = ~np.isnan(numbers)
    distinct, codes[is_number] = np.unique(numbers[is_number], return_inverse=True)
    is_binned, ranges = len(distinct) > N_BINS, []
    if declared and len(distinct) > 1:
        ranges = [covering(declared, distinct)]
    elif is_binned:
        ranges = plausible_ranges(numbers[is_number])
    if is_binned:
        codes[is_number] = ranges[0].bins(numbers[is_number], N_BINS)
    labels = [""] * N_BINS if is_binned else [number_text(number) for number in distinct.tolist()]
    others = cells[~is_number].astype(object)
    positions, categories = pd.factorize(others.where(others.notna(), NOT_SET).map(str), sort=True)
    if len(categories) > _MOST_CATEGORIES:
        raise InputError(
            f"The setting {quoted(name)} has {len(categories):,} categories, and the limit is "
            f"{_MOST_CATEGORIES}. Each setting needs a column of its own, without the candidates' names.",
            "too-large",
            [Fix("To name the settings", {"settings": ...})],
        )
    codes[~is_number] = len(labels) + positions
    is_guessed = is_binned and not declared
    return Levels(
        name,
        codes,
        numbers,
        [*labels, *categories],
        len(labels),
        is_binned,
        tuple(ranges),
        is_guessed,
        spaces,
    )
