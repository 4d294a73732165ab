"""Fixtures that all tests share: the command, real Arm NN, and a small store."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from armnn_runner.targets import install
from armnn_runner.targets.install.sources import ARMNN, TENSORFLOW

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
def faults(tmp_path_factory):
    """faults.c as a library, to preload in front of the real Arm NN."""
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", library], check=True)
    return library


@pytest.fixture(scope="session")
def off_operator(armnn, tmp_path_factory):
    """Gives the environment in which the real Arm NN has an operator that is off; see off_operator.cpp."""
    library = tmp_path_factory.mktemp("off") / "off.so"
    folders = (
        f"-I{ARMNN.path / name}" for name in ("include", "profiling", "profiling/common/include", "src/armnn")
    )
    source = Path(__file__).with_name("off_operator.cpp")
    subprocess.run(
        ["g++", "-std=c++17", "-shared", "-fPIC", "-w", "-O1", *folders, source, "-o", library], check=True
    )

    def environment(by, operator="pooling"):
        return {"LD_PRELOAD": str(library), "OFF_OPERATOR": operator, "OFF_BY": str(by)}

    return environment


@pytest.fixture
def other_delegate(armnn, tmp_path, monkeypatch):
    """other_delegate.c as a library, for the Python of `armnn`."""
    library, source = tmp_path / "other.so", Path(__file__).with_name("other_delegate.c")
    subprocess.run(["gcc", "-shared", "-fPIC", f"-I{TENSORFLOW.path}", source, "-o", library], check=True)
    where = "from tflite_runtime import _pywrap_tensorflow_interpreter_wrapper as m; print(m.__file__)"
    found = subprocess.run([*armnn.python, "-c", where], capture_output=True, text=True, check=True)
    monkeypatch.setenv("OTHER_INTERPRETER", found.stdout.strip())
    return library


@pytest.fixture(scope="session")
def small_store(session_cli):
    """A store of three built-in suites. Copy it before changing it."""
    store = session_cli.folder / "small-store"
    session_cli("update-goldens", "--store", store, "--yes", *(f"-k{pattern}" for pattern in SMALL_STORE))
    return store


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file. The page may neither throw nor fetch anything."""
    faults = []

    def opened(html, address="", **settings):
        file = tmp_path / "page.html"
        file.write_text(html, "utf-8")
        page = browser.new_context(**settings).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url)
        )
        page.goto(file.as_uri() + address)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("ARMNN_GOLDEN_TEST_DATA")
    if not folder:
        pytest.skip("ARMNN_GOLDEN_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def ssh(tmp_path_factory):
    """The command that logs in to a real sshd, which this starts on loopback."""
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"UsePAM {'yes' if os.geteuid() == 0 else 'no'}\nSetEnv ARMNN_GOLDEN_CACHE={install.cache.root()}\n"
        "Subsystem sftp internal-sftp\n"
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"Host board\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    sshd = shutil.which("sshd") or "/usr/sbin/sshd"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([sshd, "-D", "-e", "-f", folder / "sshd_config"], stderr=log)
    try:
        while "listening" not in (folder / "log").read_text():
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        yield ["ssh", "-F", str(folder / "ssh_config"), "board"]
    finally:
        server.terminate()
        server.wait()
