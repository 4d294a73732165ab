"""Recordings, for a model that takes a waveform."""

import wave

import numpy as np
import pytest
import soundfile

import user_models as models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.tflite.metadata import read_metadata
from armnn_golden.errors import GoldenError
from with_metadata import with_metadata

LEVELS = [0, 0.5, -1, -0.25]


@pytest.fixture
def recorded(tmp_path):
    def record(levels=LEVELS, name="x.wav", width=2, channels=1, rate=16000):
        numbers = [round(level * 2 ** (8 * width - 1)) + 128 * (width == 1) for level in levels]
        with wave.open(str(tmp_path / name), "wb") as sound:
            sound.setparams((channels, width, rate, 0, "NONE", ""))
            sound.writeframes(b"".join(n.to_bytes(width, "little", signed=width > 1) for n in numbers))
        return tmp_path / name

    return record


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_every_depth_gives_the_same_levels(read, recorded, width):
    assert read(recorded(width=width), (1, 4)).tolist() == [[LEVELS]]


def test_levels_are_scaled_as_asked_or_as_the_input_says(read, recorded):
    assert read(recorded([-3 / 32768, 0.5]), (-1,), normalize="0,1").tolist() == [[-3, 16384]]
    assert read(recorded(), (4,), i8, (1 / 128, 0)).tolist() == [[0, 64, -128, -32]]
    with pytest.raises(GoldenError, match="--normalize"):
        read(recorded(), (4,), i8, (0.5, 0))


def test_channels_are_mixed_and_a_short_sound_is_padded(read, recorded, warnings):
    assert read(recorded(channels=2), (1, 3, 1)).ravel().tolist() == [0.25, -0.625, 0]
    assert ("mean" in warnings[0], "silence" in warnings[1]) == (True, True)


def test_a_long_sound_is_steps_or_refused(read, recorded):
    assert np.array_equal(read(recorded(), (1, 2), steps=True), np.reshape(LEVELS, (2, 1, 2)))
    with pytest.raises(GoldenError, match=r"4 values at 16000 Hz.*--steps"):
        read(recorded(), (1, 2))


def test_features_mixed_rates_and_truncation_are_refused(read, recorded, tmp_path):
    path = recorded()
    with pytest.raises(GoldenError, match="is no waveform"):
        read(path, (1, 49, 10, 1))
    recorded(name="y.wav", rate=8000)
    with pytest.raises(GoldenError, match=r"y\.wav: has 8000 Hz, but x\.wav has 16000"):
        read(tmp_path, (1, 4))
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(GoldenError, match=r"x\.wav: is"):
            read(path, (1, 4))


@pytest.mark.parametrize(
    ("name", "kind", "depth"),
    [("x.wav", "WAVEX", "PCM_24"), ("x.wav", "WAV", "FLOAT"), ("x.flac", "FLAC", "PCM_16")],
)
def test_what_recorders_write_is_read(read, tmp_path, name, kind, depth):
    soundfile.write(tmp_path / name, LEVELS, 16000, depth, format=kind)
    assert np.allclose(read(tmp_path / name, (1, 4)), LEVELS, atol=1e-4)


def test_sound_is_resampled_to_the_rate_that_the_model_states(read, recorded):
    def tone(rate):
        return np.sin(np.arange(rate // 10) * 2 * np.pi * 440 / rate) / 2

    stated = read_metadata(with_metadata(models.classifier(), rate=16000))
    fed = read(recorded(tone(44100), rate=44100), (1, 1600), metadata=stated).ravel()
    assert np.allclose(fed[100:-100], tone(16000)[100:-100], atol=1e-3)
