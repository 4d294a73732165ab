"""Stores a run: as a journal while it lasts, and as an HDF5 run file when it ends.

A run file has the JSON datasets `environment`, `cases` (each an `Entry`) and `results` (see rows.py), and the
results' tensors in `data`. Shard I/N is due every N-th case, from the I-th.

A journal is a sequence of the frames of worker/wire.py. The first is that of `header_frame`, where `replaces`
is the SHA-256 of the run file that was there as the journal began. Each later one is a list of rows, whose
offsets count from that frame's data. A bad frame is a torn end if no sound frame follows it.
"""

import dataclasses
import fcntl
import hashlib
import io
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from armnn_golden.backends import is_well_formed
from armnn_golden.case import Entry
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.storage import datasets, sealed
from armnn_runner.runs import rows
from armnn_runner.runs.file_content import FileContent
from armnn_runner.runs.record import Record
from armnn_runner.runs.run import Environment, Run
from armnn_runner.runs.upgrade import measured_in, upgraded
from armnn_runner.worker import wire

KIND = "run"
_JSON_DATASETS = ("environment", "cases", "results")
_JOURNAL_SUFFIX = ".journal"


def _encode(records: Iterable[Record]) -> tuple[list[Any], list[bytes]]:
    blob = wire.Blob()
    return [rows.encode(record, blob) for record in records], blob.parts


def _decode(
    number: int, environment: Mapping[str, Any], cases: Sequence[Any], chunks: Iterable[tuple[Any, bytes]]
) -> Run:
    """`number` is that of the file's format."""
    entries = {row[0]: Entry.parse(*row) for row in cases}
    legacy = measured_in(number, environment)
    records = (rows.decode(row, blob, entries, legacy) for chunk, blob in chunks for row in chunk)
    by_key = {record.key: record for record in records}
    run = Run(Environment(**upgraded(environment, entries.values())), list(entries.values()), by_key)
    shard, count = run.environment.shard or (1, 1)
    backends = run.environment.identity()["backends"]
    has_known_backends = backends and all(map(is_well_formed, run.environment.backends))
    if not (entries and 1 <= shard <= count and has_known_backends):
        raise GoldenError("malformed: it has no cases, or an unknown shard or backend")
    # Now, so that a malformed one is refused as part of its file.
    _ = run.models
    return run


def detached(record: Record) -> Record:
    """A copy with tensors of its own. Those of a record that was read keep its whole file in memory."""
    (row,), parts = _encode([record])
    return rows.decode(row, b"".join(parts), {record.case.id: record.case})


def write_run(path: Path, run: Run) -> None:
    write_atomically(path, _sealed(run))


def replace_run(path: Path, run: Run) -> None:
    """For a run that had no journal at `path`. One that is there would be read in its place."""
    check_unused(path)
    write_run(path, run)
    set_journal_aside(path)


def as_stored(run: Run, name: str) -> Run:
    """The run as it reads from the file that `write_run` makes of it."""
    return parse_run(FileContent(name, bytes(_sealed(run))))


def _sealed(run: Run) -> memoryview:
    results, parts = _encode(run.records.values())

    def fill(file: Any) -> None:
        sealed.put_json(file, "environment", dataclasses.asdict(run.environment))
        sealed.put_json(file, "cases", run.cases)
        sealed.put_json(file, "results", results)
        sealed.put(file, "data", b"".join(parts))

    return sealed.seal(KIND, fill)


def _read_run_file(path: Path) -> Run:
    # First, so that a large file of another kind is not read into memory.
    sealed.check_seal(path, KIND)
    with sealed.parsing(path):
        return _parse_run_file(FileContent(str(path), path.read_bytes()), path)


def _parse_run_file(source: FileContent, path: Path) -> Run:
    """HDF5 finds the datasets in the file at `path`, but all that is judged comes from `source`."""
    number = sealed.check_seal(path, KIND, source.sha256)
    places = datasets.locate_datasets(path)
    datasets.check_names(places.keys(), {*_JSON_DATASETS, "data"})
    file = io.BytesIO(source.content)
    environment, cases, results = (datasets.read_json(file, places[name]) for name in _JSON_DATASETS)
    offset, size = places["data"]
    # A view, so that the tensors are in memory once.
    data = cast(bytes, memoryview(source.content)[offset : offset + size])
    return dataclasses.replace(_decode(number, environment, cases, [(results, data)]), source=source)


def is_journal(source: FileContent) -> bool:
    return source.content.startswith(wire.MAGIC)


def parse_run(source: FileContent) -> Run:
    """Of a run file or a journal that is in memory."""
    if is_journal(source):
        return dataclasses.replace(parse_journal(source.content), source=source)
    with tempfile.TemporaryDirectory(prefix="armnn-golden-") as folder:
        path = Path(folder, "run.h5")
        write_atomically(path, source.content)
        return _parse_run_file(source, path)


def journal_path(path: Path) -> Path:
    if path.is_dir():
        raise GoldenError(f"{path}: is a folder, and a run is a file such as run.h5")
    return path.with_name(path.name + _JOURNAL_SUFFIX)


def files_of(path: Path) -> list[Path]:
    """What `read_run` may read."""
    return [path, journal_path(path)]


def _lock(file: BinaryIO) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise GoldenError(f"{file.name}: another run is writing it; give -o another name") from None
    except OSError:
        # A file system without locks is no reason not to run.
        pass


def check_unused(path: Path) -> None:
    """Refuses a run file that a live run is on its way to."""
    with suppress(FileNotFoundError), journal_path(path).open("rb") as file:
        _lock(file)


def set_journal_aside(path: Path) -> None:
    """Makes way for another run at `path`. Hours on a board should survive one forgotten --resume."""
    if journal_path(path).exists():
        os.replace(journal_path(path), journal_path(path.with_name(f"{path.name}.previous")))


