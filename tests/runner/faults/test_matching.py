"""Failures of the real 23.08 delegate are matched to the fault that they met, and to no other."""

import json
from pathlib import Path

import pytest

import armnn_golden
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.faults.declared import declared_faults
from armnn_runner.faults.traits import profiles
from armnn_runner.verdicts.known_faults import faults_of_model

OF_THE_TEST_DATA = {
    "add_scalar_output": "scalar-output",
    "cast_to_u8": "unquantized-uint8",
    "compare_rank_broadcast": "comparison-ranks",
    "conv_grouped": "grouped-conv",
    "fill_runtime_value": "run-time-operand",
    "floor_div_i32": "floor-div-negative",
    "fully_connected_rank1": "fully-connected-vector",
    "gather_i32_big": "int32-through-float",
    "logical_and_const": "bool-constant",
    "lstm_state_steps": "lstm-state",
    "mean_rank5": "reduce-rank-5",
    "pack_scalars": "pack-scalars",
    "pad_rank5": "pad-rank-5",
    "shape_bool": "shape-of-bool",
    "slice_rank5": "slice-rank-5",
    "strided_slice_ellipsis": "strided-slice-masks",
    "strided_slice_offset": "strided-slice-offset",
    "transpose_conv_output_padding": "transpose-conv-output",
}


def test_reproducers_keep_their_labels(armnn):
    """Findings of `search`, each named after the fault that the release of format 2 gave it."""
    cases = list(GoldenFile(Path(__file__).with_name("labelled_reproducers.h5"), "labelled").cases())
    with open_target(RunSettings(armnn, ["CpuRef"])) as opened:
        faults, results = opened.known_faults("CpuRef"), opened.results(cases, "CpuRef")
    matched = {
        case.name: [fault.id for fault in faults_of_model(faults, result, profiles(case.model, case.inputs))]
        for case, result in zip(cases, results, strict=True)
    }
    assert len(cases) > 20 and matched == {case.name: [case.name.partition(".")[0]] for case in cases}


@pytest.mark.filterwarnings("ignore")
def test_each_faulty_model_of_the_test_data_is_told_its_one_fault(cli, armnn, test_data):
    folders = {name: test_data / "faults" / name for name in OF_THE_TEST_DATA}
    folders["two"] = test_data / "field/other_fault_normalize"
    for name, folder in folders.items():
        how = {"inputs": folder / "inputs.npz", "steps": name.endswith("steps"), "per_operator": False}
        armnn_golden.add_model(folder / "model.tflite", cli.folder / "s", name=name, **how)
    results = armnn_golden.run(armnn.name, store=cli.folder / "s").results
    matched = {each["case"].partition("/")[0]: each["faults"] for each in results}
    assert matched == {name: [fault] for name, fault in {**OF_THE_TEST_DATA, "two": "dynamic-shape"}.items()}

    explained = cli("explain", "two/sample-0", "--store", "s", "--target", armnn.name, code=1).stdout
    assert "RESHAPE: the model fails as soon as" in explained


def test_no_healthy_model_has_a_trigger_that_is_enough(cli, armnn, test_data):
    listed = json.loads(cli("faults", "--target", armnn.name, "--format", "json").stdout)["faults"]
    certain = [declared_faults()[each["id"]] for each in listed if not each["sometimes"]]
    for model in (test_data / "models").glob("*.tflite"):
        operators = profiles(model.read_bytes())[0]
        triggered = [fault.id for fault in certain if any(map(fault.is_triggered_by, operators))]
        assert triggered == {"lstm_i8": ["sequence-lstm-int8"]}.get(model.stem, []), model.stem
