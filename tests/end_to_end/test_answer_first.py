"""What the terminal shows, and the flags that shorten the wait for it."""

import shlex
import signal
import subprocess

import user_models
from armnn_golden import messages
from armnn_runner.runs.runfile import write_run
from made_up_runs import built, classified, record, run

LSTM = ("--target", "armnn-23.08", "-k", "lstm/steps-*float32")


def test_expected_failures_are_one_line_unless_more_is_asked_for(cli, armnn):
    short = cli("run", *LSTM, "-o", "run.h5").stdout
    assert "Expected failures: " in short and "libarmnn" not in short
    assert short.splitlines()[-1].startswith("PASSED: ") and len(short.splitlines()) < 12
    long = cli("report", "run.h5", "--verbose").stdout
    assert "LSTM state is not carried" in long and "libarmnn" in long


def test_a_failure_is_shown_once_and_its_command_works_from_any_folder(cli, armnn, tmp_path_factory):
    (cli.folder / "m.tflite").write_bytes(user_models.passed_on_fault())
    cli("add", "m.tflite")
    said = cli("run", "--target", armnn.name, code=1).stdout
    assert said.count("FAIL m/") == 1 and "also m/sample-1, m/sample-2, m/sample-3" in said
    assert "first from operator 1 PAD" in said.splitlines()[-2]
    elsewhere = type(cli)(tmp_path_factory.mktemp("elsewhere"))
    again = elsewhere(*shlex.split(said.partition("rerun: ")[2].splitlines()[0])[1:], code=1).stdout
    assert "CpuRef: 1 mismatch" in again


def test_fail_fast_stops_early_and_never_passes(cli, armnn):
    words = ("--target", armnn.name, "--no-check-memory", "--no-expectations", "--fail-fast")
    cli("run", *words, "-o", "run.h5", code=1)
    statuses = list(cli.statuses("run.h5").values())
    assert statuses.count("missing") > 2000 and not cli.report("run.h5")["passed"]


def test_compare_can_be_narrowed_but_not_signed_so(cli):
    write_run(cli.folder / "old.h5", run(record("add/one"), record("mul/one")))
    write_run(cli.folder / "new.h5", run(record("add/one", "crash"), record("mul/one"), **built("ef")))
    cli("compare", "old.h5", "new.h5", "-k", "add/*", code=1)
    assert "-k" in cli("compare", "old.h5", "new.h5", "-k", "mul/*").stdout
    assert "-k" in cli.error("compare", "old.h5", "new.h5", "-k", "mul/*", "--key", "key", "-o", "a.zip")


def test_your_model_comes_first_and_is_one_waiver(cli):
    crashed = [each._replace(attempts=record("a/b", "crash").attempts) for each in classified("+" * 300)]
    write_run(
        cli.folder / "old.h5",
        run(record("add/one", "unsupported"), record("pad/one"), *classified("+" * 300)),
    )
    new = run(record("add/one", "mismatch"), record("pad/one", "crash"), *crashed, **built("ef"))
    write_run(cli.folder / "new.h5", new)
    said = cli("compare", "old.h5", "new.h5", code=1).stdout
    assert said.index("  pets/sample-0: ") < said.index("  pad/one: ") < said.index("  add/one: ")
    assert len(cli("compare", "old.h5", "new.h5", "--format", "waivers", code=1).stdout.splitlines()) < 60


def test_a_log_shows_progress_now_and_then(capsys, monkeypatch):
    clock = iter([0, 1, 11, 11, 12])
    monkeypatch.setattr(messages.time, "monotonic", lambda: next(clock))
    with messages.shown_progress() as progress:
        for done in (1, 2, 3):
            progress("Running", done, 3000)
    monkeypatch.undo()
    assert capsys.readouterr().err == "Running: 2 of 3,000\n"


def test_ctrl_c_during_an_import_gives_no_traceback(cli):
    (cli.folder / "click.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    done = subprocess.run(
        [*cli.command, "run"],
        cwd=cli.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (2, "Error: interrupted\n")