def read_run(path: Path) -> Run:
    """Reads a run file or a journal. If there are both, the run's warnings say which was read."""
    if not journal_path(path).exists():
        return _read_journal(path)[0] if path.suffix == _JOURNAL_SUFFIX else _read_run_file(path)
    run, _, warning = _choose(path)
    warnings = [*run.environment.warnings, warning] if warning else run.environment.warnings
    return dataclasses.replace(run, environment=dataclasses.replace(run.environment, warnings=warnings))


def read_environment(path: Path) -> Environment:
    """That of `read_run`, at a fraction of its cost."""
    if journal_path(path).exists() or path.suffix == _JOURNAL_SUFFIX:
        return read_run(path).environment
    sealed.check_seal(path, KIND)
    with sealed.parsing(path), path.open("rb") as file:
        stored = datasets.read_json(file, datasets.locate_dataset(path, "environment"))
        environment = Environment(**upgraded(stored))
        # Now, so that a malformed one is refused as part of its file.
        environment.identity()
        return environment


def has_leftover_journal(path: Path) -> bool:
    """Whether the journal beside a run file is of another run, whose place that file has taken."""
    return journal_path(path).exists() and _choose(path).journal_is_leftover


class _Choice(NamedTuple):
    run: Run
    journal_is_leftover: bool
    warning: str


def _choose(path: Path) -> _Choice:
    """The later of a run file and its journal.

    A board's clock may be wrong and copying changes times, so a journal also names the file that it was to
    replace. If that and the times disagree, neither file is trusted.
    """
    journal = journal_path(path)
    if not path.is_file():
        return _Choice(_read_journal(journal)[0], False, f"{path} was never written, so {journal} was read")
    # A copy can keep the time of its content, but not the time of its arrival.
    file_is_later = path.stat().st_ctime_ns > journal.stat().st_mtime_ns
    ignored = f"{journal} is left from an earlier run than {path}, and was ignored"
    try:
        journaled, replaces = _read_journal(journal)
    except GoldenError:
        if not file_is_later:
            raise
        return _Choice(_read_run_file(path), True, ignored)
    file_was_there = replaces == _digest(path)
    if not file_was_there:
        with suppress(GoldenError):
            stored = _read_run_file(path)
            if stored.environment == journaled.environment:
                # An interrupted run leaves both.
                return _Choice(max(stored, journaled, key=lambda run: len(run.records)), False, "")
    if replaces is not None and file_was_there == file_is_later:
        raise GoldenError(
            f"{path} and {journal} are of two runs, and it is not clear which is the later; "
            "move away the one that you do not mean"
        )
    if file_is_later:
        return _Choice(_read_run_file(path), True, ignored)
    return _Choice(journaled, False, f"{journal} is of a later run than {path}, and was read in its place")


def _digest(path: Path) -> str:
    """Empty if there is no such file."""
    with sealed.parsing(path):
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _read_journal(path: Path) -> tuple[Run, str | None]:
    with sealed.parsing(path):
        source = FileContent(str(path), path.read_bytes())
        run, replaces = _parse_journal(source.content)
    return dataclasses.replace(run, source=source), replaces


def parse_journal(data: bytes) -> Run:
    return _parse_journal(data)[0]


def _parse_journal(data: bytes) -> tuple[Run, str | None]:
    """The run, and the digest of the run file that it was to replace. Format 1 does not record that."""
    stream, frames = io.BytesIO(data), []
    while (start := stream.tell()) < len(data):
        try:
            frames.append(wire.read_frame(stream.read))
        except wire.TornFrame:
            break
        except wire.DamagedFrame:
            # A power cut tears only the end, and can leave anything there.
            if frames and _has_frame(data, start + 1):
                raise GoldenError(f"damaged at byte {start}; delete it to start the run again") from None
            break
    if not frames or frames[0][0].get("kind") != "journal":
        raise GoldenError("is empty, damaged or not an armnn-golden journal; delete it to start again")
    header = frames[0][0]
    sealed.check_format(header["format"])
    run = _decode(header["format"], header["environment"], header["cases"], frames[1:])
    return run, header.get("replaces")


def _has_frame(data: bytes, start: int) -> bool:
    """Whether a sound frame begins anywhere from `start` on."""
    stream = io.BytesIO(data)
    for magic in re.compile(re.escape(wire.MAGIC)).finditer(data, start):
        stream.seek(magic.start())
        try:
            wire.read_frame(stream.read)
        except (wire.TornFrame, wire.DamagedFrame):
            continue
        return True
    return False


def header_frame(run: Run, replaces: str = "") -> list[bytes]:
    environment = dataclasses.asdict(run.environment)
    header = {"kind": "journal", "format": sealed.FORMAT, "environment": environment, "cases": run.cases}
    return wire.frame({**header, "replaces": replaces})


def records_frame(records: Iterable[Record]) -> list[bytes]:
    return wire.frame(*_encode(records))


class Journal:
    """The journal of the run file at `path`, started with what `run` holds so far."""

    def __init__(self, path: Path, run: Run) -> None:
        self.path = journal_path(path)
        write_atomically(self.path, *header_frame(run, _digest(path)), *records_frame(run.records.values()))
        # Held open, so that these results can never reach a journal that has taken this one's name.
        self._file = self.path.open("ab")
        _lock(self._file)

    def append(self, records: Iterable[Record]) -> None:
        try:
            self._file.writelines(records_frame(records))
            self._file.flush()
            os.fsync(self._file.fileno())
        except OSError as error:
            raise GoldenError(f"{self.path}: cannot write: {error.strerror}") from None

    def close(self) -> None:
        # After a full disk, closing tries the failed write again.
        with suppress(OSError):
            self._file.close()
