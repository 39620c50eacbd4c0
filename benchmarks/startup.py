"""Times whole processes, with an empty cache of compiled code and with a full one."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sweeps import predictions
from benchmarks.timing import describe_machine, timed
from benchmarks.workloads import score_rows

TRIVIAL = "import numba\n\n@numba.njit(cache=True)\ndef add_one(x):\n    return x + 1\n\nadd_one(1)\n"
PEERS = {
    "pareto_mask": "import moocore; answer = moocore.is_nondominated(x, keep_weakly=True)",
    "pareto_layers": "import moocore; answer = moocore.pareto_rank(x)",
    "rank_rows": "import bottleneck; answer = bottleneck.rankdata(x, axis=1)",
}
CALLS = [
    ("pareto_mask", 100, 3),
    ("pareto_mask", 1000, 2),
    ("pareto_mask", 1000, 3),
    ("pareto_mask", 10**6, 3),
    ("pareto_layers", 100, 3),
    ("pareto_layers", 1000, 3),
    ("rank_rows", 30, 10),
    ("rank_rows", 30, 100),
    ("rank_rows", 30, 1000),
]


def process(arguments, cache):
    """Return the seconds and the output of one process. An installed package has bytecode."""
    variables = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_NUM_THREADS": "2", "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *map(str, arguments)]
    return timed(
        lambda: subprocess.check_output(command, env=os.environ | variables, stderr=subprocess.DEVNULL)
    )


def cold_and_warm(arguments, folder, repeats=2):
    """Return the best seconds with an empty cache and with a full one, and the output."""
    runs = []
    for _ in range(repeats):
        cache = tempfile.mkdtemp(dir=folder)
        runs += [process(arguments, cache), process(arguments, cache)]
    seconds, outputs = zip(*runs, strict=True)
    assert len(set(outputs)) == 1
    return min(seconds[::2]), min(seconds[1::2]), outputs[0]


def program(n, m, call):
    table = f"import numpy as np; x = np.random.default_rng(0).random(({n}, {m}))"
    return ["-c", f"{table}; {call}; print(np.arange(answer.size) @ answer.ravel().astype(float))"]


def commands(folder):
    rng = np.random.default_rng(0)
    for n, k in ((14, 4), (30, 8)):  # the first is enumerated, and the second resampled
        path = folder / f"scores-{n}.csv"
        pd.DataFrame(score_rows("accuracy", n, k, rng)).add_prefix("model ").to_csv(
            path, index_label="dataset"
        )
        for command in ("compare", "shortlist"):
            yield f"{command}, {n} × {k}", [command, path, "--better", "higher"]
    for n in (50, 1000):
        path = folder / f"models-{n}.csv"
        pd.DataFrame(rng.random((n, 2)), columns=["auc", "seconds"]).rename("m{}".format).to_csv(
            path, index_label="model"
        )
        yield f"pareto, {n:,} rows", ["pareto", path, "--higher", "auc", "--lower", "seconds"]
    y, scores = predictions(2, 1000)
    pd.DataFrame({"y": y, "forest": scores[0], "linear": scores[1]}).to_csv(
        folder / "scored.csv", index=False
    )
    yield (
        "sweep, 1,000 rows",
        ["sweep", folder / "scored.csv", "--label", "y", "--higher", "precision,recall"],
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("-k", default="", metavar="PATTERN", help="only jobs whose name matches")
    pattern = parser.parse_args().k
    print(describe_machine(), end="\n\n")
    print("| Process | First run | Later runs | Peer | First run ÷ a trivial Numba function's later runs |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (trivial := folder / "trivial.py").write_text(TRIVIAL)
        floor = cold_and_warm([trivial], folder)[1]
        print(f"| A trivial Numba function | | {floor:.2f} s | | |")
        for function, n, m in CALLS:
            if re.search(pattern, label := f"{function}, {n:,} × {m:,}"):
                ours = program(n, m, f"from fastcompare import core; answer = core.{function}(x)")
                cold, warm, answer = cold_and_warm(ours, folder)
                *peer, expected = cold_and_warm(program(n, m, PEERS[function]), folder, 1)
                assert answer == expected, label
                print(f"| {label} | {cold:.2f} s | {warm:.2f} s | {min(peer):.2f} s | {cold / floor:.1f} |")
        for command, arguments in commands(folder):
            if re.search(pattern, label := f"fastcompare {command}"):
                cold, warm, _ = cold_and_warm(["-m", "fastcompare", *arguments], folder)
                print(f"| {label} | {cold:.2f} s | {warm:.2f} s | | |")


if __name__ == "__main__":
    main()
