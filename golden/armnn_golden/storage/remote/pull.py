"""Brings a remote's golden files, then its versions from the oldest, then its tags into a store."""

from armnn_golden.atomic import write_atomically
from armnn_golden.errors import GoldenError
from armnn_golden.storage.manifest import Manifest, encode_tag
from armnn_golden.storage.remote import history, rebase
from armnn_golden.storage.remote.address import Address
from armnn_golden.storage.remote.connection import connect, is_whole
from armnn_golden.storage.remote.fetch import Files, fetch_each
from armnn_golden.storage.remote.git import keep_files_out_of_git
from armnn_golden.storage.remote.progress import Moved
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import write_git_settings, writing


def pull(store: Store, address: Address, *, with_files: bool = True, rebasing: bool = False) -> Moved:
    with connect(address) as remote, writing(store):
        ours = history.store_history(store)
        theirs = history.remote_history(remote, ours)
        if not theirs.versions:
            raise GoldenError(f"{remote}: has no versions; check the address, or push there first")
        if not rebasing:
            history.check_agreement(store, ours, remote, theirs)
        write_git_settings(store)

        files = (
            _absent_or_damaged(store, [*ours.versions.values(), *theirs.versions.values()])
            if with_files
            else {}
        )
        problems = fetch_each(store, remote, files)
        if problems and rebasing:
            raise GoldenError("\n".join(problems.values()))

        own_versions = rebase.set_aside(store, ours, theirs) if rebasing else []
        versions = history.whole_versions(theirs.versions_not_in(ours), problems)
        for manifest in versions:
            write_atomically(store.version_path(manifest.number), manifest.encode())
        rebase.replay(store, own_versions, ours, theirs)

        here = history.store_history(store).hashes
        tags = {name: digest for name, digest in theirs.tags_not_in(ours).items() if digest in here}
        for name, digest in tags.items():
            write_atomically(store.tag_path(name), encode_tag(digest))
    if problems:
        raise GoldenError("\n".join(problems.values()))
    # Of an older store, only a push shows that the remote has every file.
    if not ours.versions:
        keep_files_out_of_git(store, address)
    return Moved([store.object_path(sha256).stat().st_size for sha256 in files], len(versions), len(tags))


def _absent_or_damaged(store: Store, versions: list[Manifest]) -> Files:
    files = history.golden_files(versions).items()
    return {sha256: suite for sha256, suite in files if not is_whole(store.object_path(sha256), sha256)}
