import hashlib
import json

import numpy as np
import pytest

from kernelscale.report.provenance import build_result
from kernelscale.report.record import Recorder
from kernelscale.report.results import decode_result, encode_result
from kernelscale.utils.errors import DataUnavailable, UserError


@pytest.fixture
def encoded_result():
    record = Recorder()
    record.exact("count", np.int64(3), rtol=0, atol=1)
    record.exact("names", ["é", "b"])
    record.statistical("accuracy", np.float32([[0.1, 0.2, 0.3], [0.5, np.nan, 0.5]]))
    record.timing("seconds", [0.123456, 0.2, 9.0])
    with record.optional("a case"):
        raise DataUnavailable("no data")
    return encode_result(build_result("example", {"sizes": (1, 2)}, record, "hash", 1.0))


def test_result_round_trips(encoded_result):
    result = decode_result(encoded_result, "example.json")
    assert not result.is_modified
    assert encode_result(result) == encoded_result
    assert (result.parameters, result.skipped) == ({"sizes": [1, 2]}, ["a case"])
    assert result.estimate("count") == 3
    assert result.estimate("seconds").value == 0.2
    np.testing.assert_allclose(result.estimate("accuracy").value, [0.2, np.nan])


def test_each_measurement_is_encoded_on_one_line(encoded_result):
    assert {b"[0.1, 0.2, 0.3],", b"[0.5, null, 0.5]"} <= {
        line.strip() for line in encoded_result.splitlines()
    }


@pytest.mark.parametrize(
    ("old_bytes", "new_bytes"), [(b"9.0", b"0.9"), (b'"hash"', b'"other"'), (b"[1, 2]", b"[1]")]
)
def test_checksum_detects_edit(encoded_result, old_bytes, new_bytes):
    assert decode_result(encoded_result.replace(old_bytes, new_bytes), "example.json").is_modified


@pytest.mark.parametrize("invalid_content", [b"", b"[]", b'{"format": 1}', b'{"format": 99}', b"\xff\xfe"])
def test_invalid_file_error_includes_path_and_recovery_hint(invalid_content):
    with pytest.raises(UserError, match=r"example\.json .* Restore it"):
        decode_result(invalid_content, "example.json")


def test_duplicate_metric_raises():
    record = Recorder()
    record.exact("count", 1)
    with pytest.raises(ValueError, match="twice"):
        record.timing("count", [1.0])


def test_result_without_source_list_preserves_valid_checksum():
    provenance = {"code": "hash", "data": {}, "python": "3.13.0", "libraries": {}, "cpu": "cpu", "threads": 2}
    provenance |= {"blas": "openblas", "seconds": 1.5}
    fields = {"format": 1, "experiment": "example", "parameters": {}, "metrics": {}, "skipped": []}
    fields |= {"provenance": provenance, "checksum": ""}
    fields["checksum"] = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
    assert not decode_result(json.dumps(fields).encode(), "example.json").is_modified
