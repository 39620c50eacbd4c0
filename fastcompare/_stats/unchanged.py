"""Notices when an array that was too large to copy is changed by its owner."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcompare._errors import InputError
from fastcompare._stats.threads import run, spans

COPIED_VALUES = 2**22  # larger inputs are read in place
_BLOCK_VALUES = 2**18


def checksum(array: NDArray[Any], workers: int | None = 1) -> int:
    """Return a number that changes with the array's values or their order."""

    def of_block(rows: slice) -> int:
        return zlib.crc32(np.ascontiguousarray(array[rows]).view(np.uint8).data)

    blocks = spans(len(array), _BLOCK_VALUES * len(array) // max(array.size, 1))
    return zlib.crc32(np.array(run(of_block, blocks, workers, "Reading"), np.uint32).data)


def changed_input() -> InputError:
    """Return the error for an input that is no longer what a result was made from."""
    return InputError(
        "The data has changed since this result was made from it, and was too large to copy. "
        "Make the result again, from a copy if you mean to go on changing the data.",
        "changed-input",
    )
