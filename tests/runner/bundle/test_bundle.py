"""Bundles, on boards that have only Python's standard library and Arm NN, and no network."""

import json
import os
import platform
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from armnn_runner.bundle.launcher import misfit
from armnn_runner.targets.install import host, install
from armnn_runner.targets.install.sysroot import Sysroot
from samples import relu, write_store
from user_models import Net

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the boards are emulated on x86-64")

POLICY = '[[rule]]\nmatch = { case = "gather_nd/*" }\nslower = 3\n'
# Runs its arguments where there is no network and the folder $0 cannot be written, even by root.
ISOLATE = ("unshare", "--map-root-user", "--net", "--mount", "sh", "-c")
READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


@dataclass(frozen=True)
class Board:
    folder: Path
    armnn: tuple[str, ...]
    """The flags that name its Arm NN."""

    def add_packages(self, *packages):
        site = self.folder / "usr/lib/python3/dist-packages"
        site.mkdir(parents=True, exist_ok=True)
        for package in packages:
            (site / package.name).symlink_to(package)

    def run(self, bundle, *words, code=0, **variables):
        done = subprocess.run(
            [*ISOLATE, READ_ONLY, bundle, bundle / "run", *words],
            cwd=self.folder,
            env={"PATH": f"{self.folder}/bin:/usr/bin:/bin", "HOME": "/nonexistent", **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done


def make_board(folder, target, suite="trixie"):
    arch = host.AARCH64 if target.emulated else host.X86_64
    python, armnn = Sysroot("bookworm", arch), Sysroot(suite, arch)
    (folder / "usr/lib").mkdir(parents=True)
    (folder / "usr/lib/python3.11").symlink_to(python.path / "usr/lib/python3.11")
    libraries = os.pathsep.join(map(str, [*armnn.libraries, *python.libraries, armnn.armnn]))
    emulator = [host.QEMU.path(), "-cpu", "cortex-a76"] if target.emulated else []
    program = folder / "bin/python3.11"
    command = ["env", f"PYTHONHOME={folder}/usr", *emulator, armnn.loader, "--library-path", libraries]
    command += ["--inhibit-cache", "--argv0", program, python.path / "usr/bin/python3.11"]
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    program.chmod(0o755)
    front_end = ("--delegate", target.library) if target.library else ("--pyarmnn",)
    return Board(folder, (*front_end, *(f"--option={key}={value}" for key, value in target.options.items())))


def make_bundle(cli, name, *flags):
    cli("bundle", "--python", "3.11", *flags, "-o", f"{name}.tar.gz")
    unpacked = subprocess.run(["tar", "xzf", f"{name}.tar.gz"], cwd=cli.folder, capture_output=True)
    assert (unpacked.returncode, unpacked.stderr) == (0, b"")
    return cli.folder / name


@pytest.fixture(scope="module")
def arm_bundle(session_cli, small_store):
    """Made in a clone that has only the manifests."""
    clone = type(session_cli)(session_cli.folder / "clone")
    shutil.copytree(small_store / "versions", clone.folder / "goldens/versions")
    (clone.folder / "armnn-golden.toml").write_text(f'store = "goldens"\nremote = "{small_store}"\n')
    return make_bundle(clone, "arm", "--arch", "arm64", "--expectations", "armnn-23.08")


@pytest.fixture(scope="module")
def bundle(session_cli, small_store):
    (session_cli.folder / "mine.toml").write_text(POLICY)
    flags = ("--store", small_store, "--policy", "mine.toml", "--expectations", "armnn-23.08")
    return make_bundle(session_cli, "pour la carte é", "--arch", "x86_64", *flags)


@pytest.fixture
def board(tmp_path, armnn):
    return make_board(tmp_path / "board", armnn)


@pytest.fixture
def copy(bundle, tmp_path):
    return Path(shutil.copytree(bundle, tmp_path / "copy"))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


@pytest.mark.slow
def test_an_arm_boards_run_is_compared_with_the_workstations(cli, tmp_path, arm_bundle, armnn, small_store):
    board = make_board(tmp_path / "board", install("armnn-23.08", arch="arm64"))
    bare = subprocess.run(
        [board.folder / "bin/python3.11", "-c", "import numpy.core.umath"], capture_output=True
    )
    assert b"No module named 'numpy" in bare.stderr

    cases = ("-k", "gather_nd/rows-*int8", "-k", "gather_nd/rows-float32", "-k", "gather_nd/depth=2-float32")
    board.run(arm_bundle, *board.armnn, *cases, "--no-check-memory", "-o", "arm.h5")
    returned = shutil.copy(board.folder / "arm.h5", cli.folder)
    environment = cli.report(returned)["environment"]
    assert environment["machine"]["architecture"] == "aarch64"
    assert environment["backends"] == ["CpuRef", "CpuAcc"]
    assert environment["emulated"]

    cli("run", "--target", armnn.name, "--store", small_store, *cases, "-o", "x86.h5")
    cli("compare", "x86.h5", returned, "--backends", "CpuRef:CpuRef")
    compared = cli("compare", "x86.h5", returned, "--backends", "CpuRef:CpuAcc", "--format", "json", code=1)
    changes = {change["case"]: change["change"] for change in json.loads(compared.stdout)["changes"]}
    assert changes == {"gather_nd/depth=2-float32": "regressed"}


def test_a_bundle_has_the_remotes_files_but_not_its_address_or_code(arm_bundle, small_store):
    assert sorted(os.listdir(arm_bundle / "store/objects")) == sorted(os.listdir(small_store / "objects"))
    assert not (arm_bundle / "lib/armnn_golden/storage/remote").exists()
    assert not [path for name in ("fsspec", "paramiko", "aiohttp") for path in arm_bundle.glob(f"*/{name}")]
    assert subprocess.run(["grep", "-rqF", small_store, arm_bundle]).returncode == 1


def test_the_bundles_policy_and_expectations_apply_by_default(cli, board, bundle):
    board.run(bundle, *board.armnn, "--no-check-memory", "-o", "run.h5")
    report = cli.report(board.folder / "run.h5")
    assert "mismatch" in {result["status"] for result in report["results"]}
    assert "policy.toml" in str(report["environment"]["policy"][-1])
    board.run(bundle, *board.armnn, "-k", "lstm/*", "--no-expectations", code=1)


def test_a_bundle_has_the_projects_targets_and_no_expectations_that_cover_nothing(
    cli, board, armnn, tmp_path
):
    write_store(tmp_path / "own", [relu("mine/sample-0")])
    (tmp_path / "armnn-golden.toml").write_text(
        f"[targets.mine]\npython = ['ssh', 'board', 'python3']\nlibrary = '{armnn.library}'\n"
        + "".join(f"options.{name} = '{value}'\n" for name, value in armnn.options.items())
    )
    bundle = make_bundle(cli, "mine", "--arch=x86_64", "--store=own", "--expectations=armnn-23.08")
    board.run(bundle, "--target", "mine")


def test_a_board_can_check_its_backends_and_show_a_run(board, bundle):
    assert "CpuRef       works" in board.run(bundle, "targets", "check", *board.armnn).stdout
    ran = board.run(bundle, *board.armnn, "-k", "gather_nd/*", "-o", "run.h5")
    assert board.run(bundle, "report", "run.h5").stdout.strip() == ran.stdout.strip()
    signing = ("compare", "run.h5", "run.h5", "--allow-same-build", "--key", "key", "-o", "evidence.zip")
    assert "not part of a bundle" in board.run(bundle, *signing, code=2).stderr
    flip_a_bit(board.folder / "run.h5")
    assert "run.h5: damaged" in board.run(bundle, "report", "run.h5", code=2).stderr


def test_the_boards_own_pyarmnn_gives_a_baseline(cli, tmp_path, bundle):
    board = make_board(tmp_path / "board", install("pyarmnn-20.08"), "bookworm")
    assert "install PyArmNN" in board.run(bundle, *board.armnn, code=2).stderr
    board.add_packages(Sysroot("bookworm", host.X86_64).armnn / "pyarmnn")
    board.run(bundle, *board.armnn, "-k", "gather_nd/*", "--no-expectations", "-o", "old.h5", code=1)
    assert cli.report(board.folder / "old.h5")["environment"]["armnn"]["release"] == "20.08"
    assert set(cli.statuses(board.folder / "old.h5").values()) == {"unsupported"}


def test_the_boards_own_interpreter_is_used_only_when_preferred(board, bundle, tmp_path):
    check = ("targets", "check", *board.armnn)
    assert "using the bundled one" in board.run(bundle, *check, "--board-interpreter").stderr

    own = Path(shutil.copytree(bundle / "interpreter/tflite_runtime", tmp_path / "tflite_runtime"))
    shutil.rmtree(own / "__pycache__", ignore_errors=True)
    with (own / "__init__.py").open("a") as file:
        file.write("\n__version__ = '2.14.0+vendor'\n")
    board.add_packages(own, Sysroot("bookworm", host.X86_64).path / "usr/lib/python3/dist-packages/numpy")
    assert "+vendor" in board.run(bundle, *check, "--board-interpreter").stdout
    assert "+vendor" not in board.run(bundle, *check).stdout


def test_a_bundle_holds_no_generator_and_sha256sum_can_check_it(bundle):
    assert not [*bundle.rglob("armnn_generator"), *bundle.rglob("flatbuffers"), *bundle.rglob("PIL")]
    assert not [*bundle.glob("lib/armnn_runner/history"), *bundle.glob("lib/armnn_runner/evidence")]
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)


def test_a_flipped_bit_in_any_file_is_found(copy):
    files = {path for path in copy.rglob("*") if path.is_file() and path.stat().st_size}
    files -= {copy / "run", copy / "SHA256SUMS"}
    for path in files:
        flip_a_bit(path)
    found = runpy.run_path(str(copy / "run"))["damage"](copy)
    assert set(found) == {f"{path.relative_to(copy)} does not match its checksum" for path in files}


def test_damage_is_named_before_anything_runs(board, copy):
    def refusal():
        (line,) = board.run(copy, *board.armnn, "-o", "run.h5", code=2).stderr.splitlines()
        return line

    for pattern in ("SHA256SUMS", "bundle.json", "store/objects/*", "lib/armnn_runner/bundle/board.py"):
        path = next(copy.glob(pattern))
        flip_a_bit(path)
        assert f"damaged: {path.relative_to(copy)} does not match" in refusal()
        flip_a_bit(path)
    (copy / "policy.toml").rename(copy / "lib/json.py")
    assert "policy.toml cannot be read" in refusal()
    assert "lib/json.py is not part of the bundle" in refusal()
    assert not list(board.folder.glob("run.h5*"))


def test_the_wrong_machine_is_told_so(board, arm_bundle):
    assert "is for aarch64, and this machine is x86_64" in board.run(arm_bundle, "--pyarmnn", code=2).stderr
    python = f"3.{sys.version_info.minor}"
    assert misfit("x86_64", python, [2, 17]) == ""
    assert f"for Python 3.99, and {sys.executable} is {python}" in misfit("x86_64", "3.99", [2, 17])
    assert "needs glibc 2.999, and this machine has glibc 2." in misfit("x86_64", python, [2, 999])


def test_a_board_without_python_is_told_so(bundle):
    done = subprocess.run([bundle / "run"], env={"PATH": "/nonexistent"}, capture_output=True, text=True)
    assert done.returncode == 2
    assert "set ARMNN_GOLDEN_PYTHON to the path of a Python 3.11" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--arch", "armv7"), "armv7 is not supported"),
        (("--python", "3.9"), "from 3.10 up"),
        (("--policy", "bad.toml"), "bad.toml"),
        (("--expectations", "bad.toml"), "bad.toml"),
    ],
)
def test_bad_input_is_refused_on_the_workstation(cli, small_store, flags, message):
    (cli.folder / "bad.toml").write_text("[[rules]]\n")
    good = ("--arch", "aarch64", "--python", "3.11", "--store", small_store, "-o", "b.tar.gz")
    assert message in cli.error("bundle", *good, *flags)
    assert not (cli.folder / "b.tar.gz").exists()


def test_a_bundle_checks_memory(board, bundle):
    done = board.run(bundle, *board.armnn, "-k", "gather_nd/rows-int8", "--check-memory")
    assert "freed memory unmapped" in done.stderr
    assert "1 pass" in done.stdout


def test_a_bundle_runs_an_external_delegate(cli, board, bundle, other_delegate):
    interpreter = next(bundle.rglob("_pywrap_tensorflow_interpreter_wrapper.so"))
    t = Net()
    (cli.folder / "m.tflite").write_bytes(t.model(t.conv(t.relu(t.input(1, 4, 4, 3)))))
    cli("add", "m.tflite", "--store", "mine")
    flags = ("--external-delegate", other_delegate, "--backend", "MyNpu", "--store", cli.folder / "mine")
    board.run(bundle, *flags, "-o", cli.folder / "npu.h5", OTHER_INTERPRETER=interpreter)
    results = cli.report("npu.h5")["results"]
    assert {(each["backend"], each["status"]) for each in results} == {("MyNpu", "pass")}
