"""Which of a run file and its journal is read."""

import os
import shutil
from pathlib import Path

import pytest

from armnn_golden.errors import GoldenError
from armnn_runner.runs.runfile import Journal, has_leftover_journal, read_run, write_run
from made_up_runs import add, record, run

FORMAT_1 = Path(__file__).parents[2] / "format_1"
GOOD, BAD = run(add(), label="good"), run(add("mismatch"), label="bad")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.h5"


def journal(file, seconds_after=0):
    """The journal's path. It is made to look written so long after the file arrived."""
    path = file.with_name("run.h5.journal")
    if seconds_after:
        os.utime(path, (file.stat().st_ctime + seconds_after,) * 2)
    return path


def read(file):
    environment = read_run(file).environment
    return environment.label, " ".join(environment.warnings)


@pytest.mark.parametrize("had_a_file", [False, True])
def test_a_run_file_that_was_copied_later_wins_even_with_an_old_date(file, had_a_file, tmp_path):
    write_run(tmp_path / "board.h5", BAD)
    os.utime(tmp_path / "board.h5", (1, 1))
    if had_a_file:
        write_run(file, GOOD)
    Journal(file, GOOD).close()
    shutil.copy2(tmp_path / "board.h5", file)
    journal(file, -1)
    label, warning = read(file)
    assert (label, "run.h5.journal is left from an earlier run" in warning) == ("bad", True)
    assert has_leftover_journal(file)
    assert read(journal(file)) == ("good", "")


def test_the_journal_of_a_later_run_wins_and_says_so(file):
    write_run(file, GOOD)
    Journal(file, BAD).close()
    journal(file, 1)
    label, warning = read(file)
    assert (label, "is of a later run" in warning, has_leftover_journal(file)) == ("bad", True, False)


def test_a_journal_alone_is_not_read_in_silence(file):
    Journal(file, GOOD).close()
    assert "run.h5 was never written" in read(file)[1]


@pytest.mark.parametrize("order", [1, -1])
def test_of_one_run_the_fuller_file_is_read(file, order):
    Journal(file, run(add(), record("mul/one", "missing"))).close()
    write_run(file, run(add(), record("mul/one")))
    journal(file, order)
    assert read_run(file).finished and read(file) == ("", "")


@pytest.mark.parametrize(("replaced", "order"), [(True, -1), (False, 1)])
def test_neither_is_read_when_copying_has_confused_their_order(file, replaced, order):
    if replaced:
        write_run(file, GOOD)
    Journal(file, BAD).close()
    write_run(file, GOOD)
    journal(file, order)
    with pytest.raises(GoldenError, match="not clear which is the later"):
        read_run(file)


def test_a_journal_of_format_1_goes_by_the_time(file):
    write_run(file, BAD)
    shutil.copy(FORMAT_1 / "torn.h5.journal", journal(file))
    journal(file, 1)
    assert not read_run(file).finished
    journal(file, -1)
    assert read(file)[0] == "bad"


def test_damage_counts_only_in_the_later_file(file):
    write_run(file, GOOD)
    journal(file).write_bytes(b"torn")
    journal(file, -1)
    assert read(file)[0] == "good"
    journal(file, 1)
    with pytest.raises(GoldenError, match=r"run\.h5\.journal: "):
        read_run(file)


def test_a_leftover_journal_cannot_approve_a_candidate(cli, file):
    write_run(cli.folder / "old.h5", GOOD)
    Journal(file, GOOD).close()
    write_run(file, BAD)
    done = cli("compare", "old.h5", "run.h5", code=1)
    assert "is left from an earlier run" in done.stderr and "is left from an earlier run" in done.stdout
