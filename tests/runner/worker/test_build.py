"""The libraries beside a delegate are the ones that load, or nothing runs."""

import shlex
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from armnn_golden.errors import GoldenError
from armnn_runner.execution.open_target import describe_armnn, probe_backend
from armnn_runner.targets.connection import WorkerConnection
from armnn_runner.targets.install import install
from armnn_runner.targets.lookup import find_target
from armnn_runner.worker.front_ends import build as finder
from armnn_runner.worker.front_ends.session import Unusable
from armnn_runner.worker.messages import Setup
from builds import CORE, PLUG_IN, copy_build, replace_bytes

DELEGATE = "libarmnnDelegate.so"


@pytest.fixture
def build(armnn, tmp_path):
    return copy_build(armnn, tmp_path / "my [build]")


def loaded(target):
    with closing(WorkerConnection(target)) as worker:
        probe = probe_backend(worker, "CpuRef")
        assert not probe.problem
        return set(map(Path, describe_armnn(worker, [probe])["libraries"]))


def find(path, plug_ins=None):
    return finder.find(Setup("delegate", True, (), str(path), plug_ins, True, plug_ins_are_default=True))


def truncate(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])


def test_a_run_and_its_reproducer_load_only_the_builds_files(cli, armnn, build):
    words = ("--target", armnn.name, "--delegate", build)
    assert "Warning" not in cli("run", *words, "-k", "gather_nd/rows-int8", "-o", "run.h5").stderr
    environment = cli.report("run.h5")["environment"]
    assert set(map(Path, environment["armnn"]["libraries"])) == set(build.iterdir())
    assert environment["library"] == str(build / DELEGATE)
    assert "is an input" in cli.error("run", *words, "-k", "gather_nd/rows-int8", "-o", build / CORE)

    command = cli("explain", "lstm/steps-plain-float32", *words, code=1).stdout.split("Run it with: ")[1]
    traced = subprocess.run(
        shlex.split(command), cwd=cli.folder, env={"LD_DEBUG": "files"}, capture_output=True, text=True
    )
    assert traced.returncode == 1
    assert f"calling init: {build / CORE}" in traced.stderr


def test_a_cmake_tree_without_links_loads(armnn, tmp_path):
    build = copy_build(armnn, tmp_path, delegate_in="delegate", plug_ins_in="src/backends/dynamic/reference")
    (build / CORE).rename(build / f"{CORE}.0")
    assert loaded(find_target(armnn.name, build)) == set(build.rglob("*.so*"))
    assert find(build / "delegate" / DELEGATE) == find(build)


def test_a_truncated_libarmnn_is_not_passed_over(cli, armnn, build):
    truncate(build / CORE, 0.5)
    refusal = cli.error("run", "--target", armnn.name, "--delegate", build / DELEGATE, "-o", "run.h5")
    assert f"{build / CORE} is truncated" in refusal
    assert not list(cli.folder.glob("run.h5*"))


@pytest.mark.parametrize("name", [DELEGATE, CORE, PLUG_IN])
@pytest.mark.parametrize("share", [0, 1e-5, 0.01, 0.9999])
def test_any_file_cut_anywhere_is_refused(build, name, share):
    truncate(build / name, share)
    with pytest.raises(Unusable, match=f"{name} is (truncated|not a shared library)"):
        find(build)


def test_a_libarmnn_that_the_loader_would_skip_is_refused(armnn, build):
    replace_bytes(build / CORE, b"libarmnn.so.33", b"libarmnn.so.34")
    (build / CORE).rename(build / "libarmnn.so.34")
    with pytest.raises(Unusable, match=r"needs libarmnn.so.33, and .* is libarmnn.so.34"):
        find(build)
    (build / CORE).symlink_to("gone")
    with pytest.raises(Unusable, match="cannot be read"):
        find(build)


def test_a_libarmnn_for_another_processor_is_refused(build):
    content = bytearray((build / CORE).read_bytes())
    content[18] ^= 1
    (build / CORE).write_bytes(content)
    with pytest.raises(Unusable, match="another processor"):
        find(build)


def test_a_plug_in_that_does_not_load_is_refused(armnn, build):
    replace_bytes(build / PLUG_IN, b"libgcc_s.so.1", b"libabsen.so.1")
    with pytest.raises(GoldenError, match=f"{PLUG_IN} does not load: libabsen"):
        loaded(find_target(armnn.name, build))


def test_a_libarmnn_that_is_loaded_already_is_refused(armnn, build):
    rival = Path(armnn.options["dynamic-backends-path"]).parent / CORE
    start = f"import ctypes, sys; ctypes.CDLL({str(rival)!r}); exec(sys.argv[2])"
    target = replace(find_target(armnn.name, build), python=(*armnn.python, "-c", start))
    with pytest.raises(GoldenError, match="would be used in place of"):
        loaded(target)


def test_a_folder_needs_exactly_one_delegate(build):
    (build / DELEGATE).rename(build / f"{DELEGATE}.29")
    assert find(build).delegate == str(build / f"{DELEGATE}.29")
    (build / f"{DELEGATE}.28").touch()
    with pytest.raises(Unusable, match="several delegates"):
        find(build)
    with pytest.raises(Unusable, match=f"has no {DELEGATE}"):
        find(build.parent)


def test_the_option_names_other_plug_ins(armnn, build):
    assert build / PLUG_IN not in loaded(find_target(armnn.name, build, options=armnn.options))


def test_the_targets_plug_ins_stand_in_with_a_warning_and_only_for_their_abi(cli, armnn, build):
    (build / PLUG_IN).unlink()
    done = cli("run", "--target", armnn.name, "--delegate", build, "-k", "gather_nd/rows-int8")
    assert "your build has no backend plug-ins" in done.stderr
    older = install("pyarmnn-20.08").options["dynamic-backends-path"]
    assert find(build, older).plug_ins is None
