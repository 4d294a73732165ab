"""What holds for every remote that can be written."""

import os
import signal

import pytest

from armnn_golden.storage.remote import push
from armnn_golden.storage.remote.connection import Remote

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def forked(action):
    if not (pid := os.fork()):
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_only_what_is_missing_travels(project, remote):
    ours, theirs = project("ours", remote.url), project("theirs", remote.url)
    ours.write(a=1, b=2)
    ours("store", "tag", 1, "first")
    said = ours("store", "push")
    assert "Sent 2 golden files (0.0 MB), 1 version and 1 tag" in said
    assert "(2 of 2)" in said
    assert "Got 2 golden files (0.0 MB), 1 version and 1 tag" in theirs("store", "pull")

    ours.write(b=5)
    assert "Sending b (1 of 1)" in ours("store", "push")
    assert "newer versions, up to 2" in theirs("store", "push")
    assert "Fetching b (1 of 1)" in theirs("store", "pull")
    assert (theirs.store.history(), theirs.store.tags()) == (ours.store.history(), ours.store.tags())
    assert theirs.firsts() == {"a": 1, "b": 5}
    files = {f"objects/{name}" for name in os.listdir(ours.store.root / "objects")}
    assert remote.names() == {*files, "versions/0001.json", "versions/0002.json", "tags/first.json"}


def test_a_damaged_file_is_refused_by_name_until_a_push_mends_it(project, remote):
    ours = project("ours", remote.url)
    ours.write(a=1, b=2)
    ours("store", "push")
    clone, name = project("clone", remote.url, ours.store), f"objects/{ours.file('a').name}"
    # A whole golden file, but another one.
    remote.write(name, ours.file("b").read_bytes())
    assert f"{name}: is damaged" in clone("store", "show", "a/one", code=2)
    assert os.listdir(clone.store.root / "objects") == []

    remote.delete(name)
    assert f"{name}: is not there (suite a)" in clone("store", "verify", code=2)
    assert clone.present() == {"b"}

    remote.write(name, ours.file("a").read_bytes()[:700])
    assert "Sending a (1 of 1)" in ours("store", "push")
    assert clone.firsts() == {"a": 1, "b": 2}


@pytest.mark.parametrize("moment", ["within a file", "versions/0002.json"])
def test_a_killed_push_leaves_whole_versions_and_the_next_one_finishes(project, remote, monkeypatch, moment):
    ours, theirs = project("ours", remote.url), project("theirs", remote.url)
    ours.write(a=1)
    ours.write(b=2)
    ours("store", "tag", 2, "second")

    def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    def doomed_push():
        create = Remote.create
        if moment == "within a file":
            monkeypatch.setattr(push, "announce", lambda *_: die)
        monkeypatch.setattr(Remote, "create", lambda *given: die() if moment in given else create(*given))
        ours("store", "push")

    assert exit_code(forked(doomed_push)) == -signal.SIGKILL
    if moment == "within a file":
        assert not [name for name in remote.names() if not name.endswith(".partial")]
    else:
        theirs("store", "pull")
        assert (theirs.firsts(), theirs.store.tags()) == ({"a": 1}, {})
    ours("store", "push")
    theirs("store", "pull")
    assert (theirs.firsts(), theirs.store.tags()) == ({"a": 1, "b": 2}, ours.store.tags())


def test_a_push_that_is_overtaken_is_refused_and_has_a_way_out(project, remote, monkeypatch):
    quick, slow = project("quick", remote.url), project("slow", remote.url)
    quick.write(a=1)
    slow.write(b=2)
    send_each = push._send_each

    def send_and_be_overtaken(*given):
        monkeypatch.setattr(push, "_send_each", send_each)
        assert exit_code(forked(lambda: quick("store", "push"))) == 0
        return send_each(*given)

    monkeypatch.setattr(push, "_send_each", send_and_be_overtaken)
    assert "store pull --rebase" in slow("store", "push", code=2)
    assert remote.read("versions/0001.json") == quick.store.version().encode()
    slow("store", "pull", "--rebase")
    slow("store", "push")
    quick("store", "pull")
    assert quick.firsts() == {"a": 1, "b": 2}


def test_pushes_at_the_same_moment_lose_nothing(project, remote):
    firsts = {"a": 1, "b": 2, "c": 3}
    writers = [project(suite, remote.url) for suite in firsts]
    for writer, (suite, first) in zip(writers, firsts.items(), strict=True):
        writer.write(shared=0, **{suite: first})

    def push_until_taken(writer):
        while "Error" in (said := writer("store", "push", code=None)):
            assert "store pull --rebase" in said, said
            writer("store", "pull", "--rebase")

    pids = [forked(lambda writer=writer: push_until_taken(writer)) for writer in writers]
    assert [exit_code(pid) for pid in pids] == [0, 0, 0]
    reader = project("reader", remote.url)
    reader("store", "pull")
    assert (reader.firsts(), reader.store.numbers()) == ({"shared": 0, **firsts}, [1, 2, 3])
