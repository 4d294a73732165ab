"""A run that is broken off, in any way, never passes and can be finished."""

import json
import os
import random
import shlex
import signal
import subprocess
import time

import pytest

from armnn_runner.runs.runfile import read_run
from samples import relu, write_store

CASES = 600


@pytest.fixture(scope="module")
def store(session_cli):
    cases = [relu(f"s{n % 4}/case-{n}", n % 7, wrong_by=n % 10 == 0) for n in range(CASES)]
    return write_store(session_cli.folder / "many", cases).root


@pytest.fixture(scope="module")
def words(armnn, store):
    return [
        "run",
        "--target",
        armnn.name,
        "--store",
        store,
        "--backend",
        "CpuRef",
        "--no-check-memory",
        "-o",
        "run.h5",
    ]


@pytest.fixture(scope="module")
def unbroken(session_cli, words):
    session_cli(*words, code=1)
    statuses = session_cli.statuses("run.h5")
    assert list(statuses.values()).count("mismatch") == CASES // 10
    return statuses


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "run.h5.journal"


@pytest.fixture
def start(cli, journal):
    """Starts a run, and returns its process once that has added to the journal."""

    def size():
        return journal.stat().st_size if journal.exists() else None

    def start(*words):
        before = size()
        process = subprocess.Popen(
            [*cli.command, *map(str, words)],
            cwd=cli.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            # A background job inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while process.poll() is None and (before is None or (size() or 0) <= before):
            before = before or size()
            time.sleep(0.002)
        return process

    return start


@pytest.mark.parametrize("times", [8, pytest.param(20, marks=pytest.mark.slow)])
def test_killed_again_and_again_it_ends_as_an_unbroken_run(cli, words, start, unbroken, journal, times):
    moments, kept, kills = random.Random(1), {}, 0
    for _ in range(times):
        process = start(*words, "--resume")
        time.sleep(moments.uniform(0, 0.02))
        process.kill()
        process.communicate()
        kills += process.returncode == -signal.SIGKILL
        records = read_run(cli.folder / "run.h5").records
        assert records.keys() >= kept.keys()
        kept = records
    assert kills > times / 2
    assert f"Resuming after {len(kept)} results" in cli(*words, "--resume", code=1).stderr
    assert cli.statuses("run.h5") == unbroken
    assert not journal.exists()


@pytest.fixture
def interrupted(start, words):
    process = start(*words)
    process.send_signal(signal.SIGINT)
    assert b"add --resume" in process.communicate()[1]
    assert process.returncode == 2


def test_after_ctrl_c_and_a_torn_record(cli, words, interrupted, unbroken, journal):
    journal.write_bytes(journal.read_bytes()[:-40] + bytes(100))
    assert "missing" in cli.statuses("run.h5").values()
    assert "unfinished" in cli("report", "run.h5", code=1).stdout
    cli(*words, "--resume", "-j", 2, code=1)
    assert cli.statuses("run.h5") == unbroken


def test_resume_refuses_another_run_and_loses_nothing(cli, words, interrupted, journal, small_store):
    before = journal.read_bytes()
    assert "changed: options" in cli.error(*words, "--resume", "--option", "enable-fast-math=true")
    assert "changed: goldens" in cli.error(*words, "--resume", "--store", small_store)
    assert "changed: shard" in cli.error(*words, "--resume", "--shard", "1/2")
    assert journal.read_bytes() == before
    cli(*words, "-k", "s1/case-1")
    assert journal.with_name("run.h5.previous.journal").read_bytes() == before


def test_resume_goes_on_from_a_run_file_that_was_copied_later(
    cli, session_cli, words, unbroken, interrupted, journal
):
    leftover = journal.read_bytes()
    (cli.folder / "run.h5").write_bytes((session_cli.folder / "run.h5").read_bytes())
    assert cli.statuses("run.h5") == unbroken
    assert f"Resuming after {CASES} results" in cli(*words, "--resume", code=1).stderr
    assert journal.with_name("run.h5.previous.journal").read_bytes() == leftover


def test_a_second_run_cannot_take_over_the_file_of_a_live_one(cli, words, start, unbroken):
    process = start(*words)
    process.send_signal(signal.SIGSTOP)
    try:
        assert "another run is writing" in cli.error(*words, "--resume")
    finally:
        process.send_signal(signal.SIGCONT)
    process.communicate()
    assert cli.statuses("run.h5") == unbroken


def test_a_damaged_journal_is_named(cli, words, interrupted, journal):
    whole = journal.read_bytes()
    second = whole.index(b"AGF1", 1) + 25
    for damaged in (b"", whole[:99], b"PK" * 99, whole[:second] + b"?" + whole[second + 1 :]):
        journal.write_bytes(damaged)
        assert "run.h5.journal: " in cli.error(*words, "--resume")
        assert journal.read_bytes() == damaged


def test_a_full_disk_keeps_the_results_so_far(cli, words, unbroken, tmp_path):
    (tmp_path / "disk").mkdir()
    command = shlex.join(map(str, [*cli.command, *words]))
    script = f"mount -t tmpfs -o size=200k none disk && cd disk && {{ {command}; echo $?; cp * ..; }}"
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, "No space left" in done.stderr) == ("2\n", True), done.stderr
    assert "Resuming after" in cli(*words, "--resume", code=1).stderr
    assert cli.statuses("run.h5") == unbroken


def test_a_lost_ssh_connection_is_no_fault_of_arm_nn(cli, armnn, ssh, words, start, unbroken, tmp_path):
    # The shell records the id of the first process that becomes ssh.
    python = ["sh", "-c", '[ -e client ] || echo $$ > client; exec "$@"', "sh", *ssh, *armnn.python]
    (tmp_path / "armnn-golden.toml").write_text(
        f"[targets.board]\nlibrary = {json.dumps(armnn.library)}\npython = {json.dumps(python)}\n"
        f"options.dynamic-backends-path = {json.dumps(armnn.options['dynamic-backends-path'])}"
    )
    process = start(*words, "--target", "board")
    os.kill(int((tmp_path / "client").read_text()), signal.SIGKILL)
    assert b"lost the connection to target board" in process.communicate()[1]
    assert process.returncode == 2
    assert all(status in (unbroken[case], "missing") for case, status in cli.statuses("run.h5").items())
    cli(*words, "--target", "board", "--resume", code=1)
    assert cli.statuses("run.h5") == unbroken


def test_a_damaged_run_file_is_named(cli, session_cli, unbroken, store, tmp_path):
    whole = (session_cli.folder / "run.h5").read_bytes()
    goldens = next(store.glob("objects/*")).read_bytes()
    for damaged, cause in (
        (b"", "is empty"),
        (whole[:-1], "checksum"),
        (whole[:9000] + bytes([whole[9000] ^ 4]) + whole[9001:], "checksum"),
        (goldens, "is a goldens file"),
        (b"{}", "of another kind"),
    ):
        (tmp_path / "bad.h5").write_bytes(damaged)
        assert cause in cli.error("report", "bad.h5").partition("bad.h5: ")[2]
