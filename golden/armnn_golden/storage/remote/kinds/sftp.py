"""A remote over SFTP. The user's own `ssh` makes the connection, so that its whole set-up applies: known
hosts, aliases, keys, agents and jump hosts. paramiko alone reads none of that, and accepts any host key."""

import os
import posixpath
import re
import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import paramiko

from armnn_golden.errors import GoldenError
from armnn_golden.storage.remote.kinds.address import Address
from armnn_golden.storage.remote.kinds.backend import Advance, Backend, temporary_name

_OPTIONS = (
    # What suits a login in the user's configuration would break a transfer.
    *("ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no", "PermitLocalCommand=no"),
    *("RemoteCommand=none", "RequestTTY=no"),
    # A dead network ends the command.
    *("ConnectTimeout=60", "ServerAliveInterval=20"),
)
_VARIABLE = "ARMNN_GOLDEN_SSH"


class _Channel(socket.socket):
    def get_name(self) -> str:
        """paramiko asks, for its log."""
        return "ssh"

    def recv_ready(self) -> bool:
        """paramiko asks before it collects the answers to its writes, and then waits for them."""
        return True

    def send(self, data: Any, flags: int = 0) -> int:
        """paramiko also sends from a thread, which would print a traceback. The next read finds the break."""
        with suppress(OSError):
            return super().send(data, flags)
        return len(data)


class _Sftp:
    def __init__(self, address: Address, ftp: paramiko.SFTPClient, stack: ExitStack) -> None:
        # As in git and curl, /~ is the home folder, which is where SFTP starts.
        self._root = re.sub(r"^/~(?=/|$)", ".", address.path) if address.path else "."
        self._ftp, self._stack = ftp, stack

    def sizes(self, folder: str) -> dict[str, int | None]:
        return {each.filename: each.st_size for each in self._ftp.listdir_attr(f"{self._root}/{folder}")}

    def _exists(self, path: str) -> bool:
        try:
            self._ftp.stat(path)
        except OSError:
            return False
        return True

    def get(self, name: str, destination: Path, advance: Advance) -> None:
        self._ftp.get(f"{self._root}/{name}", str(destination), advance)

    def put(self, source: Path, name: str, advance: Advance, *, replace: bool) -> None:
        path, temporary = f"{self._root}/{name}", f"{self._root}/{temporary_name(name)}"
        ftp = self._ftp
        self._make(posixpath.dirname(path))
        try:
            ftp.put(str(source), temporary, advance)
            (ftp.posix_rename if replace else self._rename_unless_taken)(temporary, path)
        except OSError:
            with suppress(OSError):
                ftp.remove(temporary)
            raise

    def _rename_unless_taken(self, old: str, new: str) -> None:
        try:
            self._ftp.rename(old, new)
        except OSError:
            # SFTP's own rename refuses a name that is taken, but does not say that this was why.
            if self._exists(new):
                raise FileExistsError(new) from None
            raise

    def _make(self, folder: str) -> None:
        if self._exists(folder):
            return
        if (parent := posixpath.dirname(folder)) not in ("", folder):
            self._make(parent)
        try:
            self._ftp.mkdir(folder)
        except OSError:
            # Another push may have been quicker.
            if not self._exists(folder):
                raise

    def delete(self, name: str) -> None:
        self._ftp.remove(f"{self._root}/{name}")

    def close(self) -> None:
        self._stack.close()


def connect(address: Address) -> Backend:
    command = shlex.split(os.environ.get(_VARIABLE, "")) or ["ssh"]
    if not shutil.which(command[0]):
        raise GoldenError(f"{address}: ssh is not there; install openssh-client, or check {_VARIABLE}")
    command += [f"-o{option}" for option in _OPTIONS]
    command += ["-p", str(address.port)] if address.port else []
    command += ["-l", address.user] if address.user else []
    command += ["-s", "--", address.host, "sftp"]
    with ExitStack() as stack:
        ours, theirs = socket.socketpair()
        with theirs:
            ssh = subprocess.Popen(command, stdin=theirs.fileno(), stdout=theirs.fileno())
        stack.callback(ssh.wait)
        stack.callback(ssh.terminate)
        channel = stack.enter_context(_Channel(fileno=ours.detach()))
        try:
            ftp = paramiko.SFTPClient(channel)
        except (paramiko.SSHException, paramiko.SFTPError, OSError):
            raise GoldenError(
                f"{address}: ssh could not start SFTP; first get 'sftp' to log in there, "
                "which also asks you to confirm a host key that known_hosts lacks"
            ) from None
        return _Sftp(address, ftp, stack.pop_all())
