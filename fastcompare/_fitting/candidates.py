"""Turns estimators, their settings and feature sets into seeded candidates with readable, unique names."""

import copy
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.pipeline import Pipeline

from fastcompare._errors import InputError, listed, option
from fastcompare._fitting.naming import parameter_columns, setting_labels, shorten_keys, unique
from fastcompare._fitting.outcome import InputTypeError
from fastcompare._scores.models import GridModels
from fastcompare._stats.checks import Seed, unit_seeds

FeatureSets: TypeAlias = Mapping[str, Collection[Hashable]]

MOST_CANDIDATES = 10**6
_FRAMES = {"pandas", "polars"}


@dataclass(frozen=True)
class Candidate:
    """One estimator with one setting. `params` is for `set_params`, and `cells` for a table."""

    name: str
    family: str
    params: dict[str, Any]
    cells: dict[str, Any]
    estimator: Any
    feature_set: str | None = None

    @property
    def model(self) -> tuple[str, str | None]:
        """What the settings of one model on one feature set share."""
        return self.family, self.feature_set


def sklearn_seed(rng: Seed) -> int:
    """Return a `random_state` for the estimators and splitters that have none."""
    return int(unit_seeds(rng, 1)[0]) % 2**32


def expand(models: Any, seed: int) -> list[Candidate]:
    """Return an unfitted estimator for each setting of each model."""
    candidates: list[Candidate] = []
    for name, estimator, grid, n_draws in _families(models):
        try:
            _check_unambiguous(grid, estimator.get_params())
            chosen = copy.deepcopy(_settings(grid, seed, n_draws, MOST_CANDIDATES - len(candidates)))
            template = copy.deepcopy(clone(estimator))  # a frozen step is its own clone
            estimators = [_configured(template, setting, seed) for setting in chosen]
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise InputTypeError(
                f'The model "{_family(name, estimator)}" or its grid cannot be used: {error}', "bad-option"
            ) from error
        cells = shorten_keys(chosen)
        families = [_family(name, configured) for configured in estimators]  # a grid may swap the last step
        names = [
            f"{family} {label}".strip() for family, label in zip(families, setting_labels(cells), strict=True)
        ]
        candidates += map(Candidate, names, families, chosen, cells, estimators)
    if not candidates:
        raise InputError(
            'There are no models. Give {"name": estimator} or {"name": (estimator, grid)}.', "too-few"
        )
    return _with_unique_names(candidates)


def _with_unique_names(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Number the candidates whose names repeat."""
    names = unique(candidate.name for candidate in candidates)
    return [c if c.name == name else replace(c, name=name) for name, c in zip(names, candidates, strict=True)]


def grid_models(candidates: Sequence[Candidate]) -> GridModels:
    """Return what a result needs to give back a winner's parameters and estimator."""
    return GridModels({c.name: [(c.params, c.estimator)] for c in candidates})


def candidate_columns(candidates: Sequence[Candidate]) -> pd.DataFrame:
    """Return `family`, any `feature_set`, and `param_*`, with a row for each candidate."""
    table = pd.DataFrame({"family": [candidate.family for candidate in candidates]})
    if any(candidate.feature_set is not None for candidate in candidates):
        table["feature_set"] = [candidate.feature_set for candidate in candidates]
    return table.join(parameter_columns([candidate.cells for candidate in candidates]))


def _family(name: Any, estimator: Any) -> str:
    last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    return type(last).__name__ if name is None else str(name)


def _families(models: Any) -> list[tuple[Any, Any, Any, Any]]:
    if isinstance(models, Mapping):
        named = list(models.items())
    else:
        several = isinstance(models, list | tuple) and not _has_grid(models)
        named = [(None, model) for model in (models if several else [models])]
    families = []
    for name, model in named:
        estimator, grid, n_draws = (*model, None)[:3] if _has_grid(model) else (model, {}, None)
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise InputError(
                f"{estimator!r} is not an estimator. Give models such as "
                '{"tree": DecisionTreeClassifier()} or {"tree": (DecisionTreeClassifier(), grid)}.',
                "bad-option",
            )
        families.append((name, estimator, grid, n_draws))
    return families


def _has_grid(model: Any) -> bool:
    return (
        isinstance(model, tuple | list)
        and len(model) in (2, 3)
        and isinstance(model[1], Mapping | list | ParameterGrid | ParameterSampler)
    )


def _configured(estimator: Any, setting: dict[str, Any], seed: int) -> Any:
    """Seeding makes a cached fit, a repeated one and a pick's classifier the same model."""
    model = clone(estimator)
    if setting:
        model.set_params(**clone(setting, safe=False))
    for key, value in model.get_params().items():
        if key.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{key: seed})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", seed) is None:
            value.random_state = seed
    return model


