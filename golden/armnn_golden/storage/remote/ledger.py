"""The versions and tags of a store or a remote, and where the two part, though either may be pruned."""

import itertools
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from armnn_golden.errors import GoldenError
from armnn_golden.messages import say
from armnn_golden.storage.manifest import Manifest, check_tag_name, read_manifest, read_tag
from armnn_golden.storage.remote.connection import Absent, Forbidden, Remote
from armnn_golden.storage.store import Store

_VERSION_FILE = re.compile(r"(?!0000)([0-9]{4}|[1-9][0-9]{4,8})\.json")


@dataclass(frozen=True)
class Ledger:
    versions: Mapping[int, Manifest]
    """By number, oldest first."""
    tags: Mapping[str, str]
    """The manifest's hash for each name."""
    pruned: Mapping[int, str] = field(default_factory=dict)
    """The hash of each version that a store has pruned, by number."""

    @property
    def newest_number(self) -> int:
        return max(self.versions, default=0)

    @property
    def hashes(self) -> set[str]:
        return {manifest.hash for manifest in self.versions.values()}

    def versions_not_in(self, other: "Ledger") -> list[Manifest]:
        return [each for number, each in self.versions.items() if other.versions.get(number) != each]

    def tags_not_in(self, other: "Ledger") -> dict[str, str]:
        return {name: digest for name, digest in self.tags.items() if other.tags.get(name) != digest}


def version_name(number: int) -> str:
    return f"versions/{number:04}.json"


def tag_name(name: str) -> str:
    return f"tags/{name}.json"


def golden_files(versions: Iterable[Manifest]) -> dict[str, str]:
    return {sha256: suite for manifest in versions for suite, sha256 in manifest.suites.items()}


def whole_versions(versions: Iterable[Manifest], lacking: Iterable[str]) -> list[Manifest]:
    """Those before the first that needs one of the lacking files."""
    absent = set(lacking)
    return list(itertools.takewhile(lambda each: absent.isdisjoint(each.suites.values()), versions))


def store_ledger(store: Store) -> Ledger:
    return Ledger({manifest.number: manifest for manifest in store.history()}, store.tags(), store.pruned())


def remote_ledger(remote: Remote, known: Ledger) -> Ledger:
    """`known` is the store's, which says where to look on a web server that lists no folders."""
    # A push writes tags last, so no tag that is listed first names a version that is not listed next.
    tag_files, version_files = sorted(remote.sizes("tags")), remote.sizes("versions")
    numbers = sorted(int(found[1]) for found in map(_VERSION_FILE.fullmatch, version_files) if found)
    if not numbers and remote.address.is_web:
        return _unlisted_history(remote, known)
    versions = {number: remote.read(version_name(number), read_manifest) for number in numbers}
    names = [file.removesuffix(".json") for file in tag_files if file.endswith(".json") and file[0] != "."]
    for name in names:
        try:
            check_tag_name(name)
        except GoldenError as error:
            raise GoldenError(f"{remote}/tags: {error}; rename or delete it there") from None
    history = Ledger(versions, {name: remote.read(tag_name(name), read_tag) for name in names})
    check_tags(history, known, str(remote))
    return history


def _unlisted_history(remote: Remote, known: Ledger) -> Ledger:
    """Asks for each number, until one past the store's newest is not there."""
    versions, newest = {}, known.newest_number
    for number in itertools.count(1):
        try:
            versions[number] = remote.read(version_name(number), read_manifest)
        except (Absent, Forbidden) as error:
            if number <= newest:
                continue
            if isinstance(error, Forbidden) and not versions:
                raise
            break
    tags = {}
    for name in known.tags:
        with suppress(Absent, Forbidden):
            tags[name] = remote.read(tag_name(name), read_tag)
    if versions:
        say(f"Warning: {remote} does not list its folders, so new tags cannot be found; get those from git")
    return Ledger(versions, tags)


def check_tags(history: Ledger, other: Ledger, where: str) -> None:
    hashes = history.hashes | other.hashes
    for name, digest in history.tags.items():
        if digest not in hashes:
            raise GoldenError(f"{where}/{tag_name(name)}: names no version that there is; delete it")


def lineage(history: Ledger) -> dict[int, str]:
    """The hash of each version up to the newest, as far as it is known."""
    pruned = {number: digest for number, digest in history.pruned.items() if number < history.newest_number}
    parents = {number - 1: each.parent for number, each in history.versions.items() if each.parent}
    return pruned | parents | {number: each.hash for number, each in history.versions.items()}


def fork(ours: Ledger, theirs: Ledger) -> int | None:
    """The first number from which the two cannot be shown to agree. None if one side is only ahead."""
    our_line, their_line = lineage(ours), lineage(theirs)
    agreed = max((number for number, _ in our_line.items() & their_line.items()), default=0)
    unequal = [number for number, own in ours.versions.items() if theirs.versions.get(number, own) != own]
    if not unequal and agreed == min(ours.newest_number, theirs.newest_number):
        return None
    return min([agreed + 1, *unequal])


def disputed_tags(ours: Ledger, theirs: Ledger) -> list[str]:
    return [name for name in ours.tags_not_in(theirs) if name in theirs.tags]


def check_agreement(store: Store, ours: Ledger, remote: Remote, theirs: Ledger) -> None:
    if (first := fork(ours, theirs)) is not None:
        own = next(each for each in ours.versions_not_in(theirs) if each.number >= first)
        other = theirs.versions.get(own.number)
        found = f"{other} on {remote}" if other else f"the versions on {remote}"
        raise GoldenError(
            f"{own} of {store} differs from {found}; 'armnn-golden store pull --rebase' puts "
            "your versions after the remote's, and then you can push"
        )
    for name in disputed_tags(ours, theirs):
        raise GoldenError(
            f"tag {name} names another version on {remote} than in {store}; rename {store.tag_path(name)}, "
            "or take the remote's with 'armnn-golden store pull --rebase --move-tags'"
        )
