"""Runs fixed units of work on threads that live for one call."""

import contextvars
import functools
import math
import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcompare._errors import InputError, option
from fastcompare._kernels.jit import allowed_cores
from fastcompare._progress import track

_Unit = TypeVar("_Unit")
_Answer = TypeVar("_Answer")

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1


class _Cores:
    """Counts the threads at work in this process, so that concurrent calls share the cores."""

    def __init__(self) -> None:
        self.reset(is_fork=False)

    def reset(self, is_fork: bool = True) -> None:
        self.lock = threading.Lock()
        self.busy = 0
        self.is_fork = is_fork

    def claim(self, most: int, workers: int | None) -> int:
        with self.lock:
            granted = max(1, min(most, workers or default_workers() - self.busy))
            self.busy += granted
        return granted

    def release(self, granted: int) -> None:
        with self.lock:
            self.busy -= granted


_cores = _Cores()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cores.reset)


def default_workers() -> int:
    """Return how many cores this process may use unless the caller says otherwise."""
    # A pool of processes fills the cores already. joblib gives each its share through the variable.
    is_child = _cores.is_fork or multiprocessing.parent_process() is not None
    if is_child and "NUMBA_NUM_THREADS" not in os.environ:
        return 1
    limits = [allowed_cores(), *_container_quotas(_CGROUP)]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["LOKY_MAX_CPU_COUNT"]))
    return max(1, min(limits))


@functools.cache
def _container_quotas(cgroup: Path) -> list[int]:
    """Return the cores that a container may keep busy, if it has a quota. `core` runs without joblib."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no quota is written as "max", or as -1
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            if quota > 0:
                return [math.ceil(quota / period)]
    return []


def check_workers(workers: int | None) -> None:
    """Refuse a thread count that is not None or a positive integer."""
    if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
        raise InputError(
            f"{option('workers', workers)} is not a number of threads. Give 1 or more.", "bad-option"
        )


def spans(n: int, size: int) -> list[slice]:
    """Cut range(n) into slices of `size`, or of 1 if that is smaller."""
    size = max(1, size)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def even_spans(n: int, size: int) -> list[slice]:
    """Cut range(n) into slices of one length, at most `size`. Several come in an even number."""
    return spans(n, n if n <= size else -(-n // (2 * -(-n // (2 * size)))))


class Turns:
    """Lets a unit of `run` wait for earlier ones. Those have all been started, so it cannot wait for ever."""

    def __init__(self, n_units: int) -> None:
        self._has_ended = np.zeros(n_units, np.bool_)
        self._is_abandoned = False
        self._changed = threading.Condition()

    def wait(self, earlier: slice | NDArray[np.intp]) -> None:
        """Return when the units at these positions have ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_abandoned or self._has_ended[earlier].all())
        if self._is_abandoned:
            raise CancelledError  # `run` raises the failure that came first

    def end(self, position: int) -> None:
        """Let others go on. `run` calls this after each unit, and a unit may do so sooner."""
        with self._changed:
            self._has_ended[position] = True
            self._changed.notify_all()

    def abandon(self) -> None:
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()


def run(
    work: Callable[[_Unit], _Answer],
    units: Sequence[_Unit],
    workers: int | None,
    label: str = "Working",
    most_by_default: int | None = None,
    turns: Turns | None = None,
) -> list[_Answer]:
    """Return `[work(unit) for unit in units]`, computed on up to `workers` threads.

    Ctrl-C and progress bars act between units, so a unit should take from about 0.2 to 100 ms.
    A single unit runs inline. Units, and their random streams, must not depend on `workers`.
    `most_by_default` caps the threads where `workers` is None. `turns` is told of each unit's end.
    """
    check_workers(workers)
    if len(units) <= 1:
        return [work(unit) for unit in units]
    answers: list[Any] = [None] * len(units)
    pending = iter(range(len(units)))
    failures: list[BaseException] = []

    def fail(failure: BaseException) -> None:
        failures.append(failure)
        if turns:
            turns.abandon()

    def drain(advance: Callable[[float], None]) -> None:
        try:
            for position in pending:
                if failures:
                    return
                answers[position] = work(units[position])
                if turns:
                    turns.end(position)
                advance(1)
        except BaseException as failure:
            fail(failure)

    most = len(units) if workers or most_by_default is None else min(len(units), most_by_default)
    granted = _cores.claim(most, workers)
    try:
        with track(label, len(units)) as advance:
            threads = [
                threading.Thread(target=contextvars.copy_context().run, args=(drain, advance))
                for _ in range(granted - 1)
            ]
            for thread in threads:
                thread.start()
            drain(advance)
            for thread in threads:
                thread.join()
    except BaseException as interruption:
        fail(interruption)
    finally:
        _cores.release(granted)
    if failures:
        raise failures[0]
    return answers
