import json
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from genecrf import InputError
from genecrf.models import archive
from genecrf.models.archive import read_model_archive, write_model_archive


def read_archive(path, model_type="genes", version=1):
    with read_model_archive(path, model_type, version) as content:
        return content


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    return tmp_path_factory.mktemp("archive") / "test.model"


@given(arrays(st.sampled_from([np.uint8, np.float16, np.float64]), array_shapes(min_side=0)), st.text())
def test_archive_round_trips(model_path, array, text):
    write_model_archive(model_path, "genes", 1, {"text": text}, {"0/values": array.T})
    header, loaded_arrays = read_archive(model_path)
    assert header == {"kind": "genes", "version": 1, "text": text}
    np.testing.assert_array_equal(loaded_arrays["0/values"], array.T, strict=True)


@given(st.data())
def test_truncated_archive_is_rejected(model_path, data):
    write_model_archive(model_path, "genes", 1, {}, {"values": np.arange(100)})
    content = model_path.read_bytes()
    model_path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(InputError, match=r"test\.model is corrupt"):
        read_archive(model_path)


@pytest.mark.parametrize(
    ("model_type", "version", "message"),
    [("mentions", 1, "a model for mentions, not for genes"), ("genes", 2, "newer model format 2")],
)
def test_other_type_or_newer_version_is_rejected(model_path, model_type, version, message):
    write_model_archive(model_path, model_type, version, {}, {})
    with pytest.raises(InputError, match=message):
        read_archive(model_path)


def test_oversized_header_is_rejected_before_decompression(model_path):
    header = '{"kind": "genes", "version": 1, "card": [' + "[]," * (archive.MAX_HEADER_BYTES // 3) + "[]]}"
    with zipfile.ZipFile(model_path, "w", zipfile.ZIP_DEFLATED) as output:
        output.writestr("header.json", header)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"header decompresses to {len(header):,} bytes"):
            read_archive(model_path)
        assert tracemalloc.get_traced_memory()[1] < len(header) / 4
    finally:
        tracemalloc.stop()


def test_oversized_content_is_rejected(model_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNCOMPRESSED_BYTES", 1000)
    write_model_archive(model_path, "genes", 1, {}, {"values": np.zeros(1000)})
    with pytest.raises(InputError, match="the limit for a model is 1,000"):
        read_archive(model_path)


def test_pickled_array_is_rejected(model_path):
    with zipfile.ZipFile(model_path, "w") as output:
        output.writestr("header.json", json.dumps({"kind": "genes", "version": 1}))
        with output.open("values.npy", "w") as stream:
            np.save(stream, np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match="corrupt"):
        read_archive(model_path)
