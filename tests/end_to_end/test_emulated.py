"""Debian's arm64 builds of Arm NN under qemu, on CpuRef, CpuAcc and GpuAcc."""

import pytest

from armnn_runner.targets.install import install

GATHER_ND = ("gather_nd/rows-float32", "gather_nd/rows-uint8")
CONVOLUTIONS = ("conv_2d/same-float32", "conv_2d/same-int8")
# A case of each of the 20 operators that trained models use most. DEQUANTIZE goes by its input's type.
MOST_USED = (
    *(
        f"{case}-{dtype}"
        for case in (
            "add/same_shape", "average_pool_2d/global", "concatenation/axis=3", "conv_2d/same",
            "depthwise_conv_2d/same", "fully_connected/rank=2", "hard_swish/rank=4", "logistic/rank=4",
            "max_pool_2d/same_strided", "mean/spatial_kept", "mul/same_shape", "pad/spatial",
            "prelu/per_channel", "relu/rank=4", "reshape/operand", "resize_bilinear/half_pixel_up",
            "softmax/rank=2", "strided_slice/strides",
        )
        for dtype in ("float32", "int8")
    ),
    "dequantize/rank=4-float16",
    "dequantize/rank=4-int8",
    "unidirectional_sequence_lstm/activation=relu-float32",
    "unidirectional_sequence_lstm/zero_state-float32",
    "unidirectional_sequence_lstm/integer-int8",
)  # fmt: skip


def statuses(cli, target, backends, cases):
    flags = [*(f"--backend={backend}" for backend in backends), *(f"-k{case}" for case in cases)]
    cli("run", "--target", target.name, *flags, "--no-expectations", "-o", "run.h5", code=None)
    report = cli.report("run.h5")
    assert report["environment"]["emulated"] == target.emulated
    found = {(result["backend"], result["case"]): result["status"] for result in report["results"]}
    return {backend: [found[backend, case] for case in cases] for backend in backends}


def test_gather_nd_and_convolutions_pass_on_both_cpu_backends(cli):
    target = install("armnn-23.08", arch="aarch64")
    assert target.name == "armnn-23.08-arm64"
    found = statuses(cli, target, ("CpuRef", "CpuAcc"), GATHER_ND + CONVOLUTIONS)
    assert found == {"CpuRef": ["pass"] * 4, "CpuAcc": ["pass"] * 4}


@pytest.mark.slow
def test_the_shipped_expectations_hold_for_the_most_used_operators_on_gpuacc(cli):
    target = install("armnn-23.08", arch="arm64", opencl=True)
    cases = (*MOST_USED, *GATHER_ND, "log_softmax/rank=2-int8")
    # Without a wildcard, a pattern would match any part of an id.
    cli(
        "run",
        "--target",
        target.name,
        "--backend",
        "GpuAcc",
        *(f"-k{case}*" for case in cases),
        "-o",
        "run.h5",
    )
    found = cli.statuses("run.h5")
    assert found.keys() == set(cases)
    assert sum(status != "pass" for status in found.values()) == 4


@pytest.mark.slow
@pytest.mark.parametrize(("name", "gather_nd"), [("pyarmnn-20.08", "unsupported"), ("pyarmnn-23.08", "pass")])
def test_pyarmnn_runs_on_both_cpu_backends(cli, name, gather_nd):
    found = statuses(cli, install(name, arch="arm64"), ("CpuRef", "CpuAcc"), GATHER_ND + CONVOLUTIONS)
    assert found["CpuRef"] == found["CpuAcc"] == [gather_nd, gather_nd, "pass", "pass"]


@pytest.mark.slow
def test_the_shipped_expectations_hold_for_the_whole_store(cli):
    target = install("armnn-23.08", arch="arm64")
    cli("run", "--target", target.name, "--backend", "CpuRef", "--backend", "CpuAcc")
