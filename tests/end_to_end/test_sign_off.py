"""Sign-offs between real releases of Arm NN, and the PyArmNN front end that the old one needs."""

import itertools
import json
import shlex
from dataclasses import replace

import pytest

from armnn_generator.tflite.flatbuffer import read_model, write_model
from armnn_golden.storage.store import builtin_store
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.runs.runfile import read_run
from armnn_runner.signoff.compare import compare
from armnn_runner.targets import install
from armnn_runner.targets.install.compile import compile_delegate
from armnn_runner.targets.install.sources import ARMNN

OLD, NEW = "pyarmnn-20.08", "pyarmnn-23.08"
SOME = ("-k", "gather_nd/rows-*", "-k", "resize_bilinear/half_pixel_*")
GATHER, RESIZE = "gather_nd/rows-float32", "resize_bilinear/half_pixel_up-float32"


@pytest.fixture(scope="module")
def runs(session_cli):
    """The whole built-in store on both releases, which exits 0 only under true expectations."""
    for name in (OLD, NEW):
        install.install(name)
        session_cli("run", "--target", name, "-j", 2, "--no-check-memory", "-o", f"{name}.h5")
    return {name: session_cli.folder / f"{name}.h5" for name in (OLD, NEW)}


def changes(cli, base, candidate, code):
    found = json.loads(
        cli("compare", base, candidate, "--allow-same-build", "--format", "json", code=code).stdout
    )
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
    note = cli("compare", "old.h5", "new.h5").stdout.splitlines()[0]
    assert note == "Note: Front end differs: pyarmnn in the base, delegate in the candidate."


@pytest.mark.slow
def test_a_second_run_of_a_target_is_approved(cli, runs):
    cli("run", "--target", NEW, "--no-check-memory", "-o", "again.h5")
    assert set(changes(cli, runs[NEW], "again.h5", 0).values()) == {"still_failing"}


def approve_one_another(cli, files):
    made = [read_run(cli.folder / file) for file in files]
    for base, candidate in itertools.permutations(made, 2):
        assert [each for each in compare(base, candidate).outcomes if each.rejects] == []


def test_stray_memory_does_not_reject_a_build_that_has_no_expectations(cli, armnn):
    stray = ("-k", "conv_2d/grouped-*", "-k", "unidirectional_sequence_lstm/*projection*")
    words = ("run", "--target", armnn.name, "--backend", "CpuRef", *stray, "--no-expectations")
    cli(*words, "-o", "filled.h5", code=1)
    cli(*words, "-o", "unfilled.h5", code=1, env={"GLIBC_TUNABLES": ""})
    approve_one_another(cli, ["filled.h5", "unfilled.h5"])


@pytest.mark.slow
@pytest.mark.parametrize("name", [OLD, NEW, "armnn-23.08"])
def test_three_runs_of_a_target_and_one_of_a_rebuild_approve_one_another(cli, name):
    variants = [[], ["-j", 2], ["--no-expectations"]]
    if install.install(name).library:
        compile_delegate(ARMNN.path, cli.folder / "rebuilt.so")
        with (cli.folder / "rebuilt.so").open("ab") as library:
            library.write(b"another hash, even from a reproducible build")
        variants.append(["--delegate", "./rebuilt.so"])
    for number, flags in enumerate(variants):
        cli("run", "--target", name, *flags, "-o", f"{number}.h5", code=None)
    approve_one_another(cli, [f"{number}.h5" for number in range(len(variants))])


def test_a_known_failure_that_grows_is_rejected_and_rerun_under_the_stricter_policy(cli, armnn):
    (cli.folder / "exact.toml").write_text("[[rule]]\nrelative = 0\nabsolute = 0\n")
    words = (
        "run",
        "--target",
        armnn.name,
        "--backend",
        "CpuRef",
        "-k",
        "tanh/*-float32",
        "--no-expectations",
    )
    cli(*words, "--policy", "exact.toml", "-o", "old.h5", code=1)
    cli(*words, "--option", "reduce-fp32-to-fp16=true", "-o", "new.h5")
    report = cli("compare", "old.h5", "new.h5", code=1).stdout
    assert "The policies differ" in report.splitlines()[0] and "Failing worse than in the base" in report
    cli(*shlex.split(report.partition("rerun: ")[2].splitlines()[0])[1:], code=1)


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
