"""Fixtures that all tests share: the command, real Arm NN, and a small store."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from armnn_runner import install

SMALL_STORE = ("lstm/*", "gather_nd/*", "broadcast_to/*")


class Cli:
    """Runs armnn-golden as a user does, and checks how it exits."""

    command = (sys.executable, "-m", "armnn_golden")

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, code=0, env=None):
        """`code` is the exit status to insist on, or None for 0 or 1."""
        done = subprocess.run(
            [*self.command, *map(str, words)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode in ((0, 1) if code is None else (code,)), done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def error(self, *words, env=None):
        """The one line with which a command is refused."""
        last = self(*words, code=2, env=env).stderr.splitlines()[-1]
        assert last.startswith("Error: "), last
        return last

    def report(self, run, *words):
        return json.loads(self("report", run, "--format", "json", *words, code=None).stdout)

    def statuses(self, run, *words):
        """Of a run on one backend, by case id."""
        return {result["case"]: result["status"] for result in self.report(run, *words)["results"]}


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="session")
def session_cli(tmp_path_factory):
    """For fixtures that outlive a test."""
    return Cli(tmp_path_factory.mktemp("session"))


@pytest.fixture(scope="session")
def armnn():
    """The real 23.08 delegate, installed if need be."""
    return install.install("armnn-23.08")


@pytest.fixture(scope="session")
def small_store(session_cli):
    """A store of three built-in suites. Copy it before changing it."""
    store = session_cli.folder / "small-store"
    session_cli("update-goldens", "--store", store, "--yes", *(f"-k{pattern}" for pattern in SMALL_STORE))
    return store


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("ARMNN_GOLDEN_TEST_DATA")
    if not folder:
        pytest.skip("ARMNN_GOLDEN_TEST_DATA is not set")
    return Path(folder).resolve()
