"""Measures how each long job gains from a second thread, and what its serial steps allow on more cores.

For more cores, the units of work run one at a time, and their times are laid out on a clock with that many
threads. That leaves out the sharing of memory and of the GIL, so it is an upper bound.
"""

import argparse
import heapq
import itertools
import re
import sys
import time
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np

import fastcompare as fc
from benchmarks import sweeps
from benchmarks.timing import best_seconds, describe_machine
from benchmarks.workloads import CLOUDS, cloud, score_rows, world
from fastcompare._stats import threads

SHORTEST = 0.02  # seconds on one thread


class Clock:
    """Stands in for `run` and `Turns`, and keeps the time at which each step would end."""

    def __init__(self, n_cores):
        self.n_cores, self.now, self.work, self.last = n_cores, 0.0, 0.0, time.perf_counter()
        self.ends = {}

    def tick(self):
        elapsed = time.perf_counter() - self.last
        self.now, self.work, self.last = self.now + elapsed, self.work + elapsed, self.last + elapsed

    def run(self, work, units, workers, label="", most_by_default=None, turns=None):
        self.tick()
        free, answers = [self.now] * min(workers or self.n_cores, len(units) or 1), []
        self.ends[turns] = np.full(len(units), np.inf)
        for position, unit in enumerate(units):
            self.now = heapq.heappop(free)
            answers.append(work(unit))
            self.tick()
            if turns:
                self.end(turns, position)
            heapq.heappush(free, self.now)
        self.now = max(free)
        return answers

    def wait(self, turns, earlier):
        self.tick()
        self.now = self.ends[turns][earlier].max(initial=self.now)

    def end(self, turns, position):
        self.tick()
        self.ends[turns][position] = min(self.ends[turns][position], self.now)


def share_of_time(job, n_cores):
    """Return the job's time on so many cores, as a share of all its work."""
    users = [
        module
        for name, module in list(sys.modules.items())
        if name.startswith("fastcompare.") and vars(module).get("run") is threads.run
    ]
    with ExitStack() as patches:
        for module in users:
            patches.enter_context(mock.patch.object(module, "run", lambda *a, **k: clock.run(*a, **k)))
        patches.enter_context(mock.patch.object(threads.Turns, "wait", lambda *a: clock.wait(*a)))
        patches.enter_context(mock.patch.object(threads.Turns, "end", lambda *a: clock.end(*a)))
        clock = Clock(n_cores)
        job(n_cores)
        clock.tick()
    return clock.now / clock.work


def on_table(function, make, *arguments, **options):
    table = make(*arguments, np.random.default_rng(0))
    return lambda workers: function(table, workers=workers, **options)


def one_model(n_rows, decimals=None, is_weighted=False):
    y, scores = sweeps.predictions(1, n_rows)
    weights = np.random.default_rng(1).random(n_rows) if is_weighted else None
    scores = scores if decimals is None else scores.round(decimals)
    return sweeps.front_job("", y, scores, None, weights=weights).ours


def jobs():
    """Yield each job's name, and what makes it."""
    sizes = {
        fc.core.pareto_mask: [(10**7, 2), (10**6, 3), (10**7, 3), (10**6, 5), (10**5, 8)],
        fc.core.pareto_layers: [(10**6, 2), (10**7, 2), (10**5, 3), (10**6, 3), (10**5, 5), (10**5, 8)],
    }
    for function, shapes in sizes.items():
        for (n, m), kind in itertools.product(shapes, CLOUDS):
            yield f"{function.__name__}, {n:,} × {m}, {kind}", partial(on_table, function, cloud, kind, n, m)
    for n_rows in (10**6, 10**7):
        name = f"Front of one model's sweep, {n_rows:,} rows"
        yield name, partial(one_model, n_rows)
        yield f"{name}, two decimals", partial(one_model, n_rows, 2)
        yield f"{name}, weighted", partial(one_model, n_rows, is_weighted=True)
    yield "rank_rows, 500 × 10,000", partial(on_table, fc.core.rank_rows, score_rows, "uniform", 500, 10**4)
    for function, n, k in ((fc.compare, 30, 10**5), (fc.compare, 1000, 2000), (fc.shortlist, 30, 3000)):
        yield (
            f"{function.__name__}, {n:,} × {k:,}",
            partial(on_table, function, world, "grid", n, k, better="higher"),
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("-k", default="", metavar="PATTERN", help="only jobs whose name matches")
    pattern = parser.parse_args().k
    print(describe_machine(), end="\n\n")
    print(
        "| Job | One thread | Two threads gain | Serial share | 16 cores gain at most |\n" + "|---" * 5 + "|"
    )
    for name, make in jobs():
        if not re.search(pattern, name):
            continue
        (job := make())(2)  # compiles
        # The two take turns, so that a busy spell on the machine meets both.
        one, two = np.min([[best_seconds(partial(job, n), 0.1) for n in (1, 2)] for _ in range(3)], axis=0)
        if one >= SHORTEST:
            serial, on_16 = (np.median([share_of_time(job, n) for _ in range(3)]) for n in (10**4, 16))
            print(
                f"| {name} | {one * 1e3:,.0f} ms | {one / two:.2f}× | {serial:.0%} | {1 / on_16:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    main()
