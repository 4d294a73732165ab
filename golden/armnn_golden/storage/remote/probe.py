"""Proves that a remote refuses to replace a file, which is all that keeps two pushes from losing a version.

It has to be tried: rclone's SFTP server, some S3 servers and an old botocore replace it and report success.
"""

from contextlib import suppress
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_golden.storage.remote.connection import Remote
from armnn_golden.storage.remote.kinds.backend import temporary_name

_REMEDIES = {
    "file": "use a file system that has hard links",
    "sftp": "use a server whose rename refuses a name that is taken, such as OpenSSH's",
    "s3": "run pip install --upgrade s3fs aiobotocore, or use a server that honours If-None-Match",
}


def check_refuses_to_replace(remote: Remote) -> None:
    """Creates one file twice, just as a version is created."""
    name, first, second = temporary_name("versions/probe"), b"first\n", b"second\n"
    remote.create(name, first)
    try:
        is_refused = not remote.create(name, second) and remote.read(name, Path.read_bytes) == first
    finally:
        # A login that may add files but not delete them can still push.
        with suppress(GoldenError):
            remote.delete(name)
    if not is_refused:
        raise GoldenError(
            f"{remote}: does not refuse to replace a file, so a push could overwrite a colleague's version, "
            f"and nothing was sent; {_REMEDIES[remote.address.scheme]}"
        )
