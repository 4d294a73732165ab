"""A file beyond its limit is refused before it fills the memory."""

from pathlib import Path

import pytest

from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import model_suite
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import read_bytes
from armnn_golden.messages import Listener
from armnn_golden.policy import load_policy


def test_the_limit_itself_is_read(tmp_path):
    (tmp_path / "x").write_bytes(b"x" * (2 << 20))
    assert read_bytes(tmp_path / "x", 2 << 20, "a test") == b"x" * (2 << 20)
    with pytest.raises(GoldenError, match="x: is larger than a test may be"):
        read_bytes(tmp_path / "x", (2 << 20) - 1, "a test")


def test_an_endless_file_is_refused():
    with pytest.raises(GoldenError, match="/dev/zero: is larger than a TOML file may be, which is 16 MB"):
        load_policy(Path("/dev/zero"))


def test_a_model_is_refused_by_its_size_or_its_start(tmp_path):
    with (tmp_path / "m.tflite").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(GoldenError, match="larger than a model may be, which is 2,047 MB"):
        ModelSpec(tmp_path / "m.tflite").content()
    with pytest.raises(GoldenError, match="not a TFLite model"):
        model_suite(ModelSpec("/dev/zero"), "m", None, Listener())
