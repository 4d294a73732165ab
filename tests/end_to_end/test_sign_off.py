"""Sign-offs between real releases of Arm NN, and the PyArmNN front end that the old one needs."""

import json
import shlex
from dataclasses import replace

import pytest

from armnn_generator.tflite.flatbuffer import read_model, write_model
from armnn_golden.storage.store import builtin_store
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.targets import install

OLD, NEW = "pyarmnn-20.08", "pyarmnn-23.08"
SOME = ("-k", "gather_nd/rows-*", "-k", "resize_bilinear/half_pixel_*")
GATHER, RESIZE = "gather_nd/rows-float32", "resize_bilinear/half_pixel_up-float32"


@pytest.fixture(scope="module")
def runs(session_cli):
    """The whole built-in store on both releases, which exits 0 only under true expectations."""
    for name in (OLD, NEW):
        install.install(name)
        session_cli("run", "--target", name, "-j", 2, "-o", f"{name}.h5")
    return {name: session_cli.folder / f"{name}.h5" for name in (OLD, NEW)}


def changes(cli, base, candidate, code):
    found = json.loads(cli("compare", base, candidate, "--format", "json", code=code).stdout)
    assert found["decision"] == ("reject" if code else "approve")
    return {each["case"]: each["change"] for each in found["changes"]}


def test_from_20_08_to_23_08_and_back(cli, runs):
    forth, back = changes(cli, runs[OLD], runs[NEW], 1), changes(cli, runs[NEW], runs[OLD], 1)
    assert (forth[GATHER], forth[RESIZE]) == ("newly_supported", "still_failing")
    assert (back[GATHER], back[RESIZE]) == ("lost_support", "still_failing")
    assert (forth["dequantize/constant-uint8"], back["dequantize/constant-uint8"]) == ("regressed", "fixed")


def test_the_delegate_fixes_half_pixel_resize(cli, runs, armnn):
    cli("run", "--target", OLD, *SOME, "-o", "old.h5")
    cli("run", "--target", armnn.name, *SOME, "-o", "new.h5")
    assert changes(cli, "old.h5", "new.h5", 0)[RESIZE] == "fixed"
    assert changes(cli, "new.h5", "old.h5", 1)[RESIZE] == "regressed"
    note = cli("compare", "old.h5", "new.h5").stdout.splitlines()[1]
    assert note == "Note: Front end differs: pyarmnn in the base, delegate in the candidate."


def test_a_second_run_of_a_target_is_approved(cli, runs):
    cli("run", "--target", NEW, "-o", "again.h5")
    assert set(changes(cli, runs[NEW], "again.h5", 0).values()) == {"still_failing"}


def test_a_failure_is_rerun_by_its_command_and_then_expected(cli, runs):
    failed = cli("run", "--target", NEW, "-k", RESIZE, "-k", GATHER, "--no-expectations", code=1).stdout
    command = next(line for line in failed.splitlines() if "rerun: " in line).partition("rerun: ")[2]
    cli(*shlex.split(command)[1:], "-o", "one.h5", code=1)
    assert cli.statuses("one.h5") == {RESIZE: "mismatch"}
    cli("report", "one.h5", "--format", "expectations", "-o", "known.toml")
    cli("run", "--target", NEW, "-k", RESIZE, "--expectations", "known.toml")


def test_the_parser_takes_rank_0_bool_and_steps_or_says_why_not(cli, runs):
    old, new = ({each["case"]: each for each in cli.report(runs[name])["results"]} for name in (OLD, NEW))
    for case in ("add/scalar-float32", "reshape/operand-bool", "graphs/repeated_invocation-float32"):
        assert new[case]["status"] == "pass"
    assert old[GATHER]["status"] == old["reshape/operand-bool"]["status"] == "unsupported"
    assert "GATHER_ND" in old[GATHER]["message"]
    assert "starts from a given state" in new["unidirectional_sequence_lstm/plain-float32"]["message"]
    assert not [each for each in (*old.values(), *new.values()) if "PyArmNN cannot" in each["message"]]


@pytest.mark.parametrize("name", [OLD, NEW])
def test_a_constant_among_the_inputs_is_not_arm_nns_fault(name):
    store = builtin_store()
    case = store.case(store.version(), "pad/spatial-float32")
    model = read_model(case.model)
    listed = write_model(replace(model, inputs=(*model.inputs, model.nodes[0].inputs[1])))
    with open_target(RunSettings(install.install(name), ["CpuRef"])) as opened:
        plain, odd = opened.results([case, replace(case, id="pad/listed", model=listed)], "CpuRef")
    assert (plain.status, odd.status) == ("pass", "unsupported")


def test_options_reach_the_parser(cli, runs):
    add = ("run", "--target", NEW, "-k", "add/same_shape-float32")
    cli(*add, "--option", "enable-fast-math=true", "--option", "number-of-threads=2", "-o", "plain.h5")
    cli(*add, "--option", "reduce-fp32-to-fp16=true", "-o", "half.h5")
    assert changes(cli, "plain.h5", "half.h5", 0) == {"add/same_shape-float32": "bits_changed"}
    assert "takes true or false" in cli.error(*add, "--option", "reduce-fp32-to-fp16=maybe")


@pytest.mark.slow
def test_20_08_is_slower_than_23_08_which_is_not_slower_than_itself(cli, runs, test_data):
    cli("add", test_data / "models" / "resnet_f32.tflite", "--store", "models", "--yes")
    for name, file in ((OLD, "old.h5"), (NEW, "new.h5"), (NEW, "again.h5")):
        cli("run", "--target", name, "--store", "models", "--repeat", 5, "-o", file)
    assert set(changes(cli, "new.h5", "old.h5", 1).values()) == {"slower"}
    assert changes(cli, "new.h5", "again.h5", 0) == {}
