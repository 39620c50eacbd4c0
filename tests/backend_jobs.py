"""One call of each public job, for the tests of use as a backend and for the processes that they start."""

import hashlib
import pickle
import threading
from contextlib import contextmanager
from unittest import mock

import numpy as np

import fastcompare as fc

TRADE_OFF = {"precision": "higher", "recall": "higher"}


def _sweep(x, **options):
    swept = fc.sweep(x[:, 0] + 0.0 + x[:, 1] > 100, x, **options)
    return fc.pareto(swept, TRADE_OFF, **options).to_frame()[["threshold", "tp", "fp"]].to_numpy(float)


# Each shape is large enough for the job to use threads.
JOBS = {
    "rank_rows": ((40, 10_000), lambda x, **o: fc.core.rank_rows(x, **o)),
    "friedman": ((40, 10_000), lambda x, **o: fc.core.friedman(x, **o).statistic),
    "permutation_cd": ((20, 400), lambda x, **o: fc.core.permutation_cd(fc.core.rank_rows(x, **o), **o)),
    "compare": ((20, 400), lambda x, **o: fc.compare(x, better="higher", **o).cd),
    "shortlist": ((16, 150), lambda x, **o: fc.shortlist(x, better="higher", **o).mask),
    "pareto_mask": ((40_000, 8), lambda x, **o: fc.core.pareto_mask(x, **o)),
    "pareto_layers": ((20_000, 5), lambda x, **o: fc.core.pareto_layers(x, **o)),
    "pareto_select": ((20_000, 5), lambda x, **o: fc.core.pareto_select(x, 500, **o)),
    "sweep": ((100_000, 8), _sweep),
}


def table(shape):
    """Whole numbers that every dtype holds, so that every dtype has the same answer."""
    return np.random.default_rng(0).integers(0, 100, shape).astype(float)


def answer(name, x=None, **options):
    shape, job = JOBS[name]
    result = np.asarray(job(table(shape) if x is None else x, **options), float)
    return hashlib.sha256(pickle.dumps(result.tolist())).hexdigest()


def answers(**options):
    return {name: answer(name, **options) for name in JOBS}


@contextmanager
def thread_counts():
    """Record, whenever the package starts a thread, how many of its threads are then at work."""
    counts, working, run = [], set(), threading.Thread.run

    def counted_run(thread):
        if thread.name.startswith("caller"):
            return run(thread)
        working.add(thread)
        counts.append(len(working))
        try:
            return run(thread)
        finally:
            working.remove(thread)

    with mock.patch.object(threading.Thread, "run", counted_run):
        yield counts


def answers_and_threads():
    """Return every answer, and the most threads that one call had at work."""
    with thread_counts() as counts:
        return answers(), 1 + max(counts, default=0)


def kernels():
    """Return the number of signatures of each kernel that this process has compiled or loaded."""
    from fastcompare._kernels.jit import _kernels

    dispatchers = [kernel.dispatcher for kernel in _kernels if kernel.dispatcher]
    return {
        f"{d.py_func.__module__.split('.')[-1]}.{d.py_func.__name__}": len(d.signatures) for d in dispatchers
    }
