"""Brings a remote's golden files, then its versions from the oldest, then its tags into a store."""

from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import say
from armnn_golden.storage.manifest import Manifest, encode_tag
from armnn_golden.storage.remote import ledger, rebase
from armnn_golden.storage.remote.connection import connect, is_whole
from armnn_golden.storage.remote.fetch import Files, Moved, fetch_each
from armnn_golden.storage.remote.git import keep_files_out_of_git
from armnn_golden.storage.remote.kinds.address import Address
from armnn_golden.storage.remote.ledger import Ledger, check_agreement
from armnn_golden.storage.remote.rebase import Choices
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import write_git_settings, writing


def pull(
    store: Store,
    address: Address,
    *,
    with_files: bool = True,
    with_pruned: bool = False,
    rebasing: Choices | None = None,
) -> Moved:
    with connect(address) as remote, writing(store):
        ours = ledger.store_ledger(store)
        theirs = ledger.remote_ledger(remote, ours)
        if not theirs.versions:
            raise GoldenError(f"{remote}: has no versions; check the address, or push there first")
        plan = rebase.plan(ours, theirs, rebasing) if rebasing else None
        if not plan:
            check_agreement(store, ours, remote, theirs)
        write_git_settings(store)

        first_new = plan.first if plan else ours.newest_number + 1
        wanted = theirs.versions_not_in(ours) if with_pruned else _unpruned(ours, theirs, first_new)
        files = _absent_or_damaged(store, [*ours.versions.values(), *wanted]) if with_files else {}
        problems = fetch_each(store, remote, files)
        if problems and plan:
            raise GoldenError("\n".join(problems.values()))

        if plan:
            rebase.set_aside(store, plan)
        versions = ledger.whole_versions(wanted, problems)
        for manifest in versions:
            write_atomically(store.version_path(manifest.number), manifest.encode())
        if plan:
            rebase.replay(store, plan)

        new_tags, here = theirs.tags_not_in(ours), ledger.store_ledger(store).hashes
        tags = {name: digest for name, digest in new_tags.items() if digest in here}
        for name, digest in tags.items():
            write_atomically(store.tag_path(name), encode_tag(digest))
    if problems:
        raise GoldenError("\n".join(problems.values()))
    if left := sorted(new_tags.keys() - tags.keys()):
        say(f"Left on the remote, as tags of pruned versions: {', '.join(left)}; --all-versions gets them")
    # Of an older store, only a push shows that the remote has every file.
    if not ours.versions:
        keep_files_out_of_git(store, address)
    return Moved([store.object_path(sha256).stat().st_size for sha256 in files], len(versions), len(tags))


def _unpruned(ours: Ledger, theirs: Ledger, first_new: int) -> list[Manifest]:
    """Those that the store lacks, but not by pruning.

    Versions are numbered without gaps, so an older one that is absent was pruned, unless a tag names it.
    """
    tagged = set(ours.tags.values())
    return [each for each in theirs.versions_not_in(ours) if each.number >= first_new or each.hash in tagged]


def _absent_or_damaged(store: Store, versions: list[Manifest]) -> Files:
    files = ledger.golden_files(versions).items()
    return {sha256: suite for sha256, suite in files if not is_whole(store.object_path(sha256), sha256)}
