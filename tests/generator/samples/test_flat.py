"""Raw bytes, ExecuteNetwork's text, and arrays that lack a name or an axis."""

import zipfile

import numpy as np
import pytest

import user_models as models
from armnn_generator.authoring.dtypes import i8
from armnn_golden.errors import GoldenError

VALUES = np.array([[1.5, -2, 3e-2], [4, 5, 6]], np.float32)
SHAPE = (-1, 2, 3)
STEPPED = [[VALUES.tolist()]]


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.raw", VALUES.tobytes()),
        ("x.txt", b"1.5 -2 3e-2 4 5 6 "),
        ("x.csv", b'"1.5","-2","0.03"\n"4","5","6"'),
        ("x.csv", b"\xef\xbb\xbf1.5, -2,.03\r\n4:5.\t+6\r\n\r\n"),
        ("x.txt", "1.5\n-2\n3E-02\n4\n5\n6".encode("utf-16")),
    ],
)
def test_values_fill_the_input_in_order(read, file, name, content):
    assert read(file(name, content), SHAPE).tolist() == STEPPED


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("x.txt", b"1 2 3\n4 five 5 6", r"x\.txt: line 2: 'five' is not a number"),
        ("x.txt", b"1 2 3 4 5 6 7", "has 7 values, but .* takes 6"),
        ("x.txt", b"1,5 2,5 3,5", "decimal comma"),
        ("x.csv", b"1,5;2;3;4;5", "decimal comma"),
        ("x.txt", b"", "has 0 values"),
        ("x.txt", b"0 " * 12, "--steps"),
        ("x.bin", bytes(23), "has 23 bytes, but .* takes 24"),
        ("x.bin", bytes(6), "--normalize MEAN,STD reads them as uint8"),
    ],
)
def test_what_does_not_fit_is_refused(read, file, name, content, words):
    with pytest.raises(GoldenError, match=words):
        read(file(name, content), SHAPE)


def test_a_quantized_input_takes_stored_values_or_scaled_ones(read, file):
    form = (1, 2), i8, (0.5, 10)
    assert read(file("x.txt", b"3 -4"), *form).tolist() == [[[3, -4]]]
    assert read(file("x.bin", b"\x03\xfc"), *form).tolist() == [[[3, -4]]]
    with pytest.raises(GoldenError, match="--normalize"):
        read(file("x.txt", b"1.5 -4"), *form)
    for real in (file("x.txt", b"1.5 -4"), file("x.bin", np.float32([1.5, -4]).tobytes())):
        assert read(real, *form, normalize="0,1").tolist() == [[[13, 2]]]


def test_a_longer_file_is_steps(read, file):
    assert read(file("x.bin", VALUES.tobytes() * 2), SHAPE, steps=True).tolist() == STEPPED * 2


def test_an_array_needs_no_name_and_no_batch_axis(read, make, tmp_path):
    np.savez(tmp_path / "x.npz", VALUES)
    assert read(tmp_path / "x.npz", SHAPE).tolist() == STEPPED
    np.savez(tmp_path / "x.npz", [VALUES, VALUES])
    assert read(tmp_path / "x.npz", (1, 2, 3), steps=True).tolist() == STEPPED * 2
    np.savez(tmp_path / "x.npz", VALUES, 2 * VALUES)
    assert np.array_equal(
        make(models.subtraction(), inputs=tmp_path / "x.npz")["sample-0"].outputs[0][0], -VALUES
    )


@pytest.mark.parametrize(("size", "words"), [(10**8, r"shape \[100000000\]"), (10**9, "which is 1,024 MB")])
def test_an_array_is_refused_by_its_header(read, make, tmp_path, size, words):
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive, archive.open("arr_0.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f4", "fortran_order": False, "shape": (size,)}
        )
    with pytest.raises(GoldenError, match=words):
        read(tmp_path / "x.npz", SHAPE)
    with pytest.raises(GoldenError, match=words):
        make(models.subtraction(), inputs={"arr_0": VALUES, "arr_1": VALUES}, expected=tmp_path / "x.npz")
