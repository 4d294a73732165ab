"""A project's models, from their files to the gate, on the real 23.08 delegate."""

import json
import subprocess
import sys

import numpy as np
import pytest

import user_models as models
from whole_models import with_custom
from with_metadata import COLOURS, colour_classifier, photos, with_metadata

SHIPPED = with_metadata(colour_classifier(), (127.5, 127.5), COLOURS)


@pytest.fixture
def project(cli):
    (cli.folder / "ship.tflite").write_bytes(SHIPPED)
    photos(cli.folder / "photos")
    return cli("add", "ship.tflite", "--inputs", "photos", "--labels", "photos")


def require(cli, *lines):
    with (cli.folder / "armnn-golden.toml").open("a") as file:
        file.write("\n".join(["# Ours.", *lines, ""]))


def run(cli, armnn, name, *words, code=0, env=None):
    cli("run", "--target", armnn.name, "-o", name, *words, code=code, env=env)
    return cli.report(name)


def test_a_replaced_file_fails_until_its_goldens_are_updated(cli, armnn, project):
    assert "as the model's metadata says" in project.stderr
    (card,) = run(cli, armnn, "old.h5")["models"]
    assert (card["samples"], card["accuracy"]) == (12, 1)

    (cli.folder / "ship.tflite").write_bytes(
        with_metadata(colour_classifier(order=(1, 0, 2)), (127.5, 127.5), COLOURS)
    )
    assert "changed model" in cli("update-goldens", "--check", code=1).stdout
    assert "ship.tflite is not the model" in run(cli, armnn, "stale.h5", code=1)["problems"][0]
    assert "is not the model" in cli("compare", "old.h5", "stale.h5", code=1).stdout
    assert "is not the model" in cli.error("bundle", "--arch", "x86_64", "--python", "3.11", "-o", "b.tar.gz")

    cli("update-goldens", "--yes")
    report = run(cli, armnn, "new.h5")
    assert report["models"][0]["accuracy"] == pytest.approx(1 / 3)
    assert report["models"][0]["sha256"] != card["sha256"]
    (red,) = (each for each in report["results"] if each["sample"] == "red/0.png")
    assert (red["label_name"], red["predicted_name"]) == ("red", "green")

    (cli.folder / "ship.tflite").unlink()
    cli("run", "--target", armnn.name)
    assert "is not here" in cli("update-goldens", "--check").stderr


def test_adding_again_keeps_the_samples_the_comments_and_the_requirements(cli, project):
    require(cli, "min_accuracy = 0.9")
    before = (cli.folder / "armnn-golden.toml").read_text()
    assert "No change" in cli("add", "ship.tflite").stdout
    assert (cli.folder / "armnn-golden.toml").read_text() == before
    (cli.folder / "photos/red/0.png").unlink()
    assert "1 removed" in cli("update-goldens", "--check", code=1).stdout
    cli("update-goldens", "--remove", "ship", "--yes")
    assert "ship" not in (cli.folder / "armnn-golden.toml").read_text()


def test_requirements_hold_in_run_compare_and_pytest(cli, armnn, project):
    require(cli, "min_accuracy = 1", "min_delegated_share = 1", "max_memory_mb = 500")
    run(cli, armnn, "met.h5")
    unmeasured = run(cli, armnn, "unmeasured.h5", "--check-memory", code=1)
    assert "peak memory was not measured" in unmeasured["problems"][0]

    require(cli, "max_inference_ms = 1e-6")
    (card,) = run(cli, armnn, "unmet.h5", code=1)["models"]
    assert not card["passed"] and "max_inference_ms" in card["unmet"][0]
    compared = json.loads(cli("compare", "met.h5", "unmet.h5", "--format", "json", code=1).stdout)
    assert [loss["kind"] for loss in compared["models"][0]["losses"]] == ["requirement"]
    command = [sys.executable, "-m", "pytest", "--armnn-target", armnn.name]
    done = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True)
    assert done.returncode == 1 and "max_inference_ms" in done.stdout and "max_memory_mb" not in done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min_accuracy = 95", "a share from 0 to 1"),
        ("min_acuracy = 0.9", "did you mean 'min_accuracy'"),
        ('[models.other]\nfile = "ship.tflite"', "declares other, which has no goldens"),
    ],
)
def test_a_bad_declaration_is_refused(cli, armnn, project, line, message):
    require(cli, line)
    assert message in cli.error("run", "--target", armnn.name)


