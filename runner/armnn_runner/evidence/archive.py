"""Evidence: one zip with a sign-off's inputs, its page, and a signed statement that names them all."""

import io
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import check_size
from armnn_golden.storage.sealed import parsing
from armnn_runner import reports
from armnn_runner.evidence.signature import Signer, key_of, sign, signer_of
from armnn_runner.evidence.statement import Member, Roles, Statement, parse_statement, write_statement
from armnn_runner.runs.file_content import FileContent
from armnn_runner.runs.runfile import is_journal
from armnn_runner.signoff.compare import Comparison
from armnn_runner.signoff.inputs import policy_sources

_STATEMENT, _SIGNATURE = "statement.json", "statement.json.sig"
_PAGE, _CHECKSUMS, _WAIVERS = "sign-off.html", "SHA256SUMS", "waivers.toml"
# These two are read before anything vouches for their size. The statement takes some 50 bytes a result.
_LARGEST = {_STATEMENT: 128 << 20, _SIGNATURE: 1 << 20}
_REMEDY = "get a sound copy from its signer"


@dataclass(frozen=True)
class Evidence:
    """Its signature, its signer and the hash of each member have been checked."""

    statement: Statement
    signer: Signer
    sources: Mapping[str, FileContent]
    """By member, each under the name that it had when it was judged."""


def pack(comparison: Comparison, key: Path) -> memoryview:
    roles, inputs = _inputs(comparison)
    outputs = {_PAGE: FileContent(_PAGE, reports.render(comparison, "html").encode())}
    checksums = "".join(f"{source.sha256}  {name}\n" for name, source in (inputs | outputs).items())
    outputs[_CHECKSUMS] = FileContent(_CHECKSUMS, checksums.encode())
    statement = write_statement(comparison, roles, inputs, outputs)
    check_size(len(statement), _LARGEST[_STATEMENT], _STATEMENT, "a statement")
    members = {_STATEMENT: statement, _SIGNATURE: sign(statement, key)}
    members |= {name: source.content for name, source in (outputs | inputs).items()}
    buffer = io.BytesIO()
    # A zip has no time before 1980, which a board's clock may show.
    now = max(time.gmtime()[:6], (1980, 1, 1, 0, 0, 0))
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name, now)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getbuffer()


def _inputs(comparison: Comparison) -> tuple[Roles, dict[str, FileContent]]:
    """Members have names of ours, which are safe to unpack and to list for sha256sum."""
    runs = {}
    for side, run in (("base", comparison.base), ("candidate", comparison.candidate)):
        assert run.source
        runs[f"{side}.h5{'.journal' if is_journal(run.source) else ''}"] = run.source
    policies = policy_sources(comparison.policy, comparison.policy_file)
    distinct = dict.fromkeys(source for sources in policies for source in sources)
    names = {source: f"policy-{number}.toml" for number, source in enumerate(distinct, 1)}
    waivers = {_WAIVERS: comparison.waivers_file} if comparison.waivers_file else {}
    base, candidate = runs
    by_policy = [[names[source] for source in sources] for sources in policies]
    roles = Roles(base, candidate, by_policy, _WAIVERS if waivers else None)
    return roles, {**runs, **{name: source for source, name in names.items()}, **waivers}


def open_evidence(path: Path, signers: Path) -> Evidence:
    """Refuses all but what an allowed signer signed. No member but those two is read until that is known."""
    with parsing(path), _open_zip(path) as archive:
        names = Counter(member.orig_filename for member in archive.infolist())
        if repeated := [name for name, count in names.items() if count > 1]:
            raise GoldenError(f"it holds {repeated[0]!r} more than once; {_REMEDY}")
        _check_none_is_absent(names.keys(), _LARGEST.keys())
        message, signature = (_read(archive, name, largest) for name, largest in _LARGEST.items())
        key = key_of(signature, message)
        if key is None:
            raise GoldenError(f"{_SIGNATURE} does not fit {_STATEMENT}, so one was changed; {_REMEDY}")
        statement = parse_statement(message)
        signer = signer_of(signature, message, signers, statement.signed, key)
        _check_none_is_absent(names.keys(), statement.members.keys())
        if added := names.keys() - statement.members.keys() - _LARGEST.keys():
            raise GoldenError(f"{min(added)!r} was added after it was signed; {_REMEDY}")
        sources = {name: _checked(archive, name, member) for name, member in statement.members.items()}
    return Evidence(statement, signer, sources)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise GoldenError("is not a zip, or is cut short; 'compare --key' makes evidence") from None


def _check_none_is_absent(names: Set[str], wanted: Set[str]) -> None:
    if absent := wanted - names:
        raise GoldenError(f"it lacks {min(absent)!r}; {_REMEDY}")


def _read(archive: zipfile.ZipFile, name: str, largest: int) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > largest:
        raise GoldenError(f"{name!r} was changed: it has more than {largest:,} bytes; {_REMEDY}")
    # Python unpacks the other methods without a bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise GoldenError(f"{name!r} is neither stored nor deflated; {_REMEDY}")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise GoldenError(f"{name!r} is damaged; {_REMEDY}") from None


def _checked(archive: zipfile.ZipFile, name: str, member: Member) -> FileContent:
    source = FileContent(member.file, _read(archive, name, member.size))
    if source.sha256 != member.sha256:
        raise GoldenError(f"{name!r} was changed: its SHA-256 is not the one that was signed; {_REMEDY}")
    return source
