"""What a table from `score_grid`, `from_sklearn`, `from_optuna` or a race says about itself.

The directions are in `attrs["better"]`. All else is in its columns.
"""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from fastcompare._errors import InputError
from fastcompare._scores.models import NO_MODELS, GridModels, Setting, check_one_model
from fastcompare._scores.rows import members, sorted_codes

RACE_COLUMN = "dropped_after"
SETTING_COLUMN = "setting"
SPACE_COLUMN = "search_space"

_COSTS = ("fit_time", "predict_time", "score_time", "n_variables", "seconds")
_NEGATED = re.compile(r"((mean|split\d+)_)?((test|train)_)?neg_.+")
_MOST_EXAMINED = 200  # rows and columns, in the search for negated losses


@dataclass(frozen=True)
class Declared:
    """Each objective's direction, those of them that score predictions, and whether a race chose the rows."""

    better: Mapping[Hashable, str] = field(default_factory=dict)
    scores: tuple[Hashable, ...] = ()
    raced: bool = False
    models: GridModels = NO_MODELS

    def check_direction(self, column: Hashable, better: str) -> None:
        """Refuse a direction opposite to the one that the table records for that column."""
        recorded = self.better.get(column, better)
        if recorded != better:
            raise InputError(
                f'{recorded.capitalize()} is better for "{column}" in this table, but "{better}" was given. '
                f'Use "{recorded}"; or, if you have changed the column, give it a new name.',
                "wrong-direction",
            )


def declare(frame: pd.DataFrame, *, better: Mapping[str, str]) -> pd.DataFrame:
    """Record the direction of a long table's scores and then of its costs. Return the table."""
    frame.attrs["better"] = dict(better)
    return frame


def declared(frame: pd.DataFrame) -> Declared:
    """Return what a frame says about the rows and columns that it still has."""
    raced, models = RACE_COLUMN in frame.columns, NO_MODELS
    if _has_settings(frame) and "candidate" in frame.columns:
        models = GridModels.of_rows(frame["candidate"].tolist(), frame[SETTING_COLUMN].tolist())
        _check_no_model_hides_another(frame)
    better = frame.attrs.get("better")
    if not isinstance(better, Mapping):
        return Declared(dict.fromkeys(_negated_losses(frame), "higher"), (), raced, models)
    directions = {name: way for name, way in better.items() if name in frame and way in ("higher", "lower")}
    costs = [name for name in list(better)[1:] if name in _COSTS]  # the first is a score, whatever its name
    return Declared(directions, tuple(name for name in directions if name not in costs), raced, models)


def _check_no_model_hides_another(frame: pd.DataFrame) -> None:
    """Refuse rows of different models that nothing but their scores tells apart, as after `pd.concat`."""
    floats = frame.select_dtypes("float").columns
    measured = {*frame.attrs.get("better", floats), *_COSTS, "error", "test_fraction", SETTING_COLUMN}
    labels = [name for name in frame.columns if name not in measured and not str(name).startswith("param_")]
    codes = sorted_codes(frame, labels)
    if codes.max() == len(frame) - 1:
        return
    names, cells = frame["candidate"].to_numpy(), frame[SETTING_COLUMN].to_numpy()
    clashes = {
        (names[rows[0]], frozenset(map(id, cells[rows]))): cells[rows]
        for rows in members(codes)
        if len(rows) > 1
    }
    for (name, _), settings in clashes.items():
        models = [cell.model for cell in settings if isinstance(cell, Setting)]
        check_one_model(name, models, ' If they are reruns with other seeds, number them in a column "run".')


def without_bookkeeping(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame without the column that carries a grid's models."""
    return frame.drop(columns=SETTING_COLUMN) if _has_settings(frame) else frame


def is_negated_loss(name: object) -> bool:
    """Say whether a name is scikit-learn's for a loss that it has negated, so that higher is better."""
    return bool(_NEGATED.fullmatch(str(name)))


def _has_settings(frame: pd.DataFrame) -> bool:
    cells = frame.get(SETTING_COLUMN)
    return isinstance(cells, pd.Series) and cells.dtype == object and Setting in map(type, cells.to_numpy())


def _negated_losses(frame: pd.DataFrame) -> list[Hashable]:
    named = [(j, name) for j, name in enumerate(frame.columns[:_MOST_EXAMINED]) if is_negated_loss(name)]
    starts = {name: frame.iloc[:_MOST_EXAMINED, j] for j, name in named}
    return [name for name, cells in starts.items() if cells.dtype.kind == "f" and cells.max() <= 0]
