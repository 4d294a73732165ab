"""Any command can lead to a target's Python, with a shell on the way or without."""

import json
import subprocess
import sys

import pytest

from armnn_runner.targets.target import Target
from builds import copy_build

AWKWARD = "it's ''' \"$HOME\" `id` \\n # é ; 😀\n!"


@pytest.mark.parametrize("shell", [None, "sh", "bash"])
def test_a_program_arrives_unchanged(shell):
    wrapper = ("sh", "-c", f'exec {shell} -c "$*"', "wrapper") if shell else ()
    program = f"import json\nif True:\n    print(json.dumps({AWKWARD!r}))\n"
    with Target("board", python=(*wrapper, sys.executable)).start(program, {}, subprocess.DEVNULL) as python:
        assert json.loads(python.stdout.read()) == AWKWARD


def test_a_wrapper_like_adb_shell_reaches_a_build_by_the_boards_own_path(cli, armnn, tmp_path):
    copy_build(armnn, tmp_path / "board/opt/armnn")
    wrapper = tmp_path / "to-board"
    wrapper.write_text(f'#!/bin/sh\ncd {tmp_path}/board && exec env -i sh -c "$*"\n')
    wrapper.chmod(0o755)
    (tmp_path / "armnn-golden.toml").write_text(
        f"[targets.board]\nlibrary = 'opt/armnn'\npython = {json.dumps(['./to-board', *armnn.python])}"
    )
    cli("run", "--target", "board", "-k", "gather_nd/rows-int8", "--check-memory", "-o", "run.h5")
    assert cli.statuses("run.h5") == {"gather_nd/rows-int8": "pass"}
    assert "no such file" in cli.error("targets", "check", "board", "--delegate", "opt/absent")
