import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_runner.worker import wire
from armnn_runner.worker.front_ends.session import poison
from strategies import tensors

headers = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=3))


@given(st.lists(st.tuples(headers, st.lists(tensors(), max_size=3)), max_size=3))
def test_frames_carry_headers_and_tensors_unchanged(messages):
    stream = io.BytesIO()
    for header, arrays in messages:
        blob = wire.Blob()
        stream.writelines(wire.frame([header, list(map(blob.add_array, arrays))], blob.parts))
    stream.seek(0)
    for header, arrays in messages:
        (found, places), data = wire.read_frame(stream.read)
        assert found == header
        for array, place in zip(arrays, places, strict=True):
            copy = wire.array_at(data, place)
            assert (copy.dtype, copy.shape, copy.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert not stream.read()


def test_a_large_frame_is_not_joined_and_still_reads():
    large = bytes(range(256)) * 20_000
    pieces = wire.frame("header", [large, b"end"])
    assert any(piece is large for piece in pieces)
    assert wire.read_frame(io.BytesIO(b"".join(pieces)).read) == ("header", large + b"end")


@given(headers, st.binary(), st.data())
def test_any_flipped_bit_is_damage_and_any_cut_is_a_tear(header, blob, data):
    frame = bytearray(b"".join(wire.frame(header, [blob])))
    with pytest.raises(wire.TornFrame):
        wire.read_frame(io.BytesIO(frame[: data.draw(st.integers(0, len(frame) - 1))]).read)
    frame[data.draw(st.integers(0, len(frame) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(wire.DamagedFrame):
        wire.read_frame(io.BytesIO(frame).read)


@given(tensors())
def test_poison_differs_from_the_golden_in_every_element(golden):
    spoilt = poison(golden)
    assert (spoilt.dtype, spoilt.shape) == (golden.dtype, golden.shape)
    if golden.dtype.kind == "f":
        assert (np.isnan(spoilt) != np.isnan(golden)).all()
    else:
        gaps = [abs(a - b) for a, b in zip(spoilt.ravel().tolist(), golden.ravel().tolist(), strict=True)]
        assert set(gaps) <= {1 if golden.dtype == bool else 2 ** (8 * golden.itemsize - 1)}
