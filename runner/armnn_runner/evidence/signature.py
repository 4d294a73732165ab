"""Makes and checks SSH signatures, through `ssh-keygen -Y`."""

import base64
import datetime
import os
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

from armnn_golden.errors import GoldenError
from armnn_golden.files.tomlfile import read_text

NAMESPACE = "armnn-golden-evidence"
"""Keeps a signature that the key made for another purpose, such as a commit, from serving here."""
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_VERSION_1 = b"SSHSIG\0\0\0\1"


class Signer(NamedTuple):
    names: list[str]
    """As the list of allowed signers gives them."""
    key: str
    """Its type and fingerprint."""


def _program() -> str:
    found = shutil.which("ssh-keygen")
    if not found:
        raise GoldenError("evidence needs ssh-keygen, which is not on PATH; install OpenSSH's client")
    return found


def _complaint(output: bytes) -> str:
    lines = output.decode(errors="replace").splitlines()
    return "; ".join(filter(None, (line.strip("@ .") for line in lines)))


def sign(message: bytes, key: Path) -> bytes:
    """The message goes in a file, which leaves ssh-keygen the terminal to ask for a passphrase on."""
    with tempfile.TemporaryDirectory(prefix="armnn-golden-") as folder:
        file = Path(folder, "message")
        file.write_bytes(message)
        command = [_program(), "-q", "-Y", "sign", "-n", NAMESPACE, "-f", str(key), str(file)]
        done = subprocess.run(command, capture_output=True)
        if done.returncode:
            raise GoldenError(
                f"{key}: ssh-keygen cannot sign with it ({_complaint(done.stderr)}); "
                "give --key a private key, or the public key of one in your ssh-agent"
            )
        return file.with_suffix(".sig").read_bytes()


def _is_as_written(signature: bytes) -> bool:
    """ssh-keygen overlooks what follows the last line, how lines are broken, and a lower version."""
    try:
        blob = base64.b64decode(b"".join(signature.split(b"\n")[1:-2]))
    except ValueError:
        return False
    lines = [_BEGIN, *textwrap.wrap(base64.b64encode(blob).decode(), 70), _END, ""]
    return blob.startswith(_VERSION_1) and signature == "\n".join(lines).encode()


def _check(
    action: str, signature: bytes, message: bytes, *arguments: str, signers: str = ""
) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="armnn-golden-") as folder:
        Path(folder, "signature").write_bytes(signature)
        Path(folder, "signers").write_text(signers, "utf-8")
        command = [_program(), "-Y", action, "-s", "signature", "-f", "signers", "-n", NAMESPACE, *arguments]
        # ssh-keygen reads a time without a Z in its own time zone, and takes a Z only from OpenSSH 9.1.
        in_utc = {**os.environ, "TZ": "UTC0"}
        return subprocess.run(command, input=message, capture_output=True, cwd=folder, env=in_utc)


def key_of(signature: bytes, message: bytes) -> str | None:
    """The type and fingerprint of the key that signed, whoever has it; None if the signature does not fit."""
    if not _is_as_written(signature):
        return None
    done = _check("check-novalidate", signature, message)
    return None if done.returncode else done.stdout.decode().rpartition(" with ")[2].strip()


def signer_of(signature: bytes, message: bytes, signers: Path, when: datetime.datetime, key: str) -> Signer:
    """Refuses a key that `signers` did not allow at that time. `key` is as `key_of` gives it."""
    allowed = read_text(signers, what="a list of signers")
    at = f"-Overify-time={when.astimezone(datetime.timezone.utc):%Y%m%d%H%M%S}"
    # ssh-keygen names only the first line with the key, which may allow it for another purpose alone.
    lines = [line for line in allowed.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    found = (_check("find-principals", signature, b"", at, signers=line) for line in lines)
    names = [name for done in found if not done.returncode for name in done.stdout.decode().splitlines()]
    checks = {name: _check("verify", signature, message, at, "-I", name, signers=allowed) for name in names}
    if confirmed := [name for name, done in checks.items() if not done.returncode]:
        return Signer(confirmed, key)
    refusal = checks[names[0]] if names else _check("find-principals", signature, b"", at, signers=allowed)
    raise GoldenError(
        f"unknown signer: {signers} does not allow the {key} ({_complaint(refusal.stderr)}); "
        "if you trust that key, give it a line 'NAME KEY-TYPE KEY' there"
    )
