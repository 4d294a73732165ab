"""`search` on the real 23.08 delegate."""

import json
import shlex
import signal
import subprocess

import pytest

import armnn_golden
from armnn_generator.authoring.dtypes import boolean
from armnn_generator.tflite.flatbuffer import read_model
from armnn_runner.runs.record import Attempt
from armnn_runner.targets import install
from armnn_runner.verdicts.symptom import cause_of
from builds import copy_build
from user_models import Net

# An unused part of an unequal SPLIT_V is wrong, and one graph in ten of this operator has one.
SPLIT_V = ("--operator", "split_v", "--count", 60)
HEALTHY = ("--operator", "RELU6", "--operator", "TRANSPOSE", "--count", 40)


def search(cli, target, *words, code):
    return json.loads(cli("search", "--target", target, "--format", "json", *words, code=code).stdout)


def model_of(cli, finding):
    return read_model((cli.folder / finding["folder"] / "model.tflite").read_bytes())


def reproduce(cli, target, finding, *words):
    script = cli.folder / finding["folder"] / "reproduce.py"
    return subprocess.run([*target.python, script, *words], capture_output=True).returncode


def test_a_fault_is_shrunk_grouped_and_reproduced_without_this_tool(cli, armnn):
    report = search(cli, armnn.name, "--no-expectations", *SPLIT_V, code=1)
    (finding,) = report["findings"]
    assert (report["format"], report["tried"]) == (1, 60)
    assert (finding["status"], finding["operators"], finding["known"]) == ("mismatch", ["SPLIT_V"], "")
    assert finding["folder"] == "found/split_v-1" and finding["count"] > 1
    model = model_of(cli, finding)
    data = model.tensors[model.inputs[0]]
    assert data.dtype == "float32" and len(data.shape) <= 2 and max(data.shape) <= 4
    assert len(model.outputs) < len(model.nodes[0].outputs)
    assert (reproduce(cli, armnn, finding), reproduce(cli, armnn, finding, "--reference")) == (1, 0)


def test_a_known_fault_gets_its_reason_even_in_a_project_without_the_built_in_cases(cli, armnn, small_store):
    (finding,) = search(cli, armnn.name, "--store", small_store, *SPLIT_V, code=0)["findings"]
    assert "unused part of a SPLIT_V" in finding["known"]


def test_a_known_fault_whose_stored_case_is_a_whole_model_gets_its_reason(cli, armnn):
    words = ("--operator", "UNIDIRECTIONAL_SEQUENCE_LSTM", "--operator", "RELU", "--count", 80)
    findings = search(cli, armnn.name, *words, code=0)["findings"]
    assert any("transposes its input in place" in each["known"] for each in findings)


def test_a_fault_between_two_operators_is_found_in_float32_and_at_zero_point_0(cli, armnn):
    words = ("--operator", "MIRROR_PAD", "--operator", "CONV_2D", "--no-expectations", "--count", 100)
    findings = search(cli, armnn.name, *words, code=1)["findings"]
    folds = [model_of(cli, each) for each in findings if each["operators"] == ["MIRROR_PAD", "CONV_2D"]]
    inputs = {
        (x.dtype.name, x.quantization and x.quantization.zero_points)
        for x in (m.tensors[m.inputs[0]] for m in folds)
    }
    assert inputs == {("float32", None), ("int8", (0,))}


def test_an_operator_that_cannot_be_parsed_has_one_symptom_wherever_it_stands(armnn):
    def symptom(before):
        t = Net()
        x = t.input(3)
        for _ in range(before):
            x = t.relu(x)
        truths = t.tensor([True, False, True], boolean, constant=True)
        model = t.model(x, t.logical_and(t.input(3, dtype=boolean), truths))
        result = armnn_golden.check(model, armnn.name).results[0]
        return result["status"], cause_of(Attempt(result["status"], message=result["message"]))

    assert symptom(1) == symptom(7) == ("error", "TfLiteArmnnDelegate: Unable to parse node:")


def test_healthy_operators_give_nothing_and_leave_no_folder(cli, armnn):
    done = cli("search", "--target", armnn.name, *HEALTHY)
    assert done.stdout.startswith("Tried 40 graphs of seed 0") and "0 new, 0 known" in done.stdout
    assert not list(cli.folder.iterdir())


def test_a_search_in_which_arm_nn_ran_nothing_is_no_success(cli, armnn):
    assert "nothing was tested" in cli.error("search", "--target", armnn.name, "--operator=GELU", "--count=9")


