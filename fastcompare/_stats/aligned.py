"""Working memory for the kernels' vector loops."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def aligned_zeros(n_rows: int, width: int, dtype: type[np.generic], multiple: int) -> NDArray[Any]:
    """Return rows that start on cache lines, where vector loops are faster. Long ones are padded for that."""
    width += -width % multiple if 2 * width > multiple else 0
    size = n_rows * width * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(n_rows, width)
