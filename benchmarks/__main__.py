"""Prints the speed ratios against each peer, as a Markdown table."""

import argparse
import re
from importlib import import_module

from benchmarks.timing import describe_machine, measure

SUITES = (
    "ranks",
    "toolbox",
    "shortlist",
    "fronts",
    "survival",
    "tables",
    "sweeps",
    "reading",
    "writing",
)
ON_REQUEST = ("leaderboard", "related", "rank_shapes", "front_shapes")
COLUMNS = ("Job", "Peer", "Peer's time", "Our time", "1 thread", "2 threads", "Target", "Reads")


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def multiple(ratio):
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×"


def table_row(job, timing):
    ratio = timing.peer / timing.two_threads
    target = "" if job.target is None else f"{job.target:g}×" + " (missed)" * (ratio < job.target)
    return (
        job.name,
        job.peer_name,
        duration(timing.peer),
        duration(timing.two_threads),
        multiple(timing.peer / timing.one_thread),
        multiple(ratio),
        target,
        "" if timing.read is None else multiple(timing.two_threads / timing.read),
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of: {', '.join(SUITES + ON_REQUEST)}")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only jobs whose name matches")
    args = parser.parse_args()
    print(describe_machine(), end="\n\n")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for suite in args.suites:
        for job in import_module(f"benchmarks.{suite}").jobs():
            if re.search(args.k, job.name):
                print("|", " | ".join(table_row(job, measure(job))), "|", flush=True)


if __name__ == "__main__":
    main()
