"""Installing where the mirror has dropped a source, where the keys are old, and where nothing works."""

import os
import subprocess
import sys
import threading
from functools import partial
from hashlib import sha1, sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from armnn_golden.errors import GoldenError
from armnn_runner.targets.install.download import PoolFile, fetch

CONTENT = b"a source tarball"
FILE = PoolFile("pool/t/tiny.tar.xz", sha256(CONTENT).hexdigest(), sha1(CONTENT).hexdigest())
# Runs its arguments where apt and mmdebstrap find no keys but those of the folder $0.
WITH_KEYS = 'mount --bind "$0" /usr/share/keyrings && mount --bind "$0" /etc/apt/trusted.gpg.d && exec "$@"'
UNPACK = """
import sys
from armnn_runner.targets.install import host, sysroot
sysroot.unpack(sysroot.Sysroot("trixie", host.find_arch()), *sys.argv[1:])
"""


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder and its address on loopback, which stands in for the snapshot archive too."""
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("ARMNN_GOLDEN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("ARMNN_GOLDEN_SNAPSHOT", url)
        yield folder, url
        server.shutdown()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_a_file_that_the_mirror_dropped_or_changed_is_found_by_its_hash(served):
    folder, url = served
    put(folder / "file" / FILE.sha1, CONTENT)
    assert fetch(FILE, url) == CONTENT
    put(folder / FILE.pool, b"another upload")
    assert fetch(FILE, url) == CONTENT


def test_the_snapshot_is_not_trusted_either(served):
    folder, url = served
    put(folder / "file" / FILE.sha1, b"something else")
    with pytest.raises(GoldenError, match=f"404.*{FILE.sha1} has SHA-256.*put that file into"):
        fetch(FILE, url)


def test_a_host_that_cannot_install_is_pointed_to_xnnpack(cli, tmp_path):
    bare = {"PATH": "", "ARMNN_GOLDEN_CACHE": str(tmp_path / "cache")}
    assert "--target xnnpack" in cli.error("targets", "install", "armnn-23.08", env=bare)


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="hides the host's keys with a mount")
def test_a_host_without_the_keys_installs_and_still_refuses_an_unsigned_mirror(served, tmp_path):
    old_keys = Path("/usr/share/keyrings/debian-archive-removed-keys.gpg").read_bytes()
    put(tmp_path / "keys/debian-archive-keyring.gpg", old_keys)

    def unpack(*mirror):
        hidden = ["unshare", "--mount", "sh", "-c", WITH_KEYS, tmp_path / "keys"]
        return subprocess.run(
            [*hidden, sys.executable, "-c", UNPACK, *mirror], capture_output=True, text=True
        )

    done = unpack()
    assert done.returncode == 0, done.stderr
    assert "this machine's keys are too old" in done.stderr
    (sysroot,) = tmp_path.glob("cache/parts/trixie-*")
    assert (sysroot / "armnn/libarmnn.so.33").exists()

    sysroot.rename(tmp_path / "aside")
    folder, url = served
    put(folder / "dists/trixie/Release", b"Suite: trixie\nComponents: main\n")
    assert "Debian's keys do not verify that mirror" in unpack(url).stderr
    assert not sysroot.exists()
