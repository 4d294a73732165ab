"""A real delegate that is not Arm NN, healthy and altered."""

import json

import pytest

from user_models import Net


@pytest.fixture
def npu(cli, armnn, other_delegate):
    """The flags that select it. Of m.tflite, it can get operator 1 wrong, and declines operator 3."""
    t = Net()
    x = t.leaky_relu(t.conv(t.input(1, 4, 4, 3)), alpha=0.2)
    (cli.folder / "m.tflite").write_bytes(t.model(t.sin(t.conv(x))))
    return "--target", armnn.name, "--external-delegate", other_delegate, "--backend", "MyNpu"


def test_it_is_tested_compared_and_ranked_under_its_own_name(cli, armnn, npu):
    cli("add", "m.tflite")
    healthy = cli("run", *npu, "--verbose", "-o", "healthy.h5")
    assert "Arm NN" not in healthy.stdout
    report = cli.report("healthy.h5")
    assert report["environment"]["front_end"] == "external"
    assert {(each["backend"], each["status"], *each["fallback"]) for each in report["results"]} == {
        ("MyNpu", "partial", "SIN")
    }
    altered = cli("run", *npu, "--option", "steep=yes", "-o", "altered.h5", code=1).stdout
    assert "first from operator 1 LEAKY_RELU" in altered and "Arm NN" not in altered
    assert "4 regressed" in cli("compare", "healthy.h5", "altered.h5", code=1).stdout

    cli("run", "--target", armnn.name, "-o", "armnn.h5")
    (model,) = json.loads(cli("rank", "altered.h5", "healthy.h5", "armnn.h5", "--format", "json").stdout)[
        "models"
    ]
    assert [each["right"] for each in model["configurations"]] == [True, True, False]
    assert model["configurations"][2]["options"] == {"steep": "yes"}


def test_what_it_gets_wrong_is_kept_off_it(cli, npu):
    said = cli("workaround", "m.tflite", *npu, "--option", "steep=yes", "-o", "fixed.tflite").stdout
    assert "1 LEAKY_RELU: kept off" in said and "MyNpu runs 2 of its 4 operators" in said
    assert "is right on MyNpu" in cli("check", "fixed.tflite", *npu, "--option", "steep=yes").stdout


def test_it_never_passes_for_arm_nn(cli, armnn, npu):
    assert "CpuAcc" in cli.error("check", "m.tflite", *npu[:-1], "CpuAcc")
    assert "--backend" in cli.error("check", "m.tflite", *npu[:-2])
