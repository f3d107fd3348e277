"""Split a data source into training, validation and test rows."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelscale.data.classes import convert_classes, infer_class_dtype, remove_missing_labels
from kernelscale.data.columns import Column
from kernelscale.data.conversion import apply_schema
from kernelscale.data.files import FilePath, prefix_errors_with_path, read_contents
from kernelscale.data.labels import ColumnKey, find_dropped_indices, find_label_index
from kernelscale.data.levels import check_last_cell, match_classes
from kernelscale.data.numerals import EXPORTED_MISSING_MARKERS, is_missing_marker
from kernelscale.data.table import FileContents, Table
from kernelscale.data.tasks import TASKS, Task, get_label_error, infer_task
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError

MIN_ROWS = 20
HOLDOUT_FRACTION = 0.2
# Larger holdout sets cost time and barely reduce the confidence interval width.
MAX_VALIDATION_ROWS, MAX_TEST_ROWS = 20_000, 50_000
REGRESSION_STRATUM_COUNT = 10


@dataclass(frozen=True)
class Rows:
    """Unprepared features, and labels of shape (n_rows,).

    `y` is float64 for regression. Classes are int64, bool, or `str` in an object array.
    """

    X: Table
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | np.ndarray) -> Rows:
        return Rows(self.X[rows], self.y[rows])


@dataclass(frozen=True)
class Split:
    """`labelled` holds every labelled row of the data file: `train`, `validation`, then `test` unless it was
    given. Each of its prefixes is stratified, by class or by decile, and starts with one row of each stratum.

    Dropped columns remain in the tables, listed in `X.schema.dropped_indices`; `Preparation` ignores them.
    """

    train: Rows
    validation: Rows
    test: Rows
    labelled: Rows
    task: Task
    format: str
    label: str | None
    has_header: bool
    has_predefined_test: bool
    title_line_count: int
    unlabelled_row_count: int


def read_split(
    data: FilePath,
    *,
    test: FilePath | None = None,
    label: ColumnKey | None = None,
    task: Task | None = None,
    drop: Iterable[ColumnKey] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Split:
    """Read a file or a named data set, and split it deterministically.

    `label` and the items of `drop` are column names or 1-based positions. `task` is inferred from the label
    by default. `encoding` and `sheet` are those of `read_table`, and apply to `test` too.
    """
    if task not in (None, *TASKS):
        raise UserError(f"task must be {' or '.join(TASKS)}, not {task!r}.")
    contents = read_contents(data, encoding=encoding, sheet=sheet)
    train_row_count = contents.train_row_count
    with prefix_errors_with_path(data):
        _check_truncation(contents.table)
        label_index = _select_label_index(contents, label, task)
        label_name = None if label_index is None else contents.table.get_column_name(label_index)
        contents = replace(contents, table=_mark_dropped_columns(contents.table, drop, label_index))
        features, labels = _separate_labels(contents, label_index)
        features.check_column_types()
        task = _resolve_task(labels, label_name, task)
        has_numeric_labels = not labels.levels
        targets = _get_targets(labels) if task == "regression" else _get_classes(labels, has_numeric_labels)
        dtype = infer_class_dtype(targets.levels or [])
        rows, unlabelled_count = _select_labelled_rows(features, targets, dtype, slice(train_row_count))
        if len(rows) < MIN_ROWS:
            raise UserError(f"{len(rows)} labelled rows are too few to compare models: {MIN_ROWS} are needed")
        if train_row_count and test is not None:
            raise UserError("it has test rows of its own, so --test does not apply")

    check_deadline()
    labelled_rows = rows[compute_stratified_order(_get_strata(rows.y, task))]
    has_predefined_test = test is not None or train_row_count is not None
    if has_predefined_test:
        test_contents = None if test is None else read_contents(test, encoding=encoding, sheet=sheet)
        with prefix_errors_with_path(test or data):
            if test_contents:
                features, labels = _convert_test_contents(test_contents, contents, label_index, task)
                known_classes = targets.levels or []
                targets = _get_targets(labels)
                if task == "classification":
                    targets = _get_classes(labels, has_numeric_labels, known_classes)
                    _check_test_classes(targets.levels or [], known_classes)
            test_rows, unlabelled_test_count = _select_labelled_rows(
                features, targets, dtype, slice(train_row_count, None)
            )
            if not len(test_rows):
                raise UserError("no test row has a label")
            if task == "classification" and set(test_rows.y).isdisjoint(rows.y):
                raise UserError("no test row has a class of the training rows")
        unlabelled_count += unlabelled_test_count
        non_test_rows = labelled_rows
    else:
        non_test_rows, test_rows = _split_holdout(labelled_rows, MAX_TEST_ROWS)
    train_rows, validation_rows = _split_holdout(non_test_rows, MAX_VALIDATION_ROWS)
    return Split(
        train_rows,
        validation_rows,
        test_rows,
        labelled_rows,
        task,
        format=contents.format,
        label=label_name,
        has_header=contents.table.names is not None,
        has_predefined_test=has_predefined_test,
        title_line_count=contents.title_line_count,
        unlabelled_row_count=unlabelled_count,
    )


def compute_stratified_order(y: np.ndarray) -> np.ndarray:
    """A permutation, of shape (n_rows,), that starts with one row per class and spaces each class evenly."""
    # Unlike `default_rng`, this stream is stable: generated code selects the same rows on any NumPy version.
    random_state = np.random.RandomState(0)
    permutation = random_state.permutation(len(y))
    codes = Column.from_text(y).values if y.dtype == object else np.unique(y, return_inverse=True)[1]
    codes = codes.astype(int)[permutation]
    counts = np.bincount(codes)
    rank_in_class = np.empty(len(y))
    rank_in_class[np.argsort(codes, kind="stable")] = np.concatenate([np.arange(count) for count in counts])
    quantiles = (rank_in_class + random_state.uniform(size=len(y))) / counts[codes]
    return permutation[np.argsort(np.where(rank_in_class == 0, 0, quantiles), kind="stable")]


def _get_strata(y: np.ndarray, task: Task) -> np.ndarray:
    if task == "classification":
        return y
    return np.searchsorted(np.sort(y), y) * REGRESSION_STRATUM_COUNT // len(y)


def _split_holdout(rows: Rows, max_holdout_count: int) -> tuple[Rows, Rows]:
    holdout_count = min(round(HOLDOUT_FRACTION * len(rows)), max_holdout_count)
    return rows[:-holdout_count], rows[-holdout_count:]


def _check_truncation(table: Table) -> None:
    if table.source and table.source.has_unterminated_line and table.shape[1]:
        check_last_cell(table.get_column(table.shape[1] - 1))


def _select_label_index(contents: FileContents, label: ColumnKey | None, task: Task | None) -> int | None:
    if contents.labels is None:
        return find_label_index(contents.table, contents.default_label if label is None else label, task)
    if label is not None:
        raise UserError("its format has no label column to select, so --label does not apply")
    return None


def _mark_dropped_columns(table: Table, drop: Iterable[ColumnKey], label_index: int | None) -> Table:
    indices = find_dropped_indices(table, [drop] if isinstance(drop, str) else drop)
    if label_index is not None and label_index in indices:
        raise UserError(f"{table.get_column_name(label_index)!r} is the label, so it cannot be dropped")
    type_errors = {index: error for index, error in table.type_errors.items() if index not in indices}
    return replace(table, schema=replace(table.schema, dropped_indices=indices), type_errors=type_errors)


def _resolve_task(labels: Table, label_name: str | None, task: Task | None) -> Task:
    if task != "classification":  # An invalid cell must not change the task to classification.
        labels.check_column_types(hint="Correct or clear such cells, or use --task classification")
    task = task or infer_task(labels, 0)
    if label_error := get_label_error(labels, 0, task):
        if label_name is None:
            raise UserError(f"the label {label_error}")
        raise UserError(f"the label column {label_name!r} {label_error}. Select another with --label")
    return task


def _separate_labels(contents: FileContents, label_index: int | None) -> tuple[Table, Table]:
    """The features, and the labels as a one-column table."""
    table = contents.table
    if label_index is None:
        assert contents.labels is not None
        return table, contents.labels
    features = table.select_columns([index for index in range(table.shape[1]) if index != label_index])
    features = replace(features, schema=replace(features.schema, label_index=label_index))
    return features, table.select_columns([label_index])


def _convert_test_contents(
    test: FileContents, training_contents: FileContents, label_index: int | None, task: Task
) -> tuple[Table, Table]:
    schema = training_contents.table.schema
    if (test.labels is None) != (training_contents.labels is None):
        raise UserError(f"a {test.format} test file cannot be paired with {training_contents.format} data")
    if label_index is not None and task == "classification":
        # Labels are read as raw text, and matched to the classes afterwards.
        schema = replace(schema, levels=schema.levels | {label_index: []})
    features, labels = _separate_labels(replace(test, table=apply_schema(test.table, schema)), label_index)
    if task == "regression" and labels.levels:
        raise UserError("its labels are text, and regression needs numbers")
    return features, labels


def _get_targets(labels: Table) -> Column:
    """The regression targets. A last row that holds their total is unlabelled."""
    values = labels.get_column(0).values.copy()
    total, max_magnitude = np.nansum(values[:-1]), np.fmax.reduce(np.abs(values[:-1]), initial=0)
    if len(values) >= MIN_ROWS and abs(total) > 2 * max_magnitude and np.isclose(values[-1], total, 1e-4, 0):
        values[-1] = np.nan
    return Column(values)


def _get_classes(labels: Table, is_numeric: bool, known_classes: Sequence[str] = ()) -> Column:
    """The labels as raw text, with NaN for missing-value markers. `known_classes` are given for test rows."""
    column = labels.get_text_column(0)
    levels = column.levels or []
    if is_numeric:
        classes = [level for level in levels if not is_missing_marker(level)]
    elif known_classes:
        classes = [
            level for level in levels if level in known_classes or level not in EXPORTED_MISSING_MARKERS
        ]
    else:
        # A format without a delimiter, such as Parquet or ARFF, has typed cells.
        has_null_value = labels.schema.delimiter is None or not column.is_present.all()
        classes = remove_missing_labels(levels, has_null_value)
    column = column.recode(classes)
    return Column(column.values, match_classes(column.levels or [], known_classes))


def _check_test_classes(classes: Sequence[str], known_classes: Sequence[str]) -> None:
    """Reject test labels that are all unknown, or that are a training class with other punctuation."""
    unknown_classes = [name for name in classes if name not in known_classes]
    if unknown_classes and len(unknown_classes) == len(classes):
        closest_class = difflib.get_close_matches(
            classes[0][:40], [name[:40] for name in known_classes], 1, 0
        )[0]
        raise UserError(
            f"no test row has a class of the training rows: {classes[0][:40]!r} here, {closest_class!r} there"
        )
    classes_by_normalized_name = {name.strip(".'\""): name for name in known_classes}
    for name in unknown_classes:
        if known_name := classes_by_normalized_name.get(name.strip(".'\"")):
            raise UserError(
                f"a class is spelled {name[:40]!r} here and {known_name[:40]!r} in the training rows"
            )


def _select_labelled_rows(
    features: Table, targets: Column, class_dtype: np.dtype, row_range: slice
) -> tuple[Rows, int]:
    """The rows in `row_range` that have a label, and the count of those that have none."""
    is_labelled = targets.is_present[row_range]
    indices = np.arange(len(targets.values))[row_range][is_labelled]
    y = targets.values[indices]
    if targets.levels is not None:
        y = convert_classes(targets.levels, class_dtype)[y.astype(int)]
    X = features if len(indices) == features.shape[0] else features[indices]
    return Rows(X, y), int((~is_labelled).sum())
