"""The common array types, checks on arrays and options, and random seeds."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcompare._errors import Fix, InputError, option

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
Seed = int | np.random.Generator | None
LARGEST_EXACT_INTEGER = 2**53
LONGEST_SORT = 2**31 - 1  # positions are held in 32 bits
NOISE = 1e-12  # floats that agree to this relative tolerance differ only by rounding


class NaNFound(ValueError):
    """An array holds a NaN. The caller knows what to call its cell."""


def numeric_matrix(x: ArrayLike, name: str, stacks: bool = False) -> NDArray[Any]:
    """Return `x` as a two-dimensional array of real numbers, or a stack of them, in the type it came in."""
    if type(x) is not np.ndarray and np.ma.is_masked(x):
        raise InputError(f"{name} has masked cells. Fill them, or leave their rows out.", "bad-value")
    try:
        array = np.asarray(x)
        if array.dtype == object and all(isinstance(cell, Real) for cell in array.flat):
            array = np.array(array.tolist())
    except ValueError as error:
        raise InputError(
            f"{name} has rows of different lengths. Give every row the same length.", "bad-shape"
        ) from error
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {array.dtype} values. Give real numbers of at most 64 bits.", "bad-value"
        )
    if array.ndim < 2 or (array.ndim > 2 and not stacks):
        raise InputError(f"{name} has shape {array.shape}. Give a two-dimensional array.", "bad-shape")
    return array


def fits_float64(array: NDArray[Any]) -> bool:
    """Say whether float64 tells apart all the values that `array` does."""
    if array.dtype.kind == "f":
        return array.dtype.itemsize <= 8
    if array.dtype.itemsize < 8 or array.size == 0:
        return True
    return int(array.min()) >= -LARGEST_EXACT_INTEGER and int(array.max()) <= LARGEST_EXACT_INTEGER


def ordered_floats(array: NDArray[Any]) -> Floats:
    """Return C-ordered float64 values in the same order as `array`'s: order codes, if it cannot hold them."""
    if not fits_float64(array):
        codes = np.unique(array, return_inverse=True)[1].reshape(array.shape)
        array = np.where(array == array, codes, np.nan)
    return np.ascontiguousarray(array, dtype=np.float64)


def nan_error(array: Floats, name: str) -> InputError:
    """Return the error for an array that is known to hold a NaN."""
    cell = np.unravel_index(np.argmax(np.isnan(array)), array.shape)
    return InputError(
        f"{name}[{', '.join(map(str, cell))}] is NaN. Fill it, or leave its row out.", "bad-value"
    )


def check_length(n: int, noun: str) -> None:
    """Refuse more values than one sort can take."""
    if n > LONGEST_SORT:
        raise InputError(f"{n:,} {noun} are past the limit of {LONGEST_SORT:,}.", "too-large")


def check_alpha(alpha: float) -> None:
    """Refuse a significance level outside (0, 1)."""
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise InputError(
            f"{option('alpha', alpha)} is not between 0 and 1.",
            "bad-option",
            [Fix("For the usual level", {"alpha": 0.05})],
        )


def check_count(name: str, value: int, least: int = 1, most: int = 2**62) -> None:
    """Refuse an option that is not a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{option(name, value)} must be a whole number, {least:,} or more.", "bad-option")
    if value > most:
        raise InputError(f"{option(name, value)} is past the limit of {most:,}.", "too-large")


def unit_seeds(rng: Seed, n_units: int) -> NDArray[np.uint64]:
    """Return one seed for each fixed unit of work, so that no random stream depends on a thread."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{option('rng', rng)} is not a seed. Give a whole number, 0 or more.", "bad-option"
        ) from error
    return generator.integers(0, 2**64, n_units, dtype=np.uint64)


def seeded(units: list[slice], rng: Seed) -> list[tuple[slice, np.uint64]]:
    """Pair each unit of work with its seed."""
    return list(zip(units, unit_seeds(rng, len(units)), strict=True))


def fixed_seed(rng: Seed) -> int:
    """Return a seed that a result can record: `rng` itself if it is one, or else a draw from it."""
    drawn = int(unit_seeds(rng, 1)[0])
    return int(rng) if isinstance(rng, int | np.integer) else drawn
