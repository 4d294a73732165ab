"""The real 23.08 delegate with faults planted in it, against the built-in store and against `search`."""

import json
import shutil
import subprocess

import pytest

from armnn_runner.targets.install.compile import compile_delegate
from armnn_runner.targets.install.sources import ARMNN

# One-line faults that default options and square shapes hide, each in the visitor of a suite of its own.
PLANTED = {
    "batch_matmul": ("BatchMatMul.hpp", "params->adj_y", "params->adj_x"),
    "conv_3d": ("Convolution.hpp", "params->dilation_depth_factor", "params->dilation_width_factor"),
    "fully_connected": ("ClassicDelegateUtils.hpp", "[operandIndex] >= 0", "[operandIndex] > 0"),
    "l2_pool_2d": ("Pooling.hpp", "->stride_height", "->stride_width"),
    "lstm": ("Lstm.hpp", "(params.m_ProjectionWeights != nullptr)", "(params.m_ProjectionBias != nullptr)"),
    "padv2": ("Pad.hpp", "GetTensorData<int8>", "GetTensorData<uint8>"),
    "resize_nearest_neighbor": ("Resize.hpp", "nearestNeighborOptions->half_pixel_centers", "false"),
    "softmax": ("Softmax.hpp", "params->beta", "1.0f"),
    "split_v": ("Split.hpp", "inferredIndex = index", "inferredIndex = 0"),
    "strided_slice": ("StridedSlice.hpp", "->end_mask", "->begin_mask"),
    "unidirectional_sequence_lstm": ("UnidirectionalSequenceLstm.hpp", "->proj_clip", "->cell_clip"),
}


@pytest.fixture(scope="module")
def faulty(armnn, tmp_path_factory):
    """The flags that name it."""
    folder = tmp_path_factory.mktemp("planted")
    source = folder / "armnn"
    shutil.copytree(ARMNN.path / "delegate", source / "delegate")
    for entry in ARMNN.path.iterdir():
        if entry.name != "delegate":
            (source / entry.name).symlink_to(entry)
    for name, right, wrong in PLANTED.values():
        file = source / "delegate/classic/src" / name
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
    compile_delegate(source, folder / "faulty.so")
    return "--target", armnn.name, "--backend", "CpuRef", "--delegate", folder / "faulty.so"


def test_they_fail_their_suites_and_no_other(cli, faulty):
    suites = [f"-k{suite}/*" for suite in (*PLANTED, "gather_nd", "split", "pad")]
    cli("run", *faulty, *suites, "--no-check-memory", "-o", "faulty.h5", code=1)
    failed = [result["case"] for result in cli.report("faulty.h5")["results"] if result["objection"]]
    assert {case.partition("/")[0] for case in failed} == set(PLANTED)


def search(cli, faulty, operators, *words):
    named = [f"--operator={name}" for name in operators]
    done = cli("search", *faulty, *named, "--count", 50, "--format", "json", *words, code=1)
    return json.loads(done.stdout)["findings"]


def test_a_search_against_the_sound_build_finds_them_and_none_that_both_have(armnn, cli, faulty):
    planted = {"SOFTMAX", "BATCH_MATMUL", "RESIZE_NEAREST_NEIGHBOR"}
    findings = search(cli, faulty, [*planted, "LESS", "SUM"], "--against", armnn.name)
    assert {name for each in findings for name in each["operators"]} == planted
    assert {each["known"] for each in findings} == {""}
    for finding in findings:
        script = [*armnn.python, cli.folder / finding["folder"] / "reproduce.py"]
        assert subprocess.run(script, capture_output=True).returncode == 1
        assert subprocess.run([*script, "--delegate", armnn.library], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "operator",
    [
        *("SPLIT_V", "STRIDED_SLICE", "PADV2", "BATCH_MATMUL", "RESIZE_NEAREST_NEIGHBOR"),
        pytest.param("LSTM", marks=pytest.mark.slow),
    ],
)
def test_a_known_fault_of_the_same_operator_does_not_excuse_a_new_one(armnn, cli, faulty, operator):
    """A finding is really new if the sound build gets its reproducer right."""
    findings = search(cli, faulty, [operator])
    for finding in findings:
        script = [*armnn.python, cli.folder / finding["folder"] / "reproduce.py", "--delegate", armnn.library]
        is_new = subprocess.run(script, capture_output=True).returncode == 0
        assert not (is_new and finding["known"]), finding
    assert any(not each["known"] for each in findings)
