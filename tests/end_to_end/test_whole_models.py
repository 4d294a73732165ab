"""A pass on a whole model means that the model is right, and the report says where it means less."""

import json
from dataclasses import replace

import pytest

import user_models
import whole_models
from armnn_golden.storage.store import Store
from samples import write_store


@pytest.mark.parametrize("fill", [0, -128])
def test_a_constant_output_fails_each_built_in_int8_graph(cli, armnn, faults, fill):
    graphs = ["attention_block", "classifier", "depthwise_block", "residual_block", "split_by_gelu"]
    words = [
        "run",
        "--target",
        armnn.name,
        "--no-expectations",
        *(f"-kgraphs/{name}-int8" for name in graphs),
    ]
    cli(*words, "-o", "run.h5", code=1, env={"LD_PRELOAD": str(faults), "FILL_OUTPUT": str(fill)})
    results = cli.report("run.h5")["results"]
    for result in results:
        assert "the golden" in result["failures"][0]["summary"], result
    assert len(results) == len(graphs)


@pytest.mark.parametrize(("name", "zero"), [("kws_i8", -128), ("resnet_i8", -128), ("mobilenet_u8", 0)])
def test_zeroed_probabilities_fail_a_trained_model(cli, armnn, faults, test_data, name, zero):
    cli("add", test_data / "models" / f"{name}.tflite", "--no-per-operator")
    cli("run", "--target", armnn.name)
    zeroing = {"LD_PRELOAD": str(faults), "FILL_OUTPUT": str(zero)}
    cli("run", "--target", armnn.name, "-o", "run.h5", code=1, env=zeroing)
    report = cli.report("run.h5")
    by_limit = ["the golden" in result["failures"][0]["summary"] for result in report["results"]]
    # Random inputs leave MobileNet without a favourite, and then 0 is nearly right for each class.
    assert any(by_limit) if name == "mobilenet_u8" else all(by_limit)


def test_a_right_model_with_a_fallback_passes_unless_delegation_is_required(cli, armnn, tmp_path):
    (tmp_path / "m.tflite").write_bytes(whole_models.with_gelu())
    cli("add", "m.tflite")
    assert "TFLite ran some of the operators" in cli("run", "--target", armnn.name).stdout
    cli("run", "--target", armnn.name, "--require-delegation", code=1)


def test_an_old_suite_says_that_it_is_gross_until_it_is_updated(cli, armnn, tmp_path):
    (tmp_path / "m.tflite").write_bytes(whole_models.folded_mirror_pad())
    cli("add", "m.tflite")
    store = Store(tmp_path / "goldens")
    cases = list(store.suite(store.version(), "m").cases())
    write_store(store.root, [replace(case, own_limits=(), twin=None) for case in cases])

    assert "only for gross error" in cli("run", "--target", armnn.name, "-o", "old.h5").stdout
    assert "only for gross error" in cli.report("old.h5")["blind_spots"][0]
    assert "together" in cli("explain", "m/sample-0", "--target", armnn.name, code=1).stdout
    plan = cli("update-goldens", "--check", code=1).stdout
    assert "m/sample-0: own limit of output 0 none -> up to" in plan
    cli("update-goldens", "--yes")
    cli("update-goldens", "--check")
    updated = list(store.suite(store.version(), "m").cases())
    assert [case.content_hash() for case in updated] == [case.content_hash() for case in cases]
    assert "gross" not in cli("run", "--target", armnn.name, "-o", "new.h5", code=1).stdout

    # The build is the same, so the sharper limit is no regression.
    changes = json.loads(cli("compare", "old.h5", "new.h5", "--format", "json").stdout)["changes"]
    assert {change["change"] for change in changes} == {"still_failing"}


def test_a_limit_that_accepts_a_constant_is_named_unless_the_operators_are_checked(cli, armnn, tmp_path):
    (tmp_path / "m.tflite").write_bytes(whole_models.faint())
    assert "would accept a constant" in cli("add", "m.tflite", "--no-per-operator").stderr
    assert "would accept a constant" in cli("run", "--target", armnn.name).stdout
    assert "constant" not in cli("add", "m.tflite", "--yes").stderr
    assert "constant" not in cli("run", "--target", armnn.name).stdout
    assert "would accept a constant" in cli("run", "--target", armnn.name, "-k", "sample").stdout


FIELD = {
    "fused_int8_conv": (1, "operators 0 MIRROR_PAD, 1 CONV_2D together"),
    "unused_split_int8": (1, "operator 0 SPLIT_V."),
    "unused_split_explain": (1, "operator 0 SPLIT_V."),
    "mixed_range": (1, "operators 3 MIRROR_PAD, 4 CONV_2D together"),
    "inside_if": (1, "TRANSPOSE_CONV"),
    "bias_scale_conv": (1, "operator 0 CONV_2D."),
    "detector_fast_nms": (0, "No fault found."),
    "tie_sub": (0, "No fault found."),
    "partial_only_gelu": (0, "No fault found."),
}


@pytest.mark.parametrize("name", FIELD)
def test_models_from_the_field_get_their_results(cli, armnn, test_data, name):
    folder, (code, conclusion) = test_data / "field" / name, FIELD[name]
    cli(
        "add",
        folder / "model.tflite",
        "--inputs",
        folder / "inputs.npz",
        "--expected",
        folder / "expected.npz",
    )
    cli("run", "--target", armnn.name, code=code)
    explained = cli("explain", "model/sample-0", "--target", armnn.name, code=code).stdout
    assert any(conclusion in line for line in explained.splitlines()[-3:])


def test_a_kernel_that_tflite_lacks_is_no_fault_of_the_operator_beside_it(cli, armnn, tmp_path):
    t = user_models.Net()
    signs = t.less(t.input(3, 4), t.input(3, 4))
    (tmp_path / "m.tflite").write_bytes(
        t.model(t.mirror_pad(signs, t.indices([[1, 0], [0, 2]]), mode="REFLECT"))
    )
    cli("add", "m.tflite")
    cli("run", "--target", armnn.name, "-o", "run.h5", code=1)
    assert set(cli.statuses("run.h5").values()) == {"host_error"}
