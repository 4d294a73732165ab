"""What must not get a pass or an approval under default settings, on real Arm NN."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import armnn_golden
import subgraph_models
import user_models
import whole_models
from armnn_generator.authoring.dtypes import f32
from armnn_golden.errors import GoldenError
from armnn_golden.storage.store import Store
from armnn_runner.runs.runfile import read_run, write_run
from samples import write_store

TESTS = Path(__file__).parents[1]
WAIVER = '[[waive]]\ncases = "bad/*"\nreason = "Not shipped."\nuntil = 2999-01-01\n'


@pytest.fixture
def add(cli):
    def added(name, model, *words):
        (cli.folder / f"{name}.tflite").write_bytes(model)
        cli("add", f"{name}.tflite", "--yes", *words)

    return added


@pytest.fixture
def runs(cli, armnn):
    """Makes base.h5, or new.h5 with a delegate of another hash."""
    rebuilt = cli.folder / "rebuilt.so"
    rebuilt.write_bytes(Path(armnn.library).read_bytes() + bytes(8))

    def run(name, env=None):
        delegate = armnn.library if name == "base" else rebuilt
        return cli(
            "run", "--target", armnn.name, "--delegate", delegate, "-o", f"{name}.h5", code=None, env=env
        )

    return run


def compared(cli, *words, code):
    return json.loads(cli("compare", "base.h5", "new.h5", "--format", "json", *words, code=code).stdout)


def test_a_delegate_that_is_not_arm_nn_is_refused(cli, armnn, other_delegate):
    for command in (("run", "-kadd/same_shape-*", "-o", "run.h5"), ("search", "--count", 1)):
        assert "is not Arm NN's delegate" in cli.error(
            *command, "--target", armnn.name, "--delegate", other_delegate
        )
    assert not (cli.folder / "run.h5").exists()


def test_one_build_is_not_approved_against_itself_unasked(cli, armnn):
    report = armnn_golden.run(armnn.name, select="gather_nd/rows-float32", output=cli.folder / "run.h5")
    assert "--allow-same-build" in cli.error("compare", "run.h5", "run.h5", "-o", "page.html")
    assert not (cli.folder / "page.html").exists()
    cli("compare", "run.h5", "run.h5", "--allow-same-build")
    with pytest.raises(GoldenError, match="same build"):
        armnn_golden.compare(report, report)
    assert armnn_golden.compare(report, report, allow_same_build=True).approved


def test_a_model_that_crashes_in_both_runs_needs_a_waiver(cli, add, runs):
    add("good", user_models.classifier())
    add("bad", user_models.crashing())
    runs("base"), runs("new")
    changes = compared(cli, code=1)["changes"]
    assert {(each["case"][:10], each["change"], each["rejects"]) for each in changes} == {
        ("bad/sample", "still_failing", True)
    }
    (cli.folder / "w.toml").write_text(WAIVER)
    compared(cli, "--waivers", "w.toml", code=0)


def test_a_model_of_which_nothing_was_compared_is_not_approved(cli, add, runs):
    add("good", user_models.classifier())
    add("bad", whole_models.pooled(f32))
    runs("base")
    add("bad", whole_models.float_behind_bytes(), "--no-per-operator")
    add("fresh", whole_models.with_gelu())
    runs("new")
    text = cli("compare", "base.h5", "new.h5", code=1).stdout
    assert "bad on CpuRef: reject" in text and "without labels nothing tells" in text
    assert "fresh on CpuRef: not compared" in text and "good on CpuRef: approve" in text
    junit = cli("compare", "base.h5", "new.h5", "--format", "junit", code=1).stdout
    assert junit.count("<skipped") == junit.count("<failure") == 4


def test_a_model_that_the_parser_cannot_load_fails_though_its_operators_pass(cli, add):
    add("m", whole_models.fake_quantized(), "--per-operator")
    done = cli("run", "--target", "pyarmnn-23.08", "-o", "run.h5", code=1)
    assert "none of your model was tested" in done.stdout and "FAKE_QUANT" in done.stdout
    assert cli.statuses("run.h5")["m/op-000-conv_2d"] == "pass"
    command = [sys.executable, "-m", "pytest", "--armnn-target", "pyarmnn-23.08", "-k", "sample"]
    assert "4 failed" in subprocess.run(command, cwd=cli.folder, capture_output=True, text=True).stdout


def test_state_lasts_from_sample_to_sample_unless_it_is_declared_reset(cli, add, armnn):
    model = user_models.recurrent()
    (cli.folder / "in").mkdir()
    shape = user_models.unpack(model).subgraphs[0]
    for number in range(3):
        values = np.random.default_rng(number).normal(size=shape.tensors[shape.inputs[0]].shape)
        np.save(cli.folder / "in" / f"{number}.npy", values)

    def run(code):
        said = cli("run", "--target", armnn.name, "-o", "run.h5", code=code).stdout
        wrong = [case for case, status in cli.statuses("run.h5").items() if status != "pass"]
        return cli.report("run.h5")["models"][0]["state"], wrong, said

    add("m", model, "--inputs", "in")
    state, wrong, said = run(1)
    assert (state, wrong) == ("kept", ["m/sequence"]) and "first at step 2 of 3" in said
    add("m", model, "--inputs", "in", "--reset-state")
    assert run(0)[:2] == ("reset", [])
    cli("update-goldens", "--check")

    # As an earlier release stored it.
    (cli.folder / "armnn-golden.toml").write_text('store = "goldens"\n')
    store = Store(cli.folder / "goldens")
    write_store(store.root, list(store.suite(store.version(), "m").cases()))
    assert run(0)[:2] == ("untested", [])
    cli("update-goldens", "--yes")
    assert run(1)[:2] == ("kept", ["m/sequence"])


@pytest.mark.parametrize(
    ("fault", "loss"), [({"OFF_TWICE": "1"}, "slower"), ({"OFF_BALLAST": "4"}, "memory")]
)
def test_a_model_that_costs_twice_as_much_is_rejected_after_plain_runs(
    cli, add, runs, off_operator, fault, loss
):
    add("bad", whole_models.deep(count=2, size=48), "--no-per-operator")
    runs("base"), runs("new", off_operator(0, "convolution") | fault)
    (model,) = compared(cli, code=1)["models"]
    assert loss in [each["kind"] for each in model["losses"]]


@pytest.mark.slow
def test_one_build_is_not_slower_than_itself_on_a_loaded_machine(cli, add, armnn, test_data):
    for name in ("kws_i8", "resnet_f32"):
        cli("add", test_data / "models" / f"{name}.tflite", "--no-per-operator")
    reports = []
    for number in range(6):
        load = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"])
            for _ in range(number % 2 * os.cpu_count())
        ]
        try:
            reports.append(armnn_golden.run(armnn.name, store=cli.folder / "goldens"))
        finally:
            for each in load:
                each.kill()
                each.wait()
    pairs = [(one, other) for one in reports for other in reports if one is not other]
    assert [armnn_golden.compare(*pair, allow_same_build=True).approved for pair in pairs] == [True] * 30


def test_a_run_of_format_1_that_is_written_again_counts_nothing_inside_branches(cli, armnn):
    shutil.copy(TESTS / "format_1/run.h5", cli.folder)
    cli("merge", "run.h5", "run.h5", "-o", "again.h5", code=None)
    assert {record.legacy for record in read_run(cli.folder / "again.h5").records.values()} == {1}
    # Such a record says that nothing ran inside, where a later one counts two operators.
    write_store(cli.folder / "store", [subgraph_models.branch(True)])
    cli("run", "--target", armnn.name, "--store", "store", "-o", "base.h5")
    run = read_run(cli.folder / "base.h5")
    ((key, record),) = run.records.items()
    uncounted = record._replace(attempts=(record.attempts[0]._replace(nested=0),), legacy=1)
    write_run(cli.folder / "old.h5", replace(run, records={key: uncounted}))
    cli("merge", "old.h5", "old.h5", "-o", "new.h5", code=None)
    assert compared(cli, "--allow-same-build", code=0)["changes"] == []
