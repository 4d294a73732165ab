"""A vendor's backend: the real CpuRef plug-in, under a name that the tool has never heard of."""

import pytest

from armnn_golden.backends import unconfirmed_backend_name
from armnn_golden.errors import GoldenError
from armnn_runner.runs.file_content import read_toml
from armnn_runner.signoff.waivers import parse_waivers
from builds import PLUG_IN, copy_build, replace_bytes

WRONG, RIGHT = "lstm/steps-plain-float32", "gather_nd/rows-int8"


@pytest.fixture
def target(armnn, tmp_path):
    build = copy_build(armnn, tmp_path / "build")
    replace_bytes(build / PLUG_IN, b"CpuR", b"NpuR")
    (build / PLUG_IN).rename(build / "Acme_NpuRef_backend.so")
    return "--target", armnn.name, "--delegate", build


def test_it_is_probed_run_and_named_in_every_file(cli, armnn, target, tmp_path):
    (tmp_path / "known.toml").write_text(
        f"[[expect]]\ncases = '{WRONG}'\nbackend = 'NpuRef'\nstatus = 'mismatch'\nreason = 'State is lost.'"
    )
    (tmp_path / "policy.toml").write_text("[[rule]]\nmatch.backend = 'NpuRef'\nslower = 2")
    cases = ("-k", f"{WRONG}*", "-k", RIGHT)
    files = ("--expectations", "known.toml", "--policy", "policy.toml")
    vendors = ("--backend", "NpuRef", "--option", "NpuRef:logging-severity=error")
    assert "matches nothing" not in cli("run", *target, *vendors, *cases, *files, "-o", "npu.h5").stderr
    assert cli.statuses("npu.h5") == {WRONG: "mismatch", RIGHT: "pass"}

    cli("run", "--target", armnn.name, *cases, "-o", "cpu.h5")
    cli("compare", "cpu.h5", "npu.h5", "--backends", "cpuref:NpuRef")
    assert "did you mean 'NpuRef'" in cli.error("compare", "cpu.h5", "npu.h5", "--backends", "CpuRef:npuref")


def test_an_absent_one_is_refused_and_a_misspelt_one_gets_a_suggestion(cli, target):
    assert "did you mean 'NpuRef'" in cli.error("run", *target, "--backend", "npuref")
    checked = cli("targets", "check", *target[1:], "--backend", "ethosnacc", "--backend", "NpuRef", code=1)
    assert "EthosNAcc    does not work: this Arm NN does not have it" in checked.stdout
    assert "NpuRef       works" in checked.stdout


@pytest.mark.parametrize("name", ["NpuAcc", "CpuAcc2", "EthosNAcc", "Acme_NPU", "=CpuAc"])
def test_a_file_may_name_any_backend(name):
    assert unconfirmed_backend_name(name) == name.lstrip("=")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("CpuAc", "CpuAcc"),
        ("CpuRfe", "CpuRef"),
        ("gpu_acc", "GpuAcc"),
        ("Ethos", "EthosNAcc"),
        ("Cpu Ref", "CpuRef"),
    ],
)
def test_a_slip_in_a_file_is_refused(typed, meant):
    with pytest.raises(GoldenError, match=f"did you mean '{meant}'"):
        unconfirmed_backend_name(typed)


def test_a_waiver_names_one_too(tmp_path):
    file = tmp_path / "waivers.toml"
    text = "[[waive]]\ncases = 'a/*'\nbackend = '{}'\nreason = 'Known.'\nuntil = 2099-01-01"
    file.write_text(text.format("NpuRef"))
    assert [waiver.backends for waiver in parse_waivers(read_toml(file))] == [("NpuRef",)]
    file.write_text(text.format("GpuAc"))
    with pytest.raises(GoldenError, match="did you mean 'GpuAcc'"):
        parse_waivers(read_toml(file))
