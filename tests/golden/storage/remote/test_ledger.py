"""Stores and remotes that disagree, or have gaps or bad files."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest


def test_two_versions_of_one_number_are_refused_until_a_rebase(origin, other):
    origin.write(a=10)
    origin("store", "push")
    other.write(b=20)
    other.write(d=40)
    before = other.store.history()
    for verb in ("push", "pull"):
        said = other("store", verb, code=2)
        assert f"{before[2]} of " in said and f"differs from {origin.store.version()}" in said
        assert "'armnn-golden store pull --rebase'" in said
    assert other.store.history() == before

    other("store", "pull", "--rebase")
    other("store", "push")
    origin("store", "pull")
    assert origin.firsts() == {"a": 10, "b": 20, "c": 3, "d": 40}
    versions = origin.store.history()
    assert [each.parent for each in versions[1:]] == [each.hash for each in versions[:-1]]
    assert versions == other.store.history()


def test_git_holds_only_manifests_and_tags_and_merges_after_a_rebase(origin, project, folder):
    def git(where, *words):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(command, cwd=where.folder, check=True, capture_output=True, text=True).stdout

    def commit(where):
        git(where, "add", "-A")
        git(where, "commit", "-m", "Goldens")

    git(origin, "init")
    commit(origin)
    held = {str(Path(name).parent) for name in git(origin, "ls-files", "goldens/*/*").split()}
    assert held == {"goldens/versions", "goldens/tags"}

    clone = project("clone", folder.url)
    (clone.folder / "armnn-golden.toml").unlink()
    git(clone, "clone", origin.folder, ".")
    for each, change in ((origin, {"a": 10}), (clone, {"b": 20})):
        each.write(**change)
        commit(each)
    origin("store", "push")
    clone("store", "pull", "--rebase")
    clone("store", "push")
    commit(clone)
    git(clone, "pull", "--no-rebase", "--no-edit")
    git(origin, "pull", "--ff-only", clone.folder)
    assert origin.firsts() == {"a": 10, "b": 20, "c": 3}


def test_a_push_to_another_place_leaves_the_files_in_git(project, folder, tmp_path):
    ours = project("ours", folder.url)
    ours.write(a=1)
    ours("store", "push", tmp_path / "backup")
    assert "objects" not in (ours.store.root / ".gitignore").read_text()


def test_a_clone_can_fill_a_new_remote(other, project, tmp_path):
    other("store", "push", tmp_path / "new")
    reader = project("reader", tmp_path / "new")
    reader("store", "pull", "--manifests-only")
    assert reader.present() == set()
    assert reader.firsts() == {"a": 1, "b": 2, "c": 3}


def test_a_damaged_file_is_not_pushed_and_nor_is_its_version(origin, folder):
    origin.write(d=4)
    origin.file("d").write_bytes(b"damaged")
    before = folder.names()
    assert f"{origin.file('d')}: is damaged" in origin("store", "push", code=2)
    assert folder.names() == before


def test_a_pull_stops_before_the_version_whose_file_is_damaged(origin, project, folder):
    name = f"objects/{origin.file('c').name}"
    folder.write(name, b"")
    new = project("new", folder.url)
    assert f"{name}: is damaged" in new("store", "pull", code=2)
    assert new.firsts() == {"a": 1, "b": 2}


def test_a_pull_mends_a_damaged_local_file(origin):
    origin.file("a").write_bytes(b"damaged")
    assert "Got 1 golden file " in origin("store", "pull")
    origin("store", "verify")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("versions/0002.json", {"message": "Edited"}),
        ("versions/0002.json", {"remote": "/elsewhere"}),
        ("versions/0002.json", {"suites": {"a": "../../outside"}}),
        ("tags/first.json", {"manifest": "0" * 64}),
    ],
)
def test_a_damaged_manifest_or_tag_is_refused_by_name(origin, project, folder, name, change):
    folder.write(name, json.dumps({**json.loads(folder.read(name)), **change}).encode())
    new = project("new", folder.url)
    assert f"{folder.url}/{name}: " in new("store", "pull", code=2)
    assert new.store.numbers() == []


def test_only_the_project_file_names_a_remote(origin, other, folder):
    shutil.move(other.folder / "armnn-golden.toml", other.store.root)
    assert "No such file (suite a)" in other("store", "show", "a/one", "--store", "goldens", code=2)
    assert not [name for name in folder.names() if b"share" in folder.read(name)]


def test_another_store_does_not_go_to_the_projects_remote(origin, other):
    assert "has no remote" in origin("store", "push", "--store", other.store.root, code=2)
