import hashlib
import mmap
from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armnn_golden.errors import GoldenError
from armnn_golden.storage import goldenfile
from armnn_golden.storage.datasets import locate_with_library
from armnn_golden.storage.shortcut import locate_quickly
from armnn_golden.storage.store import builtin_store
from samples import RELU, relu
from strategies import shapes, tensors


@pytest.fixture
def path(tmp_path):
    found = tmp_path / "relu.h5"
    found.write_bytes(goldenfile.encode([relu("relu/one"), relu("relu/two", 2)]))
    return found


def read(path):
    return list(goldenfile.GoldenFile(path, "relu").cases())


def reseal(path):
    body = path.read_bytes()[512:]
    line = f"armnn-golden goldens 1 sha256:{hashlib.sha256(body).hexdigest()}\n"
    path.write_bytes(line.encode().ljust(512, b"\0") + body)


@settings(max_examples=60)
@given(st.integers(1, 3), st.data())
def test_any_case_comes_back_bit_for_bit(tmp_path_factory, steps, data):
    stepped = tensors(shape=shapes.map(lambda shape: (steps, *shape)))
    outputs = tuple(data.draw(st.lists(stepped, min_size=1, max_size=2)))
    case = replace(
        relu("relu/né"),
        inputs=data.draw(st.dictionaries(st.integers(0, 30), stepped, max_size=2)),
        state=data.draw(st.dictionaries(st.integers(0, 30), tensors(), max_size=2)),
        outputs=outputs,
        quanta=(0.5,) * len(outputs),
        reason=data.draw(st.text()),
    )
    path = tmp_path_factory.getbasetemp() / "round-trip.h5"
    path.write_bytes(goldenfile.encode([case]))
    (found,) = read(path)
    assert (found.model, found.reason, found.quanta) == (case.model, case.reason, case.quanta)
    facts = [{n: (a.dtype, a.shape, a.tobytes()) for n, a in c.arrays().items()} for c in (found, case)]
    assert facts[0] == facts[1]


def test_it_is_plain_hdf5_with_each_model_once(path):
    with h5py.File(path) as file:
        assert file["cases/one/model"][()].tobytes() == RELU
        assert file["cases/one/model"] == file["cases/two/model"]
        assert np.array_equal(file["cases/two/output_0"], relu("relu/two", 2).outputs[0])


def test_the_shortcut_finds_what_the_library_finds(tmp_path):
    many = tmp_path / "many.h5"
    many.write_bytes(goldenfile.encode([relu(f"relu/{n}", n) for n in range(400)]))
    for path in [many, *sorted(builtin_store().root.glob("objects/*"))[:10]]:
        with path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data:
            assert locate_quickly(data) == locate_with_library(path)


def test_every_flipped_bit_and_every_cut_is_refused(path):
    whole = path.read_bytes()
    for offset in [*range(100), *range(100, len(whole), 97)]:
        flipped = bytearray(whole)
        flipped[offset] ^= 1 << offset % 8
        for damaged in (flipped, whole[:offset]):
            path.write_bytes(damaged)
            with pytest.raises(GoldenError, match="relu.h5"):  # noqa: RUF043
                read(path)


def test_a_newer_format_says_to_upgrade(path):
    path.write_bytes(path.read_bytes().replace(b"goldens 1", b"goldens 2", 1))
    with pytest.raises(GoldenError, match=r"format 2, newer.*upgrade"):
        read(path)


def _virtual(group, name, other):
    layout = h5py.VirtualLayout((16,), "f4")
    layout[:] = h5py.VirtualSource(other, "x", (16,))
    group.create_virtual_dataset(name, layout)


TRICKS = {
    "soft link": lambda g, n, _: g.__setitem__(n, h5py.SoftLink("/cases/two/model")),
    "external or soft link": lambda g, n, other: g.__setitem__(n, h5py.ExternalLink(other, "x")),
    "external storage": lambda g, n, other: g.create_dataset(n, (16,), "f4", external=[(other, 0, 64)]),
    "virtual dataset": _virtual,
    "declares 4000000000000 bytes": lambda g, n, _: g.create_dataset(n, (10**12,), "f4", chunks=(64,)),
    "not stored as plain": lambda g, n, _: g.create_dataset(n, data=np.ones(16, "f4"), compression=1),
    "content hash|malformed": lambda g, n, _: g.create_dataset(n, data=np.ones(16, "f4")),
    "is absent|malformed": lambda g, n, _: None,
}


@pytest.mark.parametrize("name", ["index", "cases/one/model", "cases/one/output_0"])
@pytest.mark.parametrize("cause", TRICKS)
def test_a_correct_checksum_excuses_no_trick(path, cause, name):
    other = path.with_name("other.h5")
    with h5py.File(other, "w") as file:
        file["x"] = relu("relu/one").outputs[0].ravel()
    with h5py.File(path, "r+") as file:
        del file[name]
        TRICKS[cause](file, name, str(other))
    reseal(path)
    with pytest.raises(GoldenError, match=f"relu.h5: .*({cause})"):
        read(path)


@pytest.mark.parametrize("case_id", ["relu/../x", "../relu/x", "relu/..", "relu/a/b", "/relu", "relu/a\\b"])
def test_an_id_cannot_lead_out_of_a_folder(case_id):
    with pytest.raises(GoldenError, match="case id"):
        goldenfile.encode([relu(case_id)])


def test_such_an_id_is_refused_when_read_too(path):
    path.write_bytes(path.read_bytes().replace(b'"relu/one"', b'"relu/../"'))
    reseal(path)
    with pytest.raises(GoldenError, match=r"relu\.h5: case id"):
        read(path)
