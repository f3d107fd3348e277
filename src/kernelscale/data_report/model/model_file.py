"""Save and load a model as a NumPy archive of numeric arrays and one JSON document, without pickle."""

import io
import os
import zipfile
import zlib
from dataclasses import fields, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from kernelscale.data.preparation import Preparation, Scaling
from kernelscale.data.schema import Schema
from kernelscale.data.sentences import Vocabulary
from kernelscale.data_report.model.asinh_scaler import AsinhScaler
from kernelscale.data_report.model.decision_functions import (
    CosineFunction,
    DecisionFunction,
    KernelFunction,
    LinearFunction,
    OneVsOneFunction,
    require_shape,
)
from kernelscale.data_report.model.model import Model
from kernelscale.kernels.kernel import Kernel
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.report.output import write_atomically
from kernelscale.utils.arrays import Matrix, is_sparse
from kernelscale.utils.errors import UserError
from kernelscale.utils.resources import get_memory_limit

FORMAT_VERSION = 2
MODEL_FILE_NAME = "model.npz"
_METADATA_KEY = "kernelscale_model"
_FUNCTION_CLASSES = {
    cls.kind: cls for cls in (LinearFunction, KernelFunction, CosineFunction, OneVsOneFunction)
}
_COLUMN_STATISTICS = "lower_bound", "upper_bound", "median", "mean", "std", "is_binary"
_INDEX_LISTS = "identifier", "missing_value", "constant", "clipped", "truncated"
_DECODING_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, TokenError, msgspec.DecodeError),
    *(EOFError, OSError, RuntimeError, ValueError, TypeError, LookupError, MemoryError),
)

type _Arrays = dict[str, Any]


class _Version(msgspec.Struct):
    format_version: int


class _PreparationMetadata(msgspec.Struct):
    schema: Schema
    scaling: Scaling
    is_dense: bool
    indices: dict[str, list[int]]
    # Lists of pairs, because their order is that of the features.
    categories: list[tuple[int, list[int]]]
    terms: list[tuple[int, list[str]]]


