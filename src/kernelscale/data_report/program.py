"""The Python program that the report prints to reproduce its recommended model."""

import textwrap
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from scipy.special import logit

from kernelscale.data_report.model.asinh_scaler import AsinhScaler
from kernelscale.data_report.predictor import Predictor
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.source import DataSource
from kernelscale.data_report.trials import Trial

LINE_WIDTH = 80


def generate_program(source: DataSource, data: PreparedData, trial: Trial) -> str:
    """A program that refits `trial` as a pipeline, and prints its accuracy or R² on the test rows."""
    config, call = trial.config, trial.config.get_constructor_call(data.n_features)
    imports = defaultdict(set, {"sklearn.pipeline": {"make_pipeline"}})
    imports |= {"kernelscale.data.preparation": {"Preparation"}, "kernelscale.data.split": {"read_split"}}
    for cls in call.list_classes():
        package, module, *_ = cls.__module__.split(".")
        imports[f"sklearn.{module}" if package == "sklearn" else package].add(cls.__name__)
    lines = [f"split = read_split({_format_arguments(source)})", f"estimator = {call!r}"]

    if config.is_regression:
        imports["sklearn.compose"].add("TransformedTargetRegressor")
        imports["sklearn.preprocessing"].add("StandardScaler")
        lines.append("estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())")
    if (min_prediction := trial.predictor.min_prediction) is not None:
        imports["functools"].add("partial")
        imports["numpy"] |= {"asarray", "maximum"}
        lines.append(
            "estimator = TransformedTargetRegressor(\n    estimator, func=asarray, check_inverse=False,\n"
            f"    inverse_func=partial(maximum, {min_prediction!r}),\n)"
        )
    if trial.predictor.threshold is not None:
        imports["sklearn.model_selection"].add("FixedThresholdClassifier")
        lines.append(_format_threshold(trial.predictor, data))
    if config.feature_scales:
        imports["functools"].add("partial")
        imports["numpy"] |= {"float32", "multiply"}
        imports["sklearn.preprocessing"].add("FunctionTransformer")
        scales_line = f"scales = float32({list(config.feature_scales)})"
        lines.append(textwrap.fill(scales_line, LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False))
        lines.append("scaler = FunctionTransformer(partial(multiply, scales))")
        lines.append("estimator = make_pipeline(scaler, estimator)")

    preparation = f"Preparation(scaling={config.scaling!r})"
    if config.scaling == "asinh":
        imports[AsinhScaler.__module__].add(AsinhScaler.__name__)
        preparation = "make_pipeline(Preparation(), AsinhScaler())"
    if config.row_count == data.n_train:
        lines += [
            f"model = make_pipeline({preparation}, estimator)",
            "model.fit(split.train.X, split.train.y)",
        ]
    else:
        lines += [
            f"preparation = {preparation}.fit(split.train.X)",
            f"rows = split.train[:{config.row_count}]",
            "estimator.fit(preparation.transform(rows.X), rows.y)",
            "model = make_pipeline(preparation, estimator)",
        ]
    lines.append("print(model.score(split.test.X, split.test.y))")
    import_lines = [
        f"from {module} import {', '.join(sorted(imports[module]))}" for module in sorted(imports)
    ]
    return "\n".join([*import_lines, "", *lines, ""])


def _format_arguments(source: DataSource) -> str:
    options = {name: value for name, value in asdict(source).items() if value not in (None, ())}
    options |= {name: _abbreviate_home(options[name]) for name in ("data", "test") if name in options}
    return ", ".join(
        [
            _quote_value(options.pop("data")),
            *(f"{name}={_quote_value(value)}" for name, value in options.items()),
        ]
    )


def _format_threshold(predictor: Predictor, data: PreparedData) -> str:
    """Format `predictor.threshold`, converted from a probability to the positive class's decision value."""
    calibrator, positive_index = predictor.calibrator, predictor.positive_index
    assert calibrator is not None and positive_index is not None
    intercept = calibrator.intercepts[0] if positive_index else -calibrator.intercepts[0]
    threshold = float((logit(predictor.threshold) - intercept) / calibrator.slopes[0])
    positive_label = _quote_value(data.classes.tolist()[positive_index])
    return (
        "estimator = FixedThresholdClassifier(\n"
        f"    estimator, threshold={threshold!r}, pos_label={positive_label}\n)"
    )


def _abbreviate_home(path: str) -> str:
    """Write the home directory as `~`, since the page may be published."""
    if Path(path).is_relative_to(Path.home()):
        return f"~/{Path(path).relative_to(Path.home()).as_posix()}"
    return path


def _quote_value(value: object) -> str:
    # Backticks could close the page's code block.
    return repr(value).replace("`", "\\x60")
