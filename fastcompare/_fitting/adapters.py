"""Turns a finished search from scikit-learn or Optuna into a table that the comparisons read."""

import ast
import copy
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcompare._errors import InputError, option
from fastcompare._files.read import open_table
from fastcompare._fitting.naming import (
    cell,
    parameter_columns,
    setting_column,
    setting_labels,
    shorten_keys,
    unique,
)
from fastcompare._scores.declared import RACE_COLUMN, SETTING_COLUMN, SPACE_COLUMN, declare

_COLUMNS = {"candidate", "dataset", "fold", "trial", "state", "error", "test_fraction", SETTING_COLUMN}
_COLUMNS |= {"fit_time", "score_time", "duration", SPACE_COLUMN}


def from_sklearn(search: Any) -> pd.DataFrame:
    """Return a scikit-learn search's scores, with a row per candidate and fold.

    Parameters
    ----------
    search : fitted search, dict, DataFrame or path
        A `GridSearchCV`, `RandomizedSearchCV` or halving search, or its `cv_results_`, which may be in a
        file. Give the search itself where you can: it also knows its estimator, its scorer's name, its
        `error_score` and how large its test sets were.

    Returns
    -------
    pandas.DataFrame
        `candidate`, `fold`, a column per scorer, `fit_time` and `score_time` (the candidate's means, in
        seconds), `error`, the search's `param_*` columns, `setting`, and `test_fraction` where the splitter
        tells it. Scores are as scikit-learn gives them: higher is better, "neg_log_loss" included.
        `attrs["better"]` holds the directions. A failed fit has no score, so `pareto` leaves its candidate
        out and says so.

    Examples
    --------
    >>> import fastcompare as fc
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2]})
    >>> table = fc.from_sklearn(search.fit(*load_iris(return_X_y=True)))
    >>> fc.shortlist(table, better="higher", rows="folds").best
    'max_depth=2'
    """
    given = f"This {type(search).__name__}"
    if isinstance(search, str | PathLike):
        given, search = f"The file {search}", open_table(search).frame
    # From scikit-learn 1.10, a halving search's cv_results_ holds only its last stage.
    results = getattr(search, "all_cv_results_", None) or getattr(search, "cv_results_", search)
    keys = list(results) if isinstance(results, Mapping | pd.DataFrame) else []
    scorers = [match[1] for key in keys if (match := re.fullmatch("split0_test_(.+)", str(key)))]
    if not scorers:
        raise InputError(
            f"{given} holds no scores by fold. Give a fitted search, or its cv_results_.", "bad-shape"
        )
    n_folds = sum(bool(re.fullmatch(rf"split\d+_test_{re.escape(scorers[0])}", str(key))) for key in keys)
    settings, are_exact = _settings(results)
    # A halving search scores a setting again on more data, and those scores are not to be pooled.
    stages = {key: np.asarray(results[key]) for key in ("iter", "n_resources") if key in keys}
    named = [s | {"iter": stages["iter"][i]} for i, s in enumerate(settings)] if stages else settings
    labels = setting_labels(shorten_keys(named))
    if "params" in keys and not any(labels) and not are_exact:
        labels = list(map(str, results["params"]))
    names = unique(label or "default" for label in labels)

    table = pd.DataFrame({"candidate": names}).merge(pd.DataFrame({"fold": range(n_folds)}), how="cross")
    scoring = getattr(search, "scoring", None)
    columns = [scoring] if isinstance(scoring, str) else [_free(scorer) for scorer in scorers]
    for scorer, column in zip(scorers, columns, strict=True):
        folds = [np.asarray(results[f"split{fold}_test_{scorer}"], dtype=float) for fold in range(n_folds)]
        scores = np.column_stack(folds)
        table[column] = np.where(_are_error_scores(scores, scorer, search, results), np.nan, scores).ravel()
    better = dict.fromkeys(columns, "higher")
    failed = table[columns].isna()
    for column in ("fit_time", "score_time"):
        if f"mean_{column}" in keys:  # a fit that failed was quick, and must not win on that
            times = pd.Series(np.repeat(np.asarray(results[f"mean_{column}"]), n_folds))
            table[column], better[column] = times.mask(failed.all(axis=1)), "lower"
    if fraction := _test_fraction(getattr(search, "cv", "unknown"), n_folds):
        table["test_fraction"] = fraction
    table["error"] = pd.Series("The fit or its scoring failed", table.index, "string").where(
        failed.any(axis=1)
    )
    described = parameter_columns([{key: cell(value) for key, value in s.items()} for s in settings])
    if are_exact:
        described[SETTING_COLUMN] = setting_column([(s, _configured(search, s)) for s in settings])
    table = table.join(described.assign(**stages).iloc[table.index // n_folds].reset_index(drop=True))
    if RACE_COLUMN in keys:  # a race's gaps are folds that it spared, and no failures
        table[RACE_COLUMN] = np.repeat(np.asarray(results[RACE_COLUMN], float), n_folds)
        is_empty = failed.all(axis=1)
        is_spared = table[RACE_COLUMN].notna() | is_empty.groupby(table["fold"]).transform("all")
        table = table[~(is_empty & is_spared)].reset_index(drop=True)
    return declare(table, better=better)


def _are_error_scores(
    scores: NDArray[np.float64], scorer: str, search: Any, results: Any
) -> NDArray[np.bool_]:
    """Mark the scores that only stand in for a failure, as under `error_score=0`, where that can be told."""
    failed = np.zeros(scores.shape, bool)
    if "mean_score_time" in results:  # a fit that failed is never scored
        is_unscored = np.asarray(results["mean_score_time"]) == 0
        is_constant = (scores == scores[:, :1]).all(axis=1) | np.isnan(scores).all(axis=1)
        if is_constant[is_unscored].all() and not is_unscored.all():  # else the times were rounded
            failed[is_unscored] = True
    stand_in, scorers = getattr(search, "error_score", np.nan), getattr(search, "scorer_", None)
    function = scorers.get(scorer) if isinstance(scorers, Mapping) else scorers
    if stand_in == 0 and getattr(function, "_sign", 1) < 0:
        return failed | ((scores == 0) & ~np.signbit(scores))  # a loss that is truly 0 was negated, to -0.0
    return failed if isinstance(stand_in, str) or abs(stand_in) <= 1 else failed | (scores == stand_in)


def _configured(search: Any, setting: dict[str, Any]) -> Any:
    if not hasattr(search, "cv_results_"):
        return None
    from sklearn.base import clone

    return clone(search.estimator).set_params(**clone(setting, safe=False))


def _free(name: str) -> str:
    """Keep a user's name for a score from replacing one of the table's own columns."""
    return f"{name}_value" if name in _COLUMNS else name


def _settings(results: Any) -> tuple[list[dict[str, Any]], bool]:
    """Return the settings, and whether they are the search's own values, which a file may not keep."""
    with suppress(KeyError, SyntaxError, ValueError):
        settings = [ast.literal_eval(s) if isinstance(s, str) else s for s in results["params"]]
        if all(isinstance(setting, Mapping) for setting in settings):
            return [copy.deepcopy(dict(setting)) for setting in settings], True
    table = pd.DataFrame(results).filter(regex="^param_")
    rows = (row.dropna().items() for _, row in table.astype(object).iterrows())
    return [{key.removeprefix("param_"): value for key, value in row} for row in rows], False


def _test_fraction(cv: Any, n_folds: int) -> float | None:
    """Return the share of a split's rows that are test rows, where the splitter alone tells it."""
    kind = type(cv).__name__
    if cv is None or isinstance(cv, int | np.integer) or kind.endswith("KFold") or "LeaveOne" in kind:
        return getattr(cv, "n_repeats", 1) / n_folds
    if kind == "TimeSeriesSplit" and not (cv.test_size or cv.max_train_size):
        return float(np.mean(1 / np.arange(2, n_folds + 2)))
    if isinstance(cv, Sequence) and not isinstance(cv, str) and np.asarray(cv[0][0]).dtype != bool:
        return float(np.mean([len(test) / (len(train) + len(test)) for train, test in cv]))
    if kind.endswith("ShuffleSplit"):
        test, train = cv.test_size, cv.train_size
        if test is None and train is None:
            return 0.2 if kind == "GroupShuffleSplit" else 0.1
        if type(test) is type(train):
            return float(test / (test + train))
        if test is None or train is None:
            return test if isinstance(test, float) else 1 - train if isinstance(train, float) else None
    return None


def from_optuna(study: Any, *, names: Sequence[str] | None = None, folds: str | None = None) -> pd.DataFrame:
    """Return an Optuna study's trials, a row each.

    Parameters
    ----------
    study : optuna.Study
        A study with any number of objectives.
    names : list of str, optional
        A name for each objective. The default is the study's metric names, else "value", or "value_0",
        "value_1" and so on.
    folds : str, optional
        The user attribute in which each trial keeps a list of its first objective's values, fold by fold.
        The table then has a row per trial and fold, which `shortlist(rows="folds")` reads.

    Returns
    -------
    pandas.DataFrame
        `candidate`, `trial`, the objectives, `duration` in seconds, `state`, `error`, `param_*`, `user_*`,
        `setting`, and `search_space`, which holds the trial's ranges as JSON, for `importance`.
        `attrs["better"]` holds the directions, so `pareto(table, table.attrs["better"])` is the study's
        front. A trial that was pruned, failed, is unfinished or breaks a constraint has no objective values,
        and `error` says why: a pruned trial's last value is not a result.

    Examples
    --------
    >>> import fastcompare as fc
    >>> import optuna
    >>> study = optuna.create_study(direction="maximize")
    >>> for value in (0.7, 0.9):
    ...     study.add_trial(optuna.trial.create_trial(value=value))
    >>> fc.from_optuna(study, names=["auc"])[["candidate", "auc"]].values.tolist()
    [['trial 0', 0.7], ['trial 1', 0.9]]
    """
    if not hasattr(study, "directions"):
        raise InputError(
            f"This {type(study).__name__} is not an Optuna study. Give the study itself.", "bad-shape"
        )
    trials, n_objectives = study.get_trials(deepcopy=False), len(study.directions)
    if not trials:
        raise InputError("The study has no trials. Run its optimize method first.", "too-few")
    default = ["value"] if n_objectives == 1 else [f"value_{i}" for i in range(n_objectives)]
    names = [names] if isinstance(names, str) else names or study.metric_names or default
    objectives = [_free(name) for name in names]
    if not len(objectives) == len(set(objectives)) == n_objectives:
        raise InputError(
            f"{option('names')} needs a different name for each of {n_objectives} objectives.", "bad-option"
        )
    is_constrained = any("constraints" in trial.system_attrs for trial in trials)
    errors = [_why_unusable(trial, is_constrained) for trial in trials]
    table = pd.DataFrame(
        {
            "candidate": f"trial {trial.number}",
            "trial": trial.number,
            **{name: np.nan if error else trial.values[i] for i, name in enumerate(objectives)},
            "duration": trial.duration.total_seconds() if trial.duration else np.nan,
            "state": trial.state.name.lower(),
            "error": error,
        }
        for trial, error in zip(trials, errors, strict=True)
    ).astype({"error": "string"})
    params = [{key: cell(value) for key, value in trial.params.items()} for trial in trials]
    noted = [{key: cell(value) for key, value in t.user_attrs.items() if key != folds} for t in trials]
    table = table.join(parameter_columns(params)).join(parameter_columns(noted, "user_"))
    table[SETTING_COLUMN] = setting_column([(dict(trial.params), None) for trial in trials])
    table[SPACE_COLUMN] = [_search_space(trial.distributions) for trial in trials]
    if folds is not None:
        table = _by_fold(table, trials, folds, objectives[0])
    directions = ["higher" if direction.name == "MAXIMIZE" else "lower" for direction in study.directions]
    return declare(table, better=dict(zip(objectives, directions, strict=True)))


def _search_space(distributions: Mapping[str, Any]) -> str:
    """Write each distribution of numbers as the option `ranges` of `importance` takes it."""
    ranges = {}
    for name, drawn in sorted(distributions.items()):
        if hasattr(drawn, "low"):
            extras = drawn.step, "log" if drawn.log else None
            ranges[f"param_{name}"] = [drawn.low, drawn.high, *filter(None, extras)]
    return json.dumps(ranges, default=float)


def _why_unusable(trial: Any, is_constrained: bool) -> str | None:
    state = trial.state.name
    if state != "COMPLETE":
        return {"PRUNED": "Pruned", "FAIL": "Failed"}.get(state, "Not finished")
    if hasattr(trial, "constraints"):
        limits = trial.constraints.values()
    elif (limits := trial.system_attrs.get("constraints")) is None:  # before Optuna 5
        return "Has no constraint values, unlike other trials" if is_constrained else None
    return None if all(x <= 0 for x in limits) else f"Breaks a constraint, with values {trial.values}"


def _by_fold(table: pd.DataFrame, trials: Sequence[Any], folds: str, objective: str) -> pd.DataFrame:
    usable = table["error"].isna().to_numpy()
    lists = [trial.user_attrs.get(folds) for trial, ok in zip(trials, usable, strict=True) if ok]
    if not all(np.ndim(values) == 1 for values in lists) or len({len(values) for values in lists}) != 1:
        raise InputError(
            f"{option('folds', folds)} needs every complete trial to have kept as many scores as the others, "
            f'with trial.set_user_attr("{folds}", list(scores)).',
            "bad-shape",
        )
    scores = np.full((len(table), len(lists[0])), np.nan)
    scores[usable] = lists
    table = table.iloc[np.repeat(range(len(table)), scores.shape[1])].reset_index(drop=True)
    table.insert(2, "fold", table.index % scores.shape[1])
    return table.assign(**{objective: scores.ravel()})