def test_a_scaling_that_contradicts_the_metadata_needs_insisting(cli, project):
    assert "contradicts the model's metadata" in cli.error("add", "ship.tflite", "--normalize", "0,255")
    assert "No change" in cli("add", "ship.tflite", "--normalize", "127.5,127.5").stdout
    (cli.folder / "photos/labels.txt").write_text("\n".join(COLOURS))
    assert (
        "changed inputs"
        in cli("add", "ship.tflite", "--normalize", "0,255", "--ignore-metadata", "--yes").stdout
    )


def test_custom_pools_and_the_interpreters_own_custom_operators_run(cli, armnn, test_data):
    t = models.Net()
    window = {"ksize": (1, 2, 2, 2, 1), "strides": (1, 1, 2, 1, 1), "padding": "SAME"}
    pooled = t.apply(models.OPERATORS["AveragePool3D"], t.tanh(t.input(1, 3, 4, 5, 2)), **window)
    (cli.folder / "video.tflite").write_bytes(
        t.model(t.apply(models.OPERATORS["MaxPool3D"], pooled, **window))
    )
    cli("add", "video.tflite")
    cli("add", test_data / "field/audio_ops_spectrogram/model.tflite", "--name", "spectrogram")
    cli("add", test_data / "field/min_length_audio/model.tflite", "--name", "long")
    cards = {each["suite"]: each for each in run(cli, armnn, "run.h5")["models"]}
    assert {name: each["status"] for name, each in cards.items()} == {
        "video": "pass",
        "spectrogram": "partial",
        "long": "pass",
    }
    assert not any(each["left_out"] for each in cards.values())


def peak_megabytes(cli, *words):
    """Through a small process, since a child starts with its parent's peak, and pytest's is large."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", measure, *cli.command, *words], cwd=cli.folder)
    return int(printed.split()[-1]) / 1024


@pytest.mark.parametrize("count", [600, pytest.param(5001, marks=pytest.mark.slow)])
def test_the_samples_need_not_fit_the_memory(cli, count):
    """The inputs of 600 take 360 MB."""
    (cli.folder / "ship.tflite").write_bytes(with_metadata(colour_classifier(224), (127.5, 127.5), COLOURS))
    photos(cli.folder / "photos", count // 3)
    assert peak_megabytes(cli, "add", "ship.tflite", "--inputs", "photos") < 250
    assert peak_megabytes(cli, "update-goldens", "--check") < 250


def test_a_data_set_in_one_file_gives_the_accuracy_of_its_labels(cli, armnn, test_data):
    digits = np.load(test_data / "digits.npz")
    np.savez(cli.folder / "digits.npz", images=digits["images"][:60], labels=digits["labels"][:60])
    words = ("--inputs", "digits.npz", "--normalize", "0,255", "--reset-state")
    cli("add", test_data / "models/lstm_f32.tflite", *words)
    (card,) = run(cli, armnn, "run.h5")["models"]
    assert card["samples"] == 60 and card["accuracy"] == card["reference_accuracy"] > 0.9


def test_a_model_that_never_runs_whole_fails_until_its_owner_accepts_that(cli, armnn):
    (cli.folder / "ship.tflite").write_bytes(with_custom("MyOp"))
    cli("check", "ship.tflite", "--target", armnn.name, "--tune", code=1)
    cli("add", "ship.tflite")
    assert "leaves 2 operators untested" in run(cli, armnn, "a.h5", code=1)["problems"][0]
    cli("compare", "a.h5", "a.h5", "--allow-same-build", code=1)
    assert "builtin operators alone" in cli("rank", "a.h5", code=1).stdout

    require(cli, "max_untested_operators = 2")
    run(cli, armnn, "b.h5")
    assert "1 MyOp, 2 NEG" in cli("compare", "a.h5", "b.h5", "--allow-same-build").stdout
