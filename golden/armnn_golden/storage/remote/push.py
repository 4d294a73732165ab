"""Sends a store to a remote: golden files, then versions from the oldest, then tags.

At any moment each version there has its files, and each tag its version.
"""

from armnn_golden.errors import GoldenError
from armnn_golden.messages import say
from armnn_golden.storage.manifest import encode_tag, read_manifest, read_tag
from armnn_golden.storage.remote import ledger
from armnn_golden.storage.remote.connection import Remote, connect, is_whole
from armnn_golden.storage.remote.fetch import Files, Moved, announce
from armnn_golden.storage.remote.git import keep_files_out_of_git
from armnn_golden.storage.remote.kinds.address import Address, own_address
from armnn_golden.storage.remote.ledger import Ledger, check_agreement
from armnn_golden.storage.remote.probe import check_refuses_to_replace
from armnn_golden.storage.store import Store


def push(store: Store, address: Address) -> Moved:
    if address.is_web:
        raise GoldenError(f"{address}: HTTP is read-only; give push the folder, sftp:// or s3:// behind it")
    store.version()
    ours = ledger.store_ledger(store)
    with connect(address) as remote:
        theirs = ledger.remote_ledger(remote, ours)
        check_agreement(store, ours, remote, theirs)
        ledger.check_tags(ours, theirs, str(store.root))
        if ours.versions_not_in(theirs) or ours.tags_not_in(theirs):
            check_refuses_to_replace(remote)
        files = _unsent(store, remote, ledger.golden_files(ours.versions.values()))
        problems = _send_each(store, remote, files)
        versions = ledger.whole_versions(ours.versions_not_in(theirs), problems)
        there = theirs.hashes | {manifest.hash for manifest in versions}
        tags = {name: digest for name, digest in ours.tags_not_in(theirs).items() if digest in there}
        _publish(store, remote, Ledger({each.number: each for each in versions}, tags))
    if problems:
        raise GoldenError("\n".join(problems.values()))
    if theirs.newest_number > ours.newest_number:
        say(f"The remote has newer versions, up to {theirs.newest_number}; 'store pull' gets them")
    keep_files_out_of_git(store, address)
    return Moved([store.object_path(sha256).stat().st_size for sha256 in files], len(versions), len(tags))


def _unsent(store: Store, remote: Remote, files: Files) -> Files:
    """Those that the remote lacks, or has in another size."""
    sizes = remote.sizes("objects")

    def is_there(sha256: str) -> bool:
        path = store.object_path(sha256)
        return path.name in sizes and (not path.exists() or sizes[path.name] == path.stat().st_size)

    return {sha256: suite for sha256, suite in files.items() if not is_there(sha256)}


def _send_each(store: Store, remote: Remote, files: Files) -> dict[str, str]:
    """Returns what is wrong with each file that could not be sent."""
    if store.lacking(files) and own_address(store) != remote.address:
        store.fetch(files)
    problems = {}
    for position, (sha256, suite) in enumerate(files.items(), 1):
        path = store.object_path(sha256)
        if is_whole(path, sha256):
            remote.send_golden(path, announce(f"Sending {suite}", position, len(files)))
        elif path.exists():
            problems[sha256] = (
                f"{path}: is damaged, so it was not sent (suite {suite}); restore it from a copy"
            )
        else:
            problems[sha256] = (
                f"{path}: is neither here nor on the remote (suite {suite}); push from the store that "
                "made it, or prune the versions that need it"
            )
    return problems


def _publish(store: Store, remote: Remote, new: Ledger) -> None:
    """Where another push has taken a name meanwhile, this stops unless that wrote the same."""
    for number, manifest in new.versions.items():
        name = ledger.version_name(number)
        if not remote.create(name, manifest.encode()):
            found = Ledger({number: remote.read(name, read_manifest)}, {})
            check_agreement(store, new, remote, found)
    for tag, digest in new.tags.items():
        name = ledger.tag_name(tag)
        if not remote.create(name, encode_tag(digest)):
            found = Ledger({}, {tag: remote.read(name, read_tag)})
            check_agreement(store, new, remote, found)
