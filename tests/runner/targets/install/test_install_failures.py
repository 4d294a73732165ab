"""Installations that cannot go on, are interrupted, or meet each other."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256

import pytest

from armnn_golden.errors import GoldenError
from armnn_runner.targets.install import install, installed, parts, sources

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMNN_GOLDEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ARMNN_GOLDEN_SNAPSHOT", "")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    return tmp_path / "cache"


@pytest.fixture
def mirror(tmp_path):
    """A folder that serves as a mirror, and the one tarball in it."""
    (tmp_path / "tiny-1").mkdir()
    (tmp_path / "tiny-1/file").write_text("content")
    archive = tmp_path / "tiny.tar.xz"
    subprocess.run(["tar", "-cJf", archive, "tiny-1"], cwd=tmp_path, check=True)
    digest = sha256(archive.read_bytes()).hexdigest()
    return tmp_path.as_uri(), sources.Tarball("tiny", archive.name, digest, ("tiny-1/file",))


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("armnn-99", {}, "choose one of armnn-23.08"),
        ("armnn-23.08", {"arch": "armv7"}, "armv7 is not supported"),
        ("armnn-23.08", {"opencl": True}, "--opencl with --arch arm64"),
    ],
)
def test_what_cannot_be_installed_is_refused(name, flags, message):
    with pytest.raises(GoldenError, match=message):
        install(name, **flags)


@pytest.mark.parametrize(
    ("name", "arch", "packages"),
    [
        ("pyarmnn-20.08", None, "mmdebstrap"),
        ("pyarmnn-23.08", "x86_64", "mmdebstrap xz-utils swig g++"),
        ("armnn-23.08", "aarch64", "mmdebstrap xz-utils g++-aarch64-linux-gnu qemu-user-static"),
    ],
)
def test_all_missing_tools_are_named_at_once(name, arch, packages, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(GoldenError) as raised:
        install(name, arch=arch)
    assert str(raised.value).endswith(f"sudo apt-get install {packages}")


def test_an_arm64_host_needs_no_emulator_or_cross_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(GoldenError, match=r"install mmdebstrap xz-utils g\+\+$"):
        install("armnn-23.08", arch="arm64")


def test_a_cache_that_the_loader_cannot_search_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMNN_GOLDEN_CACHE", str(tmp_path / "a:b"))
    with pytest.raises(GoldenError, match="set ARMNN_GOLDEN_CACHE"):
        install("armnn-23.08")


def test_a_mirror_without_packages_leaves_no_target(tmp_path, empty_cache):
    for arch in ("amd64", "arm64"):
        (empty_cache / f"parts/tflite-runtime-2.14-{arch}").mkdir(parents=True)
    with pytest.raises(GoldenError, match=r"could not unpack Debian bookworm: .*--mirror$"):
        install("pyarmnn-20.08", mirror=f"copy://{tmp_path}/nothing")
    assert installed() == {}
    assert not list(empty_cache.glob("parts/bookworm*"))


def test_a_source_is_unpacked_only_if_its_hash_is_right(mirror):
    url, tarball = mirror
    with pytest.raises(GoldenError, match=f"tiny.tar.xz has SHA-256 {tarball.sha256}"):
        sources.unpack(replace(tarball, sha256="0" * 64), url)
    assert not tarball.path.exists()
    assert [path.name for path in sources.unpack(tarball, url).iterdir()] == ["file"]


def test_a_source_that_the_mirror_dropped_can_be_supplied_by_hand(mirror, tmp_path, empty_cache):
    url, tarball = mirror
    with pytest.raises(GoldenError, match=f"put that file into {empty_cache}/downloads"):
        sources.unpack(tarball, f"{url}/elsewhere")
    (empty_cache / "downloads").mkdir()
    (tmp_path / tarball.pool).rename(empty_cache / "downloads" / tarball.pool)
    assert (sources.unpack(tarball, f"{url}/elsewhere") / "file").read_text() == "content"


def test_a_killed_build_leaves_nothing_that_counts(empty_cache):
    code = (
        "import os; from armnn_runner.targets.install.parts import part\n"
        "part('p', 'building', lambda folder: ((folder / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    folder = parts.part("p", "building", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert not list(empty_cache.rglob("half"))


def test_simultaneous_installations_build_a_part_once():
    code = (
        "import time; from armnn_runner.targets.install.parts import part\n"
        "part('p', 'building', lambda folder: (print('built'), time.sleep(0.5)))"
    )
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(subprocess.check_output, [[sys.executable, "-c", code]] * 3)
    assert b"".join(outputs) == b"built\n"
