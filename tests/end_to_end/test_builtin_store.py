"""The whole built-in store on the real 23.08 delegate."""

import json
import re
from fnmatch import fnmatchcase
from importlib import resources

import pytest

from armnn_generator.operators import OPERATORS
from armnn_golden.case import DETECTOR
from armnn_golden.patterns import Patterns
from armnn_runner.targets.install.sources import ARMNN
from armnn_runner.verdicts.expectations import load_expectations

# For each fault that was reported with a model of its own, the built-in case that finds it again.
REDISCOVERED = {
    "lstm_state_steps": ("lstm/steps-plain-float32", "mismatch"),
    "pad_rank5": ("pad/rank=5-float32", "mismatch"),
    "conv_grouped": ("conv_2d/grouped-2-float32", "mismatch"),
    "floor_div_i32": ("floor_div/negative-int32", "mismatch"),
    "gather_i32_big": ("gather/large-int32", "mismatch"),
    "fill_runtime_value": ("fill/runtime_value-float32", "crash"),
    "mean_rank5": ("mean/rank=5-float32", "crash"),
    "transpose_conv_output_padding": ("transpose_conv/output_padding-float32", "crash"),
    "compare_rank_broadcast": ("less/lower_rank_second-float32", "error"),
    "logical_and_const": ("logical_and/lower_rank_constant-bool", "error"),
    "add_scalar_output": ("add/scalar-float32", "error"),
    "fully_connected_rank1": ("fully_connected/rank=1-float32", "error"),
    "cast_to_u8": ("cast/to_uint8-float32", "error"),
    "slice_rank5": ("slice/rank=5-float32", "error"),
    "strided_slice_ellipsis": ("strided_slice/ellipsis-float32", "error"),
    "strided_slice_offset": ("strided_slice/offset-float32", "error"),
    "pack_scalars": ("pack/scalars-float32", "error"),
    "shape_bool": ("shape/rank=4-bool", "error"),
    "relu_n1_to_1_fallback": ("relu_n1_to_1/rank=4-float32", "unsupported"),
    "ref_lrn": ("local_response_normalization/radius=2-float32", "pass"),
    "ref_sum_i8": ("sum/axis=1-int8", "pass"),
    "ref_exp_i16": ("exp/rank=4-int16", "pass"),
    "ref_resize_bilinear_i16": ("resize_bilinear/plain_up-int16", "pass"),
    "ref_add_inf": ("add/infinite-float32", "pass"),
    "ref_mul_rank5_abort": ("mul/rank=5_broadcast-float32", "pass"),
    "ref_depthwise_no_bias": ("depthwise_conv_2d/no_bias-float32", "pass"),
    "v2008_pack_i8_heap": ("pack/axis=1-int8", "pass"),
    "v2008_resize_half_pixel": ("resize_bilinear/half_pixel_up-float32", "pass"),
    "v2008_pad_i8": ("pad/spatial-int8", "pass"),
    "v2008_split_negative_axis": ("split/axis=-1-float32", "pass"),
}


@pytest.fixture(scope="module")
def results(armnn, session_cli):
    """By case id. Getting them at all means that the run passed its gate."""
    session_cli("run", "--target", armnn.name, "--backend", "CpuRef", "--no-check-memory", "-o", "builtin.h5")
    return {result["case"]: result for result in session_cli.report("builtin.h5")["results"]}


def test_every_operator_of_the_delegate_has_a_suite(armnn):
    source = (ARMNN.path / "delegate/classic/src/armnn_delegate.cpp").read_text()
    visited = {name.upper() for name in re.findall(r"case kTfLiteBuiltin(\w+):", source)} - {"CUSTOM"}
    assert len(visited) == 88
    assert {name.replace("_", "") for name in OPERATORS.keys() - {DETECTOR}} == visited | {
        "AveragePool3D",
        "MaxPool3D",
        "BROADCASTTO",
        "GELU",
        "SCATTERND",
    }


def test_every_operator_that_the_delegate_takes_has_a_passing_case(results):
    passing = {case.partition("/")[0] for case, result in results.items() if result["status"] == "pass"}
    without = {name for name, operator in OPERATORS.items() if operator.suite not in passing}
    assert without == {"BROADCAST_TO", "GELU", "SCATTER_ND", "RANK", "RELU_N1_TO_1", DETECTOR}


def test_known_faults_are_found_again(results):
    assert {case: results[case]["status"] for case, _ in REDISCOVERED.values()} == dict(REDISCOVERED.values())


def test_faults_between_operators_show_and_their_healthy_neighbours_pass(results):
    expected = {
        "split_v_first_unused+conv-int8": "mismatch",
        "split_v_last_unused+conv-int8": "pass",
        "mirror_pad_zero_point=0+conv-int8": "mismatch",
        "mirror_pad+conv-int8": "pass",
        "mirror_pad_unsigned+max_pool-uint8": "mismatch",
        "mirror_pad+max_pool-int8": "pass",
        "if_then_transpose_conv_relu-float32": "mismatch",
        "if_then_conv-float32": "partial",
    }
    assert {name: results[f"graphs/{name}"]["status"] for name in expected} == expected


def test_every_many_step_lstm_is_right_at_its_first_step(results):
    stepped = [result for case, result in results.items() if "lstm/steps-" in case]
    assert len(stepped) == 6
    for result in stepped:
        assert "first at step 2 of" in result["failures"][0]["summary"], result["case"]


def test_every_reported_fault_has_its_case(test_data):
    index = json.loads((test_data / "faults/index.json").read_text())
    reported = {name: facts["delegate_23_08"] for name, facts in index.items()}
    assert reported == {name: status for name, (_, status) in REDISCOVERED.items()}


@pytest.mark.parametrize("interpreter", ["tflite-runtime 2.14.0", "ai-edge-litert 2.4.1"])
def test_each_expectation_names_cases_that_no_other_does(results, interpreter):
    entries = load_expectations(resources.files("armnn_artifacts") / "expectations/armnn-23.08.toml").entries
    matched = []
    for entry in entries:
        for pattern in entry.cases.patterns:
            assert any(map(Patterns([pattern]).match, results)), f"{pattern} matches nothing"
        hosted = not entry.interpreters or any(fnmatchcase(interpreter, each) for each in entry.interpreters)
        if entry.statuses and hosted and (not entry.backends or "CpuRef" in entry.backends):
            matched += filter(entry.cases.match, results)
    assert len(matched) == len(set(matched))


@pytest.mark.slow
def test_three_runs_in_a_row_pass(armnn, cli):
    for number in range(3):
        assert "PASSED" in cli("run", "--target", armnn.name, "-o", f"{number}.h5").stdout