def test_another_copy_of_a_build_is_no_regression(cli, armnn):
    build = copy_build(armnn, cli.folder / "a copy")
    report = search(cli, armnn.name, "--against", build, "--no-expectations", "--count", 150, code=0)
    assert (report["tried"], report["findings"]) == (150, [])


def test_an_operator_that_only_the_base_runs_is_a_regression(cli, armnn):
    parser = install.install("pyarmnn-20.08")
    words = ("--operator", "TILE", "--count", 5)
    report = search(cli, parser.name, "--against", armnn.name, "--no-expectations", *words, code=1)
    assert {tuple(each["operators"]) for each in report["findings"]} == {("TILE",)}
    assert search(cli, armnn.name, "--against", parser.name, *words, code=0)["findings"] == []


def test_kept_findings_are_added_once_fail_a_run_and_can_be_expected(cli, armnn):
    words = (armnn.name, "--no-expectations", *SPLIT_V, "--keep")
    for _ in range(2):
        search(cli, *words, code=1)
    assert len(cli("store", "list").stdout.splitlines()) == 1
    assert [path.name for path in (cli.folder / "found").iterdir()] == ["split_v-1"]
    cli("update-goldens", "--check")
    cli("run", "--target", armnn.name, "-o", "run.h5", code=1)
    ((case, status),) = cli.statuses("run.h5").items()
    assert case.startswith("found/split_v-") and status == "mismatch"
    (cli.folder / "ours.toml").write_text(
        'suites = "found"\n[[expect]]\ncases = "found/split_v-*"\nstatus = "mismatch"\nreason = "Ours."\n'
    )
    (finding,) = search(cli, armnn.name, "--expectations", "ours.toml", *SPLIT_V, code=0)["findings"]
    assert finding["known"] == "Ours."


def test_an_edited_reproducer_is_never_overwritten(cli, armnn):
    search(cli, armnn.name, *SPLIT_V, code=0)
    report = cli.folder / "found/split_v-1/report.md"
    report.write_text("My notes")
    (finding,) = search(cli, armnn.name, *SPLIT_V, code=0)["findings"]
    assert (finding["folder"], report.read_text()) == ("found/split_v-2", "My notes")


def test_ctrl_c_keeps_what_was_found(cli, armnn):
    words = f"search --target {armnn.name} --operator SPLIT_V --no-expectations --seconds 600 --format json"
    with subprocess.Popen(
        [*cli.command, *shlex.split(words), "--keep"],
        cwd=cli.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("Found mismatch"))
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, report["interrupted"]) == (1, True)
    assert model_of(cli, report["findings"][0]).operators == ("SPLIT_V",)
    assert "found" in cli("store", "show").stdout


def test_it_finds_the_same_over_ssh(cli, armnn, ssh):
    (cli.folder / "armnn-golden.toml").write_text(
        f"[targets.board]\npython = {json.dumps([*ssh, *armnn.python])}\nlibrary = '{armnn.library}'\n"
        + "".join(f"options.{name} = '{value}'\n" for name, value in armnn.options.items())
    )
    here = search(cli, armnn.name, "--no-expectations", *SPLIT_V, code=1)
    assert search(cli, "board", "--no-expectations", *SPLIT_V, code=1)["findings"] == here["findings"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--operator", "CONV2D"], "did you mean 'CONV_2D'"),
        (["--seconds", "5", "--count", "5"], "not both"),
        (["--against", "no-such-build/"], "no such file or folder"),
        (["--against", ""], "empty name"),
        (["-o", "notes.txt/found"], "is not a folder"),
    ],
)
def test_bad_input_is_refused_before_the_search(cli, armnn, words, message):
    (cli.folder / "notes.txt").write_text("")
    assert message in cli.error("search", "--target", armnn.name, *words)


@pytest.mark.slow
def test_five_minutes_rediscover_two_faults_between_operators(cli, armnn):
    findings = search(cli, armnn.name, "--no-expectations", "--seconds", 300, code=1)["findings"]
    models = [model_of(cli, each) for each in findings if each["status"] == "mismatch"]
    starts = {
        (model.operators[0], model.tensors[model.nodes[0].inputs[0]].dtype.name)
        for model in models
        if len(model.nodes) <= 3
    }
    assert starts >= {("SPLIT_V", "float32"), ("MIRROR_PAD", "int8")}
    assert [each["folder"] for each in findings if reproduce(cli, armnn, each) in (0, 2)] == []
