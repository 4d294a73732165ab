"""armnn-golden add, as a user runs it."""

import shutil

import numpy as np
import pytest
from PIL import Image

import user_models as models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.user_models.suite import valid_name
from armnn_golden import GoldenError, add_model
from armnn_golden.storage.store import Store, builtin_store
from samples import RELU, relu


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "my modèl (v2).tflite"
    path.write_bytes(models.classifier(i8))
    return path


def _files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_add_then_run_then_replace(cli, armnn, model, tmp_path):
    first = cli("add", model).stderr
    assert "Created armnn-golden.toml" in first
    assert "built-in cases. To bring those in: armnn-golden update-goldens --builtin --yes\n" in first
    assert first.endswith("Next: armnn-golden run\n")
    store = Store(tmp_path / "goldens")
    assert str(tmp_path) not in store.version_path(1).read_text()
    cli("run", "--target", armnn.name, "--require-delegation", "-o", "run.h5")
    assert cli.statuses("run.h5")["my_modèl_v2/op-000-conv_2d"] == "pass"
    (golden,) = (store.root / "objects").iterdir()
    assert golden.read_bytes().count(model.read_bytes()) == 1
    cli("update-goldens", "--check")
    again = cli("add", model)
    assert ("No change" in again.stdout, str(store.root) in again.stderr) == (True, True)
    assert "built-in" not in again.stderr

    np.save(tmp_path / "x.npy", np.arange(48).reshape(1, 4, 4, 3))
    refused = cli("add", model, "--inputs", "x.npy", code=2)
    assert ("changed inputs" in refused.stdout, "--yes" in refused.stderr) == (True, True)
    assert store.numbers() == [1]
    cli("add", model, "--inputs", "x.npy", "--yes")
    assert store.numbers() == [1, 2]


def test_photos_and_labels_by_command_and_by_function(cli, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for number in range(50):
        Image.new("RGB", (9, 7), (number, 0, 255)).save(photos / f"é{number}.png")
    (photos / "labels.csv").write_text("".join(f"é{n}.png,{n % 5}\n" for n in range(50)), "utf-8")
    (tmp_path / "m.tflite").write_bytes(models.classifier())
    said = cli(
        "add", "m.tflite", "--inputs", photos, "--normalize", "0,255", "--labels", photos / "labels.csv"
    )
    assert "only 10 of 50 samples are right" in said.stderr
    store = Store(tmp_path / "goldens")
    (case,) = (each for each in store.suite(store.newest(), "m").cases() if each.id == "m/sample-13")
    assert (case.sample, case.label) == ("é13.png", 3)
    assert np.allclose(case.inputs[0], [13 / 255, 0, 1])
    with pytest.warns(UserWarning, match="of 50 samples are right"):
        add_model(
            tmp_path / "m.tflite", store.root, inputs=photos, normalize=(0, 255), labels=photos / "labels.csv"
        )
    assert store.numbers() == [1]


def test_the_function_takes_a_tolerance_for_expected_values(tmp_path):
    case = relu("relu/one", wrong_by=0.02)
    arrays = {"inputs": case.inputs[0][0], "expected": case.outputs[0][0]}
    with pytest.raises(GoldenError, match=r"up to 0\.02 off the reference"):
        add_model(RELU, tmp_path, **arrays)
    assert add_model(RELU, tmp_path, expected_tolerance=0.01, **arrays) == ["model/sample-0"]


def test_a_project_file_is_never_changed_or_hidden(cli, model, tmp_path):
    (tmp_path / "armnn-golden.toml").write_text("# mine\n")
    cli.folder = tmp_path / "below"
    cli.folder.mkdir()
    assert "names no store" in cli("add", model).stderr
    assert (tmp_path / "armnn-golden.toml").read_text() == "# mine\n"
    assert [path.name for path in cli.folder.iterdir()] == ["goldens"]


def test_other_suites_and_the_built_in_store_are_not_replaced(cli, model, small_store, tmp_path):
    shutil.copytree(small_store, tmp_path / "store")
    assert "--name" in cli.error("add", model, "--store", "store", "--name", "lstm", "--yes")
    assert "built-in" in cli.error("add", model, "--store", builtin_store().root)


@pytest.mark.parametrize(
    ("content", "words", "cause"),
    [
        (lambda: b"hello", (), "m.tflite: this is not a TFLite model"),
        (lambda: models.classifier()[:900], (), "m.tflite: the model is truncated"),
        (lambda: models.custom("MyOp"), (), "custom operator 'MyOp'"),
        (lambda: models.custom("FlexErf"), (), "Flex operator 'FlexErf'"),
        (models.classifier, ("--inputs", "absent.npz"), "absent.npz: No such file"),
        (models.classifier, ("--name", "../up"), "not allowed"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, content, words, cause):
    (tmp_path / "m.tflite").write_bytes(content())
    before = _files(tmp_path)
    (line,) = cli("add", "m.tflite", *words, code=2).stderr.splitlines()
    assert cause in line
    assert _files(tmp_path) == before


@pytest.mark.parametrize(("stem", "name"), [("a.b", "a.b"), (".x y", "x_y"), ("()", "model"), ("-1", "1")])
def test_a_file_name_becomes_a_valid_suite_name(stem, name):
    assert valid_name(stem) == name