def _settings(grid: Any, seed: int, n_draws: Any, room: int) -> list[dict[str, Any]]:
    """Return the settings, at most `room` of them. A ValueError or a TypeError says what is wrong."""
    if isinstance(grid, ParameterGrid | ParameterSampler):
        return list(_within(grid, room))
    parts = [grid] if isinstance(grid, Mapping) else list(grid)
    if not all(isinstance(part, Mapping) for part in parts):
        raise TypeError('a grid is a dict such as {"C": [0.1, 1]}, or a list of dicts')
    values = [value for part in parts for value in part.values()]
    is_random = any(hasattr(value, "rvs") for value in values)
    if n_draws is not None:
        if isinstance(n_draws, bool) or not isinstance(n_draws, Integral) or n_draws < 1:
            raise ValueError(f"{n_draws!r} is not a number of draws. Give 1 or more")
        n_draws = n_draws if is_random else min(int(n_draws), len(ParameterGrid(parts)))
        draws = _within(ParameterSampler(parts, n_draws, random_state=seed), room)
        return list({_identity(draw): draw for draw in draws}.values())
    if is_random:
        raise ValueError("distributions need a number of draws, as in (estimator, distributions, 50)")
    if isinstance(grid, Mapping) or all(map(_is_several, values)):
        return list(_within(ParameterGrid(parts), room))
    return [dict(part) for part in _within(parts, room)]


def _check_unambiguous(grid: Any, defaults: Mapping[str, Any]) -> None:
    """Refuse [{"hidden_layer_sizes": (10, 5)}], which is one setting as a list and two as a grid."""
    if not isinstance(grid, list | tuple) or not all(isinstance(part, Mapping) for part in grid):
        return
    entries = [entry for part in grid for entry in part.items()]
    if all(_is_several(value) for _, value in entries):
        for key, value in entries:
            is_flat = isinstance(value, tuple) and not any(map(_is_several, value))
            if is_flat and _is_several(defaults.get(key)):
                raise ValueError(
                    f"{key}={value!r} may be one value or several. "
                    f"Write {[value]!r} for one, or {list(value)!r} for several"
                )


def _is_several(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)


def _within(settings: Any, room: int) -> Any:
    if len(settings) > room:
        raise ValueError(f"it takes the grid past {MOST_CANDIDATES:,} candidates. Draw some of them instead")
    return settings


def _identity(setting: Mapping[str, Any]) -> tuple[Any, ...]:
    """A draw that repeats another would only be fitted twice."""
    return tuple((key, repr(value) if np.isscalar(value) else id(value)) for key, value in setting.items())


def with_feature_sets(
    candidates: list[Candidate], feature_sets: FeatureSets | None, tables: Mapping[str, Any]
) -> list[Candidate]:
    """Return each candidate behind a selector of each set of columns.

    `tables` holds every X, by its name in a message.
    """
    if feature_sets is None:
        return candidates
    if not isinstance(feature_sets, Mapping) or not feature_sets:
        raise InputError(f'{option("feature_sets")} takes {{"name": [columns]}}.', "bad-option")
    if len(candidates) * len(feature_sets) > MOST_CANDIDATES:
        raise InputError(
            f"{option('feature_sets')} takes the grid past {MOST_CANDIDATES:,} candidates.", "too-large"
        )
    crossed = []
    for name, columns in feature_sets.items():
        selector = _selector(str(name), columns, tables)
        crossed += [
            replace(
                candidate,
                name=f"{candidate.name} ({name})",
                estimator=Pipeline([("features", selector), ("model", candidate.estimator)]),
                feature_set=str(name),
            )
            for candidate in candidates
        ]
    return _with_unique_names(crossed)


def column_names(X: Any) -> Sequence[Hashable]:
    """Return a frame's column names, or else the positions."""
    if hasattr(X, "columns"):
        return list(X.columns)
    shape = X.shape if hasattr(X, "shape") else np.shape(X[:1])
    return range(shape[1] if len(shape) > 1 else 1)


def _selector(name: str, given: Any, tables: Mapping[str, Any]) -> ColumnTransformer:
    if isinstance(given, str) or not isinstance(given, Collection) or not len(given):
        raise InputError(f'The feature set "{name}" needs a list of columns.', "bad-option")
    columns = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if any(isinstance(column, bool | np.bool_) for column in columns):
        raise InputError(
            f'The feature set "{name}" needs the names or positions of columns, not a mask.', "bad-option"
        )
    if (repeated := Counter(columns).most_common(1)[0])[1] > 1:
        raise InputError(f'The feature set "{name}" has the column "{repeated[0]}" twice.', "repeated-name")
    selections = [_selection(name, columns, X, where) for where, X in tables.items()]
    kinds = {type(X).__module__.partition(".")[0] for X in tables.values()}
    if any(selection != selections[0] for selection in selections) or (len(kinds) > 1 and kinds & _FRAMES):
        raise InputError(
            f"{option('feature_sets')} needs every X to be of one kind, with the same columns.", "bad-shape"
        )
    selector = ColumnTransformer(
        [("kept", "passthrough", selections[0])], sparse_threshold=1.0, verbose_feature_names_out=False
    )
    # A frame stays one, so that the model's own steps find its columns by name and type.
    return selector.set_output(transform=kinds.pop()) if kinds & _FRAMES else selector


def _selection(name: str, columns: list[Any], X: Any, where: str) -> list[Any]:
    """To scikit-learn a number is a position, even where columns are named by numbers."""
    known = column_names(X)
    has_text_names = all(isinstance(column, str) for column in known)
    if has_text_names and all(isinstance(c, Integral) and 0 <= int(c) < len(known) for c in columns):
        return [known[column] for column in columns]
    if absent := [f'"{column}"' for column in columns if column not in known]:
        raise InputError(
            f'The feature set "{name}" has {listed(absent, len(absent))}, but the columns of {where} are '
            f"{listed(known, len(known))}.",
            "unknown-name",
        )
    return list(map(str, columns)) if has_text_names else [known.index(column) for column in columns]
