"""The commands `portfolio` and `importance`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import fastcompare
from fastcompare._cli.options import Files, Reading, Text, Texts, flag, given, named_texts
from fastcompare._cli.output import Output
from fastcompare._cli.ranking import Better, Scores, read_labelled
from fastcompare._errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fastcompare._cli.delivery import Answer

_GRID = "The grid"

RowKind = Annotated[Text, flag(_GRID, "folds, if the rows are folds of one dataset.", "KIND")]
Workers = Annotated[int | None, flag(_GRID, "The most threads to use.", "N")]


@dataclass(frozen=True)
class _RankedScores(Scores):
    """A portfolio always goes by ranks, so it has no `--on`."""

    on: ClassVar[None] = None  # type: ignore[misc]


def portfolio(
    files: Files,
    better: Better,
    scores: _RankedScores,
    output: Output,
    reading: Reading,
    size: Annotated[int | None, flag(_GRID, "How many candidates to choose (8).", "N")] = None,
    rows: RowKind = None,
    workers: Workers = None,
) -> None:
    """Choose the few candidates to try, in order, on a new dataset.

    FILE is as for compare.
    """
    from fastcompare._cli.delivery import deliver

    def work() -> "Answer":
        table, options = read_labelled(files, reading, scores, better)
        return fastcompare.portfolio(table, **given(size=size, rows=rows, workers=workers), **options), {}

    deliver(work, output, files)


def importance(
    files: Files,
    better: Better,
    scores: Scores,
    output: Output,
    reading: Reading,
    settings: Annotated[
        Texts, flag(_GRID, "The columns of settings. By default, family, param_* and params_*.", "COLUMN")
    ] = None,
    settings_file: Annotated[
        Text, flag(_GRID, "A table of settings, whose first column names the candidates.", "FILE")
    ] = None,
    ranges: Annotated[
        Texts, flag(_GRID, "A setting's range, as depth=1:10 or rate=1e-5:0.1:log.", "NAME=RANGE")
    ] = None,
    alpha: Annotated[float | None, flag(_GRID, "One minus the level of the intervals (0.05).", "P")] = None,
    rows: RowKind = None,
    workers: Workers = None,
) -> None:
    """Find the hyperparameters that matter, and the good range of each.

    FILE is as for compare. One dataset is enough.
    """
    from fastcompare._cli.delivery import deliver

    def work() -> "Answer":
        table, options = read_labelled(files, reading, scores, better)
        options |= given(settings=read_settings(settings, settings_file), alpha=alpha, rows=rows)
        return fastcompare.importance(table, ranges=_read_ranges(ranges), workers=workers, **options), {}

    deliver(work, output, [*files, settings_file] if settings_file else files)


def _read_ranges(texts: Texts) -> dict[str, list[float | str]]:
    def number_or_word(text: str) -> float | str:
        try:
            return float(text)
        except ValueError:
            return text

    ranges = named_texts(texts, "ranges", "rate=1e-5:0.1:log")
    return {name: [number_or_word(part) for part in text.split(":")] for name, text in ranges.items()}


def read_settings(columns: Texts, file: Text) -> "pd.DataFrame | Texts":
    """Return the keyword `settings`: columns of the scores, or a file's columns by candidate."""
    from fastcompare._files.read import open_table
    from fastcompare._names import match_columns

    if file is None:
        return columns
    if file == "-":
        raise InputError("--settings-file takes a file, not standard input.", "bad-option")
    names = open_table(file).frame.columns[0]
    frame = open_table(file, text=[names]).frame.set_index(names)  # "1.10" is not the candidate "1.1"
    return frame[match_columns(frame.columns, columns, "settings")] if columns else frame