class _Metadata(_Version):
    preparation: _PreparationMetadata
    function: str
    kernel: Kernel | None
    break_ties: bool | None
    classes: list[bool | int | float | str] | None
    threshold: float | None
    positive_index: int
    has_feature_scales: bool
    has_calibrator: bool
    target_offset: float
    target_scale: float
    # Absent from format 1.
    has_asinh_scaler: bool = False
    min_prediction: float | None = None


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model` atomically: an interruption leaves any earlier file intact."""
    write_atomically(Path(path), encode_model(model))


def encode_model(model: Model) -> bytes:
    """The content of a model file."""
    arrays: _Arrays = {}
    for field in fields(model.function):
        if field.name not in _Metadata.__struct_fields__:
            _encode_matrix(arrays, f"function.{field.name}", getattr(model.function, field.name))
    if model.feature_scales is not None:
        arrays["feature_scales"] = model.feature_scales
    if scaler := model.asinh_scaler:
        arrays["asinh_scaler"] = np.array([scaler.center_, scaler.scale_, scaler.std_])
    if model.calibrator:
        arrays["calibrator"] = np.array([model.calibrator.slopes, model.calibrator.intercepts])
    metadata = _Metadata(
        FORMAT_VERSION,
        _encode_preparation(model.preparation, arrays),
        model.function.kind,
        getattr(model.function, "kernel", None),
        getattr(model.function, "break_ties", None),
        None if model.classes_ is None else model.classes_.tolist(),
        # JSON has no infinity.
        None if model.threshold is None else float(np.nan_to_num(model.threshold)),
        model.positive_index,
        model.feature_scales is not None,
        model.calibrator is not None,
        model.target_offset,
        model.target_scale,
        model.asinh_scaler is not None,
        model.min_prediction,
    )
    arrays[_METADATA_KEY] = np.frombuffer(msgspec.json.encode(metadata), np.uint8)
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **arrays)
    return content.getvalue()


def load_model(path: str | os.PathLike[str]) -> Model:
    """Load the `model.npz` that `kernelscale report --data` saved. Nothing in the file is executed.

    The model has `predict`, `predict_proba` and `classes_`. It takes pandas, polars and NumPy input with the
    columns of the training file, and returns labels in their own type.
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise UserError(f"{path}: the model file cannot be read ({error.strerror}).") from error
    try:
        return _decode_model(_read_arrays(content))
    except UserError as error:
        raise UserError(f"{path}: {error}.") from error
    except _DECODING_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:100]
        raise UserError(f"{path}: the model file is corrupt ({cause}).") from error


def _read_arrays(content: bytes) -> _Arrays:
    """Check the format version first, since a newer format may store anything else differently."""
    if not content.startswith(b"PK"):
        raise UserError("this is not a kernelscale model file")
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if _METADATA_KEY not in archive:
            raise UserError("this is not a kernelscale model file")
        if sum(member.file_size for member in archive.zip.infolist()) > get_memory_limit():
            raise UserError("the model does not fit in memory")
        version = msgspec.json.decode(bytes(archive[_METADATA_KEY]), type=_Version).format_version
        if version > FORMAT_VERSION:
            raise UserError(
                f"the model file has format {version}, newer than format {FORMAT_VERSION}. "
                "Upgrade kernelscale"
            )
        arrays = dict(archive)
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" or np.isnan(array).any():
            raise ValueError(f"{name} is not an array of numbers")
    return arrays


def _decode_model(arrays: _Arrays) -> Model:
    metadata = msgspec.json.decode(bytes(arrays[_METADATA_KEY]), type=_Metadata)
    classes = metadata.classes
    return Model(
        _decode_preparation(metadata.preparation, arrays),
        _decode_function(metadata, arrays),
        None if classes is None else np.array(classes, object if isinstance(classes[0], str) else None),
        arrays["feature_scales"] if metadata.has_feature_scales else None,
        SigmoidCalibrator(*arrays["calibrator"]) if metadata.has_calibrator else None,
        metadata.threshold,
        metadata.positive_index,
        metadata.target_offset,
        metadata.target_scale,
        _decode_asinh_scaler(arrays["asinh_scaler"]) if metadata.has_asinh_scaler else None,
        metadata.min_prediction,
    )


def _decode_asinh_scaler(statistics: np.ndarray) -> AsinhScaler:
    scaler = AsinhScaler()
    scaler.center_, scaler.scale_, scaler.std_ = statistics
    return scaler


def _decode_function(metadata: _Metadata, arrays: _Arrays) -> DecisionFunction:
    function_class = _FUNCTION_CLASSES[metadata.function]
    field_values: list[Any] = []
    for field in fields(function_class):
        value = getattr(metadata, field.name, None)
        field_values.append(_decode_matrix(arrays, f"function.{field.name}") if value is None else value)
    return function_class(*field_values)


def _encode_preparation(preparation: Preparation, arrays: _Arrays) -> _PreparationMetadata:
    arrays["columns.numeric_indices"] = preparation.numeric_indices_
    arrays |= {f"columns.{name}": getattr(preparation, f"{name}_") for name in _COLUMN_STATISTICS}
    arrays |= {f"idf.{index}": vocabulary.idf for index, vocabulary in preparation.vocabularies_.items()}
    schema, categories = preparation.schema_, preparation.categories_
    # The cells of identifiers, sentences and dropped columns are not needed, and may be confidential.
    levels = {index: levels if index in categories else [] for index, levels in schema.levels.items()}
    return _PreparationMetadata(
        replace(schema, levels=levels),
        preparation.scaling,
        bool(preparation.dense_),
        {name: getattr(preparation, f"{name}_indices_") for name in _INDEX_LISTS},
        [(index, codes.astype(int).tolist()) for index, codes in categories.items()],
        [(index, vocabulary.terms) for index, vocabulary in preparation.vocabularies_.items()],
    )


def _decode_preparation(metadata: _PreparationMetadata, arrays: _Arrays) -> Preparation:
    preparation, schema = Preparation(metadata.scaling), metadata.schema
    preparation.schema_, preparation.dense_ = schema, metadata.is_dense
    preparation.numeric_indices_ = arrays["columns.numeric_indices"].astype(int)
    for name in _COLUMN_STATISTICS:
        require_shape(name, arrays[f"columns.{name}"], len(preparation.numeric_indices_))
        setattr(preparation, f"{name}_", arrays[f"columns.{name}"])
    for name in _INDEX_LISTS:
        setattr(preparation, f"{name}_indices_", metadata.indices[name])
    preparation.categories_ = {index: np.array(codes, float) for index, codes in metadata.categories}
    preparation.vocabularies_ = {}
    for index, terms in metadata.terms:
        require_shape("idf", arrays[f"idf.{index}"], len(set(terms)))
        preparation.vocabularies_[index] = Vocabulary(terms, arrays[f"idf.{index}"])
    indices = np.concatenate([preparation.feature_columns_, preparation.identifier_indices_])
    if indices.min() < 0 or indices.max() >= schema.column_count:
        raise ValueError("a column index is out of range")
    if schema.names and len(schema.names) != schema.column_count:
        raise ValueError(f"{len(schema.names)} names for {schema.column_count} columns")
    return preparation


def _encode_matrix(arrays: _Arrays, name: str, matrix: Matrix) -> None:
    if is_sparse(matrix):
        matrix = sparse.csr_array(matrix)
        arrays |= {f"{name}.{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    else:
        arrays[name] = matrix


def _decode_matrix(arrays: _Arrays, name: str) -> Matrix:
    if f"{name}.indptr" not in arrays:
        return arrays[name]
    parts = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(parts, shape=tuple(arrays[f"{name}.shape"]))
    # Compiled code does not check bounds.
    matrix.check_format(full_check=True)
    return matrix
