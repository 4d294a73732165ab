"""Each way in, from a clone that has only manifests."""

import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import armnn_golden
from armnn_golden.storage.store import Store
from samples import RELU

RUN = ("--target", "armnn-23.08", "--backend", "CpuRef")


@pytest.fixture
def clone(project, origin, folder):
    return project("clone", folder.url, origin.store)


def test_a_clone_runs_a_suite_from_the_remote(project, remote, small_store, armnn, cli):
    project("origin", "")("store", "push", remote.url, "--store", small_store)
    clone = project("clone", remote.url, Store(small_store))
    done = type(cli)(clone.folder)("run", *RUN, "-k", "gather_nd/rows-int8", "-o", "r.h5")
    assert "Fetching gather_nd (1 of 1)" in done.stderr
    assert clone.present() == {"gather_nd"}
    assert '"status": "pass"' in clone("report", "r.h5", "--format", "json")
    assert remote.root.encode() not in (clone.folder / "r.h5").read_bytes()


@pytest.mark.parametrize(
    ("words", "fetched"),
    [
        ("store list", ""),
        ("store tag 2 second", ""),
        ("store prune --keep 1", ""),
        ("store push", ""),
        ("store show b/one", "b"),
        ("store show -k 'a/*'", "a"),
        ("store export b/one", "b"),
        ("store diff 1 2", "c"),
        ("store verify", "abc"),
        ("update-goldens --yes -k 'b/*'", "b"),
        (f"explain b/one {shlex.join(RUN)}", "b"),
    ],
)
def test_a_command_fetches_just_what_it_needs(clone, origin, armnn, words, fetched):
    clone(*shlex.split(words))
    present = {path.name for path in clone.store.root.glob("objects/*")}
    assert "".join(suite for suite in "abc" if origin.file(suite).name in present) == fetched


def test_revert_fetches_what_it_goes_back_to(clone):
    clone("store", "revert", 1)
    assert clone.present() == {"a", "b"}


def test_add_fetches_only_the_suite_that_it_replaces(clone):
    (clone.folder / "model.tflite").write_bytes(RELU)
    assert "Fetching" not in clone("add", "model.tflite", "--name", "new")
    assert "Fetching b (1 of 1)" in clone("add", "model.tflite", "--name", "b", "--yes")
    assert clone.present() == {"new", "b"}


def test_the_api_fetches(clone, armnn, monkeypatch):
    monkeypatch.chdir(clone.folder)
    assert armnn_golden.run(armnn.name, backends=["CpuRef"], select=["b/*"]).passed
    assert clone.present() == {"b"}
    with pytest.raises(armnn_golden.GoldenError, match="1 removed"):
        armnn_golden.add_model(RELU, "goldens", name="c")
    assert clone.present() == {"b", "c"}


def test_pytest_fetches(clone, armnn):
    flags = ["--armnn-target", armnn.name, "--armnn-backend", "CpuRef"]
    done = subprocess.run([sys.executable, "-m", "pytest", *flags], cwd=clone.folder, capture_output=True)
    assert b"3 passed" in done.stdout, done.stdout + done.stderr
    assert clone.present() == {"a", "b", "c"}


def test_of_several_that_lack_a_file_one_fetches_it(clone, monkeypatch, capsys):
    monkeypatch.chdir(clone.folder)
    with ThreadPoolExecutor(4) as pool:
        cases = list(pool.map(lambda _: clone.store.case(clone.store.version(), "b/one"), range(4)))
    assert [case.inputs[0].flat[0] for case in cases] == [2] * 4
    assert capsys.readouterr().err.count("Fetching") == 1


def test_a_store_that_lacks_nothing_needs_no_remote(origin, folder):
    folder.files.rm(folder.root, recursive=True)
    origin("store", "verify")
